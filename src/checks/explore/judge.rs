//! Says what the two sides' renders of an input show, and whether a user could meet it.

use std::cell::LazyCell;
use std::sync::Arc;

use serde_json::Value;

use super::bench::{Bench, Scope};
use super::goals::{short_name, without_chart};
use super::input::{Doubt, Input, Setting};
use crate::checks::hazards;
use crate::checks::results::What;
use crate::checks::wiring::field::{component, is_general, is_name, named_by, squashed};
use crate::diff::Difference;
use crate::manifest::{FieldPath, Lenient, Reader, Resource, is_set, is_string_map};
use crate::model::{Class, Finding, Op, Rule, Severity};
use crate::noise::{MaskedRender, MaskedResource, decoded};
use crate::render::{Traced, traced_manifests};
use crate::support::Pair;
use crate::template::{Depends, Inputs, Stop, Trace};

/// How the key of lost data begins.
pub const LOSS: &str = "data-loss ";

/// One thing that an input shows.
#[derive(Clone)]
pub struct Shown {
    /// The same for one change under any values.
    pub key: String,
    pub what: What,
}

impl Shown {
    /// Whether it may be an upgrade hazard. Of most pods, how they are placed and run cannot be one.
    pub fn may_harm(&self) -> bool {
        let What::Change(difference) = &self.what else { return self.key.starts_with(LOSS) };
        let (resource, keys) = (difference.resource(), difference.edit.path.keys());
        let is_fixed = !resource.is_hook() && resource.runs_once();
        let is_how_it_runs = |key: &&str| {
            matches!(*key, "image" | "imagePullPolicy" | "command" | "args" | "resources" | "securityContext")
        };
        let is_plain = difference.class == Class::Scheduling
            || (keys.iter().any(|key| key.ends_with("ontainers")) && keys.iter().any(is_how_it_runs))
            || (keys.last() == Some(&"imagePullSecrets") && difference.edit.op == Op::Added);
        is_fixed || !is_plain
    }
}

impl Bench<'_> {
    /// What the traces show. Only the templates whose text differs are read.
    pub fn shown(&self, input: &Input, traced: &Pair<Traced>, scope: Scope) -> Vec<Shown> {
        if traced.base.trace.stop.is_some() {
            return Vec::new();
        }
        if let Some((place, stop)) = &traced.head.trace.stop {
            let line = place.and_then(|place| traced.head.program.file(place.file).line(place.line));
            let is_meant = line.is_some_and(|line| line.contains("fail ") || line.contains("required "));
            let most = if is_meant { Doubt::None } else { Doubt::Word };
            // A new value may ask for others, or have a format of the chart's own.
            let is_read_into = |one: &Setting| {
                line.is_some_and(|line| one.is_new && line.contains(&format!("{}.", one.path.last_key())))
            };
            let is_excused = is_meant && input.is_new()
                || input.settings.iter().any(|one| one.mark.is_some() && is_read_into(one));
            let counts = matches!(stop, Stop::Fails(_)) && input.doubt() <= most && !is_excused;
            let baseline = || self.masked(&traced.base, &traced.base.trace, &Reader::default());
            let place = place.filter(|_| counts && self.is_sound(input, &baseline()));
            return Vec::from_iter(
                place.map(|place| refusal(input, &traced.head.program.file(place.file).name, "")),
            );
        }
        let reader = Reader::default();
        let differing = |own: &Traced, other: &Traced| {
            let name = |file: u32| short_name(own.program.file(file));
            let twin = |file: u32| {
                other
                    .trace
                    .templates
                    .iter()
                    .find(|twin| short_name(other.program.file(twin.file)) == name(file))
            };
            let mut trace = own.trace.clone();
            // On the whole chart, one that is alike may hold a selector that gives a label its weight.
            trace.templates.retain(|one| {
                twin(one.file).is_none_or(|twin| twin.text != one.text)
                    || scope.is_none() && one.text.contains("topologyKey")
            });
            self.masked(own, &trace, &reader)
        };
        let renders =
            Pair { base: differing(&traced.base, &traced.head), head: differing(&traced.head, &traced.base) };
        if renders.base.repeats[0].problems().next().is_some() {
            return Vec::new();
        }
        if let Some((template, _)) = renders.head.repeats[0].problems().next() {
            let counts = input.doubt() <= if input.is_new() { Doubt::Word } else { Doubt::Shape }
                && self.is_sound(input, &renders.base);
            return Vec::from_iter(counts.then(|| refusal(input, template, "")));
        }
        let differences = self.renderer.differ.compare_once(
            &renders.base.resources,
            &renders.head.resources,
            &self.starts[input.start].crds,
        );
        self.judge(input, renders.map(|render| render), &differences)
    }

    pub fn masked(&self, traced: &Traced, trace: &Trace, reader: &Reader) -> MaskedRender {
        let seeds = if trace.depends().intersects(Depends::VARIES) { 1..4 } else { 0..0 };
        let again = |seed| {
            let mut again = traced.with_inputs(|inputs| {
                let is_needed = |file| traced.trace.shares(file);
                traced.program.trace_only(&Inputs { seed, ..*inputs }, |file| {
                    trace.template(file).is_some() || is_needed(file)
                })
            });
            again.templates.retain(|one| trace.template(one.file).is_some());
            again
        };
        let all = [trace.clone()].into_iter().chain(seeds.map(again));
        self.renderer
            .masker
            .mask_once(all.map(|one| Arc::new(traced_manifests(traced, &one, reader))).collect())
    }

    fn errors(&self, input: &Input, resource: &MaskedResource) -> Vec<Finding> {
        let start = &self.starts[input.start];
        let version =
            input.version.as_ref().and_then(|version| crate::manifest::KubeVersion::parse(version).ok());
        let mut errors = self.validation.errors(
            &resource.source,
            version.as_ref().unwrap_or(&start.planned.cell.version),
            &start.crds,
        );
        // These hold where there is no schema too.
        for (path, value) in resource.scheduling_fields().into_iter().filter(|_| !resource.is_built_in()) {
            let is_text = named_by(path.last_key())
                .is_some_and(|(field, is_own)| is_own && value.is_string() && !is_name(field));
            errors.extend(
                (is_text || value.to_string().contains("{{"))
                    .then(|| Finding::error(Rule::Schema, "this is text").at(path)),
            );
        }
        errors
    }

    /// Whether the input makes nothing in the baseline's render invalid.
    pub fn is_sound(&self, input: &Input, baseline: &MaskedRender) -> bool {
        baseline.repeats[0].problems().next().is_none()
            && baseline.resources.iter().all(|one| self.is_valid(input, one))
    }

    /// Whether one of the baseline's resources has only the errors that it has in the cell.
    pub fn is_valid(&self, input: &Input, resource: &MaskedResource) -> bool {
        let cell = &self.starts[input.start].traced.base;
        self.errors(input, resource).iter().all(|error| {
            let mut trace = cell.trace.clone();
            trace.templates.retain(|one| cell.program.file(one.file).name == resource.template);
            let own = self.masked(cell, &trace, &Reader::default());
            own.resources.iter().flat_map(|one| self.errors(input, one)).any(|known| error.recurs_as(&known))
        })
    }

    /// The same for renders of the tracer's and of helm's.
    pub fn judge(
        &self,
        input: &Input,
        renders: Pair<&MaskedRender>,
        differences: &[Arc<Difference>],
    ) -> Vec<Shown> {
        let mut shown = self.losses(input, renders);
        let same_resource =
            |a: &Arc<Difference>, b: &Arc<Difference>| std::ptr::eq(a.resource(), b.resource());
        let counts = |one: &&Arc<Difference>| {
            one.class != Class::Version && (!input.is_upgrade || one.shows_in_upgrade())
        };
        let differences: Vec<_> = differences.iter().filter(counts).cloned().collect();
        for differences in differences.chunk_by(same_resource) {
            let (base, head) = (differences[0].base.as_ref(), differences[0].head.as_ref());
            let known = LazyCell::new(|| base.map(|base| self.errors(input, base)).unwrap_or_default());
            let was_invalid = |path: &FieldPath| {
                let places = known.iter().map(|error| {
                    (error.path.parse().unwrap_or_default(), error.message.contains("unknown field"))
                });
                let overlaps = |(at, is_stray): (FieldPath, bool)| {
                    let (own, theirs) = (path.keys(), at.keys());
                    // A field that slipped out of its place may be what is missing elsewhere.
                    own.starts_with(&theirs)
                        || theirs.starts_with(&own)
                        || is_stray
                            && theirs.len() <= 4
                            && input.size() > 0
                            && theirs.last() != Some(&"")
                            && input.settings.iter().any(|setting| {
                                setting.value.to_string().contains(&format!("\"{}\"", at.last_key()))
                            })
                };
                places.into_iter().any(overlaps)
            };
            let is_real = |difference: &&Arc<Difference>| {
                let was_template_text = difference
                    .edit
                    .before
                    .as_ref()
                    .is_some_and(|before| before.to_string().contains("{{ .Release.Name }}"));
                !input.is_new() && !was_invalid(&field_of(difference)) && !was_template_text
            };
            shown.extend(
                differences
                    .iter()
                    .filter(is_real)
                    .flat_map(|difference| self.of_difference(input, renders, difference)),
            );
            let Some(head) = head.filter(|_| input.doubt() == Doubt::None) else { continue };
            for error in self.errors(input, head) {
                let path: FieldPath = error.path.parse().unwrap_or_default();
                if !was_invalid(&path) {
                    let severity = if input.is_new() { Severity::Warning } else { Severity::Error };
                    let key = format!(
                        "invalid {} {}",
                        place_of(head),
                        path.keys()[..path.keys().len().min(4)].join(".")
                    );
                    let key = if input.is_new() { format!("new {key}") } else { key };
                    shown.push(about(key, Finding { severity, ..error }, head));
                }
            }
        }
        shown
    }

    /// These only lead the search. They are reported as hazards, once the whole chart shows them.
    fn losses(&self, input: &Input, renders: Pair<&MaskedRender>) -> Vec<Shown> {
        let shown = |finding: Finding| {
            let mut all = renders.base.resources.iter().chain(&renders.head.resources);
            let resource =
                all.find(|one| one.label() == finding.resource && one.template == finding.template)?;
            Some(about(format!("{LOSS}{} {}", place_of(resource), finding.path), finding, resource))
        };
        let counts = !input.is_new() && input.doubt() <= Doubt::Word;
        counts
            .then(|| hazards::losses(renders, self.installer))
            .into_iter()
            .flatten()
            .filter_map(shown)
            .collect()
    }

    fn of_difference(
        &self,
        input: &Input,
        renders: Pair<&MaskedRender>,
        difference: &Arc<Difference>,
    ) -> Vec<Shown> {
        let (resource, field) = (difference.resource(), field_of(difference));
        let holds = |value: Option<&Value>, setting: &&Setting| {
            setting.mark.as_ref().zip(value).is_some_and(|(mark, value)| holds_mark(value, mark))
        };
        let wire = |rule, severity, setting: &Setting, message: String, head| {
            let name =
                named_by(if rule == Rule::NewWiring { field.last_key() } else { setting.path.last_key() })
                    .map(|(name, _)| name.to_owned());
            let finding = Finding {
                value: Some(setting.path.to_string()),
                field: name,
                ..Finding::new(rule, severity, message)
            };
            about(format!("{rule} {} {}", place_of(resource), setting.path), finding, head)
        };
        if let Some(head) = &difference.head {
            let mut arrived = input
                .settings
                .iter()
                .filter(|setting| holds(difference.edit.after.as_ref(), setting))
                .peekable();
            let was_unset = difference.edit.op == Op::Added
                && difference
                    .base
                    .as_ref()
                    .and_then(|base| field.get(&base.body))
                    .is_none_or(|old| !is_set(old));
            if difference.class == Class::Scheduling
                && was_unset
                && arrived.peek().is_some()
                && arrived.clone().all(|setting| {
                    self.is_meant_for(input, setting, head) && !self.was_kept_off(input, setting, head)
                })
            {
                let note = |setting: &Setting| {
                    wire(
                        Rule::NewWiring,
                        Severity::Note,
                        setting,
                        format!("{} now sets its {}", setting.path, field.last_key()),
                        head,
                    )
                };
                return arrived.filter(|_| difference.base.is_some()).map(note).collect();
            }
            // It may have moved to another key, or another resource.
            let is_lost = |setting: &&Setting| {
                let count = |render: &MaskedRender| {
                    render.all().filter(|one| holds(Some(&one.body), setting)).count()
                };
                holds(difference.edit.before.as_ref(), setting)
                    && !holds(Some(&head.body), setting)
                    && count(renders.head) < count(renders.base)
            };
            let is_text = difference.class == Class::Other && !difference.edit.path.is_label_or_annotation();
            if let Some(setting) = input.settings.iter().filter(|_| is_text).find(is_lost) {
                let message = format!(
                    "{} reached `{}` on the baseline; now it does not",
                    setting.path,
                    difference.edit.path.last_key()
                );
                return vec![wire(Rule::LostWiring, Severity::Error, setting, message, head)];
            }
        }
        vec![Shown { key: key_of(difference), what: What::Change(Arc::clone(difference)) }]
    }

    /// Whether the value reaches the workload on the baseline too, unless another is emptied as here.
    fn was_kept_off(&self, input: &Input, setting: &Setting, workload: &Resource) -> bool {
        let mut plain = input.clone();
        plain.settings.retain(|one| is_set(&one.value) || named_by(one.path.last_key()).is_none());
        plain != *input && {
            let baseline = self.run(&plain, None, false).base;
            let text = baseline.template(&workload.template).map_or("", |template| &template.text);
            setting.mark.as_ref().is_some_and(|mark| text.contains(mark))
        }
    }

    /// Whether a value is a general one, or belongs to the workload's own component.
    fn is_meant_for(&self, input: &Input, setting: &Setting, workload: &Resource) -> bool {
        if is_general(&setting.path) {
            return true;
        }
        let component = component(&setting.path);
        let first = component[0];
        let start = &self.starts[input.start];
        let name = workload
            .name()
            .strip_prefix(&start.traced.head.request.input.release.name)
            .unwrap_or(workload.name());
        let words =
            squashed(&format!("{name} {}", without_chart(&workload.template).replace("templates/", "")));
        let is_named = |key: &str| words.contains(&squashed(key));
        if component.iter().any(|key| is_named(key) && *key != "spec") {
            return true;
        }
        // Sharing is no crossing, unless the workload has such a value of its own.
        let has_own = |(key, child): (&String, &Value)| {
            key != first && is_named(key) && child.get(setting.path.last_key()).is_some()
        };
        let text = start
            .traced
            .base
            .program
            .files()
            .find(|(_, file)| short_name(file) == without_chart(&workload.template));
        // One that is named after another component must share some scheduling already.
        let is_anothers = start
            .values
            .base
            .entries()
            .any(|(key, child)| child.is_object() && is_named(key) && key != "global");
        let shares = |line: &str| {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            line.contains(&format!(".{first}"))
                && (!is_anothers || words.any(|word| named_by(word).is_some()))
        };
        !start.values.base.entries().any(has_own)
            && text.is_none_or(|(_, file)| file.text().lines().any(shares))
    }
}

pub fn holds_mark(value: &Value, mark: &str) -> bool {
    value.to_string().contains(mark)
        || value["data"]
            .entries()
            .filter_map(|(_, text)| decoded(text.text()))
            .any(|text| text.contains(mark))
}

/// The head does not render. `message` is helm's, once there is one.
pub fn refusal(input: &Input, template: &str, message: &str) -> Shown {
    let (severity, lead) = if input.is_new() { (Severity::Warning, "new ") } else { (Severity::Error, "") };
    let finding = Finding::new(Rule::Render, severity, message).in_template(template);
    Shown {
        key: format!("{lead}render {}", without_chart(template)),
        what: What::Finding(finding.into(), None),
    }
}

pub fn about(key: String, finding: Finding, resource: &Arc<MaskedResource>) -> Shown {
    Shown { key, what: What::Finding(finding.about(resource).into(), Some(Arc::clone(resource))) }
}

pub fn place_of(resource: &Resource) -> String {
    format!("{} {}", without_chart(&resource.template), resource.kind())
}

pub fn key_of(difference: &Difference) -> String {
    format!(
        "{} {} {}",
        difference.class,
        place_of(difference.resource()),
        field_of(difference).keys().join(".")
    )
}

/// The path as far as its keys are Kubernetes' own, and for scheduling as far as the field.
fn field_of(difference: &Difference) -> FieldPath {
    let (layout, path) = (difference.resource().layout(), &difference.edit.path);
    let prefixes = (1..=path.0.len()).map(|length| FieldPath(path.0[..length].to_vec()));
    let is_end = |prefix: &FieldPath| {
        layout.scheduling_field(prefix).is_some() && (prefix.last_key() != "affinity" || prefix == path)
            || is_string_map(prefix.last_key()) && !matches!(prefix.keys()[..], ["data" | "stringData"])
    };
    prefixes.into_iter().find(is_end).unwrap_or_else(|| path.clone())
}
