//! The files of one side. The working tree and a commit are read through the same paths.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use globset::GlobBuilder;
use serde_json::Value;
use walkdir::WalkDir;

use super::checkout::Checkout;
use crate::config::Files;
use crate::manifest::yaml;
use crate::support::{
    Memo, absolute, decode, has_extension, limits, lock, read_bytes, scratch, shown, slashed,
};
use crate::tools::{Repository, SUBMODULE, not_checked_out};

pub struct Tree {
    pub repository: Option<Repository>,
    /// `None` for the working tree.
    pub commit: Option<String>,
    checkout: Mutex<Option<Checkout>>,
    allow_outside: bool,
    sparse: Memo<(), Option<Arc<Sparse>>>,
    /// Each release's part of the report asks for these, and git is slow in a large repository.
    head: Memo<(), Option<String>>,
    only_untracked: Memo<(), Option<Vec<PathBuf>>>,
}

/// The files that a sparse checkout leaves out of the working tree, and the commit that has them.
struct Sparse {
    absent: BTreeSet<PathBuf>,
    committed: Tree,
}

/// What is below a folder, by paths from it.
#[derive(Default)]
pub struct Walked {
    /// With where each really is.
    pub files: Vec<(String, PathBuf)>,
    /// Submodules that are not checked out.
    pub empty_submodules: Vec<String>,
}

impl Tree {
    pub fn new(repository: Option<Repository>, commit: Option<String>, allow_outside: bool) -> Self {
        let (checkout, sparse, head, only_untracked) = Default::default();
        Self { repository, commit, checkout, allow_outside, sparse, head, only_untracked }
    }

    /// Its commit, or the one that the working tree is on.
    pub fn head_commit(&self) -> Result<Option<String>> {
        match (&self.commit, &self.repository) {
            (None, Some(repository)) => self.head.try_get((), || repository.commit("HEAD")),
            (commit, _) => Ok(commit.clone()),
        }
    }

    /// Whether the working tree is its commit, leaving aside untracked files outside `folder`.
    pub fn is_clean(&self, folder: &Path) -> Result<bool> {
        let Some(repository) = &self.repository else { return Ok(false) };
        let is_unrelated = |path: &PathBuf| !path.starts_with(folder) && !folder.starts_with(path);
        let untracked = self.only_untracked.try_get((), || repository.only_untracked())?;
        Ok(untracked.is_some_and(|all| all.iter().all(is_unrelated)))
    }

    /// The path from the repository's root, if it is inside.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(&self.repository.as_ref()?.root).ok()
    }

    /// What a report calls the path: from the repository's root, if it is inside.
    pub fn name_of(&self, path: &Path) -> String {
        self.relative(path).map_or_else(|| shown(path), slashed)
    }

    /// Where the path really is: itself, or its copy from the commit.
    pub fn locate(&self, path: &Path) -> Result<PathBuf> {
        let (Some(repository), Some(commit), Some(relative)) =
            (&self.repository, &self.commit, self.relative(path))
        else {
            if !path.exists()
                && let Some(sparse) = self.sparse()?
                && sparse.below(path).next().is_some()
            {
                return sparse.committed.locate(path);
            }
            self.guard(path, path)?;
            return Ok(path.to_owned());
        };
        let mut slot = lock(&self.checkout);
        let checkout = match &mut *slot {
            Some(checkout) => checkout,
            empty => empty.insert(Checkout::new(repository, commit, scratch::folder()?)?),
        };
        checkout.ensure(relative)?;
        let real = checkout.folder.join(relative);
        drop(slot);
        self.guard(path, &real)?;
        Ok(real)
    }

    /// Writes out the whole top-level folder that has the path. One call of git is cheaper than one for each file.
    pub fn check_out_top_folder(&self, path: &Path) -> Result<()> {
        if self.commit.is_some()
            && let Some(repository) = &self.repository
            && let Some(top) = self.relative(path).and_then(|relative| relative.iter().next())
        {
            self.locate(&repository.root.join(top))?;
        }
        Ok(())
    }

    fn sparse(&self) -> Result<Option<Arc<Sparse>>> {
        let Some(repository) = self.repository.as_ref().filter(|_| self.commit.is_none()) else {
            return Ok(None);
        };
        self.sparse.try_get((), || {
            let absent = repository.left_out_of_checkout()?;
            let commit = if absent.is_empty() { None } else { self.head_commit()? };
            let committed =
                commit.map(|commit| Self::new(Some(repository.clone()), Some(commit), self.allow_outside));
            Ok(committed.map(|committed| Arc::new(Sparse { absent, committed })))
        })
    }

    /// The path that symlinks inside the repository lead to.
    pub fn through_symlinks(&self, path: &Path) -> Result<PathBuf> {
        let Ok(target) = dunce::canonicalize(self.locate(path)?) else { return Ok(path.to_owned()) };
        if let Some(sparse) = self.sparse()?.filter(|_| !path.exists()) {
            return sparse.committed.through_symlinks(path);
        }
        let real_root = self.real_root().and_then(|root| dunce::canonicalize(root).ok());
        let inside = real_root.as_ref().and_then(|root| target.strip_prefix(root).ok());
        Ok(match (&self.repository, inside) {
            (Some(repository), Some(inside)) => repository.root.join(inside).components().collect(),
            _ => target,
        })
    }

    /// The repository or submodule whose working tree has the path; `None` in a commit.
    fn working_repository(&self, path: &Path) -> Option<Repository> {
        Repository::nearest(path).filter(|_| self.commit.is_none() && self.repository.is_some())
    }

    /// Whether the file is in git, or may be: a pull request can bring only such files.
    pub fn is_tracked(&self, path: &Path) -> Result<bool> {
        match self.working_repository(path) {
            Some(repository) => Ok(repository.mode_of(path)?.is_some()),
            None => Ok(true),
        }
    }

    /// Whether git ignores the file, which therefore no commit has.
    pub fn is_ignored(&self, path: &Path) -> Result<bool> {
        self.working_repository(path).map_or(Ok(false), |repository| repository.ignores(path))
    }

    /// Whether it is a submodule that is not checked out, which would pass for an empty folder.
    fn is_empty_submodule(&self, folder: &Path, real: &Path) -> Result<bool> {
        if self.relative(folder).is_none()
            || real.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        {
            return Ok(false);
        }
        // A commit has no other empty folder.
        let Some(repository) = self.working_repository(folder) else { return Ok(true) };
        Ok(repository.mode_of(folder)?.as_deref() == Some(SUBMODULE))
    }

    /// The folder that really holds the repository's files.
    fn real_root(&self) -> Option<PathBuf> {
        lock(&self.checkout)
            .as_ref()
            .map(|checkout| checkout.folder.clone())
            .or(Some(self.repository.as_ref()?.root.clone()))
    }

    /// Refuses a path in the repository that a symlink leads out of it, or into `.git`, where a
    /// CI runner keeps its token.
    pub fn guard(&self, path: &Path, real: &Path) -> Result<()> {
        let Some(root) = self.real_root().filter(|_| !self.allow_outside && self.relative(path).is_some())
        else {
            return Ok(());
        };
        let (Ok(root), Ok(target)) = (dunce::canonicalize(root), dunce::canonicalize(real)) else {
            return Ok(());
        };
        ensure!(
            target.strip_prefix(&root).is_ok_and(|inside| !inside.iter().any(|part| part == ".git")),
            "{} leads outside the repository, to {}; pass --allow-outside to follow it",
            shown(path),
            target.display()
        );
        Ok(())
    }

    /// Refuses a path that a file in the repository names outside it.
    pub fn guard_reference(&self, from: &Path, to: &Path) -> Result<()> {
        let leaves = self.relative(from).is_some() && self.relative(to).is_none();
        ensure!(
            self.allow_outside || !leaves,
            "{} refers to {}, outside the repository; pass --allow-outside to follow it",
            shown(from),
            to.display()
        );
        Ok(())
    }

    /// Whether there is a file or a folder that may be read.
    pub fn has(&self, path: &Path) -> bool {
        self.locate(path).is_ok_and(|real| real.exists())
    }

    pub fn is_file(&self, path: &Path) -> Result<bool> {
        Ok(self.locate(path)?.is_file())
    }

    /// The file's text, or `None` if this side lacks it.
    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        let real = self.locate(path)?;
        let text = (real.exists() && !real.is_dir()).then(|| read_bytes(&real).and_then(decode));
        text.transpose().with_context(|| format!("cannot read {}", shown(path)))
    }

    /// A file's first document; null if it is missing or not YAML, which is for its tool to report.
    pub fn yaml(&self, path: &Path) -> Result<Value> {
        Ok(yaml::parse_one(&self.read(path)?.unwrap_or_default()).unwrap_or_default())
    }

    /// The files below a folder, in order. `enter` is asked about each entry, by its path from
    /// the folder and whether it is a folder itself.
    pub fn walk(&self, folder: &Path, depth: usize, enter: &dyn Fn(&str, bool) -> bool) -> Result<Walked> {
        let Some(sparse) = self.sparse()?.filter(|sparse| sparse.below(folder).next().is_some()) else {
            return self.walk_what_is_here(folder, depth, enter);
        };
        let mut walked =
            if folder.exists() { self.walk_what_is_here(folder, depth, enter)? } else { Walked::default() };
        let is_absent = |name: &str| {
            !folder.join(name).exists()
                && folder.join(name).ancestors().any(|one| sparse.absent.contains(one))
        };
        let committed = sparse.committed.walk(folder, depth, enter)?.files;
        walked.files.extend(committed.into_iter().filter(|(name, _)| is_absent(name)));
        walked.files.sort();
        Ok(walked)
    }

    fn walk_what_is_here(
        &self,
        folder: &Path,
        depth: usize,
        enter: &dyn Fn(&str, bool) -> bool,
    ) -> Result<Walked> {
        let real = self.locate(folder)?;
        if !real.is_dir() {
            return Ok(Walked::default());
        }
        ensure!(!self.is_empty_submodule(folder, &real)?, not_checked_out(&shown(folder)));
        let name = |path: &Path| slashed(path.strip_prefix(&real).unwrap_or(path));
        let walk = WalkDir::new(&real).min_depth(1).max_depth(depth).follow_links(true);
        let mut entries = walk.sort_by_file_name().into_iter();
        let mut walked = Walked::default();
        let mut symlinks = 0;
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Err(error) if error.path().is_some_and(|path| !enter(&name(path), false)) => continue,
                entry => entry.with_context(|| format!("cannot read all of {}", shown(folder)))?,
            };
            let (name, is_folder) = (name(entry.path()), entry.file_type().is_dir());
            if entry.file_name() == ".git" || !enter(&name, is_folder) {
                if is_folder {
                    entries.skip_current_dir();
                }
                continue;
            }
            if entry.path_is_symlink() {
                symlinks += 1;
                ensure!(
                    symlinks <= limits::SYMLINKS,
                    "{} leads through more than the limit of {} symlinks",
                    shown(folder),
                    limits::SYMLINKS
                );
                self.guard(&folder.join(&name), entry.path())?;
            }
            if entry.file_type().is_file() {
                walked.files.push((name, entry.into_path()));
            } else if is_folder
                && entry.depth() < depth
                && self.is_empty_submodule(&folder.join(&name), entry.path())?
            {
                walked.empty_submodules.push(name);
            }
        }
        Ok(walked)
    }

    /// Replaces scratch paths in a tool's message with those that the user knows.
    pub fn in_users_terms(&self, message: &str) -> String {
        let (Some(real), Some(repository)) = (self.real_root(), &self.repository) else {
            return message.to_owned();
        };
        let root = shown(&repository.root);
        let lead = if root == "." { String::new() } else { format!("{root}/") };
        message.replace(&format!("{}/", slashed(&real)), &lead)
    }
}

impl Sparse {
    fn below(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        self.absent.range(path.to_owned()..).take_while(move |file| file.starts_with(path))
    }
}

impl Files for Tree {
    fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        let is_wild = |part: &Component| part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{']);
        let literal = absolute(&folder.join(pattern));
        let real = self.locate(&literal)?;
        if real.exists() && !real.is_dir() {
            return Ok(vec![literal]);
        }
        let (start, rest): (PathBuf, PathBuf) = if real.is_dir() {
            (literal, "**/*".into())
        } else {
            let parts = Path::new(pattern).components();
            let fixed: PathBuf = parts.clone().take_while(|part| !is_wild(part)).collect();
            (absolute(&folder.join(fixed)), parts.skip_while(|part| !is_wild(part)).collect())
        };
        let rest = slashed(&rest);
        let glob = GlobBuilder::new(&rest)
            .literal_separator(true)
            .build()
            .with_context(|| format!("`{pattern}` is not a valid glob"))?;
        let matcher = glob.compile_matcher();
        let wanted = |name: &str, is_folder: bool| {
            let is_hidden = name.rsplit('/').next().is_some_and(|last| last.starts_with('.'))
                && !rest.starts_with('.')
                && !rest.contains("/.");
            let is_manifest = !real.is_dir() || has_extension(Path::new(name), &["yaml", "yml", "json"]);
            !is_hidden && (is_folder || is_manifest && matcher.is_match(name))
        };
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        let Walked { files, empty_submodules } = self.walk(&start, depth, &wanted)?;
        ensure!(empty_submodules.is_empty(), not_checked_out(&shown(&start.join(&empty_submodules[0]))));
        Ok(files.into_iter().map(|(name, _)| start.join(name)).collect())
    }
}
