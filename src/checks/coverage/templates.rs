//! Finds the templates that no cell renders.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use crate::checks::wiring::references::References;
use crate::manifest::{Lenient, is_set, lookup};
use crate::model::{Coverage, Finding, Rule};
use crate::sources::Chart;
use crate::support::some_of;

/// Templates of remote subcharts are not the author's to cover, so they do not count.
pub fn uncovered(
    chart: &Chart,
    references: &BTreeMap<String, References>,
    defaults: &Value,
    rendered: &HashSet<&str>,
) -> (Coverage, Vec<Finding>) {
    let counts = |(name, found): &(&String, &References)| {
        (found.gives_resources || rendered.contains(name.as_str())) && chart.template_file(name).is_some()
    };
    let counted: Vec<_> = references.iter().filter(counts).collect();
    let finding = |(name, found): &(&String, &References)| {
        let guards =
            chart.part_of(name).map(|(part, _)| subchart_conditions(chart, &part.scope)).unwrap_or_default();
        let mut guards: Vec<&Vec<String>> = guards.iter().chain(&found.guards).collect();
        // The switches that are off by default come first.
        guards.retain(|path| {
            !found.guards.iter().any(|longer| longer.len() > path.len() && longer.starts_with(path))
        });
        if guards.iter().any(|path| !is_set(lookup(defaults, path))) {
            guards.retain(|path| !is_set(lookup(defaults, path)));
        }
        let names: Vec<String> =
            Vec::from_iter(guards.iter().map(|path| path.join(".")).collect::<IndexSet<_>>());
        let hint = if names.is_empty() {
            String::new()
        } else {
            format!("; it seems to be guarded by {}", some_of(&names, 4))
        };
        let message = format!(
            "no cell renders this {}{hint}",
            if found.has_pod { Finding::POD_TEMPLATE } else { "template" }
        );
        Finding {
            value: names.first().cloned(),
            ..Finding::warning(Rule::UncoveredTemplate, message).in_template(name)
        }
    };
    let findings: Vec<Finding> =
        counted.iter().filter(|(name, _)| !rendered.contains(name.as_str())).map(finding).collect();
    (Coverage { templates: counted.len(), rendered: counted.len() - findings.len() }, findings)
}

/// The `condition` of the dependency whose values lie at `scope`.
fn subchart_conditions(chart: &Chart, scope: &[String]) -> Vec<Vec<String>> {
    let Some((alias, above)) = scope.split_last() else { return Vec::new() };
    let declared = chart
        .parts
        .iter()
        .filter(|part| part.scope == above)
        .flat_map(|parent| parent.metadata["dependencies"].items());
    let conditions = declared
        .filter(|dependency| dependency.get("alias").unwrap_or(&dependency["name"]) == alias)
        .filter_map(|dependency| dependency["condition"].as_str()?.split(',').next());
    conditions
        .map(|condition| above.iter().cloned().chain(condition.split('.').map(str::to_owned)).collect())
        .collect()
}
