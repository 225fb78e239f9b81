//! Test types that are lists of commands.

use std::sync::Arc;

use anyhow::{Result, bail};
use camino::Utf8Path;

use crate::build::cargo::path_starting_with;
use crate::exec::{Launch, PassRule, Test};
use crate::source::Place;
use crate::source::config::TypeRule;
use crate::source::workspace::Workspace;

/// Names the folder of the instrumented binaries, which is also first on `PATH`.
const BINARIES_VARIABLE: &str = "CARGO_DISCOVER_BIN_DIR";

pub fn commands(
    rule: &TypeRule,
    binaries: Option<&Utf8Path>,
    workspace: &Workspace,
) -> Result<Vec<Test>> {
    let Some(binaries) = binaries else {
        bail!(
            "the test type `{}` runs commands, but the selected packages have no binary for them to drive",
            rule.name
        );
    };
    let env = [
        ("PATH", path_starting_with(binaries)?),
        (BINARIES_VARIABLE, binaries.to_string()),
    ];
    let env = env.map(|(name, value)| (name.to_owned(), Some(value)));
    let package = workspace
        .packages
        .iter()
        .find(|package| package.folder == rule.folder);
    let mut tests = Vec::new();
    for (written, words) in &rule.commands {
        let script = written
            .split_whitespace()
            .map(|word| rule.folder.join(word.trim_start_matches("./")))
            .find(|path| path.starts_with(&workspace.root) && path.is_file());
        tests.push(Test {
            name: written.clone(),
            package: package
                .map(|package| package.name.clone())
                .unwrap_or_default(),
            target: "command".to_owned(),
            test_type: rule.name.as_str().into(),
            place: script.as_ref().map(|path| Place {
                file: workspace.relative(path),
                line: 1,
            }),
            lines: script
                .and_then(|path| std::fs::read_to_string(path).ok())
                .map_or(0, |text| text.lines().count()),
            launch: Arc::new(Launch {
                command: words.clone(),
                folder: rule.folder.clone(),
                env: env.clone().into(),
            }),
            arguments: Vec::new(),
            pass_rule: PassRule::Succeeds,
            ..Test::default()
        });
    }
    Ok(tests)
}
