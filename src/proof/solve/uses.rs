//! What the terms do with each knob, from which its contents follow.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::knobs::{Knob, Knobs, constants};
use crate::proof::term::{Node, Op, Term, Terms};

const MOST_NUMBERS: usize = 4;

/// The functions that a knob goes into, each with the constants among its other arguments, as a trace has them.
pub type Uses = IndexSet<(&'static str, Vec<String>)>;

/// Those that the terms spell out, or have as defaults.
fn numbers_in(terms: &Terms, all: &[Term]) -> Vec<String> {
    let mut numbers = IndexSet::new();
    terms.walk(all, &mut |term, node| {
        match node {
            Node::Int(..) | Node::Float(_) => numbers.extend(constants(terms, term)),
            Node::Given(_, defaults) => numbers.extend(
                terms.layers(defaults).iter().filter_map(|layer| Some(layer.json.as_number()?.to_string())),
            ),
            _ => {}
        }
        true
    });
    numbers.into_iter().take(MOST_NUMBERS).collect()
}

pub fn uses(terms: &Terms, knobs: &Knobs, roots: &[Term]) -> HashMap<Knob, Uses> {
    let mut all = HashMap::<Knob, Uses>::default();
    terms.walk(roots, &mut |term, node| {
        let Node::Call(op, args) = node else { return terms.facts(term).is_unknown };
        let is_about_a_type =
            |arg: &Term| matches!(terms.node(*arg), Node::Call(Op::Function("kindOf" | "typeOf"), _));
        let (function, subjects) = match op {
            Op::Function("eq") if args.iter().any(is_about_a_type) => return true,
            Op::Function(function) => (function, args),
            Op::TrimStart | Op::TrimEnd => ("trim", args),
            Op::Tpl | Op::Templated => ("tpl", &args[..1]),
            // The keys of the other map are worth giving, as they are for `omit`.
            Op::Merge(_) => ("omit", args),
            Op::Field | Op::Has if matches!(terms.node(args[0]), Node::Map(..)) => ("key", &args[1..]),
            Op::Loop(..) => ("range", &args[..1]),
            _ => return terms.facts(term).is_unknown,
        };
        let mut own = vec![(function, Vec::from_iter(args.iter().flat_map(|arg| constants(terms, *arg))))];
        // A loop may compare its index with any number in it, and a bound may be another value.
        if matches!(function, "range" | "lt") {
            own.push(("lt", numbers_in(terms, args)));
        }
        for knob in knobs.of(subjects) {
            all.entry(knob).or_default().extend(own.iter().cloned());
        }
        true
    });
    all
}
