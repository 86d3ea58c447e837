//! Finds schemas at `--schema-location`s, which are written as kubeconform's are.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::{Captures, Regex};
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use super::crd::FORMATS;
use crate::manifest::{KubeVersion, Resource, walk_mut, yaml};
use crate::support::{Cache, Digest, Memo, lock, process, read_limited, read_text};

const DEFAULT_LAYOUT: &str = "/{{ .NormalizedKubernetesVersion }}-standalone{{ .StrictSuffix }}/{{ .ResourceKind }}{{ \
    .KindSuffix }}.json";
const ATTEMPTS: u32 = 3;
/// How long a download is used before the server is asked again.
const FRESH: Duration = Duration::from_secs(24 * 3600);

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{-?\s*(.*?)\s*-?\}\}").expect("a valid pattern"));

pub fn is_url(location: &str) -> bool {
    location.starts_with("http://") || location.starts_with("https://")
}

pub struct Locations {
    cache: Arc<Cache>,
    loaded: Memo<String, Option<Arc<Value>>>,
    /// The servers that have failed, each with the reason if it gave no answer at all.
    down: Mutex<HashMap<String, Option<String>>>,
}

impl Locations {
    pub fn new(cache: Arc<Cache>) -> Self {
        Self { cache, loaded: Memo::default(), down: Mutex::default() }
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
        let address = VARIABLE.replace_all(&template, |variable: &Captures| match &variable[1] {
            ".NormalizedKubernetesVersion" => version.to_owned(),
            ".StrictSuffix" => "-strict".to_owned(),
            ".ResourceKind" => resource.kind().to_lowercase(),
            ".ResourceAPIVersion" => if api.is_empty() { group } else { api }.to_owned(),
            ".Group" => group.to_owned(),
            ".KindSuffix" => suffix.concat().to_lowercase(),
            other => unknown.insert(other.to_owned()).clone(),
        });
        ensure!(
            unknown.is_none(),
            "the schema location {location} has the unknown variable {}",
            unknown.unwrap_or_default()
        );
        Ok(address.into_owned())
    }

    /// The schema at an address, with the files that it refers to inside it. `None` if there is
    /// none; an error if we cannot tell.
    pub fn schema(&self, address: &str) -> Result<Option<Value>> {
        let Some(root) = self.document(address)? else { return Ok(None) };
        ensure!(is_schema(&root), "{address} is not a JSON Schema");
        let mut addresses = vec![address.to_owned()];
        let mut parts: Vec<Value> = Vec::new();
        while let Some(base) = addresses.get(parts.len()).cloned() {
            ensure!(parts.len() < 1000, "the schema {address} refers to too many files");
            // Schemas may come from a pull request, so they keep to the folder that holds the first.
            let home = Path::new(address).parent().and_then(|folder| dunce::canonicalize(folder).ok());
            let is_near =
                |home: PathBuf| dunce::canonicalize(&base).map_or(true, |real| real.starts_with(home));
            ensure!(
                is_url(&base) || home.is_some_and(is_near),
                "the schema {address} leads to {base}, outside its folder"
            );
            let document = if parts.is_empty() { Some(Arc::clone(&root)) } else { self.document(&base)? };
            let mut part =
                Value::clone(&*document.with_context(|| {
                    format!("the schema {address} refers to {base}, which does not exist")
                })?);
            walk_mut(&mut part, &mut Default::default(), &mut |_, node| {
                if let Some(Value::String(reference)) = node.get_mut("$ref") {
                    *reference = relocated(reference, &base, &mut addresses);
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
            parts.push(part);
        }
        let mut schema = parts.remove(0);

        for (index, part) in parts.into_iter().enumerate() {
            schema["definitions"][format!("file-{}", index + 1)] = part;
        }
        Ok(Some(schema))
    }

    fn document(&self, address: &str) -> Result<Option<Arc<Value>>> {
        self.loaded.try_get(address.to_owned(), || {
            let text = match Path::new(address) {
                _ if is_url(address) => {
                    self.download(address).with_context(|| format!("could not fetch the schema {address}"))?
                }
                path => path.is_file().then(|| read_text(path)).transpose()?,
            };
            let parse = |text: String| {
                serde_json::from_str(&text).ok().or(yaml::parse_one(&text).ok().filter(Value::is_object))
            };
            text.map(|text| {
                parse(text)
                    .map(Arc::new)
                    .with_context(|| format!("could not read the schema {address}: it is not JSON"))
            })
            .transpose()
        })
    }

    /// A server that has failed every attempt is not waited for again.
    fn fetch_patiently(&self, url: &str) -> Result<Option<String>> {
        ensure!(!process::is_offline(), "it is not in the cache, and --offline allows no request");
        let server = url.splitn(4, '/').take(3).collect::<String>();
        let is_down = lock(&self.down).get(&server).cloned();
        let mut result = match is_down {
            // One that answers may yet have another address.
            Some(Some(reason)) => bail!(reason),
            Some(None) => return fetch(url),
            None => fetch(url),
        };
        for attempt in 1..ATTEMPTS {
            if result.is_err() {
                std::thread::sleep(Duration::from_millis(250) * attempt);
                result = fetch(url);
            }
        }
        result.inspect_err(|error| {
            drop(lock(&self.down).insert(server, error.is::<ureq::Error>().then(|| error.to_string())))
        })
    }

    fn download(&self, url: &str) -> Result<Option<String>> {
        let key = Digest::of(["schema", url]);
        let cached = self
            .cache
            .get_dated("a downloaded schema", key)
            .and_then(|(age, entry)| Some((age, serde_json::from_slice(&entry).ok()?)));
        // A schema that was missing may be published at any time, so only the server can say.
        if let Some((_, text @ Some(_))) = cached.clone().filter(|(age, _)| *age < FRESH) {
            return Ok(text);
        }
        match self.fetch_patiently(url) {
            Ok(text) => {
                if text
                    .as_ref()
                    .is_none_or(|text| serde_json::from_str(text).is_ok_and(|json| is_schema(&json)))
                {
                    self.cache.put_dated(key, &serde_json::to_vec(&text)?);
                }
                Ok(text)
            }
            Err(error) => cached.map(|(_, text)| text).ok_or(error),
        }
    }
}

/// A server's complaint in JSON would be a schema that allows anything.
fn is_schema(json: &Value) -> bool {
    let keywords = [
        "$schema",
        "$ref",
        "$defs",
        "definitions",
        "type",
        "properties",
        "required",
        "allOf",
        "anyOf",
        "oneOf",
    ];
    keywords.iter().any(|keyword| json.get(keyword).is_some())
}

fn fetch(url: &str) -> Result<Option<String>> {
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .timeout_global(Some(process::timeout()))
        .http_status_as_error(false)
        .build()
        .into();
    let response = agent.get(url).call()?;
    match response.status().as_u16() {
        200 => Ok(Some(String::from_utf8(read_limited(response.into_body().into_reader())?)?)),
        404 | 410 => Ok(None),
        status => bail!("the server answered with status {status}"),
    }
}

/// A reference as it reads once every file is among the first one's definitions.
fn relocated(reference: &str, base: &str, addresses: &mut Vec<String>) -> String {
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
    let index = addresses.iter().position(|known| *known == address).unwrap_or_else(|| {
        addresses.push(address);
        addresses.len() - 1
    });
    if index == 0 { format!("#{pointer}") } else { format!("#/definitions/file-{index}{pointer}") }
}
