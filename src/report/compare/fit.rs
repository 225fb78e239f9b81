//! Tells whether an export's lines can be of the saved text of a file.
//!
//! No format carries the text or a usable hash of it, so this looks for counts where no code is.

use std::collections::{BTreeMap, BTreeSet};

use super::export::FileCoverage;
use crate::results::verdicts::{JudgedFunction, Verdicts};

/// The first sign that the export is of another text, if there is one.
pub fn misfit(verdicts: &Verdicts, file: &str, coverage: &FileCoverage) -> Option<String> {
    let text: Vec<&str> = verdicts.sources.get(file)?.lines().map(str::trim).collect();
    let starts: BTreeSet<usize> = coverage.functions.keys().map(|(line, _)| *line).collect();
    let last = coverage.lines.keys().next_back().max(starts.last())?;
    if *last > text.len() {
        return Some(format!(
            "it counts {file}:{last}, and the file ends at line {}",
            text.len()
        ));
    }
    // Doctests are counted on the lines of their comments.
    let has_examples = text
        .iter()
        .any(|line| line.starts_with("//") && line.contains("```"));
    let at = |line: usize| text.get(line.checked_sub(1)?).copied();
    let is_example =
        |text: &str| has_examples && (text.starts_with("///") || text.starts_with("//!"));
    let is_void = |line: usize| {
        at(line).is_some_and(|text| text.is_empty() || text.starts_with("//") && !is_example(text))
    };
    if let Some(line) = starts
        .iter()
        .find(|line| is_void(**line) || at(**line) == Some("}"))
    {
        return Some(format!(
            "it has a function at {file}:{line}, where none starts"
        ));
    }
    // Within a function, empty lines and comments may be counted too.
    let functions: Vec<&JudgedFunction> = verdicts
        .functions
        .iter()
        .filter(|it| it.file == file && it.written_by.is_none())
        .collect();
    let is_inside = |line: usize| {
        functions
            .iter()
            .any(|function| (function.line..=function.end_line).contains(&line))
    };
    let mut edges = functions
        .iter()
        .flat_map(|f| [f.line.saturating_sub(1), f.end_line.saturating_add(1)]);
    if let Some(line) =
        edges.find(|line| coverage.lines.contains_key(line) && is_void(*line) && !is_inside(*line))
    {
        return Some(format!("it counts {file}:{line}, which holds no code"));
    }
    // An attribute macro can move the start of a function, so it takes a majority to tell.
    let is_counted = |f: &&JudgedFunction| {
        f.line <= f.end_line && coverage.lines.range(f.line..=f.end_line).next().is_some()
    };
    let has_attribute =
        |f: &JudgedFunction| at(f.line.saturating_sub(1)).is_some_and(|text| text.ends_with(']'));
    let plain = functions
        .iter()
        .copied()
        .filter(is_counted)
        .filter(|function| !has_attribute(function));
    let (found, moved): (Vec<&JudgedFunction>, Vec<&JudgedFunction>) =
        plain.partition(|function| starts.contains(&function.line));
    // Tarpaulin names no more functions after one that has no lines, such as one for another platform.
    if !found.is_empty()
        && moved
            .iter()
            .all(|function| Some(&function.line) > starts.last())
    {
        return None;
    }
    let first = moved
        .first()
        .filter(|_| !starts.is_empty() && moved.len() > found.len().max(1))?;
    Some(format!(
        "it has no function at {}, where `{}` starts",
        first.place(),
        first.name
    ))
}

/// Whether the counts miss every function of their files, as a short file's may in a long one.
pub fn misses_every_function(verdicts: &Verdicts, files: &BTreeMap<String, FileCoverage>) -> bool {
    let is_counted = |function: &JudgedFunction| {
        let mut later = files.get(&function.file)?.lines.range(function.line..);
        Some(
            later
                .next()
                .is_some_and(|(line, _)| *line <= function.end_line),
        )
    };
    // The few functions of a filtered run may all be behind a feature that the export lacks.
    verdicts.part().is_none()
        && verdicts.functions.iter().filter_map(is_counted).max() == Some(false)
}

#[cfg(test)]
mod tests {
    use crate::report::compare::testing::matched;

    #[test]
    fn lines_of_another_text_are_told() {
        let complaint = |records: &str| {
            matched(records)
                .err()
                .map(|error| error.to_string())
                .unwrap_or_default()
        };
        assert_eq!(complaint("FN:1,outer\nDA:1,1\nDA:5,1\nDA:7,1"), "");
        assert_eq!(
            complaint("FN:1,outer\nDA:1,1\nDA:4,1\nDA:10,1\nDA:11,1"),
            ""
        );
        assert!(complaint("DA:14,1").contains("none of its lines is in a function"));
        assert!(complaint("DA:9999999,1").contains("the file ends at line 14"));
        assert!(
            complaint("FN:7,outer\nDA:7,1")
                .contains("a function at src/lib.rs:7, where none starts")
        );
        assert!(complaint("DA:8,1\nDA:9,1").contains("counts src/lib.rs:8, which holds no code"));
        assert!(
            complaint("FN:6,x\nDA:6,1\nDA:10,1")
                .contains("no function at src/lib.rs:1, where `outer` starts")
        );
    }
}
