//! Builds trees from YAML text as helm does. Only this file knows the event parser.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::panic::catch_unwind;

use libyaml_safer::{Encoding, Event, EventData, MappingStyle, Parser, ScalarStyle, SequenceStyle};
use serde_json::{Map, Value};

use super::path::{FieldPath, Step};
use super::{Lenient, scalar};
use crate::support::limits;

/// Stands for a colon that Go's parser keeps inside a flow scalar and ours stops at.
const KEPT_COLON: char = '\u{10fffd}';
/// The same for a byte-order mark that starts a later line.
const KEPT_MARK: &str = "\u{10fffc}";
/// How many such differences one document may need mending.
const MOST_REPAIRS: usize = 256;
/// How many repeated keys of one document are reported.
const MOST_DUPLICATES: usize = 100;

thread_local! {
    static PARSING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread is the parser's, which [`parse`] turns into an error.
pub fn is_parsing() -> bool {
    PARSING.get()
}

/// One YAML document.
pub struct Document {
    pub value: Value,
    pub duplicates: Vec<DuplicateKey>,
    /// How many maps, lists and scalars it has.
    pub size: usize,
}

/// A key that a map has twice. The last one wins.
#[derive(Clone, Debug)]
pub struct DuplicateKey {
    pub path: FieldPath,
    pub lines: [usize; 2],
}

/// Why text is not YAML. It never quotes the text, which may be secret.
#[derive(Clone, Debug)]
pub struct Error {
    pub line: usize,
    pub problem: String,
    offset: usize,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.problem)
    }
}

impl std::error::Error for Error {}

pub fn too_many_values() -> String {
    format!("there are more than the limit of {} values", limits::VALUES)
}

/// The first document of a file such as `Chart.yaml`; null if it has none.
pub fn parse_one(text: &str) -> Result<Value, Error> {
    Ok(parse(text, 1)?.into_iter().next().map_or(Value::Null, |document| document.value))
}

/// The line, from 0, on which each key and each item of the first document begins, outermost first.
/// It gives what it has so far where the text is not YAML.
pub fn key_lines(text: &str) -> Vec<(FieldPath, usize)> {
    /// For a map, the key whose value comes next; for a list, the number of the next item.
    enum Open {
        Map(Option<String>),
        List(usize),
    }
    let text = format!("{text}\n");
    let find = || {
        let (mut parser, mut input) = (Parser::new(), text.as_bytes());
        parser.set_input_string(&mut input);
        let (mut found, mut path, mut open) = (Vec::new(), FieldPath::default(), Vec::new());
        while let Some(Event { data, start_mark, .. }) =
            parser.parse().ok().filter(|_| open.len() <= limits::NESTING)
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
                    found.push((path.join(key.insert(value.clone()).as_str()), line));
                    continue;
                }
                (_, Some(Open::Map(key))) => Some(key.take().unwrap_or_default().as_str().into()),
                (_, Some(Open::List(next))) => {
                    found.push((path.join(*next), line));
                    Some(std::mem::replace(next, *next + 1).into())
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
    };
    PARSING.set(true);
    let found = catch_unwind(find).unwrap_or_default();
    PARSING.set(false);
    found
}

/// The documents of a text whose first line has the given number.
pub fn parse(text: &str, first_line: usize) -> Result<Vec<Document>, Error> {
    let whole = |problem: String| Error { line: first_line, problem, offset: 0 };
    if text.len() > limits::DOCUMENT_BYTES {
        return Err(whole(format!(
            "the document is larger than the limit of {} MiB",
            limits::DOCUMENT_BYTES >> 20
        )));
    }
    let mut text = Cow::Borrowed(text.strip_prefix('\u{feff}').unwrap_or(text));
    // The parser panics on a block scalar with no final newline.
    let newline_added = !text.ends_with('\n');
    if newline_added {
        text.to_mut().push('\n');
    }
    let mut repairs = usize::from(text.contains("\n\u{feff}"));
    if repairs > 0 {
        text = text.replace("\n\u{feff}", &format!("\n{KEPT_MARK}")).into();
    }
    loop {
        PARSING.set(true);
        let parsed = catch_unwind(|| Loader::new(&text, first_line, newline_added, repairs > 0).documents());
        PARSING.set(false);
        match parsed.unwrap_or_else(|_| Err(whole("the YAML parser cannot read this document".into()))) {
            Err(error) if repairs < MOST_REPAIRS && repair(text.to_mut(), &error) => repairs += 1,
            result => return result,
        }
    }
}

/// Rewrites a spot that helm accepts and the parser does not.
fn repair(text: &mut String, error: &Error) -> bool {
    let at = error.offset;
    let rest = text.get(at..).unwrap_or_default();
    if error.problem.starts_with("found unknown escape") && rest.starts_with("\\'") {
        text.remove(at);
    } else if error.problem.starts_with("found unexpected ':'") && rest.starts_with(':') {
        text.replace_range(at..=at, &KEPT_COLON.to_string());
    } else {
        return false;
    }
    true
}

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

#[derive(Clone)]
struct Anchored {
    value: Value,
    size: usize,
    bytes: usize,
    height: usize,
}

struct Loader<'a> {
    text: &'a str,
    parser: Parser<&'a [u8]>,
    first_line: usize,
    newline_added: bool,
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
    fn new(text: &'a str, first_line: usize, newline_added: bool, repaired: bool) -> Self {
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes());
        // Left to guess, it refuses text whose first letter begins as a byte-order mark does.
        parser.set_encoding(Encoding::Utf8);
        Self {
            text,
            parser,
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

    fn documents(mut self) -> Result<Vec<Document>, Error> {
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
                line: self.first_line + line,
                problem: problem.trim_end().to_owned() + &likely_cause(self.text, line),
                offset: mark.index as usize,
            }
        })
    }

    fn error(&self, line: usize, problem: impl Into<String>) -> Error {
        Error { line, problem: problem.into(), offset: 0 }
    }

    fn line_of(&self, event: &Event) -> usize {
        self.first_line + event.start_mark.line as usize
    }

    fn reach(&mut self, depth: usize, line: usize) -> Result<(), Error> {
        self.deepest = self.deepest.max(depth);
        if depth > limits::NESTING {
            return Err(self
                .error(line, format!("the nesting is deeper than the limit of {} levels", limits::NESTING)));
        }
        Ok(())
    }

    fn copy(&mut self, bytes: usize, line: usize) -> Result<(), Error> {
        self.copied_bytes += bytes;
        if self.copied_bytes > limits::ALIAS_BYTES {
            return Err(self
                .error(line, format!("aliases expand past the limit of {} MiB", limits::ALIAS_BYTES >> 20)));
        }
        Ok(())
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Value, Error> {
        let line = self.line_of(&event);
        let (bytes_before, deepest_before) = (self.bytes, std::mem::take(&mut self.deepest));
        self.reach(depth, line)?;
        self.bytes += size_of::<Value>();
        let size_before = self.size;
        self.size += 1;
        if self.size > limits::VALUES {
            return Err(self.error(line, too_many_values()));
        }
        let source = self.text.get(event.start_mark.index as usize..event.end_mark.index as usize);
        let at_end = event.end_mark.index as usize >= self.text.len();
        let (anchor, value) = match event.data {
            EventData::Alias { anchor } => {
                let Some(Anchored { value, size, bytes, height }) = self.anchors.get(&anchor).cloned() else {
                    return Err(self.error(line, "an alias has no anchor"));
                };
                self.bytes += bytes;
                self.size += size;
                self.copy(bytes, line)?;
                self.reach(depth + height, line)?;
                (None, value)
            }
            EventData::Scalar { anchor, tag, mut value, style, .. } => {
                self.bytes += value.len();
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                if is_block
                    && at_end
                    && self.newline_added
                    && !self.text.ends_with("\n\n")
                    && value.ends_with('\n')
                {
                    value.pop();
                }
                let value = self.scalar(value, tag.as_deref(), style, source.unwrap_or_default());
                (anchor, value.map_err(|problem| self.error(line, problem))?)
            }
            EventData::SequenceStart { anchor, style, .. } => {
                (anchor, self.collection(style == SequenceStyle::Flow, |loader| loader.sequence(depth))?)
            }
            EventData::MappingStart { anchor, style, .. } => {
                (anchor, self.collection(style == MappingStyle::Flow, |loader| loader.mapping(depth))?)
            }
            _ => return Err(self.error(line, "the document ends early")),
        };
        if let Some(anchor) = anchor {
            let (bytes, height) = (self.bytes - bytes_before, self.deepest - depth);
            self.copy(bytes, line)?;
            self.anchors.insert(
                anchor,
                Anchored { value: value.clone(), size: self.size - size_before, bytes, height },
            );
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
                Value::Null => return Err(self.error(line, "a key is empty or null")),
                Value::Array(_) | Value::Object(_) => {
                    return Err(self
                        .error(line, "a key is a list or a map; is this a template that was not rendered?"));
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
                        return Err(self.error(line, "`<<` takes a map or a list of maps"));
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

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn odd_documents_are_read_as_helm_reads_them() {
        let cases: Value = serde_json::from_str(include_str!("../../tests/data/yaml-dialect.json")).unwrap();
        for case in cases.items() {
            let read = parse_one(case["yaml"].text()).ok();
            assert_eq!(read.as_ref(), case.get("value"), "{}", case["id"]);
        }
    }

    #[test]
    fn repairs_find_their_place_after_other_alphabets() {
        assert_eq!(
            parse_one("é: ü\na: \"ж\\'z\"\nb: {c:}\n").unwrap(),
            json!({"é": "ü", "a": "ж'z", "b": {"c:": null}})
        );
    }

    #[test]
    fn a_duplicate_key_has_both_lines() {
        let document = parse("a:\n- b: 1\n  c: 2\n  b: 3\n", 10).unwrap().remove(0);
        assert_eq!(document.value, json!({"a": [{"b": 3, "c": 2}]}));
        assert_eq!(document.duplicates[0].path.to_string(), "a[0].b");
        assert_eq!(document.duplicates[0].lines, [11, 13]);
    }

    #[test]
    fn hostile_documents_are_errors() {
        let chain = |width: usize, length: usize| -> String {
            let link =
                |i: usize| format!("a{i}: &a{i} [{}]\n", vec![format!("*a{}", i - 1); width].join(","));
            format!("a0: &a0 x\n{}", (1..length).map(link).collect::<String>())
        };
        for (text, cause) in [
            (chain(9, 12), "aliases expand"),
            (chain(1, 200), "nesting"),
            ("[".repeat(500), "nesting"),
            ("a: [!x, b]".into(), "cannot read"),
            ("a: .inf".into(), "infinity"),
            ("a\0:\0".into(), "UTF-16"),
            ("a:\n\tb: 1".into(), "it is indented with a tab"),
            ("```yaml\na: 1".into(), "Markdown fence"),
            ("a:\u{a0}1\nb: 2".into(), "the line before it has a no-break space"),
            ("a: {{ .Values.x }}".into(), "template"),
        ] {
            let error = parse_one(&text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
