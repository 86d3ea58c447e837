//! Constraints on a pod's volumes, and on its containers' mounts.

use serde_json::Value;

use super::constraint::On::{Container, Pod};
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::Lenient;

const KEYS: &str =
    "volumes[*].{configMap,secret,projected.sources[*].configMap,projected.sources[*].secret}.items[*]";
const POD_FIELDS: &str = "volumes[*].{downwardAPI,projected.sources[*].downwardAPI}.items[*]";
const TOKENS: &str = "volumes[*].projected.sources[*].serviceAccountToken";

fn volume<'a>(near: &'a Near, name: &Value) -> Option<&'a Value> {
    near.pod["volumes"].items().iter().find(|volume| volume["name"] == *name)
}

fn has_claim_template(near: &Near, name: &Value) -> bool {
    near.spec()["volumeClaimTemplates"].items().iter().any(|claim| claim["metadata"]["name"] == *name)
}

fn has_two_sources(volume: &Value, _: &Near) -> bool {
    // An image is dropped where its feature gate is off.
    volume.entries().filter(|(key, source)| *key != "image" && source.is_object()).count() > 1
}

fn projects_a_path_twice(sources: &Value, _: &Near) -> bool {
    let all = sources.items().iter().flat_map(Lenient::entries);
    repeats(all.flat_map(|(_, source)| source["items"].items()), "path")
}

pub fn table() -> Vec<Constraint> {
    [sources(), mounts()].into_iter().flatten().collect()
}

fn sources() -> Vec<Constraint> {
    let modes = format!(
        "volumes[*].{{configMap,secret,projected,downwardAPI}}.defaultMode {KEYS}.mode {POD_FIELDS}.mode"
    );
    vec![
        needs(
            Pod,
            "volumes[*] volumes[*].{configMap,csi.nodePublishSecretRef} \
             volumes[*].projected.sources[*].{configMap,secret}",
            "name",
        ),
        formatted(Pod, "volumes[*].name", DNS_LABEL),
        distinct(Pod, "volumes", "name"),
        refuse(Pod, "volumes[*]", "a volume has only one source", has_two_sources),
        needs(Pod, "volumes[*].secret", "secretName"),
        needs(Pod, "volumes[*].persistentVolumeClaim", "claimName"),
        needs(Pod, "volumes[*].ephemeral", "volumeClaimTemplate"),
        needs(Pod, &format!("volumes[*].hostPath {POD_FIELDS} {TOKENS}"), "path"),
        needs(Pod, KEYS, "key path"),
        needs(Pod, "volumes[*].nfs", "server path"),
        formatted(Pod, "volumes[*].nfs.path", ABSOLUTE_PATH),
        formatted(Pod, "volumes[*].csi.driver", DRIVER).even_if_empty(),
        formatted(Pod, "volumes[*].csi.nodePublishSecretRef.name", DNS_NAME),
        formatted(Pod, "volumes[*].hostPath.path", DIRECT_PATH),
        one_of(
            Pod,
            "volumes[*].hostPath.type",
            "DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice",
        ),
        refuse(Pod, &modes, "a file mode is at most 0777, which is 511 in decimal", |v, _| {
            outside(v, 0, 0o777)
        }),
        formatted(Pod, &format!("{KEYS}.path {POD_FIELDS}.path {TOKENS}.path"), RELATIVE_PATH),
        refuse(Pod, "volumes[*].emptyDir.sizeLimit", BAD_QUANTITY, |v, _| bad_quantity(v)).even_if_empty(),
        exactly_one(Pod, POD_FIELDS, "this", "fieldRef resourceFieldRef"),
        needs(Pod, &format!("{POD_FIELDS}.resourceFieldRef"), "containerName"),
        refuse(
            Pod,
            &format!("{POD_FIELDS}.fieldRef.fieldPath"),
            "a volume takes only the pod's name, namespace, uid, labels and annotations",
            |v, _| {
                none_of(
                    v,
                    "metadata.name metadata.namespace metadata.uid metadata.labels metadata.annotations",
                ) && !v.text().ends_with("']")
            },
        )
        .even_if_empty(),
        at_least(Pod, &format!("{TOKENS}.expirationSeconds"), 600),
        refuse(
            Pod,
            "volumes[*].projected.sources",
            "two projected files have the same path",
            projects_a_path_twice,
        ),
    ]
}

fn mounts() -> Vec<Constraint> {
    vec![
        needs(Container, "volumeMounts[*]", "name mountPath"),
        needs(Container, "volumeDevices[*]", "name devicePath"),
        refuse(Container, "{volumeMounts,volumeDevices}[*].name", "no volume has this name", |v, near| {
            v.is_string() && volume(near, v).is_none() && !has_claim_template(near, v)
        }),
        refuse(Container, "volumeDevices[*].name", "a device's volume must be a claim", |v, near| {
            volume(near, v).is_some_and(|volume| count_set(volume, "persistentVolumeClaim ephemeral") == 0)
                && !has_claim_template(near, v)
        }),
        distinct(Container, "volumeDevices", "name"),
        formatted(Container, "volumeDevices[*].devicePath", DIRECT_PATH),
        distinct(Container, "volumeMounts", "mountPath"),
        refuse(Container, "volumeMounts[*]", "subPath and subPathExpr exclude each other", |v, _| {
            count_set(v, "subPath subPathExpr") > 1
        }),
        formatted(Container, "volumeMounts[*].{subPath,subPathExpr}", RELATIVE_PATH),
        one_of(Container, "volumeMounts[*].mountPropagation", "None HostToContainer Bidirectional")
            .even_if_empty(),
        refuse(Container, "", "Bidirectional mount propagation needs a privileged container", |v, _| {
            v["securityContext"]["privileged"] != true
                && v["volumeMounts"].items().iter().any(|mount| mount["mountPropagation"] == "Bidirectional")
        }),
        one_of(Container, "volumeMounts[*].recursiveReadOnly", "Disabled Enabled IfPossible")
            .even_if_empty()
            .since(31),
        refuse(Container, "volumeMounts[*]", "recursiveReadOnly needs readOnly: true", |v, _| {
            none_of(&v["recursiveReadOnly"], "Disabled") && v["readOnly"] != true
        })
        .since(31),
    ]
}
