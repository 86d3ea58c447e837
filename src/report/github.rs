//! Annotations for GitHub Actions, as workflow commands.

use super::topics::Topic;
use super::{entries, headline, safe};
use crate::model::{Report, Severity, Verdict};

fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

pub fn render(report: &Report) -> String {
    let level = if report.verdict == Verdict::Pass { "notice" } else { "error" };
    let mut lines = vec![format!("{}: {}", headline::verdict(report), headline::text(report))];
    lines.extend_from_slice(&report.incomplete);
    let mut out = format!("::{level} title=chartproof::{}\n", message(&safe::tame(&lines.join("\n"))));
    // GitHub shows only ten of each level, so harmless changes are left to the summary.
    let entries = entries::all(report).into_iter();
    for entry in entries.filter(|one| one.severity != Severity::Note || one.topic <= Topic::Scheduling) {
        let level = match entry.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let file = entry.file.map(|file| format!("file={},", property(&safe::tame(file))));
        let place = file.into_iter().chain(entry.line.map(|line| format!("line={line},")));
        let (title, text) = (property(&entry.title), message(&entry.whole()));
        out += &format!("::{level} {}title={title}::{text}\n", place.collect::<String>());
    }
    out
}
