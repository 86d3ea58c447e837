//! The CRDs that a release may use, among the folders that its cluster deploys `beside` it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use regex::regex;

use crate::manifest::{Lenient, Resource};
use crate::sources::{Bundle, Chart, Content, Loader, apis_defined_in};

/// What the cluster's own definitions serve, as far as the chart asks.
pub fn apis_of_cluster(beside: &[Arc<Bundle>], own: &Chart) -> BTreeSet<String> {
    let asking = Vec::from_iter(own.template_texts().filter(|text| text.contains("APIVersions")));
    defining_files(beside, &asking).flat_map(|text| apis_defined_in(&text)).collect()
}

/// Where its API groups are spelled out.
fn texts_of(content: &Content) -> Vec<Cow<'_, str>> {
    match content {
        Content::Chart(chart) => chart.template_texts().collect(),
        Content::Rendered { renders, .. } => renders[0]
            .resources()
            .filter(|one| !one.is_built_in())
            .map(|one| one.api_version().into())
            .collect(),
        _ => Vec::new(),
    }
}

/// The CRDs of the API groups that the content names.
pub fn definitions_for(beside: &[Arc<Bundle>], content: &Content, loader: &Loader) -> Vec<Arc<Resource>> {
    let texts = texts_of(content);
    let all = defining_files(beside, &texts)
        .flat_map(|text| Vec::from_iter(loader.reader.file(&text, "").resources().cloned()));
    // A patch for one defines nothing.
    let is_whole = |one: &Arc<Resource>| {
        one.body["spec"]["versions"].items().iter().any(|version| version["schema"].is_object())
    };
    all.filter(|one| {
        one.is("CustomResourceDefinition") && one.body["spec"]["names"].is_object() && is_whole(one)
    })
    .collect()
}

/// Definitions are large, so only the files are read that have a group which the texts name.
fn defining_files<'a>(
    beside: &'a [Arc<Bundle>],
    texts: &'a [Cow<str>],
) -> impl Iterator<Item = Cow<'a, str>> {
    let is_named = |group: &str| texts.iter().any(|text| text.contains(&format!("{group}/")));
    let files = beside.iter().filter(|_| !texts.is_empty()).flat_map(|bundle| bundle.files.values());
    let group = regex!(r#"(?-u:\b)group"?: *"?([[:word:].-]+)"#);
    files.map(|bytes| String::from_utf8_lossy(bytes)).filter(move |text| {
        text.contains("CustomResourceDefinition")
            && group.captures_iter(text).any(|found| is_named(&found[1]))
    })
}
