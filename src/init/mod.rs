//! Writes a first matrix file for each chart, and a workflow. It overwrites nothing.

mod draft;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::config::Flags;
use crate::manifest::emit;
use crate::sources::{DEFAULT_MATRIX, Source, Tree, charts_below};
use crate::support::{absolute, current_folder, shown, slashed, write_atomically};
use crate::tools::Repository;
use draft::Draft;

const WORKFLOW: &str = ".github/workflows/chartproof.yml";

/// Returns what it did. `action` is the `uses:` of a workflow to write too.
pub fn init(paths: &[PathBuf], flags: &Flags, action: Option<&str>) -> Result<String> {
    let here = current_folder();
    let tree = Tree::new(Repository::around(&here), None, true);
    let folders =
        if paths.is_empty() { vec![here.clone()] } else { paths.iter().map(|path| absolute(path)).collect() };
    let found = folders.iter().map(|folder| charts_below(&tree, folder)).collect::<Result<Vec<_>>>()?;
    let charts: Vec<PathBuf> = found.concat().iter().map(Source::location).collect();
    ensure!(!charts.is_empty(), "there is no chart below {}", shown(&folders[0]));
    let is_alone = charts.len() == 1 && !here.join("matrix").exists() || here.join(DEFAULT_MATRIX).exists();

    let mut said = String::new();
    for chart in &charts {
        let is_unique = charts.iter().filter(|other| other.file_name() == chart.file_name()).count() == 1;
        let name = if is_unique {
            chart.file_name().unwrap_or_default().to_string_lossy().into_owned()
        } else {
            shown(chart).replace('/', "-")
        };
        let file =
            if is_alone { here.join(DEFAULT_MATRIX) } else { here.join(format!("matrix/{name}.yaml")) };
        said += &write_new(&file, || {
            let mut draft = Draft::new(&tree, chart, flags, charts.len() == 1)?;
            let remarks = draft.try_out(flags)?;
            Ok((draft.text(file.parent().unwrap_or(&here)), remarks))
        })?;
    }
    if let Some(action) = action {
        let root = tree.repository.as_ref().map_or(&here, |repository| &repository.root);
        let folder = Some(slashed(here.strip_prefix(root)?)).filter(|folder| !folder.is_empty());
        let inputs = folder.map_or_else(String::new, |folder| {
            format!("        with:\n          working-directory: {}\n", emit::inline(&folder.into()))
        });
        let branch = tree.repository.as_ref().map(default_branch).transpose()?.flatten();
        let branch = branch.map_or_else(|| "main".into(), |(name, _)| name);
        let branch = serde_json::Value::from(branch.strip_prefix("origin/").unwrap_or(&branch)).to_string();
        said += &write_new(&root.join(WORKFLOW), || {
            Ok((
                include_str!("workflow.yml").replace("BRANCH", &branch).replace("ACTION", action) + &inputs,
                String::new(),
            ))
        })?;
    }
    Ok(said + "Next: chartproof check\n")
}

/// The branch to compare with, and whether chartproof would find it unaided.
fn default_branch(repository: &Repository) -> Result<Option<(String, bool)>> {
    let current = repository.git().args(["branch", "--show-current"]).read()?.trim().to_owned();
    Ok(repository
        .default_branch()?
        .map(|found| (found, true))
        .or(Some((current, false)).filter(|(name, _)| !name.is_empty())))
}

fn write_new(file: &Path, make: impl FnOnce() -> Result<(String, String)>) -> Result<String> {
    if file.symlink_metadata().is_ok() {
        return Ok(format!("{} exists, and is left as it is\n", shown(file)));
    }
    let (text, remarks) = make()?;
    write_atomically(file, text.as_bytes())?;
    Ok(format!("wrote {}\n{remarks}", shown(file)))
}
