//! What a first matrix file will say, tried out so that it works at once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::default_branch;
use crate::config::{Command, Files, Flags, Settings};
use crate::manifest::{BUILT_IN, KubeVersion, emit};
use crate::model::{Report, Rule, Severity};
use crate::run::run;
use crate::sources::{DEFAULT_MATRIX, Package, Tree};
use crate::support::{allows, count, scratch, slashed, write_scratch};

/// Where charts keep values for testing, from the chart's folder. The first that matches is taken.
const VALUES: [&str; 9] = [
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
const REPOSITORY_VALUES: [&str; 3] = [".ci/clusters/*.yaml", ".ci/*values*.yaml", "ci/*values*.yaml"];

pub struct Draft {
    chart: PathBuf,
    versions: Vec<String>,
    each: Option<PathBuf>,
    /// From [`default_branch`].
    branch: Option<(String, bool)>,
    skipped: BTreeSet<String>,
    new_only: bool,
    omitted: Vec<String>,
}

impl Draft {
    pub fn new(tree: &Tree, chart: &Path, flags: &Flags, is_only_chart: bool) -> Result<Self> {
        let constraint =
            Package::load(tree, chart).map(|package| package.field("kubeVersion")).unwrap_or_default();
        let allowed: Vec<KubeVersion> = BUILT_IN
            .map(KubeVersion::of_minor)
            .filter(|version| allows(&constraint, &version.full))
            .collect();
        let ends: BTreeSet<&KubeVersion> = allowed.first().into_iter().chain(allowed.last()).collect();
        let root =
            tree.repository.as_ref().map(|repository| repository.root.as_path()).filter(|_| is_only_chart);
        let mut places = VALUES
            .iter()
            .map(|glob| (chart, glob))
            .chain(root.into_iter().flat_map(|root| REPOSITORY_VALUES.iter().map(move |glob| (root, glob))));
        let each = places
            .find(|(folder, glob)| tree.glob(folder, glob).is_ok_and(|found| !found.is_empty()))
            .map(|(folder, glob)| folder.join(glob));
        let branch = tree.repository.as_ref().map(default_branch).transpose()?.flatten();
        let versions = ends.iter().map(ToString::to_string).collect();
        Ok(Self {
            chart: chart.to_owned(),
            versions,
            each,
            branch,
            skipped: BTreeSet::new(),
            new_only: false,
            omitted: flags.omit_dependency.clone(),
        })
    }

    /// Runs the matrix, and sets aside what is wrong already. Returns a remark on each such thing.
    pub fn try_out(&mut self, flags: &Flags) -> Result<String> {
        let file = scratch::folder()?.join(DEFAULT_MATRIX);
        write_scratch(&file, self.text(file.parent().unwrap_or(&file)) + "wiring: false\n")?;
        let flags = Flags { matrix: vec![file], no_base: true, base: None, changed: false, ..flags.clone() };
        let report: Report = match Settings::new(Command::Check, Vec::new(), None, flags)
            .and_then(|settings| run(&settings, None))
        {
            Ok(report) => report,
            Err(error) => return Ok(format!("  it could not be tried: {error:#}\n")),
        };
        let renders = |case: &str| report.cells.iter().any(|cell| cell.case == case && cell.resources > 0);
        let failing: BTreeSet<String> =
            report.cells.iter().filter(|cell| !renders(&cell.case)).map(|cell| cell.case.clone()).collect();
        if report.cells.iter().all(|cell| failing.contains(&cell.case)) {
            let failure = report.findings.iter().find(|finding| finding.rule == Rule::Render);
            let cause = failure.map_or("it has no resource", |finding| &finding.message);
            return Ok(format!(
                "  no case renders yet; give the chart what it needs under `values` or `set`: {cause}\n"
            ));
        }
        let is_kept =
            |id: &String| report.cells.iter().any(|cell| cell.id == *id && !failing.contains(&cell.case));
        let errors = report
            .findings
            .iter()
            .filter(|finding| {
                finding.severity == Severity::Error
                    && (finding.cells.is_empty() || finding.cells.iter().any(is_kept))
            })
            .count();
        let mut remarks: String = failing
            .iter()
            .map(|case| format!("  the case {case} renders nothing, so it is skipped\n"))
            .collect();
        if errors > 0 {
            remarks += &format!(
                "  the chart has {} already, so only new ones fail (baseline.new_only)\n",
                count(errors, "error")
            );
        }
        (self.skipped, self.new_only) = (failing, errors > 0);
        Ok(remarks)
    }

    pub fn text(&self, folder: &Path) -> String {
        let quoted = |text: &str| emit::inline(&text.into());
        let from_file = |path: &Path| {
            let relative = slashed(&pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.to_owned()));
            quoted(if relative.is_empty() { "." } else { &relative })
        };
        let mut lines = vec![
            "# What `chartproof check` renders and compares. Paths are relative to this file.".to_owned(),
            format!("chart: {}", from_file(&self.chart)),
            "\n# The oldest and newest that the chart allows. A range such as 1.30..1.34 works too."
                .to_owned(),
            format!("kube_versions: [{}]", self.versions.join(", ")),
        ];
        lines.extend(
            (!self.omitted.is_empty())
                .then(|| format!("omit_dependencies: {}", emit::inline(&self.omitted.clone().into()))),
        );
        lines.push(
            "\n# A case is a set of values. Add one that switches each optional component on.\ncases:"
                .to_owned(),
        );
        lines.extend((!self.skipped.contains("default")).then(|| "  - name: default".to_owned()));
        lines.extend(self.each.iter().map(|each| format!("  - each: {}", from_file(each))));
        let skip = |name| format!("  - name: {name} # renders nothing as it is\n    skip: true");
        lines.extend(self.skipped.iter().map(|case| skip(quoted(case))));
        lines.push("\nbaseline:".to_owned());
        lines.extend(self.branch.iter().map(|(name, is_found)| match is_found {
            true => format!("  # ref: {name} # by default the pull request's target, else this"),
            false => format!("  ref: {}", quoted(name)),
        }));
        lines.push(format!(
            "  new_only: {} # whether findings that the baseline has too are let through",
            self.new_only
        ));
        lines.push(
            "\n# Classes of change that fail: scheduling, capacity, workload, version, \
             other.\nfail_on: [scheduling]\n"
                .to_owned(),
        );
        lines.join("\n")
    }
}
