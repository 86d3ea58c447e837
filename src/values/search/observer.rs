//! All that the search asks about an input. It knows no rule, schema or helm: only these answers.

use super::input::Input;
use super::key::Key;
use super::space::Scope;
use crate::render::Traced;
use crate::support::Pair;

pub struct Seen {
    pub key: Key,
    /// Whether it may be an upgrade hazard.
    pub may_harm: bool,
}

pub trait Observer: Sync {
    /// What the traces of an input show, as far as a user could meet it.
    fn observe(&self, input: &Input, traced: &Pair<Traced>, scope: Scope) -> Vec<Seen>;

    /// The same for an input that has not been traced.
    fn keys(&self, input: &Input, scope: Scope) -> Vec<Key>;

    /// Whether the baseline's render is valid, as it is for anyone who runs the chart.
    fn could_be_in_use(&self, input: &Input, baseline: &Traced) -> bool;

    /// The new scheduling values that work only while something unrelated is set.
    fn idle_values(&self, input: &Input, scope: Scope) -> Vec<Key>;
}
