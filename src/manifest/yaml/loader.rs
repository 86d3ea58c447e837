//! Builds trees from the parser's events, within the limits on size, nesting and aliases.

use std::collections::HashMap;

use libyaml_safer::{Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use serde_json::{Map, Value};

use super::{Document, DuplicateKey, Error, parser_of, too_many_values};
use crate::manifest::{FieldPath, Lenient, scalar};
use crate::support::limits;

/// Stands for a colon that Go's parser keeps inside a flow scalar and ours stops at.
pub const KEPT_COLON: char = '\u{10fffd}';
/// The same for a byte-order mark that starts a later line.
pub const KEPT_MARK: &str = "\u{10fffc}";
/// How many repeated keys of one document are reported.
const MOST_DUPLICATES: usize = 100;

/// A common slip on the line of an error or the one before it.
fn likely_cause(text: &str, line: usize) -> String {
    let cause = |line: &str| match line.trim_start_matches(' ') {
        rest if rest.contains('\0') => Some("may be UTF-16 with no byte-order mark; save the file as UTF-8"),
        rest if rest.starts_with('\t') => Some("is indented with a tab; use spaces"),
        rest if rest.starts_with("```") => Some("is a Markdown fence; remove it"),
        rest if rest.contains(":\u{a0}") || rest.starts_with('\u{a0}') => {
            Some("has a no-break space; use a plain one")
        }
        _ => None,
    };
    let near = [("it", Some(line)), ("the line before it", line.checked_sub(1))];
    let found = near
        .into_iter()
        .find_map(|(which, at)| Some(format!(": {which} {}", cause(text.lines().nth(at?)?)?)));
    found.unwrap_or_default()
}

/// A value with an anchor, and what each alias of it counts towards the limits.
#[derive(Clone)]
struct Anchored {
    value: Value,
    size: usize,
    bytes: usize,
    height: usize,
}

pub struct Loader<'a> {
    text: &'a str,
    parser: Parser<&'a [u8]>,
    first_line: usize,
    /// Whether the last newline is ours, and so no part of a block scalar.
    newline_added: bool,
    /// Whether the text may have stand-ins, such as [`KEPT_COLON`].
    repaired: bool,
    anchors: HashMap<String, Anchored>,
    duplicates: Vec<DuplicateKey>,
    path: FieldPath,
    flow_depth: usize,
    /// Roughly the memory that the tree has taken so far, and the part of it that is copies.
    bytes: usize,
    copied_bytes: usize,
    deepest: usize,
    /// The number of values so far.
    size: usize,
}

impl<'a> Loader<'a> {
    pub fn new(text: &'a str, first_line: usize, newline_added: bool, repaired: bool) -> Self {
        Self {
            text,
            parser: parser_of(text),
            first_line,
            newline_added,
            repaired,
            anchors: HashMap::new(),
            duplicates: Vec::new(),
            path: FieldPath::default(),
            flow_depth: 0,
            bytes: 0,
            copied_bytes: 0,
            deepest: 0,
            size: 0,
        }
    }

    pub fn documents(mut self) -> Result<Vec<Document>, Error> {
        let mut documents = Vec::new();
        loop {
            match self.next()?.data {
                EventData::StreamEnd => return Ok(documents),
                EventData::DocumentStart { .. } => {
                    let event = self.next()?;
                    let size_before = self.size;
                    let value = self.node(event, 0)?;
                    let duplicates = std::mem::take(&mut self.duplicates);
                    documents.push(Document { value, duplicates, size: self.size - size_before });
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<Event, Error> {
        self.parser.parse().map_err(|error| {
            let mark = error.problem_mark().unwrap_or_default();
            let control = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}');
            let line = match self.text.find(control) {
                Some(at) if error.problem().starts_with("control") => self.text[..at].matches('\n').count(),
                _ => mark.line as usize,
            };
            let problem = format!("{} {}", error.problem(), error.context().unwrap_or_default());
            Error {
                is_past_limit: false,
                line: self.first_line + line,
                problem: problem.trim_end().to_owned() + &likely_cause(self.text, line),
                offset: mark.index as usize,
            }
        })
    }

    fn line_of(&self, event: &Event) -> usize {
        self.first_line + event.start_mark.line as usize
    }

    fn note_depth(&mut self, depth: usize, line: usize) -> Result<(), Error> {
        self.deepest = self.deepest.max(depth);
        if depth > limits::NESTING {
            let problem = format!("the nesting is deeper than the limit of {} levels", limits::NESTING);
            return Err(Error::past_limit(line, problem));
        }
        Ok(())
    }

    fn note_copy(&mut self, bytes: usize, line: usize) -> Result<(), Error> {
        self.copied_bytes += bytes;
        if self.copied_bytes > limits::ALIAS_BYTES {
            let problem = format!("aliases expand past the limit of {} MiB", limits::ALIAS_BYTES >> 20);
            return Err(Error::past_limit(line, problem));
        }
        Ok(())
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, Error> {
        let line = self.line_of(&event);
        let bytes_before = self.bytes;
        let deepest_before = std::mem::take(&mut self.deepest);
        self.note_depth(depth, line)?;
        self.bytes += size_of::<Value>();
        let size_before = self.size;
        self.size += 1;
        if self.size > limits::VALUES {
            return Err(Error::past_limit(line, too_many_values()));
        }
        let source = self.text.get(event.start_mark.index as usize..event.end_mark.index as usize);
        let at_end = event.end_mark.index as usize >= self.text.len();
        let (anchor, value) = match event.data {
            EventData::Alias { anchor } => {
                let Some(Anchored { value, size, bytes, height }) = self.anchors.get(&anchor).cloned() else {
                    return Err(Error::at(line, "an alias has no anchor"));
                };
                self.bytes += bytes;
                self.size += size;
                self.note_copy(bytes, line)?;
                self.note_depth(depth + height, line)?;
                (None, value)
            }
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                self.bytes += value.len();
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                let ends_with_ours = at_end && self.newline_added && !self.text.ends_with("\n\n");
                if is_block && ends_with_ours && value.ends_with('\n') {
                    value.pop();
                }
                let value = self.scalar(value, tag.as_deref(), style, source.unwrap_or_default());
                (anchor, value.map_err(|problem| Error::at(line, problem))?)
            }
            EventData::SequenceStart { anchor, style, .. } => {
                (anchor, self.collection(style == SequenceStyle::Flow, |loader| loader.sequence(depth))?)
            }
            EventData::MappingStart { anchor, style, .. } => {
                (anchor, self.collection(style == MappingStyle::Flow, |loader| loader.mapping(depth))?)
            }
            _ => return Err(Error::at(line, "the document ends early")),
        };
        if let Some(anchor) = anchor {
            let (size, bytes, height) =
                (self.size - size_before, self.bytes - bytes_before, self.deepest - depth);
            self.note_copy(bytes, line)?;
            self.anchors.insert(anchor, Anchored { value: value.clone(), size, bytes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn scalar(
        &self,
        mut text: String,
        tag: Option<&str>,
        style: ScalarStyle,
        source: &str,
    ) -> Result<Value, &'static str> {
        let plain = style == ScalarStyle::Plain;
        if plain && self.flow_depth > 0 && text.contains('?') {
            return Err("a `?` inside brackets or braces must be quoted");
        }
        if style == ScalarStyle::DoubleQuoted
            && source.contains("\\/")
            && source.replace("\\\\", "").contains("\\/")
        {
            return Err("`\\/` is not an escape that helm knows");
        }
        if self.repaired {
            text = text.replace(KEPT_COLON, ":").replace(KEPT_MARK, "\u{feff}");
        }
        let typed = tag.and_then(|tag| tag.strip_prefix("tag:yaml.org,2002:"));
        if matches!(typed, Some("int" | "float" | "bool" | "null")) || (plain && tag.is_none()) {
            scalar::resolve(&text).ok_or("infinity and NaN cannot be sent to Kubernetes")
        } else {
            Ok(text.into())
        }
    }

    fn collection(
        &mut self,
        flow: bool,
        read: impl FnOnce(&mut Self) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        self.flow_depth += usize::from(flow);
        let value = read(self);
        self.flow_depth -= usize::from(flow);
        value
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::SequenceEnd {
                return Ok(items.into());
            }
            self.path.push(items.len());
            items.push(self.node(event, depth + 1)?);
            self.path.pop();
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Error> {
        let mut map = Map::new();
        let mut lines = HashMap::new();
        loop {
            let event = self.next()?;
            if event.data == EventData::MappingEnd {
                return Ok(map.into());
            }
            let line = self.line_of(&event);
            let is_merge = match &event.data {
                EventData::Scalar { value, style, .. } => *style == ScalarStyle::Plain && value == "<<",
                _ => false,
            };
            let key = match self.node(event, depth + 1)? {
                Value::Null => return Err(Error::at(line, "a key is empty or null")),
                Value::Array(_) | Value::Object(_) => {
                    let problem = "a key is a list or a map; is this a template that was not rendered?";
                    return Err(Error::at(line, problem));
                }
                scalar => scalar.printed(),
            };
            let event = self.next()?;
            self.path.push(key.as_str());
            let value = self.node(event, depth + 1)?;
            if is_merge {
                // Unlike the specification, Go lets a merge override the keys before it.
                let sources = if let Value::Array(sources) = value { sources } else { vec![value] };
                for source in sources.into_iter().rev() {
                    let Value::Object(source) = source else {
                        return Err(Error::at(line, "`<<` takes a map or a list of maps"));
                    };
                    map.extend(source);
                }
            } else {
                if let Some(first) =
                    lines.insert(key.clone(), line).filter(|_| self.duplicates.len() < MOST_DUPLICATES)
                {
                    self.duplicates.push(DuplicateKey { path: self.path.clone(), lines: [first, line] });
                }
                map.insert(key, value);
            }
            self.path.pop();
        }
    }
}
