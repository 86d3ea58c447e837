//! Finds the keys and the template text that a `values.yaml` has only in comments.

use regex::regex;
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, Nesting, parse_one};

pub struct CommentedKey<'a> {
    pub path: Vec<String>,
    /// Whether it would be a child of a real key, or of the root, were the `#` removed. Deeper ones may be examples of anything.
    pub is_direct: bool,
    /// The text from its line on.
    rest: &'a str,
}

impl CommentedKey<'_> {
    /// What it would hold. Null if that is no YAML.
    pub fn contents(&self) -> Value {
        let mut lines = self
            .rest
            .lines()
            .map_while(|line| Some(line.trim_start().strip_prefix('#')?.trim_start_matches('#')));
        let first = lines.next().unwrap_or_default();
        let indent = &first[..first.len() - first.trim_start().len()];
        let is_inside = |line: &&str| {
            line.strip_prefix(indent).is_some_and(|rest| rest.starts_with(' ') || rest.starts_with("- "))
        };
        let block = Vec::from_iter([first].into_iter().chain(lines.take_while(is_inside))).join("\n");
        parse_one(&block).ok().and_then(|map| Some(map.entries().next()?.1.clone())).unwrap_or_default()
    }
}

pub fn commented_keys(text: &str) -> Vec<CommentedKey<'_>> {
    // Each key, with whether it is commented out.
    let (mut open, mut real) = (Nesting::<(&str, bool)>::default(), Nesting::default());
    let mut found = Vec::new();
    let key_line = regex!(r"^( *)(#+( *))?(- )?([A-Za-z_][\w-]*):(\s.*)?$");
    let mut after = text;
    for line in text.split_inclusive('\n') {
        let from_here = after;
        after = &after[line.len()..];
        let Some(parts) = key_line.captures(line.trim_end()) else { continue };
        let text = |group: usize| parts.get(group).map_or("", |found| found.as_str());
        let (is_comment, key, rest) = (parts.get(2).is_some(), text(5), text(6).trim());
        let is_prose = is_comment
            && (key.starts_with(char::is_uppercase)
                || rest.contains(' ') && !rest.starts_with(['{', '[', '#']) && !rest.contains(" #"));
        if is_prose {
            continue;
        }
        let indent = text(1).len() + text(3).len().saturating_sub(1);
        if !is_comment {
            open.clone_from(&real);
        }
        if parts.get(4).is_some() {
            open.enter_at(indent, ("-", is_comment));
        }
        open.enter_at(indent + text(4).len(), (key, is_comment));
        if !is_comment {
            real.clone_from(&open);
        } else if open.open().all(|(key, _)| *key != "-") {
            let is_direct = open.open().rev().skip(1).all(|(_, is_comment)| !is_comment);
            found.push(CommentedKey {
                path: open.open().map(|(key, _)| (*key).to_owned()).collect(),
                is_direct,
                rest: from_here,
            });
        }
    }
    found
}

/// The templates that the comments of a `values.yaml` show, each under the keys that it seems to belong to.
pub fn templates_in_comments(scope: &[String], text: &str) -> Vec<(FieldPath, Value)> {
    let (mut real, mut open) = (Nesting::<&str>::default(), Nesting::<&str>::default());
    let mut found = Vec::new();
    for line in text.lines() {
        let (own, comment) = (line.trim_start(), line.trim_start().strip_prefix('#'));
        let inner = comment.map_or(own, |comment| comment.trim_start_matches('#'));
        let indent = line.len() - own.len() + (inner.len() - inner.trim_start().len()).saturating_sub(1);
        let entry = inner.trim_start().split_once(':').filter(|(key, _)| !key.contains([' ', '{']));
        if comment.is_none() {
            entry.into_iter().for_each(|(key, _)| real.enter_at(indent, key));
            open.clone_from(&real);
            continue;
        }
        entry.into_iter().for_each(|(key, _)| open.enter_at(indent, key));
        let template =
            inner.find("{{").zip(inner.rfind("}}")).and_then(|(start, end)| inner.get(start..end + 2));
        if let Some(template) = template.filter(|_| entry.is_some() || inner.trim_start().starts_with("- ")) {
            let quoted = entry
                .and_then(|(_, value)| parse_one(value).ok())
                .filter(|value| value.text().contains("{{"));
            found.push((
                FieldPath::of(scope.iter().map(String::as_str).chain(open.open().copied())),
                quoted.unwrap_or_else(|| template.into()),
            ));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commented_keys_take_their_place_by_indent() {
        let text = "a:\n  # Example:\n  # note: this is prose\n  # one: {}\n  # two:\n  #   three: \
            1\n  b:\n    #four: []\n# five:\n  c:\n    - x: 1\n      # six: 1\n    # seven: 1\n";
        let found: Vec<_> = commented_keys(text)
            .into_iter()
            .map(|key| format!("{} {}", key.path.join("."), key.is_direct))
            .collect();
        assert_eq!(
            found,
            ["a.one true", "a.two true", "a.two.three false", "a.b.four true", "five true", "a.c.seven true"]
        );
        assert_eq!(commented_keys(text)[1].contents(), serde_json::json!({"three": 1}));
    }
}
