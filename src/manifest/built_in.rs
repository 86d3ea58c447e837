//! The embedded schemas of Kubernetes' built-in kinds. `tools/schema-pack.rs` makes them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::version::{BUILT_IN, KubeVersion};
use crate::support::{Digest, read_limited, suggestion};

const PACKED: &[u8] = include_bytes!("schemas.json.gz");
const REFERENCE: &str = "#/definitions/";

/// Beta APIs are off by default since 1.24; these are older.
const BETAS_ON_BY_DEFAULT: [&str; 3] =
    ["autoscaling/", "flowcontrol.apiserver.k8s.io/", "storage.k8s.io/v1beta1/CSIStorageCapacity"];

#[derive(Deserialize)]
struct Pack {
    kinds: HashMap<String, BTreeMap<String, String>>,
    /// Parsed only when a kind needs them.
    types: HashMap<String, Box<RawValue>>,
}

static PACK: LazyLock<Pack> = LazyLock::new(|| {
    let json = read_limited(GzDecoder::new(PACKED)).expect("the embedded pack is gzip");
    serde_json::from_slice(&json).expect("the embedded pack is JSON")
});

pub static DIGEST: LazyLock<Digest> = LazyLock::new(|| Digest::of([PACKED]));

/// The type of each `group/version/Kind` in a minor version, or in the nearest that we have.
pub fn kinds(minor: u64) -> &'static BTreeMap<String, String> {
    &PACK.kinds[&format!("1.{}", minor.clamp(*BUILT_IN.start(), *BUILT_IN.end()))]
}

/// What a cluster of this version serves by default, as helm's `.Capabilities.APIVersions` has it.
pub fn served_apis(version: &KubeVersion) -> BTreeSet<String> {
    fn api_version_of(kind: &str) -> &str {
        kind.rsplit_once('/').map_or("", |(api_version, _)| api_version)
    }
    let is_on = |kind: &&String| {
        let api_version = api_version_of(kind);
        !api_version.contains("alpha")
            && (!api_version.contains("beta")
                || BETAS_ON_BY_DEFAULT.iter().any(|beta| kind.starts_with(beta)))
    };
    let with_api_version = |kind: &String| [kind.clone(), api_version_of(kind).to_owned()];
    kinds(version.minor()).keys().filter(is_on).flat_map(with_api_version).collect()
}

/// Whether an API is in one of Kubernetes' own groups, so that it is the version that decides if it is served.
pub fn is_own_api(api: &str) -> bool {
    let group = api.split('/').next().unwrap_or_default();
    !group.contains('.') || kinds(*BUILT_IN.end()).keys().any(|kind| kind.split('/').next() == Some(group))
}

/// A JSON Schema for a type, with the definitions of everything in it.
pub fn schema(name: &str) -> Value {
    let mut definitions = Map::new();
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        if let Some(text) =
            PACK.types.get(name).filter(|_| !definitions.contains_key(name)).map(|raw| raw.get())
        {
            pending.extend(text.split(REFERENCE).skip(1).filter_map(|rest| rest.split('"').next()));
            definitions.insert(name.to_owned(), serde_json::from_str(text).unwrap_or_default());
        }
    }
    let mut schema = definitions.get(name).cloned().unwrap_or_default();
    schema["definitions"] = definitions.into();
    schema
}

/// The type of every object's `metadata`.
pub fn metadata_type() -> &'static str {
    let config_map = PACK.types[&kinds(*BUILT_IN.end())["v1/ConfigMap"]].get();
    config_map.split(REFERENCE).nth(1).and_then(|rest| rest.split('"').next()).unwrap_or_default()
}

/// Says which key of a path into a pod spec no Kubernetes version has. It stops at lists and maps,
/// whose keys are the user's.
pub fn unknown_pod_field(keys: &[&str]) -> Option<String> {
    let pod = schema(&kinds(*BUILT_IN.end())["v1/Pod"]);
    let mut node = &pod["properties"]["spec"];
    for key in keys {
        let fields = pod.pointer(node["$ref"].as_str()?.strip_prefix('#')?)?["properties"].as_object()?;
        let Some(field) = fields.get(*key) else {
            let hint = suggestion(key, fields.keys().map(String::as_str));
            return Some(format!("a pod spec has no `{key}` there{hint}"));
        };
        node = field;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_serves_its_own_apis() {
        let serves = |minor, api: &str| served_apis(&KubeVersion::of_minor(minor)).contains(api);
        assert!(
            BUILT_IN
                .clone()
                .all(|minor| serves(minor, "policy/v1/PodDisruptionBudget")
                    && !serves(minor, "policy/v1beta1"))
        );
        assert!(serves(25, "autoscaling/v2beta2") && !serves(26, "autoscaling/v2beta2"));
        let policy = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy";
        assert!(
            !serves(29, policy) && serves(30, policy) && !serves(29, "admissionregistration.k8s.io/v1beta1")
        );
        assert!(metadata_type().starts_with("ObjectMeta."));
    }
}
