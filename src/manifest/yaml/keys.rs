//! Finds the line of each key in YAML text.

use libyaml_safer::{Event, EventData};

use super::{catching_panics, parser_of};
use crate::manifest::{FieldPath, Step};
use crate::support::limits;

/// A map or list that has begun and not ended.
enum Open {
    Map { has_key: bool },
    List { next: usize },
}

/// A key of a map, or an item of a list. It has no path, since those of a large CRD would take tens of megabytes.
pub struct Key {
    /// How many others it is inside.
    pub depth: usize,
    pub step: Step,
    /// Where it begins, from 0.
    pub line: usize,
}

/// Each key and each item of the first document, in the order of the text.
/// It gives what it has so far where the text is not YAML.
pub fn keys(text: &str) -> Vec<Key> {
    let text = format!("{text}\n");
    catching_panics(|| find(&text)).unwrap_or_default()
}

/// Visits the path and the line of each of [`keys`].
pub fn each_key(text: &str, mut visit: impl FnMut(&FieldPath, usize)) {
    let mut path = FieldPath::default();
    for Key { depth, step, line } in keys(text) {
        path.0.truncate(depth);
        path.0.push(step);
        visit(&path, line);
    }
}

fn find(text: &str) -> Vec<Key> {
    let mut parser = parser_of(text);
    let mut found = Vec::new();
    let mut open = Vec::new();
    while let Ok(Event { data, start_mark, .. }) = parser.parse()
        && open.len() <= limits::NESTING
    {
        let (line, depth) = (start_mark.line as usize, open.len().saturating_sub(1));
        match (&data, open.last_mut()) {
            (EventData::DocumentEnd { .. } | EventData::StreamEnd, _) => break,
            (EventData::MappingEnd | EventData::SequenceEnd, _) => drop(open.pop()),
            (EventData::Scalar { value, .. }, Some(Open::Map { has_key: has_key @ false })) => {
                *has_key = true;
                found.push(Key { depth, step: value.as_str().into(), line });
            }
            (_, Some(Open::Map { has_key })) => *has_key = false,
            (_, Some(Open::List { next })) => {
                found.push(Key { depth, step: Step::Index(*next), line });
                *next += 1;
            }
            (_, None) => {}
        }
        match data {
            EventData::MappingStart { .. } => open.push(Open::Map { has_key: false }),
            EventData::SequenceStart { .. } => open.push(Open::List { next: 0 }),
            _ => {}
        }
    }
    found
}
