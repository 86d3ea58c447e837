//! What a term depends on that a witness can set.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::manifest::{FieldPath, Lenient, Step};
use crate::proof::term::{Interpreter, Node, Op, Term, Terms};
use crate::template::runtime::value::Value;

/// The key that stands for those which the chart does not spell out, and the name of an entry that is made up.
const OTHER_KEY: &str = "pool";
const ENTRY: &str = "first";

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
            terms.facts(term).is_unknown
        });
        loops.sort();
        let mut knobs = Self { terms, defaults, turns: BTreeMap::new() };
        for (level, over) in loops {
            let Some(path) = knobs.path(over) else { continue };
            let default = path.get(defaults).unwrap_or(&Json::Null);
            let first = default.entries().next().map_or(ENTRY, |(key, _)| key);
            knobs.turns.entry(level).or_insert(if default.is_array() {
                Step::Index(0)
            } else {
                first.into()
            });
        }
        knobs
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
