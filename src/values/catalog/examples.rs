//! Contents that the repository itself offers: in other values files, unit tests, schemas and comments.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regex::regex;
use serde_json::Value;

use super::comments::commented_keys;
use crate::config::Files;
use crate::manifest::{FieldPath, Lenient, any_node, key_lines, parse_one, values, walk};
use crate::noise::is_secret_name;
use crate::sources::{Chart, Tree};
use crate::support::Digest;
use crate::values::budget::{EXAMPLES_KEPT, LONGEST_EXAMPLE};

#[derive(Default)]
pub struct ExampleValues {
    contents: BTreeMap<FieldPath, Vec<Value>>,
    /// The paths that a schema describes, or that stand in a comment where a key could.
    pub described: BTreeSet<FieldPath>,
}

impl ExampleValues {
    pub fn of(chart: &Chart, tree: &Tree) -> Result<Self> {
        let mut examples = Self::default();
        // A word that some template knows for a value, even if the one being explored does not.
        let comparison = regex!(r#"\b(?:eq|ne) \$?\.Values\.([\w.]+) "([^"]+)""#);
        for part in chart.parts.iter() {
            let (scope, schema) = (FieldPath::of(&part.scope), part.schema());
            examples.add_schema(&scope, &schema, &schema, 0);
            for (_, text) in part.files.iter().filter(|(name, _)| name.starts_with("templates/")) {
                for found in comparison.captures_iter(&String::from_utf8_lossy(text)) {
                    examples.add(&scope.extended(&FieldPath::of(found[1].split('.')).0), &found[2].into());
                }
            }
            let text = part.text("values.yaml").unwrap_or_default();
            examples.add_comments(&scope, &text);
            let commented = commented_keys(&text).into_iter().filter(|(_, is_direct)| *is_direct);
            examples
                .described
                .extend(commented.map(|(path, _)| FieldPath::of(part.scope.iter().chain(&path))));
        }
        for pattern in ["ci/*.y*ml", "tests/**/*.y*ml", "unittests/**/*.y*ml"] {
            // These are no part of the check, so one that cannot be read only offers nothing.
            for file in tree.glob(&chart.folder, pattern).unwrap_or_default() {
                let document = values::read(&tree.read(&file).ok().flatten().unwrap_or_default());
                let is_suite = document.get("suite").or(document.get("templates")).is_some();
                let Some(tests) = document["tests"].as_array().filter(|_| is_suite) else {
                    examples.add_tree(&FieldPath::default(), &document);
                    continue;
                };
                for (path, value) in tests.iter().chain([&document]).flat_map(|test| test["set"].entries()) {
                    examples.add_tree(&path.parse().unwrap_or_default(), value);
                }
            }
        }
        Ok(examples)
    }

    pub fn at(&self, path: &FieldPath) -> &[Value] {
        self.contents.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = (&FieldPath, &Value)> {
        self.contents.iter().flat_map(|(path, all)| all.iter().map(move |value| (path, value)))
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.contents.iter().map(|(path, all)| format!("{path}{}", Value::from(&all[..]))))
    }

    fn add(&mut self, path: &FieldPath, value: &Value) {
        // Witnesses are printed, so they must hold no secret.
        let is_secret =
            is_secret_name(path.last_key()) || any_node(value, |inner, _| is_secret_name(inner.last_key()));
        let known = self.contents.entry(path.clone()).or_default();
        if !is_secret
            && !value.is_null()
            && known.len() < EXAMPLES_KEPT
            && !known.contains(value)
            && value.to_string().len() < LONGEST_EXAMPLE
        {
            known.push(value.clone());
        }
    }

    fn add_tree(&mut self, path: &FieldPath, tree: &Value) {
        walk(tree, &mut path.clone(), &mut |path, value| {
            self.add(path, value);
            value.is_object()
        });
    }

    fn add_schema(&mut self, path: &FieldPath, node: &Value, root: &Value, depth: usize) {
        if depth > 10 || self.described.len() > 50_000 {
            return;
        }
        self.described.insert(path.clone());
        node["enum"].items().iter().chain(node["examples"].items()).for_each(|value| self.add(path, value));
        let referred = node["$ref"].text().strip_prefix('#').and_then(|pointer| root.pointer(pointer));
        for other in
            ["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| node[keyword].items()).chain(referred)
        {
            self.add_schema(path, other, root, depth + 1);
        }
        node["properties"]
            .entries()
            .for_each(|(key, child)| self.add_schema(&path.join(key.as_str()), child, root, depth + 1));
    }

    /// The examples that stand in comments below an empty list or map.
    fn add_comments(&mut self, scope: &FieldPath, text: &str) {
        let lines: Vec<&str> = text.lines().collect();
        for (path, line) in key_lines(text).into_iter().filter(|(path, _)| path.is_of_keys()) {
            let own = lines.get(line).map_or("", |own| own.trim_end());
            if !own.ends_with("[]") && !own.ends_with("{}") {
                continue;
            }
            let below = lines[line + 1..].iter().map_while(|line| line.trim_start().strip_prefix('#'));
            let below: Vec<&str> =
                below.take_while(|line| !line.starts_with('#') && !line.starts_with(" --")).collect();
            let example = parse_one(&below.join("\n")).unwrap_or_default();
            let example = example.get(path.last_key()).unwrap_or(&example);
            let is_prose = example.entries().any(|(key, _)| {
                key.contains(' ') || matches!(&*key.to_lowercase(), "ref" | "example" | "e.g.")
            });
            let fits = if own.ends_with("[]") { example.is_array() } else { example.is_object() };
            if fits && !is_prose {
                self.add(&scope.extended(&path.0), example);
            }
        }
    }
}
