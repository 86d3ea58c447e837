//! Follows the choices that the scheduler could make, since its scoring is not modelled.
//!
//! Where they are few, every one is followed, and choices that differ only by interchangeable
//! nodes count once. Otherwise a handful are: spreading, packing, and arbitrary ones.

use std::collections::HashSet;

use super::model::{ClusterModel, State};
use super::workload::Timing;

/// Roughly the steps that following every choice may take.
const EFFORT: usize = 1_500_000;
const MOST_TRIALS: usize = 24;

/// The states that the cluster can be in.
pub struct Outcomes {
    pub states: Vec<State>,
    pub is_exhaustive: bool,
}

pub struct Search<'a> {
    model: &'a ClusterModel<'a>,
    /// For each node; those of one class are interchangeable.
    classes: Vec<usize>,
    /// For each workload, whether the choice of its nodes bears on other pods.
    matters: Vec<bool>,
}

impl<'a> Search<'a> {
    pub fn new(model: &'a ClusterModel<'a>) -> Self {
        Self { model, classes: model.node_classes(), matters: model.choices_matter() }
    }

    pub fn empty(&self) -> Outcomes {
        Outcomes { states: vec![self.model.empty()], is_exhaustive: true }
    }

    /// The same states once the Jobs are done.
    pub fn without_finished(&self, outcomes: &Outcomes) -> Outcomes {
        let settle = |state: &State| {
            let mut settled = self.model.empty();
            let placed = state.placed.iter().enumerate();
            for (workload, nodes) in
                placed.filter(|(workload, _)| self.model.workloads[*workload].timing != Timing::Job)
            {
                nodes.iter().for_each(|&node| self.model.put(&mut settled, workload, node));
            }
            settled
        };
        Outcomes {
            states: outcomes.states.iter().map(settle).collect(),
            is_exhaustive: outcomes.is_exhaustive,
        }
    }

    /// Places the workloads in order, one pod at a time, and tries pending pods again at the end.
    pub fn extend(&self, from: &Outcomes, workloads: &[usize]) -> Outcomes {
        if from.is_exhaustive
            && let Some(states) = self.every_way(&from.states, workloads)
        {
            return Outcomes { states, is_exhaustive: true };
        }
        let size =
            self.classes.len() * workloads.iter().map(|&workload| self.model.wanted(workload)).sum::<usize>();
        let trials =
            if from.is_exhaustive { (EFFORT / size.max(1)).clamp(3, MOST_TRIALS) } else { from.states.len() };
        let start = |trial: usize| from.states[trial * from.states.len() / trials].clone();
        Outcomes {
            states: (0..trials).map(|trial| self.one_way(start(trial), workloads, trial)).collect(),
            is_exhaustive: false,
        }
    }

    /// The nodes that the next pod could go to.
    fn choices(&self, workload: usize, state: &State) -> Vec<usize> {
        let filter = self.model.filter(workload, state);
        let mut feasible = (0..self.classes.len()).filter(|&node| filter.obstacle(node).is_none());
        if self.model.workloads[workload].is_daemon {
            let taken: HashSet<&usize> = state.placed[workload].iter().collect();
            return Vec::from_iter(feasible.find(|node| !taken.contains(node)));
        }
        feasible.take(if self.matters[workload] { usize::MAX } else { 1 }).collect()
    }

    /// The first trial spreads the pods, the second packs them, and the others choose at random.
    fn one_way(&self, mut state: State, workloads: &[usize], trial: usize) -> State {
        let mut chance = fastrand::Rng::with_seed(trial as u64);
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for &workload in workloads {
                for _ in state.placed[workload].len()..self.model.wanted(workload) {
                    let choices = self.choices(workload, &state).into_iter();
                    let chosen = match trial {
                        0 => choices.min_by_key(|&node| self.model.load(&state, node)),
                        1 => choices.max_by_key(|&node| self.model.load(&state, node)),
                        _ => chance.choice(choices),
                    };
                    let Some(node) = chosen else { break };
                    self.model.put(&mut state, workload, node);
                    moved = true;
                }
            }
        }
        state
    }

    /// `None` if there are too many.
    fn every_way(&self, from: &[State], workloads: &[usize]) -> Option<Vec<State>> {
        let mut states = from.to_vec();
        let mut effort = 0;
        let mut moved = true;
        let cost = self.classes.len() + self.model.workloads.len();
        while std::mem::take(&mut moved) {
            for &workload in workloads {
                let wanted = self.model.wanted(workload);
                let mut done = Vec::new();
                let mut seen = HashSet::new();
                while let Some(state) = states.pop() {
                    let is_pending = state.placed[workload].len() < wanted;
                    let choices = if is_pending { self.choices(workload, &state) } else { Vec::new() };
                    if choices.is_empty() {
                        done.push(state);
                        continue;
                    }
                    let contents = self.contents(&state);
                    let mut tried = HashSet::new();
                    for node in choices.into_iter().filter(|&node| tried.insert(&contents[node])) {
                        let mut next = state.clone();
                        self.model.put(&mut next, workload, node);
                        effort += cost + next.placed.iter().map(Vec::len).sum::<usize>();
                        let mut shape = self.contents(&next);
                        shape.sort_unstable();
                        // Pods that bear on nothing are left out of the shape, but must be counted.
                        if seen.insert((shape, next.placed.iter().map(Vec::len).collect::<Vec<_>>())) {
                            states.push(next);
                        }
                        moved = true;
                    }
                    if effort > EFFORT {
                        return None;
                    }
                }
                states = done;
            }
        }
        Some(states)
    }

    /// Each node's class, then the workloads of the pods on it that matter.
    fn contents(&self, state: &State) -> Vec<Vec<usize>> {
        let mut contents: Vec<Vec<usize>> = self.classes.iter().map(|class| vec![*class]).collect();
        for (workload, nodes) in
            state.placed.iter().enumerate().filter(|(workload, _)| self.matters[*workload])
        {
            nodes.iter().for_each(|&node| contents[node].push(workload));
        }
        contents
    }
}

#[cfg(test)]
mod tests;
