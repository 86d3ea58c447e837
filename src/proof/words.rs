//! The words that a term spells out.

use super::term::{Node, Op, Term, Terms};
use crate::manifest::{FieldPath, is_scheduling_word, walk};

/// The strings that a term spells out, and those among its defaults.
pub fn each_literal<'a>(terms: &Terms<'a>, all: &[Term], visit: &mut dyn FnMut(&'a str)) {
    terms.walk(all, &mut |_, node| {
        match node {
            Node::Str(text) => visit(text),
            Node::Map(_, _, entries) => entries.iter().for_each(|entry| visit(entry.key)),
            Node::Given(_, defaults) => {
                for layer in terms.layers(defaults) {
                    walk(layer.json, &mut FieldPath::default(), &mut |_, value| {
                        value
                            .as_str()
                            .into_iter()
                            .chain(value.as_object().into_iter().flatten().map(|(key, _)| key.as_str()))
                            .for_each(&mut *visit);
                        terms.spend(1);
                        true
                    });
                }
            }
            _ => {}
        }
        !matches!(node, Node::Call(Op::Dot, _))
    });
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|one: char| !one.is_alphanumeric() && !"./-_".contains(one)).filter(|word| !word.is_empty())
}

pub fn names_scheduling(terms: &Terms, all: &[Term]) -> bool {
    let mut found = false;
    each_literal(terms, all, &mut |text| found = found || words(text).any(is_scheduling_word));
    found
}
