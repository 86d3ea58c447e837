//! Finds the templates that no cell renders, and what switches each off.

use std::collections::HashSet;

use crate::manifest::{FieldPath, is_set};
use crate::model::{Detail, Finding, Rule};
use crate::proof::Prints;
use crate::render::Traces;
use crate::sources::Chart;
use crate::support::some_of;

/// A finding for each template that can give a resource and did not. Those of remote subcharts are not the author's
/// to cover.
pub fn uncovered(chart: &Chart, traces: &Traces, rendered: &HashSet<&str>) -> Vec<Finding> {
    let (survey, program) = (traces.survey(chart), traces.program(chart));
    let finding = |name: &str, Prints { has_pod, switches, .. }: &Prints| {
        // The switches that are off by default come first.
        let is_off = |path: &&FieldPath| !path.get(chart.defaults()).is_some_and(is_set);
        let wanted = switches.iter().filter(|path| is_off(path) || !switches.iter().any(|one| is_off(&one)));
        let names = Vec::from_iter(wanted.map(ToString::to_string));
        let hint = if names.is_empty() {
            String::new()
        } else {
            format!("; it seems to be guarded by {}", some_of(&names, 4))
        };
        let what = if *has_pod { "pod template" } else { "template" };
        let finding = Finding::new(Rule::UncoveredTemplate, format!("no cell renders this {what}{hint}"));
        Finding {
            detail: has_pod.then_some(Detail::MakesPods),
            value: names.first().cloned(),
            ..finding.in_template(name)
        }
    };
    let idle = program
        .files()
        .filter(|(_, file)| !rendered.contains(&*file.name) && chart.template_file(&file.name).is_some());
    idle.filter_map(|(number, file)| Some(finding(&file.name, survey.templates.get(&number)?))).collect()
}
