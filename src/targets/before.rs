//! Finds the baseline of a source, and the source and its matrix there.

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::config::{BaselineNeed, Matrix, Settings};
use crate::model::BaselineState;
use crate::sources::{Baseline, Source, Tree, Workspace, in_ci};
use crate::support::shown;

#[derive(Default)]
pub struct Before {
    pub baseline: Option<Arc<Baseline>>,
    pub source: Option<Source>,
    /// The baseline's matrix file, if it has one that can be read, with the source that it names.
    pub matrix: Option<(Source, Matrix)>,
    pub state: BaselineState,
}

impl Before {
    pub fn find(
        workspace: &Workspace,
        settings: &Settings,
        source: &Source,
        matrix: &Matrix,
        head: &Arc<Tree>,
    ) -> Result<Self> {
        let find = || workspace.baseline(head, matrix.baseline.reference.as_deref());
        let found = match settings.baseline {
            BaselineNeed::Unused => None,
            BaselineNeed::Helpful => find().unwrap_or_default(),
            BaselineNeed::Wanted | BaselineNeed::Required => find()?,
        };
        let Some(baseline) = found else {
            return match settings.baseline {
                BaselineNeed::Unused | BaselineNeed::Helpful => Ok(Self::default()),
                BaselineNeed::Wanted if !in_ci() => {
                    Ok(Self { state: BaselineState::NoRepository, ..Self::default() })
                }
                BaselineNeed::Wanted | BaselineNeed::Required => bail!(
                    "{} is not in a git repository with commits, so there is no baseline. \
                     Check the repository out with its history (`git clone`, or `git fetch --unshallow`), or pass --no-base",
                    shown(&source.location())
                ),
            };
        };
        let followed = source.before(head, &baseline)?;
        let matrix = matrix_before(settings, &baseline, matrix, followed.as_ref());
        // Those who ran what the matrix used to name will now get what it names.
        let is_repointed =
            |named: &Source| settings.paths.is_empty() && named != source && !named.is_plain_files();
        let old_source = match &matrix {
            Some((named, _))
                if named.must_exist(&baseline.tree).is_ok()
                    && (followed.is_none() || is_repointed(named)) =>
            {
                Some(named.clone())
            }
            _ => followed,
        };
        let state = if old_source.is_some() { BaselineState::Present } else { BaselineState::NewChart };
        Ok(Self { baseline: Some(baseline), source: old_source, matrix, state })
    }

    /// The baseline's files and its source, if it has the source.
    pub fn side(&self) -> Option<(&Tree, &Source)> {
        Some((&self.baseline.as_ref()?.tree, self.source.as_ref()?))
    }

    pub fn commit(&self) -> Option<&str> {
        self.baseline.as_ref()?.tree.commit.as_deref()
    }
}

fn matrix_before(
    settings: &Settings,
    baseline: &Baseline,
    now: &Matrix,
    followed: Option<&Source>,
) -> Option<(Source, Matrix)> {
    let file = baseline.file_before(now.path.as_ref()?).ok()??;
    let matrix = settings.matrix(&file, &baseline.tree.read(&file).ok()??).ok()?;
    let matrix = if matrix.is_for_many() {
        matrix.of_chart(followed?.chart()?, &*baseline.tree).ok()?
    } else {
        matrix
    };
    // A file for one chart that becomes one for many has not been pointed at each of those.
    let source =
        Source::named_by(&matrix).ok().filter(|source| !now.is_for_many() || Some(source) == followed)?;
    baseline.tree.relative(&source.location()).is_some().then_some((source, matrix))
}
