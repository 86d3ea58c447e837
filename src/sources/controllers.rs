//! What each controller reads in a resource's own marks. One controller's mark means nothing to another.

use crate::manifest::Resource;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Controller {
    /// Someone runs helm or kubectl.
    #[default]
    None,
    /// Flux, for a Kustomization or a ResourceSet.
    Flux,
    /// Flux, for a HelmRelease.
    FluxHelm,
    /// It applies what `helm template` prints, so there is no helm release, no upgrade and no `lookup`.
    ArgoCd,
    Helmfile,
}

/// What a mark can ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    /// It stays when it is no longer rendered.
    NotPruned,
    /// It stays when what deployed it is deleted.
    NotDeleted,
    /// Once it exists, it is left as it is.
    NotUpdated,
    /// If the server refuses to update it, it is deleted and made anew.
    Forced,
}

use Treatment::{Forced, NotDeleted, NotPruned, NotUpdated};

type Row = (fn(&Resource) -> bool, &'static [Treatment]);

const HELM: &[Row] = &[
    // helm: pkg/kube/client.go and pkg/action/resource_policy.go
    (Resource::has_keep_policy, &[NotPruned, NotDeleted]),
];

const FLUX: &[Row] = &[
    // kustomize-controller: `deleteObjects` and `apply` in internal/controller/kustomization_controller.go
    (|one| one.tells_flux("prune", "disabled"), &[NotPruned, NotDeleted]),
    (
        |one| one.tells_flux("reconcile", "disabled") || one.tells_flux("ssa", "ignore"),
        &[NotPruned, NotDeleted, NotUpdated],
    ),
    // fluxcd/pkg: `shouldSkipApply` and `shouldForceApply` in ssa/manager_apply.go
    (|one| one.tells_flux("ssa", "ifnotpresent"), &[NotUpdated]),
    (|one| one.tells_flux("force", "enabled"), &[Forced]),
];

const ARGO_CD: &[Row] = &[
    // argo-cd: gitops-engine/pkg/sync/sync_context.go
    (|one| one.has_sync_option(&["Prune=false", "Prune=confirm"]), &[NotPruned]),
    (|one| one.has_sync_option(&["Force=true"]) && one.has_sync_option(&["Replace=true"]), &[Forced]),
    // argo-cd: `shouldBeDeleted` in controller/appcontroller.go
    (|one| one.has_sync_option(&["Delete=false", "Delete=confirm"]), &[NotDeleted]),
    (|one| one.has_keep_policy() || one.is("CustomResourceDefinition"), &[NotDeleted]),
];

impl Controller {
    pub fn gives(self, resource: &Resource, treatment: Treatment) -> bool {
        let rows = match self {
            Self::Flux => FLUX,
            Self::ArgoCd => ARGO_CD,
            Self::None | Self::FluxHelm | Self::Helmfile => HELM,
        };
        rows.iter().any(|(is_marked, given)| given.contains(&treatment) && is_marked(resource))
    }

    /// The same, but where no controller is known, the marks of both Flux and Argo CD count.
    pub fn gives_if_unknown(self, resource: &Resource, treatment: Treatment) -> bool {
        let candidates = if self == Self::None { &[Self::Flux, Self::ArgoCd][..] } else { &[self] };
        candidates.iter().any(|one| one.gives(resource, treatment))
    }

    /// A message about a helm upgrade, for those who run this controller.
    pub fn in_its_words(self, message: &str) -> String {
        let words: &[(&str, &str)] = match self {
            Self::None => return message.to_owned(),
            Self::Flux => {
                &[("the upgrade", "the reconciliation"), ("outside the release", "outside the Kustomization")]
            }
            Self::ArgoCd => &[
                ("the upgrade", "the sync"),
                ("outside the release", "outside the Application"),
                ("its release is removed but not uninstalled", "its Application is removed without pruning"),
            ],
            Self::FluxHelm | Self::Helmfile => &[],
        };
        // They are the chart's users themselves.
        let for_all = [("tell users what to do with it", "adopt it elsewhere, or delete it by hand")];
        words.iter().chain(&for_all).fold(message.to_owned(), |text, (helms, own)| text.replace(helms, own))
    }

    /// What to do first, so that a resource outlasts its removal.
    pub fn way_to_keep(self) -> &'static str {
        match self {
            Self::Flux => "give it `kustomize.toolkit.fluxcd.io/prune: disabled` first",
            Self::ArgoCd => "give it the sync options `Prune=false` and `Delete=false` first",
            Self::None | Self::FluxHelm | Self::Helmfile => {
                "release it with `helm.sh/resource-policy: keep` first"
            }
        }
    }
}
