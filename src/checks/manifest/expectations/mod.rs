//! Runs a matrix's expectations over its cells, and refuses those that could not fail.

mod claims;

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use crate::checks::driver::{CellRender, Check};
use crate::config::Expectation;
use crate::findings::Results;
use crate::manifest::{built_in, starts_at_pod};
use crate::model::{Finding, Rule};
use crate::noise::Secrets;
use crate::render::{CellGroup, RenderedGroup, Renderer};
use crate::support::{Phase, some_of};
use crate::targets::Target;
use crate::tools::Failure;

pub struct Expectations<'a> {
    pub all: &'a [Expectation],
    pub secrets: Option<&'a Secrets>,
}

impl Check for Expectations<'_> {
    fn check(&self, renders: &[CellRender]) -> Result<Vec<Results>> {
        let check = |one: &CellRender| {
            let claims =
                self.all.iter().filter(|claim| one.phase == Phase::Install && claim.applies_to(one.cell));
            claims.flat_map(|claim| claim.check(one.render, self.secrets)).collect::<Vec<_>>().into()
        };
        Ok(renders.par_iter().map(check).collect())
    }

    fn is_per_cell(&self) -> bool {
        self.all.iter().any(|claim| !claim.cells.is_empty())
    }
}

/// Judges the cases that helm must refuse.
pub fn must_fail(groups: &[RenderedGroup]) -> Results {
    let mut results = Results::default();
    for group in groups {
        let Some(pattern) = &group.cells.first().cell.case.fails else { continue };
        let instead = match &group.own.install {
            Ok(_) => "it rendered".to_owned(),
            Err(Failure::Refusal(message)) if !pattern.is_match(message) => format!("it said: {message}"),
            Err(_) => continue,
        };
        let message =
            format!("helm must refuse this case with a message that matches /{pattern}/, but {instead}");
        results.add([Finding::new(Rule::Expect, message)], &group.cells.ids());
    }
    results
}

/// Refuses the expectations that could not fail.
pub fn idle(groups: &[CellGroup], renderer: &Renderer, target: &Target) -> Result<Results> {
    // One release may have what the others lack, and those that have not changed are not rendered.
    if target.matrix.says_releases() {
        return Ok(Results::default());
    }
    let mut findings = Vec::new();
    for expectation in target.matrix.expectations.iter() {
        findings
            .extend(why_idle(expectation, groups, renderer, target)?.map(|why| expectation.failure(&why)));
    }
    Ok(findings.into())
}

/// Why the expectation could not fail. It looks at the whole matrix, whatever is selected.
fn why_idle(
    expectation: &Expectation,
    groups: &[CellGroup],
    renderer: &Renderer,
    target: &Target,
) -> Result<Option<String>> {
    let mut in_pods = expectation.lacks.iter().map(|path| &path.0).filter(|path| starts_at_pod(path));
    if let Some(problem) = in_pods.find_map(|path| built_in::unknown_pod_field(&path.keys()[1..])) {
        return Ok(Some(format!("`lacks` could never fail: {problem}")));
    }
    if expectation.count == Some(0) {
        return Ok(None);
    }
    let cells = &target.cells;
    let is_matched = |pattern| cells.iter().any(|cell| cell.matches(pattern) && cell.case.fails.is_none());
    if let Some(pattern) = expectation.cells.iter().find(|pattern| !is_matched(&pattern.0)) {
        // --kube-version replaces the matrix's own cells.
        let names: Vec<&str> = cells.iter().map(|cell| cell.id.as_str()).collect();
        let is_matrix_own = target.matrix.caller.versions.is_empty();
        return Ok(is_matrix_own
            .then(|| format!("`{}` matches no cell of {}", pattern.0.text(), some_of(&names, 4))));
    }
    let mut groups: Vec<_> = groups
        .iter()
        .filter(|group| group.cells.iter().any(|planned| expectation.applies_to(&planned.cell)))
        .collect();
    groups.sort_by_key(|group| !group.is_selected());
    let mut rendered = BTreeSet::new();
    for group in groups {
        let Ok(render) = renderer.render(&group.first().head)? else { continue };
        if !expectation.selected(&render).is_empty() {
            return Ok(None);
        }
        rendered.extend(render.all().map(|resource| resource.label()));
    }
    let have = some_of(&Vec::from_iter(rendered), 8);
    let why = format!("the selector matches nothing in any of its cells, which have {have}");
    Ok(expectation.count.is_none().then_some(why))
}
