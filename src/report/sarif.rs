//! SARIF 2.1.0, for code scanning.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::entries::{self, Entry};
use super::safe::url_path;
use super::topics::Topic;
use crate::model::{Report, Rule};
use crate::support::Digest;

fn rule(id: &str) -> Value {
    let page = match Rule::ALL.iter().find(|rule| rule.to_string() == id) {
        Some(rule) => rule.page(),
        None => format!(
            "The render differs from the baseline's, by a change of the class `{}`.\n\n\
             If that is intended, record it with `chartproof accept`.",
            id.trim_end_matches("-change")
        ),
    };
    json!({
        "id": id,
        "shortDescription": {"text": id.replace('-', " ")},
        "fullDescription": {"text": page.split("\n\n").next().unwrap_or_default().replace('\n', " ")},
        "help": {"text": page, "markdown": page},
    })
}

pub fn render(report: &Report) -> Value {
    let mut entries = entries::all(report);
    entries.retain(|entry| entry.class.is_none() || entry.topic <= Topic::Scheduling);
    let rules: IndexSet<&str> = entries.iter().map(|entry| entry.rule.as_str()).collect();
    let result = |entry: &Entry| {
        // Code scanning drops a result that has no place.
        let file =
            entry.file.or_else(|| Some(report.chart(entry.chart)?.file.as_str())).unwrap_or(entry.chart);
        // In a message, brackets make links and braces take arguments.
        let text = entry.whole().replace("](", "\\](").replace('{', "{{").replace('}', "}}");
        let identity = Digest::of([entry.chart, &entry.title, entry.path]).short();
        json!({
            "ruleId": entry.rule,
            "ruleIndex": rules.get_index_of(&*entry.rule),
            "level": entry.severity,
            // GitHub reads only the second. An entry keeps it when its line moves.
            "partialFingerprints": {"chartproof/v1": identity, "primaryLocationLineHash": format!("{identity}:1")},
            "message": {"text": text},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": url_path(file), "uriBaseId": "%SRCROOT%"},
                "region": {"startLine": entry.line.unwrap_or(1).max(1)},
            }}],
        })
    };
    let reasons = report.incomplete.iter();
    let problems: Vec<Value> =
        reasons.map(|reason| json!({"level": "error", "message": {"text": reason}})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "chartproof",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.iter().copied().map(rule).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": problems.is_empty(), "toolExecutionNotifications": problems}],
            "results": entries.iter().map(result).collect::<Value>(),
            "properties": {"proof": report.summary.proof},
        }],
    })
}
