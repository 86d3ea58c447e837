//! Shortcuts save renders and change no answer. Time itself is for `make bench`.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

/// Ways for a template to branch on the version, with `N` for a minor version.
const CONDITIONS: [&str; 7] = [
    r#"semverCompare ">=1.N-0" .Capabilities.KubeVersion.Version"#,
    r#"semverCompare "~1.N" (include "version" .)"#,
    r#"lt (int .Capabilities.KubeVersion.Minor) N"#,
    r#"eq .Capabilities.KubeVersion.Minor "N""#,
    r#"contains "N" (toJson .Capabilities.KubeVersion)"#,
    r#".Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy""#,
    r#"eq "true" (tpl .Values.test .)"#,
];

#[test]
fn shortcuts_change_no_answer() {
    let mut rng = fastrand::Rng::with_seed(7);
    for condition in CONDITIONS {
        let repo = Repo::hello();
        repo.write(
            "chart/templates/_v.tpl",
            r#"{{ define "version" }}{{ default .Capabilities.KubeVersion.Version .Values.v }}{{ end }}"#,
        );
        repo.append(VALUES, "test: '{{ semverCompare \">1.30\" .Capabilities.KubeVersion.Version }}'");
        if rng.bool() {
            repo.data("Secret", "a: {{ randAlphaNum 16 | b64enc }}");
        }
        let condition = condition.replace('N', &rng.u8(30..=31).to_string());
        repo.commit().append(
            DEPLOYMENT,
            &format!("      {{{{- if {condition} }}}}\n      nodeName: a\n      {{{{- end }}}}"),
        );
        let answer = |flags: &str| repo.report(&format!("diff --kube-version 1.29..1.31 {flags}")).answer();
        let slow = answer("--exhaustive --no-cache");
        assert!((1..3).contains(&slow["changes"][0]["cells"].as_array().unwrap().len()), "{condition}");
        assert_eq!(answer(&format!("-j {}", rng.u8(1..5))), slow, "{condition}");
        assert_eq!(answer(""), slow, "{condition}, cached");
    }
}

#[test]
fn helm_renders_only_the_baselines_that_do_something_new() {
    const EXTRA: &str = "chart/templates/extra.yaml";
    let config = |name: &str, lines: &str| {
        format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  a: b\n{lines}\n")
    };
    let big = "{{- if gt (int .Values.size) 2 }}\n  big: 'yes'\n{{- end }}";
    let unreadable =
        "{{- if eq (int .Values.size) 4 }}\n---\n{kind: A, metadata: {name: a, annotations: 1}}\n{{- end }}";
    // Each with the renders of the baseline that helm must make, of four.
    let edits = [
        (config("a", ""), config("a", "  size: '{{ .Values.size }}'"), 4),
        (config("a", ""), config("a", "  more: c"), 1),
        (config("a", big), config("a", ""), 2),
        (config("a", ""), config("a", "") + &config("b", ""), 1),
        (config("a", "") + &config("b", ""), config("b", ""), 4),
        (config("a", unreadable), config("a", ""), 2),
        (config("a", "  r: {{ randAlpha 9 }}"), config("a", "  r: {{ randAlpha 9 }}\n  more: c"), 4),
    ];
    let repo = Repo::hello();
    let cases = [1, 2, 3, 4].map(|size| format!("{{name: c{size}, set: {{size: {size}}}}}")).join(", ");
    repo.write("chartproof.yaml", format!("{{chart: chart, kube_versions: ['1.31'], cases: [{cases}]}}"));
    repo.data("Secret", "a: {{ toString .Values.size | b64enc }}");
    for (number, (before, after, by_helm)) in (1..).zip(edits) {
        repo.write(EXTRA, before).commit().write(EXTRA, &after);
        repo.edit(
            "chart/Chart.yaml",
            &format!("version: 0.{number}.0"),
            &format!("version: 0.{}.0", number + 1),
        );
        assert_eq!(repo.report("diff --no-cache --cell 'c*'").count("helm_runs"), 4 + by_helm, "{after}");
    }
    repo.write("chart/values.schema.json", r#"{"required": ["token"]}"#)
        .commit()
        .sh("rm chart/values.schema.json");
    repo.run("diff").expect(0, "4 cells not compared");
}

/// Documents whose text, place or validity in helm's output depends on their neighbours. `N` is a name.
const DOCUMENTS: [&str; 10] = [
    "",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: N}\ndata:\n  a: |+\n    x\n\n\n",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: N}\ndata:\n  a: |+\n    x\n",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: N}\ndata:\n  a: |\n    x  \n",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: N}\ndata: {a: '{{ .Chart.AppVersion }}'}\n",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: N}\ndata: {a: '{{ randInt 1 3 }}'}\n",
    "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]\n",
    "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: N, annotations: {helm.sh/hook: test}}\n",
    "apiVersion: v1\nkind: Service\nmetadata: {name: N}\nspec: {clusterIP: None}\n",
    "{{- if eq (int .Values.size) 3 }}\napiVersion: v1\nkind: Secret\nmetadata: {name: N, annotations: 1}\n{{- end }}\n",
];

#[test]
fn no_spared_baseline_changes_an_answer() {
    let seed = std::env::var("CHARTPROOF_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (repo, mut rng) = (Repo::bare(), fastrand::Rng::with_seed(seed));
    let mut heads = Vec::new();
    for chart in 0..12 {
        let about = |version| format!("{{apiVersion: v2, name: c, version: 1.0.0, appVersion: '{version}'}}");
        repo.write(&format!("all/c{chart}/Chart.yaml"), about(1));
        repo.write(&format!("all/c{chart}/templates/size.yaml"), "# {{ .Values.size }}");
        heads.push((format!("all/c{chart}/Chart.yaml"), about(2)));
        for name in ["a", "b"] {
            let mut document = |name| {
                // Most of the others keep a baseline from being spared, and the first chart's must be.
                let is_plain = chart == 0 || rng.u8(..3) > 0;
                DOCUMENTS[if is_plain { 4 } else { rng.usize(..DOCUMENTS.len()) }]
                    .replace("name: N", &format!("name: {name}"))
            };
            let (first, file) = (document(name), format!("all/c{chart}/templates/{name}.yaml"));
            let [base, head] =
                [0, 1].map(|_| format!("{first}---\n{}", document(if name == "a" { "c" } else { "d" })));
            repo.write(&file, base);
            heads.extend((name == "a" || chart % 2 == 0).then_some((file, head)));
        }
    }
    let cases = [1, 2, 3].map(|size| format!("{{name: c{size}, set: {{size: {size}}}}}")).join(", ");
    repo.write("chartproof.yaml", format!("{{charts: all, kube_versions: ['1.31'], cases: [{cases}]}}"))
        .commit();
    heads.iter().for_each(|(file, text)| _ = repo.write(file, text));
    let diff = |flags: &str| format!("diff --cell 'c*' {flags}");
    let log = repo.run(&diff("-v")).stderr;
    assert!(log.contains("is made from the render of its head"), "no baseline was spared: {log}");
    assert_eq!(repo.report(&diff("")).answer(), repo.report(&diff("--exhaustive")).answer());
}

#[test]
fn an_abridged_chart_gives_helms_own_output() {
    let large = |kind: &str, name: &str| {
        let lines = String::from_iter((0..1500).map(|line| format!("  k{line}: {}\n", "x".repeat(40))));
        format!("---\napiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n{lines}")
    };
    let repo = Repo::hello();
    let of_subchart = r#"include "hello/charts/sub/templates/g.yaml" .Subcharts.sub | sha1sum"#;
    let templates = [
        // Small documents, one that helm sorts elsewhere, and a last one whose end is part of a value.
        ("a", large("Zebra", "a") + "---\n# nothing\n" + &large("Ant", "b") + "  end: |+\n    x\n\n\n"),
        ("by-value", large("Zebra", "c{{ if gt (int .Values.size) 2 }}c{{ end }}")),
        ("included", large("Zebra", "d")),
        (
            "sum",
            "kind: A\nsum: {{ include (print .Template.BasePath \"/included.yaml\") . | sha1sum }}".into(),
        ),
        (
            "sum-later",
            format!("kind: C\n{{{{ if eq (int .Values.size) 2 }}}}sum: {{{{ {of_subchart} }}}}{{{{ end }}}}"),
        ),
        ("writes", "{{- $_ := set .Values \"written\" 1 }}\n".to_owned() + &large("Zebra", "e")),
        (
            "reads",
            "kind: B\nsaw: {{ .Values.written }}{{ if eq (int .Values.size) 4 }}{{ fail \"no\" }}{{ end }}"
                .into(),
        ),
        ("hook", large("Zebra", "f\n  annotations: {helm.sh/hook: test}")),
    ];
    templates.iter().for_each(|(name, text)| _ = repo.write(&format!("chart/templates/{name}.yaml"), text));
    repo.write("sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
        .write("sub/templates/g.yaml", large("Zebra", "g"))
        .sh("helm package sub --destination chart/charts");
    // Helm prints these in the order of their archive, which is not that of the alphabet.
    repo.write("other/Chart.yaml", "{apiVersion: v2, name: other, version: 1.0.0}")
        .write("other/crds/a/b.yaml", "kind: D")
        .write("other/crds/a-b.yaml", "kind: E")
        .write("other/templates/h.yaml", large("Zebra", "h"))
        .sh("helm package other --destination chart/charts");
    let cases = [1, 2, 3, 4].map(|size| format!("{{name: c{size}, set: {{size: {size}}}}}")).join(", ");
    repo.write("chartproof.yaml", format!("{{chart: chart, kube_versions: ['1.31'], cases: [{cases}]}}"));

    // What is cached is helm's output as it was restored.
    let outputs = |flags: &str| {
        let log = repo.run(&format!("check --no-base -j 1 -v {flags}")).expect(1, "error").stderr;
        let sums =
            "for entry in $(grep -l Zebra ../cache/entries/*); do tail -c +33 $entry | cksum; done | sort -u";
        (log.contains("an abridged copy"), repo.sh(&format!("{sums}; rm -r ../cache")))
    };
    let (quick, slow) = (outputs(""), outputs("--exhaustive"));
    assert_eq!((quick.0, slow.0, quick.1.lines().count()), (true, false, 3));
    assert_eq!(quick.1, slow.1);
}

#[test]
fn a_proof_from_the_cache_is_the_same_and_heeds_the_gate() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      nodeName: a").commit();
    repo.edit(
        DEPLOYMENT,
        "nodeName: a",
        "nodeName: {{ if eq (sha1sum .Release.Name) \"0\" }}b{{ else }}a{{ end }}",
    );
    assert_eq!(repo.report("check --fail-on capacity").status, 0);
    let cold = repo.report("check").finds(&["error unproved Deployment/test-hello"]).answer();
    repo.run("check -v").expect(1, "from the cache: the proof");
    assert_eq!(repo.report("check").answer(), cold);
    repo.sh("chartproof accept --reason 'no name has that sum' && chartproof check --no-cache");
}

#[test]
fn only_what_changed_is_rendered_again() {
    let repo = Repo::hello();
    let runs = || repo.report("diff --kube-version 1.25..1.37").count("helm_runs");
    assert_eq!([runs(), runs()], [1, 0]);
    repo.append(DEPLOYMENT, "      hostname: a");
    assert_eq!(runs(), 1);

    repo.sh("for entry in ../cache/entries/*; do echo damage >>$entry; done");
    assert_eq!(runs(), 2);
    assert_eq!(repo.sh("find ../cache/entries -perm -004 -o -perm -040"), "");
    repo.run("cache").expect(0, "2 entries");
    repo.sh("chartproof cache clear; CHARTPROOF_CACHE_MB=0 chartproof diff");
    repo.run("cache").expect(0, "0 entries");
}

#[test]
fn merged_shards_give_the_whole_report() {
    let repo = Repo::examples();
    repo.edit("examples/hello/values.yaml", "tolerations: []", "tolerations: [{operator: Exists}]");
    repo.edit(
        "examples/metrics/templates/deployment.yaml",
        "name: exporter",
        "name: exporter\n          wrong: 1",
    );
    let check = "check --cell 'default*@1.2[567]' --cell 'pinned*' --cell 'bad*'";
    let whole = repo.report(check).answer();
    (1..=3).for_each(|shard| {
        drop(repo.run(&format!("{check} --shard {shard}/3 --output json=../{shard}.json")))
    });
    assert_eq!(repo.report("report ../3.json ../1.json ../2.json").answer(), whole);
    repo.run("report ../1.json ../3.json").expect(2, "missing shard 2/3");
    repo.run(&format!("{check} --shard 99/99")).expect(0, "no cells");
}

#[test]
fn changed_follows_dependencies_and_values_files() {
    let repo = Repo::examples();
    repo.run("check --changed").expect(0, "no chart changed");
    for file in [
        "examples/metrics/values.yaml",
        "matrix/values/pinned.yaml",
        "examples/streamer/ci/large-values.yaml",
    ] {
        repo.append(file, "# a comment");
        let listed = repo.sh("chartproof list --changed; git checkout -q .");
        assert!(listed.contains("bad-toleration") && !listed.contains("pinned@"), "{file}: {listed}");
    }
}

#[test]
fn versions_do_not_share_a_render_where_text_outside_the_templates_tells_them_apart() {
    let by_version = "{{ semverCompare \">=1.31-0\" .Capabilities.KubeVersion.Version }}";
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ tpl (.Files.Get \"a.gotmpl\") . | quote }}")
        .write("chart/a.gotmpl", "false")
        .commit();
    let report = repo.write("chart/a.gotmpl", by_version).report("diff --kube-version 1.30,1.31");
    assert_eq!(report.rows("changes", &["cells"]), [r#"["default@1.31"]"#]);
}

#[test]
fn the_log_says_what_ran_and_why_and_keeps_settings_to_itself() {
    let repo = Repo::hello();
    repo.data("Secret", "a: {{ randAlphaNum 16 | b64enc }}");
    let log =
        |flag: &str| repo.run(&format!("diff --kube-version 1.30,1.31 --set token=hunter2 {flag}")).stderr;
    let cold = log("-v");
    for said in [" ms: helm template test ", " ms: git ", "default@1.31 shares the renders of default@1.30"] {
        assert!(cold.contains(said), "no `{said}` in {cold}");
    }
    assert!(!cold.contains("hunter2") && !cold.contains("checked changes"), "{cold}");
    let warm = log("-vv");
    assert!(warm.contains("from the cache: render 1 of chart") && warm.contains("checked changes"), "{warm}");
    assert!(!warm.contains("helm template"), "{warm}");
    assert_eq!(log(""), "");
}
