//! Turns where the values went into the wiring table and its findings.

use std::collections::{BTreeMap, BTreeSet};

use super::case::{Case, Followed};
use super::chart::WiredChart;
use super::landings::{Flow, Site};
use super::part::Part;
use crate::config::WiringSection;
use crate::manifest::Lenient;
use crate::model::{Circumstance, Finding, Rule, Wire};
use crate::support::some_of;
use crate::values::catalog::field::{AFFINITY, NODE_AFFINITY, overlap};
use crate::values::catalog::scheduling_values::SchedulingValue;

/// The fields that people expect to be able to set on every workload.
const EXPECTED_FIELDS: [&str; 3] = ["nodeSelector", "tolerations", NODE_AFFINITY];

/// What the table calls an argument, a variable or a configuration file.
const TEXT: &str = "text";

/// One side's wiring, over all the cases in which values were followed.
pub struct Wiring<'a> {
    pub chart: &'a WiredChart<'a>,
    /// Set if no more than this was followed.
    pub part: Option<&'a Part>,
    pub flows: BTreeMap<String, (SchedulingValue, Flow)>,
    pub workloads: BTreeSet<Site>,
    faults: Vec<Finding>,
    /// The templates that gave a resource.
    pub rendered: BTreeSet<String>,
}

pub fn finding(
    rule: Rule,
    site: Option<&Site>,
    value: Option<&str>,
    field: &str,
    message: String,
) -> Finding {
    let (resource, template) =
        site.map(|site| (site.resource.clone(), site.template.clone())).unwrap_or_default();
    Finding {
        resource,
        template,
        value: value.map(str::to_owned),
        field: Some(field.to_owned()),
        ..Finding::new(rule, message)
    }
}

/// The field that a value feeds: a whole `affinity` is one wire, and not three.
fn wire_field<'a>(value: &SchedulingValue, landed: &'a str) -> &'a str {
    if value.field == AFFINITY && landed.starts_with(AFFINITY) { AFFINITY } else { landed }
}

impl<'a> Wiring<'a> {
    pub fn new(chart: &'a WiredChart<'a>, part: Option<&'a Part>) -> Self {
        Self {
            chart,
            part,
            flows: BTreeMap::new(),
            workloads: BTreeSet::new(),
            faults: Vec::new(),
            rendered: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, case: &Case, followed: &Followed) {
        let workloads = case.landings.plain.resources.iter().filter(|resource| resource.is_workload());
        self.workloads.extend(workloads.map(|resource| Site::of(resource)));
        self.rendered.extend(case.landings.plain.all().map(|one| one.template.clone()));
        for fault in &followed.faults {
            let is_same = |known: &Finding| {
                (known.rule, &known.resource, &known.path) == (fault.rule, &fault.resource, &fault.path)
            };
            if !self.faults.iter().any(is_same) {
                self.faults.push(fault.clone());
            }
        }
        for (name, (value, flow)) in &followed.flows {
            let (first, known) =
                self.flows.entry(name.clone()).or_insert_with(|| (value.clone(), flow.clone()));
            // A value's format shows only in a case that reads it.
            if first.readers.is_empty() && !value.readers.is_empty() {
                first.shapes.clone_from(&value.shapes);
                known.shape.clone_from(&flow.shape);
            }
            first.readers.extend(&value.readers);
            known.landings.extend(flow.landings.iter().cloned());
            known.texts.extend(flow.texts.iter().cloned());
            known.conditional.extend(flow.conditional.iter().cloned());
            known.shows_anywhere |= flow.shows_anywhere;
            known.refusal = known.refusal.take().or(flow.refusal.clone());
        }
    }

    /// Each value with a resource and field that it reaches.
    pub fn landings(&self) -> impl Iterator<Item = (&SchedulingValue, &Site, &str)> {
        self.flows.values().flat_map(|(value, flow)| {
            flow.landings.iter().map(move |(site, field)| (value, site, field.as_str()))
        })
    }

    pub fn wires(&self) -> Vec<Wire> {
        let mut wires: BTreeMap<(&str, &str), BTreeSet<&Site>> = BTreeMap::new();
        for (value, site, field) in self.landings() {
            wires.entry((&value.name, wire_field(value, field))).or_default().insert(site);
        }
        for (value, flow) in self.flows.values().filter(|(_, flow)| !flow.texts.is_empty()) {
            wires.entry((&value.name, TEXT)).or_default().extend(&flow.texts);
        }
        let wire = |((value, field), sites): ((&str, &str), BTreeSet<&Site>)| {
            let (templates, resources): (BTreeSet<_>, BTreeSet<_>) =
                sites.iter().map(|site| (site.template.clone(), site.resource.clone())).unzip();
            let (templates, resources) = (Vec::from_iter(templates), Vec::from_iter(resources));
            Wire {
                chart: String::new(),
                value: value.to_owned(),
                field: field.to_owned(),
                templates,
                resources,
            }
        };
        wires.into_iter().map(wire).collect()
    }

    /// With `every_field` a field is missed even if no workload of the chart takes it.
    pub fn findings(&self, settings: &WiringSection, every_field: bool) -> Vec<Finding> {
        let WiredChart { renderer, chart, program, .. } = self.chart;
        let is_specified =
            |value: &SchedulingValue| settings.values.keys().any(|path| path.0.to_string() == value.name);
        let mut findings =
            [self.unreached(settings, every_field), self.against_intent(settings), self.faults.clone()]
                .concat();
        for (value, flow) in self.flows.values().filter(|(value, _)| !is_specified(value)) {
            let name = &value.name;
            let warning = |rule, site, message| finding(rule, site, Some(&value.name), value.field, message);
            if let Some(refusal) =
                flow.refusal.as_ref().filter(|_| value.is_declared() && !flow.shows_anywhere)
            {
                let message = format!(
                    "the chart does not render with sample contents in {name}; if it has a format of its \
                     own, give it in `wiring.shapes`: {refusal}"
                );
                findings.push(warning(Rule::RefusedMarker, None, message));
            }
            for site in flow.conditional.iter().filter(|site| !flow.reaches(site)) {
                let message = format!("{name} reaches it only while another scheduling value is set");
                findings.push(warning(Rule::DeadValue, Some(site), message));
            }
            if self.seems_dead(value, flow)
                && self.part.is_none_or(|part| part.has_whole(name))
                && !renderer.runs.traces.survey(chart).may_use(&value.path, program)
            {
                let message = format!("{name} is declared, but setting it changes nothing");
                findings.push(warning(Rule::DeadValue, None, message));
            }
            for site in flow.landings.iter().map(|(site, _)| site).collect::<BTreeSet<_>>() {
                if let Some(own) = self.passed_over(value, site) {
                    let message = format!("it takes {name}, and not {}", own.name);
                    findings.push(warning(Rule::CrossedValue, Some(site), message));
                }
            }
        }
        findings.retain(|one| self.part.is_none_or(|part| part.decides(one)));
        findings
    }

    fn unreached(&self, settings: &WiringSection, every_field: bool) -> Vec<Finding> {
        let required: Vec<&str> = settings.require.iter().map(|field| field.0.0).collect();
        let is_offered = |field: &&str| {
            every_field
                || self.landings().any(|(_, site, landed)| landed == *field && self.workloads.contains(site))
        };
        let expected = EXPECTED_FIELDS
            .into_iter()
            .filter(is_offered)
            .filter(|field| !required.iter().any(|required| overlap(required, field)));
        let fields = required.iter().map(|field| (*field, true)).chain(expected.map(|field| (field, false)));
        let mut findings = Vec::new();
        for (field, is_required) in fields {
            let landings = self.landings().filter(|(.., landed)| overlap(landed, field));
            let reached = BTreeSet::from_iter(landings.map(|(_, site, _)| site));
            // A value that we could not set might be the one.
            let untried = self.flows.values().filter(|(value, flow)| {
                overlap(value.field, field)
                    && (value.shapes.is_empty() || flow.refusal.is_some() && !flow.shows_anywhere)
            });
            let untried: Vec<&SchedulingValue> = untried.map(|(value, _)| value).collect();
            for site in self.workloads.iter().filter(|site| !reached.contains(site)) {
                let might_be_set = untried.iter().any(|value| {
                    value.readers.iter().any(|file| self.chart.program.file(*file).name == site.template)
                });
                if !might_be_set || is_required {
                    let message = format!("no value sets its {field}");
                    let unreached = finding(Rule::UnreachedWorkload, Some(site), None, field, message);
                    findings.push(unreached.given(is_required.then_some(Circumstance::Demanded)));
                }
            }
        }
        findings
    }

    /// `wiring.values`: each value must reach its templates, and no other.
    fn against_intent(&self, settings: &WiringSection) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (name, patterns) in settings.values.iter().map(|(path, patterns)| (path.0.to_string(), patterns))
        {
            let (field, reached): (&str, BTreeSet<&Site>) = self
                .flows
                .get(&name)
                .map(|(value, flow)| (value.field, flow.landings.iter().map(|(site, _)| site).collect()))
                .unwrap_or_default();
            let mut error = |rule, site, message| {
                findings.push(finding(rule, site, Some(&name), field, message).given(Circumstance::Demanded))
            };
            let is_meant =
                |site: &Site| patterns.iter().any(|pattern| pattern.0.matches_tail(&site.template));
            let meant = some_of(&patterns.iter().map(|pattern| pattern.0.text()).collect::<Vec<_>>(), 4);
            for site in reached.iter().copied().filter(|site| !is_meant(site)) {
                let message = format!("it takes {name}, which is meant only for {meant}");
                error(Rule::CrossedValue, Some(site), message);
            }
            for site in self.workloads.iter().filter(|site| is_meant(site) && !reached.contains(site)) {
                let message = format!("{name} is meant for it, but does not reach it");
                error(Rule::UnreachedWorkload, Some(site), message);
            }
            for pattern in patterns.iter().map(|pattern| &pattern.0) {
                let mut sites = self.workloads.iter().chain(reached.iter().copied());
                if !sites.any(|site| pattern.matches_tail(&site.template)) {
                    let message = format!(
                        "{name} is meant for {}, but no case renders a workload from such a template",
                        pattern.text()
                    );
                    error(Rule::DeadValue, None, message);
                }
            }
            if reached.is_empty() && self.workloads.iter().any(is_meant) {
                error(Rule::DeadValue, None, format!("{name} reaches nothing"));
            }
        }
        findings
    }

    /// Whether it is declared, and does nothing in the cases.
    fn seems_dead(&self, value: &SchedulingValue, flow: &Flow) -> bool {
        let was_tried = !value.shapes.is_empty() && flow.refusal.is_none();
        // A subchart that is left out may be its reader, and what is imported is read under another name.
        let chart = self.chart.chart;
        let mut dependencies = chart.parts.iter().flat_map(|part| part.metadata["dependencies"].items());
        let has_unseen_readers = !chart.resolution.omitted.is_empty()
            || dependencies.any(|one| one.get("import-values").is_some());
        let sibling_lands = || {
            !value.is_general() && self.landings().any(|(other, ..)| other.component() == value.component())
        };
        value.is_declared()
            && was_tried
            && !flow.shows_anywhere
            && flow.conditional.is_empty()
            && (!has_unseen_readers || sibling_lands())
    }
}
