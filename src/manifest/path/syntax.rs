//! Paths as text: `spec.containers[name=app].env[0]`, `labels["a.b/c"]`.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::{FieldPath, Step};

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |text: &str, also: &str| {
            !text.is_empty()
                && text.chars().all(|c| c.is_alphanumeric() || "_-<>".contains(c) || also.contains(c))
        };
        let word =
            |text: &str| if is_bare(text, "./:") { text.to_owned() } else { Value::from(text).to_string() };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if is_bare(key, "") => {
                    write!(f, "{}{key}", if position == 0 { "" } else { "." })?
                }
                Step::Key(key) => write!(f, "[{}]", Value::from(key.as_str()))?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Item { field, value } => write!(f, "[{}={}]", word(field), word(value))?,
                Step::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| {
            format!(
                "`{text}` is not a path; write one like spec.containers[name=app].image or \
                 metadata.labels[\"a.b/c\"]"
            )
        })
    }
}

fn parse(text: &str) -> Option<FieldPath> {
    let mut path = FieldPath::default();
    let mut rest = text.strip_prefix('.').unwrap_or(text);
    loop {
        let (step, after) = match rest.strip_prefix('[') {
            Some(inside) => bracketed(inside)?,
            None => match word(rest, &['.', '['])? {
                (key, false, after) if key == "*" => (Step::Any, after),
                (key, _, after) => (Step::Key(key), after),
            },
        };
        path.push(step);
        rest = match after.chars().next() {
            None => return Some(path),
            Some('.') => &after[1..],
            Some('[') => after,
            Some(_) => return None,
        };
    }
}

fn bracketed(inside: &str) -> Option<(Step, &str)> {
    let (first, quoted, after) = word(inside, &[']', '='])?;
    if let Some(after) = after.strip_prefix('=') {
        let (value, _, after) = word(after, &[']'])?;
        return Some((Step::Item { field: first, value }, after.strip_prefix(']')?));
    }
    let step = match first.parse() {
        Ok(index) if !quoted => Step::Index(index),
        _ if !quoted && first == "*" => Step::Any,
        _ => Step::Key(first),
    };
    Some((step, after.strip_prefix(']')?))
}

/// A quoted or bare word, whether it was quoted, and the text after it.
fn word<'a>(text: &'a str, stops: &[char]) -> Option<(String, bool, &'a str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        return Some((strings.next()?.ok()?, true, &text[strings.byte_offset()..]));
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        return quoted.split_once('\'').map(|(word, after)| (word.to_owned(), true, after));
    }
    let mut word = String::new();
    let mut chars = text.chars();
    while !chars.as_str().starts_with(stops) {
        match chars.next() {
            Some('\\') => word.push(chars.next()?),
            Some(c) => word.push(c),
            None => break,
        }
    }
    (!word.is_empty()).then_some((word, false, chars.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_spelling_finds_the_same_place() {
        let tree = json!({"l": [{"name": "x"}, {"name": "app", "m": {"a.b/c": 1}}]});
        for text in [
            r#"l[1].m["a.b/c"]"#,
            "l[name=app].m['a.b/c']",
            r"l[app].m.a\.b/c",
            "l.app.m.a.b/c",
            r#"l[*].m."a.b/c""#,
            "l.1.m[a.b/c]",
        ] {
            let found = text.parse::<FieldPath>().unwrap().find(&tree);
            assert_eq!(
                found.iter().map(FieldPath::to_string).collect::<Vec<_>>(),
                [r#"l[1].m["a.b/c"]"#],
                "{text}"
            );
        }
    }

    #[test]
    fn printed_paths_parse_back() {
        for odd in ["", "*", "a]b", "a\"b", "0", "é.ü", "a=b", "\n", "a\\b"] {
            let path = FieldPath(vec![
                odd.into(),
                3.into(),
                Step::Item { field: odd.into(), value: odd.into() },
                odd.into(),
            ]);
            assert_eq!(path.to_string().parse(), Ok(path));
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "a..b", "a[", "a[]", "a[0]b", "a.", "a[\"b]"] {
            assert!(text.parse::<FieldPath>().is_err(), "{text}");
        }
    }
}
