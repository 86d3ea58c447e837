//! Checks manifests as the API server would, without one.

use std::sync::Arc;

use anyhow::{Context, Result};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::admission;
use super::builtin::Builtin;
use super::catalog::{Catalog, Lookup, Schema};
use super::crd::{self, SchemaVerdict, Violation};
use super::locations::Locations;
use crate::checks::driver::CellRender;
use crate::checks::results::{Results, Validated};
use crate::config::ValidatorChoice;
use crate::manifest::{KubeVersion, Resource};
use crate::model::{Finding, Rule};
use crate::noise::MaskedResource;
use crate::support::{Cache, Digest, Memo, Phase};
use crate::tools::{Document, Kubeconform};

/// Schemas that the user brought.
#[derive(Default)]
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

pub struct Validator {
    choice: ValidatorChoice,
    kubeconform: Memo<(), Option<Arc<Kubeconform>>>,
    builtin: Builtin,
    admission: admission::Admission,
    catalog: Catalog,
    cache: Arc<Cache>,
}

impl Validator {
    pub fn new(choice: ValidatorChoice, cache: Arc<Cache>) -> Self {
        Self {
            choice,
            kubeconform: Memo::default(),
            builtin: Builtin::default(),
            admission: Default::default(),
            catalog: Catalog::new(Locations::new(Arc::clone(&cache))),
            cache,
        }
    }

    fn kubeconform(&self) -> Result<Option<Arc<Kubeconform>>> {
        self.kubeconform.try_get((), || {
            let found = match self.choice {
                ValidatorChoice::Builtin => None,
                ValidatorChoice::Auto => Kubeconform::find()?,
                ValidatorChoice::Kubeconform => Some(
                    Kubeconform::find()?
                        .context("kubeconform was not found; put it on PATH, or pass --validator builtin")?,
                ),
            };
            Ok(found.map(Arc::new))
        })
    }

    /// The entries for the report's `tools`.
    pub fn tools(&self) -> Result<Vec<(String, String)>> {
        Ok(match self.kubeconform()? {
            Some(kubeconform) => {
                vec![
                    ("validator".into(), "kubeconform".into()),
                    ("kubeconform".into(), kubeconform.version.clone()),
                ]
            }
            None => vec![("validator".into(), "builtin".into())],
        })
    }

    /// Validates all the renders together, so that what they share is checked once.
    pub fn validate(&self, renders: &[CellRender], schemas: &Schemas) -> Result<Vec<Results>> {
        let look_up = |one: &CellRender| {
            let rendered = one.render.all().map(|resource| &resource.source);
            let all = rendered.chain(&schemas.crds).map(Arc::as_ref);
            let crds: Vec<&Resource> = all.filter(|crd| crd.is("CustomResourceDefinition")).collect();
            one.of_interest
                .iter()
                .map(|resource| {
                    self.catalog.lookup(&resource.source, &one.cell.version, &crds, &schemas.locations)
                })
                .collect()
        };
        let lookups: Vec<Vec<Lookup>> = renders.par_iter().map(look_up).collect::<Result<_>>()?;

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
        let verdicts: IndexMap<_, _> = keys.into_iter().zip(self.verdicts(&pairs)?).collect();

        let gather = |(one, lookups): (&CellRender, &Vec<Lookup>)| {
            let mut results = Results::default();
            for (resource, lookup) in one.of_interest.iter().zip(lookups) {
                let before = results.report.findings.len();
                add_verdict(&mut results, resource, lookup, |schema| {
                    &verdicts[&(resource.source.digest, schema.digest)]
                });
                if !matches!(lookup, Lookup::Refused(_)) {
                    // What the schema says of a place need not be said twice.
                    let added =
                        results.report.findings[before..].iter().filter(|found| found.rule == Rule::Schema);
                    let said: Vec<String> = added.map(|found| found.path.clone()).collect();
                    let is_new = |found: &Finding| {
                        !said.iter().any(|path| {
                            *path == found.path
                                || path.rsplit_once('.').is_some_and(|(parent, _)| parent == found.path)
                        })
                    };
                    let refusals = self.admission.check(&resource.source, one.cell.version.minor());
                    results
                        .report
                        .findings
                        .extend(refusals.into_iter().filter(is_new).map(|found| found.about(resource)));
                }
            }
            if one.phase == Phase::Install {
                let without = lookups.iter().filter(|lookup| matches!(lookup, Lookup::Missing)).count();
                let with_schema = lookups.len() - without;
                results.validated.push(Validated { cell: one.cell.id.clone(), with_schema, without });
            }
            results
        };
        Ok(renders.par_iter().zip(&lookups).map(gather).collect())
    }

    pub fn errors(
        &self,
        resource: &Resource,
        version: &KubeVersion,
        crds: &[&Resource],
        locations: &[String],
    ) -> Result<Vec<Finding>> {
        let violations = match self.catalog.lookup(resource, version, crds, locations)? {
            Lookup::Found { schema, .. } => self.builtin.check(&schema, resource)?,
            Lookup::Refused(message) => {
                return Ok(vec![Finding::error(Rule::Schema, message).at("apiVersion")]);
            }
            Lookup::Missing => Vec::new(),
        };
        let errors = violations
            .into_iter()
            .map(|violation| Finding::error(Rule::Schema, violation.message).at(violation.path));
        Ok(errors.chain(self.admission.check(resource, version.minor())).collect())
    }

    fn verdicts(&self, pairs: &[ResourceAndSchema]) -> Result<Vec<SchemaVerdict>> {
        let kubeconform = self.kubeconform()?;
        let engine = Digest::of(["verdicts", kubeconform.as_ref().map_or("builtin", |found| &found.version)]);
        let key = Digest::of(
            pairs.iter().flat_map(|pair| [pair.resource.digest, pair.schema.digest]).chain([engine]),
        );
        if let Some(cached) =
            self.cache.get("schema verdicts", key).and_then(|entry| serde_json::from_slice(&entry).ok())
        {
            return Ok(cached);
        }
        let refusals = kubeconform
            .map(|kubeconform| {
                kubeconform.refusals(&pairs.par_iter().map(ResourceAndSchema::document).collect::<Vec<_>>())
            })
            .transpose()?;
        let judge = |(index, pair): (usize, &ResourceAndSchema)| {
            // kubeconform decides, and the built-in validator explains: so the words are the same.
            let mut violations = match refusals.as_ref().map(|refusals| &refusals[index]) {
                Some(None) => Vec::new(),
                Some(Some(_)) | None => self.builtin.check(&pair.schema, &pair.resource)?,
            };
            if let Some(message) = refusals
                .as_ref()
                .and_then(|refusals| refusals[index].clone())
                .filter(|_| violations.is_empty())
            {
                violations.push(Violation { path: String::new(), message });
            }
            let mut verdict = SchemaVerdict { violations, ..SchemaVerdict::default() };
            if let Some(structural) = pair.schema.structural() {
                let instance = pair.schema.instance(&pair.resource);
                crd::extras(structural, &instance, &Default::default(), &mut verdict);
            }
            Ok(verdict)
        };
        let verdicts: Vec<SchemaVerdict> = pairs.par_iter().enumerate().map(judge).collect::<Result<_>>()?;
        self.cache.put(key, &serde_json::to_vec(&verdicts)?);
        Ok(verdicts)
    }
}

fn add_verdict<'v>(
    results: &mut Results,
    resource: &MaskedResource,
    lookup: &Lookup,
    verdict: impl Fn(&Schema) -> &'v SchemaVerdict,
) {
    let kind = || format!("{} {}", resource.api_version(), resource.kind());
    let findings = match lookup {
        Lookup::Found { schema, deprecation } => {
            let verdict = verdict(schema);
            results.gap_about(
                "CEL rules (x-kubernetes-validations), which were not evaluated",
                verdict.has_cel_rules.then(kind),
            );
            results.gap_about(
                "patterns in CRDs that could not be read",
                verdict.has_unreadable_pattern.then(kind),
            );
            let errors = verdict
                .violations
                .iter()
                .map(|violation| Finding::error(Rule::Schema, &violation.message).at(&violation.path));
            let warnings = deprecation
                .iter()
                .map(|message| Finding::warning(Rule::DeprecatedApi, message).at("apiVersion"));
            errors.chain(warnings).collect()
        }
        Lookup::Refused(message) => vec![Finding::error(Rule::Schema, message).at("apiVersion")],
        Lookup::Missing => {
            results.gap_about("kinds with no schema", [kind()]);
            let message =
                format!("no schema for {}, so it was not validated; name its CRD with --crds", kind());
            vec![Finding::warning(Rule::MissingSchema, message)]
        }
    };
    results.add(findings.into_iter().map(|finding| finding.about(resource)), &[]);
}
