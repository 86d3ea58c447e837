//! Lets a workload that moves from one folder's deployment to another's be compared with its old self.

use std::collections::HashMap;
use std::sync::Arc;

use super::pairs::latest;
use crate::manifest::{Chunk, Render, Resource};
use crate::sources::{Content, Release};
use crate::targets::releases::Releases;
use crate::targets::target::Target;

/// The cluster, and what the API server knows the workload by.
type Key = [String; 5];

/// Hands each such workload's baseline over to the target that now has it.
pub fn hand_over(targets: &mut [(Target, Releases)]) {
    let only_in = |target: &Target, own: &Release, other: &Release| {
        let others = workloads(target, other);
        let mut found = workloads(target, own);
        found.retain(|key, _| !others.contains_key(key));
        found
    };
    let mut left = HashMap::new();
    let mut moves = Vec::new();
    let compared = || {
        targets
            .iter()
            .enumerate()
            .filter_map(|(at, (target, sides))| Some((at, target, sides.base.as_ref()?, &sides.head)))
    };
    for (at, target, base, head) in compared() {
        left.extend(only_in(target, base, head).into_iter().map(|(key, chunk)| (key, (at, chunk))));
    }
    for (to, target, base, head) in compared().filter(|(_, _, base, _)| plain(base).is_some()) {
        moves.extend(only_in(target, head, base).keys().filter_map(|key| Some((to, left.remove(key)?))));
    }
    moves.sort_by_key(|(to, (_, chunk))| (*to, chunk.digest));
    for (to, (from, chunk)) in moves {
        edit_baseline(&mut targets[from].1, |render| render.chunks.retain(|own| own.digest != chunk.digest));
        edit_baseline(&mut targets[to].1, |render| render.chunks.push(Arc::clone(&chunk)));
    }
}

/// Its manifests, if they are at hand and do not vary.
fn plain(release: &Release) -> Option<&Render> {
    match &release.content {
        Content::Rendered { renders, .. } if renders.len() == 1 => Some(&renders[0]),
        _ => None,
    }
}

fn workloads(target: &Target, release: &Release) -> HashMap<Key, Arc<Chunk>> {
    let own = latest(&target.deployments);
    let key = |one: &Resource| {
        [&own.origin.cluster, &own.destination, one.namespace(&release.namespace), one.kind(), one.name()]
            .map(str::to_owned)
    };
    let keyed = |chunk: &Arc<Chunk>| match &chunk.resources[..] {
        [one] if !one.pod_templates().is_empty() => Some((key(one), Arc::clone(chunk))),
        _ => None,
    };
    plain(release).into_iter().flat_map(|render| &render.chunks).filter_map(keyed).collect()
}

fn edit_baseline(releases: &mut Releases, edit: impl FnOnce(&mut Render)) {
    if let Some(base) = &mut releases.base
        && let Some(mut render) = plain(base).cloned()
    {
        edit(&mut render);
        Arc::make_mut(base).content = Content::rendered(render);
    }
}
