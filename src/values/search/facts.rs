//! What the templates do with a value, as a trace or the terms show it.

use std::collections::BTreeSet;

use crate::proof::Uses;
use crate::template::{Wish, wishes};

const TYPE_TESTS: [&str; 5] = ["kindIs", "kindOf", "typeIs", "typeOf", "typeIsLike"];

#[derive(Default)]
pub struct Facts {
    /// The functions and keywords that it is given to.
    pub given_to: BTreeSet<&'static str>,
    /// What those ask of it.
    pub wishes: Vec<Wish>,
    /// Whether the baseline tests its type, and so allows for text in place of a map.
    pub takes_text: bool,
    /// Whether the baseline indents it, and so allows for several lines.
    pub takes_lines: bool,
    /// The key that the template prints it under.
    pub printed_under: Option<String>,
    /// Whether it decides a branch on the baseline, which thereby allows for its being empty.
    pub is_tested: bool,
    /// Whether a template stopped after reading it.
    pub is_demanded: bool,
    /// Whether the baseline prints it.
    pub is_printed: bool,
    /// Whether values inside it are read by name.
    pub has_parts: bool,
}

impl From<&Uses> for Facts {
    fn from(uses: &Uses) -> Self {
        let mut facts = Self { is_tested: true, ..Self::default() };
        uses.iter().for_each(|(by, literals)| facts.add_use(by, literals, false));
        facts
    }
}

impl Facts {
    pub fn add_use(&mut self, by: &'static str, literals: &[String], is_base: bool) {
        self.given_to.insert(by);
        self.takes_text |= is_base && TYPE_TESTS.contains(&by);
        self.takes_lines |= is_base && matches!(by, "indent" | "nindent");
        self.is_printed |= is_base && by == "print";
        if by == "under" {
            self.printed_under = literals.first().cloned();
        }
        for wish in wishes(by, literals) {
            if !self.wishes.contains(&wish) {
                self.wishes.push(wish);
            }
        }
    }

    /// The words that the chart knows for it.
    pub fn choices(&self) -> impl Iterator<Item = &str> + Clone {
        self.wishes.iter().filter_map(|wish| if let Wish::Choice(word) = wish { Some(&**word) } else { None })
    }

    pub fn is_type_tested(&self) -> bool {
        self.is_given_to(&TYPE_TESTS)
    }

    /// Whether its contents are tested, and not only whether it has any.
    pub fn is_looked_into(&self) -> bool {
        let is_test = |wish: &Wish| matches!(wish, Wish::Choice(_) | Wish::Word(_) | Wish::Bound(_));
        self.wishes.iter().any(is_test)
            || self.is_type_tested()
            || self.is_given_to(&[
                "len",
                "eq",
                "ne",
                "has",
                "splitList",
                "split",
                "urlParse",
                "semverCompare",
            ])
    }

    /// Whether all that is done with it is to test it.
    pub fn is_switch(&self) -> bool {
        !self.is_demanded && self.given_to.iter().all(|by| ["not", "ternary"].contains(by))
    }

    pub fn has_fallback(&self) -> bool {
        self.is_given_to(&["default", "coalesce", "or", "dig"])
    }

    pub fn is_given_to(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.given_to.contains(name))
    }
}
