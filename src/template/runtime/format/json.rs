//! Values as Go's `encoding/json` writes them.

use data_encoding::BASE64;

use super::shortest;
use crate::template::bytes::{bytes, stray};
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::time;
use crate::template::runtime::value::{Data, Entry, ListType, MapType, Struct, Value, fails};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Compact,
    /// The same, without escapes for HTML.
    Raw,
    Pretty,
}

/// A value as JSON sees it, which is also how `toYaml` does.
pub enum Shape<'a> {
    /// `null`, a boolean or a number.
    Literal(String),
    Text(&'a str),
    List(&'a [Value<'a>]),
    Map(Vec<Entry<'a>>),
}

pub fn shape<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<Shape<'a>> {
    Ok(match value.data {
        Data::Nil | Data::Missing | Data::List(_, ListType::Nil | ListType::NilStrings) => {
            Shape::Literal("null".into())
        }
        Data::Bool(flag) => Shape::Literal(flag.to_string()),
        Data::Int(number, _) => Shape::Literal(number.to_string()),
        Data::Float(number) if number.is_finite() => {
            Shape::Literal(shortest(number, -6..21).replace("e-0", "e-"))
        }
        Data::Float(_) => return fails("JSON has no such number"),
        Data::Text(text) => Shape::Text(text),
        Data::Bytes(text) => Shape::Text(cx.bump.alloc_str(&BASE64.encode(bytes(text).as_ref()))),
        Data::Time(time) => Shape::Text(cx.bump.alloc_str(&time::format(time, time::RFC_3339, None))),
        Data::List(..) => Shape::List(value.items(cx).unwrap_or_default()),
        Data::Map(map) => match map.kind.get() {
            MapType::Nil => Shape::Literal("null".into()),
            MapType::Struct(Struct::Semver) => {
                Shape::Text(map.peek(cx, "String").and_then(Value::as_text).unwrap_or_default())
            }
            MapType::Struct(
                kind @ (Struct::Chart | Struct::Maintainer | Struct::Dependency | Struct::HelmVersion),
            ) => {
                let is_kept =
                    |(name, value): &Entry| value.is_true() || matches!(*name, "IsRoot" | "Repository");
                let fields = map.to_vec(cx).into_iter().filter(is_kept);
                Shape::Map(fields.map(|(name, value)| (json_name(cx, kind, name), value)).collect())
            }
            _ => Shape::Map(map.to_vec(cx)),
        },
    })
}

/// A field's name in JSON, and in `Chart.yaml`.
pub fn json_name<'a>(cx: Cx<'a>, kind: Struct, name: &'a str) -> &'a str {
    match name {
        "IsRoot" => name,
        "APIVersion" => "apiVersion",
        "URL" => "url",
        "ImportValues" => "import-values",
        _ => {
            let mut spelled = String::new();
            for (at, c) in name.char_indices() {
                let is_snake_case = kind == Struct::HelmVersion;
                if is_snake_case && at > 0 && c.is_uppercase() {
                    spelled.push('_');
                }
                spelled.push(if is_snake_case || at == 0 { c.to_ascii_lowercase() } else { c });
            }
            cx.bump.alloc_str(&spelled)
        }
    }
}

pub fn text<'a>(cx: Cx<'a>, value: Value<'a>, style: Style) -> Evaluated<String> {
    let mut out = String::new();
    cx.mark_written(value.origin);
    write(cx, &mut out, value, style, 0).map(|()| out)
}

fn write<'a>(cx: Cx<'a>, out: &mut String, value: Value<'a>, style: Style, depth: usize) -> Evaluated<()> {
    let inner = cx.descend(depth)?;
    cx.reserve_beyond(out.len(), value.as_text().map_or(0, str::len))?;
    let (ends, parts): (_, Vec<_>) = match shape(cx, value)? {
        Shape::Literal(word) => {
            out.push_str(&word);
            return Ok(());
        }
        Shape::Text(text) => {
            write_text(out, text, style);
            return Ok(());
        }
        Shape::List(items) => (['[', ']'], items.iter().map(|item| (None, *item)).collect()),
        Shape::Map(entries) => {
            (['{', '}'], entries.into_iter().map(|(key, value)| (Some(key), value)).collect())
        }
    };
    let is_spread = style == Style::Pretty && !parts.is_empty();
    let new_line = |out: &mut String, depth: usize| {
        if is_spread {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        }
    };
    out.push(ends[0]);
    for (index, (key, part)) in parts.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        new_line(out, inner);
        if let Some(key) = key {
            write_text(out, key, style);
            out.push_str(if is_spread { ": " } else { ":" });
        }
        write(cx, out, part, style, inner)?;
    }
    new_line(out, depth);
    out.push(ends[1]);
    Ok(())
}

fn write_text(out: &mut String, text: &str, style: Style) {
    for c in serde_json::Value::from(text).to_string().chars() {
        match c {
            '<' | '>' | '&' if style == Style::Raw => out.push(c),
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => *out += &format!("\\u{:04x}", u32::from(c)),
            _ if stray(c).is_some() => out.push_str("\\ufffd"),
            _ => out.push(c),
        }
    }
}
