//! Expressions for what templates compute from values that are not known. Both sides share one arena, in which
//! equal expressions have one number. They are made only through constructors that simplify, and hold no line number.

mod calls;
mod choices;
mod digest;
mod given;
mod guard;
mod interpret;
mod loops;
mod maps;
mod reread;
mod show;
mod text;
mod truth;

use std::cell::{Cell, RefCell};

use foldhash::{HashMap, HashSet};

use crate::support::limits;
use crate::template::runtime::context::Cx;
use crate::template::runtime::value::{IntType, ListType, MapType};
pub use given::{Defaults, Layer, inside};
pub use guard::Guard;
pub use interpret::Interpreter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    /// Null and a missing value differ only in what fails, and a proof is about renders that do not.
    pub const NIL: Self = Self(0);
    pub const NO_TEXT: Self = Self(1);
    pub const NO_ENTRIES: Self = Self(2);
    /// Stands for every key that neither side spells out.
    pub const OTHER_KEY: Self = Self(3);
    /// The top of the values, as the start of a path.
    pub const VALUES: Self = Self(4);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry<'a> {
    pub key: &'a str,
    pub has: Guard,
    pub value: Term,
}

/// Stored digests depend on the names and the order of the variants: see `digest.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node<'a> {
    Nil,
    Int(i64, IntType),
    Float(u64),
    Str(&'a str),
    Bytes(&'a str),
    /// True where the guard holds, and false elsewhere.
    Test(Guard),
    /// Each item is there only where its guard holds.
    List(ListType, &'a [(Guard, Term)]),
    /// Entries, over those of another map if there is one.
    Map(MapType, Option<Term>, &'a [Entry<'a>]),
    /// What the user gives at a path, laid over these defaults.
    Given(Term, Defaults),
    /// What helm is told besides the values, such as `.Release.Name`.
    Input(&'a str),
    Choice(Guard, Term, Term),
    Call(Op<'a>, &'a [Term]),
    /// The key or index in the loop that has this many others around it.
    Key(u8),
    /// What one turn of that loop leaves to the next.
    Carried(u8, u32),
    /// A map that can still be written to. No output holds one.
    Object(u32),
}

/// Stored digests depend on the names of the variants: see `digest.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op<'a> {
    /// One of helm's, by its first name.
    Function(&'static str),
    Method(&'a str),
    /// A map or a list, and a key.
    Field,
    Has,
    /// Whether the user's values over the defaults have this path.
    HasGiven,
    /// Whether the user leaves this path to its default.
    IsDefault,
    /// Whether the subchart with this scope is on. The second argument tells its conditions from others.
    IsEnabled,
    /// The dot of the chart with this scope.
    Dot,
    /// Texts, one after the other.
    Text,
    /// What an action prints.
    Print,
    /// The text with this many spaces after each line end.
    Indent(u32),
    /// The text without `<no value>`.
    Clean,
    TrimStart,
    TrimEnd,
    /// Text of the user's that `tpl` runs, its dot, and what the chart's own such texts give.
    Tpl,
    /// A helper that is not followed: its name, its dot, and what else it depends on.
    Include,
    /// Its arguments are what it goes through, its body, and three for each thing that it carries: the
    /// `Carried`, its start, and its next value.
    Loop(u8, Gather),
    /// The first map with the second merged in, and whether that overwrites.
    Merge(bool),
    /// A map with one more entry.
    Put,
    /// A value that was printed as YAML or JSON, and read again.
    Reread,
    /// The same with `tpl` in between. It has the arguments of `Tpl`.
    Templated,
    /// The plain value of the only key in this YAML text.
    Scalar,
    /// What this YAML text holds.
    Parsed,
    /// Maps or lists that are printed one below the other.
    Block,
    /// A value after a write that may have reached it: what decided the write, and what it wrote at this place.
    After,
    /// These four describe what was written. `Below` leaves the keys here as they are, `Each` is the same under
    /// any key, `Anywhere` at any depth, and `Stored` is a value even if it is null.
    Below,
    Each,
    Anywhere,
    Stored,
    /// One draw of a function of chance, the clock or order: the call, and which of its kind it is.
    Draw,
    /// Something that depends on its arguments alone, in a way that we do not follow.
    Unknown,
    /// The same for what the chart itself writes, so that any line and any field may be in it.
    Opaque,
}

/// What a loop gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gather {
    Text,
    Block,
    /// Its body, once all turns are over.
    End,
}

/// What is known of a term without walking it.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// A bit for each loop whose key or carried values it reads.
    pub loops: u32,
    pub has_object: bool,
    pub is_unknown: bool,
    pub is_text: bool,
    /// Whether it is text with a line end that a template spells out.
    pub has_newline: bool,
    depth: u16,
}

/// The questions about a term whose answers are remembered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Asked {
    Field,
    Has,
    Truth,
    Kind,
    Shallow,
    Reread,
    Templated,
    Indent,
    Clean,
    Blank,
    OneLine,
    PlainWords,
    Trim(bool),
}

pub struct Terms<'a> {
    /// For folding constants, and for its memory.
    pub cx: Cx<'a>,
    nodes: RefCell<Vec<(Node<'a>, Facts)>>,
    numbers: RefCell<HashMap<Node<'a>, Term>>,
    guards: RefCell<guard::Guards>,
    pub givens: given::Givens<'a>,
    answers: RefCell<HashMap<(Asked, Term, u32), Term>>,
    calls: RefCell<HashMap<Term, Term>>,
    steps: Cell<usize>,
    /// Whether a term was too deep to be kept.
    pub has_cut: Cell<bool>,
}

impl<'a> Terms<'a> {
    pub fn new(cx: Cx<'a>) -> Self {
        let terms = Self {
            cx,
            nodes: RefCell::default(),
            numbers: RefCell::default(),
            guards: RefCell::default(),
            givens: given::Givens::default(),
            answers: RefCell::default(),
            calls: RefCell::default(),
            steps: Cell::new(0),
            has_cut: Cell::new(false),
        };
        let map = Node::Map(MapType::Any, None, &[]);
        for node in [Node::Nil, Node::Str(""), map, Node::Input("any other key"), Node::Input(".Values")] {
            terms.make(node);
        }
        terms
    }

    pub fn spend(&self, steps: usize) {
        self.steps.set(self.steps.get().saturating_add(steps));
    }

    pub fn steps(&self) -> usize {
        self.steps.get()
    }

    /// Whether the steps have run out. Then constructors give up with any answer, so no term may be believed.
    pub fn is_exhausted(&self) -> bool {
        self.steps.get() > limits::PROOF_STEPS
    }

    pub fn node(&self, term: Term) -> Node<'a> {
        self.nodes.borrow()[term.0 as usize].0
    }

    pub fn facts(&self, term: Term) -> Facts {
        self.nodes.borrow()[term.0 as usize].1
    }

    /// The node as it is, with no simplifying.
    pub fn make(&self, node: Node<'a>) -> Term {
        self.find(node).unwrap_or_else(|| self.add(node))
    }

    fn find(&self, node: Node<'_>) -> Option<Term> {
        self.spend(1);
        let numbers = self.numbers.borrow();
        let numbers: &HashMap<Node<'_>, Term> = &numbers;
        numbers.get(&node).copied()
    }

    fn add(&self, node: Node<'a>) -> Term {
        let mut facts = Facts::default();
        let mut size = 4;
        let mut with = |other: Facts| {
            facts.loops |= other.loops;
            facts.has_object |= other.has_object;
            facts.is_unknown |= other.is_unknown;
            facts.has_newline |= other.has_newline;
            facts.depth = facts.depth.max(other.depth + 1);
            size += 1;
        };
        each_part(node, &mut |part| match part {
            Part::Term(term) => with(self.facts(term)),
            Part::Guard(guard) => with(self.facts_of_guard(guard)),
        });
        facts.is_text = self.gives_text(node);
        match node {
            Node::Str(text) => facts.has_newline = text.contains('\n'),
            Node::Key(level) | Node::Carried(level, _) => facts.loops = 1 << level,
            Node::Call(Op::Loop(level, _), args) => {
                facts.loops &= !(1 << level);
                facts.has_newline = self.facts(args[1]).has_newline;
            }
            Node::Object(_) => facts.has_object = true,
            Node::Choice(..) | Node::Call(Op::Text | Op::TrimStart | Op::TrimEnd, _) => {}
            _ => facts.has_newline = false,
        }
        facts.is_unknown |= !matches!(
            node,
            Node::Nil
                | Node::Int(..)
                | Node::Float(_)
                | Node::Str(_)
                | Node::Bytes(_)
                | Node::Test(_)
                | Node::List(..)
                | Node::Map(..)
        );
        // All that works on terms recurses, so the stack is in danger. One that is cut is still equal only to itself.
        let can_cut = matches!(
            node,
            Node::Choice(..)
                | Node::Call(Op::Function(_) | Op::After | Op::Merge(_) | Op::Put | Op::Reread, _)
        );
        let mut kept = node;
        if can_cut && facts.depth > limits::PROOF_DEPTH && !facts.has_object && !facts.has_newline {
            let number = self.nodes.borrow().len() as i64;
            (kept, facts.depth) = (Node::Call(Op::Opaque, self.cx.bump.alloc([self.int(number)])), 1);
            self.has_cut.set(true);
        }
        self.spend(if facts.depth > 4 * limits::PROOF_DEPTH { limits::PROOF_STEPS } else { size });
        facts.depth = facts.depth.min(4 * limits::PROOF_DEPTH);
        let mut nodes = self.nodes.borrow_mut();
        let term = Term(nodes.len() as u32);
        nodes.push((kept, facts));
        self.numbers.borrow_mut().insert(node, term);
        term
    }

    pub fn str(&self, text: &str) -> Term {
        self.spend(text.len() / 64);
        self.find(Node::Str(text)).unwrap_or_else(|| self.add(Node::Str(self.cx.bump.alloc_str(text))))
    }

    pub fn int(&self, number: i64) -> Term {
        self.make(Node::Int(number, IntType::Int))
    }

    pub fn test(&self, guard: Guard) -> Term {
        self.make(Node::Test(guard))
    }

    /// The call as it is, with no simplifying.
    pub fn raw(&self, op: Op<'a>, args: &[Term]) -> Term {
        self.find(Node::Call(op, args))
            .unwrap_or_else(|| self.add(Node::Call(op, self.cx.bump.alloc_slice_copy(args))))
    }

    pub fn list(&self, kind: ListType, items: impl IntoIterator<Item = (Guard, Term)>) -> Term {
        let items = Vec::from_iter(items.into_iter().filter(|(guard, _)| *guard != Guard::NEVER));
        self.find(Node::List(kind, &items))
            .unwrap_or_else(|| self.add(Node::List(kind, self.cx.bump.alloc_slice_copy(&items))))
    }

    pub fn tuple(&self, items: impl IntoIterator<Item = Term>) -> Term {
        self.list(ListType::Any, items.into_iter().map(|item| (Guard::ALWAYS, item)))
    }

    /// Of entries with one key, the last wins.
    pub fn map(
        &self,
        kind: MapType,
        under: Option<Term>,
        entries: impl IntoIterator<Item = Entry<'a>>,
    ) -> Term {
        let (under, below) = match under.map(|under| self.node(under)) {
            Some(Node::Map(_, under, below)) => (under, below),
            Some(Node::Nil) => (None, &[][..]),
            _ => (under, &[][..]),
        };
        let mut entries = Vec::from_iter(below.iter().copied().chain(entries));
        if !matches!(kind, MapType::Struct(_)) {
            entries.reverse();
            entries.sort_by_key(|entry| entry.key);
            entries.dedup_by_key(|entry| entry.key);
        }
        entries.retain(|entry| entry.has != Guard::NEVER || under.is_some());
        self.spend(entries.len() / 4);
        let node = |entries| Node::Map(kind, under, entries);
        self.find(Node::Map(kind, under, &entries))
            .unwrap_or_else(|| self.add(node(self.cx.bump.alloc_slice_copy(&entries))))
    }

    pub fn entry(&self, key: &'a str, value: Term) -> Entry<'a> {
        Entry { key, has: Guard::ALWAYS, value }
    }

    pub fn as_str(&self, term: Term) -> Option<&'a str> {
        if let Node::Str(text) = self.node(term) { Some(text) } else { None }
    }

    fn remembered(&self, asked: Asked, term: Term, with: u32, answer: impl FnOnce() -> Term) -> Term {
        self.spend(1);
        if let Some(known) = self.answers.borrow().get(&(asked, term, with)) {
            return *known;
        }
        let answer = if self.is_exhausted() { Term::NIL } else { answer() };
        self.answers.borrow_mut().insert((asked, term, with), answer);
        answer
    }

    fn remembered_guard(&self, asked: Asked, term: Term, with: u32, answer: impl FnOnce() -> Guard) -> Guard {
        match self.node(self.remembered(asked, term, with, || self.test(answer()))) {
            Node::Test(guard) => guard,
            _ => Guard::NEVER,
        }
    }

    /// Visits each term below these once, and the atoms of their guards. `visit` says whether to go on below a term.
    pub fn walk(&self, terms: &[Term], visit: &mut dyn FnMut(Term, Node<'a>) -> bool) {
        let mut left = Vec::from_iter(terms.iter().map(|term| Part::Term(*term)));
        let mut seen = HashSet::default();
        while let Some(part) = left.pop().filter(|_| !self.is_exhausted()) {
            match part {
                _ if !seen.insert(part) => {}
                Part::Term(term) if visit(term, self.node(term)) => {
                    each_part(self.node(term), &mut |part| left.push(part))
                }
                Part::Term(_) => {}
                Part::Guard(guard) => {
                    if let Some((atom, yes, no)) = self.decision(guard) {
                        left.extend([Part::Term(atom), Part::Guard(yes), Part::Guard(no)]);
                    }
                }
            }
        }
        self.spend(seen.len() / 4);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Term(Term),
    Guard(Guard),
}

fn each_part(node: Node, visit: &mut dyn FnMut(Part)) {
    let mut guarded = |guard, term| [Part::Guard(guard), Part::Term(term)].into_iter().for_each(&mut *visit);
    match node {
        Node::Test(guard) => visit(Part::Guard(guard)),
        Node::List(_, items) => items.iter().for_each(|&(guard, item)| guarded(guard, item)),
        Node::Map(_, under, entries) => {
            entries.iter().for_each(|entry| guarded(entry.has, entry.value));
            under.into_iter().map(Part::Term).for_each(visit);
        }
        Node::Given(path, _) => visit(Part::Term(path)),
        Node::Choice(guard, yes, no) => {
            [Part::Guard(guard), Part::Term(yes), Part::Term(no)].into_iter().for_each(visit)
        }
        Node::Call(_, args) => args.iter().copied().map(Part::Term).for_each(visit),
        Node::Nil
        | Node::Int(..)
        | Node::Float(_)
        | Node::Str(_)
        | Node::Bytes(_)
        | Node::Input(_)
        | Node::Key(_)
        | Node::Carried(..)
        | Node::Object(_) => {}
    }
}
