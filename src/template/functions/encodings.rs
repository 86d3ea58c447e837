//! Values to and from text, and digests.

use std::collections::HashMap;

use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};
use serde_json::Value as Json;
use sha2::Digest;

use super::call::{Call, Function, makes, passes};
use crate::manifest::{FieldPath, Step, each_key, parse_one};
use crate::template::bytes::bytes;
use crate::template::runtime::context::{Evaluated, LineOrigin, Origin};
use crate::template::runtime::format::{json, toml, yaml};
use crate::template::runtime::value::{Data, ListType, Map, MapType, Value, fails};
use crate::template::trace::Stop;

pub const ALL: &[Function] = &[
    makes("encryptAES decryptAES", "ss", |_| {
        Err(Stop::Beyond("it uses a cipher, which is left to helm".into()))
    }),
    makes("derivePassword", "issss", |_| {
        Err(Stop::Beyond("it derives a password, which is left to helm".into()))
    }),
    makes("b64enc", "s", |c| c.give(BASE64.encode(&bytes(c.text(0))))),
    makes("b32enc", "s", |c| c.give(BASE32.encode(&bytes(c.text(0))))),
    makes("b64dec", "s", |c| decoded(c, &BASE64, 64)),
    makes("b32dec", "s", |c| decoded(c, &BASE32, 32)),
    makes("sha1sum", "s", |c| c.give(HEXLOWER.encode(&sha1::Sha1::digest(bytes(c.text(0)))))),
    makes("sha256sum", "s", |c| c.give(HEXLOWER.encode(&sha2::Sha256::digest(bytes(c.text(0)))))),
    makes("sha512sum", "s", |c| c.give(HEXLOWER.encode(&sha2::Sha512::digest(bytes(c.text(0))))))
        .since(3, 16),
    makes("adler32sum", "s", |c| c.give(adler2::adler32_slice(&bytes(c.text(0))).to_string())),
    makes("toJson mustToJson", "a", |c| c.give(json::text(c.cx, c.args[0], json::Style::Compact)?)),
    makes("toRawJson mustToRawJson", "a", |c| c.give(json::text(c.cx, c.args[0], json::Style::Raw)?)),
    makes("toPrettyJson mustToPrettyJson", "a", |c| {
        c.give(json::text(c.cx, c.args[0], json::Style::Pretty)?)
    }),
    makes("toYaml", "a", |c| to_yaml(c, false)),
    makes("mustToYaml", "a", |c| to_yaml(c, false)).since(4, 0),
    makes("toYamlPretty", "a", |c| to_yaml(c, true)).since(3, 17),
    makes("toToml", "a", |c| c.give(toml::text(c.cx, c.args[0])?)),
    makes("mustToToml", "a", |c| c.give(toml::text(c.cx, c.args[0])?)).since(4, 2),
    passes("fromYaml", "s", |c| read(c, parse_one(c.text(0)).ok(), Json::is_object)),
    passes("fromYamlArray", "s", |c| read(c, parse_one(c.text(0)).ok(), Json::is_array)),
    passes("fromJson", "s", |c| read(c, serde_json::from_str(c.text(0)).ok(), Json::is_object)),
    passes("fromJsonArray", "s", |c| read(c, serde_json::from_str(c.text(0)).ok(), Json::is_array)),
    passes("mustFromJson", "s", |c| {
        serde_json::from_str(c.text(0))
            .map_or_else(|_| fails("not valid JSON"), |json| read(c, Some(json), |_| true))
    }),
    makes("fromToml", "s", |c| {
        c.cx.spend(c.text(0).len())?;
        Ok(toml::parse(c.cx, c.text(0)).unwrap_or_else(|| failure(c, false, None)))
    })
    .since(3, 17),
];

/// Go skips line ends, and gives its error as the result.
fn decoded<'a>(c: &Call<'_, 'a>, encoding: &Encoding, base: u8) -> Evaluated<Value<'a>> {
    let text = c.text(0).replace(['\r', '\n'], "");
    let mut lenient = encoding.specification();
    lenient.check_trailing_bits = false;
    match lenient.encoding().unwrap_or_else(|_| encoding.clone()).decode(text.as_bytes()) {
        Ok(plain) => c.give_bytes(&plain),
        Err(error) => {
            let foreign = text.find(|one| !lenient.symbols.contains(one));
            c.give(format!("illegal base{base} data at input byte {}", foreign.unwrap_or(error.position)))
        }
    }
}

fn to_yaml<'a>(c: &Call<'_, 'a>, is_pretty: bool) -> Evaluated<Value<'a>> {
    let (cx, value) = (c.cx, c.args[0]);
    let text = yaml::text(cx, value, is_pretty)?;
    cx.mark_written(value.origin);
    if !cx.detailed || !text.contains('\n') {
        return c.give(text);
    }
    // Each line is from the deepest part that begins on it, or else goes on from the line before.
    let mut lines: Vec<Option<Origin>> = vec![None; text.split('\n').count()];
    each_key(&text, |path, line| {
        let part =
            path.0.iter().try_fold(value, |whole, step| Some(whole.part(cx, step)?.inside(cx, whole.origin)));
        lines[line] = part.map(|part| part.origin);
    });
    let mut last = value.origin;
    let lines = Vec::from_iter(lines.into_iter().map(|own| {
        last = own.unwrap_or(last);
        LineOrigin { place: last.printed_by().next(), origin: last }
    }));
    Ok(c.give(text)?.with(cx.with_lines(Origin::NONE, &lines)))
}

/// Our words for a syntax error. A chart that prints Go's is left to helm.
pub const UNREADABLE: &str = "error unmarshaling the text";

/// Helm hands an error to the template, in a map or a list. `found` is what was read, if anything.
fn failure<'a>(c: &Call<'_, 'a>, is_list: bool, found: Option<Json>) -> Value<'a> {
    let kind = match found {
        None => "",
        Some(Json::String(_)) => "string",
        Some(Json::Number(_)) => "number",
        Some(Json::Bool(_)) => "bool",
        Some(Json::Array(_)) => "array",
        Some(_) => "object",
    };
    let is_yaml = c.function.name().contains("Yaml");
    let lead = if is_yaml { "error unmarshaling JSON: while decoding JSON: " } else { "" };
    let wanted = if is_list { "[]interface {}" } else { "map[string]interface {}" };
    let words = format!("{lead}json: cannot unmarshal {kind} into Go value of type {wanted}");
    let error = Value::text(c.cx, if kind.is_empty() { UNREADABLE } else { &words });
    if is_list {
        Value::list(c.cx, ListType::Any, [error])
    } else {
        Map::of(c.cx, MapType::Any, [("Error", error)]).into()
    }
}

fn read<'a>(c: &Call<'_, 'a>, json: Option<Json>, fits: fn(&Json) -> bool) -> Evaluated<Value<'a>> {
    let cx = c.cx;
    let given = c.args[0].origin;
    let is_list = !fits(&Json::Object(Default::default()));
    cx.spend(c.text(0).len() / 4)?;
    let value = match json {
        Some(json) if fits(&json) => {
            let mut origins = HashMap::default();
            if !given.lines().is_empty() {
                each_key(c.text(0), |path, line| {
                    if let Some(line) = given.lines().get(line) {
                        let printed = line.place.map_or(Origin::NONE, |place| cx.printed_at(place));
                        origins.insert(path.clone(), cx.union(line.origin, printed));
                    }
                });
            }
            owned(c, &json, &mut FieldPath::default(), &origins)?
        }
        // For YAML, helm's empty map or list stays; JSON's null makes the list nil.
        Some(Json::Null) if is_list => {
            Data::List(&[], if c.text(0).trim() == "null" { ListType::Nil } else { ListType::Any }).into()
        }
        Some(Json::Null) => Map::new(cx, MapType::Any).into(),
        found => failure(c, is_list, found),
    };
    // A chart value that went through text and back is still that value.
    Ok(match given.values().collect::<Vec<_>>()[..] {
        [path] if cx.was_written(path) => value.labelled(cx, path),
        _ => value.with(cx.union(given, Origin::NONE)),
    })
}

/// A copy of parsed JSON in the evaluation's memory, each part with the origin of its line.
fn owned<'a>(
    c: &Call<'_, 'a>,
    json: &Json,
    path: &mut FieldPath,
    origins: &HashMap<FieldPath, Origin<'a>>,
) -> Evaluated<Value<'a>> {
    c.cx.reserve(size_of::<Value>())?;
    let mut part = |step: Step, json: &Json| {
        path.push(step);
        let part = owned(c, json, path, origins);
        path.pop();
        part
    };
    let value = match json {
        Json::Null => Value::NIL,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_f64().unwrap_or_default().into(),
        Json::String(text) => c.give(text)?,
        Json::Array(items) => {
            let parts = items.iter().enumerate().map(|(index, item)| part(index.into(), item));
            c.give_list(parts.collect::<Evaluated<Vec<_>>>()?)?
        }
        Json::Object(entries) => {
            let entry = |(key, json): (&String, _)| {
                Ok((&*c.cx.bump.alloc_str(key), part(key.as_str().into(), json)?))
            };
            Map::of(c.cx, MapType::Any, entries.iter().map(entry).collect::<Evaluated<Vec<_>>>()?).into()
        }
    };
    Ok(value.with(origins.get(path).copied().unwrap_or_default()))
}
