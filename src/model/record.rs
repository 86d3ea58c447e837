//! What a rule's record can say.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Only an error fails a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// The section of a report that has a rule's warnings.
#[derive(Clone, Copy)]
pub enum Risk {
    Data,
    Capacity,
    Other,
}

#[derive(Clone, Copy)]
pub struct Record {
    /// Unless a circumstance or the matrix says otherwise.
    pub severity: Severity,
    pub risk: Risk,
    /// Whether it says what an upgrade from the baseline will do, so that `accept` takes it.
    pub compares: bool,
    /// Why an error calls for a major version. `{}` stands for the resource.
    pub breaks: Option<&'static str>,
    /// Whether its message may repeat helm's, which may repeat a password.
    pub quotes_helm: bool,
    /// Whether it says that pods move or data goes, so that a change cannot lower it for itself.
    pub guards_pods: bool,
}

pub const fn error() -> Record {
    Record {
        severity: Severity::Error,
        risk: Risk::Other,
        compares: false,
        breaks: None,
        quotes_helm: false,
        guards_pods: false,
    }
}

pub const fn warning() -> Record {
    Record { severity: Severity::Warning, ..error() }
}

pub const fn note() -> Record {
    Record { severity: Severity::Note, ..error() }
}

impl Record {
    pub const fn risks(self, risk: Risk) -> Self {
        Self { risk, ..self }
    }

    pub const fn compares(self) -> Self {
        Self { compares: true, ..self }
    }

    pub const fn breaks(self, because: &'static str) -> Self {
        Self { breaks: Some(because), ..self }
    }

    pub const fn quotes_helm(self) -> Self {
        Self { quotes_helm: true, ..self }
    }

    pub const fn guards_pods(self) -> Self {
        Self { guards_pods: true, ..self }
    }
}

/// Makes `Rule`, with a variant for each record.
macro_rules! rules {
    ($($(#[doc = $line:literal])* $name:ident: $record:expr,)*) => {
        /// The kind of a finding. `docs/rules.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum Rule {
            $($name,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub const fn record(self) -> Record {
                match self {
                    $(Self::$name => $record,)*
                }
            }

            /// In Markdown. Its first paragraph says what the rule finds.
            pub fn page(self) -> String {
                let lines: &[&str] = match self {
                    $(Self::$name => &[$($line),*],)*
                };
                lines.iter().map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(line))).collect()
            }
        }
    };
}
pub(super) use rules;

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
