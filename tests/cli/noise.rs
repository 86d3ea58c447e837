//! Random values, the clock and secrets.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const CONFIG: &str = "chart/templates/ConfigMap.yaml";
const SECRET: &str = "chart/templates/Secret.yaml";

#[test]
fn random_values_are_no_change_and_hide_none_beside_them() {
    let repo = Repo::examples();
    let check = "diff examples/streamer --cell 'secure-values+pinning=unset@1.31'";
    let template = "examples/streamer/templates/console-secret.yaml";
    repo.append(template, "{{/* a comment */}}")
        .report(check)
        .expect(0, &[], &[])
        .mentions("checksum/secret");
    repo.edit(template, "gateway:7000", "gateway:7001").report(check).expect(
        0,
        &["other modified data.url"],
        &[],
    );
    repo.run(&format!("{check} --show-secrets --details")).expect(0, "admin:<random>@test-gateway:7001");
}

#[test]
fn luck_is_no_change() {
    let repo = Repo::hello();
    let lines = [
        "keys: {{ dict \"a\" 1 \"b\" 2 \"c\" 3 | keys | join \",\" }}",
        "second: {{ now | unixEpoch | quote }}",
        "day: {{ now | date \"Jan 2\" }}",
    ];
    repo.data("ConfigMap", &lines.join("\n")).commit().append(CONFIG, "# a comment");
    repo.report("diff").expect(0, &[], &[]).mentions("data.day");
    repo.edit(CONFIG, "\"c\" 3", "\"d\" 3").report("diff").expect(0, &["other modified data.keys"], &[]);
}

#[test]
fn a_generated_value_that_became_fixed_is_a_change() {
    let repo = Repo::hello();
    repo.data("Secret", "a: {{ randAlphaNum 16 | b64enc }}").commit().edit(
        SECRET,
        "randAlphaNum 16",
        "\"hunter2\"",
    );
    repo.report("diff").expect(0, &["other modified data.a"], &[]);
}

#[test]
fn a_scheduling_field_that_varies_is_an_error() {
    for varying in ["randAlpha 8", "now | unixEpoch | quote"] {
        let repo = Repo::hello();
        repo.append(DEPLOYMENT, &format!("      nodeSelector:\n        a: {{{{ {varying} }}}}")).commit();
        repo.report("diff").expect(1, &[], &["error unstable Deployment/test-hello"]);
    }
}

#[test]
fn secrets_stay_out_of_every_output() {
    let repo = Repo::hello();
    repo.data("Secret", "long: {{ .Values.greeting | b64enc }}\nshort: {{ \"hello\" | b64enc }}")
        .edit(VALUES, "Hello", "old-correct-horse")
        .commit();
    repo.edit(VALUES, "old-", "new-");
    let env = "other modified spec.template.spec.containers[name=web].env[name=GREETING].value";
    repo.report("diff").expect(0, &[env, "other modified data.long"], &[]).mentions("Deployment/test-hello");
    let mut outputs =
        ["diff", "diff --raw", "diff --format json", "render"].map(|args| repo.run(args).stdout).to_vec();
    repo.run("diff --show-secrets").expect(0, "new-correct-horse");
    repo.append(DEPLOYMENT, "{{ fail (print .Values.greeting .Values.password) }}");
    outputs.push(
        repo.run("diff --set greeting=old-correct-horse,x=y --set password=a-correct-horse")
            .expect(1, "<redacted>")
            .stdout,
    );
    for output in outputs {
        assert!(
            !["correct-horse", "Y29ycmVjdC", "LWNvcnJlY3Qt", "aGVsbG8"]
                .iter()
                .any(|secret| output.contains(secret)),
            "{output}"
        );
    }
}

#[test]
fn the_matrix_masks_and_ignores_the_rest() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: build 17 of one").commit().edit(CONFIG, "17", "18").edit(
        VALUES,
        "replicas: 2",
        "replicas: 3",
    );
    repo.write(
        "chartproof.yaml",
        "chart: chart\nmask: {select: {kind: ConfigMap}, pattern: 'build \\d+'}\nignore: spec.replicas",
    );
    assert_eq!(
        repo.report("diff").expect(0, &[], &[]).rows("masked", &["path", "reason"]),
        ["data.a matrix", "spec.replicas matrix"]
    );
    repo.edit(CONFIG, "one", "two").report("diff").expect(0, &["other modified data.a"], &[]);
}

#[test]
fn a_secret_is_hidden_when_it_is_indented_or_escaped() {
    let repo = Repo::hello();
    repo.data("Secret", "a: {{ .Values.greeting | b64enc }}").commit();
    repo.data(
        "ConfigMap",
        "a: |\n  nested:{{ .Values.greeting | nindent 6 }}\nb: {{ urlquery .Values.greeting }}",
    );
    for args in ["diff --raw", "diff --format json", "render"] {
        let shown = repo
            .run(&format!("{args} --set \"greeting=user=admin\npass=it's/a-horse\""))
            .expect(0, "<redacted>")
            .stdout;
        assert!(!shown.contains("horse"), "{shown}");
    }
}
