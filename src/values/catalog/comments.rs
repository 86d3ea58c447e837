//! Finds the keys and the template text that a `values.yaml` has only in comments.

use regex::regex;

use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, Nesting, parse_one};

/// Each commented-out key that would be a child of a real one, or of the root, were the `#` removed.
/// Deeper ones may be examples of anything, so they come with `false`.
pub fn commented_keys(text: &str) -> Vec<(Vec<String>, bool)> {
    // Each key, with whether it is commented out.
    let (mut open, mut real) = (Nesting::<(&str, bool)>::default(), Nesting::default());
    let mut found = Vec::new();
    let key_line = regex!(r"^( *)(#+( *))?(- )?([A-Za-z_][\w-]*):(\s.*)?$");
    for parts in text.lines().filter_map(|line| key_line.captures(line)) {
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
            found.push((open.open().map(|(key, _)| (*key).to_owned()).collect(), is_direct));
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
            .map(|(path, direct)| format!("{} {direct}", path.join(".")))
            .collect();
        assert_eq!(
            found,
            ["a.one true", "a.two true", "a.two.three false", "a.b.four true", "five true", "a.c.seven true"]
        );
    }
}
