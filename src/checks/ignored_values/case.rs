//! Judges the keys of one case's values.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::effect::{Dropped, Trial, other_than};
use super::unread::Unread;
use crate::manifest::{FieldPath, walk};
use crate::model::{Finding, Rule, Severity};
use crate::render::{PlannedCell, Renderer, Traced};
use crate::support::{Pair, shown, suggestion};

/// How many of the values inside one key are tried.
const MOST_TRIALS: usize = 4;

/// A value that is set, with other contents for it.
pub type Leaf = (FieldPath, Value);

pub struct Case<'a> {
    planned: &'a PlannedCell,
    traced: &'a Traced,
    renderer: &'a Renderer<'a>,
    given: Value,
    /// Both sides with these values, in detail.
    sides: OnceCell<Option<Pair<Traced>>>,
}

impl<'a> Case<'a> {
    pub fn new(planned: &'a PlannedCell, traced: &'a Traced, renderer: &'a Renderer) -> Self {
        Self {
            planned,
            traced,
            renderer,
            given: traced.request.input.values.over(&Value::Null),
            sides: OnceCell::new(),
        }
    }

    /// Whether these are the head's values, and not only the baseline's.
    pub fn is_own(&self) -> bool {
        self.traced.request.input.digest == self.planned.head.input.digest
    }

    /// Each key in which nothing is read, with what is set inside it.
    pub fn unread_keys(&self, unread: &Unread) -> BTreeMap<FieldPath, Vec<Leaf>> {
        let (mut found, text) = (BTreeMap::<_, Vec<_>>::new(), self.given.to_string());
        walk(&self.given, &mut FieldPath::default(), &mut |path, value| {
            let Some(other) = other_than(value) else { return true };
            // Template text in the values may read it too.
            if let Some(outer) =
                unread.outermost(path).filter(|outer| !text.contains(&format!(".Values.{outer}")))
            {
                found.entry(outer).or_default().push((path.clone(), other));
            }
            false
        });
        found
    }

    /// What sets it.
    pub fn giver(&self, path: &FieldPath) -> String {
        let file = self.traced.request.input.values.files.iter().rfind(|file| path.get(&file.tree).is_some());
        file.filter(|file| file.path.is_absolute()).map_or("the case".into(), |file| shown(&file.path))
    }

    /// If the key had an effect on the baseline.
    pub fn dropped(&self, key: &FieldPath, leaves: &[Leaf]) -> Result<Option<Finding>> {
        let sides = self.sides.get_or_init(|| {
            let base = &self.planned.pair.as_ref()?.base;
            let base = self
                .renderer
                .traced(&base.with(&base.input.release, self.traced.request.input.values.clone()))?;
            base.trace.stop.is_none().then(|| Pair { base: base.detailed(), head: self.traced.detailed() })
        });
        let Some(sides) = sides.as_ref().map(|sides| sides.map(|side| side)) else { return Ok(None) };
        match trials(leaves).find_map(|trial| Some((trial, trial.dropped(sides, key)?))) {
            // A file that has the new name too loses nothing.
            Some((trial, Dropped { finding, new_name }))
                if self.is_own() && new_name.as_ref().is_none_or(|name| name.get(&self.given).is_none()) =>
            {
                // Each of these renders holds the tracer to its word.
                sides.try_map(|side| self.renderer.once(&trial.on(&side.request)))?;
                let message = format!("{} still sets it: {}", self.giver(key), finding.message);
                Ok(Some(Finding { severity: Severity::Error, message, ..finding }))
            }
            found => Ok(found.map(|(_, dropped)| dropped.finding)),
        }
    }

    /// If the chart has no such key.
    pub fn stray(&self, key: &FieldPath, leaves: &[Leaf], unread: &Unread) -> Option<Finding> {
        let holds_anchors = [".", "_", "x-"].iter().any(|lead| key.keys()[0].starts_with(lead));
        let is_idle =
            |trial: Trial| trial.effect(self.traced, |_| true).is_some_and(|effect| effect.is_empty());
        if holds_anchors || !unread.has_fixed_keys(&key.parent()) || !trials(leaves).all(is_idle) {
            return None;
        }
        let message = format!(
            "{} sets `{key}`, which the chart does not read, so the setting is lost{}",
            self.giver(key),
            nearest(key, unread)
        );
        let was_set = self
            .planned
            .pair
            .as_ref()
            .is_some_and(|pair| key.get(&pair.base.input.values.over(&Value::Null)).is_some());
        Some(Finding {
            value: Some(key.to_string()),
            preexisting: was_set,
            ..Finding::warning(Rule::IgnoredValue, message)
        })
    }
}

fn trials(leaves: &[Leaf]) -> impl Iterator<Item = Trial<'_>> {
    leaves.iter().take(MOST_TRIALS).map(|(path, value)| Trial { path, value })
}

/// A key beside it that is spelled much like it, or else the same key in another place.
fn nearest(path: &FieldPath, unread: &Unread) -> String {
    let (parent, keys) = (path.parent(), unread.known_keys(&path.parent()));
    let likely = suggestion(
        path.last_key(),
        keys.iter().map(String::as_str).filter(|key| {
            (1..=key.len() / 4 + 1).contains(&strsim::damerau_levenshtein(key, path.last_key()))
        }),
    );
    let distance = |other: &FieldPath| {
        other.0.len() as isize
            - 2 * other.keys().iter().filter(|key| path.keys().contains(key)).count() as isize
    };
    match unread
        .reads
        .paths()
        .filter(|other| other.last_key() == path.last_key())
        .min_by_key(|other| distance(other))
    {
        Some(other) if likely.is_empty() => format!("; did you mean `{other}`?"),
        _ if likely.is_empty() => "; remove it".into(),
        _ if parent.0.is_empty() => likely,
        _ => likely.replacen('`', &format!("`{parent}."), 1),
    }
}
