//! The GitHub Action's scripts, the helm plugin and the pre-commit hook.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{DEPLOYMENT, PIN, PROJECT, Repo, VALUES};
use crate::server::Server;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn the_action_deepens_a_shallow_checkout_and_gates() {
    let repo =
        Repo::hello().with_env("GITHUB_BASE_REF", "main").with_env("ARGS", "--set 'greeting=$(touch ran) *'");
    repo.sh("git checkout -q -b topic");
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}")
        .write("chartproof.yaml", "{chart: chart, baseline: HEAD}")
        .commit()
        .commit();
    let variables = "RUNNER_TEMP=$TMPDIR GITHUB_OUTPUT=../output GITHUB_STEP_SUMMARY=../summary";
    let script = format!(
        "git clone -q --depth 1 \"file://$PWD\" ../clone && cd ../clone && {variables} \
         '{PROJECT}/action/check.sh' && test ! -e ran"
    );
    repo.attempt(&script).expect(0, "::error file=chart/templates/deployment.yaml");
    assert!(
        repo.read("../output").starts_with("status=1\n")
            && repo.read("../summary").contains("FAIL: 1 scheduling change")
    );

    let on_the_base = format!(
        "git checkout -q main && PULL_REQUEST_HEAD=$(git rev-parse @{{-1}}) {variables} \
         '{PROJECT}/action/check.sh'"
    );
    repo.attempt(&on_the_base).expect(0, "lacks the pull request's commit");
    assert!(repo.read("../output").contains("status=2\n"));
}

#[test]
fn the_action_keeps_its_comments_up_to_date_and_survives_a_read_only_token() {
    let repo = Repo::bare().with_tool("jq");
    repo.write("report.md", "a \"report\"");
    // The last page of comments, the token's user if it has one, the status of a write, and the latest commit.
    let comment = |last: Value, user: Option<&'static str>, status: u16, latest: &'static str| {
        let server = Server::start(move |request| {
            let (status, body) = match request.rsplit(['/', '&']).next().unwrap() {
                _ if !request.starts_with("GET") => (status, json!({})),
                "user" => (if user.is_some() { 200 } else { 403 }, json!({"login": user})),
                "5" => (200, json!({"head": {"sha": latest}})),
                "page=1" => (200, vec![json!({"id": 1, "user": null, "body": null}); 100].into()),
                _ => (200, last.clone()),
            };
            (status, "application/json", body.to_string().into())
        });
        let variables =
            "GITHUB_REPOSITORY=o/r NUMBER=5 KEY=check TOKEN=t BODY_FILE=report.md PULL_REQUEST_HEAD=own";
        let said =
            repo.sh(&format!("GITHUB_API_URL={} {variables} '{PROJECT}/action/comment.sh'", server.url));
        let writes = Vec::from_iter(
            server.requests.lock().unwrap().iter().filter(|one| !one.starts_with("GET")).cloned(),
        );
        (writes, said)
    };
    let by = |id: u32, kind: &str, login: &str| json!({"id": id, "user": {"type": kind, "login": login}, "body": "<!-- chartproof check -->\nold"});
    let sent = |start: &str| format!(r#"{start} {{"body":"<!-- chartproof check -->\na \"report\""}}"#);
    let patch = |id: u32| sent(&format!("PATCH /repos/o/r/issues/comments/{id}"));
    assert_eq!(
        comment(json!([by(8, "User", "other")]), None, 201, "own").0,
        [sent("POST /repos/o/r/issues/5/comments")]
    );
    assert_eq!(
        comment(json!([by(8, "Bot", "a"), by(9, "Bot", "a")]), None, 200, "own").0,
        [patch(8), patch(9)]
    );
    assert_eq!(
        comment(json!([by(8, "User", "other"), by(9, "User", "me")]), Some("me"), 200, "own").0,
        [patch(9)]
    );
    assert!(comment(json!([by(8, "Bot", "a")]), None, 200, "newer").0.is_empty());
    assert!(comment(json!([]), None, 403, "own").1.contains("could not be written"));
    repo.sh("rm report.md");
    assert!(comment(json!([by(8, "Bot", "a")]), None, 200, "own").0[0].contains("could not do its job"));
}

#[test]
fn in_a_merge_queue_the_matrix_cannot_choose_the_baseline() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, PIN).write("chartproof.yaml", "{chart: chart, baseline: HEAD}").commit();
    let variables = "RUNNER_TEMP=$TMPDIR GITHUB_OUTPUT=../output GITHUB_STEP_SUMMARY=../summary";
    repo.attempt(&format!("MERGE_QUEUE_BASE=$(git rev-parse HEAD^) {variables} '{PROJECT}/action/check.sh'"))
        .expect(0, "gains nodeName");
}

/// A checkout with the scripts in `own`, and a server with a release of its version in `../site`.
/// The release's program and the one that cargo builds only say which they are.
fn with_release() -> (Repo, Server) {
    let repo = Repo::bare();
    repo.stand_in("cargo", r#"for last; do :; done; mkdir "$last/bin"; printf '#!/bin/sh\necho built' >"$last/bin/chartproof"; chmod +x "$last/bin/chartproof""#);
    repo.sh(&format!(
        r#"mkdir own && (cd '{PROJECT}' && cp -R action tools plugin.yaml Cargo.toml "$OLDPWD/own")
        mkdir -p ../site/v{VERSION} && cd ../site/v{VERSION} && printf '#!/bin/sh\necho released "$@"' >chartproof && chmod +x chartproof
        for target in {{x86_64,aarch64}}-{{unknown-linux-gnu,apple-darwin}}; do tar -czf chartproof-v{VERSION}-$target.tar.gz ./chartproof; done
        shasum -a 256 *.tar.gz >SHA256SUMS"#
    ));
    let server = Server::of_folder(repo.home.path().join("site"));
    // Without the chartproof under test.
    let path = repo.env[0].1.split(':').filter(|folder| !Path::new(folder).join("chartproof").exists());
    let path = Vec::from_iter(path).join(":");
    (repo.with_env("CHARTPROOF_DOWNLOADS", &server.url).with_env("PATH", &path), server)
}

#[test]
fn the_release_is_downloaded_if_its_digest_is_right_and_built_only_if_there_is_none() {
    let action = "RUNNER_TEMP=$PWD GITHUB_PATH=path HELM_VERSION=none KUBECONFORM_VERSION=none own/action/install.sh && $(cat path)/chartproof";
    for script in [action, "own/tools/hook.sh", "helm plugin install own && helm chartproof"] {
        for (spoil, status, said) in [
            ("true", 0, "released"),
            ("for archive in *.tar.gz; do echo >>$archive; done", 1, "has the SHA-256"),
            ("rm *.tar.gz", 0, "built"),
            ("rm SHA256SUMS", 0, "built"),
        ] {
            let (repo, _server) = with_release();
            repo.sh(&format!("cd ../site/v{VERSION} && {spoil}"));
            let ran = repo.attempt(script).expect(status, said);
            assert_eq!(ran.stdout.contains("released"), said == "released", "{script} {spoil}");
        }
    }
    let (repo, server) = with_release();
    repo.attempt("CHARTPROOF_SHA256=00 own/tools/hook.sh").expect(1, "must have 00");
    repo.attempt("own/tools/get.sh chartproof bin 99.0.0").expect(1, "release 99.0.0 has no binary");
    repo.sh("own/tools/hook.sh");
    let asked = server.hits("GET");
    assert_eq!((repo.sh("own/tools/hook.sh check").trim(), server.hits("GET")), ("released check", asked));
}

#[test]
fn the_action_installs_only_what_matches_its_checksum() {
    let repo = Repo::bare();
    repo.sh(r#"system=$(uname -s | tr A-Z a-z)-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'); archive=helm-v1-$system.tar.gz
        mkdir -p $system chartproof-bin/bin && echo program >$system/helm && tar -czf $archive $system && shasum -a 256 $archive >$archive.sha256sum
        ln -s "$(command -v chartproof)" chartproof-bin/bin/"#);
    let server = Server::of_folder(repo.root.clone());
    let install = format!(
        "RUNNER_TEMP=$PWD GITHUB_PATH=path HELM_VERSION=1 KUBECONFORM_VERSION=none \
         HELM_DOWNLOADS={} '{PROJECT}/action/install.sh'",
        server.url
    );
    repo.sh(&format!(
        "{install} && rm chartproof-bin/bin/helm && for archive in *.tar.gz; do echo >>$archive; done"
    ));
    repo.attempt(&install).expect(1, "has the SHA-256");
}

#[test]
fn helm_runs_it_as_a_plugin() {
    let repo = Repo::hello();
    repo.sh(&format!(
        "mkdir -p ../plugin/tools && cp '{PROJECT}/plugin.yaml' ../plugin && cp \
         '{PROJECT}/tools/helm-plugin.sh' ../plugin/tools && helm plugin install ../plugin"
    ));
    repo.attempt("helm chartproof render --command -n other").expect(0, "--namespace other");
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}")
        .attempt("helm chartproof check")
        .expect(1, "1 scheduling change");
    assert!(
        std::fs::read_to_string(format!("{PROJECT}/plugin.yaml"))
            .unwrap()
            .contains(concat!("version: ", env!("CARGO_PKG_VERSION")))
    );
}

#[test]
fn the_action_brings_kustomize_and_helmfile_only_where_they_are_needed() {
    let repo = Repo::hello();
    repo.sh(r#"system=$(uname -s | tr A-Z a-z)_$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
        mkdir -p ../site/{v1,kustomize%2Fv1} && cd ../site && echo program | tee kustomize >helmfile
        tar -czf v1/helmfile_1_$system.tar.gz helmfile && tar -czf kustomize%2Fv1/kustomize_v1_$system.tar.gz kustomize
        (cd v1 && shasum -a 256 *.gz >helmfile_1_checksums.txt) && (cd kustomize%2Fv1 && shasum -a 256 *.gz >checksums.txt)"#);
    let server = Server::of_folder(repo.root.join("../site"));
    let installed = || {
        repo.commit().sh(&format!(
            "rm -rf ../chartproof-bin && mkdir -p ../chartproof-bin/bin && ln -s \"$(command -v chartproof)\" ../chartproof-bin/bin/ && \
             RUNNER_TEMP=.. GITHUB_PATH=../path HELM_VERSION=none KUBECONFORM_VERSION=none KUSTOMIZE_VERSION=1 HELMFILE_VERSION=1 \
             KUSTOMIZE_DOWNLOADS={0} HELMFILE_DOWNLOADS={0} '{PROJECT}/action/install.sh' && echo $(ls ../chartproof-bin/bin)",
            server.url
        ))
    };
    assert_eq!(installed(), "chartproof\n");
    repo.write("clusters/prod.yaml", "releases:\r\n  - {name: a, chart: ../chart}\r\n");
    assert_eq!(installed(), "chartproof helmfile\n");
    repo.write("apps/kustomization.yml", "resources: []");
    assert_eq!(installed(), "chartproof helmfile kustomize\n");
}
