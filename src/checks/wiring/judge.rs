//! Turns where the markers landed into the wiring table and its findings.

use std::collections::{BTreeMap, BTreeSet};

use super::field::{AFFINITY, NODE_AFFINITY, overlap};
use super::probe::Probed;
use super::references::References;
use super::scheduling_values::SchedulingValue;
use super::traces::{Site, Trace};
use crate::config::WiringSection;
use crate::model::{Finding, Rule, Severity, Wire};
use crate::noise::MaskedRender;
use crate::support::some_of;

/// The fields that people expect to be able to set on every workload.
const EXPECTED_FIELDS: [&str; 3] = ["nodeSelector", "tolerations", NODE_AFFINITY];

/// One side's wiring, over all the cases that were probed.
pub struct Survey<'a> {
    pub references: &'a BTreeMap<String, References>,
    /// The names of the release and the chart, which say nothing about a component.
    pub common_names: [&'a str; 2],
    /// Whether subcharts are left out that a general value might be for.
    pub is_partial: bool,
    pub scheduling_values: BTreeMap<String, (SchedulingValue, Trace)>,
    pub workloads: BTreeSet<Site>,
    pub faults: Vec<Finding>,
}

pub fn finding(
    rule: Rule,
    severity: Severity,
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
        ..Finding::new(rule, severity, message)
    }
}

/// The field that a value feeds: a whole `affinity` is one wire, and not three.
pub fn wire_field<'a>(scheduling_value: &SchedulingValue, landed: &'a str) -> &'a str {
    if scheduling_value.field == AFFINITY && landed.starts_with(AFFINITY) { AFFINITY } else { landed }
}

impl Survey<'_> {
    pub fn add(&mut self, plain: &MaskedRender, scheduling_values: &[SchedulingValue], mut probed: Probed) {
        self.workloads.extend(
            plain
                .resources
                .iter()
                .filter(|resource| resource.is_workload())
                .map(|resource| Site::of(resource)),
        );
        self.faults.append(&mut probed.faults);
        for scheduling_value in scheduling_values {
            let trace = probed.traces.remove(&scheduling_value.name).unwrap_or_default();
            let (_, known) = self
                .scheduling_values
                .entry(scheduling_value.name.clone())
                .or_insert_with(|| (scheduling_value.clone(), Trace::default()));
            known.landings.extend(trace.landings);
            known.conditional.extend(trace.conditional);
            known.is_alive |= trace.is_alive;
            known.refusal = known.refusal.take().or(trace.refusal);
        }
    }

    /// Each value with a resource and field that it reaches.
    fn landings(&self) -> impl Iterator<Item = (&SchedulingValue, &Site, &str)> {
        self.scheduling_values.values().flat_map(|(scheduling_value, trace)| {
            trace.landings.iter().map(move |(site, field)| (scheduling_value, site, field.as_str()))
        })
    }

    pub fn wires(&self) -> Vec<Wire> {
        let mut wires: BTreeMap<(&str, &str), BTreeSet<&Site>> = BTreeMap::new();
        for (scheduling_value, site, field) in self.landings() {
            wires
                .entry((&scheduling_value.name, wire_field(scheduling_value, field)))
                .or_default()
                .insert(site);
        }
        let wire = |((value, field), sites): ((&str, &str), BTreeSet<&Site>)| Wire {
            chart: String::new(),
            value: value.to_owned(),
            field: field.to_owned(),
            templates: Vec::from_iter(
                sites.iter().map(|site| site.template.clone()).collect::<BTreeSet<_>>(),
            ),
            resources: Vec::from_iter(
                sites.iter().map(|site| site.resource.clone()).collect::<BTreeSet<_>>(),
            ),
        };
        wires.into_iter().map(wire).collect()
    }

    /// With `every_field` a field is missed even if no workload of the chart takes it.
    pub fn findings(&self, settings: &WiringSection, every_field: bool) -> Vec<Finding> {
        let is_specified = |scheduling_value: &SchedulingValue| {
            settings.values.keys().any(|path| path.0.to_string() == scheduling_value.name)
        };
        let mut findings =
            [self.unreached(settings, every_field), self.against_intent(settings), self.faults.clone()]
                .concat();
        for (scheduling_value, trace) in
            self.scheduling_values.values().filter(|(scheduling_value, _)| !is_specified(scheduling_value))
        {
            let warning = |rule, site, message| {
                finding(
                    rule,
                    Severity::Warning,
                    site,
                    Some(&scheduling_value.name),
                    scheduling_value.field,
                    message,
                )
            };
            if let Some(refusal) =
                trace.refusal.as_ref().filter(|_| scheduling_value.is_declared && !trace.is_alive)
            {
                findings.push(warning(
                    Rule::RefusedMarker,
                    None,
                    format!(
                        "the chart does not render with a marker in {}; if it has a format of its own, \
                         give it in `wiring.shapes`: {refusal}",
                        scheduling_value.name
                    ),
                ));
            }
            for site in
                trace.conditional.iter().filter(|site| !trace.landings.iter().any(|(own, _)| own == *site))
            {
                findings.push(warning(
                    Rule::DeadValue,
                    Some(site),
                    format!(
                        "{} reaches it only while another scheduling value is set",
                        scheduling_value.name
                    ),
                ));
            }
            if self.is_dead(scheduling_value, trace) {
                findings.push(warning(
                    Rule::DeadValue,
                    None,
                    format!("{} is declared, but setting it changes nothing", scheduling_value.name),
                ));
            }
            for site in trace.landings.iter().map(|(site, _)| site).collect::<BTreeSet<_>>() {
                let crossing = |own: &SchedulingValue| {
                    warning(
                        Rule::CrossedValue,
                        Some(site),
                        format!("it takes {}, and not {}", scheduling_value.name, own.name),
                    )
                };
                findings.extend(self.passed_over(scheduling_value, site).map(crossing));
            }
        }
        findings
    }

    fn reads(&self, template: &str, test: impl Fn(&[String], bool) -> bool) -> bool {
        self.references
            .get(template)
            .is_some_and(|found| found.values.iter().any(|(path, is_used)| test(path, *is_used)))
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
        let fields = required
            .iter()
            .map(|field| (*field, Severity::Error))
            .chain(expected.map(|field| (field, Severity::Warning)));
        let mut findings = Vec::new();
        for (field, severity) in fields {
            let reached: BTreeSet<&Site> = self
                .landings()
                .filter(|(.., landed)| overlap(landed, field))
                .map(|(_, site, _)| site)
                .collect();
            // A value that we could not set might be the one.
            let untried = self.scheduling_values.values().filter(|(scheduling_value, trace)| {
                overlap(scheduling_value.field, field)
                    && (scheduling_value.shapes.is_empty() || trace.refusal.is_some() && !trace.is_alive)
            });
            let untried: Vec<&SchedulingValue> =
                untried.map(|(scheduling_value, _)| scheduling_value).collect();
            for site in self.workloads.iter().filter(|site| !reached.contains(site)) {
                let might_be_set = untried.iter().any(|scheduling_value| {
                    self.reads(&site.template, |path, _| path.starts_with(&scheduling_value.path))
                });
                if !might_be_set || severity == Severity::Error {
                    findings.push(finding(
                        Rule::UnreachedWorkload,
                        severity,
                        Some(site),
                        None,
                        field,
                        format!("no value sets its {field}"),
                    ));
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
                .scheduling_values
                .get(&name)
                .map(|(scheduling_value, trace)| {
                    (scheduling_value.field, trace.landings.iter().map(|(site, _)| site).collect())
                })
                .unwrap_or_default();
            let mut error = |rule, site, message| {
                findings.push(finding(rule, Severity::Error, site, Some(&name), field, message))
            };
            let is_meant =
                |site: &Site| patterns.iter().any(|pattern| pattern.0.matches_tail(&site.template));
            let meant = some_of(&patterns.iter().map(|pattern| pattern.0.text()).collect::<Vec<_>>(), 4);
            reached.iter().filter(|site| !is_meant(site)).for_each(|site| {
                error(
                    Rule::CrossedValue,
                    Some(site),
                    format!("it takes {name}, which is meant only for {meant}"),
                )
            });
            let missed = self.workloads.iter().filter(|site| is_meant(site) && !reached.contains(site));
            missed.for_each(|site| {
                error(
                    Rule::UnreachedWorkload,
                    Some(site),
                    format!("{name} is meant for it, but does not reach it"),
                )
            });
            for pattern in patterns.iter().map(|pattern| &pattern.0) {
                if !self
                    .workloads
                    .iter()
                    .chain(reached.iter().copied())
                    .any(|site| pattern.matches_tail(&site.template))
                {
                    error(
                        Rule::DeadValue,
                        None,
                        format!(
                            "{name} is meant for {}, but no case renders a workload from such a template",
                            pattern.text()
                        ),
                    );
                }
            }
            if reached.is_empty() && self.workloads.iter().any(is_meant) {
                error(Rule::DeadValue, None, format!("{name} reaches nothing"));
            }
        }
        findings
    }

    fn is_dead(&self, scheduling_value: &SchedulingValue, trace: &Trace) -> bool {
        let was_tried = !scheduling_value.shapes.is_empty() && trace.refusal.is_none();
        // One that a template prints may be behind a switch that no case turns on.
        let is_printed = self.references.keys().any(|template| {
            self.reads(template, |path, is_used| is_used && path.starts_with(&scheduling_value.path))
        });
        if !scheduling_value.is_declared
            || !was_tried
            || trace.is_alive
            || !trace.conditional.is_empty()
            || is_printed
            || scheduling_value.is_general() && self.is_partial
        {
            return false;
        }
        let component = scheduling_value.component();
        let is_setting = |path: &[String], is_used: bool| {
            is_used && path.len() > component.len() && path.starts_with(component)
        };
        let has_pod_of_its_own =
            |template: &String| self.references[template].has_pod && self.reads(template, is_setting);
        let is_rendered = |template: &String| self.workloads.iter().any(|site| site.template == *template);
        let sibling_lands = self.landings().any(|(other, ..)| other.component() == component);
        let mut homes = self.references.keys().filter(|template| has_pod_of_its_own(template)).peekable();
        sibling_lands || homes.peek().is_some() && homes.all(is_rendered)
    }
}
