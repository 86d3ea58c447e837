//! Says why changed lines never ran, once for each condition that kept them from it.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::model::{Finding, Rule};
use crate::support::{Pair, count};
use crate::template::{ChangedLine, File, Program};

/// Each finding is at the first of its lines, and comes with whether that is the baseline's.
pub fn findings<'a>(
    idle: impl Iterator<Item = &'a ChangedLine>,
    programs: Pair<&Program>,
    ran: &Pair<HashSet<u32>>,
) -> Vec<(Finding, bool)> {
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for line in idle {
        let (program, ran) =
            if line.is_removed { (programs.base, &ran.base) } else { (programs.head, &ran.head) };
        let file = program.file(line.place.file);
        let (_, own) = program.statement(line.statements[0]);
        let mut branches = program.branches_around(line.statements[0]).map(|(branch, _)| branch);
        let blocking_line =
            branches.find(|branch| ran.contains(branch)).and_then(|branch| program.places(branch).next());
        let reason = match (blocking_line, &own.define) {
            (Some(at), _) => why_not_taken(file, at.line),
            (None, Some(name)) => format!("nothing that ran includes `{name}`"),
            (None, None) => format!("no values were found under which {} gets that far", file.short_name()),
        };
        by_reason.entry(reason).or_default().push((line, file));
    }
    let finding = |(reason, lines): (String, Vec<(&ChangedLine, &File)>)| {
        let (first, file) = lines.iter().find(|(line, _)| !line.is_removed).unwrap_or(&lines[0]);
        let message = format!("{} never ran: {reason}", count(lines.len(), "changed line"));
        let finding = Finding::new(Rule::UnexercisedChange, message).in_template(&file.name);
        (Finding { line: Some(first.place.line as usize), ..finding }, first.is_removed)
    };
    by_reason.into_iter().map(finding).collect()
}

fn why_not_taken(file: &File, at: u32) -> String {
    let condition = file.line(at).unwrap_or_default();
    let words = condition.split(|c: char| !c.is_alphanumeric() && c != '$' && c != '_');
    let variables = Vec::from_iter(words.filter(|word| word.len() > 1 && word.starts_with('$')));
    let rests_on = |word: &str| {
        let has_variable = |line: &str| variables.iter().any(|name| line.contains(&format!("{name} ")));
        condition.contains(word) || file.text().lines().any(|line| line.contains(word) && has_variable(line))
    };
    let quoted = condition.trim().trim_matches(['{', '}', '-', ' ']);
    if rests_on("lookup") {
        format!("`{quoted}` needs `lookup` to find something in a cluster")
    } else if rests_on("Capabilities") {
        format!("no supported cluster was found that takes that branch of `{quoted}`")
    } else {
        format!("no values were found that take that branch of `{quoted}`")
    }
}
