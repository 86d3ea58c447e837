//! Finds the template line that printed a field.

use std::collections::HashSet;
use std::sync::Arc;

use super::traces::Traced;
use crate::manifest::{FieldPath, Located, Resource, lines_of};
use crate::support::{Digest, Memo};
use crate::template::{Place, TemplateTrace};

#[derive(Default)]
pub struct PrintedBy {
    /// Many cells run a template alike, so it is traced in detail once for all of them.
    detailed: Memo<(Digest, Digest), Option<Arc<Detailed>>>,
}

/// A template's detailed trace, and the documents in its text.
type Detailed = (Arc<TemplateTrace>, Vec<Located>);

impl PrintedBy {
    /// The lines that had a part in the field, the likeliest to be of interest first: those that
    /// are `changed`, and then in order, from `skip` lines below the field's first.
    pub fn places(
        &self,
        traced: &Traced,
        resource: &Resource,
        path: &FieldPath,
        skip: usize,
        changed: &HashSet<Place>,
    ) -> Option<Vec<Place>> {
        let template = traced.template(&resource.template)?;
        let key = (
            traced.request.input.release.content.digest(),
            Digest::of([template.digest.as_ref(), &template.file.to_le_bytes()]),
        );
        let detailed = self.detailed.get(key, || {
            let template = traced.in_detail(template.file)?;
            let documents =
                template.documents().into_iter().map(|(start, text)| Located::new(start, text)).collect();
            Some(Arc::new((template, documents)))
        })?;
        let range = lines_of(&detailed.1, resource, path)?;
        let lines = detailed.0.lines.iter().take(range.end).skip((range.start + skip).min(range.end - 1));
        let mut places: Vec<Place> = lines.flat_map(|line| line.places.iter().copied()).collect();
        places.sort_by_key(|place| !changed.contains(place));
        Some(places)
    }
}
