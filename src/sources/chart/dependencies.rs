//! Fills a chart's `charts/` in memory. Helm does not recurse into `file://` dependencies, and
//! would write into the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::helmignore::HelmIgnore;
use super::lock::{self, satisfies};
use super::package::{Package, Vendored};
use super::remote::{Remotes, Wanted};
use super::schema_files;
use crate::config::Library;
use crate::manifest::Lenient;
use crate::sources::repo::tree::Tree;
use crate::support::{Digest, absolute, limits, parse_version, shown};
use crate::tools::{Failure, LintMessage};

/// Resolves one chart on one side. What is wrong with the chart comes back as a [`Failure`].
pub struct Resolver<'a> {
    pub tree: &'a Tree,
    /// `None` leaves remote dependencies as they are, to see cheaply whether anything changed.
    pub remotes: Option<&'a Remotes>,
    pub omit: &'a [String],
    /// URLs, by the names that dependencies may use for them.
    pub repositories: &'a BTreeMap<String, String>,
    /// For the head, the dependencies that the baseline declares.
    pub declared_before: Vec<Value>,
    pub library: Option<&'a Library>,
    pub resolution: Resolution,
}

/// What came to light on the way.
#[derive(Clone, Default)]
pub struct Resolution {
    /// The names in `omit` that were found.
    pub omitted: BTreeSet<String>,
    /// The declarations that were taken out for them.
    pub omitted_dependencies: Vec<Value>,
    /// The folder of each local chart, by its name.
    pub folders: BTreeMap<String, PathBuf>,
    /// Committed archives that gave way to their `file://` sources.
    pub passed_over: BTreeSet<String>,
    /// The `file://` sources that gave way to committed folders in `charts/`, with their digests.
    pub overruled: BTreeMap<PathBuf, Digest>,
    /// The addresses in values schemas that `--offline` took out.
    pub not_fetched: Vec<String>,
    /// What would stop helm's own handling of the dependencies, and does not stop ours.
    pub flaws: Vec<LintMessage>,
}

/// A chart whose dependencies are being chosen.
struct Parent<'a> {
    folder: &'a Path,
    /// The folders from the outermost chart's down to its own.
    chain: &'a [&'a Path],
    lock: &'a Value,
    declared: &'a [Value],
    vendored: &'a [Vendored],
}

/// What is to be in its `charts/`.
#[derive(Default)]
struct Chosen {
    /// The entries that stay.
    kept: BTreeSet<String>,
    /// By name and version.
    added: BTreeMap<(String, String), Package>,
}

impl<'a> Resolver<'a> {
    /// One that fetches nothing.
    pub fn new(tree: &'a Tree, omit: &'a [String]) -> Self {
        Self {
            tree,
            remotes: None,
            omit,
            repositories: const { &BTreeMap::new() },
            declared_before: Vec::new(),
            library: None,
            resolution: Resolution::default(),
        }
    }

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
        let lock = package.yaml(package.declaring_files().1).unwrap_or_default();
        if above.len() == 1 {
            let file = package.declaring_files().0;
            let declaration = package.yaml(file)?;
            let flaws = lock::flaws(declaration["dependencies"].items(), &lock, file == "Chart.yaml");
            flaws.into_iter().for_each(|text| self.warn(file, text));
        }
        if schema_files::inline(self.tree, folder, self.library, &mut package)? {
            self.resolution.flaws.push(LintMessage {
                is_error: true,
                file: "values.schema.json".into(),
                text: schema_files::UNREADABLE.into(),
            });
        }
        let declared = self.declared(&mut package)?;

        let mut vendored = self.usable(&mut package, folder, &declared)?;
        let folders = vendored.iter().filter(|chart| !chart.is_archive());
        let unpacked: Vec<String> = folders.map(|chart| chart.package.field("name")).collect();
        let parent = Parent { folder, chain: &above, lock: &lock, declared: &declared, vendored: &vendored };
        let mut chosen = Chosen::default();
        for dependency in &declared {
            let is_it = |library: &&Library| {
                dependency["name"] == library.name && self.tree.has(&library.folder.join("Chart.yaml"))
            };
            if let Some(library) = self.library.filter(is_it) {
                let local = self.local(folder, &library.folder, &library.name, ">=0.0.0-0", &above)?;
                // It stands for whichever version is declared.
                allow_version(&mut package, &library.name, &local.field("version"))?;
                chosen.added.insert((library.name.clone(), local.field("version")), local);
                continue;
            }
            match dependency["repository"].text().strip_prefix("file://") {
                Some(path) => self.choose_local(&parent, dependency, path, &mut chosen)?,
                None => self.choose_published(&parent, dependency, &mut chosen)?,
            }
        }

        // Whatever else has a declared name is stale, and helm might prefer it.
        let is_stale = |chart: &Vendored| {
            !chosen.kept.contains(&chart.entry)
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
            self.check_helmignore(folder, chosen.added.values().filter(|subchart| !is_in_place(subchart)))?;
        }
        for (number, subchart) in chosen.added.values().enumerate() {
            package.0.insert(format!("charts/resolved-{number}.tgz"), subchart.pack()?);
        }
        Ok(package)
    }

    fn choose_local(
        &mut self,
        parent: &Parent,
        dependency: &Value,
        path: &str,
        chosen: &mut Chosen,
    ) -> Result<()> {
        let Parent { folder, vendored, .. } = *parent;
        let [name, version] = ["name", "version"].map(|key| dependency[key].printed());
        let source = self.source_folder(folder, path)?;
        if let Some(copy) = self.committed_copy(folder, vendored, &name, &source)? {
            chosen.kept.insert(copy);
            return Ok(());
        }
        let local = self.local(folder, &source, &name, &version, parent.chain)?;
        for archive in
            vendored.iter().filter(|chart| chart.is_archive() && chart.package.field("name") == name)
        {
            if !self.is_leftover(folder, archive)? {
                self.resolution.passed_over.insert(shown(&folder.join(&archive.entry)));
            }
        }
        chosen.added.insert((name, local.field("version")), local);
        Ok(())
    }

    /// Takes the newest in `charts/` that fits, or else fetches it.
    fn choose_published(&mut self, parent: &Parent, dependency: &Value, chosen: &mut Chosen) -> Result<()> {
        let [name, version, repository] =
            ["name", "version", "repository"].map(|key| dependency[key].printed());
        let alias = repository.strip_prefix('@').or(repository.strip_prefix("alias:"));
        let repository = alias.and_then(|alias| self.repositories.get(alias)).cloned().unwrap_or(repository);
        let version = lock::version_of(parent.lock, dependency).unwrap_or(version);
        let wanted = Wanted { name, repository, version };

        let namesakes =
            Vec::from_iter(parent.vendored.iter().filter(|chart| chart.package.field("name") == wanted.name));
        let fitting = namesakes.iter().filter(|chart| {
            wanted.repository.is_empty() || satisfies(&wanted.version, &chart.package.field("version"))
        });
        let Some(chart) = fitting.max_by_key(|chart| parse_version(&chart.package.field("version"))) else {
            if let Some(remotes) = self.remotes.filter(|_| !wanted.repository.is_empty()) {
                let remote = remotes.dependency(&wanted)?;
                chosen.added.insert((wanted.name, remote.field("version")), remote);
            }
            return Ok(());
        };
        chosen.kept.insert(chart.entry.clone());
        // Helm loads every one that is committed, and chooses for itself.
        let is_declared_twice = parent.declared.iter().filter(|one| one["name"] == wanted.name).count() > 1;
        for other in &namesakes {
            if !is_declared_twice
                && !self.is_leftover(parent.folder, other)?
                && !self.is_leftover(parent.folder, chart)?
                && chosen.kept.insert(other.entry.clone())
            {
                let text =
                    format!("{} is here twice, and helm may render either, or parts of both", wanted.name);
                self.warn(&other.entry, text);
            }
        }
        // One that a pull request brought may have been patched.
        if let Some(remotes) = self.remotes
            && self.is_leftover(parent.folder, chart)?
        {
            remotes.offer(&wanted, &chart.package);
        }
        Ok(())
    }

    fn warn(&mut self, file: &str, text: String) {
        self.resolution.flaws.push(LintMessage { is_error: false, file: file.into(), text });
    }

    /// Where a `file://` path leads. That of a chart behind a symlink is written from where the chart really is.
    fn source_folder(&self, parent: &Path, path: &str) -> Result<PathBuf> {
        let written = absolute(&parent.join(path));
        let real = absolute(&self.tree.through_symlinks(parent)?.join(path));
        let has_chart = |folder: &Path| {
            self.tree.relative(folder).is_some()
                && self.tree.is_file(&folder.join("Chart.yaml")).unwrap_or(false)
        };
        Ok(if real != written && !has_chart(&written) && has_chart(&real) { real } else { written })
    }

    /// The entry of a committed folder in `charts/` that helm renders, whatever its `file://` source has.
    fn committed_copy(
        &mut self,
        parent: &Path,
        vendored: &[Vendored],
        name: &str,
        source: &Path,
    ) -> Result<Option<String>> {
        for copy in vendored.iter().filter(|chart| !chart.is_archive() && chart.package.field("name") == name)
        {
            let place = self.tree.through_symlinks(&parent.join(&copy.entry))?;
            if place != self.tree.through_symlinks(source)?
                && self.tree.is_tracked(&place.join("Chart.yaml"))?
            {
                let original =
                    self.tree.relative(source).map(|_| Package::load(self.tree, source)).transpose()?;
                self.resolution.overruled.insert(source.to_owned(), original.unwrap_or_default().digest());
                return Ok(Some(copy.entry.clone()));
            }
        }
        Ok(None)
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
        Ok(chart.is_archive()
            && !self.tree.is_tracked(&self.tree.through_symlinks(&folder.join(&chart.entry))?)?)
    }

    /// The declared dependencies, after taking the omitted ones out of the chart.
    pub fn declared(&mut self, package: &mut Package) -> Result<Vec<Value>> {
        let file = package.declaring_files().0;
        let mut declaration = package.yaml(file)?;
        let omitted_as = |dependency: &Value| {
            self.omit.iter().find(|name| ["name", "alias"].iter().any(|key| dependency[key].text() == *name))
        };
        let all = declaration["dependencies"].items().iter().cloned();
        let (dropped, kept): (Vec<Value>, Vec<Value>) =
            all.partition(|dependency| omitted_as(dependency).is_some());
        self.resolution.omitted.extend(dropped.iter().filter_map(omitted_as).cloned());
        self.resolution.omitted_dependencies.extend_from_slice(&dropped);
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
                    self.resolution.omitted.extend(self.omit.contains(&name).then_some(name));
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

/// Declares that version of a dependency, unless what is declared allows it.
fn allow_version(package: &mut Package, name: &str, version: &str) -> Result<()> {
    let file = package.declaring_files().0;
    let mut declaration = package.yaml(file)?;
    let all = declaration["dependencies"].as_array_mut().into_iter().flatten();
    let refusing = Vec::from_iter(
        all.filter(|one| one["name"] == name && !satisfies(&one["version"].printed(), version)),
    );
    if !refusing.is_empty() {
        refusing.into_iter().for_each(|one| one["version"] = version.into());
        package.set_yaml(file, &declaration);
    }
    Ok(())
}
