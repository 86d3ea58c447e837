//! Where a value came from: the chart values that fed or decided it, and the lines that printed it.

use super::Context;
use crate::template::trace::Place;

/// An origin keeps this many causes. More would say little, and make each union slow.
const MOST_CAUSES: usize = 96;

/// One thing that a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    /// The contents of a chart value flowed into it.
    Value(PathId),
    /// A chart value decided which branch made it.
    DecidedBy(PathId),
    /// This line of a helper printed some of it.
    Printed(Place),
}

/// A path in the chart's values, by its number in this evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathId(pub(super) u32);

/// Where a value came from. Only `is_random` is kept unless the trace is detailed.
#[derive(Clone, Copy, Default)]
pub struct Origin<'a>(Option<&'a Known<'a>>);

#[derive(Clone, Copy, Default)]
struct Known<'a> {
    causes: &'a [Cause],
    /// Set when it is the chart value itself, and not something made from it.
    path: Option<PathId>,
    is_random: bool,
    /// For text that templates printed, one for each of its lines.
    lines: &'a [LineOrigin<'a>],
}

#[derive(Clone, Copy, Default)]
pub struct LineOrigin<'a> {
    /// The template line that began it.
    pub place: Option<Place>,
    pub origin: Origin<'a>,
}

impl<'a> Origin<'a> {
    pub const NONE: Self = Origin(None);
    pub const RANDOM: Self = Origin(Some(&Known { causes: &[], path: None, is_random: true, lines: &[] }));

    /// Whether both are the same allocation. Equal origins that were made apart are not.
    pub fn is_same(self, other: Self) -> bool {
        self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref)
    }

    pub fn is_known(self) -> bool {
        self.0.is_some()
    }

    /// The lines of helpers that printed some of it.
    pub fn printed_by(self) -> impl Iterator<Item = Place> + 'a {
        self.causes()
            .iter()
            .filter_map(|cause| if let Cause::Printed(place) = cause { Some(*place) } else { None })
    }

    pub fn is_random(self) -> bool {
        self.0.is_some_and(|known| known.is_random)
    }

    pub fn path(self) -> Option<PathId> {
        self.0?.path
    }

    fn causes(self) -> &'a [Cause] {
        self.0.map_or(&[], |known| known.causes)
    }

    pub fn lines(self) -> &'a [LineOrigin<'a>] {
        self.0.map_or(&[], |known| known.lines)
    }

    /// The chart values that decided which branch made it.
    pub fn deciders(self) -> impl Iterator<Item = PathId> + 'a {
        self.causes()
            .iter()
            .filter_map(|cause| if let Cause::DecidedBy(path) = cause { Some(*path) } else { None })
    }

    /// The chart values whose contents flowed into it.
    pub fn values(self) -> impl Iterator<Item = PathId> + 'a {
        self.causes()
            .iter()
            .filter_map(|cause| if let Cause::Value(path) = cause { Some(*path) } else { None })
    }
}

impl<'a> Context<'a> {
    fn origin(&self, known: Known<'a>) -> Origin<'a> {
        Origin(Some(self.bump.alloc(known)))
    }

    /// The origin of the chart value at a path that has just been numbered.
    pub(super) fn new_path_origin(&self, path: PathId) -> Origin<'a> {
        let causes = self.bump.alloc([Cause::Value(path)]);
        self.origin(Known { causes, path: Some(path), ..Known::default() })
    }

    /// The origin of something made from both.
    pub fn union(&self, a: Origin<'a>, b: Origin<'a>) -> Origin<'a> {
        let is_plain = |known: &Known| known.path.is_none() && known.lines.is_empty();
        match (a.0, b.0) {
            (None, None) => return a,
            (Some(only), None) | (None, Some(only)) if is_plain(only) => return Origin(Some(only)),
            // Without detail, an origin says only that a value is random.
            _ if !self.detailed => return Origin::RANDOM,
            _ => {}
        }
        let causes = match (a.causes(), b.causes()) {
            (all, some) | (some, all) if std::ptr::eq(all, some) || adds_nothing(some, all) => all,
            (first, second) => self.sorted([first, second].concat()),
        };
        self.origin(Known { causes, is_random: a.is_random() || b.is_random(), ..Known::default() })
    }

    fn sorted(&self, mut causes: Vec<Cause>) -> &'a [Cause] {
        // This sort merges the runs that are in order already.
        causes.sort();
        causes.dedup();
        causes.truncate(MOST_CAUSES);
        self.bump.alloc_slice_copy(&causes)
    }

    /// The origin of something that `origin` decided, but did not flow into.
    pub fn deciding(&self, origin: Origin<'a>) -> Origin<'a> {
        if origin.causes().is_empty() {
            return Origin::default();
        }
        let decided = origin.causes().iter().filter_map(|cause| match cause {
            Cause::Value(path) | Cause::DecidedBy(path) => Some(Cause::DecidedBy(*path)),
            Cause::Printed(_) => None,
        });
        self.origin(Known { causes: self.sorted(decided.collect()), ..Known::default() })
    }

    /// The same value, now also decided by something.
    pub fn also_decided(&self, origin: Origin<'a>, by: Origin<'a>) -> Origin<'a> {
        let by @ Origin(Some(_)) = self.deciding(by) else { return origin };
        let causes = self.union(origin, by).causes();
        self.origin(Known { causes, ..origin.0.copied().unwrap_or_default() })
    }

    pub fn printed_at(&self, place: Place) -> Origin<'a> {
        self.origin(Known { causes: self.bump.alloc([Cause::Printed(place)]), ..Known::default() })
    }

    pub fn with_lines(&self, origin: Origin<'a>, lines: &[LineOrigin<'a>]) -> Origin<'a> {
        let lines = self.bump.alloc_slice_copy(lines);
        self.origin(Known { lines, ..origin.0.copied().unwrap_or_default() })
    }
}

/// Whether `all` has each of `some`, or is full before it. Both are in order.
fn adds_nothing(some: &[Cause], all: &[Cause]) -> bool {
    let mut rest = all.iter();
    some.iter().all(|cause| {
        rest.find(|known| *known >= cause).map_or(all.len() == MOST_CAUSES, |known| known == cause)
    })
}
