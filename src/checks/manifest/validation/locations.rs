//! Finds schemas at `--schema-location`s, which are written as kubeconform's are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use regex::{Captures, regex};
use serde_json::Value;

use super::crd::FORMATS;
use super::downloads::{Downloads, is_schema};
use crate::manifest::{FieldPath, KubeVersion, Resource, walk_mut, yaml};
use crate::support::{Cache, Memo, read_text};

const DEFAULT_LAYOUT: &str = "/{{ .NormalizedKubernetesVersion }}-standalone{{ .StrictSuffix }}/{{ .ResourceKind }}{{ .KindSuffix }}.json";
/// How many files one schema may be made of.
const MOST_FILES: usize = 1000;

pub fn is_url(location: &str) -> bool {
    location.starts_with("http://") || location.starts_with("https://")
}

pub struct Locations {
    downloads: Downloads,
    loaded: Memo<String, Option<Arc<Value>>>,
}

impl Locations {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self { downloads: Downloads::new(cache), loaded: Memo::default() }
    }

    /// Where a location may keep the resource's schema. A folder may have been made for
    /// kubeconform's default version, `master`, which says nothing of the built-in kinds of ours.
    pub fn addresses(location: &str, resource: &Resource, version: &KubeVersion) -> Result<Vec<String>> {
        let own = format!("v1.{}.{}", version.minor(), version.full.patch);
        let fallback = (!is_url(location) && !resource.is_built_in()).then_some("master");
        let versions = [own.as_str()].into_iter().chain(fallback);
        versions.map(|version| Self::address(location, resource, version)).collect()
    }

    fn address(location: &str, resource: &Resource, version: &str) -> Result<String> {
        let template = if location.ends_with("json") {
            location.to_owned()
        } else {
            format!("{}{DEFAULT_LAYOUT}", location.trim_end_matches('/'))
        };
        let (group, api) = resource.api_version().split_once('/').unwrap_or((resource.api_version(), ""));
        let suffix = [group.split('.').next().unwrap_or(group), api]
            .map(|part| if part.is_empty() { String::new() } else { format!("-{part}") });
        let mut unknown = None;
        let variables = regex!(r"\{\{-?\s*(.*?)\s*-?\}\}");
        let address = variables.replace_all(&template, |variable: &Captures| match &variable[1] {
            ".NormalizedKubernetesVersion" => version.to_owned(),
            ".StrictSuffix" => "-strict".to_owned(),
            ".ResourceKind" => resource.kind().to_lowercase(),
            ".ResourceAPIVersion" => if api.is_empty() { group } else { api }.to_owned(),
            ".Group" => group.to_owned(),
            ".KindSuffix" => suffix.concat().to_lowercase(),
            other => unknown.insert(other.to_owned()).clone(),
        });
        if let Some(unknown) = unknown {
            bail!("the schema location {location} has the unknown variable {unknown}");
        }
        Ok(address.into_owned())
    }

    /// The schema at an address, with the files that it refers to inside it. `None` if there is
    /// none; an error if we cannot tell.
    pub fn schema(&self, address: &str) -> Result<Option<Value>> {
        let Some(root) = self.document(address)? else { return Ok(None) };
        ensure!(is_schema(&root), "{address} is not a JSON Schema");
        let mut addresses = IndexSet::from([address.to_owned()]);
        let mut parts: Vec<Value> = Vec::new();
        while let Some(base) = addresses.get_index(parts.len()).cloned() {
            ensure!(parts.len() < MOST_FILES, "the schema {address} refers to too many files");
            // Schemas may come from a pull request, so they keep to the folder that holds the first.
            let home = Path::new(address).parent().and_then(|folder| dunce::canonicalize(folder).ok());
            let is_near =
                |home: PathBuf| dunce::canonicalize(&base).map_or(true, |real| real.starts_with(home));
            ensure!(
                is_url(&base) || home.is_some_and(is_near),
                "the schema {address} leads to {base}, outside its folder"
            );
            let document = if parts.is_empty() { Some(Arc::clone(&root)) } else { self.document(&base)? };
            let document = document
                .with_context(|| format!("the schema {address} refers to {base}, which does not exist"))?;
            parts.push(as_part(&document, &base, &mut addresses));
        }
        let mut schema = parts.remove(0);
        ensure!(
            parts.is_empty() || matches!(schema["definitions"], Value::Null | Value::Object(_)),
            "{address} is not a JSON Schema: its `definitions` is not a map"
        );
        for (index, part) in parts.into_iter().enumerate() {
            schema["definitions"][format!("file-{}", index + 1)] = part;
        }
        Ok(Some(schema))
    }

    fn document(&self, address: &str) -> Result<Option<Arc<Value>>> {
        self.loaded.try_get(address.to_owned(), || {
            let path = Path::new(address);
            let text = if is_url(address) {
                self.downloads
                    .get(address)
                    .with_context(|| format!("could not fetch the schema {address}"))?
            } else if path.is_file() {
                Some(read_text(path)?)
            } else {
                None
            };
            let Some(text) = text else { return Ok(None) };
            let json = serde_json::from_str(&text)
                .ok()
                .or_else(|| yaml::parse_one(&text).ok().filter(Value::is_object))
                .with_context(|| format!("could not read the schema {address}: it is not JSON"))?;
            Ok(Some(Arc::new(json)))
        })
    }
}

/// The file at `base` as a part of one schema. The files that it refers to are added to `addresses`.
fn as_part(document: &Value, base: &str, addresses: &mut IndexSet<String>) -> Value {
    let mut part = document.clone();
    walk_mut(&mut part, &mut FieldPath::default(), &mut |_, node| {
        if let Some(Value::String(reference)) = node.get_mut("$ref") {
            *reference = relocated(reference, base, addresses);
        }
        if let Some(map) = node.as_object_mut() {
            map.retain(|key, format| {
                key != "format" || format.as_str().is_none_or(|format| FORMATS.contains(&format))
            });
        }
        true
    });
    if let Some(map) = part.as_object_mut() {
        // `http://json-schema.org/schema#` names no draft, and an id would move references.
        map.retain(|key, value| {
            !matches!(key.as_str(), "$id" | "id")
                && (key != "$schema" || value.as_str().is_some_and(|name| name.contains("draft")))
        });
    }
    part
}

/// A reference as it reads once every file is among the first one's definitions.
fn relocated(reference: &str, base: &str, addresses: &mut IndexSet<String>) -> String {
    let (file, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    let address = match file {
        "" => base.to_owned(),
        _ if is_url(file) => file.to_owned(),
        _ => format!(
            "{}/{}",
            base.rsplit_once('/').map_or(".", |(folder, _)| folder),
            file.trim_start_matches("./")
        ),
    };
    let (index, _) = addresses.insert_full(address);
    if index == 0 { format!("#{pointer}") } else { format!("#/definitions/file-{index}{pointer}") }
}
