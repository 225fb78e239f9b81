//! The gates and `accept`: reads and writes what the pure `gate` stage needs.

use std::collections::HashSet;

use anyhow::Result;

use super::accepted_file::{accepted_or_none, read_accepted};
use super::saved::SavedRun;
use crate::config::{Config, Thresholds};
use crate::failure::Failure;
use crate::files;
use crate::gate::accepted::{Accepted, FILE_NAME};
use crate::gate::{self, DenyNew};
use crate::model::{ALL, Events, counted, some_of};
use crate::report::Report;
use crate::report::model::{Function, Verdict};
use crate::trial::Goal;
use crate::workspace::{Location, Workspace};

/// The gates that were typed.
#[derive(Debug, Default)]
pub struct GateOptions {
    pub fail_under: Vec<Thresholds>,
    pub deep_fail_under: Vec<Thresholds>,
    /// With the test types whose own findings count too.
    pub deny_new: Option<Vec<String>>,
    pub allows_uncovered: bool,
    /// For `check`: no more is tried than the gates need.
    pub is_all_that_matters: bool,
    /// For a command that is no gate, so that the configured ones do not apply.
    pub is_off: bool,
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
    pub fn new(typed: &'a GateOptions, config: &Config, workspace: &Workspace, events: Events) -> Result<Self> {
        let configured_scores = config.deep.as_ref().map(|table| table.thresholds()).transpose()?.flatten();
        let thresholds = typed
            .fail_under
            .iter()
            .chain(&typed.deep_fail_under)
            .chain(&config.fail_under)
            .chain(&configured_scores)
            .flat_map(Thresholds::keys);
        config.check_type_names(thresholds.chain(typed.deny_new.iter().flatten()))?;
        let accepted =
            if typed.deny_new.is_some() { read_accepted(workspace)?.0 } else { accepted_or_none(workspace, events) };
        Ok(Gates {
            typed,
            configured: config.fail_under.clone().filter(|_| !typed.is_off),
            configured_scores,
            accepted,
            root: workspace.root.clone(),
        })
    }

    /// What fails, to be told once the report is delivered. Marks the new gaps in the report.
    pub fn apply(&self, report: &mut Report, events: Events) -> Result<()> {
        let narrowing = report.scope.narrowing_flags().join(", ");
        let configured_scores = if report.deep.is_some() { &self.configured_scores } else { &None };
        let is_skipped =
            |typed: &[Thresholds], configured: &Option<Thresholds>| typed.is_empty() && configured.is_some();
        if !narrowing.is_empty()
            && (is_skipped(&self.typed.fail_under, &self.configured)
                || is_skipped(&self.typed.deep_fail_under, configured_scores))
        {
            events.status(
                "Skipping",
                format!("the configured `fail-under`, since this is a part of a run ({narrowing})"),
            );
        }
        let (ratios, scores) = (self.ratios(report), in_force(&self.typed.deep_fail_under, configured_scores, report));
        let mut failures = gate::low_ratios(report, &ratios);
        failures.extend(gate::low_scores(report, &scores));
        if report.partial && report.tests.is_empty() && !(ratios.is_empty() && self.typed.deny_new.is_none()) {
            failures = vec!["nothing is proven, since the time ran out before the first trial".to_owned()];
        }
        let mut help = "`cargo discover show` names the test to strengthen";
        self.mark(report);
        if let Some(deny_new) = self.deny_new() {
            let new_gaps = deny_new.failures(report);
            if !new_gaps.is_empty() {
                help = "`cargo discover explain` says why, and `cargo discover accept` accepts them instead";
            }
            failures.extend(new_gaps);
            if let Some(names) = some_of(deny_new.spared(report).cloned()) {
                events.warn(format!(
                    "the release that wrote {FILE_NAME} could not measure {names}, so those findings pass for now\n\
                     help: run `cargo discover && cargo discover accept`, and commit the file"
                ));
            }
            let stale = self.accepted.stale(report, &|file| self.root.join(file).exists());
            if let Some(names) = some_of(stale.into_iter().cloned()) {
                events.warn(format!("stale entries in {FILE_NAME}: {names}\nhelp: `cargo discover accept` drops them"));
            }
        }
        if failures.is_empty() {
            return Ok(());
        }
        if report.partial {
            help = "run again with `--resume`, or give a larger `--time-budget`";
        }
        Err(Failure::Gate(format!("the gate fails\n    {}\nhelp: {help}", failures.join("\n    "))).into())
    }

    fn ratios(&self, report: &Report) -> Thresholds {
        in_force(&self.typed.fail_under, &self.configured, report)
    }

    fn deny_new(&self) -> Option<DenyNew<'_>> {
        let test_types = self.typed.deny_new.as_ref()?;
        Some(DenyNew { accepted: &self.accepted, test_types, allows_uncovered: self.typed.allows_uncovered })
    }

    /// Marks the accepted findings, and those that fail `--deny-new`.
    pub fn mark(&self, report: &mut Report) {
        self.accepted.mark(report);
        self.deny_new().into_iter().for_each(|deny_new| deny_new.mark(report));
    }

    pub fn is_all_that_matters(&self) -> bool {
        self.typed.is_all_that_matters
    }

    /// The least that the gates need to know of a function, unless a ratio then falls short.
    pub fn goal(&self, id: &str) -> Goal {
        if self.deny_new().is_some_and(|deny_new| deny_new.excuses(id)) { Goal::Nothing } else { self.ratio_goal() }
    }

    pub fn ratio_goal(&self) -> Goal {
        let configured = self.configured.iter().filter(|_| self.typed.fail_under.is_empty());
        let ratios = self.typed.fail_under.iter().chain(configured).flat_map(Thresholds::keys);
        Goal::OneNotice(ratios.chain(self.typed.deny_new.iter().flatten()).map(|name| name.as_str().into()).collect())
    }

    /// Whether the gates cannot be decided without trying the accepted functions.
    pub fn needs_the_accepted(&self, report: &Report) -> bool {
        !gate::low_ratios(report, &self.ratios(report)).is_empty() || gate::has_no_evidence(report)
    }

    /// Whether there is any gate that a function's verdict could fail.
    pub fn judge_functions(&self) -> bool {
        !self.typed.fail_under.is_empty() || self.configured.is_some() || self.typed.deny_new.is_some()
    }

    /// The ids of the functions that make a gate fail.
    pub fn failing_functions(&self, mut report: Report) -> HashSet<String> {
        let mut low = self.ratios(&report);
        low.retain(|name, least| !gate::low_ratios(&report, &[(name.clone(), *least)].into()).is_empty());
        self.mark(&mut report);
        let is_failing =
            |it: &&Function| it.is_new_gap || low.keys().any(|name| it.verdict(name) == Verdict::Unchecked);
        report.functions.iter().filter(is_failing).map(|function| function.id.clone()).collect()
    }

    /// For `check`, once every gate has held.
    pub fn what_held(&self, report: &Report) -> String {
        let checked = counted(report.summary_of(ALL).checked, "checked function");
        let ratios: String =
            self.ratios(report).iter().map(|(name, least)| format!("; {name} is at least {least}%")).collect();
        format!("ok: no new finding, with {checked} and {} accepted{ratios}\n", self.accepted.entries.len())
    }
}

/// What was typed; or else what is configured, which is only for a whole run.
fn in_force(typed: &[Thresholds], configured: &Option<Thresholds>, report: &Report) -> Thresholds {
    match configured {
        Some(configured) if typed.is_empty() && report.scope.narrowing_flags().is_empty() => configured.clone(),
        _ => typed.iter().flatten().map(|(name, least)| (name.clone(), *least)).collect(),
    }
}

/// Returns a line that says what the file holds now.
pub fn accept(location: &Location, reason: &str, events: Events) -> Result<String> {
    let SavedRun { workspace, report, .. } = SavedRun::last(location, events)?;
    let (earlier, text) = read_accepted(&workspace)?;
    let exists = |file: &str| workspace.root.join(file).exists();
    let mut accepted = earlier.updated(&report, &exists);
    let new = accepted.entries.iter_mut().filter(|(id, _)| !earlier.entries.contains_key(*id));
    let added = new.map(|(_, entry)| entry.reason = reason.to_owned()).count();
    files::deliver(&workspace.root.join(FILE_NAME), accepted.write_over(&text)?)?;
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
