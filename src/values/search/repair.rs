//! Gives an input what the chart demands of it: what `required` and `fail` ask for, the fields that a template reads
//! of an entry, and what the schema does.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::facts::Facts;
use super::input::{Input, Plausibility, Setting};
use super::space::{Scope, Space};
use super::variations::Variations;
use crate::manifest::{FieldPath, is_set};
use crate::render::Traced;
use crate::support::hash;
use crate::values::catalog::schema;

/// What must render.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub is_head: bool,
    pub scope: Scope<'a>,
    pub heeds_schema: bool,
}

/// Why an input does not meet a demand.
struct Obstacle {
    /// How far it got: in the schema, then in templates, then in statements of the last of those.
    reached: (Reverse<usize>, usize, usize),
    cause: u64,
    refused: Vec<FieldPath>,
    traced: Traced,
}

impl Space {
    fn obstacle(&self, input: &Input, demand: Demand) -> Option<Obstacle> {
        let side = if demand.is_head { Self::run_head } else { Self::run_base };
        let run = |detailed| side(self, input, demand.scope, detailed);
        let plain = run(false);
        let chart = plain.request.chart().filter(|_| demand.heeds_schema);
        let refused =
            chart.map(|chart| chart.refused(&chart.values(&plain.request.input.values))).unwrap_or_default();
        let traced = (plain.trace.stop.is_some() || !refused.is_empty()).then(|| run(true))?;
        let log = traced.trace.logs().last().filter(|_| traced.trace.stop.is_some());
        Some(Obstacle {
            reached: (
                Reverse(refused.len()),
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

    /// Settings for a value of the first cell, beginning with those that either side's schema describes.
    pub fn by_schemas(&self, path: &FieldPath) -> Vec<Setting> {
        let (cell, mut all) = (&self.starts[0].traced, Vec::new());
        for chart in [&cell.head, &cell.base].into_iter().filter_map(|side| side.request.chart()) {
            schema::each_part(chart, &mut |at, node| {
                all.extend(schema::contents(node).filter(|value| *at == path.keys() && is_set(value)));
                at.len() < path.0.len() && at.iter().zip(path.keys()).all(|(own, key)| own == key)
                    || *at == path.keys()
            });
        }
        let made_up =
            |value| Setting { plausibility: Plausibility::MadeUpWord, ..Setting::usual(path.clone(), value) };
        let plain = self.settings_for(path, &Facts::default());
        all.into_iter().map(made_up).chain(plain).chain([made_up(2.into())]).collect()
    }

    /// The values that the schema refuses. `None` if it renders.
    pub fn refused(&self, input: &Input, demand: Demand) -> Option<Vec<FieldPath>> {
        Some(self.obstacle(input, demand)?.refused)
    }

    /// The input with further settings that meet the demand, if those can be found. What it sets itself stays.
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
            let of_schema = refused.iter().flat_map(|path| self.by_schemas(path));
            let mut settings = Vec::from_iter(of_schema.chain(variations.of_failure(&input, &traced)));
            settings.retain(|one| !given.sets(&one.path) && (given.is_new() || !one.is_new));
            // Switching off what asks for a value is the last resort, and of no use within a search.
            settings.retain(|one| is_set(&one.value) || demand.scope.is_none());
            settings.sort_by_key(|one| !is_set(&one.value));
            let is_further = |after: &Obstacle| after.reached >= reached && !met.contains(&after.cause);
            let mut tried = most
                .take(settings)
                .map(|setting| input.with(setting))
                .map(|other| (self.obstacle(&other, demand), other));
            (obstacle, input) = tried.find(|(after, _)| after.as_ref().is_none_or(is_further))?;
        }
        obstacle.is_none().then_some(input)
    }
}
