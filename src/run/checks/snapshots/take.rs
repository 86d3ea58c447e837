//! Takes one job's snapshot, from enough renders that it will stay the same.

use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::manifest::Lenient;
use crate::manifest::path::walk;
use crate::model::{Finding, Rule, Severity};
use crate::noise::View;
use crate::noise::text::{RANDOM, decoded, is_masked};
use crate::run::observe::{CONFIRMING, render_finding};
use crate::run::plan::Plan;
use crate::snapshot::form::{self, Versioning};
use crate::snapshot::store::Snapshot;
use crate::source::chart::Chart;
use crate::source::job::{Input, Job, Prepared, Side};
use crate::source::template::traits::Volatility;
use crate::support::files::{absolute, slashed};
use crate::support::words::shell_line;

/// A snapshot cannot be confirmed later, so a rare variation must be seen now.
const SAMPLES_AGAINST_LUCK: usize = 32;

/// A job's snapshot, and what may keep it from staying the same.
pub fn snapshot(
    plan: &Plan,
    job: &Job,
    bumped: Option<&Arc<Side>>,
) -> Result<(Option<Snapshot>, Vec<Finding>)> {
    let traits = &job.input.traits;
    let mut view = plan.view(job)?;
    if let Ok(first) = &view {
        let is_lucky = first.all().any(|normal| traits.may_agree_by_luck(&normal.template));
        if is_lucky
            && (!traits.unsorted.is_empty()
                || traits.volatility == Volatility::Chance && traits.clock.is_empty())
        {
            view = plan.view_of(job, SAMPLES_AGAINST_LUCK)?;
        } else if is_lucky || first.all().any(|normal| !normal.varying.is_empty()) {
            view = plan.view_of(job, CONFIRMING)?;
        }
    }
    let view = match view {
        Ok(view) => view,
        Err(failure) => {
            return Ok((None, vec![render_finding(Severity::Error, "", &failure)]));
        }
    };
    let bumped = bumped
        .filter(|_| form::has_checksums(&view))
        .map(|side| Job { input: Input::new(side, job.input.values.clone()), ..job.clone() });
    let bumped = bumped.map(|job| plan.view_of(&job, 1)).transpose()?.and_then(Result::ok);
    let versioning = Versioning {
        versions: job.chart().map(|chart| chart.versions().into_values().collect()).unwrap_or_default(),
        bumped: bumped.as_ref(),
    };
    let from_matrix = |file: &str| {
        slashed(
            &pathdiff::diff_paths(absolute(Path::new(file)), &plan.target.matrix.folder).unwrap_or_default(),
        )
    };
    let body = form::text(&view, &versioning, |template| {
        if job.chart().is_some() { template.to_owned() } else { from_matrix(template) }
    });
    let helm =
        job.chart().map(|_| plan.context.renderer.helm.installed()).transpose()?.map(|helm| helm.major);
    Ok((Some(Snapshot { body: body.into(), helm }), doubts(job, &view)))
}

/// The head with other version numbers. Only `Chart.yaml` differs; the templates are the user's.
pub fn bumped_side(plan: &Plan) -> Option<Arc<Side>> {
    let (side, chart) = (&plan.sides.head, plan.sides.head.source.chart()?);
    let (mut package, mut metadata) = (chart.package.clone(), chart.parts[0].metadata.clone());
    for field in ["version", "appVersion"] {
        let version = metadata.get(field).map(Lenient::printed).unwrap_or_default();
        // A leading zero would not be a version.
        *metadata.as_object_mut()?.entry(field).or_insert("".into()) =
            format!("{}1", version.strip_suffix('0').filter(|rest| rest.ends_with('.')).unwrap_or(&version))
                .into();
    }
    package.set_yaml("Chart.yaml", &metadata);
    Some(Arc::new(side.with_source(Prepared::Chart(Chart::new(&chart.folder, package)))))
}

/// Values that repeated renders cannot be trusted to mask, each with the `mask` that would.
fn doubts(job: &Job, view: &View) -> Vec<Finding> {
    let traits = &job.input.traits;
    let year = (1970
        + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 31_556_952)
        .to_string();
    let mut findings = Vec::new();
    for normal in view.resources.iter().filter(|normal| traits.may_agree_by_luck(&normal.template)) {
        walk(&normal.body, &mut Default::default(), &mut |path, value| {
            let text = if value.is_string() || value.is_number() { value.printed() } else { String::new() };
            let text = decoded(&text).unwrap_or(text);
            let is_shuffled = normal.varying.contains(path)
                && !traits.unsorted.is_empty()
                && (value.is_array() || is_masked(&text) && !text.contains(RANDOM));
            let is_dated = !traits.clock.is_empty()
                && text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.starts_with(&year));
            let cause = if is_shuffled {
                "comes from unsorted `keys` or `values`; add `sortAlpha`, or"
            } else {
                "seems to hold today's date, so the snapshot may not last;"
            };
            if is_shuffled || is_dated {
                let mask = format!(
                    "mask: [{{select: {{kind: {}}}, path: {}}}]",
                    normal.kind(),
                    shell_line([path.to_string()])
                );
                findings.push(
                    Finding::warning(Rule::Unstable, format!("this value {cause} add to the matrix: {mask}"))
                        .about(normal)
                        .at(path),
                );
            }
            true
        });
    }
    findings
}
