//! A helper that takes too many steps is run again, only for what it writes to maps. Its text is then not known,
//! which costs a proof only where that text reaches a scheduling field.

use tracing::debug;

use super::places::Place;
use super::{Run, Runner};
use crate::proof::term::{Guard, Op, Term};
use crate::support::limits;
use crate::template::functions::{Effect, effect_of};
use crate::template::syntax::{self, Body, Kind, Pipeline, Statement};

/// Whether a later statement could tell that this one has run.
pub fn has_side_effects(statement: &Statement) -> bool {
    matches!(&statement.kind, Kind::Action(pipeline) if !pipeline.targets.is_empty())
        || reaches_outside(statement)
}

/// A variable that a block declares is gone at its end.
fn reaches_outside(statement: &Statement) -> bool {
    match &statement.kind {
        Kind::Text(_) => false,
        Kind::Action(pipeline) => may_write(pipeline),
        Kind::Branch(_, pipeline, taken, otherwise) => {
            may_write(pipeline) || taken.iter().chain(otherwise).any(reaches_outside)
        }
        Kind::Template(..) | Kind::Break | Kind::Continue => true,
    }
}

fn may_write(pipeline: &Pipeline) -> bool {
    pipeline.assigns
        || pipeline.commands.iter().flatten().any(|term| match term {
            syntax::Term::Group(inner, _) => !inner.targets.is_empty() || may_write(inner),
            syntax::Term::Function(function) => {
                matches!(function.name, "include" | "tpl")
                    || effect_of(function.name).is_none_or(|(effect, _)| effect == Effect::Writes)
            }
            _ => false,
        })
}

impl<'a> Runner<'_, 'a> {
    /// Runs a helper, and once more roughly if it is the one that takes too many steps.
    pub(super) fn within_patience(
        &mut self,
        name: &str,
        body: &'a Body,
        file: Option<u32>,
        dot: Term,
    ) -> Run<Term> {
        if self.rough.is_some() {
            return self.body(body, file, dot);
        }
        let (start, outer) = (self.terms.steps(), self.patience);
        if !self.setting.costly.borrow().contains(name) {
            let (mark, place) = (self.heap.mark(), (self.path, self.undecided, self.level));
            let (nesting, refused) = (self.helpers.nesting(), self.refusals.len());
            self.patience = outer.min(start + limits::PROOF_STEPS_OF_A_HELPER);
            let text = self.body(body, file, dot);
            let is_to_blame = self.terms.steps() > self.patience
                && self.terms.steps() - start >= limits::PROOF_STEPS_OF_A_HELPER / 2;
            if text.is_ok() || !is_to_blame {
                self.patience = if outer == usize::MAX { outer } else { self.patience };
                return text;
            }
            (self.path, self.undecided, self.level) = place;
            self.helpers.go_back_to(nesting);
            self.refusals.truncate(refused);
            self.heap.undo(mark);
            self.heap.take_writes(mark.log);
            self.setting.costly.borrow_mut().insert(name.to_owned());
            debug!("the prover reads {name} only for its writes");
        }
        (self.rough, self.patience) = (Some(self.heap.mark().objects), usize::MAX);
        let text = self.body(body, file, dot);
        (self.rough, self.patience) = (None, outer.saturating_add(self.terms.steps() - start));
        text
    }

    /// Only a `set` that may be seen outside the helper is followed. All that another write touches may hold anything.
    pub(super) fn gives_up_on_write(&mut self, name: &str, into: Term, stored: &[Term]) -> bool {
        let Some(first_own) = self.rough.filter(|_| self.terms.facts(into).has_object) else { return false };
        let is_outside = |place: &Place| place.root < first_own;
        let (targets, stored) =
            (self.heap.reach(into), self.heap.reach(self.terms.tuple(stored.iter().copied())));
        if name.ends_with("set")
            && targets.iter().chain(&stored).any(is_outside)
            && !targets.iter().all(|place| self.heap.is_scrambled(place))
        {
            return false;
        }
        let whole =
            |place: Place<'a>| if is_outside(&place) { place } else { Place { steps: Vec::new(), ..place } };
        let places = self.heap.tidied(targets.into_iter().chain(stored).map(whole).collect());
        let by = self.everything();
        for place in places {
            if !self.heap.is_scrambled(&place) {
                self.heap.scramble(place, by, [].into());
            }
        }
        true
    }

    /// A map that was given up on looks the same before and after a write, so no test of a rough helper is like another.
    pub(super) fn as_tested(&mut self, test: Guard) -> Guard {
        if self.rough.is_none() || test == Guard::ALWAYS || test == Guard::NEVER {
            test
        } else {
            self.terms.atom(self.unknown_text())
        }
    }

    /// It is like no other text, and like the other side's only if the charts are the same.
    pub(super) fn unknown_text(&mut self) -> Term {
        let (terms, everything) = (self.terms, self.everything());
        self.unknown_texts += 1;
        terms.print(terms.raw(Op::Opaque, &[everything, self.this_time(self.unknown_texts)]))
    }
}
