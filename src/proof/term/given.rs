//! The user's values. A proof is about what the user gives, so a value is the same on both sides only if its path
//! and its defaults are.

use std::cell::RefCell;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde_json::{Value as Json, json};

use super::{Guard, Node, Op, Term, Terms};
use crate::manifest::{FieldPath, Lenient};
use crate::support::{Pair, hash};
use crate::template::runtime::value::{ListType, MapType};

/// All the defaults that bear on one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Defaults(u32);

impl Defaults {
    pub const NONE: Self = Self(0);
}

/// One of the defaults that bear on a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layer<'a> {
    /// 0 if it always lies right under the user's value. Any other number stands for the way by which it gets there.
    pub way: u64,
    pub json: &'a Json,
}

#[derive(Default)]
pub struct Givens<'a> {
    layers: RefCell<indexmap::IndexSet<&'a [Layer<'a>], foldhash::fast::FixedState>>,
    below: RefCell<HashMap<(Defaults, Option<&'a str>), Defaults>>,
    /// The defaults of both sides, at each path that was read.
    sides: RefCell<HashMap<Term, Pair<Defaults>>>,
    /// The paths that nobody is taken to have set, each with what the head then has there.
    unset: RefCell<HashMap<Term, Option<Term>>>,
    /// Maps that are taken to keep one of the default keys that both sides have.
    pub not_emptied: RefCell<HashSet<Term>>,
}

impl<'a> Terms<'a> {
    /// The top of each side's values.
    pub fn values(&self, layers: &Pair<Vec<Layer<'a>>>) -> Pair<Term> {
        self.defaults(&[]);
        let sides = layers.map(|layers| self.defaults(layers));
        self.givens.sides.borrow_mut().insert(Term::VALUES, sides);
        sides.map(|defaults| self.make(Node::Given(Term::VALUES, *defaults)))
    }

    fn defaults(&self, layers: &[Layer<'a>]) -> Defaults {
        Defaults(self.givens.layers.borrow_mut().insert_full(self.cx.bump.alloc_slice_copy(layers)).0 as u32)
    }

    pub fn layers(&self, defaults: Defaults) -> &'a [Layer<'a>] {
        self.givens.layers.borrow()[defaults.0 as usize]
    }

    pub fn defaults_of_both(&self, path: Term) -> Option<Pair<Defaults>> {
        self.givens.sides.borrow().get(&path).copied()
    }

    /// The defaults under a key, or under any if it is not known.
    fn below(&self, defaults: Defaults, key: Term) -> Defaults {
        let name = self.as_str(key);
        if defaults == Defaults::NONE || key == Term::OTHER_KEY {
            return Defaults::NONE;
        }
        if let Some(known) = self.givens.below.borrow().get(&(defaults, name)) {
            return *known;
        }
        let (above, mut layers) = (self.layers(defaults), Vec::new());
        for &Layer { way, json } in above {
            match (json, name) {
                (Json::Object(entries), Some(name)) => {
                    layers.extend(entries.get(name).map(|json| Layer { way, json }))
                }
                (Json::Object(entries), None) => {
                    layers.extend(entries.iter().map(|(key, json)| Layer { way: hash((way, key)), json }))
                }
                (Json::Array(items), None) => layers
                    .extend(items.iter().enumerate().map(|(at, json)| Layer { way: hash((way, at)), json })),
                // What is no map may hide the maps of other layers.
                _ if above.iter().any(|other| other.json.is_object()) => {
                    layers.push(Layer { way: hash((way, "hides")), json: &Json::Null })
                }
                _ => {}
            }
        }
        let below = self.defaults(&layers);
        self.givens.below.borrow_mut().insert((defaults, name), below);
        below
    }

    fn step(&self, path: Term, key: Term) -> Term {
        let inner = self.raw(Op::Field, &[path, key]);
        if let Some(above) = self.defaults_of_both(path).filter(|_| self.defaults_of_both(inner).is_none()) {
            let sides = above.map(|defaults| self.below(*defaults, key));
            self.givens.sides.borrow_mut().insert(inner, sides);
        }
        inner
    }

    /// The default, if the user's value simply takes its place.
    fn replaced_default(&self, defaults: Defaults) -> Option<&'a Json> {
        // Some releases of helm drop a user's nulls only where the default is a map.
        let is_plain = |json: &Json| {
            json.as_object().is_none_or(|map| {
                map.is_empty() && !self.cx.program.tracer.dialect.drops_nulls_without_default()
            })
        };
        match self.layers(defaults) {
            [] => Some(&Json::Null),
            [Layer { way: 0, json }] if is_plain(json) => Some(json),
            _ => None,
        }
    }

    pub(super) fn given_field(&self, path: Term, defaults: Defaults, key: Term) -> Term {
        let (path, defaults) = (self.step(path, key), self.below(defaults, key));
        if let Some(value) = self.givens.unset.borrow().get(&path) {
            return value.unwrap_or(Term::NIL);
        }
        // Where the sides have other defaults, they still agree on what the user gives.
        let sides = self.defaults_of_both(path).filter(|sides| {
            sides.base != sides.head && {
                // A subchart's global has its parent's over it, which the user may have set instead.
                self.keys_of_path(path)
                    .iter()
                    .enumerate()
                    .all(|(at, key)| key.is_some_and(|key| at == 0 || key != "global"))
            }
        });
        let are_plain = sides.is_some_and(|sides| !sides.any(|side| self.replaced_default(*side).is_none()));
        match self.replaced_default(defaults).filter(|_| are_plain) {
            Some(default) => self.choice(
                self.atom(self.raw(Op::IsDefault, &[path])),
                self.of_json(default),
                self.make(Node::Given(path, Defaults::NONE)),
            ),
            None => self.make(Node::Given(path, defaults)),
        }
    }

    pub(super) fn has_given(&self, path: Term, defaults: Defaults, key: Term) -> Guard {
        let inner = self.step(path, key);
        if let Some(value) = self.givens.unset.borrow().get(&inner) {
            return Guard::of(value.is_some());
        }
        let own = self
            .reduced(self.make(Node::Given(inner, self.below(defaults, key))), &|json| json.is_null().into());
        // A user's null is kept or dropped according to whether the map around it has a default.
        let keeps_nulls =
            defaults == Defaults::NONE && self.cx.program.tracer.dialect.drops_nulls_without_default();
        self.atom(self.raw(Op::HasGiven, &[own, self.test(Guard::of(keeps_nulls))]))
    }

    /// Takes the paths to be unset from now on. Each comes with the head's default, if it has one.
    pub fn take_as_unset(&self, paths: impl IntoIterator<Item = (Term, Option<Term>)>) {
        self.givens.unset.replace(paths.into_iter().collect());
        self.answers.take();
        self.calls.take();
    }

    /// The user's value, with `reduce` of each default.
    fn reduced(&self, given: Term, reduce: &dyn Fn(&Json) -> Json) -> Term {
        let Node::Given(path, defaults) = self.node(given) else { return given };
        let layers = self
            .layers(defaults)
            .iter()
            .map(|layer| Layer { json: self.cx.kept_json.alloc(reduce(layer.json)), ..*layer });
        self.make(Node::Given(path, self.defaults(&Vec::from_iter(layers))))
    }

    pub(super) fn with_default_keys(&self, given: Term) -> Term {
        self.reduced(given, &|json| match json {
            Json::Object(entries) => entries
                .iter()
                .map(|(key, value)| (key, if value.is_null() { json!(null) } else { json!("") }))
                .collect(),
            Json::Array(items) => items.iter().map(|_| Json::Null).collect(),
            plain => plain.clone(),
        })
    }

    pub(super) fn for_kind(&self, term: Term) -> Term {
        match self.node(term) {
            Node::Given(..) => self.reduced(term, &|json| match json {
                Json::Object(_) => json!({}),
                Json::Array(_) => json!([]),
                plain => plain.clone(),
            }),
            _ => self.shallow(term),
        }
    }

    /// A map with defaults is empty only for a user who removes each of its keys. If both sides have several of the
    /// same, we assume that nobody does.
    pub(super) fn for_truth(&self, given: Term) -> Term {
        let Node::Given(path, own) = self.node(given) else { return given };
        let keys = |defaults: &Defaults| match self.layers(*defaults) {
            [Layer { json, .. }] => {
                BTreeSet::from_iter(json.entries().filter(|(_, value)| !value.is_null()).map(|(key, _)| key))
            }
            _ => BTreeSet::new(),
        };
        let sides = self
            .defaults_of_both(path)
            .filter(|sides| sides.base != sides.head && sides.any(|side| *side == own));
        let Pair { base, head } = sides.map(|sides| sides.map(keys)).unwrap_or_default();
        if base == head || base.intersection(&head).count() < 2 {
            return self.shallow(given);
        }
        let common = self.reduced(given, &|_| base.intersection(&head).map(|key| (*key, "")).collect());
        self.givens.not_emptied.borrow_mut().insert(common);
        common
    }

    pub(super) fn default_keys(&self, defaults: Defaults) -> impl Iterator<Item = &'a str> + use<'a> {
        self.layers(defaults).iter().flat_map(|layer| layer.json.entries()).map(|(key, _)| key.as_str())
    }

    /// The keys of a path in the values, with `None` for one that is not known.
    pub fn keys_of_path(&self, path: Term) -> Vec<Option<&'a str>> {
        let Node::Call(Op::Field, &[above, key]) = self.node(path) else { return Vec::new() };
        let mut keys = self.keys_of_path(above);
        keys.push(self.as_str(key));
        keys
    }

    /// As a values file would have it, with `*` for a key that is not known.
    pub fn spelled_path(&self, path: Term) -> String {
        let keys = self.keys_of_path(path);
        let known = keys.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        FieldPath::of(keys[..known].iter().map(|key| key.unwrap_or("*"))).to_string().replace("[\"*\"]", ".*")
    }

    /// As helm reads a values file.
    pub fn of_json(&self, json: &Json) -> Term {
        match json {
            Json::Null => Term::NIL,
            Json::Bool(flag) => self.test(Guard::of(*flag)),
            Json::Number(number) => self.make(Node::Float(number.as_f64().unwrap_or_default().to_bits())),
            Json::String(text) => self.str(text),
            Json::Array(items) => {
                self.list(ListType::Any, items.iter().map(|item| (Guard::ALWAYS, self.of_json(item))))
            }
            Json::Object(entries) => {
                let entry = |(key, value): (&String, _)| {
                    self.entry(self.as_str(self.str(key)).unwrap_or_default(), self.of_json(value))
                };
                self.map(MapType::Any, None, entries.iter().map(entry))
            }
        }
    }
}

/// What lies at a path, in which `None` is any key or item.
pub fn inside<'j>(json: &'j Json, keys: &[Option<&str>]) -> Vec<&'j Json> {
    let Some((key, rest)) = keys.split_first() else { return vec![json] };
    let entries = json.entries().filter(|(own, _)| key.is_none_or(|key| key == *own)).map(|(_, value)| value);
    entries
        .chain(json.items().iter().filter(|_| key.is_none()))
        .flat_map(|inner| inside(inner, rest))
        .collect()
}
