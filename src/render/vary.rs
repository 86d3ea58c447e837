//! The one way to trace a cell again: with other values, defaults, cluster or seed, and perhaps only in part.
//!
//! Its law is that a template prints the same whether or not the others are asked for too. One that writes to a map
//! which later ones read is therefore run as well.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::dependence::{Dependence, paths_that_differ};
use super::request::Request;
use super::traces::Traced;
use crate::template::{Depends, Inputs, Program};

/// What is to be otherwise than in the trace that is varied.
#[derive(Default)]
pub struct Varied<'a> {
    pub request: Option<Request>,
    /// For a request whose chart has the same files, and other defaults.
    pub program: Option<Arc<Program>>,
    /// The templates to trace, by their numbers.
    pub only: Option<&'a dyn Fn(u32) -> bool>,
    /// What `lookup` finds.
    pub cluster: &'a [Value],
    pub seed: u32,
    /// Whether to record reads, branches and the origin of each line.
    pub detailed: bool,
}

impl Traced {
    pub fn detailed(&self) -> Self {
        self.varied(Varied { detailed: true, ..Varied::default() })
    }

    /// The trace is not kept, since such a request is not likely to come again.
    pub fn varied(&self, varied: Varied) -> Self {
        let Some(wanted) = varied.only else { return self.run(&varied, &|_| true, &|_| false) };
        let last = self.program.files().map(|(file, _)| file).filter(|file| wanted(*file)).max();
        let is_earlier = |file| Some(file) < last;
        let is_affected = self.affected_by(&varied);
        let may_write = |file| is_earlier(file) && self.program.may_write(file);
        let is_needed = |file| {
            wanted(file)
                || is_earlier(file) && self.trace.shares(file)
                || may_write(file) && is_affected(file)
        };
        // Most of those that may write do not, and some are very long.
        let is_mute = |file| !wanted(file) && !self.trace.shares(file);
        let mut traced = self.run(&varied, &is_needed, &is_mute);
        // Once a write is another, any template after it may write otherwise too.
        let rewrites = |file: &u32| {
            is_earlier(*file)
                && (traced.trace.shares(*file) || self.trace.shares(*file))
                && is_affected(*file)
        };
        let first = traced.trace.templates.iter().map(|one| one.file).find(rewrites);
        let follows = |file| first.is_some_and(|first| file > first) && may_write(file);
        let is_missing =
            |file| follows(file) && !is_needed(file) || is_mute(file) && traced.trace.shares(file);
        if self.program.files().any(|(file, _)| is_missing(file)) {
            traced = self.run(&varied, &|file| is_needed(file) || follows(file), &|_| false);
        }
        let stopped = traced.trace.stop.as_ref().and(traced.trace.templates.last()).map(|one| one.file);
        let has_a_part = |file, depends: Depends| {
            depends.contains(Depends::SHARES) || self.trace.shares(file) || Some(file) == stopped
        };
        traced.trace.templates.retain(|one| wanted(one.file) || has_a_part(one.file, one.depends));
        traced
    }

    /// Whether a template may do anything else than it did in this trace.
    fn affected_by<'a>(&'a self, varied: &'a Varied) -> impl Fn(u32) -> bool {
        let (own, request) = (&self.request, varied.request.as_ref().unwrap_or(&self.request));
        let (old, new) = (&own.input, &request.input);
        let mut changed = Depends::empty();
        let has_other_apis = new.release.api_versions != old.release.api_versions;
        changed.set(Depends::CLUSTER, request.version != own.version || has_other_apis);
        changed.set(Depends::PHASE, request.phase != own.phase);
        changed.set(Depends::VARIES, varied.seed != 0);
        let is_another_release = varied.program.is_some()
            || (&old.release.name, &old.release.namespace) != (&new.release.name, &new.release.namespace);
        let paths = std::cell::LazyCell::new(|| paths_that_differ(&old.values, &new.values));
        let dependence =
            || self.dependence.get_or_init(|| Dependence::of(&self.detailed().trace, &self.program));
        move |file| match self.trace.template(file) {
            _ if is_another_release => true,
            // It may be in a subchart that these values switch on.
            None => !paths.is_empty(),
            Some(one) => {
                one.depends.intersects(changed)
                    || !varied.cluster.is_empty() && !one.log.lookups.is_empty()
                    || paths.iter().any(|path| dependence().notices(file, path))
            }
        }
    }

    /// Traces again until each API that is asked about, and that the cluster serves, is in the list.
    fn run(&self, varied: &Varied, wanted: &dyn Fn(u32) -> bool, mute: &dyn Fn(u32) -> bool) -> Self {
        let Varied { cluster, seed, detailed, .. } = *varied;
        let request = varied.request.as_ref().unwrap_or(&self.request);
        let own = self.apis.iter().filter(|_| request.version == self.request.version);
        let mut given: BTreeSet<String> = own.chain(&request.input.release.api_versions).cloned().collect();
        let program = Arc::clone(varied.program.as_ref().unwrap_or(&self.program));
        let mut traced = Self::blank(request, program, Vec::new());
        loop {
            traced.apis = Vec::from_iter(given.clone());
            traced.trace = traced.with_inputs(|inputs| {
                traced.program.trace_some(&Inputs { cluster, seed, detailed, ..*inputs }, wanted, mute)
            });
            let lists = traced.trace.depends().contains(Depends::API_LIST);
            let is_answered =
                !lists && traced.trace.logs().flat_map(|log| &log.apis).all(|api| given.contains(api));
            let chart = traced.request.chart().filter(|_| !is_answered);
            let served = chart.map(|chart| traced.served(chart, lists)).unwrap_or_default();
            if served.is_subset(&given) {
                return traced;
            }
            given.extend(served);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::render::traces::of_files;

    #[test]
    fn a_value_that_undoes_a_null_brings_back_the_defaults_beside_it() {
        let writer = "{{ if (.Values.web).enabled }}{{ $_ := set .Values \"seen\" 1 }}{{ end }}";
        let files =
            [("a", "{{ .Values.seen }}"), ("b", writer)].map(|(name, text)| (name.into(), text.into()));
        let plain = of_files("{web: {enabled: true}}", &files);
        let request = Some(plain.request.with_values("null.yaml", json!({"web": null})));
        let cell = plain.varied(Varied { request, ..Varied::default() });
        let reader = cell.trace.templates.last().unwrap().file;
        let request = Some(cell.request.with_values("v.yaml", json!({"web": {"other": 1}})));
        let part = cell.varied(Varied { request, only: Some(&|file| file == reader), ..Varied::default() });
        assert_eq!(part.trace.template(reader).unwrap().text, "1");
    }

    #[test]
    fn tracing_some_templates_prints_what_tracing_all_does() {
        const KEYS: [&str; 4] = ["a", "b", "c", "d"];
        const LINES: [&str; 15] = [
            "{{ if (index .Values \"m\" \"Y\") }}{{ $_ := set .Values \"X\" 4 }}{{ end }}",
            "{{ if .Values.m.Y }}{{ $_ := set .Values.m \"X\" 5 }}{{ end }}",
            "{{ range .Values.m }}{{ $_ := set $.Values \"X\" . }}{{ end }}",
            "{{ if hasKey .Values.n \"Y\" }}{{ $_ := set .Values \"X\" 6 }}{{ end }}",
            "{{ if (.Values.n).Y }}{{ $_ := set .Values \"X\" 7 }}{{ end }}",
            "{{ if .Values.Y }}{{ merge (deepCopy .Values) (dict \"X\" 2) | toJson }}{{ end }}",
            "{{ if .Values.Y }}{{ $_ := dict \"k\" (dict \"X\" 2) | merge (deepCopy dict) (dict \"k\" .Values.AsMap) }}{{ end }}",
            "{{ if .Values.Y }}{{ $_ := merge (deepCopy dict) (dict \"k\" .Values.AsMap) (dict \"k\" (dict \"X\" 2)) }}{{ end }}",
            "{{ $_ := set .Values \"X\" true }}",
            "{{ if .Values.Y }}{{ $_ := set .Values \"X\" .Values.Y }}{{ end }}",
            "{{ if .Values.Y }}{{ include \"write\" . }}{{ end }}",
            "{{ if .Values.X }}{{ $_ := unset .Values \"Y\" }}{{ end }}",
            "{{ if .Release.IsUpgrade }}{{ $_ := merge .Values (dict \"X\" 2) }}{{ end }}",
            "{{ .Values.X }}",
            "{{ toJson .Values }}",
        ];
        for seed in 0..600 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let helper = "{{ define \"write\" }}{{ $_ := set .Values \"d\" 1 }}{{ end }}";
            let mut files = vec![("_a".to_owned(), helper.to_owned())];
            for number in 0..7 {
                let mut line = || {
                    let line = LINES[rng.usize(..LINES.len())];
                    line.replace('X', KEYS[rng.usize(..4)]).replace('Y', KEYS[rng.usize(..4)])
                };
                files.push((format!("t{number}"), line() + &line()));
            }
            let plain = of_files("{m: {}, n: {d: 1}}", &files);
            let emptied = plain.request.with_values("null.yaml", json!({"n": null}));
            let cell = plain.varied(Varied { request: rng.bool().then_some(emptied), ..Varied::default() });
            let own = json!({KEYS[rng.usize(..4)]: 3});
            let values = [json!({"m": own}), json!({"n": own}), own];
            let request = cell.request.with_values("v.yaml", values[rng.usize(..3)].clone());
            let request = Some(if rng.bool() { request.as_upgrade() } else { request });
            let all = cell.varied(Varied { request: request.clone(), ..Varied::default() });
            for whole in &all.trace.templates {
                let only = |file| file == whole.file;
                let part =
                    cell.varied(Varied { request: request.clone(), only: Some(&only), ..Varied::default() });
                let text = part.trace.template(whole.file).map(|one| &one.text);
                assert_eq!(text, Some(&whole.text), "seed {seed}");
            }
        }
    }
}
