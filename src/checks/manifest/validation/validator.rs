//! Checks manifests as the API server would, without one.

use std::sync::Arc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::admission::Admission;
use super::builtin::Builtin;
use super::catalog::{Catalog, Lookup, Schema};
use super::locations::Locations;
use super::verdict::{SchemaVerdict, Violation, add_crd_rules};
use crate::checks::driver::CellRender;
use crate::config::ValidatorChoice;
use crate::findings::{Results, Validated};
use crate::manifest::{FieldPath, KubeVersion, Resource};
use crate::model::{Finding, Rule};
use crate::noise::MaskedResource;
use crate::support::{Cache, Digest, Memo, Phase, cache};
use crate::tools::{Document, Kubeconform};

/// Schemas that the user brought.
#[derive(Clone, Default)]
pub struct Schemas {
    pub crds: Vec<Arc<Resource>>,
    pub locations: Vec<String>,
}

/// One distinct resource against one distinct schema.
struct ResourceAndSchema {
    resource: Arc<Resource>,
    schema: Arc<Schema>,
}

impl ResourceAndSchema {
    fn document(&self) -> Document<'_> {
        let Self { resource, schema } = self;
        let body = schema.instance(resource);
        Document { resource, body, schema: schema.json(), schema_digest: schema.digest }
    }
}

/// By the digests of the resource and the schema.
type Verdicts = IndexMap<(Digest, Digest), SchemaVerdict>;

pub struct Validator {
    choice: ValidatorChoice,
    kubeconform: Memo<(), Option<Arc<Kubeconform>>>,
    builtin: Builtin,
    admission: Admission,
    catalog: Catalog,
    cache: Arc<Cache>,
}

impl Validator {
    pub fn new(choice: ValidatorChoice, cache: Arc<Cache>) -> Self {
        Self {
            choice,
            kubeconform: Memo::default(),
            builtin: Builtin::default(),
            admission: Admission::default(),
            catalog: Catalog::new(Locations::new(Arc::clone(&cache))),
            cache,
        }
    }

    fn kubeconform(&self) -> Result<Option<Arc<Kubeconform>>> {
        self.kubeconform.try_get((), || {
            let found = if self.choice == ValidatorChoice::Builtin { None } else { Kubeconform::find()? };
            ensure!(
                found.is_some() || self.choice != ValidatorChoice::Kubeconform,
                "kubeconform was not found; put it on PATH, or pass --validator builtin"
            );
            Ok(found.map(Arc::new))
        })
    }

    /// The entries for the report's `tools`.
    pub fn tools(&self) -> Result<Vec<(String, String)>> {
        let version = self.kubeconform()?.map(|found| ("kubeconform".into(), found.version.clone()));
        let name = if version.is_some() { "kubeconform" } else { "builtin" };
        Ok([("validator".into(), name.into())].into_iter().chain(version).collect())
    }

    /// Validates all the renders together, so that what they share is checked once.
    pub fn validate(&self, renders: &[CellRender], schemas: &Schemas) -> Result<Vec<Results>> {
        let lookups: Vec<Vec<Lookup>> =
            renders.par_iter().map(|one| self.look_up(one, schemas)).collect::<Result<_>>()?;

        let mut pairs = IndexMap::new();
        for (resource, lookup) in
            renders.iter().zip(&lookups).flat_map(|(one, lookups)| one.of_interest.iter().zip(lookups))
        {
            if let Lookup::Found { schema, .. } = lookup {
                let pair = || ResourceAndSchema {
                    resource: Arc::clone(&resource.source),
                    schema: Arc::clone(schema),
                };
                pairs.entry((resource.source.digest, schema.digest)).or_insert_with(pair);
            }
        }
        let (keys, pairs): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let verdicts: Verdicts = keys.into_iter().zip(self.verdicts(&pairs)?).collect();
        let looked_up = renders.par_iter().zip(&lookups);
        Ok(looked_up.map(|(one, lookups)| self.results(one, lookups, &verdicts)).collect())
    }

    /// The schema of each resource of interest.
    fn look_up(&self, one: &CellRender, schemas: &Schemas) -> Result<Vec<Lookup>> {
        let rendered = one.render.all().map(|resource| &resource.source);
        let all = rendered.chain(&schemas.crds).map(Arc::as_ref);
        let crds: Vec<&Resource> = all.filter(|crd| crd.is("CustomResourceDefinition")).collect();
        let (version, sources) = (&one.cell.version, one.of_interest.iter().map(|resource| &resource.source));
        sources.map(|source| self.catalog.lookup(source, version, &crds, &schemas.locations)).collect()
    }

    fn results(&self, one: &CellRender, lookups: &[Lookup], verdicts: &Verdicts) -> Results {
        let mut results = Results::default();
        for (resource, lookup) in one.of_interest.iter().zip(lookups) {
            let mut findings = schema_findings(resource, lookup, verdicts, &mut results);
            if !matches!(lookup, Lookup::Refused(_)) {
                let mut refusals = self.admission.check(&resource.source, one.cell.version.minor());
                refusals.retain(|refusal| !has_schema_error_at(&findings, &refusal.path));
                findings.extend(refusals);
            }
            results.add(findings.into_iter().map(|finding| finding.about(resource)), &[]);
        }
        if one.phase == Phase::Install {
            let without = lookups.iter().filter(|lookup| matches!(lookup, Lookup::Missing)).count();
            let with_schema = lookups.len() - without;
            results.validated.push(Validated { cell: one.cell.id.clone(), with_schema, without });
        }
        results
    }

    /// The errors in one resource, by the built-in validator.
    pub fn errors(
        &self,
        resource: &Resource,
        version: &KubeVersion,
        crds: &[&Resource],
        locations: &[String],
    ) -> Result<Vec<Finding>> {
        let violations = match self.catalog.lookup(resource, version, crds, locations)? {
            Lookup::Found { schema, .. } => {
                with_crd_rules(self.builtin.check(&schema, resource)?, &schema, resource).violations
            }
            Lookup::Refused(message) => {
                return Ok(vec![Finding::quoting(Rule::Schema, message).at("apiVersion")]);
            }
            Lookup::Missing => Vec::new(),
        };
        let errors = violations.iter().map(Violation::finding);
        Ok(errors.chain(self.admission.check(resource, version.minor())).collect())
    }

    fn verdicts(&self, pairs: &[ResourceAndSchema]) -> Result<Vec<SchemaVerdict>> {
        let kubeconform = self.kubeconform()?;
        let name = kubeconform.as_ref().map_or("builtin", |found| &found.version);
        let engine = Digest::of(["verdicts", name, &cache::build()]);
        let key = Digest::of(
            pairs.iter().flat_map(|pair| [pair.resource.digest, pair.schema.digest]).chain([engine]),
        );
        if let Some(cached) = self.cache.get_json("schema verdicts", key) {
            return Ok(cached);
        }
        let documents = || pairs.par_iter().map(ResourceAndSchema::document).collect::<Vec<_>>();
        let refusals = kubeconform.map(|kubeconform| kubeconform.refusals(&documents())).transpose()?;
        let judge = |(index, pair): (usize, &ResourceAndSchema)| {
            // kubeconform decides, and the built-in validator explains: so the words are the same.
            let refusal = refusals.as_ref().map(|refusals| &refusals[index]);
            let mut violations = match refusal {
                Some(None) => Vec::new(),
                _ => self.builtin.check(&pair.schema, &pair.resource)?,
            };
            if let Some(Some(message)) = refusal
                && violations.is_empty()
            {
                violations.push(Violation { path: String::new(), message: message.clone() });
            }
            Ok(with_crd_rules(violations, &pair.schema, &pair.resource))
        };
        let verdicts: Vec<SchemaVerdict> = pairs.par_iter().enumerate().map(judge).collect::<Result<_>>()?;
        self.cache.put_json(key, &verdicts);
        Ok(verdicts)
    }
}

fn with_crd_rules(violations: Vec<Violation>, schema: &Schema, resource: &Resource) -> SchemaVerdict {
    let mut verdict = SchemaVerdict { violations, ..SchemaVerdict::default() };
    if let Some(structural) = schema.structural() {
        add_crd_rules(structural, &schema.instance(resource), &FieldPath::default(), &mut verdict);
    }
    verdict
}

/// Whether the schema already finds fault with the place or one of its fields, which need not be said twice.
fn has_schema_error_at(findings: &[Finding], place: &str) -> bool {
    findings.iter().filter(|found| found.rule == Rule::Schema).any(|found| {
        found.path == place || found.path.rsplit_once('.').is_some_and(|(parent, _)| parent == place)
    })
}

/// What could not be checked is recorded in `results`.
fn schema_findings(
    resource: &MaskedResource,
    lookup: &Lookup,
    verdicts: &Verdicts,
    results: &mut Results,
) -> Vec<Finding> {
    let kind = || format!("{} {}", resource.api_version(), resource.kind());
    match lookup {
        Lookup::Found { schema, deprecation } => {
            let verdict = &verdicts[&(resource.source.digest, schema.digest)];
            results.gap_about(
                "CEL rules (x-kubernetes-validations), which were not evaluated",
                verdict.has_cel_rules.then(kind),
            );
            results.gap_about(
                "patterns in CRDs that could not be read",
                verdict.has_unreadable_pattern.then(kind),
            );
            let errors = verdict.violations.iter().map(Violation::finding);
            let warnings =
                deprecation.iter().map(|message| Finding::new(Rule::DeprecatedApi, message).at("apiVersion"));
            errors.chain(warnings).collect()
        }
        Lookup::Refused(message) => vec![Finding::quoting(Rule::Schema, message).at("apiVersion")],
        Lookup::Missing => {
            results.gap_about("kinds with no schema", [kind()]);
            vec![Finding::missing_schemas(vec![kind()]).because(kind())]
        }
    }
}
