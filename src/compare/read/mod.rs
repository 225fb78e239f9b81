//! Text -> `Export`, in whichever format the text is.

mod cobertura;
mod lcov;
mod llvm;

use std::fmt::Display;
use std::num::IntErrorKind;

use anyhow::{Error, Result, anyhow, bail};

use super::export::Export;

/// Real exports are at most 10 levels deep.
const DEEPEST: usize = 64;
const HIGHEST_LINE: usize = 10_000_000;

const FORMATS: &str = "help: use lcov, llvm-cov's JSON or Cobertura, without `--summary-only`; for example \
                       `cargo llvm-cov --lcov --output-path lcov.info` or `cargo tarpaulin --out lcov`";
const AGAIN: &str = "help: export the coverage again, such as with `cargo llvm-cov --lcov --output-path lcov.info`";

pub fn read(text: &str) -> Result<Export> {
    let text = text.trim_start_matches('\u{feff}');
    let is_lcov = |line: &str| ["SF:", "TN:", "DA:"].iter().any(|tag| line.trim_start().starts_with(tag));
    let export = match text.trim_start().chars().next() {
        None => bail!("line 1: it is empty\n{AGAIN}"),
        Some('{') => llvm::read(text)?,
        Some('<') => cobertura::read(text)?,
        Some(_) if text.lines().any(is_lcov) => lcov::read(text)?,
        Some(_) => return Err(unsupported("line 1: it is not in a coverage format that can be read")),
    };
    if export.files.values().all(|file| file.lines.is_empty()) {
        return Err(unsupported("it holds no counts for single lines"));
    }
    Ok(export)
}

fn unsupported(what: &str) -> Error {
    anyhow!("{what}\n{FORMATS}")
}

fn damaged(line: usize, what: impl Display) -> Error {
    anyhow!("line {line}: {what}\n{AGAIN}")
}

fn too_deep(line: usize) -> Error {
    damaged(line, format!("it is nested more than {DEEPEST} levels deep"))
}

/// The line that holds a byte.
fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Enough of some text to recognise it.
fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}

/// Only whether a count is zero matters, so one that is too large is capped.
fn count(text: &str) -> Result<u64> {
    match text.trim().parse() {
        Ok(count) => Ok(count),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Ok(u64::MAX),
        Err(_) => bail!("`{}` is not a count", excerpt(text)),
    }
}

fn line_number(text: &str) -> Result<usize> {
    let number = text.trim().parse().ok().filter(|number| *number <= HIGHEST_LINE);
    number.ok_or_else(|| anyhow!("`{}` is not a line number up to {HIGHEST_LINE}", excerpt(text)))
}

#[cfg(test)]
mod tests;
