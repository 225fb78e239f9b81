//! Reads a coverage export, in whichever format it is.
//!
//! [`read`] tells the format from the text, and calls `lcov`, `llvm` or `cobertura`. They share the limits and the
//! errors in `common`.

mod cobertura;
mod common;
mod lcov;
mod llvm;

use anyhow::{Result, bail};

use super::export::Export;
use common::{AGAIN, unsupported};

#[cfg(test)]
mod tests;

pub fn read(text: &str) -> Result<Export> {
    let text = text.trim_start_matches('\u{feff}');
    let export = match text.trim_start().chars().next() {
        None => bail!("line 1: it is empty\n{AGAIN}"),
        Some('{') => llvm::read(text)?,
        Some('<') => cobertura::read(text)?,
        Some(_) if text.lines().any(is_lcov) => lcov::read(text)?,
        Some(_) => {
            return Err(unsupported(
                "line 1: it is not in a coverage format that can be read",
            ));
        }
    };
    if export.files.values().all(|file| file.lines.is_empty()) {
        return Err(unsupported("it holds no counts for single lines"));
    }
    Ok(export)
}

fn is_lcov(line: &str) -> bool {
    ["SF:", "TN:", "DA:"]
        .iter()
        .any(|tag| line.trim_start().starts_with(tag))
}
