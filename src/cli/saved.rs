//! Reads a saved JSON report.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::model::{Detail, Refused, Report, Rule, SCHEMA};
use crate::support::{decode, read_limited, read_text};

pub fn read(file: &Path) -> Result<Report> {
    let text =
        if file == Path::new("-") { decode(read_limited(std::io::stdin())?)? } else { read_text(file)? };
    let not_a_report = || format!("{} is not a JSON report of chartproof's", file.display());
    let value: Value = serde_json::from_str(&text).with_context(not_a_report)?;
    let schema = value["schema"]
        .as_u64()
        .context("it has no `schema` that is a whole number")
        .with_context(not_a_report)?;
    ensure!(
        schema <= SCHEMA.into(),
        "{} has schema {schema}, and this chartproof reads up to {SCHEMA}; upgrade it",
        file.display()
    );
    let mut report: Report = serde_json::from_value(value).with_context(not_a_report)?;
    // Reports from before the field `refuses` say it only in words.
    for finding in report.findings.iter_mut().filter(|finding| finding.rule == Rule::Render) {
        let is_said = |refused: &Refused| finding.message.starts_with(refused.lead());
        finding.refuses =
            finding.refuses.or([Refused::OldValues, Refused::Upgrade].into_iter().find(is_said));
    }
    // So do those from before the field `detail`.
    for finding in report.findings.iter_mut().filter(|finding| finding.detail.is_none()) {
        finding.detail = match finding.rule {
            Rule::IgnoredValue if finding.message.contains("had an effect") => Some(Detail::HadEffect),
            Rule::UncoveredTemplate if finding.message.contains("pod template") => Some(Detail::MakesPods),
            _ => None,
        };
    }
    Ok(report)
}
