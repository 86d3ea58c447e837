//! Maps and structs: shared, changeable, and converted from JSON only as far as templates look.

use std::cell::{Cell, Ref, RefCell};

use bumpalo::collections::Vec as BumpVec;
use serde_json::Value as Json;

use super::{Data, Value};
use crate::template::runtime::context::{Cx, Evaluated, Origin, PathId, PathStep};
use crate::template::trace::Depends;

/// A map that stands for this many chart values takes on no more, since a read is recorded for each.
const MOST_PATHS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MapType {
    Any,
    /// Go's nil map. It reads as empty.
    Nil,
    Strings,
    /// Helm's own type for the top of `.Values`, and for the dot of a template.
    Values,
    Release,
    /// It holds the number of each file, and hands out its bytes.
    Files,
    Struct(Struct),
}

/// Go structs. They are kept as maps, with the order of their fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// Whether the nulls among those are left out.
    drops_nulls: Cell<bool>,
    /// The chart values that it stands for: one, or after a merge several.
    paths: Cell<&'a [PathId]>,
    /// Whether its entries have yet to be labelled with their paths.
    is_unlabelled: Cell<bool>,
    /// The template that made it.
    owner: u32,
}

impl<'a> Map<'a> {
    pub fn new(cx: Cx<'a>, kind: MapType) -> &'a Self {
        Self::owned_by(cx, kind, cx.template.get())
    }

    fn owned_by(cx: Cx<'a>, kind: MapType, owner: u32) -> &'a Self {
        cx.bump.alloc(Self {
            kind: Cell::new(kind),
            entries: RefCell::new(BumpVec::new_in(cx.bump)),
            unread: Cell::new(None),
            drops_nulls: Cell::new(false),
            paths: Cell::new(&[]),
            is_unlabelled: Cell::new(false),
            owner,
        })
    }

    /// The entries are converted only when one of them is needed.
    pub(super) fn of_json(cx: Cx<'a>, entries: &'a serde_json::Map<String, Json>, owner: u32) -> &'a Self {
        let map = Self::owned_by(cx, MapType::Any, owner);
        map.unread.set(Some(entries));
        map
    }

    /// Of entries with one key, the last wins.
    pub fn of(cx: Cx<'a>, kind: MapType, entries: impl IntoIterator<Item = Entry<'a>>) -> &'a Self {
        let map = Self::new(cx, kind);
        let mut all = BumpVec::from_iter_in(entries, cx.bump);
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

    /// Makes it the chart value at this path, unless it stands for one already.
    pub fn label(&self, cx: Cx<'a>, path: PathId) {
        if self.paths.get().is_empty() {
            self.paths.set(cx.bump.alloc([path]));
            self.is_unlabelled.set(self.len() > 0);
        }
    }

    /// Folds over the values, unless the map is still as it was loaded or is helm's own type.
    pub(super) fn fold_expanded<T>(&self, start: T, step: impl FnMut(T, &Value<'a>) -> T) -> T {
        if self.unread.get().is_some() || self.is_unlabelled.get() || self.kind.get() == MapType::Values {
            return start;
        }
        self.entries.borrow().iter().map(|(_, value)| value).fold(start, step)
    }

    /// The entries, after any conversion and labelling that was put off.
    fn expanded(&self, cx: Cx<'a>) -> Ref<'_, BumpVec<'a, Entry<'a>>> {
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
                *value = value.labelled(cx, cx.path(self.paths.get()[0], PathStep::Key(key)));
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
        let entries = self.expanded(cx);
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
            (MapType::Release, "Revision") => cx.log.borrow_mut().revisions.push(cx.place.get()),
            _ => {}
        }
        let found = self.peek(cx, key);
        let mut absent = Origin::NONE;
        for &parent in self.paths.get() {
            let path = cx.path(parent, PathStep::Key(key));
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
        self.expanded(cx).iter().map(|(key, value)| (*key, self.handed_out(cx, *value))).collect()
    }

    /// A map of the same type, with only some of the entries.
    pub fn only(&self, cx: Cx<'a>, is_kept: impl Fn(&str) -> bool) -> &'a Self {
        Self::of(cx, self.kind.get(), self.expanded(cx).iter().copied().filter(|(key, _)| is_kept(key)))
    }

    /// In `.Files`, turns the number of a file into its bytes and records the read.
    fn handed_out(&self, cx: Cx<'a>, value: Value<'a>) -> Value<'a> {
        let (MapType::Files, Data::Int(file, _)) = (self.kind.get(), value.data) else { return value };
        cx.log.borrow_mut().files.insert((cx.place.get(), file as u32));
        Data::Bytes(cx.program.file(file as u32).text()).into()
    }

    /// Whether both were loaded from the same JSON, and neither has been touched since.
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
        let added = other.paths.get().iter().filter(|path| !self.paths.get().contains(path));
        if self.paths.get().len() < MOST_PATHS && added.clone().next().is_some() {
            let paths = self.paths.get().iter().chain(added).copied();
            self.paths.set(BumpVec::from_iter_in(paths, cx.bump).into_bump_slice());
        }
    }

    /// A map of its own, with `copy` of each value.
    pub fn copied(
        &self,
        cx: Cx<'a>,
        mut copy: impl FnMut(Value<'a>) -> Evaluated<Value<'a>>,
    ) -> Evaluated<&'a Self> {
        let map = Self::new(cx, self.kind.get());
        map.paths.set(self.paths.get());
        if self.unread.get().is_some() {
            map.unread.set(self.unread.get());
            map.drops_nulls.set(self.drops_nulls.get());
            map.is_unlabelled.set(self.is_unlabelled.get());
        } else {
            let entries = self.expanded(cx).to_vec();
            for (key, value) in entries {
                let value = copy(value)?;
                map.entries.borrow_mut().push((key, value));
            }
        }
        Ok(map)
    }
}
