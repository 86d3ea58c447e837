//! Version constraints in helm's dialect, for `kubeVersion` and dependencies.
//!
//! The `semver` crate reads Cargo's dialect, in which a bare `1.2.3` is a range and there is no
//! `||`, `!=` or hyphen.

use std::sync::LazyLock;

use regex::{Regex, regex};
use semver::{Prerelease, Version};

static COMPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    let operator = r"(>=|=>|<=|=<|!=|~>|[=<>~^])?";
    let version = r"v?([0-9xX*]+(?:\.[0-9xX*]+){0,2})(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?";
    Regex::new(&format!(r"{operator}\s*{version}")).expect("a valid pattern")
});

/// Reads a chart's version, which may have a `v` or fewer than three numbers.
pub fn parse_version(text: &str) -> Option<Version> {
    let parts = COMPARATOR.captures(text)?;
    Some(lowest(&numbers(&parts[2]), parts.get(3).map_or("", |pre| pre.as_str())))
}

/// A version as templates must give it: nothing but the version.
pub fn strict_version(text: &str) -> Option<Version> {
    let whole =
        regex!(r"^v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-([0-9A-Za-z.-]+))?(?:\+([0-9A-Za-z.-]+))?$");
    let parts = whole.captures(text)?;
    let number = |group: usize| parts.get(group).map_or(Some(0), |digits| digits.as_str().parse().ok());
    let suffix = |group: usize| parts.get(group).map_or("", |found| found.as_str());
    let (pre, build) = (Prerelease::new(suffix(4)).ok()?, suffix(5).parse().ok()?);
    Some(Version { major: number(1)?, minor: number(2)?, patch: number(3)?, pre, build })
}

/// Whether helm takes the text for a constraint.
pub fn is_constraint(text: &str) -> bool {
    text.split("||").all(|range| {
        // With a NUL in place of each comparator, only separators may be left, and only between them.
        let rest = COMPARATOR.replace_all(&range.replace(" - ", " "), "\0").into_owned();
        rest.trim_start().starts_with('\0')
            && rest.trim_end().ends_with('\0')
            && !rest.contains("\0\0")
            && rest.chars().all(|c| "\0 \t,".contains(c))
    })
}

/// Whether the version meets the constraint. An empty constraint takes anything.
pub fn allows(constraint: &str, version: &Version) -> bool {
    let version = Version { build: Default::default(), ..version.clone() };
    constraint.split("||").any(|range| {
        let range = range
            .split_once(" - ")
            .map_or_else(|| range.to_owned(), |(low, high)| format!(">={low} <={high}"));
        let comparators: Vec<_> = COMPARATOR.captures_iter(&range).collect();
        let takes_prereleases =
            comparators.is_empty() || comparators.iter().any(|parts| parts.get(3).is_some());
        (version.pre.is_empty() || takes_prereleases)
            && comparators.iter().all(|parts| {
                let text = |group: usize| parts.get(group).map_or("", |found| found.as_str());
                holds(text(1), &numbers(text(2)), text(3), &version)
            })
    })
}

/// The numbers before the first wildcard.
fn numbers(text: &str) -> Vec<u64> {
    text.split('.').map_while(|part| part.parse().ok()).collect()
}

fn lowest(given: &[u64], pre: &str) -> Version {
    let part = |index: usize| given.get(index).copied().unwrap_or(0);
    Version { pre: Prerelease::new(pre).unwrap_or_default(), ..Version::new(part(0), part(1), part(2)) }
}

fn holds(operator: &str, given: &[u64], pre: &str, version: &Version) -> bool {
    let low = lowest(given, pre);
    let shares = |parts: usize| {
        given.iter().take(parts).zip([version.major, version.minor, version.patch]).all(|(a, b)| *a == b)
    };
    let equal = if given.len() == 3 { *version == low } else { shares(3) };
    match operator {
        "!=" => !equal,
        ">" => *version > low && !equal,
        "<" => *version < low,
        ">=" | "=>" => *version >= low,
        "<=" | "=<" => *version <= low || equal,
        "~" | "~>" => *version >= low && (shares(2) || given == [0, 0, 0]),
        "^" => *version >= low && shares(given.iter().position(|part| *part != 0).map_or(3, |at| at + 1)),
        _ => equal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_are_read_as_helm_reads_them() {
        for (constraint, inside, outside) in [
            ("1.2.3", "1.2.3", "1.2.4"),
            ("0.72.x", "0.72.9", "0.73.0"),
            ("2.*.*", "2.5.1", "3.0.0"),
            (">=1.25.0-0", "1.31.2-gke.100", "1.24.9"),
            (">= 1.25, < 1.30", "1.29.9", "1.30.0"),
            ("<=1.30", "1.30.9", "1.31.0"),
            (">1.30", "1.31.0", "1.30.9"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("~0.0.0", "3.0.0", "3.0.0-rc.1"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^1.2", "v1.9", "2.0.0"),
            ("1.1 - 1.4 || 2.0.0", "1.4.5", "1.5.0"),
            ("!=1.2.3", "1.2.4", "1.2.3"),
            ("*", "9.0.0", "9.0.0-rc.1"),
        ] {
            let allowed = |version| allows(constraint, &parse_version(version).unwrap());
            assert!(allowed(inside) && !allowed(outside), "{constraint}");
        }
    }
}
