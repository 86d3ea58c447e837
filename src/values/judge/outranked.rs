//! Finds a new general value that a component never heeds, since its own default comes first.

use serde_json::{Value, json};

use super::Judge;
use crate::manifest::{FieldPath, each_node, is_set};
use crate::model::{Finding, Rule};
use crate::support::some_of;
use crate::values::catalog::field::is_general;
use crate::values::search::input::{Input, Setting};

/// Contents by which a value is known wherever it lands.
const MARK: u32 = 7919;

pub fn find(judge: &Judge) -> Vec<Finding> {
    let values = &judge.starts[0].values;
    let mut declared = Vec::new();
    each_node(&values.head, |path, value| {
        declared.extend((path.is_of_keys() && !path.0.is_empty()).then(|| (path.clone(), value)))
    });
    let mut room = judge.budget.rivals.take(0..);
    let mut findings = Vec::new();
    for (general, _) in
        declared.iter().filter(|(path, value)| path.get(&values.base).is_none() && !value.is_boolean())
    {
        let is_rival = |(path, default): &&(FieldPath, &Value)| {
            let is_below = is_general(general) && !is_general(path)
                || path.0.len() > general.0.len() && path.starts_with(&general.parent());
            path.last_key() == general.last_key() && is_below && !path.starts_with(general) && is_set(default)
        };
        let rivals = declared.iter().filter(is_rival).take_while(|_| room.next().is_some());
        let winners = Vec::from_iter(
            rivals
                .filter(|(rival, default)| outranks(judge, rival, default, general))
                .map(|(rival, _)| rival.to_string()),
        );
        if !winners.is_empty() && judge.is_new(&Input::default(), general) {
            let message = format!(
                "{general} is new, but has no effect where the default of {} comes first; empty that default, or merge the two",
                some_of(&winners, 3)
            );
            findings
                .push(Finding { value: Some(general.to_string()), ..Finding::new(Rule::DeadValue, message) });
        }
    }
    findings
}

/// Whether the general value gets further once the rival is taken away.
fn outranks(judge: &Judge, rival: &FieldPath, default: &Value, general: &FieldPath) -> bool {
    let word = format!("a{MARK}");
    let contents = match default {
        Value::Number(_) => MARK.into(),
        Value::Object(_) => json!({word: "a"}),
        Value::Array(items) if items[0].is_object() => json!([{"name": word, "key": word}]),
        Value::Array(_) => json!([word]),
        _ => word.into(),
    };
    let landings = |input: &Input| {
        let trace = judge.run_head(input, None, false).trace;
        let count =
            trace.templates.iter().map(|one| one.text.matches(&MARK.to_string()).count()).sum::<usize>();
        trace.stop.is_none().then_some(count)
    };
    let input = Input::default().with(Setting::usual(general.clone(), contents));
    landings(&input)
        .is_some_and(|count| Some(count) < landings(&input.with(Setting::usual(rival.clone(), Value::Null))))
}
