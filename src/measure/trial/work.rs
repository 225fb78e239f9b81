//! One process for a worker to run.

use std::sync::Arc;

use super::limits::Needs;
use super::roster::{Reaching, Roster};
use crate::exec::{Conditions, EarlyEnd, Isolation, Limits, Switch, Test};

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Step {
    /// A first, hasty run with the replacement, of one test or several.
    Search,
    /// A run of one test whose limits may count. It is decisive unless the other replacement is noticed.
    Patient { is_decisive: bool },
    /// The same, of a test that has failed.
    Repeat { is_decisive: bool },
    /// A search that a test failed in, once more without the replacement.
    Replay,
    /// Several tests in one process, on the user's own profile, with the replacement or without.
    Company,
    /// One test, unchanged.
    Control,
}

pub struct Work {
    /// A position in the table. A control is for no one question.
    pub question: Option<usize>,
    pub step: Step,
    pub tests: Arc<[Reaching]>,
    pub needs: Needs,
    /// Whether it is anything but one test on the user's own profile. No notice rests on such a run alone.
    pub is_shortcut: bool,
    /// Whether it is a search whose test is too slow, and not put off, if it runs out of processor time.
    pub is_only_chance: bool,
    pub process: Test,
    pub conditions: Conditions,
}

impl Work {
    /// `least` is the isolation that this run needs, whatever the test's own.
    pub fn new(
        question: Option<usize>,
        step: Step,
        tests: Arc<[Reaching]>,
        switch: Switch,
        least: Isolation,
        roster: &Roster,
    ) -> Work {
        let first = tests[0].0;
        let mut process = roster.tests[first.index()].clone();
        if tests.len() > 1 {
            process = process.together(
                tests
                    .iter()
                    .map(|(id, _)| roster.tests[id.index()].name.as_str()),
            );
        }
        let optimised = roster
            .shortcut(first)
            .filter(|_| matches!(step, Step::Search | Step::Replay));
        if let Some(optimised) = optimised {
            process.launch = Arc::clone(&optimised.launch);
        }

        // The baseline of each test in a group is that of the whole group.
        let counted = tests.iter().take(if roster.baseline(first).is_of_group {
            1
        } else {
            tests.len()
        });
        let share = |id| optimised.map_or(1.0, |_| roster.share_on_shortcut(id));
        let needs = counted
            .map(|(id, hits)| Needs::of(roster.baseline(*id), *hits).scaled(share(*id)))
            .reduce(Needs::and)
            .unwrap_or_default();
        let mut limits = match step {
            Step::Search => needs.hasty(&roster.support),
            Step::Patient { is_decisive } | Step::Repeat { is_decisive } => {
                needs.patient(&roster.support, is_decisive)
            }
            Step::Replay | Step::Company | Step::Control => Limits {
                runaway: None,
                ..needs.patient(&roster.support, true)
            },
        };
        if roster[first].shrinks && tests.len() == 1 && switch.slot.is_some() {
            limits.early_end = Some(match step {
                Step::Search => EarlyEnd::Always,
                _ => EarlyEnd::UnlessCaughtElsewhere,
            });
        }
        // An outside service may answer at any time.
        limits.ends_at_deadlock &= !process.uses_services;

        let isolation = match (roster[first].has_collided, step) {
            (false, _) => least,
            (true, Step::Search) => Isolation::InTurn,
            (true, _) => Isolation::Alone,
        };
        let is_shortcut = tests.len() > 1 || optimised.is_some();
        Work {
            question,
            step,
            tests,
            needs,
            is_shortcut,
            is_only_chance: false,
            process,
            conditions: Conditions {
                switch: Some(switch),
                limits,
                isolation,
            },
        }
    }

    /// Spares a search its second run, if no limit could show the test to be endless. It gets that run's time instead,
    /// unless the function has made a test too slow before.
    pub fn only_chance(mut self, was_too_slow: bool, roster: &Roster) -> Work {
        self.is_only_chance = self.tests.len() == 1
            && self.needs.is_beyond_proof()
            && roster.support.timeout.is_none();
        if self.is_only_chance && !was_too_slow {
            let most = self.needs.slow_time();
            self.conditions.limits.processor_time = Some(most);
            self.conditions.limits.time += most;
        }
        self
    }
}
