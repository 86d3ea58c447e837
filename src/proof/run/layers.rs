//! All the defaults that can end up in a chart's values: its own, its subcharts', their globals and their imports.

use serde_json::{Value as Json, json};

use crate::manifest::{Lenient, lookup};
use crate::proof::term::{Layer, Terms};
use crate::support::hash;
use crate::template::{Program, known_as};

/// What a subchart's parent says of it, or null.
pub fn declaration(program: &Program, part: usize) -> (Option<usize>, &Json) {
    let parent = (0..program.parts.len()).find(|parent| program.children(*parent).any(|child| child == part));
    let declared = parent.map_or(&[][..], |parent| program.parts[parent].metadata["dependencies"].items());
    (parent, declared.iter().find(|one| known_as(one) == program.parts[part].name()).unwrap_or(&Json::Null))
}

/// The values that switch a part: its conditions, then its tags.
pub fn switches(program: &Program, part: usize) -> [Vec<Vec<String>>; 2] {
    let (parent, declared) = declaration(program, part);
    let scope = parent.map_or(&[][..], |parent| &program.parts[parent].scope);
    let conditions = declared["condition"].text().trim().split(',').filter(|path| !path.is_empty());
    [
        conditions
            .map(|path| scope.iter().cloned().chain(path.split('.').map(String::from)).collect())
            .collect(),
        declared["tags"].items().iter().map(|tag| vec!["tags".into(), tag.printed()]).collect(),
    ]
}

fn wrapped(keys: &[String], json: Json) -> Json {
    keys.iter().rev().fold(json, |inner, key| json!({key: inner}))
}

/// Each layer's `way` changes with whatever decides whether and how it gets there.
pub fn layers<'a>(terms: &Terms<'a>, program: &Program) -> Vec<Layer<'a>> {
    let is_four = program.tracer.dialect.is_four();
    let own = Vec::from_iter(program.parts.iter().map(|part| {
        let values = part.values_in_helm_3.as_ref().filter(|_| !is_four).unwrap_or(&part.values);
        wrapped(&part.scope, if values.is_object() { values.clone() } else { json!({}) })
    }));
    let mut all: Vec<(u64, Json)> = Vec::new();
    for (part, values) in own.iter().enumerate() {
        let paths = switches(program, part).concat();
        let defaults = Vec::from_iter(
            paths
                .iter()
                .flat_map(|path| own.iter().map(|values| lookup(values, path)).filter(|one| !one.is_null())),
        );
        let above = declaration(program, part).0.map_or(0, |parent| all[parent].0);
        all.push((
            if above == 0 && paths.is_empty() { 0 } else { hash((above, &paths, defaults)) },
            values.clone(),
        ));
    }
    for (part, child) in program.parts.iter().enumerate().rev() {
        let (Some(parent), declared) = declaration(program, part) else { continue };
        for import in declared["import-values"].items() {
            let (from, to) = import.as_str().map_or_else(
                || (import["child"].printed(), import["parent"].text()),
                |name| (format!("exports.{name}"), "."),
            );
            let keys = |scope: &[String], path: &str| {
                [scope, &Vec::from_iter(path.split('.').filter(|key| !key.is_empty()).map(String::from))]
                    .concat()
            };
            let (from, to) = (keys(&child.scope, &from), keys(&program.parts[parent].scope, to));
            let tables = all
                .iter()
                .map(|(way, values)| (hash((way, all[part].0, "import")), lookup(values, &from)))
                .filter(|(_, table)| table.is_object());
            all.extend(Vec::from_iter(tables.map(|(way, table)| (way, wrapped(&to, table.clone())))));
        }
    }
    let mut globals = Vec::new();
    for part in &program.parts[1..] {
        let global = |scope: &[String]| [scope, &["global".to_owned()]].concat();
        for depth in 0..part.scope.len() {
            let tables = all.iter().map(|(way, values)| {
                (hash((way, depth, "global")), lookup(values, &global(&part.scope[..depth])))
            });
            globals.extend(
                tables
                    .filter(|(_, table)| !table.is_null())
                    .map(|(way, table)| (way, wrapped(&global(&part.scope), table.clone()))),
            );
        }
    }
    all.into_iter()
        .chain(globals)
        .map(|(way, json)| Layer { way, json: terms.cx.kept_json.alloc(json) })
        .collect()
}
