//! Contents that the repository itself offers: in other values files, unit tests, schemas and comments.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::comments::{commented_keys, templates_in_comments};
use super::schema::each_part;
use super::suites::{self, Test};
use crate::manifest::{FieldPath, Lenient, any_node, each_key, parse_one, walk};
use crate::noise::is_secret_name;
use crate::sources::{Chart, Tree};
use crate::support::Digest;
use crate::values::budget::{EXAMPLES_KEPT, LONGEST_EXAMPLE};

#[derive(Default)]
pub struct ExampleValues {
    contents: BTreeMap<FieldPath, Vec<Value>>,
    /// The paths that a schema describes, or that stand in a comment where a key could.
    pub described: BTreeSet<FieldPath>,
    pub tests: Vec<Test>,
    /// The template text in comments, each with the path that it seems to be for.
    pub templates: Vec<(FieldPath, Value)>,
}

impl ExampleValues {
    pub fn of(chart: &Chart, tree: &Tree) -> Self {
        let (mut examples, tests) = (Self::documented(chart), suites::tests(chart, tree));
        tests.iter().for_each(|test| examples.add_tree(&FieldPath::default(), &test.values));
        Self { tests, ..examples }
    }

    /// Only what the schema and the comments show.
    pub fn documented(chart: &Chart) -> Self {
        let mut examples = Self::default();
        each_part(chart, &mut |path, node| {
            let path = FieldPath::of(path);
            node["enum"]
                .items()
                .iter()
                .chain(node["examples"].items())
                .for_each(|value| examples.add(&path, value));
            examples.described.insert(path);
            true
        });
        for part in chart.parts.iter() {
            let scope = FieldPath::of(&part.scope);
            let text = part.text("values.yaml").unwrap_or_default();
            examples.add_comments(&scope, &text);
            for (path, template) in templates_in_comments(&part.scope, &text) {
                examples.add(&path.parent(), &Value::from_iter([(path.last_key(), template.clone())]));
                examples.add(&path, &template);
                examples.templates.push((path, template));
            }
            for key in commented_keys(&text).into_iter().filter(|key| key.is_direct) {
                let path = FieldPath::of(part.scope.iter().chain(&key.path));
                examples.add_tree(&path, &key.contents());
                examples.described.insert(path);
            }
        }
        examples
    }

    pub fn at(&self, path: &FieldPath) -> &[Value] {
        self.contents.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = (&FieldPath, &Value)> {
        self.contents.iter().flat_map(|(path, all)| all.iter().map(move |value| (path, value)))
    }

    pub fn digest(&self) -> Digest {
        let contents = self.contents.iter().map(|(path, all)| format!("{path}{}", Value::from(&all[..])));
        Digest::of(contents.chain([format!("{:?}", (&self.tests, &self.described, &self.templates))]))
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

    /// The examples that stand in comments below an empty list or map.
    fn add_comments(&mut self, scope: &FieldPath, text: &str) {
        let lines: Vec<&str> = text.lines().collect();
        let mut empty = Vec::new();
        each_key(text, |path, line| {
            let own = lines.get(line).map_or("", |own| own.trim_end());
            if path.is_of_keys() && (own.ends_with("[]") || own.ends_with("{}")) {
                empty.push((path.clone(), line));
            }
        });
        for (path, line) in empty {
            let below = lines[line + 1..].iter().map_while(|line| line.trim_start().strip_prefix('#'));
            let below: Vec<&str> =
                below.take_while(|line| !line.starts_with('#') && !line.starts_with(" --")).collect();
            let example = parse_one(&below.join("\n")).unwrap_or_default();
            let example = example.get(path.last_key()).unwrap_or(&example);
            let is_prose = example.entries().any(|(key, _)| {
                key.contains(' ') || matches!(&*key.to_lowercase(), "ref" | "example" | "e.g.")
            });
            let fits =
                if lines[line].trim_end().ends_with("[]") { example.is_array() } else { example.is_object() };
            if fits && !is_prose {
                self.add(&scope.extended(&path.0), example);
            }
        }
    }
}
