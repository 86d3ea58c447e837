//! Local and remote dependencies.

use crate::harness::Repo;
use crate::server::Server;

const MOVED: &str = "scheduling added spec.template.spec.nodeSelector";

/// `chart` depends on `sub`, which lies in its own folder, at the given repository.
fn with_subchart(repository: &str, version: &str) -> Repo {
    let repo = Repo::hello();
    repo.sh("cp -R chart sub && sed -i.old 's/hello/sub/' sub/Chart.yaml sub/templates/* && rm sub/*.old \
        sub/templates/*.old");
    repo.append(
        "chart/Chart.yaml",
        &format!("dependencies: [{{name: sub, version: '{version}', repository: '{repository}'}}]"),
    );
    repo.write(".gitignore", "*.tgz\n").commit();
    repo
}

#[test]
fn local_dependencies_are_resolved_recursively_and_stale_archives_lose() {
    let repo = with_subchart("file://../middle", "0.x");
    repo.edit("chart/Chart.yaml", "name: sub", "name: middle");
    repo.write(
        "middle/Chart.yaml",
        "{apiVersion: v2, name: middle, version: 0.1.0, dependencies: [{name: sub, version: 0.1.0, \
         repository: 'file://../sub'}]}",
    );
    repo.commit().sh("helm package sub -d middle/charts && helm package middle -d chart/charts");
    repo.edit("sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}");
    let report = repo.report("diff chart").expect(1, &[MOVED], &[]);
    assert_eq!(report.rows("changes", &["file"]), ["sub/templates/deployment.yaml"]);
    repo.report("diff chart --omit-dependency sub").expect(0, &[], &[]).mentions("omitted dependencies");
    repo.edit("sub/Chart.yaml", "0.1.0", "0.2.0").run("diff chart").expect(1, "its version is 0.2.0");
}

#[test]
fn a_remote_dependency_is_downloaded_once_for_both_sides() {
    let repo = with_subchart("URL", "0.1.0");
    let server = Server::of_folder(repo.home.path().join("served"));
    repo.edit("chart/Chart.yaml", "URL", &server.url).commit();
    repo.sh("helm package sub -d ../served");
    repo.edit("sub/templates/deployment.yaml", "{{ .Chart.Version }}", "0.1.0");
    repo.edit("sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}")
        .sh("helm package sub --version 0.2.0 -d ../served && helm repo index ../served");

    repo.report("diff chart").expect(0, &[], &[]);
    repo.edit("chart/Chart.yaml", "version: '0.1.0'", "version: '^0.2'").report("diff chart").expect(
        1,
        &[MOVED],
        &[],
    );
    assert_eq!((server.hits("sub-0.1.0.tgz"), server.hits("sub-0.2.0.tgz")), (1, 1));
    repo.sh(&format!("test ! -e chart/charts && helm repo add own {}", server.url));
    repo.report("diff chart --no-cache").expect(1, &[MOVED], &[]);

    repo.sh("rm ../served/*");
    repo.report("diff chart").expect(1, &[MOVED], &[]);
    repo.run("diff chart --no-cache").expect(2, "--omit-dependency sub");
}

#[test]
fn an_archive_in_charts_serves_both_sides_offline() {
    let server = Server::start(|_| (500, "text/plain", Vec::new()));
    let repo = with_subchart(&server.url, "0.1.x");
    repo.sh("helm package sub -d chart/charts");
    assert_eq!(repo.report("check chart").expect(0, &[], &[]).count("validated"), 4);
    assert_eq!(server.hits(""), 0);
}

#[test]
fn an_oci_dependency_is_pulled() {
    let repo = with_subchart("URL", "0.1.0");
    let server = Server::of_folder(repo.home.path().join("served"));
    repo.edit("chart/Chart.yaml", "URL", &server.url.replace("http", "oci")).commit();
    repo.sh(r#"helm package sub -d .. && cd .. && mkdir -p served/v2/sub/{blobs,manifests}
        store() { sum=sha256:$(shasum -a 256 "$1" | cut -d' ' -f1); cp "$1" "served/v2/sub/$2/$sum"
                  printf '{"mediaType":"application/vnd.cncf.helm.%s","digest":"%s","size":%d}' "$3" "$sum" "$(wc -c <"$1")"; }
        echo '{"apiVersion":"v2","name":"sub","version":"0.1.0"}' >config
        echo '{"schemaVersion":2,"config":'"$(store config blobs config.v1+json)"',"layers":['"$(store sub-0.1.0.tgz blobs chart.content.v1.tar+gzip)"']}' >manifest
        store manifest manifests - && cp manifest served/v2/sub/manifests/0.1.0"#);
    assert_eq!(repo.report("check chart").expect(0, &[], &[]).count("validated"), 4);
}

#[test]
fn a_dependency_may_be_larger_than_helms_limit_for_one_file() {
    let repo = with_subchart("file://../sub", "0.1.0");
    repo.write("sub/a.txt", "a".repeat(3 << 20))
        .write("sub/b.txt", "b".repeat(3 << 20))
        .run("render chart")
        .expect(0, "test-sub");
}

/// A chart whose remote dependency is served as it is, while the folder `sub` has gained a selector.
fn with_patched_copy() -> (Repo, Server) {
    let repo = with_subchart("URL", "0.1.0");
    let server = Server::of_folder(repo.home.path().join("served"));
    repo.edit("chart/Chart.yaml", "URL", &server.url)
        .commit()
        .sh("helm package sub -d ../served && helm repo index ../served");
    repo.edit("sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}");
    (repo, server)
}

#[test]
fn a_copy_that_the_head_vendors_does_not_serve_the_baseline() {
    for vendor in [
        "mkdir chart/charts && cp -R sub chart/charts",
        "helm package sub -d chart/charts && git add -f chart",
    ] {
        let (repo, _server) = with_patched_copy();
        repo.sh(vendor);
        repo.report("diff chart").expect(1, &[MOVED], &[]);
    }
}

#[test]
fn a_leftover_archive_does_not_stand_in_for_another_repository() {
    let (repo, server) = with_patched_copy();
    repo.sh("mkdir chart/charts && cp ../served/*.tgz chart/charts && helm package sub -d ../served/fork \
        && helm repo index ../served/fork");
    repo.edit("chart/Chart.yaml", &server.url, &format!("{}/fork", server.url));
    repo.report("diff chart").expect(1, &[MOVED], &[]);
}

#[test]
fn what_would_stop_helm_dependency_build_is_reported() {
    let repo = with_subchart("file://../sub", "0.1.0");
    repo.write("chart/.helmignore", "*.tgz")
        .report("check chart")
        .expect(1, &[], &["error lint"])
        .mentions("hides the archive of sub");
    repo.sh("mkdir chart/charts && cp -R sub chart/charts && chartproof check chart && rm -r chart/charts");
    repo.sh("rm chart/.helmignore && helm package sub -d chart/charts && git add -f chart");
    repo.report("diff chart").mentions("committed archives");

    let (repo, _server) = with_patched_copy();
    repo.write("chart/Chart.lock", "dependencies: [{name: sub, version: 0.0.1}]");
    repo.report("check chart").expect(0, &[], &["warning lint"]).mentions("the lock file has no sub 0.1.0");
}

#[test]
fn a_values_schema_may_refer_to_a_schema_that_it_bundles() {
    let repo = Repo::hello();
    let schema = r#"{"$defs": {"n": {"$id": "count", "type": "integer"}}, "properties": {"replicas": {"$ref": "count"}}}"#;
    repo.write("chart/values.schema.json", schema).run("render").expect(0, "replicas: 2");
}

#[test]
fn a_values_schema_that_is_a_list_is_refused() {
    let repo = Repo::hello();
    repo.write("chart/part.json", r#"{"$schema": "http://json-schema.org/draft-07/schema#"}"#);
    repo.write("chart/values.schema.json", r#"[{"$ref": "part.json"}]"#);
    repo.run("check --no-base --offline").expect(2, "refers to part.json");
}

#[test]
fn a_committed_folder_wins_over_its_source() {
    let repo = with_subchart("file://../sub", "0.1.0");
    repo.sh("mkdir chart/charts && cp -R sub chart/charts/");
    repo.commit().edit("sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}");
    repo.report("diff chart --changed").expect(0, &[], &["warning not-compared"]);
    repo.sh("cp sub/values.yaml chart/charts/sub/ && git checkout -q sub");
    repo.report("diff chart").expect(1, &[MOVED], &[]);
}

#[test]
fn of_two_committed_archives_helm_chooses() {
    let repo = with_subchart("https://charts.example.invalid", "0.1.0");
    repo.sh("rm .gitignore && helm package sub -d chart/charts");
    repo.commit()
        .write("sub/templates/extra.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}");
    repo.sh("helm package sub --version 0.2.0 -d chart/charts && git add chart");
    let helm_has_it = repo.sh("helm template chart").contains("name: extra");
    let report = repo.report("check chart --offline --no-explore").mentions("sub is here twice");
    assert_eq!(report.rows("changes", &["resource"]).contains(&"ConfigMap/extra".to_owned()), helm_has_it);
}

#[test]
fn a_dependency_behind_a_symlink_has_its_own_dependencies() {
    let repo = with_subchart("file://../links/middle", "0.1.0");
    let middle = "{apiVersion: v2, name: middle, version: 0.1.0, dependencies: [{name: sub, version: 0.1.0, repository: 'file://../sub'}]}";
    repo.edit("chart/Chart.yaml", "name: sub", "name: middle").write("middle/Chart.yaml", middle);
    repo.sh("mkdir links && ln -s ../middle links/middle");
    repo.commit().edit("sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}");
    repo.report("diff chart").expect(1, &[MOVED], &[]);
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_still_rendered() {
    let repo = with_subchart("file://../sub", "0.1.0");
    repo.edit("sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}").commit();
    repo.sh("git sparse-checkout set --no-cone /chart '!/chart/templates/deployment.yaml' && test ! -e sub");
    repo.report("diff chart --base HEAD~").expect(1, &[MOVED], &[]);
}

#[test]
fn a_stale_lock_and_a_missing_version_are_lint() {
    let repo = with_subchart("file://../sub", ">=0.1.0");
    repo.edit(
        "chart/Chart.yaml",
        "name: sub,",
        "name: sub, alias: other, tags: [a], import-values: [{child: a, parent: b}],",
    );
    repo.sh("helm dependency update chart");
    let lint = || {
        repo.report("check chart --no-base")
            .rows("findings", &["rule", "message"])
            .into_iter()
            .filter(|row| row.starts_with("lint"))
            .collect::<String>()
    };
    assert_eq!(lint(), "");
    repo.edit("chart/Chart.yaml", "tags: [a]", "tags: [b]")
        .attempt("helm dependency build chart")
        .expect(1, "out of sync");
    assert!(lint().contains("made for other declarations"));
    repo.edit("chart/Chart.yaml", "version: '>=0.1.0',", "");
    assert!(lint().contains("sub has no version"));
}
