//! The upgrades of `hazards.yaml`, carried out by helm on kube-apiserver.

use serde_json::Value;

use super::control_plane::{ControlPlane, version};
use crate::harness::{Repo, tool};
use crate::hazards::{Example, examples, put};

#[test]
#[ignore = "needs a control plane; run `make oracle`"]
fn each_hazard_that_is_predicted_happens_and_no_other() {
    let (examples, mut wrong) = (examples(), Vec::new());
    for helm in ["helm3", "helm4"] {
        let plane = ControlPlane::start();
        let repo = Repo::bare().with_env("KUBECONFIG", &plane.kubeconfig());
        for example in &examples {
            let holds = example.about["only"].as_str().is_none_or(|only| only == helm);
            let is_predicted = example.about["finds"].is_string() && holds;
            match carry_out(example, helm, &plane, &repo) {
                Ok(harmed) if harmed.is_none_or(|harmed| harmed == is_predicted) => {}
                // Helm 4 refuses some of the baselines that helm 3 then upgrades wrongly.
                Err(message) if !holds && message.starts_with("install") => {}
                outcome => {
                    wrong.push(format!("{helm} {} {}: {outcome:?}", example.name, example.about["with"]))
                }
            }
        }
    }
    println!("Kubernetes {}: {} hazards and twins with each helm", version(), examples.len());
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Whether the harm happened; `None` where that is for a controller to show.
fn carry_out(
    example: &Example,
    helm: &str,
    plane: &ControlPlane,
    repo: &Repo,
) -> Result<Option<bool>, String> {
    let Example { name, about, .. } = example;
    let apply = |files, flags: &str| {
        put(repo, name, files);
        repo.attempt(&format!(
            "'{}/helm' upgrade --install {name} {name} -n {name} --create-namespace --timeout 3s {flags}",
            tool(helm)
        ))
    };
    let live = |place: &Value| {
        let (path, pointer) = place.as_str().unwrap().split_once('#').unwrap();
        let path = path
            .replace("CORE", &format!("/api/v1/namespaces/{name}"))
            .replace("APPS", &format!("/apis/apps/v1/namespaces/{name}"))
            .replace(
                "CRD",
                &format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.{name}.test"),
            );
        let object = plane.request("GET", &path, &Value::Null).unwrap_or_default();
        let is_going = object["metadata"]["deletionTimestamp"].is_string() && pointer.ends_with("uid");
        object.pointer(pointer).filter(|_| !is_going).map(Value::to_string).unwrap_or_default()
    };
    let install = apply(&example.base, "");
    if install.status != 0 {
        return Err(format!("install: {}", install.stderr));
    }
    let (kind, harm) = about["harm"].as_object().unwrap().iter().next().unwrap();
    let before = (kind == "changes").then(|| live(harm));
    assert_ne!(before.as_deref(), Some(""), "{harm} is not there to begin with");
    let upgrade = apply(&example.head, about["flags"].as_str().unwrap_or_default());
    match &**kind {
        "refused" if upgrade.status != 0 && upgrade.stderr.contains(harm.as_str().unwrap()) => Ok(Some(true)),
        _ if upgrade.status != 0 && about["hangs"] != true => Err(upgrade.stderr),
        "refused" => Ok(Some(false)),
        "changes" => Ok(Some(before != Some(live(harm)))),
        "has" | "lacks" => Ok(Some(live(&harm[0]).contains(harm[1].as_str().unwrap()) == (kind == "has"))),
        _ => Ok(None),
    }
}
