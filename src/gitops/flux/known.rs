//! Finds the object that another refers to: among those of its cluster, or else anywhere in the repository.

use data_encoding::BASE64;
use serde_json::Value;

use crate::gitops::index::{nearness, objects_in, texts_with};
use crate::gitops::object::{ByName, Object};
use crate::gitops::side::Side;
use crate::gitops::unknown::is_encrypted;
use crate::manifest::Lenient;
use crate::support::decode;

pub struct Known<'a> {
    pub side: &'a Side<'a>,
    objects: Vec<Object>,
    by_name: ByName,
    /// Whether those are all that the repository puts in the cluster.
    pub is_whole: bool,
}

impl<'a> Known<'a> {
    pub fn new(side: &'a Side<'a>, is_whole: bool) -> Self {
        Self { side, objects: Vec::new(), by_name: ByName::default(), is_whole }
    }

    pub fn add(&mut self, objects: Vec<Object>) {
        for object in objects {
            self.by_name.insert(&object, self.objects.len());
            self.objects.push(object);
        }
    }

    /// Those of the cluster.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Those of the cluster, and then any others in the repository.
    pub fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Object> {
        let written = self.side.index.objects.iter().map(|(_, one)| one);
        self.objects.iter().chain(written).filter(move |one| one.resource.kind() == kind)
    }

    /// `reference` has a `kind`, a `name` and perhaps a `namespace`.
    pub fn in_cluster(&self, reference: &Value, from: &Object) -> Option<&Object> {
        let named = self.by_name.get(reference).iter().map(|&position| &self.objects[position]);
        let fitting = named.filter(|one| fits(one, reference, from));
        fitting.max_by_key(|one| (one.origin.above == from.origin.above, !one.namespace().is_empty()))
    }

    /// A source may be defined for several clusters, and then the nearest is taken.
    pub fn source(&self, reference: &Value, from: &Object) -> Option<&Object> {
        self.in_cluster(reference, from).or_else(|| {
            let file = from.file();
            let fitting = self.side.index.named(reference).filter(|(_, one)| fits(one, reference, from));
            fitting.max_by_key(|(other, _)| nearness(other, &file)).map(|(_, one)| one)
        })
    }

    /// A ConfigMap or a Secret. One from elsewhere in the repository is taken only if it is the only one.
    pub fn data(&self, reference: &Value, from: &Object) -> Option<Object> {
        self.in_cluster(reference, from).cloned().or_else(|| {
            let Side { tree, repository, loader, .. } = self.side;
            let repository = repository.as_ref().filter(|_| !self.is_whole)?;
            let texts = texts_with(tree, repository, &[reference["name"].as_str()?]).ok()?;
            let mut written = objects_in(texts, &loader.reader);
            written.retain(|(_, one)| fits(one, reference, from));
            written.pop().filter(|_| written.is_empty()).map(|(_, one)| one)
        })
    }
}

/// A namespace that is not said may be any.
fn fits(object: &Object, reference: &Value, from: &Object) -> bool {
    let (wanted, own) = (reference["namespace"].as_str().unwrap_or(from.namespace()), object.namespace());
    reference["kind"] == object.resource.kind()
        && reference["name"] == object.resource.name()
        && (wanted == own || wanted.is_empty() || own.is_empty())
}

/// Each key of a ConfigMap or a Secret, with its text. What is encrypted stays so.
pub fn entries(holder: &Object) -> impl Iterator<Item = (&String, String)> {
    let body = &holder.resource.body;
    let plain = |value: &Value| match value.printed() {
        text if !holder.resource.is("Secret") || is_encrypted(&text) => text,
        text => BASE64
            .decode(text.replace(['\r', '\n'], "").as_ref())
            .ok()
            .and_then(|bytes| decode(bytes).ok())
            .unwrap_or(text),
    };
    let written = body["stringData"].entries().map(|(key, value)| (key, value.printed()));
    body["data"].entries().map(move |(key, value)| (key, plain(value))).chain(written)
}
