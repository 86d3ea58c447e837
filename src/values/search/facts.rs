//! What the templates were seen to do with a value.

use std::collections::BTreeSet;

const COMPARING: [&str; 13] = [
    "key",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "has",
    "mustHas",
    "contains",
    "hasPrefix",
    "hasSuffix",
    "semverCompare",
];
const TYPE_TESTS: [&str; 5] = ["kindIs", "kindOf", "typeIs", "typeOf", "typeIsLike"];

/// Functions under which no value can hide another.
const SPELLING: [&str; 7] = ["print", "quote", "squote", "toString", "int", "int64", "b64enc"];

/// What the traces of one input show about a value.
#[derive(Default)]
pub struct Facts {
    /// The functions and keywords that it was given to.
    pub given_to: BTreeSet<&'static str>,
    /// What it was compared with.
    pub literals: BTreeSet<String>,
    /// Those of them that the baseline knows.
    pub old_literals: BTreeSet<String>,
    /// Whether the baseline tests its type, and so allows for text in place of a map.
    pub takes_text: bool,
    /// The key that the template prints it under.
    pub printed_under: Option<String>,
    /// Whether it decides a branch on the baseline, which thereby allows for its being empty.
    pub is_tested: bool,
    /// Whether it decides a branch on either side.
    pub decides: bool,
    /// Whether values inside it are read by name.
    pub has_parts: bool,
}

impl Facts {
    pub fn add_use(&mut self, by: &'static str, literals: &[String]) {
        self.given_to.insert(by);
        if COMPARING.contains(&by) {
            self.literals.extend(literals.iter().cloned());
        }
    }

    /// Says that the uses so far are the baseline's.
    pub fn credit_to_baseline(&mut self) {
        if self.old_literals.len() < self.literals.len() {
            self.old_literals.clone_from(&self.literals);
        }
        self.takes_text = self.is_type_tested();
    }

    /// Whether it goes into the output, and has no say in what else does.
    pub fn is_only_printed(&self) -> bool {
        !self.decides && !self.has_parts && self.given_to.iter().all(|by| SPELLING.contains(by))
    }

    pub fn is_type_tested(&self) -> bool {
        self.is_given_to(&TYPE_TESTS)
    }

    pub fn is_given_to(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.given_to.contains(name))
    }
}
