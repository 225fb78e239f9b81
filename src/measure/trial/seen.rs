//! Reads what a run shows of each of its tests.

use super::TestId;
use super::roster::Roster;
use super::work::{Step, Work};
use crate::exec::reading::{self, Together};
use crate::exec::{Ending, FailureKind, PassRule, Run, Value};
use crate::source::{DOC, Place, SkipReason};

#[derive(Debug, Clone, PartialEq)]
pub enum Seen {
    Passed,
    Failed(FailureKind, Option<Place>),
    /// It would never have ended.
    Endless(FailureKind),
    /// A hasty run met a limit or crashed.
    Stopped,
    /// It failed without coming to the replacement.
    FailedUnchanged,
    /// It passed without coming to the replacement.
    Missed,
    /// With what stopped it, in words that follow the test's name.
    NoEvidence(SkipReason, Option<String>),
    /// It shared a process, and only one of its own can tell.
    Unclear,
    /// Another test ended their process.
    NotRun,
}

/// One entry for each test of the work.
pub fn read(work: &Work, run: &Run, roster: &Roster) -> Vec<Seen> {
    if work.tests.len() == 1 {
        vec![alone(work, run, roster)]
    } else if work.step == Step::Company {
        in_company(work, run, roster)
    } else {
        together(work, run, roster)
    }
}

fn alone(work: &Work, run: &Run, roster: &Roster) -> Seen {
    let (test, baseline) = (work.tests[0].0, roster.baseline(work.tests[0].0));
    let has_passed = reading::passed(baseline.pass_rule, run);
    if matches!(work.step, Step::Control | Step::Replay) {
        return if has_passed {
            Seen::Passed
        } else {
            Seen::FailedUnchanged
        };
    }
    if run.value == Value::Missing {
        return Seen::NoEvidence(SkipReason::NoValue, None);
    }
    if let Some(refusal) = run.footprint.new_refusal(&baseline.footprint) {
        return Seen::NoEvidence(refusal.skip_reason(), Some(refusal.to_string()));
    }
    if has_passed {
        // Of a test in a group, we know only that it or another of them gets there.
        return if run.hits.is_empty() && !baseline.is_of_group {
            Seen::Missed
        } else {
            Seen::Passed
        };
    }
    let (cause, place) =
        reading::failure(baseline.pass_rule, run, |place| locate(roster, test, place));
    if matches!(
        run.value,
        Value::Built {
            is_made_up: true,
            ..
        }
    ) && !is_own_assertion(cause, place.as_ref(), run, roster)
    {
        let why = "fails outside its own assertions, on a value that we made from private fields";
        return Seen::NoEvidence(SkipReason::NoValue, Some(why.to_owned()));
    }
    match (work.step, &run.ending) {
        (Step::Search, Ending::Limit(FailureKind::Timeout))
            if work.is_only_chance
                && Some(run.usage.processor_time) >= work.conditions.limits.processor_time =>
        {
            too_slow()
        }
        (Step::Search, _) if cause.is_crash_or_limit() => Seen::Stopped,
        _ if run.hits.is_empty() => Seen::FailedUnchanged,
        (Step::Patient { is_decisive } | Step::Repeat { is_decisive }, Ending::Limit(_))
            if roster.support.timeout.is_none() =>
        {
            let has_spun = work
                .needs
                .endless_time(is_decisive)
                .is_some_and(|least| run.usage.processor_time >= least);
            if cause != FailureKind::Timeout || has_spun {
                Seen::Endless(cause)
            } else {
                too_slow()
            }
        }
        _ => Seen::Failed(cause, place),
    }
}

pub fn too_slow() -> Seen {
    Seen::NoEvidence(
        SkipReason::TooSlow,
        Some("becomes much slower, and might still pass".to_owned()),
    )
}

fn together(work: &Work, run: &Run, roster: &Roster) -> Vec<Seen> {
    let names = names(work, roster);
    let is_of_group = roster.baseline(work.tests[0].0).is_of_group;
    let has_missed = run.hits.is_empty() && work.step == Step::Search && !is_of_group;
    let mut seen = vec![Seen::NotRun; names.len()];
    match reading::together(&names, run) {
        Together::BrokeOff(at) => seen[at] = Seen::Unclear,
        _ if has_missed || !run.footprint.refusals.is_empty() => seen.fill(Seen::Unclear),
        Together::Finished(failed) => {
            seen.fill(Seen::Passed);
            for at in failed {
                seen[at] = Seen::Failed(FailureKind::Panic, None);
            }
        }
    }
    seen
}

/// The output tells how the first failing test failed, so only that one is judged.
fn in_company(work: &Work, run: &Run, roster: &Roster) -> Vec<Seen> {
    let (rest, failed) = match reading::together(&names(work, roster), run) {
        Together::BrokeOff(at) => (Seen::NotRun, vec![at]),
        Together::Finished(failed) => (Seen::Passed, failed),
    };
    let mut seen = vec![rest; work.tests.len()];
    failed.iter().for_each(|at| seen[*at] = Seen::Unclear);
    let is_real_value = !matches!(
        run.value,
        Value::Missing
            | Value::Built {
                is_made_up: true,
                ..
            }
    );
    let is_telling = is_real_value && !run.hits.is_empty() && run.footprint.refusals.is_empty();
    if let Some(&first) = failed.first().filter(|_| is_telling) {
        let test = work.tests[first].0;
        let (cause, place) =
            reading::failure(PassRule::Summary, run, |place| locate(roster, test, place));
        seen[first] = Seen::Failed(cause, place);
    }
    seen
}

fn names<'a>(work: &Work, roster: &Roster<'a>) -> Vec<&'a str> {
    let tests = work.tests.iter().map(|(id, _)| &roster.tests[id.index()]);
    tests.map(|test| test.name.as_str()).collect()
}

/// The real place of a panic, and its line. A place in `std` tells the user nothing, so it has none.
fn locate<'a>(roster: &Roster<'a>, test: TestId, mut place: Place) -> Option<(Place, &'a str)> {
    let test = &roster.tests[test.index()];
    if let Some(own) = test.place.as_ref().filter(|_| test.target == DOC)
        && (own.file == place.file || place.file.contains("doctest"))
    {
        place = in_doctest(
            own,
            &roster.inventory.file(&own.file)?.text,
            test.lines,
            place.line,
        );
    }
    let line = roster
        .inventory
        .file(&place.file)?
        .text
        .lines()
        .nth(place.line.checked_sub(1)?)?;
    Some((place, line))
}

/// Rustdoc counts lines in the program that it made of the example, which starts with a few of its own. So this gives
/// the one assertion that fits, or else the example's first line.
fn in_doctest(fence: &Place, text: &str, length: usize, reported: usize) -> Place {
    let lines = (1..).zip(text.lines().skip(fence.line).take(length));
    let all: Vec<usize> = lines
        .filter(|(_, line)| line.contains("assert"))
        .map(|(at, _)| at)
        .collect();
    let near: Vec<usize> = all
        .iter()
        .copied()
        .filter(|at| (at + 2..=at + 3).contains(&reported))
        .collect();
    let only = [all, near].into_iter().find(|found| found.len() == 1);
    Place {
        file: fence.file.clone(),
        line: fence.line + only.map_or(0, |found| found[0]),
    }
}

/// An assertion in the product's code, or in a dependency's, may only guard a type's invariant. A test that unwraps a `Result` asserts that it is `Ok`.
fn is_own_assertion(cause: FailureKind, place: Option<&Place>, run: &Run, roster: &Roster) -> bool {
    let is_in_product = place.is_some_and(|place| {
        let mut functions = roster
            .inventory
            .file(&place.file)
            .into_iter()
            .flat_map(|file| &file.items.functions);
        functions.any(|function| (function.line..=function.end_line).contains(&place.line))
    });
    let unwraps_an_error =
        cause == FailureKind::Panic && place.is_some() && reading::has_unwrapped_an_error(run);
    let is_in_dependency = place.is_none() && reading::has_failed_a_plain_assertion(run);
    !is_in_product && !is_in_dependency && (cause == FailureKind::Assertion || unwraps_an_error)
}
