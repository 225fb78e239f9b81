//! Finds the functions whose verdicts a diff could have changed.
//!
//! `git` produces the diff, and `unified` reads it into the old and the new text of each file. `impact` follows the
//! changed lines through the `graph` of names to a [`Touched`], which adds the functions that share a test with them.
//!
//! Today's coverage tells which functions share a test with what changed. But a test that loses an assertion often loses
//! the call too, so we also go by names, in the old text as well as the new, and err towards more.

pub mod git;
mod graph;
mod impact;
mod lines;
#[cfg(test)]
mod tests;
mod touched;
pub mod unified;

use anyhow::Result;
use camino::Utf8Path;

use crate::source::config::Config;
use crate::source::scan::Inventory;
use crate::source::workspace::Workspace;
use impact::Changed;
use unified::{FileChange, Sides};

pub use impact::Affected;
pub use lines::ChangedLines;
pub use touched::{TestSource, Touched};

/// Files that can change how anything is built or run.
const GOVERNING: [&str; 8] = [
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    "rust-toolchain",
    "rust-toolchain.toml",
    ".cargo/config.toml",
    ".cargo/config",
    ".config/nextest.toml",
];

/// `top` is the folder that the diff's paths start from.
pub fn affected(
    changes: &[FileChange],
    top: &Utf8Path,
    workspace: &Workspace,
    config: &Config,
    inventory: &Inventory,
) -> Result<Affected> {
    let commands: Vec<&String> = config
        .types
        .iter()
        .flat_map(|rule| &rule.commands)
        .map(|(written, _)| written)
        .collect();
    let mut changed = Vec::new();
    for change in changes {
        let path = top.join(change.path().unwrap_or_default());
        if path.starts_with(&workspace.target_dir) || path.starts_with(&workspace.build_dir) {
            continue;
        }
        let name = workspace.relative(&path);
        let is_inside = path.starts_with(&workspace.root);
        let is_rust = path.extension() == Some("rs");
        // Such a file is another package's, or a test's input, and we have not scanned what it does.
        let is_unknown =
            is_rust && (!is_inside || change.new_path.is_some() && inventory.file(&name).is_none());
        let is_unseen =
            is_unknown || is_rust && change.is_opaque || change.is_submodule() || path.is_dir();
        if governs(&path, &workspace.root)
            || is_unseen
            || !is_rust && is_in_command(&name, &commands)
        {
            return Ok(Affected::Everything(name));
        }
        let is_prose = path.extension() == Some("md");
        let sides = if is_rust || is_prose {
            change.sides(text_now(change, &path))?
        } else {
            Sides::default()
        };
        let was = change
            .old_path
            .as_ref()
            .map(|old| workspace.relative(&top.join(old)))
            .filter(|old| *old != name);
        changed.push(Changed {
            name,
            was,
            is_rust,
            sides,
        });
    }
    Ok(impact::affected(&changed, inventory))
}

/// Whether the file can change how the workspace at `root` is built or run.
fn governs(path: &Utf8Path, root: &Utf8Path) -> bool {
    let is_above = path
        .parent()
        .is_some_and(|folder| root.starts_with(folder.as_str().trim_end_matches(".cargo")));
    GOVERNING.iter().any(|end| path.ends_with(end))
        && (path.starts_with(root) || path.ends_with("Cargo.toml") || is_above)
}

/// Whether one of the commands names the file, or a folder that holds it.
fn is_in_command(name: &str, commands: &[&String]) -> bool {
    commands
        .iter()
        .flat_map(|line| line.split([' ', '"', '\'']))
        .filter(|word| !word.is_empty())
        .map(|word| Utf8Path::new(word.trim_start_matches("./")))
        .any(|named| Utf8Path::new(name).ancestors().any(|part| part == named))
}

/// The file's text today, which is empty if the change deletes it.
fn text_now(change: &FileChange, path: &Utf8Path) -> String {
    if change.new_path.is_none() {
        return String::new();
    }
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}
