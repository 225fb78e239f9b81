//! `cargo discover list`: only the first stage.

use anyhow::Result;

use crate::events::Events;
use crate::results::analysis::{Analysis, FunctionRecord};
use crate::results::verdicts::{JudgedFunction, judge};
use crate::source::config::Config;
use crate::source::workspace::{Location, Packages, Workspace};
use crate::source::{FunctionChoice, Project};

/// The chosen functions, as the source alone describes them.
pub fn list(
    location: &Location,
    packages: &Packages,
    choice: &FunctionChoice,
    events: Events,
) -> Result<Vec<JudgedFunction>> {
    let mut workspace = Workspace::load(location, packages)?;
    if packages.arguments().is_empty() && workspace.takes_all_members() {
        workspace
            .packages
            .iter_mut()
            .for_each(|package| package.selected = true);
    }
    let config = Config::read(&workspace, events)?;
    let Project {
        inventory, filter, ..
    } = Project::scan(&workspace, &config, choice, events)?;
    let chosen = inventory
        .functions()
        .filter(|(file, function)| filter.matches(file, function));
    let functions = chosen
        .map(|(file, function)| FunctionRecord::of(file, function))
        .collect();
    Ok(judge(&Analysis {
        functions,
        ..Analysis::default()
    })
    .functions)
}
