//! Who applies the renders, and where.

use crate::diff::Differ;
use crate::model::Circumstance;
use crate::sources::Delivery;

#[derive(Clone, Copy)]
pub struct Installer<'a> {
    pub namespace: &'a str,
    /// Its major version; `None` for what helm does not install.
    pub helm: Option<u64>,
    pub delivery: &'a Delivery,
    pub differ: &'a Differ,
}

impl Installer<'_> {
    /// For what only server-side apply refuses, which is helm 4's default.
    pub fn on_the_server(self) -> Option<Circumstance> {
        (self.helm < Some(4) && !self.delivery.applies_on_server).then_some(Circumstance::Uncertain)
    }
}
