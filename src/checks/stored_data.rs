//! Which resources hold data, and what is lost when one is deleted.

use crate::manifest::Resource;

/// The kinds that hold data, with what is lost along with each.
const HOLDERS: [(&str, &str); 3] = [
    ("PersistentVolumeClaim", "the data on its volume"),
    ("Namespace", "everything in it"),
    ("CustomResourceDefinition", "every object of its kind"),
];

/// Custom resources, by group and kind, whose operator deletes their data along with them unless it is told otherwise.
const OWNERS_OF_DATA: [(&str, &str); 11] = [
    ("postgresql.cnpg.io", "Cluster"),
    ("acid.zalan.do", "postgresql"),
    ("postgres-operator.crunchydata.com", "PostgresCluster"),
    ("elasticsearch.k8s.elastic.co", "Elasticsearch"),
    ("rabbitmq.com", "RabbitmqCluster"),
    ("clickhouse.altinity.com", "ClickHouseInstallation"),
    ("longhorn.io", "Volume"),
    ("ceph.rook.io", "CephBlockPool"),
    ("ceph.rook.io", "CephFilesystem"),
    ("ceph.rook.io", "CephObjectStore"),
    ("objectbucket.io", "ObjectBucketClaim"),
];

/// What is lost along with the resource, if it holds data.
pub fn held_by(resource: &Resource) -> Option<&'static str> {
    let is_owner = OWNERS_OF_DATA.contains(&(resource.group(), resource.kind()))
        && resource.body["spec"]["volumeClaimDeletePolicy"] != "DeleteOnScaledownOnly"
        && ["preserveFilesystemOnDelete", "preservePoolsOnDelete"]
            .iter()
            .all(|key| resource.body["spec"][key] != true);
    let built_in = HOLDERS.iter().find(|(kind, _)| resource.is(kind)).map(|(_, contents)| *contents);
    built_in.or(is_owner.then_some("the data that its operator keeps for it"))
}

/// The same, or the claims of a StatefulSet that deletes them when it goes.
pub fn lost_with(resource: &Resource) -> Option<&'static str> {
    held_by(resource).or(deletes_claims(resource, "whenDeleted").then_some("its claims"))
}

/// Whether a StatefulSet's retention policy deletes its claims. `when` is `whenScaled` or `whenDeleted`.
pub fn deletes_claims(set: &Resource, when: &str) -> bool {
    set.body["spec"]["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
}
