//! Puts the question to the prover, and makes findings of what it could not prove.

mod edits;
mod question;
mod shown;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde_json::Value;
use tracing::info;

use super::cached;
use super::catalog::examples::ExampleValues;
use crate::findings::Results;
use crate::manifest::{FieldPath, Resource};
use crate::model::{
    Assumed, Assumption, Circumstance, Class, Expressions, Finding, Proof, ProofVerdict, Report, Rule,
};
use crate::proof::{Answer, Contents, Differing, Doubt, Subject};
use crate::render::{CellGroup, Plan, RenderedGroup, Renderer, Request, Trust};
use crate::sources::{Chart, Release};
use crate::support::{Digest, Pair, count};
use crate::targets::{Releases, Target};
use crate::template::ChangedLines;
use edits::Edits;
pub use shown::{drop_what_is_shown, shown_in};

pub struct Proving<'a> {
    pub target: &'a Target,
    pub releases: &'a Releases,
    pub changed: &'a ChangedLines,
    pub groups: &'a [CellGroup],
    pub renderer: &'a Renderer<'a>,
    examples: OnceLock<Arc<ExampleValues>>,
    /// Set once the search has asked, so that the prover runs once.
    answer: OnceLock<Answer>,
}

impl<'a> Proving<'a> {
    pub fn new(
        plan: &'a Plan,
        changed: &'a ChangedLines,
        groups: &'a [CellGroup],
        renderer: &'a Renderer,
    ) -> Self {
        let Plan { target, releases, .. } = plan;
        Self {
            target,
            releases,
            changed,
            groups,
            renderer,
            examples: OnceLock::new(),
            answer: OnceLock::new(),
        }
    }

    pub fn check(mut self) -> Result<Results> {
        let answer = self.answer.take();
        let Some(charts) = self.charts() else { return by_comparison(self.groups, self.renderer) };
        // The same chart prints the same, whether or not we can read it.
        let programs = charts.map(|chart| self.renderer.runs.traces.program(chart));
        if (charts.base.digest == charts.head.digest || programs.base.runs_as(&programs.head))
            && !self.has_other_post_renderer()
        {
            let mut results = by_comparison(self.groups, self.renderer)?;
            results.report.proofs.retain(|proof| proof.verdict == ProofVerdict::Proved);
            return Ok(Results { identical: Some(true), ..results });
        }
        let (proofs, mut on_lines, causes, identical) =
            cached::while_trusted(self.renderer, "the proof", Some(self.cache_key()?), || {
                let Results { report, on_lines, identical, .. } = self.for_all_values(charts, answer);
                // A finding's cause is not written with it.
                let causes = Vec::from_iter(on_lines.iter().map(|(finding, _)| finding.cause.clone()));
                anyhow::Ok((report.proofs, on_lines, causes, identical))
            })?;
        on_lines.iter_mut().zip(causes).for_each(|((finding, _), cause)| finding.cause = cause);
        Ok(Results {
            report: Report { proofs, ..Report::default() },
            on_lines,
            identical,
            ..Results::default()
        })
    }

    fn cache_key(&self) -> Result<Digest> {
        let cells = self.groups.iter().flat_map(|group| &group.cells).map(|planned| {
            let pair = planned.pair.iter().flat_map(|pair| [&pair.base, &pair.head]);
            let state = Digest::of([format!("{:?} {}", planned.comparison, planned.should_render())]);
            Digest::of(pair.chain([&planned.head]).map(Request::digest).chain([state]))
        });
        let charts = self.releases.charts().map(|chart| chart.digest);
        let inputs = cells.chain(charts).chain([self.target.matrix.digest(), self.examples().digest()]);
        let is_trusted = self.renderer.trust != Trust::Lost;
        cached::key(self.renderer, ("proof", is_trusted, self.has_other_post_renderer()), inputs)
    }

    /// Where the templates may print otherwise.
    pub(super) fn differing(&self, charts: Pair<&Chart>, contents: Contents) -> BTreeMap<String, Differing> {
        let mut answer = question::ask(self, charts, Some(contents));
        let differing = std::mem::take(&mut answer.differing);
        self.answer.get_or_init(|| answer);
        differing
    }

    /// The example values of the baseline's chart.
    pub(super) fn examples(&self) -> Arc<ExampleValues> {
        let side = self.releases.both_charts().zip(self.target.before.side());
        let read = || {
            side.map(|(charts, (tree, _))| ExampleValues::of(charts.base, tree)).unwrap_or_default().into()
        };
        Arc::clone(self.examples.get_or_init(read))
    }

    pub(super) fn has_other_post_renderer(&self) -> bool {
        let of = |release: &Release| release.post_renderer.as_ref().map(|own| own.digest());
        self.releases.base.as_ref().is_some_and(|base| of(base) != of(&self.releases.head))
    }

    /// `None` unless the change is to a chart whose users' values are unknown, as opposed to one release of it.
    fn charts(&self) -> Option<Pair<&Chart>> {
        let Target { part_of, own_values, .. } = self.target;
        self.releases
            .both_charts()
            .filter(|_| part_of.is_none() && own_values.base.digest() == own_values.head.digest())
    }

    fn for_all_values(&self, charts: Pair<&Chart>, answer: Option<Answer>) -> Results {
        let renderer = self.renderer;
        let (matrix, post_renderer) = (&self.target.matrix, self.releases.head.post_renderer.as_ref());
        let programs = charts.map(|chart| renderer.runs.traces.program(chart));
        let mut answer = answer.unwrap_or_else(|| question::ask(self, charts, None));
        let (same, unknown) = answer.replayed;
        info!(
            "proving {} took {} ms and {}; its terms gave the tracer's text for {}, and no text for {unknown}",
            self.target.name,
            answer.time.as_millis(),
            count(answer.steps, "step"),
            count(same, "file")
        );
        answer.misread.iter().for_each(|place| info!("the prover and the tracer disagree at {place}"));
        for subject in answer.subjects.iter_mut().chain(&mut answer.other_differences) {
            let Subject { doubts, outlines, template, .. } = subject;
            doubts.retain(|doubt| {
                outlines.is_empty() || !outlines.iter().all(|one| self.leaves_out(one, template, doubt))
            });
        }
        let distrust = match renderer.trust {
            _ if self.has_other_post_renderer() => Some("its post-renderer has changed"),
            Trust::Lost => Some("the tracer and helm disagree about this chart"),
            _ => None,
        };
        let doubt = distrust.map(|reason| Doubt {
            unread: Some(reason.into()),
            digest: post_renderer.map(|own| own.digest().short()).unwrap_or_default(),
            ..Doubt::default()
        });
        answer.subjects.extend(doubt.map(|doubt| Subject { doubts: vec![doubt], ..Subject::default() }));
        // Where some of the chart is not known, nothing is known of what its pods do to the others.
        let is_partial = answer.subjects.iter().any(|subject| subject.template.is_empty());
        let program = post_renderer.and(matrix.post_renderer.as_ref()).map(|named| named.program.clone());
        let mut of_matrix = vec![
            Assumed { name: Assumption::Omitted, about: matrix.omit_dependencies.clone() },
            Assumed { name: Assumption::PostRenderer, about: Vec::from_iter(program) },
        ];
        of_matrix.retain(|one| !one.about.is_empty());

        let edits = Edits::new(programs.map(|program| &**program), self.changed, charts);
        let is_proved = answer.subjects.iter().all(|subject| subject.doubts.is_empty());
        let mut results = Results { identical: Some(is_proved && answer.is_identical), ..Results::default() };
        let shared = Vec::from_iter(answer.subjects.iter().filter(|one| !one.is_workload).flat_map(assumed));
        // Without a workload to carry them, the assumptions would not be printed.
        let has_workload = answer.subjects.iter().any(|subject| subject.is_workload);
        let is_listed = |one: &&Subject| one.is_workload || !has_workload || !one.doubts.is_empty();
        for subject in answer.subjects.iter().filter(is_listed) {
            let names = if subject.resources.is_empty() { &[String::new()][..] } else { &subject.resources };
            let proof = match subject.doubts.first() {
                Some(doubt) => Proof { reason: Some(reason(doubt)), ..Proof::default() },
                None if is_partial => Proof { reason: distrust.map(str::to_owned), ..Proof::default() },
                None => Proof {
                    verdict: ProofVerdict::Proved,
                    assumptions: Assumed::joined(assumed(subject).iter().chain(&shared).chain(&of_matrix)),
                    ..Proof::default()
                },
            };
            results.report.proofs.extend(names.iter().map(|name| Proof {
                resource: name.clone(),
                template: subject.template.clone(),
                ..proof.clone()
            }));
            for doubt in &subject.doubts {
                let is_sure = doubt.unread.is_none() || edits.point_at_scheduling();
                let is_gated = is_sure && matrix.fail_on.contains(&Class::Scheduling)
                    || matrix.fail_on.contains(&Class::Other);
                let circumstance = (!is_gated).then_some(Circumstance::Uncertain);
                results.on_lines.push(finding(subject, doubt, &edits, circumstance));
            }
        }
        if matrix.fail_on.contains(&Class::Other) && is_proved {
            for subject in &answer.other_differences {
                let first = subject.doubts.first();
                results.on_lines.extend(first.map(|doubt| finding(subject, doubt, &edits, None)));
            }
        }
        results
    }

    /// Whether the matrix ignores or masks the field, so that no difference in it counts.
    fn leaves_out(&self, outline: &Value, template: &str, doubt: &Doubt) -> bool {
        let (mut body, path) = (outline.clone(), doubt.path.parse::<FieldPath>().unwrap_or_default());
        if !doubt.path.is_empty() {
            path.insert(&mut body, true.into());
        }
        let (noise, mut resource) = (&self.target.matrix.noise, Resource::new(body, template));
        noise.ignores(&resource) || noise.apply(&mut resource).iter().any(|hidden| path.starts_with(hidden))
    }
}

fn assumed(subject: &Subject) -> Vec<Assumed> {
    let all = subject.assumptions.0.iter();
    all.map(|(name, about)| Assumed { name: *name, about: about.iter().cloned().collect() }).collect()
}

fn reason(doubt: &Doubt) -> String {
    match &doubt.unread {
        Some(reason) => format!("it could not be proved unchanged: {reason}"),
        None if doubt.path.is_empty() => {
            "it is printed under other conditions, and no values are known that show what that does"
                .to_owned()
        }
        None => "it is printed otherwise, and no values are known that show it".to_owned(),
    }
}

/// With whether its line is the baseline's.
fn finding(
    subject: &Subject,
    doubt: &Doubt,
    edits: &Edits,
    circumstance: Option<Circumstance>,
) -> (Finding, bool) {
    let (template, line, is_on_baseline) = edits.line_of(subject, doubt);
    let expressions =
        doubt.expressions.clone().filter(|sides| doubt.unread.is_none() && sides.base != sides.head);
    // What was not read may hide any edit, so accepting it holds for this edit alone.
    let cause = match doubt.unread {
        Some(_) => Digest::of([doubt.digest.as_bytes(), edits.digest().as_ref()]).short(),
        None => doubt.digest.clone(),
    };
    let finding = Finding {
        resource: subject.resources.first().cloned().unwrap_or_default(),
        expressions: expressions.map(|Pair { base, head }| Expressions { before: base, after: head }),
        line: Some(line),
        ..Finding::new(Rule::Unproved, reason(doubt))
            .because(&cause)
            .given(circumstance)
            .at(&doubt.path)
            .in_template(&template)
    };
    (finding, is_on_baseline)
}

/// Where no value is unknown, the comparison is the proof.
fn by_comparison(groups: &[CellGroup], renderer: &Renderer) -> Result<Results> {
    let mut results = Results::default();
    for cells in groups
        .iter()
        .filter(|cells| cells.first().compared().is_some() && cells.cells.iter().any(|cell| cell.requested))
    {
        let group = RenderedGroup::render(renderer, cells, true)?;
        let Some(compared) = group.compared() else {
            let reason = Some("a side does not render".into());
            results.report.proofs.push(Proof { reason, ..Proof::default() });
            continue;
        };
        let workloads = compared.install.head.resources.iter().filter(|resource| resource.is_workload());
        results.report.proofs.extend(workloads.map(|one| Proof {
            resource: one.label(),
            template: one.template.clone(),
            verdict: ProofVerdict::Proved,
            ..Proof::default()
        }));
    }
    Ok(results)
}
