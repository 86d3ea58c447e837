//! The forms in which data is compared, so that two ways of printing the same thing meet.

use crate::proof::term::{Gather, Guard, Node, Op, Term, Terms};

#[derive(Clone, Copy, PartialEq)]
pub enum Piece {
    Item(Term),
    /// All the items of a list that is not known.
    Items(Term),
}

impl Piece {
    pub fn term(self) -> Term {
        let (Self::Item(term) | Self::Items(term)) = self;
        term
    }
}

/// What a term has in it if it is a list.
pub fn pieces(terms: &Terms, list: Term) -> Vec<(Guard, Piece)> {
    let mut all = Vec::new();
    add_pieces(terms, list, Guard::ALWAYS, &mut all);
    all
}

fn add_pieces(terms: &Terms, list: Term, guard: Guard, all: &mut Vec<(Guard, Piece)>) {
    let mut each = |lists: &[Term]| lists.iter().for_each(|list| add_pieces(terms, *list, guard, all));
    terms.spend(1);
    match terms.node(list) {
        _ if guard == Guard::NEVER
            || terms.is_exhausted()
            || terms.is_kind(list, "slice") == Guard::NEVER => {}
        Node::Choice(test, yes, no) => {
            add_pieces(terms, yes, terms.and(guard, test), all);
            add_pieces(terms, no, terms.and_not(guard, test), all);
        }
        Node::List(_, items) => {
            all.extend(items.iter().map(|&(own, item)| (terms.and(guard, own), Piece::Item(item))))
        }
        Node::Call(Op::Block, parts) => each(parts),
        Node::Call(Op::Loop(..), &[_, body, ..]) if pieces(terms, body).is_empty() => {}
        Node::Call(Op::Reread, &[inner]) if joined(terms, inner).is_some() => {
            each(&Vec::from_iter(joined(terms, inner).into_iter().flatten().map(|part| terms.reread(part))))
        }
        _ => match joined(terms, list) {
            Some(parts) => each(&parts),
            None => {
                let whole = copied_by_loop(terms, list).map_or(list, |(whole, _)| whole);
                all.push((terms.and(guard, terms.truth(whole)), Piece::Items(whole)))
            }
        },
    }
}

/// The lists that a function puts together.
fn joined(terms: &Terms, call: Term) -> Option<Vec<Term>> {
    match terms.node(call) {
        Node::Call(Op::Function("concat"), lists) => Some(lists.to_vec()),
        Node::Call(Op::Function("append"), &[list, item]) => Some(vec![list, terms.tuple([item])]),
        Node::Call(Op::Function("prepend"), &[list, item]) => Some(vec![terms.tuple([item]), list]),
        _ => None,
    }
}

/// What a loop prints item by item or entry by entry with no change, and how it prints each.
pub fn copied_by_loop(terms: &Terms, looped: Term) -> Option<(Term, Style)> {
    let Node::Call(Op::Loop(level, Gather::Block), &[over, body]) = terms.node(looped) else { return None };
    let key = terms.make(Node::Key(level));
    let item = terms.field(over, key);
    let value = match terms.node(body) {
        Node::List(_, &[(Guard::ALWAYS, value)]) => {
            Some(value).filter(|value| *value == terms.reread(item))?
        }
        Node::Call(Op::Put, &[Term::NO_ENTRIES, own, value]) if printed(terms, own)?.0 == key => value,
        _ => return None,
    };
    let style = if value == terms.reread(item) {
        Style::Exact
    } else {
        printed(terms, value).filter(|(own, _)| *own == item)?.1
    };
    Some((terms.reread(over), style))
}

/// How a value is printed. Each gives the same as the one before it wherever that gives a string.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Style {
    Bare,
    Exact,
    Quoted,
}

/// The value that a field is only a print of.
pub fn printed(terms: &Terms, field: Term) -> Option<(Term, Style)> {
    let line = match terms.node(field) {
        Node::Call(Op::Reread, &[value]) => return Some((value, Style::Exact)),
        Node::Call(Op::Scalar, &[line]) => terms.parts(line),
        _ => {
            return (terms.facts(field).is_text && terms.facts(field).is_unknown)
                .then_some((field, Style::Exact));
        }
    };
    let (start, inner) = (terms.as_str(line[0])?.strip_prefix("k: ")?, &line[1..]);
    let unquoted = |quote| {
        let (end, inner) = inner.split_last()?;
        let ends = [start.strip_prefix(quote)?, terms.as_str(*end)?.strip_suffix(quote)?];
        Some((terms.text([&[terms.str(ends[0])], inner, &[terms.str(ends[1])]].concat()), Style::Quoted))
    };
    let (mut value, mut style) = unquoted('"')
        .or_else(|| unquoted('\''))
        .unwrap_or_else(|| (terms.text([&[terms.str(start)], inner].concat()), Style::Bare));
    // Where the styles read the chart's own characters otherwise, they do not meet.
    let is_plain = |text: &str| text.chars().all(|one| one.is_ascii_alphanumeric() || "-_./".contains(one));
    terms.parts(value).iter().all(|part| terms.as_str(*part).is_none_or(is_plain)).then_some(())?;
    loop {
        (value, style) = match terms.node(value) {
            Node::Call(Op::Clean | Op::Print, &[inner]) => (inner, style),
            Node::Call(Op::Function("quote" | "squote"), &[inner]) if style == Style::Bare => {
                (inner, Style::Quoted)
            }
            Node::Call(Op::Function("toYaml"), &[inner]) if style == Style::Bare => {
                return Some((inner, Style::Exact));
            }
            _ => return Some((value, style)),
        };
    }
}

/// Whether the term spells out entries, as opposed to being a map or anything else for all we know.
pub fn has_entries(terms: &Terms, term: Term) -> bool {
    match terms.node(term) {
        Node::Map(..) | Node::Call(Op::Merge(_) | Op::Put, _) => true,
        Node::Choice(_, yes, no) => has_entries(terms, yes) || has_entries(terms, no),
        Node::Call(Op::Block, parts) => parts.iter().any(|part| has_entries(terms, *part)),
        Node::Call(Op::Reread | Op::Templated, args) => has_entries(terms, args[0]),
        _ => false,
    }
}

pub fn has_items(terms: &Terms, term: Term) -> bool {
    match terms.node(term) {
        Node::List(..) | Node::Call(Op::Block, _) => true,
        Node::Call(Op::Reread, &[inner]) => joined(terms, inner).is_some(),
        _ => joined(terms, term).is_some(),
    }
}
