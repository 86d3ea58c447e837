//! Finds resources that the upgrade deletes and makes anew, where the new one is not as good as the old.

use super::upgrade::Upgrade;
use crate::checks::lifetime::{is_left_behind, is_managed};
use crate::manifest::Resource;
use crate::model::{Finding, Rule};

pub fn find<'a>(upgrade: &Upgrade<'a>) -> Vec<Finding> {
    let is_balancer = |one: &Resource| one.is("Service") && one.body["spec"]["type"] == "LoadBalancer";
    let may_matter = |one: &&'a Resource| is_managed(one) && (is_balancer(one) || !one.is_built_in());
    let removed = upgrade
        .old()
        .map(|one| &one.resource)
        .filter(may_matter)
        .filter(|old| upgrade.now_named(old).is_empty() && !is_left_behind(old));
    let added = upgrade
        .now()
        .map(|one| &one.resource)
        .filter(may_matter)
        .filter(|new| upgrade.old_named(new).is_empty());
    let added = Vec::from_iter(added);
    let judge = |old: &'a Resource| {
        let is_successor = |new: &Resource| {
            upgrade.counterparts().successor(old).is_some_and(|own| own.digest == new.digest)
        };
        let (name, harm) = if is_balancer(old) {
            let new = added.iter().find(|new| is_balancer(new) && is_successor(new))?;
            (
                new.label(),
                "its load balancer and its address go, and the new one cannot have that address while the old one holds it; keep its name",
            )
        } else {
            let takes_its_place = |new: &Resource| {
                let is_like = new.template == old.template
                    || new.kind().contains(old.kind())
                    || old.kind().contains(new.kind());
                new.name() == old.name() && is_like || is_successor(new)
            };
            let new = added
                .iter()
                .find(|new| !new.is_built_in() && new.group() != old.group() && takes_its_place(new))?;
            (
                format!("{} in the API group {}", new.label(), new.group()),
                "the upgrade needs that group's CRD, and deletes the old object with whatever its operator made for it; tell users how to move over",
            )
        };
        Some(Finding::new(Rule::ReplacedResource, format!("it becomes {name}, so {harm}")).about(old))
    };
    removed.filter_map(judge).collect()
}
