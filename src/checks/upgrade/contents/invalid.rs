//! Finds images that are no references, Go's words for a missing value, and documents that no longer parse.

use regex::regex;

use super::containers;
use crate::diff::embedded::{self, Format};
use crate::manifest::{FieldPath, Lenient, Resource, any_node, each_node, image};
use crate::model::{Finding, Rule};
use crate::render::Request;

/// How Go prints a value that is missing, or that has another type than `printf` was told.
const GO_MARKERS: [&str; 6] = ["<nil>", "<no value>", "%!s(", "%!d(", "%!q(", "%!(EXTRA"];

/// What is invalid in the head's resource, and not in the baseline's. `request` is the head's.
pub fn invalid(base: Option<&Resource>, head: &Resource, request: &Request) -> Vec<Finding> {
    let mut findings = images(base, head);
    findings.extend(base.into_iter().flat_map(|base| documents(base, head)));
    let (old, mut new) = (base.map(go_markers).unwrap_or_default(), go_markers(head));
    for word in GO_MARKERS {
        let count = |all: &[Marker]| all.iter().filter(|one| one.word == word).count();
        if count(&new) <= count(&old) {
            new.retain(|one| one.word != word);
        }
    }
    for Marker { path, word, .. } in
        new.iter().filter(|one| !old.contains(one) && !is_spelled_out(one, request))
    {
        if findings.iter().all(|known| !is_at(known, path)) {
            let message = format!(
                "`{}` now has `{word}` in it, which Go prints for a value that is missing or has another type",
                path.last_key()
            );
            let cause = format!("{word} {}", new.iter().filter(|one| one.path == *path).count());
            findings.push(Finding::new(Rule::InvalidContent, message).because(cause).at(path));
        }
    }
    findings
}

fn is_at(finding: &Finding, path: &FieldPath) -> bool {
    finding.path.parse::<FieldPath>().is_ok_and(|own| own.keys() == path.keys())
}

fn images(base: Option<&Resource>, head: &Resource) -> Vec<Finding> {
    // The server refuses an empty one, and something else fills in a blank or a variable.
    let is_bad = |text: &str| !text.trim().is_empty() && !text.contains(['$', '{']) && !image::is_valid(text);
    let old = base.map(containers).unwrap_or_default();
    let mut findings = Vec::new();
    for (path, container) in containers(head).into_iter().filter(|(_, one)| is_bad(one["image"].text())) {
        let is_counterpart = |other: &serde_json::Value| {
            other["name"] == container["name"] || other["image"] == container["image"]
        };
        if !old.iter().any(|(_, other)| {
            is_counterpart(other) && (is_bad(other["image"].text()) || other["image"].text().is_empty())
        }) {
            let message =
                format!("the image {} is no valid reference, so its pods will not start", container["image"]);
            findings.push(
                Finding::new(Rule::InvalidContent, message)
                    .because(&container["image"])
                    .at(path.join("image")),
            );
        }
    }
    findings
}

fn documents(base: &Resource, head: &Resource) -> Vec<Finding> {
    let of_entry = |(path, text): (FieldPath, String)| {
        let in_map = |map| embedded::text_at(base, &FieldPath::of([map, path.last_key()]));
        let old = in_map("data")
            .or_else(|| in_map("stringData"))
            .filter(|old| *old != text && !text.trim().is_empty())?;
        let (format, _) = Format::of(path.last_key(), &old)?;
        let problem = format.read(&text).err().filter(|_| !parses_once_filled_in(format, &text))?;
        Some(
            Finding::new(
                Rule::InvalidContent,
                format!("`{}` no longer parses as {problem}", path.last_key()),
            )
            .at(path),
        )
    };
    embedded::texts(head).filter_map(of_entry).collect()
}

/// A program may fill in placeholders of its own before it parses the file.
fn parses_once_filled_in(format: Format, text: &str) -> bool {
    let has_logic = regex!(r"\{%|\{\{-? *(if|range|with) ").is_match(text);
    has_logic || format.read(&regex!(r"\{\{[^\n]*?\}\}|\$\{[^}\n]*\}").replace_all(text, "0")).is_ok()
}

/// One of [`GO_MARKERS`] in a resource, with the line that has it.
#[derive(PartialEq)]
struct Marker {
    path: FieldPath,
    word: &'static str,
    line: String,
}

fn go_markers(resource: &Resource) -> Vec<Marker> {
    let mut all = Vec::new();
    if resource.is("CustomResourceDefinition") {
        return all;
    }
    each_node(&resource.body, |path, value| {
        let decoded = resource.is("Secret").then(|| embedded::text_at(resource, path)).flatten();
        for line in
            decoded.as_deref().unwrap_or(value.text()).lines().filter(|line| line.contains(['<', '%']))
        {
            let word = GO_MARKERS.into_iter().rfind(|word| line.contains(word));
            all.extend(word.map(|word| Marker { path: path.clone(), word, line: line.trim().to_owned() }));
        }
    });
    all
}

/// Whether someone wrote the line so, as in a script that tests for the word.
fn is_spelled_out(Marker { line, word, .. }: &Marker, request: &Request) -> bool {
    let Some(chart) = request.chart() else { return true };
    let mut files = chart.parts.iter().flat_map(|part| part.files.keys().filter_map(|name| part.text(name)));
    let mut values = request.input.values.trees();
    line != word && files.any(|text| text.contains(line))
        || values.any(|tree| any_node(&tree, |_, value| value.text().contains(line)))
}
