//! Finds keys and resources that a render has twice.

use std::collections::HashMap;

use crate::model::{Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource};
use crate::sources::Release;

pub fn check(release: &Release) -> impl Fn(&MaskedRender) -> Vec<Finding> {
    |render| find(render, &release.namespace, release.source.is_plain_files())
}

/// `in_files` says that lines count from the top of a file, and not of a rendered document.
fn find(render: &MaskedRender, namespace: &str, in_files: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen: HashMap<_, Vec<&MaskedResource>> = HashMap::new();
    for resource in render.all() {
        for duplicate in &resource.source.duplicates {
            let [first, second] = duplicate.lines;
            let key = duplicate.path.last_key();
            let place = if in_files { "" } else { " of the rendered document" };
            let message = format!(
                "the key `{key}` is given twice, on lines {first} and {second}{place}; the last one wins"
            );
            let finding = Finding::new(Rule::DuplicateKey, message).about(resource).at(&duplicate.path);
            findings.push(Finding { line: in_files.then_some(second), ..finding });
        }
        if resource.source.has_generated_name() {
            continue;
        }
        let earlier = seen.entry(resource.source.identity(namespace)).or_default();
        if let Some(other) = earlier.iter().find(|other| coexist(other, resource)) {
            let message = format!("it is defined twice, here and in {}", other.template);
            findings.push(
                Finding::new(Rule::DuplicateResource, message).because(&other.template).about(resource),
            );
        }
        earlier.push(resource);
    }
    findings
}

/// Hooks for different events may share a name, with each other and with an ordinary resource.
fn coexist(a: &MaskedResource, b: &MaskedResource) -> bool {
    let (first, second) = (a.hooks(), b.hooks());
    first.is_empty() && second.is_empty() || first.iter().any(|event| second.contains(event))
}
