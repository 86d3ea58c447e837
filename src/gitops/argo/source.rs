//! One source of an Application: its chart and values, or its manifests.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use globset::Glob;
use regex::{Captures, regex};
use serde_json::{Value, json};

use crate::config::{Files, Setting};
use crate::gitops::deployment::{ChartPlace, ChartUse, Deployment, ValuesPart, What, literal_setting};
use crate::gitops::git_source::{GitSource, Revision, USUAL_BRANCHES};
use crate::gitops::object::{Object, looks_like_manifests};
use crate::gitops::side::Side;
use crate::gitops::{mentioned, supplied};
use crate::manifest::{Lenient, is_set, values};
use crate::sources::{Bundle, Overlay, ValuesFile, Wanted, marker_in};
use crate::support::{has_extension, is_constraint, shown, slashed};

/// The blocks of options that say how a source is rendered.
pub const TYPES: [&str; 4] = ["helm", "kustomize", "directory", "plugin"];

/// Argo CD takes away a block of options that says nothing (`NormalizeSource` in util/argo/argo.go).
pub fn has_type(source: &Value, kind: &str) -> bool {
    source[kind].entries().any(|(_, option)| is_set(option))
}

pub fn git_source(url: &Value, revision: &Value, side: &Side) -> GitSource {
    let name = revision.printed();
    let is_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_tag = || {
        !name.is_empty()
            && !USUAL_BRANCHES.contains(&name.as_str())
            && side.commit(&format!("refs/tags/{name}")).is_ok_and(|found| found.is_some())
    };
    let revision = if is_commit || is_constraint(&name) || is_tag() {
        Revision::Fixed(name)
    } else {
        Revision::Branch(name.replacen("refs/heads/", "", 1))
    };
    GitSource { url: url.printed(), revision, is_bootstrap: false }
}

pub struct Source<'a> {
    pub fields: &'a Value,
    /// With the others of its Application.
    pub all: &'a [Value],
    pub object: &'a Object,
    /// The repository that has its files.
    pub side: &'a Side<'a>,
    /// The one that has the Application.
    pub home: &'a Side<'a>,
}

impl<'a> Source<'a> {
    /// The chart, if it comes from a chart repository or a registry.
    fn published(&self) -> Option<Wanted> {
        let url = self.fields["repoURL"].text().trim_end_matches('/');
        let is_oci = url.starts_with("oci://");
        let (repository, name) = match (self.fields["chart"].as_str(), url.rsplit_once('/')) {
            (Some(name), _) if !url.contains("://") => (format!("oci://{url}"), name),
            (Some(name), _) if !(is_oci && url.ends_with(&format!("/{name}"))) => (url.to_owned(), name),
            (_, Some((repository, name))) if is_oci => (repository.to_owned(), name),
            _ => return None,
        };
        let version =
            self.fields["targetRevision"].printed().replace("sha256:", "@sha256:").replace("@@", "@");
        Some(Wanted { name: name.into(), repository, version })
    }

    pub fn describe(&self, deployment: &mut Deployment) {
        let fields = self.fields;
        // A registry may hold manifests too.
        let is_supplied = || {
            fields["chart"].is_null()
                && supplied::find(self.side.walker, &self.git()).is_ok_and(|found| found.is_some())
        };
        if let Some(wanted) = self.published().filter(|_| !is_supplied()) {
            return self.chart(Some(ChartPlace::Published(wanted)), deployment);
        }
        let found = self.folder(deployment).and_then(|(side, folder)| {
            let tree = &side.tree;
            ensure!(fields["plugin"].is_null(), "it is rendered by a plugin of Argo CD's");
            // Where the source does not say, a kustomization outranks a chart in the same folder.
            let is_chart = has_type(fields, "helm")
                || !has_type(fields, "kustomize")
                    && tree.is_file(&folder.join("Chart.yaml"))?
                    && marker_in(tree, &folder)?.is_none();
            Ok((is_chart && !has_type(fields, "directory"), side, folder))
        });
        match deployment.attempt(found) {
            Some((true, side, folder)) => Source { side: &side, ..*self }
                .chart(Some(ChartPlace::Folder(Arc::clone(&side.tree), folder)), deployment),
            Some((false, side, folder)) => {
                let bundle = deployment.attempt(Source { side: &side, ..*self }.manifests(&folder));
                deployment.what =
                    bundle.map_or(What::Nothing, |bundle| What::Manifests(Arc::new(bundle), None));
            }
            None => self.chart(None, deployment),
        }
        if deployment.problem.is_some() {
            deployment.opaque.push(fields.to_string());
            // What a plugin or Jsonnet makes of a folder changes with its files.
            let files = mentioned::at(self.side, &self.side.root, fields["path"].text());
            deployment.opaque.push(mentioned::digest(files));
        }
    }

    fn git(&self) -> GitSource {
        git_source(&self.fields["repoURL"], &self.fields["targetRevision"], self.home)
    }

    fn folder(&self, deployment: &mut Deployment) -> Result<(Side<'a>, PathBuf)> {
        let (source, path) = (self.git(), self.fields["path"].text());
        deployment.branch = source.branch();
        let side = self.home.of_source(&source, path)?;
        deployment.branch = side.unseen_branch(&source, self.home);
        let folder = side.at(path)?;
        ensure!(side.tree.locate(&folder)?.is_dir(), "the folder {} does not exist", shown(&folder));
        Ok((side, folder))
    }

    fn chart(&self, place: Option<ChartPlace>, deployment: &mut Deployment) {
        let helm = &self.fields["helm"];
        let mut chart = ChartUse {
            place,
            skips_schema: helm["skipSchemaValidation"] == true,
            api_versions: helm["apiVersions"].items().iter().map(Lenient::printed).collect(),
            kube_version: helm["kubeVersion"].printed(),
            ..ChartUse::default()
        };
        let is_optional = helm["ignoreMissingValueFiles"] == true;
        let mut listed = Vec::new();
        for name in helm["valueFiles"].items() {
            let files = self.files(name.text(), chart.place.as_ref(), is_optional, deployment);
            listed.extend(
                deployment.attempt(files).into_iter().flatten().map(|file| (file, is_pattern(name.text()))),
            );
        }
        chart.values.extend(each_once(listed));
        chart.values.extend(match &helm["values"] {
            Value::String(text) if !is_set(&helm["valuesObject"]) => {
                Some(ValuesPart::File(Arc::new(ValuesFile::new(deployment.file.clone(), text.clone()))))
            }
            _ => deployment.inline_values(&helm["valuesObject"]),
        });
        for parameter in helm["parameters"].items() {
            let value = self.with_variables(&parameter["value"].printed(), deployment);
            let is_list = value.starts_with('{') && value.ends_with('}');
            let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
            let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
            let assignment = format!("{}={value}", parameter["name"].text());
            chart.settings.push(Setting { flag, assignment });
        }
        for parameter in helm["fileParameters"].items() {
            let name = parameter["name"].text();
            let files = self.files(parameter["path"].text(), chart.place.as_ref(), false, deployment);
            let setting = files.and_then(|files| match &files[..] {
                [ValuesPart::File(file)] => Ok(literal_setting(name, &file.text)),
                _ => bail!("the file of the parameter {name} is not in this repository"),
            });
            chart.settings.extend(deployment.attempt(setting));
        }
        deployment.what = What::Chart(Box::new(chart));
    }

    /// What an entry of `valueFiles` names: from the chart's folder, or with `$name/` from another source's root.
    fn files(
        &self,
        entry: &str,
        place: Option<&ChartPlace>,
        is_optional: bool,
        deployment: &mut Deployment,
    ) -> Result<Vec<ValuesPart>> {
        // The schemes of helm-secrets only say how to decrypt.
        let entry = if entry.starts_with("secrets") {
            entry.rsplit(['?', ':']).next().unwrap_or(entry).trim_start_matches("//")
        } else {
            entry
        };
        ensure!(!entry.contains("://"), "the values file {entry} is not fetched");
        let (first, rest) = entry.split_once('/').unwrap_or_default();
        let named =
            self.all.iter().find(|source| first.strip_prefix('$').is_some_and(|name| source["ref"] == name));
        let name = self.with_variables(if named.is_some() { rest } else { entry }, deployment);
        let (side, folder) = match (named, place) {
            (Some(source), _) => {
                let git = git_source(&source["repoURL"], &source["targetRevision"], self.home);
                // The file itself may be missing, so it is its top folder that tells whose it is.
                let top = name.trim_start_matches(['.', '/']).split('/').next().unwrap_or_default();
                let side = self
                    .home
                    .of_source(&git, top)
                    .inspect_err(|_| deployment.opaque.push(git.address() + entry))?;
                deployment.branch += &side.unseen_branch(&git, self.home);
                let root = side.root.clone();
                (side, root)
            }
            (None, Some(ChartPlace::Folder(_, folder))) => (self.side.clone(), folder.clone()),
            (None, _) => return Ok(vec![ValuesPart::InChart { name, is_optional }]),
        };
        let (tree, path) = (&side.tree, side.path(&folder, &name)?);
        let paths = if is_pattern(&name) {
            tree.glob(&side.root, &slashed(path.strip_prefix(&side.root)?))?
        } else {
            vec![path]
        };
        let mut files = Vec::new();
        for path in paths {
            let Some(text) = tree.read(&path)? else { continue };
            let mut tree = values::read(&text);
            files.push(if tree["sops"].is_object() {
                deployment.origin.unknown.replace_hidden(&mut tree, &shown(&path));
                deployment.opaque.push(text);
                ValuesPart::File(Arc::new(ValuesFile::of_tree_at(path, tree)))
            } else {
                deployment.values_file(path, text)
            });
        }
        ensure!(is_optional || !files.is_empty(), "the values file {entry} does not exist");
        Ok(files)
    }

    /// Argo CD's build environment. Any other variable is empty.
    fn with_variables(&self, text: &str, deployment: &mut Deployment) -> String {
        let value = |found: &Captures| match found.get(1).or(found.get(2)).map_or("", |name| name.as_str()) {
            "" => "$".to_owned(),
            "ARGOCD_APP_NAME" => self.object.resource.name().to_owned(),
            "ARGOCD_APP_NAMESPACE" => self.object.spec()["destination"]["namespace"].printed(),
            "ARGOCD_APP_PROJECT_NAME" => self.object.spec()["project"].printed(),
            "ARGOCD_APP_SOURCE_PATH" => self.fields["path"].printed(),
            "ARGOCD_APP_SOURCE_REPO_URL" => self.fields["repoURL"].printed(),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.fields["targetRevision"].printed(),
            name if name.starts_with("ARGOCD_") || name.starts_with("KUBE_") => {
                deployment.origin.unknown.stand_in(format!("${name}"), name)
            }
            _ => String::new(),
        };
        // `$$`, `$NAME` or `${NAME}`.
        regex!(r"\$(?:\$|(\w+)|\{(\w+)\})").replace_all(text, value).into_owned()
    }

    fn manifests(&self, folder: &Path) -> Result<Bundle> {
        let (tree, options) = (&self.side.tree, &self.fields["directory"]);
        if !has_type(self.fields, "directory") && marker_in(tree, folder)?.is_some() {
            let mut options = self.fields["kustomize"].clone();
            let ignores_missing = options["ignoreMissingComponents"] == true;
            if let Some(components) =
                options.get_mut("components").and_then(Value::as_array_mut).filter(|_| ignores_missing)
            {
                components.retain(|one| self.side.has(folder, one.text()));
            }
            let overlay = Overlay { fields: overlay_fields(&options), reaches_up: true };
            return Bundle::of_kustomization(tree, folder, &overlay);
        }
        let glob = |key: &str| {
            let text = options[key].as_str().filter(|text| !text.is_empty());
            text.map(|text| Glob::new(text).map(|glob| glob.compile_matcher())).transpose()
        };
        let (included, excluded) =
            (glob("include").context("in `include`")?, glob("exclude").context("in `exclude`")?);
        let depth = if options["recurse"] == true { usize::MAX } else { 1 };
        let mut paths = Vec::new();
        for (name, _) in tree.walk(folder, depth, &|_, _| true)?.files {
            if excluded.as_ref().is_some_and(|glob| glob.is_match(&name))
                || included.as_ref().is_some_and(|glob| !glob.is_match(&name))
            {
                continue;
            }
            let path = folder.join(&name);
            ensure!(!has_extension(&path, &["jsonnet"]), "{} is Jsonnet", shown(&path));
            if has_extension(&path, &["yaml", "yml", "json"])
                && let Some(text) = tree.read(&path)?
                && looks_like_manifests(&name, &text)
                && !text.contains("+argocd:skip-file-rendering")
            {
                paths.push(path);
            }
        }
        Bundle::of_manifests(tree, &paths)
    }
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

/// Argo CD uses each values file once: where it is first named, or else where a pattern first has it. The flag
/// says whether it comes from a pattern.
fn each_once(listed: Vec<(ValuesPart, bool)>) -> impl Iterator<Item = ValuesPart> {
    let path = |part: &ValuesPart| match part {
        ValuesPart::File(file) => file.path.clone(),
        ValuesPart::InChart { name, .. } => name.into(),
    };
    let named: HashSet<_> =
        listed.iter().filter(|(_, is_pattern)| !is_pattern).map(|(part, _)| path(part)).collect();
    let mut seen = HashSet::new();
    listed.into_iter().filter_map(move |(part, is_pattern)| {
        let is_named_elsewhere = is_pattern && named.contains(&path(&part));
        (!is_named_elsewhere && seen.insert(path(&part))).then_some(part)
    })
}

/// What Argo CD edits into a kustomization.
fn overlay_fields(options: &Value) -> Value {
    let kept = ["namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components"];
    let mut fields: Value =
        kept.into_iter().map(|key| (key, options[key].clone())).filter(|(_, value)| is_set(value)).collect();
    let image = |text: &Value| {
        let (name, new) = text.text().split_once('=').unwrap_or(("", text.text()));
        let (new, digest) = new.split_once('@').unwrap_or((new, ""));
        let (new, tag) = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
        let parts = [
            ("name", if name.is_empty() { new } else { name }),
            ("newName", if name.is_empty() { "" } else { new }),
            ("newTag", tag),
            ("digest", digest),
        ];
        // It replaces the kustomization's whole entry.
        Value::from_iter(parts.map(|(key, part)| (key, Some(part).filter(|part| !part.is_empty()))))
    };
    let replicas =
        |one: &Value| json!({"name": one["name"], "count": one["count"].printed().parse::<u64>().ok()});
    let labels = is_set(&options["commonLabels"]).then(|| {
        json!({
            "pairs": options["commonLabels"],
            "includeSelectors": options["labelWithoutSelector"] != true,
            "includeTemplates": options["labelIncludeTemplates"] == true,
        })
    });
    let lists = [
        ("images", Value::from_iter(options["images"].items().iter().map(image))),
        ("replicas", options["replicas"].items().iter().map(replicas).collect()),
        ("labels", labels.into_iter().collect()),
    ];
    for (key, list) in lists.into_iter().filter(|(_, list)| is_set(list)) {
        fields[key] = list;
    }
    fields
}
