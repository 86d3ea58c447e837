//! A line diff of the text that helm printed, with only random values and secrets masked.

use std::collections::HashMap;
use std::fmt::Write;

use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use crate::manifest::{Chunk, Lenient};
use crate::noise::{MaskedRender, REDACTED, Secrets, text};

/// One line: what is compared, what is shown, and the template that it came from.
struct Line<'a> {
    real: String,
    shown: Option<String>,
    template: &'a str,
}

/// Unified diff text; empty when the two are the same to the byte.
pub fn diff(base: &MaskedRender, head: &MaskedRender, secrets: Option<&Secrets>) -> String {
    let sides = [base, head].map(|render| lines(render, secrets));
    let [old, new] =
        [&sides[0], &sides[1]].map(|lines| lines.iter().map(|line| line.real.as_str()).collect::<Vec<_>>());
    let mut out = String::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Patience, &old, &new), 3) {
        let line_of = |change: similar::Change<&str>| match (change.old_index(), change.new_index()) {
            (_, Some(index)) => (change.tag(), &sides[1][index]),
            (index, None) => (change.tag(), &sides[0][index.unwrap_or_default()]),
        };
        let changes: Vec<_> = hunk.iter().flat_map(|op| op.iter_changes(&old, &new)).map(line_of).collect();
        let template =
            changes.iter().find(|(tag, _)| *tag != ChangeTag::Equal).map_or("", |(_, line)| line.template);
        let _ = writeln!(out, "@@ {template} @@");
        for (tag, line) in changes {
            let text = line.shown.as_ref().unwrap_or(&line.real).trim_end_matches('\n');
            let text = secrets.map_or_else(|| text.to_owned(), |secrets| secrets.hide_in_message(text));
            let _ = writeln!(out, "{tag}{text}");
        }
    }
    out
}

fn lines<'a>(render: &'a MaskedRender, secrets: Option<&Secrets>) -> Vec<Line<'a>> {
    let mut variants: HashMap<(&str, usize), Vec<&str>> = HashMap::new();
    let mut order = Vec::new();
    for (number, repeat) in render.repeats.iter().enumerate() {
        let mut seen: HashMap<&str, usize> = HashMap::new();
        for chunk in &repeat.chunks {
            let ordinal = seen.entry(&chunk.template).and_modify(|count| *count += 1).or_default();
            variants.entry((&chunk.template, *ordinal)).or_default().push(&chunk.text);
            if number == 0 {
                order.push((chunk, *ordinal));
            }
        }
    }
    let mut lines = Vec::new();
    for (chunk, ordinal) in order {
        let masked = text::mask(&variants[&(chunk.template.as_str(), ordinal)]);
        let may_hold_secret =
            chunk.resources.iter().any(|resource| resource.is("Secret")) || chunk.problem.is_some();
        let mut in_public_section = None;
        // A private key, or a flag with its argument, takes several lines. Those stay as many.
        let line_by_line = |secret: &str| Vec::from_iter(secret.split('\n').map(|_| REDACTED)).join("\n");
        let hidden = secrets.map(|secrets| secrets.hide_in_text(&masked, &line_by_line)).unwrap_or_default();
        let mut hidden = hidden.split_inclusive('\n');
        for real in masked.split_inclusive('\n') {
            let shown = hidden.next().map(|hidden| match may_hold_secret {
                true => secret_line(real, chunk, &mut in_public_section),
                false => hidden.to_owned(),
            });
            lines.push(Line { real: real.to_owned(), shown, template: &chunk.template });
        }
    }
    lines
}

/// A line of a Secret. Only what is known to be public is shown. `in_public_section` is `None` before the first key.
fn secret_line(line: &str, chunk: &Chunk, in_public_section: &mut Option<bool>) -> String {
    if line.trim().is_empty() || line.starts_with("# Source: ") || line.trim_end() == "---" {
        return line.to_owned();
    }
    let (key, rest) = line.split_once(':').unwrap_or(("", line));
    if !line.starts_with([' ', '\t', '#']) {
        *in_public_section = Some(matches!(key, "apiVersion" | "kind" | "metadata" | "type" | "immutable"));
    } else if !line.trim_start().starts_with('#') {
        // If the whole document is indented, its sections cannot be told apart.
        in_public_section.get_or_insert(false);
    }
    let is_section = matches!(key, "data" | "stringData");
    let bodies = chunk.resources.iter().map(|secret| &secret.body);
    let mut known_keys = bodies.flat_map(|body| body["data"].entries().chain(body["stringData"].entries()));
    if in_public_section.unwrap_or(true) && !line.contains("\"data\"") || is_section && rest.trim().is_empty()
    {
        line.to_owned()
    } else if is_section || known_keys.any(|(known, _)| known == key.trim().trim_matches('"')) {
        format!("{key}: {REDACTED}")
    } else {
        format!("{}{REDACTED}", &line[..line.len() - line.trim_start().len()])
    }
}
