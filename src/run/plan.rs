//! Gives each cell its jobs on both sides, and groups the cells that share them into units.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use indexmap::IndexMap;

use crate::diff::{Differ, Versions};
use crate::matrix::cells::Cell;
use crate::matrix::version::KubeVersion;
use crate::model::Comparison;
use crate::noise::Normaliser;
use crate::run::context::Context;
use crate::run::inputs::{Inputs, ValuesReader};
use crate::run::sides::Sides;
use crate::run::target::Target;
use crate::source::job::Job;

/// A target that is ready to render.
pub struct Plan<'a> {
    pub context: &'a Context<'a>,
    pub target: Target,
    pub sides: Sides,
    pub units: Vec<Unit>,
    pub normaliser: Normaliser,
    pub differ: Differ,
    /// Values files that the baseline lacks, and that comparisons therefore go without.
    pub left_out: BTreeSet<String>,
    /// Whether this run, among shards, does the checks that concern the chart as a whole.
    pub leads: bool,
}

/// Cells whose renders are the same on both sides.
pub struct Unit {
    pub slots: Vec<Slot>,
}

/// A cell with its jobs.
pub struct Slot {
    pub cell: Cell,
    /// Its place among all the cells of the run.
    pub position: usize,
    pub selected: bool,
    /// The head with its own values.
    pub head: Job,
    /// The two sides of the comparison, which also tell what is preexisting.
    pub pair: Option<(Job, Job)>,
    /// `Compared` if it is to be.
    pub comparison: Comparison,
}

impl Slot {
    /// The two sides, if they are to be compared.
    pub fn compared(&self) -> Option<&(Job, Job)> {
        self.pair.as_ref().filter(|_| self.comparison == Comparison::Compared)
    }
}

impl Unit {
    pub fn first(&self) -> &Slot {
        &self.slots[0]
    }

    pub fn selected(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.selected)
    }

    pub fn is_selected(&self) -> bool {
        self.selected().next().is_some()
    }

    pub fn ids(&self) -> Vec<String> {
        self.selected().map(|slot| slot.cell.id.clone()).collect()
    }
}

impl<'a> Plan<'a> {
    pub fn new(context: &'a Context, target: Target) -> Result<Self> {
        let sides = Sides::prepare(context, &target, Some(&context.remotes))?;
        let versions: Vec<KubeVersion> =
            BTreeSet::from_iter(target.cells.iter().map(|cell| cell.version.clone())).into_iter().collect();
        let mut reader = ValuesReader::new(context, &target);
        let mut inputs: HashMap<&str, Inputs> = HashMap::new();
        let mut units: IndexMap<_, Vec<Slot>> = IndexMap::new();
        for (position, cell) in target.cells.iter().enumerate() {
            if !inputs.contains_key(&*cell.variant.name) {
                inputs.insert(&cell.variant.name, reader.inputs(&sides, &cell.variant)?);
            }
            let Inputs { head, pair, comparison } = &inputs[&*cell.variant.name];
            let job = |input| context.renderer.job(input, &cell.version, &versions);
            let pair = pair
                .as_ref()
                .map(|(base, head)| Ok::<_, anyhow::Error>((job(base)?, job(head)?)))
                .transpose()?;
            let selected = context.options.selects(cell);
            let slot = Slot {
                cell: cell.clone(),
                position,
                selected,
                head: job(head)?,
                pair,
                comparison: *comparison,
            };
            let must_fail = cell.variant.fails.as_ref().map(|pattern| pattern.as_str());
            let key = (
                slot.head.key(),
                slot.pair.as_ref().map(|(base, head)| (base.key(), head.key())),
                *comparison,
                must_fail,
            );
            units.entry(key).or_default().push(slot);
        }
        let (units, left_out) = (units.into_values().map(|slots| Unit { slots }).collect(), reader.left_out);
        let differ = Differ::new(&target.matrix.namespace, moved_versions(&sides));
        Ok(Self {
            context,
            normaliser: Normaliser::new(target.matrix.noise.clone()),
            target,
            sides,
            units,
            differ,
            left_out,
            leads: true,
        })
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.units.iter().flat_map(|unit| &unit.slots)
    }

    pub fn namespace(&self) -> &str {
        &self.target.matrix.namespace
    }
}

fn moved_versions(sides: &Sides) -> Versions {
    let Some((base, head)) =
        sides.base.as_ref().and_then(|base| base.source.chart()).zip(sides.head.source.chart())
    else {
        return Versions::default();
    };
    let before = base.versions();
    let moved = head
        .versions()
        .into_iter()
        .filter_map(|(key, new)| Some((before.get(&key).filter(|old| **old != new)?.clone(), new)));
    Versions(moved.collect())
}
