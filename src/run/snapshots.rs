//! Compares cells with their snapshots, and replaces those that the author wants replaced.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::observe::{CONFIRMING, Observed};
use super::plan::Plan;
use super::sheet::Sheet;
use crate::diff::{Differ, Versions};
use crate::manifest::Lenient;
use crate::manifest::path::walk;
use crate::model::{Change, Finding, Rule};
use crate::noise::text::is_masked;
use crate::noise::{Normaliser, View};
use crate::snapshot::form::{self, Versioning};
use crate::snapshot::store::{Snapshot, Store};
use crate::source::chart::Chart;
use crate::source::job::{Input, Job, Prepared, Side};
use crate::source::template::traits::Volatility;
use crate::support::files::{absolute, shown, slashed};
use crate::support::words::{count, shell_line};

/// A snapshot cannot be confirmed later, so a rare variation must be seen now.
const SAMPLES_AGAINST_LUCK: usize = 32;

/// One thing that `update` would do, for all the cells that it is the same for.
pub struct Proposal {
    pub chart: String,
    pub cells: Vec<String>,
    pub kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Kind {
    Missing,
    Orphaned,
    Differs(Vec<Change>),
}

/// Decides whether to carry a proposal out.
pub type Decide<'a> = &'a (dyn Fn(&Proposal) -> Result<bool> + Sync);

pub struct Snapshots<'a> {
    plan: &'a Plan<'a>,
    store: Store,
    /// The selected cells that rendered.
    current: IndexMap<String, Snapshot>,
    proposals: Vec<Proposal>,
}

impl<'a> Snapshots<'a> {
    /// `None` if the matrix names no folder.
    pub fn take(plan: &'a Plan<'a>, observed: &[Observed], sheet: &mut Sheet) -> Result<Option<Self>> {
        let (matrix, options) = (&plan.target.matrix, plan.context.options);
        let (Some(folder), Some(file)) = (&matrix.file.snapshots, &matrix.path) else { return Ok(None) };
        let folder = matrix.resolve(folder)?;
        // The folder may not exist yet, and a symlink above it must not lead a write astray.
        folder
            .ancestors()
            .take_while(|above| plan.target.tree.relative(above).is_some())
            .try_for_each(|above| plan.target.tree.guard(above, above))?;
        ensure!(!folder.iter().any(|part| part == ".git"), "snapshots cannot be kept in .git");
        let mut snapshots = Self {
            plan,
            store: Store::open(&plan.target.tree, &folder, file)?,
            current: IndexMap::new(),
            proposals: Vec::new(),
        };

        let bumped = bumped_side(plan);
        let readable: Vec<&Observed> = observed
            .iter()
            .filter(|seen| seen.head.as_ref().is_some_and(|view| view.samples[0].problems().next().is_none()))
            .collect();
        let taken: Vec<_> = readable
            .par_iter()
            .map(|seen| snapshots.of(&seen.unit.first().head, bumped.as_ref()))
            .collect::<Result<_>>()?;
        let mut proposals: IndexMap<Kind, Vec<String>> = IndexMap::new();
        let differ = Differ::new(plan.namespace(), Versions::default());
        for (seen, (snapshot, findings)) in readable.iter().zip(taken) {
            sheet.add(findings, &seen.unit.ids());
            let Some(snapshot) = snapshot else { continue };
            for id in seen.unit.ids() {
                let kind = match snapshots.store.cells.get(&id) {
                    Some((stored, _)) => {
                        sheet.add(helm_mismatch(stored, &snapshot), std::slice::from_ref(&id));
                        Some(snapshots.changes(&differ, stored, &snapshot))
                            .filter(|changes| !changes.is_empty())
                            .map(Kind::Differs)
                    }
                    None => Some(Kind::Missing),
                };
                kind.into_iter().for_each(|kind| proposals.entry(kind).or_default().push(id.clone()));
                snapshots.current.insert(id, snapshot.clone());
            }
        }
        if plan.leads && options.cell.is_empty() && options.kube_version.is_empty() {
            let known: HashSet<&String> = plan
                .target
                .cells
                .iter()
                .filter(|cell| cell.variant.fails.is_none())
                .map(|cell| &cell.id)
                .collect();
            let orphans = snapshots.store.cells.keys().filter(|id| !known.contains(id)).cloned();
            let orphans: Vec<String> =
                orphans.chain(snapshots.store.unused_files().map(|file| shown(file))).collect();
            proposals.extend((!orphans.is_empty()).then_some((Kind::Orphaned, orphans)));
        }
        snapshots.proposals = proposals
            .into_iter()
            .map(|(kind, cells)| Proposal { chart: plan.target.name.clone(), cells, kind })
            .collect();
        Ok(Some(snapshots))
    }

    /// A job's snapshot, and what may keep it from staying the same.
    fn of(&self, job: &Job, bumped: Option<&Arc<Side>>) -> Result<(Option<Snapshot>, Vec<Finding>)> {
        let (plan, traits) = (self.plan, &job.input.traits);
        let mut view = plan.view(job)?;
        if let Ok(first) = &view {
            let is_lucky = first.all().any(|normal| traits.may_agree_by_luck(&normal.template));
            if is_lucky
                && (!traits.unsorted.is_empty()
                    || traits.volatility == Volatility::Chance && traits.clock.is_empty())
            {
                view = plan.view_of(job, SAMPLES_AGAINST_LUCK)?;
            } else if is_lucky || first.all().any(|normal| !normal.varying.is_empty()) {
                view = plan.view_of(job, CONFIRMING)?;
            }
        }
        let view = match view {
            Ok(view) => view,
            Err(failure) => {
                return Ok((
                    None,
                    vec![super::observe::render_finding(crate::model::Severity::Error, "", &failure)],
                ));
            }
        };
        let bumped = bumped
            .filter(|_| form::has_checksums(&view))
            .map(|side| Job { input: Input::new(side, job.input.values.clone()), ..job.clone() });
        let bumped = bumped.map(|job| plan.view_of(&job, 1)).transpose()?.and_then(Result::ok);
        let versioning = Versioning {
            versions: job.chart().map(|chart| chart.versions().into_values().collect()).unwrap_or_default(),
            bumped: bumped.as_ref(),
        };
        let from_matrix = |file: &str| {
            slashed(
                &pathdiff::diff_paths(absolute(Path::new(file)), &plan.target.matrix.folder)
                    .unwrap_or_default(),
            )
        };
        let body = form::text(&view, &versioning, |template| {
            if job.chart().is_some() { template.to_owned() } else { from_matrix(template) }
        });
        let helm =
            job.chart().map(|_| plan.context.renderer.helm.installed()).transpose()?.map(|helm| helm.major);
        Ok((Some(Snapshot { body: body.into(), helm }), doubts(job, &view)))
    }

    fn changes(&self, differ: &Differ, stored: &Snapshot, current: &Snapshot) -> Vec<Change> {
        if stored.body == current.body {
            return Vec::new();
        }
        let [old, new] = [stored, current].map(|snapshot| {
            Normaliser::default()
                .view(vec![Arc::new(self.plan.context.renderer.reader.rendered(&snapshot.body, ""))])
        });
        let mut changes: Vec<Change> = differ
            .compare(&old.resources, &new.resources)
            .iter()
            .map(|found| found.change(self.plan.namespace(), None))
            .collect();
        let damage = |(_, problem): (&str, &str)| Change {
            resource: "the snapshot".into(),
            summary: format!("is {problem}"),
            ..Change::default()
        };
        changes.extend(old.samples[0].problems().map(damage));
        changes.sort_by_key(|change| change.class);
        changes
    }

    /// Carries out the proposals that `decide` agrees to; the others stay.
    pub fn update(&mut self, decide: Decide, takes_all: bool, sheet: &mut Sheet) -> Result<()> {
        let mut cells: IndexMap<String, Snapshot> =
            self.store.cells.iter().map(|(id, (snapshot, _))| (id.clone(), snapshot.clone())).collect();
        let mut declined = Vec::new();
        for proposal in std::mem::take(&mut self.proposals) {
            if !decide(&proposal)? {
                declined.push(proposal);
                continue;
            }
            for id in proposal.cells {
                match self.current.get(&id) {
                    Some(snapshot) => cells.insert(id, snapshot.clone()),
                    None => cells.shift_remove(&id),
                };
            }
        }
        if takes_all {
            cells.extend(self.current.clone());
            sheet.retain(|finding| finding.rule != Rule::Snapshot);
        }
        let order: IndexMap<&String, ()> = self.plan.target.cells.iter().map(|cell| (&cell.id, ())).collect();
        cells.sort_by_cached_key(|id, _| order.get_index_of(id).unwrap_or(usize::MAX));
        let (written, removed) = self.store.save(&cells)?;
        sheet.add(
            [Finding::note(
                Rule::Snapshot,
                format!("wrote {} and removed {removed}", count(written, "file")),
            )],
            &[],
        );
        self.proposals = declined;
        Ok(())
    }

    /// With `as_changes` the differences are the report's own, since it has no baseline's.
    pub fn report(self, as_changes: bool, sheet: &mut Sheet) {
        for Proposal { cells, kind, chart } in self.proposals {
            match kind {
                Kind::Missing if !as_changes && !self.plan.context.options.kube_version.is_empty() => {
                    sheet.gap_about("cells from --kube-version, which have no snapshot", cells);
                }
                Kind::Missing => {
                    sheet.add([Finding::error(Rule::Snapshot, "the snapshot is missing")], &cells)
                }
                Kind::Orphaned => {
                    let file_of = |id: &String| {
                        self.store
                            .cells
                            .get(id)
                            .map_or_else(String::new, |(_, file)| format!(", in {},", shown(file)))
                    };
                    let orphan = |id: &String| {
                        Finding::error(
                            Rule::Snapshot,
                            format!(
                                "the snapshot {id}{} is an orphan: it serves no cell of the matrix",
                                file_of(id)
                            ),
                        )
                    };
                    sheet.add(cells.iter().map(orphan), &[]);
                }
                Kind::Differs(changes) => {
                    for change in changes {
                        let finding = Finding::error(Rule::Snapshot, "it differs from its snapshot")
                            .in_template(&change.template);
                        let finding = Finding { resource: change.resource.clone(), ..finding };
                        if as_changes {
                            sheet.add([finding], &cells);
                            sheet.report.changes.push(Change {
                                chart: chart.clone(),
                                cells: cells.clone(),
                                ..change
                            });
                        } else {
                            sheet.add(
                                [Finding { path: change.path.clone(), changes: vec![change], ..finding }],
                                &cells,
                            );
                        }
                    }
                }
            }
        }
    }
}

fn helm_mismatch(stored: &Snapshot, current: &Snapshot) -> Option<Finding> {
    let (old, new) = stored.helm.zip(current.helm).filter(|(old, new)| old != new)?;
    Some(Finding::warning(
        Rule::Snapshot,
        format!("the snapshot was made with helm {old} and this is helm {new}, which may render differently"),
    ))
}

/// The head with other version numbers. Only `Chart.yaml` differs; the templates are the user's.
fn bumped_side(plan: &Plan) -> Option<Arc<Side>> {
    let (side, chart) = (&plan.sides.head, plan.sides.head.source.chart()?);
    let (mut package, mut metadata) = (chart.package.clone(), chart.parts[0].metadata.clone());
    for field in ["version", "appVersion"] {
        let version = metadata.get(field).map(Lenient::printed).unwrap_or_default();
        // A leading zero would not be a version.
        *metadata.as_object_mut()?.entry(field).or_insert("".into()) =
            format!("{}1", version.strip_suffix('0').filter(|rest| rest.ends_with('.')).unwrap_or(&version))
                .into();
    }
    package.set_yaml("Chart.yaml", &metadata);
    Some(Arc::new(side.with_source(Prepared::Chart(Chart::new(&chart.folder, package)))))
}

/// Values that repeated renders cannot be trusted to mask, each with the `mask` that would.
fn doubts(job: &Job, view: &View) -> Vec<Finding> {
    let traits = &job.input.traits;
    let year = (1970
        + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 31_556_952)
        .to_string();
    let mut findings = Vec::new();
    for normal in view.resources.iter().filter(|normal| traits.may_agree_by_luck(&normal.template)) {
        walk(&normal.body, &mut Default::default(), &mut |path, value| {
            let text = if value.is_string() || value.is_number() { value.printed() } else { String::new() };
            let text = crate::noise::text::decoded(&text).unwrap_or(text);
            let is_shuffled = normal.varying.contains(path)
                && !traits.unsorted.is_empty()
                && (value.is_array() || is_masked(&text) && !text.contains("<random>"));
            let is_dated = !traits.clock.is_empty()
                && text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.starts_with(&year));
            let cause = if is_shuffled {
                "comes from unsorted `keys` or `values`; add `sortAlpha`, or"
            } else {
                "seems to hold today's date, so the snapshot may not last;"
            };
            if is_shuffled || is_dated {
                let mask = format!(
                    "mask: [{{select: {{kind: {}}}, path: {}}}]",
                    normal.kind(),
                    shell_line([path.to_string()])
                );
                findings.push(
                    Finding::warning(Rule::Unstable, format!("this value {cause} add to the matrix: {mask}"))
                        .about(normal)
                        .at(path),
                );
            }
            true
        });
    }
    findings
}
