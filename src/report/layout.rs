//! The flags that shape the terminal's report.

use super::text::{PLAIN, paint};

pub const MOST_FINDINGS: usize = 30;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Layout {
    /// Add a table of the ratios for each package, file or kind of return type
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    pub by: Vec<Grouping>,
    /// List every finding, not just the 30 most useful
    #[arg(long)]
    pub all_findings: bool,
    /// List the functions that no test runs
    #[arg(long)]
    pub not_covered: bool,
    /// The flags that a suggested command needs to find this run, each after a space.
    #[arg(skip)]
    pub locating_flags: String,
    /// The same, for those that only `report` takes.
    #[arg(skip)]
    pub report_flags: &'static str,
    /// The workspace's folder, if the terminal can make links.
    #[arg(skip)]
    pub links_from: Option<camino::Utf8PathBuf>,
    /// Whether the report is of the run that has just ended.
    #[arg(skip)]
    pub is_of_run: bool,
}

impl Layout {
    /// The line under a list that was cut short.
    pub fn more(&self, hidden: usize, what: &str) -> String {
        match hidden {
            0 => String::new(),
            _ => {
                let command = format!(
                    "cargo discover report{} --all-findings{}",
                    self.report_flags, self.locating_flags
                );
                format!(
                    "… and {hidden} {what}; `{}` lists them\n",
                    paint(PLAIN, command)
                )
            }
        }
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
