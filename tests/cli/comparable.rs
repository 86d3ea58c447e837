//! The head cannot excuse itself from the comparison.

use crate::harness::{DEPLOYMENT, PIN, PINNED, Repo};

fn when(condition: &str, text: &str) -> String {
    format!("{{{{- if {condition} }}}}\n{text}\n{{{{- end }}}}")
}

#[test]
fn a_version_that_only_the_head_allows_is_compared_on_the_nearest() {
    let repo = Repo::hello();
    repo.append("chart/Chart.yaml", "kubeVersion: <=1.32.x").commit();
    repo.edit("chart/Chart.yaml", "1.32", "1.33").append(DEPLOYMENT, PIN);
    repo.report("diff --cell default@1.33").expect(1, &[PINNED], &[]).mentions("1.33 (compared on 1.32)");
    repo.edit("chart/Chart.yaml", "<=1.33.x", "'>=1.33.0'").report("diff").expect(1, &[PINNED], &[]);
}

#[test]
fn a_new_value_that_the_baseline_refuses_is_left_out() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, &when(".Values.new", "{{ fail \"no\" }}"));
    repo.write("m.yaml", "chart: chart\nset: {ha: true}").commit();
    repo.edit(DEPLOYMENT, "{{ fail \"no\" }}", "").append(DEPLOYMENT, &when(".Values.ha", PIN));
    for matrix in ["set: {ha: true, new: 1}", "cases: [{name: added, set: {ha: true, new: 1}}]"] {
        repo.write("m.yaml", format!("chart: chart\n{matrix}"));
        repo.report("diff m.yaml")
            .expect(1, &[PINNED], &["warning not-compared"])
            .mentions("new value for new took no part");
    }
}

#[test]
fn a_case_whose_old_values_are_refused_is_compared_with_its_new_ones() {
    let repo = Repo::hello();
    repo.write("chart/ci/ha-values.yaml", "{replicas: 3, old: 1}").commit();
    repo.write("chart/ci/ha-values.yaml", "{replicas: 3}")
        .append(DEPLOYMENT, &when(".Values.old", "{{ fail \"renamed\" }}"));
    repo.report("diff").expect(1, &[], &["error render"]);
    repo.sh("chartproof accept --no-explore --reason renamed && chartproof diff");
    repo.append(DEPLOYMENT, &when("eq (int .Values.replicas) 3", PIN)).report("diff").expect(
        1,
        &[PINNED],
        &["error render"],
    );
}

#[test]
fn what_is_accepted_for_upgrades_is_not_for_installs() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, &when(".Release.IsUpgrade", PIN));
    repo.sh("chartproof accept --no-explore --reason later && chartproof diff");
    repo.edit(DEPLOYMENT, ".Release.IsUpgrade", "true").report("diff").expect(1, &[PINNED], &[]);
}

#[test]
fn an_install_hook_is_no_part_of_an_upgrade() {
    let repo = Repo::hello();
    let hook = "apiVersion: v1\nkind: Pod\nmetadata: {name: once, annotations: {helm.sh/hook: post-install}}\nspec:\n  containers: [{name: a, image: a}]\n";
    repo.write("chart/templates/hook.yaml", hook).commit();
    repo.append("chart/templates/hook.yaml", &when(".Release.IsUpgrade", "  nodeName: a"));
    repo.report("diff").expect(0, &[], &[]);
    repo.edit("chart/templates/hook.yaml", "post-install", "'post-install,post-upgrade'")
        .run("diff")
        .expect(1, "nodeName");
}

#[test]
fn a_finding_that_got_worse_is_not_preexisting() {
    let repo = Repo::bare();
    let pods = |cpu: u32| {
        format!(
            "{{apiVersion: apps/v1, kind: StatefulSet, metadata: {{name: a}}, spec: {{replicas: 4, template: {{spec: \
             {{containers: [{{name: a, image: a, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}}}}}"
        )
    };
    repo.write("m.yaml", "manifests: pods.yaml\nclusters: {small: {pools: {name: a, cpu: 6}}}")
        .write("pods.yaml", pods(3))
        .commit();
    for (cpu, status) in [(2, 0), (3, 0), (6, 1)] {
        repo.write("pods.yaml", pods(cpu))
            .run("place m.yaml --new-only")
            .expect(status, "pods can be placed");
    }
}
