//! Report -> text, in each format. Nothing here runs a test, reads a file or prints.

mod ci;
mod depth;
pub mod explanation;
pub mod findings;
mod html;
mod matrix;
pub mod model;
mod patch;
pub mod show;
mod stryker;
mod survivors;
pub mod terminal;
pub mod text;

#[cfg(test)]
pub mod tests;

use anyhow::{Context, Result, bail};

pub use ci::diagnostics;
pub use model::Report;
pub use patch::patch;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "human", alias = "text")]
    Terminal,
    Json,
    Html,
    Stryker,
    Github,
    Markdown,
    Sarif,
    Gitlab,
    Junit,
    Badge,
}

impl Format {
    /// The name of its file under `target/discover`.
    pub fn file_name(self) -> &'static str {
        match self {
            Format::Terminal => "report.txt",
            Format::Json => "report.json",
            Format::Html => "report.html",
            Format::Stryker => "stryker.json",
            Format::Github => "github.txt",
            Format::Markdown => "report.md",
            Format::Sarif => "report.sarif",
            Format::Gitlab => "gitlab.json",
            Format::Junit => "junit.xml",
            Format::Badge => "badge.svg",
        }
    }
}

pub fn render(report: &Report, format: Format, layout: &terminal::Layout) -> Result<String> {
    Ok(match format {
        Format::Terminal => terminal::render(report, layout),
        Format::Json => json(report)?,
        Format::Html => html::render(report),
        Format::Stryker => stryker::render(report)?,
        Format::Github => ci::github::render(report),
        Format::Markdown => ci::markdown::render(report),
        Format::Sarif => ci::sarif::render(report),
        Format::Gitlab => ci::gitlab::render(report),
        Format::Junit => ci::junit::render(report)?,
        Format::Badge => ci::badge::render(report),
    })
}

pub fn json(report: &Report) -> Result<String> {
    Ok(serde_json::to_string(report)? + "\n")
}

/// Opens a report of this release or any earlier one.
pub fn parse(text: &str) -> Result<Report> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        schema_version: u32,
    }
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { schema_version } =
        serde_json::from_str(text).context("it is not a JSON report of cargo-discover")?;
    if schema_version > model::SCHEMA_VERSION {
        bail!("it has schema version {schema_version}, which needs a later release of cargo-discover");
    }
    serde_json::from_str(text).context("it is damaged")
}
