//! Brings remote dependencies through helm, once for both sides.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::package::Package;
use crate::support::{Cache, Digest, Memo};
use crate::tools::Helm;

/// How long a range such as `1.x` keeps the version that it resolved to.
const RANGE_LASTS: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub name: String,
    pub repository: String,
    /// The locked version, else the declared constraint.
    pub version: String,
}

pub struct Remotes {
    helm: Arc<Helm>,
    cache: Arc<Cache>,
    resolved: Memo<Wanted, Package>,
}

impl Remotes {
    pub fn new(helm: Arc<Helm>, cache: Arc<Cache>) -> Self {
        Self { helm, cache, resolved: Memo::default() }
    }

    /// Lets a chart that one side has in `charts/` serve the other side's same declaration.
    pub fn offer(&self, wanted: &Wanted, package: &Package) {
        self.resolved.get(wanted.clone(), || package.clone());
    }

    pub fn get(&self, wanted: &Wanted) -> Result<Package> {
        let fetched = self.resolved.try_get(wanted.clone(), || self.fetch(wanted));
        fetched.with_context(|| {
            let Wanted { name, repository, version } = wanted;
            format!(
                "cannot get the dependency {name} {version} from {repository}; to render without it, \
                 pass --omit-dependency {name}"
            )
        })
    }

    fn fetch(&self, wanted: &Wanted) -> Result<Package> {
        let key = Digest::of(["dependency", &wanted.repository, &wanted.name, &wanted.version]);
        let cached = self
            .cache
            .get_dated(&wanted.name, key)
            .and_then(|(age, archive)| Some((age, Package::unpack(&archive).ok()?)));
        let is_exact = semver::Version::parse(wanted.version.trim_start_matches('v')).is_ok();
        match cached {
            Some((age, package)) if is_exact || age < RANGE_LASTS => Ok(package),
            cached => match self.helm.pull(&wanted.repository, &wanted.name, &wanted.version) {
                Ok(archive) => {
                    self.cache.put_dated(key, &archive);
                    Package::unpack(&archive)
                }
                // Offline, the last resolution of a range still satisfies it.
                Err(error) => cached.map(|(_, package)| package).ok_or(error),
            },
        }
    }
}
