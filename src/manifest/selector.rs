//! Label selectors and node selector requirements.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::Lenient;

pub type Labels = BTreeMap<String, String>;

pub fn labels(map: &Value) -> Labels {
    map.entries().map(|(key, value)| (key.clone(), value.printed())).collect()
}

/// One `key operator values` test.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

impl Requirement {
    pub fn read(expression: &Value) -> Self {
        let values = expression["values"].items().iter().map(Lenient::printed).collect();
        Self { key: expression["key"].printed(), operator: expression["operator"].printed(), values }
    }

    fn single(key: &str, operator: &str, value: &str) -> Self {
        Self { key: key.to_owned(), operator: operator.to_owned(), values: vec![value.to_owned()] }
    }

    pub fn accepts(&self, value: Option<&String>) -> bool {
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator.as_str() {
            "In" => value.is_some_and(|value| self.values.contains(value)),
            "NotIn" => !value.is_some_and(|value| self.values.contains(value)),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(have, bound)| have > bound),
            "Lt" => numbers().is_some_and(|(have, bound)| have < bound),
            _ => false,
        }
    }
}

/// Requirements that must all hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    /// `None` for an absent selector, which matches nothing; an empty one matches everything.
    pub fn read(selector: &Value) -> Option<Self> {
        selector.is_object().then(|| {
            let mut all = Self::from_labels(&selector["matchLabels"]);
            all.0.extend(selector["matchExpressions"].items().iter().map(Requirement::read));
            all
        })
    }

    pub fn from_labels(map: &Value) -> Self {
        Self(map.entries().map(|(key, value)| Requirement::single(key, "In", &value.printed())).collect())
    }

    /// The selector of an affinity term or spread constraint, with the keys that it takes from
    /// the labels of its own pod.
    pub fn of_term(term: &Value, own: &Labels) -> Option<Self> {
        let mut selector = Self::read(&term["labelSelector"])?;
        for (field, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            let known = term[field].items().iter().filter_map(|key| own.get_key_value(key.text()));
            selector.0.extend(known.map(|(key, value)| Requirement::single(key, operator, value)));
        }
        Some(selector)
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key)))
    }
}

/// Finds the label sets that a selector matches, without trying each.
pub struct LabelIndex<'a> {
    all: Vec<&'a Labels>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> LabelIndex<'a> {
    pub fn new(all: impl IntoIterator<Item = &'a Labels>) -> Self {
        let all = Vec::from_iter(all);
        let mut by_label: HashMap<_, Vec<_>> = HashMap::new();
        for (at, labels) in all.iter().enumerate() {
            labels.iter().for_each(|(key, value)| by_label.entry((&**key, &**value)).or_default().push(at));
        }
        Self { all, by_label }
    }

    /// Their positions.
    pub fn matching<'s>(&'s self, selector: &'s Selector) -> impl Iterator<Item = usize> + 's {
        let having = |wanted: &'s Requirement| {
            Vec::from_iter(
                wanted.values.iter().filter_map(|value| self.by_label.get(&(&*wanted.key, &**value))),
            )
        };
        // Only the sets that meet the rarest `In` requirement are tried; without one, all are.
        let narrowest = selector.0.iter().filter(|wanted| wanted.operator == "In").map(having);
        let narrowest = narrowest.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let everything = 0..if narrowest.is_some() { 0 } else { self.all.len() };
        narrowest
            .into_iter()
            .flatten()
            .flatten()
            .copied()
            .chain(everything)
            .filter(|at| selector.matches(self.all[*at]))
    }
}
