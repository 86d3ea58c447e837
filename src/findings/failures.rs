//! Makes a finding of a tool's failure.

use crate::model::{Circumstance, Finding, Rule};
use crate::tools::Failure;

pub fn failure_finding(failure: &Failure) -> Finding {
    failure_after("", None, failure)
}

/// A fault of the tool's says nothing about the chart, so no circumstance excuses it.
pub fn failure_after(lead: &str, circumstance: Option<Circumstance>, failure: &Failure) -> Finding {
    let (lead, circumstance) = if failure.is_fault() { ("", None) } else { (lead, circumstance) };
    let template =
        failure.message().split([' ', '(', '"', ':', '\n']).find(|word| word.contains("/templates/"));
    let finding = Finding::new(Rule::Render, format!("{lead}{failure}")).because(failure).given(circumstance);
    finding.in_template(template.unwrap_or_default())
}
