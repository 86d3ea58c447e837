//! The places at which a map may lie, and the writes to them.

use std::rc::Rc;

use crate::proof::term::Term;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step<'a> {
    Key(&'a str),
    Any,
    /// The item of this turn of the loop at a level, and that of an earlier turn.
    Item(u8),
    EarlierItem(u8),
}

impl Step<'_> {
    pub fn may_be(self, other: Self) -> bool {
        match (self, other) {
            (Self::Key(own), Self::Key(other)) => own == other,
            (Self::Item(own), Self::EarlierItem(other)) | (Self::EarlierItem(own), Self::Item(other)) => {
                own != other
            }
            _ => true,
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place<'a> {
    pub root: u32,
    pub steps: Vec<Step<'a>>,
    /// Whether it stands for every map below too.
    pub is_deep: bool,
}

impl<'a> Place<'a> {
    pub fn join(mut self, steps: impl IntoIterator<Item = Step<'a>>) -> Self {
        if !self.is_deep {
            self.steps.extend(steps);
        }
        self
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.root == other.root && self.steps.iter().zip(&other.steps).all(|(own, other)| own.may_be(*other))
    }
}

#[derive(Clone, PartialEq)]
pub struct Write<'a> {
    pub place: Place<'a>,
    /// The object that it went through, whether the place is that object's own, and whether its state has the write.
    pub writer: u32,
    pub is_own: bool,
    pub was_exact: bool,
    /// What decided whether, where and how it was made.
    pub by: Term,
    /// What it wrote, laid out as at the place.
    pub written: Term,
    /// Where the maps that it stored lie.
    pub sources: Rc<[Place<'a>]>,
}
