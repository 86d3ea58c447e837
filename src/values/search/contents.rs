//! What to give one value, going by its name, its default and what the templates do with it.

use std::mem::discriminant;

use regex::regex;
use serde_json::{Value, json};

use super::facts::Facts;
use super::input::Plausibility::{GuessedShape, MadeUpWord, Odd, Usual};
use super::input::{Contents, Setting, WORD};
use super::wished;
use crate::manifest::{FieldPath, Lenient, Step, emit, is_set};
use crate::template::Wish;
use crate::values::budget::EXAMPLES_TRIED;
use crate::values::catalog::field::{is_name, is_standard_key, named_by, squashed};
use crate::values::catalog::samples::{self, TEMPLATE_TEXT};

/// The key of the later entry in a map that we make up.
pub const SECOND: &str = "second";

/// A value to choose contents for.
pub struct Subject<'a> {
    pub path: &'a FieldPath,
    /// What it is now, and in the cell.
    pub current: &'a Value,
    pub default: &'a Value,
    /// The chart's own, which the cell may override.
    pub chart_default: &'a Value,
    pub facts: &'a Facts,
    pub offered: Vec<&'a Value>,
    /// Whether it is in what the change alters, or decides whether that is printed.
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
                is_name(field)
                    || text.contains(':')
                    || text.is_empty() && self.facts.choices().next().is_none()
            }
            Value::Object(_) => {
                !is_name(field) && self.default.entries().all(|(key, _)| is_standard_key(field, key))
            }
            Value::Array(_) => is_list(field) || is_named && !is_name(field),
            Value::Null => self.facts.choices().next().is_none(),
        };
        fits.then_some(field)
    }

    /// The most telling come first. None of them says yet whether it is new.
    pub fn settings(&self) -> Vec<Setting> {
        let (field, mark) = (self.field(), self.mark());
        let in_pods = self.in_pods(&mark);
        let is_marked = field.is_some() || !in_pods.is_empty();
        let own = match field {
            Some(field) => self.scheduling(field, &mark),
            None => [in_pods, wished::compared(self.facts, self.default), self.by_type()].concat(),
        };
        let usual = own
            .first()
            .map(|(first, _)| first)
            .filter(|_| is_marked || !is_set(self.default) && !self.default.is_null());
        let usual = usual.unwrap_or(self.default);
        let mut wished = if is_marked { wished::compared(self.facts, usual) } else { Vec::new() };
        wished.extend(wished::transformed(self.facts, usual, if is_marked { &mark } else { self.word() }));
        let mut all: Vec<Setting> = Vec::new();
        for (value, plausibility) in
            [own.clone(), self.emptied(field), Vec::from_iter(self.left_alone()), wished].concat()
        {
            let mark = Some(mark.clone()).filter(|mark| is_marked && value.to_string().contains(mark));
            // A loop's key has the origin of its entry, so a test of the key looks like one of the value.
            let is_own_key = value.text().starts_with(self.path.last_key())
                && value.is_string()
                && !self.default.is_string();
            if value != *self.current && !is_own_key && all.iter().all(|known| known.value != value) {
                all.push(Setting { path: self.path.clone(), is_new: false, value, plausibility, mark });
            }
        }
        all
    }

    /// What users have who do not set it as the cell does. A map cannot be taken back.
    fn left_alone(&self) -> Option<Contents> {
        let is_set_by_cell = self.chart_default != self.default && !self.default.is_object();
        (self.is_changed && is_set_by_cell && self.path.is_of_keys())
            .then(|| (self.chart_default.clone(), MadeUpWord))
    }

    /// A label value that says where it was set.
    fn mark(&self) -> String {
        let whole = self.path.keys().iter().map(|key| squashed(key)).collect::<Vec<_>>().join("-");
        format!("for-{}", whole[whole.len().saturating_sub(40)..].trim_matches('-'))
    }

    /// For a value that is merged into a pod, or into what holds one.
    fn in_pods(&self, mark: &str) -> Vec<Contents> {
        let pinned = |wish: &Wish| {
            let Wish::Pod(keys) = wish else { return None };
            let spec = json!({"nodeSelector": {"pool": mark}});
            Some((keys.iter().rfold(spec, |inner, key| json!({key: inner})), Usual))
        };
        self.facts
            .wishes
            .iter()
            .filter(|_| !is_set(self.default) && !self.default.is_array())
            .filter_map(pinned)
            .collect()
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
        let has_template = |value: &&&Value| value.to_string().contains("{{") && self.has_type_of(value);
        all.extend(self.offered.iter().filter(has_template).map(|value| ((*value).clone(), Odd)));
        if field == "nodeSelector" {
            // Labels that the chart sets too show which of the two wins.
            all.extend(self.default.entries().map(|(key, _)| (json!({key: mark}), Usual)));
            all.push((json!({"pool": "", mark: "a"}), Usual));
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
        all.extend(offered.take(EXAMPLES_TRIED).map(|value| ((*value).clone(), MadeUpWord)));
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
        let maps = json!({"first": {"name": "a"}, SECOND: {"name": "b"}});
        let is_given_to = |names: &[&str]| self.facts.is_given_to(names);
        let guessed = |all: &[Value]| Vec::from_iter(all.iter().map(|value| (value.clone(), GuessedShape)));
        match self.default {
            Value::Bool(_) => Vec::new(),
            // One more than a large number may be past what it is allowed to be.
            Value::Number(number) => {
                let number = number.as_i64().unwrap_or(1);
                vec![(if number < 10 { number + 1 } else { number - 1 }.into(), MadeUpWord)]
            }
            // Where the chart knows certain words, users keep to those.
            Value::String(_) if is_given_to(&["eq", "ne", "has"]) => guessed(&[WORD.into()]),
            Value::String(_) => {
                let template = is_given_to(&["tpl"]).then(|| (TEMPLATE_TEXT.into(), Odd));
                let document = self.facts.takes_lines.then(|| ("first: a\n".into(), GuessedShape));
                [(self.word().into(), MadeUpWord)].into_iter().chain(template).chain(document).collect()
            }
            Value::Array(items) if !items.is_empty() => vec![(items[..1].into(), MadeUpWord)],
            _ if is_named && !is_given_to(&["range"]) => Vec::new(),
            Value::Array(_) => guessed(&[list, json!(["first", "second"])]),
            Value::Object(_) => guessed(&[map, json!({"first": 2}), maps]),
            Value::Null if is_given_to(&["range", "toYaml"]) => guessed(&[map, list, maps]),
            Value::Null if self.facts.has_parts => guessed(&[json!({"enabled": true})]),
            Value::Null if is_given_to(&["int", "int64"]) => vec![(2.into(), MadeUpWord)],
            Value::Null if self.facts.is_switch() => guessed(&[true.into(), WORD.into(), 2.into(), map]),
            Value::Null if regex!("(^p|[_-]p|P)ort$").is_match(self.path.last_key()) => {
                guessed(&[8080.into()])
            }
            Value::Null => guessed(&[self.word().into(), 2.into(), true.into()]),
        }
    }

    fn word(&self) -> &'static str {
        if regex!("(^u|[_-]u|U)(r[li]|R[LI])$").is_match(self.path.last_key()) {
            "https://example.com/other"
        } else {
            WORD
        }
    }

    /// What switches it off, where the chart allows for that, or where the change may take empty for absent.
    fn emptied(&self, field: Option<&str>) -> Vec<Contents> {
        let has_fallback = self.is_changed && self.facts.has_fallback();
        let empty = match (self.default, field) {
            (Value::Null, _) if !self.is_changed => Vec::new(),
            (Value::Null, Some(field)) if is_name(field) => vec!["".into()],
            (Value::Null, Some(field)) if is_list(field) => vec![json!([])],
            (Value::Null, Some(_)) => vec![json!({})],
            (Value::Null, None) if has_fallback || self.facts.is_tested => {
                vec![false.into(), 0.into(), "".into()]
            }
            _ if !self.facts.is_tested && !has_fallback || !is_set(self.default) => Vec::new(),
            (Value::String(_), _) => vec!["".into()],
            (Value::Number(_), _) => vec![0.into()],
            (Value::Array(_), _) => vec![json!([])],
            // Helm merges an empty map with the default.
            (Value::Object(_), _) => vec![Value::Null],
            _ => Vec::new(),
        };
        empty.into_iter().map(|value| (value, GuessedShape)).collect()
    }
}

fn is_list(field: &str) -> bool {
    matches!(field, "tolerations" | "topologySpreadConstraints")
}
