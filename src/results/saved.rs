//! The runs that are kept: how they are read, joined with today's source, and added to.

use anyhow::{Context, Result, anyhow, bail};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::gate::accepted_or_none;
use super::json;
use super::store::{ReportOrigin, Runs, Store};
use super::verdicts::{LineCoverage, Verdicts, judge, read_back};
use crate::events::Events;
use crate::files;
use crate::hash::hash_of;
use crate::source::scan::{self, Inventory};
use crate::source::workspace::{Location, Packages, Workspace};

const LARGEST_REPORT: u64 = 1 << 30;
const LINE_COVERAGE_FILE: &str = "line-coverage.json";

/// A report of this workspace, for the subcommands that measure nothing.
pub struct SavedRun {
    pub workspace: Workspace,
    pub store: Store,
    pub verdicts: Verdicts,
    /// The files whose text is not the one that was measured.
    pub changed_files: Vec<String>,
    /// The `run_flags` of the very last run, which may have been of a part.
    pub last_run_flags: Vec<String>,
}

/// What `compare` found, and of which run.
#[derive(Serialize, Deserialize)]
struct Compared {
    run: u64,
    lines: LineCoverage,
}

impl SavedRun {
    /// The last run, as it was.
    pub fn last(location: &Location, events: Events) -> Result<SavedRun> {
        SavedRun::load(location, events, |runs, _| {
            runs.narrowed.unwrap_or(runs.whole)
        })
    }

    /// The last whole run, updated with the later ones, and with its positions moved to today's source.
    pub fn whole(location: &Location, events: Events) -> Result<SavedRun> {
        SavedRun::load(location, events, |Runs { mut whole, .. }, workspace| {
            follow(&mut whole, &scan::scan(workspace), workspace);
            whole
        })
    }

    fn load(
        location: &Location,
        events: Events,
        choose: impl FnOnce(Runs, &Workspace) -> Analysis,
    ) -> Result<SavedRun> {
        let workspace = Workspace::load(
            location,
            &Packages {
                workspace: true,
                ..Packages::default()
            },
        )?;
        let store = Store::new(&workspace.target_dir, &workspace.root);
        let runs = recall(&workspace, &store, events)
            .map_err(|error| anyhow!("{error:#}\nhelp: run `cargo discover` again"))?;
        let runs = runs.with_context(|| {
            format!(
                "there is no saved run of this workspace in `{}`\nhelp: run `cargo discover` first",
                store.path("")
            )
        })?;
        let changed_files = changed_files(&runs.whole, &workspace);
        let last = runs.narrowed.as_ref().unwrap_or(&runs.whole);
        let last_run_flags = last.scope.run_flags.clone();
        let mut verdicts = judge(&choose(runs, &workspace));
        accepted_or_none(&workspace, events).mark(&mut verdicts);
        add_line_coverage(&mut verdicts, &store);
        Ok(SavedRun {
            workspace,
            store,
            verdicts,
            changed_files,
            last_run_flags,
        })
    }

    /// For the HTML report of this run, or of a later one with the same verdicts.
    pub fn keep_line_coverage(&self, lines: LineCoverage) -> Result<()> {
        files::keep(
            &self.store.own_path(LINE_COVERAGE_FILE),
            &Compared {
                run: identity(&self.verdicts),
                lines,
            },
        )
    }
}

pub fn add_line_coverage(verdicts: &mut Verdicts, store: &Store) {
    let compared = files::recall::<Compared>(&store.own_path(LINE_COVERAGE_FILE));
    verdicts.line_coverage = compared
        .filter(|compared| compared.run == identity(verdicts))
        .map(|it| it.lines);
}

fn identity(verdicts: &Verdicts) -> u64 {
    let ratios: Vec<_> = verdicts
        .summary
        .iter()
        .map(|(name, summary)| (name, summary.checked, summary.covered))
        .collect();
    hash_of(&(&verdicts.scope.fingerprint, ratios))
}

fn changed_files(analysis: &Analysis, workspace: &Workspace) -> Vec<String> {
    analysis
        .sources
        .iter()
        .filter(|(file, text)| {
            !std::fs::read_to_string(workspace.root.join(file)).is_ok_and(|today| today == **text)
        })
        .map(|(file, _)| file.clone())
        .collect()
}

pub fn follow(analysis: &mut Analysis, inventory: &Inventory, workspace: &Workspace) {
    let unscanned = workspace
        .packages
        .iter()
        .filter(|package| !package.selected);
    analysis.follow(
        inventory,
        &unscanned
            .map(|package| package.name.as_str())
            .collect::<Vec<_>>(),
    );
}

/// What is known of this workspace. `report.json` counts too, where it says something that the analysis does not.
pub fn recall(workspace: &Workspace, store: &Store, events: Events) -> Result<Option<Runs>> {
    let stored = store.load(events);
    let path = store.report();
    if !path.exists() {
        return Ok(stored);
    }
    let text = read_text(&path)?;
    let origin = store.origin_of(&text);
    if origin == ReportOrigin::AnotherWorkspace
        || origin == ReportOrigin::ThisWorkspace && stored.is_some()
    {
        return Ok(stored);
    }
    let last = read_back(&json::parse(&text).with_context(|| format!("cannot open `{path}`"))?);
    if origin == ReportOrigin::Unknown && !describes(&last, workspace) {
        return Ok(stored);
    }
    // Its positions can only be joined with those of the same text.
    let known = stored.map(|runs| runs.whole).filter(|whole| {
        last.sources
            .iter()
            .all(|(file, text)| whole.sources.get(file) == Some(text))
    });
    Ok(Some(added(known, last, workspace)))
}

/// Whether a report that does not say where it was made is of this workspace. If in doubt, it is not.
fn describes(analysis: &Analysis, workspace: &Workspace) -> bool {
    let is_own_folder = files::real_path(&workspace.target_dir)
        .is_ok_and(|folder| folder.starts_with(&workspace.root));
    analysis
        .scope
        .packages
        .iter()
        .all(|name| is_member(workspace, name))
        && (is_own_folder || changed_files(analysis, workspace).is_empty())
}

fn is_member(workspace: &Workspace, name: &str) -> bool {
    workspace
        .packages
        .iter()
        .any(|package| package.name == name)
}

/// A whole run takes the place of what was known, and any other run updates it.
pub fn added(known: Option<Analysis>, last: Analysis, workspace: &Workspace) -> Runs {
    match known {
        Some(mut whole)
            if !last.is_whole()
                || whole
                    .scope
                    .packages
                    .iter()
                    .any(|name| leaves_out(&last, name, workspace)) =>
        {
            whole.update_with(&last);
            Runs {
                whole,
                narrowed: Some(last),
            }
        }
        _ => Runs {
            whole: last,
            narrowed: None,
        },
    }
}

/// Whether the run left out a package that is still in the workspace.
fn leaves_out(last: &Analysis, name: &String, workspace: &Workspace) -> bool {
    !last.scope.packages.contains(name) && is_member(workspace, name)
}

fn read_text(path: &Utf8Path) -> Result<String> {
    if fs_err::metadata(path)?.len() > LARGEST_REPORT {
        bail!("`{path}` is over 1 GiB, which is more than a report may be");
    }
    Ok(fs_err::read_to_string(path)?)
}

pub fn read_report(path: &Utf8Path) -> Result<Verdicts> {
    json::parse(&read_text(path)?).with_context(|| format!("cannot open `{path}`"))
}
