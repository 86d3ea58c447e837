//! What a check finds, before it is graded, located and redacted.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::diff::Difference;
use crate::model::{Coverage, Finding, Gap, Report, Witness, Workload};
use crate::noise::MaskedResource;
use crate::render::Request;
use crate::support::{Pair, Phase};

#[derive(Default)]
pub struct Results {
    /// Its entries do not name their chart yet.
    pub report: Report,
    /// They still hold real values. One difference serves many cells, so it is kept by its address.
    pub differences: IndexMap<(usize, Phase), (Arc<Difference>, Vec<String>)>,
    pub consequences: Vec<Consequence>,
    pub validated: Vec<Validated>,
    pub coverage: Option<Coverage>,
    pub workloads: Vec<Workload>,
    pub explored: Vec<Explored>,
    /// Findings that know their template line, each with whether that is the baseline's.
    pub on_lines: Vec<(Finding, bool)>,
    pub changed_lines: usize,
    pub exercised_lines: usize,
    /// Set if a proof for all values was tried.
    pub identical: Option<bool>,
}

/// Something that helm showed under a witness.
pub struct Explored {
    pub what: What,
    pub witness: Witness,
    pub cell: String,
    pub requests: Pair<Request>,
}

/// A change that still holds real values, or a finding with the head's resource that it is about.
#[derive(Clone)]
pub enum What {
    Change(Arc<Difference>),
    Finding(Box<Finding>, Option<Arc<MaskedResource>>),
}

/// What a resource's scheduling changes mean for its pods.
pub struct Consequence {
    pub resource: String,
    pub text: String,
    pub cells: Vec<String>,
}

/// How many of a cell's resources had a schema, and how many had none.
pub struct Validated {
    pub cell: String,
    pub with_schema: usize,
    pub without: usize,
}

impl From<Vec<Finding>> for Results {
    fn from(findings: Vec<Finding>) -> Self {
        Self { report: Report { findings, ..Report::default() }, ..Self::default() }
    }
}

impl Results {
    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>, cells: &[String]) {
        self.report
            .findings
            .extend(findings.into_iter().map(|finding| Finding { cells: cells.to_vec(), ..finding }));
    }

    pub fn add_difference(&mut self, difference: &Arc<Difference>, phase: Phase, cells: &[String]) {
        let entry = self.differences.entry((Arc::as_ptr(difference) as usize, phase));
        entry.or_insert_with(|| (Arc::clone(difference), Vec::new())).1.extend_from_slice(cells);
    }

    pub fn merge(&mut self, other: Self) {
        self.report.absorb(other.report);
        for ((_, phase), (difference, cells)) in &other.differences {
            self.add_difference(difference, *phase, cells);
        }
        self.consequences.extend(other.consequences);
        self.validated.extend(other.validated);
        self.coverage = other.coverage.or(self.coverage.take());
        self.workloads.extend(other.workloads);
        self.explored.extend(other.explored);
        self.on_lines.extend(other.on_lines);
        self.identical = self.identical.or(other.identical);
        self.changed_lines += other.changed_lines;
        self.exercised_lines += other.exercised_lines;
    }

    /// Records something that the proof does not cover.
    pub fn gap(&mut self, message: &str) {
        self.report.not_covered.push(Gap { message: message.to_owned(), ..Gap::default() });
    }

    /// The same for some templates, kinds or files, if there are any.
    pub fn gap_about(&mut self, message: &str, subjects: impl IntoIterator<Item = String>) {
        let subjects = Vec::from_iter(subjects);
        if !subjects.is_empty() {
            self.report.not_covered.push(Gap { chart: String::new(), message: message.to_owned(), subjects });
        }
    }
}
