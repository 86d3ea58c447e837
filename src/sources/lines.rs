//! Finds the file, and where it can the line, that a finding or a change comes from.

use std::collections::HashMap;
use std::path::Path;

use super::chart::Chart;
use super::tree::Tree;
use crate::manifest::FieldPath;
use crate::support::{absolute, shown, slashed};

pub struct Locator<'a> {
    tree: &'a Tree,
    chart: Option<&'a Chart>,
    /// Each template's path from the repository's root, and its text.
    templates: HashMap<String, Option<(String, String)>>,
}

impl<'a> Locator<'a> {
    pub fn new(tree: &'a Tree, chart: Option<&'a Chart>) -> Self {
        Self { tree, chart, templates: HashMap::new() }
    }

    pub fn find(&mut self, template: &str, resource: &str, path: &str) -> (Option<String>, Option<usize>) {
        let Some((file, text)) = self
            .templates
            .entry(template.to_owned())
            .or_insert_with(|| read(self.tree, self.chart, template))
        else {
            return (None, None);
        };
        (
            Some(file.clone()),
            line(text, resource.split('/').next().unwrap_or_default(), &path.parse().unwrap_or_default()),
        )
    }
}

fn read(tree: &Tree, chart: Option<&Chart>, template: &str) -> Option<(String, String)> {
    let (path, text) = match chart {
        Some(chart) => chart.template_file(template)?,
        None => {
            let path = absolute(Path::new(template));
            let text = tree.is_file(&path).ok()?.then(|| tree.read(&path).ok())???;
            (path, text)
        }
    };
    Some((tree.relative(&path).map_or_else(|| shown(&path), slashed), text))
}

/// The line of the deepest key of the path that the template spells out, after the resource's kind.
fn line(text: &str, kind: &str, path: &FieldPath) -> Option<usize> {
    let lines: Vec<&str> = text.lines().collect();
    let value_of = |line: &'_ str, key: &str| {
        line.trim_start_matches([' ', '-'])
            .strip_prefix(key)?
            .strip_prefix(':')
            .map(|value| value.trim().to_owned())
    };
    let mut found = lines.iter().position(|line| {
        line.starts_with("kind")
            && value_of(line, "kind").is_some_and(|value| value.trim_matches('"') == kind)
    });
    for key in path.keys() {
        let from = found.map_or(0, |at| at + 1);
        let mut document =
            lines[from..].iter().take_while(|line| found.is_none() || !line.starts_with("---"));
        match document.position(|line| value_of(line, key).is_some()) {
            Some(offset) => found = Some(from + offset),
            None => break,
        }
    }
    found.map(|at| at + 1)
}

/// The line in helm's `template.yaml:12:3`.
pub fn line_in_message(message: &str, template: &str) -> Option<usize> {
    let (_, after) = message.split_once(&format!("{template}:")).filter(|_| !template.is_empty())?;
    after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
