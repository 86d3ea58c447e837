//! Turns a render into text that is the same from run to run and from machine to machine.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::private::Private;
use crate::diff::replace_version;
use crate::manifest::{FieldPath, Identity, Lenient, any_node, emit, walk_mut};
use crate::noise::{MaskedRender, MaskedResource, Secrets, digested, undigested, without_digests};

const VERSION: &str = "<version>";
const VERSIONED_CHECKSUM: &str = "<checksum that covers the version>";

/// What a version bump alone would change.
#[derive(Default)]
pub struct Versioning<'a> {
    /// Every `version` and `appVersion` of the chart and its subcharts.
    pub versions: Vec<String>,
    /// The same render with other versions, which shows the checksums that cover them.
    pub bumped: Option<&'a MaskedRender>,
}

/// The resources of a render that differs in little from the one that is stored.
struct Twins<'a> {
    all: &'a [Arc<MaskedResource>],
    by_name: HashMap<Identity<'a>, &'a Arc<MaskedResource>>,
}

impl<'a> Twins<'a> {
    fn new(render: Option<&'a MaskedRender>) -> Self {
        let all = render.map_or(&[][..], |render| &render.resources);
        // In reverse, so that the first of each name is kept.
        Self { all, by_name: all.iter().rev().map(|one| (one.identity(""), one)).collect() }
    }

    /// A resource whose name is random is found by its position.
    fn of(&self, position: usize, resource: &MaskedResource) -> Option<&'a Arc<MaskedResource>> {
        let by_position = self.all.get(position).filter(|other| other.template == resource.template);
        self.by_name.get(&resource.identity("")).copied().or(by_position)
    }
}

fn is_checksum(path: &FieldPath, value: &Value) -> bool {
    path.is_label_or_annotation()
        && value
            .as_str()
            .is_some_and(|text| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

pub fn has_checksums(render: &MaskedRender) -> bool {
    render.resources.iter().any(|one| !one.is("CustomResourceDefinition") && any_node(&one.body, is_checksum))
}

/// `source` names a template in a way that does not depend on the current folder.
pub fn text(
    render: &MaskedRender,
    secrets: &Secrets,
    versioning: &Versioning,
    private: &Private,
    source: impl Fn(&str) -> String,
) -> String {
    let mut versions = versioning.versions.clone();
    versions.extend(versioning.versions.iter().map(|version| version.replace('+', "_")));
    versions.sort_by_key(|version| std::cmp::Reverse(version.len()));

    let bumped = Twins::new(versioning.bumped);
    let varied = Twins::new(if let Private::WhatDiffersIn(render) = private { Some(render) } else { None });

    let named_by_content = render.resources.iter().filter(|one| one.is("Secret") || one.is("ConfigMap"));
    let in_names: HashSet<&str> = named_by_content.filter_map(|one| one.name().rsplit('-').next()).collect();

    let document = |(position, resource): (usize, &Arc<MaskedResource>)| {
        let layout = resource.layout();
        let mut body = resource.body.clone();
        let bumped = bumped.of(position, resource);
        walk_mut(&mut body, &mut FieldPath::default(), &mut |path, value| {
            if is_checksum(path, value)
                && bumped.and_then(|twin| path.get(&twin.body)).is_some_and(|other| other != value)
            {
                *value = VERSIONED_CHECKSUM.into();
            } else if let Value::String(text) = value
                && path.is_label_or_annotation()
                && layout.scheduling_field(path).is_none()
            {
                versions.iter().for_each(|version| *text = replace_version(text, version, VERSION));
            }
            true
        });
        let mut withheld = body.clone();
        secrets.hide(&layout, &FieldPath::default(), &mut body, &digested);
        if !matches!(private, Private::Nothing) {
            secrets.hide(&layout, &FieldPath::default(), &mut withheld, &undigested);
            let twin = varied.of(position, resource);
            walk_mut(&mut body, &mut FieldPath::default(), &mut |path, value| {
                let other = twin.map(|twin| path.get(&twin.body));
                if value.is_string() && other.is_none_or(|other| other != path.get(&resource.body)) {
                    let text = path.get(&withheld).map_or("", Lenient::text);
                    // A checksum of a Secret is a digest too.
                    *value = match other.flatten() {
                        _ if is_checksum(path, value) => undigested(""),
                        Some(other) => without_digests(text, |digest| !other.text().contains(digest)),
                        None => without_digests(text, |digest| in_names.contains(digest)),
                    }
                    .into();
                }
                true
            });
        }
        // A digest in a name must not decide the order either.
        let label = resource
            .label()
            .replace(resource.name(), body["metadata"]["name"].as_str().unwrap_or(resource.name()));
        (source(&resource.template), label, emit::to_yaml(&body))
    };
    let mut documents: Vec<_> = render.resources.iter().enumerate().map(document).collect();
    documents.sort();
    documents.iter().map(|(source, _, yaml)| format!("---\n# Source: {source}\n{yaml}")).collect()
}
