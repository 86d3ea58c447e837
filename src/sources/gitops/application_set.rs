//! The Applications that an ApplicationSet makes with the generators that need no cluster.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::argo::{FINALIZER, git_source};
use super::mentioned;
use super::object::{Object, Origin};
use super::side::Side;
use super::unknown::Unknown;
use crate::manifest::{FieldPath, Lenient, Resource, Step, is_set, values, walk, yaml};
use crate::sources::bundle::FileSet;
use crate::support::{absolute, limits, slashed};
use crate::template::evaluate;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(.*?)\s*\}\}").expect("a valid pattern"));
/// A call of one of Argo CD's own functions, with any options.
static OWN_CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([\s({|-])(?:normalize|slugify(?:\s+(?:\d+|true|false))*)\b").expect("a valid pattern")
});
/// It stands for both. They make names, so a rare difference in length is the same on both sides.
const NORMALIZE: &str = r#"{{ define "normalize" }}{{ regexReplaceAll "[^-.a-z0-9]" (lower .) "-" | trunc 253 | trimAll "-." }}{{ end }}"#;
/// How a template asks for a label or an annotation of a cluster.
static CLUSTER_DETAIL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"metadata\.(labels|annotations)(?:\.|\s+\\")([\w./-]+)"#).expect("a valid pattern")
});
/// The fields of a source that say which files are rendered.
const PLACES: [&str; 5] = ["/repoURL", "/targetRevision", "/chart", "/path", "/helm/valueFiles"];

/// The Applications, and why any generator gave none.
pub fn applications(set: &Object, side: &Side) -> (Vec<Object>, Option<anyhow::Error>) {
    let is_go = set.spec()["goTemplate"] == true;
    let mut generator =
        Generator { side, set, is_go, read: FileSet::new(), unknown: set.origin.unknown.clone() };
    let (mut bodies, mut problem) = (Vec::new(), None);
    for settings in set.spec()["generators"].items() {
        let mut template = set.spec()["template"].clone();
        settings
            .entries()
            .map(|(_, own)| &own["template"])
            .filter(|own| own.is_object())
            .for_each(|own| values::overlay(&mut template, own));
        let made = generator.parameters(settings).and_then(|all| {
            all.iter().map(|one| generator.application(&template, one)).collect::<Result<Vec<_>>>()
        });
        match made {
            Ok(made) => bodies.extend(made),
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    let mut origin = Origin {
        namespace: set.namespace().to_owned(),
        unknown: generator.unknown,
        is_never_pruned: matches!(
            set.spec()["syncPolicy"]["applicationsSync"].text(),
            "create-only" | "create-update"
        ),
        ..Origin::clone(&set.origin)
    };
    origin.above.push(set.id());
    origin.inputs.push(Arc::new(generator.read));
    let origin = Arc::new(origin);
    let object = |body| Object {
        resource: Arc::new(Resource::new(body, &set.resource.template)),
        origin: Arc::clone(&origin),
    };
    (bodies.into_iter().map(object).collect(), problem)
}

/// What may decide the Applications of a set that could not be run.
pub fn inputs(set: &Object, side: &Side) -> Vec<String> {
    let (mut paths, mut files) = (Vec::new(), FileSet::new());
    walk(set.spec(), &mut FieldPath::default(), &mut |path, value| {
        paths.extend(value.as_str().filter(|_| ["path", "valueFiles"].contains(&path.last_key())));
        true
    });
    for path in &paths {
        let from_root =
            path.strip_prefix('$').and_then(|rest| rest.split_once('/')).map_or(*path, |(_, rest)| rest);
        files.extend(mentioned::at(side, &side.root, from_root));
        // A values file is named from the chart's folder.
        for folder in paths.iter().filter(|_| path.contains("..")) {
            files.extend(mentioned::at(
                side,
                &side.root,
                &slashed(&absolute(&Path::new("/").join(folder).join(path))),
            ));
        }
    }
    let written = ["generators", "template", "templatePatch"].map(|key| set.spec()[key].to_string());
    written.into_iter().chain([mentioned::digest(files)]).collect()
}

struct Generator<'a> {
    side: &'a Side<'a>,
    set: &'a Object,
    unknown: Unknown,
    is_go: bool,
    /// The files that gave parameters.
    read: FileSet,
}

impl Generator<'_> {
    fn application(&self, template: &Value, parameters: &Value) -> Result<Value> {
        let set = self.set;
        let mut body = json!({"apiVersion": set.resource.api_version(), "kind": "Application"});
        values::overlay(
            &mut body,
            &self.fill(&json!({"metadata": template["metadata"], "spec": template["spec"]}), parameters)?,
        );
        if let Some(patch) = set.spec()["templatePatch"].as_str() {
            let patch = yaml::parse_one(&self.fill_text(patch, parameters)?)
                .context("its `templatePatch` is not YAML")?;
            patch.is_object().then(|| values::overlay(&mut body, &patch));
        }
        if set.spec()["syncPolicy"]["preserveResourcesOnDeletion"] != true
            && !is_set(&body["metadata"]["finalizers"])
        {
            FieldPath::of(["metadata", "finalizers"]).insert(&mut body, json!([FINALIZER]));
        }
        let sources = body["spec"]["sources"].items().iter().chain([&body["spec"]["source"]]);
        let places = String::from_iter(
            sources.flat_map(|source| PLACES.map(|place| json!(source.pointer(place)).to_string())),
        );
        ensure!(
            !self.unknown.shows_in(&places) || set.origin.unknown.shows_in(&places),
            "which files it renders depends on its `clusters` generator, which needs the cluster"
        );
        Ok(body)
    }

    /// One cluster stands for all that Argo CD knows.
    fn of_clusters(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let mut stand_in =
            |what: &str| self.unknown.stand_in(format!("each cluster's {what}"), &format!("cluster-{what}"));
        let name = stand_in("name");
        let mut cluster = json!({"name": name, "nameNormalized": name, "server": stand_in("server"), "project": "",
            "metadata": {"labels": {}, "annotations": {}}});
        for found in CLUSTER_DETAIL.captures_iter(&self.set.spec().to_string()) {
            let selected =
                settings["selector"]["matchLabels"].get(&found[2]).filter(|_| &found[1] == "labels");
            cluster["metadata"][&found[1]][&found[2]] =
                selected.map_or_else(|| stand_in(&found[2]), Lenient::printed).into();
        }
        Ok(vec![self.with_values(self.in_style(&cluster), settings)?])
    }

    /// Adds a generator's own `values`, which may use its other parameters.
    fn with_values(&self, mut parameters: Value, settings: &Value) -> Result<Value> {
        let own = json!({"values": self.fill(&settings["values"], &parameters)?});
        is_set(&own["values"]).then(|| values::overlay(&mut parameters, &self.in_style(&own)));
        Ok(parameters)
    }

    fn parameters(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let (kind, own) =
            settings.entries().find(|(key, _)| *key != "selector").context("a generator is empty")?;
        let mut all = match kind.as_str() {
            "list" => {
                let written =
                    yaml::parse_one(own["elementsYaml"].text()).context("`elementsYaml` is not YAML")?;
                own["elements"].items().iter().chain(written.items()).map(|one| self.in_style(one)).collect()
            }
            "git" => self.of_git(own)?,
            "clusters" => self.of_clusters(own)?,
            "matrix" => self.of_matrix(own["generators"].items())?,
            "merge" => self.of_merge(own)?,
            other => bail!("its `{other}` generator needs the cluster or a service"),
        };
        let selector = &settings["selector"];
        all.retain(|one| {
            let flat = flattened(one);
            let holds = |rule: &Value| {
                let value = &flat[rule["key"].text()];
                match rule["operator"].text() {
                    "In" => rule["values"].items().contains(value),
                    "NotIn" => !rule["values"].items().contains(value),
                    operator => value.is_null() != (operator == "Exists"),
                }
            };
            selector["matchLabels"].entries().all(|(key, value)| flat[key] == value.printed())
                && selector["matchExpressions"].items().iter().all(holds)
        });
        Ok(all)
    }

    /// The second generator may use what the first gives.
    fn of_matrix(&mut self, generators: &[Value]) -> Result<Vec<Value>> {
        let [first, second] = generators else { bail!("a `matrix` generator takes two others") };
        let mut all = Vec::new();
        for outer in self.parameters(first)? {
            // Its own `values` are filled in later, with its own parameters.
            let kind = if second["git"].is_null() { "clusters" } else { "git" };
            let (mut second, later) = (second.clone(), FieldPath::of([kind, "values"]));
            let own = later.remove(&mut second);
            let mut second = self.fill(&second, &outer)?;
            own.into_iter().for_each(|own| later.insert(&mut second, own));
            for mut inner in self.parameters(&second)? {
                values::overlay(&mut inner, &outer);
                all.push(inner);
            }
            ensure!(
                all.len() <= limits::RELEASES,
                "it makes more than the limit of {} Applications",
                limits::RELEASES
            );
        }
        Ok(all)
    }

    fn of_merge(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let key = |one: &Value| {
            Vec::from_iter(settings["mergeKeys"].items().iter().map(|key| flattened(one)[key.text()].clone()))
        };
        let (first, others) =
            settings["generators"].items().split_first().context("a `merge` generator is empty")?;
        let mut all = self.parameters(first)?;
        for other in others {
            for added in self.parameters(other)? {
                all.iter_mut()
                    .filter(|one| key(one) == key(&added))
                    .for_each(|one| values::overlay(one, &added));
            }
        }
        Ok(all)
    }

    fn of_git(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let (side, wants_files) = (self.side, is_set(&settings["files"]));
        let entries = settings[if wants_files { "files" } else { "directories" }].items();
        let source = git_source(&settings["repoURL"], &settings["revision"], side);
        // In a pattern for files, `*` goes through folders too.
        let matcher = |entry: &Value| -> Result<GlobMatcher> {
            Ok(GlobBuilder::new(entry["path"].text().trim_start_matches("./"))
                .literal_separator(!wants_files)
                .build()?
                .compile_matcher())
        };
        let excluded = entries
            .iter()
            .filter(|entry| entry["exclude"] == true)
            .map(matcher)
            .collect::<Result<Vec<_>>>()?;
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        for entry in entries.iter().filter(|entry| entry["exclude"] != true) {
            let parts = entry["path"].text().trim_start_matches("./").split('/');
            let fixed = Vec::from_iter(parts.take_while(|part| !part.contains(['*', '?', '[', '{'])));
            let top = fixed.first().copied().unwrap_or_default();
            let (tree, start, wanted) =
                (side.files(&source, top)?, side.path(&side.root, top)?, matcher(entry)?);
            let below = tree
                .walk(&start, usize::MAX, &|name, _| !name.starts_with('.') && !name.contains("/."))?
                .files;
            let files = below
                .iter()
                .map(|(name, _)| Path::new(top).join(name))
                .chain(tree.is_file(&start)?.then(|| top.into()));
            let paths: BTreeSet<_> = match wants_files {
                true => files.collect(),
                false => files
                    .flat_map(|file| Vec::from_iter(file.ancestors().skip(1).map(Path::to_owned)))
                    .collect(),
            };
            for path in paths {
                if path.as_os_str().is_empty()
                    || !wanted.is_match(&path)
                    || excluded.iter().any(|glob| glob.is_match(&path))
                    || !seen.insert(path.clone())
                {
                    continue;
                }
                let mut contents = json!({});
                if wants_files {
                    let text = tree.read(&side.root.join(&path))?.unwrap_or_default();
                    contents =
                        yaml::parse_one(&text).with_context(|| format!("cannot read {}", path.display()))?;
                    self.read.insert(side.root.join(&path), text.as_bytes().into());
                }
                for one in contents.as_array().map_or(std::slice::from_ref(&contents), Vec::as_slice) {
                    let mut parameters = self.in_style(one);
                    values::overlay(
                        &mut parameters,
                        &self.of_path(&path, wants_files, settings["pathParamPrefix"].text()),
                    );
                    all.push(self.with_values(parameters, settings)?);
                }
            }
        }
        Ok(all)
    }

    fn of_path(&self, path: &Path, is_file: bool, prefix: &str) -> Value {
        let text = slashed(path);
        let (folder, file) =
            if is_file { text.rsplit_once('/').unwrap_or((".", &text)) } else { (&*text, "") };
        let normalized = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
                .trim_matches(['-', '.'])
                .to_owned()
        };
        let (segments, base) =
            (Vec::from_iter(folder.split('/')), folder.rsplit('/').next().unwrap_or_default());
        let mut about = json!({"basename": base, "basenameNormalized": normalized(base)});
        if is_file {
            (about["filename"], about["filenameNormalized"]) = (file.into(), normalized(file).into());
        }
        if self.is_go {
            (about["path"], about["segments"]) = (folder.into(), segments.into());
            return if prefix.is_empty() { json!({"path": about}) } else { json!({prefix: {"path": about}}) };
        }
        let name = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
        let mut flat = flattened(&json!({&name: about}));
        segments
            .iter()
            .enumerate()
            .for_each(|(number, segment)| flat[format!("{name}[{number}]")] = (*segment).into());
        flat[name] = folder.into();
        flat
    }

    /// Without `goTemplate`, parameters are strings under dotted names.
    fn in_style(&self, parameters: &Value) -> Value {
        if self.is_go && parameters.is_object() { parameters.clone() } else { flattened(parameters) }
    }

    fn fill(&self, template: &Value, parameters: &Value) -> Result<Value> {
        Ok(match template {
            Value::String(text) => self.fill_text(text, parameters)?.into(),
            Value::Array(items) => {
                items.iter().map(|item| self.fill(item, parameters)).collect::<Result<_>>()?
            }
            Value::Object(map) => {
                let entry = |(key, value): (&String, _)| {
                    Ok((self.fill_text(key, parameters)?, self.fill(value, parameters)?))
                };
                map.iter().map(entry).collect::<Result<_>>()?
            }
            other => other.clone(),
        })
    }

    fn fill_text(&self, text: &str, parameters: &Value) -> Result<String> {
        if self.is_go && text.contains("{{") {
            let in_action = |action: &Captures| {
                OWN_CALL.replace_all(&action[0], r#"${1}include "normalize""#).into_owned()
            };
            let text = NORMALIZE.to_owned() + &PLACEHOLDER.replace_all(text, in_action);
            return evaluate(&text, parameters).map_err(|stop| anyhow!("cannot run its template: {stop}"));
        }
        Ok(PLACEHOLDER
            .replace_all(text, |found: &Captures| {
                parameters[&found[1]].as_str().unwrap_or(&found[0]).to_owned()
            })
            .into_owned())
    }
}

fn flattened(parameters: &Value) -> Value {
    let mut flat = json!({});
    walk(parameters, &mut FieldPath::default(), &mut |path, value| {
        if !value.is_object() && !value.is_array() && !path.0.is_empty() {
            let steps = path.0.iter().map(|step| match step {
                Step::Key(key) => key.to_string(),
                other => FieldPath(vec![other.clone()]).to_string().replace(['[', ']'], ""),
            });
            flat[Vec::from_iter(steps).join(".")] = value.printed().into();
        }
        true
    });
    flat
}
