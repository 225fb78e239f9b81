//! The values of `--config` and of included files, which the library that reads cargo's configuration does not know.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

/// Cargo refuses a cycle of includes, so this only has to end one.
const DEEPEST_INCLUDE: usize = 16;

/// The last wins.
pub struct Overrides(Vec<Layer>);

struct Layer {
    table: Value,
    /// The folder that its paths are relative to.
    base: PathBuf,
    source: Source,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// A file that cargo finds by itself. The library reads those.
    Found,
    /// A file that such a one includes.
    Included,
    Typed,
}

impl Overrides {
    pub fn read(typed: &[String], folder: &Path) -> Result<Overrides> {
        let mut overrides = Overrides(Vec::new());
        for file in Vec::from_iter(cargo_config2::Walk::new(folder))
            .iter()
            .rev()
        {
            overrides.add_file(file, Source::Found, 0)?;
        }
        for value in typed {
            if folder.join(value).is_file() {
                overrides.add_file(&folder.join(value), Source::Typed, 0)?;
            } else {
                let table: Table = value.parse().with_context(|| {
                    format!("`--config {value}` is neither a TOML file nor KEY=VALUE")
                })?;
                overrides.add(table, folder, folder, Source::Typed, 0)?;
            }
        }
        Ok(overrides)
    }

    fn add_file(&mut self, file: &Path, source: Source, depth: usize) -> Result<()> {
        let table = fs_err::read_to_string(file)?
            .parse()
            .with_context(|| format!("cannot read `{}`", file.display()))?;
        let folder = file.parent().unwrap_or(file);
        self.add(
            table,
            folder,
            folder.parent().unwrap_or(folder),
            source,
            depth,
        )
    }

    /// Adds a table after those that it includes from `folder`.
    fn add(
        &mut self,
        table: Table,
        folder: &Path,
        base: &Path,
        source: Source,
        depth: usize,
    ) -> Result<()> {
        let includes = table
            .get("include")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let files =
            includes.filter_map(|it| Some(folder.join(it.get("path").unwrap_or(it).as_str()?)));
        // Cargo has its own error for a file that is missing and not optional.
        for file in files.filter(|file| file.is_file() && depth < DEEPEST_INCLUDE) {
            self.add_file(
                &file,
                if source == Source::Typed {
                    source
                } else {
                    Source::Included
                },
                depth + 1,
            )?;
        }
        self.0.push(Layer {
            table: table.into(),
            base: base.to_owned(),
            source,
        });
        Ok(())
    }

    /// `None` where the library's answer is right.
    pub fn get(&self, key: &[&str]) -> Option<(&Value, &Path)> {
        let (value, layer) = self.0.iter().rev().find_map(|layer| {
            Some((
                key.iter().try_fold(&layer.table, |it, part| it.get(part))?,
                layer,
            ))
        })?;
        let variable = format!(
            "CARGO_{}",
            key.join("_").to_uppercase().replace(['-', '.'], "_")
        );
        let wins = layer.source == Source::Typed
            || layer.source == Source::Included && std::env::var_os(variable).is_none();
        wins.then_some((value, &*layer.base))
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
            .filter(|layer| layer.source != Source::Found)
            .filter_map(|layer| layer.table.get("target")?.as_table())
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
