//! Renders what a source deploys, for `sources` to find the releases in it.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::helm_runs::HelmRuns;
use super::plan::{CellGroup, Plan};
use super::request::{ReleaseWithValues, Request};
use crate::config::Settings;
use crate::gitops::Walker;
use crate::manifest::KubeVersion;
use crate::model::BaselineState;
use crate::sources::Release;
use crate::support::progress;
use crate::targets::{self, Followed, Output};

/// Failures are passed over here: the checks get the same renders from memory, and report them.
pub fn follow(plan: &Plan, runs: &HelmRuns, walker: &Walker, settings: &Settings) -> Result<Followed> {
    let with_values = |request: &Request| {
        runs.first(request).map(|render| render.ok().map(|render| (render, request.input.values.clone())))
    };
    let output = |group: &CellGroup| -> Result<Option<Output>> {
        let rendered = group.cells.iter().filter(|planned| planned.should_render());
        let cells = Vec::from_iter(rendered.map(|planned| planned.cell.clone()));
        if cells.is_empty() {
            return Ok(None);
        }
        let own = &group.first().head;
        let pair = group.first().compared();
        let base = match pair {
            Some(pair) => with_values(&pair.base)?,
            None => (plan.target.before.state == BaselineState::NewChart).then(Default::default),
        };
        let head = with_values(pair.filter(|_| base.is_some()).map_or(own, |pair| &pair.head))?;
        Ok(head.map(|head| Output { cells, head, base }))
    };
    let outputs: Vec<Option<Output>> = plan.groups.par_iter().map(output).collect::<Result<_>>()?;
    let render_release = |release: &Arc<Release>, version: &KubeVersion| {
        progress::doing(format!("rendering the release {}", release.name));
        runs.first(&Request::install(&ReleaseWithValues::new(release, release.values.clone()), version))
    };
    targets::follow(&plan.target, outputs.into_iter().flatten().collect(), walker, settings, &render_release)
}
