//! `cargo discover show`, and how a command finds the one function that it is for.

use anyhow::Result;
use camino::Utf8Path;

use super::args::Show;
use super::output::{print, print_styled};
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
    let (
        SavedRun {
            verdicts,
            changed_files,
            ..
        },
        function,
    ) = (&saved, find_saved(&typed.function, &saved)?);
    if function.out_of_date {
        events.warn(format!(
            "`{}` was edited after it was measured, so this is out of date\nhelp: run `cargo discover` again",
            function.name
        ));
    } else if changed_files.contains(&function.file) {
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
        None => print_styled(&show::render(verdicts, function)),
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
    // A path that exists from here, as an editor or a shell gives it, may not be one from the root.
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
    let packages = &with_last_flags(flags, saved).packages;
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

/// What was typed; or if that chooses no package, target or feature, what the saved run chose.
pub fn with_last_flags(typed: &CargoFlags, saved: Option<&SavedRun>) -> CargoFlags {
    #[derive(clap::Parser)]
    struct Flags {
        #[command(flatten)]
        cargo: CargoFlags,
    }
    let is_bare = typed.arguments()
        == CargoFlags {
            location: typed.location.clone(),
            ..CargoFlags::default()
        }
        .arguments();
    let last = saved.filter(|_| is_bare).and_then(
        |SavedRun {
             verdicts,
             workspace,
             ..
         }| {
            let packages = workspace.choosing(&verdicts.scope.packages).arguments();
            <Flags as clap::Parser>::try_parse_from(
                [String::new()]
                    .into_iter()
                    .chain(packages)
                    .chain(verdicts.scope.build_flags.clone()),
            )
            .ok()
        },
    );
    last.map_or(typed.clone(), |last| CargoFlags {
        location: typed.location.clone(),
        ..last.cargo
    })
}
