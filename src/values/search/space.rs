//! Where the search moves: the cells that it starts from, and how an input is traced on both sides.

use std::collections::HashSet;
use std::sync::Arc;

use regex::regex;
use serde_json::Value;

use super::aim::Aim;
use super::contents::Subject;
use super::edited::Edited;
use super::facts::Facts;
use super::input::{Input, Plausibility, Setting};
use crate::manifest::values::file_with;
use crate::manifest::{FieldPath, is_set};
use crate::proof::Survey;
use crate::render::{Request, Surveys, Traced, Varied};
use crate::sources::{Release, ValuesFile};
use crate::support::{Pair, Phase};
use crate::template::TemplateTrace;
use crate::values::budget::Budget;
use crate::values::catalog::examples::ExampleValues;

/// A cell to start from.
pub struct Start {
    pub traced: Pair<Arc<Traced>>,
    /// The defaults, with the cell's values over them.
    pub values: Pair<Value>,
}

pub struct Space {
    pub starts: Vec<Start>,
    pub edited: Pair<Edited>,
    pub examples: Arc<ExampleValues>,
    /// What the head's comments and schema show, which is all there is to go by for a new value.
    pub documented: ExampleValues,
    /// What the baseline declares besides its defaults, and what it reads in the first cell.
    pub known: HashSet<FieldPath>,
    /// Whether upgrades are tried.
    pub upgrades: bool,
    /// Whether only scheduling values are set, in the cells as they are.
    pub only_wires: bool,
    /// Whether helm's renders may differ where the traces do not.
    pub is_blind: bool,
    pub budget: Budget,
    /// Shared with the rest of the run, so that a chart is surveyed once.
    pub surveys: Arc<Surveys>,
}

/// The templates to run: those of one aim, or all.
pub type Scope<'a> = Option<&'a Aim>;

/// The traces of the templates in the scope. Others may have run because they change shared maps.
pub fn in_scope<'a>(scope: Scope<'a>, traced: &'a Traced) -> impl Iterator<Item = &'a TemplateTrace> {
    traced.trace.templates.iter().filter(move |one| is_in_scope(scope, traced, one.file)).map(AsRef::as_ref)
}

fn is_in_scope(scope: Scope, traced: &Traced, file: u32) -> bool {
    scope.is_none_or(|aim| aim.templates.contains(traced.program.file(file).short_name()))
}

pub fn both_render(traced: &Pair<Traced>) -> bool {
    traced.base.trace.stop.is_none() && traced.head.trace.stop.is_none()
}

impl Space {
    /// There must be a cell.
    pub fn new(cells: Vec<Pair<Arc<Traced>>>, edited: Pair<Edited>, examples: Arc<ExampleValues>) -> Self {
        let baseline = cells[0].base.detailed();
        let read = baseline.trace.logs().flat_map(|log| &log.reads).map(|read| FieldPath::clone(&read.path));
        let known = read.chain(examples.described.iter().cloned()).collect();
        let values = |side: &Arc<Traced>| {
            side.request.chart().map(|chart| chart.values(&side.request.input.values)).unwrap_or_default()
        };
        let starts = cells.into_iter().map(|traced| Start { values: traced.map(values), traced }).collect();
        Self {
            starts,
            edited,
            surveys: Arc::default(),
            examples,
            documented: ExampleValues::default(),
            known,
            upgrades: false,
            only_wires: false,
            is_blind: false,
            budget: Budget::default(),
        }
    }

    /// What the baseline reads under any values.
    pub fn baseline(&self) -> Arc<Survey> {
        let base = &self.starts[0].traced.base;
        self.surveys.of(base.request.chart().expect("only charts are traced"), &base.program)
    }

    /// `given` is what the input sets.
    pub fn subject<'a>(
        &'a self,
        input: &Input,
        given: &'a Value,
        path: &'a FieldPath,
        facts: &'a Facts,
    ) -> Subject<'a> {
        let Start { values, traced } = &self.starts[input.start];
        // Inside what we made up, that is all there is to go by.
        let made_up = path.get(given).filter(|_| !input.sets(path));
        let default = path.get(&values.base).or(path.get(&values.head)).or(made_up).unwrap_or(&Value::Null);
        let chart_default =
            traced.base.request.chart().and_then(|chart| path.get(chart.defaults())).unwrap_or(default);
        let is_undeclared = path.get(&values.base).is_none() && !self.known.contains(path);
        let documented = self.documented.at(path).iter().filter(|_| is_undeclared);
        let new_default = path.get(&values.head).filter(|own| *own != default);
        let offered = self.examples.at(path).iter().chain(documented).chain(new_default).collect();
        Subject {
            path,
            current: path.get(given).unwrap_or(default),
            default,
            chart_default,
            facts,
            offered,
            is_changed: true,
        }
    }

    /// The settings for a value, each with whether it is new. `is_old` is for a value that was seen to be read.
    pub fn settings(&self, input: &Input, subject: &Subject, is_old: bool) -> Vec<Setting> {
        let (path, mut all) = (subject.path, subject.settings());
        let is_new = !is_old && !all.is_empty() && self.is_new(input, path);
        for one in &mut all {
            one.is_new = is_new || one.value.as_str().is_some_and(|word| self.is_new_word(subject, word));
            // A placeholder is not meant to be copied, and a mount is valid only beside its volume.
            if is_new
                && self.documented.at(path).contains(&one.value)
                && !regex!(r"<|\.\.\.|mountPath").is_match(&one.value.to_string())
            {
                one.plausibility = Plausibility::Usual;
            }
        }
        all.retain(|one| !one.value.is_null() || path.get(&self.starts[input.start].values.base).is_some());
        // Nobody has emptied what is new.
        all.retain(|one| !is_new || is_set(&one.value) || one.value.is_boolean());
        all
    }

    /// Whether the baseline neither declares nor reads it.
    pub fn is_new(&self, input: &Input, path: &FieldPath) -> bool {
        let values = &self.starts[input.start].values;
        // A key that the baseline computes is hardly the one that the head has just declared.
        let is_declared_by_head = path.get(&values.head).is_some();
        path.get(&values.base).is_none()
            && !self.known.contains(path)
            && !self.baseline().names(path, is_declared_by_head)
    }

    /// Whether the head adds it to the words that the baseline knows for the value.
    fn is_new_word(&self, subject: &Subject, word: &str) -> bool {
        let is_usual =
            subject.default == word || self.examples.at(subject.path).iter().any(|own| own == word);
        subject.facts.choices().any(|own| own == word) && !is_usual && {
            let baseline = self.baseline();
            let old = Vec::from_iter(baseline.words_for(subject.path));
            !old.is_empty() && !old.contains(&word)
        }
    }

    /// The values file that the input adds to its cell.
    pub fn values(&self, input: &Input) -> Value {
        let cell = &self.starts[input.start].values;
        file_with(input.settings.iter().map(|one| (&one.path, &one.value)), &[&cell.base, &cell.head])
    }

    pub fn requests(&self, input: &Input) -> Pair<Request> {
        self.starts[input.start].traced.map(|traced| self.request(input, &traced.request))
    }

    fn request(&self, input: &Input, cell: &Request) -> Request {
        let (own, mut values) = (&*cell.input.release, cell.input.values.clone());
        if !input.settings.is_empty() {
            values.push_file(Arc::new(ValuesFile::of_tree("witness.yaml", self.values(input))));
        }
        let release = Release {
            api_versions: [&own.api_versions[..], &input.apis].concat(),
            name: input.release.as_ref().unwrap_or(&own.name).clone(),
            namespace: input.namespace.as_ref().unwrap_or(&own.namespace).clone(),
            ..own.clone()
        };
        let request = cell.with(&Arc::new(release), values);
        let phase = if input.is_upgrade { Phase::Upgrade } else { Phase::Install };
        Request { version: input.kube_version().unwrap_or(request.version), phase, ..request }
    }

    pub fn run(&self, input: &Input, scope: Scope, detailed: bool) -> Pair<Traced> {
        Pair { base: self.run_base(input, scope, detailed), head: self.run_head(input, scope, detailed) }
    }

    pub fn run_base(&self, input: &Input, scope: Scope, detailed: bool) -> Traced {
        self.run_from(&self.starts[input.start].traced.base, input, scope, detailed)
    }

    pub fn run_head(&self, input: &Input, scope: Scope, detailed: bool) -> Traced {
        self.run_from(&self.starts[input.start].traced.head, input, scope, detailed)
    }

    fn run_from(&self, cell: &Traced, input: &Input, scope: Scope, detailed: bool) -> Traced {
        let wanted = |file| is_in_scope(scope, cell, file);
        let only = scope.and(Some(&wanted as &dyn Fn(u32) -> bool));
        let request = Some(self.request(input, &cell.request));
        cell.varied(Varied { request, only, detailed, ..Varied::default() })
    }
}
