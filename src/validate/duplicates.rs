//! Finds keys and resources that a render has twice.

use std::collections::HashMap;

use crate::model::{Finding, Rule};
use crate::noise::{Normal, View};

/// `in_files` says that lines count from the top of a file, and not of a rendered document.
pub fn check(view: &View, namespace: &str, in_files: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen: HashMap<_, Vec<&Normal>> = HashMap::new();
    for normal in view.all() {
        for duplicate in &normal.source.duplicates {
            let ([first, second], key) = (duplicate.lines, duplicate.path.last_key());
            let place = if in_files { "" } else { " of the rendered document" };
            let message = format!(
                "the key `{key}` is given twice, on lines {first} and {second}{place}; the last one wins"
            );
            let finding = Finding::error(Rule::DuplicateKey, message).about(normal).at(&duplicate.path);
            findings.push(Finding { line: in_files.then_some(second), ..finding });
        }
        if normal.source.has_generated_name() {
            continue;
        }
        let earlier = seen.entry(normal.source.identity(namespace)).or_default();
        if let Some(other) = earlier.iter().find(|other| coexist(other, normal)) {
            let message = format!("it is defined twice, here and in {}", other.template);
            findings.push(Finding::error(Rule::DuplicateResource, message).about(normal));
        }
        earlier.push(normal);
    }
    findings
}

/// Hooks for different events may share a name, with each other and with an ordinary resource.
fn coexist(a: &Normal, b: &Normal) -> bool {
    let (first, second) = (a.hooks(), b.hooks());
    first.is_empty() && second.is_empty() || first.iter().any(|event| second.contains(event))
}
