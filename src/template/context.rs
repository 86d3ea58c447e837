//! What one evaluation allocates in, what it has spent, and where each value came from.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use bumpalo::Bump;
use foldhash::HashMap;
use typed_arena::Arena;

use super::program::Program;
use super::syntax::Parsed;
use super::trace::{Depends, Log, Place, Read, Stop, Use, ValuePath};
use crate::manifest::FieldPath;
use crate::support::{Digest, limits};

pub type Cx<'a> = &'a Context<'a>;
pub type Evaluated<T> = Result<T, Stop>;

/// An origin keeps this many causes. More would say little, and make each union slow.
const MOST_CAUSES: usize = 96;

/// One thing that a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The contents of a chart value flowed into it.
    Value(PathId),
    /// A chart value decided which branch made it.
    DecidedBy(PathId),
    /// This line of a helper printed some of it.
    Printed(Place),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PathStep<'a> {
    Key(&'a str),
    Index(usize),
}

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

    pub fn is_same(self, other: Self) -> bool {
        self.0.map(std::ptr::from_ref) == other.0.map(std::ptr::from_ref)
    }

    pub fn is_known(self) -> bool {
        self.0.is_some()
    }

    /// The line that printed it, if it was read back from text.
    pub fn first_printed(self) -> Option<Place> {
        self.causes()
            .iter()
            .find_map(|cause| if let Cause::Printed(place) = cause { Some(*place) } else { None })
    }

    pub fn is_random(self) -> bool {
        self.0.is_some_and(|known| known.is_random)
    }

    pub fn path(self) -> Option<PathId> {
        self.0?.path
    }

    pub fn causes(self) -> &'a [Cause] {
        self.0.map_or(&[], |known| known.causes)
    }

    pub fn lines(self) -> &'a [LineOrigin<'a>] {
        self.0.map_or(&[], |known| known.lines)
    }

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

struct PathEntry<'a> {
    from: Option<(PathId, PathStep<'a>)>,
    origin: Origin<'a>,
    /// Whether a subchart's values begin here.
    is_scope: bool,
    /// Whether it has been written as YAML or JSON.
    was_written: bool,
    spelled: OnceCell<ValuePath>,
}

pub struct Context<'a> {
    pub bump: &'a Bump,
    pub program: &'a Program,
    /// These keep what was parsed on the way for as long as values may point into it.
    pub kept_json: &'a Arena<serde_json::Value>,
    pub kept_templates: &'a Arena<Arc<Parsed>>,
    /// What `lookup` finds.
    pub cluster: &'a [serde_json::Value],
    /// Whether to keep origins, reads and uses.
    pub detailed: bool,
    /// Whether it is helm 4 that we follow.
    pub is_four: bool,
    /// Which of the possible outcomes of chance this evaluation gives.
    pub seed: u32,
    pub chance: RefCell<fastrand::Rng>,
    /// The action that is running.
    pub place: Cell<Place>,
    /// Counts the templates that have begun, which tells a template's own maps from shared ones.
    pub template: Cell<u32>,
    /// Whether any value so far can be random.
    pub has_varied: Cell<bool>,
    /// The following are about the template that is running.
    pub depends: Cell<Depends>,
    pub log: RefCell<Log>,
    steps: Cell<usize>,
    paths: RefCell<Vec<PathEntry<'a>>>,
    path_ids: RefCell<HashMap<(PathId, PathStep<'a>), PathId>>,
}

impl<'a> Context<'a> {
    /// The path of `.Values` itself.
    pub const TOP: PathId = PathId(0);

    pub fn new(
        bump: &'a Bump,
        program: &'a Program,
        (kept_json, kept_templates): (&'a Arena<serde_json::Value>, &'a Arena<Arc<Parsed>>),
        cluster: &'a [serde_json::Value],
        detailed: bool,
        seed: u32,
    ) -> Self {
        let (place, template, has_varied, depends, log, steps, paths, path_ids) = Default::default();
        let (chance, is_four) = (RefCell::new(fastrand::Rng::with_seed(0)), program.tracer.dialect.is_four());
        let context = Self {
            bump,
            program,
            kept_json,
            kept_templates,
            cluster,
            detailed,
            is_four,
            seed,
            chance,
            place,
            template,
            has_varied,
            depends,
            log,
            steps,
            paths,
            path_ids,
        };
        context.add_path(None);
        context
    }

    /// Each template has chance of its own, so that it comes out the same whichever others run.
    pub fn begin_template(&self, name: &str) {
        let seed = Digest::of([name.as_bytes(), &self.seed.to_le_bytes()]);
        self.chance.borrow_mut().seed(seed.as_ref().first_chunk().copied().map_or(0, u64::from_le_bytes));
        self.template.set(self.template.get() + 1);
        self.depends.take();
    }

    /// Notes that a random value is about to be made.
    pub fn vary(&self, depends: Depends) {
        self.has_varied.set(true);
        self.note(depends);
    }

    /// Counts work against the limit. Each step is about as long as a function call.
    pub fn spend(&self, steps: usize) -> Evaluated<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > limits::TEMPLATE_STEPS {
            return Err(Stop::Beyond(format!(
                "it takes more than the limit of {} steps",
                limits::TEMPLATE_STEPS
            )));
        }
        Ok(())
    }

    /// Refuses to make this many more bytes, if they would pass the limit.
    pub fn reserve(&self, bytes: usize) -> Evaluated<()> {
        self.reserve_beyond(0, bytes)
    }

    /// The same while building a text that has `built` bytes so far.
    pub fn reserve_beyond(&self, built: usize, bytes: usize) -> Evaluated<()> {
        if (self.bump.allocated_bytes() + built).saturating_add(bytes) > limits::TEMPLATE_BYTES {
            return Err(Stop::Beyond(format!(
                "it makes more than the limit of {} MiB",
                limits::TEMPLATE_BYTES >> 20
            )));
        }
        self.spend(bytes / 256)
    }

    /// For each level of a walk over a value, which may hold itself.
    pub fn descend(&self, depth: usize) -> Evaluated<usize> {
        if depth > limits::NESTING {
            return Err(Stop::Beyond(format!(
                "a value nests deeper than the limit of {} levels",
                limits::NESTING
            )));
        }
        self.spend(1).map(|()| depth + 1)
    }

    pub fn note(&self, depends: Depends) {
        self.depends.set(self.depends.get() | depends);
    }

    fn origin(&self, known: Known<'a>) -> Origin<'a> {
        Origin(Some(self.bump.alloc(known)))
    }

    fn add_path(&self, from: Option<(PathId, PathStep<'a>)>) -> PathId {
        let mut paths = self.paths.borrow_mut();
        let id = PathId(paths.len() as u32);
        let origin = self.origin(Known {
            causes: self.bump.alloc([Cause::Value(id)]),
            path: Some(id),
            ..Known::default()
        });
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
        value.path().into_iter().for_each(|path| self.paths.borrow_mut()[path.0 as usize].was_written = true);
    }

    pub fn was_written(&self, path: PathId) -> bool {
        self.paths.borrow()[path.0 as usize].was_written
    }

    pub fn origin_of(&self, path: PathId) -> Origin<'a> {
        self.paths.borrow()[path.0 as usize].origin
    }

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

    /// The origin of something made from both.
    pub fn union(&self, a: Origin<'a>, b: Origin<'a>) -> Origin<'a> {
        let is_plain = |known: &Known| known.path.is_none() && known.lines.is_empty();
        match (a.0, b.0) {
            (None, None) => return a,
            (Some(only), None) | (None, Some(only)) if is_plain(only) => return Origin(Some(only)),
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

    /// The origin of something that this only decided.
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
        match self.deciding(by) {
            Origin(None) => origin,
            by => self.origin(Known {
                causes: self.union(origin, by).causes(),
                ..origin.0.copied().unwrap_or_default()
            }),
        }
    }

    pub fn printed_at(&self, place: Place) -> Origin<'a> {
        self.origin(Known { causes: self.bump.alloc([Cause::Printed(place)]), ..Known::default() })
    }

    pub fn with_lines(&self, origin: Origin<'a>, lines: &[LineOrigin<'a>]) -> Origin<'a> {
        self.origin(Known {
            lines: self.bump.alloc_slice_copy(lines),
            ..origin.0.copied().unwrap_or_default()
        })
    }

    pub fn log_read(&self, path: PathId) {
        self.log.borrow_mut().reads.push(Read { place: self.place.get(), path: self.spell(path) });
    }

    /// Records a read of a key in a chart value that is not a map, and gives that key's origin.
    pub fn read_absent(&self, of: Origin<'a>, key: &'a str) -> Origin<'a> {
        let Some(path) = of.path().map(|parent| self.path(parent, PathStep::Key(key))) else { return of };
        self.log_read(path);
        self.origin_of(path)
    }

    /// Records that the chart values behind `origin` were given to a function or a keyword.
    pub fn log_use(&self, origin: Origin<'a>, by: &'static str, literals: &[String]) {
        for path in origin.values().take(4) {
            self.log.borrow_mut().uses.push(Use {
                place: self.place.get(),
                path: self.spell(path),
                by,
                literals: literals.to_vec(),
            });
        }
    }
}

/// Whether `all` has each of `some`, or is full before it. Both are in order.
fn adds_nothing(some: &[Cause], all: &[Cause]) -> bool {
    let mut rest = all.iter();
    some.iter().all(|cause| {
        rest.find(|known| *known >= cause).map_or(all.len() == MOST_CAUSES, |known| known == cause)
    })
}
