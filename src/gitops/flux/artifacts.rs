//! Finds the folder of this repository that a path in a generated artifact is a copy of.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::known::Known;
use crate::gitops::object::Object;
use crate::manifest::Lenient;
use crate::support::{absolute, slashed};

pub struct Original<'a> {
    pub generator: &'a Object,
    /// Its entry for the source, which is a reference to that.
    pub source: &'a Value,
    /// From the root of that source.
    pub path: String,
    /// The folder that is copied, if the rest of the artifact is laid out otherwise than the source.
    pub fence: Option<String>,
}

/// One entry of `copy` that takes a whole folder.
struct Copied<'a> {
    alias: &'a str,
    from: PathBuf,
    to: PathBuf,
}

/// `DIR/**` puts what is in the folder at the destination, and `DIR` the folder itself.
fn copied(entry: &Value) -> Option<Copied<'_>> {
    let (alias, from) = entry["from"].text().strip_prefix('@')?.split_once('/')?;
    let to = rooted(entry["to"].text().strip_prefix("@artifact")?);
    let (from, to) = match from.strip_suffix("**") {
        Some(folder) => (rooted(folder), to),
        None => (rooted(from), to.join(Path::new(from).file_name()?)),
    };
    let is_whole = !slashed(&from).contains(['*', '?', '['])
        && entry["exclude"].is_null()
        && entry["strategy"].is_null();
    is_whole.then_some(Copied { alias, from, to })
}

fn rooted(path: &str) -> PathBuf {
    absolute(&Path::new("/").join(path))
}

/// `reference` names an ExternalArtifact.
pub fn original<'a>(reference: &Value, path: &str, known: &'a Known) -> Result<Original<'a>> {
    let name = reference["name"].text();
    let artifact_of = |one: &'a Object| {
        Some((one, one.spec()["artifacts"].items().iter().find(|own| own["name"] == name)?))
    };
    let (generator, artifact) = known
        .of_kind("ArtifactGenerator")
        .find_map(artifact_of)
        .with_context(|| format!("no ArtifactGenerator here makes the artifact {name}"))?;
    let unfollowed = || format!("{path} of the artifact {name} is no plain copy of one folder");
    let all: Vec<Copied> =
        artifact["copy"].items().iter().map(copied).collect::<Option<_>>().with_context(unfollowed)?;
    let wanted = rooted(path);
    let in_source = |copy: &Copied| Some(copy.from.join(wanted.strip_prefix(&copy.to).ok()?));
    let mut overlapping =
        all.iter().filter(|copy| wanted.starts_with(&copy.to) || copy.to.starts_with(&wanted));
    let own = overlapping.next().with_context(unfollowed)?;
    ensure!(overlapping.next().is_none(), unfollowed());
    let keeps_layout = |other: &Copied| {
        other.alias == own.alias
            && pathdiff::diff_paths(&other.from, &own.from) == pathdiff::diff_paths(&other.to, &own.to)
    };
    Ok(Original {
        generator,
        source: generator.spec()["sources"]
            .items()
            .iter()
            .find(|one| one["alias"] == own.alias)
            .with_context(unfollowed)?,
        path: slashed(&in_source(own).with_context(unfollowed)?),
        fence: (!all.iter().all(keeps_layout)).then(|| slashed(&own.from)),
    })
}
