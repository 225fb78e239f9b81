//! `cargo discover show`, and how a command finds the one function that it is for.

use anyhow::Result;
use camino::Utf8Path;

use super::args::Show;
use super::output::{commands, print, print_styled};
use super::repeat;
use crate::events::Events;
use crate::files::real_path;
use crate::pipeline;
use crate::report::{patch, show};
use crate::results::lookup;
use crate::results::saved::SavedRun;
use crate::results::verdicts::{JudgedFunction, Verdicts};
use crate::source::workspace::CargoFlags;

pub fn run(typed: &Show, events: Events) -> Result<()> {
    let saved = SavedRun::whole(&typed.location, events)?;
    let verdicts = &saved.verdicts;
    let function = find_saved(&typed.function, &saved)?;
    if function.out_of_date {
        events.warn(format!(
            "`{}` was edited after it was measured, so this is out of date\nhelp: run `cargo discover` again",
            function.name
        ));
    } else if saved.changed_files.contains(&function.file) {
        events.warn(format!(
            "{} has changed since the last run, though this function has not",
            function.file
        ));
    }
    match typed.diff {
        Some(choice) => print(&patch(
            verdicts,
            function,
            choice.map(|choice| usize::from(choice) - 1),
        )?),
        None => {
            let commands = commands(&typed.location, Some(&saved.workspace.root));
            print_styled(&show::render(verdicts, function, &commands))
        }
    }
}

pub fn find_saved<'a>(
    name: &str,
    SavedRun {
        workspace,
        verdicts,
        ..
    }: &'a SavedRun,
) -> Result<&'a JudgedFunction> {
    // An editor or a shell gives a path from the current folder, but the report's paths start at the workspace's root.
    let from_root = name.split_once(".rs:").and_then(|(file, line)| {
        let file = workspace.relative(&real_path(Utf8Path::new(&format!("{file}.rs"))).ok()?);
        verdicts
            .sources
            .contains_key(&file)
            .then(|| format!("{file}:{line}"))
    });
    lookup::find(verdicts, from_root.as_deref().unwrap_or(name))
}

/// The function of that name in the saved run, or else in the source.
pub fn find(
    name: &str,
    saved: Option<&SavedRun>,
    flags: &CargoFlags,
    events: Events,
) -> Result<JudgedFunction> {
    if let Some(function) = saved.and_then(|saved| find_saved(name, saved).ok()) {
        return Ok(function.clone());
    }
    let packages = &repeat::cargo_flags(flags, saved).packages;
    let functions = pipeline::list(&flags.location, packages, &Default::default(), events)?;
    lookup::find(
        &Verdicts {
            functions,
            ..Verdicts::default()
        },
        name,
    )
    .cloned()
}
