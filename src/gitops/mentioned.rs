//! The files that something may be made from, where only its paths tell: it cannot be run, or is another program's.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Regex, regex};

use super::side::Side;
use crate::config::Files;
use crate::sources::{ACCEPTED_SUFFIX, Bundle, FileSet};

static ACTIONS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\{\{.*?\}\})+").expect("a valid pattern"));

/// The files at a path and below it. What a template fills in may be anything.
pub fn at(side: &Side, folder: &Path, path: &str) -> FileSet {
    let pattern = ACTIONS.replace_all(path.trim_end_matches('/'), "*");
    // One that names nothing would stand for the whole repository.
    let is_usable = pattern.contains(char::is_alphanumeric) && side.path(folder, &pattern).is_ok();
    let (from, pattern) = pattern.strip_prefix('/').map_or((folder, &*pattern), |rest| (&side.root, rest));
    let patterns = [format!("{pattern}/**/*"), pattern.to_owned()].into_iter().filter(|_| is_usable);
    let mut files = Vec::from_iter(patterns.flat_map(|one| side.tree.glob(from, &one).unwrap_or_default()));
    files.retain(|file| !file.to_string_lossy().ends_with(ACCEPTED_SUFFIX));
    Bundle::of_manifests(&side.tree, &files).unwrap_or_default().files
}

/// The paths that a text seems to have, in its templates too.
pub fn paths_in(text: &str) -> Vec<String> {
    let text = Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with('#'))).join("\n");
    let spellings = [ACTIONS.replace_all(&text, "*").into_owned(), text.replace("%s", "*")];
    let path = regex!(r"[\w.*-]*(/[\w.*/-]*|\.(ya?ml|gotmpl|hcl|json|txt)\b[\w.]*)");
    let found = spellings.iter().flat_map(|text| path.find_iter(text)).map(|path| path.as_str().to_owned());
    found.filter(|path| !path.starts_with('/')).collect()
}

pub fn digest(files: FileSet) -> String {
    Bundle { files, ..Bundle::default() }.digest().to_string()
}
