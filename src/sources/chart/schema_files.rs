//! Copies into a values schema the files of the repository that it refers to, so that helm has no file to read.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use indexmap::IndexSet;
use serde_json::Value;

use super::package::Package;
use super::values_schema::is_on_the_web;
use crate::config::Library;
use crate::manifest::{FieldPath, Lenient, walk_mut};
use crate::sources::repo::tree::Tree;
use crate::support::{absolute, shown, slashed};

const SCHEMA: &str = "values.schema.json";

pub const UNREADABLE: &str = "it refers to another file, which helm cannot follow from 3.19 on; \
    give the schema an `$id` with its address on the web, or publish it as one file";

/// Gives whether helm by itself would fail on any of those references.
pub fn inline(tree: &Tree, folder: &Path, library: Option<&Library>, package: &mut Package) -> Result<bool> {
    let Some(mut root) = package
        .text(SCHEMA)
        .filter(|text| text.contains("$ref"))
        .and_then(|text| serde_json::from_str::<Value>(&text).ok())
        .filter(Value::is_object)
    else {
        return Ok(false);
    };
    let mut inliner =
        Inliner { tree, library, files: IndexSet::from([folder.join(SCHEMA)]), names_a_file: false };
    inliner.redirect(&mut root, 0);
    let is_unreadable = inliner.names_a_file && !is_on_the_web(root["$id"].text());
    let mut done = 1;
    while let Some(file) = inliner.files.get_index(done).cloned() {
        let text = tree.read(&file)?.unwrap_or_default();
        let mut schema: Value =
            serde_json::from_str(&text).with_context(|| format!("{} is not JSON", shown(&file)))?;
        inliner.redirect(&mut schema, done);
        let draft = schema.as_object_mut().and_then(|map| {
            map.remove("$id");
            map.remove("$schema")
        });
        if let Some(draft) = draft.filter(|_| root["$schema"].is_null()) {
            root["$schema"] = draft;
        }
        FieldPath::of(["definitions", &key(done)]).insert(&mut root, schema);
        done += 1;
    }
    if done > 1 {
        package.0.insert(SCHEMA.into(), root.to_string().into_bytes().into());
    }
    Ok(is_unreadable && done > 1)
}

fn key(number: usize) -> String {
    format!("file-{number}")
}

struct Inliner<'a> {
    tree: &'a Tree,
    library: Option<&'a Library>,
    /// The schema itself comes first.
    files: IndexSet<PathBuf>,
    names_a_file: bool,
}

impl Inliner<'_> {
    /// Makes the references in one of the files lead to their places in the whole.
    fn redirect(&mut self, schema: &mut Value, own: usize) {
        walk_mut(schema, &mut FieldPath::default(), &mut |path, node| {
            let Some(text) = node.as_str().filter(|_| path.last_key() == "$ref") else { return true };
            let (address, pointer) = text.split_once('#').unwrap_or((text, ""));
            let number = if address.is_empty() {
                Some(own)
            } else {
                self.find(address, own).map(|file| self.files.insert_full(file).0)
            };
            match number.filter(|_| pointer.is_empty() || pointer.starts_with('/')) {
                Some(0) => *node = format!("#{pointer}").into(),
                Some(number) => *node = format!("#/definitions/{}{pointer}", key(number)).into(),
                None => {}
            }
            true
        });
    }

    fn find(&mut self, address: &str, own: usize) -> Option<PathBuf> {
        let file = if is_on_the_web(address) {
            // The published files of a library stand for those that are being checked.
            let folder = &self.library?.folder;
            folder.join(address.split_once(&format!("/{}/", slashed(self.tree.relative(folder)?)))?.1)
        } else {
            self.names_a_file = true;
            self.files[own].with_file_name(address.strip_prefix("file://").unwrap_or(address))
        };
        Some(absolute(&file)).filter(|file| {
            self.tree.relative(file).is_some_and(|inside| !inside.starts_with(".git"))
                && self.tree.is_file(file).unwrap_or(false)
        })
    }
}
