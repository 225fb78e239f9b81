//! Puts verdicts into each format, and holds them against a coverage export. Nothing here runs a test or prints.
//!
//! [`render`] picks the file or folder that writes a [`Format`]. `show` and `patch` are about one function. `text` has the
//! terminal's columns and colours, `phrases` the words that several formats share, and `commands` what they suggest to
//! run next. `compare` reads coverage exports.

mod ci;
pub mod commands;
pub mod compare;
pub mod explanation;
mod findings;
pub mod html;
pub mod layout;
mod matrix;
mod notes;
mod patch;
pub mod phrases;
pub mod show;
mod stryker;
pub mod survivors;
pub mod terminal;
pub mod text;

#[cfg(test)]
pub mod tests;

use anyhow::Result;

use crate::results::json;
use crate::results::verdicts::Verdicts;

pub use ci::diagnostics;
pub use patch::patch;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[value(alias = "human", alias = "text")]
    Terminal,
    Json,
    Findings,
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
            Format::Findings => "findings.json",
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

pub fn render(verdicts: &Verdicts, format: Format, layout: &layout::Layout) -> Result<String> {
    Ok(match format {
        Format::Terminal => terminal::render(verdicts, layout),
        Format::Json => json::write(verdicts)?,
        Format::Findings => findings::render(verdicts, layout)?,
        Format::Html => html::render(verdicts),
        Format::Stryker => stryker::render(verdicts)?,
        Format::Github => ci::github::render(verdicts),
        Format::Markdown => ci::markdown::render(verdicts, layout),
        Format::Sarif => ci::sarif::render(verdicts),
        Format::Gitlab => ci::gitlab::render(verdicts),
        Format::Junit => ci::junit::render(verdicts)?,
        Format::Badge => ci::badge::render(verdicts),
    })
}
