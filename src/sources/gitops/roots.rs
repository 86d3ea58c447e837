//! Finds where a repository's clusters start, and walks each.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::deployment::{Deployment, What};
use super::object::{Id, Kind, Object, Origin, looks_like_manifests};
use super::side::Side;
use super::{argo, cluster, flux, helmfile};
use crate::config::Files;
use crate::manifest::{Lenient, is_set};
use crate::sources::bundle::{Bundle, MARKERS, Overlay};
use crate::sources::{Loader, Tree};
use crate::support::slashed;

/// What lies in such a folder is not deployed, unless something that is deployed names it.
#[rustfmt::skip]
const NOT_DEPLOYED: [&str; 14] = [
    "test", "tests", "testdata", "e2e", "fixtures", "example", "examples", "sample", "samples", "doc", "docs", "hack",
    "archive", "templates",
];

/// Those that may also be the name of a cluster or of an application.
const AMBIGUOUS: [&str; 4] = ["test", "e2e", "doc", "docs"];

#[derive(Default)]
pub struct Clusters {
    pub(super) deployments: Vec<Arc<Deployment>>,
    /// Files with releases that no root leads to.
    pub(super) unreached: BTreeSet<PathBuf>,
}

/// How many files in and below the folder define something for Flux, Argo CD or helmfile to deploy.
pub fn count_definitions(loader: &Loader, tree: &Arc<Tree>, folder: &Path) -> Result<usize> {
    let variables = BTreeMap::new();
    let side = Side::new(loader, tree, folder, &variables)?;
    let with_charts = side.index.with_charts.iter().filter(|file| folder_aside(file, &side).is_none());
    let files = holders(&side).0.into_keys().chain(with_charts).filter(|file| file.starts_with(folder));
    Ok(files.count() + usize::from(helmfile::in_folder(tree, folder).is_some()))
}

/// Only one thread may ask at a time: the walk uses the others, which must not wait for it.
pub fn clusters(side: &Side) -> Result<Arc<Clusters>> {
    let key = ((side.root.clone(), side.tree.commit.clone()), side.variables.clone());
    side.loader.clusters.try_get(key, || find(side).map(Arc::new))
}

type Holders<'a> = BTreeMap<&'a PathBuf, Vec<(Kind, &'a Object)>>;

/// The files that have releases: those that may be deployed, and those that lie aside.
fn holders<'a>(side: &'a Side) -> (Holders<'a>, Holders<'a>) {
    // A typing mistake must not pass for a removal.
    let mut all = Holders::from_iter(side.index.unreadable.iter().map(|file| (file, Vec::new())));
    for (file, object) in &side.index.objects {
        // A patch has no source.
        let is_whole = ["sourceRef", "chartRef", "source", "sources", "generators"]
            .iter()
            .any(|key| is_set(&object.spec()[key]))
            || is_set(&object.spec()["chart"]["spec"]["sourceRef"]);
        if let Some(kind) = Kind::of(&object.resource).filter(|_| is_whole) {
            all.entry(file).or_default().push((kind, object));
        }
    }
    let plain = Vec::from_iter(all.keys().copied().filter(|file| folder_aside(file, side).is_none()));
    let is_one_of_several = |folder: &Path| {
        let parent = folder.parent().filter(|parent| *parent != side.root);
        AMBIGUOUS.iter().any(|name| folder.ends_with(name))
            && parent.is_some_and(|parent| plain.iter().any(|file| file.starts_with(parent)))
    };
    all.into_iter().partition(|(file, objects)| {
        let deploys_itself = || {
            objects
                .iter()
                .flat_map(|(kind, one)| folders_of(*kind, one, side))
                .any(|own| own != side.root && file.starts_with(own))
        };
        folder_aside(file, side)
            .is_none_or(|folder| is_one_of_several(folder) || folder.ends_with("test") && deploys_itself())
    })
}

/// The outermost folder above the file that is hidden, or named as one that is not deployed.
fn folder_aside<'a>(file: &'a Path, side: &Side) -> Option<&'a Path> {
    let folders = file.ancestors().skip(1).take_while(|folder| *folder != side.root);
    let is_aside = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with('.') || NOT_DEPLOYED.contains(&&*name)
    };
    folders.filter(is_aside).last()
}

/// The folders of this repository that an object deploys, as it is written.
fn folders_of(kind: Kind, object: &Object, side: &Side) -> Vec<PathBuf> {
    let spec = object.spec();
    let sources = match kind {
        Kind::Kustomization => {
            let is_it = |one: &&Object| {
                spec["sourceRef"]["kind"] == one.resource.kind()
                    && spec["sourceRef"]["name"] == one.resource.name()
            };
            vec![(
                flux::git_source(
                    &spec["sourceRef"],
                    side.index.objects.iter().map(|(_, one)| one).find(is_it),
                ),
                spec["path"].text(),
            )]
        }
        _ => {
            let all = spec["sources"].items().iter().chain([&spec["source"]]);
            all.filter_map(|one| {
                Some((argo::git_source(&one["repoURL"], &one["targetRevision"], side), one["path"].as_str()?))
            })
            .collect()
        }
    };
    sources
        .iter()
        .filter(|(source, path)| side.files(source, path).is_ok())
        .filter_map(|(_, path)| side.path(&side.root, path).ok())
        .collect()
}

fn find(side: &Side) -> Result<Clusters> {
    let (holders, aside) = holders(side);
    let deployed: BTreeMap<&PathBuf, Vec<PathBuf>> = holders
        .iter()
        .map(|(file, objects)| {
            (*file, objects.iter().flat_map(|(kind, one)| folders_of(*kind, one, side)).collect())
        })
        .collect();
    let own_folder = |file: &PathBuf| deployed[file].iter().find(|folder| file.starts_with(folder));
    let has_kustomization =
        |file: &PathBuf| holders[file].iter().any(|(kind, _)| *kind == Kind::Kustomization);
    let has_bootstrap = holders.keys().any(|file| has_kustomization(file) && own_folder(file).is_some());
    // Those that deploy themselves come first, and then those that no other's folder has.
    let is_below_another = |file: &PathBuf| {
        deployed
            .iter()
            .any(|(other, folders)| *other != file && folders.iter().any(|folder| file.starts_with(folder)))
    };
    let mut candidates = Vec::from_iter(holders.keys().copied());
    candidates.sort_by_cached_key(|file| {
        (own_folder(file).is_none(), is_below_another(file), deployed[file].is_empty(), file.iter().count())
    });

    let (mut found, mut reached, all) = (Clusters::default(), BTreeSet::new(), OnceCell::new());
    let including = |file: &PathBuf| {
        all.get_or_init(|| kustomizations(side))
            .iter()
            .filter(|(bundle, _)| bundle.files.contains_key(file))
            .cloned()
            .collect::<Vec<_>>()
    };
    for file in candidates {
        if reached.contains(file) {
            continue;
        }
        let are_all = |kinds: &[Kind]| holders[file].iter().all(|(kind, _)| kinds.contains(kind));
        let is_left_out = has_bootstrap && are_all(&[Kind::HelmRelease])
            || is_below_another(file) && are_all(&[Kind::HelmRelease, Kind::Kustomization]);
        let before = found.deployments.len();
        if let Some(folder) = own_folder(file).filter(|_| has_kustomization(file)) {
            let written = side.index.objects.iter().filter(|(other, _)| other == file).map(|(_, one)| one);
            let in_cluster = |one: &Object| Object {
                origin: Arc::new(Origin { cluster: name_of(folder, side), ..Origin::clone(&one.origin) }),
                ..one.clone()
            };
            found.deployments.extend(cluster::walk(side, written.map(in_cluster).collect(), true));
        } else if !is_left_out {
            let tops = including(file).into_iter().filter(|(_, is_top)| *is_top).map(|(bundle, _)| bundle);
            let mut tops = Vec::from_iter(tops);
            // The Flux Operator deploys a cluster's folder by a setting that need not be here.
            if let Some(folder) = file.parent().filter(|_| tops.is_empty() && has_kustomization(file)) {
                tops.push(Arc::new(manifests_in(folder, side)?));
            }
            found.add_roots(file, tops, None, side)?;
        } else if let Some(broken) = found
            .deployments
            .iter()
            .find(|one| {
                one.is_unfollowed && one.bundle().is_some_and(|bundle| bundle.files.contains_key(file))
            })
            .cloned()
        {
            // What does not build must not hide the releases in it.
            let nearest =
                including(file).into_iter().map(|(bundle, _)| bundle).min_by_key(|bundle| bundle.files.len());
            let is_other =
                |own: &Arc<Bundle>| broken.bundle().is_some_and(|whole| whole.files.len() > own.files.len());
            found.add_roots(file, Vec::from_iter(nearest.filter(is_other)), Some(&broken), side)?;
        } else {
            found.unreached.insert(file.clone());
        }
        let built = found.deployments[before..]
            .iter()
            .filter(|one| !one.is_unfollowed)
            .filter_map(|one| one.bundle());
        reached.extend(built.flat_map(|bundle| bundle.files.keys().cloned()));
    }
    for file in &side.index.with_charts {
        if !reached.contains(file) && folder_aside(file, side).is_none() {
            let tops = Vec::from_iter(
                including(file).into_iter().filter(|(_, is_top)| *is_top).map(|(bundle, _)| bundle),
            );
            if !tops.is_empty() {
                found.add_roots(file, tops, None, side)?;
            }
        }
    }
    // An Application that another deploys may have been taken for a root before that other was.
    let is_reached_too = |root: &Deployment| {
        let others = || {
            found
                .deployments
                .iter()
                .filter(|other| other.origin.cluster != root.origin.cluster && !other.id.kind.is_empty())
        };
        root.id.kind.is_empty()
            && root.origin.above.is_empty()
            && root.bundle().is_some_and(|own| {
                own.files.keys().all(|file| {
                    others().any(|other| other.bundle().is_some_and(|bundle| bundle.files.contains_key(file)))
                })
            })
    };
    let spare = BTreeSet::from_iter(
        found.deployments.iter().filter(|one| is_reached_too(one)).map(|one| one.origin.cluster.clone()),
    );
    let is_circle = found.deployments.iter().all(|one| spare.contains(&one.origin.cluster));
    found.deployments.retain(|one| is_circle || !spare.contains(&one.origin.cluster));
    found.unreached.extend(aside.into_keys().cloned());
    found.unreached.retain(|file| !reached.contains(file));
    Ok(found)
}

impl Clusters {
    /// Walks from each of the kustomizations that include a file, or else from the file alone.
    fn add_roots(
        &mut self,
        file: &PathBuf,
        mut bundles: Vec<Arc<Bundle>>,
        above: Option<&Deployment>,
        side: &Side,
    ) -> Result<()> {
        if bundles.is_empty() {
            bundles.push(Arc::new(Bundle::of_manifests(&side.tree, std::slice::from_ref(file))?));
        }
        for bundle in bundles {
            let file = match &bundle.kustomization {
                Some(place) => place.named.clone(),
                None if bundle.files.len() > 1 => file.parent().unwrap_or(file).to_owned(),
                None => file.clone(),
            };
            let id = Id { name: name_of(&file, side), ..Id::default() };
            let origin = above.map_or_else(
                || Origin { cluster: id.name.clone(), ..Origin::default() },
                |above| Origin { inputs: Vec::new(), ..above.origin_below() },
            );
            let mut root =
                Deployment { id, origin, file, what: What::Manifests(bundle, None), ..Deployment::default() };
            if !self.deployments.iter().any(|other| other.id == root.id) {
                let objects = cluster::below(&mut root, side);
                self.deployments.push(Arc::new(root));
                self.deployments.extend(cluster::walk(side, objects, false));
            }
        }
        Ok(())
    }
}

fn manifests_in(folder: &Path, side: &Side) -> Result<Bundle> {
    let mut bundle = Bundle::of_manifests(&side.tree, &side.tree.glob(folder, "*.{yaml,yml}")?)?;
    bundle.files.retain(|file, bytes| looks_like_manifests(&slashed(file), &String::from_utf8_lossy(bytes)));
    Ok(bundle)
}

fn name_of(path: &Path, side: &Side) -> String {
    Some(slashed(path.strip_prefix(&side.root).unwrap_or(path)))
        .filter(|name| !name.is_empty())
        .unwrap_or(".".into())
}

/// Each kustomization, and whether no other includes it. One that cannot be read is an error where it is named.
fn kustomizations(side: &Side) -> Vec<(Arc<Bundle>, bool)> {
    let patterns = MARKERS.map(|marker| format!("*{marker}"));
    let listed = side.repository.as_ref().and_then(|repository| {
        repository
            .files_with(side.tree.commit.as_deref(), &[":"], &patterns.each_ref().map(String::as_str))
            .ok()
    });
    let markers =
        listed.into_iter().flatten().filter(|file| MARKERS.iter().any(|marker| file.ends_with(marker)));
    let overlay = Overlay { reaches_up: true, ..Overlay::default() };
    let gather = |marker: PathBuf| {
        side.tree.bring_surroundings(&marker).ok()?;
        let is_component = side.tree.yaml(&marker).ok()?["kind"] == "Component";
        let bundle =
            Bundle::of_kustomization(&side.tree, marker.parent().filter(|_| !is_component)?, &overlay)
                .ok()?;
        Some((marker, Arc::new(bundle)))
    };
    let all = Vec::from_iter(markers.filter_map(gather));
    let included = BTreeSet::from_iter(
        all.iter().flat_map(|(marker, bundle)| bundle.files.keys().filter(move |file| *file != marker)),
    );
    all.iter().map(|(marker, bundle)| (Arc::clone(bundle), !included.contains(marker))).collect()
}
