//! Decides how severe each finding is. A check says only what it found, and in which circumstances.

use serde::{Deserialize, Serialize};

use super::finding::Finding;
use super::record::Severity;

/// Why a finding is not as severe as its rule's record says, or is more so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Circumstance {
    /// Whether it does harm depends on the cluster, on helm's version or on what users do.
    Uncertain,
    /// It is a fault, but none that this change brings upon anyone who runs the chart.
    Tolerable,
    /// It only says what was done, or what could not be.
    Informative,
    /// The repository's own files ask for what is missing.
    Demanded,
}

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

    /// The finding as it is reported. `asked` is what the matrix's `rules` say of it: nothing, a severity, or
    /// that it is switched off.
    pub fn graded(self, asked: Option<Option<Severity>>) -> Option<Self> {
        let severity = asked.unwrap_or(Some(self.own_severity()))?;
        Some(Self { severity, circumstances: Vec::new(), ..self })
    }
}
