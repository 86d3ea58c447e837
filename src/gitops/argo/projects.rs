//! Whether an Application's project lets it sync.

use globset::Glob;
use serde_json::{Value, json};

use crate::gitops::deployment::Deployment;
use crate::gitops::flux::known::Known;
use crate::gitops::object::Object;
use crate::manifest::Lenient;

const IN_CLUSTER: (&str, &str) = ("https://kubernetes.default.svc", "in-cluster");

/// A pattern with `!` before it takes what the rest does not.
fn matches(pattern: &str, text: &str) -> bool {
    let (own, is_denial) = pattern.strip_prefix('!').map_or((pattern, false), |rest| (rest, true));
    Glob::new(own).is_ok_and(|glob| glob.compile_matcher().is_match(text)) != is_denial
}

pub fn check(application: &Object, known: &Known, deployment: &mut Deployment) {
    let (spec, name) = (application.spec(), application.spec()["project"].text());
    let project = known.source(&json!({"kind": "AppProject", "name": name}), application);
    deployment.needs(
        project.is_some() || name == "default",
        format!("its project {name} is gone, so Argo CD will not sync it"),
    );
    let Some(project) = project.map(Object::spec) else { return };
    let is_known = |value: &Value| !application.origin.unknown.shows_in(&value.to_string());
    let destination = &spec["destination"];
    if is_known(destination)
        && !project["destinations"].items().iter().any(|allowed| allows(allowed, destination))
    {
        let namespace = destination["namespace"].text();
        deployment.lacks(format!("its project {name} does not allow its destination, with the namespace `{namespace}`, so Argo CD will not sync it"));
    }
    let plain =
        |url: &str| url.to_lowercase().trim_end_matches('/').trim_end_matches(".git").replace("oci://", "");
    for url in spec["sources"]
        .items()
        .iter()
        .chain([&spec["source"]])
        .map(|source| &source["repoURL"])
        .filter(|url| url.is_string() && is_known(url))
    {
        // A repository may also be given to a project by its Secret.
        let is_allowed = project["sourceRepos"]
            .items()
            .iter()
            .any(|pattern| matches(&plain(pattern.text()), &plain(url.text())));
        deployment.needs(
            is_allowed,
            format!(
                "its project {name} does not allow its source {}, so Argo CD will not sync it",
                url.text()
            ),
        );
    }
}

/// Only Argo CD knows which name goes with which address, but for its own cluster.
fn allows(allowed: &Value, destination: &Value) -> bool {
    let is_own = destination["server"] == IN_CLUSTER.0 || destination["name"] == IN_CLUSTER.1;
    let fits = |key: &str, own: &str| {
        let given = destination[key].as_str().or(is_own.then_some(own));
        allowed[key].as_str().is_some_and(|pattern| {
            given.is_none_or(|given| matches(pattern, given)) || is_own && key == "name"
        })
    };
    let namespace = destination["namespace"].text();
    (fits("server", IN_CLUSTER.0) || fits("name", IN_CLUSTER.1))
        && (namespace.is_empty() || matches(allowed["namespace"].text(), namespace))
}
