//! Small tests of a value that the tables share. Each is false for a value of the wrong type.

use std::collections::HashSet;

use serde_json::Value;

use super::formats::{Format, LABEL_KEY, LABEL_VALUE, PORT_NAME, is_label_key};
use crate::manifest::{Lenient, nanos};

pub const BAD_LABELS: &str = "label keys and values are at most 63 letters, digits, `-`, `_` and `.`, \
    beginning and ending with a letter or digit";
pub const BAD_ANNOTATIONS: &str = "an annotation's key must be like a label's";
pub const BAD_PORT: &str = "this must be a port's number, without quotes, or its name";
pub const BAD_QUANTITY: &str = "this must be a quantity such as 500m, 2, 128Mi or 1G, and not negative";

/// Whether the value is a string that lacks the format.
pub fn is_not(value: &Value, format: Format) -> bool {
    value.as_str().is_some_and(|text| !(format.holds)(text))
}

/// Whether it is a string other than the words in `choices`.
pub fn none_of(value: &Value, choices: &str) -> bool {
    value.as_str().is_some_and(|text| !choices.split(' ').any(|choice| choice == text))
}

pub fn outside(value: &Value, least: i64, most: i64) -> bool {
    value.as_i64().is_some_and(|number| !(least..=most).contains(&number))
}

pub fn is_nonzero(value: &Value) -> bool {
    outside(value, 0, 0)
}

/// Whether it is neither a port's number nor a port's name.
pub fn bad_port(value: &Value) -> bool {
    outside(value, 1, 65_535) || is_not(value, PORT_NAME)
}

pub fn bad_quantity(value: &Value) -> bool {
    // Go reads a bare unit or sign as zero.
    let is_bare = |text: &str| {
        let unit = text.trim_start_matches(['+', '-', '.']);
        !text.is_empty()
            && !unit.starts_with(|c: char| c.is_ascii_digit())
            && nanos(&format!("0{unit}").into()).is_some()
    };
    (value.is_number() || value.as_str().is_some_and(|text| !is_bare(text)))
        && nanos(value).is_none_or(|amount| amount < 0)
}

/// Whether it is no quantity at all, where a negative one is not known to be refused.
pub fn unreadable_quantity(value: &Value) -> bool {
    bad_quantity(value) && nanos(value).is_none()
}

pub fn bad_or_zero_quantity(value: &Value) -> bool {
    bad_quantity(value) || nanos(value) == Some(0)
}

/// A count or a percentage as a number; `None` if it is neither.
pub fn count_or_percent(value: &Value) -> Option<i64> {
    let percent =
        || value.as_str()?.strip_suffix('%').filter(|digits| !digits.starts_with(['+', '-']))?.parse().ok();
    value.as_i64().or_else(percent).filter(|number| *number >= 0)
}

/// Whether the map lacks the field. Canonical form has dropped empty strings and lists.
pub fn lacks(map: &Value, field: &str) -> bool {
    map.is_object() && map[field].is_null()
}

/// How many of the fields in `fields` the map has.
pub fn count_set(map: &Value, fields: &str) -> usize {
    fields.split(' ').filter(|field| !map[field].is_null()).count()
}

/// Whether it is a map that has none of the fields, or more than one.
pub fn not_just_one(map: &Value, fields: &str) -> bool {
    map.is_object() && count_set(map, fields) != 1
}

/// Whether two items agree in all the fields. Items that lack the first do not count, nor does
/// port 0, which asks for none.
pub fn repeats<'a>(items: impl IntoIterator<Item = &'a Value>, fields: &str) -> bool {
    let key = |item: &Value| -> Vec<String> {
        let text = |field: &str| match &item[field] {
            Value::Null if field == "protocol" => "TCP".into(),
            value => value.printed(),
        };
        fields.split(' ').map(text).collect()
    };
    let mut seen = HashSet::new();
    items
        .into_iter()
        .map(key)
        .filter(|key| !key[0].is_empty() && (key[0] != "0" || !fields.contains("Port")))
        .any(|key| !seen.insert(key))
}

pub fn bad_labels(map: &Value) -> bool {
    map.entries().any(|(key, value)| !is_label_key(key) || is_not(value, LABEL_VALUE))
}

pub fn bad_annotations(map: &Value) -> bool {
    map.entries().any(|(key, _)| !is_label_key(&key.to_lowercase()))
}

/// Whether an expression's values do not suit its operator.
pub fn wrong_value_count(expression: &Value) -> bool {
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
        lacks(expression, "key")
            || lacks(expression, "operator")
            || is_not(&expression["key"], LABEL_KEY)
            || none_of(&expression["operator"], "In NotIn Exists DoesNotExist")
            || wrong_value_count(expression)
    };
    bad_labels(&selector["matchLabels"]) || selector["matchExpressions"].items().iter().any(is_bad)
}
