//! The rows of the tables that several formats show.

use std::collections::BTreeSet;

use crate::model::{ChartRecord, Report};

/// A heading row, then the body.
pub type Table = Vec<Vec<String>>;

/// Workloads against fields, each entry the values that feed it. Empty if nothing was probed.
pub fn wiring(report: &Report, chart: &ChartRecord) -> Table {
    let wires = || report.wiring.iter().filter(|wire| wire.chart == chart.name);
    let mut fields = Vec::from_iter(
        wires()
            .map(|wire| wire.field.as_str())
            .chain(["nodeSelector", "tolerations"])
            .collect::<BTreeSet<_>>(),
    );
    fields.sort_by_key(|field| (*field != "nodeSelector", *field != "tolerations"));
    let resources: BTreeSet<&String> = chart
        .workloads
        .iter()
        .map(|workload| &workload.resource)
        .chain(wires().flat_map(|wire| &wire.resources))
        .collect();
    if resources.is_empty() {
        return Table::new();
    }
    let entry = |resource: &String, field: &str| {
        let values: Vec<&str> = wires()
            .filter(|wire| wire.field == field && wire.resources.contains(resource))
            .map(|wire| wire.value.as_str())
            .collect();
        if values.is_empty() { "-".to_owned() } else { values.join(", ") }
    };
    let heading = ["workload"].iter().chain(&fields).map(|name| (*name).to_owned()).collect();
    let rows = resources.into_iter().map(|resource| {
        [resource.clone()].into_iter().chain(fields.iter().map(|field| entry(resource, field))).collect()
    });
    [heading].into_iter().chain(rows).collect()
}
