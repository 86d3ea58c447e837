//! Brings charts from `--archives`, from the cache or through helm, once for both sides.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest as _, Sha256};

use super::lock::satisfies;
use super::package::Package;
use crate::support::{Cache, Digest, Memo, is_constraint, progress, read_bytes, shown, strict_version};
use crate::tools::Helm;

/// How long a range such as `1.x` keeps the version that it resolved to.
const RANGE_LASTS: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub name: String,
    /// A URL, or `@` and the name of one of the user's repositories. Empty if `name` is an archive's URL.
    pub repository: String,
    /// A version or a constraint. In a registry, `@` and a digest may follow it.
    pub version: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    pub package: Package,
    /// Of the archive, as a repository's index lists it. Empty for what came from a chart's `charts/`.
    pub sha256: String,
}

pub struct Remotes {
    helm: Arc<Helm>,
    cache: Arc<Cache>,
    archives: Vec<PathBuf>,
    /// A failure is kept too: asking again could take as long.
    resolved: Memo<Wanted, Result<Fetched, String>>,
}

impl Wanted {
    /// Reads `oci://host/chart:1.2.0`, `repo/chart@1.2.0`, `https://host/chart@1.2.0` and an archive's URL.
    pub fn parse(text: &str) -> Option<Self> {
        if text.contains("://") && text.ends_with(".tgz") {
            return Some(Self { name: text.into(), repository: String::new(), version: String::new() });
        }
        let (place, last) = text.rsplit_once('/').filter(|(place, _)| !place.ends_with('/'))?;
        let (name, version) = last.split_at(last.find([':', '@']).unwrap_or(last.len()));
        let version =
            if version.starts_with("@sha256:") { version } else { version.get(1..).unwrap_or_default() };
        let repository = match place.contains("://") {
            true => place.to_owned(),
            false if last.contains('@') && !place.contains('/') && !place.starts_with('.') => {
                format!("@{place}")
            }
            false => return None,
        };
        let version = if version == "latest" { "" } else { version };
        Some(Self { name: name.into(), repository, version: version.into() })
    }

    /// The version without its digest, as a chart spells it: a tag has `_` for `+`.
    fn constraint(&self) -> String {
        self.version.split('@').next().unwrap_or_default().replace('_', "+")
    }

    pub fn is_exact(&self) -> bool {
        self.version.contains('@')
            || semver::Version::parse(self.constraint().trim_start_matches('v')).is_ok()
    }
}

impl Remotes {
    pub fn new(helm: Arc<Helm>, cache: Arc<Cache>, archives: Vec<PathBuf>) -> Self {
        Self { helm, cache, archives, resolved: Memo::default() }
    }

    /// Lets a chart that one side has in `charts/` serve the other side's same declaration.
    pub fn offer(&self, wanted: &Wanted, package: &Package) {
        let _ = self
            .resolved
            .get(wanted.clone(), || Ok(Fetched { package: package.clone(), sha256: String::new() }));
    }

    pub fn dependency(&self, wanted: &Wanted) -> Result<Package> {
        self.get(wanted).map(|fetched| fetched.package).with_context(|| {
            let Wanted { name, repository, version } = wanted;
            format!(
                "cannot get the dependency {name} {version} from {repository}; to render without it, \
                 pass --omit-dependency {name}"
            )
        })
    }

    /// A chart that a pull request may have named. It gets no say in which program or login fetches it.
    pub fn of_release(&self, wanted: &Wanted) -> Result<Fetched> {
        let Wanted { name, repository, version } = wanted;
        let fetch = || {
            let is_plain = |part: &str| {
                part.starts_with(char::is_alphanumeric)
                    && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
            };
            ensure!(name.split('/').all(is_plain), "that is not the name of a chart");
            if let Some(fetched) = self.archived(wanted)? {
                return Ok(fetched);
            }
            ensure!(
                !repository.is_empty(),
                "its repository is not defined here, and --archives does not have it"
            );
            ensure!(
                ["https://", "http://", "oci://"].iter().any(|scheme| repository.starts_with(scheme)),
                "only http, https and oci repositories are asked, and --archives does not have it"
            );
            self.get(wanted)
        };
        let version = if version.is_empty() { "*" } else { version };
        let place = if repository.is_empty() { String::new() } else { format!(" from {repository}") };
        fetch().with_context(|| format!("cannot get the chart {name} {version}{place}"))
    }

    pub fn get(&self, wanted: &Wanted) -> Result<Fetched> {
        let fetch = || self.archived(wanted)?.map_or_else(|| self.fetch(wanted), Ok);
        self.resolved
            .get(wanted.clone(), || fetch().map_err(|error| format!("{error:#}")))
            .map_err(|error| anyhow!(error))
    }

    /// The highest fitting version in the folders of `--archives`.
    fn archived(&self, wanted: &Wanted) -> Result<Option<Fetched>> {
        let name = wanted.name.rsplit('/').next().unwrap_or_default();
        let constraint = wanted.constraint();
        let version_of = |file: &Path| {
            let version =
                file.file_name()?.to_str()?.strip_suffix(".tgz")?.strip_prefix(name)?.strip_prefix('-')?;
            let fits = satisfies(if constraint.is_empty() { "*" } else { &constraint }, version);
            strict_version(version).filter(|_| fits).map(|number| (version == constraint, number))
        };
        // A digest alone, or a tag such as `stable`, does not say which version it is.
        if wanted.version.starts_with('@') || !constraint.is_empty() && !is_constraint(&constraint) {
            return Ok(None);
        }
        let mut found = Vec::new();
        for folder in &self.archives {
            let files = folder.read_dir().with_context(|| format!("cannot read {}", shown(folder)))?;
            found.extend(files.flatten().filter_map(|file| Some((version_of(&file.path())?, file.path()))));
        }
        let read = |(_, file): (_, PathBuf)| {
            read_bytes(&file)
                .and_then(|archive| unpack(&archive))
                .with_context(|| format!("cannot unpack {}", shown(&file)))
        };
        found.into_iter().max().map(read).transpose()
    }

    /// The cache has each archive under its digest, and for each request the digest that it last gave.
    fn fetch(&self, wanted: &Wanted) -> Result<Fetched> {
        progress::doing(format!("fetching the chart {}", wanted.name));
        let request = Digest::of(["chart", &wanted.repository, &wanted.name, &wanted.version]);
        let place = |sha256: &[u8]| Digest::of([b"archive", sha256]);
        let cached = self.cache.get_dated(&wanted.name, request).and_then(|(age, sha256)| {
            Some((age, unpack(&self.cache.get("its archive", place(&sha256))?).ok()?))
        });
        match cached {
            Some((age, fetched)) if wanted.is_exact() || age < RANGE_LASTS => Ok(fetched),
            cached => match self.helm.pull(&wanted.repository, &wanted.name, &wanted.version) {
                Ok(archive) => {
                    let fetched = unpack(&archive)?;
                    self.cache.put(place(fetched.sha256.as_bytes()), &archive);
                    self.cache.put_dated(request, fetched.sha256.as_bytes());
                    Ok(fetched)
                }
                // Offline, the last resolution of a range still satisfies it.
                Err(error) => cached.map(|(_, fetched)| fetched).ok_or(error),
            },
        }
    }
}

fn unpack(archive: &[u8]) -> Result<Fetched> {
    let package = Package::unpack(archive)?;
    ensure!(package.0.contains_key("Chart.yaml"), "the archive has no Chart.yaml");
    Ok(Fetched { package, sha256: data_encoding::HEXLOWER.encode(&Sha256::digest(archive)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_published_chart_is_told_from_a_path() {
        let read =
            |text| Wanted::parse(text).map(|one| format!("{} {} {}", one.repository, one.name, one.version));
        assert_eq!(read("oci://host:5000/a/web:1.2.0").unwrap(), "oci://host:5000/a web 1.2.0");
        assert_eq!(read("oci://host/web:1.2.0@sha256:ab").unwrap(), "oci://host web 1.2.0@sha256:ab");
        assert_eq!(read("oci://host/web@sha256:ab").unwrap(), "oci://host web @sha256:ab");
        assert_eq!(read("shop/web@~1.2").unwrap(), "@shop web ~1.2");
        assert_eq!(read("https://host/charts/web@1.2.0").unwrap(), "https://host/charts web 1.2.0");
        assert_eq!(read("https://host/web-1.tgz").unwrap(), " https://host/web-1.tgz ");
        assert_eq!(
            [read("charts/web"), read("./web@2"), read("a/b/web@2"), read("oci://host")],
            [None, None, None, None]
        );
    }
}
