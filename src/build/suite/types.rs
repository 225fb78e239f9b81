//! Gives each test the user's type that claims it, if any does.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::events::Events;
use crate::exec::Test;
use crate::source::TestKey;
use crate::source::config::{FileGlob, TypeRule};
use crate::source::workspace::Workspace;

/// For each filterset in a type's definition, the keys of the tests in it.
pub type FiltersetMembers = HashMap<String, HashSet<TestKey>>;

pub fn assign_types(
    tests: &mut [Test],
    rules: &[TypeRule],
    members: &FiltersetMembers,
    workspace: &Workspace,
    events: Events,
) {
    let mut overlaps = BTreeSet::new();
    for test in tests {
        let names: Vec<&String> = rules
            .iter()
            .filter(|rule| {
                claims(rule, test, workspace)
                    && rule.filterset.as_ref().is_none_or(|filterset| {
                        members
                            .get(filterset)
                            .is_some_and(|keys| keys.contains(&test.key()))
                    })
            })
            .map(|rule| &rule.name)
            .collect();
        if let [first, others @ ..] = names.as_slice() {
            let others = others.iter().filter(|other| *other != first);
            overlaps.extend(others.map(|other| (*first, *other)));
            test.test_type = first.as_str().into();
        }
    }
    for (first, other) in overlaps {
        events.warn(format!(
            "some tests match both `{first}` and `{other}`; a test has one type, so they count as `{first}`"
        ));
    }
}

/// Whether the test meets all of a rule but its filterset.
pub fn claims(rule: &TypeRule, test: &Test, workspace: &Workspace) -> bool {
    claims_package(rule, test)
        && (rule.tests.is_empty()
            || rule
                .tests
                .iter()
                .any(|pattern| pattern.is_match(&test.name)))
        && (rule.targets.is_empty()
            || rule
                .targets
                .iter()
                .any(|glob| is_in_target(test, glob, workspace)))
}

pub fn claims_package(rule: &TypeRule, test: &Test) -> bool {
    rule.chooses_tests()
        && (rule.packages.is_empty()
            || rule
                .packages
                .iter()
                .any(|glob| glob.is_match(&test.package)))
}

/// Whether the glob matches the name or the root file of the test's target, or the test's own file.
fn is_in_target(test: &Test, glob: &FileGlob, workspace: &Workspace) -> bool {
    let package = workspace
        .packages
        .iter()
        .find(|package| package.name == test.package);
    package
        .and_then(|it| {
            it.targets
                .iter()
                .find(|target| target.label() == test.target)
        })
        .is_some_and(|target| {
            glob.matches_name(&target.name)
                || glob.matches(&workspace.relative(&target.root_file))
                || test
                    .place
                    .as_ref()
                    .is_some_and(|place| glob.matches(&place.file))
        })
}
