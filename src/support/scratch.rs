//! The run's private folder. Everything temporary lies below it, so one removal cleans up.

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::memo::lock;

static ROOT: Mutex<Option<TempDir>> = Mutex::new(None);

/// The folder itself, made on first use and readable by the user alone.
pub fn root() -> Result<PathBuf> {
    let mut root = lock(&ROOT);
    if let Some(folder) = &*root {
        return Ok(folder.path().to_owned());
    }
    let parent = std::env::temp_dir();
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = dunce::canonicalize(&parent)
        .and_then(|parent| builder.prefix("chartproof-").tempdir_in(parent))
        .with_context(|| format!("cannot make a scratch folder in {}", parent.display()))?;
    Ok(root.insert(folder).path().to_owned())
}

/// A new empty folder that lasts until the run ends.
pub fn folder() -> Result<PathBuf> {
    let folder = tempfile::Builder::new().prefix("d").tempdir_in(root()?);
    Ok(folder.context("cannot make a scratch folder")?.keep())
}

/// Removes everything.
pub fn remove() {
    lock(&ROOT).take();
}

/// Removes everything while other threads may still be writing, and ends the process.
pub fn remove_and_exit(status: i32) -> ! {
    let root = lock(&ROOT);
    if let Some(folder) = &*root {
        for _ in 0..20 {
            let _ = std::fs::remove_dir_all(folder.path());
            std::thread::sleep(std::time::Duration::from_millis(20));
            if !folder.path().exists() {
                break;
            }
        }
    }
    std::process::exit(status)
}
