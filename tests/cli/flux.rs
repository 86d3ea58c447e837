//! HelmReleases and Flux Kustomizations.

use crate::harness::{DEPLOYMENT, PIN, PROJECT, Repo, Report};

pub const RELEASE: &str = "apps/base/release.yaml";
pub const APPS: &str = "clusters/prod/apps.yaml";
pub const WEB: &str = "HelmRelease/shop/web (clusters/prod) Deployment/web-hello";

pub fn kustomization(name: &str, path: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  path: {path}\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n"
    )
}

pub fn source(kind: &str, name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\nspec: {spec}\n"
    )
}

/// One cluster as `flux bootstrap` leaves it, whose one release is in a base. Nothing is committed yet.
pub fn cluster() -> Repo {
    let repo = Repo::with_archives();
    let own = source(
        "GitRepository",
        "flux-system",
        "{url: 'https://git.example/shop/fleet', ref: {branch: main}}",
    );
    repo.write("clusters/prod/flux-system/gotk-sync.yaml", own + &kustomization("flux-system", "./clusters/prod"))
        .write("clusters/prod/sources.yaml", source("HelmRepository", "shop", "{url: 'https://charts.example'}"))
        .write(APPS, kustomization("apps", "./apps/prod"))
        .write("apps/prod/kustomization.yaml", "resources:\n  - ../base\n")
        .write("apps/base/kustomization.yaml", "namespace: shop\nresources:\n  - release.yaml\n")
        .write(
            RELEASE,
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: web\nspec:\n  chart:\n    spec:\n      \
             chart: hello\n      version: 1.0.0\n      sourceRef: {kind: HelmRepository, name: shop, namespace: flux-system}\n",
        );
    repo
}

/// The same with the repository's own chart.
fn with_own_chart() -> Repo {
    let repo = cluster();
    repo.edit(RELEASE, "chart: hello", "chart: ./chart").edit(
        RELEASE,
        "HelmRepository, name: shop",
        "GitRepository, name: flux-system",
    );
    repo
}

pub fn check(repo: &Repo, args: &str) -> Report {
    repo.report(&format!("check --offline --archives ../archives {args}"))
}

pub fn rendered(repo: &Repo, release: &str) -> String {
    repo.sh(&format!("chartproof render --offline --archives ../archives --only-release '{release}'"))
}

#[test]
fn a_bump_that_moves_pods_fails_at_its_line_however_it_is_reached() {
    let repo = cluster();
    repo.commit();
    assert_eq!(check(&repo, "").moves(0, &[]).count("helm_runs"), 0);
    repo.edit(RELEASE, "1.0.0", "1.1.0");
    for path in ["", "apps/prod", "apps/base", RELEASE, "clusters/prod/apps.yaml"] {
        let report = check(&repo, path).moves(1, &[WEB]);
        assert_eq!(
            report.rows("changes", &["source"])[0],
            format!(r#"{{"file":"{RELEASE}","line":9}}"#),
            "{path}"
        );
    }
    let printed = repo.run("check --offline --archives ../archives").expect(1, "hello 1.0.0 to 1.1.0").stdout;
    let again = printed.lines().find(|line| line.starts_with("  chartproof check")).unwrap();
    repo.attempt(again).expect(1, "gains a node selector");
    check(&repo, "apps/prod --no-releases").moves(0, &[]);
}

#[test]
fn each_cluster_is_judged_with_its_own_overlay() {
    let repo = cluster();
    add_cluster(&repo, "test");
    let patch = "patches:\n  - target: {kind: HelmRelease}\n    patch: '- {op: add, path: /spec/values, value: {nodeSelector: {kubernetes.io/os: linux}}}'";
    repo.append("apps/test/kustomization.yaml", patch).commit().edit(RELEASE, "1.0.0", "1.1.0");
    assert_eq!(
        check(&repo, "")
            .moves(1, &[WEB])
            .rows("charts", &["name"])
            .iter()
            .filter(|name| name.starts_with("Helm"))
            .count(),
        2
    );
}

#[test]
fn a_value_is_judged_by_what_the_chart_makes_of_it() {
    let repo = cluster();
    repo.commit().append(RELEASE, "  values:\n    pod:\n      nodeSelector: {disk: ssd}");
    check(&repo, "").moves(0, &[]).finds(&["warning ignored-value"]);
    repo.edit(RELEASE, "    pod:\n  ", "");
    check(&repo, "").moves(1, &[WEB]);
    repo.append(RELEASE, "    greeting: Hi").commit().edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "").finds(&["error ignored-value"]).mentions("set `message`");
}

#[test]
fn values_come_from_generators_and_target_paths_and_then_from_the_release() {
    let repo = cluster();
    let from = "  values: {greeting: inline}\n  valuesFrom:\n    - {kind: ConfigMap, name: first}\n    \
        - {kind: Secret, name: second, valuesKey: more}\n    - {kind: Secret, name: second, valuesKey: image, targetPath: image}\n    \
        - {kind: ConfigMap, name: first, valuesKey: absent, optional: true}";
    let generators = "configMapGenerator: [{name: first, files: [values.yaml]}]\n\
        secretGenerator: [{name: second, literals: ['more=replicas: 5', image=from-a-secret-1234]}]\nconfigurations: [names.yaml]";
    let names = "nameReference:\n- {kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}\n\
        - {kind: Secret, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}";
    repo.append(RELEASE, from)
        .append("apps/base/kustomization.yaml", generators)
        .write("apps/base/names.yaml", names)
        .write("apps/base/values.yaml", "replicas: 4\ngreeting: file\nnodeSelector:\n  disk: ssd\n")
        .commit();
    let text =
        repo.sh("chartproof render --offline --archives ../archives --only-release web --show-secrets");
    assert!(
        ["replicas: 5", "value: inline", "image: from-a-secret-1234:", "disk: ssd"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    assert!(!rendered(&repo, "web").contains("from-a-secret"));
    repo.edit("apps/base/values.yaml", "ssd", "hdd");
    check(&repo, "").moves(1, &[WEB]).mentions(r#""file":"apps/base/values.yaml","line":4"#);
    repo.edit(RELEASE, ", optional: true", "");
    check(&repo, "").finds(&["error unrendered-release"]).mentions("has no key absent");
}

#[test]
fn values_that_a_secret_gives_are_hidden_wherever_they_land() {
    let repo = cluster();
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: own}\nstringData: {values.yaml: 'greeting: an-old-canary-word'}";
    repo.append(RELEASE, "  valuesFrom: [{kind: Secret, name: own}]").append(RELEASE, secret).commit();
    repo.edit(RELEASE, "an-old", "a-new");
    assert!(check(&repo, "--show-secrets").json.to_string().contains("canary"));
    assert!(!check(&repo, "").json.to_string().contains("canary"));
}

#[test]
fn a_file_whose_name_ends_like_a_charts_hides_no_release() {
    let repo = Repo::with_archives();
    let release =
        cluster().read(RELEASE) + &source("HelmRepository", "shop", "{url: 'https://charts.example'}");
    repo.write("apps/web.yaml", release).write("apps/helmChart.yaml", "name: a").commit();
    assert_eq!(check(repo.edit("apps/web.yaml", "1.0.0", "1.1.0"), "").count("scheduling_changes"), 1);
}

#[test]
fn variables_are_filled_in_from_wherever_the_cluster_gets_them() {
    let repo = cluster();
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: flux-system}, data: {DISK: ssd, COUNT: '9'}}";
    repo.append(
        APPS,
        "  postBuild: {substitute: {COUNT: '3'}, substituteFrom: [{kind: ConfigMap, name: settings}]}",
    )
    .append(APPS, &kustomization("settings", "./settings"))
    .write("settings/all.yaml", settings)
    .append(RELEASE, "  values: {replicas: '${COUNT}', nodeSelector: {disk: '${DISK}', zone: '${ZONE:=a}'}}")
    .commit();
    let text = rendered(&repo, "web");
    assert!(["replicas: 3", "disk: ssd", "zone: a"].iter().all(|part| text.contains(part)), "{text}");
    repo.edit("settings/all.yaml", "ssd", "hdd");
    check(&repo, "").moves(1, &[WEB]).mentions(r#""file":"settings/all.yaml""#);
}

#[test]
fn what_only_the_cluster_knows_is_a_gap_and_no_error() {
    let repo = cluster();
    let sealed = "{apiVersion: v1, kind: Secret, metadata: {name: sealed}, data: {values.yaml: 'ENC[AES256_GCM,data:abc,type:str]'}, sops: {version: 3}}";
    let service =
        "{apiVersion: v1, kind: Service, metadata: {name: '${NAME}'}, spec: {ports: [{port: '${PORT}'}]}}";
    repo.append(APPS, "  postBuild: {substituteFrom: [{kind: Secret, name: elsewhere}]}").commit();
    repo.write("apps/base/more.yaml", format!("{sealed}\n---\n{service}\n"))
        .append("apps/base/kustomization.yaml", "  - more.yaml")
        .append(RELEASE, "  valuesFrom: [{kind: Secret, name: sealed}, {kind: Secret, name: absent}]\n  values: {replicas: '${COUNT}', greeting: '${WORD}'}");
    for path in ["", "apps/prod", "apps/base"] {
        let report =
            check(&repo, path).moves(0, &[]).finds(&["warning not-compared"]).mentions("were not read");
        ["${WORD}", "values.yaml of Secret/sealed", "values.yaml of Secret/absent"]
            .iter()
            .fold(report, |report, text| report.mentions(text));
    }
    assert!(rendered(&repo, "web").contains("replicas: 2"));
    repo.write("chartproof.yaml", "{releases: true, variables: {COUNT: 7}}");
    assert!(rendered(&repo, "web").contains("replicas: 7"));
}

#[test]
fn patches_of_a_kustomization_and_of_a_post_renderer_reach_the_pods() {
    let repo = cluster();
    repo.commit().append(APPS, "  patches: [{target: {kind: HelmRelease}, patch: '- {op: replace, path: /spec/chart/spec/version, value: 1.1.0}'}]");
    check(&repo, "").moves(1, &[WEB]);
    repo.commit().append(
        RELEASE,
        "  postRenderers:\n    - kustomize:\n        images: [{name: example.invalid/hello, newTag: patched}]\n        \
         patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/template/spec/nodeName, value: a}'}]",
    );
    check(&repo, "").moves(1, &[WEB]).mentions("hello:patched").mentions("hello/templates/deployment.yaml");
}

#[test]
fn an_edit_to_the_repositorys_own_chart_reaches_its_releases() {
    let repo = with_own_chart();
    repo.write("big.yaml", "{image: big, replicas: 8}")
        .edit(RELEASE, "version: 1.0.0", "valuesFiles: [./big.yaml]")
        .commit();
    let text = rendered(&repo, "web");
    assert!(
        text.contains("replicas: 8") && !text.contains("Hello"),
        "the chart's own values.yaml is replaced: {text}"
    );
    repo.append(DEPLOYMENT, PIN);
    check(&repo, "apps/prod")
        .moves(1, &[WEB])
        .finds(&["warning admission Deployment/web-hello", "warning not-applied"])
        .mentions(&format!(r#""source":{{"file":"{DEPLOYMENT}""#));
}

#[test]
fn a_source_that_is_pinned_to_a_tag_is_read_from_git() {
    let repo = with_own_chart();
    repo.commit().sh("git tag v1");
    repo.append(
        "clusters/prod/sources.yaml",
        &source("GitRepository", "pinned", "{url: 'ssh://git@git.example/shop/fleet.git', ref: {tag: v1}}"),
    )
    .edit(RELEASE, "name: flux-system, namespace", "name: pinned, namespace")
    .commit()
    .append(DEPLOYMENT, PIN);
    check(&repo, "apps/prod").moves(0, &[]);
    repo.commit().sh("git tag v2");
    repo.edit("clusters/prod/sources.yaml", "tag: v1", "tag: v2");
    check(&repo, "").moves(1, &[WEB]);
    repo.edit("clusters/prod/sources.yaml", "tag: v2", "tag: v3");
    check(&repo, "").finds(&["error unrendered-release"]).mentions("pinned to v3");
}

#[test]
fn a_chart_in_an_oci_repository_follows_its_tag_and_gets_a_hash() {
    let repo = cluster();
    let release = repo.read(RELEASE);
    repo.write(
        RELEASE,
        release.split("  chart:\n").next().unwrap().to_owned()
            + "  chartRef: {kind: OCIRepository, name: hello, namespace: flux-system}\n",
    )
    .append(
        "clusters/prod/sources.yaml",
        &source("OCIRepository", "hello", "{url: 'oci://registry.example/hello', ref: {tag: 1.0.0}}"),
    )
    .commit()
    .edit("clusters/prod/sources.yaml", "tag: 1.0.0", "semver: 1.x");
    check(&repo, "")
        .moves(1, &[WEB])
        .finds(&["warning admission Deployment/web-hello"])
        .mentions("Flux adds `+`");
    repo.run("check --offline --archives ../archives").expect(1, "hello 1.0.0 to 1.1.0 (for 1.x)");
}

#[test]
fn a_release_that_cannot_be_rendered_fails_only_when_it_changes_and_can_be_accepted() {
    let repo = cluster();
    repo.edit(RELEASE, "1.0.0", "0.9.0").commit().append(RELEASE, "  interval: 5m");
    check(&repo, "").moves(0, &[]).finds(&[]);
    repo.edit(RELEASE, "0.9.0", "1.0.0");
    check(&repo, "")
        .moves(1, &[])
        .finds(&["error unrendered-release"])
        .mentions("on the baseline: cannot get the chart hello 0.9.0");
    repo.sh("chartproof accept --offline --archives ../archives --reason 'the old one is gone'");
    check(&repo, "apps/prod").moves(0, &[]);
    repo.edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "").moves(1, &[]);
}

#[test]
fn what_is_accepted_for_one_release_is_not_for_another() {
    let repo = cluster();
    repo.write("apps/base/other.yaml", repo.read(RELEASE).replace("name: web", "name: other"))
        .append("apps/base/kustomization.yaml", "  - other.yaml")
        .commit();
    let accept = || repo.sh("chartproof accept --offline --archives ../archives --reason intended");
    repo.edit(RELEASE, "1.0.0", "1.1.0");
    accept();
    check(&repo, "").moves(0, &[WEB]);
    repo.edit("apps/base/other.yaml", "1.0.0", "1.1.0");
    assert_eq!(check(&repo, "").status, 1);
    accept();
    assert_eq!(
        (check(&repo, "").status, repo.sh("cat chartproof.accepted/*").matches("- release: ").count()),
        (0, 2)
    );
}

#[test]
fn removing_or_moving_a_release_loses_its_data() {
    let repo = with_claim();
    repo.commit().edit("apps/base/kustomization.yaml", "shop", "store");
    check(&repo, "").finds(&[LOST, "warning not-applied"]);
    repo.write("apps/base/kustomization.yaml", "resources: []");
    check(&repo, "").finds(&[LOST]).mentions(r#""class":"workload""#);
}

#[test]
fn a_plain_workload_is_compared_as_flux_builds_it() {
    let repo = cluster();
    repo.sh("mkdir plain && helm template web chart >plain/all.yaml");
    repo.append(APPS, &kustomization("plain", "./plain")).commit().edit(
        "plain/all.yaml",
        "app: hello",
        "app: web",
    );
    check(&repo, "").finds(&["error immutable Deployment/web-hello"]);
    repo.append(APPS, "  force: true");
    check(&repo, "").moves(0, &[]).finds(&["warning immutable Deployment/web-hello"]);
    repo.commit().append(APPS, "  patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/template/spec/nodeName, value: a}'}]");
    check(&repo, "").moves(1, &["Kustomization/flux-system/plain (clusters/prod) Deployment/web-hello"]);
}

#[test]
fn a_folder_that_does_not_build_hides_no_release_and_removes_none() {
    let repo = cluster();
    repo.commit().append("apps/prod/kustomization.yaml", "  - gone.yaml");
    assert!(check(&repo, "").finds(&["error unrendered-release"]).rows("changes", &["op"]).is_empty());
    repo.commit().edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "").moves(1, &[WEB]);
}

#[test]
fn a_release_that_nothing_deploys_is_said_to_be_left_out() {
    let repo = cluster();
    repo.write("apps/prod/idle.yaml", repo.read(RELEASE)).commit().edit(
        "apps/prod/idle.yaml",
        "1.0.0",
        "1.1.0",
    );
    check(&repo, "").moves(0, &[]).finds(&["warning not-compared"]);
}

#[test]
fn releases_without_a_bootstrap_are_found_from_their_top_kustomizations() {
    let repo = cluster();
    repo.sh("mv clusters/prod/sources.yaml . && rm -r clusters");
    repo.commit().edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "")
        .moves(1, &["HelmRelease/shop/web Deployment/web-hello"])
        .mentions("https://charts.example");
}

#[test]
fn snapshots_and_expectations_cover_releases_only_where_the_matrix_says_so() {
    let repo = cluster();
    let (update, matrix) = (
        "chartproof snapshot update --offline --archives ../archives",
        "kustomize: apps/prod\nsnapshots: snaps\n",
    );
    repo.write("chartproof.yaml", matrix).sh(update);
    assert!(!repo.root.join("snaps/releases").exists());
    repo.append("chartproof.yaml", "releases: true").sh(update);
    assert!(repo.commit().sh("cat snaps/releases/*/*").contains("kind: Deployment"));
    repo.append("chartproof.yaml", "expect: [{has: pod.nodeSelector}]");
    check(&repo, "").finds(&["error expect Deployment/web-hello"]);
    repo.write("apps/base/kustomization.yaml", "configMapGenerator: [{name: a, literals: [a=b]}]");
    check(&repo, "").mentions("no longer deployed");
    repo.sh(update);
    assert_eq!(repo.sh("find snaps/releases -type f"), "");
}

#[test]
fn a_clusters_nodes_give_the_version_and_place_the_releases_pods() {
    let repo = cluster();
    let node = "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {kubernetes.io/os: windows}}, \
        status: {allocatable: {cpu: 4, memory: 8Gi, pods: 9}, nodeInfo: {kubeletVersion: v1.29.4-eks-1}}}";
    repo.write("../nodes.yaml", node).commit().edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "--nodes ../nodes.yaml")
        .finds(&["error unschedulable Deployment/web-hello"])
        .mentions("default@1.29");
}

#[test]
fn shards_of_releases_merge_into_the_whole_report() {
    let repo = cluster();
    repo.commit().edit(RELEASE, "1.0.0", "1.1.0");
    repo.sh("for k in 1 2; do chartproof check --offline --archives ../archives --shard $k/2 --format json >../$k.json; done; true");
    assert_eq!(repo.report("report ../1.json ../2.json").answer(), check(&repo, "").answer());
}

#[test]
fn a_release_reads_nothing_outside_the_repository_and_starts_no_downloader() {
    for (from, to, said) in [
        ("version: 1.0.0", "valuesFiles: [../private.yaml]", "outside the repository"),
        ("version: 1.0.0", "valuesFiles: [.git/config]", "outside the repository"),
        ("chart: ./chart", "chart: ../next", "outside the repository"),
    ] {
        let repo = with_own_chart();
        repo.write("../private.yaml", "greeting: private").commit().edit(RELEASE, from, to);
        check(&repo, "").finds(&["error unrendered-release"]).mentions(said);
    }
    let repo = cluster();
    repo.commit().edit(RELEASE, "chart: hello", "chart: --help");
    repo.report("check --archives ../archives").mentions("not the name of a chart");
    repo.edit(RELEASE, "chart: --help", "chart: other").edit(
        "clusters/prod/sources.yaml",
        "https:",
        "plugin:",
    );
    repo.report("check --archives ../archives").mentions("only http, https and oci");
}

pub const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
pub const LOST: &str = "error data-loss PersistentVolumeClaim/data";
pub const LEFT: &str = "warning data-loss PersistentVolumeClaim/data";

fn with_claim() -> Repo {
    let repo = with_own_chart();
    repo.write("chart/templates/claim.yaml", CLAIM);
    repo
}

/// A copy of the cluster and of its overlay.
fn add_cluster(repo: &Repo, name: &str) {
    repo.sh(&format!("cp -R clusters/prod clusters/{name} && cp -R apps/prod apps/{name}"));
    for file in ["apps.yaml", "flux-system/gotk-sync.yaml"] {
        repo.edit(&format!("clusters/{name}/{file}"), "/prod", &format!("/{name}"));
    }
}

#[test]
fn what_makes_flux_uninstall_a_release_loses_its_data() {
    for (from, to) in [
        ("  chart:\n", "  releaseName: other\n  chart:\n"),
        ("  chart:\n", "  storageNamespace: other\n  chart:\n"),
        ("name: web\nspec:", "name: other\nspec:\n  releaseName: web"),
    ] {
        let repo = with_claim();
        repo.commit().edit(RELEASE, from, to);
        check(&repo, "apps/prod").finds(&[LOST, "warning not-applied"]).mentions("installed anew");
    }
    let repo = with_claim();
    repo.commit().append(RELEASE, "  releaseName: web\n  storageNamespace: shop");
    check(&repo, "apps/prod").moves(0, &[]).finds(&[]);
}

#[test]
fn a_removed_release_keeps_its_data_where_nothing_uninstalls_it() {
    let spared = "  name: web\n  annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}";
    for (file, from, to) in [(APPS, "prune: true", "prune: false"), (RELEASE, "  name: web", spared)] {
        let repo = with_claim();
        repo.edit(file, from, to).commit().write("apps/base/kustomization.yaml", "resources: []");
        check(&repo, "").finds(&[LEFT]).mentions("not uninstalled");
    }
    for (policy, found) in [("Orphan", LEFT), ("MirrorPrune", LOST)] {
        let repo = with_claim();
        repo.append(APPS, &format!("  deletionPolicy: {policy}")).commit().sh(&format!("rm {APPS}"));
        check(&repo, "").finds(&[found]);
    }
}

#[test]
fn a_release_that_leaves_a_cluster_is_removed_there_unless_the_cluster_is_renamed() {
    let repo = with_claim();
    add_cluster(&repo, "east");
    repo.write("apps/east/kustomization.yaml", "resources: []").commit();
    repo.sh("mv apps/prod apps/was && mv apps/east apps/prod && mv apps/was apps/east");
    check(&repo, "").finds(&[LOST]);
    let repo = with_claim();
    add_cluster(repo.commit(), "east");
    repo.sh("rm -r clusters/prod apps/prod");
    check(&repo, "").moves(0, &[]).finds(&[]);
}

#[test]
fn a_hub_deploys_one_release_to_several_clusters() {
    let repo = cluster();
    let spoke = |name: &str| {
        kustomization(name, &format!("./apps/{name}"))
            + &format!("  kubeConfig: {{secretRef: {{name: {name}}}}}\n")
    };
    repo.sh("cp -R apps/base apps/east && cp -R apps/base apps/west");
    repo.write(APPS, spoke("east") + &spoke("west")).commit().edit(
        "apps/west/release.yaml",
        "1.0.0",
        "1.1.0",
    );
    check(&repo, "").moves(1, &["HelmRelease/shop/web (clusters/prod, west) Deployment/web-hello"]);
    repo.commit().edit(APPS, "secretRef: {name: east}", "secretRef: {name: north}");
    check(&repo, "").moves(1, &[]).mentions("goes to another cluster");
}

#[test]
fn a_workload_that_moves_to_another_kustomization_is_compared_with_its_old_self() {
    let repo = cluster();
    let filler = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    repo.write("one/a.yaml", filler).write("two/b.yaml", filler.replace("name: a", "name: b"));
    repo.sh("helm template web chart >one/web.yaml");
    repo.append(APPS, &(kustomization("one", "./one") + &kustomization("two", "./two"))).commit();
    repo.sh("mv one/web.yaml two");
    check(&repo, "").moves(0, &[]);
    repo.append("two/web.yaml", PIN);
    check(&repo, "").moves(1, &["Kustomization/flux-system/two (clusters/prod) Deployment/web-hello"]);
}

#[test]
fn the_flux_operator_needs_no_bootstrap_files() {
    let repo = cluster();
    let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: flux-system}, data: {DISK: ssd}}";
    repo.append(APPS, "  postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}")
        .write("clusters/prod/settings.yaml", settings)
        .append(RELEASE, "  values: {nodeSelector: {disk: '${DISK}'}}");
    add_cluster(&repo, "east");
    repo.sh("rm -r clusters/*/flux-system");
    repo.commit().edit("clusters/prod/settings.yaml", "ssd", "hdd");
    check(&repo, "").moves(1, &[WEB]);
}

#[test]
fn any_folder_can_be_named_and_examples_are_only_mentioned() {
    let repo = cluster();
    repo.write("examples/web.yaml", repo.read(RELEASE)).commit().edit(RELEASE, "1.0.0", "1.1.0");
    for path in ["apps", "."] {
        check(&repo, path).moves(1, &[WEB]).finds(&[]);
    }
    repo.commit().edit("examples/web.yaml", "1.0.0", "1.1.0");
    check(&repo, "").moves(0, &[]).finds(&["warning not-compared"]);
}

#[test]
fn a_fixed_field_may_change_where_it_was_a_variable_or_is_forced() {
    let repo = cluster();
    repo.append(APPS, &kustomization("plain", "./plain"))
        .append(APPS, "  postBuild: {substituteFrom: [{kind: Secret, name: elsewhere}]}")
        .write("plain/claim.yaml", CLAIM.replace("accessModes", "storageClassName: '${CLASS}', accessModes"))
        .commit()
        .edit("plain/claim.yaml", "${CLASS}", "fast");
    check(&repo, "").moves(0, &[]).finds(&[]);
    repo.commit().edit("plain/claim.yaml", "fast", "slow");
    check(&repo, "").finds(&["error immutable PersistentVolumeClaim/data"]);
    repo.edit(
        "plain/claim.yaml",
        "name: data",
        "name: data, annotations: {kustomize.toolkit.fluxcd.io/force: enabled}",
    );
    check(&repo, "")
        .finds(&["error data-loss PersistentVolumeClaim/data"])
        .mentions("the reconciliation will be refused");
}

#[test]
fn the_manuals_commands_catch_a_bump() {
    let repo = cluster();
    repo.write("my-values.yaml", "replicas: 3").commit().edit(RELEASE, "1.0.0", "1.1.0");
    let page = std::fs::read_to_string(format!("{PROJECT}/docs/gitops.md")).unwrap();
    let commands = page.lines().filter_map(|line| line.strip_prefix("    chartproof ")?.split(" #").next());
    let commands = Vec::from_iter(commands.filter(|command| !command.starts_with("init")));
    assert_eq!(commands.len(), 3);
    for command in commands {
        if command.contains("--values-of") {
            repo.edit(RELEASE, "1.1.0", "1.0.0");
        } else {
            repo.write(RELEASE, repo.read(RELEASE).replace("1.0.0", "1.1.0"));
        }
        repo.run(&format!("{command} --offline --archives ../archives")).expect(1, "gains a node selector");
    }
}

#[test]
fn a_target_path_outranks_inline_values_only_inside_a_map_of_theirs() {
    let repo = cluster();
    let from = |path: &str| format!("{{kind: ConfigMap, name: words, valuesKey: word, targetPath: {path}}}");
    let values = format!(
        "  values: {{greeting: inline, nodeSelector: {{a: inline, b: inline}}}}\n  valuesFrom: [{}]",
        ["nodeSelector.a", "nodeSelector.b", "greeting"].map(from).join(", ")
    );
    repo.append(RELEASE, &values).append(
        RELEASE,
        "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: words}, data: {word: target}}",
    );
    let text = rendered(&repo, "web");
    assert!(["a: target", "b: inline", "value: inline"].iter().all(|part| text.contains(part)), "{text}");
}

#[test]
fn values_files_that_are_all_missing_leave_no_defaults() {
    let repo = with_own_chart();
    repo.edit(RELEASE, "version: 1.0.0", "valuesFiles: [absent.yaml]\n      ignoreMissingValuesFiles: true");
    assert!(!rendered(&repo, "web").contains("Hello"));
}

#[test]
fn a_definition_that_the_cluster_deploys_is_among_a_releases_apis() {
    let repo = with_own_chart();
    let definition = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: jars.a.example}\n\
        spec: {group: a.example, names: {kind: Jar}, versions: [{name: v1, served: true}]}";
    repo.append(DEPLOYMENT, "      {{- if .Capabilities.APIVersions.Has \"a.example/v1/Jar\" }}\n      nodeName: jars\n      {{- end }}");
    assert!(!rendered(&repo, "web").contains("nodeName"));
    assert!(rendered(repo.write("clusters/prod/jars.yaml", definition), "web").contains("nodeName: jars"));
}

#[test]
fn an_upgrade_is_tried_with_a_releases_own_values() {
    let repo = cluster();
    repo.append(RELEASE, "  values: {greeting: Hi}").commit();
    let diff = |args: &str| {
        repo.report(&format!("diff --offline --archives ../archives --to ../archives/hello-1.1.0.tgz {args}"))
    };
    diff("--values-of web").moves(1, &[WEB]).mentions("greeting");
    diff(&format!("--values-of {RELEASE} --from ../next")).moves(0, &[]);
    repo.write("../unpinned.yaml", "nodeSelector: {kubernetes.io/os: null}");
    diff("--values-of web --to-values ../unpinned.yaml").moves(1, &[]).finds(&["error ignored-value"]);
    repo.run("diff --offline --to ../next --values-of absent").expect(2, "matches no release");
}

#[test]
fn what_one_line_does_to_many_releases_is_one_entry() {
    let repo = cluster();
    repo.edit(
        "../next/templates/deployment.yaml",
        "    matchLabels:",
        "    matchLabels:\n      part: {{ .Release.Name }}",
    )
    .edit(
        "../next/templates/deployment.yaml",
        "      labels:",
        "      labels:\n        part: {{ .Release.Name }}",
    )
    .edit("../next/values.yaml", "{kubernetes.io/os: linux}", "{}")
    .sh("helm package ../next -d ../archives --version 1.1.0");
    let release = |name| {
        format!(
            "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}}}\n\
             spec: {{chartRef: {{kind: OCIRepository, name: hello, namespace: flux-system}}}}\n"
        )
    };
    repo.write(RELEASE, ["north", "east", "south", "west"].map(release).concat());
    let shared = "clusters/prod/sources.yaml";
    repo.write(
        shared,
        source("OCIRepository", "hello", "{url: 'oci://registry.example/hello', ref: {tag: 1.0.0}}"),
    );
    repo.commit().edit(shared, "1.0.0", "1.1.0");
    let text = repo
        .run("check --offline --archives ../archives")
        .expect(1, "4 releases: hello 1.0.0 to 1.1.0")
        .stdout;
    let counts = ["cannot change", "  chartproof check"].map(|part| text.matches(part).count());
    assert!(
        counts == [1, 1]
            && text.contains("exists, so the upgrade will be refused\n    in clusters/prod/sources.yaml:5"),
        "{text}"
    );
    let all = repo.run("check --offline --archives ../archives --details").stdout;
    assert_eq!(all.matches("cannot change").count(), 4);
}

#[test]
fn init_needs_no_chart_and_a_matrix_for_charts_leaves_the_releases_in() {
    let repo = cluster();
    repo.sh("mv chart ../chart");
    repo.commit().run("init --workflow").expect(0, "wrote .github/workflows/chartproof.yml");
    repo.commit().edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "").moves(1, &[WEB]);
    repo.edit(RELEASE, "1.1.0", "1.0.0").write("chartproof.yaml", "chart: chart").sh("mv ../chart chart");
    repo.commit().edit(RELEASE, "1.0.0", "1.1.0");
    check(&repo, "").moves(1, &[WEB]);
}

#[test]
fn an_unrendered_change_stays_accepted_in_another_checkout() {
    let repo = cluster();
    repo.write("apps/prod/kustomization.yaml", "resources: [../base, absent.yaml]").commit();
    repo.append("apps/prod/kustomization.yaml", "\nnamePrefix: a-");
    check(&repo, "").moves(1, &[]).mentions("unrendered-release");
    repo.sh("chartproof accept --offline --archives ../archives --reason later && cp -R . ../copy");
    repo.attempt("cd ../copy && chartproof check --offline --archives ../archives").expect(0, "later");
}
