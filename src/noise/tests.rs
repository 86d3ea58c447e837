//! Which texts are secrets, and where they are hidden.

use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::manifest::{Reader, yaml};

const LONG: &str = "correct-horse";

fn resource(text: &str) -> Resource {
    Resource::new(yaml::parse_one(text).unwrap(), "templates/the-login.yaml")
}

fn collected(add: impl FnOnce(&mut SecretCollector)) -> Secrets {
    let mut collector = SecretCollector::default();
    add(&mut collector);
    collector.finish()
}

fn of_values(values: Value) -> Secrets {
    collected(|collector| collector.add_values(&values))
}

fn of_secret(fields: &str) -> Secrets {
    collected(|collector| {
        collector.add(&resource(&format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: the-long-name}}, {fields}}}"
        )))
    })
}

fn hides(secrets: &Secrets, text: &str) -> bool {
    secrets.hide_in_text(&format!("a {text} b"), &redacted) == "a <redacted> b"
}

#[test]
fn a_secret_is_told_by_its_key_and_not_where_it_only_refers_to_one() {
    let found = |text: &str| {
        let all = named_secrets(&FieldPath::default(), &yaml::parse_one(text).unwrap());
        Vec::from_iter(all.into_iter().map(|(key, text)| format!("{key}={text}"))).join(" ")
    };
    for (text, secrets) in [
        ("{password: abcd, token: abc, user: abcd, apiKey: 1234}", "apiKey=1234 password=abcd"),
        ("{existingSecret: abcd, imagePullSecret: abcd}", ""),
        ("{env: [{name: DB_PASS, value: abcd}], token: {value: efgh}}", "DB_PASS=abcd token=efgh"),
        ("{passwords: {admin: abcd, secretName: efgh}}", "passwords=abcd"),
        (
            "{args: [--db-password, abcd, --mode, fast], passwordAdmin: efgh, passwordKey: ijkl}",
            "db-password=abcd passwordAdmin=efgh",
        ),
        ("{password: /run/secrets/db, token: $(TOKEN), secret: '{{ .a }}', apiKey: 'true'}", ""),
        ("{password: /abcd, token: /aB/cd, secret: ab/cd}", "password=/abcd secret=ab/cd token=/aB/cd"),
    ] {
        assert_eq!(found(text), secrets);
    }
}

#[test]
fn a_secret_recurs_only_if_it_is_too_long_to_be_a_word() {
    let secrets = of_secret(
        "stringData: {a: twelve-chars, b: eleven-char, c: abc1234, password: xyz1234, token: abcdefg, pwd: ab1234, apiKey: '1234567'}",
    );
    for (text, is_hidden) in [("twelve-chars", true), ("xyz1234", true)]
        .into_iter()
        .chain(["eleven-char", "abc1234", "abcdefg", "ab1234", "1234567"].map(|text| (text, false)))
    {
        assert_eq!(hides(&secrets, text), is_hidden, "{text}");
    }
    // In base64 even a shorter one is no word.
    assert!(hides(&secrets, "ZWxldmVuLWNoYXI=") && !hides(&secrets, "YWIxMjM0"));
    assert!(hides(&secrets, "eCB0d2VsdmUtY2hhcnM=") && !hides(&secrets, "eHggbm90aGluZyBoZXJl"));
    let other = of_secret(
        r#"data: {a: Y29ycmVjdC1ob3JzZQ==}, stringData: {b: "first-long-line\n  second-long-line", c: the-long-name}"#,
    );
    assert!(hides(&other, LONG) && hides(&other, "second-long-line") && !hides(&other, "the-long-name"));
    assert!(!hides(&of_secret(r#"stringData: {a: "other-long-line\nthe-long-name"}"#), "the-long-name"));
    assert!(hides(&collected(|collector| collector.add_text(LONG)), LONG));
    let quoted = of_secret(r#"stringData: {a: 'a"b"c"d"e"f', b: 'ab<random>'}"#);
    assert!(!hides(&quoted, r#"a\"b\"c\"d\"e\"f"#) && !hides(&quoted, "YWI8cmFuZG9tPg=="));
}

#[test]
fn suspects_come_from_secrets_manifests_values_and_unreadable_files() {
    let own = of_secret("stringData: {password: abcd, token: abc, user: efgh, pwd: 'a<random>'}");
    assert_eq!(
        ["abcd", "abc", "efgh", "a<random>"].map(|text| own.is_suspect(text)),
        [true, false, false, false]
    );
    assert!(own.has_suspects() && !of_secret("data: {}").has_suspects());
    let fields = "{password: pppp, tlsSecret: ssss, secretKey: kkkk, clientSecret: cccc, APP_SECRET: vvvv}";
    let in_kind = |kind: &str| {
        let render = Reader::default().file(&format!("{{apiVersion: {kind}, spec: {fields}}}"), "f");
        let masked = Masker::default().mask(vec![Arc::new(render)]);
        let secrets = collected(|collector| collector.add_masked(&masked.resources[0]));
        ["pppp", "ssss", "kkkk", "cccc", "vvvv"].map(|text| secrets.is_suspect(text))
    };
    assert_eq!(in_kind("a.io/v1, kind: Thing"), [true, false, false, true, true]);
    assert_eq!(in_kind("apiextensions.k8s.io/v1, kind: CustomResourceDefinition"), [false; 5]);
    assert!(of_values(json!({"tlsSecret": "ssss"})).is_suspect("ssss"));
    let unreadable = collected(|collector| collector.add_unreadable("\tpassword: 'abcd'\nuser: efgh"));
    assert!(unreadable.is_suspect("abcd") && !unreadable.is_suspect("efgh"));
}

#[test]
fn a_message_loses_what_it_quotes_of_a_suspect() {
    let secrets = of_values(json!({"password": "open", "token": "mypassword-x"}));
    for (message, hidden) in [
        ("--set a=open, b: open", "--set a=<redacted>, b: <redacted>"),
        ("open the file", "open the file"),
        ("cannot read `ypassw...`", "cannot read `<redacted>`"),
        ("cannot read `ypass` or `password` or `another`", "cannot read `ypass` or `password` or `another`"),
        ("a=ypassw", "a=ypassw"),
        ("in 'a=open'", "in 'a=<redacted>'"),
        ("a=b=open", "a=b=open"),
    ] {
        assert_eq!(secrets.hide_in_message(message), hidden);
    }
}

#[test]
fn what_a_template_makes_of_a_suspect_is_hidden_near_it() {
    let shown = |secret: &str, line: &str, text: &str| {
        let secrets = of_values(json!({"password": secret})).with_printed(&[(secret.into(), line.into())]);
        secrets.hide_in_text(text, &|_| "#".into())
    };
    assert_eq!(shown("open", "a: open", "open, reopen opened <open>"), "#, reopen opened <open>");
    assert_eq!(shown("open", "a: open", "a open"), "a #");
    assert_eq!(shown("op3n", "a: op3n", "reop3n <op3n"), "re# <op3n");
    assert_eq!(shown("sesamese", "a: sesamese", "resesamese"), "re#");
    for (secret, line, text, is_hidden) in [
        ("open", "a: OPEN", "OPEN", true),
        ("open", "  - 'OPEN'", "OPEN", true),
        ("open-door", "a: open_door", "open_door", true),
        ("open-door", "a: open", "open", false),
        ("open", "a: shut", "shut", false),
        ("face", "a: FACE", "FACE", false),
        ("open", "OPEN:", "OPEN:", false),
        ("open", "a: open-wide", "open-wide", false),
        ("open", "a: x dXNlcjpvcGVu", "dXNlcjpvcGVu", true),
        ("open", "a: x dXNlcjpzaHV0", "dXNlcjpzaHV0", false),
    ] {
        assert_eq!(shown(secret, line, text) == "#", is_hidden, "{line}");
    }
}

#[test]
fn a_resource_keeps_its_names_its_references_and_where_it_runs() {
    let secrets = of_values(json!({"password": LONG, "token": "open", "apiKey": 123456789012_u64}));
    let hidden = |text: &str| {
        let mut own = resource(&text.replace('@', LONG));
        secrets.hide(&own.clone().layout(), &FieldPath::default(), &mut own.body, &|_| "#".into());
        own.body
    };
    for (text, expected) in [
        (
            "{apiVersion: v1, kind: Secret, type: a, data: {a: b, c: '', d: <random>, e: {f: g}}, stray: h}",
            "{apiVersion: v1, kind: Secret, type: a, data: {a: '#', c: '', d: <random>, e: '#'}, stray: '#'}",
        ),
        (
            "{apiVersion: a.io/v1, kind: Secret, data: {a: b}}",
            "{apiVersion: a.io/v1, kind: Secret, data: {a: b}}",
        ),
        (
            "{apiVersion: v1, kind: Pod, metadata: {name: '@'}, spec: {nodeName: '@', secretName: '@', hostname: 'x-@'}}",
            "{apiVersion: v1, kind: Pod, metadata: {name: '@'}, spec: {nodeName: '@', secretName: '@', hostname: 'x-#'}}",
        ),
        (
            "{kind: A, token: open, door: open, pwd: shut, count: 123456789012, size: 3, secretName: 'x-@'}",
            "{kind: A, token: '#', door: open, pwd: shut, count: '#', size: 3, secretName: 'x-#'}",
        ),
    ] {
        assert_eq!(hidden(text), resource(&expected.replace('@', LONG)).body);
    }
    assert_eq!(secrets.hide_throughout(&json!([LONG, 1]), &redacted), json!([REDACTED, 1]));
    assert!(digested("a") != digested("b") && digested("a").starts_with("<secret "));
}

#[test]
fn a_text_loses_what_stands_where_a_secret_would() {
    let none = collected(|_| ());
    for marked in [
        "amqp://user:#@host:5672/a, redis://:#@host",
        "app:#@tcp(db:3306)/app",
        "curl -H \"Authorization: Basic #\" -H 'X: Bearer #'",
        "run --verbose --password # --token '#' -user a",
        "[\"--api-key\", \"#\", \"--port\", \"80\"]",
        "[db]\nuser = a\npassword = #\nsmtp_password: #\nrequirepass #\n",
        "{\"user\":\"a\",\"adminPassword\":\"#\"} JAVA_OPTS=-Ddb.password=# next",
        "<user>a</user><password>#</password>",
        "- password: #\nbindPW: #\nsecret_key = #\npassword.admin=#\nPASSWORD_MINIO=#\npassword: |\n  #\n",
        "{user: a, password: #} -H \"X-Api-Key: #\" -u admin:# --password \\\n  # PASSWORD '#'",
        "<property name=\"password\" value=\"#\"/>",
        "-----BEGIN EC PRIVATE KEY-----\n#\n-----END EC PRIVATE KEY-----",
    ] {
        let hidden = none.hide_in_text(&marked.replace('#', "s3cr3t"), &redacted);
        assert_eq!(hidden, marked.replace('#', "<redacted>"));
        assert_eq!(none.hide_in_text(&hidden, &|_| "again".into()), hidden);
    }
    for harmless in [
        "https://host:8080/a@b and git@host:a/b",
        "--password-file /run/secrets/a --password $PASSWORD --token $(TOKEN) --password --next",
        "passwordKey: admin\ntokenTTL = 10m\nsecret: tls\npassword: {{ .a }}\npassword: |",
        "the password is too short, and a bearer token is needed",
        "-----BEGIN CERTIFICATE-----\nabc\n-----END CERTIFICATE-----",
    ] {
        assert_eq!(none.hide_in_text(harmless, &redacted), harmless);
    }
}
