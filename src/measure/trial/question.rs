//! Whether the tests of one type notice one replacement: a row of the table.
//!
//! Each test that reaches the switch is untried, running, stopped or a suspect, until it ends up in the outcome.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use super::company::{Company, Showing};
use super::confirm::{Conclusion, Need, Suspect};
use super::limits::Needs;
use super::roster::{Reaching, Roster};
use super::seen::{self, Seen};
use super::tuning::*;
use super::work::{Step, Work};
use super::{Notice, Outcome, Slot, Subject, TestId};
use crate::exec::{Ending, MOST_NAME_BYTES, Run, Switch, Value};
use crate::results::Detour;
use crate::source::{SkipReason, TestType};

pub struct Question {
    /// A position among the subjects.
    pub subject: usize,
    pub test_type: TestType,
    pub switch: Switch,
    /// The likeliest to notice first.
    pub untried: VecDeque<Reaching>,
    /// How many of the first of those must have a process of their own.
    singled_out: usize,
    pub running: usize,
    /// The tests whose hasty run crashed or met a limit.
    pub stopped: Vec<Reaching>,
    pub suspects: Vec<Suspect>,
    /// The processes in which a test may fail, though it passes alone.
    pub companies: Vec<Company>,
    pub outcome: Outcome,
    pub value: Value,
    /// The time that its runs have taken, and had taken when the first was stopped.
    pub spent: Duration,
    spent_before_stop: Duration,
    processes: usize,
    /// Tests that share a process then tell little, since one of them is likely to end it.
    has_met_a_limit: bool,
    /// Whether a hang is being waited for.
    pub is_waiting: bool,
}

impl Question {
    pub fn new(
        at: usize,
        subject: &Subject,
        test_type: &TestType,
        choice: u8,
        roster: &Roster,
    ) -> Question {
        let known = subject
            .outcomes
            .get(test_type)
            .or(subject.begun.get(test_type));
        let outcome = known
            .and_then(|each| each.get(usize::from(choice)))
            .cloned()
            .unwrap_or_default();
        let mut asked: HashSet<TestId> = outcome.passed.iter().copied().collect();
        asked.extend(
            outcome
                .notices
                .iter()
                .map(|notice| notice.test)
                .chain(outcome.unheard.iter().map(|(test, _)| *test)),
        );
        let is_untried = |(id, _): &&Reaching| {
            roster.tests[id.index()].test_type == *test_type && !asked.contains(id)
        };
        let mut untried: Vec<Reaching> = roster
            .reaching(subject.slot)
            .iter()
            .filter(is_untried)
            .copied()
            .collect();
        untried.sort_by_cached_key(|(id, _)| {
            let rank = subject
                .noticed_before
                .iter()
                .position(|other| other == id)
                .unwrap_or(usize::MAX);
            let slowness = (roster.cost(*id).as_micros() / SPEED_STEP.0.as_micros())
                .checked_ilog(SPEED_STEP.1);
            (
                rank,
                slowness,
                !roster.tests[id.index()].name.contains(&subject.identifier),
                roster.baseline(*id).breadth,
            )
        });
        let mut companies = Vec::new();
        if outcome.unheard.is_empty() {
            companies = Company::of(subject, test_type, !untried.is_empty(), roster);
        }
        Question {
            companies,
            subject: at,
            test_type: test_type.clone(),
            switch: Switch {
                slot: Some(subject.slot),
                choice,
            },
            untried: untried.into(),
            singled_out: 0,
            running: 0,
            stopped: Vec::new(),
            suspects: Vec::new(),
            outcome,
            value: Value::NotAskedFor,
            spent: Duration::ZERO,
            spent_before_stop: Duration::ZERO,
            processes: 0,
            has_met_a_limit: false,
            is_waiting: false,
        }
    }

    pub fn is_noticed(&self) -> bool {
        !self.outcome.notices.is_empty()
    }

    /// Whether a test has run with its value, in this table or an earlier one.
    pub fn has_had_a_value(&self) -> bool {
        let Outcome {
            notices,
            passed,
            obstacles,
            ..
        } = &self.outcome;
        matches!(self.value, Value::Built { .. })
            || !(notices.is_empty() && passed.is_empty() && obstacles.is_empty())
    }

    pub fn lacks_value(&self) -> bool {
        !self.has_had_a_value()
            && self
                .outcome
                .unheard
                .iter()
                .any(|(_, why)| *why == SkipReason::NoValue)
    }

    pub fn is_answered(&self, roster: &Roster) -> bool {
        self.is_noticed() && !roster.search.asks_every_test
            || self.lacks_value()
            || self.untried.is_empty()
                && self.running == 0
                && self.stopped.is_empty()
                && self.suspects.is_empty()
                && (self.companies.is_empty() || self.is_noticed())
    }

    /// The company to run now, if any. One that has shown no failure yet waits until every test has been asked.
    pub fn due_company(&self) -> Option<&Company> {
        let are_all_asked =
            self.untried.is_empty() && self.stopped.is_empty() && self.suspects.is_empty();
        let is_due = |it: &&Company| are_all_asked || it.has_failed;
        self.companies
            .last()
            .filter(is_due)
            .filter(|_| !self.is_noticed())
    }

    /// Takes in a run of the company that was due.
    pub fn record_company(&mut self, run: &Run, seen: &[Seen], roster: &Roster) -> Showing {
        self.running -= 1;
        self.spent += run.duration;
        let Some(mut company) = self.companies.pop() else {
            return Showing::Nothing;
        };
        let showing = company.record(seen, roster);
        match &showing {
            Showing::Undecided => self.companies.push(company),
            Showing::Notice(notice) => {
                self.outcome.notices.push(notice.clone());
                // It stays, in case the notice is taken back.
                self.companies.push(company);
            }
            Showing::Unfinished(test) => {
                self.outcome.passed.retain(|it| it != test);
                let words = "does not finish once other tests have run in its process";
                self.give_up(*test, SkipReason::TooSlow, Some(words.to_owned()));
            }
            Showing::Nothing | Showing::Unsteady(_) => {}
        }
        showing
    }

    /// Whether it is time to wait for a test that was stopped.
    pub fn is_due(&self, is_decisive: bool) -> bool {
        let wait = Needs::default().least_time(is_decisive);
        !self.stopped.is_empty()
            && (self.untried.is_empty()
                || self.spent >= self.spent_before_stop + wait / SHARE_BEFORE_WAITING)
    }

    pub fn count_unheard(&self, reason: SkipReason) -> usize {
        self.outcome
            .unheard
            .iter()
            .filter(|(_, why)| *why == reason)
            .count()
    }

    pub fn ask_first(&mut self, test: TestId) {
        let found = self.untried.iter().position(|(other, _)| *other == test);
        if let Some(reaching) = found.and_then(|at| self.untried.remove(at)) {
            self.single_out(reaching);
        }
    }

    pub fn single_out(&mut self, test: Reaching) {
        self.untried.push_front(test);
        self.singled_out += 1;
    }

    /// Takes the first untried test, and those that may share its process.
    pub fn take_untried(&mut self, roster: &Roster) -> Vec<Reaching> {
        let mut taken = Vec::from_iter(self.untried.pop_front());
        let Some(&(first, _)) = taken.first() else {
            return taken;
        };
        let is_of_group = roster.baseline(first).is_of_group;
        let goes_alone = self.singled_out > 0
            || !is_of_group && (self.has_met_a_limit || self.processes < FIRST_ALONE);
        self.singled_out = self.singled_out.saturating_sub(1);
        if goes_alone || roster.search.is_exact || !roster.can_share(first, first) {
            return taken;
        }
        // A process goes on after a failure, so it may cost only as much as all that came before it.
        let (start_up, allowance) = (roster[first].start_up, self.spent);
        let (mut cost, mut bytes) = (roster.cost(first), 0);
        self.untried.retain(|(id, hits)| {
            let joins = (cost <= allowance || is_of_group)
                && bytes < MOST_NAME_BYTES - 2_000
                && roster.can_share(first, *id);
            if joins {
                // The least of many timings is lower than a typical one.
                cost += roster.cost(*id).saturating_sub(start_up * 3 / 2) + start_up / 20;
                bytes += roster.tests[id.index()].name.len() + 1;
                taken.push((*id, *hits));
            }
            !joins
        });
        taken
    }

    /// Takes in a run. `seen` has an entry for each of its tests.
    pub fn record(&mut self, work: &Work, run: &Run, seen: Vec<Seen>, roster: &Roster) {
        self.running -= 1;
        self.processes += 1;
        self.has_met_a_limit |= matches!(run.ending, Ending::Limit(_));
        self.spent += run.duration;
        self.is_waiting &= work.step == Step::Search;
        if matches!(run.value, Value::Built { .. }) {
            self.value = run.value.clone();
        }
        let is_detour = |slot: &&Slot| {
            work.tests.len() > 1
                || roster
                    .reaching(**slot)
                    .binary_search_by_key(&work.tests[0].0, |it| it.0)
                    .is_err()
        };
        let slots = run.entered.iter().filter(is_detour).copied().collect();
        self.outcome.add_detour(Detour {
            tests: work.tests.iter().map(|it| it.0).collect(),
            slots,
        });

        for (test, seen) in work.tests.iter().zip(seen).rev() {
            match seen {
                Seen::NotRun => self
                    .untried
                    .insert(self.singled_out.min(self.untried.len()), *test),
                Seen::Unclear => self.single_out(*test),
                Seen::Stopped => {
                    if self.stopped.is_empty() {
                        self.spent_before_stop = self.spent;
                    }
                    self.stopped.push(*test);
                }
                Seen::Passed if !matches!(work.step, Step::Repeat { .. }) => {
                    self.outcome.passed.push(test.0)
                }
                seen => self.suspect(*test, seen, work, run.duration, roster),
            }
        }
    }

    fn suspect(
        &mut self,
        test: Reaching,
        seen: Seen,
        work: &Work,
        duration: Duration,
        roster: &Roster,
    ) {
        let known = self
            .suspects
            .iter()
            .position(|it| it.test == test)
            .map(|at| self.suspects.remove(at));
        let mut suspect = known.unwrap_or(Suspect {
            test,
            ..Suspect::default()
        });
        suspect.duration = duration;
        if suspect.failures == 0 {
            suspect.passes_before = roster[test.0].passes;
        }
        suspect.failures += u32::from(matches!(seen, Seen::Failed(..) | Seen::Endless(_)));
        match seen {
            Seen::NoEvidence(reason, obstacle) => return self.give_up(test.0, reason, obstacle),
            Seen::Failed(..) if work.is_shortcut => suspect.shortcut = Some(work.tests.clone()),
            Seen::Failed(cause, place) => suspect.failure = Some((cause, place)),
            Seen::Endless(cause) => {
                (suspect.failure, suspect.needs_one_failure) = (Some((cause, None)), true)
            }
            Seen::Passed => suspect.passes += 1,
            _ => suspect.misses += 1,
        }
        self.suspects.insert(0, suspect);
    }

    fn give_up(&mut self, test: TestId, reason: SkipReason, obstacle: Option<String>) {
        // What stopped it alone would stop a company too, and the function can no longer be called unchecked.
        self.companies.retain(|it| it.has_failed);
        self.outcome.unheard.push((test, reason));
        self.outcome
            .obstacles
            .extend(obstacle.map(|words| (test, words)));
    }

    /// Moves each test that needs no further run into the outcome.
    pub fn conclude(&mut self, roster: &Roster) {
        while let Some(&(test, _)) = self.untried.front()
            && let Some(reason) = roster.status(test).silence()
        {
            self.untried.pop_front();
            self.give_up(test, reason, None);
        }
        if !self.stopped.is_empty()
            && self.count_unheard(SkipReason::TooSlow) >= MOST_TOO_SLOW
            && let Seen::NoEvidence(reason, obstacle) = seen::too_slow()
        {
            for (test, _) in std::mem::take(&mut self.stopped) {
                self.give_up(test, reason, obstacle.clone());
            }
        }
        // A suspect may be running.
        while self.running == 0
            && let Some(Need::Nothing(conclusion)) = self.suspects.first().map(|it| it.need(roster))
        {
            let Suspect {
                test: (test, _),
                failure,
                failures,
                ..
            } = self.suspects.remove(0);
            match conclusion {
                Conclusion::Noticed => {
                    self.outcome
                        .notices
                        .extend(failure.map(|(cause, place)| Notice {
                            test,
                            cause,
                            place,
                            failures,
                        }));
                    self.outcome.notices.sort_by_key(|notice| notice.cause);
                }
                Conclusion::Passed => self.outcome.passed.push(test),
                Conclusion::NoEvidence(reason) => self.give_up(test, reason, None),
            }
        }
    }
}
