//! Finds out why a test did not simply pass: a neighbour, chance, too little room, or the want of an earlier test.

use std::time::SystemTime;

use anyhow::Result;

use super::record::Hits;
use super::{Baseline, BaselineStatus, written};
use crate::events::Events;
use crate::exec::executor::{Executor, Worker};
use crate::exec::{Confinement, Ending, Isolation, Litter, Room, Runner, Test, Way};
use crate::source::scan::{Inventory, SourceFile};

/// How often a test that failed is run alone before we say what is wrong with it.
const RUNS_ALONE: usize = 4;
/// How often it must pass in a larger room, unless it showed the refusal that it met in the smaller.
const RUNS_IN_ROOM: usize = 3;

pub struct Examiner<'a, 'b> {
    pub tests: &'a mut [Test],
    pub measured: Vec<(Baseline, Hits)>,
    pub executor: &'a Executor,
    pub worker: &'a mut Worker,
    pub inventory: &'a Inventory,
    pub prepare_copy: Option<PrepareCopy<'b>>,
    pub events: Events<'a>,
}

/// What some runs of one test showed.
struct Runs {
    /// One that passed, if any did.
    telling: (Baseline, Hits),
    count: usize,
    passes: usize,
    litter: Vec<Litter>,
}

impl Examiner<'_, '_> {
    pub fn examine(&mut self) -> Result<()> {
        let way = self.executor.support.way;
        // Without a sandbox, only its litter shows that a test writes. Another may have passed only on that.
        let has_writers = way == Way::Copy && self.executor.clear_litter(Room::Copy)?;
        for at in 0..self.tests.len() {
            let (baseline, hits) = &self.measured[at];
            if baseline.is_failing() {
                if !(baseline.shows_refusal && self.try_rooms(at)?) {
                    self.try_alone(at)?;
                }
            } else if has_writers && !hits.is_empty() {
                self.try_alone(at)?;
            } else if way == Way::InPlace
                && (baseline.shows_refusal || self.names_target_folder(at))
            {
                self.try_rooms(at)?;
            }
        }
        self.find_dependent_tests()?;
        if way.has_sandbox() {
            for at in self.failing() {
                self.try_outside(at)?;
            }
        }
        Ok(())
    }

    pub(super) fn failing(&self) -> Vec<usize> {
        (0..self.tests.len())
            .filter(|at| self.measured[*at].0.is_failing())
            .collect()
    }

    /// In place, such a test would start a binary that has no probes.
    fn names_target_folder(&self, at: usize) -> bool {
        let test = &self.tests[at];
        let is_own =
            |file: &&crate::source::scan::SourceFile| file.package == test.package && file.is_test;
        self.executor.has_binaries()
            && self
                .inventory
                .files
                .iter()
                .filter(is_own)
                .any(SourceFile::names_target_folder)
    }

    /// Stops early once the results are mixed, or `is_enough` says so of the last.
    fn runs(
        &mut self,
        at: usize,
        room: Room,
        most: usize,
        is_enough: fn(&Baseline) -> bool,
    ) -> Result<Runs> {
        if room.is_copy()
            && room != Room::SharedCopy
            && let Some(prepare) = self.prepare_copy.take()
        {
            prepare(self.tests, self.worker)?;
        }
        let test = Test {
            room,
            ..self.tests[at].clone()
        };
        let mut runs = Runs {
            telling: self.measured[at].clone(),
            count: 0,
            passes: 0,
            litter: Vec::new(),
        };
        while runs.count < most {
            let run = self.worker.run(
                &test,
                &self
                    .executor
                    .support
                    .unchanged(Isolation::Alone, Confinement::Usual),
            )?;
            let met_limit = matches!(run.ending, Ending::Limit(_));
            runs.litter.push(run.litter);
            let measured = Baseline::of(&test, run);
            (runs.count, runs.passes) = (
                runs.count + 1,
                runs.passes + usize::from(measured.0.is_sound()),
            );
            let stops =
                met_limit || is_enough(&measured.0) || (1..runs.count).contains(&runs.passes);
            if measured.0.is_sound() || runs.passes == 0 {
                runs.telling = measured;
            }
            if stops {
                break;
            }
        }
        runs.telling.0.passes = runs.passes as u32;
        Ok(runs)
    }

    fn try_alone(&mut self, at: usize) -> Result<()> {
        let Baseline {
            shows_refusal: has_tried_rooms,
            ..
        } = self.measured[at].0;
        let had_failed = self.measured[at].0.is_failing();
        let runs = self.runs(
            at,
            self.tests[at].room,
            RUNS_ALONE,
            if had_failed {
                |_| false
            } else {
                Baseline::is_sound
            },
        )?;
        self.measured[at] = runs.telling;
        if runs.passes == runs.count {
            self.measured[at].0.collided = had_failed;
            if self.tests[at].room == Room::SharedCopy && runs.litter.contains(&Litter::Cleared) {
                self.tests[at].room = Room::Copy;
            }
        } else if runs.passes > 0 {
            self.measured[at].0.status = BaselineStatus::Flaky;
        } else if !has_tried_rooms {
            self.try_rooms(at)?;
        }
        Ok(())
    }

    /// The rooms to try after the first, the smallest first.
    fn larger_rooms(&self, baseline: &Baseline) -> &'static [Room] {
        match self.executor.support.way {
            Way::Copy => &[],
            // A view cannot reach a server's socket in `/tmp`, nor rename a folder that was there before.
            Way::View if baseline.shows_refusal => &[Room::ReadOnly, Room::Copy],
            Way::View => &[Room::ReadOnly],
            Way::InPlace if baseline.is_sound() => &[Room::Copy],
            // Landlock cannot open a folder without all that is in it.
            Way::InPlace if self.executor.is_under_temp => {
                &[Room::BuildFolders, Room::Copy, Room::CopyAndSharedTemp]
            }
            Way::InPlace => &[
                Room::BuildFolders,
                Room::Copy,
                Room::SharedTemp,
                Room::CopyAndSharedTemp,
            ],
        }
    }

    /// Says whether it passes in one.
    fn try_rooms(&mut self, at: usize) -> Result<bool> {
        let before = self.measured[at].0.clone();
        for room in self.larger_rooms(&before) {
            let most = if room.has_shared_temp() || before.is_failing() && !before.shows_refusal {
                RUNS_IN_ROOM
            } else {
                1
            };
            let mut runs = self.runs(at, *room, most, Baseline::is_failing)?;
            // A test that passed on a refusal has no use for a room where it meets the same one.
            if runs.passes == 0
                || before.is_sound() && before.shows_refusal && runs.telling.0.shows_refusal
            {
                continue;
            }
            if runs.passes < runs.count {
                runs.telling.0.status = BaselineStatus::Flaky;
            } else if runs.litter.iter().all(|litter| *litter == Litter::Remains) {
                runs.telling.0.status = BaselineStatus::LittersSharedTemp;
            }
            (self.measured[at], self.tests[at].room) = (runs.telling, *room);
            return Ok(true);
        }
        Ok(false)
    }

    /// Once, and unchanged, which is no more than the user's own `cargo test` does.
    fn try_outside(&mut self, at: usize) -> Result<()> {
        let test = &Test {
            room: Room::ReadOnly,
            ..self.tests[at].clone()
        };
        self.events.warn(format!(
            "{} fails in the sandbox; running it once outside, unchanged, to learn why",
            test.label()
        ));
        let started = SystemTime::now();
        let run = self.worker.run(
            test,
            &self
                .executor
                .support
                .unchanged(Isolation::Alone, Confinement::None),
        )?;
        let (mut outside, hits) = Baseline::of(test, run);
        if outside.is_sound()
            && let BaselineStatus::Failing(output) = &self.measured[at].0.status
        {
            let source = test
                .place
                .as_ref()
                .and_then(|place| self.inventory.file(&place.file))
                .map_or("", |file| &file.text);
            outside.status =
                BaselineStatus::NeedsWrites(written::folders(&[output, source], started));
            self.measured[at] = (outside, hits);
        }
        Ok(())
    }
}

/// Makes the copy, and gives the tests their launches for it. It is called at most once.
pub type PrepareCopy<'a> = &'a mut dyn FnMut(&mut [Test], &mut Worker) -> Result<()>;
