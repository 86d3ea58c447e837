//! Keeps the secrets that a template spells out from the lines that a report quotes.

use crate::model::TemplateLine;
use crate::noise::{REDACTED, is_secret_name};

/// No render need have shown such a secret, so it is told by where it stands. `text` is the whole template.
pub fn without_secrets(text: &str, mut lines: Vec<TemplateLine>) -> Vec<TemplateLine> {
    let names_one =
        |line: &str| line.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).any(is_secret_name);
    let makes_one = text.lines().any(|line| line.contains("kind") && line.contains("Secret"));
    let all = Vec::from_iter(text.lines());
    for line in &mut lines {
        // A variable's name is on the line above its value.
        let is_near =
            all[line.line.saturating_sub(2)..line.line.min(all.len())].iter().any(|line| names_one(line));
        if (makes_one || is_near) && !is_bare_action(&line.text) {
            let indent = line.text.len() - line.text.trim_start().len();
            line.text.replace_range(indent.., REDACTED);
        }
    }
    lines
}

fn is_bare_action(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("{{")
        && line.ends_with("}}")
        && line.matches("{{").count() == 1
        && !line.contains(['"', '`'])
}
