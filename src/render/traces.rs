//! Traces requests, each once, and tells the templates what the cluster serves.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::dependence::Dependence;
use super::request::Request;
use crate::manifest::built_in;
use crate::proof::{Survey, survey};
use crate::sources::Chart;
use crate::support::{Digest, Memo, Phase};
use crate::template::{Depends, Inputs, Program, Stop, TemplateTrace, Trace, Tracer};
use crate::tools::Helm;

/// Enough outcomes of chance to show which tokens vary. Placeholders never agree by luck.
const SEEDS: u32 = 6;
/// The same where each of a few outcomes should come up.
const SEEDS_FOR_FEW: u32 = 32;

pub struct Traces {
    helm: Arc<Helm>,
    tracer: Memo<(), Arc<Tracer>>,
    programs: Memo<Digest, Arc<Program>>,
    pub surveys: Arc<Surveys>,
    /// One trace of each release with its values. Its other versions start from that.
    firsts: Memo<Digest, (Digest, Arc<Trace>)>,
    done: Memo<Digest, Arc<Traced>>,
    /// The templates' traces that many cells share, such as those of large CRDs, by the chart and what they did.
    shared: Memo<(Digest, u32, Digest, Depends), Arc<TemplateTrace>>,
    outcomes: Memo<Digest, Arc<[Trace]>>,
}

/// Making one takes about half as long as helm takes to render the chart.
#[derive(Default)]
pub struct Surveys(Memo<Digest, Arc<Survey>>);

impl Surveys {
    pub fn of(&self, chart: &Chart, program: &Program) -> Arc<Survey> {
        self.0.get(chart.digest, || Arc::new(survey(program)))
    }
}

/// What the tracer makes of one request.
#[derive(Clone)]
pub struct Traced {
    pub request: Request,
    pub program: Arc<Program>,
    pub trace: Trace,
    /// What helm must be told that the cluster serves: the user's APIs, and those that were asked about.
    pub apis: Vec<String>,
    /// Few traces are asked for it.
    pub(super) dependence: OnceLock<Dependence>,
}

impl Traces {
    pub fn new(helm: Arc<Helm>) -> Self {
        Self {
            helm,
            tracer: Memo::default(),
            programs: Memo::default(),
            surveys: Arc::default(),
            firsts: Memo::default(),
            done: Memo::default(),
            shared: Memo::default(),
            outcomes: Memo::default(),
        }
    }

    pub fn program(&self, chart: &Chart) -> Arc<Program> {
        let tracer = self.tracer.get((), || {
            // Without a helm, cells can still be listed; the first render then says what is wrong.
            let printed = self.helm.installed().map(|helm| helm.version.clone()).unwrap_or_default();
            Arc::new(Tracer::new(&printed))
        });
        self.programs.get(chart.digest, || Arc::new(Program::new(tracer, Arc::clone(&chart.parts))))
    }

    pub fn survey(&self, chart: &Chart) -> Arc<Survey> {
        self.surveys.of(chart, &self.program(chart))
    }

    /// `None` for what is not a chart.
    pub fn of(&self, request: &Request) -> Option<Arc<Traced>> {
        let chart = request.chart()?;
        Some(self.done.get(request.digest(), || Arc::new(self.trace(request, chart))))
    }

    /// An upgrade starts from the trace of its install, and a version from that of any other.
    fn trace(&self, request: &Request, chart: &Chart) -> Traced {
        if request.phase == Phase::Upgrade
            && let Some(install) = self.of(&request.in_phase(Phase::Install))
        {
            let plain = Traced::blank(request, Arc::clone(&install.program), install.apis.clone());
            let upgrade = Traced { trace: install.trace.clone(), ..plain };
            return upgrade.with_served_apis(chart, Depends::PHASE);
        }
        let plain = Traced::blank(request, self.program(chart), request.input.release.api_versions.clone());
        let first = || {
            let trace = plain.with_inputs(|inputs| plain.program.trace(inputs));
            (request.digest(), Arc::new(self.sharing_memory(trace, chart)))
        };
        let (traced_for, first) = self.firsts.get(request.input.digest, first);
        let changed = if traced_for == request.digest() { Depends::empty() } else { Depends::VERSION };
        Traced { trace: Trace::clone(&first), ..plain }.with_served_apis(chart, changed)
    }

    fn sharing_memory(&self, mut trace: Trace, chart: &Chart) -> Trace {
        for one in trace.templates.iter_mut().filter(|one| one.log.has_only_statements()) {
            *one = self.shared.get((chart.digest, one.file, one.digest, one.depends), || Arc::clone(one));
        }
        trace
    }

    /// The trace again under other outcomes of chance, the clock and the order of keys. None if nothing varies.
    pub fn outcomes(&self, traced: &Traced) -> Arc<[Trace]> {
        if !traced.trace.depends().intersects(Depends::VARIES) {
            return Arc::default();
        }
        // On another branch the templates may ask what they did not on this one, so that is not shared.
        let request = Digest::of(traced.may_branch_by_chance().then(|| traced.request.digest()));
        let key = Digest::of([traced.request.input.digest, traced.trace.digest(), request]);
        self.outcomes.get(key, || traced.other_outcomes())
    }

    /// Equal for requests that helm renders alike, but for chance.
    pub fn key(&self, traced: &Traced) -> Digest {
        let own = [traced.request.input.digest, traced.trace.digest()];
        let others = if traced.may_branch_by_chance() { self.outcomes(traced) } else { Arc::default() };
        Digest::of(own.into_iter().chain(others.iter().map(Trace::digest)))
    }
}

impl Traced {
    /// With nothing traced yet.
    pub(super) fn blank(request: &Request, program: Arc<Program>, apis: Vec<String>) -> Self {
        Self { request: request.clone(), program, trace: Trace::default(), apis, dependence: OnceLock::new() }
    }

    pub fn with_inputs<T>(&self, work: impl FnOnce(&Inputs) -> T) -> T {
        let (release, values) = (&self.request.input.release, &self.request.input.values);
        let dialect = &self.program.tracer.dialect;
        let apis = dialect.claimed_apis.iter().chain(&self.apis);
        let files = values.files.iter();
        let trees =
            files.map(|file| file.in_helm_3.as_ref().filter(|_| !dialect.is_four()).unwrap_or(&file.tree));
        work(&Inputs {
            release: &release.name,
            namespace: &release.namespace,
            values_files: &Vec::from_iter(trees),
            settings: &values.flags(),
            kube_version: &self.request.version.full,
            apis: &Vec::from_iter(apis.map(String::as_str)),
            phase: self.request.phase,
            cluster: &[],
            seed: 0,
            detailed: false,
        })
    }

    /// Traces again until each API that is asked about, and that the cluster serves, is in the list.
    fn with_served_apis(mut self, chart: &Chart, mut changed: Depends) -> Self {
        let mut given = BTreeSet::from_iter(self.apis.clone());
        loop {
            let wanted = self.served(chart, self.trace.depends().contains(Depends::API_LIST));
            if !wanted.is_subset(&given) {
                changed |= Depends::APIS | Depends::API_LIST;
                given.extend(wanted);
            } else if changed.is_empty() {
                return Self { apis: Vec::from_iter(wanted), ..self };
            }
            self.apis = Vec::from_iter(given.clone());
            self.trace = self.with_inputs(|inputs| self.program.retrace(&self.trace, inputs, changed));
            changed = Depends::empty();
        }
    }

    /// The user's APIs, with those of the version and of the chart's own `crds/`: `all`, or those asked about.
    pub fn served(&self, chart: &Chart, all: bool) -> BTreeSet<String> {
        let mut apis = BTreeSet::from_iter(self.request.input.release.api_versions.clone());
        let asked: BTreeSet<&String> = self.trace.logs().flat_map(|log| &log.apis).collect();
        if all || !asked.is_empty() {
            let groups = || asked.iter().filter_map(|api| Some(api.split_once('/')?.0));
            let may_have = |text: &str| all || groups().any(|group| text.contains(group));
            let own = chart.defined_apis(|part| self.trace.is_enabled(part), may_have);
            let served = built_in::served_apis(&self.request.version).into_iter().chain(own);
            apis.extend(served.filter(|api| all || asked.contains(api)));
        }
        apis
    }

    fn may_branch_by_chance(&self) -> bool {
        self.trace.depends().intersects(Depends::FEW_OUTCOMES | Depends::CLOCK)
    }

    fn other_outcomes(&self) -> Arc<[Trace]> {
        let again = |seed| {
            self.with_inputs(|inputs| {
                self.program.retrace(&self.trace, &Inputs { seed, ..*inputs }, Depends::VARIES)
            })
        };
        let mut all: Vec<Trace> = (1..SEEDS).map(again).collect();
        let has_few = |trace: &Trace| trace.depends().contains(Depends::FEW_OUTCOMES);
        let is_shuffled = |template: &Arc<TemplateTrace>| {
            let differs =
                |other: &Trace| other.template(template.file).is_none_or(|other| other.text != template.text);
            template.depends.contains(Depends::ORDER) && all.iter().any(differs)
        };
        if has_few(&self.trace) || all.iter().any(has_few) || self.trace.templates.iter().any(is_shuffled) {
            all.extend((SEEDS..SEEDS_FOR_FEW).map(again));
        }
        let varies = all.iter().any(|other| other.digest() != self.trace.digest());
        if varies { all.into() } else { Arc::default() }
    }

    /// The templates that print nothing here and something in the other trace, if the two differ in just that.
    pub fn omitted_from(&self, other: &Self) -> Option<Vec<&TemplateTrace>> {
        if self.trace.stop.is_some() || other.trace.stop.is_some() {
            return None;
        }
        let is_comment = |line: &str| line.trim().is_empty() || line.starts_with('#');
        let mut omitted = Vec::new();
        for own in self.manifests() {
            // The two texts may then be the same only by chance.
            if own.depends.contains(Depends::PHASE) && own.depends.intersects(Depends::VARIES) {
                return None;
            }
            if own.text != other.trace.template(own.file)?.text {
                if !own.text.lines().all(is_comment) {
                    return None;
                }
                omitted.push(own);
            }
        }
        (!omitted.is_empty()).then_some(omitted)
    }

    /// Whether the tracer gave up where helm may go on.
    pub fn is_beyond(&self) -> bool {
        matches!(self.trace.stop, Some((_, Stop::Beyond(_))))
    }

    /// The trace of the template that a render's `# Source:` comment names.
    pub fn template(&self, name: &str) -> Option<&TemplateTrace> {
        self.trace.templates.iter().map(Arc::as_ref).find(|one| self.program.file(one.file).name == name)
    }

    /// The templates whose text is part of the manifests.
    pub fn manifests(&self) -> impl Iterator<Item = &TemplateTrace> {
        self.trace.templates.iter().map(Arc::as_ref).filter(|one| !self.program.file(one.file).is_notes())
    }

    /// APIs that the templates ask about, that the version does not serve, and that helm claims anyway.
    pub fn wrongly_claimed_apis(&self) -> Vec<String> {
        let asks_list = self.trace.depends().contains(Depends::API_LIST);
        let templates = || self.program.files().filter(|(_, file)| file.is_template());
        let is_asked = |api: &&String| {
            self.trace.logs().any(|log| log.apis.contains(*api))
                || asks_list && templates().any(|(_, file)| file.text().contains(&format!("\"{api}\"")))
        };
        let claimed = self.program.tracer.dialect.claimed_apis.iter();
        claimed.filter(|api| !self.apis.contains(api)).filter(is_asked).cloned().collect()
    }

    /// The trace as a real cluster would have it, without those.
    pub fn on_a_cluster(&self) -> Trace {
        let wrong = self.wrongly_claimed_apis();
        self.with_only_apis(|api| !wrong.iter().any(|one| one == api))
    }

    /// The trace as plain `helm template` would have it, which knows no kind.
    pub fn without_a_cluster(&self) -> Trace {
        let given =
            self.program.tracer.dialect.claimed_apis.iter().chain(&self.request.input.release.api_versions);
        self.with_only_apis(|api| given.clone().any(|one| one == api))
    }

    fn with_only_apis(&self, is_kept: impl Fn(&str) -> bool) -> Trace {
        self.with_inputs(|inputs| {
            let apis = Vec::from_iter(inputs.apis.iter().copied().filter(|api| is_kept(api)));
            let inputs = Inputs { apis: &apis, ..*inputs };
            self.program.retrace(&self.trace, &inputs, Depends::APIS | Depends::API_LIST)
        })
    }
}

/// The trace of a chart with these defaults and templates, made without helm.
#[cfg(test)]
pub fn of_files(values: &str, templates: &[(String, String)]) -> Arc<Traced> {
    use crate::sources::{Content, Package, Release, Source, Values};

    let own = [("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"), ("values.yaml", values)];
    let templates = templates.iter().map(|(name, text)| (format!("templates/{name}"), text.as_str()));
    let files = own.into_iter().map(|(name, text)| (name.to_owned(), text)).chain(templates);
    let chart =
        Chart::new("a".as_ref(), Package(files.map(|(name, text)| (name, text.as_bytes().into())).collect()));
    let release =
        Release { content: Content::Chart(Arc::new(chart)), ..Release::empty(Source::Chart("a".into())) };
    let input = super::request::ReleaseWithValues::new(&Arc::new(release), Values::default());
    let request = Request::install(&input, &crate::manifest::KubeVersion::of_minor(31));
    Traces::new(Arc::new(Helm::new(Some("no helm".as_ref())))).of(&request).unwrap()
}
