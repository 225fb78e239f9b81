//! The last stage of a run or a merge: the gates, and saving.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use crate::events::Events;
use crate::exec::process::interrupt;
use crate::failure::Failure;
use crate::results::analysis::{self, Analysis};
use crate::results::gate::{GateOptions, Gates};
use crate::results::store::Store;
use crate::results::verdicts::{Verdicts, judge, read_back, unchecked_functions};
use crate::results::{CHECK, json, saved};
use crate::source::config::Config;
use crate::source::workspace::{Location, Packages, Workspace};
use crate::words::counted;

pub struct Measured {
    pub verdicts: Verdicts,
    pub store: Store,
    /// After a narrowed run: what it changed about the whole.
    pub overall: Option<Overall>,
    /// A gate that fails, or an interrupt. It is told after the report.
    pub ending: Result<()>,
    /// For `check`: a line that says what held.
    pub held: Option<String>,
}

/// Counts of the functions that some type of test leaves unchecked.
pub struct Overall {
    pub mended: usize,
    pub new: usize,
    pub left: usize,
}

/// `cargo discover merge`.
pub fn merge(
    files: &[Utf8PathBuf],
    location: &Location,
    gates: &GateOptions,
    events: Events,
) -> Result<Measured> {
    let mut shards = Vec::new();
    for file in files {
        shards.push((file.to_string(), read_back(&saved::read_report(file)?)));
    }
    let analysis = analysis::merge(shards).context("cannot merge")?;
    // The gates are those of the packages that the shards measured.
    let packages =
        Workspace::load(location, &Packages::default())?.choosing(&analysis.scope.packages);
    let workspace = Workspace::load(location, &packages)?;
    let gates = Gates::new(
        gates,
        &Config::read(&workspace, events)?,
        &workspace,
        &crate::source::scan::scan(&workspace),
        events,
    )?;
    let store = Store::new(&workspace.target_dir, &workspace.root);
    let _lock = store.lock(events)?;
    conclude(analysis, None, &gates, &workspace, store, events)
}

/// Holds the run against the gates, and adds it to what was `known`. The caller holds the store's lock.
pub fn conclude(
    mut analysis: Analysis,
    known: Option<Analysis>,
    gates: &Gates,
    workspace: &Workspace,
    store: Store,
    events: Events,
) -> Result<Measured> {
    let mut verdicts = judge(&analysis);
    let ending = ending(&mut verdicts, gates, events);
    // If an interrupt came before anything was known, the last run stays.
    if verdicts.is_partial && verdicts.tests.is_empty() {
        return Ok(Measured {
            verdicts,
            store,
            overall: None,
            ending,
            held: None,
        });
    }
    let mut held = None;
    if gates.is_check() {
        // The functions that pass were only tried as far as the gates needed, so they have no verdicts to show.
        held = ending.is_ok().then(|| gates.what_held(&verdicts));
        let results = std::mem::take(&mut verdicts.gates);
        let failing = gates.failing_functions(verdicts);
        analysis.functions.retain(|function| {
            failing.contains(&function.key)
                || analysis.scope.changed_lines && !function.changes.is_empty()
        });
        analysis.scope.function_filters.push(CHECK.to_owned());
        verdicts = judge(&analysis);
        verdicts.gates = results;
        gates.mark(&mut verdicts);
        if verdicts.functions.is_empty() {
            return Ok(Measured {
                verdicts,
                store,
                overall: None,
                ending,
                held,
            });
        }
    }
    analysis.new_gaps = verdicts
        .functions
        .iter()
        .filter(|it| it.is_new_gap)
        .map(|it| it.key.clone())
        .collect();
    let before = known
        .as_ref()
        .filter(|known| known.is_whole())
        .map(unchecked_functions);
    let runs = saved::added(known, analysis, workspace);
    store.save(&runs, &json::write(&verdicts)?)?;
    saved::add_line_coverage(&mut verdicts, &store);
    let overall = runs.narrowed.as_ref().and(before).map(|before| {
        let after = unchecked_functions(&runs.whole);
        Overall {
            mended: before.difference(&after).count(),
            new: after.difference(&before).count(),
            left: after.len(),
        }
    });
    Ok(Measured {
        verdicts,
        store,
        overall,
        ending,
        held,
    })
}

/// A run that the user has stopped is not held against the gates. One that has spent its time budget is.
fn ending(verdicts: &mut Verdicts, gates: &Gates, events: Events) -> Result<()> {
    if verdicts.is_partial {
        if !interrupt::is_out_of_time() {
            return Err(Failure::Interrupted.into());
        }
        let left = if verdicts.unfinished.is_empty() {
            "work".to_owned()
        } else {
            counted(verdicts.unfinished.len(), "function")
        };
        events.warn(format!(
            "the time budget is spent, with {left} left\nhelp: run again with `--resume` to go on from here"
        ));
    }
    gates.apply(verdicts, events)
}
