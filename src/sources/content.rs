//! One side's source, as far as it can be made ready without values.

use std::sync::Arc;

use super::chart::Chart;
use crate::manifest::{ARGO_HOOK, Render, Resource};
use crate::support::Digest;
use crate::tools::Failure;

#[derive(Clone)]
pub enum Content {
    Chart(Arc<Chart>),
    /// Kustomizations and manifests take no values, so they are rendered already; several times, if that varies.
    Rendered {
        renders: Vec<Arc<Render>>,
        digest: Digest,
    },
    Broken(Failure),
}

impl Content {
    pub fn rendered(render: Render) -> Self {
        Self::repeated(vec![Arc::new(render)], || Digest::of([""]))
    }

    /// Renders that vary cannot say what they were made from, so `inputs` must.
    pub fn repeated(mut renders: Vec<Arc<Render>>, inputs: impl FnOnce() -> Digest) -> Self {
        // Only those who deploy with Argo CD put its hooks in their own manifests.
        let is_hook = |one: &Resource| !one.annotation(ARGO_HOOK).is_null();
        for render in renders.iter_mut().filter(|render| render.resources().any(|one| is_hook(one))) {
            *render = Arc::new(
                render.revised("synced", |one| Some(Resource { is_synced: is_hook(one), ..one.clone() })),
            );
        }
        let digest = match &renders[..] {
            [only] => Digest::of(only.chunks.iter().map(|chunk| chunk.digest)),
            _ => inputs(),
        };
        Self::Rendered { renders, digest }
    }

    pub fn chart(&self) -> Option<&Chart> {
        if let Self::Chart(chart) = self { Some(chart) } else { None }
    }

    /// How many renders it has at hand.
    pub fn repeats(&self) -> usize {
        if let Self::Rendered { renders, .. } = self { renders.len() } else { 1 }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Chart(chart) => chart.digest,
            Self::Rendered { digest, .. } => *digest,
            Self::Broken(failure) => Digest::of([failure.message()]),
        }
    }
}
