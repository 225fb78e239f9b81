//! Tells whether an export's lines can be of the saved text of a file.
//!
//! No format carries the text or a usable hash of it, so this looks for counts where no code is.

use std::collections::{BTreeMap, BTreeSet};

use super::export::FileCoverage;
use crate::results::verdicts::{JudgedFunction, Verdicts};

/// The first sign that the export is of another text, if there is one.
pub fn misfit(verdicts: &Verdicts, file: &str, coverage: &FileCoverage) -> Option<String> {
    let text = Text::new(verdicts.sources.get(file)?);
    let starts: BTreeSet<usize> = coverage.functions.keys().map(|(line, _)| *line).collect();
    let last = coverage.lines.keys().next_back().max(starts.last())?;
    if *last > text.lines.len() {
        return Some(format!(
            "it counts {file}:{last}, and the file ends at line {}",
            text.lines.len()
        ));
    }

    let functions: Vec<&JudgedFunction> = verdicts
        .functions
        .iter()
        .filter(|it| it.file == file && it.written_by.is_none())
        .collect();
    // Tools differ in the line that they give for a function, so any line inside it will do.
    let mut outside = starts.iter().filter(|line| !is_inside(&functions, **line));
    if let Some(line) = outside.find(|line| text.is_void(**line) || text.at(**line) == Some("}")) {
        return Some(format!(
            "it has a function at {file}:{line}, where none starts"
        ));
    }
    // Within a function, empty lines and comments may be counted too.
    let mut edges = functions
        .iter()
        .flat_map(|f| [f.line.saturating_sub(1), f.end_line.saturating_add(1)]);
    if let Some(line) = edges.find(|line| {
        coverage.lines.contains_key(line) && text.is_void(*line) && !is_inside(&functions, *line)
    }) {
        return Some(format!("it counts {file}:{line}, which holds no code"));
    }
    moved_start(&functions, &text, coverage, &starts)
}

/// Names a function that holds none of the export's starts. An attribute macro can move the start of a function, so
/// it takes a majority to tell.
fn moved_start(
    functions: &[&JudgedFunction],
    text: &Text,
    coverage: &FileCoverage,
    starts: &BTreeSet<usize>,
) -> Option<String> {
    let plain = functions
        .iter()
        .copied()
        .filter(|function| is_counted(function, coverage) && !text.has_attribute(function));
    let (found, moved): (Vec<&JudgedFunction>, Vec<&JudgedFunction>) =
        plain.partition(|function| is_named(function, starts));
    // Tarpaulin names no more functions after one that has no lines, such as one for another platform.
    if !found.is_empty()
        && moved
            .iter()
            .all(|function| Some(&function.line) > starts.last())
    {
        return None;
    }
    if starts.is_empty() || moved.len() <= found.len().max(1) {
        return None;
    }
    let first = moved.first()?;
    Some(format!(
        "it has no function at {}, where `{}` starts",
        first.place(),
        first.name
    ))
}

fn is_named(function: &JudgedFunction, starts: &BTreeSet<usize>) -> bool {
    let mut later = starts.range(function.line..);
    later.next().is_some_and(|line| *line <= function.end_line)
}

fn is_inside(functions: &[&JudgedFunction], line: usize) -> bool {
    functions
        .iter()
        .any(|function| (function.line..=function.end_line).contains(&line))
}

/// Whether the counts miss every function of their files, as a short file's may in a long one.
pub fn misses_every_function(verdicts: &Verdicts, files: &BTreeMap<String, FileCoverage>) -> bool {
    let counted = verdicts
        .functions
        .iter()
        .filter_map(|function| Some(is_counted(function, files.get(&function.file)?)));
    // The few functions of a filtered run may all be behind a feature that the export lacks.
    verdicts.part().is_none() && counted.max() == Some(false)
}

/// Whether the export has a count for any line of the function.
fn is_counted(function: &JudgedFunction, coverage: &FileCoverage) -> bool {
    let mut later = coverage.lines.range(function.line..);
    later
        .next()
        .is_some_and(|(line, _)| *line <= function.end_line)
}

/// The saved text of a file, as trimmed lines.
struct Text<'a> {
    lines: Vec<&'a str>,
    has_examples: bool,
}

impl<'a> Text<'a> {
    fn new(source: &'a str) -> Self {
        let lines: Vec<&str> = source.lines().map(str::trim).collect();
        let has_examples = lines
            .iter()
            .any(|line| line.starts_with("//") && line.contains("```"));
        Text {
            lines,
            has_examples,
        }
    }

    fn at(&self, line: usize) -> Option<&'a str> {
        self.lines.get(line.checked_sub(1)?).copied()
    }

    /// Whether the line holds no code. A doc comment may hold some, since doctests are counted on its lines.
    fn is_void(&self, line: usize) -> bool {
        let Some(text) = self.at(line) else {
            return false;
        };
        let is_example = self.has_examples && (text.starts_with("///") || text.starts_with("//!"));
        text.is_empty() || text.starts_with("//") && !is_example
    }

    fn has_attribute(&self, function: &JudgedFunction) -> bool {
        self.at(function.line.saturating_sub(1))
            .is_some_and(|text| text.ends_with(']'))
    }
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
            complaint("FN:8,outer\nDA:7,1")
                .contains("a function at src/lib.rs:8, where none starts")
        );
        assert!(complaint("DA:8,1\nDA:9,1").contains("counts src/lib.rs:8, which holds no code"));
        assert!(
            complaint("FN:14,x\nDA:6,1\nDA:10,1")
                .contains("no function at src/lib.rs:1, where `outer` starts")
        );
    }

    #[test]
    fn a_function_may_be_named_at_any_of_its_lines() {
        for line in 1..=7 {
            let records =
                format!("FN:{line},outer\nFN:3,inner\nFN:10,unreached\nDA:3,1\nDA:6,1\nDA:10,0");
            assert!(matched(&records).is_ok(), "{line}");
        }
    }
}
