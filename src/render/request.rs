//! One render to be made: a source, its values and a Kubernetes version.

use std::fmt;
use std::sync::Arc;

use crate::manifest::KubeVersion;
use crate::sources::{Chart, Release, Values, ValuesFile, templates_in_values};
use crate::support::{Digest, Phase, shell_line, shown};
use crate::template::{Traits, Volatility};
use crate::tools::Invocation;

/// A release with one set of values.
pub struct ReleaseWithValues {
    pub release: Arc<Release>,
    pub values: Values,
    /// The chart's, and those of any templates in the values.
    pub traits: Arc<Traits>,
    pub digest: Digest,
}

impl ReleaseWithValues {
    pub fn new(release: &Arc<Release>, values: Values) -> Arc<Self> {
        let mut traits = release.content.chart().map(|chart| Arc::clone(&chart.traits)).unwrap_or_default();
        let files = values.files.iter();
        let mut templates: Vec<_> =
            files.flat_map(|file| templates_in_values(&shown(&file.path), &file.tree)).collect();
        let templated = values.settings.iter().filter(|setting| setting.assignment.contains("{{"));
        templates.extend(templated.flat_map(|setting| templates_in_values("--set", &setting.as_values())));
        if !templates.is_empty() {
            Arc::make_mut(&mut traits).add(&templates);
        }
        let mut parts =
            vec![release.content.digest(), values.digest(), Digest::of([&release.name, &release.namespace])];
        if let Some(program) = &release.post_renderer {
            // We cannot see into a program, so it is rendered twice like a chart with passwords.
            Arc::make_mut(&mut traits).volatility = traits.volatility.max(Volatility::Fresh);
            parts.push(program.digest);
        }
        Arc::new(Self { release: Arc::clone(release), values, traits, digest: Digest::of(parts) })
    }
}

#[derive(Clone)]
pub struct Request {
    pub input: Arc<ReleaseWithValues>,
    pub version: KubeVersion,
    /// What helm is told that the cluster serves.
    pub api_versions: Vec<String>,
    pub phase: Phase,
    /// Equal for versions that the chart cannot tell apart.
    pub version_class: Digest,
}

impl Request {
    /// Equal for requests whose renders can differ only by chance.
    pub fn key(&self) -> Digest {
        let upgrade = [u8::from(self.phase == Phase::Upgrade && self.input.traits.reads_phase)];
        let apis = Digest::of(&self.api_versions);
        Digest::of([self.input.digest.as_ref(), self.version_class.as_ref(), apis.as_ref(), &upgrade])
    }

    pub fn as_upgrade(&self) -> Self {
        Self { phase: Phase::Upgrade, ..self.clone() }
    }

    pub fn chart(&self) -> Option<&Chart> {
        self.input.release.content.chart()
    }

    /// Helm's flags, given how to name the chart and each values file.
    pub fn invocation(&self, chart: String, name: impl Fn(&ValuesFile) -> String) -> Invocation<'_> {
        let ReleaseWithValues { release, values, .. } = &*self.input;
        Invocation {
            chart,
            release: &release.name,
            namespace: &release.namespace,
            kube_version: self.version.full.to_string(),
            api_versions: &self.api_versions,
            upgrade: self.phase == Phase::Upgrade,
            values_files: values.files.iter().map(|file| name(file)).collect(),
            settings: values
                .settings
                .iter()
                .map(|setting| (setting.flag, setting.assignment.as_str()))
                .collect(),
        }
    }

    /// The plain command that makes this render from a checkout of its release.
    pub fn command_line(&self) -> String {
        let release = &self.input.release;
        release.source.command_line(|chart| {
            let args = self.invocation(shown(chart), |file| shown(&file.path)).template_args();
            let pipe = release.post_renderer.as_ref().map(|program| format!(" | {}", program.command_line));
            format!("helm {}{}", shell_line(args), pipe.unwrap_or_default())
        })
    }

    /// The same with other values, or another release.
    pub fn with(&self, release: &Arc<Release>, values: Values) -> Self {
        Self { input: ReleaseWithValues::new(release, values), ..self.clone() }
    }
}

/// For the log, so without the values of settings.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ReleaseWithValues { release, values, digest, .. } = &*self.input;
        let files: String = values.files.iter().map(|file| format!(" -f {}", shown(&file.path))).collect();
        let (place, id) = (shown(&release.source.location()), &digest.short()[..8]);
        write!(f, "{place}{files} ({id}) at {}, {:?}", self.version, self.phase)
    }
}
