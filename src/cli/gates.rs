//! The gates, `accept` and `merge`: reads and writes what the pure `gate` stage needs.

use anyhow::{Context, Result, bail};

use super::args::{Accept, Gating, Merge};
use super::last_run::{self, LastRun};
use super::output;
use crate::config::{Config, Thresholds};
use crate::failure::Failure;
use crate::gate::accepted::{Accepted, FILE_NAME};
use crate::gate::{self, Line};
use crate::model::{Events, counted};
use crate::pipeline::check_type_names;
use crate::report::terminal::some_of;
use crate::report::{self, Format, Report};
use crate::store::{self, Store};
use crate::workspace::{Packages, Workspace};

const LARGEST_ACCEPTED_FILE: u64 = 64 << 20;

/// The gates of one run, checked before it starts.
pub struct Gates<'a> {
    typed: &'a Gating,
    configured: Option<Thresholds>,
    configured_scores: Option<Thresholds>,
    accepted: Accepted,
    root: camino::Utf8PathBuf,
}

impl<'a> Gates<'a> {
    pub fn new(typed: &'a Gating, config: &Config, workspace: &Workspace) -> Result<Self> {
        let configured_scores = config.deep.as_ref().map(|table| table.thresholds()).transpose()?.flatten();
        let thresholds = typed
            .fail_under
            .iter()
            .chain(&typed.deep_fail_under)
            .chain(&config.fail_under)
            .chain(&configured_scores)
            .flat_map(Thresholds::keys);
        check_type_names(thresholds.chain(typed.deny_new.iter().flatten()), &config.type_names())?;
        let accepted = if typed.deny_new.is_some() { read_accepted(workspace)?.0 } else { Accepted::default() };
        Ok(Gates {
            typed,
            configured: config.fail_under.clone(),
            configured_scores,
            accepted,
            root: workspace.root.clone(),
        })
    }

    /// What fails, to be told once the report is delivered. Marks the new gaps in the report.
    pub fn apply(&self, report: &mut Report, events: Events) -> Result<()> {
        let in_force = |typed: &[Thresholds], configured: &Option<Thresholds>| match (configured, report.part()) {
            (Some(configured), None) if typed.is_empty() => configured.clone(),
            (Some(_), Some(part)) if typed.is_empty() => {
                events
                    .status("Skipping", format!("the configured `fail-under`, since this is a part of a run ({part})"));
                Thresholds::new()
            }
            _ => typed.iter().flatten().map(|(name, least)| (name.clone(), *least)).collect(),
        };
        let mut failures = gate::low_ratios(report, &in_force(&self.typed.fail_under, &self.configured));
        let configured_scores = self.configured_scores.clone().filter(|_| report.deep.is_some());
        failures.extend(gate::low_scores(report, &in_force(&self.typed.deep_fail_under, &configured_scores)));
        let mut help = "`cargo discover show` names the test to strengthen";
        if let Some(test_types) = &self.typed.deny_new {
            let crossings = Line { accepted: &self.accepted, test_types, allows_uncovered: self.typed.allow_uncovered }
                .hold(report);
            if !crossings.is_empty() {
                help =
                    "`cargo discover show` names the test to strengthen; `cargo discover accept` accepts them instead";
            }
            failures.extend(crossings);
            let stale = self.accepted.stale(report, &|file| self.root.join(file).exists());
            if let Some(names) = some_of(stale.into_iter().cloned()) {
                events.warn(format!("stale entries in {FILE_NAME}: {names}\nhelp: `cargo discover accept` drops them"));
            }
        }
        if failures.is_empty() {
            return Ok(());
        }
        Err(Failure::Gate(format!("the gate fails\n    {}\nhelp: {help}", failures.join("\n    "))).into())
    }
}

/// With its text. No file is an empty list.
fn read_accepted(workspace: &Workspace) -> Result<(Accepted, String)> {
    let path = workspace.root.join(FILE_NAME);
    if !path.exists() {
        return Ok(Default::default());
    }
    if fs_err::metadata(&path)?.len() > LARGEST_ACCEPTED_FILE {
        bail!("`{path}` is over 64 MiB, which is more than it may be");
    }
    let read = || -> Result<_> { fs_err::read_to_string(&path).map(|text| Ok((Accepted::parse(&text)?, text)))? };
    read().map_err(|error| {
        anyhow::anyhow!(
            "cannot read {FILE_NAME}: {}\nhelp: mend it, or delete it and run `cargo discover accept`",
            format!("{error:#}").trim()
        )
    })
}

pub fn accept(typed: &Accept, events: Events) -> Result<()> {
    let LastRun { workspace, report, .. } = LastRun::load(&typed.location)?;
    let (earlier, text) = read_accepted(&workspace)?;
    let exists = |file: &str| workspace.root.join(file).exists();
    let mut accepted = earlier.updated(&report, &exists);
    let new = accepted.entries.iter_mut().filter(|(id, _)| !earlier.entries.contains_key(*id));
    let added = new.map(|(_, entry)| entry.reason = typed.reason.clone().unwrap_or_default()).count();
    store::write(&workspace.root.join(FILE_NAME), accepted.write_over(&text)?)?;
    if let Some(part) = report.part() {
        events.warn(format!(
            "the last run was only a part ({part}), so the entries that it did not look at stay as they are"
        ));
    }
    if added > 0 && !report.scope.test_filters.is_empty() {
        events.warn("some tests did not run, so what only they check is now accepted too; a whole run and another `accept` drop it again");
    }
    let stale = earlier.stale(&report, &exists);
    stale.iter().for_each(|id| events.status("Dropped", format!("the stale entry {id}")));
    output::print(&format!(
        "{FILE_NAME} holds {}: {added} added, {} dropped\n",
        counted(accepted.entries.len(), "function"),
        stale.len()
    ))
}

pub fn merge(typed: &Merge, events: Events) -> Result<()> {
    let workspace = Workspace::load(&typed.location, &Packages::default())?;
    let gates = Gates::new(&typed.gating, &Config::read(&workspace, events)?, &workspace)?;
    let shards = typed.files.iter().map(|file| Ok((file.to_string(), last_run::read(file)?))).collect::<Result<_>>()?;
    let mut report = gate::merge(shards).context("cannot merge")?;
    report.functions.iter_mut().for_each(|function| function.is_new_gap = false);
    let verdict = gates.apply(&mut report, events);
    let store = Store::at(&workspace.target_dir);
    let _lock = store.lock(events)?;
    store::write(&store.report(), report::render(&report, Format::Json, &typed.reporting.layout)?)?;
    output::deliver(&report, &typed.reporting, &typed.location, &store, events).and(verdict)
}
