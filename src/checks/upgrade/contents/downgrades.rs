//! Finds versions that go down.

use std::sync::Arc;

use super::kept_containers;
use crate::manifest::{Lenient, Resource, image};
use crate::model::{Finding, Rule};
use crate::noise::MaskedResource;
use crate::render::Request;
use crate::support::Pair;

/// One finding for each step down, however many containers take it. Each pair comes with the head's resource as it is reported.
pub fn find(pairs: &[(Pair<&Resource>, &Arc<MaskedResource>)], requests: &Pair<Request>) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut add = |what: &str, old: &str, new: &str, place: &dyn Fn(Finding) -> Finding| {
        let [old, new] = [old, new].map(|tag| tag.split('@').next().unwrap_or(tag));
        let step = [old, new].map(|tag| tag.trim_start_matches('v')).join(" ");
        if image::goes_back(old, new) && findings.iter().all(|known| known.cause != step) {
            let message = format!("{what} goes down from {old} to {new}; check that this is meant");
            findings.push(place(Finding::new(Rule::Downgrade, message).because(step)));
        }
    };
    for (sides, head) in pairs {
        for (path, containers) in kept_containers(*sides) {
            let Pair { base: (repository, old), head: (other, new) } =
                containers.map(|one| image::parts(one["image"].text()));
            // An image may move to another registry.
            if repository.rsplit('/').next() == other.rsplit('/').next() {
                add(&format!("the image {other}"), old, new, &|finding| {
                    finding.about(head).at(path.join("image"))
                });
            }
        }
    }
    if let Some((base, head)) = requests.base.chart().zip(requests.head.chart()) {
        let [old, new] = [base, head].map(|chart| chart.parts[0].metadata["appVersion"].printed());
        add("`appVersion`", &old, &new, &|finding| {
            finding.in_template(&format!("{}/Chart.yaml", head.parts[0].prefix))
        });
    }
    findings
}
