//! What holds for any chart, on seeded random ones. `CHARTPROOF_TEST_SEED` draws others.

use fastrand::Rng;
use serde_json::Value;

use crate::harness::Repo;

const VALUES: &str = "{lit: true, dark: false, mode: a, count: 2, name: '', pool: {}, tolerations: [], words: [x, z], \
    web: {enabled: true, nodeSelector: {}, priority: ''}, map: {a: 1, b: {c: d}}}";
const TEMPLATE: &str = "chart/templates/web.yaml";

/// What a condition or a value is made of. None fails, whatever the values.
const CONDITIONS: [&str; 9] = [
    "$.Values.lit",
    "$.Values.dark",
    "$.Values.web.enabled",
    "$.Values.pool",
    "$.Values.name",
    r#"(eq (toString $.Values.mode) "b")"#,
    "(gt (int $.Values.count) 2)",
    r#"(semverCompare ">=1.31-0" $.Capabilities.KubeVersion.Version)"#,
    "$.Release.IsUpgrade",
];
const TERMS: [&str; 7] = [
    "$.Values.mode",
    "$.Values.count",
    "$.Values.words",
    "$.Values.map",
    "$.Release.Name",
    "$.Values.absent",
    "\"Two words\"",
];
#[rustfmt::skip]
const FILTERS: [&str; 12] = [
    "upper", "title", "trunc 3", "default \"z\"", "b64enc", "printf \"%5s-%%\"", "replace \"a\" \"b\"", "sha256sum",
    "list 1 | toJson", "splitList \" \" | toYaml", "nospace", "kebabcase",
];
/// The fields of a pod spec, each as it is printed.
const FIELDS: [&str; 4] = [
    "nodeSelector: {{ toJson (merge (dict) $.Values.web.nodeSelector $.Values.pool) }}",
    "tolerations: {{ toJson $.Values.tolerations }}",
    "priorityClassName: {{ $.Values.web.priority | default \"low\" | quote }}",
    "schedulerName: {{ include \"name\" $ }}",
];

struct Generator(Rng);

impl Generator {
    fn seeded(number: u64) -> Self {
        let seed = std::env::var("CHARTPROOF_TEST_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap());
        Self(Rng::with_seed(seed * 1000 + number))
    }

    fn one_of(&mut self, all: &[&'static str]) -> &'static str {
        self.0.choice(all).unwrap()
    }

    fn condition(&mut self, depth: u8) -> String {
        match self.0.u8(0..4) {
            _ if depth == 0 => self.one_of(&CONDITIONS).into(),
            0 => format!("(not {})", self.condition(depth - 1)),
            1 => format!("(and {} {})", self.condition(depth - 1), self.condition(depth - 1)),
            2 => format!("(or {} {})", self.condition(depth - 1), self.condition(depth - 1)),
            _ => self.condition(0),
        }
    }

    /// Text on one line, with blocks inside each other.
    fn text(&mut self, depth: u8) -> String {
        let (open, close) = (self.one_of(&["{{ ", "{{- "]), self.one_of(&[" }}", " -}}"]));
        let mut inner = || self.text(depth.saturating_sub(1));
        let (first, second) = if depth > 0 { (inner(), inner()) } else { Default::default() };
        match if depth == 0 { 0 } else { self.0.u8(0..6) } {
            0 => {
                let filters =
                    String::from_iter((0..self.0.u8(0..3)).map(|_| format!(" | {}", self.one_of(&FILTERS))));
                format!("a {open}{} | toString{filters}{close} b", self.one_of(&TERMS))
            }
            1 => {
                format!("{open}if {}{close}{first}{{{{ else }}}}{second}{open}end{close}", self.condition(2))
            }
            2 => format!(
                "{open}range $key, $item := {}{close}{{{{ $key }}}}={{{{ $item }}}}{first}{open}end{close}",
                self.one_of(&TERMS[2..4])
            ),
            3 => format!(
                "{open}with {}{close}{{{{ . }}}}{first}{{{{ else }}}}{second}{open}end{close}",
                self.one_of(&TERMS)
            ),
            4 => format!("{open}$own := {}{close}{first}{{{{ $own }}}}", self.condition(1)),
            _ => format!("{first}{open}/* no */{close}{second}")
                .replace("{{ /*", "{{/*")
                .replace("*/ }}", "*/}}"),
        }
    }

    fn guards(&mut self) -> Vec<String> {
        FIELDS.iter().map(|_| self.condition(2)).collect()
    }

    /// Writes a chart whose scheduling fields have these guards.
    fn chart(&mut self, repo: &Repo, folder: &str, guards: &[String]) {
        let helpers = format!(
            r#"{{{{ define "name" }}}}{{{{ $.Values.name | default "own" | quote }}}}{{{{ end }}}}{{{{ define "text" }}}}{}{{{{ end }}}}"#,
            self.text(3)
        );
        let others = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ include \"text\" $ | quote }} } }\n---\n\
            {apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: {{ randAlphaNum 16 | b64enc }} } }";
        repo.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}")
            .write(&format!("{folder}/values.yaml"), VALUES)
            .write(&format!("{folder}/templates/_helpers.tpl"), helpers)
            .write(&format!("{folder}/templates/others.yaml"), others)
            .write(&format!("{folder}/templates/web.yaml"), workload(guards));
    }
}

fn workload(guards: &[String]) -> String {
    let field =
        |(guard, field)| format!("      {{{{- if {guard} }}}}\n      {field}\n      {{{{- end }}}}\n");
    let start = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {app: web}}\n  template:\n    \
        metadata: {labels: {app: web}}\n    spec:\n      containers: [{name: a, image: a}]\n";
    start.to_owned() + &String::from_iter(guards.iter().zip(FIELDS).map(field))
}

/// A committed chart, in which one guard is then narrowed or widened.
fn edited(number: u64) -> Repo {
    let (repo, mut generator) = (Repo::bare(), Generator::seeded(number));
    let mut guards = generator.guards();
    generator.chart(&repo, "chart", &guards);
    repo.write(
        "chartproof.yaml",
        "{chart: chart, kube_versions: 1.30..1.32, cases: [{name: other, set: {count: 3}}]}",
    )
    .commit();
    for guard in &mut guards[..2] {
        *guard = format!("({} {guard} {})", generator.one_of(&["and", "or"]), generator.condition(0));
    }
    repo.write(TEMPLATE, workload(&guards));
    repo
}

#[test]
fn the_tracer_prints_what_helm_prints() {
    let repo = Repo::bare();
    for number in 0..40 {
        let mut generator = Generator::seeded(number);
        let guards = generator.guards();
        generator.chart(&repo, &format!("charts/{number}"), &guards);
    }
    repo.run("agree charts").expect(0, "40 of 40 renders").expect(0, "helm refuses 0");
}

#[test]
fn a_chart_that_is_only_spelled_otherwise_has_no_witness() {
    for number in 0..4 {
        let repo = edited(number);
        repo.commit().report("check").moves(0, &[]);
        repo.write(
            TEMPLATE,
            repo.read(TEMPLATE).replace("{{- if ", "{{- if and true ").replace("toJson", "toRawJson"),
        );
        let report = repo.report("check").moves(0, &[]);
        assert!(
            report.count("changes") == 0 && report.count("exercised_lines") >= 4,
            "{number}: {}",
            report.json
        );
    }
}

#[test]
fn each_witness_reproduces() {
    let mut witnessed = 0;
    for number in 10..16 {
        let repo = edited(number);
        let report = repo.report("check");
        for change in
            report.json["changes"].as_array().unwrap().iter().filter(|change| change["witness"].is_object())
        {
            let (witness, cell) = (&change["witness"], change["cells"][0].as_str().unwrap());
            let version = witness["kube_version"]
                .as_str()
                .map(|version| format!("--kube-version {version}"))
                .unwrap_or_default();
            repo.write("../witness.json", witness["values"].to_string());
            let again = repo.report(&format!("diff --cell '{cell}' -f ../witness.json {version}"));
            let is_it =
                |other: &Value| ["path", "before", "after"].iter().all(|key| other[key] == change[key]);
            assert!(again.json["changes"].as_array().unwrap().iter().any(is_it), "{number}: {change}");
            witnessed += 1;
        }
    }
    assert!(witnessed > 0);
}

#[test]
fn sharing_and_sharding_change_no_report() {
    let mut changes = 0;
    for number in 20..23 {
        let repo = edited(number);
        assert_eq!(
            repo.report("diff").answer(),
            repo.report("diff --exhaustive --no-cache").answer(),
            "{number}"
        );
        let (whole, shards) = (repo.report("check"), 2 + number % 2);
        changes += whole.count("changes");
        repo.attempt(&format!("for k in $(seq {shards}); do chartproof check --shard $k/{shards} --output json=../shard-$k.json; done"));
        assert_eq!(repo.report("report ../shard-*.json").answer(), whole.answer(), "{number}");
    }
    assert!(changes > 0);
}
