//! Values as `toYaml` writes them. Go's library is a port of libyaml, so libyaml lays the text out.

use std::cmp::Ordering;
use std::sync::LazyLock;

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use regex::Regex;

use super::json::{Shape, shape};
use super::shortest;
use crate::manifest::resolve;
use crate::template::bytes::stray;
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::value::{Data, Value};
use crate::template::trace::Stop;

/// Strings that Go quotes although our reader would take them for strings: times, and numbers in base 60.
static AMBIGUOUS: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])";
    let clock = r"\d\d?:\d\d?:\d\d?(\.\d+)?";
    let time = format!(r"{date}([Tt]{clock}(Z|[+-]\d\d:\d\d)| {clock})?");
    Regex::new(&format!(r"(?-u)^({time}|[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?)$")).expect("a valid pattern")
});

/// With `is_pretty` it is `toYamlPretty`, which indents lists, folds no line and does not go through JSON.
pub fn text<'a>(cx: Cx<'a>, value: Value<'a>, is_pretty: bool) -> Evaluated<String> {
    let events = vec![Event::stream_start(Encoding::Utf8), Event::document_start(None, &[], true)];
    let mut writer = Writer { cx, is_pretty, events, bytes: 0 };
    writer.value(value, 0)?;
    let mut out = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut out);
    emitter.set_unicode(true);
    emitter.set_width(if is_pretty { -1 } else { 80 });
    let mut events = writer.events.into_iter().chain([Event::document_end(true)]);
    let written = events.try_for_each(|event| emitter.emit(event)).and_then(|()| emitter.flush());
    written.map_err(|error| Stop::Beyond(format!("cannot write YAML: {error}")))?;
    drop(emitter);
    let text = String::from_utf8_lossy(&out);
    let text = text.strip_suffix('\n').unwrap_or(&text);
    Ok(if is_pretty { with_lists_indented(text) } else { text.to_owned() })
}

struct Writer<'a> {
    cx: Cx<'a>,
    is_pretty: bool,
    events: Vec<Event>,
    bytes: usize,
}

impl<'a> Writer<'a> {
    fn value(&mut self, value: Value<'a>, depth: usize) -> Evaluated<()> {
        let depth = self.cx.descend(depth)?;
        match shape(self.cx, value)? {
            Shape::Literal(word) => {
                let is_whole = || word.parse::<i64>().is_ok() || word.parse::<u64>().is_ok();
                let word = match value.data {
                    Data::Float(number) if self.is_pretty || !is_whole() => shortest(number, -4..6),
                    _ if word == "-0" => "0".into(),
                    _ => word,
                };
                self.scalar(&word, ScalarStyle::Plain)?;
            }
            Shape::Text(text) => self.string(text)?,
            Shape::List(items) => {
                self.events.push(Event::sequence_start(None, None, true, SequenceStyle::Block));
                items.iter().try_for_each(|item| self.value(*item, depth))?;
                self.events.push(Event::sequence_end());
            }
            Shape::Map(entries) => {
                self.events.push(Event::mapping_start(None, None, true, MappingStyle::Block));
                // The order is not always a consistent one, on which the standard sort may panic.
                let mut sorted = Vec::with_capacity(entries.len());
                for entry in entries {
                    let is_later = |(key, _): &&(&str, _)| natural(key, entry.0).is_gt();
                    let after = sorted.iter().rev().take_while(is_later).count();
                    self.cx.spend(after)?;
                    sorted.insert(sorted.len() - after, entry);
                }
                sorted
                    .into_iter()
                    .try_for_each(|(key, value)| self.string(key).and_then(|()| self.value(value, depth)))?;
                self.events.push(Event::mapping_end());
            }
        }
        Ok(())
    }

    fn string(&mut self, text: &str) -> Evaluated<()> {
        let is_other = || {
            !resolve(text).is_some_and(|read| read.is_string())
                || text.contains([':', '-']) && AMBIGUOUS.is_match(text)
        };
        // Go's library escapes what lies beyond the first plane of Unicode.
        let style = match text {
            _ if !text.is_ascii() && text.chars().any(|c| c > '\u{ffff}') => ScalarStyle::DoubleQuoted,
            _ if text.contains('\n') => ScalarStyle::Literal,
            _ if is_other() => ScalarStyle::DoubleQuoted,
            _ => ScalarStyle::Plain,
        };
        if text.is_ascii() {
            self.scalar(text, style)
        } else {
            self.scalar(&text.replace(|c| stray(c).is_some(), "\u{fffd}"), style)
        }
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle) -> Evaluated<()> {
        self.cx.reserve_beyond(self.bytes, text.len())?;
        self.bytes += text.len() + size_of::<Event>();
        self.events.push(Event::scalar(None, None, text, true, true, style));
        self.cx.spend(2 + text.len() / 16)
    }
}

/// Keys in Go's order: runs of digits count as numbers, and letters come after all else.
fn natural(a: &str, b: &str) -> Ordering {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len().cmp(&b.len());
    };
    if x.is_alphabetic() || y.is_alphabetic() {
        return (x.is_alphabetic(), x).cmp(&(y.is_alphabetic(), y));
    }
    // Zeros do not lead if another digit stands before them.
    let before = a[..at].bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let number = |text: &str| {
        let digits = text[at..].bytes().take_while(u8::is_ascii_digit);
        let start = i64::from(before && (x == '0' || y == '0'));
        let append = |all: i64, digit: u8| all.wrapping_mul(10).wrapping_add((digit - b'0').into());
        (digits.clone().fold(start, append), digits.count())
    };
    (number(a), x).cmp(&(number(b), y))
}

/// Libyaml begins a list at its key's column, and has no setting for that.
fn with_lists_indented(text: &str) -> String {
    let mut out = Vec::new();
    // The columns of the open lists, of a key that ended the last line, and of what holds a `|` block.
    let mut lists = Vec::new();
    let mut last_key = None;
    let mut block = None;
    for line in text.split('\n') {
        let column = line.len() - line.trim_start_matches(' ').len();
        if !block.is_some_and(|outer| line.is_empty() || column > outer) {
            let is_item = line[column..].starts_with("- ");
            lists.retain(|start| *start < column || *start == column && is_item);
            lists.extend(last_key.filter(|key| is_item && *key == column));
            let content = line.len() - line.trim_start_matches([' ', '-']).len();
            let header = line.rsplit(' ').next().filter(|last| last.starts_with('|') && last.len() <= 3);
            last_key = line.ends_with(':').then_some(content);
            block = header
                .map(|header| if line[content..] == *header { content.saturating_sub(2) } else { content });
        }
        out.push(if line.is_empty() { String::new() } else { "  ".repeat(lists.len()) + line });
    }
    out.join("\n")
}
