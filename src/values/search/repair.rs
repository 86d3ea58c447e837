//! Gives an input what the chart demands of it: what `required` and `fail` ask for, and what its schema does.

use std::collections::HashSet;

use super::facts::Facts;
use super::input::{Input, Setting};
use super::space::Space;
use super::variations::Variations;
use crate::manifest::{FieldPath, is_set};
use crate::render::{Traced, Varied};

/// Why a side does not render an input.
struct Obstacle {
    /// How far it got: in the schema, in templates, and in statements of the last of those.
    reached: (isize, usize, usize),
    cause: String,
    refused: Vec<FieldPath>,
}

impl Space {
    fn run_side(&self, input: &Input, is_head: bool, detailed: bool) -> Traced {
        let (requests, cell) = (self.requests(input), &self.starts[input.start].traced);
        let (request, cell) = if is_head { (requests.head, &cell.head) } else { (requests.base, &cell.base) };
        cell.varied(Varied { request: Some(request), detailed, ..Varied::default() })
    }

    fn obstacle(&self, input: &Input, is_head: bool, heeds_schema: bool) -> Option<Obstacle> {
        let traced = self.run_side(input, is_head, false);
        let chart = traced.request.chart().filter(|_| heeds_schema);
        let refused =
            chart.map(|chart| chart.refused(&chart.values(&traced.request.input.values))).unwrap_or_default();
        let (templates, stop) = (&traced.trace.templates, &traced.trace.stop);
        let ran = templates.last().map_or(0, |last| last.log.ran.len());
        let reached = (-(refused.len() as isize), templates.len(), ran);
        (stop.is_some() || !refused.is_empty()).then(|| Obstacle {
            reached,
            cause: format!("{stop:?}{refused:?}"),
            refused,
        })
    }

    pub fn renders(&self, input: &Input, is_head: bool) -> bool {
        self.obstacle(input, is_head, true).is_none()
    }

    /// The input with what the side demands, if that can be found. What the input sets itself stays.
    pub fn repaired(&self, given: Input, is_head: bool, heeds_schema: bool) -> Option<Input> {
        let (mut input, mut met) = (given.clone(), HashSet::new());
        let mut obstacle = self.obstacle(&input, is_head, heeds_schema);
        for _ in 0..self.budget.repairs.most {
            let Some(Obstacle { reached, cause, refused }) = obstacle else { break };
            met.insert(cause);
            let of_schema = refused.iter().flat_map(|path| self.settings_for(path, &Facts::default()));
            let of_templates =
                Variations::new(self, None).of_failure(&input, &self.run_side(&input, is_head, true));
            let mut settings = Vec::from_iter(of_schema.chain(of_templates));
            settings.retain(|one| !given.sets(&one.path) && (given.is_new() || !one.is_new));
            // Switching off what asks for a value is the last resort.
            settings.sort_by_key(|one| !is_set(&one.value));
            let others = self.budget.tries_to_repair.of(settings).map(|setting: Setting| input.with(setting));
            let is_further = |after: &Obstacle| after.reached >= reached && !met.contains(&after.cause);
            let mut tried = others.map(|other| (self.obstacle(&other, is_head, heeds_schema), other));
            (obstacle, input) = tried.find(|(after, _)| after.as_ref().is_none_or(is_further))?;
        }
        obstacle.is_none().then_some(input)
    }
}
