//! The user's values: files, then `--set-json`, `--set` and `--set-string`, in helm's order.

use serde_json::Value as Json;

use crate::manifest::Step;
use crate::manifest::settings::assignments;
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::value::{Data, ListType, Map, MapType, Value, fails};
use crate::template::trace::Stop;

/// `settings` has each flag with its assignment.
pub fn user_values<'a>(
    cx: Cx<'a>,
    files: &[&'a Json],
    settings: &[(&'a str, &'a str)],
) -> Evaluated<&'a Map<'a>> {
    let all = Map::new(cx, MapType::Any);
    for file in files.iter().filter(|file| !file.is_null()) {
        let Some(file) = Value::of_json(cx, file, 0).as_map() else {
            return fails("a values file is not a map");
        };
        overlay(cx, all, file);
    }
    for wanted in ["--set-json", "--set", "--set-string"] {
        for assignment in settings
            .iter()
            .filter(|(flag, _)| *flag == wanted)
            .flat_map(|(flag, text)| assignments(flag, text))
        {
            let (path, json) = assignment.map_err(Stop::Fails)?;
            let json = cx.kept_json.alloc(json);
            let value = if wanted == "--set" { of_set(cx, json) } else { Value::of_json(cx, json, 0) };
            match value.as_map().filter(|_| path.0.is_empty()) {
                Some(object) => overlay(cx, all, object),
                None => drop(put(cx, all.into(), &path.0, value)?),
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
fn put<'a>(cx: Cx<'a>, into: Value<'a>, path: &[Step], value: Value<'a>) -> Evaluated<Value<'a>> {
    let Some((step, rest)) = path.split_first() else { return Ok(value) };
    match (step, into.data) {
        (Step::Key(_), Data::Missing) => put(cx, Map::new(cx, MapType::Any).into(), path, value),
        (Step::Index(_), Data::Missing) => put(cx, Data::List(&[], ListType::Any).into(), path, value),
        (Step::Key(key), Data::Map(map)) => {
            let key = cx.bump.alloc_str(key);
            map.set(cx, key, put(cx, map.peek(cx, key).unwrap_or(Data::Missing.into()), rest, value)?);
            Ok(into)
        }
        (&Step::Index(index), Data::List(items, kind)) => {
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

/// Only `--set` gives whole numbers. Through JSON they are floats, as in a file.
fn of_set<'a>(cx: Cx<'a>, json: &'a Json) -> Value<'a> {
    match (json.as_i64(), json.as_array()) {
        (Some(number), _) => number.into(),
        (_, Some(items)) => Value::list(cx, ListType::Any, items.iter().map(|item| of_set(cx, item))),
        _ => Value::of_json(cx, json, 0),
    }
}
