//! The Applications that an ApplicationSet makes with the generators that need no cluster.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::FINALIZER;
use super::generators::Generator;
use super::placeholders::{Style, missing_key};
use crate::gitops::mentioned;
use crate::gitops::object::{Object, Origin};
use crate::gitops::side::Side;
use crate::manifest::{FieldPath, Lenient, Resource, each_node, is_set, values, yaml};
use crate::sources::{FileSet, Treatment};
use crate::support::{absolute, slashed};

/// The fields of a source that say which files are rendered.
const PLACES: [&str; 5] = ["/repoURL", "/targetRevision", "/chart", "/path", "/helm/valueFiles"];

/// The Applications, and why any generator gave none.
pub fn applications(set: &Object, side: &Side) -> (Vec<Object>, Option<anyhow::Error>) {
    let mut generator = Generator::new(set, side);
    let mut bodies = Vec::new();
    let mut problem = None;
    for settings in set.spec()["generators"].items() {
        let mut template = set.spec()["template"].clone();
        for own in settings.entries().map(|(_, own)| &own["template"]).filter(|own| own.is_object()) {
            values::overlay(&mut template, &without_empty_fields(own));
        }
        let made = generator.parameters(settings).and_then(|all| {
            all.iter().map(|one| application(&generator, &template, one)).collect::<Result<Vec<_>>>()
        });
        match made {
            Ok(made) => bodies.extend(made),
            Err(error) => problem = problem.or(Some(error)),
        }
    }
    let mut names = HashSet::new();
    let mut all = bodies.iter().map(|body| body["metadata"]["name"].text());
    if let Some(name) = all.find(|name| !names.insert(*name) && !generator.unknown.shows_in(name)) {
        problem = problem.or(Some(anyhow!("it makes two Applications named {name}")));
    }
    let mut origin = Origin {
        outlasts_its_set: set.origin.is_never_pruned
            || set.origin.by.gives(&set.resource, Treatment::NotPruned),
        namespace: set.namespace().to_owned(),
        unknown: generator.unknown,
        is_never_pruned: matches!(
            set.spec()["syncPolicy"]["applicationsSync"].text(),
            "create-only" | "create-update"
        ),
        ..Origin::clone(&set.origin)
    };
    origin.above.push(set.id());
    origin.inputs.push(Arc::new(generator.read));
    let resources = bodies.into_iter().map(|body| Arc::new(Resource::new(body, &set.resource.template)));
    (Object::all(resources, origin), problem)
}

/// A generator's template without its empty fields, which the set's own template fills in.
fn without_empty_fields(template: &Value) -> Value {
    let set = template.entries().map(|(key, field)| {
        (key, if field.is_object() { without_empty_fields(field) } else { field.clone() })
    });
    set.filter(|(_, field)| is_set(field)).collect()
}

/// What may decide the Applications of a set that could not be run.
pub fn inputs(set: &Object, side: &Side) -> Vec<String> {
    let mut paths = Vec::new();
    each_node(set.spec(), |path, value| {
        paths.extend(value.as_str().filter(|_| ["path", "valueFiles"].contains(&path.last_key())));
    });
    let mut files = FileSet::new();
    let mut add = |path: &str| files.extend(mentioned::at(side, &side.root, path));
    for path in &paths {
        add(path.strip_prefix('$').and_then(|rest| rest.split_once('/')).map_or(*path, |(_, rest)| rest));
        // A values file is named from the chart's folder.
        for folder in paths.iter().filter(|_| path.contains("..")) {
            add(&slashed(&absolute(&Path::new("/").join(folder).join(path))));
        }
    }
    let written = ["generators", "template", "templatePatch"].map(|key| set.spec()[key].to_string());
    written.into_iter().chain([mentioned::digest(files)]).collect()
}

fn application(generator: &Generator, template: &Value, parameters: &Value) -> Result<Value> {
    let Generator { set, style, unknown, .. } = generator;
    let mut body = json!({"apiVersion": set.resource.api_version(), "kind": "Application"});
    let template = json!({"metadata": template["metadata"], "spec": template["spec"]});
    if set.spec()["goTemplateOptions"].items().contains(&"missingkey=error".into())
        && let Some(key) = missing_key(&template, parameters).filter(|_| *style == Style::Go)
    {
        bail!("it has `missingkey=error`, and one set of its parameters lacks `{key}`");
    }
    values::overlay(&mut body, &style.fill(&template, parameters)?);
    if let Some(patch) = set.spec()["templatePatch"].as_str() {
        let patch = yaml::parse_one(&style.fill_text(patch, parameters)?)
            .context("its `templatePatch` is not YAML")?;
        if patch.is_object() {
            values::overlay(&mut body, &patch);
        }
    }
    if set.spec()["syncPolicy"]["preserveResourcesOnDeletion"] != true
        && !is_set(&body["metadata"]["finalizers"])
    {
        FieldPath::of(["metadata", "finalizers"]).insert(&mut body, json!([FINALIZER]));
    }
    let sources = body["spec"]["sources"].items().iter().chain([&body["spec"]["source"]]);
    let places = String::from_iter(
        sources.flat_map(|source| PLACES.map(|place| json!(source.pointer(place)).to_string())),
    );
    ensure!(
        !unknown.shows_in(&places) || set.origin.unknown.shows_in(&places),
        "which files it renders depends on its `clusters` generator, which needs the cluster"
    );
    Ok(body)
}
