//! The two renders of an upgrade, with their resources found by name.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::hooks::is_managed;
use crate::diff::pair::pair;
use crate::manifest::{Identity, Resource};
use crate::model::Circumstance;
use crate::noise::{MaskedRender, MaskedResource};
use crate::support::{Digest, Pair};

/// Who applies the renders, and where.
#[derive(Clone, Copy)]
pub struct Installer<'a> {
    pub namespace: &'a str,
    /// Its major version; `None` for what helm does not install.
    pub helm: Option<u64>,
    /// Whether a controller is known to delete what is no longer rendered.
    pub prunes: bool,
}

impl Installer<'_> {
    /// For what only server-side apply refuses, which is helm 4's default.
    pub fn on_the_server(self) -> Option<Circumstance> {
        (self.helm < Some(4)).then_some(Circumstance::Uncertain)
    }
}

pub struct Upgrade<'a> {
    pub renders: Pair<&'a MaskedRender>,
    pub installer: Installer<'a>,
    /// Hooks may share a name, with each other and with an ordinary resource.
    by_name: Pair<HashMap<Identity<'a>, Vec<&'a MaskedResource>>>,
    /// By digest, what each resource is on the other side. Most upgrades never ask.
    counterparts: OnceCell<Pair<HashMap<Digest, Arc<MaskedResource>>>>,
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

    /// What one of the baseline's resources has become, perhaps under another name or kind.
    pub fn successor(&self, old: &Resource) -> Option<&MaskedResource> {
        self.counterparts().base.get(&old.digest).map(Arc::as_ref)
    }

    pub fn predecessor(&self, new: &Resource) -> Option<&MaskedResource> {
        self.counterparts().head.get(&new.digest).map(Arc::as_ref)
    }

    fn counterparts(&self) -> &Pair<HashMap<Digest, Arc<MaskedResource>>> {
        self.counterparts.get_or_init(|| {
            let Pair { base, head } = self.renders;
            let mut counterparts = Pair::<HashMap<_, _>>::default();
            let pairs = pair(&base.resources, &head.resources, self.installer.namespace);
            for (old, new) in pairs.into_iter().filter_map(|(old, new)| old.zip(new)) {
                counterparts.base.insert(old.digest, Arc::clone(new));
                counterparts.head.insert(new.digest, Arc::clone(old));
            }
            counterparts
        })
    }
}
