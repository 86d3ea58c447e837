//! Marks the findings that the baseline has too.

use anyhow::Result;

use crate::model::Finding;
use crate::template::without_chart;

/// Marks the findings that the baseline has too, asking for its findings only if there are any.
/// Each of the baseline's excuses only one, so that making a known mistake in a second place is new.
pub fn mark_preexisting(head: &mut [Finding], baseline: impl FnOnce() -> Result<Vec<Finding>>) -> Result<()> {
    let mut known = if head.is_empty() { Vec::new() } else { baseline()? };
    for finding in head {
        if let Some(position) = known.iter().position(|known| finding.recurs_as(known)) {
            known.remove(position);
            finding.preexisting = true;
        }
    }
    Ok(())
}

/// The same for workloads that may have been renamed. A finding is matched on the same workload first,
/// and then on any workload of that kind and template.
pub fn mark_preexisting_under_any_name(findings: &mut [Finding], mut known: Vec<Finding>) {
    let unnamed = |one: &Finding| {
        let resource = format!(
            "{} {}",
            one.resource.split('/').next().unwrap_or_default(),
            without_chart(&one.template)
        );
        Finding { resource, ..one.clone() }
    };
    for form in [&Finding::clone as &dyn Fn(&Finding) -> Finding, &unnamed] {
        let mut forms = Vec::from_iter(known.iter().map(form));
        for finding in findings.iter_mut().filter(|one| !one.preexisting) {
            let own = form(finding);
            if let Some(at) = forms.iter().position(|known| own.recurs_as(known)) {
                finding.preexisting = true;
                forms.remove(at);
                known.remove(at);
            }
        }
    }
}
