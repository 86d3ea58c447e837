//! `check` proves that no values move pods, or fails with the expressions that differ.

use serde_json::{Value, json};

use crate::explore::with_edit;
use crate::harness::{PROJECT, Repo, Report};

const POD: &str = "chart/templates/web.yaml";
const SELECTOR: &str =
    "{{- with .Values.nodeSelector }}\nnodeSelector:\n  {{- toYaml . | nindent 8 }}\n{{- end }}";

fn pod(spec: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  selector: {{matchLabels: {{app: web}}}}\n  template:\n    \
         metadata:\n      labels:\n        app: web\n        version: v{{{{ .Chart.Version }}}}\n    spec:\n      containers:\n      - {{name: a, image: a}}\n      {}\n",
        spec.replace('\n', "\n      ")
    )
}

fn edited(values: &str, before: &str, after: &str) -> Repo {
    with_edit(values, &pod(before), &pod(after))
}

fn pinned_if(condition: &str) -> String {
    format!("{{{{- if {condition} }}}}\nnodeName: a\n{{{{- end }}}}")
}

fn verdict(report: &Report) -> (&Value, &Value) {
    (&report.json["summary"]["proof"], &report.json["summary"]["identical"])
}

#[test]
fn a_refactor_is_proved_identical_through_a_new_version() {
    let repo = edited("nodeSelector: {}", SELECTOR, "{{- include \"place\" .Values | trim | nindent 6 }}");
    let helper = "{{ define \"place\" }}\n{{ if .nodeSelector }}nodeSelector: {{ toJson .nodeSelector }}{{ end }}\n{{ end }}";
    repo.write("chart/templates/_place.tpl", helper).edit("chart/Chart.yaml", "1.0.0", "1.1.0");
    repo.run("check")
        .expect(0, "PASS: proved for all values: no scheduling change in 1 workload, against main");
    let report = repo.report("check --fail-on scheduling,workload,capacity,other");
    assert_eq!(verdict(&report), (&json!("proved"), &json!(true)));
    assert_eq!(
        report.json["proofs"][0]["assumptions"][1],
        json!({"name": "unselected", "about": ["version"]})
    );
}

#[test]
fn a_slip_in_a_refactor_is_not_identical() {
    let spec = "hostname: {{ .Values.host }}\n{{- with .Values.aliases }}\nhostAliases:\n{{- range . }}\n- ip: {{ .ip }}\n{{- end }}\n{{- end }}";
    for (field, is_identical) in [(".ip", true), (".address", false)] {
        let repo = edited("{host: a, aliases: []}", spec, "{{- include \"rest\" . | trim | nindent 6 }}");
        repo.write(
            "chart/templates/_rest.tpl",
            format!("{{{{ define \"rest\" }}}}\n{}\n{{{{ end }}}}", spec.replace(".ip", field)),
        );
        assert_eq!(verdict(&repo.report("check --no-explore")), (&json!("proved"), &json!(is_identical)));
    }
}

#[test]
fn a_difference_with_no_witness_fails_until_it_is_accepted_as_it_stands() {
    let guard = |digest: &str| pinned_if(&format!("eq (sha1sum .Values.mode) \"{digest}\""));
    let repo = edited("mode: a", &guard("0"), &guard("1"));
    repo.run("check")
        .expect(1, "FAIL: 1 change to scheduling could not be proved harmless")
        .expect(1, "- printed when eq (sha1sum .Values.mode) \"0\"")
        .expect(1, "+ printed when eq (sha1sum .Values.mode) \"1\"")
        .expect(1, "chart/templates/web.yaml:15");
    repo.sh("chartproof accept --reason intended");
    repo.run("check").expect(0, "not proved for Deployment/web");
    repo.write(POD, pod(&guard("2"))).run("check").expect(1, "could not be proved harmless");
}

#[test]
fn a_label_in_a_selector_is_the_same_as_its_expression() {
    let apart = |selector: &str| {
        format!(
            "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: a, labelSelector: {{{selector}}} }}]}} }}"
        )
    };
    for (values, wanted) in [("[web]", "proved"), ("[web, db]", "moved")] {
        let expression = format!("matchExpressions: [{{key: app, operator: In, values: {values}}}]");
        assert_eq!(
            verdict(&edited("{}", &apart("matchLabels: {app: web}"), &apart(&expression)).report("check")).0,
            wanted
        );
    }
}

#[test]
fn a_witness_takes_the_place_of_the_doubt() {
    let report =
        edited("{a: false, b: false}", &pinned_if(".Values.a"), &pinned_if(".Values.b")).report("check");
    assert_eq!(verdict(&report).0, "moved");
    assert!(!report.rows("findings", &["rule"]).contains(&"unproved".to_owned()));
}

#[test]
fn a_doubt_is_solved_for_its_witness() {
    let named = |name: &str| format!("nodeName: {{{{ {name} | quote }}}}");
    let all = "and .Values.a .Values.b .Values.c .Values.d .Values.e";
    for (before, after, witness) in [
        (named("lower .Values.mode"), named(".Values.mode"), json!({"values": {"mode": "Other"}})),
        (
            pinned_if("hasSuffix \"ssd\" .Values.mode"),
            pinned_if("eq \"ssd\" .Values.mode"),
            json!({"values": {"mode": "a-ssd"}}),
        ),
        (
            pinned_if("eq .Release.Namespace \"ops\""),
            String::new(),
            json!({"values": {}, "namespace": "ops"}),
        ),
        (
            named("trimPrefix \"new\" .Release.Name"),
            named(".Release.Name"),
            json!({"values": {}, "release": "newtest"}),
        ),
        (
            pinned_if(&format!("{all} (contains \"-aks\" .Capabilities.KubeVersion.Version | or .Values.f)")),
            pinned_if(&format!("{all} (not .Values.mode)")),
            Value::Null,
        ),
    ] {
        let repo =
            edited("{mode: a, a: false, b: false, c: false, d: false, e: false, f: false}", &before, &after);
        let report = repo.report("check");
        assert_eq!(verdict(&report).0, "moved", "{before}");
        let mut witnesses =
            report.json["changes"].as_array().unwrap().iter().map(|change| &change["witness"]);
        assert!(witness.is_null() || witnesses.any(|found| *found == witness), "{}", report.json["changes"]);
        let said = repo.run("check").stdout;
        repo.attempt(said.lines().find_map(|line| line.split_once("to see it: ")).unwrap().1)
            .expect(1, "1 scheduling change");
    }
}

#[test]
fn a_new_value_is_assumed_unset_unless_the_baseline_has_it() {
    let repo = edited("{}", "", SELECTOR);
    repo.write("chart/values.yaml", "nodeSelector: {}").run("check").expect(0, "nobody has set nodeSelector");
    assert_ne!(verdict(&edited("nodeSelector: {}", "", SELECTOR).report("check")).0, "proved");
}

#[test]
fn what_the_matrix_leaves_out_needs_no_proof() {
    let guard = |digest: &str| pinned_if(&format!("eq (sha1sum .Values.mode) \"{digest}\""));
    let left_out = [
        ("ignore: [pod.nodeName]", 0),
        ("mask: [spec.template.spec.nodeName]", 0),
        ("ignore: [{select: {name: web}}]", 0),
        ("ignore: [{select: {name: db}}, pod.affinity]", 1),
    ];
    for (rule, status) in left_out {
        let repo = edited("mode: a", &guard("0"), &guard("0"));
        repo.write(
            "chart/templates/other.yaml",
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}",
        );
        repo.write("chartproof.yaml", format!("chart: chart\n{rule}")).commit();
        repo.write(POD, pod(&guard("1"))).run("check").expect(status, "proved");
    }
}

#[test]
fn a_helper_that_is_too_costly_still_has_its_writes_followed() {
    let costly = String::from_iter((0..40).map(|at| format!("{{{{ if .Values.on{at} }}}}{{{{ $all = merge (deepCopy .Values.part{at}) $all }}}}{{{{ $_ := set $all.inner .Values.key{at} 1 }}}}{{{{ end }}}}")));
    let helper = |write: &str| {
        format!(
            "{{{{ define \"all\" }}}}{{{{ $all := dict \"inner\" dict }}}}{costly}{write}{{{{ toJson $all }}}}{{{{ end }}}}"
        )
    };
    let spec = format!("hostname: {{{{ include \"all\" . | sha1sum | quote }}}}\n{SELECTOR}");
    for (write, is_proved) in [
        ("{{ $_ := set $all \"a\" 1 }}", true),
        ("{{ if .Values.rare }}{{ $_ := set .Values.nodeSelector \"a\" \"b\" }}{{ end }}", false),
    ] {
        let repo = edited("nodeSelector: {}", &spec, &spec);
        repo.write("chart/templates/_all.tpl", helper(""))
            .commit()
            .write("chart/templates/_all.tpl", helper(write));
        assert_eq!(verdict(&repo.report("check --no-explore")).0 == "proved", is_proved, "{write}");
    }
}

#[test]
fn under_fail_on_any_every_class_needs_a_proof() {
    let host =
        |key: &str| format!("{{{{- if eq (sha1sum .Values.mode) \"0\" }}}}\nhostname: {key}\n{{{{- end }}}}");
    let repo = edited("mode: a", &host("a"), &host("b"));
    assert_eq!(verdict(&repo.report("check")), (&json!("proved"), &json!(false)));
    repo.run("check --fail-on any").expect(1, "1 change could not be proved harmless");
}

/// Each pair differs in scheduling under some values, in a way that is easy to miss.
#[test]
fn no_trap_is_proved() {
    let with_selector = |before: &str| format!("{before}\n{SELECTOR}");
    let pairs = [
        // A merge into a new map changes the maps inside its first source.
        ["deepCopy .Values.web", "dict"].map(|start| {
            format!("{{{{- $_ := merge ({start}) .Values.web .Values.jobs }}}}\nnodeSelector: {{{{ toJson .Values.web.pool }}}}")
        }),
        // A write through an item reaches the map that holds it.
        ["(deepCopy .)", "."].map(|item| {
            format!("{{{{- range .Values.all }}}}{{{{ $_ := set {item} \"pool\" \"a\" }}}}{{{{ end }}}}\nnodeSelector: {{{{ toJson .Values.all.web }}}}")
        }),
        // A turn of a loop leaves something to the next, or ends it.
        ["", "{{ break }}"].map(|end| format!("{{{{- $last := \"\" }}}}{{{{ range .Values.all }}}}{{{{ $last = . }}}}{end}{{{{ end }}}}\nnodeName: {{{{ $last | quote }}}}")),
        ["", "{{ break }}"].map(|end| format!("{{{{- $last := \"\" }}}}{{{{ range $last = .Values.all }}}}{end}{{{{ end }}}}\nnodeName: {{{{ $last | quote }}}}")),
        ["a", "b"].map(|name| format!("{{{{- $own := \"{name}\" }}}}{{{{ if .Values.mode }}}}{{{{ range $own = list \"c\" }}}}{{{{ end }}}}{{{{ end }}}}\nnodeName: {{{{ $own }}}}")),
        [with_selector("# a"), with_selector("subdomain: |").replace("nodeSelector:", "  nodeSelector:")],
        [SELECTOR.to_owned(), SELECTOR.replace("nindent 8", "nindent 6")],
["8", "6"].map(|width| format!("{{{{- if .Values.on }}}}\naffinity:\n  {{{{- toYaml .Values.affinity | nindent {width} }}}}\n{{{{- end }}}}")),
[" | indent 8 | trim", ""].map(|end| format!("nodeSelector:\n  {{{{ toYaml .Values.nodeSelector | replace \"a\" \"b\"{end} }}}}")),
["", "# {{ toYaml .Values.nodeSelector | indent 8 }}"].map(|comment| format!("nodeSelector:\n  os: linux\n  {comment}")),
["mode", "other"].map(|key| format!("{{{{- if .Values.on }}}}\nnodeSelector: {{{{ toJson (set (dict) .Values.{key} \"a\") }}}}\n{{{{- end }}}}")),
["$all", ".Values.gone"].map(|name| format!("{{{{- $all := merge .Values.gone .Values.web }}}}\nnodeSelector: {{{{ toJson {name} }}}}")),
["", "{{- $_ := sortAlpha $all }}"].map(|sort| format!("{{{{- $all := splitList \",\" .Values.mode }}}}{sort}\nnodeName: {{{{ first $all }}}}")),
["a", "b"].map(|name| format!("{{{{- if .Values.on }}}}\nhostname: &host x\nhostAliases: [{{ip: &host {name}}}]\nnodeName: *host\n{{{{- end }}}}")),
["a", "b"].map(|name| format!("{{{{- if .Values.on }}}}\nnodeSelector: {{{{ tpl (toJson (dict \"{{{{ `{name}` }}}}\" .Values.mode)) . }}}}\n{{{{- end }}}}")),
        ["a", "b"].map(|name| format!("hostname: &host {name}{{{{ .Values.mode }}}}\nnodeName: *host")),
        ["a", "b"].map(|name| format!("{{{{ .Values.mode }}}}: {name}")),
        [pinned_if(".Values.on"), pinned_if("eq (toString .Values.on) \"true\"")],
        ["", "{{- toYaml .Values.extra | nindent 6 }}"].map(|rest| format!("{rest}\n{{{{- with .Values.extra }}}}{{{{ end }}}}{{{{ if .Values.extra }}}}\nhostname: a{{{{ end }}}}")),
    ];
    for [before, after] in pairs {
        let values =
            "{web: {}, jobs: {}, all: {}, mode: subdomain, extra: {hostPID: false}, nodeSelector: {}}";
        let report = edited(values, &before, &after).report("check --no-explore");
        assert_ne!(verdict(&report).0, "proved", "{before}\nbecame\n{after}");
    }
}

/// The same for whole files: a text, and the part of it that is replaced.
#[test]
fn no_trap_outside_a_pods_spec_is_proved() {
    let selector = "{{- with .Values.nodeSelector }}\n    nodeSelector: {{ toJson . }}\n{{- end }}";
    let each = |before: &str, spec: &str| {
        let one = pod(spec)
            .replace("name: web", "name: {{ .name }}")
            .replace("{{ .Chart.Version }}", "{{ $count }}");
        format!(
            "{{{{- $count := 0 }}}}{before}\n{{{{- range .Values.all }}}}{{{{ $count = add1 $count }}}}{{{{ if .on }}}}\n---\n{one}{{{{ end }}}}{{{{ end }}}}"
        )
    };
    let apart = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {matchLabels: {version: v1}}}]}}";
    let gathered = "{{ $all := list }}{{ range .Values.all }}{{ if and .on true }}{{ $all = append $all (dict \"key\" .name) }}{{ end }}{{ end }}";
    let groups = format!(
        "apiVersion: a.example/v1\nkind: Farm\nmetadata: {{name: a}}\nspec:\n  groups:\n  - size: 1\n{selector}\n  - size: 2\n"
    );
    let traps = [
        (pod(SELECTOR), "    spec:\n".to_owned(), "".to_owned()),
        (groups, format!("{selector}\n  - size: 2"), format!("  - size: 2\n{selector}")),
        (
            format!(
                "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  pod.yaml: |\n    {}",
                pod("nodeName: a").replace('\n', "\n    ")
            ),
            "nodeName: a".into(),
            "nodeName: b".into(),
        ),
        (each("", apart), "$count := 0".into(), "$count := 1".into()),
        (each(gathered, "tolerations: {{ toJson $all }}"), "and .on true".into(), "true".into()),
    ];
    for (text, old, new) in traps {
        let repo = edited("{nodeSelector: {}, all: []}", "", "");
        repo.write(
            "chart/templates/other.yaml",
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}",
        );
        repo.write(POD, &text).commit().edit(POD, &old, &new);
        assert_ne!(verdict(&repo.report("check --no-explore")).0, "proved", "{old} became {new}");
    }
}

#[test]
fn a_new_pod_that_a_rule_may_select_is_not_proved() {
    let apart = "{{- if .Values.on }}\naffinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: \
        [{topologyKey: a, labelSelector: {matchLabels: {app: \"{{ .Release.Name }}-cache\"}}}]}}\n{{- end }}";
    let repo = edited("", apart, apart);
    for (label, is_proved) in [
        ("{{ list .Release.Name \"cache\" | join \"-\" }}", false),
        ("prod-cache", false),
        ("{{ .Release.Name }}-queue", true),
        ("cached", true),
    ] {
        let other =
            pod("").replace("name: web", "name: other").replace("app: web", &format!("app: '{label}'"));
        let report = repo.write("chart/templates/other.yaml", other).report("check --no-explore");
        assert_eq!(verdict(&report).0 == "proved", is_proved, "{label}");
    }
}

#[test]
fn a_value_is_not_new_if_a_subchart_reads_it_or_the_schema_names_it() {
    let reads = |path: &str| SELECTOR.replace(".Values.nodeSelector", path);
    let repo = edited("{}", "", "");
    repo.write("chart/charts/inner/Chart.yaml", "{apiVersion: v2, name: inner, version: 1.0.0}")
        .write(
            "chart/charts/inner/templates/a.yaml",
            pod(&reads("(.Values.global).pool")).replace("name: web", "name: inner"),
        )
        .write("chart/values.schema.json", r#"{"properties": {"named": {"type": "object"}}}"#)
        .commit();
    for (path, is_new) in
        [("(.Values.global).pool", false), (".Values.named", false), (".Values.fresh", true)]
    {
        let report = repo.write(POD, pod(&reads(path))).report("check --no-explore");
        assert_eq!(verdict(&report).0 == "proved", is_new, "{path}");
    }
}

/// It calls itself, which the prover does not follow.
const ENDLESS: &str = "{{ define \"f\" }}{{ range . }}{{ include \"f\" . }}{{ end }}{{ end }}";

#[test]
fn accepting_what_cannot_be_read_holds_for_that_edit_alone() {
    let spec =
        |word: &str| format!("nodeName: a{{{{ include \"f\" (.Values.{word} | default .Values.rest) }}}}");
    let repo = edited("{all: {}, rest: {}}", &spec("all"), &spec("all"));
    repo.write("chart/templates/_f.tpl", ENDLESS).commit();
    repo.write(POD, pod(&spec("all.a"))).run("check").expect(1, "could not be proved harmless");
    repo.sh(
        "chartproof accept --reason intended && sed -i 's/^version: .*/version: 7.0.0/' chart/Chart.yaml",
    );
    repo.run("check").expect(0, "not proved");
    repo.write("chart/values.yaml", "{all: {}, rest: []}")
        .run("check")
        .expect(1, "could not be proved harmless");
}

#[test]
fn an_unproved_error_is_not_blamed_on_a_commit_that_only_drew_the_warning() {
    let helper = |word: &str| ENDLESS.replace("{{ range", &format!("{{{{ $_ := \"{word}\" }}}}{{{{ range"));
    let spec = "{{- $end := include \"f\" .Values.all }}\nnodeName: a{{ $end }}";
    let repo = edited("all: {}", spec, spec);
    for word in ["a", "b", "tolerations"] {
        repo.write("chart/templates/_f.tpl", helper(word))
            .sh(&format!("git add . && git commit -qm 'say {word}'"));
    }
    repo.run("check --base HEAD~2 --blame").expect(1, " say tolerations");
}

#[test]
fn a_variable_may_be_renamed_in_what_cannot_be_read() {
    let spec =
        |name: &str| format!("{{{{- {name} := .Values.all }}}}\nnodeName: a{{{{ include \"f\" {name} }}}}");
    let repo = edited("all: {}", &spec("$a"), &spec("$a"));
    repo.write("chart/templates/_f.tpl", ENDLESS).commit();
    let report = repo.write(POD, pod(&spec("$all"))).report("check").expect(0, &[], &[]);
    assert_eq!(verdict(&report), (&json!("proved"), &json!(true)));
}

#[test]
fn an_unread_edit_fails_where_it_leads_up_to_a_whole_pod() {
    let web = |given: &str| {
        let start = pod("").split("  template:").next().unwrap().to_owned();
        format!(
            "{start}  template:\n    {{{{- with {given} }}}}\n    {{{{ include \"pod\" . | nindent 4 }}}}\n    {{{{- end }}}}\n"
        )
    };
    let helper = |more: &str| {
        format!(
            "{ENDLESS}{{{{ define \"pod\" }}}}\n{{{{- $more := include \"f\" {more} }}}}\n{{{{- $more }}}}\nmetadata: {{labels: {{app: web}}}}\n\
             spec:\n  containers: [{{name: a, image: a}}]\n{{{{ end }}}}"
        )
    };
    let repo = with_edit("pod: {more: {}}", &web(".Values.pod"), &web(".Values.pod"));
    repo.write("chart/templates/_f.tpl", helper(".more")).commit();
    repo.write(POD, web("omit .Values.pod \"other\"")).run("check").expect(1, "could not be proved harmless");
    repo.write(POD, web(".Values.pod")).write("chart/templates/_f.tpl", helper("(omit .more \"a\")"));
    repo.run("check").expect(1, "could not be proved harmless");
}

#[test]
fn what_cannot_be_read_is_a_warning_unless_the_edit_names_scheduling() {
    let helper = |word: &str| {
        format!(
            "{{{{ define \"f\" }}}}{{{{ range . }}}}{{{{ include \"f\" . }}}}{{{{ end }}}}{{{{ $_ := \"{word}\" }}}}{{{{ end }}}}"
        )
    };
    let spec = "{{- $end := include \"f\" .Values.all }}\nnodeName: a{{ $end }}";
    let repo = edited("all: {}", spec, spec);
    repo.write("chart/templates/_f.tpl", helper("a")).commit();
    repo.write("chart/templates/_f.tpl", helper("b")).run("check").expect(0, "not proved for Deployment/web");
    repo.write("chart/templates/_f.tpl", helper("tolerations"))
        .run("check")
        .expect(1, "could not be proved harmless");
    repo.write(POD, pod("nodeName: a{{ include \"f\" .Values.all }}"))
        .write("chart/templates/_f.tpl", helper("a"))
        .commit();
    repo.write("chart/templates/_f.tpl", helper("b")).run("check").expect(1, "could not be proved harmless");
}

#[test]
fn where_all_values_are_known_the_comparison_is_the_proof() {
    let repo = Repo::bare();
    let manifest = pod("hostname: a").replace("{{ .Chart.Version }}", "1");
    repo.write("app/kustomization.yaml", "resources: [web.yaml]").write("app/web.yaml", &manifest).commit();
    let repo = repo.with_tool("kustomize");
    let report = repo.edit("app/web.yaml", "hostname: a", "hostname: b").report("check app");
    assert_eq!(report.rows("proofs", &["resource", "verdict"]), ["Deployment/web proved"]);
}

#[test]
fn no_edit_that_is_made_by_machine_gets_a_wrong_proof() {
    let said = Repo::bare()
        .sh(&format!("cp -r {PROJECT}/examples/* . && chartproof soundness --edits 15 hello streamer"));
    let counts = Vec::from_iter(
        said.split(|one: char| !one.is_ascii_digit()).filter_map(|word| word.parse::<usize>().ok()),
    );
    // The edits, the charts, those proved, those that move pods, the texts and the slices.
    assert!(counts[..6].iter().all(|count| *count > 1), "{said}");
}
