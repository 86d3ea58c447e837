//! Who applies the renders, and where.

use crate::diff::Differ;
use crate::model::Circumstance;

#[derive(Clone, Copy)]
pub struct Installer<'a> {
    pub namespace: &'a str,
    /// Its major version; `None` for what helm does not install.
    pub helm: Option<u64>,
    /// Whether a controller is known to delete what is no longer rendered.
    pub prunes: bool,
    pub differ: &'a Differ,
}

impl Installer<'_> {
    /// For what only server-side apply refuses, which is helm 4's default.
    pub fn on_the_server(self) -> Option<Circumstance> {
        (self.helm < Some(4)).then_some(Circumstance::Uncertain)
    }
}
