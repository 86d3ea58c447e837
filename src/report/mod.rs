//! Presents a report. Each format is one file, and decides nothing.

mod tables;
pub mod text;
pub mod wording;

use anyhow::Result;
use clap::ValueEnum;

use crate::model::Report;

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// `width` is the terminal's, if the report goes to one.
pub fn render(report: &Report, format: Format, width: Option<usize>) -> Result<String> {
    Ok(match format {
        Format::Text => text::render(report, width),
        Format::Json => serde_json::to_string_pretty(report)? + "\n",
    })
}
