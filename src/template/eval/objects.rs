//! The dot of each chart's templates: `.Values`, `.Release`, `.Chart`, `.Files`, `.Capabilities` and `.Subcharts`.

use serde_json::Value as Json;

use super::chart_values::{ChartValues, known_as};
use crate::manifest::Lenient;
use crate::support::Phase;
use crate::template::chart::program::{File, Program};
use crate::template::runtime::context::{Context, Cx, PathId, PathStep};
use crate::template::runtime::format::json::json_name;
use crate::template::runtime::value::{Data, ListType, Map, MapType, Struct, Value};

const CHART_FIELDS: &str = "Name Home Sources Version Description Keywords Maintainers Icon APIVersion \
    Condition Tags AppVersion Deprecated Annotations KubeVersion Dependencies Type";
const DEPENDENCY_FIELDS: &str = "Name Version Repository Condition Tags Enabled ImportValues Alias";

/// What `helm template` is given, besides the chart.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    pub values_files: &'a [&'a Json],
    /// Each flag, with its assignment.
    pub settings: &'a [(&'a str, &'a str)],
    pub kube_version: &'a semver::Version,
    /// All that `.Capabilities.APIVersions` lists.
    pub apis: &'a [&'a str],
    pub phase: Phase,
    /// The objects that `lookup` finds, each with its namespace spelled out. For helm there are none.
    pub cluster: &'a [Json],
    /// Which outcome of chance, the clock and the order of keys to give.
    pub seed: u32,
    /// Whether to record the origin of each line, and each read, use and branch.
    pub detailed: bool,
}

impl Inputs<'_> {
    /// The version as templates see it.
    fn version_seen(&self, cx: Cx) -> semver::Version {
        let semver::Version { major, minor, patch, .. } = *self.kube_version;
        if cx.program.tracer.dialect.drops_version_suffix() {
            semver::Version::new(major, minor, patch)
        } else {
            self.kube_version.clone()
        }
    }
}

/// The dot of each part, by its number; `None` for one that is switched off.
pub fn dots<'a>(
    cx: Cx<'a>,
    inputs: &Inputs<'a>,
    charts: &ChartValues<'a>,
    values: &'a Map<'a>,
) -> Vec<Option<&'a Map<'a>>> {
    let is_upgrade = inputs.phase == Phase::Upgrade;
    let release = [
        ("Name", inputs.release.into()),
        ("Namespace", inputs.namespace.into()),
        ("IsUpgrade", is_upgrade.into()),
        ("IsInstall", (!is_upgrade).into()),
        ("Revision", Value::int(1)),
        ("Service", "Helm".into()),
    ];
    let shared = [
        ("Release", Map::of(cx, MapType::Release, release).into()),
        ("Capabilities", capabilities(cx, inputs)),
    ];
    let mut builder = DotBuilder { cx, charts, shared, dots: vec![None; cx.program.parts.len()] };
    builder.dot(0, values, Context::TOP);
    builder.dots
}

fn capabilities<'a>(cx: Cx<'a>, inputs: &Inputs<'a>) -> Value<'a> {
    let object = |kind, fields: &[(&'a str, String)]| {
        Map::of(cx, MapType::Struct(kind), fields.iter().map(|(name, text)| (*name, Value::text(cx, text))))
            .into()
    };
    let version = inputs.version_seen(cx);
    let kube = [
        ("Version", format!("v{version}")),
        ("Major", version.major.to_string()),
        ("Minor", version.minor.to_string()),
    ];
    let fields = [
        ("KubeVersion", object(Struct::KubeVersion, &kube)),
        ("APIVersions", Value::list(cx, ListType::Apis, inputs.apis.iter().map(|&api| api.into()))),
        ("HelmVersion", object(Struct::HelmVersion, &cx.program.tracer.dialect.build)),
    ];
    Map::of(cx, MapType::Struct(Struct::Capabilities), fields).into()
}

struct DotBuilder<'c, 'a> {
    cx: Cx<'a>,
    charts: &'c ChartValues<'a>,
    shared: [(&'a str, Value<'a>); 2],
    dots: Vec<Option<&'a Map<'a>>>,
}

impl<'a> DotBuilder<'_, 'a> {
    fn dot(&mut self, part: usize, values: &'a Map<'a>, path: PathId) -> &'a Map<'a> {
        let (cx, program) = (self.cx, self.cx.program);
        cx.mark_scope(path);
        let labelled = if cx.detailed { Value::from(values).labelled(cx, path) } else { values.into() };
        // A parent sees a plain map where the subchart itself sees helm's own type.
        let subcharts = Map::new(cx, MapType::Any);
        for child in self.charts.subcharts(part) {
            let name = program.parts[child].name();
            let own =
                values.peek(cx, name).and_then(Value::as_map).unwrap_or_else(|| Map::new(cx, MapType::Any));
            subcharts.set(cx, name, self.dot(child, own, cx.path(path, PathStep::Key(name))).into());
        }
        if part == 0 {
            values.kind.set(MapType::Values);
        }
        let inside = program.parts[part].prefix.len() + 1;
        let entry = |(number, file): (u32, &'a File)| (&file.name[inside..], Value::int(number.into()));
        let files = Map::of(cx, MapType::Files, program.plain_files(part).map(entry));
        let own = [
            ("Values", labelled),
            ("Chart", program.chart_object(cx, part, &self.charts.subcharts(part))),
            ("Files", files.into()),
            ("Subcharts", subcharts.into()),
        ];
        self.dots[part].insert(Map::of(cx, MapType::Values, own.into_iter().chain(self.shared)))
    }
}

impl Program {
    /// `.Chart`, with these of its subcharts switched on.
    pub fn chart_object<'a>(&'a self, cx: Cx<'a>, number: usize, subcharts: &[usize]) -> Value<'a> {
        let part = &self.parts[number];
        let chart = object(cx, Struct::Chart, CHART_FIELDS, &part.metadata);
        let names = Vec::from_iter(subcharts.iter().map(|&child| self.parts[child].name()));
        let dependency = |declared: &'a Json| {
            let dependency = object(cx, Struct::Dependency, DEPENDENCY_FIELDS, declared);
            dependency.set(cx, "Name", known_as(declared).into());
            dependency.set(cx, "Enabled", true.into());
            dependency.into()
        };
        let enabled = part.metadata["dependencies"]
            .items()
            .iter()
            .filter(|declared| names.contains(&known_as(declared)));
        chart.set(cx, "Dependencies", Value::list(cx, ListType::Any, enabled.map(dependency)));
        chart.set(cx, "Name", part.name().into());
        chart.set(cx, "IsRoot", (number == 0).into());
        chart.into()
    }
}

/// A struct from its part of `Chart.yaml`. Helm 4 makes a map of it.
fn object<'a>(cx: Cx<'a>, kind: Struct, fields: &'a str, json: &'a Json) -> &'a Map<'a> {
    let text = |json: &Json| Value::text(cx, &json.printed());
    let field = |name: &'a str| {
        let json = &json[json_name(cx, kind, name)];
        let value = match (name, kind) {
            ("Sources" | "Keywords", _) | ("Tags", Struct::Dependency) => {
                let list_type = if cx.is_helm_4 { ListType::Any } else { ListType::Strings };
                Value::list(cx, list_type, json.items().iter().map(text))
            }
            ("Maintainers", _) => {
                let maintainer = |one| object(cx, Struct::Maintainer, "Name Email URL", one).into();
                Value::list(cx, ListType::Any, json.items().iter().map(maintainer))
            }
            ("ImportValues", _) => {
                Value::list(cx, ListType::Any, json.items().iter().map(|one| Value::of_json(cx, one, 0)))
            }
            ("Annotations", _) => {
                let entries = json.entries().map(|(key, value)| (key.as_str(), text(value)));
                Map::of(cx, MapType::Strings, entries).into()
            }
            ("Deprecated", _) => Data::Bool(*json == true).into(),
            ("APIVersion", _) if json.is_null() => "v1".into(),
            _ => text(json),
        };
        (name, value)
    };
    let map_type = if cx.is_helm_4 { MapType::Any } else { MapType::Struct(kind) };
    Map::of(cx, map_type, fields.split(' ').map(field))
}
