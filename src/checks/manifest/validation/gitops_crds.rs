//! The outline of Flux's and Argo CD's own CRDs, for a repository that does not have those.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::manifest::Resource;

/// Each place below `spec` with all its fields, from the CRDs of helm-controller, kustomize-controller and
/// Argo CD, with their older API versions.
///
/// - `crds:Skip|Create` takes one of those words, and `:text`, `:texts` and `:duration` give a type.
/// - A field with no type and no place of its own may hold anything.
/// - A place that ends in `*` is any item of a list, and `...` allows other fields.
type Places = &'static [(&'static str, &'static str)];

const HELM_RELEASE: Places = &[
    (
        "",
        "chart chartRef commonMetadata dependsOn driftDetection healthCheckExprs install interval:duration kubeConfig \
         maxHistory persistentClient postRenderStrategy postRenderers releaseName rollback serviceAccountName \
         storageNamespace suspend targetNamespace test timeout:duration uninstall upgrade values valuesFrom waitStrategy",
    ),
    ("chart", "metadata spec"),
    (
        "chart.spec",
        "chart ignoreMissingValuesFiles interval:duration reconcileStrategy:ChartVersion|Revision sourceRef valuesFile \
         valuesFiles verify version:text",
    ),
    (
        "install",
        "crds:Skip|Create|CreateReplace createNamespace disableHooks disableOpenAPIValidation disableSchemaValidation \
         disableTakeOwnership disableWait disableWaitForJobs remediation replace serverSideApply skipCRDs strategy timeout:duration",
    ),
    (
        "upgrade",
        "chartNameChangeStrategy cleanupOnFail crds:Skip|Create|CreateReplace disableHooks disableOpenAPIValidation \
         disableSchemaValidation disableTakeOwnership disableWait disableWaitForJobs force preserveValues remediation \
         serverSideApply strategy timeout:duration",
    ),
    ("install.remediation", "ignoreTestFailures remediateLastFailure retries"),
    ("upgrade.remediation", "ignoreTestFailures remediateLastFailure retries strategy:rollback|uninstall"),
    ("valuesFrom*", "kind:Secret|ConfigMap literal name optional targetPath valuesKey"),
    ("dependsOn*", "name namespace readyExpr"),
];

const KUSTOMIZATION: Places = &[
    (
        "",
        "buildMetadata commonMetadata components decryption deletionPolicy:MirrorPrune|Delete|WaitForTermination|Orphan \
         dependsOn force healthCheckExprs healthChecks ignore ignoreMissingComponents images interval:duration kubeConfig \
         namePrefix nameSuffix patches patchesJson6902 patchesStrategicMerge path postBuild prune retryInterval:duration \
         serviceAccountName sourceRef suspend targetNamespace timeout:duration validation wait",
    ),
    ("sourceRef", "apiVersion kind name namespace"),
    ("postBuild", "substitute:texts substituteFrom substituteStrategy"),
    ("postBuild.substituteFrom*", "kind:Secret|ConfigMap name optional"),
    ("dependsOn*", "name namespace readyExpr"),
];

const SOURCE: Places = &[("", "interval:duration timeout:duration ...")];

const ARGO_SOURCE: &str = "chart directory helm kustomize name path plugin ref repoURL targetRevision:text";
const ARGO_HELM: &str = "apiVersions fileParameters ignoreMissingValueFiles kubeVersion namespace parameters passCredentials \
    releaseName skipCrds skipSchemaValidation skipTests valueFiles values:text valuesObject version";

const APPLICATION: Places = &[
    (
        "",
        "destination ignoreDifferences info project revisionHistoryLimit source sourceHydrator sources syncPolicy",
    ),
    ("destination", "name namespace server"),
    ("source", ARGO_SOURCE),
    ("source.helm", ARGO_HELM),
    ("sources*", ARGO_SOURCE),
    ("sources*.helm", ARGO_HELM),
    ("syncPolicy", "automated managedNamespaceMetadata retry syncOptions"),
    ("syncPolicy.automated", "allowEmpty enabled prune selfHeal"),
];

const APPLICATION_SET: Places = &[(
    "",
    "applyNestedSelectors generators goTemplate goTemplateOptions ignoreApplicationDifferences preservedFields strategy \
     syncPolicy template templatePatch",
)];

/// The group, the kinds and the versions.
const KINDS: [(&str, &str, &str, Places); 5] = [
    ("helm.toolkit.fluxcd.io", "HelmRelease", "v2 v2beta2 v2beta1", HELM_RELEASE),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", "v1 v1beta2 v1beta1", KUSTOMIZATION),
    (
        "source.toolkit.fluxcd.io",
        "GitRepository OCIRepository HelmRepository HelmChart Bucket",
        "v1 v1beta2 v1beta1",
        SOURCE,
    ),
    ("argoproj.io", "Application", "v1alpha1", APPLICATION),
    ("argoproj.io", "ApplicationSet", "v1alpha1", APPLICATION_SET),
];

pub static DEFINITIONS: LazyLock<Vec<Arc<Resource>>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for (group, kinds, versions, places) in KINDS {
        let root = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"spec": schema(places, "")}});
        let versions = Value::from_iter(
            versions
                .split(' ')
                .map(|name| json!({"name": name, "served": true, "schema": {"openAPIV3Schema": root}})),
        );
        all.extend(kinds.split(' ').map(|kind| {
            let spec = json!({"group": group, "names": {"kind": kind}, "scope": "Namespaced", "versions": versions});
            let body = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": kind}, "spec": spec});
            Arc::new(Resource::new(body, ""))
        }));
    }
    all
});

fn schema(places: Places, place: &str) -> Value {
    let fields_of = |place: &str| places.iter().find(|(own, _)| *own == place).map(|(_, fields)| *fields);
    let Some(fields) = fields_of(place) else {
        let item = format!("{place}*");
        return match fields_of(&item) {
            Some(_) => json!({"type": "array", "nullable": true, "items": schema(places, &item)}),
            None => json!({"x-kubernetes-preserve-unknown-fields": true, "nullable": true}),
        };
    };
    let field = |text: &str| {
        let (name, sort) = text.split_once(':').unwrap_or((text, ""));
        let own = match sort {
            "" => schema(places, format!("{place}.{name}").trim_start_matches('.')),
            "text" => json!({"type": "string", "nullable": true}),
            "texts" => {
                json!({"type": "object", "nullable": true, "additionalProperties": {"type": "string"}})
            }
            "duration" => {
                json!({"type": "string", "nullable": true, "pattern": r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"})
            }
            words => json!({"type": "string", "nullable": true, "enum": Vec::from_iter(words.split('|'))}),
        };
        (name.to_owned(), own)
    };
    let properties = Value::from_iter(fields.split_whitespace().filter(|text| *text != "...").map(field));
    json!({"type": "object", "nullable": true, "properties": properties, "x-kubernetes-preserve-unknown-fields": fields.ends_with("...")})
}
