//! What the fuzzer runs, and the inputs that it has found. Only tests and `cargo fuzz` build this.

use std::sync::Arc;

use crate::diff::{Differ, Versions};
use crate::manifest::{FieldPath, Reader, emit, yaml};
use crate::noise::{Masker, text};
use crate::support::Phase;
use crate::template::{ChartPart, Inputs, Program, Tracer};

/// The fuzzer aborts on any panic, even the YAML parser's, which we catch.
#[cfg(feature = "fuzzing")]
pub fn start() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !yaml::is_parsing() {
            abort(panic)
        }
    }));
}

/// Panics if the text breaks a property of the reader, the masker, the path syntax or the tracer.
pub fn exercise(input: &str) {
    let render = Arc::new(Reader::default().file(input, "f"));
    for resource in render.resources() {
        let written = emit::to_yaml(&resource.body);
        assert_eq!(yaml::parse_one(&written).ok().as_ref(), Some(&resource.body), "{written}");
    }
    let [base, head] =
        ["a", "b"].map(|name| Masker::default().mask(vec![Arc::new(Reader::default().file(input, name))]));
    assert!(Differ::new("default", Versions::default()).compare(&base.resources, &head.resources).is_empty());

    let repeats: Vec<&str> = input.splitn(4, '|').collect();
    let masked = text::mask(&repeats);
    assert!(
        if repeats.iter().all(|repeat| *repeat == repeats[0]) {
            masked == repeats[0]
        } else {
            text::is_masked(&masked)
        },
        "{masked}"
    );

    if let Ok(path) = input.parse::<FieldPath>() {
        assert_eq!(path.to_string().parse(), Ok(path));
    }

    let values = yaml::parse_one(input).unwrap_or_default();
    let files = [("templates/t".to_owned(), input.as_bytes().into())].into();
    let part = ChartPart {
        prefix: "c".into(),
        scope: Vec::new(),
        metadata: values.clone(),
        values,
        values_in_helm_3: None,
        files,
    };
    let version = &semver::Version::new(1, 31, 0);
    let program = Program::new(Arc::new(Tracer::new("v4.0.0")), [part].into());
    let inputs = Inputs {
        release: "r",
        namespace: "n",
        values_files: &[],
        settings: &[],
        kube_version: version,
        apis: &[],
        phase: Phase::Install,
        cluster: &[],
        seed: 0,
        detailed: false,
    };
    let printed = |detailed| {
        Vec::from_iter(
            program.trace(&Inputs { detailed, ..inputs }).templates.iter().map(|one| one.text.clone()),
        )
    };
    assert_eq!(printed(false), printed(true));
}

#[test]
fn what_the_fuzzer_has_tried_holds() {
    let inputs: Vec<String> = serde_json::from_str(include_str!("../tests/data/fuzz-inputs.json")).unwrap();
    inputs.iter().for_each(|input| exercise(input));
}
