//! Says of each changed line that never ran why it did not.

use std::collections::HashSet;

use crate::model::{Finding, Rule};
use crate::support::Pair;
use crate::template::{ChangedLine, Program};

pub fn finding(line: &ChangedLine, programs: Pair<&Program>, ran: &Pair<HashSet<u32>>) -> Finding {
    let (program, ran) =
        if line.is_removed { (programs.base, &ran.base) } else { (programs.head, &ran.head) };
    let (file, own) = (program.file(line.place.file), program.statement(line.statements[0]).1);
    let branches = std::iter::successors(own.inside, |(branch, _)| file.outline()[*branch as usize].inside);
    let blocking =
        branches.map(|(branch, _)| branch).find(|branch| ran.contains(&(file.first_statement + branch)));
    let reason =
        match (blocking.and_then(|branch| file.outline()[branch as usize].lines.first()), &own.define) {
            (Some(&at), _) => {
                let condition = file.line(at).unwrap_or_default();
                let variables = condition
                    .split(|c: char| !c.is_alphanumeric() && c != '$' && c != '_')
                    .filter(|word| word.len() > 1 && word.starts_with('$'));
                let is_from = |word: &str| {
                    condition.contains(word)
                        || variables.clone().any(|name| {
                            file.text()
                                .lines()
                                .any(|other| other.contains(&format!("{name} ")) && other.contains(word))
                        })
                };
                match () {
                    () if is_from("lookup") => {
                        format!("the branch at line {at} needs `lookup` to find something in a cluster")
                    }
                    () if is_from("Capabilities") => {
                        format!("no supported cluster was found that takes the branch at line {at}")
                    }
                    () => format!("no values were found that take the branch at line {at}"),
                }
            }
            (None, Some(name)) => format!("nothing that ran includes `{name}`"),
            (None, None) => "no values were found under which the template gets that far".to_owned(),
        };
    let what =
        if line.is_removed { "removed line never ran on the baseline" } else { "changed line never ran" };
    let finding =
        Finding::warning(Rule::UnexercisedChange, format!("this {what}: {reason}")).in_template(&file.name);
    Finding { line: Some(line.place.line as usize), ..finding }
}
