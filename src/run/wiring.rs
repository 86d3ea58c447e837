//! Chooses the cases to probe, probes both sides, and compares their wiring.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::observe::render_finding;
use super::plan::{Plan, Slot};
use super::sheet::Sheet;
use crate::diff::pair::pair;
use crate::matrix::file::WiringSection;
use crate::model::{Comparison, Finding, Rule, Severity, Workload};
use crate::noise::View;
use crate::source::Failure;
use crate::source::chart::Chart;
use crate::source::job::{Input, Job, ValuesFile};
use crate::source::template::references::References;
use crate::wiring::judge::{Survey, finding, wire_field};
use crate::wiring::knobs::{self, Knob};
use crate::wiring::probe::{Probed, Prober, Site, Trace};
use crate::{manifest, wiring};

/// A chart with what its templates read.
pub struct Studied<'a> {
    plan: &'a Plan<'a>,
    pub chart: &'a Chart,
    pub references: BTreeMap<String, References>,
    pub defaults: Value,
    settings: WiringSection,
}

impl<'a> Studied<'a> {
    pub fn new(plan: &'a Plan, chart: &'a Chart) -> Self {
        let settings = plan.target.matrix.file.wiring.clone().unwrap_or_default().0;
        Self {
            plan,
            chart,
            references: wiring::references(chart),
            defaults: wiring::defaults(chart),
            settings,
        }
    }

    pub fn knobs(&self, job: &Job) -> Vec<Knob> {
        knobs::find(
            self.chart,
            &self.references,
            &self.defaults,
            &wiring::with_values(&self.defaults, &job.input.values),
            &self.settings,
        )
    }

    pub fn with_prober<T>(
        &self,
        job: &Job,
        plain: &View,
        work: impl FnOnce(&Prober) -> Result<T>,
    ) -> Result<T> {
        let render = |markers: Value| {
            let mut values = job.input.values.clone();
            values.push_file(Arc::new(ValuesFile::new(
                "markers.yaml".into(),
                manifest::emit::to_yaml(&markers),
            )));
            let job = Job { input: Input::new(&job.input.side, values), ..job.clone() };
            Ok(self.plan.context.renderer.samples(&job, 1)?.map(|mut samples| samples.remove(0)))
        };
        work(&Prober { plain, render: &render })
    }

    fn survey(&self, cases: Vec<Case>) -> Survey<'_> {
        let (knobs, workloads, faults) = Default::default();
        let common_names = [self.plan.target.matrix.release.as_str(), self.chart.name()];
        let mut survey = Survey {
            references: &self.references,
            common_names,
            is_partial: !self.chart.omitted.is_empty(),
            knobs,
            workloads,
            faults,
        };
        cases.into_iter().for_each(|case| survey.add(&case.plain, &case.knobs, case.probed));
        survey
    }

    fn probe(&self, job: &Job, plain: View) -> Result<Case> {
        let knobs = self.knobs(job);
        let probed = self.with_prober(job, &plain, |prober| prober.probe(&knobs))?;
        Ok(Case { plain, knobs, probed })
    }
}

/// One case, probed on one side.
struct Case {
    plain: View,
    knobs: Vec<Knob>,
    probed: Probed,
}

/// Turns a fault of helm's during probing into a finding, so that the run goes on and fails.
pub fn surviving_faults(sheet: &mut Sheet, work: impl FnOnce(&mut Sheet) -> Result<()>) -> Result<()> {
    if let Err(error) = work(sheet) {
        sheet.add([render_finding(Severity::Error, "", &error.downcast::<Failure>()?)], &[]);
    }
    Ok(())
}

/// `in_full` is for the `wiring` command.
pub fn check(plan: &Plan, in_full: bool, sheet: &mut Sheet) -> Result<()> {
    let Some(head) = plan.sides.head.source.chart().map(|chart| Studied::new(plan, chart)) else {
        if in_full {
            sheet.gap("wiring, which only a chart that can be loaded has");
        }
        return Ok(());
    };
    let own = few_cases(plan, |slot| Some(&slot.head))?;
    let probe_own = || {
        own.par_iter().map(|(slot, plain)| head.probe(&slot.head, plain.clone())).collect::<Result<Vec<_>>>()
    };
    let base =
        plan.sides.base.as_ref().and_then(|side| side.source.chart()).map(|chart| Studied::new(plan, chart));
    let (cases, compared) =
        rayon::join(probe_own, || base.as_ref().map(|base| compare(plan, base, &head)).transpose());
    let survey = head.survey(cases?);

    let mut findings = survey.findings(&head.settings, in_full);
    if let Some((base, (cases, changes))) = base.as_ref().zip(compared?) {
        Finding::mark_preexisting(&mut findings, base.survey(cases).findings(&base.settings, in_full));
        findings.extend(changes);
    }
    sheet.add(findings, &[]);
    sheet.report.wiring = survey.wires();
    sheet.report.charts[0].workloads = survey
        .workloads
        .iter()
        .map(|site| Workload { resource: site.resource.clone(), template: site.template.clone() })
        .collect();
    let is_unseen = |(name, found): &(&String, &References)| {
        found.has_pod
            && head.chart.template_file(name).is_some()
            && !own.iter().flat_map(|(_, plain)| plain.all()).any(|normal| normal.template == **name)
    };
    sheet.gap_about(
        "the wiring of pod templates that no case renders",
        head.references.iter().filter(is_unseen).map(|(name, _)| name.clone()),
    );
    let untried = survey.knobs.values().filter(|(knob, _)| knob.is_declared && knob.shapes.is_empty());
    sheet.gap_about(
        "values in a format of the chart's own, which `wiring.shapes` can describe",
        untried.map(|(knob, _)| knob.name.clone()),
    );
    Ok(())
}

/// Few cells that between them render every resource that takes scheduling values.
fn few_cases<'a>(plan: &'a Plan, job: fn(&Slot) -> Option<&Job>) -> Result<Vec<(&'a Slot, View)>> {
    let newest = |unit: &'a super::plan::Unit| {
        let slots = unit
            .slots
            .iter()
            .filter(|slot| plan.context.options.selects(&slot.cell) && slot.cell.variant.fails.is_none());
        slots
            .min_by_key(|slot| (Reverse(&slot.cell.version), slot.position))
            .and_then(|slot| Some((slot, job(slot)?)))
    };
    let viewed = plan
        .units
        .par_iter()
        .filter_map(newest)
        .map(|(slot, job)| Ok(plan.view(job)?.ok().map(|view| (slot, view))));
    let mut candidates: Vec<(&Slot, View)> =
        viewed.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    candidates.sort_by_key(|(slot, _)| (Reverse(&slot.cell.version), slot.position));
    let sites = |view: &View| -> BTreeSet<Site> {
        // An operator's resource may have no scheduling field until a value gives it one.
        let takes_values = |normal: &&Arc<crate::noise::Normal>| {
            normal.is_workload()
                || !normal.is_built_in()
                    && (normal.body["spec"].get("replicas").is_some()
                        || !normal.scheduling_fields().is_empty())
        };
        view.resources.iter().filter(takes_values).map(|normal| Site::of(normal)).collect()
    };
    let mut left: Vec<BTreeSet<Site>> = candidates.iter().map(|(_, view)| sites(view)).collect();
    let mut chosen = Vec::new();
    while let Some((best, new)) = left
        .iter()
        .cloned()
        .enumerate()
        .min_by_key(|(_, new)| Reverse(new.len()))
        .filter(|(_, new)| chosen.is_empty() || !new.is_empty())
    {
        left.iter_mut().for_each(|sites| sites.retain(|site| !new.contains(site)));
        chosen.push(candidates[best].clone());
    }
    Ok(chosen)
}

/// The baseline's probed cases, and what the head does otherwise with the same values.
fn compare(plan: &Plan, base: &Studied, head: &Studied) -> Result<(Vec<Case>, Vec<Finding>)> {
    let chosen = few_cases(plan, |slot| {
        slot.pair.as_ref().filter(|_| slot.comparison == Comparison::Compared).map(|(base, _)| base)
    })?;
    let one = |(slot, plain): (&Slot, View)| {
        let Some((old_job, new_job)) = &slot.pair else { return Ok(None) };
        let Ok(new_plain) = plan.view(new_job)? else { return Ok(None) };
        let (old, new) = rayon::join(|| base.probe(old_job, plain), || head.probe(new_job, new_plain));
        let (old, new) = (old?, new?);
        let findings = base.with_prober(old_job, &old.plain, |old_prober| {
            head.with_prober(new_job, &new.plain, |new_prober| {
                changes(plan, [&old, &new], [old_prober, new_prober])
            })
        })?;
        Ok(Some((old, findings)))
    };
    let (cases, findings): (Vec<Case>, Vec<Vec<Finding>>) =
        chosen.into_par_iter().map(one).collect::<Result<Vec<_>>>()?.into_iter().flatten().unzip();
    Ok((cases, findings.concat()))
}

fn changes(plan: &Plan, [old, new]: [&Case; 2], probers: [&Prober; 2]) -> Result<Vec<Finding>> {
    let pairs = pair(&old.plain.resources, &new.plain.resources, plan.namespace());
    let kept: BTreeMap<Site, Site> =
        pairs.into_iter().filter_map(|(old, new)| Some((Site::of(old?), Site::of(new?)))).collect();
    let nothing = Trace::default();
    // The baseline's landings on resources that are still there, under the head's names.
    let carried = |trace: &Trace| -> BTreeSet<(Site, String)> {
        trace
            .landings
            .iter()
            .filter_map(|(site, field)| Some((kept.get(site)?.clone(), field.clone())))
            .collect()
    };
    let lost = |knob: &Knob| -> Result<Vec<Finding>> {
        let [before, after] = [old, new].map(|case| case.probed.traces.get(&knob.name).unwrap_or(&nothing));
        let keeps_shape =
            new.knobs.iter().any(|other| other.name == knob.name && other.shapes == knob.shapes);
        if carried(before).is_empty() || keeps_shape && carried(before).is_subset(&after.landings) {
            return Ok(Vec::new());
        }
        // Confirm it with nothing else set, and in the shape that the baseline's users write.
        let Some(knob) = probers[0].in_accepted_shape(knob)? else { return Ok(Vec::new()) };
        let (before, after) = (probers[0].alone(&knob)?, probers[1].alone(&knob)?);
        let missing = carried(&before).into_iter().filter(|landing| !after.landings.contains(landing));
        let lose = |(site, landed): (Site, String)| {
            let field = if after.landings.iter().any(|(still, _)| *still == site) {
                &landed
            } else {
                wire_field(&knob, &landed)
            };
            let now = after.refusal.as_ref().map_or_else(
                || "now it does not".to_owned(),
                |refusal| format!("now the chart does not render with it set: {refusal}"),
            );
            finding(
                Rule::LostWiring,
                Severity::Error,
                Some(&site),
                Some(&knob.name),
                field,
                format!("{} set its {field} on the baseline; {now}", knob.name),
            )
        };
        Ok(missing.map(lose).collect())
    };
    let mut findings = old.knobs.par_iter().map(lost).collect::<Result<Vec<_>>>()?.concat();
    for knob in &new.knobs {
        let before = carried(old.probed.traces.get(&knob.name).unwrap_or(&nothing));
        let after = &new.probed.traces.get(&knob.name).unwrap_or(&nothing).landings;
        for (site, landed) in
            after.difference(&before).filter(|(site, _)| kept.values().any(|kept| kept == site))
        {
            let field = wire_field(knob, landed);
            findings.push(finding(
                Rule::NewWiring,
                Severity::Note,
                Some(site),
                Some(&knob.name),
                field,
                format!("{} now sets its {field}", knob.name),
            ));
        }
    }
    Ok(findings)
}
