//! One render to be made: a source, its values and a Kubernetes version.

use std::fmt;
use std::sync::Arc;

use crate::manifest::{KubeVersion, yaml};
use crate::sources::{Chart, Content, Release, Values, ValuesFile};
use crate::support::{Digest, Phase, shell_line, shown};
use crate::tools::Invocation;

/// A release with one set of values.
pub struct ReleaseWithValues {
    pub release: Arc<Release>,
    pub values: Values,
    pub digest: Digest,
}

impl ReleaseWithValues {
    pub fn new(release: &Arc<Release>, values: Values) -> Arc<Self> {
        let delivery = format!("{:?}", release.delivery);
        let names = [&release.name, &release.namespace, &delivery].into_iter().chain(&release.api_versions);
        let parts = [release.content.digest(), values.digest(), Digest::of(names)];
        let post_renderer = release.post_renderer.as_ref().map(|program| program.digest());
        let digest = Digest::of(parts.into_iter().chain(post_renderer));
        Arc::new(Self { release: Arc::clone(release), values, digest })
    }
}

#[derive(Clone)]
pub struct Request {
    pub input: Arc<ReleaseWithValues>,
    pub version: KubeVersion,
    pub phase: Phase,
}

impl Request {
    pub fn install(input: &Arc<ReleaseWithValues>, version: &KubeVersion) -> Self {
        Self { input: Arc::clone(input), version: version.clone(), phase: Phase::Install }
    }

    /// Equal only for the very same request.
    pub fn digest(&self) -> Digest {
        let version = self.version.full.to_string();
        Digest::of([self.input.digest.as_ref(), version.as_bytes(), &[self.phase as u8]])
    }

    pub fn in_phase(&self, phase: Phase) -> Self {
        Self { phase, ..self.clone() }
    }

    pub fn as_upgrade(&self) -> Self {
        self.in_phase(Phase::Upgrade)
    }

    pub fn with_chart(&self, chart: Arc<Chart>) -> Self {
        let release = Release { content: Content::Chart(chart), ..Release::clone(&self.input.release) };
        self.with(&Arc::new(release), self.input.values.clone())
    }

    pub fn chart(&self) -> Option<&Chart> {
        self.input.release.content.chart()
    }

    /// The first values file that passes a limit. Helm may take it, but nothing could be traced or hidden.
    pub fn past_limit(&self) -> Option<String> {
        let parts = self.chart().into_iter().flat_map(|chart| chart.parts.iter());
        let defaults = parts
            .filter(|part| part.values.is_null())
            .filter_map(|part| Some((format!("{}/values.yaml", part.prefix), part.text("values.yaml")?)));
        let files = self.input.values.files.iter().filter(|file| file.tree.is_null());
        let mut unread = defaults.chain(files.map(|file| (shown(&file.path), file.text.clone())));
        unread.find_map(|(name, text)| {
            let error = yaml::parse(&text, 1).err().filter(|error| error.is_past_limit)?;
            Some(format!("{name}: {error}"))
        })
    }

    /// Helm's flags, given what the cluster serves, and how to name the chart and each values file.
    pub fn invocation<'a>(
        &'a self,
        apis: &'a [String],
        chart: String,
        name: impl Fn(&ValuesFile) -> String,
    ) -> Invocation<'a> {
        let ReleaseWithValues { release, values, .. } = &*self.input;
        Invocation {
            chart,
            release: &release.name,
            namespace: &release.namespace,
            kube_version: self.version.full.to_string(),
            api_versions: apis,
            upgrade: self.phase == Phase::Upgrade,
            values_files: values.files.iter().map(|file| name(file)).collect(),
            settings: values.flags(),
        }
    }

    /// The plain command that makes this render from a checkout of its side.
    pub fn command_line(&self, apis: &[String]) -> String {
        let release = &self.input.release;
        release.source.command_line(|chart| {
            let args = self.invocation(apis, chart.to_owned(), |file| shown(&file.path)).template_args();
            let program = release.post_renderer.as_ref().and_then(|own| own.program());
            let pipe = program.map(|program| format!(" | {}", program.command_line));
            format!("helm {}{}", shell_line(args), pipe.unwrap_or_default())
        })
    }

    /// The same with one more values file, which we made up.
    pub fn with_values(&self, name: &str, tree: serde_json::Value) -> Self {
        let mut values = self.input.values.clone();
        values.push_file(Arc::new(ValuesFile::of_tree(name, tree)));
        self.with(&self.input.release, values)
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
