//! What a change has edited, for saying where a doubt comes from and whether it looks like scheduling.

use std::collections::HashSet;

use crate::diff::edits;
use crate::manifest::{is_scheduling_word, is_set};
use crate::proof::{Doubt, Subject, words};
use crate::sources::Chart;
use crate::support::Pair;
use crate::template::{ChangedLines, File, Place, Program};

pub struct Edits<'a> {
    programs: Pair<&'a Program>,
    places: &'a Pair<HashSet<Place>>,
    charts: Pair<&'a Chart>,
}

fn is_prose(file: &File) -> bool {
    file.is_notes()
        || !file.is_template()
            && (!file.text().contains("{{")
                || file.name.ends_with(".md")
                || file.name.ends_with(".md.gotmpl"))
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// A line, and each before it that begins further left.
fn with_those_around(file: &File, number: u32) -> impl Iterator<Item = &str> {
    let mut least = usize::MAX;
    let lines =
        (1..=number).rev().filter_map(|number| file.line(number)).filter(|line| !line.trim().is_empty());
    lines.filter(move |line| {
        let is_around = indent(line) < least;
        least = least.min(indent(line));
        is_around
    })
}

fn prints_a_pod(file: &File, number: u32) -> bool {
    let mut around = with_those_around(file, number).map(str::trim);
    let is_hole = around.next().is_some_and(|own| own.starts_with("{{") && own.contains("indent"));
    let keys = Vec::from_iter(around.filter(|line| !line.starts_with("{{")).take(2));
    is_hole && matches!(keys[..], ["template:", ..] | ["spec:", "template:"])
}

/// The lines that name the helper which has this line.
fn including<'a>(program: &'a Program, place: &Place) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut own = program.file(place.file).outline().iter();
    let helper = own.find(|one| one.lines.contains(&place.line)).and_then(|one| one.define.as_ref());
    let names = Vec::from_iter(helper.map(|name| format!("\"{name}\"")));
    let lines =
        program.files().filter(|(_, file)| file.is_template()).flat_map(|(_, file)| file.text().lines());
    lines.filter(move |line| names.iter().any(|name| line.contains(name)))
}

impl<'a> Edits<'a> {
    pub fn new(programs: Pair<&'a Program>, changed: &'a ChangedLines, charts: Pair<&'a Chart>) -> Self {
        Self { programs, places: &changed.places, charts }
    }

    /// Whether an edited line, a key that it stands under, its file, a line that includes its helper or an edited
    /// default names a scheduling field; or an edited line prints a whole pod.
    pub fn point_at_scheduling(&self) -> bool {
        let names = |text: &str| words(text).any(is_scheduling_word);
        let in_line = |program: &Program, place: &Place| {
            let file = program.file(place.file);

            let is_comment = file
                .line(place.line)
                .is_none_or(|line| line.trim().is_empty() || line.trim_start().starts_with('#'));
            !is_prose(file)
                && !is_comment
                && (names(file.name.rsplit('/').next().unwrap_or_default())
                    || with_those_around(file, place.line).any(names)
                    || prints_a_pod(file, place.line)
                    || including(program, place).any(names))
        };
        let defaults = edits(self.charts.base.defaults(), self.charts.head.defaults(), &|_, _| true);
        self.places.base.iter().any(|place| in_line(self.programs.base, place))
            || self.places.head.iter().any(|place| in_line(self.programs.head, place))
            || defaults.iter().any(|edit| names(&edit.path.to_string()) && edit.values().any(is_set))
    }

    /// The file and the line to show, and whether they are the baseline's. An edited line comes first.
    pub fn line_of(&self, subject: &Subject, doubt: &Doubt) -> (String, usize, bool) {
        let sides = [
            (self.programs.head, &self.places.head, &doubt.places.head, false),
            (self.programs.base, &self.places.base, &doubt.places.base, true),
        ];
        let key = doubt.path.rsplit('.').next().unwrap_or_default();
        let mut all = Vec::new();
        for (program, changed, places, is_base) in sides {
            let is_own = |place: &Place| program.file(place.file).name == subject.template;
            let is_in_field = |place: &Place| {
                !key.is_empty()
                    && with_those_around(program.file(place.file), place.line).any(|line| line.contains(key))
            };
            let own = program.files().filter(|(_, file)| file.name == subject.template && !key.is_empty());
            let keys = own.flat_map(|(file, own)| {
                (1..)
                    .zip(own.text().lines())
                    .filter(|(_, line)| line.contains(&format!("{key}:")))
                    .map(move |(line, _)| Place { file, line })
            });
            for (at, place) in places.iter().copied().chain(changed.iter().copied()).chain(keys).enumerate() {
                let rank = match (changed.contains(&place), at < places.len()) {
                    (true, true) => 0,
                    (true, false) if is_in_field(&place) && !is_prose(program.file(place.file)) => 1,
                    (false, true) => 2,
                    (false, false) => 3,
                    (true, false) if is_own(&place) => 4,
                    (true, false)
                        if (subject.template.is_empty() || doubt.unread.is_some())
                            && !is_prose(program.file(place.file)) =>
                    {
                        5
                    }
                    (true, false) => continue,
                };
                all.push((
                    (rank, is_base, !is_own(&place), at.min(places.len()), place),
                    &program.file(place.file).name,
                ));
            }
        }
        let found = all
            .into_iter()
            .min()
            .map(|((_, is_base, _, _, place), name)| (name.clone(), place.line as usize, is_base));
        found.unwrap_or_else(|| {
            (
                subject.template.clone(),
                1,
                self.programs.head.files().all(|(_, file)| file.name != subject.template),
            )
        })
    }
}
