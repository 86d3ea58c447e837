//! The target of `diff --from --to`: two paths as they are on disk, or published charts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::matrix_files::MatrixLoader;
use super::paths::sources_at;
use crate::config::{Between, Settings};
use crate::gitops::{ChartPlace, Deployment, Side, ValuesPart, Walker};
use crate::model::BaselineState;
use crate::sources::{Baseline, Source, Values, ValuesFile, Wanted, Workspace};
use crate::support::{Pair, Pattern, absolute, current_folder, read_text, shown, some_of};
use crate::targets::before::Before;
use crate::targets::deployed::{names, start};
use crate::targets::target::Target;

pub fn target(
    workspace: &Workspace,
    settings: &Settings,
    sides: &Between,
    walker: &Walker,
) -> Result<Target> {
    let disk = || Arc::clone(&workspace.disk);
    let release =
        sides.values_of.as_ref().map(|pattern| find_release(workspace, pattern, walker)).transpose()?;
    let source = |path: &PathBuf| source_at(path, workspace, walker);
    let (base, head) = rayon::join(|| sides.from.as_ref().map(source).transpose(), || source(&sides.to));
    let (base, head) = (base?, head?);
    let own_values = sides.values.try_map(|paths| {
        let read = |path: &PathBuf| Ok(Arc::new(ValuesFile::new(absolute(path), read_text(path)?)));
        ensure!(
            paths.is_empty() || head.chart().is_some(),
            "only a chart takes values; this source would ignore them"
        );
        Ok(Values { files: paths.iter().map(read).collect::<Result<_>>()?, settings: Vec::new() })
    })?;
    let matrix = match &settings.matrix_files[..] {
        [] => settings.implicit_matrix(head.location())?,
        [file] => {
            MatrixLoader { workspace, settings, is_explicit: true }.load_for(file, head.clone())?.remove(0).1
        }
        _ => bail!("--from and --to take one matrix file"),
    };
    let name = sides.from.as_deref().map_or("its present chart".into(), shown);
    let baseline = Some(Arc::new(Baseline::beside(name, disk(), disk())));
    let before = Before { baseline, source: base, matrix: None, state: BaselineState::Present };
    let mut target = Target { before, own_values, ..Target::new(workspace, settings, head, matrix, disk())? };
    if let Some((name, release)) = release {
        let with = |source: Option<&Source>, values: &Values| {
            with_chart(&release, source, values, workspace).map(Some)
        };
        target.deployments = Pair {
            base: with(target.before.source.as_ref(), &target.own_values.base)?,
            head: with(Some(&target.source), &target.own_values.head)?,
        };
        target.source = Source::Deployed(release.file.clone());
        target.before.source = Some(target.source.clone());
        target.matrix = target.matrix.of_release(&name, true);
        if !release.namespace.is_empty() {
            target.matrix.namespace.clone_from(&release.namespace);
        }
        target.name = name;
    }
    Ok(target)
}

/// The one release of a chart that has the name, or that the file defines.
fn find_release(
    workspace: &Workspace,
    pattern: &Pattern,
    walker: &Walker,
) -> Result<(String, Arc<Deployment>)> {
    let (here, variables) = (current_folder(), Default::default());
    let side = Side::new(walker, &workspace.head_of_source(&here)?, &here, &variables)?;
    let mut all = start::from_folder(&side, &here, &[])?;
    all.retain(|one| one.is_chart());
    let names = names::names(&Vec::from_iter(all.iter().map(|one| (&**one, ""))));
    let is_named = |(name, one): &(String, Arc<Deployment>)| {
        names::is_named(pattern, name, one) || absolute(Path::new(pattern.text())) == one.file
    };
    let mut found = Vec::from_iter(names.iter().cloned().zip(all).filter(is_named));
    let several = Vec::from_iter(found.iter().map(|(name, _)| format!("'{name}'")));
    ensure!(found.len() < 2, "--values-of matches several releases; name one of {}", some_of(&several, 8));
    found.pop().context("--values-of matches no release of a chart; `list --only-release '*'` names them")
}

/// The release with another chart, and with more values.
fn with_chart(
    release: &Deployment,
    source: Option<&Source>,
    values: &Values,
    workspace: &Workspace,
) -> Result<Arc<Deployment>> {
    let place = match source {
        None => None,
        Some(Source::Chart(folder)) => Some(ChartPlace::Folder(Arc::clone(&workspace.disk), folder.clone())),
        Some(Source::Published(_, wanted, _)) => Some(ChartPlace::Published(wanted.clone())),
        Some(other) => bail!("--values-of needs a chart, and {} is none", shown(&other.location())),
    };
    Ok(Arc::new(release.with_chart(place, values.files.iter().cloned().map(ValuesPart::File))))
}

fn source_at(path: &Path, workspace: &Workspace, walker: &Walker) -> Result<Source> {
    if let Some(wanted) = path.to_str().filter(|_| !path.exists()).and_then(Wanted::parse) {
        let fetched = walker
            .loader
            .remotes
            .get(&wanted)
            .with_context(|| format!("cannot get the chart {}", shown(path)))?;
        return Ok(Source::Published(path.to_owned(), wanted, fetched));
    }
    match &sources_at(&workspace.disk, &absolute(path))?[..] {
        [source] => Ok(source.clone()),
        _ => bail!("{} holds several charts; name one", shown(path)),
    }
}
