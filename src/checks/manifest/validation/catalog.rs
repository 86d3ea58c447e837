//! Finds the schema of a resource: built in, from a CRD, or at a location that the user named.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde_json::Value;

use super::locations::{Locations, is_url};
use super::{crd, lifecycle};
use crate::manifest::{KubeVersion, Lenient, Resource, built_in, definitions};
use crate::support::{Digest, Memo};

pub struct Schema {
    /// Equal for schemas that are the same, as those of neighbouring versions often are.
    pub digest: Digest,
    origin: Origin,
    json: OnceLock<Value>,
}

enum Origin {
    BuiltIn(&'static str),
    /// One entry of a CRD's `versions`.
    Definition(Value),
    Location(Value),
}

impl Schema {
    pub fn json(&self) -> &Value {
        match &self.origin {
            Origin::Location(json) => json,
            Origin::BuiltIn(name) => self.json.get_or_init(|| built_in::schema(name)),
            Origin::Definition(version) => {
                self.json.get_or_init(|| crd::json_schema(&version["schema"]["openAPIV3Schema"]))
            }
        }
    }

    pub fn structural(&self) -> Option<&Value> {
        let Origin::Definition(version) = &self.origin else { return None };
        Some(&version["schema"]["openAPIV3Schema"])
    }

    /// The resource as the API server would have it when it validates.
    pub fn instance<'a>(&self, resource: &'a Resource) -> Cow<'a, Value> {
        let Origin::Definition(version) = &self.origin else { return Cow::Borrowed(&resource.body) };
        let mut body = resource.body.clone();
        if version["subresources"]["status"].is_object()
            && let Some(fields) = body.as_object_mut()
        {
            fields.remove("status");
        }
        definitions::apply_defaults(&version["schema"]["openAPIV3Schema"], &mut body);
        Cow::Owned(body)
    }
}

pub enum Lookup {
    Found {
        schema: Arc<Schema>,
        deprecation: Option<String>,
    },
    /// The server would not know the kind, for this reason.
    Refused(String),
    Missing,
}

pub struct Catalog {
    locations: Locations,
    schemas: Memo<Digest, Arc<Schema>>,
    located: Memo<String, Option<Arc<Schema>>>,
}

impl Catalog {
    pub fn new(locations: Locations) -> Self {
        Self { locations, schemas: Memo::default(), located: Memo::default() }
    }

    fn schema(&self, digest: Digest, origin: impl FnOnce() -> Origin) -> Arc<Schema> {
        self.schemas.get(digest, || Arc::new(Schema { digest, origin: origin(), json: OnceLock::new() }))
    }

    /// Of several CRDs for one kind, the first counts.
    pub fn lookup(
        &self,
        resource: &Resource,
        version: &KubeVersion,
        crds: &[&Resource],
        locations: &[String],
    ) -> Result<Lookup> {
        let (api_version, kind) = (resource.api_version(), resource.kind());
        let is_name = |text: &str| {
            !text.is_empty()
                && !text.contains("..")
                && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
        };
        if !is_name(kind) || !api_version.splitn(2, '/').all(is_name) {
            let field = if is_name(kind) { "apiVersion" } else { "kind" };
            let problem = if resource.body[field].is_null() { "has no" } else { "has no valid" };
            return Ok(Lookup::Refused(format!("the document {problem} `{field}`")));
        }
        if resource.is_built_in() && version.has_schemas() {
            return Ok(match built_in::kinds(version.minor()).get(&format!("{api_version}/{kind}")) {
                Some(name) => Lookup::Found {
                    schema: self.schema(Digest::of([built_in::DIGEST.as_ref(), name.as_bytes()]), || {
                        Origin::BuiltIn(name)
                    }),
                    deprecation: lifecycle::deprecation(api_version, kind),
                },
                None => Lookup::Refused(lifecycle::not_served(api_version, kind, version.minor())),
            });
        }
        let defines = |crd: &&&Resource| definitions::defines(crd, resource);
        if let Some(found) = crds.iter().find(defines).and_then(|crd| self.defined(crd, resource)) {
            return Ok(found);
        }
        if let Some(schema) = self.locate(resource, version, locations)? {
            return Ok(Lookup::Found { schema, deprecation: None });
        }
        Ok(if resource.is_built_in() {
            Lookup::Refused(format!("no schema location has {api_version} {kind} for this version"))
        } else {
            Lookup::Missing
        })
    }

    /// The schema at the first location that has one.
    fn locate(
        &self,
        resource: &Resource,
        version: &KubeVersion,
        locations: &[String],
    ) -> Result<Option<Arc<Schema>>> {
        let addresses = locations.iter().map(|location| Locations::addresses(location, resource, version));
        let mut first_error = None;
        for address in addresses.collect::<Result<Vec<_>>>()?.concat() {
            let load = || -> Result<_> {
                let json = self.locations.schema(&address)?;
                Ok(json.map(|json| self.schema(Digest::of([json.to_string()]), || Origin::Location(json))))
            };
            match self.located.try_get(address.clone(), load) {
                Ok(Some(schema)) => return Ok(Some(schema)),
                Ok(None) => {}
                // A later location may have it.
                Err(error) if is_url(&address) => first_error = first_error.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        first_error.map_or(Ok(None), Err)
    }

    /// `None` for a CRD that has no schema.
    fn defined(&self, crd: &Resource, resource: &Resource) -> Option<Lookup> {
        let name = resource.api_version().rsplit('/').next().unwrap_or_default();
        let versions = crd.body["spec"]["versions"].as_array()?;
        let served = || versions.iter().filter(|version| version["served"] == true);
        let Some(version) = served().find(|version| version["name"] == name) else {
            let names: Vec<&str> = served().map(|version| version["name"].text()).collect();
            let (crd, served) = (crd.name(), names.join(", "));
            return Some(Lookup::Refused(format!(
                "version {name} is not served by the CRD {crd}, which serves: {served}"
            )));
        };
        version["schema"]["openAPIV3Schema"].is_object().then(|| Lookup::Found {
            schema: self.schema(
                Digest::of([crd.digest.as_ref(), name.as_bytes(), built_in::DIGEST.as_ref()]),
                || Origin::Definition(version.clone()),
            ),
            deprecation: (version["deprecated"] == true)
                .then(|| format!("the CRD {} marks version {name} as deprecated", crd.name())),
        })
    }
}
