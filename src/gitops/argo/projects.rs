//! Whether an Application's project lets it sync (`pkg/apis/application/v1alpha1/app_project_types.go` in argo-cd).

use std::sync::Arc;

use globset::Glob;
use serde_json::{Value, json};

use crate::gitops::deployment::Deployment;
use crate::gitops::flux::known::Known;
use crate::gitops::object::Object;
use crate::gitops::requirement::Certainty;
use crate::manifest::{Lenient, Resource};
use crate::model::Rule;

const IN_CLUSTER: (&str, &str) = ("https://kubernetes.default.svc", "in-cluster");

/// A leading `!` negates the pattern.
fn matches(pattern: &str, text: &str) -> bool {
    let (own, is_denial) = pattern.strip_prefix('!').map_or((pattern, false), |rest| (rest, true));
    Glob::new(own).is_ok_and(|glob| glob.compile_matcher().is_match(text)) != is_denial
}

/// A negated pattern that excludes the text outranks every pattern that allows it.
fn denies(pattern: &str, text: &str) -> bool {
    pattern.starts_with('!') && !matches(pattern, text)
}

/// `deployments` are those of its sources.
pub fn check(application: &Object, known: &Known, deployments: &mut [Deployment]) {
    let (spec, name) = (application.spec(), application.spec()["project"].text());
    let project = known.source(&json!({"kind": "AppProject", "name": name}), application);
    deployments.iter_mut().for_each(|one| one.project = project.map(|own| Arc::clone(&own.resource)));
    let Some(deployment) = deployments.first_mut() else { return };
    let certainty =
        if known.of_kind("AppProject").next().is_some() { Certainty::Likely } else { Certainty::Unknown };
    let is_known = |value: &Value| !application.origin.unknown.shows_in(&value.to_string());
    let is_there = project.is_some() || ["default", ""].contains(&name) || !is_known(&spec["project"]);
    deployment.needs(
        is_there,
        certainty,
        format!("its project {name} is not there, so Argo CD will not sync it"),
    );
    let Some(project) = project.map(Object::spec) else { return };
    let destination = &spec["destination"];
    if is_known(destination) && !allows(project["destinations"].items(), destination) {
        let namespace = destination["namespace"].text();
        let message = format!(
            "its project {name} does not allow its destination, with the namespace `{namespace}`, so Argo CD will not sync it"
        );
        deployment.refuse(Rule::BrokenReference, message);
    }
    let plain = |url: &Value| {
        url.text().to_lowercase().trim_end_matches('/').trim_end_matches(".git").replace("oci://", "")
    };
    let urls = spec["sources"].items().iter().chain([&spec["source"]]).map(|source| &source["repoURL"]);
    for url in urls.filter(|url| url.is_string() && is_known(url)) {
        let any = |test: fn(&str, &str) -> bool| {
            project["sourceRepos"].items().iter().any(|pattern| test(&plain(pattern), &plain(url)))
        };
        // A repository may also be given to a project by its Secret.
        let certainty = if any(denies) { Certainty::Sure } else { Certainty::Likely };
        let message = format!(
            "its project {name} does not allow its source {}, so Argo CD will not sync it",
            url.text()
        );
        deployment.needs(any(matches) && !any(denies), certainty, message);
    }
}

/// Only Argo CD knows which name goes with which address, but for the address of its own cluster.
fn allows(entries: &[Value], destination: &Value) -> bool {
    let is_own = destination["server"] == IN_CLUSTER.0 || destination["name"] == IN_CLUSTER.1;
    let namespace = destination["namespace"].text();
    let is_its_cluster = |entry: &&Value| {
        let server = destination["server"].as_str().or(is_own.then_some(IN_CLUSTER.0));
        [("server", server), ("name", destination["name"].as_str())].iter().any(|(key, given)| {
            entry[key].as_str().is_some_and(|pattern| given.is_none_or(|given| matches(pattern, given)))
        })
    };
    let any = |test: fn(&str, &str) -> bool| {
        entries.iter().filter(is_its_cluster).any(|entry| test(entry["namespace"].text(), namespace))
    };
    if namespace.is_empty() { any(|_, _| true) } else { any(matches) && !any(denies) }
}

/// Whether the project's lists of kinds keep the resource out.
pub fn forbids(project: &Resource, resource: &Resource) -> bool {
    let scope = if resource.is_cluster_scoped() { "cluster" } else { "namespace" };
    let list = |colour: &str| &project.body["spec"][format!("{scope}Resource{colour}list")];
    let is_it = |entry: &Value| {
        matches(entry["kind"].text(), resource.kind())
            && matches(entry["group"].text(), resource.group())
            && entry["name"].as_str().is_none_or(|name| matches(name, resource.name()))
    };
    let is_open = scope == "namespace" && list("White").is_null();
    // The scope of a custom resource is not known.
    (resource.is_built_in() || resource.is_cluster_scoped())
        && (!is_open && !list("White").items().iter().any(is_it) || list("Black").items().iter().any(is_it))
}
