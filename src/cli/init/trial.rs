//! Runs a drafted matrix, to see what is wrong with a chart already.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::config::{Command, Flags, Settings};
use crate::model::{Finding, Rule, Severity};
use crate::run::run;
use crate::support::{count, scratch, write_scratch};
use crate::targets::DEFAULT_MATRIX;

#[derive(Default)]
pub struct Trial {
    /// Why no case renders.
    pub hopeless: Option<String>,
    /// The cases that render nothing, if others do.
    pub skipped: BTreeSet<String>,
    pub has_errors: bool,
    /// What a user should know, in lines.
    pub remarks: Vec<String>,
}

/// `text` gives the matrix as a file in some folder would have it.
pub fn try_out(text: impl FnOnce(&Path) -> String, flags: &Flags) -> Result<Trial> {
    let folder = scratch::folder()?;
    let file = folder.join(DEFAULT_MATRIX);
    write_scratch(&file, text(&folder) + "wiring: false\n")?;
    let flags = Flags { matrix: vec![file], no_base: true, base: None, changed: false, ..flags.clone() };
    let settings = Settings::new(Command::Check, Vec::new(), None, flags);
    let report = match settings.and_then(|settings| run(&settings, None)) {
        Ok(report) => report,
        Err(error) => {
            let remarks = vec![format!("it could not be tried: {error:#}")];
            return Ok(Trial { remarks, ..Trial::default() });
        }
    };
    let renders = |case: &str| report.cells.iter().any(|cell| cell.case == case && cell.resources > 0);
    let skipped = BTreeSet::from_iter(
        report.cells.iter().filter(|cell| !renders(&cell.case)).map(|cell| cell.case.clone()),
    );
    if report.cells.iter().all(|cell| skipped.contains(&cell.case)) {
        let failure = report.findings.iter().find(|finding| finding.rule == Rule::Render);
        let cause = failure.map_or("it has no resource", |finding| &finding.message);
        let remark =
            format!("no case renders yet; give the chart what it needs under `values` or `set`: {cause}");
        return Ok(Trial { hopeless: Some(cause.to_owned()), remarks: vec![remark], ..Trial::default() });
    }
    let is_kept =
        |id: &String| report.cells.iter().any(|cell| cell.id == *id && !skipped.contains(&cell.case));
    let stays = |one: &&Finding| {
        one.severity == Severity::Error && (one.cells.is_empty() || one.cells.iter().any(is_kept))
    };
    let errors = report.findings.iter().filter(stays).count();
    let mut remarks = Vec::from_iter(
        skipped.iter().map(|case| format!("the case {case} renders nothing, so it is skipped")),
    );
    remarks.extend((errors > 0).then(|| {
        format!(
            "its cases show {} already, so only new ones fail (baseline.new_only)",
            count(errors, "error")
        )
    }));
    Ok(Trial { hopeless: None, skipped, has_errors: errors > 0, remarks })
}
