//! A folder of snapshots. The versions of a case that render alike share a file.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use regex::Regex;

use crate::config::Files;
use crate::sources::{SNAPSHOT_START, Tree};
use crate::support::{Digest, TEMPORARY_PREFIX, absolute, seen_from, shown, write_atomically};

/// The version of the file format.
const FORMAT: u32 = 1;

static FIRST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"^{SNAPSHOT_START}, format (\d+)(?:, helm (\d+))?")).expect("a valid pattern")
});

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Snapshot {
    pub body: Arc<str>,
    /// The major version of the helm that rendered it.
    pub helm: Option<u64>,
}

pub struct Store {
    folder: PathBuf,
    /// The matrix file from the folder, which tells our files from those of a matrix that shares it.
    owner: String,
    /// By cell id, with the file that has it.
    pub cells: BTreeMap<String, (Snapshot, PathBuf)>,
    /// Our files as they are.
    files: BTreeMap<PathBuf, String>,
}

impl Store {
    pub fn open(tree: &Tree, folder: &Path, matrix: &Path) -> Result<Self> {
        let owner = seen_from(folder, matrix);
        let mut store =
            Self { folder: folder.to_owned(), owner, cells: BTreeMap::new(), files: BTreeMap::new() };
        for file in tree.glob(folder, "*.yaml")? {
            let text = tree.read(&file)?.unwrap_or_default();
            let text = Vec::from_iter(text.split('\n').map(|line| line.trim_end_matches('\r'))).join("\n");
            let Some(first) = FIRST_LINE.captures(&text) else { continue };
            ensure!(
                first[1] == FORMAT.to_string(),
                "{} has snapshot format {}, and this chartproof reads format {FORMAT}; upgrade chartproof",
                shown(&file),
                &first[1]
            );
            let (header, body) = text.split_at(text.find("\n---\n").map_or(text.len(), |at| at + 1));
            let field = |name: &'static str| header.lines().filter_map(move |line| line.strip_prefix(name));
            // The files of a matrix that was renamed or removed are ours to keep or to clear.
            let is_others = |owner: &str| {
                Ok::<_, anyhow::Error>(owner != store.owner && tree.is_file(&absolute(&folder.join(owner)))?)
            };
            if field("# matrix: ").next().map_or(Ok(false), is_others)? {
                continue;
            }
            let helm = first.get(2).and_then(|major| major.as_str().parse().ok());
            let snapshot = Snapshot { body: body.into(), helm };
            for id in field("# cell: ").filter(|id| !id.is_empty()) {
                store.cells.entry(id.to_owned()).or_insert_with(|| (snapshot.clone(), file.clone()));
            }
            store.files.insert(file, text);
        }
        Ok(store)
    }

    /// Our files that serve no cell, such as a copy, or one that an interrupted update left.
    pub fn unused_files(&self) -> impl Iterator<Item = &PathBuf> {
        let used: HashSet<&PathBuf> = self.cells.values().map(|(_, file)| file).collect();
        self.files.keys().filter(move |file| !used.contains(file))
    }

    /// Makes the folder hold exactly these cells. Returns how many files it wrote and removed.
    pub fn save(&self, cells: &IndexMap<String, Snapshot>) -> Result<(usize, usize)> {
        let mut groups: IndexMap<(&str, &Snapshot), Vec<&str>> = IndexMap::new();
        for (id, snapshot) in cells {
            let case = id.rsplit_once('@').map_or(id.as_str(), |(case, _)| case);
            groups.entry((case, snapshot)).or_default().push(id);
        }
        let mut wanted = BTreeMap::new();
        for ((_, snapshot), ids) in groups {
            let helm = snapshot.helm.map_or_else(String::new, |major| format!(", helm {major}"));
            let listed: String = ids.iter().map(|id| format!("# cell: {id}\n")).collect();
            let text = format!(
                "{SNAPSHOT_START}, format {FORMAT}{helm}\n# matrix: {}\n{listed}{}",
                self.owner, snapshot.body
            );
            wanted.insert(self.folder.join(file_name(ids[0])), text);
        }
        let stale: Vec<&PathBuf> = self.files.keys().filter(|file| !wanted.contains_key(*file)).collect();
        wanted.retain(|file, text| self.files.get(file) != Some(text));
        for file in wanted.keys() {
            let is_free = self.files.contains_key(file) || file.symlink_metadata().is_err();
            ensure!(
                is_free,
                "{} is not a snapshot of this matrix; move it, or give the matrix a folder of its own",
                shown(file)
            );
        }
        // New files come before removals, so that no cell is ever without its snapshot.
        wanted.iter().try_for_each(|(file, text)| write_atomically(file, text.as_bytes()))?;
        stale.iter().try_for_each(|file| {
            std::fs::remove_file(file).with_context(|| format!("cannot remove {}", shown(file)))
        })?;
        self.remove_leftovers();
        Ok((wanted.len(), stale.len()))
    }

    /// Half-written files of a run that was killed. A recent one may be a running update's.
    fn remove_leftovers(&self) {
        for entry in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age =
                entry.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
            if entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX)
                && age.is_some_and(|age| age.as_secs() > 60)
            {
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

/// A name that every file system takes and keeps apart, and that cannot leave the folder.
fn file_name(id: &str) -> String {
    let is_safe = |(at, c): (usize, char)| {
        c.is_ascii_lowercase() || c.is_ascii_digit() || at > 0 && "-_.@+=".contains(c)
    };
    if id.len() <= 180 && id.char_indices().all(is_safe) {
        return format!("{id}.yaml");
    }
    let lower = id.to_ascii_lowercase();
    let readable: String =
        lower.char_indices().take(160).map(|(at, c)| if is_safe((at, c)) { c } else { '_' }).collect();
    format!("{readable}-{}.yaml", &Digest::of([id]).short()[..8])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::emit;

    #[test]
    fn what_is_read_back_is_what_was_saved() {
        const NAMES: [&str; 6] = ["default", "Default", "..", "é b", "a+tls=on", "-"];
        const PIECES: [&str; 7] = ["a", " ", "\n", "\r\n", "---", "# cell: a@1.30", "# matrix: other"];
        let scratch = tempfile::tempdir().unwrap();
        let (folder, matrix) = (scratch.path().join("snaps"), scratch.path().join("m.yaml"));
        let open = || Store::open(&Tree::new(None, None, true), &folder, &matrix).unwrap();
        // One folder serves every seed, so each save also replaces the one before it.
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let cell = |_| {
                let id = format!("{}@1.{}", NAMES[rng.usize(..NAMES.len())], rng.u8(29..32));
                let text: String = (0..rng.usize(..4)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
                let body = format!("---\n{}", emit::to_yaml(&serde_json::json!({"a": text})));
                (id, Snapshot { body: body.into(), helm: [None, Some(3), Some(4)][rng.usize(..3)] })
            };
            let saved: IndexMap<String, Snapshot> = (0..8).map(cell).collect();
            open().save(&saved).unwrap();
            let read = open().cells.into_iter().map(|(id, (snapshot, _))| (id, snapshot));
            assert_eq!(read.collect::<IndexMap<_, _>>(), saved, "seed {seed}");
        }
    }
}
