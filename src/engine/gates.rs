//! The gates and `accept`: reads and writes what the pure `gate` stage needs.

use anyhow::{Result, bail};

use super::saved::SavedRun;
use crate::config::{Config, Thresholds};
use crate::failure::Failure;
use crate::files;
use crate::gate::accepted::{Accepted, FILE_NAME};
use crate::gate::{self, DenyNew};
use crate::model::{Events, counted, some_of};
use crate::report::Report;
use crate::workspace::{Location, Workspace};

const LARGEST_ACCEPTED_FILE: u64 = 64 << 20;

/// The gates that were typed.
#[derive(Debug, Default)]
pub struct GateOptions {
    pub fail_under: Vec<Thresholds>,
    pub deep_fail_under: Vec<Thresholds>,
    /// With the test types whose own findings count too.
    pub deny_new: Option<Vec<String>>,
    pub allows_uncovered: bool,
}

/// The gates of one run, checked before it starts.
pub struct Gates<'a> {
    typed: &'a GateOptions,
    configured: Option<Thresholds>,
    configured_scores: Option<Thresholds>,
    accepted: Accepted,
    root: camino::Utf8PathBuf,
}

impl<'a> Gates<'a> {
    pub fn new(typed: &'a GateOptions, config: &Config, workspace: &Workspace) -> Result<Self> {
        let configured_scores = config.deep.as_ref().map(|table| table.thresholds()).transpose()?.flatten();
        let thresholds = typed
            .fail_under
            .iter()
            .chain(&typed.deep_fail_under)
            .chain(&config.fail_under)
            .chain(&configured_scores)
            .flat_map(Thresholds::keys);
        config.check_type_names(thresholds.chain(typed.deny_new.iter().flatten()))?;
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
        let configured_scores = if report.deep.is_some() { self.configured_scores.clone() } else { None };
        failures.extend(gate::low_scores(report, &in_force(&self.typed.deep_fail_under, &configured_scores)));
        let mut help = "`cargo discover show` names the test to strengthen";
        if let Some(test_types) = &self.typed.deny_new {
            let new_gaps =
                DenyNew { accepted: &self.accepted, test_types, allows_uncovered: self.typed.allows_uncovered }
                    .failures(report);
            if !new_gaps.is_empty() {
                help =
                    "`cargo discover show` names the test to strengthen; `cargo discover accept` accepts them instead";
            }
            failures.extend(new_gaps);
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

/// Returns a line that says what the file holds now.
pub fn accept(location: &Location, reason: &str, events: Events) -> Result<String> {
    let SavedRun { workspace, report, .. } = SavedRun::last(location, events)?;
    let (earlier, text) = read_accepted(&workspace)?;
    let exists = |file: &str| workspace.root.join(file).exists();
    let mut accepted = earlier.updated(&report, &exists);
    let new = accepted.entries.iter_mut().filter(|(id, _)| !earlier.entries.contains_key(*id));
    let added = new.map(|(_, entry)| entry.reason = reason.to_owned()).count();
    files::write(&workspace.root.join(FILE_NAME), accepted.write_over(&text)?)?;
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
    Ok(format!(
        "{FILE_NAME} holds {}: {added} added, {} dropped\n",
        counted(accepted.entries.len(), "function"),
        stale.len()
    ))
}
