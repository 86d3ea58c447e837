//! `src` has the shape that `docs/architecture.md` draws.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use syn::visit::{self, Visit};

/// A module may use those in the layers before it.
const LAYERS: [&[&str]; 16] = [
    &["support"],
    &["manifest"],
    &["model"],
    &["config", "tools", "template", "report"],
    &["proof"],
    &["sources"],
    &["gitops"],
    &["targets"],
    &["noise"],
    &["diff"],
    &["render"],
    &["findings"],
    &["checks"],
    &["values"],
    &["run"],
    &["cli", "fuzzing"],
];

/// A module or an item, from the crate's root.
type Path = Vec<String>;

/// The code of each file without its tests, by its module.
fn files() -> BTreeMap<Path, String> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let read = |entry: walkdir::DirEntry| {
        let name = entry.path().to_str()?[source.len()..].strip_suffix(".rs")?;
        let module: Path = name.split('/').filter(|part| *part != "mod").map(String::from).collect();
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let code = text.split("\n#[cfg(test)]\nmod tests {").next()?.to_owned();
        (!["tests", "lib", "main"].contains(&module.last()?.as_str())).then_some((module, code))
    };
    walkdir::WalkDir::new(source).into_iter().filter_map(|entry| read(entry.unwrap())).collect()
}

/// Every path that a file spells, in a `use` or in its code.
#[derive(Default)]
struct Spelled {
    paths: Vec<Path>,
    /// By the name that a `use` gives.
    imported: BTreeMap<String, Path>,
    prefix: Path,
}

impl Spelled {
    fn import(&mut self, item: &syn::Ident, name: &syn::Ident) {
        let path: Path = self.prefix.iter().cloned().chain([item.to_string()]).collect();
        self.imported.insert(name.to_string(), path.clone());
        self.paths.push(path);
    }
}

impl Visit<'_> for Spelled {
    fn visit_use_tree(&mut self, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => {
                self.prefix.push(path.ident.to_string());
                self.visit_use_tree(&path.tree);
                self.prefix.pop();
            }
            syn::UseTree::Name(one) => self.import(&one.ident, &one.ident),
            syn::UseTree::Rename(one) => self.import(&one.ident, &one.rename),
            syn::UseTree::Glob(_) => self.paths.push(self.prefix.clone()),
            syn::UseTree::Group(_) => visit::visit_use_tree(self, tree),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|one| one.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

/// The file that defines what `path` names in `module`, through any re-exports.
fn home(all: &BTreeMap<Path, Spelled>, module: &Path, path: &[String]) -> Path {
    let Some((first, rest)) = path.split_first() else { return module.clone() };
    let child = [module.as_slice(), std::slice::from_ref(first)].concat();
    match first.as_str() {
        "crate" => home(all, &Path::new(), rest),
        "super" => home(all, &module[..module.len() - 1].to_vec(), rest),
        "self" => home(all, module, rest),
        _ if all.contains_key(&child) => home(all, &child, rest),
        _ => match all.get(module).and_then(|own| own.imported.get(first)) {
            Some(whole) if whole[0] != *first => home(all, module, &[whole, rest].concat()),
            _ => module.clone(),
        },
    }
}

/// Each pair of a file and another that it uses.
fn uses() -> BTreeSet<(Path, Path)> {
    let read = |(module, code): (Path, String)| {
        let mut spelled = Spelled::default();
        spelled.visit_file(&syn::parse_file(&code).unwrap());
        (module, spelled)
    };
    let all: BTreeMap<Path, Spelled> = files().into_iter().map(read).collect();
    let of_file = |(module, spelled): (&Path, &Spelled)| {
        Vec::from_iter(spelled.paths.iter().map(|path| (module.clone(), home(&all, module, path))))
    };
    let uses: BTreeSet<_> = all.iter().flat_map(of_file).filter(|(user, used)| user != used).collect();
    // This one goes through a `mod.rs`.
    assert!(uses.iter().any(|(user, used)| *user == ["gitops", "side"] && *used == ["sources", "loader"]));
    uses
}

#[test]
fn no_module_reaches_backwards() {
    let layer = |module: &Path| {
        LAYERS
            .iter()
            .position(|layer| layer.contains(&&*module[0]))
            .unwrap_or_else(|| panic!("{module:?} is in no layer"))
    };
    for (user, used) in uses() {
        assert!(user[0] == used[0] || layer(&used) < layer(&user), "{user:?} uses {used:?}");
    }
}

/// A folder's `mod.rs` and its files may use each other.
#[test]
fn the_files_and_folders_of_a_folder_use_each_other_in_no_circle() {
    let in_one_folder = |(user, used): (Path, Path)| {
        let depth = user.iter().zip(&used).position(|(one, other)| one != other)?;
        Some((user[..=depth].join("/"), used[..=depth].join("/")))
    };
    let mut left: BTreeSet<(String, String)> = uses().into_iter().filter_map(in_one_folder).collect();
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = left.iter().cloned().unzip();
        let before = left.len();
        left.retain(|edge| used.contains(&edge.0) && users.contains(&edge.1));
        if left.len() == before {
            break;
        }
    }
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn no_check_uses_another() {
    let check = |module: &Path| match Vec::from_iter(module.iter().map(String::as_str))[..] {
        ["checks", "upgrade", "revisions"] => None,
        ["checks", "manifest" | "upgrade" | "matrix", name, ..] | ["checks", name @ "placement", ..] => {
            Some(name.to_owned())
        }
        _ => None,
    };
    let pairs = Vec::from_iter(uses().iter().filter_map(|(user, used)| check(user).zip(check(used))));
    assert!(!pairs.is_empty());
    pairs.iter().for_each(|(user, used)| assert_eq!(user, used));
}

#[test]
fn some_knowledge_stays_in_its_place() {
    const PROBES: &str = "checks/(matrix/(lint|snapshots)|manifest/expectations)|values/";
    for (code, places) in [
        (
            r"\bSource::(Chart|Kustomization|Manifests|Published|Helmfile|Repository|Deployed)",
            "sources/|targets/".to_owned(),
        ),
        (r"\bFlags\b", "config|cli|fuzzing".to_owned()),
        (r"\b(Renderer|HelmRuns)\b", format!("render|run|cli/(inspect|agree|soundness)|{PROBES}")),
        (r"process::\{?Command", "support|tools/|sources/repo/checkout".to_owned()),
        (r"\.preexisting = ", "checks/driver".to_owned()),
        (r"\.severity = |Finding \{[^}]*\bseverity\b|Self \{ severity", "model/(grade|finding)".to_owned()),
    ] {
        let (code, places) = (Regex::new(code).unwrap(), Regex::new(&format!("^({places})")).unwrap());
        let (inside, outside): (Vec<_>, Vec<_>) = files()
            .into_iter()
            .filter(|(_, text)| text.split("#[cfg(test)]").take(1).any(|text| code.is_match(text)))
            .map(|(module, _)| module.join("/"))
            .partition(|name| places.is_match(name));
        assert!(!inside.is_empty() && outside.is_empty(), "{code} is in {outside:?}");
    }
}
