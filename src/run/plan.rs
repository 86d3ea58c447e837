//! Gives each cell its jobs on both sides, and groups the cells that share them into units.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use indexmap::IndexMap;

use super::context::Context;
use super::sides::Sides;
use super::target::Target;
use crate::diff::{Differ, Versions};
use crate::matrix::Files;
use crate::matrix::cells::{Cell, Variant};
use crate::matrix::file::BaselineValues;
use crate::matrix::values::{Layer, Role};
use crate::matrix::version::KubeVersion;
use crate::model::Comparison;
use crate::noise::Normaliser;
use crate::source::job::{Input, Job, Values, ValuesFile};
use crate::support::files::shown;
use crate::support::memo::Memo;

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

/// The inputs of one variant.
struct Inputs {
    head: Arc<Input>,
    pair: Option<(Arc<Input>, Arc<Input>)>,
    comparison: Comparison,
}

impl<'a> Plan<'a> {
    pub fn new(context: &'a Context, target: Target) -> Result<Self> {
        let sides = Sides::prepare(context, &target, Some(&context.remotes))?;
        let versions: Vec<KubeVersion> =
            BTreeSet::from_iter(target.cells.iter().map(|cell| cell.version.clone())).into_iter().collect();
        let old_matrix = target
            .baseline
            .as_ref()
            .filter(|_| target.matrix.baseline.values == BaselineValues::Own)
            .zip(target.matrix_before(context));
        let old_cells = old_matrix.and_then(|(baseline, mut matrix)| {
            matrix.fence.clone_from(&target.matrix.fence);
            matrix.cells(&*baseline.tree, context.options, || Ok(versions[0].clone())).ok()
        });
        let variants_before =
            old_cells.into_iter().flatten().map(|cell| (cell.variant.name.clone(), cell.variant)).collect();
        let mut reader = ValuesReader {
            context,
            target: &target,
            files: Memo::default(),
            left_out: BTreeSet::new(),
            variants_before,
        };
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

struct ValuesReader<'a> {
    context: &'a Context<'a>,
    target: &'a Target,
    /// By path, and whether it is the baseline's.
    files: Memo<(PathBuf, bool), Option<Arc<ValuesFile>>>,
    left_out: BTreeSet<String>,
    /// Those of the baseline's matrix file, by name.
    variants_before: HashMap<String, Arc<Variant>>,
}

impl ValuesReader<'_> {
    fn inputs(&mut self, sides: &Sides, variant: &Variant) -> Result<Inputs> {
        let (mut own, mut before) = (Values::default(), Values::default());
        let (mut has_new_files, mut keeps_something, mut missing) = (false, false, Vec::new());
        for layer in &variant.layers {
            let mut old_files = Vec::new();
            for path in &layer.files {
                let file = self.at_head(path, layer.role)?;
                own.push_file(Arc::clone(&file));
                let serves_both = layer.role == Role::Caller || sides.base.is_none();
                match if serves_both { Some(file) } else { self.at_baseline(path)? } {
                    Some(old) => {
                        keeps_something |= layer.role == Role::Own;
                        old_files.push(old);
                    }
                    None => {
                        has_new_files |= layer.role == Role::Own;
                        missing.push(shown(path));
                    }
                }
            }
            self.with_deleted(layer, old_files)?.into_iter().for_each(|file| before.push_file(file));
            keeps_something |= layer.role == Role::Own && !layer.settings.is_empty();
            own.push_settings(&layer.settings);
            before.push_settings(&layer.settings);
        }

        let head = Input::new(&sides.head, own);
        let comparison = match &sides.base {
            _ if variant.fails.is_some() => Comparison::MustFail,
            None => Comparison::NoBaseline,
            Some(_) if has_new_files && !keeps_something => Comparison::NewCase,
            Some(_) if !variant.compare => Comparison::Excluded,
            Some(_) => Comparison::Compared,
        };
        let uses_own = self.target.matrix.baseline.values == BaselineValues::Own;
        if comparison == Comparison::Compared && !uses_own {
            self.left_out.extend(missing);
        }
        if let Some(old) = self.variants_before.get(&variant.name).filter(|_| uses_own) {
            before = self.as_the_baseline_had_it(old)?;
        }
        let pair = sides.base.as_ref().filter(|_| comparison != Comparison::MustFail).map(|base| {
            let same = uses_own || before.digest() == head.values.digest();
            (
                Input::new(base, before.clone()),
                if same { Arc::clone(&head) } else { Input::new(&sides.head, before) },
            )
        });
        Ok(Inputs { head, pair, comparison })
    }

    /// A layer's baseline files with those that its globs match there and the head has deleted.
    fn with_deleted(&self, layer: &Layer, mut kept: Vec<Arc<ValuesFile>>) -> Result<Vec<Arc<ValuesFile>>> {
        let Some(baseline) = &self.target.baseline else { return Ok(kept) };
        let matched = layer
            .patterns
            .iter()
            .map(|pattern| baseline.tree.glob(&self.target.matrix.folder, pattern))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let deleted: Vec<&PathBuf> =
            matched.iter().filter(|path| !kept.iter().any(|file| file.path == **path)).collect();
        for path in &deleted {
            kept.extend(
                baseline.tree.read(path)?.map(|text| Arc::new(ValuesFile::new((*path).clone(), text))),
            );
        }
        if !deleted.is_empty() {
            kept.sort_by_key(|file| matched.iter().position(|path| *path == file.path));
        }
        Ok(kept)
    }

    /// The values of a variant of the baseline's own matrix file.
    fn as_the_baseline_had_it(&self, variant: &Variant) -> Result<Values> {
        let mut values = Values::default();
        for layer in &variant.layers {
            for path in &layer.files {
                let file = if layer.role == Role::Caller {
                    Some(self.at_head(path, layer.role)?)
                } else {
                    self.at_baseline(path)?
                };
                file.into_iter().for_each(|file| values.push_file(file));
            }
            values.push_settings(&layer.settings);
        }
        Ok(values)
    }

    fn at_head(&self, path: &Path, role: Role) -> Result<Arc<ValuesFile>> {
        let read = || {
            let text = match role {
                Role::Caller => self
                    .context
                    .disk
                    .read(path)?
                    .map_or_else(|| self.target.tree.read(path), |text| Ok(Some(text)))?,
                _ => Some(self.target.files(self.context).read(path)?),
            };
            Ok::<_, anyhow::Error>(text.map(|text| Arc::new(ValuesFile::new(path.to_owned(), text))))
        };
        // A file from the command line is read as it lies, whatever the matrix makes of that path.
        let key = if role == Role::Caller { path.join("-f") } else { path.to_owned() };
        self.files
            .try_get((key, false), read)?
            .with_context(|| format!("the values file {} does not exist", shown(path)))
    }

    fn at_baseline(&self, path: &Path) -> Result<Option<Arc<ValuesFile>>> {
        self.files.try_get((path.to_owned(), true), || {
            let (Some(baseline), Some(old)) = (&self.target.baseline, self.target.file_before(path)?) else {
                return Ok(None);
            };
            Ok(baseline.tree.read(&old)?.map(|text| Arc::new(ValuesFile::new(old, text))))
        })
    }
}
