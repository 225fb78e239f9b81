//! The last run's outcomes -> those that still hold, since none of their inputs has changed. Pure.

mod basis;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::exec::{Slot, TestId, TestStatus};
use crate::results::Outcome;
use crate::source::TestType;

pub use basis::{Basis, Surroundings};

/// What a run leaves for the next. It only saves time, so it has no version: another release has another basis.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memo {
    basis: Basis,
    /// For each test, how often it has passed.
    pub passes: Vec<u32>,
    pub subjects: BTreeMap<Slot, Known>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Known {
    pub outcomes: BTreeMap<TestType, Vec<Outcome>>,
    pub values: [Option<String>; 2],
    pub lacks_second: BTreeSet<TestType>,
    /// These outlast any change, since they only order the tests.
    pub noticers: Vec<TestId>,
}

impl Memo {
    /// What still holds on today's basis, by today's test ids. With `is_fresh`, nothing does.
    pub fn on(
        self,
        basis: Basis,
        reach: &HashMap<Slot, Vec<(TestId, u32)>>,
        statuses: &[TestStatus],
        is_fresh: bool,
    ) -> Memo {
        let holds = !is_fresh && self.basis.rest == basis.rest;
        let edited: HashSet<Slot> = basis
            .bodies
            .iter()
            .filter(|(slot, hash)| self.basis.bodies.get(slot) != Some(hash))
            .map(|it| *it.0)
            .collect();
        let through_edits: HashSet<TestId> = edited
            .iter()
            .flat_map(|slot| reach.get(slot))
            .flatten()
            .map(|it| it.0)
            .collect();
        let today: HashMap<&String, (TestId, u64)> = TestId::over(&basis.tests)
            .map(|(id, (name, hash))| (name, (id, *hash)))
            .collect();
        let same = |then: TestId| {
            self.basis
                .tests
                .get(then.index())
                .and_then(|(name, hash)| Some((*today.get(name)?, *hash)))
        };
        let untouched = |then: TestId| {
            let ((now, hash), earlier_hash) = same(then)?;
            let is_sound = statuses[now.index()] == TestStatus::Sound;
            (holds && hash == earlier_hash && is_sound && !through_edits.contains(&now))
                .then_some(now)
        };
        let mut passes = vec![0; basis.tests.len()];
        for (then, count) in TestId::over(self.passes) {
            untouched(then)
                .into_iter()
                .for_each(|now| passes[now.index()] = count);
        }
        let mut subjects = self.subjects;
        for known in subjects.values_mut() {
            known.noticers = known
                .noticers
                .iter()
                .filter_map(|then| Some(same(*then)?.0.0))
                .collect();
            for outcome in known.outcomes.values_mut().flatten() {
                let astray = outcome
                    .detours
                    .iter()
                    .filter(|it| it.slots.iter().any(|slot| edited.contains(slot)));
                let astray: HashSet<TestId> =
                    astray.flat_map(|it| it.tests.iter().copied()).collect();
                *outcome = std::mem::take(outcome)
                    .renumbered(|then| untouched(then).filter(|_| !astray.contains(&then)));
            }
            known.outcomes.retain(|_, each| {
                each.iter()
                    .any(|it| !it.notices.is_empty() || !it.passed.is_empty())
            });
            known
                .lacks_second
                .retain(|name| known.outcomes.contains_key(name));
            known.values = if known.outcomes.is_empty() {
                Default::default()
            } else {
                std::mem::take(&mut known.values)
            };
        }
        Memo {
            basis,
            passes,
            subjects,
        }
    }
}
