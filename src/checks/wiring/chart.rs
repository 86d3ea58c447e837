//! A chart with what its templates read, ready to be probed.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::judge::Survey;
use super::probe::Probed;
use super::references::{Helpers, References};
use super::scheduling_values::{self, SchedulingValue};
use super::syntax::Template;
use super::traces::Prober;
use crate::config::WiringSection;
use crate::noise::MaskedRender;
use crate::render::{Renderer, Request};
use crate::sources::{Chart, Release, ValuesFile};
use crate::template::ChartPart;

pub struct ProbedChart<'a> {
    pub renderer: &'a Renderer<'a>,
    pub release: &'a Release,
    pub chart: &'a Chart,
    pub references: BTreeMap<String, References>,
    pub defaults: Value,
    pub settings: &'a WiringSection,
}

impl<'a> ProbedChart<'a> {
    /// `None` if the release is not a chart that could be loaded.
    pub fn new(renderer: &'a Renderer, release: &'a Release, settings: &'a WiringSection) -> Option<Self> {
        let chart = release.content.chart()?;
        Some(Self {
            renderer,
            release,
            chart,
            references: references(chart),
            defaults: chart.defaults(),
            settings,
        })
    }

    pub fn scheduling_values(&self, request: &Request) -> Vec<SchedulingValue> {
        scheduling_values::find(
            self.chart,
            &self.references,
            &self.defaults,
            &request.input.values.over(&self.defaults),
            self.settings,
        )
    }

    pub fn with_prober<T>(
        &self,
        request: &Request,
        plain: &MaskedRender,
        work: impl FnOnce(&Prober) -> Result<T>,
    ) -> Result<T> {
        let render = |markers: Value, is_reported: bool| {
            let mut values = request.input.values.clone();
            values.push_file(Arc::new(ValuesFile::of_tree("markers.yaml", markers)));
            let marked = request.with(&request.input.release, values);
            if is_reported { self.renderer.once(&marked) } else { self.renderer.cheaply(request, &marked) }
        };
        work(&Prober { plain, render: &render })
    }

    pub fn survey(&self, cases: Vec<ProbedCase>) -> Survey<'_> {
        let (scheduling_values, workloads, faults) = Default::default();
        let common_names = [self.release.name.as_str(), self.chart.name()];
        let mut survey = Survey {
            references: &self.references,
            common_names,
            is_partial: !self.chart.resolution.omitted.is_empty(),
            scheduling_values,
            workloads,
            faults,
        };
        cases.into_iter().for_each(|case| survey.add(&case.plain, &case.scheduling_values, case.probed));
        survey
    }

    pub fn probe(&self, request: &Request, plain: MaskedRender) -> Result<ProbedCase> {
        let scheduling_values = self.scheduling_values(request);
        let probed = self.with_prober(request, &plain, |prober| prober.probe(&scheduling_values))?;
        Ok(ProbedCase { plain, scheduling_values, probed })
    }
}

/// One case, probed on one side.
pub struct ProbedCase {
    pub plain: MaskedRender,
    pub scheduling_values: Vec<SchedulingValue>,
    pub probed: Probed,
}

/// What the templates of a chart read, by their names in a render.
fn references(chart: &Chart) -> BTreeMap<String, References> {
    let parsed = |part: &ChartPart| {
        let files = part.files.iter().filter(|(name, _)| name.starts_with("templates/"));
        Vec::from_iter(files.flat_map(|(name, bytes)| {
            Template::with_nested(&format!("{}/{name}", part.prefix), &String::from_utf8_lossy(bytes))
        }))
    };
    let templates: Vec<Vec<Template>> = chart.parts.iter().map(parsed).collect();
    let helpers = Helpers::of(templates.iter().flatten());
    let mut all = BTreeMap::new();
    for (part, templates) in chart.parts.iter().zip(&templates).filter(|(part, _)| !part.is_library()) {
        for template in templates {
            let file = template.name.rsplit('/').next().unwrap_or_default();
            // Templates in string literals follow their file, under its name.
            if !file.starts_with('_') && file != "NOTES.txt" && !all.contains_key(&template.name) {
                all.insert(template.name.clone(), helpers.references(template, &part.scope));
            }
        }
    }
    all
}
