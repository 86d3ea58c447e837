//! Says what the two sides' renders of an input show, as far as a user could meet it.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::Judge;
use super::effect::Effect;
use super::observation::{Observation, about, field_of, key_at, key_of, refusal};
use super::validity::is_invalid_at;
use crate::checks::{contents, hazards};
use crate::diff::Difference;
use crate::findings::What;
use crate::manifest::FieldPath;
use crate::model::{Circumstance, Class, Finding};
use crate::noise::{MaskedRender, MaskedResource};
use crate::render::Traced;
use crate::support::Pair;
use crate::template::Trace;
use crate::values::catalog::samples::TEMPLATE_TEXT;
use crate::values::search::input::{Input, Plausibility};
use crate::values::search::key::{EffectName, Key, Topic};
use crate::values::search::observer::Observer;
use crate::values::search::space::{Scope, both_render};

impl Judge<'_> {
    /// What the traces show. Only the templates whose text differs are read.
    pub fn observe_traces(&self, input: &Input, traced: &Pair<Traced>, scope: Scope) -> Vec<Observation> {
        if traced.base.trace.stop.is_some() {
            return Vec::new();
        }
        if traced.head.trace.stop.is_some() {
            return Vec::from_iter(self.head_failure(input, traced, scope));
        }
        let Pair { base, head } = self.differing_renders(traced, scope);
        if base.repeats[0].problems().next().is_some() {
            return Vec::new();
        }
        if let Some((template, _)) = head.repeats[0].problems().next() {
            let least = if input.is_new() { Plausibility::MadeUpWord } else { Plausibility::GuessedShape };
            let counts = input.plausibility() >= least && self.is_sound(input, &base);
            return if counts { vec![refusal(input, template, "")] } else { Vec::new() };
        }
        let renders = Pair { base: &base, head: &head };
        self.observe_renders(input, renders, &self.differences(input, renders))
    }

    pub fn differences(&self, input: &Input, renders: Pair<&MaskedRender>) -> Vec<Arc<Difference>> {
        let differ = &self.renderer.differ;
        let namespace = input.namespace.as_ref().unwrap_or(&differ.namespace);
        differ.compare_once(&renders.base.resources, &renders.head.resources, &self.crds, namespace)
    }

    pub fn differing_renders(&self, traced: &Pair<Traced>, scope: Scope) -> Pair<MaskedRender> {
        let reader = self.renderer.runs.reader.temporary();
        let render = |own: &Traced, other: &Traced| self.masked(own, &differing(own, other, scope), &reader);
        Pair { base: render(&traced.base, &traced.head), head: render(&traced.head, &traced.base) }
    }

    /// What two renders show, whether they are the tracer's or helm's.
    pub fn observe_renders(
        &self,
        input: &Input,
        renders: Pair<&MaskedRender>,
        differences: &[Arc<Difference>],
    ) -> Vec<Observation> {
        let mut shown = self.losses(input, renders);
        let same_resource =
            |a: &Arc<Difference>, b: &Arc<Difference>| std::ptr::eq(a.resource(), b.resource());
        let counts = |one: &&Arc<Difference>| {
            one.class != Class::Version && (!input.is_upgrade || one.shows_in_upgrade())
        };
        let differences: Vec<_> = differences.iter().filter(counts).cloned().collect();
        for differences in differences.chunk_by(same_resource) {
            let (base, head) = (differences[0].base.as_ref(), differences[0].head.as_ref());
            let old_errors = LazyCell::new(|| base.map(|base| self.errors(input, base)).unwrap_or_default());
            let was_invalid = |path: &FieldPath| is_invalid_at(&old_errors, path, input);
            for difference in differences {
                if input.is_new() {
                    shown.extend(self.new_wires(input, difference).unwrap_or_default());
                } else if !was_invalid(&field_of(difference)) && !was_template_text(difference) {
                    shown.extend(self.of_difference(input, renders, difference));
                }
            }
            let Some(head) = head.filter(|_| input.plausibility() > Plausibility::Odd) else { continue };
            let request = &self.starts[input.start].traced.head.request;
            for error in contents::invalid(base.map(|base| &*base.source), &head.source, request) {
                let path: FieldPath = error.path.parse().unwrap_or_default();
                // What we made up may be no part of an image's name, nor have the fields that a new template reads.
                let least = match base {
                    _ if input.is_new() => Plausibility::Usual,
                    Some(base) if path.get(&base.body).is_some() && path.last_key() != "image" => {
                        Plausibility::GuessedShape
                    }
                    Some(base) if path.get(&base.body).is_some() => Plausibility::MadeUpWord,
                    _ => Plausibility::Usual,
                };
                if input.plausibility() >= least && (input.is_new() || self.is_sound(input, renders.base)) {
                    shown.push(newly_invalid(input, error, &path, head));
                }
            }
            for error in self.errors(input, head) {
                let path: FieldPath = error.path.parse().unwrap_or_default();
                // What we made up may be invalid in a field of its own, but it cannot change the type of one.
                let changes_type = || {
                    let [before, after] = [base, Some(head)].map(|side| path.get(&side?.body));
                    let is_text_no_more =
                        before.is_some_and(Value::is_string) && after.is_some_and(Value::is_object);
                    is_text_no_more && !input.is_new() && self.is_sound(input, renders.base)
                };
                // A resource that is new has no old self to show that the input is invalid anyway.
                let is_in_use =
                    || base.is_some() || self.could_be_in_use(input, &self.run_base(input, None, false));
                // Whatever else an undeclared switch may take, `true` is not what is invalid unless it is printed there.
                let is_only_switched_on = || {
                    let is_printed = path.get(&head.body).is_some_and(|own| own.to_string().contains("true"));
                    input.guesses_only_switches() && !is_printed && self.is_sound(input, renders.base)
                };
                let is_likely = || input.plausibility() == Plausibility::Usual || is_only_switched_on();
                if !was_invalid(&path) && (is_likely() && is_in_use() || changes_type()) {
                    shown.push(newly_invalid(input, error, &path, head));
                }
            }
        }
        shown
    }

    /// These only lead the search. They are reported as hazards, once the whole chart shows them.
    fn losses(&self, input: &Input, renders: Pair<&MaskedRender>) -> Vec<Observation> {
        if !input.users_may_have() {
            return Vec::new();
        }
        let shown = |finding: Finding| {
            let mut all = renders.base.resources.iter().chain(&renders.head.resources);
            let resource =
                all.find(|one| one.template == finding.template && one.label() == finding.resource)?;
            let path: FieldPath = finding.path.parse().unwrap_or_default();
            Some(about(key_at(Topic::Loss, resource, &path.keys()), finding, resource))
        };
        hazards::losses(renders, self.installer).into_iter().filter_map(shown).collect()
    }

    fn of_difference(
        &self,
        input: &Input,
        renders: Pair<&MaskedRender>,
        difference: &Arc<Difference>,
    ) -> Vec<Observation> {
        if let Some(notes) = self.new_wires(input, difference) {
            return notes;
        }
        let change = || Observation {
            key: self.key_of_change(input, difference),
            what: What::Change(Arc::clone(difference)),
        };
        vec![self.lost_wire(input, renders, difference).unwrap_or_else(change)]
    }

    /// A change to a scheduling field has a key for each effect that the cells do not show.
    fn key_of_change(&self, input: &Input, difference: &Difference) -> Key {
        let (key, is_varied) = (key_of(difference), input.size() > usize::from(input.is_upgrade));
        if !is_varied || difference.class != Class::Scheduling {
            return key;
        }
        let given = self.values(input);
        let Some(whole) = effect_on_field(difference, &given) else { return key };
        let known = self.effects_of_cells().get(&whole_field(difference)).cloned().unwrap_or_default();
        let edit = &difference.edit;
        let own = Effect::new(&edit.path, [edit.before.as_ref(), edit.after.as_ref()], &given);
        let is_known = !known.is_empty() && own.beyond(&known).is_empty();
        let other = || EffectName::Other(whole.beyond(&known).name());
        Key { effect: if is_known { EffectName::AsInSomeCell } else { other() }, ..key }
    }

    /// What the cells do to each scheduling field.
    fn effects_of_cells(&self) -> &HashMap<Key, Effect> {
        self.effects_of_cells.get_or_init(|| {
            let mut all: HashMap<Key, Effect> = HashMap::new();
            for (start, cell) in self.starts.iter().enumerate() {
                for input in self.cell_inputs(start) {
                    let traced = self.run(&input, None, false);
                    if !both_render(&traced) {
                        continue;
                    }
                    let Pair { base, head } = self.differing_renders(&traced, None);
                    let given = Value::from([cell.values.base.clone(), cell.values.head.clone()].to_vec());
                    for one in self.differences(&Input::default(), Pair { base: &base, head: &head }) {
                        if let Some(effect) = effect_on_field(&one, &given) {
                            all.entry(whole_field(&one)).or_default().add(effect);
                        }
                    }
                }
            }
            all
        })
    }
}

/// The template, the kind and the scheduling field, with all of `affinity` as one.
fn whole_field(difference: &Difference) -> Key {
    let (resource, layout) = (difference.resource(), difference.resource().layout());
    let field = layout.scheduling_field(&difference.edit.path);
    key_at(Topic::Change(difference.class), resource, field.as_slice())
}

/// `None` unless the difference is in a scheduling field.
pub fn effect_on_field(difference: &Difference, given: &Value) -> Option<Effect> {
    let field = (difference.class == Class::Scheduling).then(|| field_of(difference))?;
    difference.resource().layout().scheduling_field(&field)?;
    let sides = [&difference.base, &difference.head].map(|side| field.get(&side.as_ref()?.body));
    Some(Effect::new(&field, sides, given))
}

/// One side's trace, without the templates that the other side prints alike.
fn differing(own: &Traced, other: &Traced, scope: Scope) -> Trace {
    let mut theirs: HashMap<&str, &str> = HashMap::new();
    for template in &other.trace.templates {
        theirs.entry(other.program.file(template.file).short_name()).or_insert(&template.text);
    }
    let mut trace = own.trace.clone();
    trace.templates.retain(|one| {
        let is_alike = theirs.get(own.program.file(one.file).short_name()) == Some(&one.text.as_str());
        // A changed label moves pods if an affinity or a spread constraint in another template selects it.
        !is_alike || scope.is_none() && one.text.contains("topologyKey")
    });
    trace
}

/// Whether the baseline printed our template text as it is, which is of no use to anyone.
fn was_template_text(difference: &Difference) -> bool {
    difference.edit.before.as_ref().is_some_and(|before| before.to_string().contains(TEMPLATE_TEXT))
}

fn newly_invalid(input: &Input, error: Finding, path: &FieldPath, head: &Arc<MaskedResource>) -> Observation {
    let (is_new, keys) = (input.is_new(), path.keys());
    let key = Key { is_new, ..key_at(Topic::Invalid, head, &keys[..keys.len().min(4)]) };
    about(key, error.given(is_new.then_some(Circumstance::Tolerable)), head)
}
