//! Tells the edits that random values cause from real changes to how those values are generated.

use std::collections::HashSet;

use serde_json::Value;

use super::walk::{self, Edit};
use crate::model::Op;
use crate::noise::{MaskedResource, RANDOM, is_masked};

/// Values that are masked alike on both sides, and made from different recipes.
pub fn regenerated(base: &MaskedResource, head: &MaskedResource, known: &[Edit]) -> Vec<Edit> {
    let (Some(old), Some(new)) = (&base.described, &head.described) else { return Vec::new() };
    let is_new = |edit: &Edit| {
        let overlaps = |one: &Edit| edit.path.starts_with(&one.path) || one.path.starts_with(&edit.path);
        let has_mask = || is_masked(&edit.values().map(Value::to_string).collect::<String>());
        edit.op == Op::Modified && has_mask() && !known.iter().any(overlaps)
    };
    walk::edits(old, new, &|_, _| false).into_iter().filter(is_new).collect()
}

/// Whether some render of each side gave the same value there, so that only luck differs.
pub fn explains(base: &MaskedResource, head: &MaskedResource, edit: &Edit) -> bool {
    if base.varying.is_empty() && head.varying.is_empty() {
        return false;
    }
    // The tracer's masks owe nothing to luck.
    let is_traced = base.described.is_some() || head.described.is_some();
    if is_traced && edit.values().any(|value| value.to_string().contains(RANDOM)) {
        return false;
    }
    let varies = |side: &MaskedResource| side.produced(&edit.path).collect::<HashSet<_>>().len() > 1;
    if edit.reordered {
        return base.varying.iter().chain(&head.varying).any(|path| path.keys() == edit.path.keys());
    }
    (varies(base) || varies(head))
        && base.produced(&edit.path).any(|old| head.produced(&edit.path).any(|new| old == new))
}
