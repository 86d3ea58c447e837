//! Follows the scheduling values of one case, on one side. Each is given contents, and the templates
//! that read it are traced again.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::chart::WiredChart;
use super::landings::{Flow, Landings};
use crate::manifest::{Render, values};
use crate::model::Finding;
use crate::render::{Request, Traced, Varied, traced_manifests};
use crate::values::catalog::field::MARKER;
use crate::values::catalog::reads::{Reads, Templates};
use crate::values::catalog::scheduling_values::{Evidence, SchedulingValue};

/// Setting a value makes templates read others, or read into it. This many rounds follow those up.
const ROUNDS: usize = 5;

/// A scheduling value with the shape to give it.
type Shaped<'a> = (&'a SchedulingValue, &'a Value);

/// The manifests, or why the chart refuses the values.
type Rendered = Result<Arc<Render>, String>;

pub struct Case<'a> {
    pub chart: &'a WiredChart<'a>,
    pub cell: Arc<Traced>,
    /// The defaults, with the case's values over them.
    pub values: Value,
    pub landings: Landings,
}

#[derive(Default)]
pub struct Followed {
    /// By the value's name.
    pub flows: BTreeMap<String, (SchedulingValue, Flow)>,
    pub faults: Vec<Finding>,
    reads: Reads,
}

/// What setting some values showed, besides where they went.
#[derive(Default)]
struct Byproducts {
    traces: Vec<Traced>,
    faults: Vec<Finding>,
}

impl<'a> Case<'a> {
    /// `None` if it does not render as it is.
    pub fn new(chart: &'a WiredChart, request: &Request) -> Result<Option<Self>> {
        let (Ok(plain), Some(cell)) = (chart.renderer.render(request)?, chart.renderer.traced(request))
        else {
            return Ok(None);
        };
        let values = chart.chart.values(&request.input.values);
        Ok(Some(Self { chart, cell, values, landings: Landings { plain } }))
    }

    /// Whether the tracer's text can stand for helm's.
    fn is_traceable(&self) -> bool {
        self.chart.renderer.traces_noise(&self.cell.request)
    }

    /// `wanted` says in which of its readers a value is to be followed, or `None` to leave it out.
    pub fn follow(&self, wanted: impl Fn(&SchedulingValue) -> Option<Templates>) -> Result<Followed> {
        let mut all = Followed::default();
        all.reads.add(&self.cell.detailed());
        for _ in 0..ROUNDS {
            let mut found = self.chart.finder.find(&self.values, &all.reads);
            found.retain_mut(|value| wanted(value).map(|readers| value.readers = readers).is_some());
            all.flows.retain(|_, (old, _)| found.contains(old));
            found.retain(|value| !all.flows.contains_key(&value.name));
            if found.is_empty() {
                break;
            }
            let alone: Vec<_> =
                found.par_iter().map(|value| self.in_best_shape(value)).collect::<Result<_>>()?;
            for (value, (flow, byproducts)) in found.into_iter().zip(alone) {
                all.add(byproducts);
                all.flows.insert(value.name.clone(), (value, flow));
            }
            let byproducts = self.add_conditional(&mut all.flows)?;
            all.add(byproducts);
        }
        all.flows.retain(|_, (value, flow)| value.evidence != Evidence::Near || flow.shape.is_some());
        Ok(all)
    }

    /// Where a value goes with no other set, in the first of its shapes that gets anywhere.
    fn in_best_shape(&self, value: &SchedulingValue) -> Result<(Flow, Byproducts)> {
        let mut byproducts = Byproducts::default();
        if value.readers.is_empty() && self.is_traceable() {
            let shape = value.shapes.first().filter(|_| value.evidence != Evidence::Near).cloned();
            return Ok((Flow { shape, ..Flow::default() }, byproducts));
        }
        if let Some(opener) = &value.opener {
            byproducts.traces.push(self.trace(&[(value, opener)], &value.readers));
        }
        let mut first = None;
        for shape in &value.shapes {
            let traced = self.trace(&[(value, shape)], &value.readers);
            let render = self.manifests(&traced)?;
            let flow = self.flow_in(value, shape, &render);
            // A word that goes everywhere is a name, and no scheduling value.
            let is_name = value.evidence == Evidence::Near && shape.is_string() && !flow.texts.is_empty();
            let is_named_first = first.is_none() && value.evidence != Evidence::Near;
            let counts = !flow.landings.is_empty() && !is_name || is_named_first && flow.shows_anywhere;
            if counts || is_named_first {
                byproducts.traces.push(traced);
            }
            if counts {
                byproducts
                    .faults
                    .extend(render.iter().flat_map(|render| self.landings.faults(render, &[value])));
                return Ok((flow, byproducts));
            }
            first = first.or(Some(if is_named_first { flow } else { Flow::default() }));
        }
        Ok((first.unwrap_or_default(), byproducts))
    }

    /// Sets all the values at once, to find where one lands only beside another.
    fn add_conditional(&self, flows: &mut BTreeMap<String, (SchedulingValue, Flow)>) -> Result<Byproducts> {
        let read = flows.values().filter(|(value, _)| !value.readers.is_empty());
        let shaped: Vec<Shaped> =
            read.filter_map(|(value, flow)| Some((value, flow.shape.as_ref()?))).collect();
        if shaped.len() < 2 {
            return Ok(Byproducts::default());
        }
        let readers = shaped.iter().flat_map(|(value, _)| &value.readers).copied().collect();
        let traced = self.trace(&shaped, &readers);
        let Ok(render) = self.manifests(&traced)? else { return Ok(Byproducts::default()) };
        let faults = self.landings.faults(&render, &Vec::from_iter(shaped.iter().map(|(value, _)| *value)));
        let mut together = self.landings.flows(&render);
        for (value, alone) in flows.values_mut() {
            let sites = together.remove(&value.marker()).unwrap_or_default().landings.into_iter();
            alone.conditional = sites.map(|(site, _)| site).filter(|site| !alone.reaches(site)).collect();
        }
        Ok(Byproducts { traces: vec![traced], faults })
    }

    fn flow_in(&self, value: &SchedulingValue, shape: &Value, render: &Rendered) -> Flow {
        match render {
            Ok(render) => Flow {
                shape: Some(shape.clone()),
                ..self.landings.flows(render).remove(&value.marker()).unwrap_or_default()
            },
            Err(refusal) => Flow { refusal: Some(refusal.clone()), ..Flow::default() },
        }
    }

    fn trace(&self, shaped: &[Shaped], templates: &Templates) -> Traced {
        let contents = |(value, shape): &Shaped| {
            serde_json::from_str(&shape.to_string().replace(MARKER, &value.marker())).unwrap_or_default()
        };
        let contents: Vec<Value> = shaped.iter().map(contents).collect();
        let file =
            values::file_with(shaped.iter().map(|(value, _)| &value.path).zip(&contents), &[&self.values]);
        let (request, only) =
            (Some(self.cell.request.with_values("wiring.yaml", file)), |file| templates.contains(&file));
        self.cell.varied(Varied { request, only: Some(&only), detailed: true, ..Varied::default() })
    }

    /// A fault of helm's is an error that holds the [`crate::tools::Failure`].
    fn manifests(&self, traced: &Traced) -> Result<Rendered> {
        let renderer = self.chart.renderer;
        if !self.is_traceable() {
            return match renderer.once(&traced.request)? {
                Err(failure) if failure.is_fault() => Err(failure.into()),
                outcome => Ok(outcome.map_err(|failure| failure.to_string())),
            };
        }
        let errors = renderer.schema_errors(&traced.request);
        if errors > 0 && errors > renderer.schema_errors(&self.cell.request) {
            return Ok(Err("the values schema refuses it".into()));
        }
        if let Some((_, stop)) = &traced.trace.stop {
            return Ok(Err(stop.to_string()));
        }
        let render = traced_manifests(traced, &traced.trace, self.chart.reader);
        let problem = render.problems().next().map(|(template, _)| format!("{template} is not YAML then"));
        Ok(problem.map_or(Ok(Arc::new(render)), Err))
    }
}

impl Followed {
    fn add(&mut self, byproducts: Byproducts) {
        byproducts.traces.iter().for_each(|traced| self.reads.add(traced));
        self.faults.extend(byproducts.faults);
    }
}
