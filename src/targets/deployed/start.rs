//! Finds the deployments that a source leads to directly, on one side.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::pairs::{Paired, pair};
use crate::config::Matrix;
use crate::gitops::{Deployment, Kind, Object, Origin, Side, Walker, cluster, helmfile, helmfiles, roots};
use crate::manifest::Render;
use crate::sources::{Bundle, FileSet, Overlay, Source, Values};
use crate::support::{Pair, absolute, slashed};
use crate::targets::target::Target;

pub fn sides<'a>(target: &'a Target, walker: &'a Walker) -> Result<Pair<Side<'a>>> {
    let side = |tree, source: &Source| Side::new(walker, tree, &source.location(), &target.matrix.variables);
    let head = side(&target.tree, &target.source)?;
    let before = &target.before;
    let base = match &before.baseline {
        Some(baseline) => side(&baseline.tree, before.source.as_ref().unwrap_or(&target.source))?,
        None => head.clone(),
    };
    Ok(Pair { base, head })
}

/// Whether its repository has anything for Flux, which may therefore fill in variables and decrypt.
pub fn is_among_flux(target: &Target, walker: &Walker) -> Result<bool> {
    let side = Side::new(walker, &target.tree, &target.source.location(), &target.matrix.variables)?;
    Ok(side.index.has(Kind::Kustomization) || side.index.has(Kind::HelmRelease))
}

/// The Flux Kustomization with whose patches and variables a source is built. Any others are followed as releases.
pub fn deployers(target: &Target, walker: &Walker) -> Result<Paired> {
    if !matches!(target.source, Source::Kustomization(_)) {
        return Ok(Pair::default());
    }
    let sides = sides(target, walker)?;
    let found = Pair {
        base: deployers_on(&sides.base, target.before.source.as_ref())?,
        head: deployers_on(&sides.head, Some(&target.source))?,
    };
    let is_whole = |one: &Paired| one.head.is_some() && one.base.is_some() == target.before.source.is_some();
    Ok(pair(found).into_iter().find(is_whole).unwrap_or_default())
}

/// The Flux Kustomizations that deploy the folder of a source.
fn deployers_on(side: &Side, source: Option<&Source>) -> Result<Vec<Arc<Deployment>>> {
    let Some(Source::Kustomization(folder)) = source.filter(|_| side.index.has(Kind::Kustomization)) else {
        return Ok(Vec::new());
    };
    let is_it = |one: &&Arc<Deployment>| {
        let place = one.bundle().and_then(|bundle| bundle.kustomization.as_ref());
        one.id.kind == "Kustomization"
            && place.is_some_and(|place| place.named == *folder && place.commit == side.tree.commit)
    };
    Ok(roots::clusters(side)?.deployments.iter().filter(is_it).cloned().collect())
}

/// What a source's output deploys, short of what its charts do. `own` is the deployer that it was built with.
pub fn start(
    side: &Side,
    source: Option<&Source>,
    (render, values): &(Arc<Render>, Values),
    own: Option<&Arc<Deployment>>,
    matrix: &Matrix,
) -> Result<Vec<Arc<Deployment>>> {
    let files: FileSet = match source {
        None => return Ok(Vec::new()),
        Some(Source::Helmfile(file)) => return helmfile::deployments(side, file, &matrix.environments),
        Some(Source::Repository(folder)) => return from_folder(side, folder, &matrix.environments),
        Some(Source::Kustomization(folder)) => {
            Bundle::of_kustomization(&side.tree, folder, &Overlay::default())?.files
        }
        Some(Source::Manifests(..)) => {
            let paths = BTreeSet::from_iter(render.chunks.iter().map(|one| absolute(one.template.as_ref())));
            Bundle::of_manifests(&side.tree, &Vec::from_iter(paths)).unwrap_or_default().files
        }
        Some(_) => values.files.iter().map(|file| (file.path.clone(), file.text.as_bytes().into())).collect(),
    };
    let mut found = deployers_on(side, source)?;
    found.retain(|one| own.is_some_and(|own| !Arc::ptr_eq(own, one)));
    let origin = Origin {
        inputs: vec![Arc::new(files)],
        namespace: Some(matrix.namespace.clone()).filter(|name| name != "default").unwrap_or_default(),
        ..own.map(|own| own.origin_below()).unwrap_or_default()
    };
    let mut objects = Object::all_in(render, origin);
    if source.is_some_and(|source| source.chart().is_none()) && side.index.has(Kind::Kustomization) {
        take_from_clusters(side, &mut objects, &mut found)?;
    }
    found.extend(cluster::walk(side, objects, false));
    Ok(found)
}

/// Whatever is made from a file in the folder.
pub fn from_folder(side: &Side, folder: &Path, environments: &[String]) -> Result<Vec<Arc<Deployment>>> {
    let mut all = roots::clusters(side)?.deployments.clone();
    let has_one_inside = |files: &FileSet| {
        files.range(folder.to_owned()..).next().is_some_and(|(file, _)| file.starts_with(folder))
    };
    all.retain(|one| one.origin_below().inputs.iter().any(|files| has_one_inside(files)));
    let usual = helmfile::in_folder(&side.tree, folder);
    let each = |file: PathBuf| Ok((helmfile::deployments(side, &file, environments)?, file));
    let found = helmfiles(side, folder).into_iter().map(each).collect::<Result<Vec<_>>>()?;
    for (deployments, file) in &found {
        let includes_it = |(others, other): &(Vec<Arc<Deployment>>, PathBuf)| {
            other != file
                && others.first().is_some_and(|one| {
                    one.origin.inputs[0].contains_key(file)
                        && !deployments
                            .first()
                            .is_some_and(|own| own.origin.inputs[0].contains_key(other) && file < other)
                })
        };
        if Some(file) == usual.as_ref() {
            all.extend(deployments.iter().cloned());
        } else if !found.iter().any(includes_it) {
            // Each such file is for a cluster of its own.
            let name = slashed(file.strip_prefix(&side.root)?);
            all.extend(deployments.iter().map(|one| {
                let cluster =
                    format!("{name} {}", one.origin.cluster).trim_end_matches(" default").to_owned();
                Arc::new(Deployment {
                    origin: Origin { cluster, ..one.origin.clone() },
                    ..Deployment::clone(one)
                })
            }));
        }
    }
    Ok(all)
}

/// Where a cluster takes an object in, what that cluster makes of it is what counts.
fn take_from_clusters(
    side: &Side,
    objects: &mut Vec<Object>,
    found: &mut Vec<Arc<Deployment>>,
) -> Result<()> {
    let indexed: HashSet<&PathBuf> = side.index.objects.iter().map(|(file, _)| file).collect();
    // By kind and name, each object's position and its file.
    let mut written: HashMap<(&str, &str), Vec<(usize, PathBuf)>> = HashMap::new();
    for (position, one) in objects.iter().enumerate().filter(|(_, one)| Kind::of(&one.resource).is_some()) {
        let file = one.file();
        if indexed.contains(&file) {
            written.entry((one.resource.kind(), one.resource.name())).or_default().push((position, file));
        }
    }
    let already_found: HashSet<_> = found.iter().map(Arc::as_ptr).collect();
    let mut taken = HashSet::new();
    let clusters = roots::clusters(side)?;
    for one in clusters.deployments.iter().filter(|one| !already_found.contains(&Arc::as_ptr(one))) {
        let chain = one.origin.above.iter().chain([&one.id]);
        let named = chain.filter_map(|id| written.get(&(id.kind.as_str(), id.name.as_str()))).flatten();
        let made_from =
            named.filter(|(_, file)| one.origin.inputs.iter().any(|files| files.contains_key(file)));
        if let Some(position) = made_from.map(|(position, _)| *position).min() {
            taken.insert(objects[position].resource.digest);
            found.push(Arc::clone(one));
        }
    }
    objects.retain(|one| !taken.contains(&one.resource.digest));
    Ok(())
}
