//! A chart with its dependencies resolved, ready to render and to reason about.

pub mod dependencies;
pub mod helmignore;
pub mod lock;
pub mod package;
pub mod remote;
pub mod schema_files;
pub mod values;
pub mod values_schema;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail};
use serde_json::Value;

use super::repo::tree::Tree;
use crate::manifest::{self, FieldPath, Lenient, Reader, is_set};
use crate::support::{Digest, Memo, has_extension, limits, process, shown};
use crate::template::{ChartPart, Program, Tracer};
use dependencies::{Resolution, Resolver};
use lock::satisfies;
use package::Package;
use values::Values;

pub struct Chart {
    /// Where the user knows it to be.
    pub folder: PathBuf,
    pub package: Package,
    pub digest: Digest,
    /// The chart itself first, then each use of a subchart.
    pub parts: Arc<[ChartPart]>,
    pub resolution: Resolution,
    /// What the values schemas refer to outside the chart, which no cache key covers.
    pub schema_references: Vec<String>,
    /// The APIs that each file in `crds/` defines, by its part and name.
    defined: Memo<(usize, String), Vec<String>>,
    /// The values schema of each part that has one.
    schemas: OnceLock<Vec<(usize, jsonschema::Validator)>>,
    errors_of_defaults: OnceLock<usize>,
    defaults: OnceLock<Value>,
    /// The chart without its files.
    of_values: OnceLock<Program>,
}

impl Chart {
    /// The text of each template, its subcharts' too.
    pub fn template_texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let files = self.parts.iter().flat_map(|part| &part.files);
        files
            .filter(|(name, _)| name.starts_with("templates/"))
            .map(|(_, bytes)| String::from_utf8_lossy(bytes))
    }

    pub fn load(mut resolver: Resolver, folder: &Path) -> Result<Self> {
        let package = resolver.load(folder)?;
        Self::resolved(folder, package, resolver.resolution)
    }

    /// A published chart comes with its dependencies.
    pub fn published(place: &Path, mut package: Package, omit: &[String]) -> Result<Self> {
        let tree = &Tree::new(None, None, false);
        let mut resolver = Resolver::new(tree, omit);
        resolver.declared(&mut package)?;
        Self::resolved(place, package, resolver.resolution)
    }

    fn resolved(folder: &Path, mut package: Package, mut resolution: Resolution) -> Result<Self> {
        if process::is_offline() {
            resolution.not_fetched = values_schema::keep_offline(&mut package)?;
        }
        Ok(Self { resolution, ..Self::new(folder, package) })
    }

    /// Refuses a chart whose values schema would have helm read a file of this machine.
    pub fn keep_inside(&self) -> Result<()> {
        match self.schema_references.iter().find(|address| !values_schema::is_on_the_web(address)) {
            Some(file) => bail!(
                "a values schema of {} refers to {file}, outside the chart; pass --allow-outside to let helm read it",
                shown(&self.folder)
            ),
            None => Ok(()),
        }
    }

    pub fn new(folder: &Path, package: Package) -> Self {
        let mut parts = Vec::new();
        add_part(package.field("name"), Vec::new(), package.clone(), &mut parts);
        let schema_references =
            parts.iter().flat_map(|part| values_schema::references(&part.schema())).collect();
        Self {
            folder: folder.to_owned(),
            digest: package.digest(),
            package,
            parts: parts.into(),
            defined: Memo::default(),
            schemas: OnceLock::new(),
            errors_of_defaults: OnceLock::new(),
            defaults: OnceLock::new(),
            of_values: OnceLock::new(),
            resolution: Resolution::default(),
            schema_references,
        }
    }

    pub fn with_files(&self, package: Package) -> Self {
        Self { resolution: self.resolution.clone(), ..Self::new(&self.folder, package) }
    }

    pub fn name(&self) -> &str {
        &self.parts[0].prefix
    }

    /// What a cluster serves once helm has installed the `crds/` of the parts that are switched on.
    /// These files are large, so only those that `may_matter` are parsed.
    pub fn defined_apis(
        &self,
        is_enabled: impl Fn(usize) -> bool,
        may_matter: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut apis = Vec::new();
        for (number, part) in self.parts.iter().enumerate().filter(|(number, _)| is_enabled(*number)) {
            let is_definition = |name: &str| {
                name.starts_with("crds/") && has_extension(Path::new(name), &["yaml", "yml", "json"])
            };
            for (name, text) in part.files.iter().filter(|(name, _)| is_definition(name)) {
                let text = String::from_utf8_lossy(text);
                if may_matter(&text) {
                    apis.extend(self.defined.get((number, name.clone()), || apis_defined_in(&text)));
                }
            }
        }
        apis
    }

    /// Its default values, with each subchart's in its place.
    pub fn defaults(&self) -> &Value {
        self.defaults.get_or_init(|| self.values(&Values::default()))
    }

    /// The same with the user's over them. Globals are only at the top, where users set them.
    pub fn values(&self, given: &Values) -> Value {
        let program = self.of_values.get_or_init(|| {
            let bare = |part: &ChartPart| ChartPart {
                files: Default::default(),
                values_in_helm_3: None,
                ..part.clone()
            };
            // This helm keeps a null in the defaults, which declares a value.
            Program::new(Arc::new(Tracer::new("v3.19.0")), self.parts.iter().map(bare).collect())
        });
        let files = Vec::from_iter(given.files.iter().map(|file| &file.tree).filter(|tree| tree.is_object()));
        let mut all = program.values(&files, &given.flags()).unwrap_or_else(|| self.parts[0].values.clone());
        let mut globals = Value::Null;
        for part in self.parts.iter().rev() {
            let own = FieldPath::of(&part.scope);
            if let Some(global) = own.get_mut(&mut all).and_then(|own| own.as_object_mut()?.remove("global"))
                && (part.scope.is_empty() || is_set(&global))
            {
                manifest::values::overlay(&mut globals, &Value::from_iter([("global", global)]));
            }
            if !part.scope.is_empty() && !part.values.is_object() && !own.get(&all).is_some_and(is_set) {
                own.remove(&mut all);
            }
        }
        globals.entries().for_each(|(key, global)| all[key] = global.clone());
        all
    }

    /// Whether its parts have the very values schemas that the other's have.
    pub fn has_schemas_of(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|chart| {
            chart.parts.iter().filter_map(|part| Some((&part.scope, part.files.get("values.schema.json")?)))
        });
        own.eq(others)
    }

    fn schemas(&self) -> &[(usize, jsonschema::Validator)] {
        let compile = |(number, part): (usize, &ChartPart)| {
            let schema = Some(part.schema())
                .filter(|schema| schema.is_object() && self.schema_references.is_empty())?;
            Some((number, jsonschema::validator_for(&schema).ok()?))
        };
        self.schemas.get_or_init(|| self.parts.iter().enumerate().filter_map(compile).collect())
    }

    /// The paths of the values that its schemas refuse or miss, among all of a release's.
    pub fn refused(&self, all: &Value) -> Vec<FieldPath> {
        let of_part = |(part, schema): &(usize, jsonschema::Validator)| {
            let scope = &self.parts[*part].scope;
            Vec::from_iter(schema.iter_errors(manifest::values::lookup(all, scope)).map(|error| {
                let missing = match error.kind() {
                    jsonschema::error::ValidationErrorKind::Required { property } => property.as_str(),
                    _ => None,
                };
                let keys = error.instance_path().as_str().split('/').skip(1).chain(missing);
                FieldPath::of(scope.iter().map(String::as_str).chain(keys))
            }))
        };
        self.schemas().iter().flat_map(of_part).collect()
    }

    /// How many of its own defaults its schemas refuse.
    pub fn refused_defaults(&self) -> usize {
        *self.errors_of_defaults.get_or_init(|| self.refused(self.defaults()).len())
    }

    /// About how many of these values its schemas refuse. It only spares helm runs that would fail.
    pub fn schema_errors(&self, given: &Values) -> usize {
        if self.schemas().is_empty() {
            return 0;
        }
        self.refused(&self.values(given)).len().saturating_sub(self.refused_defaults())
    }

    /// Each `version` and `appVersion`, by part and field.
    pub fn versions(&self) -> BTreeMap<(&[String], &'static str), String> {
        let all = self.parts.iter().flat_map(|part| {
            ["version", "appVersion"].map(|field| ((&part.scope[..], field), part.metadata[field].printed()))
        });
        all.filter(|(_, version)| !version.is_empty()).collect()
    }

    /// The part that a template of a render belongs to, and its path inside that part.
    pub fn part_of<'a>(&self, template: &'a str) -> Option<(&ChartPart, &'a str)> {
        let candidates = self
            .parts
            .iter()
            .filter_map(|part| Some((part, template.strip_prefix(&part.prefix)?.strip_prefix('/')?)));
        candidates.min_by_key(|(_, inside)| inside.len())
    }

    /// A template's file in the working tree, unless it came from an archive, and its text.
    pub fn template_file(&self, template: &str) -> Option<(PathBuf, String)> {
        let (part, inside) = self.part_of(template)?;
        Some((self.resolution.folders.get(part.metadata["name"].text())?.join(inside), part.text(inside)?))
    }
}

pub fn apis_defined_in(text: &str) -> Vec<String> {
    let mut apis = Vec::new();
    for definition in
        Reader::default().file(text, "").resources().filter(|one| one.is("CustomResourceDefinition"))
    {
        let spec = &definition.body["spec"];
        for version in spec["versions"].items().iter().filter(|version| version["served"] == true) {
            let api = format!("{}/{}", spec["group"].text(), version["name"].text());
            apis.extend([format!("{api}/{}", spec["names"]["kind"].text()), api]);
        }
    }
    apis
}

fn add_part(prefix: String, scope: Vec<String>, package: Package, parts: &mut Vec<ChartPart>) {
    let declared = package.yaml(package.declaring_files().0).unwrap_or_default();
    let vendored = if scope.len() < limits::SUBCHART_DEPTH { package.vendored() } else { Vec::new() };
    let mut metadata = package.yaml("Chart.yaml").unwrap_or_default();
    if let (Some(metadata), Some(dependencies)) = (metadata.as_object_mut(), declared.get("dependencies")) {
        metadata.insert("dependencies".into(), dependencies.clone());
    }
    let values = package.text("values.yaml").unwrap_or_default();
    parts.push(ChartPart {
        prefix: prefix.clone(),
        scope: scope.clone(),
        metadata,
        values: manifest::values::read(&values),
        values_in_helm_3: manifest::values::read_as_helm_3(&values),
        files: package.0,
    });

    let mut taken = BTreeSet::new();
    for subchart in vendored.into_iter().map(|vendored| vendored.package) {
        let [name, version] = ["name", "version"].map(|field| subchart.field(field));
        let uses =
            declared["dependencies"].items().iter().filter(|dependency| dependency["name"].text() == name);
        let uses = uses.filter(|dependency| satisfies(&dependency["version"].printed(), &version));
        let mut aliases: Vec<String> =
            uses.map(|dependency| dependency["alias"].as_str().unwrap_or(&name).to_owned()).collect();
        if aliases.is_empty() {
            aliases.push(name);
        }
        // Of two charts that fit one declaration, helm takes the first.
        for alias in aliases.into_iter().filter(|alias| taken.insert(alias.clone())) {
            let scope = [&scope[..], std::slice::from_ref(&alias)].concat();
            add_part(format!("{prefix}/charts/{alias}"), scope, subchart.clone(), parts);
        }
    }
}
