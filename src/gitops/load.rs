//! Makes a deployment ready to render, and says what its render depends on.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::crds::{apis_of_cluster, definitions_for};
use super::deployment::{ChartPlace, ChartUse, Deployment, ValuesPart, What};
use super::unknown::Unknown;
use crate::config::Setting;
use crate::manifest::{FieldPath, KubeVersion, Lenient, Render, values, walk_mut};
use crate::sources::{Bundle, Chart, Content, Ending, Loader, PostRender, Release, Values, ValuesFile};
use crate::support::{Digest, process, shown};
use crate::tools::{Failure, Outcome};

/// What stands for the commit or the digest that Flux adds to a chart's version.
pub const HASH: &str = "0123456789ab";

impl Deployment {
    /// Equal for deployments that render alike. Nothing is fetched for it.
    pub fn digest(&self, loader: &Loader, omit: &[String]) -> Digest {
        let Self { release, namespace, branch, problem, opaque, delivery, .. } = self;
        let is_reinstalled = matches!(delivery.ending, Ending::Reinstalled(_));
        let mut own = format!(
            "{:?}",
            (release, namespace, branch, problem, opaque, delivery.skips_crds, is_reinstalled)
        );
        // Accepted entries hold this digest, so what few releases have must not alter that of the others.
        if !self.hooks.is_empty() || delivery.skips_hooks.contains(&true) || delivery.namespace.is_some() {
            own += &format!("{:?}", (&self.hooks, delivery.skips_hooks, &delivery.namespace));
        }
        let what = match &self.what {
            What::Nothing => Vec::new(),
            What::Manifests(bundle, variables) => {
                vec![bundle.digest(), Digest::of([format!("{variables:?}")])]
            }
            What::Printed(content) => vec![content.digest()],
            What::Chart(chart) => {
                let place = match &chart.place {
                    Some(ChartPlace::Folder(tree, folder)) => loader
                        .chart(tree, folder, omit, false)
                        .map_or_else(|error| Digest::of([error.to_string()]), |content| content.digest()),
                    Some(ChartPlace::Published(wanted)) => {
                        Digest::of([wanted.repository.trim_end_matches('/'), &wanted.name, &wanted.version])
                    }
                    None => Digest::of([""]),
                };
                // A comment or another order of keys changes nothing.
                let part = |part: &ValuesPart| match part {
                    ValuesPart::File(file) if file.tree.is_object() => file.tree.to_string(),
                    ValuesPart::File(file) => file.text.clone(),
                    ValuesPart::InChart { name, .. } => name.clone(),
                };
                let switches = [chart.overlays_skip_hooks, chart.adds_hash, chart.skips_schema];
                let lists = (&chart.settings, &chart.overlays, &chart.api_versions);
                let rest = format!("{switches:?} {lists:?} {}", chart.kube_version);
                vec![
                    place,
                    Digest::of(chart.defaults.iter().map(part)),
                    Digest::of(chart.values.iter().map(part)),
                    Digest::of([rest]),
                ]
            }
        };
        Digest::of(what.into_iter().chain([Digest::of([own])]))
    }

    /// The manifests of a folder, with its variables in.
    pub fn build(&self, loader: &Loader, unknown: &mut Unknown) -> Outcome<Vec<Arc<Render>>> {
        let What::Manifests(bundle, variables) = &self.what else { return Ok(Vec::new()) };
        let renders = loader.build(bundle).map_err(|error| Failure::Fault(format!("{error:#}")))??;
        let Some(variables) = variables else { return Ok(renders) };
        let substituted =
            renders.iter().map(|render| variables.substitute(render, &loader.reader, unknown).map(Arc::new));
        substituted.collect::<Result<_>>().map_err(|error| Failure::Refusal(format!("{error:#}")))
    }

    /// The addresses that `--offline` kept out of its manifests, and the charts that could not be had.
    pub fn not_fetched(&self) -> Vec<String> {
        let Some(bundle) = self.bundle() else { return Vec::new() };
        let bases = bundle.remote.keys().filter(|_| process::is_offline());
        bases
            .chain(bundle.missing_charts.get().into_iter().flatten().map(|(name, _)| name))
            .cloned()
            .collect()
    }

    /// Of what could alter the manifests that were [not fetched](Self::not_fetched).
    pub fn digest_of_edits(&self) -> Digest {
        let What::Manifests(bundle, variables) = &self.what else { return Digest::of([""]) };
        Digest::of([bundle.digest_of_edits(), Digest::of([format!("{variables:?}")])])
    }

    pub fn kube_version(&self) -> Option<KubeVersion> {
        KubeVersion::parse(&self.chart()?.kube_version).ok()
    }

    /// `plain` has what the matrix says. Whatever goes wrong is in the content, since the other releases go on.
    pub fn load(&self, loader: &Loader, omit: &[String], plain: Release) -> Release {
        let mut release =
            Release { delivery: self.delivery.clone(), secrets: self.origin.secrets.clone(), ..plain };
        let mut unknown = self.origin.unknown.clone();
        for (name, own) in [(&mut release.name, &self.release), (&mut release.namespace, &self.namespace)] {
            if !own.is_empty() {
                // Helm would take a leading dash for a flag, and refuse a variable that is still there.
                let plain = own.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "-");
                *name = plain.trim_matches('-').to_owned();
                if own.contains("${") {
                    name.make_ascii_lowercase();
                }
            }
        }
        let as_failure = |error: anyhow::Error| {
            error.downcast().unwrap_or_else(|error| Failure::Fault(format!("{error:#}")))
        };
        release.content = match (&self.problem, &self.what) {
            (Some(problem), _) => Content::Broken(Failure::Fault(problem.clone())),
            (None, What::Printed(content)) => content.clone(),
            (None, What::Chart(chart)) => {
                with_chart(chart, &self.beside, &mut release, &unknown, loader, omit)
                    .unwrap_or_else(|error| Content::Broken(as_failure(error)))
            }
            (None, _) => self.build(loader, &mut unknown).map_or_else(Content::Broken, |renders| {
                Content::repeated(renders, || self.digest(loader, omit))
            }),
        };
        let definitions = definitions_for(&self.beside, &release.content, loader);
        Release { unknown: unknown.words, unset: unknown.unset, definitions, ..release }
    }
}

fn with_chart(
    chart: &ChartUse,
    beside: &[Arc<Bundle>],
    release: &mut Release,
    unknown: &Unknown,
    loader: &Loader,
    omit: &[String],
) -> Result<Content> {
    let content = match chart.place.as_ref().context("it names no chart")? {
        ChartPlace::Folder(tree, folder) => {
            ensure!(
                tree.is_file(folder)? || tree.is_file(&folder.join("Chart.yaml"))?,
                Failure::Refusal(format!("there is no chart in {}", shown(folder)))
            );
            loader.chart(tree, folder, omit, true)?
        }
        ChartPlace::Published(wanted) => {
            let fetched = loader.remotes.of_release(wanted)?;
            release.published = Some((wanted.clone(), fetched.sha256.clone()));
            loader.published(&fetched, Path::new(&wanted.name), omit)?
        }
    };
    let Content::Chart(own) = content else { return Ok(content) };
    let own = as_deployed(chart, own)?;
    let given = values_files(&chart.values, &own)?
        .into_iter()
        .map(|file| without_wrong_types(file, own.defaults(), unknown));
    let fits = |setting: &&Setting| {
        let tree = setting.as_values();
        without_wrong_types(Arc::new(ValuesFile::of_tree("", tree.clone())), own.defaults(), unknown).tree
            == tree
    };
    release.values =
        Values { files: given.collect(), settings: chart.settings.iter().filter(fits).cloned().collect() };
    release.api_versions.extend_from_slice(&chart.api_versions);
    release.api_versions.extend(apis_of_cluster(beside, &own));
    release.post_renderer = (!chart.overlays.is_empty()).then(|| {
        Arc::new(PostRender::Overlays {
            overlays: chart.overlays.clone(),
            skips_hooks: chart.overlays_skip_hooks,
        })
    });
    Ok(Content::Chart(own))
}

/// The chart's files as the controller edits them.
fn as_deployed(chart: &ChartUse, own: Arc<Chart>) -> Result<Arc<Chart>> {
    let defaults = Values { files: values_files(&chart.defaults, &own)?, settings: Vec::new() };
    if defaults.files.is_empty() && !chart.adds_hash && !chart.skips_schema {
        return Ok(own);
    }
    let mut package = own.package.clone();
    if !defaults.files.is_empty() {
        let refusal = "Flux takes `valuesFiles` only for a chart that has a values.yaml";
        ensure!(package.0.contains_key("values.yaml"), Failure::Refusal(refusal.into()));
        package.set_yaml("values.yaml", &defaults.merged());
    }
    if chart.adds_hash {
        let version = format!("{}+{HASH}", package.field("version").split('+').next().unwrap_or_default());
        let mut metadata = package.yaml("Chart.yaml")?;
        FieldPath::of(["version"]).insert(&mut metadata, version.into());
        package.set_yaml("Chart.yaml", &metadata);
    }
    if chart.skips_schema {
        package.0.retain(|name, _| !name.ends_with("values.schema.json"));
    }
    Ok(Arc::new(own.with_files(package)))
}

fn values_files(parts: &[ValuesPart], chart: &Chart) -> Result<Vec<Arc<ValuesFile>>> {
    let mut files = Vec::new();
    for part in parts {
        match part {
            ValuesPart::File(file) => files.push(Arc::clone(file)),
            ValuesPart::InChart { name, is_optional } => {
                match chart.package.text(name.trim_start_matches("./")) {
                    Some(text) => files.push(Arc::new(ValuesFile::new(chart.folder.join(name), text))),
                    None => {
                        ensure!(is_optional, Failure::Refusal(format!("the chart has no values file {name}")))
                    }
                }
            }
        }
    }
    Ok(files)
}

/// Where the chart has a number or a switch, its default is a better guess than a word that stands in.
fn without_wrong_types(file: Arc<ValuesFile>, defaults: &Value, unknown: &Unknown) -> Arc<ValuesFile> {
    let is_unknown = |text: &str| unknown.shows_in(text) || text.starts_with("${") && text.ends_with('}');
    let mut tree = file.tree.clone();
    walk_mut(&mut tree, &mut FieldPath::default(), &mut |path, node| {
        let own = values::lookup(defaults, &Vec::from_iter(path.keys().into_iter().map(str::to_owned)));
        let has_wrong_type = |key: &String, value: &Value| {
            is_unknown(value.text()) && (own[key].is_number() || own[key].is_boolean())
        };
        let Some(map) = node.as_object_mut() else { return false };
        map.retain(|key, value| !has_wrong_type(key, value));
        true
    });
    if tree == file.tree { file } else { Arc::new(ValuesFile::of_tree_at(file.path.clone(), tree)) }
}
