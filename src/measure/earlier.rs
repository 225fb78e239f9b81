//! What a run takes from the ones before it, and what it leaves for the next.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::baseline::Baselines;
use super::records::noticers;
use super::trial::{Roster, Subject};
use crate::build::instrument::Plan;
use crate::build::{Builder, Built};
use crate::events::Events;
use crate::exec::{TestId, TestStatus};
use crate::files::{self, real_path};
use crate::hash::hash_of;
use crate::results::analysis::{Analysis, FunctionRecord, Inputs};
use crate::results::gate::accepted;
use crate::results::reuse::{Basis, Known, Memo, Surroundings};
use crate::results::store::{Runs, Store};
use crate::source::{FunctionKey, Project};
use crate::words::counted;

const MEMO_FILE: &str = "outcomes.json";
/// A notice by a test this quick is seen once more before it counts. So a stale `checked` is rare, even where we cannot
/// watch an input.
const QUICK_TEST: Duration = Duration::from_millis(50);

pub struct Earlier<'a> {
    pub runs: Option<&'a Runs>,
    pub store: &'a Store,
    /// `--resume`.
    pub resumes: bool,
    /// `--fresh`.
    pub is_fresh: bool,
    /// Whether the tests that earlier runs distrusted stay so, as for `--only-unchecked`.
    pub keeps_distrust: bool,
    /// The files that our reports go to, which are no input of any test.
    pub outputs: &'a [Utf8PathBuf],
}

impl Earlier<'_> {
    /// The outcomes of earlier runs that still hold.
    pub(super) fn memo(
        &self,
        builder: &Builder,
        inputs: &Inputs,
        plan: &Plan,
        built: &Built,
        baselines: &Baselines,
    ) -> Memo {
        let Project {
            workspace,
            inventory,
            ..
        } = builder.project;
        let mut others = workspace.other_files(&inputs.files, &built.artifacts.path_dependencies);
        others.extend(inputs.files.clone());
        others.remove(accepted::FILE_NAME);
        for path in self.outputs.iter().filter_map(|path| real_path(path).ok()) {
            others.remove(&workspace.relative(&path));
        }
        for file in &inventory.files {
            others.remove(&file.name);
        }
        let limits = (built.executor.support, &builder.running.services);
        let variables = std::env::vars_os();
        let surroundings = Surroundings {
            setting: hash_of(&(
                limits,
                &builder.toolchain.runner,
                &built.artifacts.basis,
                others,
            )),
            variables: variables
                .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
                .collect(),
            run_in_build: workspace
                .packages
                .iter()
                .filter(|it| it.runs_in_build)
                .map(|it| it.name.as_str())
                .collect(),
        };
        let basis = Basis::of(inventory, plan, &built.suite.tests, &surroundings);
        let statuses: Vec<TestStatus> = baselines
            .by_test
            .iter()
            .map(|it| it.status.plain())
            .collect();
        let memo: Memo = files::recall(&self.store.own_path(MEMO_FILE)).unwrap_or_default();
        memo.on(basis, &baselines.reach, &statuses, self.is_fresh)
    }

    pub(super) fn keep(&self, memo: &Memo) -> Result<()> {
        files::keep(&self.store.own_path(MEMO_FILE), memo)
    }

    /// Tells each subject which tests noticed it last time. A resumed run also gets the outcomes so far, and the distrust.
    pub(super) fn inform(
        &self,
        analysis: &mut Analysis,
        positions: &[usize],
        subjects: &mut [Subject],
        events: Events,
    ) {
        let resumed = self.resumed(analysis);
        if self.resumes && resumed.is_none() {
            let why = if self.runs.is_some_and(|runs| runs.last().is_partial) {
                "files or flags have changed since the interrupted run"
            } else {
                "there is no interrupted run to resume"
            };
            events.warn(format!("{why}, so this one starts afresh"));
        }
        let Some(earlier) = resumed.or(self.whole()) else {
            return;
        };
        if resumed.is_some() || self.keeps_distrust {
            analysis.learn_from(earlier);
        }
        let new_id = earlier.ids_in(analysis);
        let known: HashMap<&FunctionKey, &FunctionRecord> =
            earlier.functions.iter().map(|it| (&it.key, it)).collect();
        for (at, subject) in positions.iter().zip(subjects.iter_mut()) {
            let record = &mut analysis.functions[*at];
            let Some(known) = known.get(&record.key) else {
                continue;
            };
            subject.noticed_before = noticers(&known.evidence, &new_id);
            if resumed.is_some() {
                subject.outcomes.clone_from(&known.evidence.outcomes);
                subject.begun.clone_from(&known.evidence.begun);
                record.replacements.clone_from(&known.replacements);
            }
        }
        if resumed.is_some() {
            let settled = subjects
                .iter()
                .filter(|subject| !subject.outcomes.is_empty())
                .count();
            events.status(
                "Resuming",
                format!("with {} already settled", counted(settled, "result")),
            );
        }
    }

    pub(super) fn whole(&self) -> Option<&Analysis> {
        self.runs.map(|runs| &runs.whole)
    }

    /// The interrupted run, if the user asks to go on from it and nothing has changed. It has the same tests.
    pub(super) fn resumed(&self, analysis: &Analysis) -> Option<&Analysis> {
        let last = self.runs?.last();
        let (then, now) = (last.inputs.as_ref()?, analysis.inputs.as_ref()?);
        // A new file at the top is most likely where the first run's output went.
        let is_same = then.setting == now.setting
            && then
                .files
                .iter()
                .all(|(file, hash)| now.files.get(file) == Some(hash))
            && now
                .files
                .keys()
                .all(|file| then.files.contains_key(file) || !file.contains('/'));
        (self.resumes && last.is_partial && is_same).then_some(last)
    }
}

/// Gives the subjects what is known of them. Returns how many results of single tests that is.
pub fn hand_out(memo: &Memo, subjects: &mut [Subject], roster: &mut Roster) -> usize {
    for (test, count) in TestId::over(&memo.passes) {
        roster[test].passes += count;
    }
    let mut count = 0;
    for subject in subjects {
        let Some(known) = memo.subjects.get(&subject.slot) else {
            continue;
        };
        subject
            .noticed_before
            .splice(..0, known.noticers.iter().copied());
        subject.values = known.values.clone();
        subject.lacks_second = known.lacks_second.clone();
        let is_resumed = !subject.outcomes.is_empty() || !subject.begun.is_empty();
        if !is_resumed {
            count += hand_out_outcomes(known, subject, roster);
        }
    }
    count
}

fn hand_out_outcomes(known: &Known, subject: &mut Subject, roster: &Roster) -> usize {
    let reaching = roster.reaching(subject.slot);
    let mut count = 0;
    for (test_type, outcomes) in &known.outcomes {
        let mut kept = Vec::with_capacity(outcomes.len());
        for (choice, outcome) in (0..).zip(outcomes) {
            let mut outcome = outcome.clone().renumbered(|test| {
                reaching
                    .binary_search_by_key(&test, |it| it.0)
                    .ok()
                    .map(|_| test)
            });
            count += outcome.passed.len() + outcome.notices.len();
            let quick = outcome.notices.extract_if(.., |it| {
                !it.cause.is_crash_or_limit() && roster.baseline(it.test).duration <= QUICK_TEST
            });
            subject.proven.extend(quick.map(|notice| (choice, notice)));
            kept.push(outcome);
        }
        subject.begun.insert(test_type.clone(), kept);
    }
    count
}

/// Adds to the memo what the trials found.
pub fn learn(memo: &mut Memo, subjects: &[Subject], roster: &Roster) {
    for subject in subjects {
        let mut outcomes: BTreeMap<_, _> = subject
            .begun
            .clone()
            .into_iter()
            .chain(subject.outcomes.clone())
            .collect();
        for each in outcomes.values_mut() {
            // An outcome is no use without the value that it is for.
            each.truncate(subject.values.iter().map_while(Option::as_ref).count());
            each.iter_mut().for_each(|outcome| outcome.unheard.clear());
        }
        let noticers = outcomes
            .values()
            .flatten()
            .filter_map(|outcome| Some(outcome.notices.first()?.test))
            .collect();
        let known = Known {
            outcomes,
            values: subject.values.clone(),
            lacks_second: subject.lacks_second.clone(),
            noticers,
        };
        memo.subjects.insert(subject.slot, known);
    }
    for outcome in memo
        .subjects
        .values_mut()
        .flat_map(|known| known.outcomes.values_mut().flatten())
    {
        *outcome = std::mem::take(outcome)
            .renumbered(|test| (roster.status(test) == TestStatus::Sound).then_some(test));
    }
    memo.passes = TestId::over(roster.tests)
        .map(|(test, _)| roster[test].passes)
        .collect();
}
