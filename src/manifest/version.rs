//! Kubernetes versions as users write them.

use std::fmt;
use std::ops::RangeInclusive;

use semver::Version;

/// The minor versions that have built-in schemas.
pub const BUILT_IN: RangeInclusive<u64> = 25..=37;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KubeVersion {
    pub full: Version,
    /// As in cell ids: what the user wrote, without a `v`.
    label: String,
}

impl KubeVersion {
    pub fn of_minor(minor: u64) -> Self {
        Self { full: Version::new(1, minor, 0), label: format!("1.{minor}") }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let label = text.trim().trim_start_matches(['v', 'V']);
        let (numbers, suffix) = label.split_at(label.find(['-', '+']).unwrap_or(label.len()));
        let patch = if numbers.matches('.').count() == 1 { ".0" } else { "" };
        match Version::parse(&format!("{numbers}{patch}{suffix}")) {
            Ok(full) if full.major == 1 && full.minor < 1000 => Ok(Self { full, label: label.to_owned() }),
            _ => Err(format!("`{text}` is not a Kubernetes version; write one like 1.31 or v1.31.2")),
        }
    }

    /// One version, or every minor version of `1.25..1.36`.
    pub fn parse_range(text: &str) -> Result<Vec<Self>, String> {
        let Some((first, last)) = text.split_once("..") else { return Ok(vec![Self::parse(text)?]) };
        let minors = Self::parse(first)?.minor()..=Self::parse(last)?.minor();
        if minors.is_empty() {
            return Err(format!("the range `{text}` is empty; put the older version first"));
        }
        Ok(minors.map(Self::of_minor).collect())
    }

    pub fn minor(&self) -> u64 {
        self.full.minor
    }

    pub fn has_schemas(&self) -> bool {
        BUILT_IN.contains(&self.minor())
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_keep_their_spelling_and_gain_a_patch() {
        for (text, label, full) in [
            ("1.30", "1.30", "1.30.0"),
            ("v1.31.2", "1.31.2", "1.31.2"),
            ("1.31.2-gke.100", "1.31.2-gke.100", "1.31.2-gke.100"),
        ] {
            let version = KubeVersion::parse(text).unwrap();
            assert_eq!((version.to_string(), version.full.to_string()), (label.into(), full.into()));
        }
        assert_eq!(KubeVersion::parse_range("1.29..v1.31").unwrap(), [29, 30, 31].map(KubeVersion::of_minor));
        for bad in ["latest", "1", "2.0", "1.31..1.29", "1.x"] {
            assert!(KubeVersion::parse_range(bad).is_err(), "{bad}");
        }
    }
}
