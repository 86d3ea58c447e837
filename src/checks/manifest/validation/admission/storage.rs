//! Constraints on claims, persistent volumes, storage classes and drivers.

use super::constraint::On::{Claim, Kind};
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::Lenient;

const VOLUME: On = Kind("PersistentVolume");
const CLASS: On = Kind("StorageClass");
/// The maps in a persistent volume's spec that are not its source.
const NOT_SOURCES: [&str; 3] = ["capacity", "claimRef", "nodeAffinity"];

pub fn table() -> Vec<Constraint> {
    let mut table = vec![
        refuse(Claim, "", "a claim needs accessModes and a storage request", |v, _| {
            v["spec"]["accessModes"].is_null() || v["spec"]["resources"]["requests"]["storage"].is_null()
        }),
        refuse(Claim, "spec.resources.limits.*", BAD_QUANTITY, |v, _| unreadable_quantity(v)),
        label_selector(Claim, "spec.selector"),
        refuse(
            VOLUME,
            "",
            "a volume needs accessModes, a storage capacity and exactly one source",
            |_, near| {
                let spec = near.spec();
                let sources = spec
                    .entries()
                    .filter(|(key, value)| value.is_object() && !NOT_SOURCES.contains(&key.as_str()));
                spec["accessModes"].is_null() || spec["capacity"]["storage"].is_null() || sources.count() != 1
            },
        ),
        refuse(VOLUME, "spec.local", "a local volume needs nodeAffinity.required", |_, near| {
            near.spec()["nodeAffinity"]["required"].is_null()
        }),
        one_of(VOLUME, "spec.persistentVolumeReclaimPolicy", "Retain Delete Recycle"),
        needs(VOLUME, "spec.csi", "driver volumeHandle"),
        needs(VOLUME, "spec.{hostPath,local,nfs}", "path"),
        formatted(VOLUME, "spec.{hostPath,local}.path", DIRECT_PATH),
        formatted(VOLUME, "spec.csi.driver", DRIVER),
        refuse(CLASS, "", "a provisioner's name is like a label's key", |v, _| {
            !is_label_key(&v["provisioner"].text().to_lowercase())
        }),
        one_of(CLASS, "reclaimPolicy", "Retain Delete"),
        one_of(CLASS, "volumeBindingMode", "Immediate WaitForFirstConsumer").even_if_empty(),
        needs(CLASS, "allowedTopologies[*].matchLabelExpressions[*]", "key values"),
        formatted(CLASS, "allowedTopologies[*].matchLabelExpressions[*].key", LABEL_KEY),
        one_of(Kind("CSIDriver"), "spec.fsGroupPolicy", "File None ReadWriteOnceWithFSType").even_if_empty(),
        one_of(Kind("CSIDriver"), "spec.volumeLifecycleModes[*]", "Persistent Ephemeral"),
    ];
    for (on, size) in [(Claim, "spec.resources.requests.storage"), (VOLUME, "spec.capacity.storage")] {
        table.extend([
            one_of(on, "spec.accessModes[*]", "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod"),
            one_of(on, "spec.volumeMode", "Filesystem Block").even_if_empty(),
            formatted(on, "spec.storageClassName", DNS_NAME_OR_EMPTY),
            refuse(on, size, "storage must be a quantity above zero, such as 10Gi", |v, _| {
                bad_or_zero_quantity(v)
            }),
        ]);
    }
    table
}
