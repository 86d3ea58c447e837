//! Checks the claims that a matrix makes about its renders.

use serde_json::Value;

use crate::config::{Cell, Expectation};
use crate::diff::edits;
use crate::manifest::{FieldPath, Lenient, Step, canonical_field, emit, rooted, starts_at_pod};
use crate::model::{Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource, Secrets, redacted};
use crate::support::some_of;

const LONGEST_VALUE: usize = 400;

impl Expectation {
    pub fn applies_to(&self, cell: &Cell) -> bool {
        cell.case.fails.is_none()
            && (self.cells.is_empty() || self.cells.iter().any(|pattern| cell.matches(&pattern.0)))
    }

    pub fn failure(&self, problem: &str) -> Finding {
        Finding::new(Rule::Expect, format!("{}: {problem}", self.name.as_deref().unwrap_or("an expectation")))
            .because(format!("{:?} {problem}", self.name))
    }

    /// The resources that it speaks of.
    pub fn selected<'a>(&self, render: &'a MaskedRender) -> Vec<&'a MaskedResource> {
        let is_about_pods = self.paths().next().is_some() && self.paths().all(starts_at_pod);
        let is_selected = |resource: &&MaskedResource| match &self.select {
            None => resource.is_workload(),
            // A Service often has its workload's name.
            Some(select) => {
                select.matches(resource)
                    && (select.kind.as_ref().is_some_and(|kind| kind.text() == resource.kind())
                        || !is_about_pods
                        || !resource.pod_specs().is_empty())
            }
        };
        render.all().map(|resource| &**resource).filter(is_selected).collect()
    }

    pub fn check(&self, render: &MaskedRender, secrets: Option<&Secrets>) -> Vec<Finding> {
        let selected = self.selected(render);
        let mut findings = Vec::new();
        if let Some(count) = self.count.filter(|count| *count != selected.len()) {
            let names: Vec<String> = selected.iter().map(|resource| resource.label()).collect();
            let found = if names.is_empty() {
                "none".to_owned()
            } else {
                format!("{}: {}", names.len(), some_of(&names, 8))
            };
            findings.push(
                self.failure(&format!("expected {count} of the selected resources, but found {found}")),
            );
        }
        for resource in selected {
            let judge = SelectedResource { resource, secrets };
            let mut fail = |path: &FieldPath, problems: Vec<String>| {
                findings.extend(problems.iter().map(|problem| self.failure(problem).about(resource).at(path)))
            };
            for path in self.has.iter() {
                fail(&path.0, judge.each(&path.0, |place| judge.absence(place)));
            }
            for path in self.lacks.iter() {
                fail(&path.0, judge.each(&path.0, |place| judge.presence(place)));
            }
            for (path, wanted) in self.equals.iter().flatten() {
                fail(&path.0, judge.each(&path.0, |place| judge.inequality(place, wanted)));
            }
        }
        findings
    }
}

struct SelectedResource<'a> {
    resource: &'a MaskedResource,
    secrets: Option<&'a Secrets>,
}

impl SelectedResource<'_> {
    /// Judges the path in each pod spec and under each `[*]`, so that a claim holds for all of them.
    fn each(&self, path: &FieldPath, judge: impl Fn(&FieldPath) -> Vec<String>) -> Vec<String> {
        let roots = rooted(path, self.resource);
        if roots.is_empty() {
            return vec![format!("{path} cannot be checked: this resource has no pod spec")];
        }
        let spread = |root: FieldPath| {
            let split = root.0.iter().rposition(|step| *step == Step::Any).map_or(0, |at| at + 1);
            let parents = FieldPath(root.0[..split].to_vec()).find(&self.resource.body);
            if parents.is_empty() {
                vec![root]
            } else {
                parents.iter().map(|parent| parent.extended(&root.0[split..])).collect()
            }
        };
        roots.into_iter().flat_map(spread).flat_map(|place| judge(&place)).collect()
    }

    fn found(&self, place: &FieldPath) -> Vec<(FieldPath, &Value)> {
        let body = &self.resource.body;
        place.find(body).into_iter().filter_map(|path| path.get(body).map(|value| (path, value))).collect()
    }

    fn shown(&self, path: &FieldPath, value: &Value) -> String {
        let mut value = value.clone();
        if let Some(secrets) = self.secrets {
            secrets.hide(&self.resource.layout(), path, &mut value, &redacted);
        }
        let text = emit::inline(&value);
        text.char_indices()
            .nth(LONGEST_VALUE)
            .map_or_else(|| text.clone(), |(at, _)| format!("{}...", &text[..at]))
    }

    fn absence(&self, place: &FieldPath) -> Vec<String> {
        if !self.found(place).is_empty() {
            return Vec::new();
        }
        let nearest = (0..place.0.len())
            .rev()
            .find_map(|length| self.found(&FieldPath(place.0[..length].to_vec())).into_iter().next());
        let instead = nearest.map_or_else(String::new, |(path, value)| {
            let named = value.items().iter().filter_map(|item| item["name"].as_str());
            let names = Vec::from_iter(value.entries().map(|(key, _)| key.as_str()).chain(named));
            let there = if path.0.is_empty() { "the resource".to_owned() } else { path.to_string() };
            if names.is_empty() {
                format!("; {there} is {}", self.shown(&path, value))
            } else {
                format!("; {there} has {}", some_of(&names, 20))
            }
        });
        vec![format!("{place} is absent{instead}")]
    }

    fn presence(&self, place: &FieldPath) -> Vec<String> {
        self.found(place)
            .iter()
            .map(|(path, value)| format!("{path} should be absent, but is {}", self.shown(path, value)))
            .collect()
    }

    fn inequality(&self, place: &FieldPath, wanted: &Value) -> Vec<String> {
        // Wrapped in their keys, values compare as they do in a diff: in any order, in any unit.
        let differs = |path: &FieldPath, value: Option<&Value>| {
            let [mut have, mut want] = [Value::Null, Value::Null];
            let keys = path.keys();
            let tail = FieldPath::of(&keys[keys.len().saturating_sub(2)..]);
            tail.insert(&mut have, value.cloned().unwrap_or_default());
            tail.insert(&mut want, wanted.clone());
            !edits(&canonical_field("", &have), &canonical_field("", &want), &|_, _| false).is_empty()
        };
        let found = self.found(place);
        if found.is_empty() {
            let lead = |problem: &String| format!("expected {}, but {problem}", self.shown(place, wanted));
            return self.absence(place).iter().filter(|_| differs(place, None)).map(lead).collect();
        }
        let wrong = found.iter().filter(|(path, value)| differs(path, Some(value)));
        wrong
            .map(|(path, value)| {
                format!("{path} should be {}, but is {}", self.shown(path, wanted), self.shown(path, value))
            })
            .collect()
    }
}
