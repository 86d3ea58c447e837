//! The part of the baseline's wiring that says whether the head's findings are old.

use std::collections::BTreeSet;

use super::landings::Site;
use crate::model::Finding;
use crate::values::catalog::scheduling_values::SchedulingValue;

pub struct Part {
    /// Every value is followed in these.
    templates: BTreeSet<String>,
    /// These are followed in every template.
    values: BTreeSet<String>,
}

impl Part {
    /// `taken` has each of the head's workloads with each field that a value sets there. `None` if there is no finding.
    pub fn about(findings: &[Finding], taken: &[(&Site, &str)]) -> Option<Self> {
        let (of_values, of_sites): (Vec<_>, Vec<_>) =
            findings.iter().partition(|one| one.template.is_empty());
        // A field is missed only if some workload takes it.
        let taking = of_sites.iter().filter_map(|finding| {
            let found = taken.iter().find(|(_, field)| Some(*field) == finding.field.as_deref());
            found.map(|(site, _)| &site.template)
        });
        let templates = of_sites.iter().map(|one| &one.template).chain(taking).cloned().collect();
        let values = of_values.iter().filter_map(|one| one.value.clone()).collect();
        (!findings.is_empty()).then_some(Self { templates, values })
    }

    pub fn has(&self, value: &SchedulingValue, template: &str) -> bool {
        self.templates.contains(template) || self.has_whole(&value.name)
    }

    pub fn has_whole(&self, value: &str) -> bool {
        self.values.contains(value)
    }

    /// Whether the whole wiring would have the finding too.
    pub fn decides(&self, finding: &Finding) -> bool {
        self.templates.contains(&finding.template)
            || finding.template.is_empty() && finding.value.as_ref().is_some_and(|name| self.has_whole(name))
    }
}
