//! The last run's outcomes -> those that still hold, since none of their inputs has changed. Pure.

mod basis;

pub use basis::{Basis, Changes, Successor, Surroundings};

use super::{Notice, Outcome};
use crate::exec::{Slot, TestId};
use crate::source::{ByType, TestType};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashSet};

/// What the trials have shown of one switch.
#[derive(Default, Serialize, Deserialize)]
pub struct Known {
    pub outcomes: ByType<Vec<Outcome>>,
    pub values: [Option<String>; 2],
    pub lacks_second: BTreeSet<TestType>,
    /// With its choice of value, each notice that counts again after one failing run.
    #[serde(skip)]
    pub to_prove: Vec<(u8, Notice)>,
}

/// Which of a test's earlier results hold today.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// Nothing that it rests on has changed.
    All,
    /// Only variables have changed, and nothing shows that it reads them. A notice must be proved again.
    Passes,
    /// We cannot see what it reads. A notice must be proved again, and a pass counts for nothing.
    Notices,
}

impl Known {
    /// Keeps what still holds, by today's test ids. `trust` takes an earlier id, and `edited` are the changed bodies.
    pub fn carry_over(
        &mut self,
        edited: &HashSet<Slot>,
        trust: impl Fn(TestId) -> Option<(TestId, Trust)>,
    ) {
        for (choice, outcome) in self
            .outcomes
            .iter_mut()
            .flat_map(|(_, each)| (0..).zip(each))
        {
            let astray = outcome
                .detours
                .iter()
                .filter(|it| it.slots.iter().any(|slot| edited.contains(slot)));
            let astray: HashSet<TestId> = astray.flat_map(|it| it.tests.iter().copied()).collect();
            let trust = |test: TestId| trust(test).filter(|_| !astray.contains(&test));
            for notice in std::mem::take(&mut outcome.notices) {
                match trust(notice.test) {
                    Some((_, Trust::All)) => outcome.notices.push(notice),
                    Some((test, _)) => self.to_prove.push((choice, Notice { test, ..notice })),
                    None => {}
                }
            }
            *outcome = std::mem::take(outcome).renumbered(|test| {
                trust(test)
                    .filter(|it| it.1 != Trust::Notices)
                    .map(|it| it.0)
            });
        }
        self.outcomes
            .retain(|_, each| each.iter().any(|outcome| results(outcome) > 0));
        self.lacks_second
            .retain(|name| self.outcomes.contains_key(name));
        if self.outcomes.is_empty() {
            self.values = Default::default();
        }
    }

    /// How many results of single tests it holds.
    pub fn results(&self) -> usize {
        self.outcomes.values().flatten().map(results).sum::<usize>() + self.to_prove.len()
    }
}

fn results(outcome: &Outcome) -> usize {
    outcome.notices.len() + outcome.passed.len() + outcome.unheard.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::FailureKind;
    use crate::results::Detour;

    /// Test 0 has passed, on a way through slot 7, and test 1 has noticed.
    fn carried_over(edited: &[u32], trust: Trust) -> (usize, usize, usize) {
        let notice = Notice {
            test: TestId(1),
            cause: FailureKind::Assertion,
            place: None,
            failures: 2,
        };
        let detours = vec![Detour {
            tests: vec![TestId(0)],
            slots: vec![Slot(7)],
        }];
        let outcome = Outcome {
            notices: vec![notice],
            passed: vec![TestId(0)],
            detours,
            ..Outcome::default()
        };
        let mut known = Known {
            outcomes: [("unit".into(), vec![outcome])].into_iter().collect(),
            ..Known::default()
        };
        known.carry_over(&edited.iter().copied().map(Slot).collect(), |test| {
            Some((test, trust))
        });
        let outcome = known
            .outcomes
            .into_iter()
            .flat_map(|(_, each)| each)
            .next()
            .unwrap_or_default();
        (
            outcome.passed.len(),
            outcome.notices.len(),
            known.to_prove.len(),
        )
    }

    #[test]
    fn the_less_is_known_of_a_tests_inputs_the_less_is_kept() {
        assert_eq!(carried_over(&[], Trust::All), (1, 1, 0));
        assert_eq!(carried_over(&[], Trust::Passes), (1, 0, 1));
        assert_eq!(carried_over(&[], Trust::Notices), (0, 0, 1));
    }

    #[test]
    fn a_result_goes_with_a_body_that_only_the_replacement_led_to() {
        assert_eq!(carried_over(&[7], Trust::All), (0, 1, 0));
    }
}
