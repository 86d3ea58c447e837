//! What the loading of all sources shares, so that nothing is fetched, built or searched for twice.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::chart::Chart;
use super::chart::dependencies::Resolver;
use super::chart::remote::{Fetched, Remotes};
use super::content::Content;
use super::kustomize::builds::Builds;
use super::kustomize::bundle::Bundle;
use super::repo::tree::Tree;
use crate::config::Settings;
use crate::manifest::{Reader, Render};
use crate::support::{Cache, Digest, Memo};
use crate::tools::{Failure, Helm, Outcome};

pub struct Loader {
    pub helm: Arc<Helm>,
    pub reader: Arc<Reader>,
    pub cache: Arc<Cache>,
    pub remotes: Remotes,
    builds: Builds,
    /// Many releases use one chart.
    charts: Memo<Digest, Result<Content, String>>,
    /// The folders of `--sources`.
    pub sources: Vec<PathBuf>,
    pub allow_outside: bool,
    pub allow_programs: bool,
}

impl Loader {
    pub fn new(settings: &Settings, helm: Arc<Helm>, cache: Arc<Cache>, reader: Arc<Reader>) -> Self {
        Self {
            remotes: Remotes::new(Arc::clone(&helm), Arc::clone(&cache), settings.archives.clone()),
            builds: Builds::new(Arc::clone(&helm), Arc::clone(&cache), Arc::clone(&reader)),
            cache,
            sources: settings.sources.clone(),
            allow_outside: settings.allow_outside,
            allow_programs: settings.allow_programs,
            helm,
            reader,
            charts: Memo::default(),
        }
    }

    /// One render, or several that show what varies.
    pub fn build(&self, bundle: &Bundle) -> Result<Outcome<Vec<Arc<Render>>>> {
        self.builds.of(bundle, &self.remotes)
    }

    /// A chart of the repository. Unless it `fetches`, its remote dependencies are left out.
    pub fn chart(&self, tree: &Tree, folder: &Path, omit: &[String], fetches: bool) -> Result<Content> {
        self.once(format!("{:?}", (&tree.commit, folder, omit, fetches)), || {
            let remotes = Some(&self.remotes).filter(|_| fetches);
            Chart::load(Resolver { remotes, ..Resolver::new(tree, omit) }, folder)
        })
    }

    /// `place` is what messages call it.
    pub fn published(&self, fetched: &Fetched, place: &Path, omit: &[String]) -> Result<Content> {
        self.once(format!("{:?}", (fetched.package.digest().to_string(), place, omit)), || {
            Chart::published(place, fetched.package.clone(), omit)
        })
    }

    fn once(&self, key: String, load: impl FnOnce() -> Result<Chart>) -> Result<Content> {
        let content =
            self.charts.get(Digest::of([key]), || self.checked(load()).map_err(|error| format!("{error:#}")));
        content.map_err(|error| anyhow!(error))
    }

    /// What is wrong with the chart itself is a result, and not an error.
    pub fn checked(&self, loaded: Result<Chart>) -> Result<Content> {
        match loaded {
            Ok(chart) => {
                if !self.allow_outside {
                    chart.keep_inside()?;
                }
                Ok(Content::Chart(Arc::new(chart)))
            }
            Err(error) => Ok(Content::Broken(error.downcast::<Failure>()?)),
        }
    }
}
