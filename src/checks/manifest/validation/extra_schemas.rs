//! Gathers the CRDs and schema locations of the command line and the matrix.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::locations::is_url;
use super::validator::Schemas;
use crate::config::Files;
use crate::manifest::Resource;
use crate::support::{absolute, current_folder, shown, slashed};
use crate::targets::Target;

pub fn named_definitions(target: &Target) -> Result<Vec<Arc<Resource>>> {
    let matrix = &target.matrix;
    let mut files = target.files().read_all(&matrix.crds)?;
    for pattern in matrix.caller.crds.iter().map(|path| slashed(path)) {
        let found = target.disk.glob(&current_folder(), &pattern)?;
        ensure!(!found.is_empty(), "--crds {pattern} matches no file");
        for path in found {
            files.push((path.clone(), target.disk.read(&path)?.unwrap_or_default()));
        }
    }
    let mut crds = Vec::new();
    for (path, text) in &files {
        let render = target.reader.file(text, &shown(path));
        if let Some((name, problem)) = render.problems().next() {
            bail!("cannot read the CRDs in {name}: {problem}");
        }
        crds.extend(render.resources().filter(|resource| resource.is("CustomResourceDefinition")).cloned());
    }
    ensure!(
        files.is_empty() || !crds.is_empty(),
        "there is no CustomResourceDefinition in {}",
        shown(&files[0].0)
    );
    Ok(crds)
}

pub fn gather(target: &Target) -> Result<Schemas> {
    let crds = named_definitions(target)?;
    let from_flags = target.matrix.caller.schema_locations.iter().map(|location| (location, true));
    let from_matrix = target.matrix.schema_locations.iter().map(|location| (location, false));
    let mut locations = Vec::new();
    for (location, is_from_flag) in from_flags.chain(from_matrix) {
        if is_url(location) {
            locations.push(location.clone());
        } else if location != "default" {
            // kubeconform's `default` holds the built-in kinds, which we have already.
            locations.push(on_disk(target, location, is_from_flag)?);
        }
    }
    Ok(Schemas { crds, locations })
}

/// The location, with the folder before its first variable made absolute.
fn on_disk(target: &Target, location: &str, is_from_flag: bool) -> Result<String> {
    let matrix = &target.matrix;
    let fixed = location
        .find("{{")
        .map_or(location.len(), |at| location[..at].rfind('/').map_or(0, |slash| slash + 1));
    let (folder, rest) = location.split_at(fixed);
    ensure!(is_from_flag || !rest.contains(".."), "the schema location {location} has `..` after a variable");
    let real = if is_from_flag {
        absolute(Path::new(folder))
    } else {
        target.tree.locate(&matrix.resolve(folder)?)?
    };
    if !real.exists() {
        let error = anyhow!("{}the schema location {location} does not exist", matrix.line_of(location));
        return Err(if is_from_flag { error } else { matrix.blame(error) });
    }
    Ok(if rest.is_empty() { slashed(&real) } else { format!("{}/{rest}", slashed(&real)) })
}
