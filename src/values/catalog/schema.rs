//! Goes through a chart's values schemas.

use serde_json::Value;

use crate::manifest::Lenient;
use crate::sources::Chart;
use crate::template::{Wish, wishes};

/// Stands in a path for the keys that a schema leaves to users.
pub const ANY: &str = "*";
/// Stands in a path for the items of a list.
const ITEM: &str = "[]";
const DEEPEST: usize = 10;
const MOST_NODES: usize = 100_000;

type Visit<'v> = &'v mut dyn FnMut(&[String], &Value) -> bool;

/// Visits each part of a schema with the path of the value that it is about. `visit` says whether to go on below.
pub fn each_part(chart: &Chart, visit: Visit) {
    for part in chart.parts.iter() {
        let schema = part.schema();
        Walk { root: &schema, followed: Vec::new(), nodes: 0 }.go(&part.scope, &schema, visit);
    }
}

struct Walk<'a> {
    root: &'a Value,
    followed: Vec<&'a str>,
    nodes: usize,
}

impl<'a> Walk<'a> {
    fn go(&mut self, path: &[String], node: &'a Value, visit: Visit) {
        self.nodes += 1;
        if !visit(path, node) || path.len() >= DEEPEST || self.nodes > MOST_NODES {
            return;
        }
        if let Some(pointer) =
            node["$ref"].text().strip_prefix('#').filter(|own| !self.followed.contains(own))
        {
            self.followed.push(pointer);
            self.go(path, self.root.pointer(pointer).unwrap_or(&Value::Null), visit);
            self.followed.pop();
        }
        let branches = ["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| node[keyword].items());
        for branch in branches.chain(["if", "then", "else"].iter().filter_map(|keyword| node.get(keyword))) {
            self.go(path, branch, visit);
        }
        let named = node["properties"].entries().map(|(key, child)| (key.as_str(), child));
        let by_pattern = node["patternProperties"].entries().map(|(_, child)| child);
        let unnamed = by_pattern.chain([&node["additionalProperties"]]).filter(|child| child.is_object());
        for (key, child) in
            named.chain(unnamed.map(|child| (ANY, child))).chain(node.get("items").map(|item| (ITEM, item)))
        {
            self.go(&[path, &[key.to_owned()]].concat(), child, visit);
        }
    }
}

/// Contents that one part of a schema names or describes.
pub fn contents(node: &Value) -> impl Iterator<Item = Value> {
    let named = node["enum"].items().iter().chain(node.get("const")).chain(node["examples"].items());
    let matching = wishes("regexMatch", &[node["pattern"].text().into()]).into_iter().take(1);
    let matching =
        matching.filter_map(|wish| if let Wish::Word(word) = wish { Some(word.into()) } else { None });
    named.chain(node.get("minimum")).cloned().chain(matching)
}

/// The paths that a pattern stands for in these values. For what is in a list, it is the list's.
pub fn expand(pattern: &[String], values: &Value) -> Vec<Vec<String>> {
    let pattern = pattern.split(|key| key == ITEM).next().unwrap_or_default();
    let Some(at) = pattern.iter().position(|key| key == ANY) else { return vec![pattern.to_vec()] };
    let with = |key: &String| [&pattern[..at], std::slice::from_ref(key), &pattern[at + 1..]].concat();
    let entries = crate::manifest::lookup(values, &pattern[..at]).entries().filter(|(key, _)| *key != ANY);
    entries.flat_map(|(key, _)| expand(&with(key), values)).collect()
}
