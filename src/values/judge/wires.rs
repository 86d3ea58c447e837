//! Recognises a difference as a scheduling value that newly reaches a workload, or no longer reaches text.

use std::sync::Arc;

use serde_json::Value;

use super::Judge;
use super::observation::{Observation, about, field_of, key_at};
use crate::diff::Difference;
use crate::manifest::{Lenient, Resource, is_set};
use crate::model::{Class, Finding, Op, Rule};
use crate::noise::{MaskedRender, MaskedResource, decoded};
use crate::render::Varied;
use crate::support::Pair;
use crate::values::catalog::field::{component, is_general, named_by, squashed};
use crate::values::search::goals::{short_name, without_chart};
use crate::values::search::input::{Input, Setting};
use crate::values::search::key::Topic;

impl Judge<'_> {
    /// `Some` if all that the difference does is to fill an unset field with values that are meant for it.
    pub fn new_wires(&self, input: &Input, difference: &Difference) -> Option<Vec<Observation>> {
        let (head, after) = (difference.head.as_ref()?, difference.edit.after.as_ref()?);
        if difference.class != Class::Scheduling || difference.edit.op != Op::Added {
            return None;
        }
        let field = field_of(difference);
        let was_set = difference.base.as_ref().and_then(|base| field.get(&base.body)).is_some_and(is_set);
        let arrived = Vec::from_iter(input.settings.iter().filter(|setting| holds(after, setting)));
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
        if was_set || arrived.is_empty() || !arrived.iter().all(is_welcome) {
            return None;
        }
        if difference.base.is_none() {
            return Some(Vec::new());
        }
        let note = |setting: &Setting| {
            let message = format!("{} now sets its {}", setting.path, field.last_key());
            let finding = Finding::new(Rule::NewWiring, message);
            wire(finding, setting, field.last_key(), difference, head)
        };
        Some(arrived.into_iter().map(note).collect())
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

    /// Whether the value is in one entry of a list or a map that the baseline goes through, and reached the
    /// workload of that entry already.
    fn is_for_another_entry(&self, input: &Input, setting: &Setting, workload: &Resource) -> bool {
        if is_general(&setting.path) {
            return false;
        }
        let cell = &self.starts[input.start].traced.base;
        let is_own = |file| cell.program.file(file).name == workload.template;
        let request = Some(self.requests(input).base);
        let baseline =
            cell.varied(Varied { request, only: Some(&is_own), detailed: true, ..Varied::default() });
        baseline.template(&workload.template).is_some_and(|template| {
            let mut ranged = template.log.uses.iter().filter(|used| used.by == "range");
            setting.mark.as_ref().is_some_and(|mark| template.text.contains(mark))
                && ranged.any(|used| setting.path.parent().starts_with(&used.path))
        })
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
        let template = start.traced.base.program.files().find(|(_, file)| short_name(file) == file_name);
        // One that is named after another component must share some scheduling already.
        let mut top = start.values.base.entries();
        let is_anothers = top.any(|(key, child)| child.is_object() && is_named(key) && key != "global");
        let shares = |line: &str| {
            let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
            line.contains(&format!(".{first}"))
                && (!is_anothers || words.any(|word| named_by(word).is_some()))
        };
        !start.values.base.entries().any(has_own)
            && template.is_none_or(|(_, file)| file.text().lines().any(shares))
    }
}

/// A scheduling value whose contents the difference takes out of a ConfigMap, an argument or a variable.
pub fn lost_wire(
    input: &Input,
    renders: Pair<&MaskedRender>,
    difference: &Difference,
) -> Option<Observation> {
    let (head, before) = (difference.head.as_ref()?, difference.edit.before.as_ref()?);
    let path = &difference.edit.path;
    if difference.class != Class::Other || path.is_label_or_annotation() {
        return None;
    }
    // It may have moved to another key, or another resource.
    let is_lost = |setting: &&Setting| {
        let count = |render: &MaskedRender| render.all().filter(|one| holds(&one.body, setting)).count();
        holds(before, setting) && !holds(&head.body, setting) && count(renders.head) < count(renders.base)
    };
    let setting = input.settings.iter().find(is_lost)?;
    let message = format!("{} reached `{}` on the baseline; now it does not", setting.path, path.last_key());
    let finding = Finding::new(Rule::LostWiring, message);
    Some(wire(finding, setting, setting.path.last_key(), difference, head))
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
