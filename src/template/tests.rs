//! Holds the functions against the real helm 3 and 4, and the limits against hostile templates.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::chart::program::{ChartPart, Program, Tracer};
use super::eval::objects::Inputs;
use super::functions::{UNREADABLE, find, named, names};
use super::trace::{Depends, Stop, Trace, Use};
use crate::manifest::{values, yaml};
use crate::support::{Phase, limits};

const CHART: &str =
    "{apiVersion: v2, name: c, version: 1.2.3, appVersion: '4.5', keywords: [k], annotations: {a: b}}";
const VALUES: &str = "{text: word, whole: 3, big: 1000000, huge: 12345678901234567890123, small: 0.00001, none: null, \
    list: [1, two, [3]], map: {a: 1, b: {c: d}}, table: {a: 1, b: {c: [x]}, d: [{e: f}], g: \"h\\n\"}}";
const FILES: [(&str, &str); 5] = [
    ("Chart.yaml", CHART),
    ("values.yaml", VALUES),
    ("templates/_helper.tpl", "{{ define \"helper\" }}<{{ . }}>{{ end }}"),
    ("files/a.txt", "one\ntwo\n"),
    ("files/deep/b.txt", "b"),
];

/// Arguments by the letter of their parameter, the ordinary ones first.
const ARGUMENTS: [(char, &[&str]); 7] = [
    (
        's',
        &[
            "\"a\"",
            "\"Hello wide_World-2\"",
            "\"\"",
            "\" é,ß\\n\"",
            "\"12\"",
            "\"1.2.3\"",
            "\"a.b/c\"",
            "\"[\"",
        ],
    ),
    ('i', &["2", "0", "-1", "7"]),
    ('f', &["1.5", "0.0", "-2.25"]),
    ('b', &["true", "false"]),
    ('m', &["(dict \"a\" 1 \"b\" (dict \"c\" \"\"))", "(dict)", "(deepCopy .Values.map)", ".Values.absent"]),
    ('l', &["(list \"b\" \"a\")", "(list)", ".Values.list", "nil"]),
    ('t', &["(toDate \"2006-01-02\" \"2021-03-04\")"]),
];
const ODD: [&str; 7] = [
    ".Values.whole",
    ".Values.none",
    ".Values.absent",
    "(int64 3)",
    "(splitList \",\" \"b,a\")",
    "\"2.5\"",
    "(until 2)",
];
const TRIES: usize = 10;
/// These take helm a good part of a second, so they get fewer.
const SLOW: [&str; 3] = ["gen", "bcrypt", "htpasswd"];
/// The tracer stops at these, and helm alone renders the chart.
const LEFT_TO_HELM: [&str; 3] = ["encryptAES", "decryptAES", "derivePassword"];

fn trace(tracer: &Arc<Tracer>, template: &str) -> Trace {
    let files = FILES.into_iter().chain([("templates/t.yaml", template)]);
    let files = files.map(|(name, text)| (name.to_owned(), text.as_bytes().into())).collect();
    let part = ChartPart {
        prefix: "c".into(),
        scope: Vec::new(),
        metadata: yaml::parse_one(CHART).unwrap(),
        values: values::read(VALUES),
        values_in_helm_3: None,
        files,
    };
    let apis: Vec<&str> = tracer.dialect.claimed_apis.iter().map(String::as_str).collect();
    Program::new(Arc::clone(tracer), [part].into()).trace(&Inputs {
        release: "r",
        namespace: "default",
        values_files: &[],
        settings: &[],
        kube_version: &semver::Version::new(1, 31, 2),
        apis: &apis,
        phase: Phase::Install,
        cluster: &[],
        seed: 0,
        detailed: false,
    })
}

/// The written calls, and for each function some with arguments of the right types and some with any.
fn calls() -> Vec<String> {
    let written =
        include_str!("../../tests/data/template-calls.txt").lines().filter(|line| !line.starts_with('#'));
    let mut calls: Vec<String> = written.map(str::to_owned).collect();
    let all: Vec<&str> = ARGUMENTS
        .iter()
        .filter(|(letter, _)| *letter != 't')
        .flat_map(|(_, pool)| pool.iter().copied())
        .chain(ODD)
        .collect();
    let mut sorted = Vec::from_iter(names());
    sorted.sort_unstable();
    let seed = std::env::var("CHARTPROOF_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut chance = fastrand::Rng::with_seed(seed);
    for name in sorted {
        let takes = named(find(name).unwrap()).takes;
        for attempt in 0..if SLOW.iter().any(|slow| name.starts_with(slow)) { 1 } else { TRIES } {
            let mut letters: Vec<char> = takes.trim_end_matches('*').chars().collect();
            letters.extend(letters.last().copied().filter(|_| takes.ends_with('*') && attempt % 2 == 0));
            let argument = |letter: &char| match ARGUMENTS.iter().find(|(own, _)| own == letter) {
                Some((_, pool)) if attempt == 0 => pool[0],
                Some((_, pool)) if attempt < TRIES - 2 => pool[chance.usize(..pool.len())],
                _ => all[chance.usize(..all.len())],
            };
            calls.push(format!("{name} {}", Vec::from_iter(letters.iter().map(argument)).join(" ")));
        }
    }
    calls.dedup();
    calls
}

fn write_chart(folder: &Path, templates: impl Iterator<Item = (usize, String)>) {
    let own = FILES.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned()));
    for (name, text) in own.chain(templates.map(|(number, text)| (format!("templates/t{number}.yaml"), text)))
    {
        std::fs::create_dir_all(folder.join(&name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), text).unwrap();
    }
}

fn each_function_is_like(tool: &str) {
    let folder = duct::cmd!(concat!(env!("CARGO_MANIFEST_DIR"), "/tools/install.sh"), tool).read().unwrap();
    let scratch = tempfile::tempdir().unwrap();
    let helm = |args: Vec<String>| {
        let command = duct::cmd(format!("{folder}/helm"), args).dir(scratch.path()).env("TZ", "UTC");
        let output = command.stdout_capture().stderr_capture().unchecked().run().unwrap();
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let words = |line: &str| Vec::from_iter(line.split(' ').map(str::to_owned));
    let tracer = Arc::new(Tracer::new(helm(words("version --short"))[0].trim()));

    let (calls, mut wrong) = (calls(), Vec::new());
    let template = |number: usize, call: &str, shown: &str| {
        format!("{{{{ $v := {call} }}}}# {number}={{{{ printf {shown} | printf \"%+q\" }}}}\na: b\n")
    };
    let (mut succeeding, mut failing) = (BTreeMap::new(), Vec::new());
    for (number, call) in calls.iter().enumerate() {
        let mut text = template(number, call, "\"%T %v\" $v $v");
        let mut traced = trace(&tracer, &text);
        if traced.depends().intersects(Depends::VARIES) {
            text = template(number, call, "\"%T\" $v");
            traced = trace(&tracer, &text);
        }
        match traced.stop {
            None => {
                let first_line = traced.templates[0].text.lines().next().unwrap().to_owned();
                succeeding.insert(number, (text, first_line));
            }
            Some((_, Stop::Fails(why))) => failing.push((number, text, why)),
            Some((_, Stop::Beyond(_))) if LEFT_TO_HELM.iter().any(|name| call.contains(name)) => {}
            Some((_, Stop::Beyond(why))) => {
                wrong.push(format!("{}: the tracer gives up: {why}", calls[number]))
            }
        }
    }
    assert!(succeeding.len() > 1000 && failing.len() > 100);

    // Helm stops at the first template that fails, so that one is taken out.
    write_chart(
        &scratch.path().join("good"),
        succeeding.iter().map(|(number, (text, _))| (*number, text.clone())),
    );
    let printed = loop {
        let [printed, complaint] = helm(words("template r good --kube-version 1.31.2"));
        let Some((_, rest)) = complaint.split_once("templates/t") else { break printed };
        let number: usize = rest.split('.').next().unwrap().parse().unwrap();
        wrong.push(format!(
            "{}: only helm fails: {}",
            calls[number],
            complaint.split_whitespace().collect::<Vec<_>>().join(" ")
        ));
        std::fs::remove_file(scratch.path().join(format!("good/templates/t{number}.yaml"))).unwrap();
        succeeding.remove(&number);
    };
    for (number, (_, own)) in succeeding {
        let theirs =
            printed.lines().find(|line| line.starts_with(&format!("# {number}="))).unwrap_or("nothing");
        // Only the words for a syntax error are our own.
        let is_like = own
            .split_once(UNREADABLE)
            .map_or(theirs == own, |(start, _)| theirs.starts_with(start) && !theirs.ends_with("[]\""));
        if !is_like {
            wrong.push(format!("{}:\n    helm   {theirs}\n    tracer {own}", calls[number]));
        }
    }

    // Lint takes many charts in one run, but lets `fail` and `required` pass.
    for (number, text, _) in &failing {
        write_chart(&scratch.path().join(format!("bad{number}")), [(*number, text.clone())].into_iter());
    }
    let [linted, _] = helm(
        ["lint".to_owned()]
            .into_iter()
            .chain(failing.iter().map(|(number, ..)| format!("bad{number}")))
            .collect(),
    );
    let refuses = |number: usize| {
        linted.contains(&format!("templates/t{number}.yaml:"))
            || helm(words(&format!("template r bad{number}")))[1].contains("Error:")
    };
    let accepted = failing.iter().filter(|(number, ..)| !refuses(*number));
    wrong
        .extend(accepted.map(|(number, _, why)| format!("{}: only the tracer fails: {why}", calls[*number])));
    assert!(wrong.is_empty(), "{} of {} calls differ:\n{}", wrong.len(), calls.len(), wrong.join("\n"));
}

#[test]
fn each_function_is_like_helm_3s() {
    each_function_is_like("helm3");
}

#[test]
fn each_function_is_like_helm_4s() {
    each_function_is_like("helm4");
}

#[test]
fn each_function_that_writes_a_whole_value_counts_as_printing_it() {
    let is_writer = |name: &&str| {
        (name.starts_with("to") || name.starts_with("mustTo"))
            && ["Yaml", "Json", "Toml"].iter().any(|format| name.contains(format))
    };
    for name in names().filter(is_writer) {
        let by = find(name).unwrap().name;
        let used = Use { place: Default::default(), path: Arc::default(), by, literals: Vec::new() };
        assert!(used.is_printing(), "{name}");
    }
}

#[test]
fn a_hostile_template_is_refused_with_the_limit_that_it_passes() {
    let hostile = [
        ("{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}", "limit of"),
        ("{{ range 999999999999 }}{{ end }}", "limit of"),
        ("{{ repeat 999999999999 \"a\" }}", "MiB"),
        ("{{ until 999999999999 }}", "limit of"),
        ("{{ indent 999999999999 \"a\" }}", "MiB"),
        ("{{ $s := \"ab\" }}{{ range until 99 }}{{ $s = print $s $s }}{{ end }}", "MiB"),
        ("{{ define \"a\" }}{{ template \"a\" }}{{ end }}{{ template \"a\" }}", "limit of"),
        ("{{ $m := dict }}{{ $_ := set $m \"m\" $m }}{{ toYaml $m }}", "nests deeper"),
        ("{{ $l := list }}{{ range until 60 }}{{ $l = list $l $l }}{{ end }}{{ $l }}", "limit of"),
    ];
    let check = move || {
        for (template, limit) in hostile {
            let stop = trace(&Arc::new(Tracer::new("v4.0.0")), template).stop;
            assert!(
                matches!(&stop, Some((_, Stop::Beyond(why))) if why.contains(limit)),
                "{template}: {stop:?}"
            );
        }
    };
    std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn(check).unwrap().join().unwrap();
}
