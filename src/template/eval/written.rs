//! Follows chart values through YAML and JSON text, in a detailed trace.

use foldhash::HashMap;

use crate::template::runtime::context::Cx;
use crate::template::runtime::value::{Data, Value};

/// What each text was last written from.
#[derive(Default)]
pub struct Written<'a>(HashMap<&'a str, Value<'a>>);

impl<'a> Written<'a> {
    /// The result of a call. If that reads a text which another wrote, it has the origins of what was written.
    pub fn follow(&mut self, cx: Cx<'a>, function: &str, args: &[Value<'a>], result: Value<'a>) -> Value<'a> {
        let text = |value: Value<'a>| value.as_text().unwrap_or_default().trim();
        match function {
            "toYaml" | "mustToYaml" | "toYamlPretty" | "toJson" | "toRawJson" | "toPrettyJson" => {
                self.0.insert(text(result), args[0]);
                result
            }
            "fromYaml" | "fromYamlArray" | "fromJson" | "fromJsonArray" | "mustFromJson" => {
                self.0.get(text(args[0])).map_or(result, |written| with_origins_of(cx, result, *written))
            }
            _ => result,
        }
    }
}

fn with_origins_of<'a>(cx: Cx<'a>, read: Value<'a>, written: Value<'a>) -> Value<'a> {
    let value = match (read.data, written.data) {
        (Data::Map(map), Data::Map(written)) => {
            for (key, value) in map.to_vec(cx) {
                map.set(cx, key, written.peek(cx, key).map_or(value, |own| with_origins_of(cx, value, own)));
            }
            map.stand_for(cx, written);
            read
        }
        (Data::List(items, kind), Data::List(written, _)) if items.len() == written.len() => Value::list(
            cx,
            kind,
            items.iter().zip(written).map(|(item, own)| with_origins_of(cx, *item, *own)),
        ),
        _ => read,
    };
    value.with(if written.origin.is_known() { written.origin } else { read.origin })
}
