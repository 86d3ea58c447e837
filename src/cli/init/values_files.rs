//! Finds the values files that a repository has for a chart, and how its CI layers them.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use regex::regex;

use crate::config::Files;
use crate::manifest::{Lenient, values};
use crate::sources::Tree;

/// Where charts keep values for testing, from the chart's folder.
const OF_A_CHART: [&str; 9] = [
    "ci/*-values.yaml",
    "ci/*.yaml",
    "tests/values/*.yaml",
    "test/values/*.yaml",
    "test-values/*.yaml",
    "values/*.yaml",
    "values-*.yaml",
    "values.*.yaml",
    "examples/*values*.yaml",
];
/// The same from the root of a repository with one chart.
const OF_A_REPOSITORY: [&str; 3] = [".ci/clusters/*.yaml", ".ci/*values*.yaml", "ci/*values*.yaml"];
/// Further places, which hold other things too.
const FURTHER: [&str; 2] =
    ["{ci,example,examples,samples}/**/*.{yaml,yml}", "{test,tests}/**/*values*.{yaml,yml}"];
const SCRIPTS: [&str; 4] = [
    ".github/workflows/*.{yaml,yml}",
    "{Makefile,.gitlab-ci.yml,Taskfile.yml}",
    "{.ci,ci,hack,scripts}/*.sh",
    "*.sh",
];

/// The first glob that matches anything.
pub fn usual_glob(tree: &Tree, chart: &Path, is_only_chart: bool) -> Option<PathBuf> {
    places(tree, chart, is_only_chart)
        .into_iter()
        .find(|(folder, glob)| tree.glob(folder, glob).is_ok_and(|found| !found.is_empty()))
        .map(|(folder, glob)| folder.join(glob))
}

fn places<'a>(tree: &'a Tree, chart: &'a Path, is_only_chart: bool) -> Vec<(&'a Path, &'static str)> {
    let root = tree.repository.as_ref().map(|repository| repository.root.as_path()).filter(|_| is_only_chart);
    let of_root = root.into_iter().flat_map(|root| OF_A_REPOSITORY.map(|glob| (root, glob)));
    OF_A_CHART.map(|glob| (chart, glob)).into_iter().chain(of_root).collect()
}

/// Each set of files that may be a case. A file that CI only puts over others is not one by itself.
pub fn all(tree: &Tree, chart: &Path, is_only_chart: bool) -> Vec<Vec<PathBuf>> {
    let root = tree.repository.as_ref().map_or(chart, |repository| &repository.root);
    let glob = |folder: &Path, glob: &str| tree.glob(folder, glob).unwrap_or_default();
    let read = |file: &Path| tree.read(file).ok().flatten().unwrap_or_default();
    let own = places(tree, chart, is_only_chart).into_iter().chain(FURTHER.map(|glob| (chart, glob)));
    let own = own.flat_map(|(folder, pattern)| glob(folder, pattern));
    // Examples at the top may be for any chart, so they must say that they are for this one.
    let name = chart.file_name().unwrap_or_default().to_string_lossy();
    let is_for_it = |file: &PathBuf| {
        is_only_chart || read(file).contains(&*name) || file.iter().any(|part| part == &*name)
    };
    let shared = glob(root, "{example,examples}/**/*values*.{yaml,yml}").into_iter().filter(is_for_it);
    let holds_values = |file: &PathBuf| {
        let contents = values::read(&read(file));
        contents.entries().next().is_some()
            && ["apiVersion", "tests"].iter().all(|key| contents[key].is_null())
    };
    let files = IndexSet::<_>::from_iter(own.chain(shared).filter(holds_values));

    let named = |word: regex::Match| {
        let end = word.as_str().trim_start_matches(['.', '/']);
        let fits = |file: &&PathBuf| {
            end.contains('/')
                && (file.ends_with(end)
                    || file.strip_prefix(chart).is_ok_and(|inside| Path::new(end).ends_with(inside)))
        };
        files.iter().find(fits).cloned()
    };
    let scripts =
        SCRIPTS.iter().flat_map(|pattern| glob(root, pattern)).map(|file| read(&file).replace("\\\n", " "));
    let of_line = |line: &str| {
        Vec::from_iter(IndexSet::<_>::from_iter(regex!(r"[\w./-]+\.ya?ml").find_iter(line).filter_map(named)))
    };
    let layered = IndexSet::<_>::from_iter(
        scripts.flat_map(|text| Vec::from_iter(text.lines().map(of_line))).filter(|files| !files.is_empty()),
    );
    let is_alone = |file: &&PathBuf| layered.iter().all(|files| !files.contains(file));
    layered.iter().cloned().chain(files.iter().filter(is_alone).map(|file| vec![file.clone()])).collect()
}
