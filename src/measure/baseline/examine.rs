//! Settles what each test needs, and why one did not simply pass: too little room, a neighbour, chance, or the want of an
//! earlier test.

use std::collections::HashSet;

use anyhow::Result;

use super::record::{Baseline, BaselineStatus, Hits};
use crate::exec::process::Keep;
use crate::exec::{AllowedServices, Ending, Footprint, Permit, Room, Run, Service, Way};
use crate::measure::baseline::{Events, Executor, Isolation, Test, Worker};

/// How often a test that failed is run alone before we say what is wrong with it.
const RUNS_ALONE: usize = 4;
/// Each wider room can show one more place that the test writes to.
const MOST_WIDENINGS: usize = 8;

/// Makes the copy, and gives the tests their launches for it. It is called at most once.
pub type PrepareCopy<'a> = &'a mut dyn FnMut(&mut [Test], &mut Worker) -> Result<()>;

pub struct Examiner<'a, 'b> {
    pub tests: &'a mut [Test],
    pub measured: Vec<(Baseline, Hits)>,
    pub executor: &'a Executor,
    pub worker: &'a mut Worker,
    pub prepare_copy: Option<PrepareCopy<'b>>,
    pub events: Events<'a>,
}

impl Examiner<'_, '_> {
    pub fn examine(&mut self) -> Result<()> {
        let support = self.executor.support;
        // All tests have shared one copy, so one may have passed only on what another wrote there.
        let has_writers = support.way == Way::Copy && self.executor.places.clear()?;
        let claimed: HashSet<String> = self
            .measured
            .iter()
            .flat_map(|(it, _)| it.footprint.claims.clone())
            .collect();
        for at in 0..self.tests.len() {
            self.try_without_kind(at)?;
            self.widen_room(at)?;
            let (baseline, hits) = &self.measured[at];
            let has_met_a_neighbour = baseline
                .footprint
                .services
                .iter()
                // Unwatched, we know of no claims, so any server may have been another test's.
                .any(|it| !support.is_watched || claimed.contains(&it.claim()));
            if baseline.is_failing() || has_met_a_neighbour || has_writers && !hits.is_empty() {
                self.try_alone(at)?;
            }
        }
        self.find_dependent_tests()?;
        for at in self.failing() {
            let was_refused = !self.measured[at].0.footprint.refusals.is_empty();
            if was_refused || support.is_confined && !support.is_watched {
                self.try_outside(at)?;
            }
        }
        for (test, (baseline, _)) in self.tests.iter_mut().zip(&mut self.measured) {
            apply_footprint(
                test,
                baseline,
                &self.executor.settings.services,
                support.is_watched,
            );
        }
        Ok(())
    }

    pub(super) fn failing(&self) -> Vec<usize> {
        (0..self.tests.len())
            .filter(|at| self.measured[*at].0.is_failing())
            .collect()
    }

    fn run_alone(&mut self, at: usize, room: Room) -> Result<Run> {
        let conditions = self.executor.support.unchanged(Isolation::Alone);
        self.worker
            .run_one(&self.tests[at], room, &conditions, Keep::Ends)
    }

    /// Some harnesses list a test as `[kind] name`, but find it only by its name.
    fn try_without_kind(&mut self, at: usize) -> Result<()> {
        let test = &mut self.tests[at];
        let plain = test
            .name
            .strip_prefix('[')
            .and_then(|rest| rest.split_once("] "));
        if let Some((_, plain)) = plain.filter(|_| self.measured[at].0.is_failing())
            && let Some(argument) = test.arguments.iter_mut().find(|word| **word == test.name)
        {
            plain.clone_into(argument);
            let run = self.run_alone(at, self.tests[at].room)?;
            self.measured[at] = Baseline::of(&self.tests[at], run);
        }
        Ok(())
    }

    /// Moves the test to a room that has what it tried to write to.
    fn widen_room(&mut self, at: usize) -> Result<()> {
        for _ in 0..MOST_WIDENINGS {
            let Some(room) = self
                .executor
                .wider_room(self.tests[at].room, &self.measured[at].0.footprint)?
            else {
                break;
            };
            if let Some(prepare) = self.prepare_copy.take() {
                prepare(self.tests, self.worker)?;
            }
            self.tests[at].room = room;
            let run = self.run_alone(at, room)?;
            self.measured[at] = Baseline::of(&self.tests[at], run);
        }
        Ok(())
    }

    /// A test that has passed before needs one more pass. One that has failed must pass every time.
    fn try_alone(&mut self, at: usize) -> Result<()> {
        let had_failed = self.measured[at].0.is_failing();
        let (mut passes, mut failures) = (0, 0);
        for _ in 0..RUNS_ALONE {
            let run = self.run_alone(at, self.tests[at].room)?;
            let has_met_a_limit = matches!(run.ending, Ending::Limit(_));
            if run.has_littered && self.executor.support.way == Way::Copy {
                self.tests[at].room = self.tests[at].room.max(Room::Copy);
            }
            let measured = Baseline::of(&self.tests[at], run);
            if measured.0.is_sound() {
                passes += 1;
            } else {
                failures += 1;
            }
            if measured.0.is_sound() || passes == 0 {
                self.measured[at] = measured;
            }
            if has_met_a_limit || passes > 0 && (failures > 0 || !had_failed) {
                break;
            }
        }
        let baseline = &mut self.measured[at].0;
        baseline.passes = passes;
        baseline.collided = had_failed && failures == 0;
        if passes > 0 && failures > 0 {
            baseline.status = BaselineStatus::Flaky;
        }
        Ok(())
    }

    /// Once, and unchanged, which is no more than the user's own `cargo test` does. Without it we would not know what the
    /// test reaches, and would call that not covered.
    fn try_outside(&mut self, at: usize) -> Result<()> {
        self.events.warn(format!(
            "{} fails in the sandbox; running it once outside, unchanged, to learn why",
            self.tests[at].label()
        ));
        let run = self.run_alone(at, Room::Outside)?;
        let (outside, hits) = Baseline::of(&self.tests[at], run);
        if outside.is_sound() {
            let refusals = self.measured[at]
                .0
                .footprint
                .refusals
                .iter()
                .cloned()
                .collect();
            self.measured[at] = (
                Baseline {
                    status: BaselineStatus::NeedsMoreRights(refusals),
                    ..outside
                },
                hits,
            );
        }
        Ok(())
    }
}

/// Tests take turns where their footprints meet, and no replacement runs in one that reaches a service without leave.
fn apply_footprint(
    test: &mut Test,
    baseline: &mut Baseline,
    allowed: &AllowedServices,
    is_watched: bool,
) {
    let Footprint {
        claims, services, ..
    } = &*baseline.footprint;
    test.permits
        .extend(claims.iter().map(|claim| Permit::exclusive(claim)));
    // Where we cannot see connections, any test may use what is allowed.
    test.uses_services = !services.is_empty() || !is_watched && !allowed.is_empty();
    let closed: Vec<Service> = services
        .iter()
        .filter(|service| !allowed.allows(service))
        .cloned()
        .collect();
    if baseline.is_sound() && !closed.is_empty() {
        baseline.status = BaselineStatus::ReachesServices(closed);
    }
}
