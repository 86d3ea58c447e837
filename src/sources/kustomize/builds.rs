//! Builds bundles with kustomize, each once, and renders their `helmCharts` with the user's helm.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::bundle::{Bundle, ChartEntry, MARKERS};
use crate::manifest::{FieldPath, Lenient, Reader, Render, Resource, emit, values};
use crate::sources::chart::Chart;
use crate::sources::chart::package::Package;
use crate::sources::chart::remote::{Remotes, Wanted};
use crate::support::{
    Cache, Digest, Memo, absolute, decode, parse_version, progress, scratch, shown, slashed, write_scratch,
};
use crate::tools::{Failure, Helm, Outcome, kustomize};

/// How often a bundle is built if its charts print something else each time.
const REPEATS: usize = 4;

/// The renders, and the charts that were left out of them.
type Built = (Outcome<Vec<Arc<Render>>>, Vec<(String, Failure)>);

pub struct Builds {
    helm: Arc<Helm>,
    cache: Arc<Cache>,
    reader: Arc<Reader>,
    /// That of kustomize.
    version: Memo<(), String>,
    done: Memo<Digest, Built>,
}

impl Builds {
    pub fn new(helm: Arc<Helm>, cache: Arc<Cache>, reader: Arc<Reader>) -> Self {
        Self { helm, cache, reader, version: Memo::default(), done: Memo::default() }
    }

    /// One render, or several that show what varies.
    pub fn of(&self, bundle: &Bundle, remotes: &Remotes) -> Result<Outcome<Vec<Arc<Render>>>> {
        let (renders, missing) = self.done.try_get(bundle.digest(), || {
            let mut missing = Vec::new();
            let renders = self.renders(bundle, remotes, &mut missing)?;
            // A patch may have been for what is missing.
            anyhow::Ok((
                renders.map_err(|own| missing.first().map_or(own, |(_, failure)| failure.clone())),
                missing,
            ))
        })?;
        bundle.missing_charts.get_or_init(|| missing);
        Ok(renders)
    }

    fn renders(
        &self,
        bundle: &Bundle,
        remotes: &Remotes,
        missing: &mut Vec<(String, Failure)>,
    ) -> Result<Outcome<Vec<Arc<Render>>>> {
        let Some(place) = &bundle.kustomization else { return Ok(Ok(vec![self.plain(bundle)?])) };
        progress::doing(format!("building {}", shown(&place.named)));
        let mut charts = Vec::new();
        let mut texts: Vec<String> = Vec::new();
        while texts.len() < REPEATS {
            missing.clear();
            let mut printed = Vec::new();
            for entry in &bundle.charts {
                printed.push(match self.chart(entry, bundle, remotes)? {
                    Ok(text) => self.marked_as_helm_generated(text)?,
                    Err(failure) if failure.is_fault() => {
                        missing.push((entry.fields["name"].printed(), failure));
                        String::new()
                    }
                    Err(failure) => return Ok(Err(failure)),
                });
            }
            if !texts.is_empty() && printed == charts {
                break;
            }
            charts = printed;
            match self.kustomized(bundle, &place.real, &charts)? {
                Ok(text) => texts.push(text),
                Err(failure) => return Ok(Err(failure)),
            }
        }
        let origin = shown(&place.named.join(MARKERS[0]));
        Ok(Ok(texts.iter().map(|text| Arc::new(self.reader.rendered(text, &origin))).collect()))
    }

    /// From 5.8 on, kustomize knows by a mark of its own to leave the namespaces that a chart has printed.
    fn marked_as_helm_generated(&self, text: String) -> Result<String> {
        let version = self.version.try_get((), kustomize::version)?;
        let has_mark = parse_version(version.trim()).is_some_and(|own| (own.major, own.minor) >= (5, 8));
        let render = self.reader.rendered(&text, "");
        if !has_mark || render.problems().next().is_some() {
            return Ok(text);
        }
        let marked = |resource: &Arc<Resource>| {
            let mut body = resource.body.clone();
            FieldPath::of(["metadata", "annotations", "internal.config.kubernetes.io/helm-generated"])
                .insert(&mut body, "true".into());
            format!("---\n{}", emit::to_yaml(&body))
        };
        Ok(render.resources().map(marked).collect())
    }

    /// From the cache, unless kustomize takes more than the bundle.
    fn kustomized(&self, bundle: &Bundle, folder: &Path, charts: &[String]) -> Result<Outcome<String>> {
        if !bundle.remote.is_empty() || !charts.is_empty() || bundle.mentions("file://") {
            return build(bundle, folder, charts);
        }
        let version = self.version.try_get((), kustomize::version)?;
        let key = Digest::of([Digest::of(["build", &version]), bundle.digest()]);
        if let Some(text) = self.cache.get(format_args!("the build of {}", shown(folder)), key) {
            return Ok(Ok(String::from_utf8(text)?));
        }
        Ok(build(bundle, folder, charts)?.inspect(|text| self.cache.put(key, text.as_bytes())))
    }

    fn plain(&self, bundle: &Bundle) -> Result<Arc<Render>> {
        let mut render = Render::default();
        for (path, bytes) in &bundle.files {
            let text = decode(bytes.to_vec()).with_context(|| format!("cannot read {}", shown(path)))?;
            render.chunks.extend(self.reader.file(&text, &shown(path)).chunks);
        }
        Ok(Arc::new(render))
    }

    /// What `kustomize build --enable-helm` would get from helm for the entry.
    fn chart(&self, entry: &ChartEntry, bundle: &Bundle, remotes: &Remotes) -> Result<Outcome<String>> {
        let fields = &entry.fields;
        let inside = bundle.files.iter();
        let inside = inside
            .filter_map(|(path, bytes)| Some((slashed(path.strip_prefix(&entry.home).ok()?), bytes.clone())));
        let mut package = Package(inside.collect());
        if package.0.is_empty() {
            let [name, repository, version] = ["name", "repo", "version"].map(|key| fields[key].printed());
            if repository.is_empty() {
                let home = shown(&entry.home);
                let problem = format!("there is no chart in {home}, and no `repo` to get it from");
                return Ok(Err(Failure::Refusal(problem)));
            }
            match remotes.of_release(&Wanted { name, repository, version }) {
                Ok(fetched) => package = fetched.package,
                Err(error) => return Ok(Err(Failure::Fault(format!("{error:#}")))),
            }
        }
        let chart = Chart::published(&entry.home, package, &[])?;
        chart.keep_inside()?;
        let package = chart.package;
        let text_of = |name: &Value| {
            let path = absolute(&entry.folder.join(name.text()));
            let missing = || format!("the values file {} does not exist", shown(&path));
            decode(bundle.files.get(&path).with_context(missing)?.to_vec())
        };
        let first = match &fields["valuesFile"] {
            Value::Null => Ok(package.text("values.yaml").unwrap_or_default()),
            name => text_of(name),
        };
        let others = fields["additionalValuesFiles"].items().iter().map(text_of);
        let files = [first.map(|text| with_inline(text, fields))].into_iter().chain(others);
        let files = match files.collect::<Result<Vec<_>>>() {
            Ok(files) => files,
            Err(error) => return Ok(Err(Failure::Refusal(format!("{error:#}")))),
        };
        self.helm.template_as_kustomize(&package.pack()?, &files, fields)
    }
}

/// The first values file, as `valuesMerge` combines it with `valuesInline`.
fn with_inline(file: String, fields: &Value) -> String {
    let (own, inline) = (values::read(&file), fields["valuesInline"].clone());
    let (mut below, above) = match fields["valuesMerge"].text() {
        _ if inline.entries().next().is_none() => return file,
        "replace" => (Value::Null, inline),
        "merge" if own.is_object() => (inline, own),
        _ => (own, inline),
    };
    values::overlay(&mut below, &above);
    emit::to_yaml(&below)
}

/// `charts` has the manifests of each of the bundle's charts.
fn build(bundle: &Bundle, folder: &Path, charts: &[String]) -> Result<Outcome<String>> {
    let copy = scratch::folder()?;
    let place = |path: &Path| -> PathBuf {
        copy.components()
            .chain(path.components().filter(|part| matches!(part, Component::Normal(_))))
            .collect()
    };
    let files = bundle.files.iter().chain(&bundle.edited).map(|(path, bytes)| (path, &bytes[..]));
    for (path, bytes) in
        files.chain(bundle.charts.iter().zip(charts).map(|(entry, text)| (&entry.output, text.as_bytes())))
    {
        write_scratch(&place(path), bytes)?;
    }
    std::fs::create_dir_all(place(folder))?;
    // The longest beginning of a path that has a short name goes first.
    let in_users_terms = |message: &str| {
        folder.ancestors().fold(message.to_owned(), |message, above| match shown(above) {
            here if here == "." => message
                .replace(&format!("{}/", slashed(&place(above))), "")
                .replace(&slashed(&place(above)), "."),
            known => message.replace(&slashed(&place(above)), known.trim_end_matches('/')),
        })
    };
    let built = kustomize::build(&place(folder), in_users_terms)?;
    ensure!(
        !built.as_ref().is_err_and(|failure| failure.message().contains("--enable-helm")),
        "a remote base or a generator of {} inflates a chart; list that under `helmCharts` in this repository",
        shown(folder)
    );
    std::fs::remove_dir_all(&copy)?;
    Ok(built)
}
