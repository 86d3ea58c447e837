//! What a controller asks of a deployment, besides that it renders.

use crate::model::Rule;

#[derive(Clone, Debug)]
pub struct Requirement {
    pub rule: Rule,
    /// What is wrong if it is not met.
    pub message: String,
    pub is_met: bool,
    /// How sure that is, unless the baseline met it.
    pub certainty: Certainty,
}

/// The cluster may have from elsewhere what the repository lacks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    Sure,
    Likely,
    /// It usually comes from elsewhere.
    Unknown,
}

/// A name that is this many edits from one that held is taken for a typing mistake.
const TYPO_DISTANCE: usize = 2;

impl Requirement {
    /// How sure it is that the change has broken it. `before` are the baseline's.
    pub fn newly_unmet(&self, before: &[Self], now: &[Self]) -> Option<Certainty> {
        let is_mistyped = |old: &Self| {
            old.is_met
                && now.iter().all(|one| one.message != old.message)
                && strsim::damerau_levenshtein(&old.message, &self.message) <= TYPO_DISTANCE
        };
        match before.iter().find(|old| old.message == self.message) {
            _ if self.is_met => None,
            Some(old) => old.is_met.then_some(Certainty::Sure),
            None if before.iter().any(is_mistyped) => Some(Certainty::Sure),
            None => Some(self.certainty).filter(|own| *own != Certainty::Unknown),
        }
    }
}
