//! Prepares the source of each side: charts with their dependencies, kustomizations, manifests.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use crate::accepted;
use crate::manifest::Lenient;
use crate::manifest::reader::Render;
use crate::matrix::{Files, Source};
use crate::run::context::Context;
use crate::run::target::Target;
use crate::source::chart::Chart;
use crate::source::dependencies::{Remotes, Resolver};
use crate::source::helm::post_renderer::PostRenderer;
use crate::source::job::{Prepared, Side};
use crate::source::tree::Tree;
use crate::source::{Failure, kustomize, values_schema};
use crate::support::files::{current_folder, decode, read_limited, shown};

pub struct Sides {
    pub head: Arc<Side>,
    pub base: Option<Arc<Side>>,
}

impl Sides {
    /// Without `remotes`, remote dependencies are left out; such sides are only for comparing digests.
    pub fn prepare(context: &Context, target: &Target, remotes: Option<&Remotes>) -> Result<Self> {
        // The head goes first: what `helm dependency build` left there can serve the baseline offline.
        let head = side(context, target, &target.tree, &target.matrix.source, remotes, true)?;
        let before = target.baseline.as_ref().zip(target.source_before.as_ref());
        let base = before.map(|(baseline, source)| {
            side(context, target, &baseline.tree, source, remotes, false).context("on the baseline")
        });
        Ok(Self { head, base: base.transpose()? })
    }

    /// The chart of each side that has one.
    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        [&self.head].into_iter().chain(&self.base).filter_map(|side| side.source.chart())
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
            let resolver = Resolver {
                tree,
                remotes,
                omit: &matrix.omit_dependencies,
                declared_before: if is_head { declared_before(target)? } else { Vec::new() },
                resolution: Default::default(),
            };
            match Chart::load(resolver, folder) {
                Ok(chart) => {
                    if let Some(file) = chart
                        .schema_references
                        .iter()
                        .find(|address| !values_schema::is_on_the_web(address))
                        .filter(|_| !context.options.allow_outside)
                    {
                        bail!(
                            "a values schema of {} refers to {file}, outside the chart; \
                             pass --allow-outside to let helm read it",
                            shown(folder)
                        );
                    }
                    Prepared::Chart(chart)
                }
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
    let options = context.options;
    let named = match &options.post_renderer {
        Some(program) => Some((current_folder(), program, &options.post_renderer_args[..])),
        None => matrix
            .file
            .post_renderer
            .split_first()
            .map(|(program, args)| (matrix.folder.clone(), program, args)),
    };
    let mut post_renderer = None;
    if let Some((folder, program, args)) = named {
        ensure!(matches!(origin, Source::Chart(_)), "only a chart takes a post-renderer");
        post_renderer = PostRenderer::find(tree, &folder, program, args)?;
        // A script of the caller's that no commit has is a tool, and serves both sides.
        if post_renderer.is_none() && options.post_renderer.is_some() {
            post_renderer =
                PostRenderer::find(&Tree::new(tree.repository.clone(), None, true), &folder, program, args)?;
        }
        ensure!(post_renderer.is_some() || !is_head, "the post-renderer {program} does not exist");
    }
    Ok(Arc::new(Side {
        source,
        origin: origin.clone(),
        release: matrix.release.clone(),
        namespace: matrix.namespace.clone(),
        api_versions: matrix.api_versions.clone(),
        post_renderer: post_renderer.map(Arc::new),
    }))
}

/// The dependencies that the baseline's chart declares.
fn declared_before(target: &Target) -> Result<Vec<Value>> {
    let (Some(baseline), Some(Source::Chart(folder))) = (&target.baseline, &target.source_before) else {
        return Ok(Vec::new());
    };
    Ok(baseline.tree.yaml(&folder.join("Chart.yaml"))?["dependencies"].items().to_vec())
}

fn manifests(
    context: &Context,
    target: &Target,
    tree: &Tree,
    folder: &Path,
    patterns: &[String],
) -> Result<Render> {
    let reader = &context.renderer.reader;
    let is_ours = |file: &Path| {
        target.matrix.path.as_deref() == Some(file) || file.to_string_lossy().ends_with(accepted::SUFFIX)
    };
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
        for file in files.into_iter().filter(|file| seen.insert(file.clone()) && !is_ours(file)) {
            target.matrix.check_fence(&file)?;
            render.chunks.extend(reader.file(&tree.read(&file)?.unwrap_or_default(), &shown(&file)).chunks);
        }
    }
    Ok(render)
}
