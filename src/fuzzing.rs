//! What the fuzzer runs, and the inputs that it has found. Only tests and `cargo fuzz` build this.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use clap::ValueEnum;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::checks::{Admission, Store};
use crate::config::{Command, Flags, Setting, Settings};
use crate::diff::{Differ, Versions, embedded};
use crate::findings::file as accepted_file;
use crate::gitops::{Variables, read_releases};
use crate::manifest::{
    Documents, FieldPath, KubeVersion, Reader, emit, image, lines_of, nanos, reader, values, yaml,
};
use crate::model::Report;
use crate::noise::{Masker, SecretCollector, redacted, text};
use crate::proof::{Question, Side, prove};
use crate::report::{self, Format};
use crate::sources::{Chart, HelmIgnore, Loader, Package, Tree, Wanted};
use crate::support::{Cache, Pair, Phase, allows, parse_version};
use crate::template::{ChartPart, Inputs, Program, Tracer};
use crate::tools::Helm;
use crate::values::ExampleValues;

/// Each panics if the text breaks one of its properties.
type Fuzzed = fn(&str);
const TARGETS: [(&str, Fuzzed); 11] = [
    ("tracer", tracer),
    ("prover", prover),
    ("manifests", manifests),
    ("secrets", secrets),
    ("matrix", matrix),
    ("stored", stored),
    ("words", words),
    ("archives", archives),
    ("snapshots", snapshots),
    ("releases", releases),
    ("examples", examples),
];

/// The fuzzer aborts on any panic, even the YAML parser's, which we catch.
#[cfg(feature = "fuzzing")]
pub fn start() {
    yaml::silence_panics();
}

/// Runs the target that `FUZZ_TARGET` names, or else all.
pub fn exercise(input: &str) {
    static CHOSEN: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("FUZZ_TARGET").ok());
    for (_, target) in TARGETS.iter().filter(|(name, _)| CHOSEN.as_ref().is_none_or(|chosen| chosen == name))
    {
        target(input);
    }
}

/// The term of a template gives the text that the tracer does.
fn prover(input: &str) {
    let values = json!({"text": "word", "whole": 3, "none": null, "list": [1, "two", [3]], "map": {"a": 1, "b": {"c": "d"}}});
    with_program(input, values, &[], false, |program, inputs| {
        let side =
            Side { program, defines_api: &|_| false, cells: &|visit| visit(inputs, &program.trace(inputs)) };
        let sides = Pair { base: side, head: side };
        let answer = prove(&Question {
            sides,
            examples: &[],
            declared: &[],
            contents: None,
            oldest_minor: 25,
            wants_every_class: true,
            wants_slices: true,
        });
        assert_eq!(answer.misread, [""; 0]);
    });
}

/// Recording a trace changes nothing that is printed.
fn tracer(input: &str) {
    let values = json!({"text": "word", "whole": 3, "none": null, "list": [1, "two", [3]], "map": {"a": 1, "b": {"c": "d"}}});
    let printed = |detailed| trace(input, values.clone(), &[], detailed);
    assert_eq!(printed(false), printed(true));
}

fn with_program<T>(
    template: &str,
    values: Value,
    settings: &[(&str, &str)],
    detailed: bool,
    work: impl FnOnce(&Program, &Inputs) -> T,
) -> T {
    let files = [("templates/t".to_owned(), template.as_bytes().into())].into();
    let part = ChartPart {
        prefix: "c".into(),
        scope: Vec::new(),
        metadata: values.clone(),
        values,
        values_in_helm_3: None,
        files,
    };
    work(
        &Program::new(Arc::new(Tracer::new("v4.0.0")), [part].into()),
        &Inputs {
            release: "r",
            namespace: "n",
            values_files: &[],
            settings,
            kube_version: &semver::Version::new(1, 31, 0),
            apis: &[],
            phase: Phase::Install,
            cluster: &[],
            seed: 0,
            detailed,
        },
    )
}

fn trace(template: &str, values: Value, settings: &[(&str, &str)], detailed: bool) -> Vec<String> {
    let trace = with_program(template, values, settings, detailed, Program::trace);
    trace.templates.iter().map(|one| one.text.clone()).collect()
}

/// What is read can be written and read again, and does not differ from itself.
fn manifests(input: &str) {
    let render = Arc::new(Reader::default().file(input, "f"));
    let documents = Documents::new(reader::split(input).map(|(line, text)| (line - 1, text)));
    for resource in render.resources() {
        let written = emit::to_yaml(&resource.body);
        assert_eq!(yaml::parse_one(&written).ok().as_ref(), Some(&resource.body), "{written}");
        for finding in Admission::default().check(resource, 31) {
            lines_of(&documents, resource, &finding.path.parse().unwrap_or_default());
        }
    }
    let masked =
        |text: &str, name| Masker::default().mask(vec![Arc::new(Reader::default().file(text, name))]);
    let (differ, [base, head]) =
        (Differ::new("default", Versions::default()), ["a", "b"].map(|name| masked(input, name)));
    assert!(differ.compare(&base.resources, &head.resources).is_empty());
    if let Some((old, new)) = input.split_once("\n---\n") {
        differ.compare(&masked(old, "a").resources, &masked(new, "a").resources);
    }
    trace("{{ toYaml .Values }}{{ toJson .Chart }}", values::read(input), &[], true);
}

/// What varies is masked, and a long secret does not survive in a message.
fn secrets(input: &str) {
    let repeats: Vec<&str> = input.splitn(4, '|').collect();
    let masked = text::mask(&repeats);
    let is_constant = repeats.iter().all(|repeat| *repeat == repeats[0]);
    assert!(if is_constant { masked == repeats[0] } else { text::is_masked(&masked) }, "{masked}");

    const SECRET: &str = "correct-horse-battery-9";
    let mut collector = SecretCollector::default();
    repeats.iter().chain([&SECRET]).for_each(|secret| collector.add_text(secret));
    collector.add_unreadable(input);
    collector.add_values(&values::read(input));
    let (secrets, message) = (collector.finish(), repeats.join(SECRET));
    for hidden in [secrets.hide_in_message(&message), secrets.hide_in_text(&message, &redacted)] {
        assert!(!hidden.contains(SECRET), "{hidden}");
    }
}

fn settings() -> Settings {
    Settings::new(Command::Check, Vec::new(), None, Flags::default()).expect("no flag is wrong")
}

fn matrix(input: &str) {
    let Ok(mut matrix) = settings().matrix(Path::new("/absent/chartproof.yaml"), input) else { return };
    matrix.fence.push("/absent".into());
    let version = || Ok(vec![KubeVersion::of_minor(31)]);
    let _ = matrix.cells(&Tree::new(None, None, false), Some(Path::new("/absent/chart")), version);
}

/// Accepted changes keep their entries when they are written again, and any saved report can be shown.
fn stored(input: &str) {
    if let Ok(entries) = accepted_file::parse(input) {
        let written = accepted_file::to_text(&entries).expect("entries can be written");
        let entries =
            entries.into_iter().map(|entry| accepted_file::Entry { is_of_format_1: false, ..entry });
        assert_eq!(accepted_file::parse(&written).ok(), Some(entries.collect()), "{written}");
    }
    if let Ok(mut saved) = serde_json::from_str::<Report>(input) {
        saved.conclude();
        for (format, details) in
            Format::value_variants().iter().flat_map(|format| [(*format, false), (*format, true)])
        {
            let _ = report::render(&saved, format, details, Some(40));
        }
    }
}

/// The small languages: paths, versions, quantities, addresses, `--set`, `.helmignore` and Flux's variables.
fn words(input: &str) {
    if let Ok(path) = input.parse::<FieldPath>() {
        assert_eq!(path.to_string().parse(), Ok(path));
    }
    let (first, second) = input.split_once('|').unwrap_or((input, "1.2.3"));
    if let Some(version) = parse_version(second) {
        allows(first, &version);
    }
    let _ = (KubeVersion::parse_range(input), nanos(&input.into()), Wanted::parse(input));
    if let Ok(rules) = HelmIgnore::parse(first) {
        rules.ignores(second, false);
    }
    for flag in ["--set", "--set-string", "--set-json"] {
        Setting { flag, assignment: input.to_owned() }.as_values();
        trace("{{ toJson .Values }}", json!({}), &[(flag, input)], false);
    }
    let (reader, known) =
        (Reader::default(), [("A".to_owned(), Some(second.to_owned())), ("B".to_owned(), None)]);
    let _ = Variables { values: known.into(), is_open: true }.substitute(
        &reader.file(first, "f"),
        &reader,
        &mut Default::default(),
    );
}

/// A chart that is packed has the same files when it is unpacked, also as a subchart.
fn archives(input: &str) {
    let mut compressed = GzEncoder::new(Vec::new(), Compression::none());
    compressed.write_all(input.as_bytes()).expect("memory takes it");
    let _ = Package::unpack(&compressed.finish().expect("memory takes it")).map(|package| package.vendored());

    let files = input.split('|').filter_map(|file| file.split_once('='));
    let package = Package(files.map(|(name, text)| (name.to_owned(), text.as_bytes().into())).collect());
    package.vendored();
    let Ok(read) = package.pack().and_then(|packed| Package::unpack(&packed)) else { return };
    // Other names are tidied on the way, and no folder has them.
    let is_tidy =
        |name: &String| !name.contains('\0') && name.split('/').all(|part| !["", "."].contains(&part));
    if package.0.keys().all(is_tidy) {
        assert_eq!(read, package);
    }
    let parent = Package([("charts/a.tgz".to_owned(), read.pack().expect("it was packed before"))].into());
    assert_eq!(parent.vendored().len(), usize::from(read.0.contains_key("Chart.yaml")));
}

/// Snapshots that open hold the same cells after they are saved again.
fn snapshots(input: &str) {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let folder = scratch.path();
    for (number, text) in input.splitn(3, '|').enumerate() {
        std::fs::write(folder.join(format!("{number}.yaml")), text).expect("room on the disk");
    }
    let open = || Store::open(&Tree::new(None, None, true), folder, &folder.join("matrix.yml"));
    let cells = |store: &Store| {
        store.cells.iter().map(|(id, (snapshot, _))| (id.clone(), snapshot.clone())).collect()
    };
    let Ok(store) = open() else { return };
    if store.save(&cells(&store)).is_ok() {
        assert_eq!(cells(&open().expect("what was saved opens")), cells(&store));
    }
}

/// Flux's and Argo CD's objects, and the question whether a helmfile is safe to run.
fn releases(input: &str) {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let file = scratch.path().join("helmfile.yaml");
    std::fs::write(&file, input).expect("room on the disk");
    let (helm, cache) = (Arc::new(Helm::new(None)), Arc::new(Cache::open(false)));
    read_releases(
        &crate::gitops::Walker::new(Loader::new(&settings(), helm, cache, Arc::default())),
        &file,
        input,
    );
}

/// What is read for contents to try: comments, a values schema and helm-unittest suites; and images, and documents in
/// a ConfigMap, of which none differs from itself.
fn examples(input: &str) {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    let (folder, (first, second)) = (scratch.path(), input.split_once('|').unwrap_or((input, input)));
    std::fs::create_dir(folder.join("tests")).expect("room on the disk");
    std::fs::write(folder.join("tests/a.yaml"), second).expect("room on the disk");
    let about = "{apiVersion: v2, name: a, version: 1.0.0}";
    let files = [("Chart.yaml", about), ("values.yaml", first), ("values.schema.json", second)];
    let package = Package(files.map(|(name, text)| (name.to_owned(), text.as_bytes().into())).into());
    ExampleValues::of(&Chart::new(folder, package), &Tree::new(None, None, true)).digest();
    for name in ["a.yaml", "a.json", "a"] {
        assert!(embedded::edits(name, Pair { base: first, head: first }).is_none_or(|all| all.is_empty()));
        embedded::edits(name, Pair { base: first, head: second });
    }
    assert!(!image::goes_back(first, first));
    let _ = (image::is_valid(first), image::goes_back(first, second));
}

#[test]
fn what_the_fuzzer_has_tried_holds() {
    let inputs: Vec<String> = serde_json::from_str(include_str!("../tests/data/fuzz-inputs.json")).unwrap();
    inputs.iter().for_each(|input| exercise(input));
}
