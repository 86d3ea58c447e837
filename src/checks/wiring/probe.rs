//! Renders with markers, in few renders, and sees where each lands when it is set alone.
//!
//! Each value joins a different half of a few groups, so for any two values some group has the
//! first without the second. A marker that lands alike in all its groups depends on no other
//! value; the few that do not are then rendered alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::field::MARKER;
use super::groups::groups;
use super::scheduling_values::SchedulingValue;
use super::traces::{Piece, Prober, Trace};
use crate::manifest::{FieldPath, Render};
use crate::model::Finding;
use crate::tools::Outcome;

#[derive(Default)]
pub struct Probed {
    /// By the value's name.
    pub traces: BTreeMap<String, Trace>,
    /// What is wrong only when values are set.
    pub faults: Vec<Finding>,
}

/// A scheduling value with the shape to give it.
type Marked<'a> = (&'a SchedulingValue, &'a Value);

/// Those of the values that have a shape, each with its first.
fn in_first_shapes<'a>(all: impl IntoIterator<Item = &'a SchedulingValue>) -> Vec<Marked<'a>> {
    all.into_iter().filter_map(|one| Some((one, one.shapes.first()?))).collect()
}

impl Prober<'_> {
    pub fn probe(&self, scheduling_values: &[SchedulingValue]) -> Result<Probed> {
        let mut probed = Probed::default();
        let mut marked = in_first_shapes(scheduling_values);
        let mut renders = self.in_groups(&marked)?;
        if renders.iter().any(|(_, render)| render.is_err()) {
            let refused: Vec<_> = self
                .split(&marked)?
                .into_iter()
                .filter_map(|(group, render)| Some((group[0].0, render.err()?)))
                .collect();
            marked.retain(|(scheduling_value, _)| {
                !refused.iter().any(|(other, _)| other.name == scheduling_value.name)
            });
            let retried: Vec<_> = refused
                .par_iter()
                .map(|(scheduling_value, _)| self.first_accepted(scheduling_value, 1))
                .collect::<Result<_>>()?;
            for ((scheduling_value, failure), accepted) in refused.into_iter().zip(retried) {
                match accepted {
                    Some(shape) => marked.push((scheduling_value, shape)),
                    None => drop(probed.traces.insert(
                        scheduling_value.name.clone(),
                        Trace { refusal: Some(failure.to_string()), ..Trace::default() },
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
            group.iter().for_each(|(scheduling_value, _)| {
                seen.entry(&scheduling_value.name)
                    .or_default()
                    .push(traces.remove(&scheduling_value.marker()).unwrap_or_default())
            });
            self.add_faults(render, scheduling_values, &mut probed.faults);
        }
        let settle = |(scheduling_value, shape): &Marked| {
            let traces = seen.get(&*scheduling_value.name).map_or(&[][..], Vec::as_slice);
            // A general value can be shadowed by several others at once, which groups do not rule out.
            if !scheduling_value.is_general()
                && !traces.is_empty()
                && traces.iter().all(|trace| *trace == traces[0])
                || marked.len() == 1 && traces.len() == 1
            {
                return Ok((
                    scheduling_value.name.clone(),
                    Trace { shape: Some((*shape).clone()), ..traces[0].clone() },
                ));
            }
            let mut alone = self.trace_of(scheduling_value, self.render_with(&[(scheduling_value, shape)])?);
            let elsewhere = traces.iter().flat_map(|trace| &trace.landings).map(|(site, _)| site);
            alone.conditional = elsewhere
                .filter(|site| !alone.landings.iter().any(|(own, _)| own == *site))
                .cloned()
                .collect();
            alone.shape = alone.refusal.is_none().then(|| (*shape).clone());
            Ok((scheduling_value.name.clone(), alone))
        };
        probed.traces.extend(marked.par_iter().map(settle).collect::<Result<Vec<_>>>()?);
        Ok(probed)
    }

    /// Where a value lands in its first shape, with no other set.
    pub fn alone(&self, scheduling_value: &SchedulingValue, by_helm: bool) -> Result<Trace> {
        let Some(shape) = scheduling_value.shapes.first() else { return Ok(Trace::default()) };
        Ok(self.trace_of(scheduling_value, self.render_by(&[(scheduling_value, shape)], by_helm)?))
    }

    /// The scheduling value with only the first of its shapes that the chart takes.
    pub fn in_accepted_shape(&self, scheduling_value: &SchedulingValue) -> Result<Option<SchedulingValue>> {
        Ok(self
            .first_accepted(scheduling_value, 0)?
            .map(|shape| SchedulingValue { shapes: vec![shape.clone()], ..scheduling_value.clone() }))
    }

    /// What the values become when all are set; `None` if the chart refuses that.
    pub fn pieces(
        &self,
        scheduling_values: &[&SchedulingValue],
        by_helm: bool,
    ) -> Result<Option<BTreeSet<Piece>>> {
        let marked = in_first_shapes(scheduling_values.iter().copied());
        let Ok(render) = self.render_by(&marked, by_helm)? else { return Ok(None) };
        Ok(Some(self.pieces_in(&render)))
    }

    /// Which of the values show in the render when all are set.
    pub fn alive_together<'k>(
        &self,
        scheduling_values: &'k [SchedulingValue],
    ) -> Result<Vec<&'k SchedulingValue>> {
        let marked = in_first_shapes(scheduling_values);
        let mut alive = Vec::new();
        for (group, render) in self.split(&marked)? {
            // A value that the chart refuses has been read.
            let traces = render.map(|render| self.traces(&render)).ok();
            alive.extend(group.iter().map(|(scheduling_value, _)| *scheduling_value).filter(
                |scheduling_value| {
                    traces.as_ref().is_none_or(|traces| traces.contains_key(&scheduling_value.marker()))
                },
            ));
        }
        Ok(alive)
    }

    fn first_accepted<'k>(
        &self,
        scheduling_value: &'k SchedulingValue,
        first: usize,
    ) -> Result<Option<&'k Value>> {
        for shape in scheduling_value.shapes.iter().skip(first) {
            let trace = self.trace_of(scheduling_value, self.render_with(&[(scheduling_value, shape)])?);
            if trace.refusal.is_none() && (*shape == scheduling_value.shapes[0] || !trace.landings.is_empty())
            {
                return Ok(Some(shape));
            }
        }
        Ok(None)
    }

    fn trace_of(&self, scheduling_value: &SchedulingValue, render: Outcome<Arc<Render>>) -> Trace {
        match render {
            Ok(render) => self.traces(&render).remove(&scheduling_value.marker()).unwrap_or_default(),
            Err(failure) => Trace { refusal: Some(failure.to_string()), ..Trace::default() },
        }
    }

    fn render_with(&self, group: &[Marked]) -> Result<Outcome<Arc<Render>>> {
        self.render_by(group, false)
    }

    /// A fault of helm's ends the probing, as an error that holds the [`crate::tools::Failure`].
    fn render_by(&self, group: &[Marked], by_helm: bool) -> Result<Outcome<Arc<Render>>> {
        let mut values = Value::Null;
        for (scheduling_value, shape) in group {
            FieldPath::of(&scheduling_value.path).insert(
                &mut values,
                serde_json::from_str(&shape.to_string().replace(MARKER, &scheduling_value.marker()))?,
            );
        }
        match (self.render)(values, by_helm)? {
            Err(failure) if failure.is_fault() => Err(failure.into()),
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
}

type Rendered<'k> = (Vec<Marked<'k>>, Outcome<Arc<Render>>);
