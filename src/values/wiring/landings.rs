//! Reads a render that has markers: where each landed, and what went wrong there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, Render, Resource, walk};
use crate::model::{Circumstance, Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource, decoded};
use crate::values::catalog::field::{AFFINITY, is_name, named_by, with_key};
use crate::values::catalog::scheduling_values::{MARKER_PREFIX, SchedulingValue};

static MARKERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("{MARKER_PREFIX}[0-9a-f]{{10}}")).expect("a valid pattern"));

/// A resource, as the render without markers names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub template: String,
    pub resource: String,
}

impl Site {
    pub fn of(resource: &Resource) -> Self {
        Self { template: resource.template.clone(), resource: resource.label() }
    }
}

/// Where one marker went.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flow {
    /// Resources, with the scheduling field.
    pub landings: BTreeSet<(Site, String)>,
    /// Resources that have it outside a scheduling field, as in an argument or a configuration file.
    pub texts: BTreeSet<Site>,
    pub shows_anywhere: bool,
    /// Where it lands only while some other value is set.
    pub conditional: BTreeSet<Site>,
    /// The shape that the chart took.
    pub shape: Option<Value>,
    /// Why the chart does not render with it, if it does not.
    pub refusal: Option<String>,
}

impl Flow {
    pub fn reaches(&self, site: &Site) -> bool {
        self.landings.iter().any(|(own, _)| own == site)
    }
}

fn markers(text: &str) -> Vec<String> {
    MARKERS.find_iter(text).map(|found| found.as_str().to_owned()).collect()
}

/// Each scheduling field with its place, and an affinity part by part.
fn fields_of(resource: &Resource) -> Vec<(FieldPath, String, &Value)> {
    let mut fields = Vec::new();
    for (path, value) in resource.scheduling_fields() {
        match path.last_key() {
            AFFINITY if value.is_object() => fields.extend(
                value.entries().map(|(part, value)| (path.clone(), format!("{AFFINITY}.{part}"), value)),
            ),
            key => {
                fields.push((path.clone(), named_by(key).map_or(key, |(field, _)| field).to_owned(), value))
            }
        }
    }
    // Text where Kubernetes wants a map or a list sets nothing.
    fields.retain(|(_, field, value)| !resource.is_built_in() || value.is_string() == is_name(field));
    fields
}

/// Reads the renders of one case.
pub struct Landings {
    /// The case's render without markers.
    pub plain: MaskedRender,
}

impl Landings {
    /// The resources of a marked render that hold a marker, each with its plain self if it has one.
    fn marked_resources<'r>(
        &self,
        render: &'r Render,
    ) -> impl Iterator<Item = (&'r Resource, Option<&MaskedResource>)> {
        let marked = render.chunks.iter().filter(|chunk| {
            chunk.text.contains(MARKER_PREFIX) || chunk.resources.iter().any(|resource| resource.is("Secret"))
        });
        let plain = self.plain.resources.iter();
        let by_name = BTreeMap::from_iter(plain.map(|one| ((&one.template, one.kind(), one.name()), one)));
        marked.flat_map(|chunk| &chunk.resources).map(move |resource| {
            let is_kin =
                |other: &Resource| other.template == resource.template && other.kind() == resource.kind();
            let kin = || self.plain.resources.iter().filter(|resource| is_kin(resource));
            let position =
                || render.resources().filter(|one| is_kin(one)).position(|one| Arc::ptr_eq(one, resource));
            // A random name differs from render to render, but its place does not.
            let twin =
                by_name.get(&(&resource.template, resource.kind(), resource.name())).copied().or_else(|| {
                    kin().nth(position()?).filter(|resource| resource.name() != resource.source.name())
                });
            (&**resource, twin.map(|resource| &**resource))
        })
    }

    /// By marker.
    pub fn flows(&self, render: &Render) -> BTreeMap<String, Flow> {
        let mut flows: BTreeMap<String, Flow> = BTreeMap::new();
        for (resource, twin) in self.marked_resources(render) {
            let encoded = resource.body["data"].entries().filter_map(|(_, value)| decoded(value.text()));
            let mut elsewhere: Vec<String> =
                encoded.chain([resource.body.to_string()]).flat_map(|text| markers(&text)).collect();
            elsewhere
                .iter()
                .for_each(|marker| flows.entry(marker.clone()).or_default().shows_anywhere = true);
            let Some(twin) = twin else { continue };
            for (_, field, value) in fields_of(resource) {
                for marker in markers(&value.to_string()) {
                    if let Some(at) = elsewhere.iter().position(|other| *other == marker) {
                        elsewhere.swap_remove(at);
                    }
                    flows.entry(marker).or_default().landings.insert((Site::of(twin), field.clone()));
                }
            }
            for marker in elsewhere {
                flows.entry(marker).or_default().texts.insert(Site::of(twin));
            }
        }
        flows
    }

    /// What is wrong only when these values are set.
    pub fn faults(&self, render: &Render, values: &[&SchedulingValue]) -> Vec<Finding> {
        let mut faults = Vec::new();
        for (resource, twin) in
            self.marked_resources(render).filter_map(|(resource, twin)| Some((resource, twin?)))
        {
            let mut add = |rule: Rule, path: &FieldPath, problem: &str| {
                let text = path.get(&resource.body).map(Value::to_string).unwrap_or_default();
                let cause = values.iter().find(|value| text.contains(&value.marker()));
                let name = cause.map_or("scheduling values", |value| &value.name);
                let message = format!("with {name} set, `{}` {problem}", path.last_key());
                let finding = Finding {
                    value: cause.map(|value| value.name.clone()),
                    field: Some(path.last_key().to_owned()),
                    ..Finding::new(rule, message).given(Circumstance::Uncertain).about(twin).at(path)
                };
                faults.push(finding);
            };
            let is_old = |path: &FieldPath| twin.source.duplicates.iter().any(|known| known.path == *path);
            for duplicate in resource.duplicates.iter().filter(|duplicate| !is_old(&duplicate.path)) {
                // Deeper down it may be our marker that repeats what the chart adds itself.
                if with_key(duplicate.path.last_key()).is_some() {
                    add(Rule::DuplicateKey, &duplicate.path, "is given twice");
                }
            }
            if resource.is_built_in() && resource.is_workload() {
                let layout = resource.layout();
                walk(&resource.body, &mut FieldPath::default(), &mut |path, value| {
                    let is_field = with_key(path.last_key()).is_some();
                    if is_field
                        && layout.scheduling_field(path).is_none()
                        && value.to_string().contains(MARKER_PREFIX)
                        && !path.keys().contains(&"metadata")
                    {
                        add(Rule::Schema, path, "is rendered where Kubernetes has no such field");
                    }
                    !is_field
                });
            }
        }
        faults
    }
}
