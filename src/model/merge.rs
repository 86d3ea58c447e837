//! Makes one report of several: of the targets of a run, or of its shards.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::report::{Report, Shard, Verdict};
use crate::support::some_of;

impl Report {
    /// Says that all its entries are about this chart.
    pub fn name_chart(&mut self, name: &str) {
        macro_rules! in_each {
            ($($list:ident),*) => {$(self.$list.iter_mut().for_each(|entry| name.clone_into(&mut entry.chart));)*};
        }
        in_each!(cells, changes, findings, proofs, not_covered, masked, raw, wiring, placements);
    }

    /// Adds the entries of another part of the run.
    pub fn absorb(&mut self, part: Self) {
        for chart in part.charts {
            match self.charts.iter_mut().find(|known| known.name == chart.name) {
                Some(known) => {
                    known.coverage = known.coverage.take().or(chart.coverage);
                    known.workloads.extend(chart.workloads);
                    known.identical = known.identical.or(chart.identical);
                    known.changed_lines += chart.changed_lines;
                    known.exercised_lines += chart.exercised_lines;
                }
                None => self.charts.push(chart),
            }
        }
        self.summary.helm_runs += part.summary.helm_runs;
        self.commits.extend(part.commits);
        self.cells.extend(part.cells);
        self.changes.extend(part.changes);
        self.findings.extend(part.findings);
        self.proofs.extend(part.proofs);
        self.wiring.extend(part.wiring);
        self.placements.extend(part.placements);
        self.masked.extend(part.masked);
        self.not_covered.extend(part.not_covered);
        self.raw.extend(part.raw);
        self.tools.extend(part.tools);
    }

    /// The report that one run would have given. Every shard must be there, once.
    pub fn merge(mut parts: Vec<Self>) -> Result<Self> {
        check_shards(&parts)?;
        parts.sort_by_key(|part| part.shard.as_ref().map(|shard| shard.index));
        let (mut whole, mut incomplete) = (Self::default(), Vec::new());
        for mut part in parts {
            if part.shard.is_none() {
                if let Some(chart) = part.charts.iter().find(|chart| whole.chart(&chart.name).is_some()) {
                    bail!("two of the reports cover {}, and they are not shards of one run", chart.name);
                }
                let offset = whole.cells.iter().map(|cell| cell.position + 1).max().unwrap_or(0);
                part.cells.iter_mut().for_each(|cell| cell.position += offset);
                incomplete.append(&mut part.incomplete);
            }
            whole.command.clone_from(&part.command);
            whole.absorb(part);
        }
        whole.conclude();
        // The whole is judged by the last part's command, which may ask for less than an earlier part's did.
        if whole.verdict == Verdict::Pass && !incomplete.is_empty() {
            (whole.verdict, whole.incomplete) = (Verdict::Fail, incomplete);
        }
        Ok(whole)
    }
}

fn check_shards(parts: &[Report]) -> Result<()> {
    let shards: Vec<&Shard> = parts.iter().filter_map(|part| part.shard.as_ref()).collect();
    let Some(first) = shards.first() else { return Ok(()) };
    ensure!(
        shards.len() == parts.len()
            && shards.iter().all(|shard| (shard.count, &shard.plan) == (first.count, &first.plan)),
        "the reports are not shards of one run: their charts, commits, settings, cells or number of shards \
         differ"
    );
    let given: BTreeSet<usize> = shards.iter().map(|shard| shard.index).collect();
    let missing = (1..=first.count).filter(|index| !given.contains(index));
    let missing: Vec<String> = missing.take(1000).map(|index| format!("{index}/{}", first.count)).collect();
    ensure!(
        missing.is_empty(),
        "missing shard {}; a report without it would prove too little",
        some_of(&missing, 8)
    );
    ensure!(given.len() == shards.len(), "a shard is given twice");
    Ok(())
}
