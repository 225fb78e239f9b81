//! Notes what a run's outcomes depend on, and checks that it has stayed the same during the run.

use std::collections::BTreeSet;

use crate::build::Builder;
use crate::events::Events;
use crate::exec::{PassRule, Test};
use crate::files;
use crate::hash::hash_of;
use crate::results::analysis::{Analysis, Inputs};
use crate::source::{Project, scan};
use crate::words::some_of;

/// The executables' times stand for what lies outside the workspace, since cargo rebuilds them when that changes.
pub fn inputs(builder: &Builder, fingerprint: &str, tests: &[Test]) -> Inputs {
    let mut by_test = Vec::new();
    for test in tests {
        let executable = if test.pass_rule == PassRule::Summary {
            test.launch.command.last()
        } else {
            None
        };
        by_test.push((
            test.key(),
            &test.test_type,
            executable.and_then(files::modified),
        ));
    }
    let running = builder.running;
    let limits = (running.support, &running.services);
    Inputs {
        setting: hash_of(&(fingerprint, builder.runtime.version, limits, by_test)),
        files: builder.project.workspace.snapshot(),
    }
}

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
