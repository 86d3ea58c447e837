//! Proves that a change to a chart moves no pod, whatever values a user gives. `docs/proof.md` says what that means.
//!
//! `run` evaluates each side once on values that are not known, which gives a `term` for each file. `yaml` reads
//! that as documents, and `slice` keeps what can bear on scheduling. `pairs` matches the resources of the two sides,
//! and `compare` their slices. `differences` says where their texts differ, and `solve` looks for inputs that
//! lead there. `survey` says what one side reads and prints.
//! It starts no process and reads no file.

mod aim;
mod assumptions;
mod axioms;
mod compare;
mod differences;
mod explain;
mod naming;
mod new_values;
mod pairs;
mod reading;
mod reads;
mod replay;
mod rules;
mod run;
mod slice;
mod solve;
mod survey;
mod term;
mod verdict;
mod words;
mod yaml;

use std::collections::BTreeMap;
use std::time::Duration;

use bumpalo::Bump;
use serde_json::Value as Json;
use typed_arena::Arena;

use crate::manifest::FieldPath;
use crate::support::Pair;
use crate::template::runtime::context::Context;
use crate::template::{Inputs, Place, Program, Trace};
use assumptions::Assumptions;
pub use differences::Differing;
pub use reads::Keys;
pub use solve::{Knob, Lead, Uses};
pub use survey::{Prints, Survey, survey};
use term::Terms;
pub use words::words;

/// Calls its argument with each input that helm has rendered, and its trace.
pub type Cells<'a> = &'a (dyn Fn(&mut dyn FnMut(&Inputs, &Trace)) + Sync);

/// What is worth giving a knob that is used so, the likeliest first.
pub type Contents<'a> = &'a (dyn Fn(&Knob, &Uses) -> Vec<Json> + Sync);

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub program: &'a Program,
    /// Whether the chart's own `crds/` define an API.
    pub defines_api: &'a (dyn Fn(&str) -> bool + Sync),
    pub cells: Cells<'a>,
}

pub struct Question<'a> {
    pub sides: Pair<Side<'a>>,
    /// What the baseline's users are shown or known to give, by its path. No assumption is made that it breaks.
    pub examples: &'a [(FieldPath, Json)],
    /// The values that the baseline's schemas and comments name.
    pub declared: &'a [FieldPath],
    /// The oldest minor version of Kubernetes that counts.
    pub oldest_minor: u64,
    /// Whether to name each difference of another class too.
    pub wants_every_class: bool,
    /// Whether to give the slices of each cell, for the tests of soundness.
    pub wants_slices: bool,
    /// Set if the answer is to aim a search.
    pub contents: Option<Contents<'a>>,
}

#[derive(Debug, Default)]
pub struct Answer {
    /// Each workload, and whatever else has a doubt.
    pub subjects: Vec<Subject>,
    /// Whether the whole output is the same, version labels aside.
    pub is_identical: bool,
    /// What else may differ, if that was asked for.
    pub other_differences: Vec<Subject>,
    /// The templates that may print otherwise, by their short names, if a search is to be aimed.
    pub differing: BTreeMap<String, Differing>,
    /// What the verdict took, without the aiming.
    pub steps: usize,
    pub time: Duration,
    /// Of the files that were held against the tracer, how many agreed, and how many could not be told.
    pub replayed: (usize, usize),
    /// The others, which are faults of ours.
    pub misread: Vec<String>,
    /// For each cell, all of its slices, if that was asked for and they have a value.
    pub slices: Pair<Vec<Option<Json>>>,
}

#[derive(Debug, Default)]
pub struct Subject {
    /// `Kind/name`, for each time that the first cell prints it. Empty for a template that cannot be read.
    pub resources: Vec<String>,
    /// Their kinds and metadata, if there is a doubt.
    pub outlines: Vec<Json>,
    pub template: String,
    pub is_workload: bool,
    pub assumptions: Assumptions,
    pub doubts: Vec<Doubt>,
}

#[derive(Debug, Default)]
pub struct Doubt {
    pub path: String,
    /// Set if the prover could not read something. Then the sides may as well be the same.
    pub unread: Option<String>,
    /// What each side prints, cut down to the part that differs.
    pub expressions: Option<Pair<String>>,
    /// Of the two whole expressions, if they were read.
    pub digest: String,
    /// The lines that have a part in it, the likeliest first.
    pub places: Pair<Vec<Place>>,
}

pub fn prove(question: &Question) -> Answer {
    let costly = Default::default();
    let (bump, kept_json, kept_templates) = (Bump::new(), Arena::new(), Arena::new());
    let cx = Context::new(&bump, question.sides.head.program, &kept_json, &kept_templates, &[], false, 0);
    verdict::answer(&Terms::new(&cx), question, &costly)
}
