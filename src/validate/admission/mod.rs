//! What kube-apiserver refuses although the schema allows it, on a resource or on its pods.
//!
//! The rules are tables. Each has a refused and an accepted example in
//! `tests/data/admission-rules.yaml`, which `make oracle` puts to a real server. A rule says
//! nothing about a value of the wrong type: that is the schema's finding.

mod containers;
mod formats;
mod objects;
mod scheduling;
mod workloads;

use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::manifest::canonical::canonical;
use crate::manifest::path::Path;
use crate::manifest::pods::pod_rules;
use crate::manifest::resource::Resource;
use crate::manifest::selector::{Selector, labels};
use crate::model::{self, Finding};
use crate::noise::View;
use crate::support::digest::Digest;
use crate::support::memo::Memo;

/// What a rule's paths start from.
#[derive(Clone, Copy)]
enum On {
    /// Every resource.
    Any,
    /// These built-in kinds, with `|` between them.
    Kind(&'static str),
    /// Every pod template, in custom resources too.
    Scheduling,
    /// The pod spec of a built-in kind.
    Pod,
    /// Each of its containers.
    Container,
}

/// Around the value that a rule tests.
struct Near<'a> {
    resource: &'a Resource,
    /// The pod spec, and the labels of its pods; null outside one.
    pod: &'a Value,
    pod_labels: &'a Value,
}

struct Rule {
    on: On,
    paths: Vec<Path>,
    message: &'static str,
    /// The minor versions that refuse it.
    versions: RangeInclusive<u64>,
    refuses: fn(&Value, &Near) -> bool,
}

/// `paths` are parted by spaces, and `{a,b}` in one stands for each choice.
fn rule(on: On, paths: &str, message: &'static str, refuses: fn(&Value, &Near) -> bool) -> Rule {
    fn expand(path: &str) -> Vec<Path> {
        match path.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
            Some((before, (choices, after))) => {
                choices.split(',').flat_map(|choice| expand(&format!("{before}{choice}{after}"))).collect()
            }
            None if path.is_empty() => vec![Path::default()],
            None => vec![path.parse().expect("a rule's path is valid")],
        }
    }
    Rule { on, paths: paths.split(' ').flat_map(expand).collect(), message, versions: 0..=u64::MAX, refuses }
}

impl Rule {
    fn during(self, versions: RangeInclusive<u64>) -> Self {
        Self { versions, ..self }
    }

    fn since(self, minor: u64) -> Self {
        self.during(minor..=u64::MAX)
    }
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    [scheduling::rules, containers::rules, workloads::rules, objects::rules]
        .iter()
        .flat_map(|table| table())
        .collect()
});

/// The number of each rule that a resource breaks, with the place.
fn broken_rules(source: &Resource) -> Vec<(usize, Path)> {
    let resource = &Resource {
        body: canonical(&source.body),
        template: String::new(),
        digest: source.digest,
        duplicates: Vec::new(),
    };
    let (body, pods) = (&resource.body, resource.pod_templates());
    let containers: Vec<Path> =
        ["containers[*]", "initContainers[*]"].iter().filter_map(|path| path.parse().ok()).collect();
    let mut broken = Vec::new();
    for (number, rule) in RULES.iter().enumerate() {
        let mut apply = |start: Path, near: &Near| {
            for place in rule.paths.iter().flat_map(|path| start.extended(&path.0).find(body)) {
                broken.extend(
                    place
                        .get(body)
                        .is_some_and(|value| (rule.refuses)(value, near))
                        .then_some((number, place)),
                );
            }
        };
        let outside = Near { resource, pod: &Value::Null, pod_labels: &Value::Null };
        match rule.on {
            On::Any => apply(Path::default(), &outside),
            On::Kind(kinds) if kinds.split('|').any(|kind| resource.is(kind)) => {
                apply(Path::default(), &outside)
            }
            On::Kind(_) => {}
            On::Scheduling | On::Pod | On::Container => {
                for pod in pods.iter().filter(|_| resource.is_built_in() || matches!(rule.on, On::Scheduling))
                {
                    let near = Near { resource, pod: pod.spec, pod_labels: &pod.metadata["labels"] };
                    match rule.on {
                        On::Container => {
                            containers.iter().for_each(|list| apply(pod.path.extended(&list.0), &near))
                        }
                        _ => apply(pod.path.clone(), &near),
                    }
                }
            }
        }
    }
    broken
}

/// Applies the rules, to each distinct resource once.
#[derive(Default)]
pub struct Admission(Memo<Digest, Arc<Vec<(usize, Path)>>>);

impl Admission {
    pub fn check(&self, source: &Resource, minor: u64) -> Vec<Finding> {
        let broken = self.0.get(source.digest, || Arc::new(broken_rules(source)));
        let in_force = broken
            .iter()
            .map(|(number, place)| (&RULES[*number], place))
            .filter(|(rule, _)| rule.versions.contains(&minor));
        in_force.map(|(rule, place)| Finding::error(model::Rule::Admission, rule.message).at(place)).collect()
    }
}

/// Anti-affinity and spread rules that select no rendered pod, and so do nothing.
pub fn idle_selectors(view: &View) -> Vec<Finding> {
    let pods: Vec<_> = view
        .all()
        .filter_map(|normal| Some((normal, normal.pod()?)))
        .map(|(normal, pod)| (normal, labels(&pod.metadata["labels"]), pod))
        .collect();
    let mut findings = Vec::new();
    for (normal, own, pod) in &pods {
        for rule in pod_rules(pod.spec).iter().filter(|rule| !rule.path.keys().contains(&"podAffinity")) {
            // Pods in other namespaces are not ours to know, nor are the labels that controllers add.
            let looks_elsewhere =
                !rule.term["namespaces"].is_null() || !rule.term["namespaceSelector"].is_null();
            let is_added = |key: &str| {
                key.ends_with("job-name")
                    || key.ends_with("-hash")
                    || key.starts_with("statefulset.kubernetes.io/")
            };
            let is_idle = |selector: Selector| {
                !selector.0.iter().any(|requirement| is_added(&requirement.key))
                    && !selector.matches(own)
                    && !pods.iter().any(|(_, labels, _)| selector.matches(labels))
            };
            if !looks_elsewhere && Selector::read(&rule.term["labelSelector"]).is_some_and(is_idle) {
                let message =
                    "this selector matches no rendered pod, so the rule has no effect within the release";
                findings.push(
                    Finding::warning(model::Rule::IdleSelector, message)
                        .about(normal)
                        .at(pod.path.extended(&rule.path.0).join("labelSelector")),
                );
            }
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::{Lenient, yaml};

    #[test]
    fn every_rule_has_an_example_that_breaks_it() {
        let examples = yaml::parse_one(include_str!("../../../tests/data/admission-rules.yaml")).unwrap();
        let mut unbroken: Vec<usize> = (0..RULES.len()).collect();
        for group in examples.items() {
            for example in group["examples"].items() {
                let body = yaml::parse_one(
                    &group["manifest"]
                        .text()
                        .replace("HOLE", example[0].text())
                        .replace("FILLER", &"a".repeat(60_000)),
                )
                .unwrap();
                let broken = broken_rules(&Resource::new(body, ""));
                unbroken.retain(|number| !broken.iter().any(|(rule, _)| rule == number));
            }
        }
        assert_eq!(unbroken.iter().map(|number| RULES[*number].message).collect::<Vec<_>>(), [""; 0]);
    }
}
