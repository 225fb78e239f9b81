//! Gives each test the user's type that claims it, if any does.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::config::TypeRule;
use crate::model::{Events, Test, TestKey};
use crate::workspace::Workspace;

/// For each type that has a filterset, the keys of the tests in it.
pub type FiltersetMembers = HashMap<String, HashSet<TestKey>>;

pub fn assign_types(
    tests: &mut [Test],
    rules: &[TypeRule],
    members: &FiltersetMembers,
    workspace: &Workspace,
    events: Events,
) {
    let targets =
        workspace.packages.iter().flat_map(|package| package.targets.iter().map(move |target| (package, target)));
    let roots: HashMap<(String, String), (&str, String)> = targets
        .map(|(package, target)| {
            ((package.name.clone(), target.label()), (&*target.name, workspace.relative(&target.root_file)))
        })
        .collect();
    let mut overlaps = BTreeSet::new();
    for test in tests {
        let target = roots.get(&(test.package.clone(), test.target.clone()));
        let is_in = |glob: &crate::config::FileGlob| {
            target.is_some_and(|(name, root)| {
                glob.matches_name(name)
                    || glob.matches(root)
                    || test.place.as_ref().is_some_and(|place| glob.matches(&place.file))
            })
        };
        let claims = |rule: &&TypeRule| {
            rule.chooses_tests()
                && (rule.packages.is_empty() || rule.packages.iter().any(|glob| glob.is_match(&test.package)))
                && (rule.targets.is_empty() || rule.targets.iter().any(is_in))
                && (rule.tests.is_empty() || rule.tests.iter().any(|pattern| pattern.is_match(&test.name)))
                && members.get(&rule.name).is_none_or(|keys| keys.contains(&test.key()))
        };
        let names: Vec<&String> = rules.iter().filter(claims).map(|rule| &rule.name).collect();
        if let [first, others @ ..] = names.as_slice() {
            overlaps.extend(others.iter().map(|other| (*first, *other)));
            test.test_type = first.as_str().into();
        }
    }
    for (first, other) in overlaps {
        events.warn(format!(
            "some tests match both `{first}` and `{other}`; a test has one type, so they count as `{first}`"
        ));
    }
}
