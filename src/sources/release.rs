//! Loads what each side deploys: a chart with its dependencies, a kustomization or manifests.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use super::chart::Chart;
use super::dependencies::Resolver;
use super::remote::Remotes;
use super::source::{ACCEPTED_SUFFIX, Source};
use super::target::Target;
use super::tree::Tree;
use super::{kustomization, post_renderer, values_schema};
use crate::config::{Files, NamedProgram};
use crate::manifest::{Lenient, Render};
use crate::support::{Digest, Pair, decode, read_limited, shown};
use crate::tools::{Failure, PostRenderer};

/// One side's source, as far as it can be made ready without values.
#[derive(Clone)]
pub enum Content {
    Chart(Arc<Chart>),
    /// Kustomizations and manifests take no values, so they are rendered already.
    Rendered {
        render: Arc<Render>,
        digest: Digest,
    },
    Broken(Failure),
}

impl Content {
    pub fn rendered(render: Render) -> Self {
        Self::Rendered {
            digest: Digest::of(render.chunks.iter().map(|chunk| chunk.digest)),
            render: Arc::new(render),
        }
    }

    pub fn chart(&self) -> Option<&Chart> {
        if let Self::Chart(chart) = self { Some(chart) } else { None }
    }

    pub fn digest(&self) -> Digest {
        match self {
            Self::Chart(chart) => chart.digest,
            Self::Rendered { digest, .. } => *digest,
            Self::Broken(failure) => Digest::of([failure.message()]),
        }
    }
}

/// One side's source, with what all its renders share.
#[derive(Clone)]
pub struct Release {
    pub content: Content,
    pub source: Source,
    pub name: String,
    pub namespace: String,
    /// APIs that the user says the cluster has.
    pub api_versions: Vec<String>,
    pub post_renderer: Option<Arc<PostRenderer>>,
}

pub struct Releases {
    pub head: Arc<Release>,
    pub base: Option<Arc<Release>>,
}

impl Releases {
    /// Without `remotes`, remote dependencies are left out; such releases are only for comparing digests.
    pub fn load(target: &Target, remotes: Option<&Remotes>, allow_outside: bool) -> Result<Self> {
        let release = |tree, source: &Source, declared_before| -> Result<Arc<Release>> {
            let matrix = &target.matrix;
            let omit = &matrix.omit_dependencies;
            let resolver = Resolver { tree, remotes, omit, declared_before, resolution: Default::default() };
            let content = match source {
                Source::Chart(folder) => chart(resolver, folder, allow_outside)?,
                Source::Kustomization(folder) => kustomization::build(tree, folder)?
                    .map_or_else(Content::Broken, |output| {
                        Content::rendered(target.reader.rendered(&output, &shown(&source.main_file())))
                    }),
                Source::Manifests(folder, patterns) => {
                    Content::rendered(manifests(target, tree, folder, patterns)?)
                }
            };
            let post_renderer =
                matrix.post_renderer.as_ref().map(|named| find_post_renderer(tree, source, named));
            Ok(Arc::new(Release {
                content,
                source: source.clone(),
                name: matrix.release.clone(),
                namespace: matrix.namespace.clone(),
                api_versions: matrix.api_versions.clone(),
                post_renderer: post_renderer.transpose()?.flatten().map(Arc::new),
            }))
        };
        // The head goes first: what `helm dependency build` left there can serve the baseline offline.
        let head = release(&target.tree, &target.source, declared_before(target)?)?;
        if let (Some(named), None) = (&target.matrix.post_renderer, &head.post_renderer) {
            bail!("the post-renderer {} does not exist", named.program);
        }
        let base = target.before.side().map(|(tree, source)| release(tree, source, Vec::new()));
        Ok(Self { head, base: base.transpose().context("on the baseline")? })
    }

    /// The chart of each side that has one.
    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        [&self.head].into_iter().chain(&self.base).filter_map(|release| release.content.chart())
    }

    pub fn both_charts(&self) -> Option<Pair<&Chart>> {
        Some(Pair { base: self.base.as_ref()?.content.chart()?, head: self.head.content.chart()? })
    }
}

fn chart(resolver: Resolver, folder: &Path, allow_outside: bool) -> Result<Content> {
    let chart = match Chart::load(resolver, folder) {
        Ok(chart) => chart,
        Err(error) => return Ok(Content::Broken(error.downcast::<Failure>()?)),
    };
    let is_forbidden = |address: &&String| !allow_outside && !values_schema::is_on_the_web(address);
    if let Some(file) = chart.schema_references.iter().find(is_forbidden) {
        bail!(
            "a values schema of {} refers to {file}, outside the chart; pass --allow-outside to let helm read it",
            shown(folder)
        );
    }
    Ok(Content::Chart(Arc::new(chart)))
}

fn find_post_renderer(tree: &Tree, source: &Source, named: &NamedProgram) -> Result<Option<PostRenderer>> {
    ensure!(source.chart().is_some(), "only a chart takes a post-renderer");
    match post_renderer::find(tree, named)? {
        // A script of the caller's that no commit has is a tool, and serves both sides.
        None if named.is_callers => {
            post_renderer::find(&Tree::new(tree.repository.clone(), None, true), named)
        }
        found => Ok(found),
    }
}

/// The dependencies that the baseline's chart declares.
fn declared_before(target: &Target) -> Result<Vec<Value>> {
    let (Some((tree, Source::Chart(folder))), Some(_)) = (target.before.side(), target.source.chart()) else {
        return Ok(Vec::new());
    };
    Ok(tree.yaml(&folder.join("Chart.yaml"))?["dependencies"].items().to_vec())
}

fn manifests(target: &Target, tree: &Tree, folder: &Path, patterns: &[String]) -> Result<Render> {
    let reader = &target.reader;
    let is_ours = |file: &Path| {
        target.matrix.path.as_deref() == Some(file) || file.to_string_lossy().ends_with(ACCEPTED_SUFFIX)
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
