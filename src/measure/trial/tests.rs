//! Scheduling and trust, with a script in place of processes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::*;
use crate::events::{Event, Events};
use crate::exec::{
    Conditions, Ending, FailureKind, Footprint, Isolation, Launch, PassRule, Refusal, Run,
    RunSupport, Runner, Test, Usage, Value, Way,
};
use crate::measure::baseline::{Baseline, Baselines};
use crate::results::Detour;
use crate::source::UNIT;

/// What a test does with these slots switched on: `P` passes, `F` fails, `R` fails on a refused write, `T` times out, and `N` finds no value.
type Script<'a> = &'a (dyn Fn(&str, &[u32], &Conditions) -> char + Sync);

struct Scripted<'a> {
    script: Script<'a>,
    /// A line for each run with a replacement.
    log: &'a Mutex<Vec<String>>,
}

fn choice(conditions: &Conditions) -> u8 {
    conditions.switch.as_ref().map_or(0, |switch| switch.choice)
}

impl Runner for Scripted<'_> {
    fn run(&mut self, test: &Test, conditions: &Conditions) -> Result<Run> {
        let slots: Vec<u32> = conditions
            .switch
            .iter()
            .flat_map(|switch| &switch.slots)
            .map(|slot| slot.0)
            .collect();
        let names: Vec<&str> = test
            .arguments
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('-'))
            .collect();
        let answers: Vec<char> = names
            .iter()
            .map(|name| (self.script)(name, &slots, conditions))
            .collect();
        if !slots.is_empty() {
            self.log.lock().unwrap().push(format!(
                "{}{slots:?}{}",
                names.join("+"),
                choice(conditions)
            ));
        }
        let failed: Vec<String> = names
            .iter()
            .zip(&answers)
            .filter(|(_, it)| **it != 'P')
            .map(|(name, _)| format!("    {name}\n"))
            .collect();
        let (code, word) = if failed.is_empty() {
            (0, "ok")
        } else {
            (101, "FAILED")
        };
        let counts = format!(
            "{} passed; {} failed",
            names.len() - failed.len(),
            failed.len()
        );
        let mut footprint = Footprint::default();
        footprint
            .refusals
            .extend(answers.contains(&'R').then(|| Refusal::Write("/x".into())));
        let value = match slots.is_empty() {
            true => Value::NotAskedFor,
            false if answers.contains(&'N') => Value::Missing,
            false => Value::Built {
                description: choice(conditions).to_string(),
                may_vary: true,
            },
        };
        Ok(Run {
            ending: if answers.contains(&'T') {
                Ending::Limit(FailureKind::Timeout)
            } else {
                Ending::Exited(code)
            },
            duration: Duration::ZERO,
            usage: Usage::default(),
            output: format!(
                "\nfailures:\n{}\ntest result: {word}. {counts}",
                failed.concat()
            ),
            hits: slots.iter().map(|slot| (Slot(*slot), 1)).collect(),
            entered: slots.iter().map(|slot| Slot(slot + 100)).collect(),
            value,
            footprint,
            has_littered: false,
        })
    }
}

struct Tried {
    outcomes: String,
    log: Vec<String>,
    events: Vec<Event>,
    subjects: Vec<Subject>,
}

/// Tries `count` subjects that all the tests reach. The tests are `t0` and on, and take these milliseconds.
fn trials(count: u32, durations: &[u64], search: Search, script: Script) -> Tried {
    let launch = Arc::new(Launch::default());
    let test = |at: usize| {
        let (name, launch, pass_rule) = (format!("t{at}"), Arc::clone(&launch), PassRule::Summary);
        Test {
            arguments: vec![name.clone()],
            name,
            launch,
            pass_rule,
            test_type: UNIT.into(),
            ..Test::default()
        }
    };
    let tests: Vec<Test> = (0..durations.len()).map(test).collect();
    let baseline = |time: &u64| Baseline {
        duration: Duration::from_millis(*time),
        pass_rule: PassRule::Summary,
        breadth: 1,
        passes: 1,
        ..Baseline::default()
    };
    let reach = (0..count)
        .map(|slot| {
            (
                Slot(slot),
                TestId::over(durations).map(|(test, _)| (test, 1)).collect(),
            )
        })
        .collect();
    let (baselines, inventory) = (
        Baselines {
            by_test: durations.iter().map(baseline).collect(),
            reach,
        },
        Default::default(),
    );
    let support = RunSupport {
        way: Way::View,

        ..RunSupport::default()
    };
    let history = TestHistory::new(&tests, &baselines, support, &inventory);
    let subject = |slot| Subject {
        label: Some(format!("f{slot}")),
        ..Subject::new(Slot(slot), "f")
    };
    let (mut subjects, log, events) = (
        (0..count).map(subject).collect::<Vec<_>>(),
        Mutex::default(),
        Mutex::new(Vec::new()),
    );
    let listen = |event| events.lock().unwrap().push(event);
    run(
        &mut subjects,
        search,
        &history,
        &mut [Scripted { script, log: &log }],
        1,
        String::new(),
        Events(&listen),
    )
    .unwrap();

    let summary = |outcome: &Outcome| match (outcome.notices.first(), outcome.unheard.first()) {
        (Some(_), _) => outcome
            .notices
            .iter()
            .map(|it| format!("t{}:{:?}", it.test.0, it.cause))
            .collect::<Vec<_>>()
            .join("+"),
        (None, Some((test, reason))) => format!("t{}:{}", test.0, reason.name()),
        (None, None) => {
            format!(
                "{}:{}",
                outcome.passed.len(),
                if outcome.pooled.is_empty() {
                    "passed"
                } else {
                    "pooled"
                }
            )
        }
    };
    let outcomes: Vec<String> = subjects
        .iter()
        .flat_map(|it| it.outcomes.values().flatten())
        .map(summary)
        .collect();
    let mut log = log.into_inner().unwrap();
    log.dedup();
    Tried {
        outcomes: outcomes.join(" "),
        log,
        events: events.into_inner().unwrap(),
        subjects,
    }
}

/// Each too slow to share a process with the one before it.
const THREE: [u64; 3] = [1, 10, 10];

fn failing_if(holds: bool) -> char {
    if holds { 'F' } else { 'P' }
}

#[test]
fn the_search_stops_at_a_notice_and_asks_that_test_first_for_the_other_value() {
    let script =
        |test: &str, on: &[u32], _: &Conditions| failing_if(test != "t0" && !on.is_empty());
    let tried = trials(1, &THREE, Search::Exact, &script);
    assert_eq!(
        (&*tried.outcomes, &*tried.log.join(" ")),
        ("t1:Panic t1:Panic", "t0[0]0 t1[0]0 t1[0]1")
    );
    assert_eq!(
        trials(1, &THREE, Search::All, &script).outcomes,
        "t1:Panic+t2:Panic t1:Panic+t2:Panic"
    );
}

#[test]
fn a_pass_takes_every_test_and_a_missing_value_takes_one() {
    let passing = trials(1, &THREE, Search::Exact, &|_, _, _| 'P');
    assert_eq!(passing.outcomes, "3:passed 3:passed");
    assert!(passing.events.contains(&Event::Status {
        verb: "Unchecked".to_owned(),
        what: "f0, by unit tests".to_owned()
    }));
    let lacking = |from| {
        move |_: &str, on: &[u32], run: &Conditions| {
            if !on.is_empty() && choice(run) >= from {
                'N'
            } else {
                'P'
            }
        }
    };
    let without = trials(1, &THREE, Search::Exact, &lacking(0));
    assert_eq!((&*without.outcomes, without.log.len()), ("t0:no-value", 1));
    assert_eq!(
        trials(1, &THREE, Search::Exact, &lacking(1)).outcomes,
        "3:passed"
    );
}

#[test]
fn a_hang_is_waited_for_only_if_no_other_test_fails() {
    let script = |failing: &'static str| {
        move |test: &str, on: &[u32], run: &Conditions| match !on.is_empty() && choice(run) == 0 {
            true if test == "t0" => 'T',
            is_on => failing_if(is_on && test == failing),
        }
    };
    assert_eq!(
        trials(1, &THREE, Search::Exact, &script("t2")).outcomes,
        "t2:Panic 3:passed"
    );
    assert_eq!(
        trials(1, &THREE, Search::Exact, &script("none")).outcomes,
        "t0:Timeout 3:passed"
    );
    let only_slow = |_: &str, _: &[u32], run: &Conditions| {
        if run.limits.time < Duration::from_secs(1) {
            'T'
        } else {
            'P'
        }
    };
    assert_eq!(
        trials(1, &THREE, Search::Exact, &only_slow).outcomes,
        "3:passed 3:passed"
    );
}

#[test]
fn what_a_test_noticed_is_found_again_once_it_turns_out_flaky() {
    let has_turned = Mutex::new(false);
    let script = |test: &str, on: &[u32], run: &Conditions| {
        let mut has_turned = has_turned.lock().unwrap();
        *has_turned |= on == [1] && choice(run) == 1;
        let is_steady = !*has_turned || on.is_empty() && run.isolation != Isolation::Alone;
        failing_if(
            test == "t0" && is_steady != on.is_empty()
                || test == "t2" && on == [0] && choice(run) == 0,
        )
    };
    assert_eq!(
        trials(2, &THREE, Search::Exact, &script).outcomes,
        "t2:Panic t0:flaky-tests t0:flaky-tests 3:passed"
    );
}

#[test]
fn a_failure_that_needs_a_neighbour_is_no_notice() {
    let script = |test: &str, on: &[u32], run: &Conditions| {
        let collides = !on.is_empty() && run.isolation == Isolation::Any;
        failing_if(test == "t1" && collides)
    };
    assert_eq!(
        trials(1, &THREE, Search::Exact, &script).outcomes,
        "3:passed 3:passed"
    );
}

#[test]
fn every_function_gets_its_quick_tests_before_any_gets_a_slow_one() {
    let log = trials(2, &[1, 5_000], Search::Exact, &|_, _, _| 'P').log;
    assert_eq!(log[..4], ["t0[0]0", "t0[1]0", "t0[0]1", "t0[1]1"]);
}

#[test]
fn quick_tests_share_a_process_and_one_that_fails_there_is_confirmed_alone() {
    let script = |test: &str, on: &[u32], run: &Conditions| {
        failing_if(test == "t150" && !on.is_empty() && choice(run) == 0)
    };
    let tried = trials(1, &[2; 200], Search::Pooled, &script);
    assert_eq!(tried.outcomes, "t150:Panic 200:passed");
    assert!(
        tried.log.len() < 20 && tried.log.contains(&"t150[0]0".to_owned()),
        "{:?}",
        tried.log
    );
}

#[test]
fn a_pool_clears_many_at_once_and_convicts_none_that_passes_alone() {
    let script = |test: &str, on: &[u32], _: &Conditions| {
        failing_if(test == "t70" && on.contains(&2) || test == "t71" && on.len() > 1)
    };
    let durations: Vec<u64> = [1].into_iter().chain([20; 99]).collect();
    let (pooled, exact) = (
        trials(8, &durations, Search::Pooled, &script),
        trials(8, &durations, Search::Exact, &script),
    );
    assert_eq!(pooled.outcomes.replace("pooled", "passed"), exact.outcomes);
    assert_eq!(
        (
            exact.outcomes.matches("t70").count(),
            pooled.outcomes.matches("pooled").count()
        ),
        (2, 14)
    );
    assert!(
        pooled.log.len() * 3 < exact.log.len(),
        "{} of {}",
        pooled.log.len(),
        exact.log.len()
    );
}

#[test]
fn a_very_slow_test_is_not_asked_once_the_function_is_checked_either_way() {
    let script = |test: &str, on: &[u32], run: &Conditions| {
        failing_if(test == "t0" && !on.is_empty() && choice(run) == 1)
    };
    assert_eq!(
        trials(1, &[1, 5_000], Search::Pooled, &script).outcomes,
        "t1:unheard-tests t0:Panic"
    );
    assert_eq!(
        trials(1, &[1, 5_000], Search::Exact, &script).outcomes,
        "2:passed t0:Panic"
    );
}

#[test]
fn an_outcome_names_the_code_that_the_replacement_steered_each_test_into() {
    let tried = trials(1, &THREE, Search::Exact, &|_, _, _| 'P');
    let detours = &tried.subjects[0].outcomes[&TestType::from(UNIT)][0].detours;
    assert_eq!(
        *detours,
        [Detour {
            tests: (0..3).map(TestId).collect(),
            slots: vec![Slot(100)]
        }]
    );
}

#[test]
fn progress_starts_with_the_number_of_jobs_and_ends_with_none_left() {
    let events = trials(2, &THREE, Search::Exact, &|_, _, _| 'P').events;
    assert_eq!(
        events.first(),
        Some(&Event::Started {
            verb: "Trying",
            what: String::new(),
            parts: 2
        })
    );
    assert_eq!(
        events.last(),
        Some(&Event::Estimated {
            done: 2,
            left: Duration::ZERO
        })
    );
}

#[test]
fn a_write_that_the_sandbox_refuses_only_under_the_replacement_is_no_notice() {
    let script = |_: &str, on: &[u32], _: &Conditions| if on.is_empty() { 'P' } else { 'R' };
    assert_eq!(
        trials(1, &[1], Search::Exact, &script).outcomes,
        "t0:sandbox t0:sandbox"
    );
}
