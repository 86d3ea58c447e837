//! The formats, with a chart whose text tries to be markup, commands and escapes.

use serde_json::Value;

use crate::harness::{DEPLOYMENT, PROJECT, Repo, VALUES};

const FORMATS: [&str; 7] = ["text", "json", "markdown", "github", "sarif", "junit", "html"];

/// A failing run that has written every format to `../out`.
fn hostile() -> Repo {
    let repo = Repo::hello();
    repo.data("Secret", "a: {{ .Values.greeting | b64enc }}").commit();
    repo.data(
        "ConfigMap",
        r#"a: "```\n<script>alert(1)</script> ]]> @team\n::error::forged ##[error]forged\n\e[31m""#,
    )
    .edit(VALUES, "Hello", "correct-horse-battery");
    repo.append(DEPLOYMENT, "      nodeSelector: {a: b}\n      \"<b>\\n::set-output\": 1").edit(
        "chart/Chart.yaml",
        "0.1.0",
        "0.2.0",
    );
    repo.write("m.yaml", "{chart: chart, wiring: false, explore: false}");
    repo.run(&format!(
        "check m.yaml --fail-on any {}",
        FORMATS.map(|format| format!("--output {format}=../out/{format}")).join(" ")
    ))
    .expect(1, "");
    repo
}

fn is_command(line: &str) -> bool {
    line.trim_start().starts_with("::") || line.contains("##[")
}

#[test]
fn helms_complaint_is_no_command_for_a_runner() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, r#"{{ fail "no\n ::error::forged ###[error]forged" }}"#);
    let formats = ["text", "json", "markdown", "sarif", "junit", "html"]
        .map(|format| format!("diff --format {format}"));
    for args in formats.iter().map(String::as_str).chain(["render"]) {
        let ran = repo.run(args).expect(1, "forged");
        assert!(!ran.stdout.lines().chain(ran.stderr.lines()).any(is_command), "{args}");
    }
    repo.report("diff").mentions("###[error]forged");
}

#[test]
fn a_charts_text_stays_text_in_every_format() {
    let repo = hostile();
    for format in FORMATS {
        let text = repo.read(&format!("../out/{format}"));
        assert!(
            !text.contains('\x1b') && !text.contains("correct-horse") && text.contains("nodeSelector"),
            "{format}: {text}"
        );
        assert_eq!(
            repo.run(&format!("report ../out/json --format {format}")).expect(1, "").stdout,
            text,
            "{format} from saved JSON"
        );
        assert!(
            text.lines().all(|line| if format == "github" {
                line.contains("title=")
            } else {
                !is_command(line)
            }),
            "{format}"
        );
        assert!(
            !matches!(format, "html" | "junit") || !text.contains("<script") && !text.contains("<b>"),
            "{format}"
        );
    }
    insta::assert_snapshot!("markdown", repo.attempt("cat ../out/markdown").stable());
    let sarif: Value = serde_json::from_str(&repo.read("../out/sarif")).unwrap();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (place["artifactLocation"]["uri"].as_str(), place["region"]["startLine"].as_u64()),
        (Some(DEPLOYMENT), Some(35))
    );
    assert!(repo.read("../out/github").contains("::error file=chart/templates/deployment.yaml,line=35,"));
    assert!(repo.read("../out/junit").contains(r#"tests="2" skipped="0" failures="1" errors="0""#));
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_cut() {
    let repo = Repo::bare();
    let pods = |pool: &str| {
        (0..900)
            .map(|number| {
                format!(
                    "---\n{{apiVersion: v1, kind: PodTemplate, metadata: {{name: p{number}}}, template: \
                     {{spec: {{nodeName: {pool}{number}}}}}}}\n"
                )
            })
            .collect::<String>()
    };
    repo.write("a.yaml", pods("a")).write("b.yaml", pods("b"));
    let markdown = repo
        .run("diff --from a.yaml --to b.yaml --format markdown")
        .expect(1, "of the 900 under")
        .expect(1, "chartproof diff --from")
        .stdout;
    assert!(markdown.len() <= 65_000);
    assert_eq!(repo.attempt("chartproof diff --from a.yaml --to b.yaml | head -c 4").stderr, "");
}

#[test]
fn colour_and_width_follow_the_terminal() {
    let repo = Repo::hello();
    repo.edit(VALUES, "replicas: 2", "replicas: 3");
    assert!(
        repo.sh("CLICOLOR_FORCE=1 chartproof diff").contains('\x1b')
            && !repo.sh("CLICOLOR_FORCE=1 NO_COLOR=1 chartproof diff").contains('\x1b')
    );
    assert!(repo.sh("COLUMNS=40 chartproof diff").lines().all(|line| line.len() <= 40));
}

#[test]
fn the_published_schemas_are_current_and_fit() {
    let repo = hostile();
    let schema = |name: &str| {
        let published = std::fs::read_to_string(format!("{PROJECT}/docs/schemas/{name}.json")).unwrap();
        assert_eq!(
            repo.sh(&format!("chartproof schema {name}")),
            published,
            "run: chartproof schema {name} >docs/schemas/{name}.json"
        );
        jsonschema::validator_for(&serde_json::from_str(&published).unwrap()).unwrap()
    };
    schema("report").validate(&serde_json::from_str(&repo.read("../out/json")).unwrap()).unwrap();
    let matrix = schema("matrix");
    for file in ["matrix/streamer.yaml", "matrix/streamer-guards.yaml", "docs/pulsar.yaml"] {
        matrix
            .validate(
                &serde_yaml::from_str(&std::fs::read_to_string(format!("{PROJECT}/{file}")).unwrap())
                    .unwrap(),
            )
            .unwrap();
    }
    assert!(!matrix.is_valid(&serde_json::json!({"chrat": "."})));
}
