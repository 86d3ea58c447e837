//! Judges the keys of one case's values.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::effect::{Dropped, Loss, Trial, other_than};
use crate::manifest::{FieldPath, each_node, walk};
use crate::model::{Circumstance, Finding, Rule};
use crate::render::{PlannedCell, Renderer, Traced};
use crate::support::{Memo, Pair, shown, suggestion};
use crate::values::catalog::known::KnownValues;

/// How many of the values inside one key are tried.
const MOST_TRIALS: usize = 4;

/// A value that is set, with other contents for it.
type Leaf = (FieldPath, Value);

pub struct Case<'a> {
    planned: &'a PlannedCell,
    traced: &'a Traced,
    renderer: &'a Renderer<'a>,
    given: Value,
    may_drop: bool,
    /// Each side with these values, in detail. The baseline may have none.
    detailed_base: OnceCell<Option<Traced>>,
    detailed_head: OnceCell<Traced>,
    /// Whether the trial of a value changes nothing on the head. Both kinds of finding ask that.
    idle: Memo<FieldPath, bool>,
}

impl<'a> Case<'a> {
    pub fn new(planned: &'a PlannedCell, traced: &'a Traced, renderer: &'a Renderer, may_drop: bool) -> Self {
        Self {
            planned,
            traced,
            renderer,
            may_drop,
            given: traced.request.input.values.merged(),
            detailed_base: OnceCell::new(),
            detailed_head: OnceCell::new(),
            idle: Memo::default(),
        }
    }

    /// Whether these are the head's values, and not only the baseline's.
    pub fn is_own(&self) -> bool {
        self.traced.request.input.digest == self.planned.head.input.digest
    }

    /// Each key in which nothing is read, with what is set inside it.
    pub fn unread_keys(&self, known: &KnownValues) -> BTreeMap<FieldPath, Vec<Leaf>> {
        let text = self.given.to_string();
        let mut found: BTreeMap<FieldPath, Vec<Leaf>> = BTreeMap::new();
        walk(&self.given, &mut FieldPath::default(), &mut |path, value| {
            let Some(other) = other_than(value) else { return true };
            // Template text in the values may read it too.
            if let Some(outer) =
                known.outermost_unread(path).filter(|outer| !text.contains(&format!(".Values.{outer}")))
            {
                found.entry(outer).or_default().push((path.clone(), other));
            }
            false
        });
        found
    }

    /// The values file that sets it, or else "the case".
    pub fn giver(&self, path: &FieldPath) -> String {
        let file = self.traced.request.input.values.files.iter().rfind(|file| path.get(&file.tree).is_some());
        file.filter(|file| file.path.is_absolute()).map_or("the case".into(), |file| shown(&file.path))
    }

    /// A finding if the key had an effect on the baseline.
    pub fn dropped(&self, key: &FieldPath, leaves: &[Leaf]) -> Result<Option<Finding>> {
        let Some(base) = self.baseline() else { return Ok(None) };
        let lost = trials(leaves).find_map(|trial| {
            let effect = trial.effect_on_readers(base)?;
            self.is_idle(trial).then_some((trial, Loss { effect, only_in: None }))
        });
        lost.map(|(trial, loss)| self.of_loss(base, key, trial, &loss)).transpose()
    }

    /// The findings for values that one chart has stopped reading, while another goes on.
    pub fn dropped_by_one_chart(&self, known: &KnownValues) -> Result<Vec<Finding>> {
        let leaves = self.leaves(|path| known.is_shared(path) && known.outermost_unread(path).is_none());
        let of_leaf = |(path, value): &Leaf| {
            let (base, trial) = (self.baseline()?, Trial { path, value });
            Some(self.of_loss(base, path, trial, &trial.loss_in_one_chart(Pair { base, head: self.head() })?))
        };
        leaves.iter().filter_map(of_leaf).collect()
    }

    /// The findings for values in a map that only the head goes through. That reads every key, and may heed none.
    pub fn dropped_by_a_loop(&self, known: &KnownValues) -> Result<Vec<Finding>> {
        let was_ranged = |map: &FieldPath| {
            self.baseline().is_none_or(|base| {
                let mut uses = base.trace.logs().flat_map(|log| &log.uses);
                uses.any(|used| used.by == "range" && *used.path == *map)
            })
        };
        let leaves = self
            .leaves(|path| known.reads.ranged_over.contains(&path.parent()) && !was_ranged(&path.parent()));
        leaves.chunks(1).filter_map(|leaf| self.dropped(&leaf[0].0, leaf).transpose()).collect()
    }

    /// The wanted ones among the values that are set, outside lists.
    fn leaves(&self, is_wanted: impl Fn(&FieldPath) -> bool) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        each_node(&self.given, |path, value| {
            let other = other_than(value).filter(|_| path.is_of_keys() && is_wanted(path));
            leaves.extend(other.map(|other| (path.clone(), other)));
        });
        leaves
    }

    fn of_loss(&self, base: &Traced, key: &FieldPath, trial: Trial, loss: &Loss) -> Result<Finding> {
        let sides = Pair { base, head: self.head() };
        let Dropped { mut finding, new_name } = trial.describe_loss(sides, key, loss);
        // A file that has the new name too loses nothing.
        if self.is_own() && new_name.is_none_or(|name| name.get(&self.given).is_none()) {
            finding = finding.still_set_by(&self.giver(key));
        } else if self.may_drop {
            return Ok(finding);
        }
        // This is an error, so helm renders the trial too, which checks the tracer.
        sides.try_map(|side| self.renderer.once(&trial.on(&side.request)))?;
        Ok(finding.given(Circumstance::Demanded))
    }

    fn head(&self) -> &Traced {
        self.detailed_head.get_or_init(|| self.traced.detailed())
    }

    fn baseline(&self) -> Option<&Traced> {
        self.detailed_base.get_or_init(|| self.on_baseline()).as_ref()
    }

    fn on_baseline(&self) -> Option<Traced> {
        let base = &self.planned.pair.as_ref()?.base;
        let request = base.with(&base.input.release, self.traced.request.input.values.clone());
        let traced = self.renderer.traced(&request)?;
        traced.trace.stop.is_none().then(|| traced.detailed())
    }

    fn is_idle(&self, trial: Trial) -> bool {
        self.idle.get(trial.path.clone(), || trial.changes_nothing(self.traced))
    }

    /// A finding if the chart has no such key.
    pub fn stray(&self, key: &FieldPath, leaves: &[Leaf], known: &KnownValues) -> Option<Finding> {
        let holds_anchors = [".", "_", "x-"].iter().any(|lead| key.keys()[0].starts_with(lead));
        if holds_anchors
            || !known.has_fixed_keys(&key.parent())
            || !trials(leaves).all(|trial| self.is_idle(trial))
        {
            return None;
        }
        let message = format!(
            "{} sets `{key}`, which the chart does not read, so the setting is lost{}",
            self.giver(key),
            nearest(key, known)
        );
        let pair = self.planned.pair.as_ref();
        let preexisting = pair.is_some_and(|pair| key.get(&pair.base.input.values.merged()).is_some());
        let finding = Finding::new(Rule::IgnoredValue, message).given(Circumstance::Tolerable);
        Some(Finding { value: Some(key.to_string()), preexisting, ..finding })
    }
}

fn trials(leaves: &[Leaf]) -> impl Iterator<Item = Trial<'_>> {
    leaves.iter().take(MOST_TRIALS).map(|(path, value)| Trial { path, value })
}

/// A key beside it that is spelled much like it, or else the same key in another place.
fn nearest(path: &FieldPath, known: &KnownValues) -> String {
    let parent = path.parent();
    let keys = known.keys_in(&parent);
    let distance = |key: &str| strsim::damerau_levenshtein(key, path.last_key());
    let near = keys.iter().filter(|key| (1..=key.len() / 4 + 1).contains(&distance(key)));
    let likely = suggestion(path.last_key(), near.map(String::as_str));
    let remoteness = |other: &FieldPath| {
        other.0.len() as isize
            - 2 * other.keys().iter().filter(|key| path.keys().contains(key)).count() as isize
    };
    // It may have moved up or down, or have one key misspelled. A word such as `enabled` is no likeness by itself.
    let own = Vec::from_iter(path.keys().into_iter().map(str::to_lowercase));
    let is_kin = |other: &&FieldPath| {
        let theirs = Vec::from_iter(other.keys().into_iter().map(str::to_lowercase));
        let (short, long) = if own.len() < theirs.len() { (&own, &theirs) } else { (&theirs, &own) };
        let is_misspelled = strsim::damerau_levenshtein(&own.join("."), &theirs.join(".")) <= 2;
        let is_common = || {
            known.reads.paths().filter(|one| one.last_key() == path.last_key()).count() > 1
                || own.last().is_some_and(|key| key.starts_with("enable"))
        };
        is_misspelled
            || short.iter().all(|key| long.contains(key)) && (short.len() > 1 || own.len() == 1)
            || !is_common()
    };
    let namesakes = known.reads.paths().filter(|other| other.last_key() == path.last_key()).filter(is_kin);
    match namesakes.min_by_key(|other| remoteness(other)) {
        Some(other) if likely.is_empty() => format!("; did you mean `{other}`?"),
        _ if likely.is_empty() => "; remove it".into(),
        _ if parent.0.is_empty() => likely,
        _ => likely.replacen('`', &format!("`{parent}."), 1),
    }
}
