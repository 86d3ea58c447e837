//! One row of an admission table: where it looks, what it refuses, and in which versions.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::formats::Format;
use super::predicates::{
    BAD_LABELS, bad_labels, bad_selector, is_not, lacks, none_of, not_just_one, outside, repeats,
};
use crate::manifest::{FieldPath, Lenient, Resource};

/// What a constraint's paths start from.
#[derive(Clone, Copy, PartialEq)]
pub enum On {
    /// Every resource.
    Any,
    /// These built-in kinds, with `|` between them.
    Kind(&'static str),
    /// Every pod template, in custom resources too, and a RuntimeClass's `scheduling`.
    Scheduling,
    /// The pod spec of a built-in kind.
    Pod,
    /// Each of its containers, init containers too.
    Container,
    /// The spec of a Job, or of a CronJob's.
    Job,
    /// A PersistentVolumeClaim, or a template for one.
    Claim,
}

/// The resource and the pod that hold the value which a constraint tests.
#[derive(Clone, Copy)]
pub struct Near<'a> {
    pub resource: &'a Resource,
    /// The pod spec, and the metadata of its pods; null outside one.
    pub pod: &'a Value,
    pub pod_metadata: &'a Value,
}

impl Near<'_> {
    pub fn spec(&self) -> &Value {
        &self.resource.body["spec"]
    }
}

/// The places in one resource that paths can start from.
pub struct Starts<'a>(Vec<(On, FieldPath, Near<'a>)>);

impl<'a> Starts<'a> {
    pub fn of(resource: &'a Resource) -> Self {
        let mut starts = Self(Vec::new());
        let root = Near { resource, pod: &Value::Null, pod_metadata: &Value::Null };
        let inside = match resource.kind() {
            _ if !resource.is_built_in() => None,
            "RuntimeClass" => Some((On::Scheduling, "scheduling")),
            "Job" => Some((On::Job, "spec")),
            "CronJob" => Some((On::Job, "spec.jobTemplate.spec")),
            "PersistentVolumeClaim" => Some((On::Claim, "")),
            "StatefulSet" => Some((On::Claim, "spec.volumeClaimTemplates[*]")),
            _ => None,
        };
        for (on, paths) in inside.into_iter().chain([(On::Any, "")]) {
            starts.add(on, &FieldPath::default(), paths, root);
        }
        for pod in resource.pod_templates() {
            let near = Near { resource, pod: pod.spec, pod_metadata: pod.metadata };
            starts.add(On::Scheduling, &pod.path, "", near);
            if resource.is_built_in() {
                starts.add(On::Pod, &pod.path, "", near);
                starts.add(On::Container, &pod.path, "{containers,initContainers}[*]", near);
                starts.add(On::Claim, &pod.path, "volumes[*].ephemeral.volumeClaimTemplate", near);
            }
        }
        starts
    }

    fn add(&mut self, on: On, from: &FieldPath, paths: &str, near: Near<'a>) {
        for path in expand(paths) {
            self.0.extend(
                from.extended(&path.0).find(&near.resource.body).into_iter().map(|at| (on, at, near)),
            );
        }
    }
}

type Test = Box<dyn Fn(&Value, &Near) -> bool + Send + Sync>;

pub struct Constraint {
    on: On,
    pub paths: Vec<FieldPath>,
    pub message: String,
    /// The minor versions that refuse it.
    pub versions: RangeInclusive<u64>,
    /// Whether it sees the manifest as written. In canonical form most empty strings are gone.
    pub reads_empty_strings: bool,
    /// The words that the field takes, if there are only some, between spaces.
    pub choices: &'static str,
    refuses: Test,
}

/// `paths` are separated by spaces, and `{a,b}` in one stands for each choice.
pub fn refuse(
    on: On,
    paths: &str,
    message: impl Into<String>,
    refuses: impl Fn(&Value, &Near) -> bool + Send + Sync + 'static,
) -> Constraint {
    Constraint {
        on,
        paths: paths.split(' ').flat_map(expand).collect(),
        message: message.into(),
        versions: 0..=u64::MAX,
        reads_empty_strings: false,
        choices: "",
        refuses: Box::new(refuses),
    }
}

/// A string that must be one of the words in `choices`.
pub fn one_of(on: On, paths: &str, choices: &'static str) -> Constraint {
    let message = format!("this must be {}", listed(choices, "or"));
    Constraint { choices, ..refuse(on, paths, message, |v, _| none_of(v, choices)) }
}

pub fn formatted(on: On, paths: &str, format: Format) -> Constraint {
    refuse(on, paths, format!("this must be {}", format.name), move |v, _| is_not(v, format))
}

pub fn within(on: On, paths: &str, least: i64, most: i64) -> Constraint {
    refuse(on, paths, format!("this must be from {least} to {most}"), move |v, _| outside(v, least, most))
}

pub fn at_least(on: On, paths: &str, least: i64) -> Constraint {
    refuse(on, paths, format!("this must be at least {least}"), move |v, _| outside(v, least, i64::MAX))
}

/// A map that must have each of `fields`, and not empty.
pub fn needs(on: On, paths: &str, fields: &'static str) -> Constraint {
    let message = format!("this needs {}, which cannot be empty", listed(fields, "and"));
    refuse(on, paths, message, |v, _| fields.split(' ').any(|field| lacks(v, field)))
}

/// A map that must have one of `fields`, and no other of them. The message calls it `subject`.
pub fn exactly_one(on: On, paths: &str, subject: &str, fields: &'static str) -> Constraint {
    let message = format!("{subject} needs exactly one of {}", listed(fields, "and"));
    refuse(on, paths, message, |v, _| not_just_one(v, fields))
}

pub fn label_map(on: On, paths: &str) -> Constraint {
    refuse(on, paths, BAD_LABELS, |v, _| bad_labels(v))
}

pub fn label_selector(on: On, paths: &str) -> Constraint {
    let message =
        "a label selector needs valid labels, In or NotIn with values, and Exists or DoesNotExist without";
    refuse(on, paths, message, |v, _| bad_selector(v))
}

/// A list in which no two items agree in all of `fields`.
pub fn distinct(on: On, paths: &str, fields: &'static str) -> Constraint {
    let message = format!("two of these have the same {}", listed(fields, "and"));
    refuse(on, paths, message, |v, _| repeats(v.items(), fields))
}

impl Constraint {
    pub fn since(self, minor: u64) -> Self {
        Self { versions: minor..=*self.versions.end(), ..self }
    }

    pub fn until(self, minor: u64) -> Self {
        Self { versions: *self.versions.start()..=minor, ..self }
    }

    /// For a field in which the server tells an empty string from an absent one.
    pub fn even_if_empty(self) -> Self {
        Self { reads_empty_strings: true, ..self }
    }

    /// The places at which the resource breaks it.
    pub fn breaches(&self, starts: &Starts) -> Vec<FieldPath> {
        let mut found = Vec::new();
        for (on, start, near) in &starts.0 {
            let applies = match self.on {
                On::Kind(kinds) => *on == On::Any && kinds.split('|').any(|kind| near.resource.is(kind)),
                own => own == *on,
            };
            if !applies {
                continue;
            }
            let Some(value) = start.get(&near.resource.body) else { continue };
            let is_refused = |place: &FieldPath| {
                place
                    .get(value)
                    .is_some_and(|value| (self.refuses)(value, near) && !is_filled_in_later(value, near))
            };
            let places = self.paths.iter().flat_map(|path| path.find(value)).filter(is_refused);
            found.extend(places.map(|place| start.extended(&place.0)));
        }
        found
    }
}

/// Whether it holds a placeholder that an operator replaces before it makes the pod.
fn is_filled_in_later(value: &Value, near: &Near) -> bool {
    !near.resource.is_built_in()
        && !near.pod.is_null()
        && ["${", "$(", "{{"].iter().any(|opening| value.printed().contains(opening))
}

fn expand(path: &str) -> Vec<FieldPath> {
    match path.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
        Some((before, (choices, after))) => {
            choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
        }
        None if path.is_empty() => vec![FieldPath::default()],
        None => vec![path.parse().expect("a constraint's path is valid")],
    }
}

/// `a, b or c` for `a b c`.
fn listed(words: &str, last_link: &str) -> String {
    match words.rsplit_once(' ') {
        Some((most, last)) => format!("{} {last_link} {last}", most.replace(' ', ", ")),
        None => words.to_owned(),
    }
}
