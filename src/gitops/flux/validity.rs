//! What Flux's own CRDs refuse, for a repository that does not have those.

use regex::regex;

use crate::gitops::deployment::Deployment;
use crate::gitops::object::Object;
use crate::manifest::Lenient;

/// The fields of each kind's `spec`, from `api/v2` of helm-controller and `api/v1` of kustomize-controller, and those of
/// the versions before.
const FIELDS: [(&str, &str); 2] = [
    (
        "HelmRelease",
        "chart chartRef commonMetadata dependsOn driftDetection healthCheckExprs install interval kubeConfig maxHistory \
         persistentClient postRenderStrategy postRenderers releaseName rollback serviceAccountName storageNamespace suspend \
         targetNamespace test timeout uninstall upgrade values valuesFrom waitStrategy",
    ),
    (
        "Kustomization",
        "buildMetadata commonMetadata components decryption deletionPolicy dependsOn force healthCheckExprs healthChecks ignore \
         ignoreMissingComponents images interval kubeConfig namePrefix nameSuffix patches patchesJson6902 patchesStrategicMerge \
         path postBuild prune retryInterval serviceAccountName sourceRef suspend targetNamespace timeout validation wait",
    ),
];

pub fn check(object: &Object, deployment: &mut Deployment) {
    let Some((kind, fields)) = FIELDS.iter().find(|(kind, _)| *kind == object.resource.kind()) else {
        return;
    };
    for (key, value) in object.spec().entries().filter(|(_, value)| !value.is_null()) {
        let is_unknown = value.text().contains("${") || object.origin.unknown.shows_in(value.text());
        let is_duration = || regex!(r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$").is_match(value.text());
        if !fields.split(' ').any(|field| field == key) {
            deployment.refuse(format!("a {kind} has no field `spec.{key}`, so Flux cannot apply it"));
        } else if ["interval", "retryInterval", "timeout"].contains(&key.as_str())
            && !is_unknown
            && !is_duration()
        {
            deployment.refuse(format!(
                "`spec.{key}` is {}, but a duration is in `h`, `m`, `s` or `ms`, so Flux cannot apply it",
                value.printed()
            ));
        }
    }
}
