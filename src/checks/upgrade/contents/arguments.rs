//! Finds arguments and flags that had a value and have none.

use std::collections::BTreeSet;

use regex::regex;

use super::kept_containers;
use crate::diff::embedded;
use crate::manifest::{Lenient, Resource};
use crate::model::{Finding, Rule};
use crate::support::Pair;

pub fn emptied(sides: Pair<&Resource>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |path: String, what: &str| {
        let message = format!("{what} had a value and now has none; give it one, or leave it out");
        findings.push(Finding::new(Rule::EmptyArgument, message).because(what).at(path));
    };
    for (path, containers) in kept_containers(sides) {
        for key in ["command", "args"] {
            let items = containers.map(|one| Vec::from_iter(one[key].items().iter().map(Lenient::printed)));
            let flags = emptied_flags(items.map(|all| {
                all.iter().map(|item| if item.is_empty() { "''" } else { item }).collect::<Vec<_>>().join(" ")
            }));
            flags.iter().for_each(|flag| add(path.join(key).to_string(), &format!("`{flag}`")));
            let is_emptied = |at: &usize| items.head[*at].is_empty() && !items.base[*at].is_empty();
            if flags.is_empty() && items.base.len() == items.head.len() {
                (0..items.head.len())
                    .filter(is_emptied)
                    .for_each(|at| add(path.join(key).join(at).to_string(), "the argument"));
            }
        }
    }
    // The flags in a Secret may be secret.
    for (path, head) in embedded::texts(sides.head).filter(|_| sides.head.is("ConfigMap")) {
        if let Some(base) = embedded::text_at(sides.base, &path).filter(|base| *base != head) {
            emptied_flags(Pair { base, head })
                .iter()
                .for_each(|flag| add(path.to_string(), &format!("`{flag}`")));
        }
    }
    findings
}

fn emptied_flags(scripts: Pair<String>) -> Vec<String> {
    let Pair { base, head } = scripts.map(|script| flags(script));
    // What followed a switch may be an argument of its own, which has only moved.
    let is_gone = |flag: &str, value: &str| {
        flag.ends_with('=') || scripts.head.split_whitespace().all(|word| word != value)
    };
    let is_emptied = |flag: &String| {
        let mut old = base.iter().filter(|(own, _)| own == flag).peekable();
        old.peek().is_some() && old.all(|(_, value)| !value.is_empty() && is_gone(flag, value))
    };
    head.into_iter()
        .filter(|(flag, value)| value.is_empty() && is_emptied(flag))
        .map(|(flag, _)| flag)
        .collect()
}

/// Each flag, with its `=` if it has one, and what follows it.
fn flags(script: &str) -> BTreeSet<(String, String)> {
    let mut all = BTreeSet::new();
    for line in script.replace("\\\n", " ").lines().filter(|line| !line.trim_start().starts_with('#')) {
        let words =
            Vec::from_iter(line.split_whitespace().map(|word| word.trim_matches(['"', '\'', ',', ';'])));
        for (at, word) in words.iter().enumerate() {
            let Some(found) = regex!(r"^(--?[a-zA-Z][\w.-]*=|--[a-zA-Z][\w.-]*$)(.*)").captures(word) else {
                continue;
            };
            let next =
                words.get(at + 1).filter(|next| !next.starts_with(['-', '|', '&', '>'])).unwrap_or(&"");
            all.insert((
                found[1].to_owned(),
                if found[1].ends_with('=') { &found[2] } else { *next }.to_owned(),
            ));
        }
    }
    all
}
