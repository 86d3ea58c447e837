//! A kustomization's `helmCharts`.

use crate::flux::check;
use crate::harness::Repo;

const FILE: &str = "live/kustomization.yaml";

#[test]
fn the_build_is_that_of_kustomize_with_helm() {
    // Kustomize takes helm 4 only from its own 5.8.1 on, and may find any here.
    let repo = Repo::with_archives();
    let helm = format!("{}/helm", crate::harness::tool("helm3"));
    repo.write("live/a.yaml", "{replicas: 5, greeting: file, image: a}")
        .write("live/b.yaml", "image: b")
        .sh("mkdir live/charts && cp -R chart live/charts/hello");
    for merge in ["override", "merge", "replace"] {
        let entry = format!(
            "{{name: hello, releaseName: web, valuesFile: a.yaml, additionalValuesFiles: [b.yaml], valuesInline: {{greeting: inline, replicas: 1}}, valuesMerge: {merge}}}"
        );
        repo.write(FILE, format!("namePrefix: live-\nhelmCharts: [{entry}]"))
            .sh(&format!("kustomize build --enable-helm --helm-command {helm} live >../theirs.yaml"));
        repo.report("diff --from ../theirs.yaml --to live").expect(0, &[], &[]);
    }
}

#[test]
fn a_bump_is_seen_a_random_value_is_not_and_the_checkout_is_left_alone() {
    let repo = Repo::with_archives();
    repo.data("ConfigMap", "token: {{ randAlpha 20 }}")
        .sh("helm package chart -d ../archives --version 0.9.0");
    repo.write(
        FILE,
        "helmCharts: [{name: hello, repo: 'https://charts.example', version: 0.9.0, releaseName: web}]\n",
    )
    .commit()
    .append(FILE, "# A comment.");
    check(&repo, "live").expect(0, &[], &[]);
    repo.edit(FILE, "0.9.0", "1.1.0");
    for path in ["live", ""] {
        check(&repo, path).moves(1, &["live Deployment/web-hello"]);
    }
    assert_eq!(repo.sh("git status --porcelain --ignored"), format!(" M {FILE}\n"));
    repo.edit(FILE, "releaseName: web", "releaseName: --help");
    check(&repo, "live").finds(&["error render"]);
}
