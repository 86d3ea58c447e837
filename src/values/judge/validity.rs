//! Tells whether the baseline's render of an input is valid. If it is not, no user has that input.

use regex::regex;

use super::Judge;
use crate::checks::unknown_field;
use crate::manifest::{FieldPath, Lenient, Resource, each_node};
use crate::model::{Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource};
use crate::values::catalog::field::{is_name, named_by};
use crate::values::search::input::{Input, Plausibility, WORD};

impl Judge<'_> {
    pub fn errors(&self, input: &Input, resource: &MaskedResource) -> Vec<Finding> {
        let own_version = input.kube_version();
        let version = own_version.as_ref().unwrap_or(&self.cells[input.start].cell.version);
        let mut errors = self.validation.errors(&resource.source, version, &self.crds);
        // Two values that name keys may both have got our word.
        let made_up = resource.source.duplicates.iter().filter(|key| key.path.last_key() == WORD);
        errors.extend(
            made_up.map(|key| Finding::quoting(Rule::DuplicateKey, "this is given twice").at(&key.path)),
        );
        errors.extend(printed_maps(&resource.source));
        if resource.is_built_in() {
            return errors;
        }
        // These hold where there is no schema too.
        for (path, value) in resource.scheduling_fields() {
            let is_text = named_by(path.last_key())
                .is_some_and(|(field, is_own)| is_own && value.is_string() && !is_name(field));
            if is_text || value.to_string().contains("{{") {
                errors.push(Finding::quoting(Rule::Schema, "this is text").at(path));
            }
        }
        errors
    }

    /// Whether the input makes nothing in the baseline's render invalid.
    pub fn is_sound(&self, input: &Input, baseline: &MaskedRender) -> bool {
        self.has_only(input, baseline, |_| false)
    }

    /// The same, but a word in a shape that we guessed need not be what its field asks for. Users have better ones.
    pub fn has_right_shape(&self, input: &Input, baseline: &MaskedRender) -> bool {
        let is_guessed = input.plausibility() == Plausibility::GuessedShape;
        self.has_only(input, baseline, |error| is_guessed && error.rule == Rule::Admission)
    }

    fn has_only(
        &self,
        input: &Input,
        baseline: &MaskedRender,
        is_excused: impl Fn(&Finding) -> bool,
    ) -> bool {
        baseline.repeats[0].problems().next().is_none()
            && baseline.resources.iter().all(|one| self.new_errors(input, one).iter().all(&is_excused))
    }

    pub fn is_valid(&self, input: &Input, resource: &MaskedResource) -> bool {
        self.new_errors(input, resource).is_empty()
    }

    /// Those that one of the baseline's resources does not have in the cell.
    fn new_errors(&self, input: &Input, resource: &MaskedResource) -> Vec<Finding> {
        let (cell, mut errors) = (&self.starts[input.start].traced.base, self.errors(input, resource));
        if !errors.is_empty() {
            let mut trace = cell.trace.clone();
            trace.templates.retain(|one| cell.program.file(one.file).name == resource.template);
            let own = self.masked(cell, &trace, &self.renderer.runs.reader.temporary());
            let known = Vec::from_iter(own.resources.iter().flat_map(|one| self.errors(input, one)));
            errors.retain(|error| !known.iter().any(|known| error.recurs_as(known)));
        }
        errors
    }
}

/// Where Go has printed a map, since the chart expects a word.
pub fn printed_maps(resource: &Resource) -> Vec<Finding> {
    let mut errors = Vec::new();
    each_node(&resource.body, |path, value| {
        let is_map = value.text().contains("map[") && regex!(r"map\[[\w./-]+:").is_match(value.text());
        errors.extend(
            is_map.then(|| Finding::quoting(Rule::Schema, "this is a map, printed as Go does").at(path)),
        );
    });
    errors
}

/// Whether one of the errors is in the field, inside it or around it.
pub fn is_invalid_at(errors: &[Finding], path: &FieldPath, input: &Input) -> bool {
    let own = path.keys();
    errors.iter().any(|error| {
        let at: FieldPath = error.path.parse().unwrap_or_default();
        let theirs = at.keys();
        // A field that slipped out of its place may be what is missing elsewhere.
        let has_slipped = || {
            let key = format!("\"{}\"", at.last_key());
            error.cause == unknown_field(at.last_key())
                && theirs.len() <= 4
                && theirs.last() != Some(&"")
                && input.settings.iter().any(|setting| setting.value.to_string().contains(&key))
        };
        own.starts_with(&theirs) || theirs.starts_with(&own) || has_slipped()
    })
}
