//! Finds moves away from a rolling update that the settings which the server filled in will block.

use super::upgrade::Upgrade;
use crate::checks::installer::Installer;
use crate::model::{Finding, Rule};
use crate::noise::MaskedResource;
use crate::sources::Controller;
use crate::support::Pair;

/// Each kind with the field for its strategy, and the type that takes no `rollingUpdate`.
const KINDS: [(&str, &str, &str); 2] =
    [("Deployment", "strategy", "Recreate"), ("StatefulSet", "updateStrategy", "OnDelete")];

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let Installer { helm, delivery, .. } = upgrade.installer;
    if helm.is_none() && delivery.by == Controller::None {
        return Vec::new();
    }
    let judge = |Pair { base, head }: Pair<&MaskedResource>| {
        let (kind, field, wanted) = KINDS.into_iter().find(|(kind, ..)| head.is(kind))?;
        let (old, new) = (&base.body["spec"][field], &head.source.body["spec"][field]);
        // A StatefulSet gets them only while it names no type.
        let is_defaulted = old["type"].is_null() || (old["type"] == "RollingUpdate" && kind == "Deployment");
        if !is_defaulted || !old["rollingUpdate"].is_null() || new["type"] != wanted {
            return None;
        }
        // A patch clears a Deployment's by itself, and a StatefulSet's when it is told to.
        let patch_clears_it = kind == "Deployment" || new.get("rollingUpdate").is_some();
        let (circumstance, who, remedy) = if helm.is_none() {
            let is_applied = delivery.applies_on_server || head.has_sync_option(&["ServerSideApply=true"]);
            if patch_clears_it && !is_applied || head.has_sync_option(&["Replace=true"]) {
                return None;
            }
            (
                None,
                "the API server",
                "spell out its `rollingUpdate` in an earlier change, or patch the live one",
            )
        } else if patch_clears_it {
            (
                upgrade.installer.on_the_server(),
                "helm 4, which applies on the server,",
                "tell users to upgrade with `--server-side=false`",
            )
        } else {
            (
                None,
                "helm 3 and 4",
                "write `rollingUpdate: null`, and tell users of helm 4 to pass `--server-side=false`",
            )
        };
        let message = format!(
            "the live one keeps the `rollingUpdate` that the server gave it, \
             so {who} will refuse the move to `{wanted}`; {remedy}"
        );
        let finding = Finding::new(Rule::Immutable, message).given(circumstance);
        Some(finding.about(head).at(format!("spec.{field}")))
    };
    upgrade.updates().filter_map(judge).collect()
}
