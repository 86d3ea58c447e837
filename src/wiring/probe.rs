//! Renders with markers, in few renders, and sees where each lands when it is set alone.
//!
//! Each value joins a different half of a few groups, so for any two values some group has the
//! first without the second. A marker that lands alike in all its groups depends on no other
//! value; the few that do not are then rendered alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

use super::field::{AFFINITY, FIELDS, MARKER, is_name};
use super::knobs::{Knob, MARKER_PREFIX};
use crate::manifest::Lenient;
use crate::manifest::canonical::canonical_field;
use crate::manifest::path::{Path, Step, walk};
use crate::manifest::pods::Layout;
use crate::manifest::reader::Render;
use crate::manifest::resource::Resource;
use crate::model::{Finding, Rule};
use crate::noise::text::decoded;
use crate::noise::{Normal, View};
use crate::source::Outcome;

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
pub struct Trace {
    /// Resources, with the scheduling field.
    pub landings: BTreeSet<(Site, String)>,
    /// Whether it shows anywhere at all, as it may in a configuration file.
    pub is_alive: bool,
    /// Where it lands only while some other value is set.
    pub conditional: BTreeSet<Site>,
    /// The shape that the chart took.
    pub shape: Option<Value>,
    /// Helm's message, if the chart does not render with it.
    pub refusal: Option<String>,
}

/// An entry or list item of a scheduling field that holds a marker.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub site: Site,
    pub marker: String,
    pub field: String,
    /// Its place and its content.
    text: String,
}

impl Piece {
    pub fn on(&self, site: &Site) -> Self {
        Self { site: site.clone(), ..self.clone() }
    }
}

#[derive(Default)]
pub struct Probed {
    /// By the value's name.
    pub traces: BTreeMap<String, Trace>,
    /// What is wrong only when values are set.
    pub faults: Vec<Finding>,
}

/// A knob with the shape to give it.
type Marked<'a> = (&'a Knob, &'a Value);

pub struct Prober<'a> {
    /// The case's render without markers.
    pub plain: &'a View,
    /// Renders the case with these values over it.
    pub render: &'a (dyn Fn(Value) -> Result<Outcome<Arc<Render>>> + Sync),
}

impl Prober<'_> {
    pub fn probe(&self, knobs: &[Knob]) -> Result<Probed> {
        let mut probed = Probed::default();
        let mut marked: Vec<Marked> =
            knobs.iter().filter_map(|knob| Some((knob, knob.shapes.first()?))).collect();
        let mut renders = self.in_groups(&marked)?;
        if renders.iter().any(|(_, render)| render.is_err()) {
            let refused: Vec<_> = self
                .split(&marked)?
                .into_iter()
                .filter_map(|(group, render)| Some((group[0].0, render.err()?)))
                .collect();
            marked.retain(|(knob, _)| !refused.iter().any(|(other, _)| other.name == knob.name));
            let retried: Vec<_> =
                refused.par_iter().map(|(knob, _)| self.first_accepted(knob, 1)).collect::<Result<_>>()?;
            for ((knob, failure), accepted) in refused.into_iter().zip(retried) {
                match accepted {
                    Some(shape) => marked.push((knob, shape)),
                    None => drop(probed.traces.insert(
                        knob.name.clone(),
                        Trace { refusal: Some(failure.message), ..Trace::default() },
                    )),
                }
            }
            renders = groups(&marked)
                .par_iter()
                .map(|group| self.split(group))
                .collect::<Result<Vec<_>>>()?
                .concat();
        }

        let mut seen: BTreeMap<&str, Vec<Trace>> = BTreeMap::new();
        for (group, render) in
            renders.iter().filter_map(|(group, render)| Some((group, render.as_ref().ok()?)))
        {
            let mut traces = self.traces(render);
            group.iter().for_each(|(knob, _)| {
                seen.entry(&knob.name).or_default().push(traces.remove(&knob.marker()).unwrap_or_default())
            });
            self.add_faults(render, knobs, &mut probed.faults);
        }
        let settle = |(knob, shape): &Marked| {
            let traces = seen.get(&*knob.name).map_or(&[][..], Vec::as_slice);
            // A general value can be shadowed by several others at once, which groups do not rule out.
            if !knob.is_general() && !traces.is_empty() && traces.iter().all(|trace| *trace == traces[0])
                || marked.len() == 1 && traces.len() == 1
            {
                return Ok((knob.name.clone(), Trace { shape: Some((*shape).clone()), ..traces[0].clone() }));
            }
            let mut alone = self.trace_of(knob, self.render_with(&[(knob, shape)])?);
            let elsewhere = traces.iter().flat_map(|trace| &trace.landings).map(|(site, _)| site);
            alone.conditional = elsewhere
                .filter(|site| !alone.landings.iter().any(|(own, _)| own == *site))
                .cloned()
                .collect();
            alone.shape = alone.refusal.is_none().then(|| (*shape).clone());
            Ok((knob.name.clone(), alone))
        };
        probed.traces.extend(marked.par_iter().map(settle).collect::<Result<Vec<_>>>()?);
        Ok(probed)
    }

    /// Where a value lands in its first shape, with no other set.
    pub fn alone(&self, knob: &Knob) -> Result<Trace> {
        let Some(shape) = knob.shapes.first() else { return Ok(Trace::default()) };
        Ok(self.trace_of(knob, self.render_with(&[(knob, shape)])?))
    }

    /// The knob with only the first of its shapes that the chart takes.
    pub fn in_accepted_shape(&self, knob: &Knob) -> Result<Option<Knob>> {
        Ok(self.first_accepted(knob, 0)?.map(|shape| Knob { shapes: vec![shape.clone()], ..knob.clone() }))
    }

    /// What the values become when all are set; `None` if the chart refuses that.
    pub fn pieces(&self, knobs: &[&Knob]) -> Result<Option<BTreeSet<Piece>>> {
        let marked: Vec<Marked> =
            knobs.iter().filter_map(|knob| Some((*knob, knob.shapes.first()?))).collect();
        let Ok(render) = self.render_with(&marked)? else { return Ok(None) };
        let mut pieces = BTreeSet::new();
        for (resource, twin) in
            self.marked_resources(&render).filter_map(|(resource, twin)| Some((resource, twin?)))
        {
            let has_many_pods = resource.pod_specs().len() > 1;
            for (place, field, value) in fields_of(resource) {
                let place = if has_many_pods { place.to_string() } else { String::new() };
                walk(
                    &canonical_field(field.rsplit('.').next().unwrap_or_default(), value),
                    &mut Path::default(),
                    &mut |path, node| {
                        let is_piece = matches!(path.0.last(), Some(Step::Index(_)))
                            || !node.is_object() && !node.is_array();
                        // Equal is a toleration's default.
                        let text = if is_piece {
                            format!("{place} {:?} {node}", path.keys()).replace(r#""operator":"Equal","#, "")
                        } else {
                            String::new()
                        };
                        pieces.extend(markers(&text).into_iter().map(|marker| Piece {
                            site: Site::of(twin),
                            marker,
                            field: field.clone(),
                            text: text.clone(),
                        }));
                        !is_piece
                    },
                );
            }
        }
        Ok(Some(pieces))
    }

    /// Which of the values show in the render when all are set.
    pub fn alive_together<'k>(&self, knobs: &'k [Knob]) -> Result<Vec<&'k Knob>> {
        let marked: Vec<Marked> =
            knobs.iter().filter_map(|knob| Some((knob, knob.shapes.first()?))).collect();
        let mut alive = Vec::new();
        for (group, render) in self.split(&marked)? {
            // A value that the chart refuses has been read.
            let traces = render.map(|render| self.traces(&render)).ok();
            alive.extend(
                group
                    .iter()
                    .map(|(knob, _)| *knob)
                    .filter(|knob| traces.as_ref().is_none_or(|traces| traces.contains_key(&knob.marker()))),
            );
        }
        Ok(alive)
    }

    fn first_accepted<'k>(&self, knob: &'k Knob, first: usize) -> Result<Option<&'k Value>> {
        for shape in knob.shapes.iter().skip(first) {
            let trace = self.trace_of(knob, self.render_with(&[(knob, shape)])?);
            if trace.refusal.is_none() && (*shape == knob.shapes[0] || !trace.landings.is_empty()) {
                return Ok(Some(shape));
            }
        }
        Ok(None)
    }

    fn trace_of(&self, knob: &Knob, render: Outcome<Arc<Render>>) -> Trace {
        match render {
            Ok(render) => self.traces(&render).remove(&knob.marker()).unwrap_or_default(),
            Err(failure) => Trace { refusal: Some(failure.message), ..Trace::default() },
        }
    }

    /// A fault of helm's ends the probing, as an error that holds the [`crate::source::Failure`].
    fn render_with(&self, group: &[Marked]) -> Result<Outcome<Arc<Render>>> {
        let mut values = Value::Null;
        for (knob, shape) in group {
            Path::of(&knob.path).insert(
                &mut values,
                serde_json::from_str(&shape.to_string().replace(MARKER, &knob.marker()))?,
            );
        }
        match (self.render)(values)? {
            Err(failure) if failure.is_fault => Err(failure.into()),
            outcome => Ok(outcome),
        }
    }

    fn in_groups<'k>(&self, marked: &[Marked<'k>]) -> Result<Vec<Rendered<'k>>> {
        groups(marked)
            .into_par_iter()
            .map(|group| self.render_with(&group).map(|render| (group, render)))
            .collect()
    }

    /// Renders a group, halving it until each part renders or is one value.
    fn split<'k>(&self, group: &[Marked<'k>]) -> Result<Vec<Rendered<'k>>> {
        if group.is_empty() {
            return Ok(Vec::new());
        }
        let render = self.render_with(group)?;
        if render.is_ok() || group.len() == 1 {
            return Ok(vec![(group.to_vec(), render)]);
        }
        let (first, second) = group.split_at(group.len() / 2);
        let (first, second) = rayon::join(|| self.split(first), || self.split(second));
        Ok([first?, second?].concat())
    }

    /// The resources of a marked render that hold a marker, each with its plain self if it has one.
    fn marked_resources<'r>(
        &self,
        render: &'r Render,
    ) -> impl Iterator<Item = (&'r Resource, Option<&Normal>)> {
        let marked = render.chunks.iter().filter(|chunk| {
            chunk.text.contains(MARKER_PREFIX) || chunk.resources.iter().any(|resource| resource.is("Secret"))
        });
        let by_name: BTreeMap<_, _> = self
            .plain
            .resources
            .iter()
            .map(|normal| ((&normal.template, normal.kind(), normal.name()), normal))
            .collect();
        marked.flat_map(|chunk| &chunk.resources).map(move |resource| {
            let is_kin =
                |other: &Resource| other.template == resource.template && other.kind() == resource.kind();
            let kin = || self.plain.resources.iter().filter(|normal| is_kin(normal));
            let position = || {
                render
                    .resources()
                    .filter(|other| is_kin(other))
                    .position(|other| Arc::ptr_eq(other, resource))
            };
            // A random name differs from render to render, but its place does not.
            let twin = by_name
                .get(&(&resource.template, resource.kind(), resource.name()))
                .copied()
                .or_else(|| kin().nth(position()?).filter(|normal| normal.name() != normal.source.name()));
            (&**resource, twin.map(|normal| &**normal))
        })
    }

    /// By marker.
    fn traces(&self, render: &Render) -> BTreeMap<String, Trace> {
        let mut traces: BTreeMap<String, Trace> = BTreeMap::new();
        for (resource, twin) in self.marked_resources(render) {
            let encoded = resource.body["data"].entries().filter_map(|(_, value)| decoded(value.text()));
            for marker in encoded.chain([resource.body.to_string()]).flat_map(|text| markers(&text)) {
                traces.entry(marker).or_default().is_alive = true;
            }
            let Some(twin) = twin else { continue };
            for (_, field, value) in fields_of(resource) {
                for marker in markers(&value.to_string()) {
                    traces.entry(marker).or_default().landings.insert((Site::of(twin), field.clone()));
                }
            }
        }
        traces
    }

    fn add_faults(&self, render: &Render, knobs: &[Knob], faults: &mut Vec<Finding>) {
        for (resource, twin) in
            self.marked_resources(render).filter_map(|(resource, twin)| Some((resource, twin?)))
        {
            let mut add = |rule: Rule, path: &Path, problem: &str| {
                let text = path.get(&resource.body).map(Value::to_string).unwrap_or_default();
                let knob = knobs.iter().find(|knob| text.contains(&knob.marker()));
                let message = format!(
                    "with {} set, `{}` {problem}",
                    knob.map_or("scheduling values", |knob| &knob.name),
                    path.last_key()
                );
                let finding = Finding {
                    value: knob.map(|knob| knob.name.clone()),
                    field: Some(path.last_key().to_owned()),
                    ..Finding::warning(rule, message).about(twin).at(path)
                };
                if !faults.iter().any(|known| {
                    (known.rule, &known.resource, &known.path) == (rule, &finding.resource, &finding.path)
                }) {
                    faults.push(finding);
                }
            };
            for duplicate in resource
                .duplicates
                .iter()
                .filter(|duplicate| !twin.source.duplicates.iter().any(|known| known.path == duplicate.path))
            {
                // Deeper down it may be our marker that repeats what the chart adds itself.
                if is_field(duplicate.path.last_key()) {
                    add(Rule::DuplicateKey, &duplicate.path, "is given twice");
                }
            }
            if resource.is_built_in() && resource.is_workload() {
                let layout = Layout::of([resource]);
                walk(&resource.body, &mut Path::default(), &mut |path, value| {
                    let is_field = is_field(path.last_key());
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
    }
}

fn markers(text: &str) -> Vec<String> {
    MARKERS.find_iter(text).map(|found| found.as_str().to_owned()).collect()
}

/// Each scheduling field with its place, and an affinity part by part.
fn fields_of(resource: &Resource) -> Vec<(Path, String, &Value)> {
    let mut fields = Vec::new();
    for (path, value) in resource.scheduling_fields() {
        match path.last_key() {
            AFFINITY if value.is_object() => fields.extend(
                value.entries().map(|(part, value)| (path.clone(), format!("{AFFINITY}.{part}"), value)),
            ),
            key => fields.push((
                path.clone(),
                super::field::named_by(key).map_or(key, |(field, _)| field).to_owned(),
                value,
            )),
        }
    }
    // Text where Kubernetes wants a map or a list sets nothing.
    fields.retain(|(_, field, value)| !resource.is_built_in() || value.is_string() == is_name(field));
    fields
}

fn is_field(key: &str) -> bool {
    FIELDS.iter().any(|field| field.rsplit('.').next() == Some(key))
}

type Rendered<'k> = (Vec<Marked<'k>>, Outcome<Arc<Render>>);

/// The fewest groups in which no item's groups are among another's.
fn groups<T: Copy>(items: &[T]) -> Vec<Vec<T>> {
    let codes = |count: u32| (1u32..1 << count).filter(move |code| code.count_ones() == (count / 2).max(1));
    let count = (0..24).find(|count| codes(*count).count() >= items.len()).unwrap_or(24);
    let members = |group: u32| {
        items
            .iter()
            .zip(codes(count))
            .filter(|(_, code)| code >> group & 1 == 1)
            .map(|(item, _)| *item)
            .collect()
    };
    (0..count).map(members).filter(|group: &Vec<T>| !group.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::groups;

    #[test]
    fn every_value_is_seen_without_each_other_one() {
        for size in [0, 1, 2, 3, 7, 70, 126] {
            let items: Vec<usize> = (0..size).collect();
            let groups = groups(&items);
            assert!(groups.len() <= 9);
            for (a, b) in items.iter().flat_map(|a| (0..=size).map(move |b| (a, b))).filter(|(a, b)| *a != b)
            {
                assert!(
                    groups.iter().any(|group| group.contains(a) && !group.contains(&b)),
                    "{a} and {b} of {size}"
                );
            }
        }
    }
}
