//! Writes parts of a commit to a scratch folder, on demand and exactly as a checkout would.
//!
//! It uses an index of its own, so attributes and filters apply and the repository is untouched.
//! `git archive` would not do: it drops `export-ignore` files and rewrites `export-subst` ones.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::support::{Command, absolute, read_bytes, scratch, slashed};
use crate::tools::{Repository, SUBMODULE, not_checked_out};

const MOST_SIBLINGS: usize = 200;

#[derive(Clone, PartialEq)]
enum Entry {
    /// With the id of its blob.
    File(String),
    Symlink,
    Submodule(String),
}

pub struct Checkout {
    repository: Repository,
    commit: String,
    pub folder: PathBuf,
    git: Command,
    /// What is not written yet.
    pending: BTreeMap<PathBuf, Entry>,
    /// Written symlinks with their targets from the root, when those are inside it.
    links: BTreeMap<PathBuf, Option<PathBuf>>,
    /// `None` for one whose commits are not here.
    submodules: BTreeMap<PathBuf, Option<Checkout>>,
    ensured: HashSet<PathBuf>,
}

impl Checkout {
    pub fn new(repository: &Repository, commit: &str, folder: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&folder)?;
        let git_folder = repository.git().args(["rev-parse", "--absolute-git-dir"]).read()?;
        let settings = [
            "core.sparseCheckout=false",
            "index.sparse=false",
            "core.splitIndex=false",
            "core.fsmonitor=false",
            "core.hooksPath=",
        ];
        let git = (repository.git().folder(&folder))
            .env("GIT_DIR", git_folder.trim_end_matches(['\r', '\n']))
            .env("GIT_WORK_TREE", &folder)
            .env("GIT_INDEX_FILE", scratch::folder()?.join("index"))
            .args(settings.into_iter().flat_map(|setting| ["-c", setting]));
        git.clone().args(["read-tree", commit]).read()?;

        let mut pending = BTreeMap::new();
        for line in git.clone().args(["ls-files", "--stage", "-z"]).read()?.split_terminator('\0') {
            let (details, path) = line.split_once('\t').context("cannot read git's list of files")?;
            let entry = match details.split(' ').collect::<Vec<_>>()[..] {
                ["120000", ..] => Entry::Symlink,
                [SUBMODULE, commit, ..] => Entry::Submodule(commit.to_owned()),
                [_, blob, ..] => Entry::File(blob.to_owned()),
                _ => bail!("cannot read git's list of files"),
            };
            pending.insert(PathBuf::from(path), entry);
        }
        ensure!(
            !pending.is_empty() || repository.is_empty(commit)?,
            "git listed no file of the commit {commit}"
        );
        Ok(Self {
            repository: repository.clone(),
            commit: commit.to_owned(),
            folder,
            git,
            pending,
            links: BTreeMap::new(),
            submodules: BTreeMap::new(),
            ensured: HashSet::new(),
        })
    }

    /// Writes the file or folder at a path from the root, and whatever its symlinks point to.
    pub fn ensure(&mut self, wanted: &Path) -> Result<()> {
        // The bound ends a symlink that leads into itself.
        if wanted.iter().count() > 256
            || wanted.ancestors().any(|above| self.ensured.contains(above) && !self.has_link_on(wanted))
            || !self.ensured.insert(wanted.to_owned())
        {
            return Ok(());
        }
        let below = self.pending.range(wanted.to_owned()..);
        let below = below.map(|(path, _)| path.as_path()).take_while(|path| path.starts_with(wanted));
        let above = wanted.ancestors().skip(1).filter(|above| self.pending.contains_key(*above));
        let paths: Vec<PathBuf> =
            below.chain(above).chain(self.siblings(wanted)).map(Path::to_owned).collect();
        self.write(&paths)?;

        // What remains of `wanted` beyond a link or a submodule; all of it, for one inside `wanted`.
        let beyond = |place: &Path| {
            wanted.strip_prefix(place).ok().or(place.starts_with(wanted).then_some(Path::new("")))
        };
        for (place, submodule) in &mut self.submodules {
            match (beyond(place), submodule) {
                (Some(rest), Some(submodule)) => submodule.ensure(rest)?,
                (Some(_), None) => ensure!(!wanted.starts_with(place), not_checked_out(&slashed(place))),
                (None, _) => {}
            }
        }
        let links = self.links.iter();
        let targets: Vec<PathBuf> =
            links.filter_map(|(link, target)| Some(target.as_ref()?.join(beyond(link)?))).collect();
        targets.iter().try_for_each(|target| self.ensure(&target.components().collect::<PathBuf>()))
    }

    /// Files like the wanted one in its folder. Values files are asked for one by one, and each
    /// call would start git.
    fn siblings<'a>(&'a self, wanted: &'a Path) -> impl Iterator<Item = &'a Path> {
        let folder = wanted.parent().filter(|_| matches!(self.pending.get(wanted), Some(Entry::File(_))));
        let after = self.pending.range(wanted.to_owned()..).skip(1).take(MOST_SIBLINGS);
        after
            .filter(move |(path, entry)| {
                matches!(entry, Entry::File(_))
                    && folder.is_some()
                    && path.parent() == folder
                    && path.extension() == wanted.extension()
            })
            .map(|(path, _)| path.as_path())
    }

    fn has_link_on(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.links.contains_key(above))
    }

    fn write(&mut self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let list: String = paths.iter().map(|path| slashed(path) + "\0").collect();
        let git = self.git.clone().args(["checkout-index", "--force", "-z", "--stdin"]);
        git.stdin(list.into_bytes()).read()?;
        for path in paths {
            let is_written = self.folder.join(path).symlink_metadata().is_ok();
            ensure!(is_written, "git did not write {}", path.display());
            match self.pending.remove(path) {
                Some(Entry::Symlink) => self.add_link(path)?,
                Some(Entry::Submodule(commit)) => self.add_submodule(path, &commit)?,
                Some(Entry::File(blob)) => self.match_line_ends(path, &blob)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Git may convert line ends that the working tree, written before that was set, has as they
    /// are stored. The same file must not differ from itself.
    fn match_line_ends(&self, path: &Path, blob: &str) -> Result<()> {
        let (copy, own) = (self.folder.join(path), self.repository.root.join(path));
        let is_shorter =
            |length: u64| own.symlink_metadata().is_ok_and(|own| own.is_file() && own.len() < length);
        if is_shorter(copy.metadata()?.len()) && read_bytes(&copy).is_ok_and(|bytes| bytes.contains(&b'\r')) {
            let id = self.repository.git().args(["hash-object", "--no-filters", "--"]).arg(&own).read()?;
            if id.trim() == blob {
                std::fs::copy(own, copy)?;
            }
        }
        Ok(())
    }

    fn add_link(&mut self, path: &Path) -> Result<()> {
        let link = self.folder.join(path);
        // Where git cannot make symlinks it writes a plain file.
        let Ok(written) = link.read_link() else { return Ok(()) };
        let real = absolute(&self.repository.root.join(path).with_file_name("").join(&written));
        let inside = real.strip_prefix(&self.repository.root).ok().map(Path::to_owned);
        // From the scratch folder, such a link would reach the working tree, or miss its target.
        #[cfg(unix)]
        if written.is_absolute() || inside.is_none() {
            std::fs::remove_file(&link)?;
            let target = inside.as_ref().map_or(real, |inside| self.folder.join(inside));
            std::os::unix::fs::symlink(target, &link)?;
        }
        self.links.insert(path.to_owned(), inside);
        Ok(())
    }

    fn add_submodule(&mut self, path: &Path, commit: &str) -> Result<()> {
        let root = self.repository.root.join(path);
        let submodule = match root.join(".git").exists() {
            true => Some(Repository { root }),
            false => self.repository.stored_submodule(&self.commit, path)?,
        };
        let check_out = |submodule: Repository| {
            submodule
                .require_commit(commit)
                .with_context(|| format!("in the submodule {}", path.display()))?;
            Self::new(&submodule, commit, self.folder.join(path))
        };
        let checkout = submodule.map(check_out).transpose()?;
        self.submodules.insert(path.to_owned(), checkout);
        Ok(())
    }
}
