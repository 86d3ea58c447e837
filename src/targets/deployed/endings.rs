//! Works out what the controller does with what the baseline has deployed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::pairs::Paired;
use crate::gitops::{ChartPlace, Deployment, Id};
use crate::sources::{Controller, Ending, Treatment};

/// What has been removed or renamed so far, from the roots down.
#[derive(Default)]
pub struct Endings {
    gone: HashMap<(String, Id), Arc<Deployment>>,
    /// Those that deploy something on the head.
    parents: HashSet<(String, Id)>,
}

impl Endings {
    /// Marks the pairs of one level.
    pub fn settle(&mut self, pairs: &mut [Paired]) {
        let heads = pairs.iter().filter_map(|pair| pair.head.as_ref());
        self.parents.extend(
            heads
                .clone()
                .filter_map(|one| Some((one.origin.cluster.clone(), whole(one.origin.above.last()?)))),
        );
        let staying = HashSet::<_>::from_iter(heads.map(|one| object_of(one)));
        for pair in pairs.iter() {
            let is_gone = |base: &&Arc<Deployment>| match &pair.head {
                Some(head) => is_renamed(base, head),
                None => !staying.contains(&object_of(base)),
            };
            self.gone.extend(pair.base.iter().filter(is_gone).map(|one| (object_of(one), Arc::clone(one))));
        }
        for pair in pairs {
            let Some(base) = &mut pair.base else { continue };
            let ending = self.of(base, pair.head.as_deref());
            if ending != Ending::Updated {
                Arc::make_mut(base).delivery.ending = ending;
            }
            let Some(head) = &mut pair.head else { continue };
            if let Some(problem) = not_comparable(base, head) {
                Arc::make_mut(head).problem.get_or_insert(problem.into());
            }
            if differ(&base.namespace, &head.namespace) {
                let own = base.namespace.clone();
                Arc::make_mut(base).delivery.namespace.get_or_insert(own);
            }
        }
    }

    fn of(&self, base: &Deployment, head: Option<&Deployment>) -> Ending {
        let is_gone = self.gone.contains_key(&object_of(base)) && !base.id.kind.is_empty();
        match head {
            None if is_gone && self.takes_all_along(base) => Ending::Deleted,
            None if is_gone => Ending::Abandoned,
            Some(head) if is_gone && self.takes_all_along(base) => {
                Ending::Reinstalled(format!("{} becomes {}", base.id, head.id))
            }
            Some(head) if !is_gone => new_target(base, head)
                .map_or(Ending::Updated, |what| Ending::Reinstalled(format!("its {what} changes"))),
            _ => Ending::Updated,
        }
    }

    /// Whether its object is deleted from the cluster, and what that deployed with it.
    fn takes_all_along(&self, one: &Deployment) -> bool {
        let parent = one.origin.above.last().map(|id| (one.origin.cluster.clone(), whole(id)));
        let is_of_a_set = parent.as_ref().is_some_and(|(_, id)| id.kind == "ApplicationSet");
        // A set reads no mark on its Applications.
        let is_spared = |treatment| {
            one.definition
                .as_ref()
                .filter(|_| !is_of_a_set)
                .is_some_and(|own| one.origin.by.gives_if_unknown(own, treatment))
        };
        let is_deleted = match parent.as_ref().and_then(|parent| self.gone.get(parent)) {
            Some(parent) if !parent.id.kind.is_empty() => {
                self.takes_all_along(parent) && !is_spared(Treatment::NotDeleted)
            }
            _ if is_of_a_set && parent.is_some_and(|set| !self.parents.contains(&set)) => {
                !one.origin.outlasts_its_set
            }
            _ => !one.origin.is_never_pruned && !is_spared(Treatment::NotPruned),
        };
        is_deleted && one.cleans_up
    }
}

/// The sources of an Application are one object.
fn object_of(one: &Deployment) -> (String, Id) {
    (one.origin.cluster.clone(), whole(&one.id))
}

fn whole(id: &Id) -> Id {
    Id { part: String::new(), ..id.clone() }
}

/// An empty name is one that only the cluster knows.
fn differ(old: &str, new: &str) -> bool {
    old != new && !old.is_empty() && !new.is_empty()
}

fn is_renamed(base: &Deployment, head: &Deployment) -> bool {
    base.id.kind == head.id.kind
        && (base.id.name != head.id.name || differ(&base.id.namespace, &head.id.namespace))
}

/// What makes Flux uninstall a release before it installs the head's.
fn new_target(base: &Deployment, head: &Deployment) -> Option<&'static str> {
    let (old, new) = (base.chart()?, head.chart()?);
    let name = |place: &Option<ChartPlace>| match place.as_ref()? {
        ChartPlace::Published(wanted) => Some(wanted.name.clone()),
        ChartPlace::Folder(tree, folder) => {
            tree.yaml(&folder.join("Chart.yaml")).ok()?["name"].as_str().map(str::to_owned)
        }
    };
    let chart_is_another = name(&old.place).zip(name(&new.place)).is_some_and(|(old, new)| old != new);
    let causes = [
        (base.release != head.release, "release name"),
        (differ(&base.namespace, &head.namespace), "target namespace"),
        (differ(&old.storage_namespace, &new.storage_namespace), "storage namespace"),
        (chart_is_another && !new.survives_another_chart, "chart's name"),
    ];
    let is_flux = [base, head].iter().all(|one| one.delivery.by == Controller::FluxHelm);
    causes.into_iter().find(|(holds, _)| *holds && is_flux).map(|(_, what)| what)
}

fn not_comparable(base: &Deployment, head: &Deployment) -> Option<&'static str> {
    if base.branch != head.branch {
        return Some("it now follows another branch, whose files are not here");
    }
    (base.destination != head.destination)
        .then_some("it now goes to another cluster, which has neither the old one's nodes nor its data")
}
