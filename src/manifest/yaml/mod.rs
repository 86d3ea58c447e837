//! Reads YAML text as helm does. Only this folder knows the event parser.
//!
//! Go's YAML libraries are ports of libyaml, and so is `libyaml_safer`. A YAML 1.2 parser would accept
//! and refuse other texts than helm does, and `serde_yaml` does not tell `yes` from `"yes"`. The price is
//! two workarounds, since version 0.3 has no options: [`catching_panics`] and [`repair`].

mod keys;
mod loader;

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::panic::{UnwindSafe, catch_unwind};

use libyaml_safer::{Encoding, Parser};
use serde_json::Value;

use super::path::FieldPath;
use crate::support::limits;
pub use keys::{Key, each_key, keys};
use loader::{KEPT_COLON, KEPT_MARK, Loader};

/// How many places in one document may be rewritten for the parser. Each costs another parse.
const MOST_REPAIRS: usize = 256;

thread_local! {
    static PARSING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the parser's panics from the present panic hook, since [`parse`] turns them into errors.
pub fn silence_panics() {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !PARSING.get() {
            hook(panic)
        }
    }));
}

fn parser_of(text: &str) -> Parser<&[u8]> {
    let mut parser = Parser::new();
    parser.set_input(text.as_bytes());
    // Left to guess, it refuses text whose first letter begins as a byte-order mark does.
    parser.set_encoding(Encoding::Utf8);
    parser
}

/// Runs the parser; `None` if it panics, as it does on a tag before a comma: `[!x, b]`.
fn catching_panics<T>(parse: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    PARSING.set(true);
    let result = catch_unwind(parse);
    PARSING.set(false);
    result.ok()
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
    /// Whether it may be good YAML, which is more than we read.
    pub is_past_limit: bool,
    offset: usize,
}

impl Error {
    fn at(line: usize, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into(), is_past_limit: false, offset: 0 }
    }

    fn past_limit(line: usize, problem: String) -> Self {
        Self { is_past_limit: true, ..Self::at(line, problem) }
    }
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

/// The documents of a text whose first line has the given number.
pub fn parse(text: &str, first_line: usize) -> Result<Vec<Document>, Error> {
    if text.len() > limits::DOCUMENT_BYTES {
        let problem =
            format!("the document is larger than the limit of {} MiB", limits::DOCUMENT_BYTES >> 20);
        return Err(Error::past_limit(first_line, problem));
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
        let parsed =
            catching_panics(|| Loader::new(&text, first_line, newline_added, repairs > 0).documents());
        match parsed
            .unwrap_or_else(|| Err(Error::at(first_line, "the YAML parser cannot read this document")))
        {
            Err(error) if repair(text.to_mut(), &error) => repairs += 1,
            result => return result,
        }
        if repairs > MOST_REPAIRS {
            let problem =
                format!("there are more than the limit of {MOST_REPAIRS} places such as `\\'` or `{{a:}}`");
            return Err(Error::past_limit(first_line, problem));
        }
    }
}

/// Rewrites a spot that helm accepts and the parser does not: `\'` in double quotes, or the colon in `{a:}`.
/// Elsewhere the same characters must stay, and only the parser can tell which is which. It stops at its
/// first error, so they are found one parse at a time.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Lenient;
    use serde_json::json;

    #[test]
    fn odd_documents_are_read_as_helm_reads_them() {
        let cases: Value =
            serde_json::from_str(include_str!("../../../tests/data/yaml-dialect.json")).unwrap();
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
