//! Makes renders, each once: from memory, from the cache, or through helm.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use tracing::info;

use super::abridged::Abridged;
use super::request::Request;
use super::traces::Traces;
use crate::manifest::{Reader, Render};
use crate::sources::{Chart, Content};
use crate::support::{Cache, Digest, Memo, lock, scratch, shown, slashed, write_scratch};
use crate::template::Depends;
use crate::tools::{Failure, Helm, Invocation, LintMessage, Outcome};

/// The repeat that is rendered a second after the first, if the chart reads the clock.
const REPEAT_AFTER_TICK: usize = 5;
/// Of such a chart only the first repeats are cached. An old time in them can cause a difference,
/// but confirming that takes fresh repeats, which show the time to vary.
const TIMELESS_REPEATS: usize = 3;
/// Time zones for the repeats of such a chart, in seconds east. Being years away, they make every
/// part of a date vary, so that it is masked today as it will be tomorrow.
const FAR_ZONES: [i32; 2] = [4052 * 86_400 + 12 * 3600, -(4052 * 86_400 + 5 * 3600 + 37 * 60 + 31)];
/// Messages that helm gives every time for the same input, and that may therefore be cached.
const LASTING_FAILURES: [&str; 5] =
    ["execution error", "template:", "parse error", "specifications of the schema", "executing \""];

/// A render, and when it was done.
type Timed = (Outcome<Arc<Render>>, Instant);

/// A request as helm is given it.
pub struct Job {
    pub request: Request,
    /// Equal for jobs whose renders can differ only by chance.
    pub key: Digest,
    /// What helm is told that the cluster serves.
    pub apis: Vec<String>,
    /// What may make two of its renders differ, as far as the tracer can tell.
    pub depends: Depends,
    /// Whether the trace is believed.
    takes_shortcuts: bool,
}

pub struct HelmRuns {
    pub helm: Arc<Helm>,
    pub cache: Arc<Cache>,
    pub reader: Arc<Reader>,
    pub traces: Traces,
    pub exhaustive: bool,
    repeats: Memo<(Digest, usize), Timed>,
    /// The files that are in the scratch folder already.
    written: Memo<Digest, ()>,
    /// By the digest of the whole chart.
    abridged: Mutex<HashMap<Digest, Arc<Abridged>>>,
}

impl HelmRuns {
    pub fn new(helm: Arc<Helm>, cache: Arc<Cache>, reader: Arc<Reader>, exhaustive: bool) -> Self {
        let traces = Traces::new(Arc::clone(&helm));
        let (repeats, written, abridged) = Default::default();
        Self { helm, cache, reader, traces, exhaustive, repeats, written, abridged }
    }

    /// Requests get the same key only if they are to `share`, and their traces are alike.
    pub fn job(&self, request: &Request, share: bool) -> Job {
        let job =
            |key, apis, depends| Job { request: request.clone(), key, apis, depends, takes_shortcuts: share };
        let (Some(traced), Some(chart)) = (self.traces.of(request), request.chart()) else {
            return job(request.input.digest, Vec::new(), Depends::empty());
        };
        let depends =
            traced.trace.depends() | if traced.is_beyond() { Depends::ORDER } else { Depends::empty() };
        if share && !traced.is_beyond() {
            return job(self.traces.key(&traced), traced.apis.clone(), depends);
        }
        let apis = Vec::from_iter(traced.served(chart, true));
        job(Digest::of([request.digest(), Digest::of(&apis)]), apis, depends)
    }

    /// One render as helm gave it, which is not checked against the tracer.
    pub fn first(&self, request: &Request) -> Result<Outcome<Arc<Render>>> {
        Ok(self.repeat(&self.job(request, !self.exhaustive), 0, None)?.0)
    }

    /// The first `count` renders of a request. One that fails is not tried again.
    pub fn repeats(&self, job: &Job, count: usize) -> Result<Outcome<Vec<Arc<Render>>>> {
        if let Some(cause) = job.request.past_limit() {
            return Ok(Err(Failure::Fault(cause)));
        }
        let (first, started) = self.repeat(job, 0, None)?;
        if first.is_err() {
            return Ok(first.map(|render| vec![render]));
        }
        let repeat = |index| Ok(self.repeat(job, index, Some(started))?.0);
        let rest: Vec<_> = (1..count).into_par_iter().map(repeat).collect::<Result<_>>()?;
        Ok([first].into_iter().chain(rest).collect())
    }

    fn repeat(&self, job: &Job, index: usize, first_done: Option<Instant>) -> Result<Timed> {
        let request = &job.request;
        let chart = match &request.input.release.content {
            Content::Chart(chart) => chart,
            Content::Rendered { renders, .. } => {
                return Ok((Ok(Arc::clone(&renders[index % renders.len()])), Instant::now()));
            }
            Content::Broken(failure) => return Ok((Err(failure.clone()), Instant::now())),
        };
        let (outcome, done) = self.repeats.try_get((job.key, index), || -> Result<_> {
            let waits = index == REPEAT_AFTER_TICK && job.depends.contains(Depends::CLOCK);
            if let Some(first_done) = first_done.filter(|_| waits) {
                std::thread::sleep(Duration::from_secs(1).saturating_sub(first_done.elapsed()));
            }
            let text = match (self.text(job, chart, index)?, &request.input.release.post_renderer) {
                (Ok(text), Some(step)) => step.finish(text, &self.reader)?,
                (text, _) => text,
            };
            Ok((text.map(|text| Arc::new(self.reader.rendered(&text, chart.name()))), Instant::now()))
        })?;
        let reword = |failure: Failure| failure.reworded(|message| in_users_terms(request, chart, message));
        Ok((outcome.map_err(reword), done))
    }

    fn text(&self, job: &Job, chart: &Chart, index: usize) -> Result<Outcome<String>> {
        let request = &job.request;
        let helm = self.helm.installed()?;
        let program = request.input.release.post_renderer.as_ref().and_then(|step| step.program());
        let reads_clock = job.depends.contains(Depends::CLOCK);
        let key = Digest::of([b"render", helm.digest.as_ref(), job.key.as_ref(), &index.to_le_bytes()]);
        let is_timeless = !reads_clock || index < TIMELESS_REPEATS;
        let key = (is_timeless && program.is_none() && chart.schema_references.is_empty()).then_some(key);
        let cached =
            key.and_then(|key| self.cache.get(format_args!("render {} of {request}", index + 1), key));
        if let Some(mut entry) = cached {
            // The last byte says whether the rest is a render or a refusal.
            let rendered = entry.pop() == Some(1);
            let text = String::from_utf8(entry)?;
            return Ok(if rendered { Ok(text) } else { Err(Failure::Refusal(text)) });
        }

        let outcome = self.by_abridged(job, chart, index)?;
        match (key, &outcome) {
            (Some(key), Ok(text)) => self.cache.put(key, &[text.as_bytes(), &[1]].concat()),
            (Some(key), Err(Failure::Refusal(message)))
                if !job.depends.intersects(Depends::FEW_OUTCOMES | Depends::CLOCK | Depends::ORDER)
                    && LASTING_FAILURES.iter().any(|sign| message.contains(sign)) =>
            {
                self.cache.put(key, &[message.as_bytes(), &[0]].concat());
            }
            _ => {}
        }
        Ok(outcome)
    }

    /// Helm's output, by way of an abridged chart once there is one.
    fn by_abridged(&self, job: &Job, chart: &Chart, index: usize) -> Result<Outcome<String>> {
        let may_abridge = job.takes_shortcuts && job.request.input.release.post_renderer.is_none();
        let traced = self.traces.of(&job.request).filter(|traced| may_abridge && traced.trace.stop.is_none());
        let Some(traced) = traced else { return self.by_helm(job, chart, index) };
        let known = lock(&self.abridged).get(&chart.digest).cloned();
        if let Some(abridged) = known {
            if abridged.serves(&traced) {
                match self.by_helm(job, &abridged.chart, index)? {
                    // The message must be about the user's own files.
                    Err(Failure::Refusal(_)) => {}
                    outcome => return Ok(outcome.map(|text| abridged.restore(&text))),
                }
            }
            return self.by_helm(job, chart, index);
        }
        let outcome = self.by_helm(job, chart, index)?;
        let abridge = |text: &String| Abridged::new(&traced, || self.reader.rendered(text, chart.name()));
        if let Some(abridged) = outcome.as_ref().ok().and_then(abridge) {
            info!("helm gets an abridged copy of {} from now on", shown(&chart.folder));
            lock(&self.abridged).entry(chart.digest).or_insert(Arc::new(abridged));
        }
        Ok(outcome)
    }

    fn by_helm(&self, job: &Job, chart: &Chart, index: usize) -> Result<Outcome<String>> {
        let request = &job.request;
        let program = request.input.release.post_renderer.as_ref().and_then(|step| step.program());
        let mut command =
            self.helm.for_rendering()?.args(self.invocation(request, &job.apis, chart)?.template_args());
        if let Some(program) = program {
            command = program.attach(command, self.helm.installed()?.major)?;
        }
        // The first two repeats keep the tracer's time zone, since `--exhaustive` checks it against them.
        let is_far = job.depends.contains(Depends::CLOCK) && index > 1;
        let zone = is_far.then(|| self.zone_file(FAR_ZONES[index % 2])).transpose()?;
        let in_zone =
            zone.map(|zone| self.helm.template(&command.clone().env("TZ", zone), program.is_some()));
        match in_zone.transpose()? {
            // Some functions refuse such a zone, which is no fault of the chart's.
            None | Some(Err(Failure::Refusal(_))) => self.helm.template(&command, program.is_some()),
            Some(outcome) => Ok(outcome),
        }
    }

    pub fn lint(&self, request: &Request) -> Result<Outcome<Vec<LintMessage>>> {
        let Some(chart) = request.chart() else { return Ok(Ok(Vec::new())) };
        let (helm, version) = (self.helm.installed()?.digest, request.version.full.to_string());
        let key = Digest::of([b"lint", helm.as_ref(), request.input.digest.as_ref(), version.as_bytes()]);
        let cached = self.cache.get_json(format_args!("lint of {request}"), key);
        let mut outcome = match cached.filter(|_| chart.schema_references.is_empty()) {
            Some(messages) => Ok(messages),
            None => {
                let outcome = self.helm.lint(&self.invocation(request, &[], chart)?)?;
                if let Ok(messages) = &outcome {
                    self.cache.put_json(key, messages);
                }
                outcome
            }
        };
        for message in outcome.iter_mut().flatten() {
            message.file = in_users_terms(request, chart, &message.file);
            message.text = in_users_terms(request, chart, &message.text);
        }
        Ok(outcome.map(|messages| [messages, chart.resolution.flaws.clone()].concat()))
    }

    /// Writes the chart and its values under names that hold nothing that helm could misread.
    fn invocation<'a>(
        &self,
        request: &'a Request,
        apis: &'a [String],
        chart: &Chart,
    ) -> Result<Invocation<'a>> {
        let root = scratch::root()?;
        let folder = root.join(chart_place(chart));
        self.written.try_get(chart.digest, || {
            // Lint misses the folder if `.helmignore` has emptied it.
            std::fs::create_dir_all(folder.join("templates"))?;
            chart.package.0.iter().try_for_each(|(name, bytes)| write_scratch(&folder.join(name), bytes))
        })?;
        let place = |digest| root.join(values_place(digest));
        for file in &request.input.values.files {
            self.written.try_get(file.digest, || write_scratch(&place(file.digest), &file.text))?;
        }
        Ok(request.invocation(apis, slashed(&folder), |file| slashed(&place(file.digest))))
    }

    /// A time zone file in the first version of the TZif format, with one fixed offset.
    fn zone_file(&self, offset: i32) -> Result<PathBuf> {
        let counts = [0u32, 0, 0, 0, 1, 4].map(u32::to_be_bytes).concat();
        let content = [&b"TZif"[..], &[0; 16], &counts, &offset.to_be_bytes(), b"\0\0UTC\0"].concat();
        let path = scratch::root()?.join(format!("zone{offset}"));
        self.written.try_get(Digest::of([&content]), || write_scratch(&path, &content))?;
        Ok(path)
    }
}

fn chart_place(chart: &Chart) -> String {
    // Lint in helm 3 wants the folder to have the chart's name.
    let is_plain = chart.name().starts_with(char::is_alphanumeric)
        && chart.name().chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    format!("chart-{}/{}", chart.digest.short(), if is_plain { chart.name() } else { "chart" })
}

fn values_place(digest: Digest) -> String {
    format!("values-{}.yaml", digest.short())
}

/// Replaces our private names in helm's message with the user's own.
fn in_users_terms(request: &Request, chart: &Chart, message: &str) -> String {
    let files = request.input.values.files.iter().map(|file| (values_place(file.digest), shown(&file.path)));
    let names = files.chain([(chart_place(chart), shown(&chart.folder))]);
    names.fold(message.to_owned(), |message, (private, known)| message.replace(&private, &known))
}
