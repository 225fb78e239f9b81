//! Which functions each counted line belongs to.

use std::collections::{BTreeMap, BTreeSet};

use super::export::FileCoverage;
use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};

/// Most lines have one owner, the innermost function. Functions that share a line all own it.
pub struct Owners<'a>(BTreeMap<usize, Vec<&'a JudgedFunction>>);

impl<'a> Owners<'a> {
    pub fn of(verdicts: &'a Verdicts, file: &str, coverage: &FileCoverage) -> Owners<'a> {
        let starts = coverage.functions.keys().map(|(line, _)| line);
        let counted: BTreeSet<usize> = coverage.lines.keys().chain(starts).copied().collect();
        let mut functions: Vec<&JudgedFunction> = verdicts
            .functions
            .iter()
            .filter(|function| function.file == file)
            .collect();
        functions.sort_by_key(|function| function.body.start);
        let mut owners = BTreeMap::<usize, Vec<&JudgedFunction>>::new();
        for function in functions {
            for line in counted
                .range(function.line..)
                .take_while(|line| **line <= function.end_line)
            {
                let owners = owners.entry(*line).or_default();
                owners.retain(|outer| [outer.line, outer.end_line].contains(line));
                owners.push(function);
            }
        }
        Owners(owners)
    }

    pub fn at(&self, line: usize) -> &[&'a JudgedFunction] {
        self.0.get(&line).map_or(&[], Vec::as_slice)
    }

    /// A line that an unchecked function shares with another kind gets the benefit of the doubt.
    pub fn is_unchecked(&self, line: usize, test_type: &str) -> bool {
        let owners = self.at(line);
        !owners.is_empty()
            && owners
                .iter()
                .all(|function| function.verdict(test_type) == Verdict::Unchecked)
    }
}
