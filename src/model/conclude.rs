//! Puts a report in order and reaches its verdict. Merged shards go the same way as one run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::*;
use crate::support::some_of;

impl Report {
    pub fn chart(&self, name: &str) -> Option<&ChartRecord> {
        self.charts.iter().find(|chart| chart.name == name)
    }

    /// Whether the finding fails the run.
    pub fn fails(&self, finding: &Finding) -> bool {
        let excused = finding.preexisting && self.chart(&finding.chart).is_some_and(|chart| chart.new_only);
        finding.severity == Severity::Error && !finding.accepted && !excused
    }

    /// Whether it is a lost wire, and a failing change with a witness says all that it does.
    pub fn is_said_by_a_change(&self, finding: &Finding) -> bool {
        let mut witnessed = self.changes.iter().filter(|change| change.witness.is_some() && change.fails());
        finding.rule == Rule::LostWiring
            && witnessed.any(|change| {
                change.chart == finding.chart && finding.is_lost_wire_of(&change.resource, &change.path)
            })
    }

    pub fn text_diff_fails(&self, diff: &TextDiff) -> bool {
        self.chart(&diff.chart).is_some_and(|chart| chart.fail_on.contains(&Class::Other))
    }

    /// Says each thing once, sorts so that thread timing never shows, counts, and decides.
    pub fn conclude(&mut self) {
        self.schema = SCHEMA;
        self.cells.sort_by_key(|cell| cell.position);
        self.fold();
        self.summary = Summary {
            cells: self.cells.len(),
            compared: self.cells.iter().filter(|cell| cell.comparison == Comparison::Compared).count(),
            helm_runs: self.summary.helm_runs,
            changes: self.changes.len(),
            scheduling_changes: self
                .changes
                .iter()
                .filter(|change| change.class == Class::Scheduling)
                .count(),
            errors: self.findings.iter().filter(|finding| finding.severity == Severity::Error).count(),
            warnings: self.findings.iter().filter(|finding| finding.severity == Severity::Warning).count(),
            validated: self.cells.iter().map(|cell| cell.validated).sum(),
            not_validated: self.cells.iter().map(|cell| cell.not_validated).sum(),
            changed_lines: self.charts.iter().map(|chart| chart.changed_lines).sum(),
            exercised_lines: self.charts.iter().map(|chart| chart.exercised_lines).sum(),
        };
        for at in 0..self.charts.len() {
            let chart = &self.charts[at];
            (self.charts[at].bump, self.charts[at].accept) =
                (self.bump_of(chart), self.accept_command(chart));
        }
        let failed = self.changes.iter().any(Change::fails)
            || self.findings.iter().any(|finding| self.fails(finding))
            || self.raw.iter().any(|diff| self.text_diff_fails(diff));
        // Another shard may hold the cells that this one lacks, so the merge judges that.
        let is_whole = self.shard.as_ref().is_none_or(|shard| shard.count == 1);
        self.incomplete = if failed || !is_whole { Vec::new() } else { self.reasons_nothing_is_proved() };
        self.verdict = if failed || !self.incomplete.is_empty() { Verdict::Fail } else { Verdict::Pass };
    }

    fn accept_command(&self, chart: &ChartRecord) -> Option<String> {
        let is_gated = self.changes.iter().any(|change| change.chart == chart.name && change.fails())
            || self
                .findings
                .iter()
                .any(|one| one.chart == chart.name && self.fails(one) && one.is_acceptable());
        let arguments = chart.arguments_to_write().replace(" --raw", "");
        let has_baseline = chart.base.as_ref().is_some_and(|base| base.commit.is_some());
        (is_gated && has_baseline).then(|| format!("chartproof accept {arguments} --reason 'WHY'"))
    }

    fn reasons_nothing_is_proved(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        // A release may have been removed, or have a finding that says why it is empty.
        let sources = || self.charts.iter().filter(|chart| chart.deployed_by.is_none());
        for chart in sources() {
            let cells = || self.cells.iter().filter(|cell| cell.chart == chart.name);
            if cells().any(|cell| cell.comparison != Comparison::MustFail)
                && cells().all(|cell| cell.resources == 0)
            {
                reasons.push(match self.charts.len() {
                    1 => "no cell has any resource, so nothing was checked".to_owned(),
                    _ => format!("no cell of {} has any resource, so it was not checked; give it a case that renders one", chart.name),
                });
            }
        }
        let compares = matches!(self.command.as_str(), "check" | "diff");
        for chart in sources().filter(|chart| compares && chart.baseline == BaselineState::Present) {
            let mut cells = self.cells.iter().filter(|cell| cell.chart == chart.name);
            if !cells.any(|cell| matches!(cell.comparison, Comparison::Compared | Comparison::BaselineFails))
            {
                reasons.push(format!(
                    "the baseline has {}, but no cell was compared with it: each is new, must fail or has `compare: false`. \
                     Pass --no-base to check without comparing",
                    chart.name
                ));
            }
        }
        reasons
    }

    fn fold(&mut self) {
        let positions: HashMap<(&str, &str), usize> =
            self.cells.iter().map(|cell| ((&*cell.chart, &*cell.id), cell.position)).collect();
        let order = |chart: &str, cells: &mut Vec<String>| {
            cells.sort_by_cached_key(|id| positions.get(&(chart, id.as_str())).copied());
            cells.dedup();
        };
        let first = |chart: &str, cells: &[String]| {
            cells.first().and_then(|id| positions.get(&(chart, id.as_str())).copied())
        };

        let mut consequences: HashMap<Change, BTreeSet<String>> = HashMap::new();
        let bare = |change: &Change| Change {
            cells: Vec::new(),
            consequences: Vec::new(),
            source: None,
            ..change.clone()
        };
        for change in self.changes.iter_mut().filter(|change| !change.consequences.is_empty()) {
            consequences.entry(bare(change)).or_default().extend(std::mem::take(&mut change.consequences));
        }
        join(&mut self.changes, |change| (&mut change.cells, Some(&mut change.source)));
        for change in &mut self.changes {
            order(&change.chart, &mut change.cells);
            if change.class == Class::Scheduling {
                change.consequences.extend(consequences.remove(&bare(change)).unwrap_or_default());
            }
        }
        self.changes.sort_by_cached_key(|c| {
            let place = (c.class, c.chart.clone(), c.resource.clone(), c.namespace.clone(), c.path.clone());
            let values = format!("{}{}{}", c.before, c.after, c.template);
            (place, first(&c.chart, &c.cells), c.op, c.upgrade, values)
        });

        join(&mut self.findings, |finding| (&mut finding.cells, Some(&mut finding.source)));
        self.findings.iter_mut().for_each(|finding| order(&finding.chart, &mut finding.cells));
        self.findings.sort_by_cached_key(|f| {
            let kind = (f.severity, f.chart.clone(), f.rule, !f.message.contains(Finding::POD_TEMPLATE));
            let place = (f.resource.clone(), f.template.clone(), f.path.clone());
            (
                kind,
                place,
                first(&f.chart, &f.cells),
                f.message.clone(),
                f.preexisting,
                f.line,
                f.source.clone(),
            )
        });

        join(&mut self.placements, |placement| (&mut placement.cells, None));
        self.placements.iter_mut().for_each(|placement| order(&placement.chart, &mut placement.cells));
        self.placements.sort_by_cached_key(|p| {
            let place = (p.chart.clone(), p.cluster.clone(), p.resource.clone());
            (place, first(&p.chart, &p.cells), p.reason.clone())
        });

        join(&mut self.raw, |diff| (&mut diff.cells, None));
        self.raw.iter_mut().for_each(|diff| order(&diff.chart, &mut diff.cells));
        self.raw.sort_by_cached_key(|diff| (first(&diff.chart, &diff.cells), diff.diff.clone()));

        self.wiring.sort();
        self.masked.sort();
        self.masked.dedup();
        let mut gaps: BTreeMap<(String, String), BTreeSet<String>> = BTreeMap::new();
        for gap in self.not_covered.drain(..) {
            gaps.entry((gap.chart, gap.message)).or_default().extend(gap.subjects);
        }
        let gap = |((chart, message), subjects)| Gap { chart, message, subjects: Vec::from_iter(subjects) };
        self.not_covered = gaps.into_iter().map(gap).collect();
    }

    /// Says that all its entries are about this chart.
    pub fn name_chart(&mut self, name: &str) {
        macro_rules! in_each {
            ($($list:ident),*) => {$(self.$list.iter_mut().for_each(|entry| name.clone_into(&mut entry.chart));)*};
        }
        in_each!(cells, changes, findings, not_covered, masked, raw, wiring, placements);
    }

    /// Adds the entries of another part of the run.
    pub fn absorb(&mut self, part: Self) {
        for chart in part.charts {
            match self.charts.iter_mut().find(|known| known.name == chart.name) {
                Some(known) => {
                    known.coverage = known.coverage.take().or(chart.coverage);
                    known.workloads.extend(chart.workloads);
                    known.changed_lines += chart.changed_lines;
                    known.exercised_lines += chart.exercised_lines;
                }
                None => self.charts.push(chart),
            }
        }
        self.summary.helm_runs += part.summary.helm_runs;
        self.cells.extend(part.cells);
        self.changes.extend(part.changes);
        self.findings.extend(part.findings);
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
        let mut whole = Self::default();
        for mut part in parts {
            if part.shard.is_none() {
                if let Some(chart) = part.charts.iter().find(|chart| whole.chart(&chart.name).is_some()) {
                    bail!("two of the reports cover {}, and they are not shards of one run", chart.name);
                }
                let offset = whole.cells.iter().map(|cell| cell.position + 1).max().unwrap_or(0);
                part.cells.iter_mut().for_each(|cell| cell.position += offset);
            }
            whole.command.clone_from(&part.command);
            whole.absorb(part);
        }
        whole.conclude();
        Ok(whole)
    }
}

fn check_shards(parts: &[Report]) -> Result<()> {
    let shards: Vec<&Shard> = parts.iter().filter_map(|part| part.shard.as_ref()).collect();
    let Some(first) = shards.first() else { return Ok(()) };
    ensure!(
        shards.len() == parts.len()
            && shards.iter().all(|shard| (shard.count, &shard.plan) == (first.count, &first.plan)),
        "the reports are not shards of one run: their charts, commits, settings, cells or number of shards differ"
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

type CellsAndSource<'a> = (&'a mut Vec<String>, Option<&'a mut Option<SourceLine>>);

/// Joins the entries that differ only in their cells and their source, of which the least stays.
fn join<T: Eq + Hash>(entries: &mut Vec<T>, parts: fn(&mut T) -> CellsAndSource) {
    let mut joined: IndexMap<T, (Vec<String>, Vec<SourceLine>)> = IndexMap::new();
    for mut entry in entries.drain(..) {
        let (cells, source) = parts(&mut entry);
        let (cells, source) = (std::mem::take(cells), source.and_then(Option::take));
        let all = joined.entry(entry).or_default();
        all.0.extend(cells);
        all.1.extend(source);
    }
    entries.extend(joined.into_iter().map(|(mut entry, (all, sources))| {
        let (cells, source) = parts(&mut entry);
        *cells = all;
        if let Some(source) = source {
            *source = sources.into_iter().min();
        }
        entry
    }));
}
