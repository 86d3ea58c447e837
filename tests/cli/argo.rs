//! Argo CD's Applications and ApplicationSets.

use crate::flux::{CLAIM, LEFT, LOST, check, rendered};
use crate::harness::{DEPLOYMENT, PIN, Repo};

const APP: &str = "argo/web.yaml";
const OWN: &str = "repoURL: 'https://git.example/shop/fleet.git'";
const WEB: &str = "Application/web Deployment/web-hello";

fn application(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: {name}\nspec:\n  destination: {{namespace: shop}}\n  {spec}\n"
    )
}

fn with_application(spec: &str) -> Repo {
    let repo = Repo::with_archives();
    repo.write(APP, application("web", spec));
    repo
}

fn application_set(settings: &str, name: &str, helm: &str) -> Repo {
    let repo = Repo::with_archives();
    let template =
        format!("{{metadata: {{name: '{name}'}}, spec: {{source: {{{OWN}, path: chart, helm: {helm}}}}}}}");
    repo.write(APP, format!("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n  {settings}\n  template: {template}\n"));
    repo
}

#[test]
fn a_bump_in_a_repository_or_a_registry_is_followed() {
    for place in [
        "repoURL: 'https://charts.example', chart: hello",
        "repoURL: registry.example/charts, chart: hello",
        "repoURL: 'oci://registry.example/hello', path: .",
    ] {
        let repo = with_application(&format!("source: {{{place}, targetRevision: 1.0.0}}"));
        repo.commit().edit(APP, "1.0.0", "1.1.0");
        check(&repo, "").moves(1, &[WEB]);
    }
}

#[test]
fn files_come_first_then_values_then_parameters() {
    let helm = "{releaseName: named, valueFiles: [$own/envs/a.yaml, '$own/envs/more/*.yaml', absent.yaml], ignoreMissingValueFiles: true, \
        values: 'replicas: 9', valuesObject: {replicas: 4, greeting: object}, parameters: [{name: greeting, value: 'a,$ARGOCD_APP_NAME'}]}";
    let repo = with_application(&format!(
        "sources:\n    - {{repoURL: 'https://charts.example', chart: hello, targetRevision: 1.0.0, helm: {helm}}}\n    - {{{OWN}, ref: own}}"
    ));
    repo.write("envs/a.yaml", "replicas: 3\nimage: first\nnodeSelector:\n  disk: ssd\n")
        .write("envs/more/b.yaml", "image: second")
        .commit();
    let text = rendered(&repo, "web");
    assert!(
        ["named-hello", "replicas: 4", "a,web", "image: second:", "disk: ssd"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    repo.edit("envs/a.yaml", "ssd", "hdd");
    check(&repo, "argo")
        .moves(1, &["Application/web Deployment/named-hello"])
        .mentions(r#""file":"envs/a.yaml","line":4"#);
}

#[test]
fn a_chart_that_renders_applications_is_followed_into_this_repository() {
    let repo = Repo::with_archives();
    let template = application(
        "web",
        &format!("source: {{{OWN}, path: chart, helm: {{valuesObject: {{{{ toJson .Values.web }}}} }}}}"),
    );
    repo.write("apps/Chart.yaml", "{apiVersion: v2, name: apps, version: 1.0.0}")
        .write("apps/templates/web.yaml", template)
        .write("apps/values.yaml", "web: {replicas: 1}")
        .commit();
    repo.append(DEPLOYMENT, PIN);
    check(&repo, "apps").moves(1, &[WEB]);
    repo.write(
        "apps/templates/other.yaml",
        application(
            "other",
            "source: {repoURL: 'https://charts.example', chart: absent, targetRevision: 1.0.0}",
        ),
    );
    check(&repo, "apps").moves(1, &[WEB]).mentions("--releases follows them");
    repo.sh("rm apps/templates/other.yaml");
    repo.sh("git checkout chart");
    repo.write(APP, application("root", &format!("source: {{{OWN}, path: apps}}")))
        .commit()
        .append(DEPLOYMENT, PIN);
    check(&repo, "argo").moves(1, &["Application/shop/web Deployment/web-hello"]);
}

#[test]
fn folders_and_kustomizations_are_built_with_their_options() {
    let repo = with_application(&format!(
        "source: {{{OWN}, path: plain, directory: {{recurse: true, exclude: 'old/*'}}}}"
    ));
    repo.sh("mkdir -p plain/{old,new} && helm template web chart >plain/new/all.yaml && helm template old chart >plain/old/all.yaml");
    repo.commit().append("plain/new/all.yaml", PIN).append("plain/old/all.yaml", PIN);
    check(&repo, "").moves(1, &[WEB]);
    repo.write("plain/new/kustomization.yaml", "resources: [all.yaml]")
        .write(APP, application("web", &format!("source: {{{OWN}, path: plain/new, kustomize: {{namePrefix: a-, images: ['example.invalid/hello=other:2'], replicas: [{{name: web-hello, count: 6}}]}}}}")));
    let text = rendered(&repo, "web");
    assert!(
        ["a-web-hello", "image: other:2", "replicas: 6"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}

#[test]
fn its_hooks_are_hooks_and_helms_tests_are_dropped() {
    let job = |name: &str, hook: &str| {
        format!(
            "---\n{{apiVersion: batch/v1, kind: Job, metadata: {{name: {name}, annotations: {{{hook}}}}}, spec: {{template: {{spec: \
         {{restartPolicy: Never, containers: [{{name: a, image: '{{{{ .Values.image }}}}', envFrom: [{{configMapRef: {{name: extra}}}}]}}]}}}}}}}}\n"
        )
    };
    let repo = with_application(&format!("source: {{{OWN}, path: chart, helm: {{values: 'image: a'}}}}"));
    repo.data("ConfigMap", "a: b")
        .write(
            "chart/templates/jobs.yaml",
            job("migrate", "argocd.argoproj.io/hook: PostSync") + &job("probe", "helm.sh/hook: test"),
        )
        .commit();
    assert!(!rendered(&repo, "web").contains("probe"));
    repo.edit(APP, "image: a", "image: b");
    check(&repo, "argo").moves(0, &[]).finds(&[]);
    repo.commit().edit("chart/templates/jobs.yaml", "PostSync", "PreSync");
    check(&repo, "argo").finds(&["error broken-reference Job/migrate"]);
}

#[test]
fn a_claim_is_lost_only_where_it_is_pruned() {
    let repo = with_application(&format!("source: {{{OWN}, path: chart}}"));
    repo.write("chart/templates/claim.yaml", CLAIM).commit().sh("rm chart/templates/claim.yaml");
    check(&repo, "argo").finds(&[LEFT]);
    repo.append(APP, "  syncPolicy: {automated: {prune: true}}");
    check(&repo, "argo").finds(&[LOST]);
}

#[test]
fn a_plugin_another_repository_and_another_branch_are_unrendered_once_they_change() {
    for (source, from, to) in [
        (format!("{OWN}, path: chart, plugin: {{name: a}}"), "name: a}", "name: b}"),
        (
            "repoURL: 'https://git.example/other/charts', path: deploy, targetRevision: v1".to_owned(),
            "Revision: v1",
            "Revision: v2",
        ),
        (format!("{OWN}, path: chart, targetRevision: main"), "main", "trial"),
    ] {
        let repo = with_application(&format!("source: {{{source}}}"));
        repo.commit().append(APP, "  project: shop");
        check(&repo, "argo").moves(0, &[]).finds(&[]);
        repo.edit(APP, from, to);
        assert!(
            check(&repo, "argo")
                .moves(1, &[])
                .rows("findings", &["rule"])
                .contains(&"unrendered-release".into())
        );
    }
}

#[test]
fn a_list_makes_an_application_of_each_element() {
    let generators = "generators: [{list: {elements: [{name: a, disk: ssd}, {name: b, disk: hdd}, {name: c, disk: none}]}, selector: {matchExpressions: [{key: name, operator: NotIn, values: [c]}]}}]";
    let repo = application_set(
        generators,
        "{{name}}",
        "{parameters: [{name: nodeSelector.disk, value: '{{ disk }}'}]}",
    );
    repo.commit().edit(APP, "hdd", "nvme").edit(APP, "disk: none", "disk: tape");
    check(&repo, "argo").moves(1, &["Application/b Deployment/b-hello"]);
}

#[test]
fn git_generators_combine_in_go_templates() {
    let generators = format!(
        "goTemplate: true\n  generators:\n    - matrix:\n        generators:\n          \
         - git: {{{OWN}, directories: [{{path: 'teams/*'}}, {{path: teams/old, exclude: true}}], pathParamPrefix: team}}\n          \
         - git: {{{OWN}, files: [{{path: '{{{{ .team.path.path }}}}/*.json'}}]}}"
    );
    let repo = application_set(
        &generators,
        "{{ .team.path.basename | normalize }}-{{ .stage | default \"live\" }}",
        "{values: 'nodeSelector: {{ toJson .nodes }}'}",
    );
    for team in ["Red_A", "old"] {
        repo.write(&format!("teams/{team}/a.json"), r#"{"nodes": {"disk": "ssd"}}"#);
    }
    repo.commit().edit("teams/Red_A/a.json", "ssd", "hdd").edit("teams/old/a.json", "ssd", "hdd");
    check(&repo, "argo")
        .moves(1, &["Application/red-a-live Deployment/red-a-live-hello"])
        .mentions(r#""file":"teams/Red_A/a.json""#);
}

#[test]
fn a_merge_overrides_by_key_and_a_generator_that_needs_a_cluster_is_a_gap() {
    let merge = "{merge: {mergeKeys: [name], generators: [{list: {elements: [{name: a, disk: ssd}]}}, {list: {elements: [{name: a, disk: hdd}, {name: z, disk: hdd}]}}]}}";
    let repo = application_set(
        &format!("generators: [{merge}, {{pullRequest: {{}}}}]"),
        "{{name}}",
        "{values: 'nodeSelector: {disk: {{disk}}}'}",
    );
    repo.commit();
    assert!(rendered(&repo, "Application/*").contains("disk: hdd"));
    check(&repo, "argo").moves(0, &[]).mentions("ApplicationSet/all");
    repo.edit(APP, "nodeSelector: {disk", "nodeSelector: {drive");
    check(&repo, "argo").mentions("its `pullRequest` generator needs the cluster");
}

#[test]
fn a_removed_or_renamed_application_takes_its_data_along_only_with_the_finalizer() {
    let finalizer = "  finalizers: [resources-finalizer.argocd.argoproj.io]\nspec:";
    for (metadata, found) in [("spec:", LEFT), (finalizer, LOST)] {
        let repo = with_application(&format!("source: {{{OWN}, path: chart, helm: {{releaseName: web}}}}"));
        repo.write("argo/other.yaml", application("other", &format!("source: {{{OWN}, path: argo/none}}")));
        repo.write("chart/templates/claim.yaml", CLAIM).edit(APP, "spec:", metadata).commit();
        repo.edit(APP, "name: web", "name: store");
        assert_eq!(check(&repo, "argo").status, i32::from(found == LOST));
        repo.sh(&format!("rm {APP}"));
        check(&repo, "argo").finds(&[found]);
    }
    let repo = application_set("generators: [{list: {elements: [{name: a}, {name: b}]}}]", "{{name}}", "{}");
    repo.write("chart/templates/claim.yaml", CLAIM).commit().edit(APP, ", {name: b}", "");
    check(&repo, "argo").finds(&[LOST]);
}

#[test]
fn another_destination_is_not_compared_but_another_name_for_the_own_cluster_is() {
    let repo = with_application(&format!("source: {{{OWN}, path: chart}}"));
    repo.edit(APP, "{namespace", "{name: in-cluster, namespace").commit();
    repo.edit(APP, "name: in-cluster", "server: 'https://kubernetes.default.svc'");
    check(&repo, "argo").moves(0, &[]).finds(&[]);
    repo.edit(APP, "kubernetes.default.svc", "east.example");
    check(&repo, "argo").finds(&["error unrendered-release"]).mentions("goes to another cluster");
}

#[test]
fn one_cluster_stands_for_all_unless_it_decides_the_files() {
    let generators = "goTemplate: true\n  generators: [{clusters: {selector: {matchLabels: {disk: ssd}}}}]";
    let values = r#"{values: 'nodeSelector: {disk: {{ .metadata.labels.disk }}, zone: {{ dig "labels" "zone" "a" .metadata }} }'}"#;
    let repo = application_set(generators, "web-{{ normalize .name }}", values);
    repo.commit().edit(APP, "disk: ssd", "disk: hdd");
    check(&repo, "argo")
        .moves(1, &["Application/web-unknown-cluster-name Deployment/web-unknown-cluster-name-hello"])
        .mentions("each cluster's name");
    let repo = application_set(generators, "{{ .name }}", "{valueFiles: ['../envs/{{ .name }}.yaml']}");
    repo.write("envs/east.yaml", "replicas: 1").commit().write("notes/a.yaml", "a: b");
    check(&repo, "argo").moves(0, &[]).finds(&[]);
    repo.write("envs/east.yaml", "nodeSelector: {disk: ssd}");
    check(&repo, "argo").finds(&["error unrendered-release"]).mentions("needs the cluster");
}

#[test]
fn overrides_in_the_sources_folder_count() {
    let repo = with_application(&format!("source: {{{OWN}, path: chart}}"));
    repo.commit().write(
        "chart/.argocd-source-web.yaml",
        "helm: {parameters: [{name: nodeSelector.disk, value: ssd}]}",
    );
    check(&repo, "argo").moves(1, &[WEB]);
}

#[test]
fn an_application_may_be_called_docs() {
    let repo = with_application(&format!("source: {{{OWN}, path: chart}}"));
    let source = "source: {repoURL: 'https://charts.example', chart: hello, targetRevision: 1.0.0}";
    repo.write("argo/docs/app.yaml", application("docs", source)).commit().edit(
        "argo/docs/app.yaml",
        "1.0.0",
        "1.1.0",
    );
    check(&repo, "").moves(1, &["Application/docs Deployment/docs-hello"]);
}

#[test]
fn a_typing_mistake_is_no_removal() {
    let repo = with_application(&format!("source: {{{OWN}, path: chart}}"));
    repo.commit().edit(APP, "  destination", "\tdestination");
    check(&repo, "").moves(1, &[]).mentions("cannot start any token");
}

#[test]
fn a_kustomization_outranks_a_chart_and_a_named_values_file_is_used_once() {
    let repo = with_application(&format!(
        "source: {{{OWN}, path: chart, helm: {{valueFiles: [/envs/b.yaml, '/envs/*.yaml']}}}}"
    ));
    repo.write("envs/a.yaml", "replicas: 3").write("envs/b.yaml", "replicas: 4");
    assert!(rendered(&repo, "web").contains("replicas: 3"));
    repo.write(APP, application("web", &format!("source: {{{OWN}, path: chart}}")))
        .write("chart/kustomization.yaml", "configMapGenerator: [{name: built, literals: [a=b]}]");
    assert!(rendered(&repo, "web").contains("name: built"));
}

#[test]
fn the_git_generator_lists_files_as_git_does() {
    let generators = format!(
        "generators: [{{git: {{{OWN}, files: [{{path: 'envs/*.yaml'}}, {{path: 'envs/**/*.yaml', exclude: true}}]}}}}]"
    );
    let repo = application_set(&generators, "{{name}}", "{values: 'nodeSelector: {disk: {{disk}} }'}");
    repo.write("envs/.a.yaml", "{name: a, disk: ssd}").write("envs/old/b.yaml", "{name: b, disk: ssd}");
    repo.commit().edit("envs/.a.yaml", "ssd", "hdd").edit("envs/old/b.yaml", "ssd", "hdd");
    check(&repo, "argo").moves(1, &["Application/a Deployment/a-hello"]);
}
