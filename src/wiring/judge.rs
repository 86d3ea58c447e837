//! Turns where the markers landed into the wiring table and its findings.

use std::collections::{BTreeMap, BTreeSet};

use super::field::{self, AFFINITY, NODE_AFFINITY, overlap, squashed};
use super::knobs::Knob;
use super::probe::{Probed, Site, Trace};
use crate::matrix::file::WiringSection;
use crate::model::{Finding, Rule, Severity, Wire};
use crate::noise::View;
use crate::source::template::references::References;
use crate::support::words::some_of;

/// The fields that people expect to be able to set on every workload.
const EXPECTED_FIELDS: [&str; 3] = ["nodeSelector", "tolerations", NODE_AFFINITY];
/// Keys that group values without naming a component.
const GENERIC_KEYS: [&str; 10] = [
    "pod",
    "deployment",
    "statefulset",
    "daemonset",
    "spec",
    "config",
    "jobconfig",
    "scheduling",
    "template",
    "podspec",
];

/// One side's wiring, over all the cases that were probed.
pub struct Survey<'a> {
    pub references: &'a BTreeMap<String, References>,
    /// The names of the release and the chart, which say nothing about a component.
    pub common_names: [&'a str; 2],
    /// Whether subcharts are left out that a general value might be for.
    pub is_partial: bool,
    pub knobs: BTreeMap<String, (Knob, Trace)>,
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
pub fn wire_field<'a>(knob: &Knob, landed: &'a str) -> &'a str {
    if knob.field == AFFINITY && landed.starts_with(AFFINITY) { AFFINITY } else { landed }
}

impl Survey<'_> {
    pub fn add(&mut self, plain: &View, knobs: &[Knob], mut probed: Probed) {
        self.workloads.extend(
            plain.resources.iter().filter(|normal| normal.is_workload()).map(|normal| Site::of(normal)),
        );
        self.faults.append(&mut probed.faults);
        for knob in knobs {
            let trace = probed.traces.remove(&knob.name).unwrap_or_default();
            let (_, known) =
                self.knobs.entry(knob.name.clone()).or_insert_with(|| (knob.clone(), Trace::default()));
            known.landings.extend(trace.landings);
            known.conditional.extend(trace.conditional);
            known.is_alive |= trace.is_alive;
            known.refusal = known.refusal.take().or(trace.refusal);
        }
    }

    /// Each value with a resource and field that it reaches.
    fn landings(&self) -> impl Iterator<Item = (&Knob, &Site, &str)> {
        self.knobs.values().flat_map(|(knob, trace)| {
            trace.landings.iter().map(move |(site, field)| (knob, site, field.as_str()))
        })
    }

    pub fn wires(&self) -> Vec<Wire> {
        let mut wires: BTreeMap<(&str, &str), BTreeSet<&Site>> = BTreeMap::new();
        for (knob, site, field) in self.landings() {
            wires.entry((&knob.name, wire_field(knob, field))).or_default().insert(site);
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
        let is_specified = |knob: &Knob| settings.values.keys().any(|path| path.0.to_string() == knob.name);
        let mut findings =
            [self.unreached(settings, every_field), self.against_intent(settings), self.faults.clone()]
                .concat();
        for (knob, trace) in self.knobs.values().filter(|(knob, _)| !is_specified(knob)) {
            let warning = |rule, site, message| {
                finding(rule, Severity::Warning, site, Some(&knob.name), knob.field, message)
            };
            if let Some(refusal) = trace.refusal.as_ref().filter(|_| knob.is_declared && !trace.is_alive) {
                findings.push(warning(Rule::RefusedMarker, None, format!("the chart does not render with a marker in {}; if it has a format of its own, give it in `wiring.shapes`: {refusal}", knob.name)));
            }
            for site in
                trace.conditional.iter().filter(|site| !trace.landings.iter().any(|(own, _)| own == *site))
            {
                findings.push(warning(
                    Rule::DeadValue,
                    Some(site),
                    format!("{} reaches it only while another scheduling value is set", knob.name),
                ));
            }
            if self.is_dead(knob, trace) {
                findings.push(warning(
                    Rule::DeadValue,
                    None,
                    format!("{} is declared, but setting it changes nothing", knob.name),
                ));
            }
            for site in trace.landings.iter().map(|(site, _)| site).collect::<BTreeSet<_>>() {
                let crossing = |own: &Knob| {
                    warning(
                        Rule::CrossedValue,
                        Some(site),
                        format!("it takes {}, and not {}", knob.name, own.name),
                    )
                };
                findings.extend(self.passed_over(knob, site).map(crossing));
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
            let untried = self.knobs.values().filter(|(knob, trace)| {
                overlap(knob.field, field)
                    && (knob.shapes.is_empty() || trace.refusal.is_some() && !trace.is_alive)
            });
            let untried: Vec<&Knob> = untried.map(|(knob, _)| knob).collect();
            for site in self.workloads.iter().filter(|site| !reached.contains(site)) {
                let might_be_set = untried
                    .iter()
                    .any(|knob| self.reads(&site.template, |path, _| path.starts_with(&knob.path)));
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
                .knobs
                .get(&name)
                .map(|(knob, trace)| (knob.field, trace.landings.iter().map(|(site, _)| site).collect()))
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

    fn is_dead(&self, knob: &Knob, trace: &Trace) -> bool {
        let was_tried = !knob.shapes.is_empty() && trace.refusal.is_none();
        // One that a template prints may be behind a switch that no case turns on.
        let is_printed = self
            .references
            .keys()
            .any(|template| self.reads(template, |path, is_used| is_used && path.starts_with(&knob.path)));
        if !knob.is_declared
            || !was_tried
            || trace.is_alive
            || !trace.conditional.is_empty()
            || is_printed
            || knob.is_general() && self.is_partial
        {
            return false;
        }
        let component = knob.component();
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

    /// The site's own value for the field, if it takes another component's instead. Sharing is
    /// not crossing: a value with no workload of its own, or a workload with no value, is left be.
    fn passed_over(&self, taken: &Knob, site: &Site) -> Option<&Knob> {
        let has_other_home =
            || self.workloads.iter().any(|other| other != site && self.is_named_after(other, taken));
        if taken.is_general() || self.is_named_after(site, taken) || !has_other_home() {
            return None;
        }
        let is_kin = |own: &Knob| {
            own.component().starts_with(taken.component()) || taken.component().starts_with(own.component())
        };
        let is_own = |own: &Knob| {
            own.is_declared
                && field::overlap(own.field, taken.field)
                && !is_kin(own)
                && self.is_named_after(site, own)
        };
        let own: Vec<_> = self.knobs.values().filter(|(own, _)| is_own(own)).collect();
        let reaches = |(own, trace): &&(Knob, Trace)| {
            own.shapes.is_empty()
                || trace.refusal.is_some()
                || trace.landings.iter().any(|(landed, _)| landed == site)
        };
        own.first().filter(|_| !own.iter().any(reaches)).map(|(own, _)| own)
    }

    fn is_named_after(&self, site: &Site, knob: &Knob) -> bool {
        let Some(name) = knob
            .component()
            .iter()
            .map(|key| squashed(key))
            .rfind(|key| !GENERIC_KEYS.contains(&key.as_str()))
        else {
            return false;
        };
        let resource = site.resource.split_once('/').map_or("", |(_, name)| name);
        let resource = self
            .common_names
            .iter()
            .fold(resource, |rest, common| rest.strip_prefix(&format!("{common}-")).unwrap_or(rest));
        let template =
            site.template.split_once('/').map_or("", |(_, inside)| inside).replace("templates/", "");
        !knob.is_general() && [resource, &template].iter().any(|text| squashed(text).contains(&name))
    }
}
