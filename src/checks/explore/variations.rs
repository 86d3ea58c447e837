//! Reads an input's traces for what could be varied next, and how far each is from the change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;
use serde_json::Value;

use super::aim::Aim;
use super::bench::{Bench, Scope};
use super::contents::{Facts, SECOND, Subject};
use super::goals::short_name;
use super::input::{Input, Setting};
use crate::manifest::{BUILT_IN, FieldPath, Step};
use crate::render::Traced;
use crate::support::{Pair, allows};
use crate::template::{Depends, Place, TemplateTrace};

/// As vendors add to their versions. A constraint without `-0` takes it for a prerelease.
const VENDOR_SUFFIX: &str = "eks-7f9249a";
/// Where a template stops, the cause is among this many of the last values that it read.
const LAST_READS: usize = 6;

static PRINTED_KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\s-]*(\w+):\s*(\{\{|$)").expect("a valid pattern"));
static MINOR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:\b1\.|[\s"])([23][0-9])\b"#).expect("a valid pattern"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// It decides a branch that keeps a changed line from running, or it makes the template fail.
    InTheWay,
    /// A changed line reads it, or runs because of it.
    Changed,
    /// What a changed line encloses or calls reads it.
    Near,
    /// It is another of the template's scheduling values.
    Scheduling,
    Far,
}

pub struct Variations<'a> {
    bench: &'a Bench<'a>,
    scope: Scope<'a>,
    /// What the baseline has been seen to read.
    read_before: HashSet<FieldPath>,
    /// Set once a StatefulSet is seen to be replaced: what matters then is whether it can have claims.
    pub seeks_claims: bool,
}

type Notes = BTreeMap<FieldPath, (Distance, Facts)>;

impl<'a> Variations<'a> {
    pub fn new(bench: &'a Bench<'a>, scope: Scope<'a>) -> Self {
        Self { bench, scope, read_before: HashSet::default(), seeks_claims: false }
    }

    /// The traces of the templates in the scope.
    pub fn own<'t>(&self, traced: &'t Traced) -> impl Iterator<Item = &'t TemplateTrace> + use<'t, 'a> {
        let scope = self.scope;
        let is_own = move |template: &&TemplateTrace| {
            scope.is_none_or(|target| {
                target.templates.contains(short_name(traced.program.file(template.file)))
            })
        };
        traced.trace.templates.iter().map(AsRef::as_ref).filter(is_own)
    }

    pub fn note_reads(&mut self, baseline: &Traced) {
        let read = baseline.trace.logs().flat_map(|log| &log.reads).map(|read| &read.path);
        for path in read.chain(&baseline.trace.switches) {
            if !self.read_before.contains(&**path) {
                self.read_before.insert(FieldPath::clone(path));
            }
        }
    }

    /// For each value that the detailed traces read, the settings to try. The nearest come first.
    pub fn of(&self, input: &Input, traced: &Pair<Traced>) -> Vec<(Distance, Vec<Setting>)> {
        let mut notes = Notes::new();
        self.note(&mut notes, &traced.base, &self.bench.aims.base, true);
        self.note(&mut notes, &traced.head, &self.bench.aims.head, false);
        self.settings(input, notes)
    }

    /// The same for the values that may have made a side fail.
    pub fn of_failure(&self, input: &Input, traced: &Traced) -> Vec<(Distance, Vec<Setting>)> {
        let mut notes = Notes::new();
        note_failure(&mut notes, traced);
        self.settings(input, notes)
    }

    fn settings(&self, input: &Input, mut notes: Notes) -> Vec<(Distance, Vec<Setting>)> {
        for parent in
            Vec::from_iter(notes.keys().filter_map(|path| Some(FieldPath(path.0.split_last()?.1.to_vec()))))
        {
            notes.entry(parent).and_modify(|(_, facts)| facts.has_parts = true);
        }
        let (given, cell) = (self.bench.values(input), &self.bench.starts[input.start].values);
        let settings = |(path, (distance, facts)): (&FieldPath, &(Distance, Facts))| {
            let default = path.get(&cell.base).or(path.get(&cell.head)).unwrap_or(&Value::Null);
            let is_known = path.get(&cell.base).is_some()
                || self.read_before.contains(path)
                || self.bench.known.contains(path);
            let (current, offered) = (path.get(&given).unwrap_or(default), self.bench.offers.at(path));
            let is_changed = *distance <= Distance::Changed;
            let subject = Subject { path, current, default, facts, offered, is_new: !is_known, is_changed };
            let distance = match (subject.field(), *distance) {
                (Some(_), Distance::Near) => Distance::Changed,
                (Some(_), Distance::Far) => Distance::Scheduling,
                (_, distance) => distance,
            };
            // Later items of a list are handled as the first is, and what we made up whole is left so.
            let is_made_up = input.settings.iter().any(|setting| {
                setting.mark.is_some() && path.starts_with(&setting.path) && *path != setting.path
            });
            let is_later = |step: &Step| matches!(step, Step::Index(1..)) || *step == SECOND.into();
            let is_idle = path.0.is_empty()
                || is_made_up && distance != Distance::InTheWay
                || path.0.iter().any(is_later);
            (distance, if is_idle { Vec::new() } else { subject.settings() })
        };
        let mut all: Vec<_> = notes.iter().map(settings).collect();
        all.sort_by_key(|(distance, _)| *distance);
        all
    }

    fn note(&self, notes: &mut Notes, traced: &Traced, aim: &Aim, is_base: bool) {
        let of_line = |place: &Place| match (aim.goal_lines.contains(place), aim.near_lines.contains(place)) {
            (true, _) => Distance::Changed,
            (_, true) => Distance::Near,
            _ => Distance::Far,
        };
        for TemplateTrace { log, lines, text, .. } in self.own(traced) {
            for read in &log.reads {
                at(notes, &read.path, of_line(&read.place));
            }
            for used in &log.uses {
                let facts = at(notes, &used.path, of_line(&used.place));
                facts.add_use(used.by, &used.literals);
                if is_base {
                    facts.as_the_baseline_has_it();
                }
                let names_a_file = || {
                    traced
                        .program
                        .file(used.place.file)
                        .line(used.place.line)
                        .is_some_and(|line| line.contains("Files"))
                };
                if !aim.file_names.is_empty() && aim.goal_lines.contains(&used.place) && names_a_file() {
                    facts.add_use("key", &aim.file_names);
                }
            }
            for branch in &log.branches {
                let distance = match () {
                    () if aim.way.contains(&(branch.statement, !branch.taken)) => Distance::InTheWay,
                    () if self.seeks_claims
                        && aim.way_to_claims.contains(&(branch.statement, !branch.taken)) =>
                    {
                        Distance::InTheWay
                    }
                    () if aim.way.contains(&(branch.statement, branch.taken))
                        || aim.goals.contains(&branch.statement) =>
                    {
                        Distance::Changed
                    }
                    () if aim.near.contains(&branch.statement) => Distance::Near,
                    () => Distance::Far,
                };
                branch.decided_by.iter().for_each(|path| at(notes, path, distance).is_tested |= is_base);
                if let ([path], false) = (&branch.decided_by[..], branch.taken) {
                    let (file, outline) = traced.program.statement(branch.statement);
                    let below = |count: u32| {
                        outline.lines.first().and_then(|line| traced.program.file(file).line(line + count))
                    };
                    let facts = at(notes, path, distance);
                    facts.printed_under = facts
                        .printed_under
                        .take()
                        .or_else(|| printed_key(below(1)?, below(2).unwrap_or_default()));
                }
            }
            for (line, text) in lines.iter().zip(text.split('\n')) {
                let distance = line.places.iter().map(of_line).min().unwrap_or(Distance::Far);
                for path in &line.values {
                    at(notes, path, distance);
                }
                if let ([path], Some((key, "[]" | "{}" | "null" | "\"\"" | ""))) =
                    (&line.values[..], text.trim().split_once(": "))
                {
                    at(notes, path, distance).printed_under.get_or_insert(key.to_owned());
                }
            }
        }
        let is_switched_off = self.own(traced).next().is_none() && traced.trace.stop.is_none();
        let scope = self.scope.into_iter().flat_map(|target| &target.templates);
        for switch in traced
            .trace
            .switches
            .iter()
            .filter(|_| is_switched_off && scope.clone().any(|name| name.starts_with("charts/")))
        {
            at(notes, switch, Distance::InTheWay).add_use("eq", &["true".into()]);
        }
        note_failure(notes, traced);
    }

    /// The input on other versions, with other APIs, and as an upgrade, as far as the templates ask.
    pub fn of_cluster(&self, input: &Input, traced: &Pair<Traced>) -> Vec<Input> {
        let templates = || self.own(&traced.base).chain(self.own(&traced.head));
        let depends: Depends = templates().map(|template| template.depends).collect();
        let mut all = Vec::from_iter(
            (depends.contains(Depends::PHASE) && !input.is_upgrade)
                .then(|| Input { is_upgrade: true, ..input.clone() }),
        );
        let claimed = &traced.head.program.tracer.dialect.claimed_apis;
        let is_absent = |api: &&String| {
            !traced.any(|side| side.apis.contains(api))
                && !claimed.contains(api)
                && !crate::manifest::built_in::is_own_api(api)
        };
        for api in BTreeSet::from_iter(templates().flat_map(|template| &template.log.apis))
            .into_iter()
            .filter(is_absent)
        {
            all.push(Input { apis: [&input.apis[..], std::slice::from_ref(api)].concat(), ..input.clone() });
        }
        if !depends.contains(Depends::VERSION) || input.version.is_some() {
            return all;
        }
        let mut minors = BTreeSet::new();
        for (side, aim) in [(&traced.base, &self.bench.aims.base), (&traced.head, &self.bench.aims.head)] {
            for one in self.own(side).flat_map(|template| &template.log.ran) {
                let is_near = aim.near.contains(one)
                    || aim.way.contains(&(*one, true))
                    || aim.way.contains(&(*one, false));
                let (file, outline) = side.program.statement(*one);
                // A guard may have its answer from a variable.
                let lines =
                    outline.lines.first().and_then(|line| side.program.file(file).line(*line)).into_iter();
                let lines = lines.filter(|line| {
                    (is_near || line.contains(":="))
                        && ["semver", "KubeVersion", "Minor"].iter().any(|word| line.contains(word))
                });
                let named = lines
                    .flat_map(|line| MINOR.captures_iter(line))
                    .filter_map(|found| found[1].parse::<u64>().ok());
                minors.extend(named.flat_map(|minor| [minor - 1, minor, minor + 1]));
            }
        }
        let own = &traced.head.request.version.full;
        let vendors =
            own.pre.is_empty().then(|| format!("{}.{}.{}-{VENDOR_SUFFIX}", own.major, own.minor, own.patch));
        let others = minors
            .into_iter()
            .filter(|minor| BUILT_IN.contains(minor) && *minor != own.minor)
            .map(|minor| format!("1.{minor}"));
        let is_allowed = |version: &String| {
            let version = crate::support::parse_version(version).unwrap_or(own.clone());
            !traced.any(|side| {
                !allows(side.program.parts[0].metadata["kubeVersion"].as_str().unwrap_or_default(), &version)
            })
        };
        all.extend(
            vendors
                .into_iter()
                .chain(others)
                .filter(is_allowed)
                .map(|version| Input { version: Some(version), ..input.clone() }),
        );
        all
    }
}

/// The key on a line, unless the template spells out what is inside it.
fn printed_key(line: &str, next: &str) -> Option<String> {
    let found = PRINTED_KEY.captures(line)?;
    (!found[2].is_empty() || next.trim_start().starts_with("{{")).then(|| found[1].to_owned())
}

fn at<'n>(notes: &'n mut Notes, path: &FieldPath, distance: Distance) -> &'n mut Facts {
    if !notes.contains_key(path) {
        notes.insert(path.clone(), (distance, Facts::default()));
    }
    let (known, facts) = notes.get_mut(path).expect("it was just added");
    *known = distance.min(*known);
    facts
}

fn note_failure(notes: &mut Notes, traced: &Traced) {
    if let Some(TemplateTrace { log, .. }) =
        traced.trace.templates.last().filter(|_| traced.trace.stop.is_some()).map(AsRef::as_ref)
    {
        let deciders = log.branches.iter().rev().take(2).flat_map(|branch| &branch.decided_by);
        let last = log.reads.iter().rev().take(LAST_READS).map(|read| &read.path).chain(deciders);
        last.for_each(|path| at(notes, path, Distance::InTheWay).is_tested = true);
        log.uses
            .iter()
            .rev()
            .take(LAST_READS * 2)
            .for_each(|used| at(notes, &used.path, Distance::Far).add_use(used.by, &used.literals));
    }
}
