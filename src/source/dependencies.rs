//! Fills a chart's `charts/` in memory. Helm does not recurse into `file://` dependencies, and
//! would write into the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::Failure;
use super::package::{Package, Vendored};
pub use super::remote::Remotes;
use super::remote::Wanted;
use super::tree::Tree;
use crate::manifest::Lenient;
use crate::matrix::constraint::{allows, parse_version};
use crate::support::files::{absolute, shown};
use crate::support::limits;

/// Resolves one chart on one side. What is wrong with the chart comes back as a [`Failure`].
pub struct Resolver<'a> {
    pub tree: &'a Tree,
    /// `None` leaves remote dependencies as they are, to see cheaply whether anything changed.
    pub remotes: Option<&'a Remotes>,
    pub omit: &'a [String],
    /// The names in `omit` that were found.
    pub omitted: BTreeSet<String>,
    /// The folder of each local chart, by its name.
    pub folders: BTreeMap<String, PathBuf>,
}

impl<'a> Resolver<'a> {
    pub fn new(tree: &'a Tree, remotes: Option<&'a Remotes>, omit: &'a [String]) -> Self {
        Self { tree, remotes, omit, omitted: BTreeSet::new(), folders: BTreeMap::new() }
    }

    pub fn load(&mut self, folder: &Path) -> Result<Package> {
        self.resolve(Package::load(self.tree, folder)?, folder, &[])
    }

    fn resolve(&mut self, mut package: Package, folder: &Path, above: &[&Path]) -> Result<Package> {
        if above.contains(&folder) || above.len() > limits::SUBCHART_DEPTH {
            return Err(Failure::refusal(format!("{} depends on itself", shown(folder))).into());
        }
        let above = [above, &[folder]].concat();
        self.folders.insert(package.field("name"), folder.to_owned());
        let declared = self.declared(&mut package)?;
        let lock = package.yaml(package.declaring_files().1).unwrap_or_default();

        let mut vendored = self.usable(&mut package, folder, &declared)?;
        let mut chosen: BTreeMap<String, Package> = BTreeMap::new();
        let mut kept = BTreeSet::new();
        for dependency in &declared {
            let [name, version, repository] =
                ["name", "version", "repository"].map(|key| dependency[key].printed());
            if let Some(path) = repository.strip_prefix("file://") {
                let local = self.local(folder, &absolute(&folder.join(path)), &name, &version, &above)?;
                chosen.insert(format!("{name}\0{}", local.field("version")), local);
                continue;
            }
            let locks =
                lock["dependencies"].items().iter().filter(|locked| locked["name"] == dependency["name"]);
            let locked =
                locks.map(|locked| locked["version"].printed()).find(|locked| satisfies(&version, locked));
            let wanted = Wanted { name, repository, version: locked.unwrap_or(version) };
            let fitting = vendored.iter().filter(|chart| chart.package.field("name") == wanted.name);
            let fitting = fitting.filter(|chart| {
                wanted.repository.is_empty() || satisfies(&wanted.version, &chart.package.field("version"))
            });
            match (fitting.max_by_key(|chart| parse_version(&chart.package.field("version"))), self.remotes) {
                (Some(chart), remotes) => {
                    kept.insert(chart.entry.clone());
                    remotes.inspect(|remotes| remotes.offer(&wanted, &chart.package));
                }
                (None, Some(remotes)) if !wanted.repository.is_empty() => {
                    let remote = remotes.get(&wanted)?;
                    chosen.insert(format!("{}\0{}", wanted.name, remote.field("version")), remote);
                }
                (None, _) => {}
            }
        }

        // Whatever else has a declared name is stale, and helm might prefer it.
        let is_stale = |chart: &Vendored| {
            !kept.contains(&chart.entry)
                && declared.iter().any(|dependency| dependency["name"].text() == chart.package.field("name"))
        };
        vendored.extract_if(.., |chart| is_stale(chart)).for_each(|chart| package.remove_entry(&chart.entry));
        for Vendored { entry, package: subchart } in
            vendored.into_iter().filter(|chart| !chart.entry.ends_with(".tgz"))
        {
            let resolved = self.resolve(subchart, &folder.join(&entry), &above)?;
            package.remove_entry(&entry);
            package.0.extend(resolved.0.into_iter().map(|(path, bytes)| (format!("{entry}/{path}"), bytes)));
        }
        for (number, subchart) in chosen.values().enumerate() {
            package.0.insert(format!("charts/resolved-{number}.tgz"), subchart.pack()?);
        }
        Ok(package)
    }

    /// The declared dependencies, after taking the omitted ones out of the chart.
    fn declared(&mut self, package: &mut Package) -> Result<Vec<Value>> {
        let file = package.declaring_files().0;
        let mut declaration = package.yaml(file)?;
        let omitted_as = |dependency: &Value| {
            self.omit.iter().find(|name| ["name", "alias"].iter().any(|key| dependency[key].text() == *name))
        };
        let (dropped, kept): (Vec<Value>, Vec<Value>) = declaration["dependencies"]
            .items()
            .iter()
            .cloned()
            .partition(|dependency| omitted_as(dependency).is_some());
        self.omitted.extend(dropped.iter().filter_map(omitted_as).cloned());
        if !dropped.is_empty() {
            declaration["dependencies"] = kept.clone().into();
            package.set_yaml(file, &declaration);
        }
        if !self.omit.is_empty() {
            for chart in package.vendored() {
                let name = chart.package.field("name");
                let names = |list: &[Value]| list.iter().any(|dependency| dependency["name"].text() == name);
                if !names(&kept) && (names(&dropped) || self.omit.contains(&name)) {
                    package.remove_entry(&chart.entry);
                    self.omitted.extend(self.omit.iter().find(|omitted| **omitted == name).cloned());
                }
            }
        }
        Ok(kept)
    }

    /// The vendored charts, without archives that an old `helm dependency build` left behind.
    fn usable(&self, package: &mut Package, folder: &Path, declared: &[Value]) -> Result<Vec<Vendored>> {
        let mut usable = Vec::new();
        for chart in package.vendored() {
            let is_declared =
                declared.iter().any(|dependency| dependency["name"].text() == chart.package.field("name"));
            match &self.tree.repository {
                Some(repository)
                    if self.tree.commit.is_none()
                        && !is_declared
                        && repository.ignores(&folder.join(&chart.entry))? =>
                {
                    package.remove_entry(&chart.entry);
                }
                _ => usable.push(chart),
            }
        }
        Ok(usable)
    }

    fn local(
        &mut self,
        parent: &Path,
        folder: &Path,
        name: &str,
        version: &str,
        above: &[&Path],
    ) -> Result<Package> {
        self.tree.guard_reference(&parent.join("Chart.yaml"), folder)?;
        let package = Package::load(self.tree, folder)?;
        let (found_name, found_version) = (package.field("name"), package.field("version"));
        let problem = if found_name.is_empty() {
            "there is no chart there".to_owned()
        } else if found_name != name {
            format!("the chart there is named {found_name}")
        } else if !satisfies(version, &found_version) {
            format!("its version is {found_version}, and {version} is declared")
        } else {
            return self.resolve(package, folder, above);
        };
        Err(Failure::refusal(format!("cannot take the dependency {name} from {}: {problem}", shown(folder)))
            .into())
    }
}

pub(super) fn satisfies(constraint: &str, version: &str) -> bool {
    parse_version(version).is_some_and(|version| allows(constraint, &version))
}
