//! Takes one request's snapshot, from enough renders that it will stay the same.

use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;

use super::form::{self, Versioning};
use super::store::Snapshot;
use crate::checks::render_failures::failure_finding;
use crate::manifest::{Lenient, walk};
use crate::model::{Finding, Rule, Severity};
use crate::noise::{MaskedRender, RANDOM, decoded, is_masked};
use crate::render::{CONFIRMING, Renderer, Request};
use crate::sources::{Chart, Content, Release};
use crate::support::{absolute, shell_line, slashed};
use crate::template::Volatility;

/// A snapshot cannot be confirmed later, so a rare variation must be seen now.
const REPEATS_AGAINST_LUCK: usize = 32;

/// A request's snapshot, and what may keep it from staying the same.
pub fn snapshot(
    renderer: &Renderer,
    matrix_folder: &Path,
    request: &Request,
    bumped: Option<&Arc<Release>>,
) -> Result<(Option<Snapshot>, Vec<Finding>)> {
    let traits = &request.input.traits;
    let mut render = renderer.render(request)?;
    if let Ok(first) = &render {
        let is_lucky = first.all().any(|resource| traits.may_agree_by_luck(&resource.template));
        if is_lucky
            && (!traits.unsorted.is_empty()
                || traits.volatility == Volatility::Chance && traits.clock.is_empty())
        {
            render = renderer.render_times(request, REPEATS_AGAINST_LUCK)?;
        } else if is_lucky || first.all().any(|resource| !resource.varying.is_empty()) {
            render = renderer.render_times(request, CONFIRMING)?;
        }
    }
    let render = match render {
        Ok(render) => render,
        Err(failure) => {
            return Ok((None, vec![failure_finding(Severity::Error, "", &failure)]));
        }
    };
    let bumped = bumped
        .filter(|_| form::has_checksums(&render))
        .map(|release| request.with(release, request.input.values.clone()));
    let bumped = bumped.map(|request| renderer.render_times(&request, 1)).transpose()?.and_then(Result::ok);
    let versioning = Versioning {
        versions: request.chart().map(|chart| chart.versions().into_values().collect()).unwrap_or_default(),
        bumped: bumped.as_ref(),
    };
    let from_matrix = |file: &str| {
        slashed(&pathdiff::diff_paths(absolute(Path::new(file)), matrix_folder).unwrap_or_default())
    };
    let body = form::text(&render, &versioning, |template| {
        if request.chart().is_some() { template.to_owned() } else { from_matrix(template) }
    });
    let helm = request.chart().map(|_| renderer.runs.helm.installed()).transpose()?.map(|helm| helm.major);
    Ok((Some(Snapshot { body: body.into(), helm }), doubts(request, &render)))
}

/// The head with other version numbers. Only `Chart.yaml` differs; the templates are the user's.
pub fn bumped(release: &Release) -> Option<Arc<Release>> {
    let chart = release.content.chart()?;
    let (mut package, mut metadata) = (chart.package.clone(), chart.parts[0].metadata.clone());
    for field in ["version", "appVersion"] {
        let version = metadata.get(field).map(Lenient::printed).unwrap_or_default();
        // A leading zero would not be a version.
        *metadata.as_object_mut()?.entry(field).or_insert("".into()) =
            format!("{}1", version.strip_suffix('0').filter(|rest| rest.ends_with('.')).unwrap_or(&version))
                .into();
    }
    package.set_yaml("Chart.yaml", &metadata);
    Some(Arc::new(Release {
        content: Content::Chart(Arc::new(Chart::new(&chart.folder, package))),
        ..release.clone()
    }))
}

/// Values that repeated renders cannot be trusted to mask, each with the `mask` that would.
fn doubts(request: &Request, render: &MaskedRender) -> Vec<Finding> {
    let traits = &request.input.traits;
    let year = (1970
        + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 31_556_952)
        .to_string();
    let mut findings = Vec::new();
    for resource in render.resources.iter().filter(|resource| traits.may_agree_by_luck(&resource.template)) {
        walk(&resource.body, &mut Default::default(), &mut |path, value| {
            let text = if value.is_string() || value.is_number() { value.printed() } else { String::new() };
            let text = decoded(&text).unwrap_or(text);
            let is_shuffled = resource.varying.contains(path)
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
                let (kind, quoted) = (resource.kind(), shell_line([path.to_string()]));
                let mask = format!("mask: [{{select: {{kind: {kind}}}, path: {quoted}}}]");
                let message = format!("this value {cause} add to the matrix: {mask}");
                findings.push(Finding::warning(Rule::Unstable, message).about(resource).at(path));
            }
            true
        });
    }
    findings
}
