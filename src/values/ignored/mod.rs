//! Finds what the cases set and the head does not read: a typo, or a value that the change has dropped.
//! Exploration finds the dropped values that no case sets.

mod case;
mod effect;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::cached;
use super::catalog::known::KnownValues;
use super::catalog::reads::Reads;
use super::cells::newest_cells;
use crate::findings::Results;
use crate::manifest::Lenient;
use crate::model::{Bump, Finding};
use crate::render::{CellGroup, Plan, PlannedCell, Renderer, Request, Traced, Trust, Varied};
use crate::sources::Chart;
use crate::support::{Digest, shown};
use crate::targets::{Releases, Target};
use crate::template::ChangedLines;
use case::Case;
pub use effect::{Trial, other_than};

/// A cell, and the head with its own values or with the baseline's.
type Given<'a> = (&'a PlannedCell, Arc<Traced>);

pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    Plan { target, releases, .. }: &Plan,
    changed: &ChangedLines,
) -> Result<Results> {
    let may_drop = may_drop_values(target, releases);
    let mut results = Results::default();
    let cases = with_values(groups, renderer);
    let Some(chart) =
        releases.head.content.chart().filter(|_| !cases.is_empty() && renderer.trust != Trust::Lost)
    else {
        return Ok(results);
    };
    let key = cache_key(&cases, renderer, may_drop)?;
    let findings = cached::while_trusted(renderer, "the ignored values", Some(key), || {
        let has_changed =
            releases.both_charts().is_some_and(|charts| charts.base.digest != charts.head.digest);
        find(&cases, renderer, chart, has_changed.then_some(changed), may_drop)
    })?;
    results.on_lines.extend(findings.into_iter().map(|finding| (finding, true)));
    Ok(results)
}

/// Whether a value may lose its effect with only a warning: the chart's version announces that, or the change is to a
/// release, whose own values are all that count.
pub fn may_drop_values(target: &Target, releases: &Releases) -> bool {
    let versions = releases
        .both_charts()
        .map(|charts| charts.map(|chart| target.versioned_part(chart).metadata["version"].printed()));
    let is_release = target.part_of.is_some()
        || releases.head.published.is_some()
        || target.own_values.base.digest() != target.own_values.head.digest();
    is_release || versions.is_some_and(|versions| Bump::announces_breaks(&versions.base, &versions.head))
}

/// The cases that set anything and that the head renders, each set of values once.
fn with_values<'a>(groups: &'a [CellGroup], renderer: &Renderer) -> Vec<Given<'a>> {
    let sets_any =
        |request: &Request| request.input.values.trees().any(|tree| tree.entries().next().is_some());
    let mut seen = HashSet::new();
    let mut cases = Vec::new();
    for planned in newest_cells(groups) {
        let requests = [&planned.head].into_iter().chain(planned.compared().map(|pair| &pair.head));
        let traced = requests
            .filter(|request| seen.insert(request.input.digest) && sets_any(request))
            .filter_map(|request| renderer.traced(request));
        cases.extend(traced.filter(|one| one.trace.stop.is_none()).map(|one| (planned, one)));
    }
    cases
}

fn cache_key(cases: &[Given], renderer: &Renderer, may_drop: bool) -> Result<Digest> {
    let of_case = |(planned, traced): &Given| {
        let base = planned.pair.as_ref().map(|pair| pair.base.digest());
        let files = traced.request.input.values.files.iter().map(|file| shown(&file.path));
        Digest::of([
            traced.request.digest(),
            planned.head.digest(),
            Digest::of(base),
            Digest::of(files.chain([planned.cell.id.clone()])),
        ])
    };
    cached::key(renderer, ("ignored values", may_drop), cases.iter().map(of_case))
}

/// Of the findings about one value, only those that say the most stay.
pub fn say_once(findings: &mut Vec<(Finding, bool)>) {
    // An error before a warning, a dropped value before a stray key, and a case's before an explored one.
    let rank = |one: &Finding| (one.own_severity(), one.line.is_none(), one.cells.is_empty());
    let mut best = HashMap::new();
    for (one, _) in findings.iter() {
        if let Some(value) = &one.value {
            let known = best.entry(value.clone()).or_insert(rank(one));
            *known = rank(one).min(*known);
        }
    }
    findings.retain(|(one, _)| one.value.as_ref().is_none_or(|value| best[value] == rank(one)));
}

fn find(
    cases: &[Given],
    renderer: &Renderer,
    chart: &Chart,
    changed: Option<&ChangedLines>,
    may_drop: bool,
) -> Result<Vec<Finding>> {
    let mut reads = Reads::default();
    // Most templates run alike in most cases. Detailed traces are large, so only what they read is kept.
    let mut seen = HashSet::new();
    let with_news = cases.iter().map(|(_, traced)| {
        let templates = traced.trace.templates.iter();
        let new =
            templates.filter(|one| seen.insert((one.file, one.digest)) || renderer.trust != Trust::Full);
        (traced, HashSet::<_>::from_iter(new.map(|one| one.file)))
    });
    for some in Vec::from_iter(with_news).chunks(8) {
        let in_detail = |(traced, files): &(&Arc<Traced>, HashSet<u32>)| {
            let only = |file| files.contains(&file);
            traced.varied(Varied { only: Some(&only), detailed: true, ..Varied::default() })
        };
        let detailed: Vec<Traced> = some.par_iter().map(in_detail).collect();
        detailed.iter().flat_map(|one| &one.trace.templates).for_each(|template| reads.add_names(template));
    }
    let known = KnownValues::new(chart, &renderer.runs.traces, &reads, None);
    let still_known = changed.map(|_| KnownValues::new(chart, &renderer.runs.traces, &reads, changed));
    let mut strays = BTreeMap::new();
    let mut findings = Vec::new();
    for (planned, traced) in cases {
        let case = Case::new(planned, traced, renderer, may_drop);
        let mut own = Vec::new();
        if let Some(known) = &still_known {
            for (key, leaves) in case.unread_keys(known) {
                own.extend(case.dropped(&key, &leaves)?);
            }
            own.extend(case.dropped_by_one_chart(known)?);
            own.extend(case.dropped_by_a_loop(known)?);
        }
        if case.is_own() {
            for (key, leaves) in case.unread_keys(&known) {
                // Many cases may share the file that sets it.
                let stray = strays.entry((case.giver(&key), key.clone()));
                own.extend(stray.or_insert_with(|| case.stray(&key, &leaves, &known)).clone());
            }
        }
        findings.extend(
            own.into_iter().map(|finding| Finding { cells: vec![planned.cell.id.clone()], ..finding }),
        );
    }
    Ok(findings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Circumstance, Rule};

    #[test]
    fn an_error_silences_only_the_warnings_about_its_value() {
        let about =
            |value: Option<&str>, finding| (Finding { value: value.map(str::to_owned), ..finding }, true);
        let mut findings = vec![
            about(Some("a"), Finding::new(Rule::IgnoredValue, "silenced").given(Circumstance::Uncertain)),
            about(Some("a"), Finding::new(Rule::IgnoredValue, "error").given(Circumstance::Demanded)),
            about(Some("b"), Finding::new(Rule::IgnoredValue, "another value")),
            about(None, Finding::new(Rule::UnexercisedChange, "no value")),
        ];
        say_once(&mut findings);
        let messages = Vec::from_iter(findings.iter().map(|(one, _)| one.message.as_str()));
        assert_eq!(messages, ["error", "another value", "no value"]);
    }
}
