//! Checks that the workspace's files have stayed the same during a run.

use std::collections::BTreeSet;

use crate::events::Events;
use crate::results::analysis::Analysis;
use crate::source::{Project, scan};
use crate::words::some_of;

/// What was scanned, what was compiled and what the tests read must have been the same text. If it was not, this warns,
/// and forgets the inputs, so that no later run builds on this one.
pub fn check_inputs(
    Project {
        workspace,
        inventory,
        ..
    }: &Project,
    analysis: &mut Analysis,
    events: Events,
) {
    let Some(inputs) = &analysis.inputs else {
        return;
    };
    let now = workspace.snapshot();
    let mut changed: BTreeSet<String> = scan::changed_files(inventory, workspace)
        .into_iter()
        .collect();
    for (file, hash) in &inputs.files {
        if now.get(file) != Some(hash) {
            changed.insert(file.clone());
        }
    }
    if let Some(files) = some_of(changed.into_iter()) {
        events.warn(format!(
            "{files} changed during the run; the verdicts are for the code as it was built, but a test may have \
             read the new text\nhelp: run again"
        ));
        analysis.inputs = None;
    }
}
