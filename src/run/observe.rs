//! Renders a unit as often as it takes to tell a change from chance, and compares its sides.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use crate::diff::Difference;
use crate::manifest::resource::Resource;
use crate::model::{Class, Comparison, Finding, Rule, Severity};
use crate::noise::View;
use crate::run::plan::{Plan, Slot, Unit};
use crate::source::job::Job;
use crate::source::template::traits::Volatility;
use crate::source::{Failure, Outcome};

/// Renders a side that confirm a difference. The last of them waits for the clock to tick.
pub const CONFIRMING: usize = 6;
/// Go lists a small map's keys in its usual order up to seven times in eight.
const CONFIRMING_ORDER: usize = 16;

/// Why the baseline, and why the head, did not render.
type Failures = (Option<Failure>, Option<Failure>);

/// What rendering a unit showed.
pub struct Observed<'a> {
    pub unit: &'a Unit,
    /// The head with its own values; `None` if it did not render.
    pub head: Option<View>,
    /// The same as an upgrade, if the templates can tell.
    pub upgrade: Option<View>,
    pub comparison: Comparison,
    /// The install, and then perhaps the upgrade.
    pub compared: Vec<Compared>,
    /// The baseline where the head failed: its secrets may be in helm's message.
    uncompared: Option<View>,
    pub findings: Vec<Finding>,
}

pub struct Compared {
    pub base: View,
    pub head: View,
    /// For the upgrade, only those that the install does not show.
    pub differences: Vec<Arc<Difference>>,
}

impl Observed<'_> {
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.head
            .iter()
            .chain(&self.upgrade)
            .chain(&self.uncompared)
            .chain(self.compared.iter().flat_map(|compared| [&compared.base, &compared.head]))
    }
}

impl Plan<'_> {
    /// The job from enough renders to see what varies in it.
    pub fn view(&self, job: &Job) -> Result<Outcome<View>> {
        self.view_of(job, self.usual_samples(job)?)
    }

    pub fn view_of(&self, job: &Job, samples: usize) -> Result<Outcome<View>> {
        Ok(self.context.renderer.samples(job, samples)?.map(|samples| self.normaliser.view(samples)))
    }

    /// The baseline's side of a cell, if there is one and it renders.
    pub fn base_view(&self, slot: &Slot) -> Result<Option<View>> {
        Ok(slot.pair.as_ref().map(|(base, _)| self.view(base)).transpose()?.and_then(Result::ok))
    }

    fn usual_samples(&self, job: &Job) -> Result<usize> {
        let traits = &job.input.traits;
        Ok(match traits.volatility {
            Volatility::Fixed if !self.context.options.exhaustive => 1,
            Volatility::Fixed | Volatility::Fresh | Volatility::Order => 2,
            Volatility::Chance => {
                // A scheduling field that varies must be found even where the two sides agree.
                let is_at_risk = |resource: &Arc<Resource>| {
                    traits.may_agree_by_luck(&resource.template) && !resource.scheduling_fields().is_empty()
                };
                let first = self.context.renderer.samples(job, 1)?.unwrap_or_default();
                if first.iter().any(|render| render.resources().any(is_at_risk)) { CONFIRMING } else { 3 }
            }
        })
    }

    pub fn wants_upgrade(&self, job: &Job) -> bool {
        job.input.traits.reads_phase
            && self.target.matrix.file.upgrade.as_ref().is_none_or(|upgrade| upgrade.0.0)
    }

    pub fn observe<'u>(&self, unit: &'u Unit, compares: bool) -> Result<Observed<'u>> {
        let slot = unit.first();
        let mut observed = Observed {
            unit,
            head: None,
            upgrade: None,
            comparison: slot.comparison,
            compared: Vec::new(),
            uncompared: None,
            findings: Vec::new(),
        };
        if let Some(pattern) = &slot.cell.variant.fails {
            observed.findings.extend(refusal_finding(pattern, self.view_of(&slot.head, 1)?.err()));
            return Ok(observed);
        }
        let pair = slot.compared().filter(|_| compares);
        if pair.is_none() && slot.comparison == Comparison::Compared {
            observed.comparison = Comparison::NoBaseline;
        }
        let (head, install) = rayon::join(
            || self.view(&slot.head),
            || pair.map(|(base, head)| self.compare(base, head)).transpose(),
        );
        match head? {
            Ok(view) => observed.head = Some(view),
            Err(failure) => observed.findings.push(self.head_failure(slot, &failure)?),
        }
        match install? {
            Some(Ok(compared)) => observed.compared.push(compared),
            Some(Err(failures)) => observed.record_failures(failures),
            None => {}
        }
        if observed.head.is_some() {
            self.observe_upgrade(&mut observed, pair)?;
        }
        if observed.compared.is_empty() && !observed.findings.is_empty() {
            observed.uncompared = self.base_view(slot)?;
        }
        Ok(observed)
    }

    fn head_failure(&self, slot: &Slot, failure: &Failure) -> Result<Finding> {
        let mut findings = [render_finding(Severity::Error, "", failure)];
        if let (Some((base, _)), false) = (&slot.pair, failure.is_fault) {
            let before =
                self.view_of(base, 1)?.err().map(|failure| render_finding(Severity::Error, "", &failure));
            Finding::mark_preexisting(&mut findings, Vec::from_iter(before));
        }
        let [finding] = findings;
        Ok(finding)
    }

    fn observe_upgrade(&self, observed: &mut Observed, pair: Option<&(Job, Job)>) -> Result<()> {
        let own = &observed.unit.first().head;
        let mut failure = None;
        if self.wants_upgrade(own) {
            match self.view(&own.as_upgrade())? {
                Ok(view) => observed.upgrade = Some(view),
                Err(found) => failure = Some(found),
            }
        }
        let pair = pair.filter(|(base, head)| {
            !observed.compared.is_empty() && (self.wants_upgrade(base) || self.wants_upgrade(head))
        });
        let finding = match pair
            .map(|(base, head)| self.compare(&base.as_upgrade(), &head.as_upgrade()))
            .transpose()?
        {
            Some(Ok(mut compared)) => {
                let known: HashSet<_> =
                    observed.compared[0].differences.iter().map(|difference| difference.digest()).collect();
                compared.differences.retain(|difference| !known.contains(&difference.digest()));
                observed.compared.push(compared);
                failure.map(|failure| (Severity::Error, Finding::REFUSES_UPGRADE, failure))
            }
            Some(Err((Some(base), _))) => Some((
                Severity::Note,
                "upgrades were not compared, since the baseline's fails to render: ",
                base,
            )),
            Some(Err((None, head))) => {
                head.map(|failure| (Severity::Error, Finding::REFUSES_UPGRADE, failure))
            }
            // Without a cluster, a chart that looks its old passwords up refuses every upgrade.
            None => failure.map(|failure| {
                (Severity::Warning, "an upgrade fails to render without a cluster: ", failure)
            }),
        };
        observed
            .findings
            .extend(finding.map(|(severity, lead, failure)| render_finding(severity, lead, &failure)));
        Ok(())
    }

    fn compare(&self, base: &Job, head: &Job) -> Result<Result<Compared, Failures>> {
        let mut counts = [self.usual_samples(base)?, self.usual_samples(head)?];
        loop {
            let (old, new) = rayon::join(|| self.view_of(base, counts[0]), || self.view_of(head, counts[1]));
            let compared = match (old?, new?) {
                (Ok(old), Ok(new)) => Compared {
                    differences: self.differ.compare(&old.resources, &new.resources),
                    base: old,
                    head: new,
                },
                (old, new) => return Ok(Err((old.err(), new.err()))),
            };
            let needed = self.samples_to_confirm(base, head, &compared);
            if needed[0] <= counts[0] && needed[1] <= counts[1] {
                return Ok(Ok(compared));
            }
            counts = [counts[0].max(needed[0]), counts[1].max(needed[1])];
        }
    }

    /// How many renders of each side it takes before the differences can be believed.
    fn samples_to_confirm(&self, base: &Job, head: &Job, compared: &Compared) -> [usize; 2] {
        let traits = [base, head].map(|job| &job.input.traits);
        if compared.differences.is_empty() {
            return [0, 0];
        }
        let exhaustive = self.context.options.exhaustive;
        let luck_could_explain = |difference: &Arc<Difference>| {
            let sides = [&difference.base, &difference.head].into_iter().zip(traits);
            difference.class != Class::Version
                && sides.into_iter().any(|(side, traits)| {
                    side.as_ref().is_some_and(|side| traits.may_agree_by_luck(&side.template))
                })
        };
        let is_lucky = compared.differences.iter().any(luck_could_explain);
        if (is_lucky || exhaustive) && traits.iter().any(|traits| !traits.unsorted.is_empty()) {
            return [CONFIRMING_ORDER; 2];
        }
        let is_doubtful =
            is_lucky || exhaustive || compared.differences.iter().any(|difference| difference.touches_mask());
        // Computed text may hold a random call that we could not see.
        if is_doubtful { [CONFIRMING; 2] } else { [0, if traits[1].runs_text { 2 } else { 0 }] }
    }
}

impl Observed<'_> {
    fn record_failures(&mut self, (base, head): Failures) {
        self.comparison = if base.is_some() { Comparison::BaselineFails } else { Comparison::HeadFails };
        if let Some(failure) = &base {
            let lead = if head.is_none() {
                "this renders on the head only, so it was not compared; the baseline fails: "
            } else {
                "the baseline fails to render: "
            };
            self.findings.push(render_finding(Severity::Note, lead, failure));
        }
        // With its own values the head's failure is reported already.
        if let Some(failure) =
            head.filter(|failure| self.head.is_some() && (base.is_none() || failure.is_fault))
        {
            self.findings.push(render_finding(Severity::Error, Finding::REFUSES_OLD_VALUES, &failure));
        }
    }
}

/// A fault is always an error: it says nothing about the chart, so nothing can rest on it.
pub fn render_finding(severity: Severity, lead: &str, failure: &Failure) -> Finding {
    let (severity, lead) = if failure.is_fault { (Severity::Error, "") } else { (severity, lead) };
    let template =
        failure.message.split([' ', '(', '"', ':', '\n']).find(|word| word.contains("/templates/"));
    Finding::new(Rule::Render, severity, format!("{lead}{failure}")).in_template(template.unwrap_or_default())
}

/// Judges a case that helm must refuse.
fn refusal_finding(pattern: &regex::Regex, failure: Option<Failure>) -> Option<Finding> {
    let wanted = format!("helm must refuse this case with a message that matches /{pattern}/");
    match failure {
        Some(failure) if failure.is_fault => Some(render_finding(Severity::Error, "", &failure)),
        Some(failure) if pattern.is_match(&failure.message) => None,
        Some(failure) => Some(Finding::error(Rule::Expect, format!("{wanted}, but it said: {failure}"))),
        None => Some(Finding::error(Rule::Expect, format!("{wanted}, but it rendered"))),
    }
}
