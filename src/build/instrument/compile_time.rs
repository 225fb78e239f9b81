//! Finds the `const fn`s that only the compiler calls. They hold no probe, but no test can run them.

use std::collections::{HashMap, HashSet};

use super::{Ability, Plan, SiteKind};
use crate::exec::Slot;
use crate::source::scan::{Call, Function, Inventory};
use crate::source::words_of;

/// Those whose name occurs nowhere but in their definition and in calls that the compiler evaluates.
pub fn only_evaluated(inventory: &Inventory, plan: &Plan) -> HashSet<Slot> {
    let kept = plan
        .sites
        .iter()
        .filter(|site| site.current().ability == Ability::StaysConst);
    let mut open: Vec<(Slot, &Function)> = kept
        .filter_map(|site| match site.kind {
            SiteKind::Function(at) => {
                Some((site.slot, &inventory.files[site.file].items.functions[at]))
            }
            _ => None,
        })
        .collect();
    if open.is_empty() {
        return HashSet::new();
    }
    let mut unexplained: HashMap<&str, isize> = open
        .iter()
        .map(|(_, function)| (&*function.identifier, -1))
        .collect();
    for file in &inventory.files {
        for word in words_of(&file.text) {
            if let Some(count) = unexplained.get_mut(word) {
                *count += 1;
            }
        }
    }
    let mut explained: Vec<&Call> = inventory
        .files
        .iter()
        .flat_map(|file| &file.items.const_calls)
        .collect();
    let mut found = HashSet::new();
    while !explained.is_empty() {
        for call in explained.drain(..) {
            if let Some(count) = unexplained.get_mut(&*call.name) {
                *count -= 1;
            }
        }
        for (slot, function) in open.extract_if(.., |(_, function)| {
            unexplained.get(&*function.identifier) == Some(&0)
        }) {
            found.insert(slot);
            explained.extend(&function.calls);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_const_fn_that_any_code_calls_at_run_time_may_be_covered() {
        let inventory = crate::source::scan::tests::inventory(
            "const fn inner() -> u8 { 1 + 1 } const fn outer() -> u8 { inner() + both() } const fn both() -> u8 { 2 + 2 }
             const N: u8 = outer(); fn main() { both(); }",
        );
        let plan = Plan::of_guards(&inventory, &[], &mut Default::default());
        assert_eq!(
            only_evaluated(&inventory, &plan),
            [plan.sites[0].slot, plan.sites[1].slot].into()
        );
    }
}
