//! A secret is hidden wherever it goes, and however it is spelled there.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

#[track_caller]
fn assert_hidden(repo: &Repo, args: &str, secrets: &[&str]) {
    let shown = repo.run(&format!("{args} --show-secrets --format json"));
    let others =
        ["json", "markdown", "html", "sarif", "junit", "github"].map(|name| format!("--output {name}=-"));
    let ran = repo.run(&format!("{args} -vv {}", others.join(" ")));
    let all = ran.stdout + &ran.stderr;
    assert!(all.contains("<testsuites"), "{args} printed no reports: {all}");
    for secret in secrets {
        assert!(
            shown.stdout.contains(secret),
            "{args} would not show {secret} anyway: {}{}",
            shown.stdout,
            shown.stderr
        );
        assert!(!all.contains(secret), "{args} shows {secret}: {all}");
    }
}

#[test]
fn a_secret_is_hidden_in_each_escaping() {
    let repo = Repo::hello();
    repo.append(VALUES, r#"login: "a b&c<'\"$/Canary77""#)
        .data("Secret", "a: {{ b64enc .Values.login }}")
        .commit();
    let forms = [
        "toJson",
        "toJson | toJson",
        "urlquery",
        "html",
        "js",
        "squote",
        "replace \"'\" \"'\\\\''\"",
        "replace \" \" \"%20\" | urlquery | replace \"%2520\" \"%20\"",
    ];
    let lines = Vec::from_iter(
        forms
            .iter()
            .enumerate()
            .map(|(number, form)| format!("k{number}: {{{{ .Values.login | {form} | quote }}}}")),
    );
    repo.data("ConfigMap", &lines.join("\n"));
    assert_hidden(&repo, "diff --fail-on any", &["Canary77"]);
}

#[test]
fn a_password_that_reaches_no_secret_is_hidden_even_if_it_is_short() {
    let repo = Repo::hello();
    repo.append(VALUES, "db: {password: pw77x, apiToken: long-canary-token, user: plainly}").commit();
    let command =
        "[run, '--login={{ .Values.db.user }}:{{ .Values.db.password }}', {{ upper .Values.db.apiToken }}]";
    repo.append(DEPLOYMENT, &format!("      initContainers: [{{name: a, image: a, command: {command}}}]"));
    repo.edit(DEPLOYMENT, "command: [run, ", "command: [run,\n        ").edit(
        DEPLOYMENT,
        "}}', {{ upper .Values.db.apiToken }}]}]",
        "}}',\n        {{ upper .Values.db.apiToken }}\n        ]}]",
    );
    assert_hidden(&repo, "diff --fail-on any", &["pw77x", "CANARY"]);
    assert_hidden(&repo, "diff --fail-on any --set db.password=zz91y", &["zz91y"]);
    repo.run("diff").expect(0, "plainly");
    repo.sh("chartproof accept --no-explore --fail-on any --reason new && chartproof diff --fail-on any");
    assert!(!repo.sh("cat chart/chartproof.accepted/*").contains("pw77x"));
}

#[test]
fn helms_errors_do_not_quote_a_password() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ .Values.password }}");
    assert_hidden(&repo, "diff --set-string 'password=*Canary77'", &["Canary77"]);
    repo.write("../broken.yaml", "password: *Canary88\n");
    assert_hidden(&repo, "diff -f ../broken.yaml", &["Canary88"]);
}

#[test]
fn what_was_stored_with_a_password_in_plain_still_matches() {
    let repo = Repo::hello();
    repo.append(VALUES, "password: long-canary-password")
        .write("chartproof.yaml", "chart: chart\nsnapshots: snaps\nfail_on: any")
        .commit();
    repo.data("ConfigMap", "a: {{ .Values.password }}")
        .sh("chartproof snapshot update && chartproof accept --reason new");
    repo.sh("! grep -r canary snaps chartproof.accepted && grep -rl '<secret' snaps chartproof.accepted >../stored");
    assert_eq!(repo.read("../stored").lines().count(), 2);
    repo.sh("xargs sed -i.old 's/<secret [0-9a-f]*>/long-canary-password/' <../stored && find . -name '*.old' -delete");
    repo.run("check").expect(0, "accepted");
}

#[test]
fn a_password_is_hidden_in_a_whole_map_in_base64_and_in_a_flag() {
    let repo = Repo::hello();
    repo.append(VALUES, "db: {password: {value: wordy}, apiKeys: [/Canary77]}").commit();
    let basic = "{{ printf \"user:%s\" .Values.db.password.value | b64enc }}";
    repo.data(
        "ConfigMap",
        &format!("a: {{{{ toJson .Values.db | quote }}}}\nb: {basic}\nc: run --token=Canary88"),
    );
    assert_hidden(&repo, "diff", &["wordy", "Canary77", "dXNlcjp3b3JkeQ", "Canary88"]);
}

#[test]
fn a_changed_default_that_is_a_password_is_hidden_even_if_it_is_a_number() {
    let repo = Repo::hello();
    repo.append(VALUES, "password: 81726354")
        .data("Secret", "a: {{ int .Values.password | toString | b64enc }}")
        .commit();
    assert_hidden(repo.edit(VALUES, "81726354", "99887766"), "diff", &["99887766"]);
}

#[test]
fn a_secret_is_told_by_its_place_in_a_text() {
    let repo = Repo::hello();
    let lines = [
        "url: postgres://app:Canary1@db/app",
        "header: 'Authorization: Bearer Canary2'",
        "script: login --user a --password Canary3 --fast",
        "pem: |\n  -----BEGIN RSA PRIVATE KEY-----\n  Canary4\n  -----END RSA PRIVATE KEY-----",
        "ini: |\n  user = a\n  password = long Canary5",
        "passwordAdmin: Canary6",
    ];
    repo.data("ConfigMap", &lines.join("\n").replace("Canary", "Canary-"));
    repo.edit(
        DEPLOYMENT,
        "          env:",
        "          args:\n            - --password\n            - wordy\n          env:",
    );
    for args in ["diff --details", "diff --raw"] {
        assert_hidden(&repo, args, &["Canary", "wordy"]);
    }
    repo.run("render").expect(0, "postgres://app:<redacted>@db/app");
}

#[test]
fn a_short_password_is_hidden_in_an_error_and_a_setting_in_a_command() {
    let repo = Repo::hello();
    repo.data("Secret", "a: {{ printf \"app:%s\" .Values.login | b64enc }}")
        .append(VALUES, "password: tiger")
        .commit();
    repo.append(DEPLOYMENT, "      nodeName: a");
    assert_hidden(&repo, "diff --set login=wordy", &["wordy"]);
    repo.append(DEPLOYMENT, "{{ fail (printf \"the password %s is too short\" .Values.password) }}");
    assert_hidden(&repo, "diff", &["tiger"]);
    assert_hidden(&repo, "diff --set password=Zq7", &["Zq7"]);
}

#[test]
fn a_secret_that_git_does_not_have_leaves_no_digest_in_a_snapshot() {
    let repo = Repo::hello();
    repo.data("Secret", "own: b3du\npin: {{ toString .Values.pin | b64enc }}");
    let checksum =
        "annotations: {sum: {{ include (print .Template.BasePath \"/Secret.yaml\") . | sha256sum | quote }}}";
    repo.edit(DEPLOYMENT, "-hello\n  labels:", &format!("-hello\n  {checksum}\n  labels:"));
    let matrix = "chart: chart\nsnapshots: snaps\nvalues: pin.yaml";
    repo.write("chartproof.yaml", matrix).write(".gitignore", "pin.yaml").commit();
    let stored = |pin: &str, flags: &str| {
        repo.write("pin.yaml", format!("pin: {pin}"))
            .sh(&format!("chartproof snapshot update {flags} >&2 && cat snaps/*"))
    };
    let first = stored("4711", "");
    assert!(first.contains("own: <secret ") && first.contains("pin: <secret>"), "{first}");
    assert_eq!(stored("1234", ""), first);
    // It still fits once the file is committed.
    repo.sh("git add -f pin.yaml && chartproof snapshot check");
    assert_eq!(stored("1234", "--set pin=9999"), first);
    assert_ne!(stored("1234", ""), first);
}

#[test]
fn a_name_made_from_a_secret_that_git_does_not_have_keeps_no_digest() {
    let repo = Repo::hello().with_tool("kustomize");
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  \
        - {name: c, image: 'i@sha256:0123456789abcdef', envFrom: [{secretRef: {name: db}}]}";
    repo.write("k/kustomization.yaml", "resources: [pod.yaml]\nsecretGenerator: [{name: db, envs: [.env]}]")
        .write("k/pod.yaml", pod)
        .write("matrix/k.yaml", "kustomize: ../k\nsnapshots: ../snaps/k")
        .write("matrix/c.yaml", "chart: ../chart\nsnapshots: ../snaps/c\nvalues: ../pin.yaml")
        .write(".gitignore", ".env\npin.yaml");
    let named = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: pin-{{ toString .Values.pin | sha256sum | trunc 8 }}";
    repo.write("chart/templates/named.yaml", named).commit();
    let stored = |pin: &str| {
        repo.write("k/.env", format!("PIN={pin}")).write("pin.yaml", format!("pin: {pin}"));
        repo.sh("chartproof snapshot update >&2 && chartproof snapshot check >&2 && cat snaps/*/*")
    };
    let first = stored("4711");
    assert_eq!(first.matches("name: db-<secret>").count(), 2, "{first}");
    assert!(first.contains("name: pin-<secret>") && first.contains("0123456789abcdef"), "{first}");
    assert_eq!(stored("1234"), first);
    repo.sh("git add -f pin.yaml k/.env && chartproof snapshot check");
}
