//! Watches one finding or survivor in the build that `explain` has made.

use crate::explain::cause::Told;
use crate::explain::privacy::Privacy;
use crate::explain::watcher::Watched;
use crate::source::effects::{Judge, asks_the_machine};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::battery;
use super::calls::Call;
use super::cause::{self, Cause, Observation, Runs};
use super::mend::{self, Mend};
use super::test_code;
use super::traces::{self, Effect};
use super::watcher::Watcher;
use crate::build::Builder;
use crate::build::instrument::{Ability, Plan, SiteKind};
use crate::exec::executor::Worker;
use crate::exec::{Slot, Switch, Test, TestId, TestStatus};
use crate::measure::Baselines;
use crate::results::{Battery, BatteryResult, Explanation};
use crate::runtime::protocol::{BATTERY_SIZE, TAME, WATCH, WILD};
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::{ALL, FunctionKey, Minor, Place, TestKey, UNIT, words_of};

/// The limits on watching one finding. If they cut it short, we make no claim about all of its tests.
pub const MOST_TESTS: usize = 60;
const MOST_TIME: Duration = Duration::from_secs(5);
/// Once one test has left us in doubt, only a plain answer in one of the next few can help.
const TESTS_IN_DOUBT: usize = 5;
/// How many tests besides the watched one may get an assertion on an effect.
const OTHER_TESTS: usize = 2;
/// A test calls these without naming them.
const IMPLICIT: [&str; 6] = ["fmt", "next", "from", "from_str", "clone", "default"];

/// A finding or a survivor.
pub(super) struct Case {
    /// Its function's position among the records, and for a survivor its own among that one's changes.
    pub function: usize,
    pub change: Option<usize>,
    /// Whether to look for its cause and a patch. A survivor that nobody has asked about gets only generated inputs.
    pub is_watched: bool,
    pub key: FunctionKey,
    /// What the tests pass with.
    pub switches: Vec<Switch>,
    pub test_type: String,
    /// The best placed first.
    pub tests: Vec<TestKey>,
}

/// The watching build, with its unchanged runs.
pub(super) struct WatchedBuild<'a, 'b> {
    inventory: &'a Inventory,
    pub tests: &'b [Test],
    pub baselines: &'b Baselines,
    ids: HashMap<TestKey, TestId>,
    functions: HashMap<Slot, (&'a SourceFile, &'a Function)>,
    slots: HashMap<FunctionKey, Slot>,
    /// The tests that enter a function which has no frame, so that a call can seem to be theirs and not be.
    unframed: HashSet<TestId>,
    batteries: HashSet<Slot>,
    judge: Judge<'a>,
    /// The switches that this build holds.
    pub switches: HashSet<Slot>,
}

/// With the test and the replacement that showed it.
type Seen = (Observation, (TestId, Switch));

/// What watching a finding gave.
pub(super) struct Found<'a> {
    pub explanation: Explanation,
    /// Each with the test that it goes in or stands beside, and the replacement that it should notice.
    pub mends: Vec<(Mend<'a>, TestId, Switch)>,
    pub files: Vec<String>,
}

impl Found<'_> {
    /// For a finding none of whose tests could be watched.
    fn unwatched(test_type: String) -> Self {
        let text = "We cannot tell why no test notices: its tests do not pass while we watch them."
            .to_owned();
        let advice = "call it in a test of its own, and assert on that".to_owned();
        Found {
            explanation: Explanation {
                cause: Cause::Unknown.name().to_owned(),
                test_type,
                text,
                advice,
                ..Explanation::default()
            },
            mends: Vec::new(),
            files: Vec::new(),
        }
    }
}

impl<'a, 'b> WatchedBuild<'a, 'b> {
    pub fn new(
        inventory: &'a Inventory,
        plan: &Plan,
        tests: &'b [Test],
        baselines: &'b Baselines,
    ) -> Self {
        let mut functions = HashMap::new();
        for site in &plan.sites {
            if let SiteKind::Function(at) = site.kind {
                let file = &inventory.files[site.file];
                functions.insert(site.slot, (file, &file.items.functions[at]));
            }
        }
        let framed = live_slots(plan, " watch");
        let unframed = functions
            .keys()
            .filter(|slot| !framed.contains(slot))
            .flat_map(|slot| baselines.reach.get(slot));
        WatchedBuild {
            inventory,
            tests,
            baselines,
            ids: TestId::over(tests)
                .map(|(id, test)| (test.key(), id))
                .collect(),
            slots: functions
                .iter()
                .map(|(slot, (file, function))| (function.key(&file.name), *slot))
                .collect(),
            unframed: unframed.flatten().map(|(test, _)| *test).collect(),
            batteries: live_slots(plan, " battery"),
            judge: Judge::new(inventory),
            switches: plan
                .sites
                .iter()
                .filter(|it| {
                    it.kind != SiteKind::Watch && it.current().ability == Ability::Switches
                })
                .map(|it| it.slot)
                .collect(),
            functions,
        }
    }

    fn sound(&self, key: &TestKey) -> Option<TestId> {
        self.ids
            .get(key)
            .copied()
            .filter(|test| self.baselines.by_test[test.index()].status.plain() == TestStatus::Sound)
    }

    fn name(&self, slot: Slot) -> String {
        self.functions
            .get(&slot)
            .map_or("a function that is left out".to_owned(), |(_, function)| {
                function.name.clone()
            })
    }

    /// A run, if the test passes in it. In a disguised one, the variables have other values.
    fn watched(
        &self,
        watcher: &mut Watcher,
        id: TestId,
        switch: Switch,
        slot: Slot,
        is_disguised: bool,
    ) -> Result<Option<Watched>> {
        let test = &self.tests[id.index()];
        let test = if is_disguised {
            watcher.disguised(test)
        } else {
            test.clone()
        };
        let mut watched = watcher.run(
            &test,
            self.baselines.by_test[id.index()].duration,
            switch,
            (WATCH, slot.0),
        )?;
        // A size hint that the test does not ask for goes to library code, which may only reserve room by it.
        for call in &mut watched.calls {
            let is_hint = self
                .functions
                .get(&call.slot)
                .is_some_and(|(_, it)| it.minor == Some(Minor::SizeHint));
            call.is_outermost &=
                !is_hint || self.is_by_test(call, id, &test_code::words(self.inventory, &test));
        }
        Ok(watched.has_passed.then_some(watched))
    }

    fn observations(
        &self,
        case: &Case,
        slot: Slot,
        test: TestId,
        watcher: &mut Watcher,
    ) -> Result<Option<Vec<Seen>>> {
        let mut run = |switch: &Switch, is_disguised| {
            self.watched(watcher, test, switch.clone(), slot, is_disguised)
        };
        let unchanged = &Switch::default();
        let Some(mut real) = run(unchanged, false)? else {
            return Ok(None);
        };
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
        let code = test_code::words(self.inventory, &self.tests[test.index()]);
        let is_by_test = &|call: &Call| self.is_by_test(call, test, &code);
        let judge = |again: &Watched, replaced: &Watched| {
            let runs = Runs {
                real: [&real.calls, &again.calls],
                replaced: &replaced.calls,
                is_by_test,
                name: &|slot| self.name(slot),
            };
            runs.judge().with_effect(traces::compare(
                &real.traces,
                &again.traces,
                &replaced.traces,
            ))
        };
        let mut observations = Vec::new();
        for switch in &case.switches {
            let Some(replaced) = run(switch, false)? else {
                return Ok(None);
            };
            let mut observation = judge(&again, &replaced);
            // Two runs can agree by chance, as on an inode's number, so a difference must show once more.
            if observation.has_difference() {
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

    /// Watches the case's tests until one gives a plain answer or a limit is reached.
    fn most_telling(&self, case: &Case, slot: Slot, watcher: &mut Watcher) -> Result<Option<Seen>> {
        let started = Instant::now();
        let mut observations = Vec::new();
        let mut watched = 0;
        for test in case
            .tests
            .iter()
            .take(MOST_TESTS)
            .filter_map(|key| self.sound(key))
        {
            let seen = self.observations(case, slot, test, watcher)?;
            watched += usize::from(seen.is_some());
            observations.extend(seen.into_iter().flatten());
            let causes: Vec<Cause> = observations.iter().map(|(it, _)| it.cause).collect();
            if causes.contains(&Cause::NotAsserted)
                || causes.contains(&Cause::Unknown) && watched >= TESTS_IN_DOUBT
                || started.elapsed() > MOST_TIME
            {
                break;
            }
        }
        Ok(cause::most_telling(
            observations,
            watched == case.tests.len(),
        ))
    }

    pub fn watch(&self, case: &Case, watcher: &mut Watcher) -> Result<Found<'a>> {
        let slot = self.slots.get(&case.key).copied().unwrap_or_default();
        let best = self.most_telling(case, slot, watcher)?;
        let test_type = case.test_type.clone();
        let (Some((observation, (id, switch))), Some((file, function))) =
            (best, self.functions.get(&slot).copied())
        else {
            return Ok(Found::unwatched(test_type));
        };
        let test = &self.tests[id.index()];
        let input = match observation.own {
            None => self
                .run_battery(slot, id, &switch, watcher)?
                .and_then(|[real, again, changed]| battery::distinguish(&real, &again, &changed)),
            Some(_) => None,
        };
        let call = observation
            .held
            .as_ref()
            .map(|held| &held.call)
            .or(observation.caller.as_ref());
        let test_file = test
            .place
            .as_ref()
            .and_then(|place| self.inventory.file(&place.file));
        let mut mends: Vec<Mend> = Vec::new();
        if let (Some(held), Some(test_file)) = (&observation.held, test_file)
            && let Some((_, callee)) = self.functions.get(&held.call.slot)
        {
            mends.extend(mend::in_test(test_file, held, callee));
        }
        if let (Some(effect), Some(test_file), Some(place)) =
            (&observation.effect, test_file, &test.place)
        {
            mends.extend(mend::of_effect(test_file, place.line, effect));
        }
        let asks_the_machine = asks_the_machine(self.inventory, file, function);
        // A unit test does not mend what only another type of test lacks.
        if [ALL, UNIT].contains(&&*test_type) && !asks_the_machine {
            mends.extend(
                observation
                    .own
                    .iter()
                    .chain(&input)
                    .flat_map(|own| mend::new_tests(self.inventory, file, function, own)),
            );
        }
        let mut mends: Vec<(Mend, TestId)> = mends.into_iter().map(|mend| (mend, id)).collect();
        if let Some(effect) = &observation.effect {
            mends.extend(self.mends_in_other_tests(case, id, effect));
        }
        mends.retain(|_| observation.is_portable && mend::deserves_one(file, function));
        let told = Told {
            function,
            test: format!("`{}`", test.name),
            change: if case.change.is_some() {
                "the change"
            } else {
                "the replacement"
            },
            acting_line: self.judge.acting_line(file, function),
            asks_the_machine,
            name: &|slot| self.name(slot),
        };
        let (text, advice) = observation.words(&told, input.as_ref());
        Ok(Found {
            explanation: Explanation {
                cause: observation.cause.name().to_owned(),
                test_type,
                text,
                advice,
                place: self.calling_line(test, call),
                patch: None,
            },
            mends: mends
                .into_iter()
                .map(|(mend, id)| (mend, id, switch.clone()))
                .collect(),
            files: Vec::from_iter(test_file.map(|file| file.name.clone())),
        })
    }

    /// The test that showed an effect may have no name for its folder or its output. Another that runs the function may,
    /// and the proof says whether the effect is there too.
    fn mends_in_other_tests(
        &self,
        case: &Case,
        watched: TestId,
        effect: &Effect,
    ) -> Vec<(Mend<'a>, TestId)> {
        let others = case
            .tests
            .iter()
            .filter_map(|key| self.sound(key))
            .filter(|id| *id != watched);
        let of_each = others.filter_map(|id| {
            let place = self.tests[id.index()].place.as_ref()?;
            let file = self.inventory.file(&place.file)?;
            mend::looks_at(file, place.line, effect)
                .then(|| (mend::of_effect(file, place.line, effect), id))
        });
        of_each
            .take(OTHER_TESTS)
            .flat_map(|(mends, id)| mends.into_iter().map(move |mend| (mend, id)))
            .collect()
    }

    /// The calls on the real code, twice, and on the changed code. `None` if the function has no battery.
    fn run_battery(
        &self,
        slot: Slot,
        test: TestId,
        switch: &Switch,
        watcher: &mut Watcher,
    ) -> Result<Option<[Vec<Call>; 3]>> {
        if !self.batteries.contains(&slot) {
            return Ok(None);
        }
        let usual = self.baselines.by_test[test.index()].duration / 3;
        let mut run = |switch: Switch, task| {
            watcher
                .run(&self.tests[test.index()], usual, switch, (task, slot.0))
                .map(|it| it.calls)
        };
        let mut real = (run(Switch::default(), WILD)?, WILD);
        if (1..BATTERY_SIZE).contains(&real.0.len()) {
            real = (run(Switch::default(), TAME)?, TAME);
        }
        Ok(Some([
            real.0,
            run(Switch::default(), real.1)?,
            run(switch.clone(), real.1)?,
        ]))
    }

    pub fn battery_of(&self, case: &Case, watcher: &mut Watcher) -> Result<Battery> {
        let start = self
            .slots
            .get(&case.key)
            .zip(case.tests.first().and_then(|key| self.sound(key)));
        // A change that this build could not hold would look the same as the real code.
        if case.switches[0]
            .slot
            .is_some_and(|slot| self.switches.contains(&slot))
            && let Some((slot, test)) = start
            && let Some([real, again, changed]) =
                self.run_battery(*slot, test, &case.switches[0], watcher)?
        {
            return Ok(battery::result(&self.name(*slot), &real, &again, &changed));
        }
        Ok(Battery {
            result: BatteryResult::NotTried,
            text: "it is `unsafe`, or we cannot build its arguments".to_owned(),
        })
    }

    fn is_by_test(&self, call: &Call, id: TestId, code: &HashSet<&str>) -> bool {
        if call.is_program {
            return true;
        }
        let (test, Some((_, function))) = (&self.tests[id.index()], self.functions.get(&call.slot))
        else {
            return false;
        };
        let name = function.identifier.as_str();
        let is_in_statement = test_code::statement(self.inventory, test, call)
            .is_some_and(|(file, at)| words_of(&file.text[at]).any(|word| word == name));
        let is_implicit = function.trait_name.is_some() && IMPLICIT.contains(&name);
        (call.thread == "main" || call.thread == test.name)
            && name != "main"
            // A test that expects a panic may well look, and panic either way.
            && !self.baselines.by_test[id.index()].has_panicked
            && (is_in_statement || !self.unframed.contains(&id) && (code.contains(name) || is_implicit))
    }

    /// The line of the statement that makes the call. Failing that, the first line of the test that names the callee,
    /// or the test's own line.
    fn calling_line(&self, test: &Test, call: Option<&Call>) -> Option<Place> {
        let place = test.place.clone()?;
        let statement = call
            .and_then(|call| test_code::statement(self.inventory, test, call))
            .map(|(file, at)| file.text[..at.start].matches('\n').count() + 1);
        Some(Place {
            line: statement
                .or_else(|| self.line_naming_callee(test, &place, call))
                .unwrap_or(place.line),
            file: place.file.clone(),
        })
    }

    fn line_naming_callee(&self, test: &Test, place: &Place, call: Option<&Call>) -> Option<usize> {
        let name = &self.functions.get(&call?.slot)?.1.identifier;
        let mut lines = self
            .inventory
            .file(&place.file)?
            .text
            .lines()
            .skip(place.line - 1)
            .take(test.lines + 1);
        Some(place.line + lines.position(|line| words_of(line).any(|word| word == name))?)
    }
}

/// The slots of the sites whose key has this ending, and that the build still holds.
fn live_slots(plan: &Plan, end: &str) -> HashSet<Slot> {
    let sites = plan
        .sites
        .iter()
        .filter(|site| site.key.ends_with(end) && site.current().ability != Ability::Nothing);
    sites.map(|site| site.slot).collect::<HashSet<Slot>>()
}

/// A watcher for each worker that may run at once.
pub(super) fn watchers<'a>(
    builder: &'a Builder,
    workers: &'a mut [Worker],
    privacy: &'a Privacy,
) -> Vec<Watcher<'a>> {
    let places = builder.places;
    let (support, folder) = (builder.running.support, &places.boards);
    let roots = [
        &*places.scratch,
        &places.target_tmp,
        &builder.project.workspace.root,
    ];
    workers
        .iter_mut()
        .take(builder.running.jobs)
        .map(|worker| Watcher {
            worker,
            support,
            folder,
            roots,
            privacy,
        })
        .collect()
}
