//! Learns which branches of a function the tests take. One that none takes tells which input they lack.

use std::collections::HashSet;

use crate::build::instrument::{Ability, Edit, Form, Memory, Plan, Site, SiteKind, runtime_path};
use crate::exec::Slot;
use crate::parallel;
use crate::source::FunctionKey;
use crate::source::scan::{self, Branch, Inventory};

/// A branch that counts the times it is taken.
pub struct Counted {
    pub function: FunctionKey,
    pub slot: Slot,
    pub line: usize,
    pub branch: Branch,
}

/// Adds a counter to each branch of these functions.
pub fn count(
    plan: &mut Plan,
    inventory: &Inventory,
    keys: &HashSet<FunctionKey>,
    memory: &mut Memory,
) -> Vec<Counted> {
    let mut files: Vec<_> = inventory.files.iter().enumerate().collect();
    files.retain(|(_, file)| {
        file.items
            .functions
            .iter()
            .any(|it| keys.contains(&it.key(&file.name)))
    });
    let found = parallel::map_parsing(&files, |(_, file)| scan::branches(&file.text, file.edition));

    let mut counted = Vec::new();
    for ((index, file), branches) in files.into_iter().zip(found) {
        for branch in branches {
            let extent = branch.extent.clone();
            // A nested function comes after the one that holds it.
            let holder = file
                .items
                .functions
                .iter()
                .rfind(|it| it.body.contains(&extent.start));
            let Some(function) = holder
                .map(|it| it.key(&file.name))
                .filter(|key| keys.contains(key))
            else {
                continue;
            };
            let key = format!("{function} branch {extent:?}");
            let slot = memory.slot(&key);
            let counter = format!("{{ let _ = {}::enter!({}); ", runtime_path(file), slot.0);
            let form = Form::new(Edit::wrap(&extent, counter, " }").into(), Ability::Switches);
            let line = file.text[..extent.start].matches('\n').count() + 1;
            plan.sites.push(Site {
                key,
                slot,
                file: index,
                kind: SiteKind::Watch,
                item: extent.clone(),
                extent,
                forms: vec![form, Form::nothing()],
                form: 0,
            });
            counted.push(Counted {
                function,
                slot,
                line,
                branch,
            });
        }
    }
    counted
}

/// Those of a function's branches that are not taken, less the ones inside another such.
pub fn missed<'a>(branches: &[&'a Counted], is_taken: impl Fn(Slot) -> bool) -> Vec<&'a Counted> {
    let mut missed: Vec<&Counted> = branches
        .iter()
        .copied()
        .filter(|it| !is_taken(it.slot))
        .collect();
    missed.dedup_by(|later, outer| outer.branch.extent.contains(&later.branch.extent.start));
    missed
}
