//! A workspace, read and scanned.

use anyhow::{Context, Result};
use regex::Regex;

use super::ConfiguredValue;
use super::config::{Config, FileGlob, WrittenValue};
use super::scan::{self, Inventory};
use super::select::{self, Filter};
use super::workspace::Workspace;
use crate::events::Events;
use crate::failure::Failure;

pub struct Project<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    pub inventory: Inventory,
    pub values: Vec<ConfiguredValue>,
    /// The functions that `--file` and `--function` choose. There is at least one.
    pub filter: Filter,
}

impl<'a> Project<'a> {
    pub fn scan(
        workspace: &'a Workspace,
        config: &'a Config,
        choice: &FunctionChoice,
        events: Events,
    ) -> Result<Self> {
        let values = config
            .values
            .iter()
            .map(checked_value)
            .collect::<Result<_>>()?;
        let filter = choice.filter()?;
        let mut inventory = scan::scan(workspace);
        for file in &inventory.unparsed {
            events.warn(format!(
                "cannot parse {}: {}; its functions and submodules are not measured",
                file.name, file.why
            ));
        }
        let includes_trivial = choice.includes_trivial || config.include_trivial == Some(true);
        let used = select::mark_skips(&mut inventory, &config.exclusions, includes_trivial);
        select::warn_of_unused(&config.exclusions, &used, workspace, events);
        let flags = choice.flags().join(" ");
        if !flags.is_empty()
            && !inventory
                .functions()
                .any(|(file, function)| filter.matches(file, function))
        {
            let text = format!(
                "no function matches `{flags}`\nhelp: `cargo discover list` shows the files and names"
            );
            return Err(Failure::NothingMeasured(text).into());
        }
        Ok(Project {
            workspace,
            config,
            inventory,
            values,
            filter,
        })
    }
}

#[derive(Debug, Default)]
pub struct FunctionChoice {
    pub files: Vec<String>,
    pub names: Vec<Regex>,
    pub includes_trivial: bool,
}

impl FunctionChoice {
    pub fn filter(&self) -> Result<Filter> {
        let mut files = Vec::new();
        for text in &self.files {
            let glob = FileGlob::new(text, "")
                .with_context(|| format!("`--file {text}` is not a valid glob"))?;
            files.push(glob);
        }
        Ok(Filter {
            files,
            names: self.names.clone(),
            ..Filter::default()
        })
    }

    /// As they were typed.
    pub fn flags(&self) -> Vec<String> {
        let files = self.files.iter().map(|glob| format!("--file {glob}"));
        files
            .chain(self.names.iter().map(|name| format!("--function {name}")))
            .collect()
    }
}

fn checked_value(written: &WrittenValue) -> Result<ConfiguredValue> {
    let WrittenValue {
        package,
        of_type,
        expressions,
    } = written;
    let value = scan::configured_value(of_type, expressions, package.clone());
    value
        .with_context(|| format!("in [metadata.discover] of Cargo.toml: the value for `{of_type}`"))
}
