//! Drops the findings that are only about a placeholder, which stands for a value that the cluster has.

use std::collections::{BTreeSet, HashMap};

use crate::findings::Results;
use crate::gitops::{HASH, is_encrypted};
use crate::manifest::{FieldPath, Resource, walk};
use crate::model::{Circumstance, Finding, Rule};
use crate::targets::Releases;

/// The rules that judge a field by what it holds.
const OF_CONTENTS: [Rule; 5] =
    [Rule::Schema, Rule::Admission, Rule::Immutable, Rule::BrokenReference, Rule::DuplicateResource];
const HASH_IN_LABEL: &str = "Flux adds `+` and a hash to the chart's version, which a label cannot hold; \
                             have the chart replace the `+`: ";

/// `resources` are the head's.
pub fn revise(results: &mut Results, resources: &[&Resource], releases: &Releases) {
    let words = releases.each().flat_map(|release| release.unknown.values().flatten());
    let words = Vec::from_iter(words.map(String::as_str).chain(["${"]));
    let is_unknown = |text: &str| is_encrypted(text) || words.iter().any(|word| text.contains(word));
    let is_sops_file = |one: &&Resource| one.body["sops"].is_object();
    // In reverse, so that the first of each name is kept.
    let by_label: HashMap<String, &Resource> =
        resources.iter().rev().map(|one| (one.label(), *one)).collect();
    let mut unjudged = BTreeSet::new();
    results.report.findings.retain_mut(|finding| {
        let resource = by_label.get(&finding.resource).copied();
        if OF_CONTENTS.contains(&finding.rule)
            && (resource.as_ref().is_some_and(is_sops_file)
                || judges_text_that(finding, resource, &is_unknown))
        {
            unjudged.insert(finding.resource.clone());
            return false;
        }
        if finding.rule == Rule::Admission
            && judges_text_that(finding, resource, &|text| text.contains(&format!("+{HASH}")))
        {
            finding.circumstances.push(Circumstance::Uncertain);
            finding.message.insert_str(0, HASH_IN_LABEL);
        }
        true
    });
    results
        .gap_about("fields that hold a variable or an encrypted value, which were not validated", unjudged);
    results.gap_about(
        "what SOPS has encrypted",
        resources.iter().copied().filter(is_sops_file).map(Resource::label),
    );
    let unknown = releases.each().flat_map(|release| release.unknown.keys().cloned());
    results.gap_about("values that only the cluster knows", unknown);
}

/// Whether the text that a finding judges, on either side, passes the test.
fn judges_text_that(finding: &Finding, resource: Option<&Resource>, test: &dyn Fn(&str) -> bool) -> bool {
    let path: FieldPath = finding.path.parse().unwrap_or_default();
    // One unknown word somewhere in a whole `spec` excuses nothing.
    let field = resource.and_then(|one| path.get(&one.body)).filter(|field| {
        field.is_string() || path.0.len() > 2 || path.0.len() == 2 && path.keys()[0] == "metadata"
    });
    let mut found = test(&finding.cause) || test(&finding.path);
    if let Some(field) = field {
        walk(field, &mut FieldPath::default(), &mut |inside, value| {
            found |= value.as_str().is_some_and(test);
            inside.0.is_empty()
        });
    }
    let mut sides = finding.changes.iter().map(|change| [&change.before, &change.after]);
    found
        || !finding.changes.is_empty()
            && sides.all(|pair| pair.iter().any(|side| side.as_str().is_some_and(test)))
}
