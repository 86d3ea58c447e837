//! Leaves one entry for one cause, where several rules see it.

use std::collections::BTreeSet;

use super::{Class, Detail, Finding, Report, Rule, Severity, Witness};
use crate::manifest::FieldPath;

impl Report {
    pub(super) fn say_causes_once(&mut self) {
        self.join_missing_schemas();
        for at in 0..self.findings.len() {
            let own = self.findings[at].clone();
            let is_of_wiring =
                matches!(own.rule, Rule::DeadValue | Rule::UnreachedWorkload | Rule::CrossedValue);
            let said_by = match own.detail {
                // A file that still sets the value must be mended as well.
                _ if own.said_by.is_some() || own.preexisting || own.set_by.is_some() => None,
                Some(Detail::HadEffect) => self.explain_by_lost_value(&own),
                _ if is_of_wiring && own.severity == Severity::Warning => self.cause_of_wiring(&own),
                _ => None,
            };
            if let Some(other) = said_by {
                self.findings[at] = own.left_to(other);
            }
        }
    }

    /// Kinds that the baseline has too are named only if there are no others.
    fn join_missing_schemas(&mut self) {
        let is_joinable = |one: &mut Finding| !one.kinds.is_empty() && one.severity != Severity::Error;
        let mut all = Vec::from_iter(self.findings.extract_if(.., is_joinable));
        let has_new = all.iter().any(|one| !one.preexisting);
        all.retain(|one| one.preexisting != has_new);
        all.sort_by_cached_key(|one| {
            (one.chart.clone(), one.resource.clone(), one.template.clone(), one.source.clone())
        });
        let Some(first) = all.first() else { return };
        let kinds = BTreeSet::from_iter(all.iter().flat_map(|one| one.kinds.clone()));
        let Finding { kinds, message, .. } = Finding::missing_schemas(Vec::from_iter(kinds));
        let cells =
            all.iter().filter(|one| one.chart == first.chart).flat_map(|one| one.cells.clone()).collect();
        self.findings.push(Finding { kinds, message, cells, ..first.clone() });
    }

    /// Adds its message to the entries that fail or were accepted because the value has lost its effect, and names the first.
    fn explain_by_lost_value(&mut self, lost: &Finding) -> Option<String> {
        let value: FieldPath = lost.value.as_ref()?.parse().ok()?;
        // A witness has only the values that it needs.
        let needs_it = |witness: &Witness| value.get(&witness.values).is_some();
        // Where only one chart has stopped reading the value, the others may have changed for other reasons.
        let is_in_its_chart = |template: &str| {
            lost.only_in.as_ref().is_none_or(|chart| template.starts_with(&format!("{chart}/templates/")))
        };
        let mut first = None;
        for change in self
            .changes
            .iter_mut()
            .filter(|one| one.chart == lost.chart && one.gated && one.class == Class::Scheduling)
        {
            let is_in_its_field = || {
                is_in_field_of(&change.field(), lost)
                    && (lost.cells.is_empty() || lost.cells.iter().any(|id| change.cells.contains(id)))
            };
            if change.witness.as_ref().map_or_else(is_in_its_field, needs_it)
                && is_in_its_chart(&change.template)
            {
                change.consequences.push(lost.message.clone());
                first.get_or_insert(change.resource.clone());
            }
        }
        let errors = self.findings.iter_mut().filter(|one| {
            one.chart == lost.chart && one.severity == Severity::Error && one.rule != lost.rule
        });
        for error in errors.filter(|one| {
            one.witness.as_ref().is_some_and(needs_it)
                && !one.resource.is_empty()
                && is_in_its_chart(&one.template)
        }) {
            error.message += &format!(". {}", lost.message);
            first.get_or_insert(error.resource.clone());
        }
        first
    }

    /// A scheduling change to the same field of the workload, or else the loss of the value.
    fn cause_of_wiring(&self, own: &Finding) -> Option<String> {
        let mut changes =
            self.changes.iter().filter(|one| one.chart == own.chart && one.class == Class::Scheduling);
        let change = changes.find(|one| one.resource == own.resource && is_in_field_of(&one.field(), own));
        let is_lost = |one: &&Finding| {
            one.detail == Some(Detail::HadEffect) && (&one.chart, &one.value) == (&own.chart, &own.value)
        };
        change.map(|one| one.resource.clone()).or_else(|| self.findings.iter().find(is_lost)?.value.clone())
    }
}

/// Whether the path is in the scheduling field that the finding is about.
fn is_in_field_of(path: &FieldPath, finding: &Finding) -> bool {
    finding
        .field
        .as_ref()
        .and_then(|field| field.split('.').next())
        .is_some_and(|field| path.keys().contains(&field))
}
