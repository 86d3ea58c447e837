//! Decides how severe each finding is. A check says only what it found, and in which circumstances.

use super::finding::Finding;
use super::record::{Circumstance, Severity};

impl Finding {
    /// The severity by its rule and its circumstances, of which the last counts most.
    pub fn own_severity(&self) -> Severity {
        self.circumstances.iter().fold(self.rule.record().severity, |severity, circumstance| {
            match circumstance {
                Circumstance::Uncertain | Circumstance::Tolerable => severity.max(Severity::Warning),
                Circumstance::Informative => Severity::Note,
                Circumstance::Demanded => Severity::Error,
            }
        })
    }

    /// Lowers it to a note, since the entry that `other` names has the same cause.
    pub(super) fn left_to(self, other: String) -> Self {
        Self { severity: Severity::Note, said_by: Some(other), ..self }
    }

    /// The finding as it is reported. `asked` is what the matrix's `rules` say of it: nothing, a severity, or
    /// that it is switched off.
    pub fn graded(self, asked: Option<Option<Severity>>) -> Option<Self> {
        let severity = asked.unwrap_or(Some(self.own_severity()))?;
        Some(Self { severity, circumstances: Vec::new(), ..self })
    }
}
