//! What kube-apiserver refuses although the schema allows it, on a resource or on what its
//! controller makes of it.
//!
//! The constraints are tables, a file for each subject. Each has a refused and an accepted example
//! in `tests/data/admission-rules.yaml`, which `make oracle` puts to a real server. A constraint
//! says nothing about a value of the wrong type: that is the schema's finding.

mod access;
mod autoscalers;
mod configuration;
mod constraint;
mod containers;
mod controllers;
mod formats;
mod jobs;
mod metadata;
mod networking;
mod pods;
mod predicates;
mod scheduling;
mod services;
mod storage;
mod volumes;

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Lenient, Resource};
use crate::model::{Finding, Rule};
use crate::support::{Digest, Memo};
use constraint::{Constraint, Starts};

static CONSTRAINTS: LazyLock<Vec<Constraint>> = LazyLock::new(|| {
    let tables = [
        scheduling::table,
        pods::table,
        containers::table,
        volumes::table,
        controllers::table,
        jobs::table,
        autoscalers::table,
        metadata::table,
        services::table,
        networking::table,
        configuration::table,
        storage::table,
        access::table,
    ];
    tables.iter().flat_map(|table| table()).collect()
});

/// All the choices of each field that allows this word: `Always` gives `Never`, among others.
pub fn choices_beside(word: &str) -> impl Iterator<Item = &'static str> {
    let lists = CONSTRAINTS.iter().map(|constraint| constraint.choices.split_whitespace());
    lists.filter(move |all| all.clone().any(|own| own == word)).flatten()
}

/// A constraint that a resource breaks, with the place.
type Breach = (&'static Constraint, FieldPath);

/// Applies the constraints, to each distinct resource once.
#[derive(Default)]
pub struct Admission(Memo<Digest, Arc<Vec<Breach>>>);

impl Admission {
    pub fn check(&self, resource: &Resource, minor: u64) -> Vec<Finding> {
        let all = self.0.get(resource.digest, || Arc::new(breaches(resource)));
        all.iter()
            .filter(|(constraint, _)| constraint.versions.contains(&minor))
            .map(|(constraint, place)| Finding::quoting(Rule::Admission, &constraint.message).at(place))
            .collect()
    }
}

fn breaches(resource: &Resource) -> Vec<Breach> {
    let forms = [canonical(&resource.body), resource.body.clone()].map(|body| {
        let mut form = Resource::with_digest(body, "", resource.digest);
        drop_what_the_controller_replaces(&mut form);
        form
    });
    let [canonical_starts, written_starts] = [&forms[0], &forms[1]].map(Starts::of);
    let of_constraint = |constraint: &'static Constraint| {
        let starts = if constraint.reads_empty_strings { &written_starts } else { &canonical_starts };
        constraint.breaches(starts).into_iter().map(move |place| (constraint, place))
    };
    CONSTRAINTS.iter().flat_map(of_constraint).collect()
}

/// A StatefulSet's pods get their host name, and a volume for each claim, whatever the template says.
fn drop_what_the_controller_replaces(resource: &mut Resource) {
    if !resource.is("StatefulSet") {
        return;
    }
    let claims = resource.body["spec"]["volumeClaimTemplates"].items();
    let claims: Vec<Value> = claims.iter().map(|claim| claim["metadata"]["name"].clone()).collect();
    if let Some(Value::Object(pod)) = resource.body.pointer_mut("/spec/template/spec") {
        pod.retain(|field, _| field != "hostname" && field != "subdomain");
        for volume in pod.get_mut("volumes").and_then(Value::as_array_mut).into_iter().flatten() {
            if claims.contains(&volume["name"]) {
                *volume = json!({"name": volume["name"]});
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::yaml;

    #[test]
    fn every_constraint_has_an_example_that_breaks_it() {
        let groups = yaml::parse_one(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/data/admission-rules.yaml"
        )))
        .unwrap();
        let mut unbroken: Vec<&Constraint> = CONSTRAINTS.iter().collect();
        for group in groups.items() {
            // What 1.34 accepts may be there for an older version to refuse.
            for example in group["examples"].items().iter().flat_map(Lenient::items) {
                let text = group["manifest"].text().replace("HOLE", example.text());
                let body = yaml::parse_one(&text.replace("FILLER", &"a".repeat(60_000))).unwrap();
                for (broken, _) in breaches(&Resource::new(body, "")) {
                    unbroken.retain(|constraint| !std::ptr::eq(*constraint, broken));
                }
            }
        }
        let describe = |constraint: &&Constraint| format!("{}: {}", constraint.paths[0], constraint.message);
        assert_eq!(unbroken.iter().map(describe).collect::<Vec<_>>(), [""; 0]);
    }
}
