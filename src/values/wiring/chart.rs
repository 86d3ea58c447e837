//! One side's chart, with what its cases have in common.

use std::sync::Arc;

use crate::config::WiringSection;
use crate::manifest::Reader;
use crate::render::Renderer;
use crate::sources::{Chart, Release};
use crate::template::Program;
use crate::values::catalog::scheduling_values::Finder;

pub struct WiredChart<'a> {
    pub renderer: &'a Renderer<'a>,
    pub release: &'a Arc<Release>,
    pub chart: &'a Chart,
    pub program: Arc<Program>,
    pub finder: Finder<'a>,
    /// Not the run's own, which would keep every document to the end.
    pub reader: &'a Reader,
}

impl<'a> WiredChart<'a> {
    /// `None` if the release is not a chart that could be loaded.
    pub fn new(
        renderer: &'a Renderer,
        release: &'a Arc<Release>,
        settings: &'a WiringSection,
        reader: &'a Reader,
    ) -> Option<Self> {
        let chart = release.content.chart()?;
        let (program, finder) = (renderer.runs.traces.program(chart), Finder::new(chart, settings));
        Some(Self { renderer, release, chart, program, finder, reader })
    }
}
