//! A secret is hidden wherever it goes, and however it is spelled there.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

#[track_caller]
fn assert_hidden(repo: &Repo, args: &str, secret: &str) {
    let shown = repo.run(&format!("{args} --show-secrets --format json"));
    assert!(
        shown.stdout.contains(secret),
        "{args} would not show it anyway: {}{}",
        shown.stdout,
        shown.stderr
    );
    for format in ["text", "json", "markdown", "html", "sarif", "junit", "github"] {
        let ran = repo.run(&format!("{args} -vv --format {format}"));
        assert!(
            !format!("{}{}", ran.stdout, ran.stderr).contains(secret),
            "{args} as {format}: {}{}",
            ran.stdout,
            ran.stderr
        );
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
    assert_hidden(&repo, "diff --fail-on any", "Canary77");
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
    assert_hidden(&repo, "diff --fail-on any", "pw77x");
    assert_hidden(&repo, "diff --fail-on any", "CANARY");
    assert_hidden(&repo, "diff --fail-on any --set db.password=zz91y", "zz91y");
    repo.run("diff").expect(0, "plainly");
    repo.sh("chartproof accept --no-explore --fail-on any --reason new && chartproof diff --fail-on any");
    assert!(!repo.read("chart/chartproof.accepted.yaml").contains("pw77x"));
}

#[test]
fn helms_errors_do_not_quote_a_password() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ .Values.password }}");
    assert_hidden(&repo, "diff --set-string 'password=*Canary77'", "Canary77");
    repo.write("../broken.yaml", "password: *Canary88\n");
    assert_hidden(&repo, "diff -f ../broken.yaml", "Canary88");
}

#[test]
fn what_was_stored_with_a_password_in_plain_still_matches() {
    let repo = Repo::hello();
    repo.append(VALUES, "password: long-canary-password")
        .write("chartproof.yaml", "chart: chart\nsnapshots: snaps\nfail_on: any")
        .commit();
    repo.data("ConfigMap", "a: {{ .Values.password }}")
        .sh("chartproof snapshot update && chartproof accept --reason new");
    repo.sh("! grep -r canary snaps chartproof.accepted.yaml && grep -rl '<secret' snaps chartproof.accepted.yaml >../stored");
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
    for secret in ["wordy", "Canary77", "dXNlcjp3b3JkeQ", "Canary88"] {
        assert_hidden(&repo, "diff", secret);
    }
}
