//! Finds values that worked, and that the head's values schema refuses.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Judge;
use super::observation::refusal;
use super::switches::switched_on;
use crate::checks::choices_beside;
use crate::manifest::{FieldPath, Lenient, is_string_map, values};
use crate::model::Class;
use crate::sources::Chart;
use crate::support::Pair;
use crate::values::catalog::schema::{each_part, expand};
use crate::values::search::facts::Facts;
use crate::values::search::input::{Input, Plausibility, Setting};
use crate::values::search::key::Key;

/// These say nothing about what is allowed, or are about the values below.
const NO_RULES: &str =
    "title description default examples $comment $schema $id $ref $defs definitions properties";
/// With one of these, a schema may well take better contents than those that we make up.
const ABOUT_CONTENTS: [&str; 7] = ["enum", "const", "pattern", "format", "min", "exclusiveMin", "required"];

/// What makes us believe that users have a setting.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    /// The repository shows it, Kubernetes has such a field, or the head allows nothing at all there.
    Known,
    /// It lands in a field of Kubernetes', and the server accepts it there.
    TakenByTheServer,
}

/// Each value's rules.
fn rules(chart: &Chart) -> BTreeMap<Vec<String>, Vec<(String, Value)>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    each_part(chart, &mut |path, node| {
        let own = node.entries().filter(|(keyword, _)| !NO_RULES.split(' ').any(|own| own == *keyword));
        all.entry(path.to_vec())
            .or_default()
            .extend(own.map(|(keyword, rule)| (keyword.clone(), rule.clone())));
        true
    });
    all
}

/// The witnesses, each with its key.
pub fn propose(judge: &Judge, charts: Pair<&Chart>) -> Vec<(Input, Key)> {
    let cell = &judge.starts[0].values;
    let old = Pair { base: charts.base.refused(&cell.base), head: charts.head.refused(&cell.head) };
    let is_refused = |chart: &Chart, all: &Value, old: &[FieldPath], setting: &Setting| {
        let mut with = all.clone();
        values::overlay(&mut with, &values::file_with([(&setting.path, &setting.value)], &[all]));
        chart.refused(&with).iter().any(|path| !old.contains(path))
    };
    let mut candidates =
        candidates(judge, charts, &|setting| is_refused(charts.head, &cell.head, &old.head, setting));
    candidates.retain(|(_, setting)| {
        !is_refused(charts.base, &cell.base, &old.base, setting)
            && (!judge.only_wires || setting.mark.is_some())
    });
    candidates.sort_by_key(|(ground, _)| *ground);
    let optional = LazyCell::new(|| switched_on(judge, Input::default(), &|_| true));
    let mut found: Vec<(Input, Key)> = Vec::new();
    for (ground, setting) in judge.budget.schema_trials.take(candidates) {
        let field = Vec::from_iter(setting.path.keys().into_iter().map(str::to_owned));
        let worked = |rest: &Input| worked(judge, rest, &setting, ground);
        if found.iter().any(|(_, key)| key.field == field)
            || !judge.budget.schema_witnesses.allows(found.len())
        {
            continue;
        }
        let rest = Some(Input::default()).filter(worked).or_else(|| Some(optional.clone()).filter(worked));
        let Some(input) =
            rest.map(|rest| judge.in_plain_words(&rest.minimized(worked).with(setting.clone())))
        else {
            continue;
        };
        let key = Key { field, ..refusal(&input, "", "").key };
        found.push((input, key));
    }
    found
}

/// The settings that the head refuses, among those for the values whose rules have changed.
fn candidates(
    judge: &Judge,
    charts: Pair<&Chart>,
    is_refused: &dyn Fn(&Setting) -> bool,
) -> Vec<(Ground, Setting)> {
    let (rules, cell) = (charts.map(|chart| rules(chart)), &judge.starts[0].values.base);
    let changed = rules
        .base
        .keys()
        .chain(rules.head.keys())
        .filter(|path| rules.base.get(*path) != rules.head.get(*path));
    let mut paths = BTreeSet::from_iter(changed.flat_map(|pattern| expand(pattern, cell)).map(FieldPath::of));
    // A map may no longer allow the keys that it does not list.
    for map in paths.clone() {
        paths.extend(judge.baseline().keys_in(&map).into_iter().map(|key| map.join(key)));
    }
    let tested = Vec::from_iter(judge.examples.tests.iter().flat_map(|test| judge.of_test(test).settings));
    let mut all = Vec::new();
    for path in paths.iter().filter(|path| !path.0.is_empty()) {
        let words = Vec::from_iter(judge.baseline().words_for(path).map(str::to_owned));
        let mut facts = Facts { has_parts: !judge.baseline().keys_in(path).is_empty(), ..Facts::default() };
        facts.add_use("eq", &words, true);
        let mut settings = judge.settings_for(path, &facts);
        settings.retain(|one| !one.is_new);
        let own = rules
            .head
            .get(&Vec::from_iter(path.keys().into_iter().map(str::to_owned)))
            .map_or(&[][..], Vec::as_slice);
        let is_particular =
            own.iter().any(|(keyword, _)| ABOUT_CONTENTS.iter().any(|start| keyword.starts_with(start)));
        let usual = |value: &Value| Setting::usual(path.clone(), value.clone());
        let of_any_type = json!([true, 2, "a", {"a": "a"}, ["a"], [{}]]);
        let allows_nothing =
            !is_particular && of_any_type.items().iter().all(|value| is_refused(&usual(value)));
        let is_known = |one: &Setting| {
            one.plausibility == Plausibility::Usual || allows_nothing && one.plausibility > Plausibility::Odd
        };
        let (mut known, mut others): (Vec<_>, Vec<_>) = settings.into_iter().partition(is_known);
        known.extend(judge.examples.at(path).iter().map(usual));
        known.extend(tested.iter().filter(|one| one.path == *path && is_known(one)).cloned());
        others.retain(|one| one.mark.is_some() && !one.value.to_string().contains("{{"));
        others.extend(in_place_of(path.get(cell).unwrap_or(&Value::Null), own).iter().map(usual));
        let known = known.into_iter().map(|one| (Ground::Known, one));
        for one in known.chain(others.into_iter().map(|one| (Ground::TakenByTheServer, one))) {
            all.extend((!all.contains(&one) && is_refused(&one.1)).then_some(one));
        }
    }
    all
}

/// What a field of Kubernetes' may take that takes `default`, and what lies just outside the bounds among `rules`.
fn in_place_of(default: &Value, rules: &[(String, Value)]) -> Vec<Value> {
    let bounds = rules.iter().filter_map(|(_, rule)| rule.as_i64());
    let beside = bounds
        .flat_map(|bound| [bound.saturating_add(1), bound, bound.saturating_sub(1).max(0)])
        .map(Value::from);
    let numbers =
        ["25%".into(), "http".into(), 0.into()].into_iter().chain(beside).filter(|_| default.is_number());
    numbers.chain(choices_beside(default.text()).map(Value::from)).collect()
}

/// Whether the setting has an effect on the baseline, which is then valid. One that the head no longer reads is left
/// to the rule for ignored values.
fn worked(judge: &Judge, rest: &Input, setting: &Setting, ground: Ground) -> bool {
    let input = rest.with(setting.clone());
    let (without, with) = (judge.run(rest, None, false), judge.run(&input, None, false));
    if with.base.trace.stop.is_some() || with.head.trace.digest() == without.head.trace.digest() {
        return false;
    }
    let renders = judge.differing_renders(&Pair { base: without.base, head: with.base }, None);
    let differences = judge.differences(&input, Pair { base: &renders.base, head: &renders.head });
    let shows = differences.iter().any(|one| {
        let is_free_text = |key: &&str| is_string_map(key) || ["env", "args", "command"].contains(key);
        let is_in_place = one.edit.after.as_ref() == Some(&setting.value)
            && !one.resource().is("ConfigMap")
            && !one.resource().is("Secret")
            && !one.edit.path.keys().iter().any(is_free_text);
        ground == Ground::Known
            || one.resource().is_built_in()
                && (is_in_place || one.class == Class::Scheduling && setting.mark.is_some())
    });
    shows && judge.is_sound(&input, &renders.head)
}
