//! A content-addressed store for renders, verdicts, dependencies and schemas.
//!
//! It can only make a run faster: an entry that is damaged is a miss, and a failed write is
//! ignored. Renders hold secrets, so it is used only if no one else can read it.

use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::info;

use super::digest::Digest;

const DEFAULT_MEGABYTES: u64 = 512;

pub struct Cache {
    /// `None` when the cache is off or cannot be used.
    entries: Option<PathBuf>,
    grew: AtomicBool,
}

/// The folder that the user knows as the cache.
pub fn location() -> Option<PathBuf> {
    let moved =
        std::env::var_os("CHARTPROOF_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    moved.or_else(|| Some(dirs::cache_dir()?.join("chartproof")))
}

/// Entries lie in a folder of their own, so that clearing never takes a user's files.
fn entries_folder() -> Option<PathBuf> {
    Some(location()?.join("entries"))
}

/// Tells this build of the program from any other, for entries that hold its own conclusions.
pub fn build() -> String {
    let file = std::env::current_exe().and_then(fs::metadata);
    format!("{:?}", file.map(|file| (file.len(), file.modified().ok())).ok())
}

pub fn limit_bytes() -> u64 {
    let megabytes = std::env::var("CHARTPROOF_CACHE_MB").ok().and_then(|text| text.parse::<u64>().ok());
    megabytes.unwrap_or(DEFAULT_MEGABYTES).saturating_mul(1 << 20)
}

/// Each entry's time of last use, size and path.
pub fn entries() -> Vec<(SystemTime, u64, PathBuf)> {
    let listing = entries_folder().and_then(|folder| fs::read_dir(folder).ok());
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), entry.path()))
    };
    listing.into_iter().flatten().flatten().filter_map(describe).collect()
}

pub fn clear() -> Result<()> {
    match entries_folder().filter(|folder| folder.exists()) {
        Some(folder) => {
            fs::remove_dir_all(&folder).with_context(|| format!("cannot remove {}", folder.display()))
        }
        None => Ok(()),
    }
}

impl Cache {
    pub fn open(enabled: bool) -> Self {
        Self {
            entries: entries_folder().filter(|folder| enabled && make_private(folder).is_ok()),
            grew: AtomicBool::new(false),
        }
    }

    /// `what` names the entry in the log.
    pub fn get(&self, what: impl Display, key: Digest) -> Option<Vec<u8>> {
        let path = self.path(key)?;
        let mut entry = fs::read(&path).ok()?;
        let (stored, content) = entry.split_first_chunk::<32>()?;
        if stored != checksum(key, content).as_ref() {
            return None;
        }
        let _ = fs::File::options()
            .append(true)
            .open(&path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        info!("from the cache: {what}");
        entry.drain(..32);
        Some(entry)
    }

    pub fn get_json<T: DeserializeOwned>(&self, what: impl Display, key: Digest) -> Option<T> {
        serde_json::from_slice(&self.get(what, key)?).ok()
    }

    pub fn put_json(&self, key: Digest, value: &impl Serialize) {
        serde_json::to_vec(value).iter().for_each(|bytes| self.put(key, bytes));
    }

    pub fn put(&self, key: Digest, content: &[u8]) {
        let (Some(folder), Some(path)) = (&self.entries, self.path(key)) else { return };
        let _ = tempfile::NamedTempFile::new_in(folder).and_then(|mut file| {
            file.write_all(checksum(key, content).as_ref())?;
            file.write_all(content)?;
            Ok(file.persist(path)?)
        });
        self.grew.store(true, Ordering::Relaxed);
    }

    /// An entry that [`Self::put_dated`] stored, with its age.
    pub fn get_dated(&self, what: impl Display, key: Digest) -> Option<(Duration, Vec<u8>)> {
        let entry = self.get(what, key)?;
        let (stored, content) = entry.split_first_chunk()?;
        Some((Duration::from_secs(unix_time().abs_diff(u64::from_le_bytes(*stored))), content.to_vec()))
    }

    /// For what may change at its source.
    pub fn put_dated(&self, key: Digest, content: &[u8]) {
        self.put(key, &[&unix_time().to_le_bytes()[..], content].concat());
    }

    /// Another release may read the same input differently, so it has entries of its own.
    fn path(&self, key: Digest) -> Option<PathBuf> {
        let name = Digest::of([env!("CARGO_PKG_VERSION").as_bytes(), key.as_ref()]).to_string();
        Some(self.entries.as_ref()?.join(name))
    }
}

impl Drop for Cache {
    /// Keeps the most recently used entries that fit the limit.
    fn drop(&mut self) {
        if !*self.grew.get_mut() {
            return;
        }
        let mut newest_first = entries();
        newest_first.sort_by(|a, b| b.cmp(a));
        let limit = limit_bytes();
        let mut total = 0;
        for (_, size, path) in newest_first {
            total += size;
            if total > limit {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn unix_time() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn checksum(key: Digest, content: &[u8]) -> Digest {
    Digest::of([key.as_ref(), content])
}

#[cfg(unix)]
fn make_private(folder: &Path) -> std::io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::symlink_metadata(folder)?;
    if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(std::io::ErrorKind::PermissionDenied.into());
    }
    if metadata.mode() & 0o077 == 0 {
        Ok(())
    } else {
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
    }
}

// The user's profile, where the cache lies by default, is private already.
#[cfg(not(unix))]
fn make_private(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)
}
