//! Decides that a chart never reads a value. The traces are asked first, and the prover for what did not run.

use std::collections::{BTreeSet, HashSet};

use super::reads::Reads;
use crate::manifest::{FieldPath, Lenient};
use crate::render::Traces;
use crate::sources::Chart;
use crate::template::ChangedLines;

pub struct KnownValues<'a> {
    pub reads: &'a Reads,
    chart: &'a Chart,
    traces: &'a Traces,
    /// Set if the question is whether the change has dropped a value.
    changed: Option<&'a ChangedLines>,
    /// The `condition`s and `tags` of dependencies, and the values of those that are left out.
    for_helm: HashSet<FieldPath>,
}

impl<'a> KnownValues<'a> {
    pub fn new(
        chart: &'a Chart,
        traces: &'a Traces,
        reads: &'a Reads,
        changed: Option<&'a ChangedLines>,
    ) -> Self {
        let mut for_helm = HashSet::from([FieldPath::of(["tags"])]);
        for part in chart.parts.iter() {
            let omitted = &chart.resolution.omitted_dependencies;
            let scoped = |keys: &str| {
                FieldPath::of(part.scope.iter().map(String::as_str).chain(keys.trim().split('.')))
            };
            let all = part.metadata["dependencies"].items().iter().chain(omitted);
            for_helm.extend(all.flat_map(|one| one["condition"].text().split(',')).map(scoped));
            let names = omitted.iter().map(|one| one.get("alias").unwrap_or(&one["name"]).text());
            for_helm.extend(
                names.chain(chart.resolution.omitted.iter().flat_map(|name| [name, "global"])).map(scoped),
            );
        }
        Self { reads, chart, traces, changed, for_helm }
    }

    /// The shortest beginning of the path in which nothing is read.
    pub fn outermost_unread(&self, path: &FieldPath) -> Option<FieldPath> {
        for outer in path.prefixes().skip(1) {
            // A subchart's own `global` is known by the top chart's name for it.
            if self.for_helm.contains(&outer) || outer.0.len() > 1 && outer.last_key() == "global" {
                return None;
            }
            let is_read = self.reads.has(&outer)
                || self.reads.ranged_over.contains(&outer.parent())
                || self.reads.inside(&outer).next().is_some()
                || self.for_helm.iter().any(|known| known.starts_with(&outer))
                || self.chart.parts.iter().any(|part| FieldPath::of(&part.scope).starts_with(&outer))
                || self.may_be_read(&outer);
            if !is_read {
                return Some(outer);
            }
            if self.reads.printed.contains(&outer) {
                return None;
            }
        }
        None
    }

    /// Whether several charts can read it.
    pub fn is_shared(&self, path: &FieldPath) -> bool {
        let is_global = path.keys().first() == Some(&"global");
        self.chart.parts[1..].iter().any(|part| is_global || path.starts_with(&FieldPath::of(&part.scope)))
    }

    fn may_be_read(&self, path: &FieldPath) -> bool {
        let (survey, program) = (self.traces.survey(self.chart), self.traces.program(self.chart));
        // That the baseline did read it is evidence, which a word somewhere in the chart does not outweigh.
        let is_still_spelled = |changed: &ChangedLines| {
            let keys = [&["Values"], &path.keys()[..]].concat();
            let end = keys[keys.len() - 2..].join(".");
            changed.places.head.iter().any(|place| program.text_at(*place).contains(path.last_key()))
                || program
                    .files()
                    .any(|(_, file)| file.is_template() && file.text().contains(&format!(".{end}")))
        };
        survey.reads.has(&path.into())
            || survey.reads.may_have(&path.into(), &program) && self.changed.is_none_or(is_still_spelled)
    }

    /// Whether the chart names the keys that it takes from a map, and so leaves users no choice of them.
    pub fn has_fixed_keys(&self, map: &FieldPath) -> bool {
        map.0.is_empty()
            || !self.keys_in(map).is_empty()
                && !map.prefixes().any(|outer| self.reads.ranged_over.contains(&outer))
    }

    pub fn keys_in(&self, map: &FieldPath) -> BTreeSet<String> {
        let survey = self.traces.survey(self.chart);
        let read = self.reads.inside(map).filter_map(|inner| inner.keys().get(map.0.len()).copied());
        read.chain(survey.keys_in(map)).map(str::to_owned).collect()
    }
}
