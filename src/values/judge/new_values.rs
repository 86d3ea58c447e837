//! Finds a new scheduling value that works only while something unrelated is set.

use super::Judge;
use super::observation::{Observation, about, key_at};
use super::wires::holds;
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::values::catalog::field::{named_by, squashed};
use crate::values::search::input::{Input, Setting};
use crate::values::search::key::{Key, Topic};

impl Judge<'_> {
    /// `render` gives the head's render of an input.
    pub fn idle_in(
        &self,
        input: &Input,
        render: impl Fn(&Input) -> Option<MaskedRender>,
    ) -> Vec<Observation> {
        let is_scheduling = |key: &&str| named_by(key).is_some() || key.to_lowercase().contains("affinit");
        let is_unrelated = |other: &&Setting| !other.is_new && !other.path.keys().iter().any(is_scheduling);
        let new = Vec::from_iter(input.settings.iter().filter(|one| one.is_new && one.mark.is_some()));
        let unrelated = Vec::from_iter(input.settings.iter().filter(is_unrelated));
        let ([value], [_, ..]) = (&new[..], &unrelated[..]) else { return Vec::new() };
        let Some(with) = render(input) else { return Vec::new() };
        let mut shown = Vec::new();
        for other in unrelated {
            // As `gpu` is the switch of `gpuNodeSelector`, and `gpu.enabled` of `gpu.nodeSelector`.
            let feature = other.path.keys().into_iter().rfind(|key| !key.starts_with("enable")).map(squashed);
            if feature.is_some_and(|feature| squashed(&value.path.to_string()).contains(&feature)) {
                continue;
            }
            let Some(without) = render(&input.keeping(|one| one != other)) else { continue };
            for resource in with.resources.iter().filter(|resource| resource.is_workload()) {
                let lands = |body| holds(body, value);
                let twin = without.resources.iter().find(|twin| twin.identity("") == resource.identity(""));
                if twin.is_some_and(|twin| lands(&twin.body) != lands(&resource.body)) {
                    let state = if lands(&resource.body) { "is set so" } else { "keeps its default" };
                    let message = format!("{} reaches it only while {} {state}", value.path, other.path);
                    let field = named_by(value.path.last_key()).map(|(field, _)| field.to_owned());
                    let (path, finding) = (value.path.to_string(), Finding::new(Rule::DeadValue, message));
                    let key = Key { is_new: true, ..key_at(Topic::IdleValue, resource, &[&path]) };
                    shown.push(about(key, Finding { value: Some(path), field, ..finding }, resource));
                }
            }
        }
        shown
    }
}
