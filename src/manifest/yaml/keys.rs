//! Finds the line of each key in YAML text.

use libyaml_safer::{Event, EventData};

use super::{catching_panics, parser_of};
use crate::manifest::{FieldPath, Step};
use crate::support::limits;

/// A map or list that has begun and not ended.
enum Open {
    /// With the key whose value comes next.
    Map(Option<String>),
    /// With the number of the next item.
    List(usize),
}

/// The line, from 0, on which each key and each item of the first document begins, outermost first.
/// It gives what it has so far where the text is not YAML.
pub fn key_lines(text: &str) -> Vec<(FieldPath, usize)> {
    let text = format!("{text}\n");
    catching_panics(|| find(&text)).unwrap_or_default()
}

fn find(text: &str) -> Vec<(FieldPath, usize)> {
    let mut parser = parser_of(text);
    let mut found = Vec::new();
    let mut path = FieldPath::default();
    let mut open = Vec::new();
    while let Ok(Event { data, start_mark, .. }) = parser.parse()
        && open.len() <= limits::NESTING
    {
        let line = start_mark.line as usize;
        let step: Option<Step> = match (&data, open.last_mut()) {
            (EventData::DocumentEnd { .. } | EventData::StreamEnd, _) => break,
            (EventData::MappingEnd | EventData::SequenceEnd, _) => {
                open.pop();
                path.pop();
                continue;
            }
            (EventData::Scalar { value, .. }, Some(Open::Map(key @ None))) => {
                *key = Some(value.clone());
                found.push((path.join(value.as_str()), line));
                continue;
            }
            (_, Some(Open::Map(key))) => Some(Step::Key(key.take().unwrap_or_default())),
            (_, Some(Open::List(next))) => {
                let index = *next;
                *next += 1;
                found.push((path.join(index), line));
                Some(Step::Index(index))
            }
            (_, None) => None,
        };
        open.push(match data {
            EventData::MappingStart { .. } => Open::Map(None),
            EventData::SequenceStart { .. } => Open::List(0),
            _ => continue,
        });
        path.0.extend(step);
    }
    found
}
