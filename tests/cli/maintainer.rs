//! From the first run to the release: covering cases, libraries, notes and blame.

use crate::harness::{DEPLOYMENT, PIN, Repo, VALUES, helm_folder};

fn resource(guard: &str, kind: &str, rest: &str) -> String {
    format!(
        "{{{{- {guard} }}}}\napiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\n{rest}\n{{{{- end }}}}\n"
    )
}

#[test]
fn covering_cases_take_the_repositorys_files_first_and_find_the_rest() {
    let repo = Repo::hello();
    let monitor = "{{- if .Capabilities.APIVersions.Has \"m.example/v1\" }}\napiVersion: m.example/v1\nkind: Monitor\nmetadata: {name: a}\n{{- end }}";
    repo.append(VALUES, "backup: {enabled: false, store: disk, bucket: ''}\nusers: []\naccount: false\nzone: ''")
        .write("chart/templates/account.yaml", resource("if and .Values.account .Values.zone", "ServiceAccount", ""))
        .write("chart/templates/cloud.yaml", resource("if and .Values.backup.enabled (eq .Values.backup.store \"cloud\")", "Secret", "stringData: {a: {{ required \"a bucket\" .Values.backup.bucket }} }"))
        .write("chart/templates/disk.yaml", resource("if and .Values.backup.enabled (eq .Values.backup.store \"disk\")", "ConfigMap", ""))
        .write("chart/templates/users.yaml", "{{- range .Values.users }}\n---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {{ .name }}\n{{- end }}")
        .write("chart/templates/monitor.yaml", monitor)
        .write("chart/ci/common.yaml", "zone: a")
        .write("chart/ci/own-account.yaml", "account: true")
        .write("chart/examples/nothing-new.yaml", "replicas: 5")
        .write(".github/workflows/test.yaml", "run: |\n  helm template chart -f $CHART/ci/common.yaml \\\n    -f $CHART/ci/own-account.yaml")
        .commit();
    repo.run("init --cover").expect(0, "render 7 of 7 templates");
    let matrix = repo.read("chartproof.yaml");
    let parts = [
        "name: own-account",
        "values: [chart/ci/common.yaml, chart/ci/own-account.yaml]",
        "  - m.example/v1",
        "store: cloud",
    ];
    assert!(
        parts.iter().all(|part| matrix.contains(part))
            && !matrix.contains("nothing-new")
            && matrix.contains("new_only: false"),
        "{matrix}"
    );
    assert_eq!(repo.report("coverage").json["charts"][0]["coverage"]["rendered"], 7);
    // It serves before it is committed.
    assert!(repo.sh("chartproof list --head HEAD").contains("own-account@"));
    repo.sh("chartproof snapshot update && chartproof check");
    repo.commit().edit("chart/templates/cloud.yaml", "{a:", "{b:").run("snapshot check").expect(1, "cloud");
}

/// A library with a chart for its tests inside it, and a chart that takes it as it is published.
fn with_library() -> Repo {
    let repo = Repo::hello();
    let uses = |repository: &str, version: &str| {
        format!("dependencies: [{{name: base, version: '{version}', repository: '{repository}'}}]")
    };
    repo.write("base/Chart.yaml", "{apiVersion: v2, name: base, version: 1.2.0, type: library}")
        .write("base/templates/_pod.tpl", "{{ define \"base.pod\" }}{{ with .Values.priority }}priorityClassName: {{ . }}{{ end }}{{ end }}")
        .write("base/.helmignore", "test/")
        .write("base/schemas/word.json", r#"{"definitions": {"word": {"type": "string"}}}"#)
        .write("base/values.schema.json", r##"{"$id": "https://git.example/base/values.schema.json", "properties": {"priority": {"$ref": "schemas/word.json#/definitions/word"}}}"##)
        .append(VALUES, "priority: ''")
        .append(DEPLOYMENT, "      {{ include \"base.pod\" . }}")
        .sh("cp -R chart base/test && helm package base -d ../archives --version 1.0.0");
    repo.append("chart/Chart.yaml", &uses("https://charts.example", "1.0.0"))
        .append("base/test/Chart.yaml", &uses("file://..", "1.x"))
        .write("base/test/values.schema.json", r#"{"$ref": "file://../values.schema.json"}"#)
        .commit();
    repo
}

#[test]
fn a_library_is_checked_through_the_charts_that_use_it() {
    let repo = with_library();
    repo.report("check base --offline").moves(0, &[]);
    repo.run("init --offline --archives ../archives")
        .expect(0, "base is a library, so it is checked through base/test, chart");
    repo.sh("rm chartproof.yaml");
    repo.edit("base/templates/_pod.tpl", "{{ . }}", "high");
    let moved = ["base/test with base Deployment/test-hello", "chart with base Deployment/test-hello"];
    repo.report("check base --offline").moves(1, &moved);
    repo.report("check --offline --archives ../archives").moves(1, &moved);
    let text = repo.run("check base --offline").expect(1, "[base] 1.2.0 is not raised").stdout;
    assert_eq!(text.matches("is not raised").count(), 1);
    repo.attempt(text.lines().find_map(|line| line.strip_prefix("    to see it: ")).unwrap())
        .expect(1, "priority class");
    repo.sh("git rm -rq chart base/test && git commit -qam alone");
    repo.run("check base").expect(2, "no chart of the repository uses it");
}

#[test]
fn a_values_schema_may_refer_to_another_file_of_the_repository() {
    let repo = with_library();
    repo.report("check base/test --offline").finds(&["warning lint"]);
    repo.run("check base/test --offline --set priority=3").expect(1, "priority");
    repo.edit("base/schemas/word.json", "string", "integer")
        .run("check base/test --offline")
        .expect(1, "integer");
    let repo = Repo::hello();
    repo.write("word.json", "{}").write("chart/values.schema.json", r#"{"$ref": "../word.json"}"#);
    repo.report("check").finds(&["error lint"]).mentions("helm cannot follow");
}

#[test]
fn a_siblings_definition_validates_and_its_trouble_ends_nothing() {
    let repo = Repo::hello();
    let definition = "{{- if .Values.crds }}\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: queues.q.example\n  labels:\n    \
        {{- include \"labels\" . | nindent 4 }}\nspec:\n  group: q.example\n  names:\n    kind: Queue\n    plural: queues\n  scope: Namespaced\n  versions:\n    \
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}\n{{- end }}\n";
    repo.write("operator/templates/crds.yaml", definition)
        .write("operator/Chart.yaml", "{apiVersion: v2, name: operator, version: 1.0.0, dependencies: [{name: far, version: 1.0.0, repository: 'https://charts.example'}]}")
        .write("chart/templates/queue.yaml", "apiVersion: q.example/v1\nkind: Queue\nmetadata: {name: a}\nspec:\n  size: 1\n")
        .commit();
    repo.report("check chart").expect(0, &[], &[]);
    repo.edit("chart/templates/queue.yaml", "size: 1", "size: big");
    let report = repo
        .report("check --offline")
        .finds(&["error schema Queue/a"])
        .mentions("operator was not checked: cannot get the dependency far");
    assert_eq!(report.status, 2);
}

#[test]
fn blame_names_the_commit_of_each_failure_also_inside_a_merge() {
    let repo = Repo::hello();
    repo.sh("git tag v1 && git checkout -qb side");
    repo.edit(
        DEPLOYMENT,
        "with .Values.tolerations",
        "with and (gt (int .Values.replicas) 1) .Values.tolerations",
    )
    .sh("git commit -qam guard");
    repo.write("README.md", "a").commit().sh("git checkout -q main");
    repo.write("NOTES.md", "a").commit().sh("git merge -q --no-ff side -m merge");
    repo.edit("chart/templates/service.yaml", "targetPort: http", "targetPort: web")
        .sh("git commit -qam port");
    repo.write("README.md", "b").commit().append(DEPLOYMENT, PIN);
    let before = repo.sh("git status --porcelain && git rev-parse HEAD");
    let report = repo.report("check --base v1 --blame");
    let subjects =
        |list: &str, key: &str| {
            let named = report.json[list].as_array().unwrap().iter().filter(|one| one["commit"].is_string());
            Vec::from_iter(named.map(|one| {
                format!("{} {}", one[key], report.json["commits"][one["commit"].as_str().unwrap()])
            }))
        };
    assert_eq!(subjects("changes", "path"), [r#""spec.template.spec.tolerations" "guard""#]);
    assert_eq!(subjects("findings", "rule"), [r#""broken-reference" "port""#]);
    assert_eq!(before, repo.sh("git status --porcelain && git rev-parse HEAD"));
}

#[test]
fn notes_are_against_the_release_itself_and_say_what_to_do_first() {
    let repo = Repo::hello();
    repo.append(VALUES, "password: hunter2-first").commit().sh("git checkout -qb release");
    repo.edit("chart/Chart.yaml", "0.1.0", "1.0.0").commit().sh("git tag v1.0.0 && git checkout -q main");
    repo.edit("chart/Chart.yaml", "0.1.0", "1.1.0").edit(VALUES, "hunter2-first", "hunter2-second").edit(
        VALUES,
        "replicas: 2",
        "replicas: 3",
    );
    repo.edit(DEPLOYMENT, "app: hello", "app: web").sh("rm chart/templates/service.yaml");
    let notes = repo.run("check --base v1.0.0 --format notes").stdout;
    let parts = [
        "from `1.0.0` to `1.1.0`",
        "### Before you upgrade\n\n- `Deployment/RELEASE-hello`: `spec.selector` cannot change",
        "| `replicas` | `2` | `3` |",
        "### What is deleted\n\n- `Service/RELEASE-hello`",
        "treat it as a major one",
    ];
    assert!(parts.iter().all(|part| notes.contains(part)) && !notes.contains("hunter2"), "{notes}");
    repo.run("check --base v1.0.0").expect(1, "chartproof check chart --base v1.0.0");
}

#[test]
fn notes_name_each_key_of_a_map_that_moved_and_the_workloads_that_go() {
    let config = |at: &str| {
        let field = |name: &str| {
            format!(
                "  {{{{- with .Values.{at}.{name} }}}}\n  {name}: {{{{- toYaml . | nindent 4 }}}}\n  {{{{- end }}}}\n"
            )
        };
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n{}{}",
            field("annotations"),
            field("labels")
        )
    };
    let repo = Repo::hello();
    repo.append(VALUES, "web: {own: {annotations: {}, labels: {}}}")
        .write("chart/templates/a.yaml", config("web.own"))
        .commit();
    repo.edit(VALUES, "{own: {annotations: {}, labels: {}}}", "{annotations: {}, labels: {}}")
        .write("chart/templates/a.yaml", config("web"))
        .sh("rm chart/templates/deployment.yaml");
    let notes = repo.run("check --format notes").stdout;
    let parts = [
        "### Before you upgrade\n\n- The upgrade deletes `Deployment/RELEASE-hello`.",
        "| `web.own.annotations` | `web.annotations` |\n| `web.own.labels` | `web.labels` |",
    ];
    assert!(parts.iter().all(|part| notes.contains(part)) && !notes.contains("- `web."), "{notes}");
}

#[test]
fn covering_cases_are_valid_and_a_failed_search_leaves_no_file() {
    let repo = Repo::hello();
    let hosts = "{{- if .Values.hosts }}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |\n    {{- range .Values.hosts }}\n    {{ . }}\n    {{- end }}\n{{- end }}";
    repo.append(VALUES, "hosts: []").write("chart/templates/hosts.yaml", hosts);
    repo.append(
        "chart/Chart.yaml",
        "dependencies: [{name: far, version: 1.0.0, repository: 'https://charts.example'}]",
    )
    .commit();
    repo.run("init --cover --offline")
        .expect(0, "did not write chartproof.yaml")
        .expect(0, "--omit-dependency far");
    repo.run("init --cover --offline --omit-dependency far").expect(0, "render 3 of 3 templates");
    assert!(!repo.sh("chartproof render --offline --cell hosts@1.25").contains("map["));
}

#[test]
fn the_helm_lines_render_each_side_from_any_checkout() {
    let repo = Repo::hello();
    repo.sh("git checkout -qb work");
    repo.edit("chart/templates/service.yaml", "targetPort: http", "targetPort: web").commit();
    let text = repo.attempt("cd chart && chartproof check").stdout;
    repo.sh("rm chart/templates/service.yaml");
    for (side, port) in [("# the baseline", "targetPort: http"), ("# the head", "targetPort: web")] {
        repo.attempt(&format!("cd chart && {}", text.lines().find(|line| line.ends_with(side)).unwrap()))
            .expect(0, port);
    }
}

#[test]
fn markdown_links_a_line_and_a_renamed_container_is_compared() {
    let repo = Repo::hello();
    repo.sh(
        "git checkout -qb work && git remote add origin https://user:token@github.example/team/charts.git",
    );
    repo.edit(DEPLOYMENT, "- name: web", "- name: server")
        .edit(DEPLOYMENT, "8080", "8081")
        .append(DEPLOYMENT, PIN)
        .commit();
    let (head, text) = (repo.sh("git rev-parse HEAD"), repo.run("diff --base main --format markdown").stdout);
    let link = format!(
        "[`{DEPLOYMENT}:35`](https://github.example/team/charts/blob/{}/{DEPLOYMENT}#L35)",
        head.trim()
    );
    assert!(
        text.contains(&link)
            && text.contains("renames a container")
            && text.contains("8081")
            && !text.contains("\n# "),
        "{text}"
    );
}

#[test]
fn a_long_run_says_what_it_is_doing() {
    let repo = Repo::hello();
    let helm = helm_folder();
    // It waits for the first such line, however long that takes.
    repo.stand_in("helm", &format!("[ \"$1\" = template ] && until [ -s \"$HOME/log\" ]; do sleep 0.2; done\nexec '{helm}/helm' \"$@\""));
    repo.sh("chartproof check 2>../log");
    assert!(repo.read("../log").starts_with("chartproof: "), "{}", repo.read("../log"));
}

#[test]
fn a_commands_help_has_only_its_own_flags() {
    let help = |command: &str| Repo::bare().sh(&format!("chartproof {command} --help"));
    assert!(help("check").contains("--fail-on") && help("init").contains("--omit-dependency"));
    assert!(!help("init").contains("--fail-on") && !help("snapshot update").contains("--explore"));
}
