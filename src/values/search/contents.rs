//! What to give one value, going by its name, its default and what the templates do with it.

use std::mem::discriminant;

use serde_json::{Value, json};

use super::facts::Facts;
use super::input::Plausibility::{GuessedShape, MadeUpWord, Odd, Usual};
use super::input::{Plausibility, Setting};
use crate::manifest::{FieldPath, Lenient, Step, emit, is_set};
use crate::values::budget::{EXAMPLES_TRIED, LONGEST_LIST};
use crate::values::catalog::field::{is_name, is_standard_key, named_by, squashed};
use crate::values::catalog::samples::{self, TEMPLATE_TEXT, ZONE};

/// The key of the later entry in a map that we make up.
pub const SECOND: &str = "second";

/// Contents, with how likely it is that users write them.
type Contents = (Value, Plausibility);

/// A value to choose contents for.
pub struct Subject<'a> {
    pub path: &'a FieldPath,
    /// What it is now, and in the cell.
    pub current: &'a Value,
    pub default: &'a Value,
    /// The chart's own, which the cell may override.
    pub chart_default: &'a Value,
    pub facts: &'a Facts,
    pub offered: &'a [Value],
    pub is_new: bool,
    /// Whether a changed line reads it, or it decides whether one runs.
    pub is_changed: bool,
}

impl Subject<'_> {
    /// The scheduling field that it seems to feed.
    pub fn field(&self) -> Option<&'static str> {
        let named = named_by(self.path.last_key())
            .filter(|_| self.path.0.last().is_some_and(|step| *step == self.path.last_key().into()));
        let is_named = named.is_some();
        let (field, _) = named
            .or_else(|| named_by(self.facts.printed_under.as_ref()?).filter(|_| !self.facts.has_parts))?;
        let fits = match self.default {
            Value::Bool(_) | Value::Number(_) => false,
            // A word there names a preset.
            Value::String(text) => {
                is_name(field) || text.contains(':') || text.is_empty() && self.facts.literals.is_empty()
            }
            Value::Object(_) => {
                !is_name(field) && self.default.entries().all(|(key, _)| is_standard_key(field, key))
            }
            Value::Array(_) => is_list(field) || is_named && !is_name(field),
            Value::Null => self.facts.literals.is_empty(),
        };
        fits.then_some(field)
    }

    /// The most telling come first.
    pub fn settings(&self) -> Vec<Setting> {
        let field = self.field();
        let mark = field.map(|_| self.mark());
        let own = match field.zip(mark.as_ref()) {
            Some((field, mark)) => self.scheduling(field, mark),
            None => {
                // A loop's key has the origin of its entry, so a test of the key looks like one of the value.
                let literals = self.facts.literals.iter().filter(|literal| {
                    literal.trim_end_matches(|one: char| !one.is_alphanumeric()) != self.path.last_key()
                });
                let compared = literals.flat_map(|literal| self.compared_with(literal));
                compared.chain(self.by_type()).collect()
            }
        };
        let setting = |(value, plausibility): Contents| {
            let mark = mark.clone().filter(|mark| value.to_string().contains(mark));
            let is_new = self.is_new || self.is_new_word(&value);
            Setting { path: self.path.clone(), is_new, value, plausibility, mark }
        };
        let mut all: Vec<Setting> = Vec::new();
        for one in own.into_iter().chain(self.emptied(field)).chain(self.left_alone()).map(setting) {
            if one.value != *self.current && !all.iter().any(|known| known.value == one.value) {
                all.push(one);
            }
        }
        all
    }

    /// What users have who do not set it as the cell does. A map cannot be taken back.
    fn left_alone(&self) -> Option<Contents> {
        let is_set_by_cell = self.chart_default != self.default && !self.default.is_object();
        (self.is_changed && is_set_by_cell && !self.is_new && self.path.is_of_keys())
            .then(|| (self.chart_default.clone(), MadeUpWord))
    }

    /// Whether the head adds it to the words that the baseline knows for the value.
    fn is_new_word(&self, value: &Value) -> bool {
        let Facts { literals, old_literals, .. } = self.facts;
        value.as_str().is_some_and(|word| literals.contains(word) && !old_literals.contains(word))
            && old_literals.iter().any(|word| !word.is_empty())
            && value != self.default
            && !self.offered.contains(value)
    }

    /// A label value that says where it was set.
    fn mark(&self) -> String {
        let whole = self.path.keys().iter().map(|key| squashed(key)).collect::<Vec<_>>().join("-");
        format!("for-{}", whole[whole.len().saturating_sub(40)..].trim_matches('-'))
    }

    fn scheduling(&self, field: &str, mark: &str) -> Vec<Contents> {
        let with = |word: &str| samples::scheduling(field, mark, word).swap_remove(0);
        let usual = samples::scheduling(field, mark, "a").into_iter();
        let mut all = Vec::from_iter(usual.map(|value| (value, Usual)));
        all.insert(1, (with(TEMPLATE_TEXT), Odd));
        if is_name(field) {
            return all;
        }
        all.push((with("true"), Usual));
        if field == "nodeSelector" {
            // Labels that the chart sets too show which of the two wins.
            let mut clashing =
                json!({"kubernetes.io/os": "windows", "kubernetes.io/arch": "arm64", mark: "a"});
            self.default.entries().for_each(|(key, _)| clashing[key] = mark.into());
            all.push((clashing, Usual));
        }
        let as_text = |value: Value| Value::from(emit::to_yaml(&value));
        if self.default.is_string() {
            all.iter_mut().for_each(|(_, plausibility)| *plausibility = Odd);
            all.splice(0..0, [(as_text(with("a")), Usual), (as_text(with(TEMPLATE_TEXT)), Odd)]);
        } else {
            let is_allowed_for = self.facts.is_type_tested() || self.facts.is_given_to(&["tpl"]);
            let plausibility = if self.facts.takes_text { Usual } else { Odd };
            all.insert(if is_allowed_for { 1 } else { all.len() }, (as_text(with("a")), plausibility));
        }
        if self.facts.has_parts && self.default.is_null() {
            all.iter_mut().for_each(|(_, plausibility)| *plausibility = GuessedShape.min(*plausibility));
        }
        all
    }

    /// Contents that take a comparison with the literal the other way.
    fn compared_with(&self, literal: &str) -> Vec<Contents> {
        let Self { default, facts, .. } = self;
        if facts.is_given_to(&["semverCompare"]) {
            let from_digit = literal.chars().skip_while(|c| !c.is_ascii_digit());
            let version: String = from_digit.take_while(|c| c.is_ascii_digit() || *c == '.').collect();
            return [&*version, "0.0.1", "99.0.0"].map(|version| (Value::from(version), MadeUpWord)).into();
        }
        let is_no_word = literal.is_empty() || literal.contains("{{") || literal == "<nil>";
        match (literal.parse::<i64>(), literal.parse::<bool>()) {
            (Ok(size @ 1..=LONGEST_LIST), _) if facts.is_given_to(&["len"]) && !default.is_string() => {
                vec![(self.of_size(size + 1), GuessedShape), (self.of_size(size), GuessedShape)]
            }
            (Ok(number), _) if !default.is_string() && !default.is_array() && !default.is_object() => {
                let is_ordered = facts.is_given_to(&["lt", "le", "gt", "ge"]);
                let beside = [number.checked_add(1), number.checked_sub(1)].into_iter().flatten();
                let beside = beside.filter(|other| is_ordered && *other >= 0);
                beside.chain([number]).map(|number| (number.into(), Usual)).collect()
            }
            (_, Ok(flag)) if !default.is_string() => vec![(flag.into(), Usual)],
            _ if default.is_array() => vec![(json!([literal]), GuessedShape)],
            _ if is_no_word || default.is_object() || default.is_boolean() => Vec::new(),
            _ if facts.is_given_to(&["eq", "ne", "has"]) => vec![(literal.into(), Usual)],
            _ => vec![(literal.into(), MadeUpWord)],
        }
    }

    fn of_size(&self, size: i64) -> Value {
        let words = (1..=size).map(|number| format!("item{number}"));
        if self.default.is_object() {
            Value::from_iter(words.map(|word| (word, "a")))
        } else {
            Value::from_iter(words)
        }
    }

    /// Contents by its name, then the repository's, then made-up ones, then those of another type.
    fn by_type(&self) -> Vec<Contents> {
        // Of what is read key by key, it is the keys that are set.
        if self.facts.has_parts && self.current.is_object() && is_set(self.current) {
            return Vec::new();
        }
        if let Value::Bool(flag) = self.default {
            return vec![((!self.current.as_bool().unwrap_or(*flag)).into(), Usual)];
        }
        let mut all = Vec::from_iter(self.by_name());
        let is_named = !all.is_empty();
        let offered = self.offered.iter().filter(|value| is_set(value) && self.has_type_of(value));
        all.extend(offered.take(EXAMPLES_TRIED).map(|value| (value.clone(), MadeUpWord)));
        all.extend(self.made_up(is_named));
        if self.facts.is_type_tested() {
            let other = if self.default.is_string() { json!({"first": "a"}) } else { json!("first: a\n") };
            all.push((other, Odd));
        }
        all
    }

    fn has_type_of(&self, value: &Value) -> bool {
        self.default.is_null() || discriminant(value) == discriminant(self.default)
    }

    /// Contents for the field of Kubernetes that it is named after, or printed under.
    fn by_name(&self) -> Option<Contents> {
        let own_name = (self.path.is_of_keys() || !self.facts.has_parts).then(|| self.path.last_key());
        let names = own_name.into_iter().chain(self.facts.printed_under.as_deref());
        let is_item = matches!(self.path.0.last(), Some(Step::Index(_)));
        let sample = |name: &str| {
            let all = samples::by_name(&squashed(name))?;
            Some(all.get(0).filter(|_| is_item).cloned().unwrap_or(all))
        };
        let value = names.filter_map(sample).find(|value| self.has_type_of(value))?;
        // A mount is valid only beside its volume.
        let plausibility = if value[0].get("mountPath").is_some() { MadeUpWord } else { Usual };
        Some((value, plausibility))
    }

    /// `is_named` says that its name has given it contents already.
    fn made_up(&self, is_named: bool) -> Vec<Contents> {
        let list = json!([{"name": "first"}, {"name": "second"}]);
        let map = json!({"first": "a", "second": "b"});
        match self.default {
            Value::Bool(_) => Vec::new(),
            Value::Number(number) => {
                let other: i64 = match number.as_i64() {
                    // It may be a percentage.
                    Some(100) => 50,
                    Some(number) => number.saturating_add(1),
                    None => 2,
                };
                vec![(other.into(), MadeUpWord)]
            }
            Value::String(text) if text == ZONE => {
                vec![("kubernetes.io/hostname".into(), Usual)]
            }
            Value::String(_) if self.facts.is_given_to(&["tpl"]) => {
                vec![("other".into(), MadeUpWord), (TEMPLATE_TEXT.into(), Odd)]
            }
            // Where the chart knows certain words, users keep to those.
            Value::String(_) if self.facts.is_given_to(&["eq", "ne", "has"]) => {
                vec![("other".into(), GuessedShape)]
            }
            Value::String(_) => vec![("other".into(), MadeUpWord)],
            Value::Array(items) if !items.is_empty() => vec![(items[..1].into(), MadeUpWord)],
            _ if is_named && !self.facts.is_given_to(&["range"]) => Vec::new(),
            Value::Array(_) => vec![(list, GuessedShape), (json!(["first", "second"]), GuessedShape)],
            Value::Object(_) => vec![
                (map, GuessedShape),
                (json!({"first": {"name": "a"}, SECOND: {"name": "b"}}), GuessedShape),
            ],
            Value::Null if self.facts.has_parts => {
                vec![(json!({"enabled": true}), GuessedShape)]
            }
            Value::Null if self.facts.is_given_to(&["range", "toYaml"]) => {
                vec![(map, GuessedShape), (list, GuessedShape)]
            }
            Value::Null if self.facts.is_given_to(&["int", "int64"]) => {
                vec![(2.into(), MadeUpWord)]
            }
            Value::Null if self.facts.given_to.iter().all(|by| ["not", "ternary"].contains(by)) => {
                vec![(true.into(), GuessedShape), ("other".into(), GuessedShape)]
            }
            Value::Null => {
                vec![("other".into(), GuessedShape), (true.into(), GuessedShape)]
            }
        }
    }

    /// What switches it off, where the chart allows for that, or where the change may take empty for absent.
    fn emptied(&self, field: Option<&str>) -> Option<Contents> {
        let has_fallback = self.is_changed && self.facts.is_given_to(&["default", "coalesce", "or", "dig"]);
        let empty = match (self.default, field) {
            (Value::Null, _) if !self.is_changed || self.is_new => return None,
            (Value::Null, Some(field)) if is_name(field) => "".into(),
            (Value::Null, Some(field)) if is_list(field) => json!([]),
            (Value::Null, Some(_)) => json!({}),
            (Value::Null, None)
                if has_fallback && samples::by_name(&squashed(self.path.last_key())) == Some(true.into()) =>
            {
                false.into()
            }
            _ if !self.facts.is_tested && !has_fallback || !is_set(self.default) => return None,
            (Value::String(_), _) => "".into(),
            (Value::Number(_), _) => 0.into(),
            (Value::Array(_), _) => json!([]),
            // Helm merges an empty map with the default.
            (Value::Object(_), _) => Value::Null,
            _ => return None,
        };
        Some((empty, GuessedShape))
    }
}

fn is_list(field: &str) -> bool {
    matches!(field, "tolerations" | "topologySpreadConstraints")
}
