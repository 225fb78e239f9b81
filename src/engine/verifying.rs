//! `cargo discover verify`: holds the saved verdicts against plain `cargo test` on really replaced code.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::plain_cargo::PlainCargo;
use super::saved::SavedRun;
use crate::analysis::{Replacement, TestRecord};
use crate::config::Config;
use crate::executor::{self, Places, Strays};
use crate::model::{ALL, Events, counted, stable_hash};
use crate::process::{self, interrupt};
use crate::rebuild::{self, Results, TestResult};
use crate::report::model::{self as json, Function, TestStatus, TrialResult, Verdict};
use crate::{scan, verdict};

/// What plain `cargo test` makes of one function's verdict.
pub struct Audit {
    pub function: Function,
    pub finding: Finding,
}

pub enum Finding {
    Agrees,
    Contradicts(String),
    /// With why.
    NoEvidence(&'static str),
}

/// Half of them checked and half not, as far as there are such; the same for the same functions.
pub fn sample(functions: &[Function], count: usize) -> Vec<&Function> {
    let mut groups = [true, false].map(|is_checked| {
        let has_verdict = |it: &&Function| {
            if is_checked { it.verdict(ALL).is_checked() } else { it.verdict(ALL) == Verdict::Unchecked }
        };
        let mut group: Vec<&Function> = functions.iter().filter(has_verdict).collect();
        group.sort_by_key(|function| stable_hash(&function.id));
        group
    });
    (0..2 * functions.len()).filter_map(|turn| groups[turn % 2].pop()).take(count).collect()
}

pub fn verify(saved: &SavedRun, functions: &[&Function], wants_sandbox: bool, events: Events) -> Result<Vec<Audit>> {
    let SavedRun { workspace, store, report, changed_files } = saved;
    if let Some(file) = changed_files.first() {
        bail!("{file} has changed since the last run\nhelp: run `cargo discover` again first");
    }
    let (config, inventory, _lock) = (Config::read(workspace, events)?, scan::scan(workspace), store.lock(events)?);
    interrupt::listen()?;
    let settings = executor::Settings {
        slots: 0,
        jobs: 1,
        wants_sandbox: wants_sandbox && config.sandbox != Some(false) && process::has_sandbox(),
        writable: config.writable,
        binaries: Vec::new(),
        timeout: config.timeout,
        memory_limit: config.memory_limit,
    };
    let places = Arc::new(Places::new(workspace, store, Strays::default())?);
    let mut cargo = PlainCargo::start((workspace, &inventory), (store, &places), settings, &report.scope, events)?;
    let tests = verdict::read_back(report).tests;
    let is_steady =
        |test: &TestRecord| test.status == TestStatus::Sound && cargo.unchanged.of(test) == TestResult::Passed;
    let tests: Vec<Option<TestRecord>> = tests.into_iter().map(|test| Some(test).filter(is_steady)).collect();
    events.start("Verifying", counted(functions.len(), "function"), functions.len());
    let mut audit = |function: &&Function| {
        let mut finding = Finding::NoEvidence("it has no replacement that can be written out");
        let source =
            inventory.functions().find(|(file, it)| file.name == function.file && *it.key(&file.name) == function.id);
        for tried in &function.replacements {
            let replacement =
                Replacement { code: tried.code.clone(), helpers: tried.helpers.clone(), ..Replacement::default() };
            let Some(texts) = source.and_then(|(file, it)| rebuild::edited(&inventory, file, it, &replacement)) else {
                continue;
            };
            let mut now = judge(tried, &tests, &cargo.with(&texts)?);
            // A random test can pass or fail once by chance.
            if matches!(now, Finding::Contradicts(_)) {
                now = judge(tried, &tests, &cargo.with(&texts)?);
            }
            if !matches!((&finding, &now), (Finding::Contradicts(_), _) | (Finding::Agrees, Finding::NoEvidence(_))) {
                finding = now;
            }
        }
        events.advance();
        Ok(Audit { function: (*function).clone(), finding })
    };
    functions.iter().map(&mut audit).collect()
}

/// `tests` has those that pass unchanged, at their positions in the report.
fn judge(tried: &json::Replacement, tests: &[Option<TestRecord>], results: &Results) -> Finding {
    if !results.has_compiled {
        return Finding::NoEvidence("its replacement does not compile as plain code");
    }
    let mut finding = Finding::NoEvidence("plain `cargo test` does not run its tests to their end");
    for (test_type, trial) in &tried.trials {
        let of_type = || tests.iter().flatten().filter(|test| *test.test_type == **test_type);
        let with = |result| of_type().find(|test| results.of(test) == result);
        let was_heard = |notice: &json::Evidence| {
            tests
                .get(notice.test as usize)
                .is_some_and(|it| it.as_ref().is_some_and(|it| results.of(it) == TestResult::Passed))
        };
        let value = tried.phrase();
        match (trial.result, with(TestResult::Failed), with(TestResult::Unfinished)) {
            (TrialResult::Passed, Some(test), _) => {
                return Finding::Contradicts(format!(
                    "we say that the {test_type} tests pass with {value}, but {} fails",
                    test.label()
                ));
            }
            (TrialResult::Noticed, None, None) if trial.noticed_by.iter().any(was_heard) => {
                return Finding::Contradicts(format!(
                    "we say that the {test_type} tests notice {value}, but they all pass"
                ));
            }
            (TrialResult::Passed, None, None) if with(TestResult::Passed).is_some() => finding = Finding::Agrees,
            (TrialResult::Noticed, Some(_), _) | (TrialResult::Noticed, _, Some(_)) => finding = Finding::Agrees,
            _ => {}
        }
    }
    finding
}
