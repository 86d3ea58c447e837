//! Renders, finds what varies, and compares two sides. Each render of helm's is also a test of the tracer.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tracing::info;

use super::agreement::{self, Disagreement};
use super::baselines::{self, Spared};
use super::helm_runs::{HelmRuns, Job};
use super::plan::CellGroup;
use super::request::Request;
use super::traces::Traced;
use crate::config::Matrix;
use crate::diff::{Differ, Difference, Versions};
use crate::manifest::Render;
use crate::noise::{MaskedRender, Masker};
use crate::sources::{Chart, Release};
use crate::support::{Digest, Memo, Pair, Phase, cache, lock};
use crate::targets::Releases;
use crate::template::{ChangedLines, Depends, TemplateTrace};
use crate::tools::{Failure, Outcome};

/// Where only helm's repeats can show what varies, this many of a side confirm a difference.
/// The last of them waits for the clock to tick.
const CONFIRMING: usize = 6;
/// Go lists a small map's keys in its usual order up to seven times in eight.
const CONFIRMING_ORDER: usize = 16;
/// A snapshot cannot be confirmed later, so a rare variation must be seen now.
const FOR_RARE_OUTCOMES: usize = 32;

/// How far the tracer is believed.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// It says which requests share a render, and what varies in one.
    Full,
    /// `--exhaustive`: helm renders every request, and twice.
    Checked,
    /// It has disagreed with helm about this chart.
    Lost,
}

/// Renders the releases of one target.
pub struct Renderer<'a> {
    pub runs: &'a HelmRuns,
    pub trust: Trust,
    pub differ: Differ,
    pub masker: Masker,
    /// Whether comments and the order of documents count too.
    pub compares_text: bool,
    pub upgrades: bool,
    /// By a job and its number of repeats: the tracer's renders, if it agrees.
    checked: Memo<(Digest, usize), Option<Vec<Arc<Render>>>>,
    disagreements: Mutex<BTreeSet<Disagreement>>,
    /// The differences that repeats have confirmed, in any cell.
    confirmed: Mutex<HashSet<Digest>>,
    /// Whether helm agrees that an upgrade leaves some templates out.
    omissions: Memo<Digest, bool>,
    /// The baselines that need not go through helm, by their jobs' keys.
    spared: HashMap<Digest, Spared>,
    /// The render of each of those, if it could be made from the head's.
    assembled: Memo<Digest, Option<Arc<Render>>>,
    /// The head's chart with the baseline's defaults, which more than one check renders.
    pub with_old_defaults: Memo<(), Arc<Chart>>,
}

pub struct Compared {
    pub base: MaskedRender,
    pub head: MaskedRender,
    /// For an upgrade, only those that the install does not show.
    pub differences: Vec<Arc<Difference>>,
}

/// The comparison, or why either side did not render.
pub type MaybeCompared = Result<Compared, Pair<Option<Failure>>>;

impl<'a> Renderer<'a> {
    pub fn new(runs: &'a HelmRuns, matrix: &Matrix, releases: &Releases) -> Self {
        let versions = releases.both_charts().map(moved_versions).unwrap_or_default();
        Self {
            runs,
            trust: if runs.exhaustive { Trust::Checked } else { Trust::Full },
            differ: Differ::new(&matrix.namespace, versions),
            masker: Masker::new(matrix.noise.clone()),
            compares_text: false,
            upgrades: matrix.upgrades,
            checked: Memo::default(),
            disagreements: Mutex::default(),
            confirmed: Mutex::default(),
            omissions: Memo::default(),
            spared: HashMap::new(),
            assembled: Memo::default(),
            with_old_defaults: Memo::default(),
        }
    }

    /// Decides which of these cells' baselines need not go through helm.
    pub fn spare_baselines(&mut self, groups: &[CellGroup], changed: &ChangedLines) {
        if self.trust != Trust::Full || self.compares_text {
            return;
        }
        let compared =
            groups.iter().filter(|group| group.is_selected()).filter_map(|group| group.first().compared());
        let phases = |pair: &Pair<Request>| {
            let upgrade =
                pair.any(|request| self.wants_upgrade(request)).then(|| pair.map(Request::as_upgrade));
            [pair.clone()].into_iter().chain(upgrade)
        };
        let pairs = Vec::from_iter(compared.flat_map(phases));
        self.spared = baselines::spared(&pairs, self.runs, &self.differ.versions, changed);
    }

    /// Stops believing the tracer. Work done before that must be done again.
    pub fn lose_trust(&mut self) {
        self.trust = Trust::Lost;
        self.spared.clear();
    }

    pub fn should_lose_trust(&self) -> bool {
        self.trust != Trust::Lost && !lock(&self.disagreements).is_empty()
    }

    pub fn disagreements(&self) -> BTreeSet<Disagreement> {
        lock(&self.disagreements).clone()
    }

    pub fn traced(&self, request: &Request) -> Option<Arc<Traced>> {
        self.runs.traces.of(request)
    }

    /// Whether an upgrade may render otherwise than this install.
    pub fn upgrade_differs(&self, request: &Request) -> bool {
        self.job(request).key != self.job(&request.as_upgrade()).key
    }

    pub fn wants_upgrade(&self, request: &Request) -> bool {
        self.upgrades && self.upgrade_differs(request)
    }

    pub fn command_line(&self, request: &Request) -> String {
        let apis =
            self.traced(request).filter(|_| self.trust != Trust::Lost).map(|traced| traced.apis.clone());
        request.command_line(&apis.unwrap_or_else(|| self.job(request).apis))
    }

    /// One render, with its random values as they came.
    pub fn once(&self, request: &Request) -> Result<Outcome<Arc<Render>>> {
        let (job, renders) = self.by_helm(request, 1)?;
        self.by_tracer(&job, &renders)?;
        Ok(renders.map(|renders| request.input.release.delivery.applied(&renders[0])))
    }

    /// About how many more of these values the chart's schemas refuse than of its defaults.
    pub fn schema_errors(&self, request: &Request) -> usize {
        request.chart().map_or(0, |chart| chart.schema_errors(&request.input.values))
    }

    /// The render with what varies in it masked.
    pub fn render(&self, request: &Request) -> Result<Outcome<MaskedRender>> {
        self.render_times(request, self.usual_repeats(request))
    }

    /// The same, with masks that will be the same in any other run.
    pub fn lasting(&self, request: &Request) -> Result<Outcome<MaskedRender>> {
        let render = self.render(request)?;
        let depends = self.job(request).depends;
        match &render {
            Ok(_) if self.traces_noise(request) => Ok(render),
            Ok(_) if depends.intersects(Depends::ORDER | Depends::FEW_OUTCOMES) => {
                self.render_times(request, FOR_RARE_OUTCOMES)
            }
            Ok(first) if first.all().any(|resource| !resource.varying.is_empty()) => {
                self.render_times(request, CONFIRMING)
            }
            _ => Ok(render),
        }
    }

    pub fn compare(&self, pair: &Pair<Request>) -> Result<MaybeCompared> {
        let mut times = pair.map(|request| self.usual_repeats(request));
        loop {
            let (base, head) = rayon::join(
                || self.render_times(&pair.base, times.base),
                || self.render_times(&pair.head, times.head),
            );
            let (base, head) = match (base?, head?) {
                (Ok(base), Ok(head)) => (base, head),
                (base, head) => return Ok(Err(Pair { base: base.err(), head: head.err() })),
            };
            let differences = match &pair.head.input.release.namespace {
                usual if *usual == self.differ.namespace || pair.head.chart().is_none() => {
                    self.differ.compare(&base.resources, &head.resources)
                }
                other => self.differ.compare_once(&base.resources, &head.resources, &[], other),
            };
            let is_untraced = pair.any(|request| !self.traces_noise(request));
            let mut doubted = if is_untraced { differences.clone() } else { Vec::new() };
            doubted.retain(|difference| !lock(&self.confirmed).contains(&difference.digest()));
            let needed = pair.map(|request| self.repeats_to_confirm(request, &doubted));
            if needed.base <= times.base && needed.head <= times.head {
                lock(&self.confirmed).extend(doubted.iter().map(|difference| difference.digest()));
                return Ok(Ok(Compared { base, head, differences }));
            }
            times = Pair { base: times.base.max(needed.base), head: times.head.max(needed.head) };
            info!(
                "rendering {} {} times, its baseline {}: chance could explain a difference",
                pair.head, times.head, times.base
            );
        }
    }

    /// Whether it is the trace that says what varies. We cannot see into a post-renderer.
    pub fn traces_noise(&self, request: &Request) -> bool {
        request.chart().is_none()
            || self.trust != Trust::Lost && request.input.release.post_renderer.is_none()
    }

    fn usual_repeats(&self, request: &Request) -> usize {
        let of_source = request.input.release.content.repeats();
        if of_source > 1 {
            return of_source;
        }
        if self.traces_noise(request) {
            return if self.trust == Trust::Full { 1 } else { 2 };
        }
        // A scheduling field that varies must be found even where the two sides agree.
        let may_agree_by_chance =
            self.job(request).depends.intersects(Depends::FEW_OUTCOMES | Depends::CLOCK);
        if may_agree_by_chance { CONFIRMING } else { 2 }
    }

    /// How many renders of a side it takes before the differences can be believed.
    fn repeats_to_confirm(&self, request: &Request, differences: &[Arc<Difference>]) -> usize {
        if differences.is_empty() || self.traces_noise(request) {
            0
        } else if self.job(request).depends.contains(Depends::ORDER) {
            CONFIRMING_ORDER
        } else if self.trust != Trust::Full || differences.iter().any(|one| one.touches_mask()) {
            CONFIRMING
        } else {
            0
        }
    }

    fn render_times(&self, request: &Request, times: usize) -> Result<Outcome<MaskedRender>> {
        let (job, renders) = self.by_helm(request, times)?;
        let traced = self.by_tracer(&job, &renders)?;
        let applied = |renders: Vec<Arc<Render>>| {
            renders.iter().map(|one| request.input.release.delivery.applied(one)).collect()
        };
        Ok(renders.map(|renders| self.masker.mask_with(applied(renders), applied(traced))))
    }

    /// Helm's renders of the request, or one that is made from helm's render of its head or its install.
    fn by_helm(&self, request: &Request, times: usize) -> Result<(Job, Outcome<Vec<Arc<Render>>>)> {
        let job = self.job(request);
        let renders = if times > 1 {
            self.runs.repeats(&job, times)?
        } else if let Some(render) = self.baseline_from_head(&job)? {
            Ok(vec![render])
        } else if let Some(render) = self.upgrade_from_install(&job)? {
            Ok(vec![render])
        } else {
            self.runs.repeats(&job, 1)?
        };
        Ok((job, renders))
    }

    fn baseline_from_head(&self, job: &Job) -> Result<Option<Arc<Render>>> {
        let Some((spared, traced)) = self.spared.get(&job.key).zip(self.traced(&job.request)) else {
            return Ok(None);
        };
        let (_, Ok(head)) = self.by_helm(&spared.head, 1)? else { return Ok(None) };
        for voucher in &spared.vouchers {
            if self.by_helm(voucher, 1)?.1.is_err() {
                return Ok(None);
            }
        }
        let assemble = || {
            let render =
                agreement::with_templates_of(&traced, &spared.differing, &head[0], &self.runs.reader)?;
            info!("{} is made from the render of its head", job.request);
            Some(Arc::new(render))
        };
        Ok(self.assembled.get(job.key, assemble))
    }

    /// An upgrade that only leaves templates out is helm's install without those. Helm still renders one
    /// upgrade for each way in which they come to print nothing.
    fn upgrade_from_install(&self, job: &Job) -> Result<Option<Arc<Render>>> {
        let request = &job.request;
        let may_share = request.phase == Phase::Upgrade
            && self.trust == Trust::Full
            && self.traces_noise(request)
            && !self.compares_text;
        if !may_share {
            return Ok(None);
        }
        let install = request.in_phase(Phase::Install);
        let (Some(traced), Some(of_install)) = (self.traced(request), self.traced(&install)) else {
            return Ok(None);
        };
        let Some(omitted) = traced.omitted_from(&of_install) else { return Ok(None) };
        if !self.helm_omits_too(job, &omitted)? {
            return Ok(None);
        }
        let (_, Ok(renders)) = self.by_helm(&install, 1)? else { return Ok(None) };
        let names = Vec::from_iter(omitted.iter().map(|template| &traced.program.file(template.file).name));
        let kept = renders[0].chunks.iter().filter(|chunk| !names.contains(&&chunk.template));
        Ok(Some(Arc::new(Render { chunks: kept.cloned().collect() })))
    }

    /// Whether helm agrees that these templates print nothing in an upgrade. It is asked once, for any job.
    fn helm_omits_too(&self, job: &Job, omitted: &[&TemplateTrace]) -> Result<bool> {
        let content = job.request.input.release.content.digest();
        let program = [Digest::of([cache::build()]), self.runs.helm.installed()?.digest, content];
        let key = Digest::of(program.into_iter().chain(omitted.iter().map(|template| template.digest)));
        self.omissions.try_get(key, || {
            if self.runs.cache.get("that an upgrade leaves templates out", key).is_some() {
                return Ok(true);
            }
            let renders = self.runs.repeats(job, 1)?;
            self.by_tracer(job, &renders)?;
            let agrees = renders.is_ok() && !self.should_lose_trust();
            if agrees {
                self.runs.cache.put(key, &[]);
            }
            Ok(agrees)
        })
    }

    /// Checks the trace against helm's renders. Gives the tracer's renders of the other outcomes of chance.
    fn by_tracer(&self, job: &Job, renders: &Outcome<Vec<Arc<Render>>>) -> Result<Vec<Arc<Render>>> {
        let Some(traced) = self.traced(&job.request).filter(|_| self.trust != Trust::Lost) else {
            return Ok(Vec::new());
        };
        let input = &job.request.input;
        if input.release.post_renderer.is_some() {
            let plain = Arc::new(Release { post_renderer: None, ..Release::clone(&input.release) });
            return self.once(&job.request.with(&plain, input.values.clone())).map(|_| Vec::new());
        }
        let outcomes = self.runs.traces.outcomes(&traced);
        let check = || match agreement::check(&traced, &outcomes, renders, &self.runs.reader) {
            Ok(others) => Some(others),
            Err(found) => {
                let Disagreement { template, what } = &found;
                info!("the tracer and helm disagree about {}: {template} {what}", job.request);
                lock(&self.disagreements).insert(found);
                None
            }
        };
        Ok(self.checked.get((job.key, renders.as_ref().map_or(0, Vec::len)), check).unwrap_or_default())
    }

    fn job(&self, request: &Request) -> Job {
        self.runs.job(request, self.trust == Trust::Full)
    }
}

fn moved_versions(charts: Pair<&Chart>) -> Versions {
    let before = charts.base.versions();
    let moved = |(key, new)| Some((before.get(&key).filter(|old| **old != new)?.clone(), new));
    Versions(charts.head.versions().into_iter().filter_map(moved).collect())
}
