//! The parameters that an ApplicationSet's generators give.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use globset::{GlobBuilder, GlobMatcher};
use regex::regex;
use serde_json::{Value, json};

use super::placeholders::{Style, flattened};
use super::source::git_source;
use crate::gitops::object::Object;
use crate::gitops::side::Side;
use crate::gitops::unknown::Unknown;
use crate::manifest::{FieldPath, Lenient, is_set, values, yaml};
use crate::sources::FileSet;
use crate::support::{limits, slashed};

pub struct Generator<'a> {
    side: &'a Side<'a>,
    pub set: &'a Object,
    pub style: Style,
    pub unknown: Unknown,
    /// The files that gave parameters.
    pub read: FileSet,
}

impl<'a> Generator<'a> {
    pub fn new(set: &'a Object, side: &'a Side<'a>) -> Self {
        let style = if set.spec()["goTemplate"] == true { Style::Go } else { Style::Plain };
        Self { side, set, style, unknown: set.origin.unknown.clone(), read: FileSet::new() }
    }

    /// One cluster stands for all that Argo CD knows.
    fn of_clusters(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let mut stand_in =
            |what: &str| self.unknown.stand_in(format!("each cluster's {what}"), &format!("cluster-{what}"));
        let name = stand_in("name");
        let mut cluster = json!({"name": name, "nameNormalized": name, "server": stand_in("server"), "project": "",
            "metadata": {"labels": {}, "annotations": {}}});
        // How a template asks for a label or an annotation of a cluster.
        let detail = regex!(r#"metadata\.(labels|annotations)(?:\.|\s+\\")([\w./-]+)"#);
        for found in detail.captures_iter(&self.set.spec().to_string()) {
            let selected =
                settings["selector"]["matchLabels"].get(&found[2]).filter(|_| &found[1] == "labels");
            cluster["metadata"][&found[1]][&found[2]] =
                selected.map_or_else(|| stand_in(&found[2]), Lenient::printed).into();
        }
        Ok(vec![self.with_values(self.style.parameters(&cluster), settings)?])
    }

    /// Adds a generator's own `values`, which may use its other parameters.
    fn with_values(&self, mut parameters: Value, settings: &Value) -> Result<Value> {
        let own = json!({"values": self.style.fill(&settings["values"], &parameters)?});
        if is_set(&own["values"]) {
            values::overlay(&mut parameters, &self.style.parameters(&own));
        }
        Ok(parameters)
    }

    /// One set of parameters for each Application that a generator makes.
    pub fn parameters(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let (kind, own) =
            settings.entries().find(|(key, _)| *key != "selector").context("a generator is empty")?;
        let mut all = match kind.as_str() {
            "list" => {
                let written =
                    yaml::parse_one(own["elementsYaml"].text()).context("`elementsYaml` is not YAML")?;
                let elements = own["elements"].items().iter().chain(written.items());
                let mut fields = own["elements"]
                    .items()
                    .iter()
                    .flat_map(Lenient::entries)
                    .filter(|_| self.style == Style::Plain);
                if let Some((key, _)) = fields.find(|(key, value)| !value.is_string() && *key != "values") {
                    bail!("without `goTemplate`, `{key}` in its list must be a string; quote it");
                }
                elements.map(|one| self.style.parameters(one)).collect()
            }
            "git" => self.of_git(own)?,
            "clusters" => self.of_clusters(own)?,
            "matrix" => self.of_matrix(own["generators"].items())?,
            "merge" => self.of_merge(own)?,
            other => bail!("its `{other}` generator needs the cluster or a service"),
        };
        all.retain(|one| is_selected(one, &settings["selector"]));
        Ok(all)
    }

    /// The second generator may use what the first gives.
    fn of_matrix(&mut self, generators: &[Value]) -> Result<Vec<Value>> {
        let [first, second] = generators else { bail!("a `matrix` generator takes two others") };
        let mut all = Vec::new();
        for outer in self.parameters(first)? {
            // Its own `values` are filled in later, with its own parameters.
            let kind = if second["git"].is_null() { "clusters" } else { "git" };
            let later = FieldPath::of([kind, "values"]);
            let mut second = second.clone();
            let own = later.remove(&mut second);
            let mut second = self.style.fill(&second, &outer)?;
            if let Some(own) = own {
                later.insert(&mut second, own);
            }
            for mut inner in self.parameters(&second)? {
                let differs = |(key, own): &(&String, &Value)| {
                    inner.get(key).is_some_and(|other| {
                        other != *own && !self.unknown.shows_in(&format!("{own}{other}"))
                    })
                };
                if let Some((key, _)) = outer.entries().find(differs).filter(|_| self.style == Style::Plain) {
                    bail!("the two generators of its `matrix` give `{key}` different values");
                }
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
            let flat = flattened(one);
            Vec::from_iter(settings["mergeKeys"].items().iter().map(|key| flat[key.text()].clone()))
        };
        let (first, others) =
            settings["generators"].items().split_first().context("a `merge` generator is empty")?;
        let mut all = self.parameters(first)?;
        let mut keys = Vec::from_iter(all.iter().map(key));
        ensure!(
            HashSet::<_>::from_iter(&keys).len() == keys.len(),
            "two sets of parameters of its `merge` have the same `mergeKeys`"
        );
        for other in others {
            for added in self.parameters(other)? {
                let wanted = key(&added);
                for (one, own_key) in all.iter_mut().zip(&mut keys).filter(|(_, own_key)| **own_key == wanted)
                {
                    values::overlay(one, &added);
                    *own_key = key(one);
                }
            }
        }
        Ok(all)
    }

    fn of_git(&mut self, settings: &Value) -> Result<Vec<Value>> {
        let side = self.side;
        let wants_files = is_set(&settings["files"]);
        let entries = settings[if wants_files { "files" } else { "directories" }].items();
        let source = git_source(&settings["repoURL"], &settings["revision"], side);
        let matcher = |entry: &Value| -> Result<GlobMatcher> {
            let pattern = entry["path"].text().trim_start_matches("./");
            // For files `*` goes through folders too, as in git, and for folders it never does. `**` is no more than `*`.
            let pattern = regex!(r"\*+").replace_all(pattern, "*");
            Ok(GlobBuilder::new(&pattern).literal_separator(!wants_files).build()?.compile_matcher())
        };
        let (excluded, included): (Vec<&Value>, Vec<&Value>) =
            entries.iter().partition(|entry| entry["exclude"] == true);
        let excluded = excluded.into_iter().map(matcher).collect::<Result<Vec<_>>>()?;
        let mut all = Vec::new();
        let mut seen = BTreeSet::new();
        for entry in included {
            let top = entry["path"].text().trim_start_matches("./").split('/').next();
            let top = top.filter(|part| !part.contains(['*', '?', '[', '{'])).unwrap_or_default();
            let files = side.of_source(&source, top)?;
            let wanted = matcher(entry)?;
            for path in paths_below(&files, top, wants_files)? {
                let is_wanted = wanted.is_match(&path) && !excluded.iter().any(|glob| glob.is_match(&path));
                if !is_wanted || !seen.insert(path.clone()) {
                    continue;
                }
                let contents = if wants_files { self.read_parameters(&files, &path)? } else { json!({}) };
                let about_path = self.of_path(&path, wants_files, settings["pathParamPrefix"].text());
                for one in contents.as_array().map_or(std::slice::from_ref(&contents), Vec::as_slice) {
                    let mut parameters = self.style.parameters(one);
                    values::overlay(&mut parameters, &about_path);
                    all.push(self.with_values(parameters, settings)?);
                }
            }
        }
        Ok(all)
    }

    /// `path` is from the repository's root.
    fn read_parameters(&mut self, side: &Side, path: &Path) -> Result<Value> {
        let file = side.root.join(path);
        let text = side.tree.read(&file)?.unwrap_or_default();
        let contents = yaml::parse_one(&text).with_context(|| format!("cannot read {}", path.display()))?;
        self.read.insert(file, text.as_bytes().into());
        Ok(contents)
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
        let segments = Vec::from_iter(folder.split('/'));
        let base = folder.rsplit('/').next().unwrap_or_default();
        let mut about = json!({"basename": base, "basenameNormalized": normalized(base)});
        if is_file {
            about["filename"] = file.into();
            about["filenameNormalized"] = normalized(file).into();
        }
        if self.style == Style::Go {
            about["path"] = folder.into();
            about["segments"] = segments.into();
            return if prefix.is_empty() { json!({"path": about}) } else { json!({prefix: {"path": about}}) };
        }
        let name = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
        let mut flat = flattened(&json!({&name: about}));
        for (number, segment) in segments.into_iter().enumerate() {
            flat[format!("{name}[{number}]")] = segment.into();
        }
        flat[name] = folder.into();
        flat
    }
}

/// The files, or else the folders, in and below one of the root's entries, by their paths from the root.
fn paths_below(side: &Side, top: &str, wants_files: bool) -> Result<BTreeSet<PathBuf>> {
    let start = side.at(top)?;
    let is_visible = |name: &str, _| {
        name.split('/').all(|part| if wants_files { part != ".git" } else { !part.starts_with('.') })
    };
    let below = side.tree.walk(&start, usize::MAX, &is_visible)?.files;
    let mut files: BTreeSet<PathBuf> = below.iter().map(|(name, _)| Path::new(top).join(name)).collect();
    if side.tree.is_file(&start)? {
        files.insert(top.into());
    }
    if wants_files {
        return Ok(files);
    }
    let folders = files.iter().flat_map(|file| file.ancestors().skip(1));
    Ok(folders.filter(|folder| !folder.as_os_str().is_empty()).map(Path::to_owned).collect())
}

fn is_selected(parameters: &Value, selector: &Value) -> bool {
    let flat = flattened(parameters);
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
}
