//! Hands a file to each reader of releases, for the fuzzer. None of them starts a program.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::argo::{self, application_set};
use super::flux::known::Known;
use super::flux::{helm_release, kustomization, resource_set};
use super::helmfile::safety as helmfile_safety;
use super::object::{Kind, Object, Origin};
use super::side::Side;
use super::walker::Walker;
use crate::sources::Tree;

/// `file` has the text, and its folder stands for the repository.
pub fn read_releases(walker: &Walker, file: &Path, text: &str) {
    let side = Side {
        walker,
        loader: &walker.loader,
        tree: Arc::new(Tree::new(None, None, false)),
        repository: None,
        root: file.parent().unwrap_or(file).to_owned(),
        index: Arc::default(),
        variables: &BTreeMap::new(),
    };
    let _ = helmfile_safety::ensure_plain(&side, file, 0, &mut Default::default());
    let objects = Object::all_in(&side.loader.reader.file(text, "f"), Origin::default());
    let mut known = Known::new(&side, true);
    known.add(objects.clone());
    for object in &objects {
        match Kind::of(&object.resource) {
            Some(Kind::HelmRelease) => drop(helm_release::deployment(object, &known)),
            Some(Kind::Kustomization) => drop(kustomization::deployment(object, &known)),
            Some(Kind::ResourceSet) => drop(resource_set::deployment(object, &side)),
            Some(Kind::Application) => drop(argo::application(object, &side)),
            Some(Kind::ApplicationSet) => {
                application_set::inputs(object, &side);
                for made in application_set::applications(object, &side).0 {
                    argo::application(&made, &side);
                }
            }
            None => {}
        }
    }
}
