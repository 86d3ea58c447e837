//! What is lost, and what is not, where a release is removed or installed anew.

use std::collections::HashSet;

use crate::checks::lifetime::is_managed;
use crate::checks::stored_data::lost_with;
use crate::findings::Results;
use crate::model::{Circumstance, Finding, Rule};
use crate::render::RenderedGroup;
use crate::sources::{Controller, Ending};
use crate::targets::{Releases, Target};

pub fn revise(results: &mut Results, groups: &[RenderedGroup], target: &Target, releases: &Releases) {
    let Some(base) = &releases.base else { return };
    let findings = &mut results.report.findings;
    match &base.delivery.ending {
        Ending::Updated | Ending::Deleted => {}
        Ending::Abandoned => {
            for finding in findings.iter_mut().filter(|one| one.rule == Rule::DataLoss) {
                finding.circumstances.push(Circumstance::Tolerable);
                finding.message = "its release is removed but not uninstalled, \
                                   so it stays behind with its data, and nothing manages it"
                    .into();
            }
        }
        Ending::Reinstalled(cause) => {
            // Flux leaves what a Kustomization has lost to another, if that other comes first.
            let is_a_race = base.delivery.by == Controller::Flux;
            let (circumstance, verb) =
                if is_a_race { (Some(Circumstance::Uncertain), "may be") } else { (None, "is") };
            findings.retain(|one| is_a_race || one.rule != Rule::Immutable);
            let said = HashSet::<_>::from_iter(
                findings.iter().filter(|one| one.rule == Rule::DataLoss).map(|one| one.resource.clone()),
            );
            let message =
                format!("{cause}, so all that it deploys {verb} deleted and made anew, and its pods stop");
            let cells = Vec::from_iter(target.cells.iter().map(|cell| cell.id.clone()));
            results.add([Finding::new(Rule::NotApplied, message)], &cells);
            for (group, compared) in groups.iter().filter_map(|group| Some((group, group.compared()?))) {
                let all = compared
                    .install
                    .base
                    .all()
                    .filter(|one| !said.contains(&one.label()) && is_managed(one) && !one.is_kept);
                let lost = all.filter_map(|one| {
                    let message = format!(
                        "{cause}, so it {verb} deleted with {} before the release is installed anew; \
                         undo that, or mark it to be kept first",
                        lost_with(one)?
                    );
                    let finding = Finding::new(Rule::DataLoss, message).because("reinstalled");
                    Some(finding.given(circumstance).about(one))
                });
                results.add(lost, &group.cells.ids());
            }
        }
    }
}
