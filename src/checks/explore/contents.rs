//! What to give one value, going by its name, its default and what the templates do with it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::input::{Doubt, Setting};
use super::samples::{self, ZONE};
use crate::checks::wiring::field::{is_name, is_standard_key, named_by, squashed};
use crate::manifest::{FieldPath, Lenient, Step, emit, is_set};

const TEMPLATE_TEXT: &str = "{{ .Release.Name }}";
/// The key of the later entry in a map that we make up.
pub const SECOND: &str = "second";
/// A list is made as long as a number that its length is compared with, up to this.
const LONGEST_LIST: i64 = 10;
const COMPARING: [&str; 13] = [
    "key",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "has",
    "mustHas",
    "contains",
    "hasPrefix",
    "hasSuffix",
    "semverCompare",
];
const TYPE_TESTS: [&str; 5] = ["kindIs", "kindOf", "typeIs", "typeOf", "typeIsLike"];

/// What the traces of one input show about a value.
#[derive(Default)]
pub struct Facts {
    /// The functions and keywords that it was given to.
    pub given_to: BTreeSet<&'static str>,
    /// What it was compared with.
    pub literals: BTreeSet<String>,
    /// Those of them that the baseline knows.
    old_literals: BTreeSet<String>,
    /// Whether the baseline tests its type, and so allows for text in place of a map.
    takes_text: bool,
    /// The key that the template prints it under.
    pub printed_under: Option<String>,
    /// Whether it decides a branch on the baseline, which thereby allows for its being empty.
    pub is_tested: bool,
    /// Whether values inside it are read by name.
    pub has_parts: bool,
}

impl Facts {
    pub fn add_use(&mut self, by: &'static str, literals: &[String]) {
        self.given_to.insert(by);
        self.literals.extend(literals.iter().filter(|_| COMPARING.contains(&by)).cloned());
    }

    /// Says that the uses so far are the baseline's.
    pub fn as_the_baseline_has_it(&mut self) {
        if self.old_literals.len() < self.literals.len() {
            self.old_literals.clone_from(&self.literals);
        }
        self.takes_text = self.is_given_to(&TYPE_TESTS);
    }

    fn is_given_to(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.given_to.contains(name))
    }
}

pub struct Subject<'a> {
    pub path: &'a FieldPath,
    /// What it is now, and in the cell.
    pub current: &'a Value,
    pub default: &'a Value,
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
            None => self.compared().into_iter().chain(self.by_type()).collect(),
        };
        let setting = |(value, doubt): (Value, Doubt)| {
            let mark = mark.clone().filter(|mark| value.to_string().contains(mark));
            Setting {
                path: self.path.clone(),
                is_new: self.is_new || self.is_new_word(&value),
                value,
                doubt,
                mark,
            }
        };
        let mut all: Vec<Setting> = Vec::new();
        for one in own.into_iter().chain(self.emptied(field)).map(setting) {
            let is_idle = one.value == *self.current || all.iter().any(|known| known.value == one.value);
            all.extend((!is_idle).then_some(one));
        }
        all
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

    fn scheduling(&self, field: &str, mark: &str) -> Vec<(Value, Doubt)> {
        let with = |word: &str| samples::scheduling(field, mark, word).swap_remove(0);
        let mut all: Vec<_> =
            samples::scheduling(field, mark, "a").into_iter().map(|value| (value, Doubt::None)).collect();
        all.insert(1, (with(TEMPLATE_TEXT), Doubt::Odd));
        if is_name(field) {
            return all;
        }
        all.push((with("true"), Doubt::None));
        if field == "nodeSelector" {
            // Labels that the chart sets too show which of the two wins.
            let mut clashing =
                json!({"kubernetes.io/os": "windows", "kubernetes.io/arch": "arm64", mark: "a"});
            self.default.entries().for_each(|(key, _)| clashing[key] = mark.into());
            all.push((clashing, Doubt::None));
        }
        let as_text = |value: Value| Value::from(emit::to_yaml(&value));
        if self.default.is_string() {
            all.iter_mut().for_each(|(_, doubt)| *doubt = Doubt::Odd);
            all.splice(0..0, [(as_text(with("a")), Doubt::None), (as_text(with(TEMPLATE_TEXT)), Doubt::Odd)]);
        } else {
            let is_allowed_for = self.facts.is_given_to(&TYPE_TESTS) || self.facts.is_given_to(&["tpl"]);
            let doubt = if self.facts.takes_text { Doubt::None } else { Doubt::Odd };
            all.insert(if is_allowed_for { 1 } else { all.len() }, (as_text(with("a")), doubt));
        }
        if self.facts.has_parts && self.default.is_null() {
            all.iter_mut().for_each(|(_, doubt)| *doubt = Doubt::Shape.max(*doubt));
        }
        all
    }

    /// Each thing that it is compared with, and for a number those beside it.
    fn compared(&self) -> Vec<(Value, Doubt)> {
        let is_ordered = self.facts.is_given_to(&["lt", "le", "gt", "ge"]);
        let one = |literal: &String| match (literal.parse::<i64>(), literal.parse::<bool>()) {
            _ if self.facts.is_given_to(&["semverCompare"]) => {
                let version: String = literal
                    .chars()
                    .skip_while(|c| !c.is_ascii_digit())
                    .take_while(|c| c.is_ascii_digit() || *c == '.')
                    .collect();
                vec![
                    (version.into(), Doubt::Word),
                    ("0.0.1".into(), Doubt::Word),
                    ("99.0.0".into(), Doubt::Word),
                ]
            }
            (Ok(number @ 1..=LONGEST_LIST), _)
                if self.facts.is_given_to(&["len"]) && !self.default.is_string() =>
            {
                let sized = |size: i64| {
                    let words = (1..=size).map(|number| format!("item{number}"));
                    if self.default.is_object() {
                        Value::from_iter(words.map(|word| (word, "a")))
                    } else {
                        Value::from_iter(words)
                    }
                };
                vec![(sized(number + 1), Doubt::Shape), (sized(number), Doubt::Shape)]
            }
            (Ok(number), _)
                if !self.default.is_string() && !self.default.is_array() && !self.default.is_object() =>
            {
                let beside = [number + 1, number - 1].into_iter().filter(|other| is_ordered && *other >= 0);
                beside.chain([number]).map(|number| (number.into(), Doubt::None)).collect()
            }
            (_, Ok(flag)) if !self.default.is_string() => vec![(flag.into(), Doubt::None)],
            _ if self.default.is_array() => vec![(json!([literal]), Doubt::Shape)],
            _ if literal.is_empty()
                || literal.contains("{{")
                || literal == "<nil>"
                || self.default.is_object()
                || self.default.is_boolean() =>
            {
                Vec::new()
            }
            _ => vec![(
                literal.as_str().into(),
                if self.facts.is_given_to(&["eq", "ne", "has"]) { Doubt::None } else { Doubt::Word },
            )],
        };
        self.facts.literals.iter().flat_map(one).collect()
    }

    fn by_type(&self) -> Vec<(Value, Doubt)> {
        let is_alike = |value: &Value| {
            self.default.is_null() || std::mem::discriminant(value) == std::mem::discriminant(self.default)
        };
        let names = [
            Some(self.path.last_key())
                .filter(|_| self.path.keys().len() == self.path.0.len() || !self.facts.has_parts),
            self.facts.printed_under.as_deref(),
        ];
        let is_item = matches!(self.path.0.last(), Some(Step::Index(_)));
        let sample = |name| {
            samples::by_name(&squashed(name))
                .map(|all| all.get(0).filter(|_| is_item).cloned().unwrap_or(all))
        };
        let named = names.into_iter().flatten().filter_map(sample).find(is_alike);
        let offered = self
            .offered
            .iter()
            .filter(|value| is_set(value) && is_alike(value))
            .map(|value| (value.clone(), Doubt::Word));
        // Of what is read key by key, it is the keys that are set.
        if self.facts.has_parts && self.current.is_object() && is_set(self.current) {
            return Vec::new();
        }
        let (list, map) =
            (json!([{"name": "first"}, {"name": "second"}]), json!({"first": "a", "second": "b"}));
        let made_up = match self.default {
            Value::Bool(flag) => {
                return vec![((!self.current.as_bool().unwrap_or(*flag)).into(), Doubt::None)];
            }
            Value::Number(number) => vec![(
                number
                    .as_i64()
                    .map_or(2, |number| if number == 100 { 50 } else { number.saturating_add(1) })
                    .into(),
                Doubt::Word,
            )],
            Value::String(text) if text == ZONE => vec![("kubernetes.io/hostname".into(), Doubt::None)],
            Value::String(_) if self.facts.is_given_to(&["tpl"]) => {
                vec![("other".into(), Doubt::Word), (TEMPLATE_TEXT.into(), Doubt::Odd)]
            }
            // Where the chart knows certain words, users keep to those.
            Value::String(_) if self.facts.is_given_to(&["eq", "ne", "has"]) => {
                vec![("other".into(), Doubt::Shape)]
            }
            Value::String(_) => vec![("other".into(), Doubt::Word)],
            Value::Array(items) if !items.is_empty() => vec![(items[..1].into(), Doubt::Word)],
            _ if named.is_some() && !self.facts.is_given_to(&["range"]) => Vec::new(),
            Value::Array(_) => vec![(list, Doubt::Shape), (json!(["first", "second"]), Doubt::Shape)],
            Value::Object(_) => vec![
                (map, Doubt::Shape),
                (json!({"first": {"name": "a"}, SECOND: {"name": "b"}}), Doubt::Shape),
            ],
            Value::Null if self.facts.has_parts => vec![(json!({"enabled": true}), Doubt::Shape)],
            Value::Null if self.facts.is_given_to(&["range", "toYaml"]) => {
                vec![(map, Doubt::Shape), (list, Doubt::Shape)]
            }
            Value::Null if self.facts.is_given_to(&["int", "int64"]) => vec![(2.into(), Doubt::Word)],
            Value::Null if self.facts.given_to.iter().all(|by| ["not", "ternary"].contains(by)) => {
                vec![(true.into(), Doubt::Shape), ("other".into(), Doubt::Shape)]
            }
            Value::Null => vec![("other".into(), Doubt::Shape), (true.into(), Doubt::Shape)],
        };
        let other_type = Some(Value::from("first: a\n"))
            .filter(|_| !self.default.is_string())
            .unwrap_or(json!({"first": "a"}));
        let other_type = self.facts.is_given_to(&TYPE_TESTS).then_some((other_type, Doubt::Odd));
        // A mount is valid only beside its volume.
        let doubt = if named.as_ref().is_some_and(|value| value[0].get("mountPath").is_some()) {
            Doubt::Word
        } else {
            Doubt::None
        };
        named
            .map(|value| (value, doubt))
            .into_iter()
            .chain(offered.take(3))
            .chain(made_up)
            .chain(other_type)
            .collect()
    }

    /// What switches it off, where the chart allows for that, or where the change may take empty for absent.
    fn emptied(&self, field: Option<&str>) -> Option<(Value, Doubt)> {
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
        Some((empty, Doubt::Shape))
    }
}

fn is_list(field: &str) -> bool {
    matches!(field, "tolerations" | "topologySpreadConstraints")
}
