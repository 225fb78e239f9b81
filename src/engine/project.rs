//! A workspace, read and scanned.

use anyhow::{Context, Result};

use super::request::FunctionChoice;
use crate::analysis::{Analysis, FunctionRecord};
use crate::config::{Config, WrittenValue};
use crate::failure::Failure;
use crate::model::{ConfiguredValue, Events};
use crate::report::model::Function;
use crate::scan::{self, Inventory};
use crate::select::{self, Filter};
use crate::verdict;
use crate::workspace::{Location, Packages, Workspace};

pub struct Project<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    pub inventory: Inventory,
    pub values: Vec<ConfiguredValue>,
    /// The functions that `--file` and `--function` choose. There is at least one.
    pub filter: Filter,
}

impl<'a> Project<'a> {
    pub fn scan(workspace: &'a Workspace, config: &'a Config, choice: &FunctionChoice, events: Events) -> Result<Self> {
        let checked = |WrittenValue { package, of_type, expressions }: &WrittenValue| {
            let value = scan::configured_value(of_type, expressions, package.clone());
            value.with_context(|| format!("in [metadata.discover] of Cargo.toml: the value for `{of_type}`"))
        };
        let (values, filter) = (config.values.iter().map(checked).collect::<Result<_>>()?, choice.filter()?);
        let mut inventory = scan::scan(workspace);
        for (file, why) in &inventory.unparsed {
            events.warn(format!("cannot parse {file}: {why}; its functions and submodules are not measured"));
        }
        let includes_trivial = choice.includes_trivial || config.include_trivial == Some(true);
        let used = select::mark_skips(&mut inventory, &config.exclusions, includes_trivial);
        select::warn_of_unused(&config.exclusions, &used, workspace, events);
        let flags = choice.flags().join(" ");
        if !flags.is_empty() && !inventory.functions().any(|(file, function)| filter.matches(file, function)) {
            let text = format!("no function matches `{flags}`\nhelp: `cargo discover list` shows the files and names");
            return Err(Failure::NothingMeasured(text).into());
        }
        Ok(Project { workspace, config, inventory, values, filter })
    }
}

/// The chosen functions, as the source alone describes them.
pub fn list(
    location: &Location,
    packages: &Packages,
    choice: &FunctionChoice,
    events: Events,
) -> Result<Vec<Function>> {
    let workspace = Workspace::load(location, packages)?;
    let config = Config::read(&workspace, events)?;
    let Project { inventory, filter, .. } = Project::scan(&workspace, &config, choice, events)?;
    let chosen = inventory.functions().filter(|(file, function)| filter.matches(file, function));
    let functions = chosen.map(|(file, function)| FunctionRecord::of(file, function)).collect();
    Ok(verdict::report(&Analysis { functions, ..Analysis::default() }).functions)
}
