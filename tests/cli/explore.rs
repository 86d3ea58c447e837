//! `check` finds the values under which a change does more than the cells show.

use serde_json::json;

use crate::harness::{Repo, Report};

const POD: &str = "chart/templates/web.yaml";
const TOLERATIONS: &str = "{{- with .Values.tolerations }}\ntolerations: {{ toJson . }}\n{{- end }}";
const MOVED: &str = "scheduling removed spec.template.spec.tolerations";

const UNPROVED: &str = "error unproved Deployment/web";

fn pod(spec: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  selector: {{matchLabels: {{app: web}}}}\n  template:\n    \
         metadata: {{labels: {{app: web}}}}\n    spec:\n      containers: [{{name: a, image: a}}]\n      {}\n",
        spec.replace('\n', "\n      ")
    )
}

/// A chart with these values, in which a pod spec's end goes from one text to another.
fn edited(values: &str, before: &str, after: &str) -> Repo {
    with_edit(values, &pod(before), &pod(after))
}

/// The same for the whole of its one template.
pub fn with_edit(values: &str, before: &str, after: &str) -> Repo {
    let repo = Repo::bare();
    repo.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
        .write("chart/values.yaml", values);
    repo.write(POD, before).commit().write(POD, after);
    repo
}

fn only_when(condition: &str, text: &str) -> String {
    format!("{{{{- if {condition} }}}}\n{text}\n{{{{- end }}}}")
}

fn failing(report: &Report) -> Vec<String> {
    let gated = report.json["changes"].as_array().unwrap().iter().filter(|change| change["gated"] == true);
    gated
        .map(|change| change["path"].as_str().unwrap().split(['.', '[']).nth(3).unwrap().to_owned())
        .collect()
}

#[test]
fn a_node_port_that_we_make_up_is_a_valid_one() {
    let repo = Repo::hello();
    let service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  type: NodePort\n  ports:\n    - port: 80";
    repo.write("chart/templates/a.yaml", format!("{service}\n{{{{- if .Values.nodePort }}}}{{{{ end }}}}\n"))
        .commit();
    repo.edit("chart/templates/a.yaml", "{{ end }}", "\n      nodePort: {{ .Values.nodePort }}\n{{- end }}");
    repo.run("check").expect(0, "when nodePort=30080");
}

#[test]
fn one_value_among_hundreds_on_changed_lines_is_found() {
    // A word for every tenth of 100 is a bad escape, which spoils any input that has it.
    for (count, spoils) in [(300, false), (100, true)] {
        let values = String::from_iter((0..count).map(|number| format!("v{number}: t\n")));
        let args = |read: &dyn Fn(usize) -> String| {
            let escape = |number| if spoils && number % 10 == 0 { "\\" } else { "" };
            let args =
                (0..count).map(|number| format!("\n  - \"{}{{{{ {} }}}}\"", escape(number), read(number)));
            format!("initContainers:\n- name: b\n  image: a\n  args:{}", String::from_iter(args))
        };
        let before = args(&|number| format!(".Values.v{number}"));
        let after = args(&|number| format!("$.Values.v{}", if number == 99 { 98 } else { number }));
        let report = edited(&values, &before, &after).report("check");
        let changes = report.json["changes"].as_array().unwrap();
        assert_eq!(changes.len(), 1, "{count}: {changes:?}");
        let witness = &changes[0]["witness"]["values"];
        assert!([json!({"v98": "other"}), json!({"v99": "other"})].contains(witness), "{witness}");
    }
}

#[test]
fn values_that_are_invalid_together_neither_hide_a_change_nor_make_one() {
    let words = (0..70).map(|number| format!("v{number}: t\n"));
    let values =
        format!("a: pool\nb: pool\neffect: NoSchedule\nfirst: x\nsecond: z\n{}", String::from_iter(words));
    let with_crowd = |root: &str, text: &str| {
        let args =
            String::from_iter((0..70).map(|number| format!("\n  - {{{{ quote {root}.Values.v{number} }}}}")));
        format!(
            "{}\ninitContainers:\n- name: b\n  image: a\n  args:{args}",
            text.replace(".Values", &format!("{root}.Values"))
        )
    };
    let toleration = |key: &str| {
        format!(
            "\n- key: {{{{ quote .Values.{key} }}}}\n  effect: {{{{ quote .Values.effect }}}}\n  operator: Exists"
        )
    };
    let tolerations = |keys: [&str; 2]| format!("tolerations:{}", keys.map(toleration).concat());
    let label = |key: &str| format!("\n  {{{{ quote .Values.{key} }}}}: {key}");
    let selector = |keys: [&str; 2]| format!("nodeSelector:{}", keys.map(label).concat());
    for (before, after, moved) in [
        (tolerations(["a", "b"]), tolerations(["a", "a"]), &["tolerations"][..]),
        (selector(["first", "second"]), selector(["second", "first"]), &[]),
    ] {
        let report = edited(&values, &with_crowd("", &before), &with_crowd("$", &after)).report("check");
        let mut fields = failing(&report);
        fields.dedup();
        assert_eq!(fields, moved);
    }
}

#[test]
fn upgrades_are_not_explored_where_the_matrix_turns_them_off() {
    let repo = edited("{}", "", &only_when(".Release.IsUpgrade", "schedulerName: other"));
    repo.run("check").expect(1, "on upgrade");
    repo.write("m.yaml", "{chart: chart, upgrade: false}").report("check m.yaml").expect(1, &[], &[UNPROVED]);
}

#[test]
fn a_witness_is_small_and_its_command_shows_it() {
    let repo = edited(
        "{persistence: {enabled: true}, tolerations: [], unrelated: false}",
        TOLERATIONS,
        &only_when(".Values.persistence.enabled", TOLERATIONS),
    );
    let report = repo.report("check").expect(1, &[MOVED], &[]);
    let values = &report.json["changes"][0]["witness"]["values"];
    assert_eq!(
        (
            values.as_object().unwrap().len(),
            &values["persistence"],
            values["tolerations"].as_array().unwrap().len()
        ),
        (2, &json!({"enabled": false}), 1)
    );
    assert_eq!(
        [report.count("cells"), report.count("changed_lines"), report.count("exercised_lines")],
        [1, 1, 1]
    );
    assert_eq!(repo.report("check -j 1 --no-cache").answer(), report.answer());

    let ran = repo.run("check").expect(1, "under values that no case has");
    insta::assert_snapshot!(ran.stable());
    repo.attempt(ran.stdout.lines().find_map(|line| line.split_once("to see it: ")).unwrap().1)
        .expect(1, "loses its tolerations");
    repo.run("diff").expect(0, "");
    repo.run("diff --explore").expect(1, "loses its tolerations");
    repo.report("check --no-explore").expect(1, &[], &[UNPROVED]);

    let case = ran.stdout.lines().find(|line| line.contains("name: witness")).unwrap();
    repo.write("m.yaml", format!("chart: chart\ncases:\n{case}"))
        .run("diff --matrix m.yaml")
        .expect(1, "loses its tolerations");
    repo.write("m.yaml", "chart: chart\nwiring: false\nexplore: false")
        .report("check --matrix m.yaml")
        .expect(1, &[], &[UNPROVED]);
    repo.write("m.yaml", "chart: chart\nwiring: false\nexplore: true")
        .run("check --matrix m.yaml")
        .expect(1, "");
    repo.sh("rm m.yaml; chartproof accept --reason intended");
    repo.run("check").expect(0, "(1 accepted)");
}

#[test]
fn contents_tell_templates_apart() {
    let selector = |pipeline: &str| {
        format!("{{{{- with {pipeline} }}}}\nnodeSelector: {{{{ toJson . }}}}\n{{{{- end }}}}")
    };
    let values = "{global: {nodeSelector: {}}, nodeSelector: {}, tolerations: [], spot: [], nameOverride: '', mode: plain, pools: [{name: a}]}";
    let by_name = |name: &str| format!("nodeSelector: {{app: {name}}}");
    let in_pools = |key: &str| format!("{{{{- range .Values.pools }}}}\n{}\n{{{{- end }}}}", selector(key));
    for (before, after, field) in [
        (TOLERATIONS.to_owned(), TOLERATIONS.replace("toJson .", "slice . 0 1 | toJson"), "tolerations"),
        (TOLERATIONS.replace("toJson .", "tpl (toJson .) $"), TOLERATIONS.to_owned(), "tolerations"),
        (TOLERATIONS.replace(".tolerations", ".spot"), String::new(), "tolerations"),
        (
            selector("merge dict .Values.nodeSelector .Values.global.nodeSelector"),
            selector("merge dict .Values.global.nodeSelector .Values.nodeSelector"),
            "nodeSelector",
        ),
        (by_name("app"), by_name("{{ .Values.nameOverride | default \"app\" }}"), "nodeSelector"),
        (
            only_when("eq .Values.mode \"hard\"", &by_name("a")),
            only_when("eq .Values.mode \"hard\"", &by_name("b")),
            "nodeSelector",
        ),
        (in_pools(".nodeSelector"), in_pools(".selector"), "nodeSelector"),
    ] {
        let report = edited(values, &before, &after).report("check");
        assert_eq!(
            (report.status, failing(&report).first().map(String::as_str)),
            (1, Some(field)),
            "{after}"
        );
    }
}

#[test]
fn what_nobody_has_today_moves_nobody() {
    let values = "{tolerations: []}";
    let rewritten = "{{- if .Values.tolerations }}\ntolerations:\n  {{- toYaml .Values.tolerations | nindent 8 }}\n{{- end }}";
    edited(values, TOLERATIONS, rewritten).report("check").expect(0, &[], &[]);
    edited(values, TOLERATIONS, &TOLERATIONS.replace("toJson .", "tpl (toJson .) $")).report("check").expect(
        0,
        &[],
        &[],
    );
    edited(values, TOLERATIONS, &format!("{TOLERATIONS}\n{}", only_when(".Values.fresh", "nodeName: a")))
        .report("check")
        .expect(0, &[], &[]);
    let class = "{{- with .Values.priorityClassName }}\npriorityClassName: {{ . }}\n{{- end }}";
    edited("{tolerations: [], priorityClassName: ''}", TOLERATIONS, &format!("{TOLERATIONS}\n{class}"))
        .report("check")
        .expect(0, &[], &["note new-wiring Deployment/web"]);
}

#[test]
fn what_is_behind_a_switch_is_compared_and_validated() {
    let behind = |after: &str| {
        edited(
            "{extra: false}",
            &only_when(".Values.extra", "hostname: a"),
            &only_when(".Values.extra", after),
        )
    };
    let repo = behind("hostname: b");
    let change = ["other modified spec.template.spec.hostname"];
    repo.report("check").expect(0, &change, &[]).mentions(r#""witness":{"values":{"extra":true}}"#);
    repo.run("check --fail-on other").expect(1, "FAIL: changes of class other");
    behind("hostname: [").run("check").expect(1, "FAIL: 1 error (render)");
    let repo = behind("hostname: a\nnoSuchField: 1");
    repo.report("check").expect(
        1,
        &["other added spec.template.spec.noSuchField"],
        &["error schema Deployment/web"],
    );
    repo.sh("chartproof accept --reason intended && chartproof check");
}

#[test]
fn a_new_value_is_tried_on_the_head_alone() {
    let selector = "{{- with .Values.nodeSelector }}\nnodeSelector: {{- toYaml . | nindent 8 }}\n{{- end }}";
    let name = only_when(".Values.named", "hostname: a");
    let new = |after: &str| edited("{named: false}", &name, after).report("check");
    new(&format!("{name}\n{selector}")).expect(0, &[], &["note new-wiring Deployment/web"]);
    new(&only_when(".Values.named", &format!("hostname: a\n{selector}")))
        .mentions("nodeSelector reaches it only while named is set so");
    let report = new(&format!("{name}\n{}", selector.replace('8', "6")));
    assert!(
        report.status == 1
            && report.rows("findings", &["severity", "rule"]).contains(&"error schema".to_owned())
    );
}

#[test]
fn a_line_that_never_ran_is_a_warning_with_the_reason() {
    let found = |name: &str| only_when("lookup \"v1\" \"Node\" \"\" \"a\"", &format!("nodeName: {name}"));
    let repo = edited("{}", &found("a"), &found("b"));
    let report = repo
        .report("check")
        .expect(1, &[], &[UNPROVED, "warning unexercised-change"])
        .mentions("needs `lookup` to find something");
    assert_eq!(report.json["findings"][1]["source"], json!({"file": POD, "line": 11}));
    repo.run("check").expect(1, "0 of 1 changed line exercised");
}

#[test]
fn the_version_and_the_apis_are_explored() {
    let when = |condition: &str| only_when(condition, "nodeName: a");
    let from =
        |constraint: &str| when(&format!("semverCompare \"{constraint}\" .Capabilities.KubeVersion.Version"));
    let witness = |before: &str, after: &str| {
        let repo = edited("{}", before, after);
        let ran = repo.run("check --kube-version 1.31").expect(1, "");
        repo.attempt(ran.stdout.lines().find_map(|line| line.split_once("to see it: ")).unwrap().1)
            .expect(1, "nodeName");
        repo.report("check --kube-version 1.31").json["changes"][0]["witness"].clone()
    };
    assert_eq!(witness(&from(">=1.27-0"), &from(">=1.28-0")), json!({"values": {}, "kube_version": "1.27"}));
    let serves = when(".Capabilities.APIVersions.Has \"example.com/v1\"");
    assert_eq!(
        witness(&serves, &serves.replace(": a", ": b")),
        json!({"values": {}, "api_versions": ["example.com/v1"]})
    );

    // Some releases of helm drop a vendor's suffix, and then no template can see it.
    let repo = edited("{}", &from(">=1.19-0"), &from(">=1.19"));
    let on_a_vendors = repo.run("diff --kube-version 1.31 --cell default@1.31.0-eks-7f9249a").status;
    let verdict = repo.report("check --kube-version 1.31").json["summary"]["proof"].clone();
    assert_eq!(verdict, if on_a_vendors == 1 { "moved" } else { "unknown" });
    assert!(on_a_vendors == 1 || repo.sh("helm version --short").starts_with("v3"));
}

#[test]
fn one_shard_searches_and_the_shards_merge_to_the_same_report() {
    let both = |name: &str| {
        format!(
            "{}\n{}",
            only_when(".Values.a", &format!("nodeName: {name}")),
            only_when(".Values.b", &format!("schedulerName: {name}"))
        )
    };
    let repo = edited("{a: false, b: false}", &both("x"), &both("y"));
    repo.write("chart/ci/other-values.yaml", "other: 1").sh("git add chart/ci && git commit -qm case");
    let found = |shard| {
        failing(&repo.report(&format!("check --shard {shard}/2 --output json=../{shard}.json"))).len()
    };
    let mut found = [1, 2].map(found);
    found.sort_unstable();
    assert_eq!(found, [0, 2]);
    assert_eq!(repo.report("report ../1.json ../2.json").answer(), repo.report("check").answer());
}

#[test]
fn presets_empties_and_far_uses_of_a_variable_are_reached() {
    let preset = |pool: &str| {
        format!("nodeName: {{{{ get (dict \"small\" \"a\" \"large\" \"{pool}\") .Values.size }}}}")
    };
    let far = |name: &str| {
        let inner = only_when(".Values.a", &only_when(".Values.b", "nodeName: {{ $name }}"));
        format!("{{{{- $name := \"{name}\" }}}}\n{inner}")
    };
    let from = |minor: u32| {
        let asks =
            format!("{{{{- $ok := semverCompare \">=1.{minor}-0\" .Capabilities.KubeVersion.Version }}}}");
        format!("{asks}\n{}", only_when("$ok", "nodeName: a"))
    };
    let own_if = |test: &str| {
        format!(
            "tolerations: {{{{ if {test} }}}}{{{{ toJson .Values.web.tolerations }}}}{{{{ else }}}}{{{{ toJson .Values.tolerations }}}}{{{{ end }}}}"
        )
    };
    let merged = |by: &str| {
        format!(
            "nodeSelector: {{{{ {by} dict .Values.nodeSelector (dict \"kubernetes.io/os\" \"linux\") | toJson }}}}"
        )
    };
    let pinned = |condition: &str| only_when(condition, "nodeName: a");
    for (before, after, field) in [
        (preset("b"), preset("c"), "nodeName"),
        (far("a"), far("b"), "nodeName"),
        (from(27), from(28), "nodeName"),
        (own_if("hasKey .Values.web \"tolerations\""), own_if(".Values.web.tolerations"), "tolerations"),
        (
            pinned("dig \"enabled\" true .Values.web"),
            pinned(".Values.web.enabled | default true"),
            "nodeName",
        ),
        (pinned("gt (len .Values.zones) 2"), pinned("gt (len .Values.zones) 3"), "nodeName"),
        (merged("merge"), merged("mergeOverwrite"), "nodeSelector"),
    ] {
        let values =
            "{size: small, a: false, b: false, web: {}, tolerations: [], nodeSelector: {}, zones: []}";
        let report = edited(values, &before, &after).report("check");
        assert_eq!((report.status, failing(&report)), (1, vec![field.to_owned()]), "{after}");
    }
}

#[test]
fn a_default_or_a_move_in_a_component_that_is_off_is_reached() {
    let worker = |spec: &str| only_when(".Values.enabled", &pod(spec).replace("web", "worker"));
    let repo = edited("{worker: {enabled: false, priorityClassName: low}}", "", "");
    repo.write("chart/charts/worker/Chart.yaml", "{apiVersion: v2, name: worker, version: 1.0.0}");
    repo.write(
        "chart/charts/worker/templates/pod.yaml",
        worker("priorityClassName: {{ .Values.priorityClassName }}"),
    );
    repo.commit().edit("chart/values.yaml", "low", "high");
    assert_eq!(failing(&repo.report("check")), ["priorityClassName"]);

    let repo = edited("{enabled: false, tolerations: []}", "", "");
    repo.write(POD, format!("{}{}", pod(""), worker(TOLERATIONS).replace("apiVersion", "---\napiVersion")))
        .commit();
    repo.write(POD, pod("")).write("chart/templates/worker.yaml", worker(""));
    assert_eq!(failing(&repo.report("check")), ["tolerations"]);
}

#[test]
fn a_new_word_has_no_witness_but_a_list_that_loses_its_quotes_has() {
    let mode = |word: &str| only_when(&format!("eq .Values.mode \"{word}\""), &format!("nodeName: {word}"));
    let (old, new) = (mode("hard"), format!("{}\n{}", mode("hard"), mode("zone")));
    edited("{mode: soft}", &old, &new).report("check").expect(1, &[], &[UNPROVED]);
    let zones = |items: &str| {
        let term = format!("[{{matchExpressions: [{{key: zone, operator: In, values: {items} }}]}}]");
        format!(
            "{{{{- with .Values.zones }}}}\naffinity:\n  nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {term} }} }}\n{{{{- end }}}}"
        )
    };
    let report =
        edited("{zones: []}", &zones("[{{ range . }}{{ quote . }},{{ end }}]"), &zones("{{ toJson . }}"))
            .report("check");
    assert_eq!(report.json["changes"][0]["witness"], json!({"values": {"zones": [2]}}));
}
