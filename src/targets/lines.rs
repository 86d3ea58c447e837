//! Finds the file, and where it can the line, that a finding or a change comes from.

use std::path::Path;
use std::sync::Arc;

use super::releases::Releases;
use super::target::Target;
use crate::manifest::{Documents, FieldPath, Resource, lines_of, reader};
use crate::model::SourceLine;
use crate::sources::{Chart, Release, Tree};
use crate::support::{Memo, Pair, absolute};

pub struct Locator<'a> {
    tree: &'a Tree,
    chart: Option<&'a Chart>,
    /// Each template's path from the repository's root, and its text.
    templates: Memo<String, Option<Arc<(String, String)>>>,
    documents: Memo<String, Arc<Documents>>,
    /// By template, kind and keys.
    spelled: Memo<(String, String, String), Option<usize>>,
}

impl<'a> Locator<'a> {
    pub fn both(target: &'a Target, releases: &'a Releases) -> Pair<Self> {
        let new = |tree, release: &'a Release| Self {
            tree,
            chart: release.content.chart(),
            templates: Memo::default(),
            documents: Memo::default(),
            spelled: Memo::default(),
        };
        let before = target.before.side().map_or(&*target.tree, |(tree, _)| tree);
        Pair { base: new(before, releases.both().base), head: new(&target.tree, &releases.head) }
    }

    fn file(&self, template: &str) -> Option<Arc<(String, String)>> {
        self.templates.get(template.to_owned(), || read(self.tree, self.chart, template).map(Arc::new))
    }

    /// The resource's own template, and the line in it that is nearest to the path by its spelling.
    pub fn find(&self, template: &str, resource: &str, path: &str) -> (Option<String>, Option<usize>) {
        let Some(file) = self.file(template) else { return (None, None) };
        let kind = resource.split('/').next().unwrap_or_default();
        let path: FieldPath = path.parse().unwrap_or_default();
        let key = (template.to_owned(), kind.to_owned(), path.keys().join("."));
        (Some(file.0.clone()), self.spelled.get(key, || line(&file.1, kind, &path)))
    }

    /// `None` if the repository has no such file.
    pub fn at(&self, template: &str, line: usize) -> Option<SourceLine> {
        Some(SourceLine { file: self.file(template)?.0.clone(), line })
    }

    /// The line of a field in a file that is plain YAML.
    pub fn written(&self, resource: &Resource, path: &FieldPath) -> Option<SourceLine> {
        let file = self.file(&resource.template)?;
        let documents = self.documents.get(resource.template.clone(), || {
            Arc::new(Documents::new(reader::split(&file.1).map(|(line, text)| (line - 1, text))))
        });
        let spelled = || line(&file.1, resource.kind(), path);
        let exact = lines_of(&documents, resource, path).map(|lines| lines.start + 1);
        self.at(&resource.template, exact.or_else(spelled).unwrap_or(1))
    }
}

fn read(tree: &Tree, chart: Option<&Chart>, template: &str) -> Option<(String, String)> {
    let (path, text) = match chart {
        Some(chart) => chart.template_file(template)?,
        None => {
            let path = absolute(Path::new(template));
            if !tree.is_file(&path).ok()? {
                return None;
            }
            let text = tree.read(&path).ok()??;
            (path, text)
        }
    };
    Some((tree.name_of(&path), text))
}

/// The line of the deepest key of the path that the template spells out, after the resource's kind.
fn line(text: &str, kind: &str, path: &FieldPath) -> Option<usize> {
    let lines: Vec<&str> = text.lines().collect();
    let value_of = |line: &'_ str, key: &str| {
        Some(line.trim_start_matches([' ', '-']).strip_prefix(key)?.strip_prefix(':')?.trim().to_owned())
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
