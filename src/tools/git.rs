//! Asks git about a repository. Nothing here writes to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex::regex;

use crate::support::{Command, Memo, current_folder, slashed, strict_version};

/// The mode that git gives a submodule.
pub const SUBMODULE: &str = "160000";

pub fn not_checked_out(submodule: &str) -> String {
    format!(
        "{submodule} is a submodule that is not checked out; run `git submodule update --init --recursive`, \
         in a checkout of the baseline if the head no longer has it"
    )
}

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    /// The top of the working tree, spelled as the paths that led to it are.
    pub root: PathBuf,
}

/// What differs between a commit and the head, by path from the root.
#[derive(Debug, Default)]
pub struct Changes {
    /// The old path of each renamed file.
    pub renamed_from: BTreeMap<PathBuf, PathBuf>,
    pub deleted: Vec<PathBuf>,
    /// Every path that may differ, with untracked files and folders.
    pub touched: Vec<PathBuf>,
}

impl Repository {
    /// The repository whose history an absolute path belongs to. For a path in a submodule that is
    /// the superproject, if we are run from there: what changes is the commit that it points to.
    pub fn around(path: &Path) -> Option<Self> {
        let inner = Self::nearest(path)?;
        let here = current_folder();
        let outer = inner.root.parent().filter(|_| !here.starts_with(&inner.root)).and_then(Self::around);
        let is_superproject = |outer: &Self| {
            let holder = inner.root.parent().and_then(Self::nearest);
            here.starts_with(&outer.root)
                && holder.and_then(|holder| holder.mode_of(&inner.root).ok()?).as_deref() == Some(SUBMODULE)
        };
        outer.filter(is_superproject).or(Some(inner))
    }

    /// The innermost repository that holds an absolute path, which need not exist.
    pub fn nearest(path: &Path) -> Option<Self> {
        path.ancestors()
            .find(|folder| folder.join(".git").exists())
            .map(|root| Self { root: root.to_owned() })
    }

    pub fn git(&self) -> Command {
        Command::new("git")
            .folder(&self.root)
            .env("LC_ALL", "C")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
    }

    /// The answer to a question that git says "no" to with status 1.
    fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.git().args(args).output()?;
        match output.status {
            0 => Ok(Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())),
            1 => Ok(None),
            _ => bail!("`git {}` failed in {}: {}", args.join(" "), self.root.display(), output.stderr),
        }
    }

    fn ask_for_commit(&self, args: &[&str]) -> Result<Option<String>> {
        let answer = self.ask(args)?;
        let is_id =
            |id: &String| matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(answer.as_ref().is_none_or(is_id), "`git {}` did not print a commit id", args.join(" "));
        Ok(answer)
    }

    /// The commit that a ref names, if it is here.
    pub fn commit(&self, reference: &str) -> Result<Option<String>> {
        ensure!(!reference.starts_with('-'), "`{reference}` is not a git ref");
        self.ask_for_commit(&["rev-parse", "--verify", "--quiet", &format!("{reference}^{{commit}}")])
    }

    /// Refuses a name that is both a tag and a branch: git would take the tag, in silence.
    pub fn require_unambiguous(&self, name: &str) -> Result<()> {
        let candidates = ["tags", "heads", "remotes"].map(|kind| format!("refs/{kind}/{name}"));
        let format = "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)";
        let listed = self.git().args(["for-each-ref", format]).args(&candidates).read()?;
        let found = listed.lines().filter_map(|line| line.split_once(' '));
        let (refs, commits): (Vec<&str>, BTreeSet<&str>) =
            found.filter(|(name, _)| candidates.iter().any(|one| one == name)).unzip();
        ensure!(commits.len() < 2, "`{name}` is ambiguous; give --base one of {}", refs.join(" and "));
        Ok(())
    }

    /// The mode of a path in the index; `None` if git does not track it.
    pub fn mode_of(&self, path: &Path) -> Result<Option<String>> {
        let relative = slashed(path.strip_prefix(&self.root).unwrap_or(path));
        let listed =
            self.git().args(["ls-files", "--stage", "-z", "--", &format!(":(literal){relative}")]).read()?;
        let mut entries = listed.split('\0').filter_map(|entry| entry.split_once('\t'));
        Ok(entries
            .find(|(_, name)| *name == relative)
            .and_then(|(details, _)| Some(details.split(' ').next()?.to_owned())))
    }

    /// Every file in the index, by its whole path.
    pub fn tracked(&self) -> Result<BTreeSet<PathBuf>> {
        let listed = self.git().args(["ls-files", "-z"]).read()?;
        Ok(listed.split_terminator('\0').map(|name| self.root.join(name)).collect())
    }

    /// The commits on the way from one to another that touch the paths, oldest first. A merge counts as one.
    pub fn commits_touching(&self, from: &str, to: &str, paths: &[PathBuf]) -> Result<Vec<String>> {
        let inside = paths.iter().filter_map(|path| path.strip_prefix(&self.root).ok());
        let paths = Vec::from_iter(inside.map(|path| format!(":(literal){}", slashed(path))));
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let list =
            self.git().args(["rev-list", "--first-parent", "--reverse", &format!("{from}..{to}"), "--"]);
        Ok(list.args(paths).read()?.lines().map(str::to_owned).collect())
    }

    /// Where git keeps a submodule that has been checked out once, and is not now.
    pub fn stored_submodule(&self, commit: &str, path: &Path) -> Result<Option<Self>> {
        let blob = format!("--blob={commit}:.gitmodules");
        let listed = self.git().args(["config", &blob, "-z", "--get-regexp", r"\.path$"]).output()?.stdout;
        let listed = String::from_utf8_lossy(&listed);
        let ending = format!(".path\n{}", slashed(path));
        let name =
            listed.split('\0').find_map(|entry| entry.strip_prefix("submodule.")?.strip_suffix(&ending));
        // The name comes from a commit, and must not lead out of `modules`.
        let is_plain =
            |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let Some(name) = name.filter(is_plain) else { return Ok(None) };
        let common = self.git().args(["rev-parse", "--git-common-dir"]).read()?;
        let root = self.root.join(common.trim_end_matches(['\r', '\n'])).join("modules").join(name);
        Ok(root.join("HEAD").is_file().then_some(Self { root }))
    }

    /// Like [`Self::commit`], with the command that fetches a missing ref.
    pub fn require_commit(&self, reference: &str) -> Result<String> {
        match self.commit(reference)? {
            Some(commit) => Ok(commit),
            None => bail!("git does not know `{reference}`. Fetch it:\n  {}", self.fetch_command(reference)?),
        }
    }

    /// The tag that is the highest version among those that fit.
    pub fn highest_tag(&self, fits: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        let tags = self.git().args(["tag", "--list"]).read()?;
        let versions =
            tags.lines().filter(|tag| fits(tag)).filter_map(|tag| Some((strict_version(tag)?, tag)));
        Ok(versions.max().map(|(_, tag)| tag.to_owned()))
    }

    /// The commits after `from` along first parents, oldest first, each with its subject line.
    pub fn line_of_commits(&self, from: &str, to: &str) -> Result<Vec<(String, String)>> {
        let listed = self
            .git()
            .args([
                "log",
                "--no-show-signature",
                "--first-parent",
                "--reverse",
                "--format=%H %s",
                &format!("{from}..{to}"),
                "--",
            ])
            .read()?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(commit, subject)| (commit.into(), subject.into()))
            .collect())
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        self.ask_for_commit(&["merge-base", a, b])
    }

    /// Whether the commit has no file at all.
    pub fn is_empty(&self, commit: &str) -> Result<bool> {
        let tree = self.git().args(["rev-parse", &format!("{commit}^{{tree}}")]).read()?;
        Ok(tree == self.git().args(["hash-object", "-t", "tree", "--stdin"]).read()?)
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.ask(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    /// The remotes, `origin` first.
    pub fn remotes(&self) -> Result<Vec<String>> {
        let mut remotes: Vec<String> = self.git().arg("remote").read()?.lines().map(str::to_owned).collect();
        remotes.sort_by_key(|remote| remote != "origin");
        Ok(remotes)
    }

    pub fn remote_addresses(&self) -> Result<Vec<String>> {
        let listed = self.ask(&["config", "--get-regexp", r"^remote\..*\.url$"])?.unwrap_or_default();
        Ok(listed.lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect())
    }

    /// The files of a commit, or of the working tree, that fit a pattern and have one of the words.
    pub fn files_with(
        &self,
        commit: Option<&str>,
        words: &[&str],
        patterns: &[&str],
    ) -> Result<Vec<PathBuf>> {
        let mut args = vec!["grep", "--no-recurse-submodules", "--no-color", "--full-name", "-l", "-z", "-F"];
        args.extend(words.iter().flat_map(|word| ["-e", word]));
        args.extend([commit.unwrap_or("--untracked"), "--"]);
        args.extend(patterns);
        let listed = self.ask(&args)?.unwrap_or_default();
        // In a commit, git prints each name after `COMMIT:`.
        let lead = commit.map_or(0, |commit| commit.len() + 1);
        Ok(listed.split_terminator('\0').filter_map(|name| Some(self.root.join(name.get(lead..)?))).collect())
    }

    /// Where GitHub or GitLab shows its files, if that is its remote. A commit and a path follow this.
    pub fn files_url(&self) -> Option<String> {
        static KNOWN: LazyLock<Memo<PathBuf, Option<String>>> = LazyLock::new(Memo::default);
        KNOWN.get(self.root.clone(), || {
            let address = self.git().args(["config", "--get", "remote.origin.url"]).read().ok()?;
            // A login is left out.
            let form = regex!(
                r"^(?:\w+://)?(?:[^@/]*@)?([\w.-]*git(hub|lab)[\w.-]*)(?::\d+)?[:/]([\w./-]+?)(?:\.git)?/?$"
            );
            let (_, [host, kind, path]) = form.captures(address.trim())?.extract();
            Some(format!("https://{host}/{path}/{}blob", if kind == "lab" { "-/" } else { "" }))
        })
    }

    /// The remote's default branch, else main or master.
    pub fn default_branch(&self) -> Result<Option<String>> {
        let remote = self.remotes()?.into_iter().next().unwrap_or_else(|| "origin".into());
        let named =
            self.ask(&["symbolic-ref", "--quiet", "--short", &format!("refs/remotes/{remote}/HEAD")])?;
        let usual = [format!("{remote}/main"), format!("{remote}/master"), "main".into(), "master".into()];
        for candidate in named.into_iter().chain(usual) {
            if self.commit(&candidate)?.is_some() {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }

    /// The command that brings a ref with its history.
    pub fn fetch_command(&self, reference: &str) -> Result<String> {
        let remotes = self.remotes()?;
        let on_remote = reference
            .split_once('/')
            .filter(|(remote, _)| *remote == "origin" || remotes.iter().any(|known| known == remote));
        let (remote, name) =
            on_remote.unwrap_or((remotes.first().map_or("origin", String::as_str), reference));
        let is_commit = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let refspec = match name {
            _ if name.contains(['~', '^']) || name == "HEAD" || is_commit && name.len() < 40 => String::new(),
            _ if is_commit => format!(" {name}"),
            _ if name.starts_with("refs/") => format!(" +{name}:{name}"),
            _ => format!(" +{name}:refs/remotes/{remote}/{name}"),
        };
        // Deepening only the other branch would leave the head's own history cut off.
        let deepen = if self.is_shallow()? { " --unshallow" } else { "" };
        Ok(format!("git fetch{deepen} {remote}{refspec}"))
    }

    /// What changed from a commit to another, or to the working tree.
    pub fn changes(&self, from: &str, to: Option<&str>) -> Result<Changes> {
        // The plumbing commands never refresh the index, and ignore the user's diff settings.
        let command = match to {
            Some(to) => self.git().args(["diff-tree", "-r", "-M", "-l0", "-z", "--name-status", from, to]),
            None => self.git().args(["diff-index", "-M", "-l0", "-z", "--name-status", from]),
        };
        let listing = command.arg("--").read()?;
        let mut changes = Changes::default();
        let mut fields = listing.split('\0');
        while let (Some(status), Some(path)) = (fields.next(), fields.next()) {
            if status.starts_with('R') {
                let new_path = fields.next().context("git's list of renames ends early")?;
                changes.renamed_from.insert(new_path.into(), path.into());
            } else if status == "D" {
                changes.deleted.push(path.into());
            }
            changes.touched.push(path.into());
        }
        changes.touched.extend(changes.renamed_from.keys().cloned());
        if to.is_none() {
            let untracked = self
                .git()
                .args(["ls-files", "--others", "--exclude-standard", "--directory", "-z"])
                .read()?;
            changes.touched.extend(untracked.split_terminator('\0').map(PathBuf::from));
        }
        Ok(changes)
    }

    /// The untracked files and folders. `None` if a tracked file differs from the commit.
    pub fn only_untracked(&self) -> Result<Option<Vec<PathBuf>>> {
        let status = self.git().args(["status", "--porcelain", "-z", "--untracked-files=normal"]).read()?;
        Ok(status
            .split_terminator('\0')
            .map(|entry| Some(self.root.join(entry.strip_prefix("?? ")?)))
            .collect())
    }

    /// The tracked files that a sparse checkout leaves out of the working tree, by their whole paths.
    pub fn left_out_of_checkout(&self) -> Result<BTreeSet<PathBuf>> {
        let own = self.root.join(".git");
        if own.is_dir() && !own.join("info/sparse-checkout").exists() {
            return Ok(BTreeSet::new());
        }
        let listed = self.git().args(["ls-files", "-t", "-z"]).read()?;
        Ok(listed.split('\0').filter_map(|entry| Some(self.root.join(entry.strip_prefix("S ")?))).collect())
    }

    /// Whether git ignores the file, which therefore no commit has.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        let Ok(relative) = path.strip_prefix(&self.root) else { return Ok(false) };
        Ok(self.git().args(["check-ignore", "--quiet", "--", &slashed(relative)]).output()?.status == 0)
    }
}
