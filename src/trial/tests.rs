//! Scheduling and trust, with a script in place of processes.

use std::sync::Mutex;

use super::*;
use crate::baseline::{Baseline, BaselineStatus, Baselines};
use crate::model::*;

/// What a test does: `P` passes, `F` fails, `T` times out, and `N` finds no value.
type Script<'a> = &'a (dyn Fn(&str, &Conditions) -> char + Sync);

struct Scripted<'a> {
    script: Script<'a>,
    log: &'a Mutex<Vec<String>>,
}

/// The slot and choice that are switched on, if any.
fn switched(conditions: &Conditions) -> Option<(u32, u8)> {
    conditions.switch.filter(|switch| switch.slot.0 < 100).map(|switch| (switch.slot.0, switch.choice))
}

impl Runner for Scripted<'_> {
    fn run(&mut self, test: &Test, conditions: Conditions) -> Result<Run> {
        let (answer, switch) = ((self.script)(&test.name, &conditions), switched(&conditions));
        self.log.lock().unwrap().extend(switch.map(|(slot, choice)| format!("{}{slot}.{choice}", test.name)));
        let ending = match answer {
            'P' => Ending::Exited(0),
            'T' => Ending::Limit(Cause::Timeout),
            _ => Ending::Exited(1),
        };
        let value = match switch {
            Some(_) if answer == 'N' => Value::Missing,
            Some((_, choice)) => Value::Built { description: choice.to_string(), may_vary: true },
            None => Value::NotAskedFor,
        };
        let hits = switch.map(|(slot, _)| (Slot(slot), 1)).into_iter().collect();
        Ok(Run {
            ending,
            duration: Duration::ZERO,
            usage: Usage::default(),
            output: String::new(),
            hits,
            value,
            litter: Default::default(),
        })
    }
}

/// Tries `count` subjects that the tests `a`, `b` and `c` all reach. Returns their outcomes, and the replaced runs.
fn trials(count: u32, search: Search, script: Script) -> (String, String) {
    let test = |name: &str| Test { name: name.to_owned(), test_type: UNIT.into(), ..Test::default() };
    let baseline = Baseline {
        status: BaselineStatus::Sound,
        pass_rule: PassRule::Succeeds,
        duration: Duration::ZERO,
        peak_memory: 0,
        breadth: 1,
        shows_refusal: false,
        passes: 1,
        refusal_lines: String::new(),
        collided: false,
    };
    let tests = ["a", "b", "c"].map(test);
    let reach = (0..count).map(|slot| (Slot(slot), (0..3).map(|test| (TestId(test), 1)).collect())).collect();
    let (baselines, inventory) = (Baselines { by_test: vec![baseline; 3], reach }, Default::default());
    let facilities = Facilities { way: Way::View, sees_ports: true, ..Facilities::default() };
    let history = TestHistory::new(&tests, &baselines, facilities, &inventory);
    let subject = |slot| Subject::new(Slot(slot), "f");
    let (mut subjects, log) = ((0..count).map(subject).collect::<Vec<_>>(), Mutex::default());
    run(&mut subjects, search, &history, &mut [Scripted { script, log: &log }], Events(&|_| {})).unwrap();

    let name = |test: TestId| &tests[test.index()].name;
    let summary = |outcome: &Outcome| match (outcome.notices.first(), outcome.unheard.first()) {
        (Some(_), _) => {
            outcome.notices.iter().map(|it| format!("{}:{:?}", name(it.test), it.cause)).collect::<Vec<_>>().join("+")
        }
        (None, Some((test, reason))) => format!("{}:{}", name(*test), reason.name()),
        (None, None) => format!("{}:passed", outcome.passed.len()),
    };
    let outcomes: Vec<String> = subjects.iter().flat_map(|it| it.outcomes.values().flatten()).map(summary).collect();
    let mut log = log.into_inner().unwrap();
    log.dedup();
    (outcomes.join(" "), log.join(" "))
}

fn failing_if(holds: bool) -> char {
    if holds { 'F' } else { 'P' }
}

#[test]
fn the_search_stops_at_a_notice_and_asks_that_test_first_for_the_other_value() {
    let script = |test: &str, run: &Conditions| failing_if(test != "a" && switched(run).is_some());
    assert_eq!(trials(1, Search::Telling, &script), ("b:Error b:Error".to_owned(), "a0.0 b0.0 b0.1".to_owned()));
    assert_eq!(trials(1, Search::All, &script).0, "b:Error+c:Error b:Error+c:Error");
}

#[test]
fn a_pass_takes_every_test_and_a_missing_value_takes_one() {
    assert_eq!(trials(1, Search::Telling, &|_, _| 'P').0, "3:passed 3:passed");
    let lacking = |from| {
        move |_: &str, run: &Conditions| if switched(run).is_some_and(|(_, choice)| choice >= from) { 'N' } else { 'P' }
    };
    assert_eq!(trials(1, Search::Telling, &lacking(0)), ("a:no-value".to_owned(), "a0.0".to_owned()));
    assert_eq!(trials(1, Search::Telling, &lacking(1)).0, "3:passed");
}

#[test]
fn after_a_limit_the_other_tests_are_asked_for_an_ordinary_failure() {
    let script = |test: &str, run: &Conditions| match (test, switched(run)) {
        ("a", Some((_, 0))) => 'T',
        (_, switch) => failing_if(test == "c" && switch == Some((0, 0))),
    };
    assert_eq!(trials(1, Search::Telling, &script).0, "c:Error+a:Timeout 3:passed");
    assert_eq!(trials(1, Search::First, &script).0, "a:Timeout 3:passed");
}

#[test]
fn what_a_test_noticed_is_found_again_once_it_turns_out_flaky() {
    let has_turned = Mutex::new(false);
    let script = |test: &str, run: &Conditions| {
        let mut has_turned = has_turned.lock().unwrap();
        *has_turned |= switched(run) == Some((1, 0));
        failing_if(
            test == "a" && (*has_turned || switched(run).is_some()) || test == "c" && switched(run) == Some((0, 0)),
        )
    };
    assert_eq!(trials(2, Search::Telling, &script).0, "c:Error a:flaky-tests a:flaky-tests a:flaky-tests");
}

#[test]
fn a_failure_that_needs_a_neighbour_is_no_notice() {
    let script = |test: &str, run: &Conditions| {
        let collides = switched(run).is_some() && run.isolation == Isolation::Any;
        failing_if(test == "b" && (collides || run.confinement == Confinement::Strict))
    };
    assert_eq!(trials(1, Search::Telling, &script).0, "3:passed 3:passed");
}
