//! The files that Flux leaves out of a source's artifact.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::gitops::object::Object;
use crate::gitops::side::Side;
use crate::manifest::Lenient;

/// The YAML among its defaults (`sourceignore/sourceignore.go` in fluxcd/pkg).
const BY_DEFAULT: &str = ".github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml \
    codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml";

/// Each list with its folder, the strongest first.
pub struct Ignores(Vec<(PathBuf, Gitignore)>);

impl Ignores {
    pub fn of(side: &Side, source: Option<&Object>) -> Result<Self> {
        let own = source.map(|source| source.spec()["ignore"].printed()).unwrap_or_default();
        let written = side
            .index
            .source_ignores
            .iter()
            .filter(|(folder, _)| folder.starts_with(&side.root))
            .rev()
            .cloned();
        let list = |(folder, text): (PathBuf, String)| {
            let mut builder = GitignoreBuilder::new(&folder);
            // Flux skips a line that it cannot read.
            text.lines().for_each(|line| _ = builder.add_line(None, line));
            Ok((folder, builder.build()?))
        };
        let lists = [(side.root.clone(), own)]
            .into_iter()
            .chain(written)
            .chain([(side.root.clone(), BY_DEFAULT.replace(' ', "\n"))]);
        Ok(Self(lists.map(list).collect::<Result<_>>()?))
    }

    pub fn has(&self, file: &Path) -> bool {
        let above = self.0.iter().filter(|(folder, _)| file.starts_with(folder));
        let mut verdicts = above.map(|(_, list)| list.matched_path_or_any_parents(file, false));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
