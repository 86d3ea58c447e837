//! Finds what the cases set and the head does not read: a typo, or a value that the change has dropped.
//! Exploration finds the dropped values that no case sets.

mod effect;
mod unread;

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use crate::checks::results::Results;
use crate::checks::wiring::cases::newest_cells;
use crate::checks::wiring::reads::Reads;
use crate::manifest::{FieldPath, Lenient, walk};
use crate::model::{Finding, Rule, Severity};
use crate::render::{CellGroup, PlannedCell, Renderer, Request, Traced, Trust};
use crate::sources::Chart;
use crate::support::{Digest, Pair, cache, shown, suggestion};
use crate::template::Graph;
pub use effect::Trial;
pub use unread::Unread;

pub fn check(groups: &[CellGroup], renderer: &Renderer, chart: Option<&Chart>) -> Result<Results> {
    let (mut results, runs, mut seen) = (Results::default(), renderer.runs, HashSet::new());
    let Some(chart) = chart.filter(|_| renderer.trust != Trust::Lost) else { return Ok(results) };
    let mut cases = Vec::new();
    for planned in newest_cells(groups) {
        let requests = [&planned.head].into_iter().chain(planned.compared().map(|pair| &pair.head));
        let sets_any =
            |request: &Request| request.input.values.trees().any(|tree| tree.entries().next().is_some());
        cases.extend(
            requests
                .filter(|request| sets_any(request) && seen.insert(request.input.digest))
                .map(|request| (planned, request)),
        );
    }
    if cases.is_empty() {
        return Ok(results);
    }
    let of_case = |(planned, request): &(&PlannedCell, &Request)| {
        let base = planned.pair.as_ref().map(|pair| pair.base.digest());
        let files = request.input.values.files.iter().map(|file| shown(&file.path));
        Digest::of([request.digest(), Digest::of(base), Digest::of(files.chain([planned.cell.id.clone()]))])
    };
    let key = Digest::of(
        cases
            .iter()
            .map(of_case)
            .chain([Digest::of(["ignored values", &cache::build()]), runs.helm.installed()?.digest]),
    );
    let known =
        runs.cache.get("the ignored values", key).and_then(|entry| serde_json::from_slice(&entry).ok());
    let findings: Vec<Finding> = known.map_or_else(|| find(&cases, renderer, chart), Ok)?;
    if !renderer.should_lose_trust() {
        runs.cache.put(key, &serde_json::to_vec(&findings)?);
    }
    results.on_lines.extend(findings.into_iter().map(|finding| (finding, true)));
    Ok(results)
}

/// Of the findings about one value, those of the gravest kind stay.
pub fn say_once(findings: &mut Vec<(Finding, bool)>) {
    let rank = |one: &Finding| (one.severity, one.line.is_none(), one.cells.is_empty());
    let all = Vec::from_iter(
        findings.iter().map(|(one, _)| (one.value.clone(), rank(one))).filter(|(value, _)| value.is_some()),
    );
    findings.retain(|(one, _)| !all.iter().any(|(value, other)| *value == one.value && *other < rank(one)));
}

fn find(cases: &[(&PlannedCell, &Request)], renderer: &Renderer, chart: &Chart) -> Result<Vec<Finding>> {
    let trace = |&(planned, request): &(_, &Request)| {
        Some((planned, renderer.traced(request).filter(|one| one.trace.stop.is_none())?.detailed()))
    };
    let (program, mut reads) = (renderer.runs.traces.program(chart), Reads::default());
    // Detailed traces are large, so only what they read is kept.
    for some in cases.chunks(8) {
        some.par_iter()
            .filter_map(trace)
            .collect::<Vec<_>>()
            .iter()
            .for_each(|(_, traced)| reads.add(traced));
    }
    let (graph, mut judged) = (Graph::new(&program), BTreeMap::<_, Option<Finding>>::new());
    let (unread, mut findings) = (Unread::new(chart, &graph, &reads), Vec::new());
    for &(planned, request) in cases {
        let (Some(traced), given) = (
            renderer.traced(request).filter(|one| one.trace.stop.is_none()),
            request.input.values.over(&Value::Null),
        ) else {
            continue;
        };
        let is_own = request.input.digest == planned.head.input.digest;
        let case = Case { planned, traced: &traced, given: &given, is_own, renderer, unread: &unread };
        for (outer, leaves) in case.unread_keys() {
            let key = (outer.clone(), is_own, case.giver(&outer));
            if !judged.contains_key(&key) {
                judged.insert(key.clone(), case.judge(&outer, &leaves)?);
            }
            findings.extend(
                judged[&key]
                    .clone()
                    .map(|finding| Finding { cells: vec![planned.cell.id.clone()], ..finding }),
            );
        }
    }
    Ok(findings)
}

struct Case<'a> {
    planned: &'a PlannedCell,
    traced: &'a Traced,
    given: &'a Value,
    /// Whether these are the head's values, and not the baseline's.
    is_own: bool,
    renderer: &'a Renderer<'a>,
    unread: &'a Unread<'a>,
}

/// A value that is set, with other contents for it.
type Leaf = (FieldPath, Value);

impl Case<'_> {
    fn unread_keys(&self) -> BTreeMap<FieldPath, Vec<Leaf>> {
        let (mut found, text) = (BTreeMap::<_, Vec<_>>::new(), self.given.to_string());
        walk(self.given, &mut FieldPath::default(), &mut |path, value| {
            let other = match value {
                Value::Object(_) | Value::Null => return true,
                Value::Bool(flag) => (!flag).into(),
                Value::Number(number) => (number.as_f64().unwrap_or_default() + 1.0).into(),
                Value::String(word) => format!("{word}0").into(),
                Value::Array(_) => Value::Array(Vec::new()),
            };
            // Template text in the values may read it too.
            let outer =
                self.unread.outermost(path).filter(|outer| !text.contains(&format!(".Values.{outer}")));
            outer
                .into_iter()
                .for_each(|outer| found.entry(outer).or_default().push((path.clone(), other.clone())));
            false
        });
        found
    }

    /// What sets it.
    fn giver(&self, path: &FieldPath) -> String {
        let file = self.traced.request.input.values.files.iter().rfind(|file| path.get(&file.tree).is_some());
        file.filter(|file| file.path.is_absolute()).map_or("the case".into(), |file| shown(&file.path))
    }

    fn judge(&self, outer: &FieldPath, leaves: &[Leaf]) -> Result<Option<Finding>> {
        let trials = || leaves.iter().take(4).map(|(path, value)| Trial { path, value });
        let base =
            self.planned.pair.as_ref().map(|pair| {
                pair.base.with(&pair.base.input.release, self.traced.request.input.values.clone())
            });
        if let Some(base) =
            base.and_then(|base| self.renderer.traced(&base)).filter(|base| base.trace.stop.is_none())
        {
            let sides = Pair { base: base.detailed(), head: self.traced.detailed() };
            if let Some((trial, finding)) =
                trials().find_map(|trial| Some((trial, trial.dropped(sides.map(|side| side), outer)?)))
            {
                if !self.is_own {
                    return Ok(Some(finding));
                }
                // Each of these renders holds the tracer to its word.
                sides.try_map(|side| self.renderer.once(&trial.on(&side.request)))?;
                let message = format!("{} still sets it: {}", self.giver(outer), finding.message);
                return Ok(Some(Finding { severity: Severity::Error, message, ..finding }));
            }
        }
        // Such keys hold YAML anchors.
        let is_meant = outer.keys()[0].starts_with(['.', '_']) || outer.keys()[0].starts_with("x-");
        let is_idle =
            |trial: Trial| trial.effect(self.traced, |_| true).is_some_and(|effect| effect.is_empty());
        if !self.is_own || is_meant || !self.unread.has_fixed_keys(&outer.parent()) || !trials().all(is_idle)
        {
            return Ok(None);
        }
        let message = format!(
            "{} sets `{outer}`, which the chart does not read, so the setting is lost{}",
            self.giver(outer),
            self.nearest(outer)
        );
        let was_set = self
            .planned
            .pair
            .as_ref()
            .is_some_and(|pair| outer.get(&pair.base.input.values.over(&Value::Null)).is_some());
        Ok(Some(Finding {
            value: Some(outer.to_string()),
            preexisting: was_set,
            ..Finding::warning(Rule::IgnoredValue, message)
        }))
    }

    /// A key beside it that is spelled much like it, or else the same key in another place.
    fn nearest(&self, path: &FieldPath) -> String {
        let (parent, keys) = (path.parent(), self.unread.known_keys(&path.parent()));
        let likely = suggestion(
            path.last_key(),
            keys.iter().map(String::as_str).filter(|key| *key != path.last_key()),
        );
        let shared = |other: &FieldPath| {
            other.keys().iter().filter(|key| path.keys().contains(key)).count() as isize * 2
                - other.0.len() as isize
        };
        let elsewhere = self
            .unread
            .reads
            .paths()
            .filter(|other| other.last_key() == path.last_key())
            .min_by_key(|other| -shared(other));
        match elsewhere {
            Some(other) if likely.is_empty() => format!("; did you mean `{other}`?"),
            _ if likely.is_empty() => "; remove it".into(),
            _ if parent.0.is_empty() => likely,
            _ => likely.replacen('`', &format!("`{parent}."), 1),
        }
    }
}
