//! The flags that shape the terminal's report.

use super::commands::Commands;
use super::text::{PLAIN, paint};

pub const MOST_FINDINGS: usize = 30;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Layout {
    /// Add a table of the ratios for each package, file or kind of return type
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    pub by: Vec<Grouping>,
    /// List every finding: past the first 30, partly checked, checked by another type of test, or accepted
    #[arg(long)]
    pub all_findings: bool,
    /// List the functions that no test runs
    #[arg(long)]
    pub not_covered: bool,
    #[arg(skip)]
    pub commands: Commands,
    /// The workspace's folder, if the terminal can make links.
    #[arg(skip)]
    pub links_from: Option<camino::Utf8PathBuf>,
    /// Whether the report is of the run that has just ended.
    #[arg(skip)]
    pub is_of_run: bool,
}

impl Layout {
    /// How many findings a list may hold.
    pub fn room(&self) -> usize {
        if self.all_findings {
            usize::MAX
        } else {
            MOST_FINDINGS
        }
    }

    /// The line under a list that was cut short.
    pub fn more(&self, hidden: usize, what: &str) -> String {
        if hidden == 0 {
            return String::new();
        }
        let command = paint(PLAIN, self.commands.report("--all-findings"));
        format!("… and {hidden} {what}; `{command}` lists them\n")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Grouping {
    Package,
    File,
    /// `()`, primitive or other
    #[value(alias = "return", alias = "kind")]
    ReturnType,
}
