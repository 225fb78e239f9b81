//! The build that `explain` has made, and what its unchanged runs say about functions and tests.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::branches::Counted;
use super::calls::Call;
use super::privacy::Privacy;
use super::watcher::Watcher;
use super::{battery, test_code};
use crate::build::Builder;
use crate::build::instrument::{Ability, Plan, SiteKind};
use crate::exec::executor::Worker;
use crate::exec::{Slot, Switch, Test, TestId, TestStatus};
use crate::measure::{Baseline, Baselines};
use crate::results::{Battery, BatteryResult};
use crate::runtime::protocol::{BATTERY_SIZE, TAME, WILD};
use crate::source::effects::{self, Judge};
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::{FunctionKey, Place, TestKey, words_of};

/// For one finding. If it has more, we make no claim about all of its tests.
pub const MOST_TESTS: usize = 60;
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
    pub inventory: &'a Inventory,
    pub tests: &'b [Test],
    pub baselines: &'b Baselines,
    ids: HashMap<TestKey, TestId>,
    functions: HashMap<Slot, (&'a SourceFile, &'a Function)>,
    slots: HashMap<FunctionKey, Slot>,
    /// The tests that enter a function which has no frame, so that a call can seem to be theirs and not be.
    unframed: HashSet<TestId>,
    batteries: HashSet<Slot>,
    branches: Vec<Counted>,
    pub judge: Judge<'a>,
    /// The switches that this build holds.
    pub switches: HashSet<Slot>,
}

impl<'a, 'b> WatchedBuild<'a, 'b> {
    pub fn new(
        inventory: &'a Inventory,
        plan: &Plan,
        tests: &'b [Test],
        baselines: &'b Baselines,
        branches: Vec<Counted>,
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
            branches,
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

    pub fn sound_tests(&self, case: &Case) -> impl Iterator<Item = TestId> {
        case.tests.iter().filter_map(|key| self.sound(key))
    }

    pub fn baseline(&self, test: TestId) -> &Baseline {
        &self.baselines.by_test[test.index()]
    }

    pub fn reaching(&self, slot: Slot) -> impl Iterator<Item = TestId> {
        self.baselines
            .reach
            .get(&slot)
            .into_iter()
            .flatten()
            .map(|(test, _)| *test)
    }

    /// The functions that a test enters.
    pub fn reached_by(&self, test: TestId) -> impl Iterator<Item = Slot> {
        self.functions
            .keys()
            .copied()
            .filter(move |slot| self.reaching(*slot).any(|other| other == test))
    }

    pub fn reads_the_clock(&self, test: TestId) -> bool {
        let mut functions = self.reached_by(test).filter_map(|slot| self.function(slot));
        functions.any(|(file, function)| effects::reads_the_clock(file, function))
    }

    /// The file of a test, and the line of its name.
    pub fn source_of(&self, test: TestId) -> Option<(&'a SourceFile, usize)> {
        let place = self.tests[test.index()].place.as_ref()?;
        Some((self.inventory.file(&place.file)?, place.line))
    }

    pub fn slot_of(&self, case: &Case) -> Option<Slot> {
        self.slots.get(&case.key).copied()
    }

    pub fn function(&self, slot: Slot) -> Option<(&'a SourceFile, &'a Function)> {
        self.functions.get(&slot).copied()
    }

    pub fn branches_of(&self, case: &Case) -> Vec<&Counted> {
        self.branches
            .iter()
            .filter(|it| it.function == case.key)
            .collect()
    }

    /// Without its module, which would make a sentence hard to read.
    pub fn name(&self, slot: Slot) -> String {
        let Some((_, Function { name, module, .. })) = self.function(slot) else {
            return "a function that is left out".to_owned();
        };
        name.strip_prefix(&format!("{module}::"))
            .unwrap_or(name)
            .to_owned()
    }

    /// The calls on the real code, twice, and on the changed code. `None` if the function has no battery.
    pub fn run_battery(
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

    pub fn is_by_test(&self, call: &Call, id: TestId, code: &HashSet<&str>) -> bool {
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
    pub fn calling_line(&self, test: &Test, call: Option<&Call>) -> Option<Place> {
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
