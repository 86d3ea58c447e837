//! Reads `--set`, `--set-string` and `--set-json` as helm does.

use serde_json::Value;

use super::path::{FieldPath, Step};
use crate::support::limits;

/// Helm refuses a larger one.
const LAST_INDEX: usize = 65_536;

/// Each path with its value, up to the first that helm refuses. An empty path has an object, which is merged as a
/// file is.
pub fn assignments<'a>(
    flag: &'a str,
    text: &'a str,
) -> impl Iterator<Item = Result<(FieldPath, Value), String>> {
    let mut reader = Reader { flag, rest: text };
    let mut is_object = flag == "--set-json" && text.trim_start().starts_with('{');
    std::iter::from_fn(move || {
        let path = (!reader.rest.is_empty())
            .then(|| if std::mem::take(&mut is_object) { Ok(FieldPath::default()) } else { reader.path() })?;
        Some(path.and_then(|path| Ok((path, reader.value()?))).inspect_err(|_| reader.rest = ""))
    })
}

struct Reader<'a> {
    flag: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    /// The text up to one of `ends` that is not escaped, and which that was.
    fn until(&mut self, ends: &str) -> (String, Option<char>) {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        let end = loop {
            match chars.next() {
                Some('\\') => text.extend(chars.next()),
                Some(c) if !ends.contains(c) => text.push(c),
                end => break end,
            }
        };
        self.rest = chars.as_str();
        (text, end)
    }

    fn path(&mut self) -> Result<FieldPath, String> {
        let mut path = Vec::new();
        while path.len() < limits::NESTING {
            let (key, end) = self.until("=[,.");
            path.extend((!key.is_empty()).then_some(Step::Key(key)));
            match end {
                Some('=') if !path.is_empty() => return Ok(FieldPath(path)),
                Some('.') => {}
                Some('[') => match self.until("]").0.parse() {
                    Ok(index @ ..=LAST_INDEX) => path.push(Step::Index(index)),
                    _ => break,
                },
                _ => break,
            }
        }
        Err("a setting is not KEY=VALUE".into())
    }

    fn value(&mut self) -> Result<Value, String> {
        if self.flag == "--set-json" {
            let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter();
            let json = stream.next().unwrap_or(Ok(Value::Null)).map_err(|error| error.to_string())?;
            self.rest = self.rest[stream.byte_offset()..].trim_start().trim_start_matches(',');
            return Ok(json);
        }
        let Some(inside) = self.rest.strip_prefix('{') else { return Ok(self.scalar(",").0) };
        self.rest = inside;
        let mut items = Vec::new();
        loop {
            let (item, end) = self.scalar(",}");
            items.push(item);
            if end.ok_or("a list must end with }")? == '}' {
                self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
                return Ok(items.into());
            }
        }
    }

    fn scalar(&mut self, ends: &str) -> (Value, Option<char>) {
        let (text, end) = self.until(ends);
        let value = match (text.to_ascii_lowercase().as_str(), text.parse::<i64>()) {
            _ if self.flag == "--set-string" => text.into(),
            (word @ ("true" | "false"), _) => (word == "true").into(),
            ("null", _) => Value::Null,
            (_, Ok(number)) if text == "0" || !text.starts_with('0') => number.into(),
            _ => text.into(),
        };
        (value, end)
    }
}
