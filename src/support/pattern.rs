//! The patterns that users match names with.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobMatcher};

/// A glob for names, in which `*` also crosses `/`.
#[derive(Clone, Debug)]
pub struct Pattern(GlobMatcher);

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let glob = GlobBuilder::new(text).backslash_escape(true).build();
        Ok(Self(glob.with_context(|| format!("`{text}` is not a valid pattern"))?.compile_matcher()))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.text() == name || self.0.is_match(name)
    }

    /// Whether it matches the path or any tail of it, so that `job.yaml` finds a template.
    pub fn matches_tail(&self, path: &str) -> bool {
        self.matches(path) || path.match_indices('/').any(|(at, _)| self.matches(&path[at + 1..]))
    }

    pub fn text(&self) -> &str {
        self.0.glob().glob()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Pattern {}

impl std::hash::Hash for Pattern {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.text().hash(state);
    }
}

impl<'de> serde::Deserialize<'de> for Pattern {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&String::deserialize(deserializer)?)
            .map_err(|error| serde::de::Error::custom(format!("{error:#}")))
    }
}
