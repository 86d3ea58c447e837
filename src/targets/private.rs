//! Tells the inputs that git does not have. What is committed must give none of their secrets away.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::target::Target;
use crate::sources::{Bundle, Overlay, Source, Values};

impl Target {
    /// The values that come from a flag, or from a file that git does not track.
    pub fn private_values(&self, values: &Values) -> Result<Vec<Value>> {
        let mut private = Vec::new();
        for file in &values.files {
            if self.is_private(&file.path)? {
                private.push(file.tree.clone());
            }
        }
        let caller = &self.matrix.caller;
        let is_matrix_private = self.matrix.path.as_ref().map_or(Ok(false), |file| self.is_private(file))?;
        let settings = values.settings.iter().filter(|setting| {
            is_matrix_private
                || [&caller.values, &caller.release_values].iter().any(|own| own.settings.contains(setting))
        });
        private.extend(settings.map(|setting| setting.as_values()));
        Ok(private)
    }

    /// Whether a kustomization is built from such a file, as from a `.env` for its `secretGenerator`.
    pub fn is_built_from_private_file(&self) -> Result<bool> {
        let Source::Kustomization(folder) = &self.source else { return Ok(false) };
        let bundle = Bundle::of_kustomization(&self.tree, folder, &Overlay::default())?;
        let tracked = self.tree.repository.as_ref().filter(|_| self.tree.commit.is_none());
        let Some(tracked) = tracked.map(|repository| repository.tracked()).transpose()? else {
            return Ok(false);
        };
        for file in bundle.files.keys().filter(|file| !tracked.contains(*file)) {
            // It may be in a submodule.
            if self.is_private(file)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_private(&self, file: &Path) -> Result<bool> {
        Ok(self.tree.relative(file).is_none() || !self.tree.is_tracked(file)?)
    }
}
