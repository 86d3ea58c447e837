//! Each rule's example in the manual gives that rule's finding.

use rayon::prelude::*;

use crate::harness::{PROJECT, Repo};

/// Writes one side of an example. `own` marks the lines that only that side has.
fn write_side(repo: &Repo, diff: &str, own: char) {
    for section in format!("\n{diff}").split("\n--- ").skip(1) {
        let (file, lines) = section.split_once('\n').unwrap();
        let marked = |marks: &[char]| -> String {
            lines.lines().filter_map(|line| Some(format!("{}\n", line.strip_prefix(marks)?))).collect()
        };
        let hello = file.strip_prefix("chart/").map(|inside| format!("{PROJECT}/examples/hello/{inside}"));
        let text = match (hello.and_then(|path| std::fs::read_to_string(path).ok()), marked(&['-'])) {
            (Some(hello), old) if !old.is_empty() => hello.replace(&old, &marked(&[own])),
            (hello, _) => hello.unwrap_or_default() + &marked(&[own, ' ']),
        };
        if text.is_empty() {
            repo.sh(&format!("rm -f {file}"));
        } else {
            repo.write(file, text);
        }
    }
}

#[test]
fn the_page_is_current_and_each_example_shows_its_rule() {
    let manual = Repo::bare().sh("chartproof rules");
    let stored = std::fs::read_to_string(format!("{PROJECT}/docs/rules.md")).unwrap();
    assert!(manual == stored, "run: chartproof rules >docs/rules.md");
    let pages = Vec::from_iter(manual.split("\n## ").skip(1));
    let fault = |page: &&str| {
        let rule = page.lines().next().unwrap();
        let diff = page.split("```diff\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
        let words = page.replace('\n', " ");
        let command = ["wiring", "coverage"]
            .into_iter()
            .find(|one| words.contains(&format!("`chartproof {one}` finds")));
        let repo = Repo::hello().with_tool("kyverno");
        write_side(&repo, diff, '-');
        write_side(repo.commit(), diff, '+');
        let found = repo
            .report(&format!("{} --offline", command.unwrap_or("check")))
            .rows("findings", &["rule", "severity"]);
        let is_as_listed = |row: &String| {
            row.split_once(' ').is_some_and(|(own, severity)| {
                own == rule && manual.contains(&format!("(#{rule}) | {severity} |"))
            })
        };
        (!found.iter().any(is_as_listed)).then(|| format!("{rule}: {found:?}"))
    };
    let faults: Vec<String> = pages.par_iter().filter_map(fault).collect();
    assert!(pages.len() > 40 && faults.is_empty(), "{faults:#?}");
}
