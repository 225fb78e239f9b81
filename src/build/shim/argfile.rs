//! `@file`: how cargo hands rustc and rustdoc a command line that is too long for the system.

use std::ffi::OsString;

use anyhow::Result;
use camino::Utf8Path;

use crate::files;

/// Well under the limit of Windows, which is the lowest.
const LONGEST_LINE: usize = 30_000;

pub fn expand(words: &[OsString]) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for word in words.iter().map(|word| word.to_string_lossy()) {
        match word.strip_prefix('@') {
            Some(path) => expanded.extend(fs_err::read_to_string(path)?.lines().map(String::from)),
            None => expanded.push(word.into_owned()),
        }
    }
    Ok(expanded)
}

/// The arguments as they are, or written to `file` if they are long.
pub fn shorten(arguments: Vec<String>, file: &Utf8Path) -> Result<Vec<String>> {
    if arguments.iter().map(String::len).sum::<usize>() < LONGEST_LINE {
        return Ok(arguments);
    }
    files::write(file, arguments.join("\n"))?;
    Ok(vec![format!("@{file}")])
}
