//! Finds the line of the change that made a release render otherwise.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use regex::regex;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::gitops::{Deployment, ValuesPart, nearness};
use crate::manifest::{FieldPath, Lenient, Nesting, each_node, reader, walk};
use crate::model::SourceLine;
use crate::sources::{Bundle, Overlay, Source, Tree};
use crate::support::{Pair, decode};
use crate::targets::releases::Releases;
use crate::targets::target::Target;

/// The edited lines of the files that a release is made from.
#[derive(Default)]
pub struct Causes {
    edits: Vec<Edit>,
    /// Whether the templates are in the repository and have changed too.
    has_own_lines: bool,
    /// The release's own, which is in much of what it renders and so tells nothing.
    name: String,
}

struct Edit {
    source: SourceLine,
    /// For a line that is gone, its old text.
    text: String,
    /// Its own key, and those that it stands under.
    keys: Vec<String>,
    is_version: bool,
    /// As `Kind/name`, the document that has it.
    resource: String,
    closeness: Closeness,
}

/// How likely an edit is to be about this release at all, the surest sign first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Closeness {
    is_in_own_file: bool,
    has_changed_key: bool,
    is_under_its_name: bool,
    nearness: (usize, usize),
    is_added: bool,
}

/// What tells the edits that are about a release.
struct Clues<'a> {
    name: &'a str,
    /// Where it is defined.
    file: PathBuf,
    values_files: Vec<&'a PathBuf>,
    changed_keys: HashSet<String>,
    new_version: Option<&'a str>,
}

impl Clues<'_> {
    /// `name` is what the report calls the file.
    fn edits(&self, path: &PathBuf, name: &str, before: &str, after: &str) -> Vec<Edit> {
        let (old_lines, new_lines) = (Vec::from_iter(before.lines()), Vec::from_iter(after.lines()));
        let label = |text: &str| {
            Some(format!(
                "{}/{}",
                &regex!(r"(?m)^kind: *([[:word:]]+)").captures(text)?[1],
                &regex!(r#"(?m)^ +name: *["']?([[:word:].-]+)"#).captures(text)?[1]
            ))
        };
        let documents = Vec::from_iter(
            reader::split(after).map(|(first, text)| (first, label(text).unwrap_or_default())),
        );
        let mut edits = Vec::new();
        let mut line = 0;
        for change in TextDiff::from_lines(before, after).iter_all_changes() {
            line = change.new_index().map_or(line, |index| index + 1);
            let text = change.value().trim();
            if change.tag() == ChangeTag::Equal || text.is_empty() || text.starts_with('#') {
                continue;
            }
            let is_added = change.tag() == ChangeTag::Insert;
            let old_line = change.old_index().map_or(0, |index| index + 1);
            let above =
                if is_added { new_lines.get(..line) } else { old_lines.get(..old_line) }.unwrap_or_default();
            let keys = keys_of(above);
            let has_changed_key = keys.first().is_some_and(|key| self.changed_keys.contains(key));
            edits.push(Edit {
                source: SourceLine {
                    file: name.to_owned(),
                    line: (line + usize::from(!is_added)).clamp(1, new_lines.len().max(1)),
                },
                text: text.to_owned(),
                resource: documents
                    .iter()
                    .rfind(|(first, _)| *first <= line.max(1))
                    .map(|(_, label)| label.clone())
                    .unwrap_or_default(),
                keys,
                is_version: is_added
                    && !has_changed_key
                    && self.new_version.is_some_and(|new| text.contains(new)),
                closeness: Closeness {
                    is_in_own_file: *path == self.file || self.values_files.contains(&path),
                    has_changed_key,
                    is_under_its_name: is_under(above, self.name),
                    nearness: nearness(path, &self.file),
                    is_added,
                },
            });
        }
        edits
    }
}

impl Causes {
    pub fn of(target: &Target, releases: &Releases) -> Self {
        let Some(baseline) = &target.before.baseline else { return Self::default() };
        if target.source.chart().is_some() || target.source.is_plain_files() {
            return Self::default();
        }
        let charts = releases.both_charts();
        let versions = charts.map(|charts| charts.map(|chart| chart.package.field("version")));
        let raised = versions.as_ref().filter(|pair| pair.base != pair.head);
        let new_version = raised.and_then(|pair| Some(pair.head.split('+').next()?.trim_start_matches('v')));
        let changed_keys = changed_keys(releases.both().map(|release| release.values.merged()));
        let own = target.deployments.head.as_ref().or(target.deployments.base.as_ref());
        let (name, file) =
            own.map_or(("", target.source.main_file()), |own| (&own.id.name, own.file.clone()));
        let values = own.and_then(|own| own.chart()).into_iter().flat_map(|chart| &chart.values);
        let values_files = Vec::from_iter(
            values.filter_map(|part| if let ValuesPart::File(file) = part { Some(&file.path) } else { None }),
        );
        let clues = Clues { name, file, values_files, changed_keys, new_version };
        let mut edits = Vec::new();
        let old = files_of(target.deployments.base.as_deref(), &baseline.tree, target.before.source.as_ref());
        let new = files_of(target.deployments.head.as_deref(), &target.tree, Some(&target.source));
        for (path, text) in new.iter().filter(|(path, text)| old.get(*path) != Some(text)) {
            let moved = || baseline.tree.read(&target.file_before(path).ok()??).ok()?;
            let before = old.get(path).cloned().or_else(moved).unwrap_or_default();
            edits.extend(clues.edits(path, &target.tree.name_of(path), &before, text));
        }
        let has_own_lines = charts.is_some_and(|charts| {
            charts.base.digest != charts.head.digest && !charts.head.resolution.folders.is_empty()
        });
        Self { edits, has_own_lines, name: name.to_owned() }
    }

    /// The line for something about a field of a resource, or about a value, whose contents are `sides`. `printed` is the template's line.
    pub fn line(
        &self,
        resource: &str,
        path: &str,
        sides: [&Value; 2],
        printed: Option<SourceLine>,
    ) -> Option<SourceLine> {
        let path: FieldPath = path.parse().unwrap_or_default();
        let mut keys: HashSet<String> = path.keys().into_iter().map(str::to_owned).collect();
        let mut words = HashSet::new();
        for side in sides {
            each_node(side, |inside, value| {
                keys.insert(inside.last_key().to_owned());
                words.extend((!value.is_object() && !value.is_array()).then(|| value.printed()));
            });
        }
        let mentions = |edit: &Edit| {
            let value =
                edit.text.split_once(": ").map_or(edit.text.trim_start_matches("- "), |(_, value)| value);
            let value = value.split(" #").next().unwrap_or(value).trim().trim_matches(['"', '\'']);
            let has_value = !value.is_empty()
                && value != self.name
                && words.iter().any(|word| word == value || value.len() > 3 && word.contains(value));
            let is_telling = |key: &&String| !["spec", "metadata", "template"].contains(&key.as_str());
            let shared = edit.keys.iter().filter(is_telling).filter(|key| keys.contains(*key)).count();
            let has_key = edit.keys.first().is_some_and(|key| keys.contains(key));
            usize::from(has_value && (value.len() > 3 || shared > 0)) * 2 + usize::from(has_key) + shared
        };
        let rank = |edit: &&Edit| {
            let (count, is_in_it) = (mentions(edit), !resource.is_empty() && edit.resource == resource);
            ((count > 1).then_some((is_in_it, count)), edit.is_version, is_in_it, edit.closeness, count)
        };
        let best = self.edits.iter().rev().max_by_key(rank);
        best.filter(|edit| !self.has_own_lines || printed.is_none() || mentions(edit) > 1)
            .map(|edit| edit.source.clone())
            .or(printed)
    }
}

fn files_of(
    deployment: Option<&Deployment>,
    tree: &Tree,
    source: Option<&Source>,
) -> BTreeMap<PathBuf, String> {
    let inputs = match (deployment, source) {
        (Some(deployment), _) => deployment.origin_below().inputs,
        (None, Some(Source::Kustomization(folder))) => {
            vec![Bundle::of_kustomization(tree, folder, &Overlay::default()).unwrap_or_default().files.into()]
        }
        _ => Vec::new(),
    };
    let files = inputs.iter().flat_map(|files| files.iter());
    files.filter_map(|(path, bytes)| Some((path.clone(), decode(bytes.to_vec()).ok()?))).collect()
}

/// Each key on the way to a value that differs, or inside one.
fn changed_keys(values: Pair<Value>) -> HashSet<String> {
    let mut keys = HashSet::new();
    for (own, other) in [(&values.base, &values.head), (&values.head, &values.base)] {
        walk(own, &mut FieldPath::default(), &mut |path, value| {
            let differs = path.get(other) != Some(value);
            keys.extend(differs.then(|| path.last_key().to_owned()));
            differs
        });
    }
    keys
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

/// The key of the last line, and those above it. Going by indentation reaches into YAML that is kept in a string.
fn keys_of(lines: &[&str]) -> Vec<String> {
    let mut nesting = Nesting::default();
    for line in lines.iter().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        nesting.enter_at(indent(line), line[indent(line)..].split_once(':'));
    }
    nesting.open().rev().flatten().map(|(key, _)| key.trim_matches(['"', '\'']).to_owned()).collect()
}

/// Whether the last line is in the document or the list item that has this name.
fn is_under(lines: &[&str], name: &str) -> bool {
    let mut item = usize::MAX;
    for line in lines.iter().rev().take_while(|line| !line.starts_with("---")) {
        let value =
            line[indent(line)..].strip_prefix("name:").map(|value| value.trim().trim_matches(['"', '\'']));
        if value == Some(name) {
            return indent(line) < item;
        }
        if line.trim_start().starts_with("- ") {
            item = item.min(indent(line));
        }
    }
    false
}
