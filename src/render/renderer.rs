//! Renders as often as it takes to tell a change from chance, and compares two sides.

use std::sync::Arc;

use anyhow::Result;
use tracing::info;

use super::helm_runs::HelmRuns;
use super::request::Request;
use crate::config::Matrix;
use crate::diff::{Differ, Difference, Versions};
use crate::manifest::Resource;
use crate::model::Class;
use crate::noise::{MaskedRender, MaskedResource, Masker};
use crate::sources::{Chart, Releases};
use crate::support::{Digest, Memo, Pair};
use crate::template::{Traits, Volatility};
use crate::tools::{Failure, Outcome};

/// Renders a side that confirm a difference. The last of them waits for the clock to tick.
pub const CONFIRMING: usize = 6;
/// Go lists a small map's keys in its usual order up to seven times in eight.
const CONFIRMING_ORDER: usize = 16;

/// Renders the releases of one target.
pub struct Renderer<'a> {
    pub runs: &'a HelmRuns,
    masker: Masker,
    differ: Differ,
    upgrades: bool,
    /// The requests whose repeats the log has explained.
    logged: Memo<Digest, ()>,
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
        let differ =
            Differ::new(&matrix.namespace, releases.both_charts().map(moved_versions).unwrap_or_default());
        let masker = Masker::new(matrix.noise.clone());
        Self { runs, masker, differ, upgrades: matrix.upgrades, logged: Memo::default() }
    }

    /// The render, repeated often enough to see what varies in it.
    pub fn render(&self, request: &Request) -> Result<Outcome<MaskedRender>> {
        self.render_times(request, self.usual_repeats(request)?)
    }

    pub fn render_times(&self, request: &Request, times: usize) -> Result<Outcome<MaskedRender>> {
        Ok(self.runs.repeats(request, times)?.map(|repeats| self.masker.mask(repeats)))
    }

    pub fn wants_upgrade(&self, request: &Request) -> bool {
        self.upgrades && request.input.traits.reads_phase
    }

    fn usual_repeats(&self, request: &Request) -> Result<usize> {
        let traits = &request.input.traits;
        let (times, why) = match traits.volatility {
            Volatility::Fixed if !self.runs.exhaustive => return Ok(1),
            Volatility::Fixed => (2, "--exhaustive asks for it"),
            Volatility::Fresh => (2, "it generates values, or has a post-renderer"),
            Volatility::Order => (2, "it lists a map's keys unsorted"),
            Volatility::Chance => {
                // A scheduling field that varies must be found even where the two sides agree.
                let is_at_risk = |resource: &Arc<Resource>| {
                    traits.may_agree_by_luck(&resource.template) && !resource.scheduling_fields().is_empty()
                };
                let first = self.runs.repeats(request, 1)?.unwrap_or_default();
                let is_at_risk = first.iter().any(|render| render.resources().any(is_at_risk));
                (if is_at_risk { CONFIRMING } else { 3 }, "it reads the clock, or picks among few values")
            }
        };
        self.logged.get(request.key(), || info!("rendering {request} {times} times: {why}"));
        Ok(times)
    }

    pub fn compare(&self, pair: &Pair<Request>) -> Result<MaybeCompared> {
        let mut times = pair.try_map(|request| self.usual_repeats(request))?;
        loop {
            let (base, head) = rayon::join(
                || self.render_times(&pair.base, times.base),
                || self.render_times(&pair.head, times.head),
            );
            let compared = match (base?, head?) {
                (Ok(base), Ok(head)) => Compared {
                    differences: self.differ.compare(&base.resources, &head.resources),
                    base,
                    head,
                },
                (base, head) => return Ok(Err(Pair { base: base.err(), head: head.err() })),
            };
            let needed = self.repeats_to_confirm(pair, &compared.differences);
            if needed.base <= times.base && needed.head <= times.head {
                return Ok(Ok(compared));
            }
            times = Pair { base: times.base.max(needed.base), head: times.head.max(needed.head) };
            info!(
                "rendering {} {} times, its baseline {}: chance could explain a difference",
                pair.head, times.head, times.base
            );
        }
    }

    /// How many renders of each side it takes before the differences can be believed.
    fn repeats_to_confirm(&self, pair: &Pair<Request>, differences: &[Arc<Difference>]) -> Pair<usize> {
        if differences.is_empty() {
            return Pair::default();
        }
        let traits = pair.map(|request| &request.input.traits);
        let may_vary = |resource: &Option<Arc<MaskedResource>>, traits: &Traits| {
            resource.as_ref().is_some_and(|resource| traits.may_agree_by_luck(&resource.template))
        };
        let chance_could_explain = |found: &Arc<Difference>| {
            found.class != Class::Version
                && (may_vary(&found.base, traits.base) || may_vary(&found.head, traits.head))
        };
        let is_doubtful = self.runs.exhaustive || differences.iter().any(chance_could_explain);
        if is_doubtful && traits.any(|traits| !traits.unsorted.is_empty()) {
            pair.map(|_| CONFIRMING_ORDER)
        } else if is_doubtful || differences.iter().any(|difference| difference.touches_mask()) {
            pair.map(|_| CONFIRMING)
        } else {
            // Computed text may hold a random call that we could not see.
            Pair { base: 0, head: if traits.head.runs_text { 2 } else { 0 } }
        }
    }
}

fn moved_versions(charts: Pair<&Chart>) -> Versions {
    let before = charts.base.versions();
    let moved = |(key, new)| Some((before.get(&key).filter(|old| **old != new)?.clone(), new));
    Versions(charts.head.versions().into_iter().filter_map(moved).collect())
}
