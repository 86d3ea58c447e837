//! Counts, for each line and each branch of the templates, the cells that ran it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::model::{BranchCoverage, FileCoverage, LineCoverage};
use crate::render::Traced;
use crate::targets::Locator;
use crate::template::{File, Program};

/// What some cells that render alike ran, in either phase.
#[derive(Default)]
pub struct Ran {
    cells: usize,
    statements: HashSet<u32>,
    branches: HashSet<(u32, bool)>,
}

impl Ran {
    pub fn new(cells: usize) -> Self {
        Self { cells, ..Self::default() }
    }

    /// The trace must be detailed.
    pub fn add(&mut self, traced: &Traced) {
        for log in traced.trace.logs() {
            self.statements.extend(&log.ran);
            self.branches.extend(log.branches.iter().map(|branch| (branch.statement, branch.taken)));
        }
    }
}

/// The files of the repository. One that serves under several aliases is counted once.
pub fn files(program: &Program, locator: &Locator, all: &[&Ran]) -> Vec<FileCoverage> {
    let mut copies: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (_, file) in program.files().filter(|(_, file)| file.is_template()) {
        if let Some(found) = locator.at(&file.name, 1) {
            copies.entry(found.file).or_default().push(file);
        }
    }
    let of_file = |(name, copies): (String, Vec<&File>)| {
        let cells = |has: &dyn Fn(&Ran, u32) -> bool, own: &[u32]| {
            let is_run = |ran: &&&Ran| {
                copies.iter().any(|copy| own.iter().any(|one| has(ran, copy.first_statement + one)))
            };
            all.iter().filter(is_run).map(|ran| ran.cells).sum()
        };
        let mut on_line: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        for (number, outline) in (0..).zip(copies[0].outline()) {
            outline.lines.iter().for_each(|line| on_line.entry(*line).or_default().push(number));
        }
        let deciding: BTreeSet<u32> =
            copies[0].outline().iter().filter_map(|one| Some(one.inside?.0)).collect();
        let line = |(line, own): (u32, Vec<u32>)| {
            let is_branch = |one: &&u32| {
                deciding.contains(one) && copies[0].outline()[**one as usize].lines.first() == Some(&line)
            };
            let branch = |one: &u32| {
                let [taken, not_taken] = [true, false]
                    .map(|way| cells(&|ran, number| ran.branches.contains(&(number, way)), &[*one]));
                BranchCoverage { taken, not_taken }
            };
            let branches = own.iter().filter(is_branch).map(branch).collect();
            LineCoverage {
                line: line as usize,
                cells: cells(&|ran, number| ran.statements.contains(&number), &own),
                branches,
            }
        };
        FileCoverage { file: name, lines: on_line.into_iter().map(line).collect() }
    };
    copies.into_iter().map(of_file).filter(|file| !file.lines.is_empty()).collect()
}
