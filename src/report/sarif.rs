//! SARIF 2.1.0, for code scanning.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::entries::{self, Entry};
use crate::model::{Class, Report};

fn uri(path: &str) -> String {
    path.bytes()
        .map(|byte| {
            if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        })
        .collect()
}

pub fn render(report: &Report) -> Value {
    let mut entries = entries::all(report);
    entries.retain(|entry| {
        entry.class.is_none_or(|class| class == Class::Scheduling)
            || entry.severity == crate::model::Severity::Error
    });
    let rules: IndexSet<&str> = entries.iter().map(|entry| entry.rule.as_str()).collect();
    let result = |entry: &Entry| {
        // Code scanning drops a result that has no place.
        let file =
            entry.file.or_else(|| Some(report.chart(entry.chart)?.file.as_str())).unwrap_or(entry.chart);
        json!({
            "ruleId": entry.rule,
            "ruleIndex": rules.get_index_of(&*entry.rule),
            "level": entry.severity,
            // In a message, brackets make links and braces take arguments.
            "message": {"text": format!("{}\n{}", entry.title, entry.body()).replace("](", "\\](").replace('{', "{{").replace('}', "}}")},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri(file), "uriBaseId": "%SRCROOT%"},
                "region": {"startLine": entry.line.unwrap_or(1).max(1)},
            }}],
        })
    };
    let problems: Vec<Value> = report
        .incomplete
        .iter()
        .map(|reason| json!({"level": "error", "message": {"text": reason}}))
        .collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "chartproof",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().map(|rule| json!({"id": rule, "shortDescription": {"text": rule.replace('-', " ")}})).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": problems.is_empty(), "toolExecutionNotifications": problems}],
            "results": entries.iter().map(result).collect::<Value>(),
        }],
    })
}
