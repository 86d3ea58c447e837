//! Differential tests against a real control plane on loopback. `make oracle` runs them.

mod control_plane;
mod scheduler;

use serde_json::{Value, json};

use crate::admission::{custom_examples, filled, rule_examples};
use crate::harness::Repo;
use control_plane::ControlPlane;

#[test]
#[ignore = "needs a control plane; run `make oracle`"]
fn kube_apiserver_agrees_on_every_example() {
    let (plane, repo) = (ControlPlane::start(), Repo::bare());
    let (crd, custom) = custom_examples();
    plane.create(&crd, "").unwrap();
    plane.wait_for("/apis/a.example/v1/things");
    let mut wrong = Vec::new();
    for (text, is_accepted) in rule_examples().into_iter().chain(custom) {
        // Helm reads the YAML, as it would a chart's.
        repo.write("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}")
            .write("c/values.yaml", filled(&text));
        repo.write("c/templates/a.yaml", "text: {{ toJson .Values | quote }}");
        let rendered: Value = serde_yaml::from_str(&repo.sh("helm template c")).unwrap();
        let manifest: Value = serde_json::from_str(rendered["text"].as_str().unwrap()).unwrap();
        let verdict = plane.admits(&manifest).and_then(|()| match manifest["spec"].get("template") {
            Some(template) => {
                let mut spec = template["spec"].clone();
                // As the StatefulSet controller does.
                spec["subdomain"] = manifest["spec"].get("serviceName").unwrap_or(&spec["subdomain"]).clone();
                plane.admits(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": template["metadata"]["labels"]}, "spec": spec}))
            }
            None => Ok(()),
        });
        wrong.extend((verdict.is_ok() != is_accepted).then(|| format!("{text}: {verdict:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
