//! Which value reaches which workload, and what no cell exercises.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const LOST: &str = "error lost-wiring Deployment/test-hello";

/// A chart with two components, whose worker has these lines in its pod spec.
fn two_components(worker: &str) -> Repo {
    let repo = Repo::bare();
    let workload = |name: &str, lines: &str| {
        let head = format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\nspec:\n  containers: [{{name: \
             a, image: a}}]\n"
        );
        repo.write(
            &format!("chart/templates/{name}.yaml"),
            format!("{head}  {}\n", lines.replace('\n', "\n  ")),
        );
    };
    workload(
        "web",
        "nodeSelector: {{ toJson (.Values.web.nodeSelector | default .Values.global.nodeSelector) \
         }}\ntolerations: {{ toJson .Values.web.tolerations }}",
    );
    workload("worker", worker);
    repo.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    repo.write(
        VALUES,
        "global:\n  nodeSelector: {}\nweb:\n  nodeSelector: {}\n  tolerations: \
         []\nworker:\n  # nodeSelector: {}\n  tolerations: []\n",
    );
    repo.commit();
    repo
}

const SOUND: &str = "nodeSelector: {{ toJson (.Values.worker.nodeSelector | default .Values.global.nodeSelector) \
    }}\ntolerations: {{ toJson .Values.worker.tolerations }}";

#[test]
fn the_table_shows_each_workloads_values() {
    insta::assert_snapshot!(
        Repo::examples().run("wiring --matrix matrix/streamer.yaml --cell '*@1.37'").expect(0, "").stable()
    );
}

#[test]
fn a_dropped_field_fails_check_although_the_render_is_the_same() {
    let repo = Repo::hello();
    repo.edit(DEPLOYMENT, ".Values.tolerations", ".Values.podTolerations");
    let findings = [LOST, "warning dead-value", "note new-wiring Deployment/test-hello"];
    assert_eq!(
        repo.report("check --no-explore").expect(1, &[], &findings).rows("findings", &["value", "field"])[0],
        "tolerations tolerations"
    );
    repo.sh("chartproof accept --reason renamed && chartproof check && rm -r chart/*.accepted");
    repo.write("m.yaml", "{chart: chart, wiring: false}").report("check m.yaml --no-explore").expect(
        1,
        &[],
        &["error unproved Deployment/test-hello"],
    );
}

#[test]
fn a_value_that_the_head_refuses_is_lost() {
    let repo = Repo::hello();
    repo.write("chart/values.schema.json", r#"{"properties": {"tolerations": {"maxItems": 0}}}"#);
    let report = repo
        .report("check --no-explore")
        .expect(1, &[], &["error render", "warning refused-marker"])
        .mentions("maxItems");
    assert_eq!(report.rows("wiring", &["value"]), ["affinity", "nodeSelector"]);
}

#[test]
fn a_global_that_a_component_shadows_is_followed() {
    let repo = two_components(SOUND);
    repo.report("check --no-explore").expect(0, &[], &[]);
    repo.edit("chart/templates/worker.yaml", " | default .Values.global.nodeSelector", "");
    repo.report("check --no-explore")
        .expect(1, &[], &["error lost-wiring Pod/worker"])
        .mentions("global.nodeSelector set its");
}

#[test]
fn faults_of_wiring_are_warnings() {
    let crossed = two_components(&SOUND.replace("worker.nodeSelector", "web.nodeSelector"));
    crossed.report("check --no-explore").expect(
        0,
        &[],
        &["warning dead-value", "warning crossed-value Pod/worker"],
    );
    let nested = two_components(&format!("{{{{ if .Values.worker.nodeSelector }}}}\n{SOUND}\n{{{{ end }}}}"));
    nested
        .report("check --no-explore")
        .mentions("worker.tolerations reaches it only while another scheduling value is set");
    let twice = two_components(&format!(
        "{SOUND}\n{{{{ with .Values.worker.tolerations }}}}tolerations: {{{{ toJson . }}}}{{{{ end }}}}"
    ));
    twice.report("check --no-explore").expect(0, &[], &["warning duplicate-key Pod/worker"]);
}

#[test]
fn the_matrix_can_make_its_intent_exact() {
    let repo = two_components(&format!("{SOUND}\npriorityClassName: {{{{ (.Values.worker.tier).label }}}}"));
    let wiring = "require: priorityClassName, values: {global.nodeSelector: web.yaml}, shapes: {'*.tier': \
        {label: $marker}}";
    repo.write("chartproof.yaml", format!("{{chart: chart, wiring: {{{wiring}}}}}"));
    repo.report("check --no-explore").expect(
        1,
        &[],
        &["error unreached-workload Pod/web", "error crossed-value Pod/worker"],
    );
}

#[test]
fn user_named_entries_and_own_formats_need_no_configuration() {
    let repo = Repo::hello();
    let affinity = "{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: \
        [{key: {{ .key }}, operator: Exists}]}]}}";
    let pod = "---\napiVersion: v1\nkind: Pod\nmetadata: {name: {{ $name }} }\nspec:\n  containers: [{name: \
        a, image: a}]\n";
    repo.write(
        "chart/templates/jobs.yaml",
        format!(
            "{{{{ range $name, $job := .Values.jobs }}}}\n{pod}  {{{{ with $job.node_affinity \
             }}}}affinity: {{nodeAffinity: {affinity}}}{{{{ end }}}}\n{{{{ end }}}}"
        ),
    );
    let wires = repo
        .report("wiring --set jobs.nightly.enabled=true")
        .rows("wiring", &["value", "field", "resources"]);
    assert!(
        wires.contains(&r#"jobs.nightly.node_affinity affinity.nodeAffinity ["Pod/nightly"]"#.to_owned()),
        "{wires:?}"
    );
}

#[test]
fn coverage_names_what_no_cell_exercises() {
    let repo = Repo::examples();
    repo.write("examples/streamer/templates/checks.yaml", "{{ if .Values.bad }}{{ fail \"bad\" }}{{ end }}");
    repo.write(
        "m.yaml",
        "chart: examples/streamer\nset: {agent.nodeSelector.a: b, broker.nodeSelector.a: b}\nwiring: false",
    );
    insta::assert_snapshot!(repo.run("coverage m.yaml").expect(0, "").stable());
    repo.append("m.yaml", "\ncoverage: {templates: 100}").run("check m.yaml").expect(1, "asks for 100%");
}

#[test]
fn a_value_that_is_rewritten_outranked_or_lost_in_one_case_fails() {
    let tolerations = "{{ toJson .Values.worker.tolerations }}";
    for (from, to) in [
        (
            tolerations,
            "[{{ range .Values.worker.tolerations }}{key: {{ .key }}, operator: Exists},{{ end }}]",
        ),
        (
            ".Values.worker.nodeSelector | default .Values.global",
            ".Values.global.nodeSelector | default .Values.worker",
        ),
        (tolerations, "{{ if not .Values.ha }}{{ toJson .Values.worker.tolerations }}{{ end }}"),
    ] {
        let repo = two_components(SOUND);
        repo.write("chart/templates/NOTES.txt", "{{ .Values.ha }}");
        repo.write("chart/ci/ha-values.yaml", "ha: true").commit().edit(
            "chart/templates/worker.yaml",
            from,
            to,
        );
        repo.report("check --no-explore").expect(1, &[], &["error lost-wiring Pod/worker"]);
    }
}

#[test]
fn a_new_value_may_take_a_general_ones_place() {
    let repo = two_components(&SOUND.replace(".Values.worker.nodeSelector | default ", ""));
    repo.edit(
        "chart/templates/worker.yaml",
        ".Values.global",
        ".Values.worker.nodeSelector | default .Values.global",
    );
    // Where the baseline offers it, someone may have set both, and then moves.
    repo.report("check --no-explore").expect(
        1,
        &[],
        &["error lost-wiring Pod/worker", "note new-wiring Pod/worker"],
    );
    repo.run("check").expect(1, "under values that no case has");
    repo.edit(VALUES, "  # nodeSelector: {}\n", "").sh("git commit -qm undeclared chart/values.yaml");
    repo.report("check").expect(0, &[], &["note new-wiring Pod/worker"]);
}

#[test]
fn upgrade_only_workloads_and_second_pod_templates_keep_their_wiring() {
    let pod = "{template: {spec: {containers: [{name: a, image: a}], tolerations: \
        {{ toJson .Values.tolerations }} }}}";
    let repo = Repo::hello();
    let cluster = format!(
        "{{apiVersion: a.example/v1, kind: Cluster, metadata: {{name: a}}, spec: {{head: {pod}, \
         second: {}}}}}",
        pod.replace(".Values", "$.Values")
    );
    repo.write(
        "chart/templates/late.yaml",
        format!("{{{{ if .Release.IsUpgrade }}}}\n{cluster}\n{{{{ end }}}}"),
    )
    .commit();
    repo.edit("chart/templates/late.yaml", "$.Values.tolerations", "list")
        .run("check --no-explore")
        .expect(1, "lost-wiring Cluster/a");
}

#[test]
fn a_value_is_known_by_where_it_goes_and_not_only_by_its_name() {
    let lines = "{{- with .Values.worker.pool }}\nnodeSelector: {{ toJson . }}\n{{- end }}\ntolerations: {{ toJson .Values.spot }}\n\
        priorityClassName: {{ .Values.tier }}\nhostname: {{ .Values.host }}\n\
        {{- with (first .Values.groups).affinity }}\naffinity: {{ toJson . }}\n{{- end }}";
    let repo = two_components(lines);
    repo.append(VALUES, "spot: []\ntier: low\nhost: a\ngroups: [{name: a}]\n").commit();
    let mut wires = repo.report("wiring").rows("wiring", &["resources", "value", "field"]);
    wires.retain(|wire| wire.contains("Pod/worker"));
    let expected = [
        "groups[0].affinity affinity",
        "spot tolerations",
        "tier priorityClassName",
        "worker.pool nodeSelector",
    ];
    assert_eq!(wires, expected.map(|wire| format!(r#"["Pod/worker"] {wire}"#)));

    // Reading it another way is no new wire, and reading another value loses it.
    let is_wire = |row: &String| row.contains("-wiring");
    repo.edit(
        "chart/templates/worker.yaml",
        "with .Values.worker.pool",
        "with (get .Values.worker \"pool\")",
    );
    assert!(!repo.report("check").rows("findings", &["rule"]).iter().any(is_wire));
    repo.edit("chart/templates/worker.yaml", ".Values.spot", "list");
    repo.run("check --no-explore").expect(1, "spot set its tolerations on the baseline; now it does not");
}

#[test]
fn a_value_that_reaches_a_configuration_file_is_in_the_table() {
    let repo = two_components(SOUND);
    repo.append(VALUES, "agents:\n  nodeSelector: {}\n").write(
        "chart/templates/agents.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ toJson .Values.agents.nodeSelector | quote }} }}",
    );
    let wires = repo.report("wiring --no-base").rows("wiring", &["value", "field", "resources"]);
    assert_eq!(wires[0], r#"agents.nodeSelector text ["ConfigMap/a"]"#);
}

#[test]
fn a_value_is_dead_unless_a_line_that_did_not_run_may_read_it() {
    let repo = two_components(SOUND);
    repo.append(VALUES, "gone: {nodeSelector: {}}\nspare: {enabled: false, nodeSelector: {}}\n")
        .write("chart/templates/_pod.tpl", "{{ define \"pod\" }}nodeSelector: {{ toJson .own.nodeSelector }}{{ end }}")
        .write("chart/templates/spare.yaml", "{{ if .Values.spare.enabled }}{{ include \"pod\" (dict \"own\" (get .Values \"spare\")) }}{{ end }}");
    let report = repo.report("check --no-base").expect(0, &[], &["warning dead-value"]);
    assert_eq!(report.rows("findings", &["value"]), ["gone.nodeSelector"]);
}

#[test]
fn coverage_counts_the_cells_that_ran_each_line_and_branch() {
    let repo = Repo::bare();
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {\n{{ if .Values.a }}\na: a,\n{{ end }}\n\
        {{ if .Values.b }}\n{{ with .Values.c }}\nc: c,\n{{ end }}\n{{ end }}\n}}";
    repo.write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
        .write("chart/templates/a&b.yaml", template);
    let matrix = "chart: chart\nkube_versions: [1.31, 1.32]\ncases: [{name: on, set: {a: true}}]\n";
    repo.write("m.yaml", matrix).commit();
    repo.run("coverage m.yaml").expect(0, "5 of 7 lines run; 3 of 6 branches taken");
    let printed = |format: &str| repo.run(&format!("coverage m.yaml --format {format}")).expect(0, "").stdout;
    let lines = "SF:chart/templates/a&b.yaml DA:1,4 DA:2,4 BRDA:2,0,0,2 BRDA:2,0,1,2 DA:3,2 DA:5,4 BRDA:5,0,0,0 BRDA:5,0,1,4 \
        DA:6,0 BRDA:6,0,0,- BRDA:6,0,1,- DA:7,0 DA:10,4 BRF:6 BRH:3 LF:7 LH:5 end_of_record ";
    assert_eq!(printed("lcov"), lines.replace(' ', "\n"));
    insta::assert_snapshot!(printed("cobertura"));
    repo.run("check m.yaml --format lcov").expect(2, "the report has no coverage");
    repo.write("m.yaml", format!("{matrix}coverage: {{lines: 70, branches: 50}}"))
        .run("check m.yaml")
        .expect(0, "");
    repo.write("m.yaml", format!("{matrix}coverage: {{branches: 51}}"))
        .run("check m.yaml")
        .expect(1, "the cells take 3 of 6 branches");
}
