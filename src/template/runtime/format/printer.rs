//! Prints a value of any type under one verb, going through its lists and maps.

use std::borrow::Cow;

use super::scalars::{Spec, pad, write_float, write_int, write_text};
use super::types::type_name;
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::time;
use crate::template::runtime::value::{Data, IntType, Struct, Value};

/// What Go prints for a missing value. Helm takes it out of finished text, but not of an `include`'s.
pub const NO_VALUE: &str = "<no value>";

/// What an action prints.
pub fn printed<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<Cow<'a, str>> {
    if value.is_nil() { Ok(NO_VALUE.into()) } else { plain(cx, value) }
}

/// `%v`.
pub fn plain<'a>(cx: Cx<'a>, value: Value<'a>) -> Evaluated<Cow<'a, str>> {
    if let Data::Text(text) = value.data {
        return Ok(text.into());
    }
    let mut printer = Printer { cx, out: String::new() };
    printer.value(value, Spec { verb: 'v', ..Spec::default() }, 0)?;
    Ok(printer.out.into())
}

pub struct Printer<'a> {
    pub cx: Cx<'a>,
    pub out: String,
}

impl<'a> Printer<'a> {
    pub fn value(&mut self, value: Value<'a>, spec: Spec, depth: usize) -> Evaluated<()> {
        let cx = self.cx;
        let inner = cx.descend(depth)?;
        cx.reserve_beyond(self.out.len(), spec.width + value.as_text().map_or(0, str::len))?;
        let data =
            as_string(cx, value, spec.verb).map_or(value.data, |text| Data::Text(cx.bump.alloc_str(&text)));
        let out = &mut self.out;
        let mut padded = |text: &str| {
            pad(out, text, spec);
            true
        };
        let verb_fits = match (data, spec.verb) {
            (_, 'T') => padded(type_name(value, cx.is_helm_4)),
            (Data::Nil | Data::Missing, _) if spec.is_go_syntax() && depth > 0 => {
                out.push_str("interface {}(nil)");
                true
            }
            (Data::Nil | Data::Missing, verb) if verb == 'v' || depth > 0 => padded("<nil>"),
            (Data::Bool(flag), 't' | 'v') => padded(if flag { "true" } else { "false" }),
            (Data::Int(number, _), _) => write_int(out, number, spec).is_some(),
            (Data::Float(number), _) => write_float(out, number, spec).is_some(),
            (Data::Text(text), _) => write_text(out, text, spec).is_some(),
            (Data::List(..) | Data::Bytes(_) | Data::Map(_), _) => return self.parts(value, spec, inner),
            _ => false,
        };
        if !verb_fits {
            self.out += &format!("%!{}(", spec.verb);
            if !value.is_nil() {
                self.out += &format!("{}=", type_name(value, cx.is_helm_4));
            }
            self.value(value, Spec { verb: 'v', ..spec }, inner)?;
            self.out.push(')');
        }
        Ok(())
    }

    /// A list, a map or a struct.
    fn parts(&mut self, value: Value<'a>, spec: Spec, depth: usize) -> Evaluated<()> {
        let cx = self.cx;
        let (open, close, parts): (_, _, Vec<_>) = match value.data {
            Data::Map(map) if map.as_struct().is_some() => {
                let fields = map.to_vec(cx);
                // Helm has the version twice: as it was given, and without a vendor's suffix.
                let repeats_first = map.as_struct() == Some(Struct::KubeVersion)
                    && cx.program.tracer.dialect.is_at_least((4, 1));
                let all = fields.iter().take(repeats_first.into()).chain(&fields);
                ("{", "}", all.map(|(_, value)| (None, *value)).collect())
            }
            Data::Map(map) => {
                ("map[", "]", map.to_vec(cx).into_iter().map(|(key, value)| (Some(key), value)).collect())
            }
            _ => ("[", "]", value.items(cx).unwrap_or_default().iter().map(|item| (None, *item)).collect()),
        };
        let (separator, close) = if spec.is_go_syntax() {
            self.out.extend([type_name(value, cx.is_helm_4), "{"]);
            (", ", "}")
        } else {
            self.out.push_str(open);
            (" ", close)
        };
        for (index, (key, part)) in parts.into_iter().enumerate() {
            if index > 0 {
                self.out.push_str(separator);
            }
            if let Some(key) = key {
                self.value(key.into(), spec, depth)?;
                self.out.push(':');
            }
            self.value(part, spec, depth)?;
        }
        self.out.push_str(close);
        Ok(())
    }
}

/// The text that the verb prints in place of the value: that of its `String` method, or its bytes.
fn as_string<'a>(cx: Cx<'a>, value: Value<'a>, verb: char) -> Option<String> {
    match value.data {
        _ if !"vsqxX".contains(verb) => None,
        Data::Time(time) => Some(time::to_string(time)),
        Data::Int(nanoseconds, IntType::Duration) => Some(time::duration(nanoseconds)),
        Data::Map(map) if map.as_struct() == Some(Struct::Semver) => {
            map.peek(cx, "String").and_then(Value::as_text).map(str::to_owned)
        }
        Data::Bytes(text) if verb != 'v' => Some(text.to_owned()),
        _ => None,
    }
}
