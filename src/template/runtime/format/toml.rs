//! TOML, laid out as helm's library does it: plain keys first, then tables, indented.

use super::{json, shortest};
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::value::{Data, Entry, ListType, Map, MapType, Value, fails};

pub fn parse<'a>(cx: Cx<'a>, text: &str) -> Option<Value<'a>> {
    Some(converted(cx, &text.parse::<toml::Table>().ok()?.into()))
}

fn converted<'a>(cx: Cx<'a>, value: &toml::Value) -> Value<'a> {
    match value {
        toml::Value::String(text) => Value::text(cx, text),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(flag) => (*flag).into(),
        toml::Value::Datetime(time) => Value::text(cx, &time.to_string()),
        toml::Value::Array(items) => {
            Value::list(cx, ListType::Any, items.iter().map(|item| converted(cx, item)))
        }
        toml::Value::Table(table) => {
            let entries = table.iter().map(|(key, value)| (&*cx.bump.alloc_str(key), converted(cx, value)));
            Map::of(cx, MapType::Any, entries).into()
        }
    }
}

pub fn text<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<String> {
    let mut out = String::new();
    match value.as_map() {
        Some(map) => table(cx, &mut out, map, &[]).map(|()| out),
        None if value.is_nil() => fails("toToml of nil"),
        None => inline(cx, value, 0),
    }
}

/// The tables that a value is: itself, or the items of a list that has nothing else.
fn tables<'a>(value: Value<'a>) -> Option<Vec<&'a Map<'a>>> {
    match value.data {
        Data::List(items @ [_, ..], _) => items.iter().map(|item| item.as_map()).collect(),
        _ => value.as_map().map(|map| vec![map]),
    }
}

/// The entries that are not null, those that are tables last.
fn ordered<'a>(cx: Cx<'a>, map: &Map<'a>) -> Vec<Entry<'a>> {
    let mut entries = map.to_vec(cx);
    entries.retain(|(_, value)| !value.is_nil());
    entries.sort_by_key(|(_, value)| tables(*value).is_some());
    entries
}

fn table<'a>(cx: Cx<'a>, out: &mut String, map: &Map<'a>, path: &[String]) -> Evaluated<()> {
    cx.descend(path.len())?;
    let indent = "  ".repeat(path.len());
    for (name, value) in ordered(cx, map) {
        cx.reserve_beyond(out.len(), 0)?;
        let Some(maps) = tables(value) else {
            *out += &format!("{indent}{} = {}\n", key(name), inline(cx, value, path.len())?);
            continue;
        };
        let is_list = value.as_map().is_none();
        let path = [path, &[key(name)]].concat();
        for map in maps {
            if !out.is_empty() && (is_list || path.len() == 1) {
                out.push('\n');
            }
            let (open, close) = if is_list { ("[[", "]]") } else { ("[", "]") };
            *out += &format!("{indent}{open}{}{close}\n", path.join("."));
            table(cx, out, map, &path)?;
        }
    }
    Ok(())
}

fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if is_bare { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}

fn inline<'a>(cx: Cx<'a>, value: Value<'a>, depth: usize) -> Evaluated<String> {
    let depth = cx.descend(depth)?;
    let text = match value.data {
        Data::Float(number) => {
            let text = shortest(number, -4..6);
            if text.contains(['.', 'e']) { text } else { text + ".0" }
        }
        Data::List(items, _) => format!(
            "[{}]",
            items.iter().map(|item| inline(cx, *item, depth)).collect::<Evaluated<Vec<_>>>()?.join(", ")
        ),
        Data::Map(map) => {
            let entry = |(name, value)| Ok(format!("{} = {}", key(name), inline(cx, value, depth)?));
            let entries = ordered(cx, map).into_iter().map(entry).collect::<Evaluated<Vec<_>>>()?;
            format!("{{{}}}", entries.join(", "))
        }
        _ => json::text(cx, value, json::Style::Raw)?,
    };
    cx.spend(text.len() / 32).map(|()| text)
}
