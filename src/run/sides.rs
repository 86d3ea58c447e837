//! Prepares the source of each side: charts with their dependencies, kustomizations, manifests.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::context::Context;
use super::target::Target;
use crate::manifest::reader::Render;
use crate::matrix::{Files, Source};
use crate::source::chart::Chart;
use crate::source::dependencies::{Remotes, Resolver};
use crate::source::job::{Prepared, Side};
use crate::source::tree::Tree;
use crate::source::{Failure, kustomize};
use crate::support::files::{decode, read_limited, shown};

pub struct Sides {
    pub head: Arc<Side>,
    pub base: Option<Arc<Side>>,
}

impl Sides {
    /// Without `remotes`, remote dependencies are left out; such sides are only for comparing digests.
    pub fn prepare(context: &Context, target: &Target, remotes: Option<&Remotes>) -> Result<Self> {
        // The head goes first: an archive in its `charts/` can then serve the baseline offline.
        let head = side(context, target, &target.tree, &target.matrix.source, remotes, true)?;
        let before = target.baseline.as_ref().zip(target.source_before.as_ref());
        let base = before.map(|(baseline, source)| {
            side(context, target, &baseline.tree, source, remotes, false).context("on the baseline")
        });
        Ok(Self { head, base: base.transpose()? })
    }
}

fn side(
    context: &Context,
    target: &Target,
    tree: &Tree,
    origin: &Source,
    remotes: Option<&Remotes>,
    is_head: bool,
) -> Result<Arc<Side>> {
    let matrix = &target.matrix;
    let source = match origin {
        Source::Chart(folder) => {
            match Chart::load(Resolver::new(tree, remotes, &matrix.omit_dependencies), folder) {
                Ok(chart) => Prepared::Chart(chart),
                Err(error) => Prepared::Broken(error.downcast::<Failure>()?),
            }
        }
        Source::Kustomization(folder) => match kustomize::build(tree, folder)? {
            Ok(output) => Prepared::rendered(
                context.renderer.reader.rendered(&output, &shown(&folder.join(kustomize::MARKERS[0]))),
            ),
            Err(failure) => Prepared::Broken(failure),
        },
        Source::Manifests(folder, patterns) => {
            Prepared::rendered(manifests(context, target, tree, folder, patterns)?)
        }
    };
    let _ = is_head;
    Ok(Arc::new(Side {
        source,
        origin: origin.clone(),
        release: matrix.release.clone(),
        namespace: matrix.namespace.clone(),
        api_versions: matrix.api_versions.clone(),
        post_renderer: None,
    }))
}

fn manifests(
    context: &Context,
    target: &Target,
    tree: &Tree,
    folder: &Path,
    patterns: &[String],
) -> Result<Render> {
    let reader = &context.renderer.reader;
    let (mut render, mut seen) = (Render::default(), HashSet::new());
    for pattern in patterns {
        if pattern == "-" && target.matrix.path.is_none() {
            let text =
                read_limited(std::io::stdin()).and_then(decode).context("cannot read standard input")?;
            render.chunks.extend(reader.file(&text, "stdin").chunks);
            continue;
        }
        let files = tree.glob(folder, pattern)?;
        ensure!(!files.is_empty(), "`{pattern}` matches no file");
        for file in files
            .into_iter()
            .filter(|file| seen.insert(file.clone()) && target.matrix.path.as_ref() != Some(file))
        {
            target.matrix.check_fence(&file)?;
            render.chunks.extend(reader.file(&tree.read(&file)?.unwrap_or_default(), &shown(&file)).chunks);
        }
    }
    Ok(render)
}
