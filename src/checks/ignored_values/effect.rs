//! Sets a value in the tracer, and sees what that does on each side.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::manifest::{FieldPath, values};
use crate::model::{Finding, Rule};
use crate::render::{Request, Traced};
use crate::sources::Chart;
use crate::support::Pair;

/// How many of the head's new values are tried as the new name of an old one.
const NEW_NAMES: usize = 8;

/// The lines that come, and those that go.
type Effect = BTreeSet<(bool, String)>;

/// A value to try.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub path: &'a FieldPath,
    pub value: &'a Value,
}

impl Trial<'_> {
    pub fn on(self, request: &Request) -> Request {
        request.with_values("trial.yaml", values::file_with([(self.path, self.value)], &[]))
    }

    /// `None` if the chart refuses it.
    pub fn effect(self, plain: &Traced, wanted: impl Fn(u32) -> bool) -> Option<Effect> {
        let varied = plain.varied(self.on(&plain.request), &wanted, false);
        let mut counts: HashMap<&str, isize> = HashMap::new();
        for (traced, step) in [(plain, -1), (&varied, 1)] {
            let lines = traced.manifests().filter(|one| wanted(one.file)).flat_map(|one| one.text.lines());
            lines
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with('#'))
                .for_each(|line| *counts.entry(line).or_default() += step);
        }
        let changed = counts.into_iter().filter(|(_, count)| *count != 0);
        varied
            .trace
            .stop
            .is_none()
            .then(|| changed.map(|(line, count)| (count > 0, line.to_owned())).collect())
    }

    /// The same in the templates that a detailed trace shows to read it, or the map that it is in.
    fn effect_on_readers(self, detailed: &Traced) -> Option<Effect> {
        let is_reader = |file| {
            let reads = detailed.trace.template(file).into_iter().flat_map(|one| &one.log.reads);
            reads.into_iter().any(|read| !read.path.0.is_empty() && self.path.starts_with(&read.path))
        };
        let readers =
            BTreeSet::from_iter(detailed.manifests().map(|one| one.file).filter(|file| is_reader(*file)));
        self.effect(detailed, |file| readers.contains(&file)).filter(|effect| !effect.is_empty())
    }

    /// A warning at the baseline's line, if it has an effect there and none on the head. The traces are
    /// detailed, and `unread` is the part of its path that the head does not know.
    pub fn dropped(self, sides: Pair<&Traced>, unread: &FieldPath) -> Option<Finding> {
        let effect = self.effect_on_readers(sides.base)?;
        self.effect(sides.head, |_| true).filter(Effect::is_empty)?;
        let reads = sides
            .base
            .manifests()
            .flat_map(|one| &one.log.reads)
            .filter(|read| self.path.starts_with(&read.path));
        let place = reads.min_by_key(|read| std::cmp::Reverse(read.path.0.len()))?.place;
        let errors =
            |request: &Request| request.chart().map_or(0, |chart| chart.schema_errors(&request.input.values));
        let fate = if errors(&self.on(&sides.head.request)) > errors(&sides.head.request) {
            "is refused by the values schema"
        } else {
            "loses the setting unawares"
        };
        let remedy = match self.new_name(sides, &effect) {
            Some(name) if unread == self.path => format!("tell them to set `{name}`"),
            Some(name) => format!("tell them that `{}` is now `{name}`", self.path),
            None => "tell them".into(),
        };
        let message = format!(
            "`{unread}` had an effect and now has none, so whoever sets it {fate}; go on reading it, or {remedy}"
        );
        let finding = Finding::warning(Rule::IgnoredValue, message)
            .in_template(&sides.base.program.file(place.file).name);
        Some(Finding { value: Some(unread.to_string()), line: Some(place.line as usize), ..finding })
    }

    /// A value that only the head reads, and that prints what this one did.
    fn new_name(self, sides: Pair<&Traced>, effect: &Effect) -> Option<FieldPath> {
        let read = sides.map(|side| {
            BTreeSet::from_iter(side.trace.logs().flat_map(|log| &log.reads).map(|read| &*read.path))
        });
        let is_new = |path: &FieldPath| {
            sides.base.request.chart().map(Chart::defaults).and_then(|all| path.get(all)).is_none()
                && path.keys().len() == path.0.len()
        };
        // A map that is taken whole is read under its own name, and not under that of the key in it.
        let whole = self.path.prefixes().filter(|outer| read.base.contains(outer)).last()?;
        let mut names = Vec::from_iter(
            read.head
                .difference(&read.base)
                .filter(|path| is_new(path))
                .map(|path| path.extended(&self.path.0[whole.0.len()..])),
        );
        let likeness = |name: &FieldPath| {
            (strsim::sorensen_dice(&name.to_string().to_lowercase(), &self.path.to_string().to_lowercase())
                * 1000.0) as i32
        };
        names.sort_by_cached_key(|name| -likeness(name));
        let comes = effect.iter().any(|(comes, _)| *comes);
        let does_the_same = |path: &FieldPath| {
            let own = Trial { path, ..self }.effect_on_readers(sides.head);
            own.is_some_and(|own| own.intersection(effect).any(|(is_added, _)| *is_added == comes))
        };
        names.into_iter().take(NEW_NAMES).find(does_the_same)
    }
}
