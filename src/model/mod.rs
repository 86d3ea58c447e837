//! The result of a run as plain data: what the checks produce, and what the JSON report holds.

mod bump;
mod causes;
mod change;
mod conclude;
mod coverage;
mod finding;
mod fold;
mod grade;
mod merge;
mod proofs;
mod record;
mod report;
mod rules;
#[cfg(test)]
mod tests;

pub use change::{Change, Class, MADE_UP_WORD, Op, SourceLine, TemplateLine, Witness};
pub use coverage::*;
pub use finding::{Detail, Finding, Refused, Renamed};
pub use proofs::{Assumed, Assumption, Expressions, Proof, ProofVerdict};
pub use record::{Circumstance, Risk, Severity};
pub use report::*;
pub use rules::Rule;

/// The name that JSON gives a unit variant, which text reports use too.
fn json_name(variant: &impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}

macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&json_name(self))
            }
        }
    )*};
}
display_as_in_json!(Bump, Class, Op, ProofVerdict, Rule, Severity);
