//! The values that templates work on. They behave as Go's do: maps are shared and can be changed.

pub mod map;

use bumpalo::collections::Vec as BumpVec;
use serde_json::Value as Json;

use super::context::{Cx, Evaluated, Origin, PathId, PathStep};
use crate::manifest::Step;
use crate::template::bytes::bytes;
use crate::template::trace::{Depends, Stop};
pub use map::{Entry, Map, MapType, Struct};

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub data: Data<'a>,
    pub origin: Origin<'a>,
}

#[derive(Clone, Copy)]
pub enum Data<'a> {
    /// What a map or a list holds for null, and gives for a key that it lacks. It has no fields.
    Nil,
    /// The same once it has been through a pipeline. Its fields are all missing too.
    Missing,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    /// Bytes that are not UTF-8 are spelled as `bytes::text` spells them.
    Text(&'a str),
    /// A `[]byte`, spelled likewise.
    Bytes(&'a str),
    List(&'a [Value<'a>], ListType),
    Map(&'a Map<'a>),
    Time(&'a Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntType {
    Int,
    Int64,
    Uint64,
    Byte,
    Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListType {
    Any,
    /// Go's nil slice, which JSON and YAML give as null.
    Nil,
    NilStrings,
    Strings,
    Ints,
    Lists,
    /// `.Capabilities.APIVersions`.
    Apis,
}

#[derive(Clone, Copy)]
pub struct Time {
    pub seconds: i64,
    pub nanoseconds: i32,
    /// Seconds east of UTC.
    pub offset: i32,
    /// Whether it was made from the clock.
    pub is_now: bool,
}

impl<'a> From<Data<'a>> for Value<'a> {
    fn from(data: Data<'a>) -> Self {
        Self { data, origin: Origin::default() }
    }
}

macro_rules! value_from {
    ($($type:ty => $make:expr),*) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from(plain: $type) -> Self {
                $make(plain).into()
            }
        }
    )*};
}
value_from!(bool => Data::Bool, f64 => Data::Float, &'a str => Data::Text, &'a Map<'a> => Data::Map);
value_from!(i64 => |number| Data::Int(number, IntType::Int64));

pub fn fails<T>(message: impl Into<String>) -> Evaluated<T> {
    Err(Stop::Fails(message.into()))
}

impl<'a> Value<'a> {
    pub const NIL: Self = Value { data: Data::Nil, origin: Origin::NONE };

    pub fn int(number: i64) -> Self {
        Data::Int(number, IntType::Int).into()
    }

    pub fn text(cx: Cx<'a>, text: &str) -> Self {
        Data::Text(cx.bump.alloc_str(text)).into()
    }

    pub fn list(cx: Cx<'a>, kind: ListType, items: impl IntoIterator<Item = Self>) -> Self {
        Data::List(BumpVec::from_iter_in(items, cx.bump).into_bump_slice(), kind).into()
    }

    /// As helm reads a values file, in which every number is a float. `owner` is the template that
    /// makes it, as `Context::template` counts them, or 0 before any runs.
    pub fn of_json(cx: Cx<'a>, json: &'a Json, owner: u32) -> Self {
        match json {
            Json::Null => Data::Nil.into(),
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => number.as_f64().unwrap_or_default().into(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => {
                Self::list(cx, ListType::Any, items.iter().map(|item| Self::of_json(cx, item, owner)))
            }
            Json::Object(entries) => Map::of_json(cx, entries, owner).into(),
        }
    }

    /// For what came from JSON, and so holds neither itself nor any of Go's other types.
    pub fn to_json(self, cx: Cx<'a>) -> Json {
        match self.data {
            Data::Bool(flag) => flag.into(),
            Data::Int(number, _) => number.into(),
            Data::Float(number) if number == number as i64 as f64 => (number as i64).into(),
            Data::Float(number) => number.into(),
            Data::Text(text) => text.into(),
            Data::List(items, _) => items.iter().map(|item| item.to_json(cx)).collect(),
            Data::Map(map) => {
                map.to_vec(cx).into_iter().map(|(key, value)| (key, value.to_json(cx))).collect()
            }
            _ => Json::Null,
        }
    }

    pub fn with(self, origin: Origin<'a>) -> Self {
        Self { origin, ..self }
    }

    /// An entry or an item of something. If it has no origin of its own, it takes that of the whole.
    pub fn inside(self, cx: Cx<'a>, whole: Origin<'a>) -> Self {
        if self.origin.is_known() { self } else { self.with(cx.union(whole, Origin::NONE)) }
    }

    /// Marks it, and all that is in it, as the chart value at this path.
    pub fn labelled(self, cx: Cx<'a>, path: PathId) -> Self {
        let data = match self.data {
            Data::Map(map) => {
                map.label(cx, path);
                self.data
            }
            Data::List(items, kind) => {
                let label =
                    |(index, item): (usize, &Self)| item.labelled(cx, cx.path(path, PathStep::Index(index)));
                Self::list(cx, kind, items.iter().enumerate().map(label)).data
            }
            data => data,
        };
        Self { data, origin: cx.origin_of(path) }
    }

    /// The value as a map or a list holds it.
    pub fn held(self) -> Self {
        if self.is_nil() { Self::NIL.with(self.origin) } else { self }
    }

    /// An entry or an item, without recording a read.
    pub fn part(self, cx: Cx<'a>, step: &Step) -> Option<Self> {
        match (self.data, step) {
            (Data::Map(map), Step::Key(key)) => map.peek(cx, key),
            (Data::List(items, _), Step::Index(index)) => items.get(*index).copied(),
            _ => None,
        }
    }

    pub fn is_nil(self) -> bool {
        matches!(self.data, Data::Nil | Data::Missing)
    }

    /// Whether `if` takes it for true.
    pub fn is_true(self) -> bool {
        match self.data {
            Data::Nil | Data::Missing => false,
            Data::Bool(flag) => flag,
            Data::Int(number, _) => number != 0,
            Data::Float(number) => number != 0.0,
            Data::Text(text) | Data::Bytes(text) => !text.is_empty(),
            Data::List(items, _) => !items.is_empty(),
            Data::Map(map) => map.len() > 0,
            Data::Time(_) => true,
        }
    }

    pub fn as_text(self) -> Option<&'a str> {
        if let Data::Text(text) = self.data { Some(text) } else { None }
    }

    /// The map, unless it is a struct.
    pub fn as_map(self) -> Option<&'a Map<'a>> {
        if let Data::Map(map) = self.data { Some(map).filter(|map| map.as_struct().is_none()) } else { None }
    }

    pub fn items(self, cx: Cx<'a>) -> Option<&'a [Self]> {
        match self.data {
            Data::List(items, kind) => {
                if kind == ListType::Apis {
                    cx.note(Depends::API_LIST);
                }
                Some(items)
            }
            Data::Bytes(text) => {
                cx.reserve(text.len() * size_of::<Self>()).ok()?;
                let number = |&byte: &u8| Data::Int(byte.into(), IntType::Byte).into();
                Self::list(cx, ListType::Ints, bytes(text).iter().map(number)).items(cx)
            }
            _ => None,
        }
    }

    /// Go's `reflect.DeepEqual`.
    pub fn same(self, cx: Cx<'a>, other: Self, depth: usize) -> Evaluated<bool> {
        let depth = cx.descend(depth)?;
        let all_same = |pairs: &mut dyn Iterator<Item = (Self, Self)>| {
            pairs.map(|(a, b)| a.same(cx, b, depth)).find(|same| *same != Ok(true)).unwrap_or(Ok(true))
        };
        Ok(match (self.data, other.data) {
            (Data::Nil | Data::Missing, _) => other.is_nil(),
            (Data::Bool(a), Data::Bool(b)) => a == b,
            (Data::Int(a, own), Data::Int(b, theirs)) => (a, own) == (b, theirs),
            (Data::Float(a), Data::Float(b)) => a == b,
            (Data::Text(a), Data::Text(b)) | (Data::Bytes(a), Data::Bytes(b)) => a == b,
            (Data::Time(a), Data::Time(b)) => (a.seconds, a.nanoseconds) == (b.seconds, b.nanoseconds),
            (Data::List(a, own), Data::List(b, theirs)) if (a.len(), own) == (b.len(), theirs) => {
                all_same(&mut self.items(cx).unwrap_or(a).iter().copied().zip(b.iter().copied()))?
            }
            (Data::Map(a), Data::Map(b)) if a.kind == b.kind => {
                let (a, b) = (a.to_vec(cx), b.to_vec(cx));
                a.iter().map(|(key, _)| key).eq(b.iter().map(|(key, _)| key))
                    && all_same(&mut a.iter().zip(&b).map(|(a, b)| (a.1, b.1)))?
            }
            _ => false,
        })
    }

    /// The origin of all that is in it.
    pub fn whole_origin(self, cx: Cx<'a>, depth: usize) -> Origin<'a> {
        let with = |all, part: &Self| cx.union(all, part.whole_origin(cx, depth + 1));
        match self.data {
            // Deeper than this, it is more likely the dot of a template than something to print.
            _ if depth > 8 || cx.spend(1).is_err() => self.origin,
            Data::List(items, _) if self.origin.path().is_none() => items.iter().fold(self.origin, with),
            Data::Map(map) => map.fold_expanded(self.origin, with),
            _ => self.origin,
        }
    }
}
