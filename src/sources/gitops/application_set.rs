//! The Applications that an ApplicationSet makes with the generators that need no cluster.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::argo::git_source;
use super::object::{Object, Origin};
use super::side::Side;
use crate::manifest::{FieldPath, Lenient, Resource, is_set, values, walk, yaml};
use crate::sources::bundle::FileSet;
use crate::support::limits;
use crate::template::evaluate;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(.*?)\s*\}\}").expect("a valid pattern"));
/// Argo CD's own function, as far as a pipeline of others can stand for it.
const NORMALIZE: &str = r#"lower | splitList "_" | join "-" | splitList "/" | join "-" | splitList " " | join "-" | trunc 253 | trimAll "-.""#;

/// The Applications, and why any generator gave none.
pub fn applications(set: &Object, side: &Side) -> (Vec<Object>, Option<anyhow::Error>) {
    let mut generator = Generator { side, is_go: set.spec()["goTemplate"] == true, read: FileSet::new() };
    let (mut bodies, mut problem) = (Vec::new(), None);
    for settings in set.spec()["generators"].items() {
        let mut template = set.spec()["template"].clone();
        settings
            .entries()
            .map(|(_, own)| &own["template"])
            .filter(|own| own.is_object())
            .for_each(|own| values::overlay(&mut template, own));
        let made = generator.parameters(settings).and_then(|all| {
            all.iter().map(|one| generator.application(set, &template, one)).collect::<Result<Vec<_>>>()
        });
        match made {
            Ok(made) => bodies.extend(made),
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    let mut origin = Origin { namespace: set.namespace().to_owned(), ..Origin::clone(&set.origin) };
    origin.above.push(set.id());
    origin.inputs.push(Arc::new(generator.read));
    let origin = Arc::new(origin);
    let object = |body| Object {
        resource: Arc::new(Resource::new(body, &set.resource.template)),
        origin: Arc::clone(&origin),
    };
    (bodies.into_iter().map(object).collect(), problem)
}

struct Generator<'a> {
    side: &'a Side<'a>,
    is_go: bool,
    /// The files that gave parameters.
    read: FileSet,
}

impl Generator<'_> {
    fn application(&self, set: &Object, template: &Value, parameters: &Value) -> Result<Value> {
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
        Ok(body)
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
            let (mut second, later) = (second.clone(), FieldPath::of(["git", "values"]));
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
                    let own = json!({"values": self.fill(&settings["values"], &parameters)?});
                    is_set(&own["values"]).then(|| values::overlay(&mut parameters, &self.in_style(&own)));
                    all.push(parameters);
                }
            }
        }
        Ok(all)
    }

    fn of_path(&self, path: &Path, is_file: bool, prefix: &str) -> Value {
        let text = crate::support::slashed(path);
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
            let text = text.replace("| normalize", &format!("| {NORMALIZE}"));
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
                crate::manifest::Step::Key(key) => key.to_string(),
                other => FieldPath(vec![other.clone()]).to_string().replace(['[', ']'], ""),
            });
            flat[Vec::from_iter(steps).join(".")] = value.printed().into();
        }
        true
    });
    flat
}
