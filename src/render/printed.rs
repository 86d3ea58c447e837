//! Finds the template line that printed a field, and the lines that secrets flowed into.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::traces::Traced;
use super::vary::Varied;
use crate::manifest::{Documents, FieldPath, Resource, any_node, is_set, lines_of};
use crate::noise::named_secrets;
use crate::support::{Digest, Memo};
use crate::template::{Place, TemplateTrace};

#[derive(Default)]
pub struct PrintedBy {
    /// Many cells run a template alike, so it is traced in detail once for all of them.
    detailed: Memo<(Digest, Digest), Option<Arc<Detailed>>>,
    secrets: Memo<(Digest, Option<Digest>), SecretLines>,
}

/// Secrets, each with a line that it flowed into.
type SecretLines = Vec<(String, String)>;

/// A template's trace with the origin of each line, and the documents in its text.
struct Detailed {
    trace: Arc<TemplateTrace>,
    documents: Documents,
}

impl PrintedBy {
    fn detailed(&self, traced: &Traced, name: &str) -> Option<Arc<Detailed>> {
        let template = traced.template(name)?;
        let run = Digest::of([template.digest.as_ref(), &template.file.to_le_bytes()]);
        self.detailed.get((traced.request.input.release.content.digest(), run), || {
            let only = |file| file == template.file;
            let own = traced.varied(Varied { only: Some(&only), detailed: true, ..Varied::default() });
            let trace = own.trace.templates.into_iter().find(|one| only(one.file))?;
            let documents = Documents::new(trace.documents());
            Some(Arc::new(Detailed { trace, documents }))
        })
    }

    /// Each value under a key such as `password` that flowed into a line of the template, with that line.
    pub fn secret_lines(&self, traced: &Traced, template: &str) -> SecretLines {
        let key = (traced.request.input.digest, traced.template(template).map(|one| one.digest));
        self.secrets.get(key, || self.find_secret_lines(traced, template))
    }

    fn find_secret_lines(&self, traced: &Traced, template: &str) -> SecretLines {
        let (Some(detailed), Some(chart)) = (self.detailed(traced, template), traced.request.chart()) else {
            return Vec::new();
        };
        let values = LazyCell::new(|| chart.values(&traced.request.input.values));
        let mut found = Vec::new();
        let mut inside = HashMap::new();
        for (line, text) in detailed.trace.lines.iter().zip(detailed.trace.text.split('\n')) {
            for path in &line.values {
                let named = || named_secrets(path, path.get(&values).unwrap_or(&Value::Null));
                let secrets = inside.entry(path).or_insert_with(named);
                found.extend(secrets.iter().map(|(_, secret)| (secret.clone(), text.to_owned())));
            }
        }
        found
    }

    /// The lines that had a part in the field, the likeliest to be of interest first: those that
    /// are `changed`, and then in order, from `skip` lines below the field's first.
    pub fn places(
        &self,
        traced: &Traced,
        resource: &Resource,
        path: &FieldPath,
        skip: usize,
        changed: &HashSet<Place>,
        is_removal: bool,
    ) -> Option<Vec<Place>> {
        let detailed = self.detailed(traced, &resource.template)?;
        let range = lines_of(&detailed.documents, resource, path)?;
        let lines = detailed.trace.lines.iter().take(range.end).skip((range.start + skip).min(range.end - 1));
        // A helper may work a value out on one line, and print it on another.
        let values = HashSet::<_>::from_iter(lines.clone().flat_map(|line| &line.values));
        let worked_out = detailed.trace.log.uses.iter().filter(|used| {
            changed.contains(&used.place)
                && !traced.program.file(used.place.file).is_run()
                && values.iter().any(|path| path.starts_with(&used.path))
        });
        let mut places = Vec::from_iter(
            lines.flat_map(|line| line.places.iter().copied()).chain(worked_out.map(|used| used.place)),
        );
        let is_in_helper = places.first().is_some_and(|place| !traced.program.file(place.file).is_run());
        if is_removal && is_in_helper && !places.iter().any(|place| changed.contains(place)) {
            places.extend(
                path.get(&resource.body).and_then(|own| fetched_at(traced, &detailed.trace, own, changed)),
            );
        }
        places.sort_by_key(|place| !changed.contains(place));
        Some(places)
    }
}

/// The changed line that reads a value with these contents in it, and so may have handed them to a helper.
fn fetched_at(
    traced: &Traced,
    template: &TemplateTrace,
    contents: &Value,
    changed: &HashSet<Place>,
) -> Option<Place> {
    let is_telling = is_set(contents) && !contents.is_boolean() && !contents.is_number();
    let values =
        LazyCell::new(|| traced.request.chart().map(|chart| chart.values(&traced.request.input.values)));
    // `.Values.a.b` reads `a` on its way.
    let chains = template
        .log
        .reads
        .chunk_by(|outer, inner| inner.place == outer.place && inner.path.parent() == *outer.path);
    let mut reads = chains.filter_map(<[_]>::last).filter(|read| is_telling && changed.contains(&read.place));
    let found = reads.find(|read| {
        let value = values.as_ref().and_then(|values| read.path.get(values));
        value.is_some_and(|value| any_node(value, |_, part| part == contents))
    });
    found.map(|read| read.place)
}
