//! Shortens the values of a change that does not fail the run.

use std::collections::HashSet;

use serde_json::Value;

use crate::manifest::{POD_FIELDS, emit};
use crate::model::{Change, Op};

const LINES_OF_A_VALUE: usize = 8;
const LONGEST_LINE: usize = 120;
const LONGEST_IN_A_TITLE: usize = 56;

/// Keeps the first few lines of a diff, and says how many more there are.
pub fn first_lines(lines: &mut Vec<(char, String)>) -> usize {
    if lines.len() > LINES_OF_A_VALUE {
        lines.retain(|(mark, _)| *mark != ' ');
    }
    shorten(lines);
    if lines.len() > LINES_OF_A_VALUE { lines.drain(LINES_OF_A_VALUE - 1..).count() } else { 0 }
}

/// Cuts long lines down to where they differ. Lines that then say the same are shown once.
fn shorten(lines: &mut Vec<(char, String)>) {
    let (mut at, mut shown) = (0, HashSet::new());
    while at < lines.len() {
        if let [('-', old), ('+', new), ..] = &mut lines[at..]
            && old.len().max(new.len()) > LONGEST_LINE
        {
            [*old, *new] = abridged(old, new);
            if !shown.insert((old.clone(), new.clone())) {
                lines.drain(at..at + 2);
                continue;
            }
        }
        if let Some((end, _)) = lines[at].1.char_indices().nth(LONGEST_LINE) {
            lines[at].1.replace_range(end.., "...");
        }
        at += 1;
    }
}

/// A digest is cut, since nobody reads it.
pub fn tag(text: &str) -> &str {
    let end = text.find("@sha256:").map_or(text.len(), |at| at + "@sha256:".len() + 8);
    if text.is_empty() { "no tag" } else { text.get(..end).unwrap_or(text) }
}

/// The values of a change, if they are short enough to follow its title.
pub fn in_a_title(change: &Change) -> Option<String> {
    let sides = [&change.before, &change.after];
    let is_simple = |value: &&Value| {
        !value.is_object() && !value.is_array() && !value.as_str().is_some_and(|text| text.contains('\n'))
    };
    let [before, after] = sides.map(|value| match value {
        Value::Null => String::new(),
        other => emit::inline(other),
    });
    let is_inside_a_field = change.field().parent().keys().iter().any(|key| POD_FIELDS.contains(key));
    let text = match (before.as_str(), after.as_str()) {
        _ if !sides.iter().all(is_simple) || before == after => return None,
        // It would not say whether that comes or goes.
        ("", _) | (_, "") if change.op == Op::Modified || is_inside_a_field => return None,
        ("", only) | (only, "") => only.to_owned(),
        _ if before.len() + after.len() <= LONGEST_IN_A_TITLE => format!("{before} -> {after}"),
        _ => abridged(&before, &after).join(" -> "),
    };
    (text.chars().count() <= 2 * LONGEST_IN_A_TITLE).then(|| format!(": {text}"))
}

/// Two long texts without most of what they begin and end with alike.
fn abridged(before: &str, after: &str) -> [String; 2] {
    const CONTEXT: usize = 16;
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.chars()));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [start, end] = [start, end].map(|alike| if alike > CONTEXT + 3 { alike - CONTEXT } else { 0 });
    let dots = |cut: usize| if cut > 0 { "..." } else { "" };
    [old, new].map(|text| {
        format!("{}{}{}", dots(start), String::from_iter(&text[start..text.len() - end]), dots(end))
    })
}
