//! The programs that we run, one in each file. Only these know their flags and their output.

mod git;
mod helm;
pub mod helmfile;
mod kubeconform;
pub mod kustomize;
pub mod kyverno;

pub use git::{Changes, Repository, SUBMODULE, not_checked_out};
pub use helm::post_renderer::PostRenderer;
pub use helm::{Helm, Invocation, LintMessage};
pub use kubeconform::{Document, Kubeconform};
pub use kyverno::Admitted;
pub use kyverno::policy::{blind_spots, is_namespaced, is_policy};

/// Why a source did not render. This is a result, and not an error of ours.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// Something is wrong with the chart or its values.
    Refusal(String),
    /// The tool hung, was killed or printed nonsense, so this says nothing about the chart.
    Fault(String),
}

impl Failure {
    pub fn message(&self) -> &str {
        let (Self::Refusal(message) | Self::Fault(message)) = self;
        message
    }

    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Fault(_))
    }

    /// The helper that a template includes, and that nothing defines.
    pub fn missing_helper(&self) -> Option<&str> {
        let found = regex::regex!(r#"no template "([^"]+)" associated|template "([^"]+)" not defined"#)
            .captures(self.message())?;
        Some(found.get(1).or(found.get(2))?.as_str())
    }

    pub fn reworded(&self, reword: impl Fn(&str) -> String) -> Self {
        if self.is_fault() {
            Self::Fault(reword(self.message()))
        } else {
            Self::Refusal(reword(self.message()))
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Failure {}

pub type Outcome<T> = Result<T, Failure>;
