//! The two renders of an upgrade, with their resources found by name.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::checks::installer::Installer;
use crate::checks::lifetime::is_managed;
use crate::diff::Counterparts;
use crate::manifest::{Identity, Resource};
use crate::noise::{MaskedRender, MaskedResource};
use crate::support::Pair;

pub struct Upgrade<'a> {
    pub renders: Pair<&'a MaskedRender>,
    pub installer: Installer<'a>,
    /// Hooks may share a name, with each other and with an ordinary resource.
    by_name: Pair<HashMap<Identity<'a>, Vec<&'a MaskedResource>>>,
    /// Most upgrades never ask.
    counterparts: OnceCell<Arc<Counterparts>>,
}

impl<'a> Upgrade<'a> {
    pub fn new(renders: Pair<&'a MaskedRender>, installer: Installer<'a>) -> Self {
        let by_name = renders.map(|&render| {
            let mut all: HashMap<_, Vec<_>> = HashMap::new();
            for resource in render.all().filter(|one| !one.has_generated_name()) {
                all.entry(resource.identity(installer.namespace)).or_default().push(&**resource);
            }
            all
        });
        Self { renders, installer, by_name, counterparts: OnceCell::new() }
    }

    pub fn old(&self) -> impl Iterator<Item = &'a MaskedResource> + use<'a> {
        self.renders.base.all().map(AsRef::as_ref)
    }

    pub fn now(&self) -> impl Iterator<Item = &'a MaskedResource> + use<'a> {
        self.renders.head.all().map(AsRef::as_ref)
    }

    pub fn namespace_of(&self, resource: &'a Resource) -> &'a str {
        resource.namespace(self.installer.namespace)
    }

    /// The baseline's resources that are the same object to the API server.
    pub fn old_named(&self, resource: &'a Resource) -> &[&'a MaskedResource] {
        self.by_name.base.get(&resource.identity(self.installer.namespace)).map_or(&[], Vec::as_slice)
    }

    pub fn now_named(&self, resource: &'a Resource) -> &[&'a MaskedResource] {
        self.by_name.head.get(&resource.identity(self.installer.namespace)).map_or(&[], Vec::as_slice)
    }

    /// The head's resource that helm updates this one to.
    pub fn updated(&self, old: &'a Resource) -> Option<&'a MaskedResource> {
        self.now_named(old).iter().copied().find(|new| is_managed(old) && is_managed(new))
    }

    /// Each resource that helm changes in place.
    pub fn updates(&self) -> impl Iterator<Item = Pair<&'a MaskedResource>> {
        let pairs = self.old().filter_map(|base| Some(Pair { base, head: self.updated(base)? }));
        pairs.filter(|pair| pair.base.digest != pair.head.digest)
    }

    pub fn counterparts(&self) -> &Counterparts {
        self.counterparts.get_or_init(|| self.installer.differ.counterparts(self.renders))
    }
}
