//! The matrix's `mask` and `ignore`, for noise that repeating a render does not reveal.

use anyhow::{Result, ensure};
use regex::Regex;

use super::file::{MatrixFile, NoiseEntry};
use super::shorthand::Short;
use crate::manifest::{FieldPath, Select};

/// Part of some resources. With no path it is the whole of each.
#[derive(Clone, Debug, Default)]
pub struct NoiseRule {
    pub select: Select,
    pub path: Option<FieldPath>,
    /// Only the text that matches, rather than the whole value.
    pub pattern: Option<Regex>,
}

#[derive(Clone, Debug, Default)]
pub struct NoiseRules {
    /// Values that are replaced; whether the field exists is still compared.
    pub mask: Vec<NoiseRule>,
    /// Fields and resources that are left out.
    pub ignore: Vec<NoiseRule>,
}

impl NoiseRules {
    pub fn read(file: &MatrixFile) -> Result<Self> {
        Ok(Self { mask: rules(&file.mask, true)?, ignore: rules(&file.ignore, false)? })
    }
}

fn rules(entries: &[Short<NoiseEntry>], is_mask: bool) -> Result<Vec<NoiseRule>> {
    let mut rules = Vec::new();
    for entry in entries {
        if is_mask {
            ensure!(
                !entry.path.is_empty() || entry.pattern.is_some(),
                "a `mask` needs a `path` or a `pattern`"
            );
        } else {
            ensure!(
                entry.pattern.is_none(),
                "an `ignore` takes no `pattern`; use `mask` for part of a value"
            );
            ensure!(
                !entry.path.is_empty() || entry.select.as_ref().is_some_and(|select| !select.is_empty()),
                "an `ignore` needs a `path`, or a `select` that is not empty"
            );
        }
        let paths =
            entry.path.iter().map(|path| Some(path.0.clone())).chain(entry.path.is_empty().then_some(None));
        let pattern = entry.pattern.as_ref().map(|pattern| &pattern.0);
        let select = entry.select.clone().unwrap_or_default();
        rules.extend(paths.map(|path| NoiseRule { select: select.clone(), path, pattern: pattern.cloned() }));
    }
    Ok(rules)
}
