//! The manual's page of rules, made from their records.

use crate::model::Rule;

const INTRODUCTION: &str = "\
# Rules

<!-- `chartproof rules` prints this page. Edit the rule's record in src/model/rules.rs. -->

Only an error fails a run. A finding that the baseline has too, and no milder, is marked `preexisting`,
and does not fail with `--new-only`. The matrix's [`rules`](matrix.md#masks-severities-and-expectations) change
severities. [`accept`](failures.md#accept-what-you-intend) takes the errors of the rules that compare the two sides, and any
error under a witness. [Upgrade hazards](upgrades.md) says more about those that foresee an upgrade.

Each example is a change to [examples/hello](../examples/hello), which lies in the folder `chart`. Lines that
replace none go at the end of their file.

| rule | severity | compares the sides |
|---|---|---|
";

pub fn manual() -> String {
    let mut rules = Rule::ALL.to_vec();
    rules.sort_by_key(ToString::to_string);
    let row = |rule: &Rule| {
        let record = rule.record();
        let compares = if record.compares { "yes" } else { "" };
        format!("| [`{rule}`](#{rule}) | {} | {compares} |\n", record.severity)
    };
    let pages = rules.iter().map(|rule| format!("\n## {rule}\n\n{}", rule.page()));
    [INTRODUCTION.to_owned()].into_iter().chain(rules.iter().map(row)).chain(pages).collect()
}
