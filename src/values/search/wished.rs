//! Contents that undo what the functions do to a value, to the release's name or to the version.

use regex::regex;
use serde_json::{Value, json};

use super::facts::Facts;
use super::input::Plausibility::{GuessedShape, MadeUpWord, Usual};
use super::input::{Contents, WORD};
use crate::manifest::{BUILT_IN, Lenient};
use crate::proof::Knob;
use crate::template::Wish;
use crate::values::budget::LONGEST_LIST;

const LONGEST_WORD: usize = 253;
const LONGEST_RELEASE: usize = 53;

/// Contents that take a comparison the other way. `usual` is a value of the right type, or null.
pub fn compared(facts: &Facts, usual: &Value) -> Vec<Contents> {
    let is_measured =
        usual.is_array() || usual.is_object() || facts.is_given_to(&["len"]) && !usual.is_string();
    let of_number = |number: i64, beside: &[i64]| {
        let all = beside.iter().map(|step| number.saturating_add(*step)).filter(|number| *number >= 0);
        let sized = |size| (1..=LONGEST_LIST).contains(&size).then(|| (of_size(usual, size), GuessedShape));
        Vec::from_iter(
            all.filter_map(|number| if is_measured { sized(number) } else { Some((number.into(), Usual)) }),
        )
    };
    let of_wish = |wish: &Wish| match wish {
        _ if usual.is_boolean() => Vec::new(),
        Wish::Bound(number) if !usual.is_string() => of_number(*number, &[1, -1, 0]),
        Wish::Choice(word) => match (word.parse::<i64>(), word.parse::<bool>()) {
            (Ok(number), _) if !usual.is_string() => of_number(number, &[0]),
            (_, Ok(flag)) if !usual.is_string() => vec![(flag.into(), Usual)],
            _ if usual.is_array() => vec![(json!([word]), GuessedShape)],
            _ if usual.is_object() => Vec::new(),
            _ => vec![(word.as_str().into(), Usual)],
        },
        _ => Vec::new(),
    };
    facts.wishes.iter().flat_map(of_wish).collect()
}

/// Contents that show what the other functions do. `word` is what they are made of.
pub fn transformed(facts: &Facts, usual: &Value, word: &str) -> Vec<Contents> {
    let first = usual.get(0).cloned().unwrap_or(word.into());
    let of_wish = |wish: &Wish| match (wish, usual) {
        (Wish::Member(key), Value::Object(_)) => vec![json!({key: word})],
        (Wish::Member(item), Value::Array(_) | Value::Null) => vec![json!([item]), json!([first, item])],
        (Wish::Repeat, Value::Array(_) | Value::Null) => vec![json!([first, first])],
        _ => Vec::new(),
    };
    let mut all = Vec::from_iter(facts.wishes.iter().flat_map(of_wish).map(|value| (value, GuessedShape)));
    if usual.is_string() || usual.is_null() {
        let likelihood = |own: &String| {
            if facts.wishes.contains(&Wish::Word(own.clone())) { MadeUpWord } else { GuessedShape }
        };
        all.extend(
            words(facts, word, LONGEST_WORD)
                .into_iter()
                .map(|word| (word.as_str().into(), likelihood(&word))),
        );
    }
    all
}

/// The words that are wished for; then each that the chart knows, and `plain`, as the other wishes change it.
fn words(facts: &Facts, plain: &str, longest: usize) -> Vec<String> {
    let wished = facts
        .wishes
        .iter()
        .filter_map(|wish| if let Wish::Word(word) = wish { Some(word.clone()) } else { None });
    let changed = facts.choices().chain([plain]).flat_map(|word| {
        facts.wishes.iter().filter_map(move |wish| match wish {
            Wish::Capital => {
                Some(word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect())
            }
            Wish::Between(before, after) => Some(format!("{before}{word}{after}")),
            Wish::Longer(length) => Some(format!("{word:a<0$}", length.saturating_add(1).min(longest))),
            _ => None,
        })
    });
    let (mut wished, changed) = (Vec::from_iter(wished), Vec::from_iter(changed));
    // A test for a part of a word has many near misses, which must not crowd the rest out.
    let late = wished.split_off(wished.len().min(4));
    [wished, changed, late].concat()
}

/// A list or a map like `usual`, whose entries differ from each other.
fn of_size(usual: &Value, size: i64) -> Value {
    let numbered = |number: i64| {
        let mut item = usual.get(0).cloned().unwrap_or(WORD.into());
        let own = if item.is_object() {
            item.as_object_mut().and_then(|map| map.values_mut().rfind(|one| one.is_string()))
        } else {
            Some(&mut item)
        };
        own.into_iter().for_each(|own| *own = format!("{}{number}", own.printed()).into());
        item
    };
    if usual.is_object() {
        Value::from_iter((1..=size).map(|number| (format!("item{number}"), "a")))
    } else {
        Value::from_iter((1..=size).map(numbered))
    }
}

/// Contents for a knob that is no value. `release` is the cell's name for it.
pub fn of_release(knob: &Knob, facts: &Facts, release: &str) -> Vec<Value> {
    match knob {
        Knob::Release | Knob::Namespace => {
            let all = facts
                .choices()
                .map(str::to_owned)
                .chain(words(facts, release, LONGEST_RELEASE))
                .chain([WORD.into()]);
            all.filter(|word| regex!("^[a-z]([a-z0-9-]{0,51}[a-z0-9])?$").is_match(word))
                .map(Value::from)
                .collect()
        }
        Knob::Version => versions(facts).map(Value::from).collect(),
        _ => vec![true.into()],
    }
}

/// Those with built-in schemas: as they are named, or with a vendor's suffix, which a constraint without `-0` takes
/// for a prerelease.
fn versions(facts: &Facts) -> impl Iterator<Item = String> {
    let with_suffix =
        |suffix: &str| format!("1.{}.0-{}.1", BUILT_IN.end(), suffix.trim_matches(['-', '.', '+']));
    let around = |minor: i64| [0, -1, 1].map(|step| format!("1.{}.0", minor.saturating_add(step))).into();
    let of_wish = move |wish: &Wish| match wish {
        Wish::Bound(minor) => around(*minor),
        Wish::Choice(word) => word.parse().map(around).unwrap_or_default(),
        Wish::Word(word) if word.trim_start_matches('v').starts_with("1.") => {
            vec![word.trim_start_matches('v').into()]
        }
        Wish::Word(word) => vec![with_suffix(word)],
        _ => Vec::new(),
    };
    let is_known =
        |version: &String| version.parse::<semver::Version>().is_ok_and(|own| BUILT_IN.contains(&own.minor));
    let all = facts.wishes.iter().flat_map(of_wish).chain([with_suffix("vendor")]).filter(is_known);
    all.map(|version| version.trim_end_matches(".0").to_owned())
}
