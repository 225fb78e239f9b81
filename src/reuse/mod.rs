//! The last run's outcomes -> those that still hold, since none of their inputs has changed. Pure.

mod basis;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use basis::{Basis, Surroundings};

use crate::baseline::Baselines;
use crate::model::{Notice, Outcome, Slot, TestId, TestStatus, TestType};
use crate::trial::{Subject, TestHistory};

/// A notice by such a test is seen once more before it counts, so that a stale `checked` is rare even where we cannot
/// watch an input.
const QUICK_TEST: Duration = Duration::from_millis(50);

/// What a run leaves for the next. It only saves time, so it has no version: another release has another basis.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memo {
    basis: Basis,
    /// For each test, how often it has passed.
    passes: Vec<u32>,
    subjects: BTreeMap<Slot, Known>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Known {
    outcomes: BTreeMap<TestType, Vec<Outcome>>,
    values: [Option<String>; 2],
    lacks_second: BTreeSet<TestType>,
    /// These outlast any change, since they only order the tests.
    noticers: Vec<TestId>,
}

impl Memo {
    /// What still holds on today's basis, by today's test ids. With `is_fresh`, nothing does.
    pub fn on(self, basis: Basis, baselines: &Baselines, is_fresh: bool) -> Memo {
        let holds = !is_fresh && self.basis.rest == basis.rest;
        let edited: HashSet<Slot> = basis
            .bodies
            .iter()
            .filter(|(slot, hash)| self.basis.bodies.get(slot) != Some(hash))
            .map(|it| *it.0)
            .collect();
        let through_edits: HashSet<TestId> =
            edited.iter().flat_map(|slot| baselines.reach.get(slot)).flatten().map(|it| it.0).collect();
        let today: HashMap<&String, (TestId, u64)> =
            TestId::over(&basis.tests).map(|(id, (name, hash))| (name, (id, *hash))).collect();
        let same =
            |then: TestId| self.basis.tests.get(then.index()).and_then(|(name, hash)| Some((*today.get(name)?, *hash)));
        let untouched = |then: TestId| {
            let ((now, hash), earlier_hash) = same(then)?;
            let is_sound = baselines.by_test[now.index()].status.plain() == TestStatus::Sound;
            (holds && hash == earlier_hash && is_sound && !through_edits.contains(&now)).then_some(now)
        };
        let mut passes = vec![0; basis.tests.len()];
        for (then, count) in TestId::over(self.passes) {
            untouched(then).into_iter().for_each(|now| passes[now.index()] = count);
        }
        let mut subjects = self.subjects;
        for known in subjects.values_mut() {
            known.noticers = known.noticers.iter().filter_map(|then| Some(same(*then)?.0.0)).collect();
            for outcome in known.outcomes.values_mut().flatten() {
                let astray = outcome.detours.iter().filter(|it| it.slots.iter().any(|slot| edited.contains(slot)));
                let astray: HashSet<TestId> = astray.flat_map(|it| it.tests.iter().copied()).collect();
                *outcome =
                    std::mem::take(outcome).renumbered(|then| untouched(then).filter(|_| !astray.contains(&then)));
            }
            known.outcomes.retain(|_, each| each.iter().any(|it| !it.notices.is_empty() || !it.passed.is_empty()));
            known.lacks_second.retain(|name| known.outcomes.contains_key(name));
            known.values =
                if known.outcomes.is_empty() { Default::default() } else { std::mem::take(&mut known.values) };
        }
        Memo { basis, passes, subjects }
    }

    /// Gives the subjects what is known of them. Returns how many results of single tests that is.
    pub fn hand_out(&self, subjects: &mut [Subject], history: &TestHistory) -> usize {
        TestId::over(&self.passes).for_each(|(test, count)| history.count_passes(test, *count));
        let mut count = 0;
        for subject in subjects {
            let Some(known) = self.subjects.get(&subject.slot) else { continue };
            subject.noticed_before.splice(..0, known.noticers.iter().copied());
            (subject.values, subject.lacks_second) = (known.values.clone(), known.lacks_second.clone());
            // `--resume` has given it its own.
            if !subject.outcomes.is_empty() || !subject.begun.is_empty() {
                continue;
            }
            let reaching = history.reaching(subject.slot);
            let if_reaching = |test: TestId| reaching.binary_search_by_key(&test, |it| it.0).is_ok().then_some(test);
            let is_quick =
                |it: &mut Notice| !it.cause.is_crash_or_limit() && history.baseline(it.test).duration <= QUICK_TEST;
            for (test_type, outcomes) in &known.outcomes {
                let mut outcomes: Vec<Outcome> = outcomes.iter().map(|it| it.clone().renumbered(if_reaching)).collect();
                for (choice, outcome) in (0..).zip(&mut outcomes) {
                    count += outcome.passed.len() + outcome.notices.len();
                    subject.proven.extend(outcome.notices.extract_if(.., is_quick).map(|notice| (choice, notice)));
                }
                subject.begun.insert(test_type.clone(), outcomes);
            }
        }
        count
    }

    /// Takes in what the trials found.
    pub fn learn(&mut self, subjects: &[Subject], history: &TestHistory) {
        let if_sound = |test: TestId| (history.status(test) == TestStatus::Sound).then_some(test);
        for subject in subjects {
            let mut outcomes: BTreeMap<_, _> =
                subject.begun.clone().into_iter().chain(subject.outcomes.clone()).collect();
            outcomes.values_mut().flatten().for_each(|outcome| outcome.unheard.clear());
            // An outcome is no use without the value that it is for.
            outcomes
                .values_mut()
                .for_each(|each| each.truncate(subject.values.iter().map_while(Option::as_ref).count()));
            let notices = outcomes.values().flatten().filter_map(|outcome| outcome.notices.first());
            let noticers = notices.map(|notice| notice.test).collect();
            let (values, lacks_second) = (subject.values.clone(), subject.lacks_second.clone());
            self.subjects.insert(subject.slot, Known { outcomes, values, lacks_second, noticers });
        }
        for outcome in self.subjects.values_mut().flat_map(|known| known.outcomes.values_mut().flatten()) {
            *outcome = std::mem::take(outcome).renumbered(if_sound);
        }
        self.passes = TestId::over(history.tests).map(|(test, _)| history.passes(test)).collect();
    }
}
