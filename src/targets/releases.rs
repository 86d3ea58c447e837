//! Loads what each side deploys: a chart with its dependencies, a kustomization or manifests.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use super::target::Target;
use crate::config::{Files, NamedProgram};
use crate::manifest::{Lenient, Render};
use crate::sources::{
    ACCEPTED_SUFFIX, Bundle, Chart, Content, Controller, Delivery, Loader, Overlay, PostRender, Release,
    Resolver, Source, Tree, post_renderer,
};
use crate::support::{Digest, Pair, decode, process, read_limited, shown};
use crate::tools::PostRenderer;

pub struct Releases {
    pub head: Arc<Release>,
    pub base: Option<Arc<Release>>,
}

impl Releases {
    /// Unless it `fetches`, remote dependencies are left out; such releases are only for comparing digests.
    pub fn load(target: &Target, loader: &Loader, fetches: bool) -> Result<Self> {
        // The head goes first: what `helm dependency build` left there can serve the baseline offline.
        let head = load_side(target, &target.tree, &target.source, true, loader, fetches)?;
        if let (Some(named), None) = (&target.matrix.post_renderer, &head.post_renderer) {
            bail!("the post-renderer {} does not exist", named.program);
        }
        let before = target.before.side();
        let base = before.map(|(tree, source)| load_side(target, tree, source, false, loader, fetches));
        Ok(Self { head, base: base.transpose().context("on the baseline")? })
    }

    pub fn each(&self) -> impl Iterator<Item = &Arc<Release>> {
        [&self.head].into_iter().chain(&self.base)
    }

    /// The head stands in for a baseline that is not there.
    pub fn both(&self) -> Pair<&Arc<Release>> {
        Pair { base: self.base.as_ref().unwrap_or(&self.head), head: &self.head }
    }

    /// The chart of each side that has one.
    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.each().filter_map(|release| release.content.chart())
    }

    pub fn both_charts(&self) -> Option<Pair<&Chart>> {
        Some(Pair { base: self.base.as_ref()?.content.chart()?, head: self.head.content.chart()? })
    }

    /// How the head is deployed, or the baseline was, if the head has removed it.
    pub fn delivery(&self) -> &Delivery {
        let mut all = self.each().map(|release| &release.delivery);
        all.find(|delivery| delivery.by != Controller::None).unwrap_or(&self.head.delivery)
    }
}

fn load_side(
    target: &Target,
    tree: &Tree,
    source: &Source,
    is_head: bool,
    loader: &Loader,
    fetches: bool,
) -> Result<Arc<Release>> {
    let Target { matrix, deployments, own_values: values, .. } = target;
    let (deployment, values) =
        if is_head { (&deployments.head, &values.head) } else { (&deployments.base, &values.base) };
    let omit = &matrix.omit_dependencies;
    let mut release = Release {
        name: matrix.release.clone(),
        namespace: matrix.namespace.clone(),
        api_versions: matrix.api_versions.clone(),
        values: values.clone(),
        ..Release::empty(source.clone())
    };
    match (source, deployment) {
        (Source::Chart(folder), _) => {
            let declared_before = if is_head { declared_before(target)? } else { Vec::new() };
            let remotes = Some(&loader.remotes).filter(|_| fetches);
            let repositories = &matrix.repositories;
            let resolver = Resolver {
                remotes,
                repositories,
                declared_before,
                library: matrix.library.as_ref(),
                ..Resolver::new(tree, omit)
            };
            release.content = loader.checked(Chart::load(resolver, folder))?;
        }
        (Source::Published(place, wanted, fetched), _) => {
            release.content = loader.published(fetched, place, omit)?;
            release.published = Some((wanted.clone(), fetched.sha256.clone()));
        }
        (Source::Kustomization(folder), None) => release.content = kustomization(tree, folder, loader)?,
        (Source::Manifests(folder, patterns), _) => {
            release.content = Content::rendered(manifests(target, tree, folder, patterns)?)
        }
        (_, Some(deployment)) => release = deployment.load(loader, omit, release),
        (Source::Helmfile(_) | Source::Repository(_) | Source::Deployed(_), None) => {}
    }
    if let Some(named) = &matrix.post_renderer {
        release.post_renderer =
            find_post_renderer(tree, source, named)?.map(|program| Arc::new(PostRender::Program(program)));
    }
    Ok(Arc::new(release))
}

fn kustomization(tree: &Tree, folder: &Path, loader: &Loader) -> Result<Content> {
    let bundle = Bundle::of_kustomization(tree, folder, &Overlay::default())?;
    if let Some((address, file)) = bundle.remote.first_key_value().filter(|_| process::is_offline()) {
        bail!("{} needs {address}, and --offline allows no request", shown(file));
    }
    let digest = || Digest::of([bundle.digest()]);
    let built = loader.build(&bundle)?;
    let missing = bundle.missing_charts.get().and_then(|all| all.first());
    Ok(missing
        .map_or(built, |(_, failure)| Err(failure.clone()))
        .map_or_else(Content::Broken, |renders| Content::repeated(renders, digest)))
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
    let mut render = Render::default();
    let mut seen = HashSet::new();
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
