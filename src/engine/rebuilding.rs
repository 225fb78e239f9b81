//! `--rebuild`: really replaces the bodies that no switch can reach.

use std::collections::BTreeMap;

use anyhow::Result;

use super::plain_cargo::PlainCargo;
use super::session::Session;
use crate::analysis::{Analysis, Evidence, FunctionRecord, TestRecord};
use crate::model::{Cause, Isolation, Notice, Outcome, SkipReason, TestId, TestStatus, counted};
use crate::rebuild::{self, Results, TestResult};

/// How a test starts a cargo of its own.
const CARGO_WORDS: [&str; 3] = ["Command::new(\"cargo\")", "\"CARGO\")", "escargot"];

impl Session<'_> {
    /// Whether the function may run where no probe sees it.
    pub(super) fn needs_rebuild(&self, record: &FunctionRecord, builds_itself: bool) -> bool {
        let runs_in_build =
            || self.project.workspace.packages.iter().any(|it| it.name == record.package && it.runs_in_build);
        record.skip == Some(SkipReason::ConstFn)
            || record.skip.is_none() && record.evidence.reach.is_empty() && (builds_itself || runs_in_build())
    }

    pub(super) fn tests_start_cargo(&self, tests: &[TestRecord]) -> bool {
        let mut files = self.project.inventory.files.iter().filter(|file| file.is_test);
        files.any(|file| {
            CARGO_WORDS.iter().any(|words| file.text.contains(words))
                && tests.iter().any(|test| (&test.package, &test.target) == (&file.package, &file.target))
        })
    }

    pub(super) fn rebuild(&self, analysis: &mut Analysis) -> Result<()> {
        let (inventory, count) =
            (&self.project.inventory, analysis.functions.iter().filter(|it| it.needs_rebuild).count());
        if count == 0 {
            return Ok(());
        }
        self.events.enter("rebuild");
        let settings = self.executor_settings(0, Vec::new());
        let mut cargo = PlainCargo::start(
            (self.project.workspace, inventory),
            (self.store, self.places),
            settings,
            &analysis.scope,
            self.events,
        )?;
        let is_steady = |(_, test): &(TestId, &TestRecord)| {
            test.status == TestStatus::Sound && cargo.unchanged.of(test) == TestResult::Passed
        };
        let tests: Vec<(TestId, &TestRecord)> = TestId::over(&analysis.tests).filter(is_steady).collect();
        self.events.start("Rebuilding", format!("for {}", counted(count, "function")), count);
        for record in analysis.functions.iter_mut().filter(|it| it.needs_rebuild) {
            let Some((file, function)) =
                inventory.functions().find(|(file, it)| file.name == record.file && it.key(&file.name) == record.key)
            else {
                continue;
            };
            let mut run =
                |replacement| cargo.with(&rebuild::edited(inventory, file, function, replacement).unwrap_or_default());
            let (tripwire, mut replacements) = (rebuild::tripwire(), Vec::new());
            let tripped = run(&tripwire)?;
            // What the compiler has run can matter to any test.
            let reach =
                tests.iter().filter(|(_, test)| !tripped.has_compiled || tripped.of(test) != TestResult::Passed);
            let mut evidence = Evidence { reach: reach.map(|(id, _)| *id).collect(), ..Evidence::default() };
            let values = rebuild::replacements(function, &self.project.values);
            for replacement in values.iter().filter(|_| !evidence.reach.is_empty()) {
                let first = run(replacement)?;
                let has_failure = tests.iter().any(|(_, test)| first.of(test) != TestResult::Passed);
                let second = if first.has_compiled && has_failure { Some(run(replacement)?) } else { None };
                replacements.push((
                    replacement.clone(),
                    outcomes(&evidence.reach, &analysis.tests, &first, second.as_ref()),
                    first.has_compiled,
                ));
            }
            record.needs_rebuild = false;
            self.events.advance();
            if !evidence.reach.is_empty() && replacements.iter().all(|(.., has_compiled)| !has_compiled) {
                (record.skip, record.has_probe) = (Some(SkipReason::DoesNotCompile), false);
                continue;
            }
            for (replacement, by_type, _) in replacements.into_iter().filter(|(.., has_compiled)| *has_compiled) {
                by_type
                    .into_iter()
                    .for_each(|(name, outcome)| evidence.outcomes.entry(name).or_default().push(outcome));
                record.replacements.push(replacement);
            }
            if !evidence.reach.is_empty() || record.skip == Some(SkipReason::ConstFn) && !tests.is_empty() {
                (record.skip, record.has_probe, record.evidence) =
                    (record.skip.filter(|_| evidence.reach.is_empty()), true, evidence);
            }
        }
        self.events.enter("report");
        Ok(())
    }
}

/// A failure counts if a second run repeats it.
fn outcomes(
    reach: &[TestId],
    tests: &[TestRecord],
    first: &Results,
    second: Option<&Results>,
) -> BTreeMap<crate::model::TestType, Outcome> {
    let mut by_type: BTreeMap<_, Outcome> = BTreeMap::new();
    for (test, record) in reach.iter().map(|id| (*id, &tests[id.index()])) {
        let outcome = by_type.entry(record.test_type.clone()).or_default();
        let mut notice =
            |cause| outcome.notices.push(Notice { test, cause, place: None, failures: 2, isolation: Isolation::Any });
        match (first.of(record), second.unwrap_or(first).of(record)) {
            (TestResult::Failed, TestResult::Failed) => notice(Cause::Panic),
            (TestResult::Unfinished, TestResult::Unfinished) => {
                notice(if first.was_ended { Cause::Timeout } else { Cause::Crash })
            }
            (TestResult::Passed, TestResult::Passed) => outcome.passed.push((test, Isolation::Any)),
            _ => outcome.unheard.push((test, SkipReason::UnheardTests)),
        }
        outcome.notices.sort_by_key(|notice| notice.cause);
    }
    by_type
}
