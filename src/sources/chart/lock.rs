//! A chart's lock file, and what `helm dependency build` would refuse in it or in the declarations.

use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::manifest::{Lenient, is_set};
use crate::support::{allows, parse_version};

/// A dependency's fields, in the order in which helm writes them to hash them.
const FIELDS: [&str; 8] =
    ["name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias"];

pub fn satisfies(constraint: &str, version: &str) -> bool {
    parse_version(version).is_some_and(|version| allows(constraint, &version))
}

/// The lock file's version of a dependency, if that satisfies the declaration.
pub fn version_of(lock: &Value, dependency: &Value) -> Option<String> {
    let locks = lock["dependencies"].items().iter().filter(|locked| locked["name"] == dependency["name"]);
    locks
        .map(|locked| locked["version"].printed())
        .find(|locked| satisfies(&dependency["version"].printed(), locked))
}

/// The lock file of the first chart format may have a digest of helm 2's, so `has_digest` is false for it.
pub fn flaws(declared: &[Value], lock: &Value, has_digest: bool) -> Vec<String> {
    let flaw = |dependency: &Value| {
        let (name, version) = (dependency["name"].text(), dependency["version"].printed());
        if version.is_empty() {
            return Some(format!(
                "the dependency {name} has no version, so `helm dependency update` refuses it, \
                 and helm does not apply its condition or alias"
            ));
        }
        let is_missing =
            lock.is_object() && version_of(lock, dependency).is_none() && is_set(&dependency["repository"]);
        is_missing.then(|| {
            format!("the lock file has no {name} {version}, so `helm dependency build` refuses the chart")
        })
    };
    let mut flaws = Vec::from_iter(declared.iter().filter_map(flaw));
    // Helm hashes a repository's address, which for an alias only the user's settings know.
    let has_alias = declared
        .iter()
        .any(|one| ["@", "alias:"].iter().any(|start| one["repository"].text().starts_with(start)));
    let is_stale = lock["digest"]
        .as_str()
        .is_some_and(|known| known.len() == 71 && known != digest(declared, lock["dependencies"].items()));
    if flaws.is_empty() && has_digest && !has_alias && !declared.is_empty() && is_stale {
        flaws.push(
            "the lock file was made for other declarations, so `helm dependency build` refuses the chart"
                .into(),
        );
    }
    flaws
}

fn digest(declared: &[Value], locked: &[Value]) -> String {
    let written = |dependency: &Value| {
        let field = |key: &&str| match (*key, &dependency[key]) {
            ("name" | "repository", value) => Some(format!("\"{key}\":{}", Value::from(value.printed()))),
            ("version", value) if !value.printed().is_empty() => {
                Some(format!("\"{key}\":{}", Value::from(value.printed())))
            }
            (_, value) => is_set(value).then(|| format!("\"{key}\":{value}")),
        };
        format!("{{{}}}", Vec::from_iter(FIELDS.iter().filter_map(field)).join(","))
    };
    let [declared, locked] =
        [declared, locked].map(|list| Vec::from_iter(list.iter().map(written)).join(","));
    let json = format!("[[{declared}],[{locked}]]")
        .replace('<', r"\u003c")
        .replace('>', r"\u003e")
        .replace('&', r"\u0026");
    format!("sha256:{}", data_encoding::HEXLOWER.encode(&Sha256::digest(json)))
}
