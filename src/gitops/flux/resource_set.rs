//! What a ResourceSet of the Flux Operator makes of its own inputs.

use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use regex::{Captures, regex};
use serde_json::{Value, json};

use crate::gitops::deployment::{Deployment, What};
use crate::gitops::object::Object;
use crate::gitops::side::Side;
use crate::manifest::{Lenient, Render, emit, is_set};
use crate::sources::{Content, Controller, Delivery};
use crate::support::shown;
use crate::template::evaluate;

pub fn deployment(object: &Object, side: &Side) -> (Deployment, Vec<Object>) {
    let delivery =
        Delivery { by: Controller::Flux, prunes: true, applies_on_server: true, ..Delivery::default() };
    let mut deployment = Deployment { cleans_up: true, ..Deployment::of(object, delivery) };
    let made = resources(object.spec(), side, &shown(&deployment.file));
    let Some(render) = deployment.attempt(made) else {
        deployment.opaque.push(object.spec().to_string());
        return (deployment, Vec::new());
    };
    let objects = Object::all_in(&render, deployment.origin_below());
    (Deployment { what: What::Printed(Content::rendered(render)), ..deployment }, objects)
}

fn resources(spec: &Value, side: &Side, file: &str) -> Result<Render> {
    ensure!(!is_set(&spec["inputsFrom"]), "its `inputsFrom` needs the cluster or a service");
    let written = spec["resources"].items().iter().map(|resource| unquoted(&emit::to_yaml(resource)));
    let templates = Vec::from_iter(written.chain(spec["resourcesTemplate"].as_str().map(str::to_owned)));
    let none = [json!({})];
    let mut render = Render::default();
    for inputs in if is_set(&spec["inputs"]) { spec["inputs"].items() } else { &none } {
        for template in &templates {
            let text = evaluate(&in_go_notation(template), &json!({"inputs": inputs}))
                .map_err(|stop| anyhow!("cannot run its template: {stop}"))?;
            for chunk in side.loader.reader.file(&text, file).chunks {
                // The first of each name counts.
                let is_new = chunk
                    .resources
                    .iter()
                    .all(|one| render.resources().all(|known| known.identity("") != one.identity("")));
                let is_off = chunk
                    .resources
                    .iter()
                    .any(|one| one.annotation("fluxcd.controlplane.io/reconcile") == "disabled");
                render.chunks.extend((is_new && !is_off).then(|| Arc::clone(&chunk)));
            }
        }
    }
    Ok(render)
}

/// The operator fills in a resource's text, where an action that stands alone has no quotes.
fn unquoted(text: &str) -> String {
    let quoted = regex!(r#"(?m)"<<.*>>"$"#);
    quoted
        .replace_all(text, |found: &Captures| {
            serde_json::from_str::<String>(&found[0]).unwrap_or(found[0].to_owned())
        })
        .into_owned()
}

/// Its actions stand between `<<` and `>>`, and `inputs` is a function there.
fn in_go_notation(template: &str) -> String {
    let action = |found: &Captures| match found.get(1) {
        Some(inside) => {
            format!("{{{{{}}}}}", regex!(r"(^|[\s(])inputs").replace_all(inside.as_str(), "${1}$$.inputs"))
        }
        None => r#"{{ "{{" }}"#.to_owned(),
    };
    regex!(r"<<(.*?)>>|\{\{").replace_all(template, action).into_owned()
}
