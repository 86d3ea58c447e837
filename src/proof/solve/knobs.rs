//! What a term depends on that a witness can set.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::manifest::{FieldPath, Lenient, Step};
use crate::proof::term::{Interpreter, Node, Op, Term, Terms};
use crate::template::runtime::value::Value;
use crate::template::{Wish, wishes};

/// The key that stands for those which the chart does not spell out, and the name of an entry that is made up.
const OTHER_KEY: &str = "pool";
const ENTRY: &str = "first";

/// One thing that an input can set: a value, or something else that helm is told.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Knob {
    Value(FieldPath),
    Release,
    Namespace,
    Version,
    Api(String),
    Upgrade,
}

impl Knob {
    pub(super) fn is_inside(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Value(own), Self::Value(other)) if own.starts_with(other))
    }
}

pub struct Knobs<'t, 'a> {
    terms: &'t Terms<'a>,
    defaults: &'t Json,
    /// The one turn that is looked at, of the loops at each level.
    turns: BTreeMap<u8, Step>,
    /// What each of those loops goes over.
    over: BTreeMap<u8, FieldPath>,
}

impl<'t, 'a> Knobs<'t, 'a> {
    /// A loop's turn is its first under the defaults, or else a new entry or item.
    pub fn new(terms: &'t Terms<'a>, defaults: &'t Json, roots: &[Term]) -> Self {
        let mut loops = Vec::new();
        terms.walk(roots, &mut |term, node| {
            if let Node::Call(Op::Field, &[above, key]) = node
                && let Node::Key(level) = terms.node(key)
            {
                loops.push((level, above));
            }
            if let Node::Call(Op::Loop(level, _), &[over, ..]) = node
                && let Node::Given(path, _) = terms.node(over)
            {
                loops.push((level, path));
            }
            terms.facts(term).is_unknown
        });
        loops.sort();
        let mut knobs = Self { terms, defaults, turns: BTreeMap::new(), over: BTreeMap::new() };
        for (level, over) in loops {
            let Some(path) = knobs.path(over) else { continue };
            let default = path.get(defaults).unwrap_or(&Json::Null);
            let first = default.entries().next().map_or(ENTRY, |(key, _)| key);
            knobs.turns.entry(level).or_insert(if default.is_array() {
                Step::Index(0)
            } else {
                first.into()
            });
            knobs.over.entry(level).or_insert(path);
        }
        knobs
    }

    /// Names a loop's entry as these terms test its key. Gives each such entry, with the contents of the first default one.
    pub fn name_entries(&mut self, roots: &[Term]) -> BTreeMap<Knob, Json> {
        let (terms, mut entries) = (self.terms, BTreeMap::new());
        terms.walk(roots, &mut |term, node| {
            if let Node::Call(Op::Function(function), args) = node {
                let literals = Vec::from_iter(args.iter().flat_map(|arg| constants(terms, *arg)));
                let is_name = |word: &String| {
                    word.starts_with(char::is_alphabetic) && word.ends_with(char::is_alphanumeric)
                };
                let name = wishes(function, &literals).into_iter().find_map(|wish| match wish {
                    Wish::Choice(word) | Wish::Word(word) => Some(word).filter(is_name),
                    _ => None,
                });
                for arg in args {
                    if let (Node::Key(level), Some(name)) = (terms.node(*arg), &name)
                        && let Some(over) = self.over.get(&level)
                    {
                        let first = over.get(self.defaults).and_then(|map| map.entries().next());
                        let contents = first.map_or("a".into(), |(_, entry)| entry.clone());
                        entries.insert(Knob::Value(over.join(name.as_str())), contents);
                        self.turns.insert(level, name.as_str().into());
                    }
                }
            }
            terms.facts(term).is_unknown
        });
        entries
    }

    pub fn give_keys(&self, interpreter: &mut Interpreter<'_, 'a, '_>) {
        let terms = self.terms;
        interpreter.take(Term::OTHER_KEY, OTHER_KEY.into());
        for (level, step) in &self.turns {
            let key = if let Step::Key(key) = step {
                (&*terms.cx.bump.alloc_str(key)).into()
            } else {
                Value::int(0)
            };
            interpreter.take(terms.make(Node::Key(*level)), key);
        }
    }

    /// `None` if a key on the way is computed.
    fn path(&self, path: Term) -> Option<FieldPath> {
        let terms = self.terms;
        let Node::Call(Op::Field, &[above, key]) = terms.node(path) else {
            return (path == Term::VALUES).then(FieldPath::default);
        };
        let step = match terms.node(key) {
            _ if key == Term::OTHER_KEY => OTHER_KEY.into(),
            Node::Str(key) => key.into(),
            Node::Int(index, _) => Step::Index(index.try_into().ok()?),
            Node::Key(level) => self.turns.get(&level)?.clone(),
            _ => return None,
        };
        Some(self.path(above)?.join(step))
    }

    /// The declared value that a field of something unknown seems to be, as where the values went through YAML text.
    fn by_its_keys(&self, mut field: Term) -> Option<FieldPath> {
        let mut keys = Vec::new();
        while let Node::Call(Op::Field, &[above, key]) = self.terms.node(field)
            && let Some(key) = self.terms.as_str(key)
        {
            keys.insert(0, key);
            field = above;
        }
        (0..keys.len())
            .map(|start| FieldPath::of(&keys[start..]))
            .find(|path| path.get(self.defaults).is_some())
    }

    /// The knob that the term itself is.
    pub fn at(&self, term: Term) -> Option<Knob> {
        Some(match self.terms.node(term) {
            Node::Given(path, _) | Node::Call(Op::IsDefault, &[path]) => {
                Knob::Value(self.path(path).filter(|path| !path.0.is_empty())?)
            }
            Node::Call(Op::Field, _) if self.path(term).is_none() => Knob::Value(self.by_its_keys(term)?),
            Node::Input(".Release.Name") => Knob::Release,
            Node::Input(".Release.Namespace") => Knob::Namespace,
            Node::Input(".Release.IsUpgrade") => Knob::Upgrade,
            Node::Input(name) if name.starts_with(".Capabilities.KubeVersion") => Knob::Version,
            Node::Call(Op::Method("Has"), &[_, api]) => Knob::Api(self.terms.as_str(api)?.to_owned()),
            _ => return None,
        })
    }

    /// Whether the term can be just what the knob is.
    pub fn is_printed_whole(&self, knob: &Knob, term: Term) -> bool {
        match self.terms.node(term) {
            Node::Choice(_, yes, no) => self.is_printed_whole(knob, yes) || self.is_printed_whole(knob, no),
            Node::Call(Op::Reread, &[inner]) => self.is_printed_whole(knob, inner),
            _ => self.at(term).as_ref() == Some(knob),
        }
    }

    /// Those that are among the atoms themselves, also of a guard that has grown too large and is now an atom.
    pub fn tested_by(&self, atoms: &[Term]) -> IndexSet<Knob> {
        let mut all = IndexSet::new();
        self.terms.walk(atoms, &mut |term, node| {
            all.extend(self.at(term));
            matches!(node, Node::Test(_) | Node::Choice(..))
        });
        all
    }

    pub fn of(&self, roots: &[Term]) -> IndexSet<Knob> {
        let mut all = IndexSet::new();
        self.terms.walk(roots, &mut |term, node| {
            all.extend(self.at(term));
            self.terms.facts(term).is_unknown && !matches!(node, Node::Call(Op::Dot, _))
        });
        all
    }
}

pub fn constants(terms: &Terms, term: Term) -> Vec<String> {
    match terms.node(term) {
        Node::Str(text) => vec![text.to_owned()],
        Node::Int(number, _) => vec![number.to_string()],
        Node::Float(bits) => vec![f64::from_bits(bits).to_string()],
        Node::List(_, items) => items.iter().flat_map(|(_, item)| constants(terms, *item)).collect(),
        Node::Map(_, _, entries) => entries.iter().map(|entry| entry.key.to_owned()).collect(),
        _ => Vec::new(),
    }
}
