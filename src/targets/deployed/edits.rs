//! Accounts for each changed file of a repository that deploys, so that none passes for one that was checked.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use regex::regex;

use super::levels::Found;
use super::pairs::latest;
use crate::gitops::{
    Certainty, ChartPlace, Deployment, Kind, Requirement, Side, looks_like_manifests, reach, roots,
};
use crate::manifest::{Lenient, Resource, each_node};
use crate::model::{Finding, Gap, Report, Rule, SourceLine};
use crate::sources::{ACCEPTED_SUFFIX, FileSet, Source, marker_in};
use crate::support::{Digest, has_extension, shown, slashed};
use crate::targets::target::Target;

pub fn account_for(parent: &Target, head: &Side, all: &mut [Found], report: &mut Report) -> Result<()> {
    let deployments =
        Vec::from_iter(all.iter().flat_map(|found| found.pair.base.iter().chain(&found.pair.head)).cloned());
    let mut changed = changed_files(parent, head)?;
    changed.retain(|file| !deployments.iter().any(|one| is_made_from(one, file)));
    if changed.is_empty() {
        return Ok(());
    }
    let (blind, clusters, mut idle) = (blind_spots(head, all), roots::clusters(head)?, Vec::new());
    for file in changed.iter().filter(|file| !is_of_a_chart(head, file)) {
        let text = head.tree.read(file).ok().flatten().unwrap_or_default();
        let is_manifest =
            has_extension(file, &["yaml", "yml", "json"]) && looks_like_manifests(&slashed(file), &text);
        let is_beside_a_list = || {
            let marker = file.parent().and_then(|own| marker_in(&head.tree, own).ok()?);
            marker.is_some_and(|marker| {
                !changed.contains(&marker) && deployments.iter().any(|one| is_made_from(one, &marker))
            })
        };
        let spot = blind
            .iter()
            .find(|spot| spot.hides(file, is_manifest))
            .map(|spot| (spot.at, latest(&all[spot.at].pair).id.to_string()));
        if let Some((at, user)) = spot.or_else(|| unfollowed_user(head, all, file)) {
            let message = format!(
                "{user} may take {}, and chartproof does not follow that; review the edit yourself",
                shown(file)
            );
            mark_unchecked(&mut all[at], file, &text, message);
        } else if clusters.unreached.contains(file) || is_manifest && is_beside_a_list() {
            let message =
                format!("the edit to {} took no part: nothing that is deployed includes it", shown(file));
            let source = parent.tree.relative(file).map(|file| SourceLine { file: slashed(file), line: 1 });
            report.findings.push(Finding { source, ..Finding::new(Rule::NotCompared, message) });
        } else if is_manifest && charts_around(head, file).next().is_none() {
            idle.push(shown(file));
        }
    }
    let gap = |subjects| Gap { chart: String::new(), message: Gap::NOT_DEPLOYED.into(), subjects };
    report.not_covered.extend(Some(idle).filter(|idle| !idle.is_empty()).map(gap));
    Ok(())
}

/// Those below the target's folder, if it stands for a whole repository.
fn changed_files(parent: &Target, head: &Side) -> Result<BTreeSet<PathBuf>> {
    let mut changed = BTreeSet::new();
    let (Source::Repository(folder), Some(baseline)) = (&parent.source, &parent.before.baseline) else {
        return Ok(changed);
    };
    for path in baseline
        .changes()?
        .touched
        .iter()
        .map(|path| baseline.root().join(path))
        .filter(|path| path.starts_with(folder))
    {
        // A folder that git does not track yet is named as a whole.
        let below =
            head.tree.walk(&path, usize::MAX, &|_, _| true).map(|walked| walked.files).unwrap_or_default();
        changed.extend(
            below.iter().map(|(name, _)| path.join(name)).chain(below.is_empty().then(|| path.clone())),
        );
    }
    changed.retain(|file| !file.to_string_lossy().ends_with(ACCEPTED_SUFFIX));
    Ok(changed)
}

/// Makes the file one of the deployment's own, so that `accept` can record exactly this edit.
fn mark_unchecked(found: &mut Found, file: &Path, text: &str, message: String) {
    let Some(own) = found.pair.head.as_mut().map(Arc::make_mut) else { return };
    own.harms.push(Requirement {
        rule: Rule::UncheckedEdit,
        message,
        is_met: false,
        certainty: Certainty::Sure,
    });
    own.origin.inputs.push(Arc::new(FileSet::from([(file.to_owned(), text.as_bytes().into())])));
    (found.has_changed, found.digest) = (true, Digest::of([found.digest, Digest::of([text])]));
}

/// A deployment that cannot be rendered, and that is not known to have changed.
struct BlindSpot {
    /// Its place among those that were found.
    at: usize,
    /// What it may be made from.
    files: FileSet,
    /// Whether its path could be any.
    is_open: bool,
}

impl BlindSpot {
    fn hides(&self, file: &Path, is_manifest: bool) -> bool {
        self.files.contains_key(file) && !has_extension(file, &["md"]) || self.is_open && is_manifest
    }
}

fn blind_spots(side: &Side, all: &[Found]) -> Vec<BlindSpot> {
    let unchanged = all
        .iter()
        .enumerate()
        .filter(|(_, found)| !found.has_changed)
        .filter_map(|(at, found)| Some((at, found.pair.head.as_ref()?)));
    let spot = |(at, one): (usize, &Arc<Deployment>)| {
        let spec = &one.definition.as_ref().filter(|_| one.problem.is_some())?.body["spec"];
        let (mut text, mut folders, mut is_open) = (String::new(), vec![side.root.clone()], false);
        let mut add = |key: &str, value: &str| {
            let value = &one
                .origin
                .unknown
                .words
                .values()
                .flatten()
                .fold(value.to_owned(), |text, word| text.replace(word, "${}"));
            // A lone word is a path only under these keys.
            let is_place = matches!(key, "path" | "libs");
            is_open |=
                key == "path" && regex!(r"^(\./)?(\{\{[^{]*\}\}|\$\{[^{]*\}|<<[^<]*>>)$").is_match(value);
            folders.extend(side.at(value).ok().filter(|_| is_place));
            text += &format!("{}{value}\n", if is_place { "./" } else { "" });
        };
        each_node(spec, |path, value| add(path.last_key(), value.text()));
        let template = spec["resourcesTemplate"].text();
        regex!(r"(?m)^ *path: *(.*)")
            .captures_iter(template)
            .for_each(|found| add("path", found[1].trim_matches(['"', '\''])));
        let files = reach(side, &Vec::from_iter(folders.iter().map(PathBuf::as_path)), &text);
        Some(BlindSpot { at, files, is_open })
    };
    unchanged.filter_map(spot).collect()
}

fn is_made_from(deployment: &Deployment, file: &Path) -> bool {
    let is_in_chart = matches!(deployment.chart().and_then(|chart| chart.place.as_ref()), Some(ChartPlace::Folder(_, folder)) if file.starts_with(folder));
    let mut inputs = deployment
        .origin
        .inputs
        .iter()
        .map(AsRef::as_ref)
        .chain(deployment.bundle().map(|bundle| &bundle.files));
    is_in_chart || inputs.any(|files| files.contains_key(file))
}

/// Such a chart is checked by itself.
fn is_of_a_chart(side: &Side, file: &Path) -> bool {
    let is_helms = |part: &OsStr| {
        ["templates", "charts", "crds", "ci", "values", "Chart"]
            .iter()
            .any(|name| part.to_string_lossy().starts_with(name))
    };
    charts_around(side, file).any(|chart| {
        file.strip_prefix(chart)
            .is_ok_and(|inside| inside.iter().take(1).all(is_helms) || !has_extension(file, &["yaml", "yml"]))
    })
}

fn charts_around<'a>(side: &'a Side, file: &'a Path) -> impl Iterator<Item = &'a Path> {
    let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&side.root));
    folders.filter(|folder| side.tree.has(&folder.join("Chart.yaml")))
}

/// A deployed object that names a folder above the file, and that we make nothing of, with the place of what deploys it.
fn unfollowed_user(side: &Side, all: &[Found], file: &Path) -> Option<(usize, String)> {
    let top = file.strip_prefix(&side.root).ok()?.iter().next()?.to_str()?;
    let deployments = all.iter().enumerate().filter_map(|(at, found)| Some((at, found.pair.head.as_ref()?)));
    let bundles = deployments.clone().filter_map(|(at, one)| Some((at, one.bundle()?)));
    let files = BTreeMap::from_iter(
        bundles.flat_map(|(at, bundle)| bundle.files.iter().map(move |(path, bytes)| (path, (at, bytes)))),
    );
    let mut texts = files
        .into_iter()
        .map(|(path, (at, bytes))| (at, path, String::from_utf8_lossy(bytes)))
        .filter(|(_, _, text)| text.contains(top));
    // A generator is followed only where all that takes its artifacts is.
    let has_unmade = deployments.clone().any(|(_, one)| {
        one.problem.is_some()
            && one.definition.as_ref().is_some_and(|own| own.body.to_string().contains("ExternalArtifact"))
    });
    let is_unknown = |one: &Resource| {
        !one.is_built_in()
            && Kind::of(one).is_none()
            && one.body["spec"].is_object()
            && regex!(r#"(?i)"(source|repo|git|include)\w*":"#).is_match(&one.body["spec"].to_string())
            && (!one.group().ends_with("toolkit.fluxcd.io") || one.body["spec"]["include"].is_array())
            && (one.kind() != "ArtifactGenerator" || has_unmade)
    };
    texts.find_map(|(at, path, text)| {
        let render = side.loader.reader.file(&text, &shown(path));
        render
            .resources()
            .find(|one| {
                is_unknown(one) && folders_named(side, one).iter().any(|folder| file.starts_with(folder))
            })
            .map(|one| (at, one.label()))
    })
}

/// The folders of this repository, but not the whole of it.
fn folders_named(side: &Side, resource: &Resource) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    each_node(&resource.body["spec"], |path, value| {
        let is_place = matches!(
            path.last_key(),
            "path" | "paths" | "from" | "fromPath" | "dir" | "directory" | "contextDir"
        );
        let named = regex!(r"^(?:@[\w-]+)?/?([\w.][^*]*)").captures(value.text()).filter(|_| is_place);
        folders.extend(named.and_then(|found| side.at(&found[1]).ok()).filter(|folder| *folder != side.root));
    });
    // The Flux Operator's own folder is a root.
    if resource.kind() == "FluxInstance" { Vec::new() } else { folders }
}
