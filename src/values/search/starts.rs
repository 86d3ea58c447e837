//! The inputs that a search begins with, besides the cells: the prover's leads, and those of the chart's own tests.

use serde_json::Value;

use super::aim::{Aim, meets_any};
use super::facts::Facts;
use super::input::{Input, Plausibility, Setting, WORD};
use super::space::Space;
use super::wished;
use crate::manifest::built_in::is_own_api;
use crate::manifest::{BUILT_IN, FieldPath, Lenient, is_set, walk, walk_mut};
use crate::noise::{is_secret_name, named_of_any_length};
use crate::proof::{Knob, Lead, Uses};
use crate::support::{allows, parse_version};
use crate::values::catalog::field::named_by;
use crate::values::catalog::suites::Test;

impl Space {
    /// For a value in the first cell.
    pub fn settings_for(&self, path: &FieldPath, facts: &Facts) -> Vec<Setting> {
        let input = Input::default();
        self.settings(&input, &self.subject(&input, &Value::Null, path, facts), false)
    }

    /// What the prover may try for a knob. What users can have today comes first.
    pub fn contents(&self, knob: &Knob, uses: &Uses) -> Vec<Value> {
        let cell = &self.starts[0].traced;
        let Knob::Value(path) = knob else {
            let all =
                wished::of_release(knob, &uses.into(), &cell.head.request.input.release.name).into_iter();
            return all.filter(|value| self.is_possible(&Input::default().with_knob(knob, value))).collect();
        };
        let mut all = self.settings_for(path, &uses.into());
        all.sort_by_key(|one| one.is_new);
        all.into_iter().map(|one| one.value).collect()
    }

    /// Whether both charts allow its version, and it asks for no API that the version decides.
    fn is_possible(&self, input: &Input) -> bool {
        let cell = &self.starts[input.start].traced;
        let is_allowed = |text: &String| {
            parse_version(text).is_some_and(|version| {
                BUILT_IN.contains(&version.minor)
                    && !cell
                        .any(|side| !allows(side.program.parts[0].metadata["kubeVersion"].text(), &version))
            })
        };
        input.version.iter().all(is_allowed)
            && !input.apis.iter().any(|api| is_own_api(api))
            && (self.upgrades || !input.is_upgrade)
    }

    pub fn of_lead(&self, lead: &Lead) -> Input {
        lead.iter().fold(Input::default(), |input, (knob, value, uses)| {
            let Knob::Value(path) = knob else { return input.with_knob(knob, value) };
            let own = self.settings_for(path, &uses.into()).into_iter().find(|one| one.value == *value);
            let mut own = own.unwrap_or_else(|| Setting::usual(path.clone(), value.clone()));
            // The entry of a list or a map that it lies in is made up too.
            if path.parent().get(&self.starts[0].values.base).is_none_or(|parent| {
                parent.is_null() || !is_set(parent) && !own.is_new && !self.known.contains(path)
            }) {
                own.plausibility = own.plausibility.min(Plausibility::GuessedShape);
            }
            input.with(own)
        })
    }

    /// The tests that are about the templates, or that set what differs in them. For an edit that cannot be read, all.
    pub fn tests_for(&self, aim: &Aim) -> impl Iterator<Item = Input> {
        let is_about = |test: &Test| {
            let mut names = test.templates.iter().map(|name| name.trim_start_matches("templates/"));
            names.any(|name| name.contains('*') || aim.templates.iter().any(|own| own.ends_with(name)))
        };
        self.examples.tests.iter().filter_map(move |test| {
            let mut input = self.of_test(test);
            // The rules about upgrades know only the matrix's namespace.
            input.namespace = test.namespace.clone().filter(|_| aim.terms.has_doubts);
            let is_changed = |one: &Setting| meets_any(&aim.terms.changed, &one.path);
            // A test may set what the baseline ignores.
            input.settings.retain(|one| {
                !is_changed(one)
                    || !self.is_new(&Input::default(), &one.path)
                    || self.baseline().reads.has(&(&one.path).into())
            });
            (is_about(test)
                || input.namespace.is_some()
                || !aim.is_exact() && (aim.is_edited || aim.terms.has_doubts)
                || input.settings.iter().any(is_changed))
            .then_some(input)
        })
    }

    /// A scheduling value gets contents of ours, by which it can be known. A secret gets a word, since witnesses are printed.
    pub fn of_test(&self, test: &Test) -> Input {
        let mut settings = Vec::new();
        walk(&test.values, &mut FieldPath::default(), &mut |path, value| {
            let is_scheduling = named_by(path.last_key()).is_some() && is_set(value);
            let marked = is_scheduling
                .then(|| self.subject(&Input::default(), &Value::Null, path, &Facts::default()).settings());
            let fits = |one: &Setting| {
                one.mark.is_some() && std::mem::discriminant(&one.value) == std::mem::discriminant(value)
            };
            let own = match marked.into_iter().flatten().find(fits) {
                Some(marked) => marked,
                None if value.entries().next().is_some() || path.0.is_empty() => return true,
                None => without_secrets(path, value),
            };
            settings.push(own);
            false
        });
        let text = |text: &Option<String>, knob| text.clone().map(|text| (knob, Value::from(text)));
        let knobs = [text(&test.release, Knob::Release), text(&test.version, Knob::Version)];
        let flags = test.apis.iter().cloned().map(Knob::Api).chain(test.is_upgrade.then_some(Knob::Upgrade));
        let knobs = knobs.into_iter().flatten().chain(flags.map(|knob| (knob, true.into())));
        knobs.fold(Input::default().with_all(settings), |input, (knob, value)| {
            Some(input.with_knob(&knob, &value)).filter(|other| self.is_possible(other)).unwrap_or(input)
        })
    }
}

fn without_secrets(path: &FieldPath, value: &Value) -> Setting {
    let secrets = named_of_any_length(path, value);
    let mut setting = Setting::usual(path.clone(), value.clone());
    walk_mut(&mut setting.value, &mut path.clone(), &mut |path, inner| {
        let is_secret = is_secret_name(path.last_key()) || secrets.iter().any(|(_, text)| inner == text);
        if is_secret && !inner.text().is_empty() {
            (*inner, setting.plausibility) = (WORD.into(), Plausibility::MadeUpWord);
        }
        true
    });
    setting
}
