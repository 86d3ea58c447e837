//! What a change has edited, for saying where a doubt comes from and whether it looks like scheduling.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use regex::regex;
use serde_json::{Value, json};

use crate::diff::edits;
use crate::manifest::{is_scheduling_word, is_set};
use crate::proof::{Doubt, Subject, words};
use crate::sources::{ACCEPTED_SUFFIX, Chart, SNAPSHOT_START};
use crate::support::{Digest, Pair};
use crate::template::{ChangedLines, File, Place, Program};

pub struct Edits<'a> {
    programs: Pair<&'a Program>,
    places: &'a Pair<HashSet<Place>>,
    charts: Pair<&'a Chart>,
    digest: OnceCell<Digest>,
}

fn is_for_people(file: &File) -> bool {
    file.is_notes()
        || !file.is_template() && (file.name.ends_with(".md") || file.name.ends_with(".md.gotmpl"))
}

fn is_prose(file: &File) -> bool {
    is_for_people(file) || !file.is_template() && !file.text().contains("{{")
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

/// The nearest two keys that a line stands under, if it prints something in the place of a key, or leads up to that.
fn keys_above_a_hole(file: &File, number: u32) -> Option<Vec<&str>> {
    let is_silent = |line: &&str| {
        line.is_empty() || regex!(r"^\{\{-?\s*((if|else|with|range)\b|\$\w*\s*:?=|/\*).*\}\}$").is_match(line)
    };
    let mut onward = (number..).map_while(|number| file.line(number)).map(str::trim).skip_while(is_silent);
    let is_hole = onward.next().is_some_and(|line| {
        regex!(r"^\{\{-?\s*(end\b|define\b)?").captures(line).is_some_and(|found| found.get(1).is_none())
    });
    let around = with_those_around(file, number).map(str::trim);
    is_hole.then(|| around.filter(|line| !line.starts_with("{{")).take(2).collect())
}

/// Whether a line decides what stands for a pod or its spec, itself or as a line of the helper that does.
fn prints_a_pod(program: &Program, place: &Place) -> bool {
    let keys = |place: &Place| keys_above_a_hole(program.file(place.file), place.line);
    let is_pod = |keys: Vec<&str>| matches!(keys[..], ["template:", ..] | ["spec:", "template:"]);
    match keys(place) {
        Some(own) if own.is_empty() => including(program, place).filter_map(|line| keys(&line)).any(is_pod),
        own => own.is_some_and(is_pod),
    }
}

/// The lines that name the helper which has this line.
fn including<'a>(program: &'a Program, place: &Place) -> impl Iterator<Item = Place> + use<'a> {
    let mut own = program.file(place.file).outline().iter();
    let helper = own.find(|one| one.lines.contains(&place.line)).and_then(|one| one.define.as_ref());
    let names = Vec::from_iter(helper.map(|name| format!("\"{name}\"")));
    let files = program.files().filter(|(_, file)| file.is_template() || !is_prose(file));
    let lines = files.flat_map(|(file, own)| {
        (1..).zip(own.text().lines()).map(move |(line, text)| (Place { file, line }, text))
    });
    lines.filter(move |(_, text)| names.iter().any(|name| text.contains(name))).map(|(place, _)| place)
}

impl<'a> Edits<'a> {
    pub fn new(programs: Pair<&'a Program>, changed: &'a ChangedLines, charts: Pair<&'a Chart>) -> Self {
        Self { programs, places: &changed.places, charts, digest: OnceCell::new() }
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
                    || prints_a_pod(program, place)
                    || including(program, place).any(|line| names(program.text_at(line))))
        };
        let defaults = edits(self.charts.base.defaults(), self.charts.head.defaults(), &|_, _| true);
        self.places.base.iter().any(|place| in_line(self.programs.base, place))
            || self.places.head.iter().any(|place| in_line(self.programs.head, place))
            || defaults.iter().any(|edit| names(&edit.path.to_string()) && edit.values().any(is_set))
    }

    /// Of all that differs between the charts, apart from their versions, their prose and the files that we write.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| self.digest_of_differences())
    }

    fn digest_of_differences(&self) -> Digest {
        let files = self.programs.map(|program| {
            let is_ours = |file: &File| {
                !file.is_template()
                    && (file.name.ends_with(ACCEPTED_SUFFIX) || file.text().starts_with(SNAPSHOT_START))
            };
            let read = program.files().filter(|(_, file)| !is_for_people(file) && !is_ours(file));
            BTreeSet::from_iter(read.map(|(_, file)| (file.short_name(), file.digest().short())))
        });
        let settings = self.programs.map(|program| {
            let own = program.parts.iter().map(|part| {
                let mut metadata = part.metadata.clone();
                if let Some(all) = metadata.as_object_mut() {
                    all.retain(|key, _| key != "version" && key != "annotations");
                }
                (part.scope.join("."), json!([part.values, metadata]))
            });
            Value::from_iter(own)
        });
        let settings = edits(&settings.base, &settings.head, &|_, _| true);
        let settings =
            settings.iter().map(|edit| json!([edit.path.to_string(), edit.before, edit.after]).to_string());
        let edited = files.base.symmetric_difference(&files.head);
        Digest::of(edited.map(|(name, digest)| format!("{name} {digest}")).chain(settings))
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
                let order = (rank, is_base, !is_own(&place), at.min(places.len()), place);
                all.push((order, &program.file(place.file).name));
            }
        }
        if let Some(((_, is_base, _, _, place), name)) = all.into_iter().min() {
            return (name.clone(), place.line as usize, is_base);
        }
        let is_gone = self.programs.head.files().all(|(_, file)| file.name != subject.template);
        (subject.template.clone(), 1, is_gone)
    }
}
