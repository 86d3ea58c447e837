//! Finds the templates that no cell renders, and what switches each off.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::manifest::{FieldPath, is_set};
use crate::model::{Detail, Finding, Rule};
use crate::render::Traced;
use crate::sources::Chart;
use crate::support::some_of;
use crate::template::{File, Graph};

/// What a resource begins with. A separator alone is how a list such as `extraObjects` is printed.
const RESOURCE_KEYS: [&str; 3] = ["kind:", "apiVersion:", "---"];

/// How many templates can give a resource, and a finding for each that did not. Those of remote
/// subcharts are not the author's to cover. `first` is a cell's detailed trace.
pub fn uncovered(
    chart: &Chart,
    graph: &Graph,
    first: Option<&Traced>,
    rendered: &HashSet<&str>,
) -> (usize, Vec<Finding>) {
    let counts = |(number, file): &(u32, &File)| {
        let gives_resources =
            || rendered.contains(&*file.name) || !file.is_notes() && graph.prints(*number, &RESOURCE_KEYS);
        file.is_run() && gives_resources() && chart.template_file(&file.name).is_some()
    };
    let counted: Vec<_> = graph.program.files().filter(counts).collect();
    let finding = |(number, file): &(u32, &File)| {
        let mut guards = first.map(|first| guards(graph, first, *number)).unwrap_or_default();
        // The switches that are off by default come first.
        let is_off = |path: &&FieldPath| !path.get(chart.defaults()).is_some_and(is_set);
        if guards.iter().any(is_off) {
            guards.retain(is_off);
        }
        let names = Vec::from_iter(guards.iter().map(ToString::to_string).collect::<IndexSet<_>>());
        let hint = if names.is_empty() {
            String::new()
        } else {
            format!("; it seems to be guarded by {}", some_of(&names, 4))
        };
        let detail = graph.has_pod(*number).then_some(Detail::MakesPods);
        let what = if detail.is_some() { "pod template" } else { "template" };
        let finding = Finding::new(Rule::UncoveredTemplate, format!("no cell renders this {what}{hint}"));
        Finding { detail, value: names.first().cloned(), ..finding.in_template(&file.name) }
    };
    (counted.len(), counted.iter().filter(|(_, file)| !rendered.contains(&*file.name)).map(finding).collect())
}

/// The values that turned the template away from its resources, or that switch its subchart off.
fn guards<'a>(graph: &Graph, traced: &'a Traced, file: u32) -> Vec<&'a FieldPath> {
    let Some(template) = traced.trace.template(file) else {
        let scope = FieldPath::of(&graph.program.parts[graph.program.file(file).part].scope);
        let switches = traced.trace.switches.iter().map(AsRef::as_ref);
        return switches.filter(|path: &&FieldPath| path.starts_with(&scope)).collect();
    };
    let mut goals = graph.reached_from(file);
    goals.retain(|statement| graph.is_printing(*statement, &RESOURCE_KEYS));
    let (way, _) = graph.way_to(&goals);
    let in_the_way =
        template.log.branches.iter().filter(|branch| way.contains(&(branch.statement, !branch.taken)));
    in_the_way.flat_map(|branch| &branch.decided_by).map(AsRef::as_ref).collect()
}
