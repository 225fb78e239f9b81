//! The figures and findings of a comparison, which are also its JSON.
//!
//! These types are a promise to users' scripts: add fields, and never rename or remove one.

use std::collections::BTreeMap;

use serde::Serialize;

use super::export::{Format, Stated};
use super::owners::Owners;
use super::paths::Matched;
use crate::results::verdicts::{JudgedFunction, LineCoverage, Verdict, Verdicts};

const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Comparison<'a> {
    pub schema_version: u32,
    pub export_format: Format,
    pub test_type: &'a str,
    /// What made the last run a part of a run.
    pub part: Option<String>,
    pub total: Lines,
    /// The sum of the export's own summaries of the same files, if it has them.
    pub stated_total: Option<Stated>,
    pub files: BTreeMap<&'a str, Lines>,
    /// The export's files that are not the workspace's.
    pub left_out: &'a [String],
    /// The functions that the export shows covered, and that no test of the type checks.
    pub unchecked: Vec<Entry<'a>>,
    pub disagreements: Disagreements<'a>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Lines {
    pub lines: usize,
    pub covered: usize,
    /// The covered lines, less those of unchecked functions.
    pub checked: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Disagreements<'a> {
    /// Covered in the export, though no test of the type reached it in the last run.
    pub only_in_export: Vec<Entry<'a>>,
    /// Reached in the last run, though the export has all its lines at zero.
    pub only_in_run: Vec<Entry<'a>>,
    /// Reached in the last run, though the export has none of its lines.
    pub missing_from_export: Vec<Entry<'a>>,
}

#[derive(Debug, Serialize)]
pub struct Entry<'a> {
    #[serde(skip)]
    pub function: &'a JudgedFunction,
    pub id: &'a str,
    pub name: &'a str,
    pub file: &'a str,
    pub line: usize,
    pub lines: usize,
    pub covered: usize,
}

/// The lines of one function.
#[derive(Clone, Copy, Default)]
struct Tally {
    lines: usize,
    covered: usize,
    /// Whether a covered line is its alone.
    surely_ran: bool,
}

impl<'a> Comparison<'a> {
    pub fn of(verdicts: &'a Verdicts, matched: &'a Matched, test_type: &'a str) -> Comparison<'a> {
        let mut comparison = Comparison {
            schema_version: SCHEMA_VERSION,
            export_format: matched.format,
            test_type,
            part: verdicts.part(),
            total: Lines::default(),
            stated_total: stated_total(matched),
            files: BTreeMap::new(),
            left_out: &matched.left_out,
            unchecked: Vec::new(),
            disagreements: Disagreements::default(),
        };
        let mut tallies = BTreeMap::<&str, Tally>::new();
        for (file, coverage) in &matched.files {
            let owners = Owners::of(verdicts, file, coverage);
            for (&line, &count) in &coverage.lines {
                let is_covered = count > 0;
                for sum in [
                    comparison.files.entry(file).or_default(),
                    &mut comparison.total,
                ] {
                    sum.lines += 1;
                    sum.covered += usize::from(is_covered);
                    sum.checked += usize::from(is_covered && !owners.is_unchecked(line, test_type));
                }
                for function in owners.at(line) {
                    let tally = tallies.entry(&function.key).or_default();
                    tally.lines += 1;
                    tally.covered += usize::from(is_covered);
                    tally.surely_ran |= is_covered && owners.at(line).len() == 1;
                }
            }
        }
        for function in &verdicts.functions {
            comparison.note(
                function,
                tallies.get(&*function.key).copied().unwrap_or_default(),
            );
        }
        comparison
    }

    fn note(
        &mut self,
        function: &'a JudgedFunction,
        Tally {
            lines,
            covered,
            surely_ran,
        }: Tally,
    ) {
        let list = match function.verdict(self.test_type) {
            Verdict::NotCovered if surely_ran => &mut self.disagreements.only_in_export,
            Verdict::NotCovered | Verdict::Skipped => return,
            _ if lines == 0 => &mut self.disagreements.missing_from_export,
            _ if covered == 0 => &mut self.disagreements.only_in_run,
            Verdict::Unchecked => &mut self.unchecked,
            Verdict::Checked | Verdict::PartlyChecked => return,
        };
        let JudgedFunction {
            key: id,
            name,
            file,
            line,
            ..
        } = function;
        list.push(Entry {
            function,
            id,
            name,
            file,
            line: *line,
            lines,
            covered,
        });
    }

    pub fn line_coverage(&self) -> LineCoverage {
        let Lines {
            lines,
            covered,
            checked,
        } = self.total;
        LineCoverage {
            test_type: self.test_type.to_owned(),
            lines,
            covered,
            checked,
        }
    }
}

fn stated_total(matched: &Matched) -> Option<Stated> {
    matched
        .files
        .values()
        .try_fold(Stated::default(), |sum, file| {
            let Stated { lines, covered } = file.stated?;
            Some(Stated {
                lines: sum.lines.checked_add(lines)?,
                covered: sum.covered.checked_add(covered)?,
            })
        })
}
