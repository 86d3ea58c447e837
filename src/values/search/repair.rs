//! Gives an input what the chart demands of it: what `required` and `fail` ask for, the fields that a template reads
//! of an entry, and what the schema does.

use std::collections::HashSet;

use super::facts::Facts;
use super::input::Input;
use super::space::{Scope, Space};
use super::variations::Variations;
use crate::manifest::{FieldPath, is_set};
use crate::render::Traced;
use crate::support::hash;

/// What must render.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub is_head: bool,
    pub scope: Scope<'a>,
    pub heeds_schema: bool,
}

/// Why it does not.
struct Obstacle {
    /// How far it got: in the schema, in templates, and in statements of the last of those.
    reached: (isize, usize, usize),
    cause: u64,
    refused: Vec<FieldPath>,
    traced: Traced,
}

impl Space {
    fn obstacle(&self, input: &Input, demand: Demand) -> Option<Obstacle> {
        let run = |detailed| self.run_side(input, demand.is_head, demand.scope, detailed);
        let plain = run(false);
        let chart = plain.request.chart().filter(|_| demand.heeds_schema);
        let refused =
            chart.map(|chart| chart.refused(&chart.values(&plain.request.input.values))).unwrap_or_default();
        let traced = (plain.trace.stop.is_some() || !refused.is_empty()).then(|| run(true))?;
        let log = traced.trace.logs().last().filter(|_| traced.trace.stop.is_some());
        Some(Obstacle {
            reached: (
                -(refused.len() as isize),
                traced.trace.templates.len(),
                log.map_or(usize::MAX, |log| log.ran.len()),
            ),
            cause: hash((
                format!("{:?}", traced.trace.stop),
                log.and_then(|log| Some(&log.reads.last()?.path)),
                &refused,
            )),
            refused,
            traced,
        })
    }

    pub fn renders(&self, input: &Input, demand: Demand) -> bool {
        self.obstacle(input, demand).is_none()
    }

    /// `None` if that cannot be found. What the input sets itself stays.
    pub fn repaired(&self, given: Input, demand: Demand) -> Option<Input> {
        let (mut input, mut met) = (given.clone(), HashSet::new());
        let mut obstacle = self.obstacle(&input, demand);
        let most = if demand.scope.is_some() {
            &self.budget.tries_in_a_template
        } else {
            &self.budget.tries_to_repair
        };
        for _ in 0..self.budget.repairs.most {
            let Some(Obstacle { reached, cause, refused, traced }) = obstacle else { break };
            met.insert(cause);
            let mut variations = Variations::new(self, None);
            if !demand.is_head {
                variations.note_reads(&traced);
            }
            let of_schema = refused.iter().flat_map(|path| self.settings_for(path, &Facts::default()));
            let mut settings = Vec::from_iter(of_schema.chain(variations.of_failure(&input, &traced)));
            settings.retain(|one| !given.sets(&one.path) && (given.is_new() || !one.is_new));
            // Switching off what asks for a value is the last resort, and of no use within a search.
            settings.retain(|one| is_set(&one.value) || demand.scope.is_none());
            settings.sort_by_key(|one| !is_set(&one.value));
            let is_further = |after: &Obstacle| after.reached >= reached && !met.contains(&after.cause);
            let mut tried = most
                .of(settings)
                .map(|setting| input.with(setting))
                .map(|other| (self.obstacle(&other, demand), other));
            (obstacle, input) = tried.find(|(after, _)| after.as_ref().is_none_or(is_further))?;
        }
        obstacle.is_none().then_some(input)
    }
}
