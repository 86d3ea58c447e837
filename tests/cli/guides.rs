//! The guides' examples are true: each `diff` block is applied, and each `console` block is run.

use crate::flux::cluster;
use crate::harness::{PROJECT, Ran, Repo};

fn apply(repo: &Repo, diff: &str) {
    for edit in diff.split("--- ").skip(1) {
        let (file, lines) = edit.split_once('\n').unwrap();
        let marked =
            |mark| String::from_iter(lines.split_inclusive('\n').filter_map(|line| line.strip_prefix(mark)));
        match marked('-') {
            none if none.is_empty() => repo.write(file, marked('+')),
            old => repo.edit(file, &old, &marked('+')),
        };
    }
}

/// A line `...` stands for any lines, and `...` at the end of one for the rest of it.
fn follow(page: &str, repo: &Repo) {
    let text = std::fs::read_to_string(format!("{PROJECT}/docs/{page}.md")).unwrap();
    let mut ran = 0;
    for block in text.split("\n```").skip(1).step_by(2).map(|block| format!("{block}\n")) {
        block.strip_prefix("diff\n").into_iter().for_each(|diff| apply(repo, diff));
        for step in block.strip_prefix("console").unwrap_or_default().split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let shown = Ran { status: 0, stdout: shown.trim_end().into(), stderr: String::new() }.stable();
            let line = |line: &str| {
                if line == "..." {
                    r"(?:.*\n)*?".into()
                } else {
                    regex::escape(line).replace(r"\.\.\.", ".*") + r"\n"
                }
            };
            let pattern =
                regex::Regex::new(&format!("^{}$", String::from_iter(shown.lines().map(line)))).unwrap();
            let printed = repo.attempt(command).stable();
            assert!(pattern.is_match(&printed), "{page}: `{command}` prints\n{printed}");
            ran += 1;
        }
    }
    assert!(ran > 0);
}

#[test]
fn gate_a_chart() {
    follow("gate", &Repo::hello());
}

#[test]
fn understand_a_failure() {
    follow("failures", &Repo::hello());
}

#[test]
fn trust_a_refactor() {
    follow("refactor", &Repo::hello());
}

#[test]
fn cut_a_release() {
    follow("release", &Repo::hello());
}

#[test]
fn gate_a_gitops_repository() {
    follow("gitops", cluster().commit());
}
