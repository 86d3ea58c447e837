//! Which templates of a trace would notice other values.

use std::collections::HashMap;

use foldhash::HashSet;
use serde_json::Value;

use crate::manifest::{FieldPath, Step, walk};
use crate::sources::Values;
use crate::template::{Log, Program, Trace, ValuePath};

#[derive(Clone)]
pub struct Dependence {
    /// By the template's number.
    templates: HashMap<u32, Read>,
    switches: Vec<ValuePath>,
}

#[derive(Clone)]
struct Read {
    /// What it read by name, and each map on the way.
    named: HashSet<FieldPath>,
    wholes: HashSet<ValuePath>,
}

impl Dependence {
    pub fn of(detailed: &Trace, program: &Program) -> Self {
        let read = |log: &Log| {
            let paths = HashSet::from_iter(log.reads.iter().map(|read| &read.path));
            let named = paths.into_iter().flat_map(|path| path.prefixes()).collect();
            let mut wholes: HashSet<ValuePath> = log.wholes().cloned().collect();
            // The globals are among the values of each subchart.
            if program.parts.iter().any(|part| wholes.contains(&FieldPath::of(&part.scope))) {
                wholes.insert(FieldPath::of(["global"]).into());
            }
            Read { named, wholes }
        };
        let templates = detailed.templates.iter().map(|one| (one.file, read(&one.log))).collect();
        Self { templates, switches: detailed.switches.clone() }
    }

    /// A subchart that is switched on or off brings or takes its defaults, which any template may read.
    pub fn notices(&self, file: u32, changed: &FieldPath) -> bool {
        self.switches.iter().any(|switch| switch.starts_with(changed))
            || self.templates.get(&file).is_none_or(|read| {
                read.named.contains(changed) || changed.prefixes().any(|outer| read.wholes.contains(&outer))
            })
    }
}

/// The innermost paths that one of the two sets, and the other may not.
pub fn paths_that_differ(old: &Values, new: &Values) -> Vec<FieldPath> {
    let alike = old.files.iter().zip(&new.files).take_while(|(a, b)| a.digest == b.digest).count();
    let files = old.files[alike..].iter().chain(&new.files[alike..]).map(|file| file.tree.clone());
    let settings = old.settings.iter().chain(&new.settings).filter(|_| old.settings != new.settings);
    let mut all = Vec::new();
    for tree in files.chain(settings.map(|setting| setting.as_values())).filter(Value::is_object) {
        walk(&tree, &mut FieldPath::default(), &mut |path, value| {
            let has_entries = value.as_object().is_some_and(|map| !map.is_empty());
            if !has_entries && !path.0.is_empty() {
                // A trace names a subchart's globals as those of the top.
                let global =
                    path.0.iter().position(|step| *step == Step::from("global")).filter(|at| *at > 0);
                all.extend(global.map(|at| FieldPath(path.0[at..].to_vec())));
                all.push(path.clone());
            }
            has_entries
        });
    }
    // A map in the place of an earlier file's null brings back all the defaults there.
    let is_no_map = |path: &FieldPath| {
        old.files[..alike].iter().any(|file| path.get(&file.tree).is_some_and(|own| !own.is_object()))
    };
    let outer = all.iter().flat_map(FieldPath::prefixes).filter(|path| !path.0.is_empty() && is_no_map(path));
    all.extend(Vec::from_iter(outer));
    all
}
