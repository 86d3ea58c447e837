//! Finds where a repository's clusters start, and walks each.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::cluster;
use super::definitions::{ByFile, Definitions, excluding_folder, folders_of};
use crate::config::Files;
use crate::gitops::deployment::{Deployment, What};
use crate::gitops::object::{Id, Kind, Origin, looks_like_manifests};
use crate::gitops::side::Side;
use crate::gitops::walker::Clusters;
use crate::sources::{Bundle, MARKERS, Overlay};
use crate::support::slashed;

/// Only one thread may ask at a time: the walk uses the others, which must not wait for it.
pub fn clusters(side: &Side) -> Result<Arc<Clusters>> {
    let key = ((side.root.clone(), side.tree.commit.clone()), side.variables.clone());
    side.walker.clusters.try_get(key, || find(side).map(Arc::new))
}

fn find(side: &Side) -> Result<Clusters> {
    let Definitions { deployable, excluded } = Definitions::of(side);
    let candidates = candidates(&deployable, side);
    let has_bootstrap = candidates.iter().any(|one| one.bootstrap_folder().is_some());
    let mut search = Search {
        side,
        found: Clusters::default(),
        roots: HashSet::new(),
        reached: HashSet::new(),
        including: OnceCell::new(),
    };
    for candidate in &candidates {
        search.try_candidate(candidate, has_bootstrap)?;
    }
    for file in &side.index.with_charts {
        if !search.reached.contains(file) && excluding_folder(file, side).is_none() {
            let outermost = search.outermost_including(file);
            if !outermost.is_empty() {
                search.add_roots(file, outermost, None)?;
            }
        }
    }
    let Search { mut found, reached, .. } = search;
    remove_false_roots(&mut found.deployments);
    found.unreached.extend(excluded.into_keys().cloned());
    found.unreached.retain(|file| !reached.contains(file));
    Ok(found)
}

/// A file that defines releases, and so may be a root.
struct Candidate<'a> {
    file: &'a PathBuf,
    kinds: Vec<Kind>,
    /// The folders of this repository that it deploys.
    folders: Vec<PathBuf>,
    /// Whether it lies in a folder that another file deploys.
    is_below_another: bool,
}

impl Candidate<'_> {
    /// The folder that it both deploys and lies in.
    fn own_folder(&self) -> Option<&PathBuf> {
        self.folders.iter().find(|folder| self.file.starts_with(folder))
    }

    /// The same, if it has a Kustomization, as `flux bootstrap` writes it.
    fn bootstrap_folder(&self) -> Option<&PathBuf> {
        self.own_folder().filter(|_| self.kinds.contains(&Kind::Kustomization))
    }

    fn has_only(&self, kinds: &[Kind]) -> bool {
        self.kinds.iter().all(|kind| kinds.contains(kind))
    }
}

/// Those that deploy themselves come first, and then those that no other's folder has.
fn candidates<'a>(files: &ByFile<'a>, side: &Side) -> Vec<Candidate<'a>> {
    let mut all = Vec::new();
    let mut deployers: HashMap<PathBuf, Vec<&PathBuf>> = HashMap::new();
    for (&file, objects) in files {
        let folders = Vec::from_iter(objects.iter().flat_map(|(kind, one)| folders_of(*kind, one, side)));
        for folder in &folders {
            deployers.entry(folder.clone()).or_default().push(file);
        }
        let kinds = objects.iter().map(|(kind, _)| *kind).collect();
        all.push(Candidate { file, kinds, folders, is_below_another: false });
    }
    for one in &mut all {
        let mut above = one.file.ancestors().filter_map(|folder| deployers.get(folder)).flatten();
        one.is_below_another = above.any(|other| *other != one.file);
    }
    all.sort_by_cached_key(|one| {
        (one.own_folder().is_none(), one.is_below_another, one.folders.is_empty(), one.file.iter().count())
    });
    all
}

struct Search<'a> {
    side: &'a Side<'a>,
    found: Clusters,
    /// The kustomizations, folders and files that have been walked as roots.
    roots: HashSet<Id>,
    /// The files of all that has been built.
    reached: HashSet<PathBuf>,
    /// The kustomizations that include each file. Reading them all is slow, and not always needed.
    including: OnceCell<HashMap<PathBuf, Vec<Kustomization>>>,
}

#[derive(Clone)]
struct Kustomization {
    bundle: Arc<Bundle>,
    /// Whether no other includes it.
    is_outermost: bool,
}

impl Search<'_> {
    /// Walks from the file, unless a root has led to it or should have.
    fn try_candidate(&mut self, candidate: &Candidate, has_bootstrap: bool) -> Result<()> {
        let (side, file) = (self.side, candidate.file);
        if self.reached.contains(file) {
            return Ok(());
        }
        let needs_a_deployer = has_bootstrap && candidate.has_only(&[Kind::HelmRelease])
            || candidate.is_below_another && candidate.has_only(&[Kind::HelmRelease, Kind::Kustomization]);
        let before = self.found.deployments.len();
        if let Some(folder) = candidate.bootstrap_folder() {
            let written = side.index.objects.iter().filter(|(other, _)| other == file);
            let objects = written.map(|(_, one)| one.in_cluster(name_of(folder, side))).collect();
            self.found.deployments.extend(cluster::walk(side, objects, true));
        } else if !needs_a_deployer {
            let mut outermost = self.outermost_including(file);
            // The Flux Operator deploys a cluster's folder by a setting that need not be here.
            if outermost.is_empty()
                && candidate.kinds.contains(&Kind::Kustomization)
                && let Some(folder) = file.parent()
            {
                outermost.push(Arc::new(manifests_in(folder, side)?));
            }
            self.add_roots(file, outermost, None)?;
        } else if let Some(broken) = self.failed_build_with(file) {
            // What does not build must not hide the releases in it.
            let nearest =
                self.including(file).iter().map(|one| &one.bundle).min_by_key(|own| own.files.len());
            let is_smaller =
                |own: &&Arc<Bundle>| broken.bundle().is_some_and(|whole| whole.files.len() > own.files.len());
            let bundles = Vec::from_iter(nearest.filter(is_smaller).cloned());
            self.add_roots(file, bundles, Some(&broken))?;
        } else {
            self.found.unreached.insert(file.clone());
        }
        let built = self.found.deployments[before..].iter().filter(|one| !one.is_unfollowed);
        self.reached
            .extend(built.filter_map(|one| one.bundle()).flat_map(|bundle| bundle.files.keys().cloned()));
        Ok(())
    }

    fn failed_build_with(&self, file: &Path) -> Option<Arc<Deployment>> {
        let mut failed = self.found.deployments.iter().filter(|one| one.is_unfollowed);
        failed.find(|one| one.bundle().is_some_and(|bundle| bundle.files.contains_key(file))).cloned()
    }

    fn including(&self, file: &Path) -> &[Kustomization] {
        self.including.get_or_init(|| kustomizations_by_file(self.side)).get(file).map_or(&[], Vec::as_slice)
    }

    fn outermost_including(&self, file: &Path) -> Vec<Arc<Bundle>> {
        let outermost = self.including(file).iter().filter(|one| one.is_outermost);
        outermost.map(|one| Arc::clone(&one.bundle)).collect()
    }

    /// Walks from each of the kustomizations that include a file, or else from the file alone.
    fn add_roots(
        &mut self,
        file: &Path,
        mut bundles: Vec<Arc<Bundle>>,
        above: Option<&Deployment>,
    ) -> Result<()> {
        let side = self.side;
        if bundles.is_empty() {
            bundles.push(Arc::new(Bundle::of_manifests(&side.tree, &[file.to_owned()])?));
        }
        for bundle in bundles {
            let file = match &bundle.kustomization {
                Some(place) => place.named.clone(),
                None if bundle.files.len() > 1 => file.parent().unwrap_or(file).to_owned(),
                None => file.to_owned(),
            };
            let id = Id { name: name_of(&file, side), ..Id::default() };
            if !self.roots.insert(id.clone()) {
                continue;
            }
            let origin = match above {
                Some(above) => Origin { inputs: Vec::new(), ..above.origin_below() },
                None => Origin { cluster: id.name.clone(), ..Origin::default() },
            };
            let mut root =
                Deployment { id, origin, file, what: What::Manifests(bundle, None), ..Deployment::default() };
            let objects = cluster::below(&mut root, side);
            self.found.deployments.push(Arc::new(root));
            self.found.deployments.extend(cluster::walk(side, objects, false));
        }
        Ok(())
    }
}

/// An Application that another deploys may have been taken for a root before that other was.
fn remove_false_roots(deployments: &mut Vec<Arc<Deployment>>) {
    let mut deploying_roots: HashMap<&PathBuf, HashSet<&String>> = HashMap::new();
    for one in deployments.iter().filter(|one| !one.id.kind.is_empty()) {
        for file in one.bundle().into_iter().flat_map(|bundle| bundle.files.keys()) {
            deploying_roots.entry(file).or_default().insert(&one.origin.cluster);
        }
    }
    let is_false_root = |root: &&Arc<Deployment>| {
        let is_deployed_by_another = |file: &PathBuf| {
            deploying_roots
                .get(file)
                .is_some_and(|all| all.iter().any(|other| **other != root.origin.cluster))
        };
        root.id.kind.is_empty()
            && root.origin.above.is_empty()
            && root.bundle().is_some_and(|own| own.files.keys().all(is_deployed_by_another))
    };
    let false_roots: HashSet<String> =
        deployments.iter().filter(is_false_root).map(|one| one.origin.cluster.clone()).collect();
    // Roots that deploy each other must not all go.
    if !deployments.iter().all(|one| false_roots.contains(&one.origin.cluster)) {
        deployments.retain(|one| !false_roots.contains(&one.origin.cluster));
    }
}

fn manifests_in(folder: &Path, side: &Side) -> Result<Bundle> {
    let mut bundle = Bundle::of_manifests(&side.tree, &side.tree.glob(folder, "*.{yaml,yml}")?)?;
    bundle.files.retain(|file, bytes| looks_like_manifests(&slashed(file), &String::from_utf8_lossy(bytes)));
    Ok(bundle)
}

fn name_of(path: &Path, side: &Side) -> String {
    let name = slashed(path.strip_prefix(&side.root).unwrap_or(path));
    if name.is_empty() { ".".into() } else { name }
}

/// One that cannot be read is left out here, and is an error where it is named.
fn kustomizations_by_file(side: &Side) -> HashMap<PathBuf, Vec<Kustomization>> {
    let patterns = MARKERS.map(|marker| format!("*{marker}"));
    let (commit, patterns) = (side.tree.commit.as_deref(), patterns.each_ref().map(String::as_str));
    let listed = side.repository.as_ref().and_then(|own| own.files_with(commit, &[":"], &patterns).ok());
    let markers =
        listed.into_iter().flatten().filter(|file| MARKERS.iter().any(|marker| file.ends_with(marker)));
    let overlay = Overlay { reaches_up: true, ..Overlay::default() };
    let gather = |marker: PathBuf| {
        side.tree.check_out_top_folder(&marker).ok()?;
        let is_component = side.tree.yaml(&marker).ok()?["kind"] == "Component";
        let folder = marker.parent().filter(|_| !is_component)?;
        let bundle = Bundle::of_kustomization(&side.tree, folder, &overlay).ok()?;
        Some((marker, Arc::new(bundle)))
    };
    let all = Vec::from_iter(markers.filter_map(gather));
    let included = BTreeSet::from_iter(
        all.iter().flat_map(|(marker, bundle)| bundle.files.keys().filter(move |file| *file != marker)),
    );
    let mut by_file: HashMap<PathBuf, Vec<Kustomization>> = HashMap::new();
    for (marker, bundle) in &all {
        let kustomization =
            Kustomization { bundle: Arc::clone(bundle), is_outermost: !included.contains(marker) };
        for file in bundle.files.keys() {
            by_file.entry(file.clone()).or_default().push(kustomization.clone());
        }
    }
    by_file
}
