//! The values that templates work on. They behave as Go's do: maps are shared and can be changed.

use std::cell::{Cell, Ref, RefCell};

use bumpalo::collections::Vec as BumpVec;
use serde_json::Value as Json;

use super::bytes::bytes;
use super::context::{Cx, Evaluated, Origin, PathId, PathStep};
use super::trace::{Depends, Stop};
use crate::manifest::Step;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IntType {
    Int,
    Int64,
    Uint64,
    Byte,
    Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListType {
    Any,
    /// A list that was never made, which JSON and YAML give as null.
    Unmade,
    UnmadeStrings,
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
    /// Seconds east.
    pub offset: i32,
    /// Whether it was made from the clock.
    pub is_now: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MapType {
    Any,
    /// A map that was never made. It reads as empty.
    Unmade,
    Strings,
    /// Helm's own type for the top of `.Values`, and for the dot of a template.
    Values,
    Release,
    /// It holds the number of each file, and hands out its bytes.
    Files,
    Struct(Struct),
}

/// Go structs. They are kept as maps, with the order of their fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Struct {
    Capabilities,
    KubeVersion,
    HelmVersion,
    Chart,
    Maintainer,
    Dependency,
    Semver,
    Certificate,
}

pub type Entry<'a> = (&'a str, Value<'a>);

pub struct Map<'a> {
    pub kind: Cell<MapType>,
    /// Sorted by key, except in a struct.
    entries: RefCell<BumpVec<'a, Entry<'a>>>,
    /// Entries that have not been needed yet. Most of a chart's values never are.
    unread: Cell<Option<&'a serde_json::Map<String, Json>>>,
    /// Whether those lose their nulls.
    drops_nulls: Cell<bool>,
    /// The chart values that it stands for: one, or after a merge several.
    homes: Cell<&'a [PathId]>,
    /// Whether its entries have yet to learn their paths.
    is_unlabelled: Cell<bool>,
    /// The template that made it.
    owner: u32,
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

    /// As helm reads a values file, in which every number is a float.
    pub fn of_json(cx: Cx<'a>, json: &'a Json, owner: u32) -> Self {
        match json {
            Json::Null => Data::Nil.into(),
            Json::Bool(flag) => (*flag).into(),
            Json::Number(number) => number.as_f64().unwrap_or_default().into(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => {
                Self::list(cx, ListType::Any, items.iter().map(|item| Self::of_json(cx, item, owner)))
            }
            Json::Object(entries) => {
                let map = Map::owned_by(cx, MapType::Any, owner);
                map.unread.set(Some(entries));
                map.into()
            }
        }
    }

    pub fn with(self, origin: Origin<'a>) -> Self {
        Self { origin, ..self }
    }

    /// A part of something, which came from where that did unless it knows better.
    pub fn inside(self, cx: Cx<'a>, whole: Origin<'a>) -> Self {
        if self.origin.is_known() { self } else { self.with(cx.union(whole, Origin::NONE)) }
    }

    /// The value as the one at a path in the chart's values.
    pub fn labelled(self, cx: Cx<'a>, path: PathId) -> Self {
        let data = match self.data {
            Data::Map(map) if map.homes.get().is_empty() => {
                map.homes.set(cx.bump.alloc([path]));
                map.is_unlabelled.set(true);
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

    /// What `if` makes of it.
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
                cx.note(if kind == ListType::Apis { Depends::API_LIST } else { Depends::empty() });
                Some(items)
            }
            Data::Bytes(text) => {
                cx.reserve(text.len() * size_of::<Self>()).ok()?;
                Self::list(
                    cx,
                    ListType::Ints,
                    bytes(text).iter().map(|&byte| Data::Int(byte.into(), IntType::Byte).into()),
                )
                .items(cx)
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
            Data::Map(map)
                if map.unread.get().is_none()
                    && !map.is_unlabelled.get()
                    && map.kind.get() != MapType::Values =>
            {
                map.entries.borrow().iter().map(|(_, value)| value).fold(self.origin, with)
            }
            _ => self.origin,
        }
    }
}

impl<'a> Map<'a> {
    pub fn new(cx: Cx<'a>, kind: MapType) -> &'a Self {
        Self::owned_by(cx, kind, cx.template.get())
    }

    fn owned_by(cx: Cx<'a>, kind: MapType, owner: u32) -> &'a Self {
        let (unread, drops_nulls, homes, is_unlabelled) = Default::default();
        let entries = RefCell::new(BumpVec::new_in(cx.bump));
        cx.bump.alloc(Self {
            kind: Cell::new(kind),
            entries,
            unread,
            drops_nulls,
            homes,
            is_unlabelled,
            owner,
        })
    }

    /// Of entries with one key, the last wins.
    pub fn of(cx: Cx<'a>, kind: MapType, entries: impl IntoIterator<Item = Entry<'a>>) -> &'a Self {
        let (map, mut all) = (Self::new(cx, kind), BumpVec::from_iter_in(entries, cx.bump));
        if map.as_struct().is_none() {
            all.reverse();
            all.sort_by_key(|(key, _)| *key);
            all.dedup_by_key(|(key, _)| *key);
        }
        map.entries.replace(all);
        map
    }

    pub fn as_struct(&self) -> Option<Struct> {
        if let MapType::Struct(kind) = self.kind.get() { Some(kind) } else { None }
    }

    pub fn len(&self) -> usize {
        let kept = |entry: &&Json| !self.drops_nulls.get() || !entry.is_null();
        self.unread
            .get()
            .map_or_else(|| self.entries.borrow().len(), |unread| unread.values().filter(kept).count())
    }

    fn filled(&self, cx: Cx<'a>) -> Ref<'_, BumpVec<'a, Entry<'a>>> {
        if let Some(unread) = self.unread.take() {
            let entries =
                unread.iter().map(|(key, json)| (key.as_str(), Value::of_json(cx, json, self.owner)));
            self.entries.borrow_mut().extend(entries);
            if self.drops_nulls.get() {
                self.drop_nulls();
            }
        }
        if self.is_unlabelled.replace(false) {
            for (key, value) in self.entries.borrow_mut().iter_mut() {
                *value = value.labelled(cx, cx.path(self.homes.get()[0], PathStep::Key(key)));
            }
        }
        self.entries.borrow()
    }

    /// Removes the nulls in it and in its maps.
    pub fn drop_nulls(&self) {
        self.drops_nulls.set(true);
        self.entries.borrow_mut().retain(|(_, value)| !value.is_nil());
        self.entries.borrow().iter().filter_map(|(_, value)| value.as_map()).for_each(Self::drop_nulls);
    }

    fn position(&self, cx: Cx<'a>, key: &str) -> Result<usize, usize> {
        let entries = self.filled(cx);
        match self.as_struct() {
            Some(_) => entries.iter().position(|(own, _)| *own == key).ok_or(entries.len()),
            // Keys are short and differ early, so a call to `memcmp` would cost more than the comparing.
            None => entries.binary_search_by(|(own, _)| own.bytes().cmp(key.bytes())),
        }
    }

    /// Looks without recording a read.
    pub fn peek(&self, cx: Cx<'a>, key: &str) -> Option<Value<'a>> {
        self.position(cx, key).ok().map(|at| self.entries.borrow()[at].1)
    }

    /// The entry as a template reads it. One that is absent is an `Err` with the path that it would have.
    pub fn get(&self, cx: Cx<'a>, key: &'a str) -> Result<Value<'a>, Origin<'a>> {
        match (self.kind.get(), key) {
            (MapType::Struct(Struct::KubeVersion), _) => cx.note(Depends::VERSION),
            (MapType::Release, "IsInstall" | "IsUpgrade") => cx.note(Depends::PHASE),
            (MapType::Release, "Revision") => {
                cx.note(Depends::REVISION);
                cx.log.borrow_mut().revisions.push(cx.place.get());
            }
            _ => {}
        }
        let (found, mut absent) = (self.peek(cx, key), Origin::NONE);
        for &home in self.homes.get() {
            let path = cx.path(home, PathStep::Key(key));

            cx.log_read(path);
            absent =
                if absent.is_known() { cx.union(absent, cx.origin_of(path)) } else { cx.origin_of(path) };
        }
        found.map(|found| self.handed_out(cx, found)).ok_or(absent)
    }

    /// Every entry, to go through or to print.
    pub fn to_vec(&self, cx: Cx<'a>) -> Vec<Entry<'a>> {
        match self.kind.get() {
            MapType::Struct(Struct::KubeVersion) => cx.note(Depends::VERSION),
            MapType::Release => cx.note(Depends::PHASE),
            _ => {}
        }
        self.filled(cx).iter().map(|(key, value)| (*key, self.handed_out(cx, *value))).collect()
    }

    /// A map of the same type, with only some of the entries.
    pub fn only(&self, cx: Cx<'a>, is_kept: impl Fn(&str) -> bool) -> &'a Self {
        Self::of(cx, self.kind.get(), self.filled(cx).iter().copied().filter(|(key, _)| is_kept(key)))
    }

    fn handed_out(&self, cx: Cx<'a>, value: Value<'a>) -> Value<'a> {
        let (MapType::Files, Data::Int(file, _)) = (self.kind.get(), value.data) else { return value };
        cx.log.borrow_mut().files.insert((cx.place.get(), file as u32));
        Data::Bytes(cx.program.file(file as u32).text()).into()
    }

    /// Whether both are the same entries, which nothing has touched.
    pub fn is_unread_as(&self, other: &Self) -> bool {
        self.unread.get().zip(other.unread.get()).is_some_and(|(own, theirs)| std::ptr::eq(own, theirs))
            && self.drops_nulls == other.drops_nulls
    }

    pub fn set(&self, cx: Cx<'a>, key: &'a str, value: Value<'a>) {
        self.note_change(cx);
        let value = value.held();
        match self.position(cx, key) {
            Ok(at) => self.entries.borrow_mut()[at].1 = value,
            Err(at) => {
                // The limit is checked at the next step.
                let _ = cx.spend((self.len() - at) / 64);
                self.entries.borrow_mut().insert(at, (key, value))
            }
        }
    }

    pub fn remove(&self, cx: Cx<'a>, key: &str) {
        if let Ok(at) = self.position(cx, key) {
            self.note_change(cx);
            self.entries.borrow_mut().remove(at);
        }
    }

    fn note_change(&self, cx: Cx<'a>) {
        if self.owner != cx.template.get() {
            cx.note(Depends::SHARES);
        }
    }

    /// Makes it stand for the chart values that another does, as after a merge.
    pub fn stand_for(&self, cx: Cx<'a>, other: &Self) {
        let added = other.homes.get().iter().filter(|home| !self.homes.get().contains(home));
        if self.homes.get().len() < 8 && added.clone().next().is_some() {
            let homes = self.homes.get().iter().chain(added).copied();
            self.homes.set(BumpVec::from_iter_in(homes, cx.bump).into_bump_slice());
        }
    }

    /// A map of its own, with `copy` of each value.
    pub fn copied(
        &self,
        cx: Cx<'a>,
        mut copy: impl FnMut(Value<'a>) -> Evaluated<Value<'a>>,
    ) -> Evaluated<&'a Self> {
        let map = Self::new(cx, self.kind.get());
        map.homes.set(self.homes.get());
        if self.unread.get().is_some() {
            map.unread.set(self.unread.get());
            map.drops_nulls.set(self.drops_nulls.get());
            map.is_unlabelled.set(self.is_unlabelled.get());
        } else {
            let entries = self.filled(cx).to_vec();
            for (key, value) in entries {
                let value = copy(value)?;
                map.entries.borrow_mut().push((key, value));
            }
        }
        Ok(map)
    }
}
