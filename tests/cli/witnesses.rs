//! What a witness must show, and that the command printed for it runs.

use crate::harness::{DEPLOYMENT, PIN, Repo, VALUES};

const WEB: &str = "chart Deployment/test-hello";

fn workload(kind: &str, name: &str, lines: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n  selector:\n    matchLabels:\n      app: {name}\n  \
         template:\n    metadata:\n      labels:\n        app: {name}\n    spec:\n      containers: [{{name: a, image: a}}]\n{lines}"
    )
}

#[test]
fn a_change_that_the_cells_show_hides_no_other_to_the_same_field() {
    let repo = Repo::hello();
    repo.append(VALUES, "debug: false\nspot: false").append(DEPLOYMENT, PIN).commit();
    repo.edit(DEPLOYMENT, PIN, "      nodeName: b").report("check").moves(1, &[WEB]);
    assert_eq!(repo.report("check").count("scheduling_changes"), 1);
    let guarded = "      {{- if not .Values.debug }}\n      nodeName: {{ if .Values.spot }}c{{ else }}b{{ end }}\n      {{- end }}";
    let mut rows = repo
        .edit(DEPLOYMENT, "      nodeName: b", guarded)
        .report("check")
        .rows("changes", &["after", "witness"]);
    rows.sort();
    assert_eq!(rows, ["b null", r#"c {"values":{"spot":true}}"#, r#"null {"values":{"debug":true}}"#]);
}

#[test]
fn every_template_that_writes_a_shared_map_is_run() {
    let repo = Repo::hello();
    for number in 0..8 {
        repo.write(
            &format!("chart/templates/x{number}.yaml"),
            format!("{{{{ $_ := set .Values \"k{number}\" .Values.nodeSelector }}}}"),
        );
    }
    repo.append(VALUES, "spot: false").edit(DEPLOYMENT, ".Values.nodeSelector", ".Values.k3").commit();
    repo.edit(DEPLOYMENT, ".Values.k3", "and (not .Values.spot) .Values.k3").report("check").moves(1, &[WEB]);
}

#[test]
fn a_general_value_that_newly_confines_a_daemon_set_moves_its_pods() {
    let repo = Repo::hello();
    let agent = |field: &str| {
        let lines = format!("      {field}: {{{{ toJson .Values.{field} }}}}");
        repo.write("chart/templates/agent.yaml", workload("DaemonSet", "agent", &lines))
    };
    repo.write("chart/templates/agent.yaml", workload("DaemonSet", "agent", "")).commit();
    agent("tolerations").report("check").moves(0, &[]);
    for field in ["nodeSelector", "affinity"] {
        agent(field).report("check").moves(1, &["chart DaemonSet/agent"]);
    }
}

#[test]
fn the_value_of_one_entry_is_not_for_the_next() {
    let repo = Repo::hello();
    let pools = |outside: &str, inside: &str| {
        let lines = "      {{- if .nodeSelector }}{{ $own = .nodeSelector }}{{ end }}\n      nodeSelector: {{ toJson $own }}";
        let body = workload("Deployment", "{{ .name }}", lines);
        repo.write(
            "chart/templates/pools.yaml",
            format!("{outside}{{{{ range .Values.pools }}}}{inside}\n---\n{body}\n{{{{ end }}}}"),
        )
    };
    repo.append(VALUES, "pools: []");
    pools("", "{{ $own := dict }}").commit();
    pools("{{ $own := dict }}", "").report("check").moves(1, &["chart Deployment/second"]);
}

#[test]
fn a_pinned_workload_that_is_renamed_and_rewritten_is_still_compared() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, PIN).commit().sh("rm chart/templates/*");
    repo.write("chart/templates/front.yaml", workload("Deployment", "front", ""));
    repo.report("diff").moves(1, &["chart Deployment/front"]);
}

#[test]
fn a_witness_gets_every_rule() {
    let repo = Repo::hello();
    let claims = |name: &str| {
        let spec = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
        let claim = format!(
            "{{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {{name: \"{name}\"}}, spec: {spec}}}"
        );
        repo.write(
            "chart/templates/claims.yaml",
            format!("{{{{ range .Values.disks }}}}\n---\n{claim}\n{{{{ end }}}}"),
        )
    };
    repo.append(VALUES, "disks: []");
    claims("{{ .name }}").commit();
    claims("{{ .name }}-data").run("check").expect(1, "data-loss");
    repo.write(
        "chart/templates/own.yaml",
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}",
    );
    claims("data").run("check").expect(1, "duplicate-resource");
}

#[test]
fn a_default_that_every_case_overrides_is_tried() {
    let repo = Repo::hello();
    repo.append(VALUES, "pool: ''").append(DEPLOYMENT, "      nodeName: {{ .Values.pool | default \"a\" }}");
    repo.write("chartproof.yaml", "chart: chart\nset: {pool: b}").commit();
    repo.edit(DEPLOYMENT, "default \"a\"", "default \"c\"").report("check").moves(1, &[WEB]);
}

#[test]
fn a_value_whose_threshold_moves_is_not_ignored() {
    let repo = Repo::hello();
    repo.append(VALUES, "workers: 2")
        .data("ConfigMap", "a: {{ if gt (int .Values.workers) 8 }}large{{ else }}small{{ end }}");
    repo.commit().edit("chart/templates/ConfigMap.yaml", " 8 ", " 12 ").report("check").finds(&[]);
}

#[test]
fn the_printed_commands_run_from_another_branch() {
    let repo = Repo::hello();
    repo.write("chartproof.yaml", "chart: chart\nsnapshots: snaps").sh("chartproof snapshot update");
    repo.commit().sh("git checkout -q -b topic");
    repo.append(DEPLOYMENT, PIN).edit(DEPLOYMENT, ".Values.tolerations", ".Values.none").commit();
    let printed = repo.run("check").expect(1, "FAIL").stdout;
    repo.sh("git checkout -q main");
    let commands = printed.lines().filter_map(|line| Some(&line[line.find("chartproof ")?..]));
    let commands = Vec::from_iter(commands.filter(|command| command.contains("--head")));
    assert!(commands.len() >= 2, "{printed}");
    for command in commands {
        repo.attempt(command).expect(1, "Deployment/test-hello");
    }
}
