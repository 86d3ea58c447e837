//! Compares the wiring of the two sides. Helm confirms each loss.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::case::{Case, Followed, Shaped};
use super::cases::sites;
use super::judge::{finding, wire_field};
use super::landings::{Flow, Piece, Site};
use crate::model::{Finding, Rule};
use crate::render::Traced;
use crate::support::Pair;
use crate::values::catalog::reads::Templates;
use crate::values::catalog::scheduling_values::{SchedulingValue, is_settable};

/// One case on both sides.
pub struct Sides<'a> {
    cases: Pair<&'a Case<'a>>,
    /// The templates that give resources which take scheduling values.
    templates: Pair<Templates>,
    /// The head's name for each resource of the baseline that is still there.
    kept: BTreeMap<Site, Site>,
}

/// What the tracer finds is looked for again with helm.
fn confirmed(find: impl Fn(bool) -> Result<Vec<Finding>>) -> Result<Vec<Finding>> {
    if find(false)?.is_empty() { Ok(Vec::new()) } else { find(true) }
}

/// The flow of a value, if it was followed in this shape.
fn in_shape<'a>(side: &'a Followed, name: &str, shape: &Value) -> Option<&'a Flow> {
    let (_, flow) = side.flows.get(name)?;
    (flow.shape.as_ref() == Some(shape)).then_some(flow)
}

impl<'a> Sides<'a> {
    pub fn new(cases: Pair<&'a Case<'a>>) -> Self {
        let pairs = cases.head.chart.renderer.differ.counterparts(cases.map(|case| &case.landings.plain));
        let kept = pairs.all.iter().map(|one| (Site::of(&one.base), Site::of(&one.head))).collect();
        let templates = cases.map(|case| {
            let plain = &case.landings.plain;
            let own = plain.resources.iter().filter(|one| !one.is_built_in()).map(|one| Site::of(one));
            let all = sites(plain).into_iter().chain(own);
            all.filter_map(|site| Some(case.cell.template(&site.template)?.file)).collect()
        });
        Self { cases, templates, kept }
    }

    /// The baseline's landings on resources that are still there, under the head's names.
    fn carried(&self, flow: &Flow) -> BTreeSet<(Site, String)> {
        flow.landings
            .iter()
            .filter_map(|(site, field)| Some((self.kept.get(site)?.clone(), field.clone())))
            .collect()
    }

    /// What a value reaches on the baseline only, with nothing else set, in the shape that the
    /// baseline's users write.
    fn lost(&self, shaped: Shaped, by_helm: bool) -> Result<Vec<Finding>> {
        let (value, _) = shaped;
        let Pair { base, head } = self.cases;
        let before = base.flow(shaped, &self.templates.base, by_helm)?;
        let after = head.flow(shaped, &self.templates.head, by_helm)?;
        let lose = |(site, landed): (Site, String)| {
            let field = if after.reaches(&site) { &landed } else { wire_field(value, &landed) };
            let now = after.refusal.as_ref().map_or_else(
                || "now it does not".to_owned(),
                |refusal| format!("now the chart does not render with it set: {refusal}"),
            );
            let message = format!("{} set its {field} on the baseline; {now}", value.name);
            finding(Rule::LostWiring, Some(&site), Some(&value.name), field, message)
        };
        Ok(self.carried(&before).difference(&after.landings).cloned().map(lose).collect())
    }

    /// Lost and new wires, from each side's values as they were followed one by one.
    pub fn value_by_value(&self, followed: Pair<&Followed>) -> Result<Vec<Finding>> {
        let lost = followed.base.flows.par_iter().map(|(name, (value, before))| {
            let Some(shape) = &before.shape else { return Ok(Vec::new()) };
            let after = in_shape(followed.head, name, shape);
            let is_kept =
                |landing: &(Site, String)| after.is_some_and(|after| after.landings.contains(landing));
            if self.carried(before).iter().all(is_kept) {
                return Ok(Vec::new());
            }
            confirmed(|by_helm| self.lost((value, shape), by_helm))
        });
        let remaining: BTreeSet<&Site> = self.kept.values().collect();
        let head_flows = followed.head.flows.par_iter();
        let new =
            head_flows.map(|(_, (value, after))| self.new_wires(value, after, followed.base, &remaining));
        Ok(lost.chain(new).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Where a value lands on the head only, among the resources that are `remaining` from the baseline.
    fn new_wires(
        &self,
        value: &SchedulingValue,
        after: &Flow,
        baseline: &Followed,
        remaining: &BTreeSet<&Site>,
    ) -> Result<Vec<Finding>> {
        let Some(shape) = after.shape.as_ref().filter(|_| !after.landings.is_empty()) else {
            return Ok(Vec::new());
        };
        let name = &value.name;
        let mut before = baseline.flows.get(name).map(|(_, flow)| self.carried(flow)).unwrap_or_default();
        // The baseline may take it although nothing there marked it as a scheduling value.
        let readers = baseline.reads.readers(&value.path);
        if !after.landings.is_subset(&before)
            && !readers.is_empty()
            && in_shape(baseline, name, shape).is_none()
        {
            before.extend(self.carried(&self.cases.base.flow((value, shape), &readers, false)?));
        }
        let note = |(site, landed): &(Site, String)| {
            let field = wire_field(value, landed);
            let message = format!("{name} now sets its {field}");
            finding(Rule::NewWiring, Some(site), Some(name), field, message)
        };
        let new = after.landings.difference(&before).filter(|(site, _)| remaining.contains(site));
        Ok(new.map(note).collect())
    }

    /// Sets the baseline's values all at once, and then the general ones alone, which the others would
    /// shadow. That is cheap enough for every case, and shows a value that is rewritten or newly
    /// outranked. `known` are the markers that reach each resource on the baseline.
    pub fn all_at_once(&self, all: &[Shaped], known: &BTreeSet<(Site, String)>) -> Result<Vec<Finding>> {
        let values = &self.cases.base.values;
        let fits = |(value, _): &&Shaped| {
            is_settable(&value.path, values)
                && (!value.has_parent || value.path.parent().get(values).is_some_and(|map| map.is_object()))
        };
        let all: Vec<Shaped> = all.iter().filter(fits).copied().collect();
        let general: Vec<Shaped> = all.iter().filter(|(value, _)| value.is_general()).copied().collect();
        let groups = [Some(&all), Some(&general).filter(|general| general.len() < all.len())];
        let groups = groups.into_iter().flatten().filter(|group| !group.is_empty());
        let found = groups.map(|group| confirmed(|by_helm| self.lost_together(group, known, by_helm)));
        Ok(found.collect::<Result<Vec<_>>>()?.concat())
    }

    /// What the values become on each side; `None` where the chart refuses them.
    fn pieces(&self, shaped: &[Shaped], by_helm: bool) -> Result<Pair<Option<BTreeSet<Piece>>>> {
        let Pair { base, head } = self.cases;
        let mut traced = Pair {
            base: base.trace(shaped, &self.templates.base, false),
            head: head.trace(shaped, &self.templates.head, false),
        };
        let texts =
            traced.map(|side| BTreeSet::from_iter(side.trace.templates.iter().map(|one| one.text.as_str())));
        let alike: BTreeSet<String> =
            texts.base.intersection(&texts.head).map(|text| (*text).to_owned()).collect();
        let pieces = |case: &Case, traced: &mut Traced| -> Result<_> {
            traced.trace.templates.retain(|one| !alike.contains(&one.text));
            Ok(case.manifests(traced, by_helm)?.ok().map(|render| case.landings.pieces_in(&render)))
        };
        let Some(before) = pieces(base, &mut traced.base)? else { return Ok(Pair::default()) };
        let after = pieces(head, &mut traced.head)?;
        // Where the head refuses the values, what the sides print alike is lost too.
        let whole = || base.manifests(&base.trace(shaped, &self.templates.base, false), by_helm);
        let before = if after.is_some() {
            Some(before)
        } else {
            whole()?.ok().map(|render| base.landings.pieces_in(&render))
        };
        Ok(Pair { base: before, head: after })
    }

    fn lost_together(
        &self,
        shaped: &[Shaped],
        known: &BTreeSet<(Site, String)>,
        by_helm: bool,
    ) -> Result<Vec<Finding>> {
        let Pair { base: Some(before), head: after } = self.pieces(shaped, by_helm)? else {
            return Ok(Vec::new());
        };
        let mut suspects: BTreeMap<&String, BTreeSet<(&Site, &Site, &String)>> = BTreeMap::new();
        for piece in &before {
            let Some(site) = self.kept.get(&piece.site) else { continue };
            if after.as_ref().is_none_or(|after| !after.contains(&piece.on(site))) {
                suspects.entry(&piece.marker).or_default().insert((&piece.site, site, &piece.field));
            }
        }
        let judge = |shaped: &Shaped| {
            let (value, _) = *shaped;
            let marker = value.marker();
            let Some(places) = suspects.get(&marker) else { return Ok(Vec::new()) };
            let mut findings = self.lost(*shaped, false)?;
            if by_helm && !findings.is_empty() {
                findings = self.lost(*shaped, true)?;
            }
            for (old_site, site, landed) in places.iter().filter(|_| after.is_some()) {
                // A value that newly reaches the resource may rightly take a general one's place.
                let mut there =
                    after.iter().flatten().filter(|piece| piece.site == **site && piece.field == **landed);
                let is_replaced = there.any(|piece| {
                    piece.marker != marker && !known.contains(&((*old_site).clone(), piece.marker.clone()))
                });
                let field = wire_field(value, landed);
                if !is_replaced && !findings.iter().any(|found| found.resource == site.resource) {
                    let message = format!(
                        "{} no longer gives it the {field} that it gave on the baseline: \
                         it is rewritten, outranked by another value, or missing from one of its pods",
                        value.name
                    );
                    findings.push(finding(Rule::LostWiring, Some(site), Some(&value.name), field, message));
                }
            }
            Ok(findings)
        };
        Ok(shaped.par_iter().map(judge).collect::<Result<Vec<_>>>()?.concat())
    }
}
