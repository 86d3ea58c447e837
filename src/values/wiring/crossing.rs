//! Finds a workload that takes another component's value in place of its own.

use super::judge::Wiring;
use super::landings::{Flow, Site};
use crate::values::catalog::field::{self, squashed};
use crate::values::catalog::scheduling_values::SchedulingValue;

/// Keys that group values without naming a component.
const GENERIC_KEYS: [&str; 10] = [
    "pod",
    "deployment",
    "statefulset",
    "daemonset",
    "spec",
    "config",
    "jobconfig",
    "scheduling",
    "template",
    "podspec",
];

impl Wiring<'_> {
    /// The site's own value for the field, if it takes another component's instead. Components may
    /// share, so a value with no workload of its own, or a workload with no value of its own, is no fault.
    pub fn passed_over(&self, taken: &SchedulingValue, site: &Site) -> Option<&SchedulingValue> {
        let has_other_home =
            || self.workloads.iter().any(|other| other != site && self.is_named_after(other, taken));
        if taken.is_general() || self.is_named_after(site, taken) || !has_other_home() {
            return None;
        }
        let is_kin = |own: &SchedulingValue| {
            own.component().starts_with(&taken.component()) || taken.component().starts_with(&own.component())
        };
        let is_own = |own: &SchedulingValue| {
            own.is_declared()
                && field::overlap(own.field, taken.field)
                && !is_kin(own)
                && self.is_named_after(site, own)
        };
        let own: Vec<_> = self.flows.values().filter(|(own, _)| is_own(own)).collect();
        let reaches = |(own, flow): &&(SchedulingValue, Flow)| {
            own.shapes.is_empty() || flow.refusal.is_some() || flow.reaches(site)
        };
        own.first().filter(|_| !own.iter().any(reaches)).map(|(own, _)| own)
    }

    fn is_named_after(&self, site: &Site, value: &SchedulingValue) -> bool {
        let mut keys = value.component().into_iter().map(squashed);
        let Some(name) = keys.rfind(|key| !GENERIC_KEYS.contains(&key.as_str())) else { return false };
        let resource = site.resource.split_once('/').map_or("", |(_, name)| name);
        // The names of the release and the chart say nothing about a component.
        let resource = [self.chart.release.name.as_str(), self.chart.chart.name()]
            .iter()
            .fold(resource, |rest, common| rest.strip_prefix(&format!("{common}-")).unwrap_or(rest));
        let template =
            site.template.split_once('/').map_or("", |(_, inside)| inside).replace("templates/", "");
        !value.is_general() && [resource, &template].iter().any(|text| squashed(text).contains(&name))
    }
}
