//! What the report says about the run itself: its commits and its command.

use anyhow::Result;

use super::source::Source;
use super::target::Target;
use crate::config::{Command, Settings};
use crate::model::{ChartRecord, Revision};
use crate::support::{shell_line, shown, slashed};

pub fn chart(target: &Target, settings: &Settings) -> Result<ChartRecord> {
    let location = target.source.location();
    let (head, is_committed) = match (&target.tree.repository, &settings.head) {
        (None, _) => (None, false),
        (Some(_), Some(name)) => {
            (Some(Revision { name: name.clone(), commit: target.tree.commit.clone() }), true)
        }
        (Some(repository), None) if target.before.baseline.is_some() => {
            let is_clean = repository.is_clean(&location)?;
            let name = if is_clean { "HEAD" } else { "working tree" }.into();
            (Some(Revision { name, commit: repository.commit("HEAD")? }), is_clean)
        }
        (Some(_), None) => (Some(Revision { name: "working tree".into(), commit: None }), false),
    };
    let baseline = target.before.baseline.as_ref();
    let base = baseline
        .map(|baseline| Revision { name: baseline.name.clone(), commit: baseline.tree.commit.clone() });

    let mut words = match (&settings.between, &target.source) {
        (Some(paths), _) => vec!["--from".into(), shown(&paths.base), "--to".into(), shown(&paths.head)],
        (_, Source::Manifests(_, names)) if settings.command == Command::Validate => names.clone(),
        _ if target.matrix.path.is_none()
            || !settings.paths.is_empty() && !settings.matrix_files.is_empty() =>
        {
            vec![shown(&location)]
        }
        _ => Vec::new(),
    };
    words.extend(target.matrix.path.iter().flat_map(|file| ["--matrix".into(), shown(file)]));
    let commits = [("--base", base.as_ref()), ("--head", head.as_ref().filter(|_| is_committed))];
    let commits = commits
        .into_iter()
        .filter_map(|(flag, revision)| Some([flag.into(), revision?.commit.as_ref()?[..12].to_owned()]));
    words.extend(commits.flatten());
    words.extend(settings.flags_to_repeat.clone());
    words.extend((settings.command == Command::RawDiff).then(|| "--raw".into()));
    let file = target.matrix.path.clone().filter(|file| target.tree.relative(file).is_some());
    let file = file.unwrap_or_else(|| target.source.main_file());
    Ok(ChartRecord {
        name: target.name.clone(),
        path: shown(&location),
        file: target.tree.relative(&file).map_or_else(|| shown(&file), slashed),
        matrix: target.matrix.path.as_deref().map(shown),
        baseline: target.before.state,
        fail_on: target.matrix.fail_on.clone(),
        new_only: target.matrix.baseline.new_only,
        arguments: shell_line(words),
        head,
        base,
        ..ChartRecord::default()
    })
}
