//! Runs a finding's tests in the watching build, with and without the replacement, and picks the run that tells most.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::calls::{Call, Difference};
use super::cause::{self, Cause, Observation, Runs};
use super::trail::{Followed, Trail};
use super::watched_build::{Case, MOST_TESTS, WatchedBuild};
use super::watcher::{Watched, Watcher};
use super::{test_code, traces};
use crate::exec::{Slot, Switch, TestId};
use crate::runtime::protocol::{FOLLOW, WATCH};
use crate::source::{Minor, words_of};

/// The limit on watching one finding. If it cuts that short, we make no claim about all of its tests.
const MOST_TIME: Duration = Duration::from_secs(5);
/// Once one test has left us in doubt, only a plain answer in one of the next few can help.
const TESTS_IN_DOUBT: usize = 5;
/// A test that takes longer is watched last.
const SLOW: Duration = Duration::from_secs(1);
/// How often a difference must show again before we name it, in a test that is not slow.
const MOST_REPEATS: usize = 5;
const MOST_DIFFERENCES: usize = 3;

/// With the test and the replacement that showed it.
type Seen = (Observation, (TestId, Switch));

/// What the watched tests show about one finding.
pub struct Sighting {
    pub observation: Observation,
    pub test: TestId,
    pub switch: Switch,
    /// The one result that the function gives in all of them, if the first replacement gives that too. With their number.
    pub only_result: Option<(String, usize)>,
    /// Calls with different results that a replacement changes, for a new test to repeat.
    pub differences: Vec<Difference>,
}

/// One finding, while it is watched.
pub struct Observer<'a, 'b> {
    pub build: &'a WatchedBuild<'a, 'a>,
    pub case: &'a Case,
    pub slot: Slot,
    pub watcher: &'a mut Watcher<'b>,
}

impl Observer<'_, '_> {
    /// Watches the case's tests until one gives a plain answer or a limit is reached.
    pub fn most_telling(&mut self) -> Result<Option<Sighting>> {
        let started = Instant::now();
        let mut seen: Vec<Seen> = Vec::new();
        let mut results = BTreeSet::new();
        let (mut surveyed, mut compared) = (0, 0);
        for test in self.tests_in_order() {
            let Some(real) = self.run(test, &Switch::default(), WATCH, false)? else {
                continue;
            };
            surveyed += 1;
            results.extend(
                real.calls
                    .iter()
                    .filter(|it| it.is_subject)
                    .map(|it| it.result().map(|it| it.text.clone())),
            );

            // After a few tests in doubt, we only look for one in which the function gives another result.
            let has = |seen: &[Seen], cause| seen.iter().any(|(it, _)| it.cause == cause);
            let is_enough = has(&seen, Cause::Unknown) && compared >= TESTS_IN_DOUBT;
            let is_uniform = results.len() <= 1 && !self.is_unit();
            if !(is_enough && results.len() <= 1) {
                let observations = self.observations(test, real)?;
                compared += usize::from(observations.is_some());
                seen.extend(observations.into_iter().flatten());
            }
            // A call on zeros would make a poor test, so a few more tests get the chance to show a better one.
            let blanks = seen
                .iter()
                .filter_map(|(it, _)| Some(it.own.as_ref()?.call.blank_inputs()));
            let wants_input = blanks.min().is_some_and(|it| it > 0) && compared < TESTS_IN_DOUBT;
            if has(&seen, Cause::NotAsserted) && !wants_input
                || is_enough && !is_uniform
                || started.elapsed() > MOST_TIME
            {
                break;
            }
        }

        let only_result = results.first().cloned().flatten().filter(|only| {
            let mut of_default = seen.iter().filter(|(_, (_, switch))| switch.choice == 0);
            results.len() == 1 && of_default.any(|(it, _)| it.same_result.as_ref() == Some(only))
        });
        // The first replacement is the type's default, so a result that differs from it comes from a telling input. And
        // in a test that runs much code, the result gets furthest.
        seen.sort_by_key(|(it, (test, switch))| {
            let blanks = it.own.as_ref().map_or(0, |own| own.call.blank_inputs());
            (
                switch.choice,
                blanks,
                Reverse(self.build.baseline(*test).breadth),
            )
        });
        let portable = seen.iter().filter(|(it, _)| it.is_portable);
        let mut known = BTreeSet::new();
        let own = portable.clone().filter_map(|(it, _)| it.own.clone());
        let differences = own
            .chain(portable.flat_map(|(it, _)| it.by_variant.clone()))
            .filter(|it| known.insert(it.real.text.clone()));
        // Another variant most likely takes another branch, so it is worth more than another number.
        let mut variants = BTreeSet::new();
        let (mut differences, others): (Vec<_>, Vec<_>) =
            differences.partition(|it| variants.insert(it.call.variants().join(" ")));
        differences.extend(others);
        differences.truncate(MOST_DIFFERENCES);
        let Some((observation, (test, switch))) =
            cause::most_telling(seen, compared == self.case.tests.len())
        else {
            return Ok(None);
        };
        let only_result = only_result.map(|it| (it, surveyed));
        Ok(Some(Sighting {
            observation,
            test,
            switch,
            only_result,
            differences,
        }))
    }

    fn is_unit(&self) -> bool {
        self.build
            .function(self.slot)
            .is_some_and(|(_, it)| it.returns.is_unit())
    }

    /// Those that take the most of the function's branches come first. The best placed of them leads, but it runs little
    /// code, which in an application often means an early error. So every second is one that runs much.
    fn tests_in_order(&self) -> Vec<TestId> {
        let build = self.build;
        let mut left: Vec<TestId> = build.sound_tests(self.case).take(MOST_TESTS).collect();
        let mut tests = Vec::new();
        while !left.is_empty() {
            tests.push(left.remove(0));
            let broadest = (0..left.len()).max_by_key(|at| build.baseline(left[*at]).breadth);
            tests.extend(broadest.map(|at| left.remove(at)));
        }
        let branches = build.branches_of(self.case);
        tests.sort_by_key(|test| {
            let taken = branches
                .iter()
                .filter(|it| build.reaching(it.slot).any(|other| other == *test));
            (
                build.baseline(*test).duration > SLOW,
                Reverse(taken.count()),
            )
        });
        tests
    }

    /// A run, if the test passes in it. In a disguised one, the variables have other values.
    fn run(
        &mut self,
        id: TestId,
        switch: &Switch,
        task: &'static str,
        is_disguised: bool,
    ) -> Result<Option<Watched>> {
        let build = self.build;
        let test = &build.tests[id.index()];
        let test = if is_disguised {
            self.watcher.disguised(test)
        } else {
            test.clone()
        };
        let mut watched = self.watcher.run(
            &test,
            build.baseline(id).duration,
            switch.clone(),
            (task, self.slot.0),
        )?;
        // A size hint that the test does not ask for goes to library code, which may only reserve room by it.
        for call in &mut watched.calls {
            let is_hint = build
                .function(call.slot)
                .is_some_and(|(_, it)| it.minor == Some(Minor::SizeHint));
            call.is_outermost &=
                !is_hint || build.is_by_test(call, id, &test_code::words(build.inventory, &test));
        }
        Ok(watched.has_passed.then_some(watched))
    }

    /// Compares `real`, an unchanged run of the test, with a run under each replacement.
    fn observations(&mut self, test: TestId, mut real: Watched) -> Result<Option<Vec<Seen>>> {
        let (build, case) = (self.build, self.case);
        let mut run = |switch: &Switch, is_disguised| self.run(test, switch, WATCH, is_disguised);
        let unchanged = &Switch::default();
        let disguised = run(unchanged, true)?;
        let is_disguised = disguised.is_some();
        let Some(again) = (if is_disguised {
            disguised
        } else {
            run(unchanged, false)?
        }) else {
            return Ok(None);
        };
        Call::hide_varying_inputs(&mut real.calls, &again.calls);

        let code = test_code::words(build.inventory, &build.tests[test.index()]);
        let is_by_test = &|call: &Call| build.is_by_test(call, test, &code);
        let judge = |again: &Watched, replaced: &Watched| {
            let runs = Runs {
                real: [&real.calls, &again.calls],
                replaced: &replaced.calls,
                is_by_test,
                name: &|slot| build.name(slot),
            };
            let effect = traces::compare(&real.traces, &again.traces, &replaced.traces);
            runs.judge()
                .with_effect(effect, build.reads_the_clock(test))
        };

        let repeats = if build.baseline(test).duration > SLOW {
            1
        } else {
            MOST_REPEATS
        };
        let mut observations = Vec::new();
        for switch in &case.switches {
            let Some(replaced) = run(switch, false)? else {
                return Ok(None);
            };
            let mut observation = judge(&again, &replaced);
            // Runs can agree by chance, as on an inode's number or on a line that is printed half of the time. So a
            // difference must show again.
            for round in 0..repeats {
                let is_claimed = observation.cause == Cause::NotAsserted;
                if !observation.has_difference() || round > 0 && !is_claimed {
                    break;
                }
                let (Some(third), Some(replaced)) =
                    (run(unchanged, false)?, run(switch, is_disguised)?)
                else {
                    return Ok(None);
                };
                observation = observation.if_repeated(judge(&third, &replaced));
            }
            observation.is_portable = is_disguised;
            let is_plain = observation.cause == Cause::NotAsserted;
            observations.push((observation, (test, switch.clone())));
            if is_plain {
                break;
            }
        }
        Ok(Some(observations))
    }

    /// Where the difference ends, in the test that showed it.
    pub fn trail(&mut self, sighting: &Sighting) -> Result<Option<Trail>> {
        let Sighting {
            observation,
            test,
            switch,
            ..
        } = sighting;
        let build = self.build;
        let mentions = |slot, word: &str| {
            let function = build.function(slot);
            function
                .is_some_and(|(file, it)| words_of(file.code(&it.body)).any(|other| other == word))
        };
        if build.baseline(*test).duration > SLOW {
            return Ok(None);
        }
        let (mut real, mut replaced, mut trail) = (Vec::new(), Vec::new(), None);
        for round in 0..=MOST_REPEATS {
            for (runs, switch) in [(&mut real, &Switch::default()), (&mut replaced, switch)] {
                let Some(run) =
                    self.run(*test, switch, FOLLOW, round == 0 && observation.is_portable)?
                else {
                    return Ok(None);
                };
                runs.push(run.calls);
            }
            trail = Followed {
                real: &real,
                replaced: &replaced,
                varies: observation.varies,
                mentions: &mentions,
            }
            .trail();
            if trail.is_none() {
                break;
            }
        }
        Ok(trail)
    }
}
