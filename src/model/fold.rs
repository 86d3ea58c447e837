//! Joins the entries of a report that say the same of different cells, and puts them in a fixed order.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use indexmap::IndexMap;

use super::change::{Change, Class, SourceLine};
use super::finding::{Detail, Finding};
use super::report::{Gap, Placement, Report, TextDiff};

impl Report {
    pub(super) fn fold(&mut self) {
        let positions = self.cells.iter().map(|cell| ((&*cell.chart, &*cell.id), cell.position));
        let order = CellOrder(positions.collect());
        fold_changes(&mut self.changes, &order);
        fold_findings(&mut self.findings, &order);
        fold_placements(&mut self.placements, &order);
        fold_text_diffs(&mut self.raw, &order);
        fold_gaps(&mut self.not_covered);
        self.wiring.sort();
        self.masked.sort();
        self.masked.dedup();
    }
}

/// Each cell's place in the run, by its chart and its id.
struct CellOrder<'a>(HashMap<(&'a str, &'a str), usize>);

impl CellOrder<'_> {
    fn position(&self, chart: &str, id: &str) -> Option<usize> {
        self.0.get(&(chart, id)).copied()
    }

    fn first(&self, chart: &str, cells: &[String]) -> Option<usize> {
        self.position(chart, cells.first()?)
    }

    fn sort(&self, chart: &str, cells: &mut Vec<String>) {
        cells.sort_by_cached_key(|id| self.position(chart, id));
        cells.dedup();
    }
}

fn fold_changes(changes: &mut Vec<Change>, order: &CellOrder) {
    // Cells may differ in what a change means for placement, and it is still one change.
    let mut consequences: HashMap<Change, BTreeSet<String>> = HashMap::new();
    let bare = |change: &Change| Change {
        cells: Vec::new(),
        consequences: Vec::new(),
        source: None,
        ..change.clone()
    };
    for change in changes.iter_mut().filter(|change| !change.consequences.is_empty()) {
        consequences.entry(bare(change)).or_default().extend(std::mem::take(&mut change.consequences));
    }
    join(changes, |change| (&mut change.cells, Some(&mut change.source)));
    for change in changes.iter_mut() {
        order.sort(&change.chart, &mut change.cells);
        if change.class == Class::Scheduling {
            change.consequences.extend(consequences.remove(&bare(change)).unwrap_or_default());
        }
    }
    changes.sort_by_cached_key(|c| {
        let place = (c.class, c.chart.clone(), c.resource.clone(), c.namespace.clone(), c.path.clone());
        let values = format!("{}{}{}", c.before, c.after, c.template);
        (place, order.first(&c.chart, &c.cells), c.op, c.upgrade, values)
    });
}

fn fold_findings(findings: &mut Vec<Finding>, order: &CellOrder) {
    join(findings, |finding| (&mut finding.cells, Some(&mut finding.source)));
    findings.iter_mut().for_each(|finding| order.sort(&finding.chart, &mut finding.cells));
    findings.sort_by_cached_key(|f| {
        let kind = (f.severity, f.chart.clone(), f.rule, f.detail != Some(Detail::MakesPods));
        let place = (f.resource.clone(), f.template.clone(), f.path.clone());
        let details = (f.message.clone(), f.preexisting, f.line, f.source.clone());
        (kind, place, order.first(&f.chart, &f.cells), details)
    });
    // Several witnesses may show one fault. The shortest stays.
    let fault = |f: &Finding| {
        let kind = f.resource.split('/').next().map(str::to_owned);
        (
            f.chart.clone(),
            f.rule,
            f.severity,
            f.accepted,
            f.template.clone(),
            kind,
            f.path.clone(),
            f.value.clone(),
        )
    };
    let size = |f: &Finding| {
        f.witness.as_ref().map(|witness| witness.values.to_string()).map(|text| (text.len(), text))
    };
    let mut shortest = HashMap::new();
    for (finding, own) in findings.iter().filter_map(|f| Some((f, size(f)?))) {
        shortest
            .entry(fault(finding))
            .and_modify(|known: &mut (usize, String)| *known = own.clone().min(known.clone()))
            .or_insert(own);
    }
    findings.retain(|f| size(f).is_none_or(|own| shortest[&fault(f)] == own));
}

fn fold_placements(placements: &mut Vec<Placement>, order: &CellOrder) {
    join(placements, |placement| (&mut placement.cells, None));
    placements.iter_mut().for_each(|placement| order.sort(&placement.chart, &mut placement.cells));
    placements.sort_by_cached_key(|p| {
        let place = (p.chart.clone(), p.cluster.clone(), p.resource.clone());
        (place, order.first(&p.chart, &p.cells), p.reason.clone())
    });
}

fn fold_text_diffs(diffs: &mut Vec<TextDiff>, order: &CellOrder) {
    join(diffs, |diff| (&mut diff.cells, None));
    diffs.iter_mut().for_each(|diff| order.sort(&diff.chart, &mut diff.cells));
    diffs.sort_by_cached_key(|diff| (order.first(&diff.chart, &diff.cells), diff.diff.clone()));
}

fn fold_gaps(gaps: &mut Vec<Gap>) {
    let mut joined: BTreeMap<(String, String), BTreeSet<String>> = BTreeMap::new();
    for gap in gaps.drain(..) {
        joined.entry((gap.chart, gap.message)).or_default().extend(gap.subjects);
    }
    for ((chart, message), subjects) in joined {
        gaps.push(Gap { chart, message, subjects: Vec::from_iter(subjects) });
    }
}

type CellsAndSource<'a> = (&'a mut Vec<String>, Option<&'a mut Option<SourceLine>>);

/// Joins the entries that differ only in their cells and their source, of which the least stays.
fn join<T: Eq + Hash>(entries: &mut Vec<T>, parts: fn(&mut T) -> CellsAndSource) {
    let mut joined: IndexMap<T, (Vec<String>, Vec<SourceLine>)> = IndexMap::new();
    for mut entry in entries.drain(..) {
        let (cells, source) = parts(&mut entry);
        let cells = std::mem::take(cells);
        let source = source.and_then(Option::take);
        let (all_cells, all_sources) = joined.entry(entry).or_default();
        all_cells.extend(cells);
        all_sources.extend(source);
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
