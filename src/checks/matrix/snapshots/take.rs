//! Takes one request's snapshot, from enough renders that it will stay the same.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::form::Versioning;
use super::store::Snapshot;
use super::{form, private};
use crate::findings::failure_finding;
use crate::manifest::{Lenient, each_node};
use crate::model::{Circumstance, Finding, Rule};
use crate::noise::{MaskedRender, RANDOM, SecretCollector, Secrets, decoded, is_masked};
use crate::render::{Renderer, Request};
use crate::sources::{Chart, Content, Release};
use crate::support::{absolute, shell_line, slashed};
use crate::targets::Target;
use crate::template::Depends;

/// A snapshot with the secrets that it hides.
type Taken = (Snapshot, Secrets);

/// A request's snapshot, and what may keep it from staying the same.
pub fn snapshot(
    renderer: &Renderer,
    target: &Target,
    request: &Request,
    bumped: Option<&Arc<Release>>,
) -> Result<(Option<Taken>, Vec<Finding>)> {
    let render = match renderer.lasting(request)? {
        Ok(render) => render,
        Err(failure) => return Ok((None, vec![failure_finding(&failure)])),
    };
    let bumped = bumped
        .filter(|_| form::has_checksums(&render))
        .map(|release| request.with(release, request.input.values.clone()));
    let bumped = bumped.map(|request| renderer.render(&request)).transpose()?.and_then(Result::ok);
    let versioning = Versioning {
        versions: request.chart().map(|chart| chart.versions().into_values().collect()).unwrap_or_default(),
        bumped: bumped.as_ref(),
    };
    let from_matrix = |file: &str| {
        slashed(&pathdiff::diff_paths(absolute(Path::new(file)), &target.matrix.folder).unwrap_or_default())
    };
    // Only this cell's, so that a snapshot does not depend on which others are selected.
    let mut collector = SecretCollector::default();
    render.all().for_each(|resource| collector.add_masked(resource));
    if let Some(chart) = request.chart() {
        collector.add_values(&chart.values(&request.input.values));
    }
    for setting in &target.matrix.caller.values.settings {
        collector.add_setting(&setting.as_values());
    }
    let secrets = collector.finish();
    let private = private::find(target, renderer, request)?;
    let body = form::text(&render, &secrets, &versioning, &private, |template| {
        if request.chart().is_some() { template.to_owned() } else { from_matrix(template) }
    });
    let helm = request.chart().map(|_| renderer.runs.helm.installed()).transpose()?.map(|helm| helm.major);
    Ok((Some((Snapshot { body: body.into(), helm }, secrets)), unreliable_values(renderer, request, &render)))
}

/// The head with other version numbers. Only `Chart.yaml` differs; the templates are the user's.
pub fn bumped(release: &Release) -> Option<Arc<Release>> {
    let chart = release.content.chart()?;
    let mut metadata = chart.package.yaml("Chart.yaml").ok()?;
    for field in ["version", "appVersion"] {
        let version = metadata.get(field).map(Lenient::printed).unwrap_or_default();
        // A leading zero would not be a version.
        *metadata.as_object_mut()?.entry(field).or_insert("".into()) =
            format!("{}1", version.strip_suffix('0').filter(|rest| rest.ends_with('.')).unwrap_or(&version))
                .into();
    }
    let mut package = chart.package.clone();
    package.set_yaml("Chart.yaml", &metadata);
    let content = Content::Chart(Arc::new(Chart::new(&chart.folder, package)));
    Some(Arc::new(Release { content, ..release.clone() }))
}

/// Values that repeated renders cannot be trusted to mask, each with the `mask` that would.
fn unreliable_values(renderer: &Renderer, request: &Request, render: &MaskedRender) -> Vec<Finding> {
    let Some(traced) = renderer.traced(request) else { return Vec::new() };
    let year = TimeZone::UTC.to_datetime(Timestamp::now()).year().to_string();
    let mut findings = Vec::new();
    for resource in &render.resources {
        let depends =
            traced.template(&resource.template).map_or(Depends::empty(), |template| template.depends);
        // Where the tracer says what varies, every date is masked.
        let may_be_dated = depends.contains(Depends::CLOCK) && !renderer.traces_noise(request);
        if !may_be_dated && !depends.contains(Depends::ORDER) {
            continue;
        }
        each_node(&resource.body, |path, value| {
            let text = if value.is_string() || value.is_number() { value.printed() } else { String::new() };
            let text = decoded(&text).unwrap_or(text);
            let is_shuffled = resource.varying.contains(path)
                && depends.contains(Depends::ORDER)
                && (value.is_array() || is_masked(&text) && !text.contains(RANDOM));
            let is_dated = may_be_dated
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
                let finding = Finding::new(Rule::Unstable, message).given(Circumstance::Tolerable);
                findings.push(finding.about(resource).at(path));
            }
        });
    }
    findings
}
