//! Finds moves away from a rolling update that the settings which the server filled in will block.

use super::upgrade::Upgrade;
use crate::model::{Finding, Rule, Severity};
use crate::noise::MaskedResource;
use crate::support::Pair;

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let judge = |Pair { base, head }: Pair<&MaskedResource>| {
        let (field, wanted) = match () {
            () if head.is("Deployment") => ("strategy", "Recreate"),
            () if head.is("StatefulSet") => ("updateStrategy", "OnDelete"),
            () => return None,
        };
        let (old, new) = (&base.body["spec"][field], &head.source.body["spec"][field]);
        // A StatefulSet gets them only while it names no type.
        let is_filled_in = old["rollingUpdate"].is_null()
            && (old["type"].is_null() || old["type"] == "RollingUpdate" && head.is("Deployment"));
        let (severity, who, remedy) = match head.is("Deployment") || new.get("rollingUpdate").is_some() {
            true => (
                upgrade.installer.on_the_server(),
                "helm 4, which applies on the server,",
                "tell users to upgrade with `--server-side=false`",
            ),
            false => (
                Severity::Error,
                "helm 3 and 4",
                "write `rollingUpdate: null`, and tell users of helm 4 to pass `--server-side=false`",
            ),
        };
        let message = format!(
            "the live one keeps the `rollingUpdate` that the server gave it, so {who} will refuse the move to `{wanted}`; {remedy}"
        );
        (is_filled_in && new["type"] == wanted)
            .then(|| Finding::new(Rule::Immutable, severity, message).about(head).at(format!("spec.{field}")))
    };
    upgrade.updates().filter(|_| upgrade.installer.helm.is_some()).filter_map(judge).collect()
}
