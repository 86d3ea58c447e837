//! Writes trees as YAML that Kubernetes reads back unchanged. serde_yaml would leave `on` bare.

use std::fmt::Write;

use serde_json::Value;

use super::scalar;

/// Keys that come first, as people write manifests. The rest are in alphabetical order.
const LEADING_KEYS: [&str; 5] = ["apiVersion", "kind", "name", "namespace", "metadata"];
/// A longer key must be written in YAML's explicit form.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// The value as a block of lines, each ended by a newline.
pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    node(value, 0, &mut out);
    out
}

/// A scalar or an empty collection as YAML; anything else as JSON, which YAML reads too.
pub fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        other => other.to_string(),
    }
}

/// Writes a value at the cursor; its later lines are indented by `indent`.
fn node(value: &Value, indent: usize, out: &mut String) {
    let pad = |out: &mut String, wanted: bool| {
        out.extend(std::iter::repeat_n(' ', if wanted { indent } else { 0 }))
    };
    match value {
        Value::Object(map) if !map.is_empty() => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|(key, _)| {
                LEADING_KEYS.iter().position(|leading| leading == key).unwrap_or(usize::MAX)
            });
            for (position, (key, child)) in entries.into_iter().enumerate() {
                pad(out, position > 0);
                let key = string(key);
                let _ = if key.len() > LONGEST_SIMPLE_KEY {
                    write!(out, "? {key}\n{:indent$}:", "")
                } else {
                    write!(out, "{key}:")
                };
                let _ = if has_lines(child) { write!(out, "\n{:indent$}  ", "") } else { write!(out, " ") };
                node(child, indent + 2, out);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                pad(out, position > 0);
                out.push_str("- ");
                node(item, indent + 2, out);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => {
            out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
            for line in text.lines() {
                pad(out, !line.is_empty());
                let _ = writeln!(out, "{line}");
            }
        }
        other => {
            out.push_str(&inline(other));
            out.push('\n');
        }
    }
}

fn has_lines(value: &Value) -> bool {
    value.as_object().is_some_and(|map| !map.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.trim_start_matches('\n').starts_with([' ', '\t'])
        && !text.trim().is_empty()
        && !text.ends_with("\n\n")
        && text.chars().all(|c| is_printable(c) || c == '\n' || c == '\t')
}

fn string(text: &str) -> String {
    let harmless_start = match text.as_bytes() {
        [b'-', b'-', b'-', ..] | [b'<', b'<', ..] => false,
        [b'-', second, ..] => *second != b' ',
        // Dates and times are strings to helm, but not to every reader.
        [b'0'..=b'9', ..] => !text.contains([':', '-']),
        [first, ..] => first.is_ascii_alphabetic() || b"/_<$(".contains(first) || !first.is_ascii(),
        [] => false,
    };
    let is_plain = harmless_start
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
        && scalar::resolve(text).is_some_and(|value| value.is_string());
    if is_plain {
        return text.to_owned();
    }
    let json = Value::from(text).to_string();
    json.chars()
        .map(|c| if is_printable(c) { c.to_string() } else { format!("\\u{:04x}", c as u32) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::yaml::parse_one;
    use serde_json::json;

    #[test]
    fn strings_that_look_like_other_types_are_quoted() {
        let value =
            json!({"on": "n", "mode": "0644", "kind": "A", "l": [{"s": "a\nb\n"}, "1.30", "--flag", {}]});
        assert_eq!(
            to_yaml(&value),
            "kind: A\nl:\n  - s: |\n      a\n      b\n  - \"1.30\"\n  - --flag\n  - {}\nmode: \
             \"0644\"\n\"on\": \"n\"\n"
        );
    }

    fn tree(rng: &mut fastrand::Rng, depth: usize) -> Value {
        const PIECES: [&str; 32] = [
            "a", "on", "n", "0644", "1e3", "~", " ", "\n", "\n", "\t", "\r", ":", "#", "-", "---", "...",
            "'", "\"", "\\", "/", "é", "\u{85}", "\u{2028}", "\u{feff}", "\u{7f}", "<<", "?", "{", "*",
            ".inf", "_", "😀",
        ];
        let text = |rng: &mut fastrand::Rng| {
            (0..rng.usize(..5)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect::<String>()
        };
        match rng.usize(..if depth == 0 { 5 } else { 8 }) {
            0 => [json!(null), json!(true), json!(-3), json!(0.25), json!(1e300), json!(u64::MAX)]
                [rng.usize(..6)]
            .clone(),
            1..=4 => text(rng).into(),
            5 => (0..rng.usize(..4)).map(|_| tree(rng, depth - 1)).collect(),
            _ => (0..rng.usize(..4)).map(|_| (text(rng), tree(rng, depth - 1))).collect(),
        }
    }

    #[test]
    fn what_is_written_reads_back() {
        for seed in 0..5000 {
            let root = tree(&mut fastrand::Rng::with_seed(seed), 3);
            let value = json!({"root": root, "k".repeat(seed as usize % 1100): 1});
            let text = to_yaml(&value);
            assert_eq!(parse_one(&text).ok(), Some(value), "seed {seed}:\n{text}");
        }
    }
}
