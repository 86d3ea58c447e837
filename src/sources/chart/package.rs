//! A chart's files in memory, and the archives that subcharts come in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use regex::regex;
use serde_json::Value;

use super::helmignore::HelmIgnore;
use crate::manifest::{Lenient, emit, yaml};
use crate::sources::repo::tree::Tree;
use crate::support::{Digest, decode, limits, read_bytes, read_limited, shown, slashed};
use crate::tools::{Failure, Outcome, not_checked_out};

pub type Bytes = Arc<[u8]>;

/// Files by their path from the chart's folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Package(pub BTreeMap<String, Bytes>);

/// A chart in another's `charts/`.
pub struct Vendored {
    /// `charts/name` or `charts/name-1.0.0.tgz`.
    pub entry: String,
    pub package: Package,
}

impl Vendored {
    pub fn is_archive(&self) -> bool {
        self.entry.ends_with(".tgz")
    }
}

impl Package {
    /// What helm would load from the folder or archive. A broken `.helmignore` is a [`Failure`].
    pub fn load(tree: &Tree, folder: &Path) -> Result<Self> {
        let real = tree.locate(folder)?;
        if real.is_file() {
            return read_bytes(&real)
                .and_then(|archive| Self::unpack(&archive))
                .with_context(|| format!("cannot unpack {}", shown(folder)));
        }
        let rules = HelmIgnore::parse(&tree.read(&folder.join(".helmignore"))?.unwrap_or_default())?;
        let mut package = Self::default();
        let mut size = 0;
        // The rules are applied here, and must not reach the archives that we add to `charts/`.
        let is_part = |name: &str, is_folder| name != ".helmignore" && !rules.ignores(name, is_folder);
        let walked = tree.walk(folder, usize::MAX, &is_part)?;
        for (name, real) in walked.files {
            let bytes =
                read_bytes(&real).with_context(|| format!("cannot read {}", shown(&folder.join(&name))))?;
            size += bytes.len();
            if size > limits::STREAM_BYTES {
                bail!(
                    "{} is larger than the limit of {} MiB; list what is no part of the chart in .helmignore",
                    shown(folder),
                    limits::STREAM_BYTES >> 20
                );
            }
            package.0.insert(name, bytes.into());
        }
        if let Some(needed) = walked.empty_submodules.iter().find(|submodule| package.may_read(submodule)) {
            bail!(not_checked_out(&shown(&folder.join(needed))));
        }
        Ok(package)
    }

    /// Whether a render may depend on a folder: helm reads it, or a template or a value names it.
    fn may_read(&self, folder: &str) -> bool {
        let top = folder.split('/').next().unwrap_or(folder);
        let mut sources =
            self.0.iter().filter(|(name, _)| name.contains("templates/") || name.ends_with("values.yaml"));
        matches!(top, "charts" | "templates" | "crds")
            || sources.any(|(_, bytes)| {
                let text = String::from_utf8_lossy(bytes);
                text.contains(&format!("{top}/")) || text.contains("Glob \"*")
            })
    }

    pub fn unpack(archive: &[u8]) -> Result<Self> {
        let tar = read_limited(GzDecoder::new(archive))?;
        let mut package = Self::default();
        for entry in tar::Archive::new(&tar[..]).entries()? {
            let entry = entry?;
            let path = slashed(&entry.path()?);
            if let Some((_, name)) = path.split_once('/').filter(|_| entry.header().entry_type().is_file()) {
                package.0.insert(name.to_owned(), read_limited(entry)?.into());
            }
        }
        Ok(package)
    }

    /// The same files always give the same bytes. It is compressed because helm refuses a file over 5 MiB.
    pub fn pack(&self) -> Result<Bytes> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::new(3)));
        for (name, bytes) in &self.0 {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            archive.append_data(&mut header, format!("chart/{name}"), &bytes[..])?;
        }
        Ok(archive.into_inner()?.finish()?.into())
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.0.iter().flat_map(|(name, bytes)| [name.as_bytes(), bytes]))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        decode(self.0.get(name)?.to_vec()).ok()
    }

    /// A YAML file's content; null if it is absent.
    pub fn yaml(&self, name: &str) -> Outcome<Value> {
        yaml::parse_one(&self.text(name).unwrap_or_default())
            .map_err(|error| Failure::Refusal(format!("cannot load {name}: {error}")))
    }

    pub fn set_yaml(&mut self, name: &str, value: &Value) {
        self.0.insert(name.to_owned(), emit::to_yaml(value).into_bytes().into());
    }

    /// A field of `Chart.yaml`, or "".
    pub fn field(&self, name: &str) -> String {
        self.yaml("Chart.yaml").map(|metadata| metadata[name].printed()).unwrap_or_default()
    }

    /// The file that declares dependencies, and its lock file.
    pub fn declaring_files(&self) -> (&'static str, &'static str) {
        if self.0.contains_key("requirements.yaml") {
            ("requirements.yaml", "requirements.lock")
        } else {
            ("Chart.yaml", "Chart.lock")
        }
    }

    /// The subcharts. One that cannot be read is left for helm to complain of.
    pub fn vendored(&self) -> Vec<Vendored> {
        let entries: BTreeSet<&str> =
            self.0.keys().filter_map(|path| path.strip_prefix("charts/")?.split('/').next()).collect();
        let read = |name: &str| {
            let entry = format!("charts/{name}");
            let package = match self.0.get(&entry) {
                Some(archive) => Self::unpack(archive).ok().filter(|_| name.ends_with(".tgz"))?,
                None => {
                    let inside = |path: &str| Some(path.strip_prefix(&entry)?.strip_prefix('/')?.to_owned());
                    let files =
                        self.0.iter().filter_map(|(path, bytes)| Some((inside(path)?, bytes.clone())));
                    Self(files.collect())
                }
            };
            package.0.contains_key("Chart.yaml").then_some(Vendored { entry, package })
        };
        entries.into_iter().filter(|name| !name.starts_with(['_', '.'])).filter_map(read).collect()
    }

    /// The same with some templates replaced, in most subcharts too.
    pub fn with_templates(&self, replaced: &dyn Fn(&[u8]) -> Option<Bytes>) -> Result<Self> {
        let mut package = self.clone();
        for (path, bytes) in &mut package.0 {
            if regex!("^(charts/[^/]+/)*templates/").is_match(path) {
                *bytes = replaced(bytes).unwrap_or_else(|| Arc::clone(bytes));
            } else if regex!(r"^(charts/[^/]+/)*charts/[^/]+\.tgz$").is_match(path) {
                let old = Self::unpack(bytes)?;
                let new = old.with_templates(replaced)?;
                // Helm prints `crds/` in the order of the archive, which packing would change.
                let has_crds = old.0.keys().any(|path| regex!("^(charts/[^/]+/)*crds/").is_match(path));
                if new != old && !has_crds {
                    *bytes = new.pack()?;
                }
            }
        }
        Ok(package)
    }

    pub fn remove_entry(&mut self, entry: &str) {
        self.0.retain(|path, _| !Path::new(path).starts_with(entry));
    }
}
