//! Checks a trace against helm's render, and makes renders from the two: of other outcomes of chance, and of a baseline.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::traces::Traced;
use crate::diff::edits;
use crate::manifest::{Chunk, FieldPath, HOOKS, Reader, Render, Resource, walk_mut};
use crate::noise::{MaskedResource, Masker};
use crate::template::{Stop, TemplateTrace, Trace};
use crate::tools::{Failure, Outcome};

/// Where the tracer and helm part ways. It names no value, since one may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Disagreement {
    /// Empty if it is about the chart as a whole.
    pub template: String,
    pub what: String,
}

/// Checks helm's renders of one request. If the trace agrees, gives a render for each of its
/// outcomes, or none if those are all alike.
pub fn check(
    traced: &Traced,
    outcomes: &[Trace],
    helm: &Outcome<Vec<Arc<Render>>>,
    reader: &Reader,
) -> Result<Vec<Arc<Render>>, Disagreement> {
    let stopped = |what: String| {
        let place = traced.trace.stop.as_ref().and_then(|(place, _)| *place);
        let template = place.map(|place| traced.program.file(place.file).name.clone()).unwrap_or_default();
        let line = place.map(|place| format!("line {}: ", place.line)).unwrap_or_default();
        Err(Disagreement { template, what: line + &what })
    };
    match (traced.trace.stop.as_ref().map(|(_, stop)| stop), helm) {
        (_, Err(Failure::Fault(_))) | (Some(Stop::Fails(_)), Err(_)) => Ok(Vec::new()),
        (Some(Stop::Beyond(why)), _) => stopped(format!("the tracer gave up: {why}")),
        (Some(Stop::Fails(_)), Ok(_)) => stopped("the tracer fails here, and helm does not".into()),
        // Helm also refuses what the tracer does not look at: schemas, metadata, and text that is not YAML.
        (None, Err(Failure::Refusal(message))) => {
            let is_ours = message.contains("/templates/") && !message.contains("YAML parse error")
                || message.contains("requires kubeVersion");
            if is_ours { stopped("helm fails, and the tracer does not".into()) } else { Ok(Vec::new()) }
        }
        (None, Ok(renders)) => Comparer { traced, reader }.renders(outcomes, renders),
    }
}

/// The manifests that a trace stands for, in the order in which its templates ran.
pub fn traced_manifests(traced: &Traced, trace: &Trace, reader: &Reader) -> Render {
    let comparer = Comparer { traced, reader };
    let templates = trace.templates.iter().filter(|template| !traced.program.file(template.file).is_notes());
    Render { chunks: templates.flat_map(|template| comparer.chunks(template)).collect() }
}

/// Helm's render of the other side, with these templates as the trace has them. `None` if that has a document for
/// which helm's order gives no place, or one that is not YAML, or if it lacks the manifest that helm printed last.
pub fn with_templates_of(
    traced: &Traced,
    names: &[String],
    helm: &Render,
    reader: &Reader,
) -> Option<Render> {
    let (render, left_over) = Comparer { traced, reader }.in_place_of(helm, &traced.trace, names);
    // Helm trims the last manifest before the hooks, which can change a block scalar at its end.
    let ends_alike = last_manifest(&render) == last_manifest(helm);
    (left_over == 0 && ends_alike && render.problems().next().is_none()).then_some(render)
}

/// The template and the kind of the last document that is no hook.
fn last_manifest(render: &Render) -> Option<(&str, Option<&str>)> {
    let last = render.chunks.iter().rfind(|chunk| !chunk.resources.iter().any(|one| one.is_hook()))?;
    Some((&last.template, last.resources.first().map(|resource| resource.kind())))
}

struct Comparer<'a> {
    traced: &'a Traced,
    reader: &'a Reader,
}

impl Comparer<'_> {
    fn renders(&self, outcomes: &[Trace], helm: &[Arc<Render>]) -> Result<Vec<Arc<Render>>, Disagreement> {
        let Traced { trace, program, .. } = self.traced;
        let outcomes: Vec<&Trace> =
            [trace].into_iter().chain(outcomes).filter(|one| one.stop.is_none()).collect();
        let printed: Vec<_> = helm.iter().map(|render| by_template(render)).collect();
        let mut varying = Vec::new();
        for template in self.traced.manifests() {
            let name = program.file(template.file).name.as_str();
            let mut own: Vec<&TemplateTrace> =
                outcomes.iter().filter_map(|one| one.template(template.file)).collect();
            let theirs = printed.iter().map(|render| render.get(name).map_or(&[][..], Vec::as_slice));
            if own.iter().any(|other| other.text != template.text) {
                varying.push(name.to_owned());
            } else if theirs.clone().all(|chunks| is_same_text(template, chunks)) {
                continue;
            } else {
                own.truncate(1);
            }
            let as_render = |chunks: Vec<Arc<Chunk>>| Arc::new(Render { chunks });
            let own: Vec<_> = own.into_iter().map(|one| as_render(self.chunks(one))).collect();
            let all = own.iter().cloned().chain(theirs.map(|chunks| as_render(chunks.to_vec()))).collect();
            if let Some(what) = first_difference(own, all) {
                return Err(Disagreement { template: name.to_owned(), what });
            }
        }
        let is_unknown = |name: &&str| !is_definition(name) && self.traced.template(name).is_none();
        let named: BTreeSet<&str> = printed.iter().flat_map(HashMap::keys).copied().collect();
        if let Some(name) = named.into_iter().find(is_unknown) {
            return Err(Disagreement { template: name.to_owned(), what: "only helm ran it".into() });
        }
        let outcomes = outcomes.into_iter().filter(|_| !varying.is_empty());
        Ok(outcomes.map(|outcome| Arc::new(self.in_place_of(&helm[0], outcome, &varying).0)).collect())
    }

    fn chunks(&self, template: &TemplateTrace) -> Vec<Arc<Chunk>> {
        let name = &self.traced.program.file(template.file).name;
        let read = |(_, text): (usize, &str)| {
            self.reader.rendered(&format!("---\n# Source: {name}\n{}\n", text.trim_end()), name).chunks
        };
        let is_kept = |resource: &Arc<Resource>| resource.hooks().iter().all(|hook| HOOKS.contains(hook));
        let chunks = template.documents().into_iter().flat_map(read);
        chunks.filter(|chunk| chunk.resources.iter().all(is_kept)).collect()
    }

    /// Helm's render, with the documents of the named templates as an outcome has them; and how many of those
    /// replace none, and so come last.
    fn in_place_of(&self, helm: &Render, outcome: &Trace, names: &[String]) -> (Render, usize) {
        let own =
            outcome.templates.iter().filter(|one| names.contains(&self.traced.program.file(one.file).name));
        let mut own: Vec<Arc<Chunk>> = own.flat_map(|template| self.chunks(template)).collect();
        // Helm sorts by kind, and puts hooks last.
        let rank = |chunk: &Chunk| {
            chunk.resources.first().map(|resource| (resource.kind().to_owned(), resource.is_hook()))
        };
        let replaced = |chunk: &Arc<Chunk>| {
            if !names.contains(&chunk.template) {
                return Some(Arc::clone(chunk));
            }
            let is_twin = |other: &Arc<Chunk>| other.template == chunk.template && rank(other) == rank(chunk);
            let twin = own.remove(own.iter().position(is_twin)?);
            // What helm leaves at the end of a document differs among its releases, and with the position.
            let text = format!("{}{}", twin.text.trim_end(), &chunk.text[chunk.text.trim_end().len()..]);
            self.reader.rendered(&text, &chunk.template).chunks.pop()
        };
        let placed: Vec<_> = helm.chunks.iter().filter_map(replaced).collect();
        let left_over = own.len();
        (Render { chunks: [placed, own].concat() }, left_over)
    }
}

fn by_template(render: &Render) -> HashMap<&str, Vec<Arc<Chunk>>> {
    let mut all: HashMap<_, Vec<_>> = HashMap::new();
    for chunk in render.chunks.iter().filter(|chunk| !chunk.text.trim().is_empty()) {
        all.entry(chunk.template.as_str()).or_default().push(Arc::clone(chunk));
    }
    all
}

/// Whether it is a file in `crds/`, which helm copies and does not run.
fn is_definition(name: &str) -> bool {
    let is_no_template = |at: usize| name[at..].contains("/charts/") || name[..at].contains("/crds");
    name.contains("/crds/") && name.rfind("/templates/").is_none_or(is_no_template)
}

fn is_same_text(template: &TemplateTrace, helm: &[Arc<Chunk>]) -> bool {
    let mut theirs: Vec<&str> = helm.iter().map(|chunk| chunk.body()).collect();
    let mut own: Vec<&str> = template.documents().into_iter().map(|(_, text)| text.trim()).collect();
    for texts in [&mut theirs, &mut own] {
        texts.retain(|text| !text.is_empty());
        texts.sort_unstable();
    }
    theirs == own
}

/// What helm's renders add to the tracer's own: nothing, if they vary only where those do.
fn first_difference(own: Vec<Arc<Render>>, with_helms: Vec<Arc<Render>>) -> Option<String> {
    let unreadable = |renders: &[Arc<Render>]| renders.last().map(|render| render.problems().count());
    if unreadable(&own) != unreadable(&with_helms) {
        return Some("one of the two is not YAML".into());
    }
    let [own, all] = [own, with_helms].map(|renders| Masker::default().mask(renders).resources);
    let differs = |(position, both): (usize, &Arc<MaskedResource>)| match own.get(position) {
        None => Some(format!("only helm has {}", both.label())),
        Some(own) if own.intermittent != both.intermittent => {
            Some(format!("only the tracer has {}", own.label()))
        }
        Some(own) => {
            let found = edits(&with_texts_trimmed(own), &with_texts_trimmed(both), &|_, _| false);
            Some(format!("{} differs at {}", own.label(), found.first()?.path))
        }
    };
    all.iter().enumerate().find_map(differs)
}

/// The end of a document's last text depends on where helm puts the document.
fn with_texts_trimmed(resource: &MaskedResource) -> Value {
    let mut body = resource.body.clone();
    walk_mut(&mut body, &mut FieldPath::default(), &mut |_, value| {
        if let Value::String(text) = value {
            text.truncate(text.trim_end().len());
        }
        true
    });
    body
}
