//! Updates what was known with the results of a later, narrowed run.

use std::collections::{BTreeMap, HashSet};

use super::{Analysis, Evidence, FunctionRecord};
use crate::exec::TestId;
use crate::results::Outcome;
use crate::source::ALL;

impl Analysis {
    /// Both must refer to the same text; see [`Analysis::follow`].
    pub fn update_with(&mut self, later: &Analysis) {
        let was_whole = self.is_whole();
        let ran_every_test = later.runs_the_tests_of(self);
        let rerun = self.adopt_tests(later);
        let new_id = later.ids_in(self);
        let mut functions: BTreeMap<_, _> = self
            .functions
            .drain(..)
            .map(|each| (each.key.clone(), each))
            .collect();
        for mut function in later
            .functions
            .iter()
            .filter(|function| later.is_settled(function))
            .cloned()
        {
            for evidence in function.all_evidence() {
                evidence.renumber(&new_id);
            }
            match functions.remove(&function.key) {
                Some(earlier)
                    if ran_every_test
                        && !later.is_deep
                        && earlier.measured_text == function.measured_text =>
                {
                    function.changes = earlier.changes;
                }
                Some(_) if ran_every_test => {}
                Some(earlier) => function.add_other_tests(earlier, &rerun),
                // Under some of the tests, a new function could look unchecked when it is not.
                None if was_whole
                    && !ran_every_test
                    && self.scope.packages.contains(&function.package) =>
                {
                    continue;
                }
                None => {}
            }
            self.not_compiled.remove(&function.key);
            functions.insert(function.key.clone(), function);
        }
        self.functions = functions.into_values().collect();
        self.sort_functions();
        self.sources.extend(later.sources.clone());
        self.unseen.extend(later.unseen.clone());
        self.widen_scope(later);
        if ran_every_test && !later.tests.is_empty() {
            self.drop_unused_tests(&rerun);
        }
    }

    fn runs_the_tests_of(&self, other: &Analysis) -> bool {
        let (own, theirs) = (&self.scope, &other.scope);
        (own.test_filters.is_empty() || own.test_filters == theirs.test_filters)
            && own.build_flags == theirs.build_flags
            && theirs
                .packages
                .iter()
                .all(|package| own.packages.contains(package))
    }

    /// Takes in the later run's tests, and returns the ids that they have in this analysis.
    fn adopt_tests(&mut self, later: &Analysis) -> HashSet<TestId> {
        let mut fresh = Analysis {
            tests: later.tests.clone(),
            ..Analysis::default()
        };
        fresh.learn_from(self);
        let known = self.test_ids();
        let mut adopted = HashSet::new();
        for test in fresh.tests {
            let id = known
                .get(&test.key())
                .copied()
                .unwrap_or(TestId(self.tests.len() as u32));
            match self.tests.get_mut(id.index()) {
                Some(earlier) => *earlier = test,
                None => self.tests.push(test),
            }
            adopted.insert(id);
        }
        adopted
    }

    fn widen_scope(&mut self, later: &Analysis) {
        fn add<T: Clone + PartialEq>(known: &mut Vec<T>, more: &[T]) {
            known.extend(
                more.iter()
                    .filter(|item| !known.contains(item))
                    .cloned()
                    .collect::<Vec<T>>(),
            );
        }
        if !self.is_whole() {
            // With no whole run to go by, later commands repeat the last run that took every function.
            let mut packages = self.scope.packages.iter();
            if later.scope.function_filters.is_empty()
                && packages.all(|it| later.scope.packages.contains(it))
            {
                self.scope.run_flags.clone_from(&later.scope.run_flags);
            }
            add(
                &mut self.scope.function_filters,
                &later.scope.function_filters,
            );
            add(&mut self.scope.test_filters, &later.scope.test_filters);
        }
        self.scope.nextest_left_out_tests |= later.scope.nextest_left_out_tests;
        add(&mut self.scope.packages, &later.scope.packages);
        add(&mut self.scope.files, &later.scope.files);
        if !later.tests.is_empty() {
            add(&mut self.test_types, &later.test_types);
            self.test_types.sort_by_key(|name| &**name == ALL);
        }
        self.scope.matrix &= later.scope.matrix;
        self.is_deep |= later.is_deep;
        self.new_gaps.clone_from(&later.new_gaps);
    }

    /// Drops the tests that no longer exist, unless an older outcome still rests on them.
    fn drop_unused_tests(&mut self, existing: &HashSet<TestId>) {
        let mut kept = existing.clone();
        kept.extend(
            self.functions
                .iter_mut()
                .flat_map(FunctionRecord::all_evidence)
                .flat_map(|each| each.reach.clone()),
        );
        let before = Analysis {
            tests: std::mem::take(&mut self.tests),
            ..Analysis::default()
        };
        self.tests.extend(
            TestId::over(&before.tests)
                .filter(|(id, _)| kept.contains(id))
                .map(|(_, test)| test.clone()),
        );
        let new_id = before.ids_in(self);
        for evidence in self
            .functions
            .iter_mut()
            .flat_map(FunctionRecord::all_evidence)
        {
            evidence.renumber(&new_id);
        }
    }
}

impl FunctionRecord {
    /// Keeps the earlier evidence of the tests that this run left out.
    fn add_other_tests(&mut self, earlier: FunctionRecord, rerun: &HashSet<TestId>) {
        let FunctionRecord {
            mut evidence,
            replacements,
            changes,
            measured_text,
            ..
        } = earlier;
        evidence.renumber(&|test| (!rerun.contains(&test)).then_some(test));
        if measured_text == self.measured_text && self.changes.is_empty() {
            self.changes = changes;
        }
        if evidence.reach.is_empty() {
            return;
        }
        if self
            .replacements
            .iter()
            .zip(&replacements)
            .any(|(now, then)| now.value != then.value)
        {
            for outcome in evidence.outcomes.iter_mut().flat_map(|(_, each)| each) {
                *outcome = Outcome::default();
            }
        } else if self.replacements.len() < replacements.len() {
            self.replacements = replacements;
        }
        // It stays out of date for as long as any of its evidence is.
        self.measured_text = measured_text;
        self.evidence.add(evidence);
    }
}

impl Evidence {
    fn add(&mut self, other: Evidence) {
        self.reach.extend(other.reach);
        self.reach.sort();
        for (test_type, theirs) in other.outcomes {
            let own = self.outcomes.entry(test_type).or_default();
            own.resize_with(own.len().max(theirs.len()), Outcome::default);
            for (own, theirs) in own.iter_mut().zip(theirs) {
                own.add(theirs);
            }
        }
    }
}
