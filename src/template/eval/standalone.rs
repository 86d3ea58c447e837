//! Runs one piece of Go template text that belongs to no chart.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::objects::Inputs;
use crate::support::Phase;
use crate::template::chart::program::{ChartPart, Program, Tracer};
use crate::template::trace::Stop;

/// What `text` prints with `dot` as its `.`, by the functions that helm 3 has.
pub fn evaluate(text: &str, dot: &Json) -> Result<String, Stop> {
    let part = ChartPart {
        prefix: "text".into(),
        scope: Vec::new(),
        metadata: json!({"apiVersion": "v2", "name": "text", "version": "1.0.0"}),
        values: json!({}),
        values_in_helm_3: None,
        files: BTreeMap::from([("templates/text".into(), b"{{ tpl .Values.text .Values.dot }}"[..].into())]),
    };
    let trace = Program::new(Arc::new(Tracer::new("v3.19.0")), [part].into()).trace(&Inputs {
        release: "text",
        namespace: "default",
        values_files: &[&json!({"text": text, "dot": dot})],
        settings: &[],
        kube_version: &semver::Version::new(1, 0, 0),
        apis: &[],
        phase: Phase::Install,
        cluster: &[],
        seed: 0,
        detailed: false,
    });
    match trace.stop {
        Some((_, stop)) => Err(stop),
        None => Ok(trace.templates.iter().map(|one| one.text.as_str()).collect()),
    }
}
