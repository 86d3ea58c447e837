//! Finds values that worked, and that the head's values schema refuses.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Judge;
use super::observation::refusal;
use super::switches::switched_on;
use crate::manifest::{FieldPath, Lenient, values};
use crate::sources::Chart;
use crate::support::Pair;
use crate::values::catalog::schema::{each_part, expand};
use crate::values::search::facts::Facts;
use crate::values::search::input::{Input, Plausibility, Setting};
use crate::values::search::key::Key;

/// These say nothing about what is allowed, or are about the values below.
const NO_RULES: [&str; 11] = [
    "title",
    "description",
    "default",
    "examples",
    "$comment",
    "$schema",
    "$id",
    "$ref",
    "$defs",
    "definitions",
    "properties",
];
/// With one of these, a schema may well take better contents than those that we make up.
const ABOUT_CONTENTS: [&str; 7] = ["enum", "const", "pattern", "format", "minimum", "minLength", "required"];

/// What makes us believe that users have a setting.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ground {
    /// The repository shows it, Kubernetes has such a field, or the head allows nothing at all there.
    Known,
    /// It takes the place of a number in a field of Kubernetes', if the server accepts it there.
    InPlaceOfANumber,
}

/// Each value's rules, as text.
fn rules(chart: &Chart) -> BTreeMap<Vec<String>, BTreeSet<(String, String)>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    each_part(chart, &mut |path, node| {
        let own = node.entries().filter(|(keyword, _)| !NO_RULES.contains(&keyword.as_str()));
        all.entry(path.to_vec())
            .or_default()
            .extend(own.map(|(keyword, rule)| (keyword.clone(), rule.to_string())));
        true
    });
    all
}

pub fn have_other_schemas(charts: Pair<&Chart>) -> bool {
    let texts = charts.map(|chart| {
        Vec::from_iter(chart.parts.iter().filter_map(|part| part.files.get("values.schema.json")))
    });
    texts.base != texts.head
}

/// The witnesses, each with its key.
pub fn propose(judge: &Judge, charts: Pair<&Chart>) -> Vec<(Input, Key)> {
    let cell = &judge.starts[0].values;
    let is_refused = |chart: &Chart, all: &Value, setting: &Setting| {
        let mut with = all.clone();
        values::overlay(&mut with, &values::file_with([(&setting.path, &setting.value)], &[all]));
        chart
            .refused(&with)
            .iter()
            .any(|path| path.starts_with(&setting.path) || setting.path.starts_with(path))
            && chart.refused(&with).len() > chart.refused(all).len()
    };
    let mut candidates = candidates(judge, charts, &|setting| is_refused(charts.head, &cell.head, setting));
    candidates.retain(|(_, setting)| {
        !is_refused(charts.base, &cell.base, setting) && (!judge.only_wires || setting.mark.is_some())
    });
    candidates.sort_by_key(|(ground, _)| *ground);
    let optional = LazyCell::new(|| switched_on(judge, Input::default(), &|_| true));
    let mut found: Vec<(Input, Key)> = Vec::new();
    for (ground, setting) in judge.budget.schema_trials.of(candidates) {
        let field = Vec::from_iter(setting.path.keys().into_iter().map(str::to_owned));
        let worked = |rest: &Input| worked(judge, rest, &setting, ground);
        if found.iter().any(|(_, key)| key.field == field)
            || !judge.budget.schema_witnesses.allows(found.len())
        {
            continue;
        }
        let rest = Some(Input::default()).filter(worked).or_else(|| Some(optional.clone()).filter(worked));
        let Some(input) = rest.map(|rest| judge.in_plain_words(&rest.least(worked).with(setting.clone())))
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
        settings.retain(|one| !one.is_new && one.plausibility > Plausibility::Odd);
        let own_rules = rules.head.get(&Vec::from_iter(path.keys().into_iter().map(str::to_owned)));
        let is_particular =
            own_rules.into_iter().flatten().any(|(keyword, _)| ABOUT_CONTENTS.contains(&keyword.as_str()));
        let of_any_type = [
            true.into(),
            2.into(),
            "a".into(),
            serde_json::json!({"a": "a"}),
            serde_json::json!(["a"]),
            serde_json::json!([{}]),
        ];
        let allows_nothing = !is_particular
            && of_any_type.into_iter().all(|value| is_refused(&Setting::usual(path.clone(), value)));
        settings.retain(|one| allows_nothing || one.plausibility == Plausibility::Usual);
        settings
            .extend(judge.examples.at(path).iter().map(|value| Setting::usual(path.clone(), value.clone())));
        settings.extend(tested.iter().filter(|one| one.path == *path).cloned());
        all.extend(settings.into_iter().map(|setting| (Ground::Known, setting)));
        if path.get(cell).is_some_and(Value::is_number) {
            let others = ["25%".into(), 0.into()].map(|value| Setting::usual(path.clone(), value));
            all.extend(others.map(|setting| (Ground::InPlaceOfANumber, setting)));
        }
    }
    all.dedup();
    all.retain(|(_, setting)| is_refused(setting));
    all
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
        let is_in_place = one.edit.before.as_ref().is_some_and(Value::is_number)
            && one.edit.after.as_ref() == Some(&setting.value);
        ground == Ground::Known || is_in_place && one.resource().is_built_in()
    });
    shows && judge.is_sound(&input, &renders.head)
}
