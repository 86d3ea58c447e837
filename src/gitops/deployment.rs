//! One thing that a controller deploys, described well enough to tell whether it has changed.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::object::{Id, Object, Origin};
use super::requirement::{Certainty, Requirement};
use super::variables::Variables;
use crate::config::Setting;
use crate::manifest::Resource;
use crate::model::Rule;
use crate::sources::{Bundle, Content, Delivery, FileSet, Tree, ValuesFile, Wanted};

#[derive(Clone, Default)]
pub struct Deployment {
    pub id: Id,
    /// With its own files and unknowns added.
    pub origin: Origin,
    /// Where it is defined.
    pub file: PathBuf,
    pub what: What,
    /// Why it cannot be rendered. The rest is filled in as far as possible, so that a change still shows.
    pub problem: Option<String>,
    /// Whether it is a folder that did not build, so that what it deploys in its turn is not known.
    pub is_unfollowed: bool,
    pub release: String,
    pub namespace: String,
    /// The cluster that it deploys to, unless that is the root's own.
    pub destination: String,
    pub delivery: Delivery,
    /// Whether what it deploys is deleted along with it.
    pub cleans_up: bool,
    /// The branch of this repository that it follows, unless that is the usual one.
    pub branch: String,
    /// What else it is made from that we cannot look into: an address, or encrypted text.
    pub opaque: Vec<String>,
    /// Digests of the hooks that helmfile runs for it, and that we do not.
    pub hooks: Vec<String>,
    pub requirements: Vec<Requirement>,
    /// What its change does to the others of its cluster.
    pub harms: Vec<Requirement>,
    /// As `Kind/name`, what it no longer has, and another of its cluster now does.
    pub moved_away: Vec<String>,
    /// The Argo CD project that it is in, if that is defined here.
    pub project: Option<Arc<Resource>>,
    /// The object that defines it, for the marks on that.
    pub definition: Option<Arc<Resource>>,
    /// The folders that its cluster deploys, for the CRDs in those.
    pub beside: Arc<[Arc<Bundle>]>,
}

#[derive(Clone, Default)]
pub enum What {
    #[default]
    Nothing,
    Manifests(Arc<Bundle>, Option<Variables>),
    /// Another program has rendered it.
    Printed(Content),
    Chart(Box<ChartUse>),
}

#[derive(Clone, Default)]
pub struct ChartUse {
    pub place: Option<ChartPlace>,
    /// If there are any, they are merged and take the place of the chart's `values.yaml`.
    pub defaults: Vec<ValuesPart>,
    pub values: Vec<ValuesPart>,
    pub settings: Vec<Setting>,
    /// Kustomizations that its manifests pass through.
    pub overlays: Vec<Value>,
    pub overlays_skip_hooks: bool,
    /// Whether the controller adds a hash to the chart's version.
    pub adds_hash: bool,
    /// Whether an edit to the chart is deployed only with a new version.
    pub waits_for_version: bool,
    pub skips_schema: bool,
    /// Where Flux keeps helm's record of it.
    pub storage_namespace: String,
    /// Whether Flux upgrades it in place to a chart of another name.
    pub survives_another_chart: bool,
    pub api_versions: Vec<String>,
    pub kube_version: String,
    /// The names of the files in `defaults`.
    pub values_files: Vec<String>,
}

#[derive(Clone)]
pub enum ChartPlace {
    Folder(Arc<Tree>, PathBuf),
    Published(Wanted),
}

#[derive(Clone)]
pub enum ValuesPart {
    File(Arc<ValuesFile>),
    /// A file of a published chart.
    InChart {
        name: String,
        is_optional: bool,
    },
}

impl Deployment {
    pub fn of(object: &Object, delivery: Delivery) -> Self {
        let unknown = object.origin.unknown.used_in(&object.resource.body.to_string());
        let origin = Origin { unknown, ..Origin::clone(&object.origin) };
        let destination = origin.destination.clone();
        let definition = Some(Arc::clone(&object.resource));
        Self {
            id: object.id(),
            file: object.file(),
            origin,
            destination,
            delivery,
            definition,
            ..Self::default()
        }
    }

    /// Notes something that its controller surely will not take.
    pub fn refuse(&mut self, rule: Rule, message: String) {
        self.requirements.push(Requirement { rule, message, is_met: false, certainty: Certainty::Sure });
    }

    /// Notes a reference to something that the cluster may have from elsewhere.
    pub fn needs(&mut self, is_met: bool, certainty: Certainty, message: String) {
        self.requirements.push(Requirement { rule: Rule::BrokenReference, message, is_met, certainty });
    }

    /// What it lacks, and did not on the baseline.
    pub fn newly_unmet(&self, base: Option<&Self>) -> Vec<(&Requirement, Certainty)> {
        let before = base.map_or(&[][..], |base| &base.requirements);
        self.requirements
            .iter()
            .filter_map(|one| Some((one, one.newly_unmet(before, &self.requirements)?)))
            .collect()
    }

    pub fn encrypted(&self) -> Vec<&String> {
        self.opaque.iter().filter(|text| text.contains("ENC[")).collect()
    }

    /// Tells it from all others on its side.
    pub fn address(&self) -> String {
        format!("{:?}", (&self.origin.cluster, &self.id, &self.destination, &self.origin.above))
    }

    /// Keeps the first problem, and gives what there is.
    pub fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.problem.get_or_insert_with(|| format!("{error:#}"));
        }
        result.ok()
    }

    /// A values file of the repository, which thereby becomes one of its inputs.
    pub fn values_file(&mut self, path: PathBuf, text: String) -> ValuesPart {
        self.origin.inputs.push(Arc::new(FileSet::from([(path.clone(), text.as_bytes().into())])));
        ValuesPart::File(Arc::new(ValuesFile::new(path, text)))
    }

    /// Values that are written in its own definition.
    pub fn inline_values(&self, values: &Value) -> Option<ValuesPart> {
        let file = || ValuesFile::of_tree_at(self.file.clone(), values.clone());
        values.as_object().filter(|map| !map.is_empty()).map(|_| ValuesPart::File(Arc::new(file())))
    }

    pub fn chart(&self) -> Option<&ChartUse> {
        if let What::Chart(chart) = &self.what { Some(chart) } else { None }
    }

    /// The same release with more values, and perhaps of another chart.
    pub fn with_chart(&self, place: Option<ChartPlace>, values: impl Iterator<Item = ValuesPart>) -> Self {
        let mut other = self.clone();
        if let What::Chart(chart) = &mut other.what {
            chart.values.extend(values);
            chart.waits_for_version = false;
            if place.is_some() {
                // A problem that it has with a chart is not about this one.
                other.problem.take_if(|_| chart.place.is_none());
                chart.place = place;
            }
        }
        other
    }

    pub fn bundle(&self) -> Option<&Bundle> {
        if let What::Manifests(bundle, _) = &self.what { Some(bundle) } else { None }
    }

    /// Where the objects that it deploys come from.
    pub fn origin_below(&self) -> Origin {
        let mut origin = Origin {
            namespace: self.namespace.clone(),
            destination: self.destination.clone(),
            is_never_pruned: !self.delivery.prunes && !self.id.kind.is_empty(),
            by: self.delivery.by,
            outlasts_its_set: false,
            ..self.origin.clone()
        };
        origin.above.push(self.id.clone());
        origin.inputs.splice(..0, self.bundle().map(|bundle| Arc::new(bundle.files.clone())));
        origin
    }

    pub fn is_chart(&self) -> bool {
        self.chart().is_some()
    }
}

/// A `--set` or a `--set-string` whose value is taken as it is.
pub fn literal_setting(path: &str, value: &str) -> Setting {
    let escaped = value.replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{");
    Setting { flag: "--set-string", assignment: format!("{path}={escaped}") }
}
