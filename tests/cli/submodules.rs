//! Charts that are, or hold, git submodules.

use crate::harness::Repo;

const MOVED: &str = "1 scheduling change";

/// The example chart as a submodule at `place`, whose pointer the working tree has moved to a
/// commit with a node selector.
fn with_bumped_submodule(place: &str) -> Repo {
    let repo = Repo::hello();
    repo.sh(
        "mv chart ../upstream && cd ../upstream && git init -q -b main && git add -A && git commit -qm one",
    );
    repo.write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0}")
        .write("parent/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
        .sh(&format!(
            "git -c protocol.file.allow=always submodule add -q --name own \"$PWD/../upstream\" {place}"
        ));
    repo.commit().edit(&format!("{place}/values.yaml"), "nodeSelector: {}", "nodeSelector: {a: b}");
    repo.sh(&format!("git -C {place} commit -qam two && git add {place}"));
    repo
}

#[test]
fn a_chart_in_a_submodule_is_compared_with_the_commit_that_the_baseline_points_to() {
    let repo = with_bumped_submodule("vendor");
    repo.run("diff vendor").expect(1, MOVED);
    repo.run("diff vendor --changed").expect(1, MOVED);
    repo.sh("helm package parent -d vendor/charts && echo '*.tgz' >>.git/modules/own/info/exclude");
    repo.report("diff vendor").expect(1, &["scheduling added spec.template.spec.nodeSelector"], &[]);
    repo.attempt("cd vendor && chartproof diff --base HEAD").expect(0, "0 scheduling changes");
}

#[test]
fn a_submodule_that_is_not_checked_out_is_not_an_empty_folder() {
    let repo = with_bumped_submodule("parent/charts/hello");
    repo.run("diff parent").expect(1, MOVED);
    repo.commit().sh("git clone -q . ../clone");
    for head in ["", "--head HEAD"] {
        repo.attempt(&format!("cd ../clone && chartproof diff parent --base HEAD~ {head}"))
            .expect(2, "git submodule update");
    }
    repo.write("parent/.helmignore", "hello/").commit().commit();
    repo.attempt("cd ../clone && git pull -q && chartproof diff parent --base HEAD~")
        .expect(0, "PASS: 0 scheduling changes");
}

#[test]
fn a_submodule_that_became_plain_files_is_still_compared() {
    let repo = with_bumped_submodule("parent/charts/hello");
    repo.sh("git rm -qf --cached parent/charts/hello && rm parent/charts/hello/.git && git add parent");
    repo.run("diff parent").expect(1, MOVED);
}

#[test]
fn a_submodule_is_followed_to_its_new_place() {
    let repo = with_bumped_submodule("vendor");
    repo.attempt("git mv vendor moved && chartproof diff moved").expect(1, MOVED);
}

#[test]
fn a_submodule_that_no_template_reads_need_not_be_checked_out() {
    let repo = with_bumped_submodule("parent/tools/hello");
    repo.commit().sh("git clone -q . ../clone && cd ../clone && chartproof diff parent --base HEAD~");
    repo.write("../clone/parent/templates/b.yaml", "# {{ .Files.Get \"tools/hello/values.yaml\" | len }}");
    repo.attempt("cd ../clone && chartproof diff parent").expect(2, "git submodule update");
}
