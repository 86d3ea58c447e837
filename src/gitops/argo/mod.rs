//! What an Argo CD Application deploys.

pub mod application_set;
pub mod generators;
pub mod placeholders;
pub mod projects;
mod source;

use serde_json::Value;

use super::deployment::Deployment;
use super::object::Object;
use super::side::Side;
use crate::manifest::{Lenient, is_set, values};
use crate::model::Rule;
use crate::sources::{Controller, Delivery};
pub use source::git_source;
use source::{Source, TYPES, has_type};

/// Makes Argo CD delete an Application's resources along with it.
pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// One for each source that is more than a `ref`.
pub fn application(object: &Object, side: &Side) -> Vec<Deployment> {
    let spec = object.spec();
    // A hydrator commits what it renders of its dry source, and that is what is synced.
    let only = std::slice::from_ref(spec["sourceHydrator"].get("drySource").unwrap_or(&spec["source"]));
    let all = if is_set(&spec["sources"]) { spec["sources"].items() } else { only };
    let deploys =
        |source: &&Value| source["ref"].is_null() || is_set(&source["path"]) || is_set(&source["chart"]);
    let sources = Vec::from_iter(all.iter().filter(deploys));
    let has_option = |option: &str| spec["syncPolicy"]["syncOptions"].items().iter().any(|own| own == option);
    let (automated, destination) =
        (&spec["syncPolicy"]["automated"], spec["destination"]["namespace"].text());
    let mut deployments: Vec<Deployment> = Vec::new();
    for &source in &sources {
        let source = &with_overrides(source, object.resource.name(), side);
        let delivery = Delivery {
            by: Controller::ArgoCd,
            prunes: automated["prune"] == true
                && automated["enabled"] != false
                && !has_option("Prune=false")
                && !has_option("Prune=confirm"),
            applies_on_server: has_option("ServerSideApply=true"),
            replaces: has_option("Replace=true"),
            creates_namespace: has_option("CreateNamespace=true"),
            // `helm.namespace` is only what helm is told.
            namespace: source["helm"]["namespace"]
                .as_str()
                .filter(|own| *own != destination && !destination.is_empty())
                .map(|_| destination.to_owned()),
            updates_crds: true,
            skips_crds: source["helm"]["skipCrds"] == true,
            ..Delivery::default()
        };
        let mut deployment = Deployment::of(object, delivery);
        let namespace = source["helm"]["namespace"].as_str();
        deployment.namespace = namespace.unwrap_or(destination).to_owned();
        let finalizers = object.resource.body["metadata"]["finalizers"].items();
        deployment.cleans_up = finalizers.iter().any(|name| name.text().starts_with(FINALIZER))
            && !has_option("Delete=false")
            && !has_option("Delete=confirm");
        if let [one, other, ..] = Vec::from_iter(TYPES.into_iter().filter(|kind| has_type(source, kind)))[..]
        {
            deployment.refuse(
                Rule::Admission,
                format!("its source has both `{one}` and `{other}`, so Argo CD cannot tell how to render it"),
            );
        }
        let cluster = spec["destination"]["server"].as_str().unwrap_or(spec["destination"]["name"].text());
        if !["", "in-cluster"].contains(&cluster) && !cluster.starts_with("https://kubernetes.default.svc") {
            deployment.destination = cluster.trim_end_matches('/').to_owned();
        }
        deployment.release =
            source["helm"]["releaseName"].as_str().unwrap_or(object.resource.name()).to_owned();
        if sources.len() > 1 {
            let name = source["chart"].as_str().unwrap_or(source["path"].text()).trim_matches(['.', '/']);
            let repeats =
                deployments.iter().filter(|other| other.id.part.trim_end_matches('+') == name).count();
            deployment.id.part = name.to_owned() + &"+".repeat(repeats);
        }
        Source { fields: source, all, object, side, home: side }.describe(&mut deployment);
        deployments.push(deployment);
    }
    deployments
}

/// Argo CD's image updater, among others, commits its settings to files in the source's folder.
fn with_overrides(source: &Value, application: &str, side: &Side) -> Value {
    let read = |name: &str| {
        let folder = source["path"].as_str()?;
        let git = git_source(&source["repoURL"], &source["targetRevision"], side);
        let files = side.of_source(&git, folder).ok()?;
        Some(values::read(&files.tree.read(&files.at(folder).ok()?.join(name)).ok()??))
    };
    let mut merged = source.clone();
    for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{application}.yaml")] {
        let own = read(&name).unwrap_or_default();
        let kept = own.entries().filter(|(key, _)| TYPES.contains(&key.as_str()));
        values::overlay(&mut merged, &kept.map(|(key, value)| (key, value.clone())).collect());
    }
    merged
}
