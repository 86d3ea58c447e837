//! Finds random values by comparing renders of the same input, and keeps secrets out of reports.

mod collector;
mod in_text;
mod merge;
mod recipes;
mod replacement;
mod rules;
mod secret_names;
mod secrets;
mod spellings;
#[cfg(test)]
mod tests;
pub mod text;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;

use crate::config::NoiseRules;
use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Render, Resource};
use crate::support::{Digest, Memo};
pub use collector::SecretCollector;
pub use recipes::recipe_in;
pub use replacement::{
    REDACTED, Replacement, digested, is_same_but_for_digests, redacted, undigested, without_digests,
};
pub use secret_names::{is_secret_name, named_of_any_length, named_secrets};
pub use secrets::Secrets;
pub use text::{RANDOM, decoded, in_base64, is_masked};

/// A resource in canonical form, with whatever varies between renders masked.
pub struct MaskedResource {
    pub resource: Resource,
    /// As the first render gave it, real values and all.
    pub source: Arc<Resource>,
    /// The canonical body from each render, if they differ.
    pub variants: Vec<Value>,
    /// Where they differ.
    pub varying: Vec<FieldPath>,
    /// Where the matrix's `mask` and `ignore` applied.
    pub hidden: Vec<FieldPath>,
    /// The body with how each masked value is generated, if it was the tracer that showed what varies.
    pub described: Option<Value>,
    /// Whether some render lacked it altogether.
    pub intermittent: bool,
}

impl Deref for MaskedResource {
    type Target = Resource;

    fn deref(&self) -> &Resource {
        &self.resource
    }
}

impl MaskedResource {
    /// Every value that a render produced at the path.
    pub fn produced<'a>(&'a self, path: &'a FieldPath) -> impl Iterator<Item = Option<&'a Value>> {
        let bodies = if self.variants.is_empty() { std::slice::from_ref(&self.body) } else { &self.variants };
        bodies.iter().map(|body| path.get(body))
    }
}

/// One side of one cell: its repeated renders, and the resources that they agree on.
#[derive(Clone, Default)]
pub struct MaskedRender {
    pub repeats: Vec<Arc<Render>>,
    pub resources: Vec<Arc<MaskedResource>>,
    /// Those that the matrix's `ignore` leaves out of comparisons.
    pub ignored: Vec<Arc<MaskedResource>>,
}

impl MaskedRender {
    pub fn all(&self) -> impl Iterator<Item = &Arc<MaskedResource>> {
        self.resources.iter().chain(&self.ignored)
    }
}

/// Merges repeated renders, masking each distinct resource once.
#[derive(Default)]
pub struct Masker {
    rules: NoiseRules,
    done: Memo<Digest, Arc<MaskedResource>>,
}

impl Masker {
    pub fn new(rules: NoiseRules) -> Self {
        Self { rules, done: Memo::default() }
    }

    pub fn mask(&self, repeats: Vec<Arc<Render>>) -> MaskedRender {
        self.mask_with(repeats, Vec::new())
    }

    /// For renders that will not come again, so that nothing is kept of them.
    pub fn mask_once(&self, repeats: Vec<Arc<Render>>) -> MaskedRender {
        Self::new(self.rules.clone()).mask(repeats)
    }

    /// `traced` are the tracer's renders of the same input, with placeholders for what is random.
    pub fn mask_with(&self, repeats: Vec<Arc<Render>>, traced: Vec<Arc<Render>>) -> MaskedRender {
        let placeholders: HashSet<Digest> =
            traced.iter().flat_map(|render| render.resources()).map(|one| one.digest).collect();
        let repeats = [repeats, traced].concat();
        let resource = |mut variants: Vec<&Arc<Resource>>| {
            let intermittent = variants.len() < repeats.len();
            variants.dedup_by_key(|variant| variant.digest);
            let parts = variants.iter().map(|variant| variant.digest.as_ref());
            let digest = Digest::of(parts.chain([&[u8::from(intermittent)][..]]));
            self.done.get(digest, || Arc::new(self.merge(&variants, &placeholders, digest, intermittent)))
        };
        let is_ignored = |resource: &Arc<MaskedResource>| self.rules.ignores(resource);
        let (ignored, resources) = align(&repeats).into_iter().map(resource).partition(is_ignored);
        MaskedRender { repeats, resources, ignored }
    }

    fn merge(
        &self,
        sources: &[&Arc<Resource>],
        placeholders: &HashSet<Digest>,
        digest: Digest,
        intermittent: bool,
    ) -> MaskedResource {
        let source = Arc::clone(sources[0]);
        let with_body = |body| Resource {
            is_synced: source.is_synced,
            is_kept: source.is_kept,
            ..Resource::with_digest(body, &source.template, digest)
        };
        let mut hidden = Vec::new();
        let tidy = |variant: &&Arc<Resource>| {
            let mut resource = with_body(canonical(&variant.body));
            hidden = self.rules.apply(&mut resource);
            resource.body
        };
        let mut variants: Vec<Value> = sources.iter().map(tidy).collect();
        let is_traced = |(source, _): &(&&Arc<Resource>, &Value)| {
            sources.len() > 1 && placeholders.contains(&source.digest)
        };
        let traced: Vec<Value> =
            sources.iter().zip(&variants).filter(is_traced).map(|(_, body)| body.clone()).collect();
        variants.dedup();
        let (body, varying) =
            if variants.len() == 1 { (variants.remove(0), Vec::new()) } else { merge::merge(&variants) };
        let described =
            (!varying.is_empty() && !traced.is_empty()).then(|| recipes::describe(&body, &varying, &traced));
        let resource = with_body(body);
        MaskedResource { resource, source, variants, varying, hidden, described, intermittent }
    }
}

/// Groups each resource with itself in the other renders: by name, or for those whose names are
/// random, by their order within a template.
fn align(repeats: &[Arc<Render>]) -> Vec<Vec<&Arc<Resource>>> {
    fn key(resource: &Resource) -> (&str, &str, &str, &str) {
        (&resource.template, resource.kind(), resource.name(), resource.namespace(""))
    }
    let mut groups: Vec<Vec<&Arc<Resource>>> = Vec::new();
    for repeat in repeats {
        let mut by_name: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, group) in groups.iter().enumerate() {
            by_name.entry(key(group[0])).or_default().push_back(index);
        }
        let mut strays = Vec::new();
        for resource in repeat.resources() {
            match by_name.get_mut(&key(resource)).and_then(VecDeque::pop_front) {
                Some(index) => groups[index].push(resource),
                None => strays.push(resource),
            }
        }
        let unclaimed: BTreeMap<usize, _> = by_name
            .into_iter()
            .flat_map(|(key, indexes)| indexes.into_iter().map(move |index| (index, (key.0, key.1))))
            .collect();
        let mut by_template: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, place) in unclaimed {
            by_template.entry(place).or_default().push_back(index);
        }
        for resource in strays {
            let place = (resource.template.as_str(), resource.kind());
            match by_template.get_mut(&place).and_then(VecDeque::pop_front) {
                Some(index) => groups[index].push(resource),
                None => groups.push(vec![resource]),
            }
        }
    }
    groups
}
