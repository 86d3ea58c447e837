//! The methods of `.Files`.

use data_encoding::BASE64;

use super::call::{Call, Function, makes};
use super::patterns::try_compile;
use super::strings::base;
use crate::template::bytes::bytes;
use crate::template::runtime::context::{Cx, Evaluated};
use crate::template::runtime::format::yaml;
use crate::template::runtime::value::{Data, Entry, Map, MapType, Value, fails};
use crate::template::trace::Depends;

pub const METHODS: &[Function] = &[
    makes("Get", "as", |c| Ok(content(c).unwrap_or_default().into())),
    makes("GetBytes", "as", |c| Ok(Data::Bytes(content(c).unwrap_or_default()).into())),
    makes("Lines", "as", |c| match content(c) {
        Some("") => fails("Lines of an empty file"),
        Some(text) => c.give_strings(text.strip_suffix('\n').unwrap_or(text).split('\n')),
        None => c.give_strings([]),
    }),
    makes("Glob", "as", |c| {
        // A pattern that is not valid matches everything.
        let pattern = try_compile(c, &as_regex(c.text(1)))?;
        c.cx.spend(c.map(0).len())?;
        Ok(c.map(0).only(c.cx, |name| pattern.as_ref().is_none_or(|pattern| pattern.is_match(name))).into())
    }),
    makes("AsConfig", "a", |c| by_base_name(c, |_, text| text.into())),
    makes("AsSecrets", "a", |c| {
        by_base_name(c, |cx, text| Value::text(cx, &BASE64.encode(bytes(text).as_ref())))
    }),
];

fn text_of(file: Value<'_>) -> &str {
    if let Data::Bytes(text) = file.data { text } else { "" }
}

fn content<'a>(c: &Call<'_, 'a>) -> Option<&'a str> {
    c.map(0).get(c.cx, c.text(1)).ok().map(text_of)
}

fn by_base_name<'a>(c: &Call<'_, 'a>, spell: fn(Cx<'a>, &'a str) -> Value<'a>) -> Evaluated<Value<'a>> {
    let files = c.map(0).to_vec(c.cx).into_iter();
    let mut all: Vec<Entry> = files.map(|(name, file)| (base(name), spell(c.cx, text_of(file)))).collect();
    let turns = c.cx.seed as usize % all.len().max(1);
    all.rotate_left(turns);
    let count = all.len();
    let map = Map::of(c.cx, MapType::Strings, all);
    // Of files with one base name, Go keeps any.
    if map.len() < count {
        c.cx.note(Depends::ORDER);
    }
    c.give(yaml::text(c.cx, map.into(), false)?)
}

/// Helm's globs, in which `**` crosses folders wherever it stands. Glob crates take it only as a whole part.
fn as_regex(glob: &str) -> String {
    let mut rest = glob.chars().peekable();
    let mut out = String::new();
    let mut braces = 0;
    while let Some(c) = rest.next() {
        out += &match c {
            '*' if rest.next_if_eq(&'*').is_some() => ".*".into(),
            '*' => "[^/]*".into(),
            '?' => "[^/]".into(),
            '[' => format!(
                "[{}{}]",
                rest.next_if_eq(&'!').map_or("", |_| "^"),
                rest.by_ref().take_while(|&c| c != ']').collect::<String>()
            ),
            '{' => "(?:".into(),
            '}' if braces > 0 => ")".into(),
            ',' if braces > 0 => "|".into(),
            '\\' => regex::escape(&String::from_iter(rest.next())),
            c => regex::escape(&c.to_string()),
        };
        braces = (braces + i32::from(c == '{') - i32::from(c == '}')).max(0);
    }
    format!("^(?s:{out})$")
}
