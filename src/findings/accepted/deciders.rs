//! Finds the template lines that decide a field, so that an entry can be bound to them.

use std::collections::{BTreeSet, HashSet};

use regex::regex;

use crate::manifest::{FieldPath, POD_FIELDS, is_set, lookup};
use crate::support::Digest;
use crate::template::{Place, Program};

/// A digest of the lines that the template can run and that name the field, with all that they rest on.
pub fn of_field(program: &Program, template: &str, field: &FieldPath) -> String {
    let Some((file, _)) = program.files().find(|(_, file)| file.name == template) else {
        return String::new();
    };
    let reached = program.reached_from(file);
    let keys = field.keys();
    let scheduling = keys.iter().find(|key| POD_FIELDS.contains(key)).map(|key| key.to_lowercase());
    let key = format!("{}:", keys.last().unwrap_or(&"kind"));
    let names_it = |place: &Place| match &scheduling {
        Some(name) => program.text_at(*place).to_lowercase().contains(name),
        None => program.text_at(*place).trim_start_matches([' ', '-']).starts_with(&key),
    };
    let named = program.lines_of(&reached).into_iter().filter(names_it);
    digest(program, &reached, named.flat_map(|place| with_block(program, place)).collect())
}

/// The same for the line at which a template fails.
pub fn of_line(program: &Program, template: u32, line: Place) -> String {
    digest(program, &program.reached_from(template), [line].into())
}

/// Whether the line begins with an action that prints nothing: a branch, a comment or an assignment.
fn is_control(line: &str) -> bool {
    regex!(r"^\s*\{\{-?\s*(if|else|end|with|range|/\*|\$\w+ :?=)").is_match(line)
}

/// The line, and what is printed below its key.
fn with_block(program: &Program, first: Place) -> Vec<Place> {
    let indent = |text: &str| text.len() - text.trim_start().len();
    let own = program.text_at(first);
    let is_inside = |place: &Place| {
        let text = program.text_at(*place);
        let is_item = indent(text) == indent(own) && text.trim_start().starts_with("- ");
        own.trim_end().ends_with(':')
            && (indent(text) > indent(own)
                || is_item
                || text.trim_start().starts_with("{{") && !text.contains("define"))
    };
    let mut block =
        Vec::from_iter((first.line + 1..).map(|line| Place { line, ..first }).take_while(is_inside));
    // What opens after the last printed line belongs to the next key.
    while block.pop_if(|last| is_control(program.text_at(*last))).is_some() {}
    block.push(first);
    block
}

/// Adds the guards of the lines, the helpers that they call and what gives their variables, until nothing is new.
fn digest(program: &Program, reached: &HashSet<u32>, mut lines: BTreeSet<Place>) -> String {
    let statements_on = |lines: &BTreeSet<Place>| -> HashSet<u32> {
        reached
            .iter()
            .copied()
            .filter(|one| program.places(*one).any(|place| lines.contains(&place)))
            .collect()
    };
    let variable = regex!(r"\$[A-Za-z]\w*");
    // A call that only leads to a line brings no more of its helper.
    let mut whole = lines.clone();
    loop {
        let known = (lines.len(), whole.len());
        let called = program.lines_of(&program.helpers_of(statements_on(&whole)));
        let way = program
            .way_to(&statements_on(&lines))
            .into_iter()
            .map(|(one, _)| one)
            .filter(|one| reached.contains(one));
        let (calls, guards): (HashSet<u32>, HashSet<u32>) =
            way.partition(|one| program.places(*one).all(|place| !is_control(program.text_at(place))));
        let variables: HashSet<(u32, &str)> = lines
            .iter()
            .flat_map(|place| {
                variable.find_iter(program.text_at(*place)).map(|name| (place.file, name.as_str()))
            })
            .collect();
        let assigned = program.lines_of(reached).into_iter().filter(|place| {
            let text = program.text_at(*place);
            variable.find_iter(text).any(|name| {
                let is_written = text[name.end()..].trim_start().starts_with([':', '=', ','])
                    || ["set ", "merge ", "Overwrite "]
                        .iter()
                        .any(|word| text[..name.start()].ends_with(word));
                is_written && name.as_str() != "$_" && variables.contains(&(place.file, name.as_str()))
            })
        });
        whole.extend(assigned.chain(called).chain(program.lines_of(&guards)));
        lines.extend(program.lines_of(&calls).into_iter().chain(whole.iter().copied()));
        if known == (lines.len(), whole.len()) {
            break;
        }
    }
    // With its guards, since an `end` or an `else` that moves changes no other line.
    let mut described = Vec::new();
    for statement in BTreeSet::from_iter(statements_on(&lines)) {
        let guards = program.branches_around(statement);
        let guards = Vec::from_iter(guards.map(|(guard, taken)| {
            (program.places(guard).next().map(|place| program.text_at(place).trim()), taken)
        }));
        let own = program.places(statement).filter(|place| lines.contains(place));
        described.extend(own.map(|place| format!("{guards:?}{}", program.text_at(place).trim())));
    }
    described.dedup();
    // A guard may compare with a default. What a map holds shows in the change itself.
    for place in &lines {
        let part = &program.parts[program.file(place.file).part];
        for found in regex!(r"\.Values\.([\w.]+)").captures_iter(program.text_at(*place)) {
            let keys = Vec::from_iter(found[1].split('.').map(str::to_owned));
            let from_top = lookup(lookup(&program.parts[0].values, &part.scope), &keys);
            let defaults =
                [lookup(&part.values, &keys), from_top].into_iter().filter(|value| !value.is_object());
            described.extend(
                defaults.filter(|value| !value[0].is_object() && is_set(value)).map(ToString::to_string),
            );
        }
    }
    if described.is_empty() { String::new() } else { Digest::of(described).short()[..12].to_owned() }
}
