//! What a coverage export says, whatever its format.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Lcov,
    LlvmCovJson,
    Cobertura,
}

#[derive(Debug, PartialEq)]
pub struct Export {
    pub format: Format,
    /// The folders that relative paths may start from.
    pub roots: Vec<String>,
    /// By path, as the export spells it.
    pub files: BTreeMap<String, FileCoverage>,
}

/// How often each thing ran. Everything is kept by line, so a huge line number costs nothing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FileCoverage {
    pub lines: BTreeMap<usize, u64>,
    /// By first line and name.
    pub functions: BTreeMap<(usize, String), u64>,
    /// By line, and whatever tells the branches of a line apart.
    pub branches: BTreeMap<(usize, String), u64>,
    /// The export's own summary, which need not agree with its lines.
    pub stated: Option<Stated>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Stated {
    pub lines: usize,
    pub covered: usize,
}

impl FileCoverage {
    /// Takes in another record of the same file.
    pub fn merge(&mut self, other: FileCoverage) {
        // Two summaries cannot be added, as their lines may overlap.
        self.stated = if self.lines.is_empty() {
            other.stated
        } else {
            None
        };
        for (key, count) in other.lines {
            add(&mut self.lines, key, count);
        }
        for (key, count) in other.functions {
            add(&mut self.functions, key, count);
        }
        for (key, count) in other.branches {
            add(&mut self.branches, key, count);
        }
    }
}

pub fn add<K: Ord>(counts: &mut BTreeMap<K, u64>, key: K, count: u64) {
    let total = counts.entry(key).or_default();
    *total = total.saturating_add(count);
}
