//! What the detailed traces of a chart have read, and in which templates.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::field;
use crate::manifest::{FieldPath, Nesting};
use crate::render::Traced;
use crate::template::{Program, TemplateTrace, ValuePath};

/// Templates, by their numbers.
pub type Templates = BTreeSet<u32>;

#[derive(Default)]
pub struct Reads {
    by_name: BTreeMap<ValuePath, Templates>,
    as_a_whole: HashMap<ValuePath, Templates>,
    /// Maps that were gone through, and those that were printed whole.
    pub ranged_over: HashSet<ValuePath>,
    pub printed: HashSet<ValuePath>,
    /// Values that were printed in a scheduling field, or that keep one from being printed.
    pub near_fields: BTreeMap<ValuePath, &'static str>,
}

impl Reads {
    pub fn add(&mut self, traced: &Traced) {
        for template in &traced.trace.templates {
            let TemplateTrace { file, log, .. } = &**template;
            self.add_names(template);
            for path in log.wholes() {
                self.as_a_whole.entry(path.clone()).or_default().insert(*file);
            }
            self.add_near_fields(template, &traced.program);
        }
    }

    /// Only what it read by name, went through or printed.
    pub fn add_names(&mut self, TemplateTrace { file, log, .. }: &TemplateTrace) {
        for read in &log.reads {
            self.by_name.entry(read.path.clone()).or_default().insert(*file);
        }
        self.ranged_over
            .extend(log.uses.iter().filter(|used| used.by == "range").map(|used| used.path.clone()));
        self.printed.extend(log.uses.iter().filter(|used| used.is_printing()).map(|used| used.path.clone()));
    }

    pub fn has(&self, path: &FieldPath) -> bool {
        self.by_name.contains_key(path)
    }

    /// Takes over what the other read by name.
    pub fn absorb(&mut self, other: &Self) {
        for (path, templates) in &other.by_name {
            self.by_name.entry(path.clone()).or_default().extend(templates);
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.by_name.keys().map(AsRef::as_ref)
    }

    /// What was read inside a value.
    pub fn inside<'a>(&'a self, path: &'a FieldPath) -> impl Iterator<Item = &'a FieldPath> {
        let after = (std::ops::Bound::Excluded(path), std::ops::Bound::Unbounded);
        let later = self.by_name.range::<FieldPath, _>(after).map(|(inner, _)| &**inner);
        later.take_while(|inner| inner.starts_with(path))
    }

    /// The templates whose text may change when the value is set.
    pub fn readers(&self, path: &FieldPath) -> Templates {
        let wholes = path.prefixes().filter_map(|outer| self.as_a_whole.get(&outer));
        wholes.chain(self.by_name.get(path)).flatten().copied().collect()
    }

    fn add_near_fields(&mut self, template: &TemplateTrace, program: &Program) {
        let mut nesting = Nesting::default();
        for (line, text) in template.lines.iter().zip(template.text.split('\n')) {
            nesting.enter(text, field_on(text));
            if let Some(field) = nesting.open().flatten().next() {
                line.values.iter().for_each(|path| self.add_near(path, field));
            }
        }
        for branch in template.log.branches.iter().filter(|branch| !branch.taken) {
            let (file, outline) = program.statement(branch.statement);
            let beside = outline.lines.first().into_iter().flat_map(|line| [*line, line + 1, line - 1]);
            if let Some(field) = beside.filter_map(|line| program.file(file).line(line)).find_map(field_on) {
                branch.decided_by.iter().for_each(|path| self.add_near(path, field));
            }
        }
    }

    fn add_near(&mut self, path: &ValuePath, field: &'static str) {
        self.near_fields.entry(path.clone()).or_insert(field);
    }
}

/// The scheduling field whose key a line prints.
fn field_on(line: &str) -> Option<&'static str> {
    let (before, _) = line.split_once(':')?;
    field::with_key(before.rsplit([' ', '}']).next()?)
}
