//! Scheduling and trust, with a script in place of processes.

use super::*;
use crate::build::cargo::Optimising;
use crate::events::{Event, Events};
use crate::exec::*;
use crate::measure::baseline::{Baseline, Baselines};
use crate::results::Detour;
use crate::source::UNIT;
use anyhow::Result;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The slot and the choice of value.
type On = Option<(u32, u8)>;

/// What a test does: `P` passes, `F` fails, `R` fails on a refused write, `D` deadlocks, `S` sleeps past its time,
/// `N` finds no value, and `C` fails if it has company in its process.
type Script<'a> = &'a (dyn Fn(usize, On, &Conditions) -> char + Sync);

struct Scripted<'a> {
    script: Script<'a>,
    /// What the tests do on the optimised build.
    optimised: Script<'a>,
    /// A line for each run with a replacement.
    log: &'a Mutex<Vec<String>>,
}

impl Runner for Scripted<'_> {
    fn run(&mut self, test: &Test, conditions: &Conditions) -> Result<Run> {
        let switch = conditions.switch.clone().unwrap_or_default();
        let on = switch.slot.map(|slot| (slot.0, switch.choice));
        let names: Vec<&str> = test
            .arguments
            .iter()
            .map(String::as_str)
            .filter(|word| !word.starts_with('-'))
            .collect();
        let is_optimised = !test.launch.command.is_empty();
        let script = if is_optimised {
            self.optimised
        } else {
            self.script
        };
        let answers: Vec<char> = names
            .iter()
            .map(|name| script(name[1..].parse().unwrap(), on, conditions))
            .map(|answer| {
                if answer == 'C' {
                    failing_if(names.len() > 1)
                } else {
                    answer
                }
            })
            .collect();
        if let Some((slot, choice)) = on {
            let mark = if is_optimised { "*" } else { "" };
            self.log
                .lock()
                .unwrap()
                .push(format!("{}[{slot}]{choice}{mark}", names.join("+")));
        }
        let failing = names.iter().zip(&answers).filter(|(_, it)| **it != 'P');
        let failed: Vec<String> = failing.map(|(name, _)| format!("    {name}\n")).collect();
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
        let summary = format!(
            "\nfailures:\n{}\ntest result: {word}. {counts}",
            failed.concat()
        );
        let hang = answers.iter().position(|it| "DS".contains(*it));
        let (ending, output) = match hang {
            Some(at) if answers[at] == 'D' => {
                (Ending::Deadlock, format!("test {} ... ", names[at]))
            }
            Some(at) => (
                Ending::Limit(FailureKind::Timeout),
                format!("test {} ... ", names[at]),
            ),
            None => (Ending::Exited(code), summary),
        };
        let mut footprint = Footprint::default();
        footprint
            .refusals
            .extend(answers.contains(&'R').then(|| Refusal::Write("/x".into())));
        let value = match on {
            None => Value::NotAskedFor,
            Some(_) if answers.contains(&'N') => Value::Missing,
            Some((_, choice)) => Value::Built {
                description: choice.to_string(),
                may_vary: true,
                is_made_up: false,
            },
        };
        Ok(Run {
            ending,
            duration: Duration::from_millis(2),
            usage: Usage::default(),
            output,
            hits: on.iter().map(|(slot, _)| (Slot(*slot), 1)).collect(),
            entered: on.iter().map(|(slot, _)| Slot(slot + 100)).collect(),
            value,
            footprint,
            has_littered: false,
        })
    }

    fn has_free_processor(&self) -> bool {
        true
    }
}

struct NoSecondBuild;

impl<R> Optimiser<R> for NoSecondBuild {
    fn offers(&self) -> Vec<(Optimising, Duration)> {
        Vec::new()
    }

    fn narrow(&self, _: Optimising, _: &mut HashMap<TestId, Duration>) -> Duration {
        Duration::ZERO
    }

    fn build(
        &self,
        _: Optimising,
        _: &[TestId],
        _: &mut [R],
    ) -> Result<HashMap<TestId, Optimised>> {
        anyhow::bail!("there is no second build")
    }
}

/// Subjects that all the tests reach. The tests are `t0` and on.
#[derive(Clone, Copy)]
struct Setting<'a> {
    subjects: u32,
    milliseconds: &'a [u64],
    workers: usize,
    search: Search,
    timeout: Option<Duration>,
    optimised: Option<Script<'a>>,
    /// `check` goes over its subjects more than once.
    rounds: usize,
}

/// One subject, and three tests that are each too slow to share a process.
const PLAIN: Setting = Setting {
    subjects: 1,
    milliseconds: &[1, 10, 10],
    workers: 1,
    search: Search {
        asks_every_test: false,
        is_exact: false,
    },
    timeout: None,
    optimised: None,
    rounds: 1,
};

struct Tried {
    outcomes: String,
    log: Vec<String>,
    events: Vec<Event>,
    subjects: Vec<Subject>,
}

fn summary(outcome: &Outcome) -> String {
    let notices: Vec<String> = outcome
        .notices
        .iter()
        .map(|it| format!("t{}:{:?}", it.test.0, it.cause))
        .collect();
    match outcome.unheard.first() {
        _ if !notices.is_empty() => notices.join("+"),
        Some((test, reason)) => format!("t{}:{}", test.0, reason.name()),
        None => format!("{}:passed", outcome.passed.len()),
    }
}

fn trials(setting: Setting, script: Script) -> Tried {
    let launch = Arc::new(Launch::default());
    let (mut tests, mut by_test) = (Vec::new(), Vec::new());
    for (at, time) in setting.milliseconds.iter().enumerate() {
        let (name, launch, pass_rule) = (format!("t{at}"), Arc::clone(&launch), PassRule::Summary);
        tests.push(Test {
            arguments: vec![name.clone()],
            name,
            launch,
            pass_rule,
            test_type: UNIT.into(),
            ..Test::default()
        });
        by_test.push(Baseline {
            duration: Duration::from_millis(*time),
            // Only the long tests compute.
            processor_time: Duration::from_secs(*time / 1_000),
            pass_rule,
            breadth: 1,
            passes: 1,
            ..Baseline::default()
        });
    }
    let all: Vec<_> = TestId::over(&tests).map(|(test, _)| (test, 1)).collect();
    let reach = (0..setting.subjects)
        .map(|slot| (Slot(slot), all.clone()))
        .collect();
    let (baselines, inventory) = (Baselines { by_test, reach }, Default::default());
    let support = RunSupport {
        is_watched: true,
        timeout: setting.timeout,
        ..RunSupport::default()
    };
    let mut roster = Roster::new(&tests, &baselines, support, setting.search, &inventory);
    if setting.optimised.is_some() {
        let launch = Arc::new(Launch {
            command: vec!["optimised".to_owned()],
            ..Launch::default()
        });
        for (test, _) in &all {
            roster[*test].optimised = Some(Optimised {
                launch: Arc::clone(&launch),
                duration: Duration::from_millis(1),
            });
        }
    }
    let subject = |slot| Subject {
        label: Some(format!("f{slot}")),
        ..Subject::new(Slot(slot), "f")
    };
    let mut subjects: Vec<_> = (0..setting.subjects).map(subject).collect();
    let (log, events) = (Mutex::default(), Mutex::new(Vec::new()));
    let listen = |event| events.lock().unwrap().push(event);
    let optimised = setting.optimised.unwrap_or(script);
    let mut runners: Vec<_> = (0..setting.workers)
        .map(|_| Scripted {
            script,
            optimised,
            log: &log,
        })
        .collect();
    for _ in 0..setting.rounds {
        run(
            &mut subjects,
            &mut roster,
            &mut runners,
            &NoSecondBuild,
            String::new(),
            Events(&listen),
        )
        .unwrap();
    }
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

fn failing_if(holds: bool) -> char {
    if holds { 'F' } else { 'P' }
}

#[test]
fn the_search_stops_at_a_notice_and_asks_that_test_first_for_the_other_value() {
    let script = |test, on: On, _: &Conditions| failing_if(test != 0 && on.is_some());
    let tried = trials(PLAIN, &script);
    assert_eq!(
        (&*tried.outcomes, &*tried.log.join(" ")),
        ("t1:Panic t1:Panic", "t0[0]0 t1[0]0 t1[0]1")
    );
    let search = Search {
        asks_every_test: true,
        is_exact: false,
    };
    assert_eq!(
        trials(Setting { search, ..PLAIN }, &script).outcomes,
        "t1:Panic+t2:Panic t1:Panic+t2:Panic"
    );
}

#[test]
fn a_failure_in_company_counts_only_if_the_same_test_passes_there_unchanged() {
    let tried = |setting, fails_unchanged: bool| {
        let script = |test, on: On, _: &Conditions| match test {
            2 if on.is_some() || fails_unchanged => 'C',
            _ => 'P',
        };
        trials(setting, &script).outcomes
    };
    assert_eq!(tried(PLAIN, false), "t2:Panic t2:Panic");
    assert_eq!(tried(PLAIN, true), "3:passed 3:passed");
    let milliseconds = &[1, 10, 900];
    let with_slow_test = Setting {
        milliseconds,
        ..PLAIN
    };
    assert_eq!(tried(with_slow_test, false), "3:passed 3:passed");
}

#[test]
fn a_pass_takes_every_test_and_a_missing_value_takes_one() {
    let passing = trials(PLAIN, &|_, _, _| 'P');
    assert_eq!(passing.outcomes, "3:passed 3:passed");
    assert!(passing.events.contains(&Event::Status {
        verb: "Unchecked".to_owned(),
        what: "f0, by unit tests".to_owned()
    }));
    let lacking = |from| {
        move |_, on: On, _: &Conditions| {
            if on.is_some_and(|(_, choice)| choice >= from) {
                'N'
            } else {
                'P'
            }
        }
    };
    let without = trials(PLAIN, &lacking(0));
    assert_eq!((&*without.outcomes, without.log.len()), ("t0:no-value", 1));
    assert_eq!(trials(PLAIN, &lacking(1)).outcomes, "3:passed");
}

#[test]
fn a_hang_is_waited_for_only_if_no_other_test_fails() {
    let script = |failing| {
        move |test, on: On, _: &Conditions| match on {
            Some((0, 0)) if test == 0 => 'D',
            _ => failing_if(on == Some((0, 0)) && test == failing),
        }
    };
    assert_eq!(trials(PLAIN, &script(2)).outcomes, "t2:Panic 3:passed");
    assert_eq!(trials(PLAIN, &script(9)).outcomes, "t0:Timeout 3:passed");
}

#[test]
fn a_test_that_is_only_slower_is_no_notice_unless_the_user_has_set_the_limit() {
    let a_little = |_, _, run: &Conditions| {
        if run.limits.time < Duration::from_secs(1) {
            'S'
        } else {
            'P'
        }
    };
    assert_eq!(trials(PLAIN, &a_little).outcomes, "3:passed 3:passed");
    let much = |test, on: On, _: &Conditions| if test == 1 && on.is_some() { 'S' } else { 'P' };
    assert_eq!(trials(PLAIN, &much).outcomes, "t1:too-slow t1:too-slow");
    let timeout = Some(Duration::from_secs(3));
    assert_eq!(
        trials(Setting { timeout, ..PLAIN }, &much).outcomes,
        "t1:Timeout t1:Timeout"
    );
}

#[test]
fn what_a_test_noticed_is_found_again_once_it_turns_out_flaky() {
    let has_turned = Mutex::new(false);
    let script = |test, on: On, _: &Conditions| {
        let mut has_turned = has_turned.lock().unwrap();
        *has_turned |= on == Some((1, 1));
        let is_failing = *has_turned || on.is_some_and(|it| it != (1, 0));
        failing_if(test == 0 && is_failing || test == 2 && on == Some((0, 0)))
    };
    let outcomes = trials(
        Setting {
            subjects: 3,
            ..PLAIN
        },
        &script,
    )
    .outcomes;
    assert!(
        outcomes.starts_with("t2:Panic t0:flaky-tests ") && !outcomes.contains("t0:Panic"),
        "{outcomes}"
    );
}

#[test]
fn a_failure_that_comes_only_sometimes_never_becomes_a_pass() {
    for every in [2, 3, 50] {
        let runs = Mutex::new(0);
        let script = |test, on: On, _: &Conditions| {
            let mut runs = runs.lock().unwrap();
            let is_asked = test == 1 && on == Some((0, 0));
            *runs += usize::from(is_asked);
            failing_if(is_asked && *runs % every == 1)
        };
        let outcomes = trials(PLAIN, &script).outcomes;
        assert!(
            outcomes.starts_with("t1:Panic") || outcomes.starts_with("t1:flaky-tests"),
            "{every}: {outcomes}"
        );
    }
}

#[test]
fn every_function_gets_its_quick_tests_before_any_gets_a_slow_one() {
    let log = trials(
        Setting {
            subjects: 2,
            milliseconds: &[1, 5_000],
            ..PLAIN
        },
        &|_, _, _| 'P',
    )
    .log;
    assert_eq!(log[..2], ["t0[0]0", "t0[1]0"]);
}

#[test]
fn quick_tests_share_a_process_unless_the_run_is_exact() {
    let script = |test, on: On, _: &Conditions| failing_if(test == 150 && on == Some((0, 0)));
    let setting = Setting {
        milliseconds: &[2; 200],
        ..PLAIN
    };
    let tried = trials(setting, &script);
    assert_eq!(tried.outcomes, "t150:Panic 200:passed");
    assert!(
        tried.log.len() < 20 && tried.log.contains(&"t150[0]0".to_owned()),
        "{:?}",
        tried.log
    );
    let exact = trials(
        Setting {
            search: Search {
                asks_every_test: false,
                is_exact: true,
            },
            ..setting
        },
        &script,
    );
    assert_eq!(exact.outcomes, tried.outcomes);
    assert!(exact.log.iter().all(|line| !line.contains('+')));
}

#[test]
fn no_notice_rests_on_the_optimised_build_alone() {
    let optimised = |test, on: On, _: &Conditions| failing_if(test == 1 && on == Some((0, 0)));
    let setting = Setting {
        optimised: Some(&optimised),
        ..PLAIN
    };
    let only_there = trials(setting, &|_, _, _| 'P');
    assert!(
        !only_there.outcomes.contains("Panic"),
        "{}",
        only_there.outcomes
    );
    let on_both = trials(setting, &optimised);
    assert_eq!(on_both.outcomes, "t1:Panic 3:passed");
    assert!(
        on_both.log.contains(&"t1[0]0*".to_owned()) && on_both.log.contains(&"t1[0]0".to_owned())
    );
}

#[test]
fn an_outcome_names_the_code_that_the_replacement_steered_each_test_into() {
    let tried = trials(PLAIN, &|_, _, _| 'P');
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
fn progress_counts_functions_and_ends_with_each_ratio_exact() {
    let script = |_, on: On, _: &Conditions| failing_if(on == Some((0, 0)));
    let events = trials(
        Setting {
            subjects: 2,
            ..PLAIN
        },
        &script,
    )
    .events;
    assert_eq!(
        events.first(),
        Some(&Event::Started {
            verb: "Trying",
            what: String::new(),
            parts: 2
        })
    );
    let Some(Event::Narrowed { done: 2, ranges }) = events.last() else {
        panic!("{events:?}")
    };
    assert_eq!(
        (
            ranges[0].1.checked,
            ranges[0].1.undecided,
            ranges[0].1.covered
        ),
        (1, 0, 2)
    );
}

#[test]
fn a_write_that_the_sandbox_refuses_only_under_the_replacement_is_no_notice() {
    let script = |_, on: On, _: &Conditions| if on.is_some() { 'R' } else { 'P' };
    assert_eq!(
        trials(
            Setting {
                milliseconds: &[1],
                ..PLAIN
            },
            &script
        )
        .outcomes,
        "t0:sandbox t0:sandbox"
    );
}

#[test]
fn on_several_workers_each_outcome_is_what_the_whole_matrix_says() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let milliseconds: Vec<u64> = (0..random.usize(1..30))
            .map(|_| [1, 2, 40, 3_000][random.usize(..4)])
            .collect();
        let (subjects, rarity) = (random.u32(1..8), random.usize(4..120));
        let mut matrix = HashMap::new();
        for (slot, choice) in (0..subjects).flat_map(|slot| [(slot, 0), (slot, 1)]) {
            let row = milliseconds
                .iter()
                .map(|_| "FDSR".chars().nth(random.usize(..rarity)).unwrap_or('P'));
            matrix.insert((slot, choice), row.collect::<Vec<char>>());
        }
        let script = |test: usize, on: On, _: &Conditions| on.map_or('P', |on| matrix[&on][test]);
        let optimised = random.bool().then_some(&script as Script);
        let setting = Setting {
            subjects,
            milliseconds: &milliseconds,
            workers: random.usize(1..5),
            optimised,
            ..PLAIN
        };
        let tried = trials(setting, &script);
        for ((slot, choice), row) in &matrix {
            let outcome = &tried.subjects[*slot as usize].outcomes[&TestType::from(UNIT)]
                [usize::from(*choice)];
            let context = format!("seed {seed}, {slot} {choice}: {row:?} {outcome:?}");
            assert!(
                outcome
                    .notices
                    .iter()
                    .all(|it| "FD".contains(row[it.test.index()])),
                "{context}"
            );
            assert!(
                outcome.passed.iter().all(|test| row[test.index()] == 'P'),
                "{context}"
            );
            assert!(
                !row.contains(&'F') || !outcome.notices.is_empty(),
                "{context}"
            );
            assert!(
                !row.contains(&'D') || row.contains(&'S') || !outcome.notices.is_empty(),
                "{context}"
            );
            if outcome.notices.is_empty() {
                assert_eq!(
                    outcome.passed.len() + outcome.unheard.len(),
                    row.len(),
                    "{context}"
                );
                assert_eq!(
                    outcome.unheard.len(),
                    row.iter().filter(|it| **it != 'P').count(),
                    "{context}"
                );
            }
        }
    }
}

#[test]
fn after_two_tests_are_too_slow_no_further_hang_is_waited_for() {
    let long_runs = Mutex::new(0);
    let script = |_, on: On, run: &Conditions| {
        *long_runs.lock().unwrap() +=
            usize::from(on == Some((0, 0)) && run.limits.runaway.is_some());
        if on == Some((0, 0)) { 'S' } else { 'P' }
    };
    assert!(
        trials(PLAIN, &script)
            .outcomes
            .ends_with(":too-slow 3:passed")
    );
    assert_eq!(*long_runs.lock().unwrap(), 2);
}

#[test]
fn a_long_test_gets_its_time_in_the_search() {
    let limits = Mutex::new(Vec::new());
    let script = |_, _, run: &Conditions| {
        limits.lock().unwrap().extend(run.limits.processor_time);
        'P'
    };
    let tried = trials(
        Setting {
            milliseconds: &[2_000],
            ..PLAIN
        },
        &script,
    );
    assert_eq!(*limits.lock().unwrap(), [Duration::from_secs(9); 2]);
    assert!(
        tried
            .events
            .iter()
            .any(|it| matches!(it, Event::Detail(text) if text.ends_with("4.00 s of evidence")))
    );
}

#[test]
fn a_further_round_keeps_the_second_values_notice_though_the_first_gave_no_evidence() {
    let script =
        |_, on: On, _: &Conditions| on.map_or('P', |(_, choice)| ['R', 'F'][usize::from(choice)]);
    let setting = Setting {
        milliseconds: &[1],
        rounds: 2,
        ..PLAIN
    };
    assert_eq!(trials(setting, &script).outcomes, "t0:sandbox t0:Panic");
}
