//! What to search: the templates whose terms differ, and those that can run an edited line.

use std::collections::BTreeSet;

use crate::manifest::FieldPath;
use crate::proof::{Differing, Keys};

/// Templates that are searched together, by their short names, with what their terms say.
#[derive(Default)]
pub struct Aim {
    pub templates: BTreeSet<String>,
    /// Whether they can run an edited line, and not only read a changed default.
    pub is_edited: bool,
    pub has_pod: bool,
    pub terms: Differing,
}

/// Whether the path is one of these, or lies inside or around one.
pub fn meets_any(all: &BTreeSet<Keys>, path: &FieldPath) -> bool {
    let keys = Keys::from(path);
    !path.0.is_empty() && all.iter().any(|own| own.meets(&keys).is_some())
}

impl Aim {
    /// One template, with nothing known about it.
    pub fn at(template: &str) -> Self {
        Self { templates: [template.to_owned()].into(), ..Self::default() }
    }

    /// Whether the terms have all that may differ in what is printed.
    pub fn is_exact(&self) -> bool {
        !self.terms.is_unread
    }

    pub fn absorb(mut self, other: Self) -> Self {
        self.templates.extend(other.templates);
        self.terms.absorb(other.terms);
        Self { is_edited: true, has_pod: true, ..self }
    }
}
