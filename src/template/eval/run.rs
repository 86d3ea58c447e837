//! Traces a whole chart, or again only the templates that other inputs can affect.

use std::sync::Arc;

use bumpalo::Bump;
use serde_json::Value as Json;
use typed_arena::Arena;

use super::Evaluator;
use super::chart_values::ChartValues;
use super::objects::{Inputs, dots};
use super::settings::user_values;
use crate::manifest::Lenient;
use crate::support::{Digest, allows};
use crate::template::chart::program::{File, Program, Tracer};
use crate::template::dialect::Dialect;
use crate::template::functions;
use crate::template::runtime::context::{Context, Cx, Evaluated, LineOrigin};
use crate::template::runtime::format::NO_VALUE;
use crate::template::runtime::output::Output;
use crate::template::runtime::value::{Map, MapType, Value, fails};
use crate::template::trace::{Depends, PrintedLine, TemplateTrace, Trace};

impl Tracer {
    /// `helm` is what `helm version --short` says.
    pub fn new(helm: &str) -> Self {
        Self::with_functions(Dialect::new(helm), functions::find)
    }
}

/// A chart with one input, before any template has run.
pub struct Prepared<'a> {
    pub cx: Cx<'a>,
    /// The user's own values.
    pub user: &'a Map<'a>,
    /// The dot of each part that is switched on.
    pub dots: Vec<Option<&'a Map<'a>>>,
    pub evaluator: Evaluator<'a>,
}

impl<'a> Prepared<'a> {
    /// Tells the templates which file is running, and gives its dot. `None` if its part is switched off.
    pub fn begin(&self, file: &'a File) -> Option<&'a Map<'a>> {
        let dot = self.dots[file.part]?;
        let template = self.cx.program.template_object(file).map(|(key, text)| (key, text.into()));
        dot.set(self.cx, "Template", Map::of(self.cx, MapType::Any, template).into());
        self.cx.begin_template(&file.name);
        Some(dot)
    }
}

impl Program {
    /// The fields of `.Template`.
    pub fn template_object<'a>(&self, file: &'a File) -> [(&'static str, &'a str); 2] {
        [
            ("BasePath", &file.name[..self.parts[file.part].prefix.len() + "/templates".len()]),
            ("Name", &file.name),
        ]
    }

    pub fn trace(&self, inputs: &Inputs) -> Trace {
        self.trace_some(inputs, &|_| true, &|_| false)
    }

    /// The trace for inputs that differ from those of `earlier` only in what `changed` names.
    pub fn retrace(&self, earlier: &Trace, inputs: &Inputs, changed: Depends) -> Trace {
        let is_affected = |template: &TemplateTrace| template.depends.intersects(changed);
        let affects_others = |template: &Arc<TemplateTrace>| {
            is_affected(template) && template.depends.contains(Depends::SHARES)
        };
        if earlier.stop.is_some() || earlier.templates.iter().any(affects_others) {
            return self.trace(inputs);
        }
        if !earlier.depends().intersects(changed) && self.refuses_version(inputs).is_none() {
            return earlier.clone();
        }
        // Those that change shared maps run too, so that the others find what they did before.
        let must_run =
            |file| earlier.template(file).is_none_or(|old| old.depends.intersects(changed | Depends::SHARES));
        let again = self.trace_some(inputs, &must_run, &|_| false);
        if again.stop.is_some() || again.templates.iter().any(affects_others) {
            return self.trace(inputs);
        }
        let mut fresh = again.templates.into_iter().peekable();
        let templates = earlier
            .templates
            .iter()
            .map(|old| fresh.next_if(|new| new.file == old.file).unwrap_or_else(|| Arc::clone(old)));
        Trace { templates: templates.collect(), ..again }
    }

    /// Runs the templates that are `wanted`, by their numbers, as if there were no others. Of those that are `mute` it
    /// keeps no text.
    pub fn trace_some(
        &self,
        inputs: &Inputs,
        wanted: &dyn Fn(u32) -> bool,
        mute: &dyn Fn(u32) -> bool,
    ) -> Trace {
        let bump = Bump::with_capacity(1 << 16);
        let (kept_json, kept_templates) = (Arena::new(), Arena::new());
        let cx = &Context::new(
            &bump,
            self,
            &kept_json,
            &kept_templates,
            inputs.cluster,
            inputs.detailed,
            inputs.seed,
        );
        let mut trace = Trace::default();
        let mut chart = match self.prepare(cx, inputs, &mut trace) {
            Ok(chart) => chart,
            Err(stop) => return Trace { stop: Some((None, stop)), ..trace },
        };
        trace.stop = self.syntax_error(&trace.enabled);
        for (number, file) in self.files().filter(|(number, file)| file.is_run() && wanted(*number)) {
            let (Some(parsed), None) = (file.parsed(), &trace.stop) else { continue };
            let Some(dot) = chart.begin(file) else { continue };
            let mut out = if mute(number) { Output::mute() } else { Output::default() };
            if let Err(stop) = chart.evaluator.file(number, &parsed.body, dot.into(), &mut out) {
                trace.stop = Some((Some(cx.place.get()), stop));
            }
            trace.templates.push(Arc::new(finished(cx, number, out)));
        }
        Trace { steps: cx.steps(), ..trace }
    }

    /// The user's values over the defaults, as if every subchart were on. `None` if helm refuses them.
    pub fn values(&self, files: &[&Json], settings: &[(&str, &str)]) -> Option<Json> {
        let (bump, kept_json, kept_templates) = (Bump::new(), Arena::new(), Arena::new());
        let cx = &Context::new(&bump, self, &kept_json, &kept_templates, &[], false, 0);
        let values =
            ChartValues::new(cx, None).ok()?.over_defaults(user_values(cx, files, settings).ok()?).ok()?;
        Some(Value::from(values).to_json(cx))
    }

    fn refuses_version(&self, inputs: &Inputs) -> Option<String> {
        let required = self.parts[0].metadata["kubeVersion"].text();
        let semver::Version { major, minor, patch, .. } = inputs.kube_version;
        // Since it began to drop a vendor's suffix, helm has left it out of this test.
        let is_plain = self.tracer.dialect.is_at_least((3, 19));
        let version =
            if is_plain { semver::Version::new(*major, *minor, *patch) } else { inputs.kube_version.clone() };
        (!allows(required, &version))
            .then(|| format!("the chart requires Kubernetes {required}, and this is {version}"))
    }

    /// It notes in `trace` which subcharts are switched on, and by what.
    pub fn prepare<'a>(&self, cx: Cx<'a>, inputs: &Inputs<'a>, trace: &mut Trace) -> Evaluated<Prepared<'a>> {
        if let Some(refusal) = self.refuses_version(inputs) {
            return fails(refusal);
        }
        let user = user_values(cx, inputs.values_files, inputs.settings)?;
        let charts = ChartValues::new(cx, Some(user))?;
        let dots = dots(cx, inputs, &charts, charts.over_defaults(user)?);
        trace.enabled = charts.enabled;
        trace.switches = charts.switches;
        Ok(Prepared { cx, user, dots, evaluator: Evaluator::new(cx, trace.enabled.clone()) })
    }
}

fn finished<'a>(cx: Cx<'a>, file: u32, out: Output<'a>) -> TemplateTrace {
    let text = if out.text.contains(NO_VALUE) { out.text.replace(NO_VALUE, "") } else { out.text };
    let line = |line: &LineOrigin| PrintedLine {
        places: line.place.into_iter().chain(line.origin.printed_by()).collect(),
        values: line.origin.values().map(|path| cx.spell(path)).collect(),
    };
    let log = cx.log.take();
    let ran: Vec<u8> = log.ran.iter().flat_map(|statement| statement.to_le_bytes()).collect();
    let digest = Digest::of([text.as_bytes(), &ran]);
    TemplateTrace {
        file,
        lines: out.lines.iter().map(line).collect(),
        depends: cx.depends.get(),
        digest,
        text,
        log,
    }
}
