//! The state of one evaluation: its memory, what it has spent against the limits, and its log.

pub mod origin;
pub mod paths;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use bumpalo::Bump;
use foldhash::HashMap;
use typed_arena::Arena;

use crate::support::Digest;
use crate::support::limits::{NESTING, TEMPLATE_BYTES, TEMPLATE_STEPS};
use crate::template::chart::program::Program;
use crate::template::syntax::Parsed;
use crate::template::trace::{Depends, Log, Place, Read, Stop, Use};
pub use origin::{LineOrigin, Origin, PathId};
use paths::PathEntry;
pub use paths::PathStep;

pub type Cx<'a> = &'a Context<'a>;
pub type Evaluated<T> = Result<T, Stop>;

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
    pub is_helm_4: bool,
    /// Which of the possible outcomes of chance this evaluation gives.
    pub seed: u32,
    pub chance: RefCell<fastrand::Rng>,
    /// The action that is running.
    pub place: Cell<Place>,
    /// Counts the templates that have begun, which tells a template's own maps from shared ones.
    pub template: Cell<u32>,
    /// Whether any value so far can be random.
    pub has_varied: Cell<bool>,
    /// What the running template has depended on so far.
    pub depends: Cell<Depends>,
    /// What it has done so far.
    pub log: RefCell<Log>,
    steps: Cell<usize>,
    paths: RefCell<Vec<PathEntry<'a>>>,
    path_ids: RefCell<HashMap<(PathId, PathStep<'a>), PathId>>,
}

impl<'a> Context<'a> {
    pub fn new(
        bump: &'a Bump,
        program: &'a Program,
        kept_json: &'a Arena<serde_json::Value>,
        kept_templates: &'a Arena<Arc<Parsed>>,
        cluster: &'a [serde_json::Value],
        detailed: bool,
        seed: u32,
    ) -> Self {
        let context = Self {
            bump,
            program,
            kept_json,
            kept_templates,
            cluster,
            detailed,
            is_helm_4: program.tracer.dialect.is_four(),
            seed,
            chance: RefCell::new(fastrand::Rng::with_seed(0)),
            place: Cell::default(),
            template: Cell::new(0),
            has_varied: Cell::new(false),
            depends: Cell::default(),
            log: RefCell::default(),
            steps: Cell::new(0),
            paths: RefCell::default(),
            path_ids: RefCell::default(),
        };
        context.add_path(None);
        context
    }

    /// Each template has its own random numbers, so that it comes out the same whichever others run.
    pub fn begin_template(&self, name: &str) {
        let seed = Digest::of([name.as_bytes(), &self.seed.to_le_bytes()]);
        self.chance.borrow_mut().seed(seed.as_ref().first_chunk().copied().map_or(0, u64::from_le_bytes));
        self.template.set(self.template.get() + 1);
        self.depends.set(Depends::empty());
    }

    /// Notes that a random value is about to be made.
    pub fn vary(&self, depends: Depends) {
        self.has_varied.set(true);
        self.note(depends);
    }

    /// Counts work against the limit. Each step is about as long as a function call.
    pub fn spend(&self, steps: usize) -> Evaluated<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > TEMPLATE_STEPS {
            return Err(Stop::Beyond(format!("it takes more than the limit of {TEMPLATE_STEPS} steps")));
        }
        Ok(())
    }

    pub fn steps(&self) -> usize {
        self.steps.get()
    }

    /// Refuses to make this many more bytes, if they would pass the limit.
    pub fn reserve(&self, bytes: usize) -> Evaluated<()> {
        self.reserve_beyond(0, bytes)
    }

    /// The same while building a text that has `built` bytes so far.
    pub fn reserve_beyond(&self, built: usize, bytes: usize) -> Evaluated<()> {
        if (self.bump.allocated_bytes() + built).saturating_add(bytes) > TEMPLATE_BYTES {
            let mebibytes = TEMPLATE_BYTES >> 20;
            return Err(Stop::Beyond(format!("it makes more than the limit of {mebibytes} MiB")));
        }
        self.spend(bytes / 256)
    }

    /// The next depth in a walk over a value. It is limited because a value may hold itself.
    pub fn descend(&self, depth: usize) -> Evaluated<usize> {
        if depth > NESTING {
            return Err(Stop::Beyond(format!("a value nests deeper than the limit of {NESTING} levels")));
        }
        self.spend(1).map(|()| depth + 1)
    }

    pub fn note(&self, depends: Depends) {
        self.depends.set(self.depends.get() | depends);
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
        self.log_uses(origin.values(), by, literals);
    }

    pub fn log_uses(&self, paths: impl Iterator<Item = PathId>, by: &'static str, literals: &[String]) {
        for path in paths.take(4) {
            let used =
                Use { place: self.place.get(), path: self.spell(path), by, literals: literals.to_vec() };
            self.log.borrow_mut().uses.push(used);
        }
    }
}
