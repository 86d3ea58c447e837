//! Says what the proofs rest on.

use crate::model::{Assumed, Assumption, Report};
use crate::support::some_of;

/// How many paths of an assumption the short form names.
const NAMED: usize = 2;

/// The words before what it is about, in the short form and in the long one.
fn wording(assumption: Assumption) -> [&'static str; 2] {
    match assumption {
        Assumption::Renders => {
            ["both sides render", "Both sides render, for the same release, cluster and answers to lookup"]
        }
        Assumption::Unset => {
            ["nobody has set", "Nobody has set these values, which the baseline never reads:"]
        }
        Assumption::Plain => [
            "plain contents in",
            "These values, printed without quoting, hold one plain line, a list or a map:",
        ],
        Assumption::Valid => ["valid contents in", "These values hold what their fields take:"],
        Assumption::Templates => [
            "no template that uses the change in",
            "Templates in these values stay within their own text, write no map, and use nothing that changed:",
        ],
        Assumption::Unselected => [
            "no user's rule selects",
            "No rule in a user's values, or outside the release, selects on these:",
        ],
        Assumption::Open => [
            "no scheduling key in",
            "These values hold no queue key, device claim or other scheduling field:",
        ],
        Assumption::NotEmptied => {
            ["some default key stays in", "Nobody removes all the default keys of these maps:"]
        }
        Assumption::Renamed => [
            "no other workload's name is taken in",
            "The renamed workloads of these files take no other's name:",
        ],
        Assumption::Version => ["Kubernetes is at least", "Kubernetes is at least at version"],
        Assumption::Omitted => [
            "nothing is defined or written by",
            "These dependencies, which were omitted, define and write nothing:",
        ],
        Assumption::PostRenderer => {
            ["no pod is placed by", "This post-renderer makes no scheduling field from another field:"]
        }
    }
}

/// One line for all, or `in_full` one for each.
pub fn lines(report: &Report, in_full: bool) -> Vec<String> {
    let all = Assumed::joined(report.proofs.iter().flat_map(|proof| &proof.assumptions));
    let line = |Assumed { name, about }: &Assumed| {
        let about = if in_full { about.join(", ") } else { some_of(about, NAMED) };
        format!("{} {about}", wording(*name)[usize::from(in_full)]).trim_end().to_owned()
    };
    let lines = Vec::from_iter(all.iter().map(line));
    if in_full || lines.is_empty() { lines } else { vec![lines.join("; ")] }
}
