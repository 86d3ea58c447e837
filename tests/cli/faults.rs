//! Tools that fail, and runs that are interrupted or share a cache.

use crate::harness::{DEPLOYMENT, Repo, VALUES, helm_folder};

/// Helm, except that it does `fault` when asked to render a chart that holds `marker`.
fn faulty_helm(repo: &Repo, marker: &str, fault: &str) {
    let guard = format!("[ \"$1\" = template ] && grep -rq '{marker}' \"$3\"");
    repo.stand_in(
        "helm",
        &format!(
            "if {guard}; then echo >>\"$HOME/calls\"; {fault}; fi\nexec '{}/helm' \"$@\"",
            helm_folder()
        ),
    );
}

/// Ignores the polite signal, and leaves a child of its own.
const HANG: &str = "trap '' TERM; sleep 300 & echo $! >\"$HOME/child\"; wait";
const CHILD_IS_GONE: &str = "sleep 0.2; ! ps -o stat= -p $(cat ../child) | grep -qv Z && ls -A ../tmp";

#[test]
fn a_faulty_helm_is_no_pass_on_either_side() {
    for (fault, cause) in [
        ("kill -9 $$", "killed"),
        ("echo nonsense; exit 0", "not a render"),
        ("echo panic >&2; exit 2", "status 2"),
        ("exec yes", "limit of 256 MiB"),
    ] {
        let repo = Repo::hello();
        repo.edit(VALUES, "Hello", "Goodbye");
        for side in ["Hello", "Goodbye"] {
            faulty_helm(&repo, side, fault);
            repo.run("diff --new-only --no-cache").expect(1, cause);
        }
    }
}

#[test]
fn a_tool_that_is_missing_old_or_mad_is_named() {
    let repo = Repo::hello();
    repo.run("check --helm /nowhere/helm").expect(2, "was not found");
    repo.write("k/kustomization.yaml", "resources: []")
        .stand_in("kustomize", "[ \"$1\" = version ] || kill -9 $$");
    repo.run("check k").expect(1, "kustomize was killed");
    repo.stand_in("kustomize", "echo v2.0.0");
    repo.run("check k").expect(2, "too old");
    repo.write("m.yaml", "{chart: chart, policies: {files: p.yaml}}")
        .write("p.yaml", "{apiVersion: kyverno.io/v1, kind: ClusterPolicy}");
    for answer in ["echo nonsense", "exit 1", "exit 0"] {
        repo.stand_in(
            "kyverno",
            &format!("[ \"$1\" = version ] && echo 'Version: 1.17.1' && exit\n{answer}"),
        );
        repo.run("check m.yaml").expect(2, "kyverno could not");
    }
    for (program, script, cause) in [
        ("helm", "echo v3.13.3", "too old"),
        ("helm", "echo hello", "does not seem to be helm"),
        ("git", "echo nonsense", "git"),
        ("git", "exit 0", "git"),
    ] {
        repo.stand_in(program, script);
        repo.run("check chart").expect(2, cause);
    }
}

#[test]
fn a_timeout_ends_the_whole_group_and_is_not_tried_again() {
    let repo = Repo::hello();
    repo.data("Secret", "a: {{ randAlphaNum 20 | b64enc }}");
    faulty_helm(&repo, "randAlphaNum", HANG);
    repo.run("check --timeout 4").expect(1, "timed out after 4 s");
    assert_eq!((repo.sh(CHILD_IS_GONE), repo.read("../calls")), (String::new(), "\n".into()));
}

#[test]
fn an_interrupt_leaves_no_child_and_no_scratch_folder() {
    for signal in ["INT", "TERM"] {
        let repo = Repo::hello();
        faulty_helm(&repo, "Hello", HANG);
        let interrupt = format!(
            "set -m; chartproof check & until [ -s ../child ]; do sleep 0.05; done; \
             kill -{signal} $!; wait $!"
        );
        assert_eq!(repo.attempt(&interrupt).expect(130, "").stdout, "");
        assert_eq!(repo.sh(CHILD_IS_GONE), "");
    }
}

#[test]
fn a_write_that_fails_leaves_the_old_snapshot_whole() {
    let repo = Repo::bare();
    let manifest = |size: usize| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}",
            "z".repeat(size)
        )
    };
    repo.write("m.yaml", "{manifests: a.yaml, snapshots: snaps}")
        .write("a.yaml", manifest(5))
        .sh("chartproof snapshot update m.yaml && cp -R snaps before");
    repo.write("a.yaml", manifest(100_000))
        .attempt("trap '' XFSZ; ulimit -f 20; chartproof snapshot update m.yaml")
        .expect(2, "cannot write");
    repo.sh("diff -r before snaps");
}

#[test]
fn an_unusable_or_shared_cache_changes_no_answer() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      nodeName: a").write("../file", "");
    let alone = repo
        .attempt("CHARTPROOF_CACHE_DIR=../file/cache chartproof diff")
        .expect(1, "1 scheduling change")
        .stdout;
    repo.sh("for run in 1 2 3 4; do chartproof diff >../$run & done; chartproof cache clear; wait");
    (1..=4).for_each(|run| assert_eq!(repo.read(&format!("../{run}")), alone));
}

#[test]
fn a_shim_chooses_helm_by_the_users_folder() {
    let repo = Repo::hello();
    repo.stand_in("shim", "test -e .tool-versions && exec helm \"$@\"");
    repo.write(".tool-versions", "").run("check --helm shim").expect(0, "PASS");
}

#[test]
fn a_git_that_says_nothing_is_no_pass() {
    let git = which::which("git").unwrap();
    for (script, cause) in
        [("exit 1", "git rev-parse"), ("case \"$*\" in *read-tree*) exit;; esac", "listed no file")]
    {
        let repo = Repo::hello();
        repo.stand_in("git", &format!("{script}\nexec '{}' \"$@\"", git.display()));
        repo.run("check").expect(2, cause);
    }
}

#[test]
fn small_inputs_that_multiply_are_refused() {
    let repo = Repo::hello();
    let tenfold =
        |level: usize| format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 10].join(","));
    let document = format!("---\nkind: A\na0: &a0 x\n{}", (1..=5).map(tenfold).collect::<String>());
    repo.write("many.yaml", document.repeat(1000))
        .run("validate many.yaml")
        .expect(1, "limit of 2000000 values");

    repo.sh(
        "for i in 0 1 2; do mkdir d$i; for l in {a..v}; do ln -s ../d$((i+1)) d$i/$l; done; done; mkdir d3",
    );
    // Git is asked whether an empty folder is a submodule, each time that a link leads to it.
    repo.write("d3/file", "");
    repo.attempt("ln -s ../d0 chart/files && chartproof check chart --no-base")
        .expect(2, "limit of 10000 symlinks");
}

#[test]
fn a_kill_or_a_full_disk_in_the_middle_of_a_write_leaves_the_old_file() {
    let repo = Repo::bare();
    let pod = |node: &str| {
        format!("{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{nodeName: {node}}}}}")
    };
    repo.write("chartproof.yaml", "{manifests: a.yaml, snapshots: snaps}").write("a.yaml", pod("a")).commit();
    repo.write("a.yaml", pod("b")).sh("chartproof snapshot update && chartproof accept --reason first");
    let stored = || repo.sh("cat snaps/*.yaml chartproof.accepted/*");
    let before = stored();
    repo.write("a.yaml", pod(&"z".repeat(30_000)));
    for command in ["snapshot update", "accept --reason $(printf %030000d 0)"] {
        // Past the limit on a file's size a write fails, or kills the writer if it has not opted out.
        let limited = format!("ulimit -c 0 -f 20; chartproof {command} --no-cache");
        repo.attempt(&format!("trap '' XFSZ; {limited}")).expect(2, "cannot write");
        repo.sh(&format!("({limited}); test $(kill -l $?) = XFSZ"));
        assert_eq!(stored(), before, "{command}");
    }
    repo.sh("chartproof snapshot update && chartproof accept --reason second && chartproof diff");
}

#[test]
fn a_setting_too_long_for_a_command_line_has_a_remedy() {
    let repo = Repo::hello();
    repo.write("chartproof.yaml", format!("{{chart: chart, set: {{greeting: {}}}}}", "z".repeat(3 << 20)));
    repo.run("render").expect(2, "to a values file");
}

#[test]
fn a_hung_helm_is_waited_for_once() {
    let repo = Repo::hello();
    repo.stand_in(
        "helm",
        &format!(
            "[ \"$1\" = version ] && exec '{}/helm' \"$@\"\nexec sleep 60",
            crate::harness::helm_folder()
        ),
    );
    let report =
        repo.report("check --exhaustive --kube-version 1.30..1.34 --timeout 1 -j 1").mentions("timed out");
    assert_eq!((report.status, report.count("helm_runs")), (1, 1));
}
