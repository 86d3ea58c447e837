//! The files that something may be made from, where only its paths tell: it cannot be run, or is another program's.

use std::collections::HashSet;
use std::path::Path;

use regex::regex;

use super::side::Side;
use crate::config::Files;
use crate::sources::{ACCEPTED_SUFFIX, Bundle, FileSet};
use crate::support::{absolute, has_extension};

/// Puts `*` for each `{{ action }}`, `${variable}` and `<< action >>`.
fn with_wildcards(text: &str) -> String {
    regex!(r"(\{\{.*?\}\}|\$\{.*?\}|<<.*?>>)+").replace_all(text, "*").into_owned()
}

/// The files at a path and below it. What a template fills in may be anything.
pub fn at(side: &Side, folder: &Path, path: &str) -> FileSet {
    let pattern = with_wildcards(path.trim_end_matches('/'));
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
    let spellings = [with_wildcards(&text), text.replace("%s", "*")];
    let path = regex!(r"[\w.*-]*(/[\w.*/-]*|\.(ya?ml|gotmpl|hcl|json|txt)\b[\w.]*)");
    let found = spellings.iter().flat_map(|text| path.find_iter(text)).map(|path| path.as_str().to_owned());
    found.filter(|path| !path.starts_with('/')).collect()
}

/// The files that a text names from any of the folders, and those that these reach out for in their turn.
pub fn reach(side: &Side, folders: &[&Path], text: &str) -> FileSet {
    let (mut all, mut asked) = (FileSet::new(), HashSet::new());
    let from_each = |path: String| folders.iter().map(move |folder| (folder.to_path_buf(), path.clone()));
    let mut unread = Vec::from_iter(paths_in(text).into_iter().flat_map(from_each));
    while let Some((folder, path)) = unread.pop() {
        let found =
            if asked.insert(absolute(&folder.join(&path))) { at(side, &folder, &path) } else { continue };
        for (file, bytes) in found {
            let is_followed = |path: &String| path.starts_with("../") || has_extension(&file, &["gotmpl"]);
            if all.insert(file.clone(), bytes.clone()).is_none() && !has_extension(&file, &["md"]) {
                let named = paths_in(&String::from_utf8_lossy(&bytes)).into_iter().filter(is_followed);
                unread.extend(named.map(|path| (file.parent().unwrap_or(&file).to_owned(), path)));
            }
        }
    }
    all
}

pub fn digest(files: FileSet) -> String {
    Bundle { files, ..Bundle::default() }.digest().to_string()
}
