//! The formats of names, labels and schedules, and small tests that the rule tables share.

use std::collections::HashSet;

use serde_json::Value;

use crate::manifest::Lenient;

fn is_word(text: &str, longest: usize, edge: fn(char) -> bool, inner: &str) -> bool {
    text.len() <= longest
        && text.starts_with(edge)
        && text.ends_with(edge)
        && text.chars().all(|c| edge(c) || inner.contains(c))
}

fn is_lower(c: char) -> bool {
    c.is_ascii_lowercase() || c.is_ascii_digit()
}

pub fn dns_label(text: &str) -> bool {
    is_word(text, 63, is_lower, "-")
}

pub fn dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|part| is_word(part, 253, is_lower, "-"))
}

pub fn label_value(text: &str) -> bool {
    text.is_empty() || is_word(text, 63, |c| c.is_ascii_alphanumeric(), "-_.")
}

pub fn label_key(text: &str) -> bool {
    let name = text.split_once('/').map_or(Some(text), |(prefix, name)| dns_name(prefix).then_some(name));
    name.is_some_and(|name| !name.is_empty() && label_value(name))
}

pub fn port_name(text: &str) -> bool {
    is_word(text, 15, is_lower, "-")
        && !text.contains("--")
        && text.contains(|c: char| c.is_ascii_lowercase())
}

pub fn data_key(text: &str) -> bool {
    (1..=253).contains(&text.len())
        && text != "."
        && !text.starts_with("..")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

pub fn stays_inside(path: &str) -> bool {
    !path.starts_with('/') && !path.split('/').any(|part| part == "..")
}

pub fn is_ip(text: &str) -> bool {
    text.parse::<std::net::IpAddr>().is_ok()
}

/// Five fields or a descriptor, after an optional time zone.
pub fn schedule(text: &str) -> bool {
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    const FIELDS: [(u32, u32, &str); 5] =
        [(0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, MONTHS), (0, 6, "sun mon tue wed thu fri sat")];
    let words: Vec<&str> = text.split_whitespace().skip_while(|word| word.contains("TZ=")).collect();
    let is_field = |(field, (least, most, names)): (&&str, (u32, u32, &str))| {
        let named = |word: &str| {
            names
                .split_whitespace()
                .position(|name| name.eq_ignore_ascii_case(word))
                .map(|at| at as u32 + least)
        };
        let number =
            |word: &str| word.parse().ok().or(named(word)).filter(|number| (least..=most).contains(number));
        field.split(',').filter(|part| !part.is_empty()).all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            step.parse().is_ok_and(|step: u32| step > 0)
                && (matches!(low, "*" | "?")
                    || number(low).zip(number(high)).is_some_and(|(low, high)| low <= high))
        })
    };
    match words[..] {
        ["@yearly" | "@annually" | "@monthly" | "@weekly" | "@daily" | "@midnight" | "@hourly"] => true,
        ["@every", duration] => duration.ends_with(['h', 'm', 's']),
        _ => words.len() == 5 && words.iter().zip(FIELDS).all(is_field),
    }
}

/// Whether the value is a string that lacks the format.
pub fn is_not(value: &Value, format: fn(&str) -> bool) -> bool {
    value.as_str().is_some_and(|text| !format(text))
}

/// Whether it is a string other than the words in `choices`.
pub fn none_of(value: &Value, choices: &str) -> bool {
    value.as_str().is_some_and(|text| !choices.split(' ').any(|choice| choice == text))
}

pub fn outside(value: &Value, least: i64, most: i64) -> bool {
    value.as_i64().is_some_and(|number| !(least..=most).contains(&number))
}

/// Whether it is neither a port's number nor a port's name.
pub fn no_port(value: &Value) -> bool {
    outside(value, 1, 65_535) || is_not(value, port_name)
}

/// A count or a percentage as a number; `None` if it is neither.
pub fn share(value: &Value) -> Option<i64> {
    value
        .as_i64()
        .or_else(|| {
            value.as_str()?.strip_suffix('%').filter(|digits| !digits.starts_with(['+', '-']))?.parse().ok()
        })
        .filter(|number| *number >= 0)
}

pub fn no_share(value: &Value) -> bool {
    (value.is_string() || value.is_i64()) && share(value).is_none()
}

pub fn over_all(value: &Value) -> bool {
    value.is_string() && share(value).is_some_and(|percent| percent > 100)
}

/// Whether the map lacks the field. Canonical form has dropped empty strings and lists.
pub fn lacks(map: &Value, field: &str) -> bool {
    map.is_object() && map[field].is_null()
}

/// How many of the fields in `fields` the map has.
pub fn set_among(map: &Value, fields: &str) -> usize {
    fields.split(' ').filter(|field| !map[field].is_null()).count()
}

/// Whether two items agree in all the fields. Items that lack the first do not count.
pub fn repeats<'a>(items: impl IntoIterator<Item = &'a Value>, fields: &str) -> bool {
    let key = |item: &Value| -> Vec<String> {
        fields
            .split(' ')
            .map(|field| {
                if field == "protocol" && item[field].is_null() {
                    "TCP".into()
                } else {
                    item[field].printed()
                }
            })
            .collect()
    };
    let mut seen = HashSet::new();
    items
        .into_iter()
        .map(key)
        .filter(|key| !key[0].is_empty() && (key[0] != "0" || !fields.contains("Port")))
        .any(|key| !seen.insert(key))
}

pub fn bad_labels(map: &Value) -> bool {
    map.entries().any(|(key, value)| !label_key(key) || is_not(value, label_value))
}

/// Whether an expression's values do not suit its operator.
pub fn miscounts_values(expression: &Value) -> bool {
    let count = expression["values"].items().len();
    match expression["operator"].text() {
        "In" | "NotIn" => count == 0,
        "Exists" | "DoesNotExist" => count > 0,
        "Gt" | "Lt" => count != 1,
        _ => false,
    }
}

pub fn bad_selector(selector: &Value) -> bool {
    let is_bad = |expression: &Value| {
        lacks(expression, "operator")
            || none_of(&expression["operator"], "In NotIn Exists DoesNotExist")
            || miscounts_values(expression)
            || !label_key(expression["key"].as_str().unwrap_or("k"))
    };
    bad_labels(&selector["matchLabels"]) || selector["matchExpressions"].items().iter().any(is_bad)
}

pub const BAD_SELECTOR: &str =
    "a label selector needs valid labels, In or NotIn with values, and Exists or DoesNotExist without";
pub const BAD_LABELS: &str = "label keys and values are at most 63 letters, digits, `-`, `_` and `.`, beginning and ending with a letter or digit";
