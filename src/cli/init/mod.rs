//! Writes a first matrix file, and a workflow. It overwrites nothing.

mod chart_testing;
mod cover;
mod lines;
mod many;
mod one;
mod trial;
mod values_files;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::config::{Command, Files, Flags, Settings};
use crate::gitops::count_definitions;
use crate::run::Tools;
use crate::sources::{Source, Tree};
use crate::support::{absolute, current_folder, shown, slashed, some_of, write_atomically};
use crate::targets::{DEFAULT_MATRIX, charts_below, libraries};
use crate::tools::Repository;
use chart_testing::ChartTesting;
use lines::{Common, HEADER, quoted, target_branch};
use one::OneChart;

const SNAPSHOTS: &str = "snapshots";
const WORKFLOW: &str = ".github/workflows/chartproof.yml";

/// Returns what it did. `action` is the `uses:` of a workflow to write too.
pub fn init(paths: &[PathBuf], flags: &Flags, cover: bool, action: Option<&str>) -> Result<String> {
    let here = current_folder();
    let tree = Tree::new(Repository::around(&here), None, true);
    let chart_testing = ChartTesting::find(tree.repository.as_ref(), &here)?;
    let named = if paths.is_empty() {
        chart_testing.folders.clone()
    } else {
        paths.iter().map(|path| absolute(path)).collect()
    };
    let (mut folders, mut charts) = (Vec::new(), Vec::new());
    for folder in if named.is_empty() { vec![here.clone()] } else { named.clone() } {
        let below = charts_below(&tree, &folder)?;
        folders.extend((!below.is_empty()).then_some(folder));
        charts.extend(below.iter().map(Source::location));
    }
    let mut said = String::from_iter(chart_testing.file.iter().map(|file| format!("read {}\n", shown(file))));
    for library in libraries::libraries_below(&tree, named.first().unwrap_or(&here))? {
        let users = libraries::users(&tree, &library)?;
        let names = Vec::from_iter(users.iter().map(|user| shown(user)));
        said += &match &names[..] {
            [] => format!(
                "{} is a library that no chart here uses, so it cannot be checked\n",
                shown(&library.folder)
            ),
            _ => format!(
                "{} is a library, so it is checked through {}\n",
                shown(&library.folder),
                some_of(&names, 4)
            ),
        };
        // One for its tests may lie inside it.
        let unseen = Vec::from_iter(
            users.into_iter().filter(|user| user.starts_with(&library.folder) || charts.is_empty()),
        );
        folders.extend_from_slice(&unseen);
        charts.extend(unseen);
    }
    ensure!(
        !charts.is_empty() || named.is_empty() && has_releases(flags, &here)?,
        "there is no chart below {}, and nothing for Flux, Argo CD or helmfile",
        shown(named.first().unwrap_or(&here))
    );
    let common = Common {
        branch: target_branch(tree.repository.as_ref(), &chart_testing)?,
        repositories: chart_testing.repositories.clone(),
        omitted: flags.omit_dependency.clone(),
    };

    let (file, matrix_folder) = (here.join(DEFAULT_MATRIX), here.join("matrix"));
    if charts.is_empty() {
        if tree.glob(&matrix_folder, "*.{yaml,yml}")?.is_empty() {
            said += &write_new(&file, || Ok((for_releases(&common), Vec::new())))?;
        }
    } else if !file.exists()
        && (cover && charts.len() > 1 || !tree.glob(&matrix_folder, "*.{yaml,yml}")?.is_empty())
    {
        // Each chart has cases of its own, or a file at the top would hide those that are there.
        for chart in charts.iter().filter(|chart| !chart_testing.excludes(chart)) {
            let is_unique = charts.iter().filter(|other| other.file_name() == chart.file_name()).count() == 1;
            let name = if is_unique {
                chart.file_name().unwrap_or_default().to_string_lossy().into()
            } else {
                shown(chart).replace('/', "-")
            };
            let snapshots = cover.then(|| here.join(SNAPSHOTS).join(&name));
            let one = OneChart {
                tree: &tree,
                chart,
                is_only_chart: charts.len() == 1,
                snapshots: snapshots.as_deref(),
            };
            let draft = || one::draft(&one, &common, flags, &matrix_folder);
            said += &write_new(&matrix_folder.join(format!("{name}.yaml")), draft)?;
        }
    } else if let [chart] = &charts[..]
        && (cover || chart_testing.file.is_none() || folders == charts)
    {
        let snapshots = cover.then(|| here.join(SNAPSHOTS));
        let one = OneChart { tree: &tree, chart, is_only_chart: true, snapshots: snapshots.as_deref() };
        said += &write_new(&file, || one::draft(&one, &common, flags, &here))?;
    } else {
        let charts =
            many::Charts { tree: &tree, folders: &folders, all: &charts, chart_testing: &chart_testing };
        said += &write_new(&file, || many::draft(&charts, &common, flags, &here))?;
    }
    let arguments = if charts.len() > 1 { " --changed" } else { "" };
    if let Some(action) = action {
        let root = tree.repository.as_ref().map_or(&here, |repository| &repository.root);
        let inputs =
            [("working-directory", slashed(here.strip_prefix(root)?)), ("args", arguments.trim().to_owned())];
        let branch = chart_testing
            .branch
            .or(common.branch.map(|(name, _)| name.trim_start_matches("origin/").to_owned()));
        said += &write_new(&root.join(WORKFLOW), || {
            Ok((workflow(action, branch.as_deref(), &inputs), Vec::new()))
        })?;
    }
    let first = if cover && !charts.is_empty() { "chartproof snapshot update, and then " } else { "" };
    Ok(said + &format!("Next: {first}chartproof check{arguments}\n"))
}

fn has_releases(flags: &Flags, here: &Path) -> Result<bool> {
    let tools = Tools::new(&Settings::new(Command::List, Vec::new(), None, flags.clone())?);
    let tree = Arc::new(Tree::new(Repository::around(here), None, flags.allow_outside));
    Ok(count_definitions(&tools.walker, &tree, here)? > 0)
}

fn for_releases(common: &Common) -> String {
    let lines = [
        HEADER,
        "releases: true # each release of Flux, Argo CD or helmfile that a change touches",
        "",
        "# What only the cluster knows.",
        "# variables: {DOMAIN: shop.example}",
        "# clusters:",
        "#   prod: {nodes: nodes/prod.yaml} # from `kubectl get nodes -o yaml`",
    ];
    Vec::from_iter(lines.map(str::to_owned).into_iter().chain(common.gate(true))).join("\n")
}

fn workflow(action: &str, branch: Option<&str>, inputs: &[(&str, String)]) -> String {
    let branch = serde_json::Value::from(branch.unwrap_or("main")).to_string();
    let given = inputs.iter().filter(|(_, value)| !value.is_empty());
    let inputs =
        String::from_iter(given.map(|(name, value)| format!("          {name}: {}\n", quoted(value))));
    let (before, after) =
        include_str!("workflow.yml").split_once("BRANCH").expect("the workflow has a branch");
    let text = format!("{before}{branch}{}", after.replace("ACTION", action));
    if inputs.is_empty() { text } else { format!("{text}        with:\n{inputs}") }
}

fn write_new(file: &Path, make: impl FnOnce() -> Result<(String, Vec<String>)>) -> Result<String> {
    if file.symlink_metadata().is_ok() {
        return Ok(format!("{} exists, and is left as it is\n", shown(file)));
    }
    let (text, remarks) = make()?;
    let remarks = String::from_iter(remarks.iter().map(|remark| format!("  {remark}\n")));
    if text.is_empty() {
        return Ok(format!("did not write {}\n{remarks}", shown(file)));
    }
    write_atomically(file, text.as_bytes())?;
    Ok(format!("wrote {}\n{remarks}", shown(file)))
}
