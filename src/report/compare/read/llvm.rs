//! Reads llvm-cov's JSON, which has counts for stretches of text, and derives the counts of lines.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Deserialize;

use super::common::{AGAIN, DEEPEST, HIGHEST_LINE, damaged, line_at, too_deep, unsupported};
use crate::report::compare::export::{Export, FileCoverage, Format, Stated, add};

#[derive(Deserialize)]
struct Document {
    data: Option<Vec<Data>>,
}

#[derive(Deserialize)]
struct Data {
    files: Vec<File>,
    #[serde(default)]
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    /// Absent after `--summary-only`.
    #[serde(default)]
    segments: Vec<Segment>,
    /// Line, column, last line, last column, times true, times false, and more.
    #[serde(default)]
    branches: Vec<Vec<u64>>,
    summary: Option<Summary>,
}

/// Where the count changes. It is written as an array.
#[derive(Deserialize)]
struct Segment {
    line: usize,
    _column: u64,
    count: u64,
    has_count: bool,
    starts_region: bool,
    #[serde(default)]
    is_gap: bool,
}

#[derive(Deserialize)]
struct Summary {
    lines: Lines,
}

#[derive(Deserialize)]
struct Lines {
    count: usize,
    covered: usize,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    count: u64,
    filenames: Vec<String>,
    /// Each starts with its line.
    regions: Vec<Vec<u64>>,
}

pub fn read(text: &str) -> Result<Export> {
    check_depth(text)?;
    let document: Document = serde_json::from_str(text).map_err(|error| {
        let what = if error.is_eof() {
            "it is cut short"
        } else {
            "it is damaged"
        };
        damaged(error.line(), format!("{what}: {error}"))
    })?;
    let data = document
        .data
        .ok_or_else(|| unsupported("it is JSON, but not llvm-cov's"))?;
    check_size(&data)?;
    let mut files = BTreeMap::<String, FileCoverage>::new();
    for data in data {
        for file in data.files {
            let coverage = coverage_of(&file);
            files.entry(file.filename).or_default().merge(coverage);
        }
        for function in data.functions {
            let start = function
                .regions
                .first()
                .and_then(|region| usize::try_from(*region.first()?).ok());
            if let Some((file, start)) = function
                .filenames
                .first()
                .and_then(|name| files.get_mut(name))
                .zip(start)
            {
                add(&mut file.functions, (start, function.name), function.count);
            }
        }
    }
    Ok(Export {
        format: Format::LlvmCovJson,
        roots: Vec::new(),
        files,
    })
}

/// serde_json does not limit the depth of the fields that it skips.
fn check_depth(text: &str) -> Result<()> {
    let mut depth = 0usize;
    let mut in_string = false;
    let mut escaped = false;
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEEPEST {
            return Err(too_deep(line_at(text, offset)));
        }
    }
    Ok(())
}

/// Two segments can stand for any number of lines, so the size of the text is no bound.
fn check_size(data: &[Data]) -> Result<()> {
    let mut lines = 0usize;
    for File {
        filename, segments, ..
    } in data.iter().flat_map(|data| &data.files)
    {
        if !segments.is_sorted_by_key(|segment| segment.line) {
            bail!("the segments of `{filename}` are out of order\n{AGAIN}");
        }
        lines = lines.saturating_add(segments.last().map_or(0, |last| last.line));
        if lines > HIGHEST_LINE {
            bail!("with `{filename}`, its files have more than {HIGHEST_LINE} lines\n{AGAIN}");
        }
    }
    Ok(())
}

fn coverage_of(file: &File) -> FileCoverage {
    let stated = file.summary.as_ref().map(|Summary { lines }| Stated {
        lines: lines.count,
        covered: lines.covered,
    });
    let mut coverage = FileCoverage {
        lines: lines_of(&file.segments),
        stated,
        ..FileCoverage::default()
    };
    for branch in &file.branches {
        if let [line, column, _, end, if_true, if_false, ..] = branch[..]
            && let Ok(line) = usize::try_from(line)
        {
            add(
                &mut coverage.branches,
                (line, format!("{column}-{end} 0")),
                if_true,
            );
            add(
                &mut coverage.branches,
                (line, format!("{column}-{end} 1")),
                if_false,
            );
        }
    }
    coverage
}

/// As in llvm-cov's lcov, a line has the highest count of the regions that start on it or run into it.
fn lines_of(segments: &[Segment]) -> BTreeMap<usize, u64> {
    let mut lines = BTreeMap::new();
    let mut running: Option<&Segment> = None;
    for group in segments.chunk_by(|a, b| a.line == b.line) {
        let Some(first) = group.first() else { continue };
        let carried = running.filter(|segment| segment.has_count);
        if let Some(segment) = carried {
            lines.extend((segment.line + 1..first.line).map(|line| (line, segment.count)));
        }
        let starts = group
            .iter()
            .filter(|segment| segment.has_count && segment.starts_region);
        let is_skipped = first.starts_region && !first.has_count;
        if starts.clone().next().is_some() || carried.is_some() && !is_skipped {
            let counts = starts
                .filter(|segment| !segment.is_gap)
                .chain(carried)
                .map(|segment| segment.count);
            lines.insert(first.line, counts.max().unwrap_or(0));
        }
        running = group.last();
    }
    lines
}
