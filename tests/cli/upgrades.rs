//! Upgrades that the API server refuses.

use serde_json::Value;

use crate::harness::{DEPLOYMENT, Repo};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Refused,
    /// On the cluster's state.
    Depends,
    Accepted,
}

/// One upgrade of `immutable-rules.yaml`.
pub struct Example {
    pub name: String,
    pub before: String,
    pub after: String,
    /// False if the example before it, which is refused, leaves the same resource installed.
    pub before_is_new: bool,
    fate: Fate,
}

pub fn examples() -> Vec<Example> {
    let groups: Vec<Value> = serde_yaml::from_str(include_str!("../data/immutable-rules.yaml")).unwrap();
    let mut examples = Vec::new();
    for group in &groups {
        for (list, fates) in
            [("examples", &[Fate::Refused, Fate::Accepted][..]), ("depends", &[Fate::Depends])]
        {
            for fillings in group[list].as_array().into_iter().flatten() {
                let name = format!("n{}", examples.len());
                let manifest = |index: usize| {
                    let text = group["manifest"]
                        .as_str()
                        .unwrap()
                        .replace("HOLE", fillings[index].as_str().unwrap());
                    // After a first line, kubectl's reader takes flow style for YAML and not for JSON.
                    format!("# {name}\n{}", text.replace("NAME", &name))
                };
                examples.extend(fates.iter().enumerate().map(|(index, &fate)| Example {
                    name: name.clone(),
                    before: manifest(0),
                    after: manifest(index + 1),
                    before_is_new: index == 0,
                    fate,
                }));
            }
        }
    }
    examples
}

/// What chartproof says of each upgrade.
pub fn predictions(examples: &[Example], version: &str) -> Vec<Fate> {
    let repo = Repo::bare();
    for example in examples {
        let (round, name) = (example.before_is_new, &example.name);
        repo.write(&format!("{round}/a/{name}.yaml"), &example.before)
            .write(&format!("{round}/b/{name}.yaml"), &example.after);
    }
    let rows = [false, true].map(|round| {
        let report = repo.report(&format!("diff --from {round}/a --to {round}/b --kube-version {version}"));
        report.rows("findings", &["template", "severity", "rule"])
    });
    let fate = |example: &Example| {
        let has = |severity: &str| {
            let wanted = format!("/{}.yaml {severity} immutable", example.name);
            rows[usize::from(example.before_is_new)].iter().any(|row| row.ends_with(&wanted))
        };
        match (has("error"), has("warning")) {
            (true, _) => Fate::Refused,
            (_, true) => Fate::Depends,
            _ => Fate::Accepted,
        }
    };
    examples.iter().map(fate).collect()
}

#[test]
fn each_fixed_field_refuses_its_example_and_accepts_its_twin() {
    let examples = examples();
    let judged = examples.iter().zip(predictions(&examples, "1.34"));
    let wrong = judged.filter(|(example, fate)| example.fate != *fate);
    assert_eq!(
        wrong.map(|(example, fate)| format!("{fate:?}: {}", example.after)).collect::<Vec<_>>(),
        [""; 0]
    );
}

#[test]
fn the_recorded_verdicts_on_upgrades_are_reproduced() {
    let repo = Repo::bare();
    for case in serde_json::from_str::<Vec<Value>>(include_str!("../data/upgrades.json")).unwrap() {
        repo.write("a.json", case["before"].to_string()).write("b.json", case["after"].to_string());
        let found = repo.report("diff --from a.json --to b.json").rows("findings", &["severity", "rule"]);
        let expected = if case["id"].as_str().unwrap().contains("grows") {
            "warning immutable"
        } else {
            "error immutable"
        };
        assert_eq!(found, Vec::from_iter((case["accepted"] == false).then_some(expected)), "{}", case["id"]);
    }
}

#[test]
fn a_version_in_a_selector_breaks_the_upgrade_unless_accepted() {
    let repo = Repo::hello();
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME}, spec: {template: {spec: \
        {restartPolicy: Never, containers: [{name: a, image: 'a:{{ .Chart.Version }}'}]}}}}";
    let hook = job.replace("NAME", "hook, annotations: {helm.sh/hook: post-upgrade}");
    repo.write(
        "chart/templates/jobs.yaml",
        format!(
            "{hook}\n{{{{ if .Release.IsInstall }}}}\n---\n{}\n{{{{ end }}}}",
            job.replace("NAME", "once")
        ),
    );
    repo.edit(DEPLOYMENT, "app: hello", "app: hello-{{ .Chart.Version }}").commit().edit(
        "chart/Chart.yaml",
        "0.1.0",
        "0.2.0",
    );
    repo.write("chartproof.yaml", "{chart: chart, upgrade: false, wiring: false}");
    let report = repo.report("diff");
    assert_eq!(
        (report.status, report.rows("findings", &["rule", "resource", "path"])),
        (1, vec!["immutable Deployment/test-hello spec.selector".into()])
    );
    repo.sh("chartproof accept --reason 'a major version' && chartproof diff");
    repo.edit("chart/Chart.yaml", "0.2.0", "0.3.0").run("diff").expect(1, "immutable");
}

#[test]
fn only_a_resource_that_is_named_after_the_revision_is_never_updated() {
    for (name, expected) in
        [("a-{{ .Release.Revision }}", None), ("a-{{ $revision }}", Some("warning")), ("a-2", Some("error"))]
    {
        let repo = Repo::hello();
        let spec = "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: old}]}}}";
        let job = format!("apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: {name}\n{spec}");
        repo.write("chart/templates/job.yaml", format!("{{{{ $revision := .Release.Revision }}}}\n{job}"));
        repo.commit().edit("chart/templates/job.yaml", "old", "new");
        let report = repo.report("diff").mentions(".Release.Revision");
        assert_eq!(report.rows("findings", &["severity"]), Vec::from_iter(expected), "{name}");
    }
    let repo = Repo::hello();
    repo.edit(DEPLOYMENT, "-hello", "-hello-v1").append(DEPLOYMENT, "# {{ .Release.Revision }}").commit();
    repo.edit(DEPLOYMENT, "app: hello", "app: other").run("diff").expect(1, "spec.selector cannot change");
}

#[test]
fn what_the_server_gave_a_job_or_a_pod_is_no_change_from_its_manifest() {
    let repo = Repo::bare();
    let pod = "containers: [{name: a, image: a}]";
    let tolerated =
        "{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}";
    let both = |metadata: &str, job: &str, more: &str| {
        let object = |kind: &str, spec: String| {
            format!("---\n{{{kind}, metadata: {{name: a, {metadata}}}, spec: {{{spec}}}}}\n")
        };
        object("apiVersion: batch/v1, kind: Job", format!("template: {{spec: {{{pod}}}}}, {job}"))
            + &object("apiVersion: v1, kind: Pod", format!("{pod}, {more}"))
    };
    let given = format!("priority: 0, preemptionPolicy: PreemptLowerPriority, tolerations: [{tolerated}]");
    repo.write("written.yaml", both("", "", ""))
        .write("dump.yaml", both("uid: u", "selector: {matchLabels: {controller-uid: u}}", &given));
    repo.report("diff --from dump.yaml --to written.yaml").expect(0, &[], &[]);
}

#[test]
fn notes_that_refuse_an_upgrade_fail_the_run() {
    let repo = Repo::hello();
    repo.write("chart/templates/NOTES.txt", "{{ if .Release.IsUpgrade }}{{ fail \"never\" }}{{ end }}");
    repo.run("diff --output json=../r.json").expect(1, "an upgrade fails to render");
    // A report of format 1 has no `refuses`, and its finding can be accepted all the same.
    repo.sh(r#"grep -q '"refuses": "upgrade",' ../r.json && grep -v refuses ../r.json >../old.json"#);
    repo.run("report ../old.json").expect(1, "chartproof accept");
}

#[test]
fn a_hook_that_only_argo_cd_knows_is_an_ordinary_job_to_helm() {
    let job = |image| {
        let pod = format!("{{spec: {{restartPolicy: Never, containers: [{{name: a, image: {image}}}]}}}}");
        let metadata = "{name: once, annotations: {argocd.argoproj.io/hook: PreSync}}";
        format!("{{apiVersion: batch/v1, kind: Job, metadata: {metadata}, spec: {{template: {pod}}}}}")
    };
    let repo = Repo::hello();
    repo.write("chart/templates/job.yaml", job("a")).commit().write("chart/templates/job.yaml", job("b"));
    repo.report("diff").finds(&["warning immutable Job/once"]).mentions("unless Argo CD deploys it");
}
