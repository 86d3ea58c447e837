//! `src` has the shape that `docs/architecture.md` draws.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

/// A module may use those in the layers before it.
const LAYERS: [&[&str]; 12] = [
    &["support"],
    &["manifest"],
    &["model"],
    &["config", "tools", "template", "report"],
    &["sources"],
    &["noise"],
    &["diff"],
    &["render"],
    &["checks"],
    &["run"],
    &["agree", "init", "inspect"],
    &["cli", "fuzzing", "lib", "main"],
];

fn layer(module: &str) -> usize {
    LAYERS
        .iter()
        .position(|layer| layer.contains(&module))
        .unwrap_or_else(|| panic!("{module} is in no layer"))
}

/// The code of each file without its tests, by its path from `src` without the extension.
fn files() -> BTreeMap<String, String> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().to_str()?[source.len()..]
            .strip_suffix(".rs")
            .filter(|name| !name.ends_with("/tests"))?;
        let text = std::fs::read_to_string(entry.path()).unwrap();
        Some((name.to_owned(), text.split("#[cfg(test)]").next()?.to_owned()))
    };
    walkdir::WalkDir::new(source).into_iter().filter_map(|entry| read(entry.unwrap())).collect()
}

#[test]
fn no_module_reaches_backwards() {
    let (used, mut seen) = (Regex::new(r"\bcrate::(\w+)").unwrap(), 0);
    for (name, text) in files() {
        let own = name.split('/').next().unwrap();
        for found in used.captures_iter(&text).filter(|found| found[1] != *own) {
            assert!(layer(&found[1]) < layer(own), "{name} uses {}", &found[1]);
            seen += 1;
        }
    }
    assert!(seen > 0);
}

#[test]
fn the_files_of_a_folder_use_each_other_in_no_circle() {
    let used = Regex::new(r"(?m)^use super::(?:([a-z_]+)|\{([^}]*))").unwrap();
    let mut left: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (name, text) in files() {
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let lists = used.captures_iter(&text).map(|found| found.get(1).or(found.get(2)).unwrap().as_str());
        let siblings = lists.flat_map(|list| list.split(',')).map(|one| format!("{folder}/{}", one.trim()));
        left.insert(name.clone(), siblings.collect());
    }
    assert!(left["sources/target"].contains("sources/tree"));
    let is_free = |left: &BTreeMap<_, BTreeSet<String>>, name: &String| {
        left[name].iter().all(|used| !left.contains_key(used))
    };
    while let Some(free) = left.keys().find(|name| is_free(&left, name)).cloned() {
        left.remove(&free);
    }
    assert!(left.is_empty(), "{:#?}", left.keys());
}

#[test]
fn some_knowledge_stays_in_its_place() {
    const PROBES: &str =
        "checks/(mod|lint|expectations|wiring|coverage|snapshots|explore|ignored_values|reuse_values)";
    for (code, places) in [
        (
            r"\bSource::(Chart|Kustomization|Manifests|Published|Helmfile|Repository|Deployed)",
            "sources/".to_owned(),
        ),
        (r"\bFlags\b", "config/|cli/|init/|fuzzing".to_owned()),
        (r"\bPlan\b", "render/(mod|plan|shards|outputs)|checks/mod|run|inspect|agree".to_owned()),
        (r"\b(Renderer|HelmRuns)\b", format!("render/|run|inspect|agree|{PROBES}")),
        (r"process::\{?Command", "support/|tools/|sources/checkout".to_owned()),
        (r"\.preexisting = ", "checks/driver".to_owned()),
    ] {
        let (code, places) = (Regex::new(code).unwrap(), Regex::new(&format!("^({places})")).unwrap());
        let (inside, outside): (Vec<_>, Vec<_>) = files()
            .into_iter()
            .filter(|(_, text)| code.is_match(text))
            .map(|(name, _)| name)
            .partition(|name| places.is_match(name));
        assert!(!inside.is_empty() && outside.is_empty(), "{code} is in {outside:?}");
    }
}
