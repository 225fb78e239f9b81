//! `cargo discover verify`: holds the saved verdicts against plain `cargo test` on really replaced code.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::edits::edited;
use super::judge::{Outcomes, outcomes, steady_tests};
use super::plain_cargo::PlainCargo;
use crate::events::Events;
use crate::exec::TestId;
use crate::exec::executor::{self, Places, RunChoice};
use crate::exec::process::interrupt;
use crate::hash::stable_hash;
use crate::results::Outcome;
use crate::results::analysis::TestRecord;
use crate::results::saved::SavedRun;
use crate::results::verdicts::{JudgedFunction, TrialResult, TriedValue, Verdict, Verdicts};
use crate::source::ALL;
use crate::source::config::Config;
use crate::source::scan::{self, Inventory};
use crate::words::counted;

/// What plain `cargo test` makes of one function's verdict.
pub struct Audit {
    pub function: JudgedFunction,
    pub agreement: Agreement,
}

pub enum Agreement {
    Agrees,
    Contradicts(String),
    /// With why.
    NoEvidence(&'static str),
}

/// Half of them checked and half not, as far as there are such; the same for the same functions.
pub fn sample(functions: &[JudgedFunction], count: usize) -> Vec<&JudgedFunction> {
    let mut groups = [true, false].map(|is_checked| {
        let has_verdict = |it: &&JudgedFunction| {
            if is_checked {
                it.verdict(ALL).is_checked()
            } else {
                it.verdict(ALL) == Verdict::Unchecked
            }
        };
        let mut group: Vec<&JudgedFunction> = functions.iter().filter(has_verdict).collect();
        group.sort_by_key(|function| stable_hash(&*function.key));
        group
    });
    (0..2 * functions.len())
        .filter_map(|turn| groups[turn % 2].pop())
        .take(count)
        .collect()
}

pub fn verify(
    saved: &SavedRun,
    functions: &[&JudgedFunction],
    typed: &RunChoice,
    events: Events,
) -> Result<Vec<Audit>> {
    let SavedRun {
        workspace,
        store,
        verdicts,
        changed_files,
        ..
    } = saved;
    if let Some(file) = changed_files.first() {
        bail!("{file} has changed since the last run\nhelp: run `cargo discover` again first");
    }
    let config = Config::read(workspace, events)?;
    let mut settings = executor::Settings::new(typed, Some(1), &config, &workspace.root, events)?;
    super::plain_cargo::require_safe_servers(&verdicts.tests, &settings)?;
    let inventory = scan::scan(workspace);
    let _lock = store.lock(events)?;
    interrupt::listen()?;
    let places = Arc::new(Places::new(workspace, store.folder())?);
    executor::choose_sandbox(&mut settings, &places, true, events)?;
    settings.with_final_reset(|| {
        let (folder, scope) = (store.folder(), &verdicts.scope);
        let mut cargo = PlainCargo::open(workspace, &inventory, folder, &places, &settings, scope)?
            .with_unchanged_runs(scope, events)?;
        let tests = steady_tests(&cargo, &verdicts.tests);
        let count = functions.len();
        events.start("Verifying", counted(count, "function"), count);
        let mut audits = Vec::new();
        for function in functions {
            let agreement = audit(&mut cargo, &inventory, function, &tests, verdicts)?;
            audits.push(Audit {
                function: (*function).clone(),
                agreement,
            });
            events.advance();
        }
        Ok(audits)
    })
}

/// One contradiction outweighs any agreement, and one agreement any lack of evidence.
fn audit(
    cargo: &mut PlainCargo,
    inventory: &Inventory,
    function: &JudgedFunction,
    tests: &[(TestId, &TestRecord)],
    verdicts: &Verdicts,
) -> Result<Agreement> {
    let mut agreement = Agreement::NoEvidence("it has no replacement that can be written out");
    let Some((file, source)) = inventory.function(&function.file, &function.key) else {
        return Ok(agreement);
    };
    for tried in &function.replacements {
        let Some(texts) = edited(inventory, file, source, &tried.replacement()) else {
            continue;
        };
        let mut now = compare(function, tried, outcomes(cargo, &texts, tests)?, verdicts);
        // A test with random inputs can pass once by chance.
        if matches!(now, Agreement::Contradicts(_)) {
            now = compare(function, tried, outcomes(cargo, &texts, tests)?, verdicts);
        }
        match (&agreement, &now) {
            (_, Agreement::Contradicts(_)) => return Ok(now),
            (Agreement::Agrees, _) => {}
            _ => agreement = now,
        }
    }
    Ok(agreement)
}

fn compare(
    function: &JudgedFunction,
    tried: &TriedValue,
    real: Option<Outcomes>,
    verdicts: &Verdicts,
) -> Agreement {
    let Some(real) = real else {
        return Agreement::NoEvidence("its replacement does not compile as plain code");
    };
    let mut agreement =
        Agreement::NoEvidence("plain `cargo test` does not run its tests to their end");
    let value = tried.phrase();
    // A type of test that we saw no call from has no trial.
    let mut unasked = real
        .iter()
        .filter(|(name, _)| !tried.trials.contains_key(*name));
    if function.verdict(ALL) == Verdict::Unchecked
        && let Some(test) = unasked.find_map(|(_, it)| failing_test(it, verdicts))
    {
        return Agreement::Contradicts(format!(
            "we say that no test notices {value}, but {} fails",
            test.label()
        ));
    }
    for (test_type, trial) in &tried.trials {
        let Some(real) = real.get(test_type) else {
            continue;
        };
        let our_test_passes = trial
            .noticed_by
            .iter()
            .any(|ours| real.passed.contains(&ours.test));
        match (trial.result, failing_test(real, verdicts)) {
            (TrialResult::Passed, Some(test)) => {
                let test = test.label();
                return Agreement::Contradicts(format!(
                    "we say that the {test_type} tests pass with {value}, but {test} fails"
                ));
            }
            (TrialResult::Passed, None)
                if real.notices.is_empty()
                    && real.unheard.is_empty()
                    && !real.passed.is_empty() =>
            {
                agreement = Agreement::Agrees
            }
            (TrialResult::Noticed, _) if !real.notices.is_empty() => agreement = Agreement::Agrees,
            (TrialResult::Noticed, _) if our_test_passes => {
                return Agreement::Contradicts(format!(
                    "we say that the {test_type} tests notice {value}, but they all pass"
                ));
            }
            _ => {}
        }
    }
    agreement
}

/// A crash also takes the other tests of its process with it, so it names no test for sure.
fn failing_test<'a>(real: &Outcome, verdicts: &'a Verdicts) -> Option<&'a TestRecord> {
    let notice = real
        .notices
        .iter()
        .find(|it| !it.cause.is_crash_or_limit())?;
    verdicts.test(notice.test)
}
