//! Presents a report. Each format is one file, and decides nothing.

mod assumptions;
pub mod commands;
mod coverage;
mod entries;
mod folds;
mod github;
mod headline;
mod html;
mod items;
mod junit;
mod markdown;
mod notes;
mod outline;
mod prose;
pub mod rules;
pub mod safe;
mod sarif;
mod short;
mod tables;
pub mod text;
mod topics;
mod wording;

use anyhow::Result;
use clap::ValueEnum;

use crate::model::Report;
use outline::Detail;

#[derive(ValueEnum, Clone, Copy, Debug, Default, PartialEq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Github,
    Sarif,
    Junit,
    Html,
    Cobertura,
    Lcov,
    Notes,
}

/// `width` is the terminal's, if the report goes to one.
pub fn render(report: &Report, format: Format, details: bool, width: Option<usize>) -> Result<String> {
    let detail = if details { Detail::All } else { Detail::Brief };
    Ok(match format {
        Format::Text => text::render(report, detail, width),
        Format::Json => json(report)?,
        Format::Markdown => safe::disarm(&markdown::render(report, detail)),
        Format::Notes => safe::disarm(&notes::render(report)),
        Format::Github => github::render(report),
        Format::Sarif => json(&sarif::render(report))?,
        Format::Junit => safe::disarm_with(&junit::render(report)?, character_reference),
        Format::Cobertura => safe::disarm_with(&coverage::cobertura(report)?, character_reference),
        Format::Lcov => safe::disarm(&coverage::lcov(report)?),
        Format::Html => safe::disarm_with(&html::render(report)?, character_reference),
    })
}

fn character_reference(c: char) -> String {
    format!("&#{};", c as u32)
}

/// Indented JSON. What JSON allows raw, and a terminal or a CI runner would act on, is escaped too.
pub fn json(value: &impl serde::Serialize) -> Result<String> {
    let escape = |c: char| format!("\\u{:04x}", c as u32);
    let is_control = |c: char| c.is_control() && c != '\n';
    let text = safe::disarm_with(&serde_json::to_string_pretty(value)?, escape) + "\n";
    Ok(if text.contains(is_control) {
        text.chars().map(|c| if is_control(c) { escape(c) } else { c.into() }).collect()
    } else {
        text
    })
}
