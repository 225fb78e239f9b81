//! Finds the quickcheck tests. One that has panicked has failed, but would go on for seconds to shrink its input.

use std::collections::{HashMap, HashSet};

use crate::exec::{PassRule, Test, test_identifier};
use crate::source::scan::{Inventory, SourceFile};

/// By package and target.
pub struct Shrinkers<'a>(HashMap<(&'a str, &'a str), Target<'a>>);

/// The files that use quickcheck, and the names of the tests that catch a panic.
type Target<'a> = (Vec<&'a SourceFile>, HashSet<&'a str>);

impl<'a> Shrinkers<'a> {
    pub fn of(inventory: &'a Inventory, tests: &[Test]) -> Self {
        let mut found: HashMap<_, Target> = HashMap::new();
        for file in inventory.files.iter().filter(|file| file.uses_quickcheck()) {
            found
                .entry((&*file.package, &*file.target))
                .or_default()
                .0
                .push(file);
        }
        let names: HashSet<&str> = tests.iter().map(|it| test_identifier(&it.name)).collect();
        found.retain(|(package, target), (_, catching)| {
            let files = inventory
                .files
                .iter()
                .filter(|it| !it.is_test || it.package == *package && it.target == *target);
            catching.extend(files.flat_map(SourceFile::panic_catchers));
            // A helper, or any package of the workspace, could catch a panic for any test.
            catching.iter().all(|name| names.contains(name))
        });
        Shrinkers(found)
    }

    pub fn has(&self, test: &Test) -> bool {
        let Some((files, catching)) = self.0.get(&(&*test.package, &*test.target)) else {
            return false;
        };

        test.pass_rule == PassRule::Summary
            && !catching.contains(test_identifier(&test.name))
            && files
                .iter()
                .any(|file| file.defines_function(test_identifier(&test.name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_property_that_nothing_could_carry_past_a_panic_is_cut_short() {
        let cut_short = |more: &str| {
            let inventory = crate::source::scan::tests::inventory(&format!(
                "quickcheck! {{ fn plain(n: u8) {{ f(n) }} fn tolerant(n: u8) {{ catch_unwind(|| f(n)); }} }} {more}"
            ));
            let (package, target) = (
                inventory.files[0].package.clone(),
                inventory.files[0].target.clone(),
            );
            let test = Test {
                package,
                target,
                pass_rule: PassRule::Summary,
                ..Test::default()
            };
            let tests = ["plain", "tolerant", "other"].map(|name| Test {
                name: name.to_owned(),
                ..test.clone()
            });
            tests
                .each_ref()
                .map(|test| Shrinkers::of(&inventory, &tests).has(test))
        };
        assert_eq!(cut_short(""), [true, false, false]);
        assert_eq!(
            cut_short("fn f(n: u8) { catch_unwind(|| g(n)); }"),
            [false; 3]
        );
    }
}
