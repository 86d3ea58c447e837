//! What the targets of a run share: helm, the cache, and all that has been read or rendered.

use std::sync::Arc;

use crate::checks::Validator;
use crate::config::Settings;
use crate::gitops::Walker;
use crate::render::HelmRuns;
use crate::sources::Loader;
use crate::support::Cache;
use crate::tools::Helm;

pub struct Tools {
    pub runs: HelmRuns,
    pub walker: Walker,
    pub validator: Validator,
}

impl Tools {
    pub fn new(settings: &Settings) -> Self {
        let cache = Arc::new(Cache::open(settings.use_cache));
        let helm = Arc::new(Helm::new(settings.helm.as_deref()));
        let reader = Arc::default();
        let loader = Loader::new(settings, Arc::clone(&helm), Arc::clone(&cache), Arc::clone(&reader));
        Self {
            validator: Validator::new(settings.validator, Arc::clone(&cache)),
            walker: Walker::new(loader),
            runs: HelmRuns::new(helm, cache, reader, settings.exhaustive),
        }
    }
}
