//! Keeps the conclusions of a check between runs.

use std::fmt::Debug;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::render::Renderer;
use crate::support::{Digest, cache};

/// A key of these, of this build of chartproof, and of helm's. `settings` begins with the name of the check.
pub fn key(
    renderer: &Renderer,
    settings: impl Debug,
    inputs: impl IntoIterator<Item = Digest>,
) -> Result<Digest> {
    let own = [Digest::of([format!("{settings:?}"), cache::build()]), renderer.runs.helm.installed()?.digest];
    Ok(Digest::of(own.into_iter().chain(inputs)))
}

/// The entry, which is worked out if there is none. It is not stored without a key, or if the tracer has been found to
/// disagree with helm: the next run would then not find that.
pub fn while_trusted<T: Serialize + DeserializeOwned, E>(
    renderer: &Renderer,
    what: &str,
    key: Option<Digest>,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let cache = &renderer.runs.cache;
    if let Some(known) = key.and_then(|key| cache.get_json(what, key)) {
        return Ok(known);
    }
    let value = work()?;
    if let Some(key) = key.filter(|_| !renderer.should_lose_trust()) {
        cache.put_json(key, &value);
    }
    Ok(value)
}
