//! The lines that a diff adds or changes.

use super::unified::{FileChange, Sides};
use crate::source::FunctionKey;
use crate::source::scan::{Inventory, SourceFile};
use crate::source::workspace::Workspace;
use anyhow::Result;
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// What leaves code out of the measurement, in the source.
const SKIP_MARKS: [&str; 4] = [
    "discover: skip",
    "discover:skip",
    "mutants::skip",
    "coverage(off)",
];
/// The same in a manifest, and in cargo-mutants' settings.
const EXCLUSION_KEYS: [&str; 4] = [
    "exclude-files",
    "exclude-functions",
    "exclude_globs",
    "exclude_re",
];

/// Both sides of each changed file of Rust or TOML, by its name in the workspace.
pub struct ChangedLines(BTreeMap<String, Sides>);

impl ChangedLines {
    /// `top` is the folder that the diff's paths start from.
    pub fn read(
        changes: &[FileChange],
        top: &Utf8Path,
        workspace: &Workspace,
    ) -> Result<ChangedLines> {
        let mut files = BTreeMap::new();
        for change in changes {
            let path = top.join(change.new_path.as_deref().unwrap_or_default());
            if matches!(path.extension(), Some("rs" | "toml"))
                && !path.starts_with(&workspace.target_dir)
            {
                let mut sides = change.sides(super::text_now(change, &path))?;
                if change.is_opaque {
                    sides.new.changed = (1..=sides.new.text.lines().count()).collect();
                }
                files.insert(workspace.relative(&path), sides);
            }
        }
        Ok(ChangedLines(files))
    }

    /// Whether the line that has this byte is changed.
    pub fn holds(&self, file: &SourceFile, byte: usize) -> bool {
        self.0.get(&file.name).is_some_and(|sides| {
            sides
                .new
                .changed
                .contains(&(file.text[..byte].matches('\n').count() + 1))
        })
    }

    /// Those that have a changed line, and are not left out.
    pub fn functions(&self, inventory: &Inventory) -> HashSet<FunctionKey> {
        let changed = inventory.functions().filter(|(file, function)| {
            let lines = function.line..=function.end_line;
            function.skip.is_none()
                && self
                    .0
                    .get(&file.name)
                    .is_some_and(|sides| sides.new.changed.range(lines).next().is_some())
        });
        changed
            .map(|(file, function)| function.key(&file.name))
            .collect()
    }

    pub fn text_before(&self, file: &str) -> Option<&str> {
        self.0.get(file).map(|sides| sides.old.text.as_str())
    }

    /// Each new line or pattern that leaves code out, after its place.
    pub fn added_skips(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (file, Sides { old, new, .. }) in &self.0 {
            if file.ends_with(".toml") {
                // A list can span many lines, so its changed lines need not hold its key.
                let [before, now] =
                    [old, new].map(|side| exclusions(&side.text.parse().unwrap_or_default()));
                found.extend(now.difference(&before).map(|it| format!("{file}: {it}")));
                continue;
            }
            let added = (1..)
                .zip(new.text.lines())
                .filter(|(number, _)| new.changed.contains(number));
            let skips = added.filter(|(_, line)| SKIP_MARKS.iter().any(|mark| line.contains(mark)));
            found.extend(skips.map(|(number, line)| format!("{file}:{number}: {}", line.trim())));
        }
        found
    }
}

/// Each pattern with its key, from this table and those inside it.
fn exclusions(table: &toml::Table) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (key, value) in table {
        if let Some(inner) = value.as_table() {
            found.extend(exclusions(inner));
        } else if EXCLUSION_KEYS.contains(&key.as_str()) {
            let patterns = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            found.extend(
                patterns
                    .iter()
                    .map(|pattern| format!("{key} has {pattern}")),
            );
        }
    }
    found
}
