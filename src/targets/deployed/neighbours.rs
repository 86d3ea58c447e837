//! Finds what a changed deployment does to the others of its cluster, by taking an object away or by bringing one.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::levels::{Follower, Found};
use super::pairs::latest;
use crate::gitops::{Certainty, Deployment, Requirement};
use crate::manifest::references::{Object, Referent, provided, references};
use crate::manifest::{Lenient, Resource};
use crate::model::Rule;
use crate::sources::{Controller, Ending, Treatment};
use crate::support::Pair;

/// The kinds that others refer to. A Service is not among them, since its removal need not break them.
const NEEDED: [&str; 6] =
    ["ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim", "Role", "ClusterRole"];
/// Many deployments have one of these on purpose.
const SHARED: [&str; 2] = ["Namespace", "CustomResourceDefinition"];

/// What one side of a deployment renders.
struct Rendered {
    resources: Vec<Arc<Resource>>,
    namespace: String,
}

impl Rendered {
    fn objects(&self) -> impl Iterator<Item = (Object<'_>, &Resource)> {
        let lasting = self.resources.iter().filter(|one| !one.is_hook());
        lasting
            .flat_map(|one| provided(one, one.namespace(&self.namespace)).map(move |object| (object, &**one)))
    }

    /// Those that the other side lacks.
    fn beyond<'a>(&'a self, other: &Self) -> Vec<(Object<'a>, &'a Resource)> {
        let others = HashSet::<_>::from_iter(other.objects().map(|(object, _)| object));
        self.objects().filter(|(object, _)| !others.contains(object)).collect()
    }
}

/// Fills in the `harms` and `moved_away` of each changed deployment.
pub fn settle(follower: &Follower, all: &mut [Found]) -> Result<()> {
    let changed = all
        .par_iter()
        .enumerate()
        .filter(|(_, found)| found.has_changed && found.is_compared && !found.fails);
    let rendered = |(at, found)| Ok(renders(follower, found)?.map(|sides| (at, sides)));
    let changed: Vec<_> = changed.map(rendered).filter_map(Result::transpose).collect::<Result<_>>()?;
    let notes = changed
        .par_iter()
        .map(|(at, sides)| Ok((*at, notes(follower, all, *at, sides)?)))
        .collect::<Result<Vec<_>>>()?;
    for (at, (harms, moved_away)) in notes {
        let Pair { base, head } = &mut all[at].pair;
        if let Some(own) =
            head.as_mut().or(base.as_mut()).filter(|_| !harms.is_empty() || !moved_away.is_empty())
        {
            let own = Arc::make_mut(own);
            (own.harms, own.moved_away) = (harms, moved_away);
        }
    }
    Ok(())
}

/// `None` unless both sides render.
fn renders(follower: &Follower, found: &Found) -> Result<Option<Pair<Rendered>>> {
    let (target, releases) = follower.load(found, String::new())?;
    let sides = releases.both().try_map(|release| {
        let render = (follower.render)(release, &target.cells[0].version)?.ok();
        let namespace = release.delivery.namespace.as_ref().unwrap_or(&release.namespace).clone();
        anyhow::Ok(
            render.map(|render| Rendered { resources: render.resources().cloned().collect(), namespace }),
        )
    })?;
    Ok(sides.base.zip(sides.head).map(|(base, head)| Pair { base, head }))
}

/// Its harms, and what has moved away from it.
fn notes(
    follower: &Follower,
    all: &[Found],
    at: usize,
    sides: &Pair<Rendered>,
) -> Result<(Vec<Requirement>, Vec<String>)> {
    let own = latest(&all[at].pair);
    let deletes = all[at].pair.base.as_ref().is_some_and(|base| base.delivery.ending != Ending::Abandoned)
        && own.delivery.deletes();
    let mut gone = sides.base.beyond(&sides.head);
    gone.retain(|(object, _)| NEEDED.contains(&object.kind));
    let mut arrived = sides.head.beyond(&sides.base);
    arrived.retain(|(object, resource)| object.kind == resource.kind() && !SHARED.contains(&object.kind));
    let is_concerned = |(other, found): &(usize, &Found)| {
        let Some(theirs) =
            found.pair.head.as_ref().filter(|theirs| *other != at && sharing(own, theirs).is_some())
        else {
            return false;
        };
        found.cells.iter().any(|cell| all[at].cells.iter().any(|own| own.id == cell.id))
            && (gone.iter().any(|(object, _)| may_have(follower, theirs, object, false))
                || arrived.iter().any(|(object, _)| may_have(follower, theirs, object, true)))
    };
    let mut neighbours = Vec::new();
    for (_, found) in all.iter().enumerate().filter(is_concerned) {
        neighbours.extend(renders(follower, found)?.map(|sides| (found, sides)));
    }
    let mut owners = HashMap::new();
    for (found, sides) in &neighbours {
        owners.extend(sides.head.objects().map(|(object, resource)| (object, (*found, resource))));
    }
    let (moved, gone): (Vec<_>, Vec<_>) =
        gone.into_iter().partition(|(object, _)| owners.contains_key(object));
    let harm = |rule, theirs: &Deployment, message| Requirement {
        rule,
        message,
        is_met: false,
        certainty: sharing(own, theirs).unwrap_or(Certainty::Likely),
    };
    let mut harms = Vec::new();
    for (object, resource) in &arrived {
        let is_at_odds = |(found, theirs): &&(&Found, &Resource)| {
            // Of two that both bring it, one says so.
            let is_said_there = found.has_changed
                && latest(&found.pair).id < own.id
                && neighbours.iter().any(|(one, sides)| {
                    std::ptr::eq(*one, *found) && sides.base.objects().all(|(old, _)| old != *object)
                });
            theirs.group() == resource.group() && !is_said_there && contents(theirs).ne(contents(resource))
        };
        if let Some((found, _)) = owners.get(object).filter(is_at_odds) {
            let theirs = latest(&found.pair);
            let message = format!(
                "{} has {} too, so the two will undo each other's work; leave it to one",
                theirs.id,
                resource.label()
            );
            harms.push(harm(Rule::Ownership, theirs, message));
        }
    }
    let is_deleted = |resource: &Resource| deletes && !own.delivery.by.gives(resource, Treatment::NotPruned);
    for (object, _) in gone.iter().filter(|(_, resource)| is_deleted(resource)) {
        let user = neighbours.iter().find_map(|(found, Pair { head, .. })| {
            let needs_it = |one: &&Arc<Resource>| {
                references(one, one.namespace(&head.namespace)).iter().any(
                    |reference| matches!(reference.target, Referent::Object(wanted, _) if wanted == *object),
                )
            };
            Some((latest(&found.pair), head.resources.iter().find(needs_it)?))
        });
        if let Some((theirs, user)) = user {
            let message = format!(
                "it no longer has {}/{}, which {} of {} needs; keep that, or mend the reference",
                object.kind,
                object.name,
                user.label(),
                theirs.id
            );
            harms.push(harm(Rule::BrokenReference, theirs, message));
        }
    }
    Ok((harms, moved.iter().map(|(object, _)| format!("{}/{}", object.kind, object.name)).collect()))
}

fn contents(resource: &Resource) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    resource.body.entries().filter(|(key, _)| !["metadata", "apiVersion"].contains(&key.as_str()))
}

/// How sure it is that the two go to one cluster. Applications that nothing deploys probably do, if they lie side by side.
fn sharing(a: &Deployment, b: &Deployment) -> Option<Certainty> {
    let folder = |one: &Deployment| {
        (one.delivery.by == Controller::ArgoCd)
            .then(|| Path::new(&one.origin.cluster).parent().map(Path::to_owned))
    };
    match a.origin.cluster == b.origin.cluster {
        _ if a.destination != b.destination || a.id.is_like(&b.id) => None,
        true => Some(Certainty::Sure),
        false => (folder(a).is_some() && folder(a) == folder(b)).then_some(Certainty::Likely),
    }
}

/// Rendering every deployment would take too long, so its files must name the object, and to `define` it also its kind.
fn may_have(follower: &Follower, deployment: &Deployment, object: &Object, defines: bool) -> bool {
    let has_word = |text: &str, word: &str| {
        let is_part = |c: char| c.is_alphanumeric() || "-./".contains(c);
        text.match_indices(word)
            .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
    };
    let is_chart_there =
        deployment.is_chart() && (deployment.namespace == object.namespace || object.namespace.is_empty());
    let has_it = |text: &str| {
        has_word(text, object.name)
            && (!defines || deployment.is_chart() || text.contains(object.kind) || text.contains("Generator"))
    };
    is_chart_there && object.name.starts_with(&deployment.release)
        || (is_chart_there || !deployment.is_chart()) && follower.any_text(deployment, &has_it)
}
