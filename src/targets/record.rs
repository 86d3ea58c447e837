//! What the report says about the run itself: its commits and its command.

use anyhow::Result;

use super::releases::Releases;
use super::target::Target;
use crate::config::{Command, Settings};
use crate::gitops::HASH;
use crate::manifest::Lenient;
use crate::model::{ChartRecord, ChartVersion, Revision};
use crate::sources::{Release, Source, Wanted};
use crate::support::{shell_line, shown};
use crate::tools::Repository;

pub fn chart(target: &Target, releases: &Releases, settings: &Settings) -> Result<ChartRecord> {
    let location = target.source.location();
    let (head, is_committed) = match (&target.tree.repository, &settings.head) {
        (None, _) => (None, false),
        (Some(_), Some(name)) => {
            (Some(Revision { name: name.clone(), commit: target.tree.commit.clone() }), true)
        }
        (Some(repository), None) if target.before.baseline.is_some() => {
            let is_clean =
                target.tree.is_clean(if target.part_of.is_some() { &repository.root } else { &location })?;
            let name = if is_clean { "HEAD" } else { Revision::WORKING_TREE }.into();
            (Some(Revision { name, commit: target.tree.head_commit()? }), is_clean)
        }
        (Some(_), None) => (Some(Revision { name: Revision::WORKING_TREE.into(), commit: None }), false),
    };
    let baseline = target.before.baseline.as_ref();
    let base = baseline
        .map(|baseline| Revision { name: baseline.name.clone(), commit: baseline.tree.commit.clone() });

    let words = arguments(target, settings, base.as_ref(), head.as_ref().filter(|_| is_committed));
    let file = target.matrix.path.clone().filter(|file| {
        target.tree.relative(file).is_some() && target.part_of.is_none() && !target.matrix.is_for_many()
    });
    let file = file.unwrap_or_else(|| target.source.main_file());
    Ok(ChartRecord {
        name: target.name.clone(),
        path: shown(&location),
        file: target.tree.name_of(&file),
        matrix: target.matrix.path.as_deref().map(shown),
        baseline: target.before.state,
        fail_on: target.matrix.fail_on.clone(),
        new_only: target.matrix.baseline.new_only,
        arguments: shell_line(words),
        head,
        base,
        deployed_by: target.part_of.as_ref().map(|parent| parent.name.clone()),
        head_chart: version(&releases.head, target),
        base_chart: releases.base.as_deref().and_then(|base| version(base, target)),
        release: releases.head.name.clone(),
        library: target.matrix.library.as_ref().map(|library| target.tree.name_of(&library.folder)),
        files_url: target.tree.repository.as_ref().and_then(Repository::files_url),
        ..ChartRecord::default()
    })
}

/// The arguments that repeat the run for this target alone.
fn arguments(
    target: &Target,
    settings: &Settings,
    base: Option<&Revision>,
    head: Option<&Revision>,
) -> Vec<String> {
    let named = target.part_of.as_ref().map_or(&target.source, |parent| &parent.source);
    let mut words = match (&settings.between, named) {
        (Some(sides), _) => {
            let paths = [
                ("--from", sides.from.as_slice()),
                ("--from-values", &sides.values.base),
                ("--to", std::slice::from_ref(&sides.to)),
                ("--to-values", &sides.values.head),
            ];
            let paths = paths
                .into_iter()
                .flat_map(|(flag, paths)| paths.iter().map(move |path| [flag.to_owned(), shown(path)]));
            paths
                .chain(sides.values_of.iter().map(|name| ["--values-of".into(), name.text().into()]))
                .flatten()
                .collect()
        }
        _ if target.matrix.library.is_some() => {
            Vec::from_iter(target.matrix.library.iter().map(|library| shown(&library.folder)))
        }
        (_, Source::Manifests(_, names)) if settings.command == Command::Validate => names.clone(),
        _ if target.matrix.path.is_none()
            || target.matrix.is_for_many()
            || !settings.paths.is_empty() && !settings.matrix_files.is_empty() =>
        {
            Vec::from_iter(named.arguments())
        }
        _ => Vec::new(),
    };
    words.extend(
        target
            .matrix
            .path
            .iter()
            .filter(|_| target.matrix.library.is_none())
            .flat_map(|file| ["--matrix".into(), shown(file)]),
    );
    let commits = [("--base", base), ("--head", head)];
    let tag = target
        .before
        .baseline
        .as_ref()
        .filter(|baseline| baseline.is_tag)
        .map(|baseline| baseline.name.clone());
    let commits = commits.into_iter().filter_map(|(flag, revision)| {
        let commit = revision?.commit.as_ref()?[..12].to_owned();
        Some([flag.into(), tag.clone().filter(|_| flag == "--base").unwrap_or(commit)])
    });
    words.extend(commits.flatten());
    words.extend(settings.flags_to_repeat.clone());
    if target.part_of.is_some() {
        words.extend(["--only-release".into(), target.name.clone()]);
    }
    if settings.command == Command::RawDiff {
        words.push("--raw".into());
    }
    words
}

fn version(release: &Release, target: &Target) -> Option<ChartVersion> {
    let (chart, published) = (release.content.chart()?, release.published.as_ref());
    let range =
        |wanted: &Wanted| if wanted.version.is_empty() { "*".to_owned() } else { wanted.version.clone() };
    // A login in a URL is no part of the repository's name.
    let address = |url: &str| {
        url.split_once("://")
            .zip(url.rsplit_once('@'))
            .map_or(url.to_owned(), |((scheme, _), (_, place))| format!("{scheme}://{place}"))
    };
    let metadata = &target.versioned_part(chart).metadata;
    Some(ChartVersion {
        name: metadata["name"].printed(),
        version: metadata["version"].printed().replace(&format!("+{HASH}"), ""),
        app_version: metadata["appVersion"].printed(),
        range: published
            .map(|(wanted, _)| wanted)
            .filter(|wanted| !wanted.is_exact() && !wanted.name.contains("://"))
            .map(range),
        repository: published.map(|(wanted, _)| address(&wanted.repository)).filter(|url| !url.is_empty()),
        sha256: published.map(|(_, sha256)| sha256.clone()).filter(|sha256| !sha256.is_empty()),
    })
}
