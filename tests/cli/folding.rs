//! The order of a report, what it folds, and what it says of accepting and of the chart's version.

use crate::harness::{DEPLOYMENT, PIN, Repo, VALUES};

/// Twelve workloads with a ConfigMap, a Role, a claim and a CRD. `extra` ends each pod spec.
fn write_shop(repo: &Repo, file: &str, is_new: bool, extra: &str) {
    let pick = |old: &'static str, new: &'static str| if is_new { new } else { old };
    let (tag, sum, label) =
        (pick("1.0", "2.0"), pick("a", "b").repeat(64), pick("", ", team: shop, tier: web"));
    let workload = |number: usize| {
        format!(
            "---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: w{number}, labels: {{app: w{label}}}}}, spec: {{replicas: {}, \
             template: {{metadata: {{annotations: {{checksum/config: {sum}}}}}, spec: {{containers: [{{name: c{number}, image: 'shop/i{}:{tag}'}}]{extra}}}}}}}}}\n",
            if is_new && number == 0 { 3 } else { 1 },
            number % 2
        )
    };
    let others = [
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: config}}, data: {{mode: {}}}}}", pick("slow", "fast")),
        format!("{{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {{name: own}}, rules: [{{verbs: [{}]}}]}}", pick("get", "delete")),
        format!("{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{resources: {{requests: {{storage: {}}}}}}}}}", pick("1Gi", "2Gi")),
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: a.shop.example}}, \
             spec: {{versions: [{{name: v1, schema: {{openAPIV3Schema: {{properties: {{a: {{type: string}}{}}}}}}}}}]}}}}",
            pick("", ", b: {type: string}, c: {type: string}")
        ),
        pick("", "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}").into(),
    ];
    repo.write(file, String::from_iter((0..12).map(workload)) + "---\n" + &others.join("\n---\n"));
}

fn shop(extra: &str) -> Repo {
    let repo = Repo::bare();
    write_shop(&repo, "a.yaml", false, "");
    write_shop(&repo, "b.yaml", true, extra);
    repo
}

#[test]
fn one_cause_is_one_entry_and_the_gravest_comes_first() {
    let repo = shop(", hostPID: true");
    insta::assert_snapshot!(repo.run("diff --from a.yaml --to b.yaml").expect(0, "").stable());
    let all = repo.sh("chartproof diff --from a.yaml --to b.yaml --details");
    assert!(all.contains("+ kind: NetworkPolicy"), "{all}");
    let changes = repo.report("diff --from a.yaml --to b.yaml").rows("changes", &["resource", "summary"]);
    assert!(changes.len() > 60 && changes.iter().all(|title| all.contains(&format!("  {title}\n"))), "{all}");
}

#[test]
fn what_fails_is_never_folded_away() {
    let repo = shop(", nodeSelector: {disk: ssd}");
    for format in ["text", "markdown"] {
        let printed =
            repo.run(&format!("diff --from a.yaml --to b.yaml --format {format}")).expect(1, "").stdout;
        assert_eq!(printed.matches("disk: ssd").count(), 1, "{printed}");
        assert!(
            (0..12)
                .all(|number| printed.replace('`', "").contains(&format!("Deployment/w{number} in b.yaml:"))),
            "{printed}"
        );
    }
    let strict = repo.run("diff --from a.yaml --to b.yaml --fail-on any").expect(1, "+ mode: fast").stdout;
    assert!(!strict.contains("--details") && strict.matches("Deployment/w11 ").count() == 5, "{strict}");
}

#[test]
fn markdown_opens_only_what_fails_and_splits_no_key() {
    let long = "x".repeat(63);
    let repo = shop(&format!(", nodeSelector: {{{long}.example/{long}: {long}}}"));
    let markdown =
        repo.run("diff --from a.yaml --to b.yaml --format markdown").expect(1, "| Access | 2 |").stdout;
    assert_eq!(
        Vec::from_iter(markdown.lines().filter(|line| line.contains("<details open>"))),
        ["<details open><summary>Scheduling changes (12)</summary>"]
    );
    assert!(markdown.contains(&format!("{long}.example/{long}: {long}\n")), "{markdown}");
}

#[test]
fn every_format_says_how_to_accept_and_then_why_it_was() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, PIN);
    let each_says = |status, text: &str| {
        for format in ["text", "json", "markdown", "github", "sarif", "junit", "html"] {
            repo.run(&format!("check --format {format}")).expect(status, text);
        }
    };
    each_says(1, "chartproof accept chart --base");
    let markdown = repo.run("check --format markdown").stdout;
    let mut blocks = markdown.split("```sh\n").filter_map(|block| block.split("```").next());
    repo.sh(&blocks
        .find(|block| block.starts_with("chartproof accept"))
        .unwrap()
        .replace("WHY", "one node only"));
    each_says(0, "one node only");
}

#[test]
fn what_the_baseline_has_too_and_the_gaps_are_a_count() {
    let repo = Repo::hello();
    repo.write("chart/templates/own.yaml", "{apiVersion: shop.example/v1, kind: Till, metadata: {name: a}}")
        .commit();
    let brief = repo.run("check").expect(0, "Not shown: 1 preexisting warning, 1 unchecked point").stdout;
    assert!(!brief.contains("Till"), "{brief}");
    repo.run("check --details")
        .expect(0, "missing-schema Till/a (preexisting)")
        .expect(0, "kinds with no schema");
}

#[test]
fn the_version_is_advised_on_and_fails_nothing() {
    let removal = "rm chart/templates/job.yaml";
    let addition = "echo '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}' >chart/templates/a.yaml";
    for (old, new, edit, said) in [
        (
            "1.2.0",
            "1.2.1",
            addition,
            "1.2.0 -> 1.2.1 is a patch bump; a minor one would fit, since ConfigMap/a is added",
        ),
        ("1.2.0", "1.3.0", addition, "is a minor bump, which is enough"),
        ("1.2.0", "1.3.0", removal, "a major one would fit, since Job/once is removed"),
        ("0.2.0", "0.3.0", removal, "is a minor bump, which is enough"),
        ("1.2.0", "1.2.0", addition, "1.2.0 is not raised; it needs a minor bump"),
    ] {
        let repo = Repo::hello();
        repo.write("chart/templates/job.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {containers: [{name: a}]}}}}");
        repo.edit("chart/Chart.yaml", "0.1.0", old).commit().edit("chart/Chart.yaml", old, new).sh(edit);
        repo.run("diff").expect(0, said);
    }
    let repo = Repo::hello();
    repo.edit("chart/Chart.yaml", "0.1.0", "0.0.0-dev").commit().edit(VALUES, "Hello", "Hi");
    assert!(!repo.sh("chartproof diff").contains("bump"));
}

#[test]
fn different_values_are_never_one_entry() {
    let repo = Repo::bare();
    let manifests = |verbs: [&str; 3], level: &str, commit: &str| {
        let rules = verbs
            .iter()
            .enumerate()
            .map(|(number, verb)| format!("{{resources: [r{number}], verbs: [list, {verb}]}}"));
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: a}}, rules: [{}]}}\n---\n\
             {{apiVersion: v1, kind: Namespace, metadata: {{name: a, labels: {{team: {level}, pod-security.kubernetes.io/enforce: {level}}}, annotations: {{commit: {}}}}}}}",
            Vec::from_iter(rules).join(", "),
            commit.repeat(40)
        )
    };
    repo.write("a.yaml", manifests(["get"; 3], "restricted", "a"))
        .write("b.yaml", manifests(["watch", "patch", "escalate"], "privileged", "b"));
    let printed =
        repo.run("diff --from a.yaml --to b.yaml").expect(0, "Access (4)").expect(0, "escalate").stdout;
    assert!(
        printed.contains("enforce: restricted -> privileged") && !printed.contains("restart"),
        "{printed}"
    );
}

#[test]
fn the_lines_that_a_witness_reaches_show_no_secret() {
    let repo = Repo::hello();
    let when = |text: &str| format!("{{{{- if .Values.auth }}}}\n{text}\n{{{{- end }}}}\n");
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  one: hunter2-first\n  two: hunter2-old";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n    - name: a\n      image: old\n      env:\n        - name: DB_PASSWORD\n          value: hunter2-third";
    repo.append(VALUES, "auth: false")
        .write("chart/templates/a.yaml", when(secret))
        .write("chart/templates/b.yaml", when(pod))
        .commit();
    repo.edit("chart/templates/a.yaml", "old", "new").edit("chart/templates/b.yaml", "old", "new");
    let report = repo.report("check").mentions("image: new").mentions("Secret/a");
    assert!(!report.json.to_string().contains("hunter2"), "{}", report.json);
}
