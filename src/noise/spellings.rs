//! The forms in which a secret turns up: encoded, or escaped for the text around it.

use std::collections::BTreeSet;

use data_encoding::BASE64;
use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use crate::support::NOT_IN_A_URL;

/// Past this it is a key or a file, which nothing escapes but JSON.
const LONGEST_ESCAPED: usize = 512;

type Escape = fn(&str) -> String;

const IN_JSON: [Escape; 2] =
    [json, |text| json(text).replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e")];
/// In a regular expression, a URL, HTML, JavaScript, a shell, YAML or SQL, and a container's arguments.
const ELSEWHERE: [Escape; 10] = [
    |text| each_of(text, r"\.+*?()|[]{}^$", |c| format!("\\{c}")),
    |text| utf8_percent_encode(text, NOT_IN_A_URL).to_string(),
    |text| utf8_percent_encode(text, NOT_IN_A_URL).to_string().replace("%20", "+"),
    html,
    |text| each_of(&each_of(text, "\\'\"", |c| format!("\\{c}")), "<>&=", |c| format!("\\u{:04X}", c as u32)),
    |text| text.replace('\'', r"'\''"),
    |text| text.replace('\'', r#"'"'"'"#),
    |text| text.replace('\'', "''"),
    |text| each_of(text, "\\\"$`", |c| format!("\\{c}")),
    |text| text.replace('$', "$$"),
];

fn json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn html(text: &str) -> String {
    let named = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    named.replace('"', "&#34;").replace('\'', "&#39;")
}

fn each_of(text: &str, special: &str, escape: impl Fn(char) -> String) -> String {
    text.chars().map(|c| if special.contains(c) { escape(c) } else { c.into() }).collect()
}

pub fn of(secret: &str) -> BTreeSet<String> {
    let trimmed = secret.trim();
    let mut forms = BTreeSet::from([trimmed.to_owned()]);
    if trimmed.len() <= LONGEST_ESCAPED {
        forms.extend(ELSEWHERE.iter().chain(&IN_JSON).map(|escape| escape(trimmed)));
    }
    // Any of those may end up inside JSON.
    let in_json = Vec::from_iter(forms.iter().flat_map(|form| IN_JSON.map(|escape| escape(form))));
    forms.extend(in_json.into_iter().chain([BASE64.encode(secret.as_ref())]));
    forms
}
