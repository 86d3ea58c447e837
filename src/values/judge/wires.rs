//! Recognises a difference as a scheduling value that newly reaches a workload, or no longer reaches text.

use std::sync::Arc;

use serde_json::Value;

use super::Judge;
use super::observation::{Observation, about, field_of, key_at};
use crate::diff::Difference;
use crate::manifest::{FieldPath, Lenient, Resource, Step, is_set};
use crate::model::{Class, Finding, Op, Rule};
use crate::noise::{MaskedRender, MaskedResource, decoded};
use crate::render::Traced;
use crate::support::Pair;
use crate::template::{TemplateTrace, without_chart};
use crate::values::catalog::field::{AFFINITY, component, is_general, named_by, squashed};
use crate::values::search::aim::Aim;
use crate::values::search::input::{Input, Setting};
use crate::values::search::key::Topic;

impl Judge<'_> {
    /// `Some` if all that the difference does is to fill an unset field with values that are meant for it.
    pub fn new_wires(&self, input: &Input, difference: &Difference) -> Option<Vec<Observation>> {
        let edit = difference.inner.as_ref().unwrap_or(&difference.edit);
        let (head, after) = (difference.head.as_ref()?, edit.after.as_ref()?);
        if difference.class != Class::Scheduling || edit.op != Op::Added && !input.is_new() {
            return None;
        }
        let field = if difference.inner.is_some() { difference.path() } else { field_of(difference) };
        let was_set = match difference.inner {
            Some(_) => named_by(field.last_key()).is_none() || !matches!(field.0.last(), Some(Step::Key(_))),
            None => difference.base.as_ref().and_then(|base| field.get(&base.body)).is_some_and(is_set),
        };
        let has_arrived = |setting: &&Setting| {
            setting.is_new == input.is_new()
                && (holds(after, setting) || holds(&difference.edit.path.last_key().into(), setting))
        };
        let arrived = Vec::from_iter(input.settings.iter().filter(has_arrived));
        let is_welcome = |setting: &&Setting| {
            // A DaemonSet that runs on every node is meant to, whatever suits the other pods.
            let confines = head.is("DaemonSet")
                && field.keys().iter().any(|key| matches!(*key, "nodeSelector" | "affinity"));
            let newly_confines = confines && is_general(&setting.path) && difference.base.is_some();
            !newly_confines
                && self.is_meant_for(input, setting, head)
                && !self.was_kept_off(input, setting, head)
                && !self.is_for_another_entry(input, setting, head)
        };
        if arrived.is_empty() || !input.is_new() && (was_set || !arrived.iter().all(is_welcome)) {
            return None;
        }
        if difference.base.is_none() {
            return Some(Vec::new());
        }
        let note = |setting: &Setting| {
            let field = field_for(setting, &field);
            let finding = Finding::new(Rule::NewWiring, format!("{} now sets its {field}", setting.path));
            wire(finding, setting, field, difference, head)
        };
        Some(arrived.into_iter().map(note).collect())
    }

    /// Whether the value reaches the workload on the baseline too, unless another is emptied as here.
    fn was_kept_off(&self, input: &Input, setting: &Setting, workload: &Resource) -> bool {
        let plain = input.keeping(|one| is_set(&one.value) || named_by(one.path.last_key()).is_none());
        plain != *input && {
            let baseline = self.run(&plain, None, false).base;
            let text = baseline.template(&workload.template).map_or("", |template| &template.text);
            setting.mark.as_ref().is_some_and(|mark| text.contains(mark))
        }
    }

    /// Whether the value is in one entry of a list or a map that the baseline goes through, and reached the
    /// workload of that entry already.
    fn is_for_another_entry(&self, input: &Input, setting: &Setting, workload: &Resource) -> bool {
        if is_general(&setting.path) {
            return false;
        }
        self.on_baseline(input, workload).is_some_and(|template| {
            let mut ranged = template.log.uses.iter().filter(|used| used.by == "range");
            setting.mark.as_ref().is_some_and(|mark| template.text.contains(mark))
                && ranged.any(|used| setting.path.parent().starts_with(&used.path))
        })
    }

    /// The detailed trace of the workload's template.
    fn on_baseline(&self, input: &Input, workload: &Resource) -> Option<Arc<TemplateTrace>> {
        let name = without_chart(&workload.template);
        let Traced { program, trace, .. } = self.run_base(input, Some(&Aim::at(name)), true);
        trace.templates.into_iter().find(|one| program.file(one.file).short_name() == name)
    }

    /// Whether a value is a general one, or belongs to the workload's own component.
    fn is_meant_for(&self, input: &Input, setting: &Setting, workload: &Resource) -> bool {
        if is_general(&setting.path) {
            return true;
        }
        let component = component(&setting.path);
        let first = component[0];
        let start = &self.starts[input.start];
        let release = &start.traced.head.request.input.release.name;
        let name = workload.name().strip_prefix(release).unwrap_or(workload.name());
        let file_name = without_chart(&workload.template);
        let words = squashed(&format!("{name} {}", file_name.replace("templates/", "")));
        let is_named = |key: &str| words.contains(&squashed(key));
        if component.iter().any(|key| is_named(key) && *key != "spec") {
            return true;
        }
        // A workload may share another component's value, unless it has such a value of its own.
        let has_own = |(key, child): (&String, &Value)| {
            key != first && is_named(key) && child.get(setting.path.last_key()).is_some()
        };

        // One that is named after another component must share some scheduling already.
        let mut top = start.values.base.entries();
        let is_anothers = top.any(|(key, child)| child.is_object() && is_named(key) && key != "global");
        let shares = |path: &FieldPath| {
            path.keys().first() == Some(&first)
                && (!is_anothers || path.keys().iter().any(|key| named_by(key).is_some()))
        };
        !start.values.base.entries().any(has_own)
            && self
                .on_baseline(input, workload)
                .is_none_or(|own| own.log.reads.iter().any(|read| shares(&read.path)))
    }

    /// A scheduling value whose contents the difference takes out of a ConfigMap, an argument or a variable. Where
    /// only wires are followed, a loss in a scheduling field is one too; else that is a change with its witness.
    pub fn lost_wire(
        &self,
        input: &Input,
        renders: Pair<&MaskedRender>,
        difference: &Difference,
    ) -> Option<Observation> {
        let (head, before) = (difference.head.as_ref()?, difference.edit.before.as_ref()?);
        let (path, field) = (&difference.edit.path, field_of(difference));
        let is_in_field =
            self.only_wires && difference.class == Class::Scheduling && difference.inner.is_none();
        let is_in_text =
            difference.inner.is_some() || difference.class == Class::Other && !path.is_label_or_annotation();
        let is_lost = |setting: &&Setting| {
            let count = |render: &MaskedRender| render.all().filter(|one| holds(&one.body, setting)).count();
            let old_field = difference.base.as_ref().and_then(|base| field.get(&base.body));
            // Text may have moved to another key, or another resource.
            let has_left_text = || {
                holds(before, setting)
                    && !holds(&head.body, setting)
                    && count(renders.head) < count(renders.base)
            };
            is_in_field && old_field.is_some_and(|old| holds(old, setting)) || is_in_text && has_left_text()
        };
        let setting = input.settings.iter().filter(is_lost).max_by_key(|setting| holds(before, setting))?;
        let (name, field) =
            (&setting.path, if is_in_field { field_for(setting, &field) } else { setting.path.last_key() });
        let message = match is_in_field {
            true if holds(&head.body, setting) => {
                format!("{name} no longer gives it the {field} that it gave on the baseline")
            }
            true => format!("{name} set its {field} on the baseline; now it does not"),
            false => format!("{name} reached `{}` on the baseline; now it does not", path.last_key()),
        };
        Some(wire(Finding::new(Rule::LostWiring, message), setting, field, difference, head))
    }
}

/// The key of the field that a value feeds. A whole `affinity` is one wire, and not three.
fn field_for<'a>(setting: &Setting, field: &'a FieldPath) -> &'a str {
    let is_whole = named_by(setting.path.last_key()).is_some_and(|(own, _)| own == AFFINITY);
    if is_whole && field.keys().contains(&AFFINITY) { AFFINITY } else { field.last_key() }
}

/// The finding with its value, and with the scheduling field that `field_key` is named after.
fn wire(
    mut finding: Finding,
    setting: &Setting,
    field_key: &str,
    difference: &Difference,
    head: &Arc<MaskedResource>,
) -> Observation {
    finding.value = Some(setting.path.to_string());
    finding.field = named_by(field_key).map(|(name, _)| name.to_owned());
    let topic = if finding.rule == Rule::LostWiring { Topic::LostWire } else { Topic::NewWire };
    about(key_at(topic, difference.resource(), &[&setting.path.to_string()]), finding, head)
}

/// Whether the setting's mark is in the value, even as a Secret's data.
pub fn holds(value: &Value, setting: &Setting) -> bool {
    let Some(mark) = &setting.mark else { return false };
    let mut secrets = value["data"].entries().filter_map(|(_, text)| decoded(text.text()));
    value.to_string().contains(mark) || secrets.any(|text| text.contains(mark))
}
