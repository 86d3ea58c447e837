//! Finding the baseline, and reading it as a checkout would.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const LOST: &str = "scheduling removed spec.template.spec.nodeSelector";

fn pinned() -> Repo {
    let repo = Repo::hello();
    repo.write("chart/ci/pinned-values.yaml", "nodeSelector: {pool: a}\n").commit();
    repo
}

#[test]
fn the_baseline_is_the_merge_base() {
    let repo = Repo::hello();
    repo.sh("git branch topic");
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}").commit().sh("git checkout -q topic");
    repo.report("diff").expect(0, &[], &[]);
    repo.sh("rm -r chart");
    repo.run("diff chart --base topic --head main").expect(1, "1 scheduling change");
}

#[test]
fn a_shallow_clone_is_told_the_command_that_mends_it() {
    let repo = pinned().with_env("GITHUB_BASE_REF", "main");
    repo.sh("git checkout -q -b topic");
    repo.edit(DEPLOYMENT, ".Values.nodeSelector", ".Values.other").commit().commit();
    repo.sh("git clone -q --depth 1 \"file://$PWD\" ../clone");
    let ran = repo.attempt("cd ../clone && chartproof diff").expect(2, "git fetch --unshallow");
    repo.attempt(&format!("cd ../clone && {} && chartproof diff", ran.stderr.lines().last().unwrap()))
        .expect(1, "against origin/main");
    repo.run("diff --base origin/nowhere").expect(2, "git fetch origin +nowhere");
}

#[test]
fn without_a_repository_only_a_desk_may_pass() {
    let repo = Repo::hello();
    repo.sh("rm -rf .git");
    repo.run("check").expect(0, "nothing was compared");
    repo.run("diff").expect(2, "git");
    repo.attempt("CI=true chartproof check").expect(2, "git fetch");
    repo.attempt("CI=true chartproof check --no-base").expect(0, "PASS");
}

#[test]
fn editing_a_values_file_cannot_hide_a_regression() {
    let repo = pinned();
    repo.edit(DEPLOYMENT, ".Values.nodeSelector", ".Values.selector")
        .sh("git mv chart/ci/{pinned,moved}-values.yaml; git mv chart app");
    repo.edit("app/ci/moved-values.yaml", "nodeSelector", "nodeSelector: {pool: a}\nselector")
        .report("diff")
        .expect(1, &[LOST], &["warning not-compared", "note ignored-value"]);
    repo.write("m.yaml", "{chart: app, cases: {each: app/ci/*.yaml}, baseline: {values: own}}");
    repo.report("diff --matrix m.yaml").expect(1, &[], &["error ignored-value"]);
}

#[test]
fn a_move_that_is_not_staged_is_followed() {
    let repo = pinned();
    repo.edit(DEPLOYMENT, ".Values.nodeSelector", ".Values.selector").sh("mv chart app");
    repo.report("diff").expect(1, &[LOST], &["error ignored-value"]);
}

#[test]
fn what_only_one_side_has_is_reported_as_that() {
    let repo = pinned();
    repo.write("chart/ci/fresh-values.yaml", "replicas: 9").sh("rm chart/ci/pinned-values.yaml");
    assert_eq!(
        repo.report("check")
            .expect(0, &[], &["warning not-compared", "note new-case", "note deleted-case"])
            .count("compared"),
        1
    );
    repo.sh("cp -R chart second");
    repo.report("check second").expect(0, &[], &["note new-chart"]);
}

#[test]
fn a_baseline_that_does_not_render_proves_nothing() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "{{ fail \"old fault\" }}").commit().edit(
        DEPLOYMENT,
        "{{ fail \"old fault\" }}",
        "",
    );
    repo.run("check").expect(2, "renders in no cell").expect(2, "old fault");
    repo.run("check --format junit").expect(2, r#"skipped="1""#);
}

#[test]
fn attributes_and_symlinks_apply_as_in_a_checkout() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ .Files.Get \"files/a.txt\" | b64enc }}")
        .write("common/a.txt", "one\r\n$Format:%H$\r\n");
    repo.write(
        ".gitattributes",
        "*.txt text eol=crlf export-subst\nchart/templates/service.yaml export-ignore\n",
    )
    .sh("ln -s ../common chart/files");
    repo.commit().report("diff").expect(0, &[], &[]);
    repo.write("common/a.txt", "two").report("diff").expect(0, &["other modified data.a"], &[]);
}

#[test]
fn a_chart_at_the_root_works_from_a_worktree_and_a_subfolder() {
    let repo = Repo::hello();
    repo.sh("mv chart/* .");
    repo.commit().sh("git worktree add -q --detach '../a tree, é'");
    repo.edit("../a tree, é/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}");
    repo.attempt("cd '../a tree, é/templates' && chartproof diff ..").expect(1, "1 scheduling change");
}

#[test]
fn known_findings_pass_with_new_only() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      wrong: 1").commit();
    repo.run("check").expect(1, "--new-only");
    repo.run("check --new-only").expect(0, "1 preexisting error");
    repo.append(DEPLOYMENT, "      worse: 1").run("check --new-only").expect(1, "worse");
}

#[test]
fn deleting_values_or_repointing_the_matrix_cannot_hide_a_regression() {
    for (mode, hide) in [
        (
            "baseline",
            "rm env/pin.yaml && sed -i.old s/.Values.nodeSelector/.Values.other/ \
             chart/templates/dep* && rm chart/templates/*.old",
        ),
        ("own", "rm env/pin.yaml"),
        ("own", "sed -i.old 's|env/.*yaml|env/base.yaml|' chartproof.yaml"),
        ("baseline", "sed -i.old 's|chart: chart|chart: plain|' chartproof.yaml"),
    ] {
        let repo = Repo::hello();
        repo.write("env/base.yaml", "")
            .write("env/pin.yaml", "nodeSelector: {pool: a}")
            .sh("cp -R chart plain");
        repo.edit("plain/templates/deployment.yaml", ".Values.nodeSelector", ".Values.other");
        repo.write(
            "chartproof.yaml",
            format!("{{chart: chart, values: 'env/*.yaml', baseline: {{values: {mode}}}}}"),
        )
        .commit()
        .sh(hide);
        let report = repo.report("diff");
        assert_eq!(
            (report.status, report.rows("changes", &["class", "op", "path"])),
            (1, vec![LOST.to_owned()])
        );
    }
}

#[test]
fn the_head_is_never_taken_for_its_own_baseline_in_silence() {
    let repo = Repo::hello();
    repo.sh("git checkout -q -b topic");
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}").commit();
    repo.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow && git clone -q . ../full");
    repo.attempt("cd ../shallow && echo >>chart/values.yaml && CI=true chartproof diff").expect(2, "shallow");
    repo.attempt("cd ../full && CI=true chartproof diff").expect(1, "only the last commit was compared");
    repo.attempt("git tag main && chartproof diff").expect(2, "`main` is ambiguous");
}

#[test]
fn line_ends_that_git_would_convert_are_no_change() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ .Files.Get \"a.txt\" | sha256sum }}")
        .write("chart/a.txt", "one\ntwo\n")
        .commit();
    repo.sh("git config core.autocrlf true");
    repo.report("diff").expect(0, &[], &[]);
}
