//! The user's values: files, then `--set-json`, `--set` and `--set-string`, in helm's order.

use serde_json::Value as Json;

use super::context::{Cx, Evaluated, PathStep};
use super::trace::Stop;
use super::value::{Data, ListType, Map, MapType, Value, fails};
use crate::support::limits;

/// Helm refuses a larger one.
const LAST_INDEX: usize = 65_536;

/// Each flag, and its assignment.
pub type Setting<'a> = (&'a str, &'a str);

pub fn user_values<'a>(cx: Cx<'a>, files: &[&'a Json], settings: &[Setting<'a>]) -> Evaluated<&'a Map<'a>> {
    let all = Map::new(cx, MapType::Any);
    for file in files.iter().filter(|file| !file.is_null()) {
        let Some(file) = Value::of_json(cx, file, 0).as_map() else {
            return fails("a values file is not a map");
        };
        overlay(cx, all, file);
    }
    for wanted in ["--set-json", "--set", "--set-string"] {
        for (flag, assignments) in settings.iter().filter(|(flag, _)| *flag == wanted) {
            let mut reader = Reader { cx, flag, rest: assignments };
            if *flag == "--set-json"
                && assignments.trim_start().starts_with('{')
                && let Some(object) = reader.json()?.as_map()
            {
                overlay(cx, all, object);
            }
            while !reader.rest.is_empty() {
                let (path, value) = (reader.path()?, reader.value()?);
                put(cx, all.into(), &path, value)?;
            }
        }
    }
    Ok(all)
}

fn overlay<'a>(cx: Cx<'a>, base: &Map<'a>, over: &Map<'a>) {
    for (key, value) in over.to_vec(cx) {
        match (base.peek(cx, key).and_then(Value::as_map), value.as_map()) {
            (Some(base), Some(over)) => overlay(cx, base, over),
            _ => base.set(cx, key, value),
        }
    }
}

/// `into` with the value at the path, making the maps and lists on the way.
fn put<'a>(cx: Cx<'a>, into: Value<'a>, path: &[PathStep<'a>], value: Value<'a>) -> Evaluated<Value<'a>> {
    let Some((step, rest)) = path.split_first() else { return Ok(value) };
    match (*step, into.data) {
        (PathStep::Key(_), Data::Missing) => put(cx, Map::new(cx, MapType::Any).into(), path, value),
        (PathStep::Index(_), Data::Missing) => put(cx, Data::List(&[], ListType::Any).into(), path, value),
        (PathStep::Key(key), Data::Map(map)) => {
            map.set(cx, key, put(cx, map.peek(cx, key).unwrap_or(Data::Missing.into()), rest, value)?);
            Ok(into)
        }
        (PathStep::Index(index), Data::List(items, kind)) => {
            let mut items = items.to_vec();
            items.resize(items.len().max(index + 1), Value::NIL);
            let is_container = matches!(items[index].data, Data::Map(_) | Data::List(..));
            items[index] =
                put(cx, if is_container { items[index] } else { Data::Missing.into() }, rest, value)?;
            cx.reserve(size_of_val(&items[..]))?;
            Ok(Value::list(cx, kind, items))
        }
        _ => fails("a setting goes inside what is not a map or a list"),
    }
}

struct Reader<'a> {
    cx: Cx<'a>,
    flag: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    /// The text up to one of `ends` that is not escaped, and which that was.
    fn until(&mut self, ends: &str) -> (&'a str, Option<char>) {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        let end = loop {
            match chars.next() {
                Some('\\') => text.extend(chars.next()),
                Some(c) if !ends.contains(c) => text.push(c),
                end => break end,
            }
        };
        self.rest = chars.as_str();
        (self.cx.bump.alloc_str(&text), end)
    }

    fn path(&mut self) -> Evaluated<Vec<PathStep<'a>>> {
        let mut path = Vec::new();
        while path.len() < limits::NESTING {
            let (key, end) = self.until("=[,.");
            if !key.is_empty() {
                path.push(PathStep::Key(key));
            }
            match end {
                Some('=') if !path.is_empty() => return Ok(path),
                Some('.') => {}
                Some('[') => match self.until("]").0.parse() {
                    Ok(index @ ..=LAST_INDEX) => path.push(PathStep::Index(index)),
                    _ => break,
                },
                _ => break,
            }
        }
        fails("a setting is not KEY=VALUE")
    }

    fn json(&mut self) -> Evaluated<Value<'a>> {
        let mut stream = serde_json::Deserializer::from_str(self.rest).into_iter::<Json>();
        let json = stream.next().unwrap_or(Ok(Json::Null)).map_err(|error| Stop::Fails(error.to_string()))?;
        self.rest = self.rest[stream.byte_offset()..].trim_start().trim_start_matches(',');
        Ok(Value::of_json(self.cx, self.cx.kept_json.alloc(json), 0))
    }

    fn value(&mut self) -> Evaluated<Value<'a>> {
        if self.flag == "--set-json" {
            return self.json();
        }
        let Some(inside) = self.rest.strip_prefix('{') else { return Ok(self.scalar(",").0) };
        self.rest = inside;
        let mut items = Vec::new();
        loop {
            let (item, end) = self.scalar(",}");
            items.push(item);
            match end {
                Some(',') => {}
                Some(_) => break,
                None => return fails("a list must end with }"),
            }
        }
        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
        Ok(Value::list(self.cx, ListType::Any, items))
    }

    fn scalar(&mut self, ends: &str) -> (Value<'a>, Option<char>) {
        let (text, end) = self.until(ends);
        let value = match (text.to_ascii_lowercase().as_str(), text.parse::<i64>()) {
            _ if self.flag == "--set-string" => text.into(),
            (word @ ("true" | "false"), _) => (word == "true").into(),
            ("null", _) => Value::NIL,
            (_, Ok(number)) if text == "0" || !text.starts_with('0') => number.into(),
            _ => text.into(),
        };
        (value, end)
    }
}
