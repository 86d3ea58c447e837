//! The target of a release that another target deploys.

use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::before::Before;
use super::releases::Releases;
use super::target::{PartOf, Target};
use crate::config::{Cell, ExpandedCase};
use crate::gitops::Deployment;
use crate::manifest::KubeVersion;
use crate::model::BaselineState;
use crate::sources::{Controller, Source, newest_allowed};
use crate::support::Pair;

impl Target {
    /// `cells` are those of its own in which it deploys the pair.
    pub(super) fn part(
        &self,
        name: String,
        part_of: PartOf,
        deployments: Pair<Option<Arc<Deployment>>>,
        is_compared: bool,
        cells: &[Cell],
    ) -> Result<Self> {
        let own = deployments.head.as_ref().or(deployments.base.as_ref()).context("a release has a side")?;
        let source = Source::Deployed(own.file.clone());
        let matrix = self.matrix.of_release(&part_of.accepted_as, deployments.head.is_some());
        let cell = |cell: &Cell| {
            let layers = vec![matrix.caller.values.clone()];
            let case = ExpandedCase { layers, ..ExpandedCase::clone(&cell.case) };
            Cell { case: Arc::new(case), ..cell.clone() }
        };
        let mut cells = Vec::from_iter(cells.iter().map(cell));
        cells.sort_by_key(|cell| self.cells.iter().position(|own| own.id == cell.id));
        let before = Before {
            baseline: self.before.baseline.clone(),
            source: is_compared.then(|| source.clone()),
            matrix: None,
            state: if is_compared { BaselineState::Present } else { BaselineState::Off },
        };
        Ok(Self {
            part_of: Some(part_of),
            is_among_flux: self.is_among_flux,
            tree: Arc::clone(&self.tree),
            disk: Arc::clone(&self.disk),
            reader: Arc::clone(&self.reader),
            own_values: Pair::default(),
            is_wanted: true,
            is_unlisted: false,
            loosened: Vec::new(),
            needed: Default::default(),
            rendered_below: Arc::default(),
            name,
            source,
            matrix,
            cells,
            before,
            deployments,
        })
    }

    /// Takes over what shows only once the release is loaded. `fixed` is a version that its definition sets.
    pub(super) fn settle_part(&mut self, releases: &Releases, fixed: Option<KubeVersion>) {
        let own =
            releases.base.as_ref().filter(|_| self.deployments.head.is_none()).unwrap_or(&releases.head);
        self.matrix.namespace.clone_from(&own.namespace);
        self.matrix.upgrades &= releases.delivery().by != Controller::ArgoCd;
        let is_unsaid = !self.matrix.names_versions()
            && self.matrix.clusters.is_empty()
            && self.matrix.caller.nodes.is_empty();
        let chart = own.content.chart().filter(|_| is_unsaid);
        let allowed = chart.and_then(|chart| newest_allowed(&chart.package.field("kubeVersion")));
        if let Some(version) = fixed.or(allowed) {
            for cell in &mut self.cells {
                cell.id = format!("{}@{version}", cell.case.name);
                cell.version = version.clone();
            }
            self.cells.dedup_by(|a, b| a.id == b.id);
        }
    }
}
