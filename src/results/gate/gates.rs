//! The gates that are in force for one run.

use crate::source::diff::ChangedLines;
use crate::source::scan::Inventory;
use std::collections::HashSet;

use anyhow::Result;

use super::accepted::{Accepted, FILE_NAME, command_with};
use super::file::read_accepted;
use super::options::GateOptions;
use super::rules::DenyNew;
use super::thresholds::{Minimum, Minimums};
use crate::events::Events;
use crate::failure::Failure;
use crate::results::analysis::Analysis;
use crate::results::verdicts::{GateResult, GateRule, JudgedFunction, Verdict, Verdicts, judge};
use crate::source::config::Config;
use crate::source::workspace::Workspace;
use crate::source::{ALL, FunctionKey, TestType};
use crate::words::{counted, for_shell, some_of};

const NOTHING_PROVEN: &str = "nothing is proven, since the time ran out before the first trial";

/// The gates of one run, checked before it starts.
pub struct Gates<'a> {
    typed: &'a GateOptions,
    ratios: Minimums,
    scores: Minimums,
    accepted: Accepted,
    /// The members that the accepted findings are from, and that this run leaves out.
    missed_members: Vec<String>,
    root: camino::Utf8PathBuf,
}

impl<'a> Gates<'a> {
    pub fn new(
        typed: &'a GateOptions,
        config: &Config,
        workspace: &Workspace,
        inventory: &Inventory,
        events: Events,
    ) -> Result<Self> {
        let [ratios, scores] = Minimums::read(typed, config)?;
        config.check_type_names(typed.deny_new.iter().flatten())?;
        let accepted = match read_accepted(workspace) {
            Ok((accepted, _)) => super::file::followed(accepted, inventory, workspace),
            Err(error) if typed.deny_new.is_some() => return Err(error),
            Err(error) => {
                events.warn(error.to_string());
                Accepted::default()
            }
        };
        let measured = workspace.packages.iter().filter(|it| {
            accepted
                .measured
                .as_ref()
                .is_some_and(|m| !m.without.contains(&it.name))
        });
        let missed_members = measured
            .filter(|it| !it.selected)
            .map(|it| it.name.clone())
            .collect();
        Ok(Gates {
            typed,
            ratios,
            scores,
            accepted,
            missed_members,
            root: workspace.root.clone(),
        })
    }

    /// Marks the new gaps, and returns what fails as an error. The caller shows that after it has delivered the report.
    pub fn apply(&self, verdicts: &mut Verdicts, events: Events) -> Result<()> {
        if self.ratios.are_set_aside(verdicts)
            || verdicts.deep.is_some() && self.scores.are_set_aside(verdicts)
        {
            let narrowing = verdicts.scope.narrowing_flags().join(", ");
            events.status(
                "Skipping",
                format!("the configured `fail-under`, since this is a part of a run ({narrowing})"),
            );
        }
        let mut results = self.threshold_results(verdicts);
        self.mark(verdicts);
        let new_gaps = self.deny_new_result(verdicts);
        let has_new_gaps = new_gaps.iter().any(|it| !it.failures.is_empty());
        results.extend(new_gaps);
        let blind_spots = self.blind_spots(verdicts);
        for result in &mut results {
            if verdicts.is_partial && verdicts.tests.is_empty() {
                result.failures = vec![NOTHING_PROVEN.to_owned()];
            } else {
                result.failures.extend_from_slice(&blind_spots);
            }
        }
        let mut failures: Vec<String> = results.iter().flat_map(|it| it.failures.clone()).collect();
        let mut said = HashSet::new();
        failures.retain(|failure| said.insert(failure.clone()));
        verdicts.gates = results;
        if self.typed.deny_new.is_some() {
            self.warn_about_accepted(verdicts, has_new_gaps, events);
        }
        if failures.is_empty() {
            return Ok(());
        }
        let help = next_step(verdicts, has_new_gaps);
        Err(Failure::Gate(format!(
            "the gate fails\n    {}\nhelp: {help}",
            failures.join("\n    ")
        ))
        .into())
    }

    /// The reasons, beyond any one function, for which no gate can pass.
    fn blind_spots(&self, verdicts: &Verdicts) -> Vec<String> {
        let unparsed = some_of(verdicts.scope.unparsed_files.iter().cloned()).map(|files| {
            format!("we cannot parse {files}, and so cannot say what tests check there")
        });
        let rebuilds = (verdicts.is_partial && self.typed.needs_rebuilds)
            .then(|| "the run ended early, so `--rebuild` may have more to find".to_owned());
        unparsed.into_iter().chain(rebuilds).collect()
    }

    fn threshold_results(&self, verdicts: &Verdicts) -> Vec<GateResult> {
        let ratios = self.ratios.in_force(verdicts).iter();
        let mut results: Vec<_> = ratios.map(|minimum| minimum.for_ratios(verdicts)).collect();
        if verdicts.deep.is_some() || self.scores.is_typed() {
            let scores = self.scores.in_force(verdicts).iter();
            results.extend(scores.map(|minimum| minimum.for_scores(verdicts)));
        }
        results
    }

    fn deny_new_result(&self, verdicts: &Verdicts) -> Option<GateResult> {
        self.deny_new().map(|deny_new| GateResult {
            rule: GateRule::DenyNew {
                test_types: deny_new.test_types.to_vec(),
                allows_uncovered: deny_new.allows_uncovered,
            },
            package: None,
            failures: deny_new.failures(verdicts),
        })
    }

    /// Warns if the file of accepted findings needs renewing.
    fn warn_about_accepted(&self, verdicts: &Verdicts, has_new_gaps: bool, events: Events) {
        let measured = self.accepted.measured.as_ref();
        let other = measured.filter(|it| it.flags != verdicts.scope.build_flags);
        let differences = [
            some_of(self.missed_members.iter().cloned())
                .map(|members| format!("it leaves out {members}")),
            other.map(|it| format!("they were measured with `{}`", command_with(&it.flags))),
        ];
        for difference in differences.into_iter().flatten() {
            events.warn(format!(
                "this gate may hold less than the accepted findings cover: {difference}\n\
         help: a plain `cargo discover check` takes what {FILE_NAME} says was measured"
            ));
        }
        if has_new_gaps && self.accepted.is_of_earlier_version {
            events.warn(format!( "{FILE_NAME} is from an earlier release, so it may lack findings that only later releases can measure\n\
                     help: run `cargo discover && cargo discover accept` once, and commit the file"
                ));
        }
        let stale = self
            .accepted
            .stale(verdicts, &|file| self.root.join(file).exists());
        if let Some(names) = some_of(stale.iter().map(ToString::to_string)) {
            events.warn(format!(
                "stale entries in {FILE_NAME}: {names}\nhelp: `cargo discover accept` drops them"
            ));
        }
    }

    fn deny_new(&self) -> Option<DenyNew<'_>> {
        let test_types = self.typed.deny_new.as_ref()?;
        Some(DenyNew {
            accepted: &self.accepted,
            test_types,
            allows_uncovered: self.typed.allows_uncovered,
        })
    }

    /// Marks the accepted findings, and those that fail `--deny-new`.
    pub fn mark(&self, verdicts: &mut Verdicts) {
        self.accepted.mark(verdicts);
        if let Some(deny_new) = self.deny_new() {
            deny_new.mark(verdicts);
        }
    }

    pub fn is_check(&self) -> bool {
        self.typed.is_check
    }

    /// Says what a diff newly leaves out of the gate, so that a reviewer sees it.
    pub fn list_exemptions(&self, lines: &ChangedLines, events: Events) {
        let mut added = lines.added_skips();
        if let Some(text) = lines.text_before(FILE_NAME) {
            let before = Accepted::parse(text).unwrap_or_default().entries;
            for (key, entry) in &self.accepted.entries {
                let moved = || {
                    before
                        .values()
                        .find(|it| !it.code.is_empty() && it.code == entry.code)
                };
                let is_known = before.get(key).or_else(moved).is_some_and(|it| {
                    it.not_covered || !entry.not_covered && entry.unchecked.is_subset(&it.unchecked)
                });
                let reason = if entry.reason.is_empty() {
                    "no reason is given"
                } else {
                    &entry.reason
                };
                added.extend((!is_known).then(|| format!("{key} is accepted: {reason}")));
            }
        }
        if !added.is_empty() {
            events.warn(format!(
                "this change exempts code from the gate\n    {}",
                added.join("\n    ")
            ));
        }
    }

    /// Whether `--deny-new` passes the function whatever its verdicts, so that only a ratio could need them.
    pub fn excuses(&self, function: &FunctionKey) -> bool {
        self.deny_new()
            .is_some_and(|deny_new| deny_new.excuses(function))
    }

    /// Takes the accepted findings out of the changed functions, and says so. An entry whose function has been mended since
    /// spares nothing.
    pub fn spare_the_accepted(
        &self,
        changed: &mut HashSet<FunctionKey>,
        analysis: &Analysis,
        events: Events,
    ) {
        if !changed.iter().any(|key| self.excuses(key)) {
            return;
        }
        let mut verdicts = judge(analysis);
        self.accepted.mark(&mut verdicts);
        let mut names = Vec::new();
        for function in verdicts.functions {
            let key = &function.key;
            if changed.contains(key) && self.excuses(key) && function.is_accepted(ALL) {
                changed.remove(key);
                names.push(function.name);
            }
        }
        if let Some(names) = some_of(names.into_iter()) {
            events.warn(format!("no small change is made in accepted findings, though their lines have changed: {names}"));
        }
    }

    /// The types of test that a gate names.
    pub fn gated_types(&self) -> Vec<TestType> {
        let names = self
            .ratios
            .all()
            .iter()
            .flat_map(|minimum| minimum.least.keys())
            .chain(self.typed.deny_new.iter().flatten());
        names.map(|name| name.as_str().into()).collect()
    }

    /// Whether the gates cannot be decided without trying the accepted functions.
    pub fn needs_the_accepted(&self, verdicts: &Verdicts) -> bool {
        let mut minimums = self.ratios.in_force(verdicts).iter();
        minimums.any(|minimum| !minimum.for_ratios(verdicts).failures.is_empty())
    }

    /// The functions that make a gate fail.
    pub fn failing_functions(&self, mut verdicts: Verdicts) -> HashSet<FunctionKey> {
        let minimums = self.ratios.in_force(&verdicts).iter();
        let low: Vec<_> = minimums
            .map(|minimum| (minimum, minimum.low_types(&verdicts)))
            .collect();
        self.mark(&mut verdicts);
        let lowers_a_ratio = |function: &JudgedFunction| {
            low.iter()
                .filter(|(minimum, _)| {
                    minimum
                        .package
                        .as_ref()
                        .is_none_or(|it| *it == function.package)
                })
                .flat_map(|(_, types)| types)
                .any(|name| {
                    function.verdict(name) == Verdict::Unchecked || function.is_in_doubt(name)
                })
        };
        verdicts
            .functions
            .into_iter()
            .filter(|function| function.is_new_gap || lowers_a_ratio(function))
            .map(|function| function.key)
            .collect()
    }

    /// For `check`, once every gate has held.
    pub fn what_held(&self, verdicts: &Verdicts) -> String {
        let checked = counted(verdicts.summary_of(ALL).checked, "checked function");
        let depth = verdicts.deep.as_ref().and_then(|by_type| by_type.get(ALL));
        let score = depth.map(|it| {
            format!(
                "; tests notice {} of {}",
                it.killed,
                counted(it.counted(&verdicts.scope), "small change")
            )
        });
        let mut ratios = String::new();
        for Minimum { package, least } in self.ratios.in_force(verdicts) {
            let place = package
                .as_ref()
                .map(|it| format!(" in {it}"))
                .unwrap_or_default();
            ratios.extend(
                least
                    .iter()
                    .map(|(name, least)| format!("; {name} is at least {least}%{place}")),
            );
        }
        format!(
            "ok: no new finding, with {checked} and {} accepted{ratios}{}\n",
            self.accepted.entries.len(),
            score.unwrap_or_default()
        )
    }
}

/// Gives a saved run the results of its gates. `--deny-new` is judged again, since more may be accepted by now.
pub fn restore_gates(verdicts: &mut Verdicts, mut results: Vec<GateResult>, accepted: &Accepted) {
    for result in &mut results {
        if let GateRule::DenyNew {
            test_types,
            allows_uncovered,
        } = &result.rule
        {
            let deny_new = DenyNew {
                accepted,
                test_types,
                allows_uncovered: *allows_uncovered,
            };
            deny_new.mark(verdicts);
            result.failures = deny_new.failures(verdicts);
        }
    }
    verdicts.gates = results;
    verdicts.summarise();
}

/// What to do first about a gate that fails.
fn next_step(verdicts: &Verdicts, has_new_gaps: bool) -> String {
    let quoted = |flag: &String| format!(" {}", for_shell(flag));
    let flags: String = verdicts.scope.run_flags.iter().map(quoted).collect();
    if verdicts.is_partial {
        "run again with `--resume`, or give a larger `--time-budget`".to_owned()
    } else if !verdicts.scope.unparsed_files.is_empty() {
        "to gate the rest, name each such file under `exclude-files` in [workspace.metadata.discover]".to_owned()
    } else if has_new_gaps {
        format!(
            "`cargo discover explain{flags}` says why, and `cargo discover accept` accepts them instead"
        )
    } else if verdicts.has_low_score() && verdicts.scope.changed_lines {
        format!(
            "add a test that fails with each change; `cargo discover explain FILE:LINE{flags}` looks for one"
        )
    } else {
        "`cargo discover show FUNCTION` names the test to strengthen".to_owned()
    }
}
