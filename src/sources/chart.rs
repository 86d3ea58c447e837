//! A chart with its dependencies resolved, ready to render and to reason about.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::dependencies::{Resolution, Resolver, satisfies};
use super::package::Package;
use super::values_schema;
use crate::manifest::{FieldPath, Lenient, values, walk};
use crate::support::{Digest, has_extension, limits};
use crate::template::{Action, Template, Term, Traits};

pub struct Chart {
    /// Where the user knows it to be.
    pub folder: PathBuf,
    pub package: Package,
    pub digest: Digest,
    /// The chart itself first, then each use of a subchart.
    pub parts: Vec<ChartPart>,
    pub traits: Arc<Traits>,
    pub resolution: Resolution,
    /// What the values schemas refer to outside the chart, which no cache key covers.
    pub schema_references: Vec<String>,
}

/// The chart, or a subchart under one of its aliases.
pub struct ChartPart {
    /// How helm's `# Source:` comments begin: `parent/charts/alias`.
    pub prefix: String,
    /// Where its values lie in the top chart's.
    pub scope: Vec<String>,
    pub metadata: Value,
    /// Its own `values.yaml`.
    pub values: Value,
    pub package: Package,
    /// The parsed files of its `templates/`, named as helm names them.
    pub templates: Vec<Template>,
}

impl Chart {
    pub fn load(mut resolver: Resolver, folder: &Path) -> Result<Self> {
        let package = resolver.load(folder)?;
        Ok(Self { resolution: resolver.resolution, ..Self::new(folder, package) })
    }

    pub fn new(folder: &Path, package: Package) -> Self {
        let mut parts = Vec::new();
        add_part(package.field("name"), Vec::new(), package.clone(), &mut parts);
        let mut templates: Vec<Template> = parts.iter().flat_map(ChartPart::indirect_templates).collect();
        templates.extend(parts.iter().flat_map(|part| part.templates.iter().cloned()));
        let mut traits = Traits::default();
        traits.add(&templates);

        let schema_references =
            parts.iter().flat_map(|part| values_schema::references(&part.schema())).collect();
        Self {
            folder: folder.to_owned(),
            digest: package.digest(),
            package,
            parts,
            traits: Arc::new(traits),
            resolution: Resolution::default(),
            schema_references,
        }
    }

    pub fn name(&self) -> &str {
        &self.parts[0].prefix
    }

    pub fn kube_version(&self) -> &str {
        self.parts[0].metadata["kubeVersion"].text()
    }

    /// Each `version` and `appVersion`, by part and field.
    pub fn versions(&self) -> BTreeMap<(&[String], &'static str), String> {
        let of_part = |part: &'_ ChartPart| {
            ["version", "appVersion"].map(|field| (field, part.metadata[field].printed()))
        };
        let all = self
            .parts
            .iter()
            .flat_map(|part| of_part(part).map(|(field, version)| ((&part.scope[..], field), version)));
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
        Some((
            self.resolution.folders.get(part.metadata["name"].text())?.join(inside),
            part.package.text(inside)?,
        ))
    }
}

impl ChartPart {
    /// Text that only `tpl` can run: values, and files beside the templates.
    fn indirect_templates(&self) -> Vec<Template> {
        let mut templates = templates_in_values(&format!("{}/values.yaml", self.prefix), &self.values);
        templates.extend(templates_in_values(&format!("{}/Chart.yaml", self.prefix), &self.metadata));
        let terms: Vec<&Term> =
            self.templates.iter().flat_map(|template| &template.actions).flat_map(Action::terms).collect();
        let reads_files = terms.iter().any(|term| term.fields().iter().any(|field| field == "Files"));
        // A README quotes templates, and helm-docs makes it from one.
        let is_documentation = |name: &str| {
            has_extension(Path::new(name), &["md", "gotmpl"])
                && !name.contains('/')
                && !terms
                    .iter()
                    .filter_map(|term| term.text())
                    .any(|text| text == name || text.contains("*.gotmpl"))
        };
        let is_other = |name: &&String| {
            !name.starts_with("templates/")
                && !name.starts_with("charts/")
                && *name != "values.yaml"
                && !is_documentation(name)
        };
        // A library's helper may read the files of the chart that calls it.
        if reads_files
            || !templates.is_empty()
            || self.package.0.keys().any(|name| name.starts_with("charts/"))
        {
            for (name, bytes) in self.package.0.iter().filter(|(name, _)| is_other(name)) {
                let text = if bytes.contains(&0) { "".into() } else { String::from_utf8_lossy(bytes) };
                templates.extend(Template::with_nested(&format!("{}/{name}", self.prefix), &text));
            }
        }
        templates
    }

    /// Its `values.schema.json`, or null.
    pub fn schema(&self) -> Value {
        self.package
            .text("values.schema.json")
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    pub fn is_library(&self) -> bool {
        self.metadata["type"] == "library"
    }
}

/// The strings of a values tree that hold template actions.
pub fn templates_in_values(name: &str, values: &Value) -> Vec<Template> {
    let mut templates = Vec::new();
    walk(values, &mut FieldPath::default(), &mut |_, value| {
        let keys = value.entries().map(|(key, _)| key.as_str());
        for text in keys.chain(value.as_str()).filter(|text| text.contains("{{")) {
            templates.extend(Template::with_nested(name, text));
        }
        true
    });
    templates
}

fn add_part(prefix: String, scope: Vec<String>, package: Package, parts: &mut Vec<ChartPart>) {
    let files = package.0.iter().filter(|(name, _)| name.starts_with("templates/"));
    let templates = files
        .flat_map(|(name, bytes)| {
            Template::with_nested(&format!("{prefix}/{name}"), &String::from_utf8_lossy(bytes))
        })
        .collect();
    let declared = package.yaml(package.declaring_files().0).unwrap_or_default();
    let vendored = if scope.len() < limits::SUBCHART_DEPTH { package.vendored() } else { Vec::new() };
    let metadata = package.yaml("Chart.yaml").unwrap_or_default();
    let values = values::read(&package.text("values.yaml").unwrap_or_default());
    parts.push(ChartPart {
        prefix: prefix.clone(),
        scope: scope.clone(),
        metadata,
        values,
        package,
        templates,
    });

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
        for alias in aliases {
            let scope = [&scope[..], std::slice::from_ref(&alias)].concat();
            add_part(format!("{prefix}/charts/{alias}"), scope, subchart.clone(), parts);
        }
    }
}
