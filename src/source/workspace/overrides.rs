//! The values of `--config`, which the library that reads cargo's configuration files does not know.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

/// Each with the folder that its paths are relative to. The last wins.
pub struct Overrides(Vec<(Value, PathBuf)>);

impl Overrides {
    pub fn read(typed: &[String], folder: &Path) -> Result<Overrides> {
        let values = typed.iter().map(|value| read_value(value, folder));
        Ok(Overrides(values.collect::<Result<_>>()?))
    }

    pub fn get(&self, key: &[&str]) -> Option<(&Value, &Path)> {
        self.0.iter().rev().find_map(|(table, base)| {
            Some((
                key.iter().try_fold(table, |it, part| it.get(part))?,
                &**base,
            ))
        })
    }

    /// A string, or the first of a list.
    pub fn text(&self, key: &[&str]) -> Option<&str> {
        let (value, _) = self.get(key)?;
        value.get(0).unwrap_or(value).as_str()
    }

    pub fn program(&self, key: &[&str]) -> Option<PathBuf> {
        self.get(key)
            .and_then(|(value, base)| Some(resolved(value.as_str()?, base)))
    }

    /// A program with its arguments.
    pub fn command(&self, key: &[&str]) -> Option<Vec<String>> {
        let (value, base) = self.get(key)?;
        let mut words: Vec<String> = match value {
            Value::Array(words) => words
                .iter()
                .filter_map(Value::as_str)
                .map(String::from)
                .collect(),
            other => other
                .as_str()?
                .split_whitespace()
                .map(String::from)
                .collect(),
        };
        let program = words.first_mut()?;
        *program = resolved(program, base).to_string_lossy().into_owned();
        Some(words)
    }

    pub fn has_conditional_runner(&self) -> bool {
        let mut targets = self
            .0
            .iter()
            .filter_map(|(table, _)| table.get("target")?.as_table())
            .flatten();
        targets.any(|(name, table)| name.starts_with("cfg(") && table.get("runner").is_some())
    }
}

/// A bare name is left for `PATH`.
fn resolved(program: &str, base: &Path) -> PathBuf {
    if program.contains(['/', '\\']) {
        base.join(program)
    } else {
        program.into()
    }
}

/// Reads one `--config`, which is either a file or TOML text.
fn read_value(typed: &str, folder: &Path) -> Result<(Value, PathBuf)> {
    let file = folder.join(typed);
    let (text, base) = if file.is_file() {
        (
            fs_err::read_to_string(&file)?,
            file.ancestors().nth(2).unwrap_or(folder),
        )
    } else {
        (typed.to_owned(), folder)
    };
    let table: Table = text
        .parse()
        .with_context(|| format!("`--config {typed}` is neither a TOML file nor KEY=VALUE"))?;
    Ok((table.into(), base.to_owned()))
}
