//! Puts a difference into words: the two expressions, cut down to the part that differs, and the lines behind them.

use foldhash::{HashMap, HashSet};

use super::compare::{ANY_KEY, Difference};
use super::term::{Guard, Node, Op, Term, Terms};
use crate::manifest::FieldPath;
use crate::support::Pair;
use crate::template::Place;

pub fn path(keys: &[&str]) -> String {
    FieldPath::of(keys.iter().take_while(|key| **key != ANY_KEY)).to_string()
}

/// `difference` is the part of the `field` that differs.
pub fn expressions(terms: &Terms, field: &Difference, difference: &Difference) -> Pair<String> {
    let printed = field.terms.map(|side| terms.within(is_printed(terms, *side), field.care));
    if printed.base != printed.head {
        return conditions(terms, printed);
    }
    let (mut sides, mut care) = (difference.terms, difference.care);
    loop {
        sides = sides.map(|side| settled(terms, *side, care));
        let printed = sides.map(|side| terms.within(is_printed(terms, *side), care));
        if printed.base != printed.head {
            return conditions(terms, printed);
        }
        care = terms.and(care, printed.base);
        let inner = match sides.map(|side| terms.node(settled(terms, *side, care))) {
            Pair {
                base: Node::Choice(test, yes, no),
                head: Node::Choice(other_test, other_yes, other_no),
            } if test == other_test && !is_about_a_default(terms, test) => {
                care = if yes == other_yes { terms.and_not(care, test) } else { terms.and(care, test) };
                if yes == other_yes {
                    Pair { base: no, head: other_no }
                } else {
                    Pair { base: yes, head: other_yes }
                }
            }
            Pair { base: Node::List(_, own), head: Node::List(_, other) } => {
                let only = |own: &[(Guard, Term)], other: &[_]| {
                    own.iter()
                        .find(|item| !other.contains(*item))
                        .map_or(Term::NIL, |&(guard, item)| terms.only(guard, item))
                };
                Pair { base: only(own, other), head: only(other, own) }
            }
            Pair { base: Node::Call(Op::Block, own), head: Node::Call(Op::Block, other) } => {
                let only = |own: &[Term], other: &[_]| {
                    own.iter().copied().find(|part| !other.contains(part)).unwrap_or(Term::NIL)
                };
                Pair { base: only(own, other), head: only(other, own) }
            }
            _ => break,
        };
        if inner.base == inner.head || care == Guard::NEVER {
            break;
        }
        sides = inner;
    }
    sides.map(|side| terms.spelled(settled(terms, *side, care)))
}

fn is_about_a_default(terms: &Terms, test: Guard) -> bool {
    terms.atoms(test).iter().any(|atom| matches!(terms.node(*atom), Node::Call(Op::IsDefault, _)))
}

/// The term without the choices at its top that `care` decides.
pub fn settled(terms: &Terms, term: Term, care: Guard) -> Term {
    match terms.node(term) {
        Node::Choice(test, yes, no) if !terms.is_exhausted() => {
            let test = terms.within(test, care);
            let arm = |arm, guard| {
                if test == guard {
                    Term::NIL
                } else {
                    settled(
                        terms,
                        arm,
                        terms.and(care, if guard == Guard::NEVER { test } else { terms.not(test) }),
                    )
                }
            };
            if terms.ways(term, false).is_some() {
                terms.choice(test, arm(yes, Guard::NEVER), arm(no, Guard::ALWAYS))
            } else {
                term
            }
        }
        _ => term,
    }
}

fn is_printed(terms: &Terms, term: Term) -> Guard {
    terms.ways(term, false).map_or(Guard::ALWAYS, |ways| {
        terms.any(ways.into_iter().filter(|(_, way)| *way != Term::NIL).map(|(guard, _)| guard))
    })
}

/// Two conditions, without what both ask for.
fn conditions(terms: &Terms, guards: Pair<Guard>) -> Pair<String> {
    let literals =
        terms.atoms(guards.base).into_iter().flat_map(|atom| [terms.atom(atom), terms.not(terms.atom(atom))]);
    let is_asked = |literal: &Guard| {
        !guards.any(|guard| *guard == Guard::NEVER || terms.and_not(*guard, *literal) != Guard::NEVER)
    };
    let common = terms.all(literals.filter(is_asked));
    let cut = guards.map(|guard| terms.within(*guard, common));
    let shown =
        if cut.any(|guard| *guard == Guard::ALWAYS) && terms.atoms(common).len() < 2 { guards } else { cut };
    shown.map(|guard| match *guard {
        Guard::NEVER => "not printed".to_owned(),
        Guard::ALWAYS => "printed".to_owned(),
        guard => format!("printed when {}", terms.spelled(terms.test(guard))),
    })
}

/// The parts that only one side has.
pub fn own_parts(terms: &Terms, sides: Pair<Term>) -> Pair<HashSet<Term>> {
    let all = sides.map(|side| {
        let mut parts = HashSet::default();
        terms.walk(&[*side], &mut |term, _| parts.insert(term));
        parts
    });
    Pair { base: &all.base - &all.head, head: &all.head - &all.base }
}

/// Whether the sides differ in something that the prover does not follow, so that they may as well be the same.
pub fn is_unread(terms: &Terms, own: &Pair<HashSet<Term>>) -> bool {
    own.base.iter().chain(&own.head).any(|term| match terms.node(*term) {
        Node::Call(Op::Unknown | Op::Include | Op::Opaque, _) => true,
        Node::Call(
            Op::Function("fromYaml" | "fromJson" | "fromYamlArray" | "fromJsonArray") | Op::Parsed,
            args,
        ) => {
            let mut has_lines = false;
            terms.walk(args, &mut |_, node| {
                has_lines |= matches!(node, Node::Str(text) if text.contains('\n') || text.contains("\":"));
                !has_lines && !matches!(node, Node::Call(Op::Tpl, _))
            });
            has_lines
        }
        _ => false,
    })
}

/// The statements that made any of these parts, or that decide with one of them.
pub fn places(terms: &Terms, sources: &[(Place, Term)], own: &HashSet<Term>, whole: Term) -> Vec<Place> {
    let mut atoms = HashSet::default();
    terms.walk(&[whole], &mut |term, _| atoms.insert(term));
    let of = |among: &HashSet<Term>| {
        let mut known = HashMap::default();
        let is_made_of = |(_, term): &&(Place, Term)| {
            !terms.facts(*term).has_newline && has_part(terms, *term, among, &mut known)
                || is_indented_part(terms, *term, among, &mut known)
        };
        Vec::from_iter(sources.iter().filter(is_made_of).map(|(place, _)| *place))
    };
    let own = of(own);
    indexmap::IndexSet::<Place>::from_iter(if own.is_empty() { of(&atoms) } else { own })
        .into_iter()
        .collect()
}

/// Whether the text is one such part, as `nindent` gives it.
fn is_indented_part(
    terms: &Terms,
    text: Term,
    among: &HashSet<Term>,
    known: &mut HashMap<Term, bool>,
) -> bool {
    matches!(terms.node(text), Node::Call(Op::Text, &[_, hole]) if !terms.facts(hole).has_newline && has_part(terms, hole, among, known))
}

fn has_part(terms: &Terms, term: Term, among: &HashSet<Term>, known: &mut HashMap<Term, bool>) -> bool {
    if let Some(found) = known.get(&term) {
        return *found;
    }
    let found = match terms.node(term) {
        _ if !terms.facts(term).is_unknown => false,
        Node::Input(_) => false,
        _ if among.contains(&term) => true,
        Node::Test(guard) => terms.atoms(guard).iter().any(|atom| among.contains(atom)),
        Node::Call(_, args) => args.iter().any(|arg| has_part(terms, *arg, among, known)),
        Node::Choice(_, yes, no) => has_part(terms, yes, among, known) || has_part(terms, no, among, known),
        _ => false,
    };
    *known.entry(term).or_insert(found)
}
