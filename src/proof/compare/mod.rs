//! Compares two terms as Kubernetes would read them, and finds a condition under which they may differ.

mod lists;
pub mod shapes;

use std::cell::RefCell;

use serde_json::{Value as Json, json};

use super::assumptions::{Assumption, Assumptions, values_in};
use super::axioms::Axioms;
use super::term::{Gather, Guard, Interpreter, Node, Op, Term, Terms};
use super::words::names_scheduling;
use crate::manifest::{is_as_absent, is_quantity, is_scheduling_default, is_string_map, nanos};
use crate::support::{Pair, limits};
use shapes::{Style, copied_by_loop, has_entries, has_items, printed};

/// Stands in a path for any key that is not spelled out.
pub const ANY_KEY: &str = "*";
/// The scheduling fields that take a number or a flag. All others take strings.
const NO_STRINGS: [&str; 8] =
    ["priority", "tolerationSeconds", "weight", "maxSkew", "minDomains", "value", "globalDefault", "count"];
/// Those that take a list of strings. Printed bare, as `[a b]`, such a list is valid and has one item.
const WORD_LISTS: [&str; 4] = ["values", "namespaces", "matchLabelKeys", "mismatchLabelKeys"];
/// The fields in which the API server refuses braces.
const NO_BRACES: [&str; 6] =
    ["nodeSelector", "tolerations", "priorityClassName", "runtimeClassName", "schedulerName", "nodeName"];

#[derive(Clone)]
pub struct Difference<'a> {
    pub path: Vec<&'a str>,
    /// What each side has there.
    pub terms: Pair<Term>,
    /// The condition under which they are compared. What they are elsewhere does not matter.
    pub care: Guard,
}

pub struct Comparer<'c, 't, 'a> {
    terms: &'t Terms<'a>,
    axioms: &'c Axioms<'t, 'a>,
    path: Vec<&'a str>,
    /// Whether Kubernetes' own types read it.
    is_typed: bool,
    /// Whether it is an argument of something, so that only the very same value will do.
    is_exact: bool,
    /// Set if all of the output is compared: the versions that moved, old and new.
    versions: Option<&'c [(String, String)]>,
    last_step: usize,
    /// Whether the resource is one that a user writes in the values.
    pub is_the_users: bool,
    pub assumed: Assumptions,
    /// Each condition under which two parts were not shown to be the same.
    pub failed: RefCell<Vec<Guard>>,
}

/// `Err` has the difference, once it is known where it is.
type Same<'a> = Result<(), Option<Difference<'a>>>;

impl<'c, 't, 'a> Comparer<'c, 't, 'a> {
    pub fn new(
        terms: &'t Terms<'a>,
        axioms: &'c Axioms<'t, 'a>,
        is_typed: bool,
        versions: Option<&'c [(String, String)]>,
    ) -> Self {
        Self {
            terms,
            axioms,
            path: Vec::new(),
            is_typed,
            is_exact: false,
            versions,
            last_step: 0,
            is_the_users: false,
            assumed: Assumptions::default(),
            failed: RefCell::default(),
        }
    }

    /// Compares what the sides have at a path, wherever `care` holds.
    pub fn difference(&mut self, path: &[&'a str], sides: Pair<Term>, care: Guard) -> Option<Difference<'a>> {
        self.path = path.to_vec();
        self.last_step =
            self.terms.steps() + limits::PROOF_STEPS_OF_A_FIELD * if self.versions.is_some() { 4 } else { 1 };
        let found = self.same(sides.base, sides.head, care).err()?;
        Some(found.unwrap_or(Difference { path: path.to_vec(), terms: sides, care }))
    }

    /// The parts are the same if the condition under which they differ can never hold.
    fn same_unless(&self, differs: Guard) -> Same<'a> {
        if !self.axioms.is_possible(differs) {
            return Ok(());
        }
        self.failed.borrow_mut().push(differs);
        Err(None)
    }

    /// The key that is this many steps above the end of the path.
    fn key(&self, above: usize) -> &'a str {
        self.path.iter().rev().nth(above).copied().unwrap_or_default()
    }

    fn is_inert(&self, empty: &Json) -> bool {
        !self.is_exact && is_as_absent(self.key(1), self.key(0), empty, self.is_typed)
    }

    fn same(&mut self, base: Term, head: Term, care: Guard) -> Same<'a> {
        let terms = self.terms;
        terms.spend(4);
        if base == head || care == Guard::NEVER {
            return Ok(());
        }
        if terms.steps() > self.last_step || terms.is_exhausted() {
            return Err(None);
        }
        let (base, head) = (self.plainer(base, false), self.plainer(head, true));
        match (terms.node(base), terms.node(head)) {
            _ if base == head => Ok(()),
            (Node::Choice(test, yes, no), _) => {
                self.same(yes, head, terms.and(care, test))?;
                self.same(no, head, terms.and_not(care, test))
            }
            (_, Node::Choice(test, yes, no)) => {
                self.same(base, yes, terms.and(care, test))?;
                self.same(base, no, terms.and_not(care, test))
            }
            (Node::Test(own), Node::Test(other)) => self.same_unless(terms.and(care, terms.xor(own, other))),
            _ if self.is_any(&has_entries, base, head) || self.is_any(&has_items, base, head) => {
                // The same call with the same arguments needs no taking apart, which a merge would never be done with.
                let is_merge =
                    matches!(terms.node(base), Node::Call(Op::Merge(_) | Op::Reread | Op::Templated, _));
                if is_merge && self.same_call(base, head, care).is_ok() {
                    Ok(())
                } else {
                    self.same_parts(base, head, care)
                }
            }
            (Node::Nil, _) => self.same_unless(terms.and(care, self.counts(head))),
            (_, Node::Nil) => self.same_unless(terms.and(care, self.counts(base))),
            _ if self.are_alike(base, head)
                || self.same_call(base, head, care).is_ok()
                || self.same_print(base, head, care).is_some() =>
            {
                Ok(())
            }
            _ => match [base, head].map(|side| self.split(side)) {
                [Some(base), _] => self.same(base, head, care),
                [_, Some(head)] => self.same(base, head, care),
                _ => self.same_unless(care),
            },
        }
    }

    fn is_any(&self, test: &dyn Fn(&Terms, Term) -> bool, base: Term, head: Term) -> bool {
        test(self.terms, base) || test(self.terms, head)
    }

    /// The term without what makes no difference in this place.
    fn plainer(&mut self, term: Term, is_head: bool) -> Term {
        let (terms, is_for_scheduling) = (self.terms, self.versions.is_none());
        match terms.node(term) {
            _ if self.is_exact => term,
            // A map of strings has no maps in it to be written to.
            Node::Call(Op::Reread, &[inner]) if is_string_map(self.key(0)) => match terms.node(inner) {
                Node::Call(Op::After, &[value, _, written])
                    if terms.leaves_keys(written) && self.is_inner_merge(written) =>
                {
                    self.plainer(terms.reread(value), is_head)
                }
                _ => term,
            },
            Node::Call(Op::Loop(..), _) => match copied_by_loop(terms, term) {
                Some((whole, style))
                    if style == Style::Exact
                        || is_for_scheduling
                            && (style == Style::Quoted) == is_head
                            && is_string_map(self.key(0)) =>
                {
                    self.assumed.add(Assumption::Valid, values_in(terms, &[whole], &|_| true));
                    whole
                }
                _ => term,
            },
            Node::Map(_, None, [_, ..]) if self.key(0) == "labelSelector" && self.is_typed => {
                lists::with_labels_for_expressions(terms, term)
            }
            _ => term,
        }
    }

    /// Whether a write only merges into the maps that are inside.
    fn is_inner_merge(&self, written: Term) -> bool {
        matches!(self.terms.node(written), Node::Call(Op::Below, &[inner]) if !matches!(self.terms.node(inner), Node::Map(..) | Node::Call(Op::Each, _)))
    }

    /// Where the term is not as good as no field at all.
    fn counts(&self, term: Term) -> Guard {
        let terms = self.terms;
        if let Some(json) = self.constant(term) {
            let is_default = !self.is_exact && is_scheduling_default(&self.path, &json);
            let is_nothing = json == "" && self.is_inert(&json);
            return Guard::of(!is_default && !is_nothing);
        }
        let (value, style) = printed(terms, term).unwrap_or((term, Style::Exact));
        let takes_strings = self.versions.is_none() && !NO_STRINGS.contains(&self.key(0))
            || style == Style::Exact && is_string_map(self.key(0));
        let is_inert = [json!(""), json!({}), json!([])].iter().any(|empty| self.is_inert(empty));
        match style {
            _ if self.is_exact => terms.not(terms.is_nil(term)),
            Style::Quoted if is_inert => {
                terms.not(terms.or(terms.is_nil(value), terms.equals(value, Term::NO_TEXT)))
            }
            Style::Quoted => Guard::ALWAYS,
            // Of what `if` takes for false, only a 0 and `false` are left, and those are no strings.
            _ if is_inert && takes_strings => terms.truth(value),
            _ => terms.not(terms.is_nil(value)),
        }
    }

    fn constant(&self, term: Term) -> Option<Json> {
        let (terms, is_known) = (self.terms, !self.terms.facts(term).is_unknown);
        is_known
            .then(|| Interpreter::new(terms, terms.cx, None).value(term).ok())
            .flatten()
            .map(|value| value.to_json(terms.cx))
    }

    /// For two constants that are not the very same.
    fn are_alike(&self, base: Term, head: Term) -> bool {
        let Some((base, head)) = self.constant(base).zip(self.constant(head)).filter(|_| !self.is_exact)
        else {
            return false;
        };
        let is_label = matches!(self.key(1), "labels" | "annotations");
        let moved = |text: &str| {
            let versions = self.versions.filter(|_| is_label).unwrap_or_default().iter();
            versions.fold(text.to_owned(), |text, (old, new)| {
                text.replace(&old.replace('+', "_"), &new.replace('+', "_")).replace(old, new)
            })
        };
        base.as_str().is_some_and(|text| head == moved(text))
            || is_quantity(&self.path) && nanos(&base).is_some() && nanos(&base) == nanos(&head)
    }

    /// As a choice, if it is a text with one in it.
    fn split(&self, term: Term) -> Option<Term> {
        let terms = self.terms;
        let (text, is_scalar) =
            if let Node::Call(Op::Scalar, &[text]) = terms.node(term) { (text, true) } else { (term, false) };
        let parts = terms.parts(text);
        let (at, test, arms) = parts.iter().enumerate().find_map(|(at, part)| match terms.node(*part) {
            Node::Choice(test, yes, no) => Some((at, test, [yes, no])),
            _ => None,
        })?;
        let [yes, no] = arms
            .map(|arm| terms.text([&parts[..at], &[arm], &parts[at + 1..]].concat()))
            .map(|text| if is_scalar { terms.folded(Op::Scalar, &[text]) } else { text });
        Some(terms.make(Node::Choice(test, yes, no)))
    }

    fn exactly(&mut self, base: Term, head: Term, care: Guard) -> Same<'a> {
        let was_exact = std::mem::replace(&mut self.is_exact, true);
        let same = self.same(base, head, care).map_err(|_| None);
        self.is_exact = was_exact;
        same
    }

    fn same_call(&mut self, base: Term, head: Term, care: Guard) -> Same<'a> {
        let terms = self.terms;
        let (Node::Call(op, own), Node::Call(other_op, other)) = (terms.node(base), terms.node(head)) else {
            return Err(None);
        };
        if op == Op::Text && other_op == Op::Text {
            let same = own.iter().zip(other).take_while(|(own, other)| own == other).count();
            let ends = own[same..]
                .iter()
                .rev()
                .zip(other[same..].iter().rev())
                .take_while(|(own, other)| own == other)
                .count();
            if same + ends > 0 {
                let [own, other] =
                    [own, other].map(|parts| terms.text(parts[same..parts.len() - ends].iter().copied()));
                return self.exactly(own, other, care);
            }
        }
        if op != other_op || own.len() != other.len() {
            return Err(None);
        }
        let care = if terms.is_captured(base, terms.test(care)) { Guard::ALWAYS } else { care };
        for (at, (own, other)) in own.iter().zip(other).enumerate() {
            match (op, at) {
                // What each turn prints is read as the whole is.
                (Op::Loop(_, Gather::Block), 1) if !self.is_exact && has_items(terms, *own) => {
                    self.same(*own, *other, care)?
                }
                // The examples of whole resources are there for their labels, which have the version in them.
                (Op::Tpl | Op::Templated, 2)
                    if self.is_the_users && !names_scheduling(terms, &[base, head]) => {}
                _ => self.exactly(*own, *other, care)?,
            }
        }
        Ok(())
    }

    /// One value in two styles, where the head's only adds quotes to what must be a string anyway.
    fn same_print(&mut self, base: Term, head: Term, care: Guard) -> Option<()> {
        let terms = self.terms;
        let for_scheduling = self.versions.is_none() && self.is_typed && !self.is_exact;
        if let Node::Call(Op::Templated, &[value, _, Term::NIL]) = terms.node(head)
            && for_scheduling
            && self.path.iter().any(|key| NO_BRACES.contains(key))
        {
            self.same(base, value, care).ok()?;
            self.assumed.add(Assumption::Valid, values_in(terms, &[value], &|_| true));
            return Some(());
        }
        let ((old, old_style), (new, style)) =
            printed(terms, base).zip(printed(terms, head)).filter(|_| !self.is_exact)?;
        let takes_strings = self.key(1) == "tolerations" && self.key(0) == "value"
            || is_string_map(self.key(1))
            || !NO_STRINGS.contains(&self.key(0));
        (old_style == style
            || for_scheduling
                && old_style < style
                && if style == Style::Exact { !WORD_LISTS.contains(&self.key(0)) } else { takes_strings })
        .then_some(())?;
        self.exactly(old, new, care).ok()?;
        self.assumed.add(Assumption::Valid, values_in(terms, &[old], &|_| old_style != style));
        Some(())
    }

    fn same_parts(&mut self, base: Term, head: Term, care: Guard) -> Same<'a> {
        let terms = self.terms;
        let is_map = self.is_any(&has_entries, base, head);
        let is_neither = |term| {
            terms.is_kind(term, "map") == Guard::NEVER
                && terms.is_kind(term, "slice") == Guard::NEVER
                && term != Term::NIL
        };
        if is_neither(base) || is_neither(head) || self.path.ends_with(&[ANY_KEY; 2]) {
            return self.same_unless(care);
        }
        if !self.is_inert(&if is_map { json!({}) } else { json!([]) }) {
            self.same_unless(terms.and(care, terms.xor(terms.is_nil(base), terms.is_nil(head))))?;
        }
        if is_map {
            self.same_entries(base, head, care)?;
        }
        let is_only_map = is_map && !self.is_any(&lists::has_item, base, head);
        if is_only_map { Ok(()) } else { self.same_items(base, head, care) }
    }

    fn same_entries(&mut self, base: Term, head: Term, care: Guard) -> Same<'a> {
        let mut keys = self.terms.keys(base);
        keys.extend(self.terms.keys(head));
        keys.into_iter().chain([ANY_KEY]).try_for_each(|key| self.same_entry(Pair { base, head }, key, care))
    }

    /// Compares one entry of two maps.
    pub fn entry_difference(
        &mut self,
        path: &[&'a str],
        maps: Pair<Term>,
        key: &'a str,
        care: Guard,
    ) -> Option<Difference<'a>> {
        (self.path, self.last_step) = (path.to_vec(), self.terms.steps() + limits::PROOF_STEPS_OF_A_FIELD);
        self.same_entry(maps, key, care).err().flatten()
    }

    fn same_entry(&mut self, maps: Pair<Term>, key: &'a str, care: Guard) -> Same<'a> {
        let terms = self.terms;
        let name = if key == ANY_KEY { Term::OTHER_KEY } else { terms.str(key) };
        let (values, keeps_nulls) =
            (maps.map(|map| terms.field(*map, name)), self.is_exact || is_string_map(self.key(0)));
        self.path.push(key);
        let same = self.same(values.base, values.head, care).and_then(|()| {
            // In a map of strings, a key with null is a key with "".
            let has = maps.map(|map| if keeps_nulls { terms.has(*map, name) } else { Guard::NEVER });
            self.same_unless(terms.and(care, terms.xor(has.base, has.head)))
        });
        let same = same.map_err(|found| {
            found.or_else(|| Some(Difference { path: self.path.clone(), terms: values, care }))
        });
        self.path.pop();
        same
    }
}
