//! The files that a kustomization or a folder of manifests is built from, gathered in memory.
//!
//! Kustomize builds a copy of them. So it can read nothing else, and two sides with the same files share a build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, each_node, emit, values, walk_mut, yaml};
use crate::sources::chart::package::Bytes;
use crate::sources::repo::tree::Tree;
use crate::support::{Digest, absolute, decode, process, read_bytes, shown, slashed};
use crate::tools::Failure;

/// The files that make a folder a kustomization.
pub const MARKERS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that may name other folders, in lower case: kustomize takes them in any.
const FOLDER_FIELDS: [&str; 6] =
    ["resources", "bases", "components", "generators", "transformers", "validators"];

/// Those that may name a file, at any depth.
#[rustfmt::skip]
const FILE_FIELDS: [&str; 9] =
    ["path", "paths", "files", "env", "envs", "crds", "configurations", "patchesstrategicmerge", "targetfilepath"];

/// Contents by their paths in the working tree.
pub type FileSet = BTreeMap<PathBuf, Bytes>;

#[derive(Default)]
pub struct Bundle {
    /// `None` if the files are plain manifests.
    pub kustomization: Option<Place>,
    /// As the side has them.
    pub files: FileSet,
    /// What kustomize is given in place of those, or besides.
    pub edited: FileSet,
    /// A file that names each address that kustomize downloads. With `--offline` the copy lacks them.
    pub remote: BTreeMap<String, PathBuf>,
    pub charts: Vec<ChartEntry>,
    /// The files that are listed under `resources`, and so alter nothing else.
    pub resources: BTreeSet<PathBuf>,
    /// Once it is built: the charts that could not be had and were left out, each with why.
    pub missing_charts: OnceLock<Vec<(String, Failure)>>,
}

/// The folder to build.
pub struct Place {
    pub named: PathBuf,
    /// Where symlinks lead from there.
    pub real: PathBuf,
    pub commit: Option<String>,
}

/// An entry of `helmCharts`, whose manifests the copy of its kustomization takes from a file.
pub struct ChartEntry {
    pub fields: Value,
    /// The kustomization's folder.
    pub folder: PathBuf,
    /// Where its chart is, if the repository has it.
    pub home: PathBuf,
    pub output: PathBuf,
}

/// What a controller does otherwise than `kustomize build`.
#[derive(Default)]
pub struct Overlay {
    /// Lists are added to the kustomization's own, and other fields replace its own.
    pub fields: Value,
    /// Whether a kustomization may name a file outside its folder.
    pub reaches_up: bool,
}

impl Bundle {
    pub fn of_manifests(tree: &Tree, paths: &[PathBuf]) -> Result<Self> {
        let read = |path: &PathBuf| Ok((path.clone(), read(tree, path)?));
        Ok(Self { files: paths.iter().map(read).collect::<Result<_>>()?, ..Self::default() })
    }

    /// A folder without a marker must get its `resources` from the overlay.
    pub fn of_kustomization(tree: &Tree, folder: &Path, overlay: &Overlay) -> Result<Self> {
        let (named, folder) = (folder.to_owned(), tree.through_symlinks(folder)?);
        let place = Place { named, real: folder.clone(), commit: tree.commit.clone() };
        let bundle = Self { kustomization: Some(place), ..Self::default() };
        let mut gatherer = Gatherer { tree, bundle, seen: BTreeSet::new(), reaches_up: overlay.reaches_up };
        gatherer.kustomization(&folder, &overlay.fields, "")?;
        Ok(gatherer.bundle)
    }

    pub fn digest(&self) -> Digest {
        self.digest_without(&BTreeSet::new())
    }

    /// Of its kustomizations, patches and generators.
    pub fn digest_of_edits(&self) -> Digest {
        self.digest_without(&self.resources)
    }

    /// It is the same in another checkout, since accepted entries hold it.
    fn digest_without(&self, left_out: &BTreeSet<PathBuf>) -> Digest {
        let files = self.files.iter().chain(&self.edited).filter(|(path, _)| !left_out.contains(*path));
        let files = files.map(|(path, bytes)| Digest::of([shown(path).as_bytes(), bytes]));
        let charts = self.charts.iter().map(|chart| chart.fields.to_string());
        Digest::of(files.chain([Digest::of(
            self.kustomization.as_ref().map(|place| shown(&place.named)).into_iter().chain(charts),
        )]))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.files.values().any(|bytes| String::from_utf8_lossy(bytes).contains(word))
    }
}

pub fn marker_in(tree: &Tree, folder: &Path) -> Result<Option<PathBuf>> {
    let real = tree.locate(folder)?;
    Ok(MARKERS.iter().find(|marker| real.join(marker).is_file()).map(|marker| folder.join(marker)))
}

fn read(tree: &Tree, path: &Path) -> Result<Bytes> {
    Ok(read_bytes(&tree.locate(path)?).with_context(|| format!("cannot read {}", shown(path)))?.into())
}

struct Gatherer<'a> {
    tree: &'a Tree,
    bundle: Bundle,
    seen: BTreeSet<PathBuf>,
    reaches_up: bool,
}

impl Gatherer<'_> {
    /// `namespace` is the one that a kustomization above has set.
    fn kustomization(&mut self, folder: &Path, added: &Value, namespace: &str) -> Result<()> {
        if !self.seen.insert(folder.to_owned()) {
            return Ok(());
        }
        let real = self.tree.locate(folder)?;
        for marker in MARKERS.iter().filter(|marker| real.join(marker).is_file()) {
            self.bundle.files.insert(folder.join(marker), read(self.tree, &folder.join(marker))?);
        }
        let file = marker_in(self.tree, folder)?.unwrap_or_else(|| folder.join(MARKERS[0]));
        // What is wrong with the file is for kustomize to say.
        let written = match yaml::parse_one(&self.tree.read(&file)?.unwrap_or_default()) {
            Ok(written @ (Value::Object(_) | Value::Null)) => written,
            _ => return Ok(()),
        };
        let mut fields = written.clone();
        added.entries().for_each(|(key, value)| add_field(&mut fields, key, value));
        let namespace =
            if namespace.is_empty() { fields["namespace"].printed() } else { namespace.to_owned() };

        let mut failure = None;
        let mut remote = Vec::new();
        walk_mut(&mut fields, &mut FieldPath::default(), &mut |path, value| {
            let field = path.last_key().to_lowercase();
            let is_base = path.0.len() == 2 && FOLDER_FIELDS.contains(&&*field);
            if let Value::String(text) = value
                && (is_base || FILE_FIELDS.contains(&&*field))
            {
                if self.is_remote(folder, text, is_base) {
                    remote.push(text.clone());
                } else if let Err(error) = self.follow(&file, text, &field, is_base, &namespace) {
                    failure.get_or_insert(error);
                }
            }
            field != "helmcharts"
        });
        if let Some(error) = failure {
            return Err(error);
        }
        if process::is_offline() && !remote.is_empty() {
            let is_remote =
                |item: &Value| remote.iter().any(|address| item == address || item["path"] == *address);
            walk_mut(&mut fields, &mut FieldPath::default(), &mut |_, value| {
                if let Some(items) = value.as_array_mut() {
                    items.retain(|item| !is_remote(item));
                }
                true
            });
            // Kustomize refuses a kustomization that is left empty.
            add_field(&mut fields, "sortOptions", &Value::from_iter([("order", "fifo")]));
        }
        self.bundle.remote.extend(remote.into_iter().map(|address| (address, file.clone())));
        self.take_charts(&file, &mut fields, &namespace)?;
        if fields != written {
            self.bundle.edited.insert(file, emit::to_yaml(&fields).into_bytes().into());
        }
        Ok(())
    }

    /// Whether kustomize would download it: a URL in place of a file, or a base that is no path here.
    fn is_remote(&self, folder: &Path, text: &str, is_base: bool) -> bool {
        let has_host = text
            .split_once(['/', ':'])
            .is_some_and(|(host, _)| host.contains(['.', '@']) && !host.starts_with('.'));
        let is_missing = || !self.tree.has(&absolute(&folder.join(text)));
        !text.contains('\n')
            && !text.to_ascii_lowercase().contains("file://")
            && (text.contains("://") || is_base && has_host && is_missing())
    }

    /// Takes in what a string of a kustomization names, and points the string at its place in the copy.
    fn follow(
        &mut self,
        file: &Path,
        text: &mut String,
        field: &str,
        is_base: bool,
        namespace: &str,
    ) -> Result<()> {
        let (tree, folder) = (self.tree, file.parent().unwrap_or(file));
        let is_plugin = matches!(field, "generators" | "transformers" | "validators");
        if text.contains('\n') {
            return if is_plugin { self.files_of_plugin(folder, text) } else { Ok(()) };
        }
        // A `file://` base is a git repository on this machine.
        if let Some(at) = text.to_ascii_lowercase().find("file://") {
            return tree.guard_reference(file, &absolute(&folder.join(&text[at + "file://".len()..])));
        }
        let start = text.find('=').filter(|_| field == "files").map_or(0, |at| at + 1);
        let named = absolute(&folder.join(&text[start..]));
        if is_base || named.is_file() {
            tree.guard_reference(file, &named)?;
        } else if tree.relative(&named).is_none() {
            return Ok(());
        }
        let real = tree.locate(&named)?;
        if !(real.is_file() || is_base && real.is_dir()) {
            return Ok(());
        }
        // Kustomize takes `..` from the folder that a symlink leads to.
        let mut place = tree.through_symlinks(&named)?;
        let known: BTreeSet<PathBuf> =
            if is_plugin { self.bundle.files.keys().cloned().collect() } else { BTreeSet::new() };
        if real.is_dir() {
            self.kustomization(&place, &Value::Null, namespace)?;
        } else {
            let bytes = read(tree, &named)?;
            self.bundle.files.insert(place.clone(), bytes.clone());
            self.bundle.resources.extend((field == "resources").then(|| place.clone()));
            if place != named && place.starts_with(folder) || !place.starts_with(folder) && self.reaches_up {
                // The name is kept, since a generator takes it for the key.
                let hash = Digest::of([slashed(&place)]).short();
                place = folder.join(format!(".linked-{hash}")).join(named.file_name().unwrap_or_default());
                self.bundle.edited.insert(place.clone(), bytes);
            }
        }
        if is_plugin {
            let new = self.bundle.files.iter().filter(|(path, _)| !known.contains(*path) || **path == place);
            for text in Vec::from_iter(new.filter_map(|(_, bytes)| decode(bytes.to_vec()).ok())) {
                self.files_of_plugin(folder, &text)?;
            }
        }
        if place != named || Path::new(&text[start..]).is_absolute() {
            text.replace_range(start.., &slashed(&pathdiff::diff_paths(&place, folder).unwrap_or(place)));
        }
        Ok(())
    }

    /// The files that a generator's or a transformer's own settings name, in the folder that uses it.
    fn files_of_plugin(&mut self, folder: &Path, settings: &str) -> Result<()> {
        let mut named = Vec::new();
        for document in yaml::parse(settings, 1).unwrap_or_default() {
            each_node(&document.value, |path, value| {
                if FILE_FIELDS.contains(&&*path.last_key().to_lowercase()) && value.is_string() {
                    named.extend(value.text().rsplit('=').next().map(|name| absolute(&folder.join(name))));
                }
            });
        }
        for path in named.into_iter().filter(|path| path.starts_with(folder)) {
            if self.tree.is_file(&path)? {
                self.bundle.files.insert(path.clone(), read(self.tree, &path)?);
            }
        }
        Ok(())
    }

    /// Takes `helmCharts` out. With `--enable-helm` kustomize would hand helm whatever flags a remote base names.
    fn take_charts(&mut self, file: &Path, fields: &mut Value, namespace: &str) -> Result<()> {
        let (tree, folder) = (self.tree, file.parent().unwrap_or(file));
        let Some(entries) = fields.as_object_mut().and_then(|fields| fields.remove("helmCharts")) else {
            return Ok(());
        };
        let globals =
            fields.as_object_mut().and_then(|fields| fields.remove("helmGlobals")).unwrap_or_default();
        let chart_home = folder.join(globals["chartHome"].as_str().unwrap_or("charts"));
        for (number, entry) in entries.items().iter().enumerate() {
            let (name, version) = (entry["name"].text(), entry["version"].printed());
            let is_versioned = !version.is_empty() && !entry["repo"].is_null();
            let above =
                if is_versioned { chart_home.join(format!("{name}-{version}")) } else { chart_home.clone() };
            let home = absolute(&above.join(name));
            let values = [&entry["valuesFile"]].into_iter().chain(entry["additionalValuesFiles"].items());
            let values = values.filter_map(Value::as_str).map(|name| absolute(&folder.join(name)));
            for path in values.chain([home.clone()]) {
                tree.guard_reference(file, &path)?;
                let walked = tree.walk(&path, usize::MAX, &|_, _| true)?;
                let below = walked.files.into_iter().map(|(name, _)| path.join(name));
                for path in below.chain(tree.is_file(&path)?.then(|| path.clone())) {
                    self.bundle.files.insert(path.clone(), read(tree, &path)?);
                }
            }
            let output = format!(".chart-{number}.yaml");
            let mut entry = entry.clone();
            if entry["namespace"].is_null() && !namespace.is_empty() {
                add_field(&mut entry, "namespace", &namespace.into());
            }
            add_field(fields, "resources", &Value::from_iter([output.clone()]));
            let (folder, output) = (folder.to_owned(), folder.join(output));
            self.bundle.charts.push(ChartEntry { fields: entry, folder, home, output });
        }
        Ok(())
    }
}

fn add_field(fields: &mut Value, key: &str, value: &Value) {
    let path = FieldPath::of([key]);
    if key == "images" && !fields[key].is_array() {
        path.insert(fields, Value::Array(Vec::new()));
    }
    let Some(Value::Array(own)) = path.get_mut(fields).filter(|_| value.is_array()) else {
        return path.insert(fields, value.clone());
    };
    for item in value.items() {
        // A second entry for an image would not find it under its old name.
        match own.iter_mut().find(|other| key == "images" && other["name"] == item["name"]) {
            Some(other) => values::overlay(other, item),
            None => own.push(item.clone()),
        }
    }
    // A null takes a part of an image's entry away.
    own.iter_mut()
        .filter(|_| key == "images")
        .filter_map(Value::as_object_mut)
        .for_each(|entry| entry.retain(|_, part| !part.is_null()));
}
