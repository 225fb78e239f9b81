//! What the readers share: their limits, their errors, and reading a number.

use std::fmt::Display;
use std::num::IntErrorKind;

use anyhow::{Error, Result, anyhow, bail};

/// Real exports are at most 10 levels deep.
pub const DEEPEST: usize = 64;

pub const HIGHEST_LINE: usize = 10_000_000;

pub const FORMATS: &str = "help: use lcov, llvm-cov's JSON or Cobertura, without `--summary-only`; for example \
                       `cargo llvm-cov --lcov --output-path lcov.info` or `cargo tarpaulin --out lcov`";
pub const AGAIN: &str =
    "help: export the coverage again, such as with `cargo llvm-cov --lcov --output-path lcov.info`";

pub fn unsupported(what: &str) -> Error {
    anyhow!("{what}\n{FORMATS}")
}

pub fn damaged(line: usize, what: impl Display) -> Error {
    anyhow!("line {line}: {what}\n{AGAIN}")
}

pub fn too_deep(line: usize) -> Error {
    damaged(
        line,
        format!("it is nested more than {DEEPEST} levels deep"),
    )
}

/// The line that holds a byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

/// Enough of some text to recognise it.
pub fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}

/// Only whether a count is zero matters, so one that is too large is capped.
pub fn count(text: &str) -> Result<u64> {
    match text.trim().parse() {
        Ok(count) => Ok(count),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Ok(u64::MAX),
        Err(_) => bail!("`{}` is not a count", excerpt(text)),
    }
}

pub fn line_number(text: &str) -> Result<usize> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number| *number <= HIGHEST_LINE);
    number.ok_or_else(|| {
        anyhow!(
            "`{}` is not a line number up to {HIGHEST_LINE}",
            excerpt(text)
        )
    })
}
