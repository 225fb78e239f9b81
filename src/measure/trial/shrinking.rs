//! Finds the quickcheck tests. One that has failed would go on for seconds to shrink its input.

use crate::exec::{PassRule, Test};
use crate::source::scan::{Inventory, SourceFile};

/// The files that use quickcheck.
pub struct Shrinkers<'a>(Vec<&'a SourceFile>);

impl<'a> Shrinkers<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let files = inventory.files.iter();
        Shrinkers(files.filter(|file| file.uses_quickcheck()).collect())
    }

    pub fn has(&self, test: &Test) -> bool {
        let identifier = test.name.rsplit("::").next().unwrap_or_default();
        test.pass_rule == PassRule::Summary
            && self.0.iter().any(|file| {
                file.package == test.package
                    && file.target == test.target
                    && file.defines_function(identifier)
            })
    }
}

#[cfg(test)]
#[test]
fn only_a_test_that_is_defined_beside_quickcheck_is_cut_short() {
    let inventory = crate::source::scan::tests::inventory("quickcheck! { fn plain(n: u8) {} }");
    let is_cut_short = |name: &str| {
        Shrinkers::of(&inventory).has(&Test {
            name: name.to_owned(),
            package: inventory.files[0].package.clone(),
            target: inventory.files[0].target.clone(),
            pass_rule: PassRule::Summary,
            ..Test::default()
        })
    };
    assert_eq!(["tests::plain", "other"].map(is_cut_short), [true, false]);
}
