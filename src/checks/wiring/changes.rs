//! Compares the wiring of the two sides.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::judge::{finding, wire_field};
use super::probe::Probed;
use super::scheduling_values::SchedulingValue;
use super::traces::{Prober, Site, Trace};
use crate::diff::pair::pair;
use crate::model::{Finding, Rule, Severity};

/// One case on both sides.
pub struct ProbedSides<'a> {
    probers: [&'a Prober<'a>; 2],
    /// The head's name for each resource of the baseline that is still there.
    kept: BTreeMap<Site, Site>,
}

/// What the tracer finds is looked for again with helm.
fn confirmed(find: impl Fn(bool) -> Result<Vec<Finding>>) -> Result<Vec<Finding>> {
    if find(false)?.is_empty() { Ok(Vec::new()) } else { find(true) }
}

impl<'a> ProbedSides<'a> {
    pub fn new(probers: [&'a Prober<'a>; 2], namespace: &str) -> Self {
        let pairs = pair(&probers[0].plain.resources, &probers[1].plain.resources, namespace);
        Self {
            probers,
            kept: pairs.into_iter().filter_map(|(old, new)| Some((Site::of(old?), Site::of(new?)))).collect(),
        }
    }

    /// The baseline's landings on resources that are still there, under the head's names.
    fn carried(&self, trace: &Trace) -> BTreeSet<(Site, String)> {
        trace
            .landings
            .iter()
            .filter_map(|(site, field)| Some((self.kept.get(site)?.clone(), field.clone())))
            .collect()
    }

    /// What a value reaches on the baseline only, with nothing else set, in the shape that the
    /// baseline's users write.
    fn lost(&self, scheduling_value: &SchedulingValue) -> Result<Vec<Finding>> {
        confirmed(|by_helm| self.lost_by(scheduling_value, by_helm))
    }

    fn lost_by(&self, scheduling_value: &SchedulingValue, by_helm: bool) -> Result<Vec<Finding>> {
        let Some(scheduling_value) = self.probers[0].in_accepted_shape(scheduling_value)? else {
            return Ok(Vec::new());
        };
        let (before, after) = (
            self.probers[0].alone(&scheduling_value, by_helm)?,
            self.probers[1].alone(&scheduling_value, by_helm)?,
        );
        let lose = |(site, landed): (Site, String)| {
            let field = if after.landings.iter().any(|(still, _)| *still == site) {
                &landed
            } else {
                wire_field(&scheduling_value, &landed)
            };
            let now = after.refusal.as_ref().map_or_else(
                || "now it does not".to_owned(),
                |refusal| format!("now the chart does not render with it set: {refusal}"),
            );
            finding(
                Rule::LostWiring,
                Severity::Error,
                Some(&site),
                Some(&scheduling_value.name),
                field,
                format!("{} set its {field} on the baseline; {now}", scheduling_value.name),
            )
        };
        Ok(self
            .carried(&before)
            .into_iter()
            .filter(|landing| !after.landings.contains(landing))
            .map(lose)
            .collect())
    }

    /// Lost and new wires, from a full probe of each side.
    pub fn value_by_value(
        &self,
        scheduling_values: [&[SchedulingValue]; 2],
        probed: [&Probed; 2],
    ) -> Result<Vec<Finding>> {
        let nothing = Trace::default();
        let traces = |scheduling_value: &SchedulingValue| {
            probed.map(|side| side.traces.get(&scheduling_value.name).unwrap_or(&nothing))
        };
        let is_suspect = |scheduling_value: &&SchedulingValue| {
            let keeps_shape = scheduling_values[1]
                .iter()
                .any(|other| other.name == scheduling_value.name && other.shapes == scheduling_value.shapes);
            let (before, after) =
                (self.carried(traces(scheduling_value)[0]), &traces(scheduling_value)[1].landings);
            !(before.is_empty() || keeps_shape && before.is_subset(after))
        };
        let mut findings = scheduling_values[0]
            .par_iter()
            .filter(is_suspect)
            .map(|scheduling_value| self.lost(scheduling_value))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let remaining: BTreeSet<&Site> = self.kept.values().collect();
        for scheduling_value in scheduling_values[1] {
            let [before, after] = traces(scheduling_value);
            for (site, landed) in
                after.landings.difference(&self.carried(before)).filter(|(site, _)| remaining.contains(site))
            {
                let field = wire_field(scheduling_value, landed);
                findings.push(finding(
                    Rule::NewWiring,
                    Severity::Note,
                    Some(site),
                    Some(&scheduling_value.name),
                    field,
                    format!("{} now sets its {field}", scheduling_value.name),
                ));
            }
        }
        Ok(findings)
    }

    /// Sets the baseline's values all at once, and compares what they become. One render a side
    /// is cheap enough for every case, and shows a value that is rewritten or newly outranked.
    /// `known` are the markers that reach each resource on the baseline.
    pub fn all_at_once(
        &self,
        scheduling_values: &[&SchedulingValue],
        known: &BTreeSet<(Site, String)>,
    ) -> Result<Vec<Finding>> {
        confirmed(|by_helm| self.all_at_once_by(scheduling_values, known, by_helm))
    }

    fn all_at_once_by(
        &self,
        scheduling_values: &[&SchedulingValue],
        known: &BTreeSet<(Site, String)>,
        by_helm: bool,
    ) -> Result<Vec<Finding>> {
        let (before, after) = rayon::join(
            || self.probers[0].pieces(scheduling_values, by_helm),
            || self.probers[1].pieces(scheduling_values, by_helm),
        );
        let (Some(before), after) = (before?, after?) else { return Ok(Vec::new()) };
        let mut suspects: BTreeMap<&String, BTreeSet<(&Site, &Site, &String)>> = BTreeMap::new();
        for piece in &before {
            let Some(site) = self.kept.get(&piece.site) else { continue };
            if after.as_ref().is_none_or(|after| !after.contains(&piece.on(site))) {
                suspects.entry(&piece.marker).or_default().insert((&piece.site, site, &piece.field));
            }
        }
        let judge = |scheduling_value: &&SchedulingValue| {
            let Some(places) = suspects.get(&scheduling_value.marker()) else { return Ok(Vec::new()) };
            let mut findings = self.lost(scheduling_value)?;
            for (old_site, site, landed) in places.iter().filter(|_| after.is_some()) {
                // A value that newly reaches the resource may rightly take a general one's place.
                let mut there =
                    after.iter().flatten().filter(|piece| piece.site == **site && piece.field == **landed);
                let is_replaced = there.any(|piece| {
                    piece.marker != scheduling_value.marker()
                        && !known.contains(&((*old_site).clone(), piece.marker.clone()))
                });
                let field = wire_field(scheduling_value, landed);
                if !is_replaced && !findings.iter().any(|found| found.resource == site.resource) {
                    let message = format!(
                        "{} no longer gives it the {field} that it gave on the baseline: \
                         it is rewritten, outranked by another value, or missing from one of its pods",
                        scheduling_value.name
                    );
                    findings.push(finding(
                        Rule::LostWiring,
                        Severity::Error,
                        Some(site),
                        Some(&scheduling_value.name),
                        field,
                        message,
                    ));
                }
            }
            Ok(findings)
        };
        Ok(scheduling_values.par_iter().map(judge).collect::<Result<Vec<_>>>()?.concat())
    }
}
