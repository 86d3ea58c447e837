//! Divides a run among shards.

use anyhow::Result;

use crate::config::{Settings, ShardOption};
use crate::model::Shard;
use crate::render::Plan;
use crate::support::Digest;

/// Deals whole groups out to the shards, and deselects those of the others. Every shard must
/// reach the same deal, so it depends on nothing but the plans.
pub fn deal(plans: &mut [Plan], shard: ShardOption, settings: &Settings) -> Result<Shard> {
    let mut parts = vec![shard.count.to_string(), settings.command.name().to_owned()];
    parts.extend(settings.flags_to_repeat.iter().cloned());
    let mut groups = Vec::new();
    for (index, plan) in plans.iter().enumerate() {
        let target = &plan.target;
        let contents = plan.releases.each().map(|release| release.content.digest());
        let digests = contents.chain([target.inputs(&target.tree)?]);
        parts.extend(digests.map(|digest| digest.to_string()).chain([target.name.clone()]));
        let commits = [target.tree.head_commit()?, target.before.commit().map(str::to_owned)];
        parts.extend(commits.map(Option::unwrap_or_default));
        for (position, group) in plan.groups.iter().enumerate().filter(|(_, group)| group.is_selected()) {
            parts.extend(group.ids());
            parts.push(group.first().head.input.values.digest().to_string());
            groups.push((index, position, group.selected().count()));
        }
    }
    // Renders cost the most, and cells after them.
    groups.sort_by_key(|(.., cells)| std::cmp::Reverse(*cells));
    let mut loads = vec![(0, 0); shard.count.min(groups.len())];
    let mut owners = vec![None; plans.len()];
    for (index, position, cells) in groups {
        let Some((owner, load)) = loads.iter_mut().enumerate().min_by_key(|(_, load)| **load) else { break };
        *load = (load.0 + 1, load.1 + cells);
        let is_ours = owner + 1 == shard.index;
        owners[index].get_or_insert(is_ours);
        plans[index].groups[position].cells.iter_mut().for_each(|planned| planned.selected &= is_ours);
    }
    // What concerns a chart as a whole, such as the search, goes with its largest group.
    for (plan, is_ours) in plans.iter_mut().zip(owners) {
        plan.checks_whole_chart = is_ours == Some(true);
    }
    Ok(Shard { index: shard.index, count: shard.count, plan: Digest::of(parts).short() })
}
