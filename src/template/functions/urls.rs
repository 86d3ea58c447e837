//! URLs, taken apart and put together as they are written. The `url` crate would normalise them.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};
use regex::{Regex, regex};

use super::call::{Call, Function, makes};
use crate::support::NOT_IN_A_URL;
use crate::template::runtime::context::Evaluated;
use crate::template::runtime::value::{Map, MapType, Value, fails};

const IN_PATH: &AsciiSet = &NOT_IN_A_URL
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');
const IN_FRAGMENT: &AsciiSet = &IN_PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');

static URL: LazyLock<Regex> = LazyLock::new(|| {
    let host = r#"(?<host>(?:\[(?<address>[^\]]*)\]|(?<name>[^/?#\s\[\\^`{|}]*?))(?::[0-9]*)?)"#;
    let place = format!(
        "(?://(?:(?<userinfo>[^/?#]*)@)?{host}(?<below>/[^?#]*)?|(?<rest>(?:/[^/?#]|[^/?#])[^?#]*|/)?)"
    );
    let pattern = format!(
        r"^(?:(?<scheme>[A-Za-z][A-Za-z0-9+.-]*):)?{place}(?:\?(?<query>[^#]*))?(?:#(?<fragment>.*))?$"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

pub const ALL: &[Function] = &[makes("urlParse", "s", parse), makes("urlJoin", "m", join)];

fn parse<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    let found = URL.captures(c.text(0)).filter(|_| !c.text(0).contains(|one: char| one.is_ascii_control()));
    let Some(found) = found else { return fails("unable to parse the URL") };
    let part = |name: &str| found.name(name).map_or("", |part| part.as_str());
    let is_opaque = !part("scheme").is_empty() && !part("rest").starts_with('/');
    let (opaque, rest) = if is_opaque { (part("rest"), "") } else { ("", part("rest")) };
    let path = [part("below"), rest].concat();
    let has_stray_colon = part("name").contains(':')
        || !is_opaque && path.split('/').next().is_some_and(|first| first.contains(':'));
    let bad_escape = regex!("%[[:xdigit:]]?([^[:xdigit:]]|$)");
    if has_stray_colon || bad_escape.is_match(&path) || bad_escape.is_match(part("fragment")) {
        return fails("unable to parse the URL");
    }
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let entries = [
        ("scheme", part("scheme").to_lowercase()),
        ("host", part("host").into()),
        ("hostname", [part("address"), part("name")].concat()),
        ("path", decoded(&path)),
        ("query", part("query").into()),
        ("opaque", opaque.into()),
        ("fragment", decoded(part("fragment"))),
        ("userinfo", part("userinfo").replace('@', "%40")),
    ];
    Ok(Map::of(c.cx, MapType::Any, entries.map(|(key, text)| (key, Value::text(c.cx, &text)))).into())
}

fn join<'a>(c: &Call<'_, 'a>) -> Evaluated<Value<'a>> {
    let parts = ["scheme", "userinfo", "host", "path", "query", "opaque", "fragment"];
    let [Some(scheme), Some(login), Some(host), Some(path), Some(query), Some(opaque), Some(fragment)] =
        parts.map(|key| c.map(0).peek(c.cx, key).map_or(Some(""), Value::as_text))
    else {
        return fails("each part of a URL must be a string");
    };
    let around = |before: &str, text: &str, after: &str| {
        if text.is_empty() { String::new() } else { [before, text, after].concat() }
    };
    let has_slashes = !host.is_empty() || !login.is_empty() || !scheme.is_empty() && !path.is_empty();
    let slashes = if has_slashes { "//" } else { "" };
    let slash = if !host.is_empty() && !path.is_empty() && !path.starts_with('/') { "/" } else { "" };
    let path = utf8_percent_encode(path, IN_PATH);
    let place = format!("{slashes}{}{host}{slash}{path}", around("", login, "@"));
    let fragment = utf8_percent_encode(fragment, IN_FRAGMENT).to_string();
    let place = if opaque.is_empty() { place } else { opaque.into() };
    c.give([around("", scheme, ":"), place, around("?", query, ""), around("#", &fragment, "")].concat())
}
