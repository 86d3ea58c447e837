//! Finds where a repository's clusters start, and walks each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::deployment::{Deployment, What};
use super::helmfile::HELMFILES;
use super::object::{Id, Kind, Object, Origin};
use super::side::Side;
use super::{argo, cluster, flux};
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

#[derive(Default)]
pub struct Clusters {
    pub(super) deployments: Vec<Arc<Deployment>>,
    /// Files with releases that no root leads to.
    pub(super) unreached: BTreeSet<PathBuf>,
}

/// Whether anything in or below the folder may be deployed by Flux, Argo CD or helmfile.
pub fn has_roots(loader: &Loader, tree: &Arc<Tree>, folder: &Path) -> Result<bool> {
    let variables = BTreeMap::new();
    let side = Side::new(loader, tree, folder, &variables)?;
    Ok(holders(&side).keys().any(|file| file.starts_with(folder))
        || HELMFILES.iter().any(|name| tree.locate(&folder.join(name)).is_ok_and(|real| real.exists())))
}

/// Only one thread may ask at a time: the walk uses the others, which must not wait for it.
pub fn clusters(side: &Side) -> Result<Arc<Clusters>> {
    let key = (side.root.clone(), side.tree.commit.clone(), side.variables.clone());
    side.loader.clusters.try_get(key, || find(side).map(Arc::new))
}

/// The files that have releases, with the folders of this repository that those deploy.
fn holders<'a>(side: &'a Side) -> BTreeMap<&'a PathBuf, Vec<(Kind, &'a Object)>> {
    let mut holders: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (file, object) in &side.index.objects {
        let mut folders = file.strip_prefix(&side.root).unwrap_or(file).parent().into_iter().flatten();
        let is_aside = folders.any(|name| {
            NOT_DEPLOYED.iter().any(|other| name == *other) || name.to_string_lossy().starts_with('.')
        });
        // A patch has no source.
        let is_whole = ["sourceRef", "chartRef", "source", "sources", "generators"]
            .iter()
            .any(|key| is_set(&object.spec()[key]))
            || is_set(&object.spec()["chart"]["spec"]["sourceRef"]);
        if let Some(kind) = Kind::of(&object.resource).filter(|_| !is_aside && is_whole) {
            holders.entry(file).or_default().push((kind, object));
        }
    }
    holders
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
    let holders = holders(side);
    let deployed: BTreeMap<&PathBuf, Vec<PathBuf>> = holders
        .iter()
        .map(|(file, objects)| {
            (*file, objects.iter().flat_map(|(kind, one)| folders_of(*kind, one, side)).collect())
        })
        .collect();
    let own_folder = |file: &PathBuf| deployed[file].iter().find(|folder| file.starts_with(folder));
    let is_flux = |file: &PathBuf| holders[file].iter().any(|(kind, _)| *kind == Kind::Kustomization);
    let has_bootstrap = holders.keys().any(|file| is_flux(file) && own_folder(file).is_some());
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

    let (mut found, mut reached, mut tops) = (Clusters::default(), BTreeSet::<PathBuf>::new(), None);
    for file in candidates {
        if reached.contains(file) {
            continue;
        }
        let is_idle = has_bootstrap && holders[file].iter().all(|(kind, _)| *kind == Kind::HelmRelease);
        let is_left_out = is_below_another(file)
            && holders[file].iter().all(|(kind, _)| matches!(kind, Kind::HelmRelease | Kind::Kustomization));
        let before = found.deployments.len();
        if let Some(folder) = own_folder(file).filter(|_| is_flux(file)) {
            let written = side.index.objects.iter().filter(|(other, _)| other == file).map(|(_, one)| one);
            let in_cluster = |one: &Object| Object {
                origin: Arc::new(Origin { cluster: name_of(folder, side), ..Origin::clone(&one.origin) }),
                ..one.clone()
            };
            found.deployments.extend(cluster::walk(side, written.map(in_cluster).collect(), true));
        } else if is_idle || is_left_out {
            found.unreached.insert(file.clone());
        } else {
            let tops: &Vec<Arc<Bundle>> = match &tops {
                Some(tops) => tops,
                None => tops.insert(top_kustomizations(side)?),
            };
            let mut bundles = Vec::from_iter(tops.iter().filter(|top| top.files.contains_key(file)).cloned());
            if bundles.is_empty() {
                bundles.push(Arc::new(Bundle::of_manifests(&side.tree, std::slice::from_ref(file))?));
            }
            for bundle in bundles {
                let place = bundle.kustomization.as_ref().map_or(file, |place| &place.named).clone();
                let name = name_of(&place, side);
                let mut root = Deployment {
                    id: Id { name: name.clone(), ..Id::default() },
                    file: place,
                    what: What::Manifests(bundle, None),
                    ..Deployment::default()
                };
                root.origin.cluster = name;
                if !found.deployments.iter().any(|other| other.id == root.id) {
                    let objects = cluster::below(&mut root, side);
                    found.deployments.push(Arc::new(root));
                    found.deployments.extend(cluster::walk(side, objects, false));
                }
            }
        }
        reached.extend(
            found.deployments[before..]
                .iter()
                .filter_map(|one| one.bundle())
                .flat_map(|bundle| bundle.files.keys().cloned()),
        );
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
    found.unreached.retain(|file| !reached.contains(file));
    Ok(found)
}

fn name_of(path: &Path, side: &Side) -> String {
    Some(slashed(path.strip_prefix(&side.root).unwrap_or(path)))
        .filter(|name| !name.is_empty())
        .unwrap_or(".".into())
}

/// The kustomizations that no other includes.
fn top_kustomizations(side: &Side) -> Result<Vec<Arc<Bundle>>> {
    let Some(repository) = &side.repository else { return Ok(Vec::new()) };
    let patterns = MARKERS.map(|marker| format!("*{marker}"));
    let mut markers = repository.files_with(
        side.tree.commit.as_deref(),
        &[":"],
        &patterns.each_ref().map(String::as_str),
    )?;
    markers.retain(|file| MARKERS.iter().any(|marker| file.ends_with(marker)));
    let overlay = Overlay { reaches_up: true, ..Overlay::default() };
    let gather = |marker: &PathBuf| {
        side.tree.bring_surroundings(marker).ok()?;
        let is_component = side.tree.yaml(marker).ok()?["kind"] == "Component";
        Some((
            marker.clone(),
            Arc::new(
                Bundle::of_kustomization(&side.tree, marker.parent().filter(|_| !is_component)?, &overlay)
                    .ok()?,
            ),
        ))
    };
    let all = Vec::from_iter(markers.iter().filter_map(gather));
    let included = BTreeSet::from_iter(
        all.iter().flat_map(|(marker, bundle)| bundle.files.keys().filter(move |file| *file != marker)),
    );
    Ok(all
        .iter()
        .filter(|(marker, _)| !included.contains(marker))
        .map(|(_, bundle)| Arc::clone(bundle))
        .collect())
}
