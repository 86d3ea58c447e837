//! Says of each changed line that never ran why it did not.

use std::collections::HashSet;

use crate::model::{Finding, Rule};
use crate::support::Pair;
use crate::template::{ChangedLine, File, Program};

pub fn finding(line: &ChangedLine, programs: Pair<&Program>, ran: &Pair<HashSet<u32>>) -> Finding {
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
        (None, None) => "no values were found under which the template gets that far".to_owned(),
    };
    let what =
        if line.is_removed { "removed line never ran on the baseline" } else { "changed line never ran" };
    let finding =
        Finding::new(Rule::UnexercisedChange, format!("this {what}: {reason}")).in_template(&file.name);
    Finding { line: Some(line.place.line as usize), ..finding }
}

fn why_not_taken(file: &File, at: u32) -> String {
    let condition = file.line(at).unwrap_or_default();
    let words = condition.split(|c: char| !c.is_alphanumeric() && c != '$' && c != '_');
    let variables = Vec::from_iter(words.filter(|word| word.len() > 1 && word.starts_with('$')));
    let rests_on = |word: &str| {
        let has_variable = |line: &str| variables.iter().any(|name| line.contains(&format!("{name} ")));
        condition.contains(word) || file.text().lines().any(|line| line.contains(word) && has_variable(line))
    };
    if rests_on("lookup") {
        format!("the branch at line {at} needs `lookup` to find something in a cluster")
    } else if rests_on("Capabilities") {
        format!("no supported cluster was found that takes the branch at line {at}")
    } else {
        format!("no values were found that take the branch at line {at}")
    }
}
