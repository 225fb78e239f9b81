//! A diff -> the functions whose verdicts it could have changed.
//!
//! Today's coverage tells which functions share a test with what changed. But a test that loses an assertion often loses
//! the call too, so we also go by names, in the old text as well as the new, and err towards more.

pub mod git;
mod graph;
mod impact;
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
use unified::FileChange;

pub use impact::Affected;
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
        let (name, is_inside) = (workspace.relative(&path), path.starts_with(&workspace.root));
        let is_above = |folder: &Utf8Path| {
            workspace
                .root
                .starts_with(folder.as_str().trim_end_matches(".cargo"))
        };
        let governs = GOVERNING.iter().any(|end| path.ends_with(end))
            && (is_inside || path.ends_with("Cargo.toml") || path.parent().is_some_and(is_above));
        let is_commanded = |part: &Utf8Path| {
            commands.iter().any(|line| {
                line.split([' ', '"', '\'']).any(|word| {
                    !word.is_empty() && Utf8Path::new(word.trim_start_matches("./")) == part
                })
            })
        };
        let is_rust = path.extension() == Some("rs");
        // Such a file is another package's, or a test's input, and we have not scanned what it does.
        let is_unknown =
            is_rust && (!is_inside || change.new_path.is_some() && inventory.file(&name).is_none());
        let is_unseen =
            is_unknown || is_rust && change.is_opaque || change.is_submodule() || path.is_dir();
        if governs || is_unseen || !is_rust && Utf8Path::new(&name).ancestors().any(is_commanded) {
            return Ok(Affected::Everything(name));
        }
        let is_prose = path.extension() == Some("md");
        let now = || {
            if change.new_path.is_some() {
                std::fs::read(&path).unwrap_or_default()
            } else {
                Vec::new()
            }
        };
        let sides = (is_rust || is_prose)
            .then(|| change.sides(String::from_utf8_lossy(&now()).into_owned()))
            .transpose()?;
        let was = change
            .old_path
            .as_ref()
            .map(|old| workspace.relative(&top.join(old)))
            .filter(|old| *old != name);
        changed.push(Changed {
            name,
            was,
            is_rust,
            sides: sides.unwrap_or_default(),
        });
    }
    Ok(impact::affected(&changed, inventory))
}
