//! Fills a chart's `charts/` in memory. Helm does not recurse into `file://` dependencies, and
//! would write into the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::helmignore::HelmIgnore;
use super::package::{Package, Vendored};
use super::remote::{Remotes, Wanted};
use super::tree::Tree;
use crate::manifest::Lenient;
use crate::support::{absolute, allows, limits, parse_version, shown};
use crate::tools::{Failure, LintMessage};

/// Resolves one chart on one side. What is wrong with the chart comes back as a [`Failure`].
pub struct Resolver<'a> {
    pub tree: &'a Tree,
    /// `None` leaves remote dependencies as they are, to see cheaply whether anything changed.
    pub remotes: Option<&'a Remotes>,
    pub omit: &'a [String],
    /// For the head, the dependencies that the baseline declares.
    pub declared_before: Vec<Value>,
    pub resolution: Resolution,
}

/// What came to light on the way.
#[derive(Default)]
pub struct Resolution {
    /// The names in `omit` that were found.
    pub omitted: BTreeSet<String>,
    /// The folder of each local chart, by its name.
    pub folders: BTreeMap<String, PathBuf>,
    /// Committed archives that gave way to their `file://` sources.
    pub passed_over: BTreeSet<String>,
    /// What would stop helm's own handling of the dependencies, and does not stop ours.
    pub flaws: Vec<LintMessage>,
}

impl Resolver<'_> {
    pub fn load(&mut self, folder: &Path) -> Result<Package> {
        self.resolve(Package::load(self.tree, folder)?, folder, &[])
    }

    fn resolve(&mut self, mut package: Package, folder: &Path, above: &[&Path]) -> Result<Package> {
        if above.len() > limits::SUBCHART_DEPTH {
            let problem =
                format!("subcharts nest deeper than the limit of {} levels", limits::SUBCHART_DEPTH);
            return Err(Failure::Refusal(problem).into());
        }
        if above.contains(&folder) {
            return Err(Failure::Refusal(format!("{} depends on itself", shown(folder))).into());
        }
        let above = [above, &[folder]].concat();
        self.resolution.folders.insert(package.field("name"), folder.to_owned());
        let declared = self.declared(&mut package)?;
        let lock = package.yaml(package.declaring_files().1).unwrap_or_default();

        let mut vendored = self.usable(&mut package, folder, &declared)?;
        let folders = vendored.iter().filter(|chart| !chart.is_archive());
        let unpacked: Vec<String> = folders.map(|chart| chart.package.field("name")).collect();
        let mut chosen: BTreeMap<String, Package> = BTreeMap::new();
        let mut kept = BTreeSet::new();
        for dependency in &declared {
            let [name, version, repository] =
                ["name", "version", "repository"].map(|key| dependency[key].printed());
            if let Some(path) = repository.strip_prefix("file://") {
                let local = self.local(folder, &absolute(&folder.join(path)), &name, &version, &above)?;
                chosen.insert(format!("{name}\0{}", local.field("version")), local);
                for archive in
                    vendored.iter().filter(|chart| chart.is_archive() && chart.package.field("name") == name)
                {
                    if !self.is_leftover(folder, archive)? {
                        self.resolution.passed_over.insert(shown(&folder.join(&archive.entry)));
                    }
                }
                continue;
            }
            let locked = self.locked_version(&lock, dependency, above.len() == 1);
            let wanted = Wanted { name, repository, version: locked.unwrap_or(version) };
            let fitting = vendored.iter().filter(|chart| chart.package.field("name") == wanted.name);
            let fitting = fitting.filter(|chart| {
                wanted.repository.is_empty() || satisfies(&wanted.version, &chart.package.field("version"))
            });
            match (fitting.max_by_key(|chart| parse_version(&chart.package.field("version"))), self.remotes) {
                (Some(chart), remotes) => {
                    kept.insert(chart.entry.clone());
                    // One that a pull request brought may have been patched.
                    if let Some(remotes) = remotes
                        && self.is_leftover(folder, chart)?
                    {
                        remotes.offer(&wanted, &chart.package);
                    }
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
        for Vendored { entry, package: subchart } in vendored.into_iter().filter(|chart| !chart.is_archive())
        {
            let resolved = self.resolve(subchart, &folder.join(&entry), &above)?;
            package.remove_entry(&entry);
            package.0.extend(resolved.0.into_iter().map(|(path, bytes)| (format!("{entry}/{path}"), bytes)));
        }
        if above.len() == 1 {
            let is_in_place = |subchart: &&Package| unpacked.contains(&subchart.field("name"));
            self.check_helmignore(folder, chosen.values().filter(|subchart| !is_in_place(subchart)))?;
        }
        for (number, subchart) in chosen.values().enumerate() {
            package.0.insert(format!("charts/resolved-{number}.tgz"), subchart.pack()?);
        }
        Ok(package)
    }

    /// The lock file's version of a dependency, if that satisfies the declaration.
    fn locked_version(&mut self, lock: &Value, dependency: &Value, is_top: bool) -> Option<String> {
        let (name, declared) = (dependency["name"].text(), dependency["version"].printed());
        let locks = lock["dependencies"].items().iter().filter(|locked| locked["name"] == name);
        let locked =
            locks.map(|locked| locked["version"].printed()).find(|locked| satisfies(&declared, locked));
        if is_top && lock.is_object() && locked.is_none() && !dependency["repository"].text().is_empty() {
            let text = format!(
                "the lock file has no {name} {declared}, so `helm dependency build` refuses the chart"
            );
            self.resolution.flaws.push(LintMessage { is_error: false, file: "Chart.yaml".into(), text });
        }
        locked
    }

    /// Helm would put these in `charts/`, and then apply `.helmignore` to them.
    fn check_helmignore<'p>(
        &mut self,
        folder: &Path,
        added: impl Iterator<Item = &'p Package>,
    ) -> Result<()> {
        let rules = HelmIgnore::parse(&self.tree.read(&folder.join(".helmignore"))?.unwrap_or_default())?;
        for subchart in added {
            let name = subchart.field("name");
            if rules.ignores("charts", true)
                || rules.ignores(&format!("charts/{name}-{}.tgz", subchart.field("version")), false)
            {
                let text =
                    format!("it hides the archive of {name}, so helm will find that dependency missing");
                self.resolution.flaws.push(LintMessage { is_error: true, file: ".helmignore".into(), text });
            }
        }
        Ok(())
    }

    /// Whether it is an archive that `helm dependency build` left in the working tree.
    fn is_leftover(&self, folder: &Path, chart: &Vendored) -> Result<bool> {
        Ok(chart.is_archive() && !self.tree.is_tracked(&folder.join(&chart.entry))?)
    }

    /// The declared dependencies, after taking the omitted ones out of the chart.
    fn declared(&mut self, package: &mut Package) -> Result<Vec<Value>> {
        let file = package.declaring_files().0;
        let mut declaration = package.yaml(file)?;
        let omitted_as = |dependency: &Value| {
            self.omit.iter().find(|name| ["name", "alias"].iter().any(|key| dependency[key].text() == *name))
        };
        let all = declaration["dependencies"].items().iter().cloned();
        let (dropped, kept): (Vec<Value>, Vec<Value>) =
            all.partition(|dependency| omitted_as(dependency).is_some());
        self.resolution.omitted.extend(dropped.iter().filter_map(omitted_as).cloned());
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
                    self.resolution
                        .omitted
                        .extend(self.omit.iter().find(|omitted| **omitted == name).cloned());
                }
            }
        }
        Ok(kept)
    }

    /// The vendored charts, without the leftovers of a dependency that has since gone or moved.
    fn usable(&self, package: &mut Package, folder: &Path, declared: &[Value]) -> Result<Vec<Vendored>> {
        let mut usable = Vec::new();
        for chart in package.vendored() {
            let name = chart.package.field("name");
            let repository = |list: &[Value]| {
                list.iter()
                    .find(|dependency| dependency["name"] == name)
                    .map(|dependency| dependency["repository"].printed())
            };
            let is_outdated = match (repository(declared), repository(&self.declared_before)) {
                (Some(now), before) => {
                    before.is_some_and(|before| before != now) && self.is_leftover(folder, &chart)?
                }
                (None, _) => self.tree.is_ignored(&folder.join(&chart.entry))?,
            };
            if is_outdated { package.remove_entry(&chart.entry) } else { usable.push(chart) }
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
        Err(Failure::Refusal(format!("cannot take the dependency {name} from {}: {problem}", shown(folder)))
            .into())
    }
}

pub(super) fn satisfies(constraint: &str, version: &str) -> bool {
    parse_version(version).is_some_and(|version| allows(constraint, &version))
}
