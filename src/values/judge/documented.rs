//! Decides whether a new value breaks the head when it is set just as the chart shows it.

use serde_json::Value;

use super::Judge;
use super::observation::Observation;
use crate::findings::What;
use crate::manifest::{FieldPath, is_set};
use crate::model::Rule;
use crate::render::Traced;
use crate::support::Pair;
use crate::values::search::input::{Input, Plausibility, Setting};
use crate::values::search::key::Topic;
use crate::values::search::observer::Observer;
use crate::values::search::variations::{Distance, Variations};

impl Judge<'_> {
    pub fn breaks_as_documented(&self, input: &Input, shown: &Observation) -> bool {
        let is_break = matches!(shown.key.topic, Topic::Refusal | Topic::Invalid)
            && input.plausibility() == Plausibility::Usual;
        let about = (input, &shown.key, lacks_something(shown));
        shown.key.is_new
            && is_break
            && self.cached("whether a value is set as documented", about, || {
                self.is_set_as_documented(input, shown)
            })
    }

    fn is_set_as_documented(&self, input: &Input, shown: &Observation) -> bool {
        let traced = self.run(input, None, true);
        let is_documented = |one: &Setting| {
            self.is_shown_by_head(one)
                || is_evident(one, &traced.head)
                || !one.is_new && self.examples.at(&one.path).contains(&one.value)
        };
        if traced.head.trace.is_refusal() || !input.settings.iter().all(is_documented) {
            return false;
        }
        let fillings = self.fillings(input, &traced, &shown.key.template);
        // A list or a map in the chart's own format is beyond us to fill in.
        let is_guess = |one: &Setting| one.plausibility < Plausibility::MadeUpWord && !one.value.is_string();
        let mends = |settings: &[Setting]| {
            let usual = |one: &Setting| Setting { plausibility: Plausibility::Usual, ..one.clone() };
            let filled = input.with_all(settings.iter().map(usual).collect());
            self.run_head(&filled, None, false).trace.stop.is_none()
                && !self.keys(&filled, None).contains(&shown.key)
        };
        !(lacks_something(shown) && fillings.iter().any(is_guess)
            || fillings.chunks(1).chain([&fillings[..]]).any(mends))
    }

    /// Whether the head's comments or schema have just these contents.
    fn is_shown_by_head(&self, setting: &Setting) -> bool {
        self.documented.at(&setting.path).contains(&setting.value)
    }

    /// Settings for what the template reads, and the chart declares and leaves empty. Users are meant to fill that in.
    fn fillings(&self, input: &Input, traced: &Pair<Traced>, template: &str) -> Vec<Setting> {
        let (given, defaults) = (self.values(input), &self.starts[input.start].values.head);
        let Traced { trace, program, .. } = &traced.head;
        let own = trace.templates.iter().filter(|one| program.file(one.file).short_name() == template);
        let stopped = trace.stop.as_ref().and(trace.templates.last());
        let reads = Vec::from_iter(own.chain(stopped).flat_map(|one| &one.log.reads));
        let is_blank = |path: &FieldPath| {
            let is_empty = |value: &Value| !is_set(value) && !value.is_boolean();
            path.get(&given).is_none()
                && path.get(defaults).map_or(self.documented.described.contains(path), is_empty)
        };
        let settings = Variations::new(self, None).of(input, traced, Distance::Far).into_iter();
        let settings =
            settings.filter_map(|one| one.settings.into_iter().min_by_key(|one| !self.is_shown_by_head(one)));
        let fillings =
            settings.filter(|one| is_blank(&one.path) && reads.iter().any(|read| *read.path == one.path));
        self.budget.fillings.take(fillings).collect()
    }
}

/// Whether the server only misses a field, which another value may be there to give.
fn lacks_something(shown: &Observation) -> bool {
    let What::Finding(finding, Some(resource)) = &shown.what else { return false };
    let field = finding.path.parse::<FieldPath>().ok().and_then(|path| path.get(&resource.source.body));
    field.is_none_or(|value| {
        !is_set(value) && !value.is_boolean() || value.is_object() && finding.rule == Rule::Admission
    })
}

/// A switch, a word that the templates compare with, or Kubernetes' own format for a value that is printed whole.
fn is_evident(setting: &Setting, head: &Traced) -> bool {
    let mut uses = head.trace.logs().flat_map(|log| &log.uses).filter(|used| *used.path == setting.path);
    let mut reads = head.trace.logs().flat_map(|log| &log.reads);
    match &setting.value {
        // One in a map that is printed whole is a field of the user's, which its neighbours may contradict.
        Value::Bool(_) => reads.any(|read| *read.path == setting.path),
        Value::String(word) => setting.mark.is_some() || uses.any(|used| used.literals.contains(word)),
        Value::Number(_) | Value::Null => false,
        _ => !uses.any(|used| used.by == "range") && !reads.any(|read| setting.has_field(&read.path)),
    }
}
