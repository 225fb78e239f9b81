//! The last proof of the patches: plain `cargo test` passes with all of them in, beside the other tests.

use crate::build::Builder;
use crate::build::cargo::Dependencies;
use crate::exec::PLAIN_TARGET;
use crate::exec::TestStatus;
use crate::measure::rebuild::PlainCargo;
use crate::results::analysis::Analysis;
use crate::results::{Patch, Scope, patched};
use crate::source::scan::Inventory;
use crate::source::workspace::{CargoFlags, Targets};
use anyhow::Result;
use std::collections::BTreeMap;

/// Takes away each patch with which the tests do not pass.
pub fn drop_breaking(
    builder: &Builder,
    Analysis { scope, tests, .. }: &Analysis,
    dependencies: &Dependencies,
    mut patches: Vec<&mut Option<Patch>>,
) -> Result<()> {
    patches.retain(|patch| patch.is_some());
    if patches.is_empty() {
        return Ok(());
    }
    // A test that the user has left out by its type or filterset must not start, and cargo knows of neither.
    let can_select = scope
        .test_filters
        .iter()
        .all(|filter| filter.starts_with("--") && !filter.starts_with("--type"));
    if !can_select || scope.nextest_left_out_tests {
        builder.events.warn("no patch is offered, since plain `cargo test` cannot choose tests by `--type` or a nextest filter to prove it\nhelp: run `cargo discover` without that filter, and then explain again");
        patches.into_iter().for_each(|patch| *patch = None);
        return Ok(());
    }
    let inventory = &builder.project.inventory;
    builder
        .events
        .status("Proving", "the patches under plain `cargo test`");
    let files = patches
        .iter()
        .flat_map(|patch| inventory.file(&patch.as_ref()?.file));
    let flags = CargoFlags {
        targets: Targets::of_labels(files.map(|file| &*file.target)),
        ..CargoFlags::parse(&scope.build_flags)?
    };
    let scope = Scope {
        build_flags: flags.arguments(),
        ..scope.clone()
    };
    let mut cargo = PlainCargo::open(
        builder.project.workspace,
        inventory,
        builder.folder,
        builder.places,
        builder.running,
        &scope,
    )?;
    dependencies.copy_to(&builder.folder.join(PLAIN_TARGET))?;
    let unsound = tests
        .iter()
        .filter(|test| test.status != TestStatus::Sound)
        .map(|test| format!("--skip={}", test.name));
    let selection: Vec<String> = unsound.chain(builder.tests.arguments.selection()).collect();
    let mut passes =
        |chosen: &[&Patch]| cargo.passes(&patched_files(inventory, chosen), &selection);
    if passes(&Vec::from_iter(
        patches.iter().flat_map(|patch| patch.as_ref()),
    ))? {
        return Ok(());
    }
    let is_hopeless = patches.len() == 1 || !passes(&[])?;
    let mut kept: Vec<Patch> = Vec::new();
    for patch in patches {
        match patch.take() {
            Some(own) if !is_hopeless && passes(&Vec::from_iter(kept.iter().chain([&own])))? => {
                kept.push(own.clone());
                *patch = Some(own);
            }
            _ => {}
        }
    }
    Ok(())
}

/// The text of each file that the patches change.
fn patched_files(inventory: &Inventory, patches: &[&Patch]) -> BTreeMap<String, String> {
    let mut patches = patches.to_vec();
    patches.sort_by_key(|patch| &patch.file);
    let texts = patches
        .chunk_by(|a, b| a.file == b.file)
        .filter_map(|of_file| {
            let file = inventory.file(&of_file[0].file)?;
            Some((file.name.clone(), patched(&file.text, of_file)?))
        });
    texts.collect()
}
