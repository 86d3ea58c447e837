//! Compares two renders of a release and puts every difference in a class.

mod chance;
mod class;
mod custom;
mod describe;
pub mod embedded;
mod labels;
mod pair;
pub mod raw;
mod tolerations;
mod walk;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::manifest::{FieldPath, Layout, Lenient, Resource, definitions};
use crate::model::{Change, Class, Op};
use crate::noise::{
    MaskedRender, MaskedResource, REDACTED, Replacement, Secrets, is_masked, recipe_in, redacted,
};
use crate::support::{Digest, Memo, Pair};
pub use class::{Versions, replace_version};
use embedded::Inner;
pub use pair::Counterparts;
pub use walk::{Edit, edits};

/// A classified edit to a resource, still holding the real values.
pub struct Difference {
    pub base: Option<Arc<MaskedResource>>,
    pub head: Option<Arc<MaskedResource>>,
    pub edit: Edit,
    /// If `edit` is to the text of a document, one thing that it changes in the data.
    pub inner: Option<Edit>,
    pub class: Class,
    summary: String,
}

impl Difference {
    pub fn new(
        base: Option<&Arc<MaskedResource>>,
        head: Option<&Arc<MaskedResource>>,
        edit: Edit,
        class: Class,
    ) -> Self {
        let layout = Layout::of(base.into_iter().chain(head).map(|resource| &resource.resource));
        let summary = describe::edit(&layout, &edit);
        Self { base: base.cloned(), head: head.cloned(), edit, inner: None, class, summary }
    }

    pub fn resource(&self) -> &MaskedResource {
        self.head.as_ref().or(self.base.as_ref()).expect("a difference has a side")
    }

    /// It may go on inside a document.
    pub fn path(&self) -> FieldPath {
        self.edit.path.extended(self.inner.as_ref().map_or(&[], |inner| &inner.path.0))
    }

    pub fn shows_in_upgrade(&self) -> bool {
        self.base.iter().chain(&self.head).any(|side| !side.is_install_hook())
    }

    /// Whether it involves a masked value, which more renders might mask differently.
    pub fn touches_mask(&self) -> bool {
        let in_values = self.edit.values().any(|value| is_masked(&value.to_string()));
        in_values || is_masked(&self.edit.path.to_string())
    }

    /// Identifies the edit by its real values, and not by the rest of its resource.
    pub fn digest(&self) -> Digest {
        let (Edit { op, before, after, .. }, path) = (&self.edit, self.path());
        let values = json!([before, after]).to_string();
        let (label, namespace) = (self.resource().label(), self.resource().namespace("").to_owned());
        Digest::of([label, namespace, path.to_string(), op.to_string(), values])
    }

    /// The report's entry, with secrets hidden unless there are none to hide.
    pub fn change(&self, default_namespace: &str, secrets: Option<&Secrets>) -> Change {
        let whole = self.change_with(default_namespace, secrets, &redacted);
        let Some(inner) = &self.inner else { return whole };
        // A secret is known by what stands around it, so the data is read from the text that has it hidden.
        let shown = if self.edit.values().eq([&whole.before, &whole.after]) {
            Some(inner.clone())
        } else {
            let hidden = embedded::edits(
                self.edit.path.last_key(),
                Pair { base: whole.before.text(), head: whole.after.text() },
            );
            hidden.into_iter().flatten().map(|one| one.edit).find(|own| own.path == inner.path)
        };
        let covered = || [&inner.before, &inner.after].map(|side| side.as_ref().map(|_| REDACTED.into()));
        let [before, after] =
            shown.map_or_else(covered, |own| [own.before, own.after]).map(Option::unwrap_or_default);
        let hide =
            |text: String| secrets.map_or(text.clone(), |secrets| secrets.hide_in_text(&text, &redacted));
        Change {
            path: hide(self.path().to_string()),
            summary: hide(whole.summary.clone()),
            op: inner.op,
            before,
            after,
            ..whole
        }
    }

    /// An edit inside a document is given as the edit to its whole text, which is what `accept` records.
    pub fn change_with(
        &self,
        default_namespace: &str,
        secrets: Option<&Secrets>,
        cover: Replacement,
    ) -> Change {
        let resource = self.resource();
        let shown = |value: &Option<Value>, side: &Option<Arc<MaskedResource>>| {
            let mut value = value.clone().unwrap_or_default();
            if let (Some(secrets), Some(side), false) = (secrets, side, value.is_null()) {
                secrets.hide(&side.layout(), &self.edit.path, &mut value, cover);
            }
            value
        };
        Change {
            resource: resource.label(),
            namespace: resource.namespace(default_namespace).to_owned(),
            template: resource.template.clone(),
            path: self.edit.path.to_string(),
            op: self.edit.op,
            class: self.class,
            summary: self.summary.clone(),
            before: shown(&self.edit.before, &self.base),
            after: shown(&self.edit.after, &self.head),
            ..Change::default()
        }
    }
}

/// Compares the renders of one chart, each distinct pair of resources once.
#[derive(Default)]
pub struct Differ {
    pub namespace: String,
    pub versions: Versions,
    /// The CRDs that the renders may lack.
    pub definitions: Vec<Arc<Resource>>,
    /// By the two resources and their CRDs.
    done: Memo<[Option<Digest>; 4], Vec<Arc<Difference>>>,
    /// By all the resources of both sides.
    paired: Memo<Digest, Arc<Counterparts>>,
}

impl Differ {
    pub fn new(namespace: &str, versions: Versions) -> Self {
        Self { namespace: namespace.to_owned(), versions, ..Self::default() }
    }

    /// Which resource is which, as a comparison of the two has it.
    pub fn counterparts(&self, sides: Pair<&MaskedRender>) -> Arc<Counterparts> {
        let (base, head) = (&sides.base.resources, &sides.head.resources);
        let paired = || Arc::new(Counterparts::new(&pair::pair(base, head, &self.namespace)));
        self.paired.get(digest_of(base, head), paired)
    }

    /// For renders that will not come again, so that nothing is kept of them.
    pub fn compare_once(
        &self,
        base: &[Arc<MaskedResource>],
        head: &[Arc<MaskedResource>],
        definitions: &[Arc<Resource>],
        namespace: &str,
    ) -> Vec<Arc<Difference>> {
        let definitions = [definitions, &self.definitions].concat();
        Self { definitions, ..Self::new(namespace, self.versions.clone()) }.compare(base, head)
    }

    pub fn compare(
        &self,
        base: &[Arc<MaskedResource>],
        head: &[Arc<MaskedResource>],
    ) -> Vec<Arc<Difference>> {
        let pairs = pair::pair(base, head, &self.namespace);
        self.paired.get(digest_of(base, head), || Arc::new(Counterparts::new(&pairs)));
        let mut differences = Vec::new();
        let defined = Pair { base, head }.map(|side| {
            let own = side.iter().filter(|one| one.is("CustomResourceDefinition")).map(|one| &*one.source);
            Vec::from_iter(own.chain(self.definitions.iter().map(Arc::as_ref)))
        });
        for &(base, head) in &pairs {
            let crds =
                Pair { base: definition_of(base, &defined.base), head: definition_of(head, &defined.head) };
            let [old, new] = [base, head].map(|side| side.map(|resource| resource.digest));
            let [old_crd, new_crd] = [crds.base, crds.head].map(|side| side.map(|crd| crd.digest));
            if old != new || old_crd != new_crd {
                let compare = || self.resource(base, head, crds).into_iter().map(Arc::new).collect();
                differences.extend(self.done.get([old, new, old_crd, new_crd], compare));
            }
        }
        labels::promote(&pairs, &mut differences, &self.namespace);
        differences.extend(labels::selected_pods(&pairs, &self.namespace).into_iter().map(Arc::new));
        differences
    }

    fn resource<'a>(
        &self,
        base: Option<&Arc<MaskedResource>>,
        head: Option<&Arc<MaskedResource>>,
        definitions: Pair<Option<&'a Resource>>,
    ) -> Vec<Difference> {
        let (Some(old), Some(new)) = (base, head) else {
            return base.or(head).map_or_else(Vec::new, |only| whole(only, base, head));
        };
        let layout = Layout::of([&old.resource, &new.resource]);
        let mut edits = walk::edits(&rebased(old, new), &new.body, &|path, value| {
            class::holds_mixed_classes(&layout, path, value)
        });
        for edit in &mut edits {
            if is_rename(&edit.path) && edit.op == Op::Modified {
                edit.op = Op::Renamed;
            }
        }
        edits.retain(|edit| !self.only_spells_out_a_namespace(edit, old, new));
        if !old.is_built_in() && !new.is_built_in() {
            let schema = |crd: Option<&'a Resource>, resource| {
                crd.map_or(&Value::Null, |crd| definitions::schema_of(crd, resource))
            };
            let schemas = Pair { base: schema(definitions.base, old), head: schema(definitions.head, new) };
            custom::correct(&mut edits, Pair { base: old, head: new }, schemas, &layout);
        }
        edits.extend(tolerations::reordered(old, new));
        let regenerated = chance::regenerated(old, new, &edits);
        let class_of = |edit: &Edit| class::of_edit(&layout, edit, &self.versions);
        let mut differences = Vec::new();
        for edit in edits {
            let class = class_of(&edit);
            if class == Class::Scheduling || !chance::explains(old, new, &edit) {
                for inner in embedded::inside(Pair { base: old, head: new }, &edit) {
                    let whole = Difference::new(base, head, edit.clone(), class);
                    differences.push(match inner {
                        Some(Inner { edit, class, summary }) => {
                            Difference { inner: Some(edit), class, summary, ..whole }
                        }
                        None => whole,
                    });
                }
            }
        }
        for edit in regenerated {
            let class = class_of(&edit);
            let mut difference = Difference::new(base, head, edit, class);
            // The values may be redacted, so the summary has the recipes.
            if let [before, after] = Vec::from_iter(difference.edit.values().filter_map(recipe_in))[..] {
                let key = difference.edit.path.last_key();
                difference.summary = format!("{key} is generated otherwise: it was {before}, and is {after}");
            }
            differences.push(difference);
        }
        differences
    }

    fn only_spells_out_a_namespace(&self, edit: &Edit, base: &Resource, head: &Resource) -> bool {
        let own = head.namespace(&self.namespace);
        match edit.path.keys()[..] {
            ["metadata", "namespace"] => base.namespace(&self.namespace) == own,
            ["subjects", "namespace"] => head.is("RoleBinding") && edit.values().all(|name| name == own),
            // An affinity term that names no namespace looks in its pod's.
            [.., "podAffinity" | "podAntiAffinity", _, "namespaces"]
            | [.., "podAffinityTerm", "namespaces"] => {
                let term = edit.path.parent().get(if edit.op == Op::Added { &head.body } else { &base.body });
                edit.values().all(|names| names.items() == [own])
                    && term.is_some_and(|term| term["namespaceSelector"].is_null())
            }
            _ => false,
        }
    }
}

fn digest_of(base: &[Arc<MaskedResource>], head: &[Arc<MaskedResource>]) -> Digest {
    Digest::of([base, head].map(|side| Digest::of(side.iter().map(|one| one.digest))))
}

fn definition_of<'a>(resource: Option<&Arc<MaskedResource>>, all: &[&'a Resource]) -> Option<&'a Resource> {
    let resource = resource.filter(|resource| !resource.is_built_in())?;
    all.iter().copied().find(|definition| definitions::defines(definition, resource))
}

fn is_rename(path: &FieldPath) -> bool {
    matches!(path.keys()[..], ["kind"] | ["metadata", "name" | "generateName"])
}

/// A resource that only one side has.
fn whole(
    only: &MaskedResource,
    base: Option<&Arc<MaskedResource>>,
    head: Option<&Arc<MaskedResource>>,
) -> Vec<Difference> {
    let edit = Edit::new(FieldPath::default(), base.map(|base| &base.body), head.map(|head| &head.body));
    let mut differences = vec![Difference::new(base, head, edit, class::of_resource(only))];
    // A new workload that constrains its own placement constrains the others' too.
    for (path, rule) in head.map(|head| class::required_rules(head)).unwrap_or_default() {
        differences.push(Difference::new(base, head, Edit::new(path, None, Some(rule)), Class::Scheduling));
    }
    differences
}

/// The baseline's body with its pod template where the head's kind keeps one.
fn rebased(base: &MaskedResource, head: &MaskedResource) -> Value {
    let mut body = base.body.clone();
    if let (Some(old), Some(new)) = (base.pod(), head.pod())
        && old.path != new.path
        && base.kind() != head.kind()
        && new.path.is_of_keys()
    {
        old.path.remove(&mut body);
        if old.path.0.len() > 1 && new.path.0.len() > 1 && old.metadata_path().remove(&mut body).is_some() {
            new.metadata_path().insert(&mut body, old.metadata.clone());
        }
        let mut emptied = old.path.clone();
        while emptied.pop().is_some()
            && emptied.get(&body).and_then(Value::as_object).is_some_and(|map| map.is_empty())
        {
            emptied.remove(&mut body);
        }
        new.path.insert(&mut body, old.spec.clone());
    }
    body
}

#[cfg(test)]
mod tests;
