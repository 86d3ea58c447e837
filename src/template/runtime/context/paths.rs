//! Numbers each path in the chart's values that an evaluation meets, so that origins stay small.

use std::cell::OnceCell;
use std::sync::Arc;

use super::Context;
use super::origin::{Origin, PathId};
use crate::manifest::FieldPath;
use crate::template::trace::ValuePath;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

pub(super) struct PathEntry<'a> {
    from: Option<(PathId, PathStep<'a>)>,
    origin: Origin<'a>,
    /// Whether a subchart's values begin here.
    is_scope: bool,
    /// Whether it has been written as YAML or JSON.
    was_written: bool,
    spelled: OnceCell<ValuePath>,
}

impl<'a> Context<'a> {
    /// The path of `.Values` itself.
    pub const TOP: PathId = PathId(0);

    pub(super) fn add_path(&self, from: Option<(PathId, PathStep<'a>)>) -> PathId {
        let mut paths = self.paths.borrow_mut();
        let id = PathId(paths.len() as u32);
        let origin = self.new_path_origin(id);
        paths.push(PathEntry { from, origin, is_scope: false, was_written: false, spelled: OnceCell::new() });
        id
    }

    pub fn path(&self, parent: PathId, step: PathStep<'a>) -> PathId {
        // Users set a global once, at the top.
        let is_global = step == PathStep::Key("global") && self.paths.borrow()[parent.0 as usize].is_scope;
        let key = (if is_global { Self::TOP } else { parent }, step);
        *self.path_ids.borrow_mut().entry(key).or_insert_with(|| self.add_path(Some(key)))
    }

    pub fn mark_scope(&self, path: PathId) {
        self.paths.borrow_mut()[path.0 as usize].is_scope = true;
    }

    pub fn mark_written(&self, value: Origin) {
        if let Some(path) = value.path() {
            self.paths.borrow_mut()[path.0 as usize].was_written = true;
        }
    }

    pub fn was_written(&self, path: PathId) -> bool {
        self.paths.borrow()[path.0 as usize].was_written
    }

    pub fn origin_of(&self, path: PathId) -> Origin<'a> {
        self.paths.borrow()[path.0 as usize].origin
    }

    /// The path as a trace gives it, which outlives the evaluation.
    pub fn spell(&self, path: PathId) -> ValuePath {
        let paths = self.paths.borrow();
        let entry = &paths[path.0 as usize];
        Arc::clone(entry.spelled.get_or_init(|| {
            Arc::new(match entry.from {
                None => FieldPath::default(),
                Some((parent, PathStep::Key(key))) => self.spell(parent).join(key),
                Some((parent, PathStep::Index(index))) => self.spell(parent).join(index),
            })
        }))
    }
}
