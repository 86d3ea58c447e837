//! The functions of Go's text/template, helm's own that steer a render, and Sprig's tests of a value.

use std::cmp::Ordering;

use percent_encoding::percent_encode;

use super::call::{Call, Function, Runs, makes, passes, special};
use crate::support::NOT_IN_A_URL;
use crate::template::bytes::bytes;
use crate::template::runtime::context::{Cx, Evaluated, Origin};
use crate::template::runtime::format::{is_printable, kind_name, plain, printed, printf, type_name};
use crate::template::runtime::value::{Data, IntType, ListType, Map, MapType, Value, fails};

pub const ALL: &[Function] = &[
    special("and", "aa*", Runs::Until(false)),
    special("or", "aa*", Runs::Until(true)),
    special("include", "sa", Runs::Include),
    special("tpl", "sa", Runs::Tpl),
    passes("not empty", "a", |c| shallow(c, !c.args[0].is_true())),
    passes("all", "a*", |c| shallow(c, c.args.iter().all(|arg| arg.is_true()))),
    passes("any", "a*", |c| shallow(c, c.args.iter().any(|arg| arg.is_true()))),
    passes("eq", "aaa*", |c| shallow(c, equals_any(c)?)),
    passes("ne", "aa", |c| shallow(c, !equals_any(c)?)),
    makes("lt", "aa", |c| Ok((order(c)? == Ordering::Less).into())),
    makes("le", "aa", |c| Ok((order(c)? != Ordering::Greater).into())),
    makes("gt", "aa", |c| Ok((order(c)? == Ordering::Greater).into())),
    makes("ge", "aa", |c| Ok((order(c)? != Ordering::Less).into())),
    passes("len", "a", |c| shallow(c, Value::int(length(c)? as i64))),
    passes("index", "aa*", index),
    makes("call", "aa*", |_| fails("there is no function to call")),
    makes("print", "a*", |c| c.give(print(c)?)),
    makes("println", "a*", |c| {
        c.give(c.args.iter().map(|arg| plain(c.cx, *arg)).collect::<Evaluated<Vec<_>>>()?.join(" ") + "\n")
    }),
    makes("printf", "sa*", |c| c.give(printf(c.cx, c.text(0), &c.args[1..])?)),
    makes("html", "a*", |c| escaped(c, for_html)),
    makes("js", "a*", |c| escaped(c, for_script)),
    makes("urlquery", "a*", |c| {
        c.give(percent_encode(&bytes(&to_escape(c)?), NOT_IN_A_URL).to_string().replace("%20", "+"))
    }),
    makes("fail", "s", refuse),
    passes("required", "sa", |c| match c.args[1].data {
        Data::Nil | Data::Missing | Data::Text("") => refuse(c),
        _ => Ok(c.args[1]),
    }),
    passes("lookup", "ssss", |c| Ok(lookup(c.cx, [0, 1, 2, 3].map(|at| c.text(at))))),
    makes("getHostByName", "s", |_| Ok("".into())),
    makes("hello", "", |_| Ok("Hello!".into())),
    passes("default", "aa*", |c| {
        Ok(chosen(c, c.args.get(1).filter(|given| given.is_true()).unwrap_or(&c.args[0]), c.args.get(1..2)))
    }),
    passes("coalesce", "a*", |c| {
        let empty = c.args.iter().take_while(|arg| !arg.is_true()).count();
        Ok(chosen(c, c.args.get(empty).unwrap_or(&Value::NIL), c.args.get(..empty)))
    }),
    passes("ternary", "aab", |c| Ok(chosen(c, &c.args[usize::from(!c.args[2].is_true())], c.args.get(2..)))),
    passes("typeOf", "a", |c| shallow(c, type_name(c.args[0], c.cx.is_helm_4))),
    passes("typeIs", "sa", |c| shallow(c, type_name(c.args[1], c.cx.is_helm_4) == c.text(0))),
    passes("typeIsLike", "sa", |c| {
        let name = type_name(c.args[1], c.cx.is_helm_4);
        shallow(c, name == c.text(0) || name.strip_prefix('*') == Some(c.text(0)))
    }),
    passes("kindOf", "a", |c| shallow(c, kind_name(c.args[0]))),
    passes("kindIs", "sa", |c| shallow(c, kind_name(c.args[1]) == c.text(0))),
    makes("deepEqual", "aa", |c| Ok(c.args[0].same(c.cx, c.args[1], 0)?.into())),
];

/// A result that says something of the arguments, but holds nothing of what is in them.
pub fn shallow<'a>(c: &Call<'_, 'a>, result: impl Into<Value<'a>>) -> Evaluated<Value<'a>> {
    Ok(result.into().with(c.origins()))
}

/// `value`, with the arguments `by` noted as having decided on it.
fn chosen<'a>(c: &Call<'_, 'a>, value: &Value<'a>, by: Option<&[Value<'a>]>) -> Value<'a> {
    let missing = by.into_iter().flatten().find(|one| !one.is_true()).and_then(|one| one.origin.path());
    let by = by.unwrap_or_default().iter().fold(Origin::NONE, |all, one| c.cx.union(all, one.origin));
    // An empty map in place of a missing value stands for it, so that the trace has the keys that are asked for.
    if let Some((map, path)) = value.as_map().filter(|map| map.len() == 0).zip(missing) {
        map.label(c.cx, path);
    }
    let origin = c.cx.also_decided(value.origin, by);
    // A random choice between constants is random too.
    let becomes_random = by.is_random() && !origin.is_random();
    value.with(if becomes_random { c.cx.union(origin, Origin::RANDOM) } else { origin })
}

fn equals_any(c: &Call) -> Evaluated<bool> {
    for other in &c.args[1..] {
        let is_equal = match (c.args[0].data, other.data) {
            _ if c.args[0].is_nil() || other.is_nil() => c.args[0].is_nil() && other.is_nil(),
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Int(a, _), Data::Int(b, _)) => a == b,
            (Data::Float(_), Data::Float(_))
            | (Data::Text(_), Data::Text(_))
            | (Data::Time(_), Data::Time(_)) => c.args[0].same(c.cx, *other, 0)?,
            _ => return fails("incompatible types for comparison"),
        };
        if is_equal {
            return Ok(true);
        }
    }
    Ok(false)
}

fn order(c: &Call) -> Evaluated<Ordering> {
    match (c.args[0].data, c.args[1].data) {
        (Data::Int(a, _), Data::Int(b, _)) => Ok(a.cmp(&b)),
        (Data::Float(a), Data::Float(b)) => Ok(a.partial_cmp(&b).unwrap_or(Ordering::Greater)),
        (Data::Text(a), Data::Text(b)) => Ok(bytes(a).cmp(&bytes(b))),
        _ => fails("incompatible types for comparison"),
    }
}

fn length(c: &Call) -> Evaluated<usize> {
    if let Data::Bytes(text) = c.args[0].data {
        return Ok(bytes(text).len());
    }
    match (c.args[0].as_text(), c.args[0].as_map(), c.args[0].items(c.cx)) {
        (Some(text), ..) => Ok(bytes(text).len()),
        (_, Some(map), _) => Ok(map.len()),
        (.., Some(items)) => Ok(items.len()),
        _ => fails(format!("len of {}", kind_name(c.args[0]))),
    }
}

fn index<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    let mut value = c.args[0];
    if c.args.len() == 1 && value.is_nil() {
        return fails("index of nil");
    }
    for key in &c.args[1..] {
        let at = if let Data::Int(at, _) = key.data { usize::try_from(at).ok() } else { None };
        let found = match (value.as_map(), key.as_text(), value.as_text()) {
            (Some(map), Some(key), _) => {
                let absent = |origin| {
                    if map.kind.get() == MapType::Strings { Value::from("") } else { Value::NIL }.with(origin)
                };
                Some(map.get(c.cx, key).unwrap_or_else(absent))
            }
            (None, Some(key), _) => {
                c.cx.read_absent(value.origin, key);
                None
            }
            (.., Some(text)) => {
                at.and_then(|at| Some(Data::Int((*bytes(text).get(at)?).into(), IntType::Byte).into()))
            }
            _ => at.and_then(|at| value.items(c.cx)?.get(at).copied()),
        };
        let Some(found) = found else { return fails(format!("cannot index this {} so", kind_name(value))) };
        value = chosen(c, &found.inside(c.cx, value.origin), Some(&[*key]));
    }
    Ok(value)
}

/// Go puts a space between two arguments unless one is a string.
fn print(c: &Call) -> Evaluated<String> {
    join(c, |arg| arg.as_text().is_some(), false)
}

fn to_escape(c: &Call) -> Evaluated<String> {
    join(c, |arg| arg.as_text().is_some() || arg.is_nil(), true)
}

fn join(c: &Call, is_string: fn(&Value) -> bool, as_action: bool) -> Evaluated<String> {
    let mut out = String::new();
    for (index, arg) in c.args.iter().enumerate() {
        if index > 0 && !is_string(arg) && !is_string(&c.args[index - 1]) {
            out.push(' ');
        }
        let text = if as_action { printed(c.cx, *arg) } else { plain(c.cx, *arg) }?;
        c.cx.reserve_beyond(out.len(), text.len())?;
        out += &text;
    }
    Ok(out)
}

fn escaped<'a>(c: &Call<'_, 'a>, escape: fn(char) -> Option<String>) -> Evaluated<Value<'a>> {
    let text = to_escape(c)?;
    c.cx.spend(text.len() / 8)?;
    c.give(text.chars().map(|one| escape(one).unwrap_or_else(|| one.into())).collect::<String>())
}

fn for_html(c: char) -> Option<String> {
    let escaped = match c {
        '"' => "&#34;",
        '\'' => "&#39;",
        '&' => "&amp;",
        '<' => "&lt;",
        '>' => "&gt;",
        '\0' => "\u{fffd}",
        _ => return None,
    };
    Some(escaped.into())
}

fn for_script(c: char) -> Option<String> {
    match c {
        '\\' | '\'' | '"' => Some(format!("\\{c}")),
        _ => ("<>&=".contains(c) || c != '\x7f' && !is_printable(c))
            .then(|| format!("\\u{:04X}", u32::from(c))),
    }
}

/// The named object, or without a name the list of its kind. With no cluster it is always an empty map.
fn lookup<'a>(cx: Cx<'a>, asked: [&str; 4]) -> Value<'a> {
    cx.log.borrow_mut().lookups.push((cx.place.get(), asked.map(str::to_owned)));
    let [api_version, kind, namespace, name] = asked;
    let fits = |object: &&serde_json::Value| {
        let metadata = &object["metadata"];
        object["apiVersion"] == api_version
            && object["kind"] == kind
            && (metadata["namespace"] == namespace || namespace.is_empty() && name.is_empty())
            && (metadata["name"] == name || name.is_empty())
    };
    let mut found =
        cx.cluster.iter().filter(fits).map(|object| Value::of_json(cx, object, cx.template.get()));
    if name.is_empty() && !cx.cluster.is_empty() {
        return Map::of(cx, MapType::Any, [("items", Value::list(cx, ListType::Any, found))]).into();
    }
    found.next().unwrap_or_else(|| Map::new(cx, MapType::Any).into())
}

fn refuse<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    c.cx.log.borrow_mut().refuses = true;
    fails(c.text(0))
}
