//! What differs between releases of helm.

use crate::support::parse_version;

/// The group versions that every helm from 3.14 on tells charts the cluster has, as `group: versions`.
/// One marked `<4.2` is claimed only before helm 4.2, and one marked `>4.2` only from it on.
const CLAIMED: &str = ": v1; admissionregistration.k8s.io: v1 v1alpha1 v1beta1; internal.apiserver.k8s.io: v1alpha1; \
    apps: v1 v1beta1 v1beta2; authentication.k8s.io: v1 v1alpha1 v1beta1; authorization.k8s.io: v1 v1beta1; \
    autoscaling: v1 v2 v2beta1<4.2 v2beta2<4.2; batch: v1 v1beta1; certificates.k8s.io: v1 v1beta1 v1alpha1; \
    coordination.k8s.io: v1alpha2 v1beta1 v1; discovery.k8s.io: v1 v1beta1; events.k8s.io: v1 v1beta1; \
    extensions: v1beta1; flowcontrol.apiserver.k8s.io: v1 v1beta1 v1beta2 v1beta3; networking.k8s.io: v1 v1beta1; \
    node.k8s.io: v1 v1alpha1 v1beta1; policy: v1 v1beta1; rbac.authorization.k8s.io: v1 v1beta1 v1alpha1; \
    resource.k8s.io: v1 v1beta2 v1beta1 v1alpha3; scheduling.k8s.io: v1alpha1<4.2 v1alpha2>4.2 v1beta1 v1; \
    storage.k8s.io: v1beta1 v1 v1alpha1; storagemigration.k8s.io: v1alpha1<4.2 v1beta1>4.2; \
    apiextensions.k8s.io: v1beta1 v1";

pub struct Dialect {
    /// The fields of `.Capabilities.HelmVersion`.
    pub build: Vec<(&'static str, String)>,
    number: (u64, u64, u64),
    /// The APIs that it claims whatever the cluster, in its order.
    pub claimed_apis: Vec<String>,
}

impl Dialect {
    /// `printed` is what `helm version --short` says.
    pub fn new(printed: &str) -> Self {
        let version = parse_version(printed).unwrap_or(semver::Version::new(4, 0, 0));
        let unknown = ["GitCommit", "GitTreeState", "GoVersion"].map(|field| (field, String::new()));
        let plain = printed.rsplit_once("+g").map_or(printed, |(plain, _commit)| plain);
        let build = [("Version", plain.to_owned())].into_iter().chain(unknown).collect();
        let number = (version.major, version.minor, version.patch);
        let mut claimed_apis = Vec::new();
        for (group, versions) in CLAIMED.split("; ").filter_map(|row| row.split_once(": ")) {
            let own = versions
                .split(' ')
                .map(|one| one.trim_end_matches(if number < (4, 2, 0) { "<4.2" } else { ">4.2" }));
            let own = own.filter(|one| !one.contains('.')).map(|one| format!("{group}/{one}"));
            claimed_apis.extend(own.map(|api| api.trim_start_matches('/').to_owned()));
        }
        Self { build, number, claimed_apis }
    }

    pub fn is_at_least(&self, (major, minor): (u64, u64)) -> bool {
        self.number >= (major, minor, 0)
    }

    pub fn is_four(&self) -> bool {
        self.is_at_least((4, 0))
    }

    /// Whether it has what came with these releases of helm 3 and of helm 4.
    fn has(&self, three: (u64, u64), four: (u64, u64)) -> bool {
        let (_, minor, patch) = self.number;
        (minor, patch) >= if self.is_four() { four } else { three }
    }

    /// Whether a null in the chart's own values is as good as no key.
    pub fn drops_default_nulls(&self) -> bool {
        self.is_at_least((4, 2))
    }

    /// Whether a user's null inside a map is dropped, even where it has no default to remove.
    pub fn drops_nulls_without_default(&self) -> bool {
        self.has((19, 5), (0, 0)) && !self.keeps_null_over_null()
    }

    /// Whether a user's null stays where the default is null too.
    pub fn keeps_null_over_null(&self) -> bool {
        self.has((20, 1), (1, 3))
    }

    /// Whether `--kube-version` loses a vendor's suffix.
    pub fn drops_version_suffix(&self) -> bool {
        self.is_at_least((3, 19)) && !self.is_at_least((4, 1))
    }
}
