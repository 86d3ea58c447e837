//! The rows of the tables that several formats show.

use std::collections::BTreeSet;

use super::wording;
use crate::model::{ChartRecord, Placement, Report};
use crate::support::{count, some_of};

/// A heading row, then the body.
pub type Table = Vec<Vec<String>>;

/// Workloads against fields, each entry the values that feed it. Empty if nothing was probed.
pub fn wiring(report: &Report, chart: &ChartRecord) -> Table {
    let wires = || report.wiring.iter().filter(|wire| wire.chart == chart.name);
    let wired = wires().map(|wire| wire.field.as_str());
    let mut fields = Vec::from_iter(wired.chain(["nodeSelector", "tolerations"]).collect::<BTreeSet<_>>());
    fields.sort_by_key(|field| (*field != "nodeSelector", *field != "tolerations", *field == "text"));
    let workloads = chart.workloads.iter().map(|workload| &workload.resource);
    let resources: BTreeSet<&String> = workloads.chain(wires().flat_map(|wire| &wire.resources)).collect();
    if resources.is_empty() {
        return Table::new();
    }
    let entry = |resource: &String, field: &str| {
        let feeding = wires().filter(|wire| wire.field == field && wire.resources.contains(resource));
        let values = Vec::from_iter(feeding.map(|wire| wire.value.as_str()));
        if values.is_empty() { "-".to_owned() } else { values.join(", ") }
    };
    let heading = ["workload"].iter().chain(&fields).map(|name| (*name).to_owned()).collect();
    let rows = resources.into_iter().map(|resource| {
        [resource.clone()].into_iter().chain(fields.iter().map(|field| entry(resource, field))).collect()
    });
    [heading].into_iter().chain(rows).collect()
}

/// Whether each workload fits on each cluster, and where.
pub fn placements(report: &Report, chart: &ChartRecord) -> Table {
    let row = |row: &Placement| {
        let fits = row.fits.map_or("undecided", |fits| if fits { "yes" } else { "NO" });
        let eligible = match row.eligible_nodes.len() {
            0 => "no node".to_owned(),
            nodes => format!("{} of {}", count(nodes, "node"), some_of(&row.eligible_pools, 4)),
        };
        let cells = wording::cells(report, &row.chart, &row.cells);
        vec![row.resource.clone(), row.cluster.clone(), fits.to_owned(), eligible, cells]
    };
    let rows: Table = report.placements.iter().filter(|row| row.chart == chart.name).map(row).collect();
    let heading = ["workload", "cluster", "fits", "eligible", "cells"].map(str::to_owned).to_vec();
    if rows.is_empty() { rows } else { [vec![heading], rows].concat() }
}

/// Workloads against node pools: where each may run, and whether all its pods fit.
pub fn pools(report: &Report, chart: &ChartRecord) -> Table {
    let rows: Vec<&Placement> = report.placements.iter().filter(|row| row.chart == chart.name).collect();
    let pools: BTreeSet<&String> = rows.iter().flat_map(|row| &row.eligible_pools).collect();
    let heading = ["workload", "cluster"].into_iter().chain(pools.iter().map(|pool| pool.as_str()));
    let heading = heading.chain(["fits", "cells"]).map(str::to_owned).collect();
    let line = |row: &&Placement| {
        let marks =
            pools.iter().map(|pool| if row.eligible_pools.contains(pool) { "yes" } else { "-" }.to_owned());
        let fits = if row.fits == Some(true) { "yes".to_owned() } else { row.reason.clone() };
        let last = [fits, wording::cells(report, &row.chart, &row.cells)];
        [row.resource.clone(), row.cluster.clone()].into_iter().chain(marks).chain(last).collect()
    };
    if rows.is_empty() { Table::new() } else { [heading].into_iter().chain(rows.iter().map(line)).collect() }
}
