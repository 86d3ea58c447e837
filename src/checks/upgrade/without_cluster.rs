//! Finds a resource that now needs a cluster to render. Plain `helm template` lists groups and versions, and no kinds.

use crate::findings::Results;
use crate::manifest::{Lenient, Reader};
use crate::model::{Circumstance, Finding, Rule};
use crate::render::{RenderedGroup, Request, traced_manifests};

pub fn check(groups: &[RenderedGroup]) -> Results {
    let mut results = Results::default();
    for group in groups {
        let Some(pair) =
            group.cells.first().compared().filter(|pair| pair.base.input.digest != pair.head.input.digest)
        else {
            continue;
        };
        let mut templates = without_api_version(&pair.head, group);
        if !templates.is_empty() {
            let known = without_api_version(&pair.base, group);
            templates.retain(|template| !known.contains(template));
        }
        let message = "plain `helm template` now prints it with no apiVersion, since only a cluster lists kinds; \
            ask `.Capabilities.APIVersions` for the group and version alone, or add a fallback";
        let finding = |template: &String| {
            Finding::new(Rule::Render, message).given(Circumstance::Tolerable).in_template(template)
        };
        results.add(templates.iter().map(finding), &group.cells.ids());
    }
    results
}

fn without_api_version(request: &Request, group: &RenderedGroup) -> Vec<String> {
    let Some(traced) = group.traced(request).filter(|traced| !traced.apis.is_empty()) else {
        return Vec::new();
    };
    let mut trace = traced.without_a_cluster();
    trace.templates.retain(|one| traced.trace.template(one.file).is_some_and(|usual| usual.text != one.text));
    let render = traced_manifests(&traced, &trace, &Reader::default());
    let bare = render.resources().filter(|one| one.body["apiVersion"].text().is_empty());
    bare.map(|one| one.template.clone())
        .chain(render.problems().map(|(template, _)| template.to_owned()))
        .collect()
}
