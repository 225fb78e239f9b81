//! Walks the module tree of each selected target, and lists what it holds in an [`Inventory`].
//!
//! `modules` says where a module's file is, and `parse` turns it into a syntax tree. `items` and `walker` walk that
//! tree, and ask the smaller files about each function, type and attribute. `expansions` then names what the workspace's
//! own macros write, from the `templates` in their text. `branches`, `facts`, `outline`, `mutation_points` and `tokens` answer later questions about the same text.
//!
//! `syn` is used only in this folder. It does not evaluate `cfg`: it takes every branch, and the
//! build says later which were compiled.

mod branches;
mod calls;
mod definitions;
mod expansions;
mod facts;
mod includes;
mod inventory;
mod items;
mod macro_rules;
mod marks;
mod minor;
mod modules;
mod mutation_points;
mod old_editions;
mod outline;
mod parse;
mod scope;
mod signature;
mod subjects;
mod tails;
mod templates;
mod tokens;
mod trivial;
mod types;
mod walker;

#[cfg(test)]
pub mod tests;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::files::real_path;
use crate::parallel;
use crate::source::workspace::{Kind, Package, Target, Workspace};
use modules::ModuleFile;

pub use branches::{Branch, branches};
pub use facts::{Excerpts, denies_unused_code};
pub use inventory::*;
pub use marks::is_line_skipped;
pub use mutation_points::{MutationPoint, PointKind, flatten, mutation_points};
pub use outline::{Piece, PieceKind, outline};
pub use subjects::Subjects;
pub use templates::Template;
pub use tokens::{Token, TokenKind, fingerprint, tokens, without_texts, words_of};
pub use trivial::is_body;
pub use types::configured_value;
#[cfg(test)]
pub use types::parse_type;

/// A file to scan, and the target that leads to it.
struct Visit<'a> {
    module: ModuleFile,
    real: Utf8PathBuf,
    package: &'a Package,
    target: &'a Target,
}

pub fn scan(workspace: &Workspace) -> Inventory {
    let mut inventory = scan_packages(workspace, workspace.selected());
    // A macro can come from a member that is not selected.
    let has_calls = inventory
        .files
        .iter()
        .any(|file| !file.items.invocations.is_empty());
    let needed = workspace.packages.iter().filter(|it| {
        has_calls
            && !it.selected
            && workspace
                .selected()
                .any(|user| user.dependencies.contains(&it.name))
    });
    let others = scan_packages(workspace, needed);
    let libraries = workspace.packages.iter().filter_map(|package| {
        Some((
            package.name.as_str(),
            package
                .targets
                .iter()
                .find(|target| target.kind == Kind::Lib)?
                .name
                .replace('-', "_"),
        ))
    });
    expand_macros(&mut inventory.files, &others.files, &libraries.collect());
    borrow_templates(&mut inventory, others.files);
    inventory
}

/// `libraries` has the name of each package's library.
fn expand_macros(
    files: &mut [SourceFile],
    others: &[SourceFile],
    libraries: &HashMap<&str, String>,
) {
    let mut macros = expansions::Macros::new();
    for file in files.iter().chain(others) {
        for definition in &file.items.macros {
            let library = libraries.get(&*file.package).map_or("", String::as_str);
            let home = expansions::Home { file, library };
            macros
                .entry(&definition.name)
                .or_default()
                .push((home, definition));
        }
    }
    let expanded = parallel::map_parsing(files, |file| expansions::of(file, &macros));
    for (expanded, file) in expanded.into_iter().zip(files) {
        expanded.add_to(file);
    }
}

fn scan_packages<'a>(
    workspace: &Workspace,
    packages: impl Iterator<Item = &'a Package>,
) -> Inventory {
    let mut waiting = root_modules(packages);
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    let mut unparsed = Vec::new();
    let mut absent = Vec::new();
    while !waiting.is_empty() {
        // Test code goes last, so that a file which the product uses too counts as the product's.
        let tests_only = waiting.iter().all(|(module, ..)| module.is_test);
        let wave: Vec<Visit> = (waiting
            .extract_if(.., |(module, ..)| module.is_test == tests_only))
        .filter_map(|(module, package, target)| {
            if !module.path.is_file() {
                absent.push(module.path);
                return None;
            }
            let real = real_path(&module.path)
                .ok()
                .filter(|real| seen.insert(real.clone()))?;
            Some(Visit {
                module,
                real,
                package,
                target,
            })
        })
        .collect();
        let scanned = parallel::map_parsing(&wave, |visit| scan_file(workspace, visit));
        for (visit, result) in wave.iter().zip(scanned) {
            match result {
                Ok((file, children)) => {
                    files.push(file);
                    waiting.extend(
                        children
                            .into_iter()
                            .map(|child| (child, visit.package, visit.target)),
                    );
                }
                Err(error) => unparsed.push(inventory::Unparsed {
                    name: workspace.relative(&visit.real),
                    path: visit.real.clone(),
                    why: error.to_string(),
                    is_left_out: visit.module.is_test,
                }),
            }
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));
    Inventory {
        files,
        unparsed,
        absent,
    }
}

/// The root file of each target, other than the build scripts.
fn root_modules<'a>(
    packages: impl Iterator<Item = &'a Package>,
) -> Vec<(ModuleFile, &'a Package, &'a Target)> {
    let mut roots = Vec::new();
    for package in packages {
        for target in &package.targets {
            if target.kind != Kind::BuildScript {
                let module = ModuleFile {
                    package_folder: package.folder.clone(),
                    ..ModuleFile::root(&target.root_file, !target.kind.is_product())
                };
                roots.push((module, package, target));
            }
        }
    }
    roots
}

/// The files that a scan would not find as this one did: saved since, or written by a build script.
pub fn changed_files(inventory: &Inventory, workspace: &Workspace) -> Vec<String> {
    let edited = inventory
        .files
        .iter()
        .filter(|file| std::fs::read(&file.path).ok().as_deref() != Some(file.text.as_bytes()));
    let added = inventory.absent.iter().filter(|path| path.is_file());
    edited
        .map(|file| file.name.clone())
        .chain(added.map(|path| workspace.relative(path)))
        .collect()
}

fn scan_file(workspace: &Workspace, visit: &Visit) -> Result<(SourceFile, Vec<ModuleFile>)> {
    let text = fs_err::read_to_string(&visit.real)?;
    let (items, children) = items::scan_text(&text, visit.target.edition, &visit.module)?;
    let is_linked_in = !visit.real.starts_with(&workspace.root)
        && visit.module.path.starts_with(&workspace.root)
        && !visit.module.path.iter().any(|part| part == "..");
    let file = SourceFile {
        path: visit.real.clone(),
        approach: approach(&visit.module.path, &workspace.root),
        name: workspace.relative(if is_linked_in {
            &visit.module.path
        } else {
            &visit.real
        }),
        package: visit.package.name.clone(),
        target: visit.target.label(),
        edition: visit.target.edition,
        is_test: visit.module.is_test,
        is_root: visit.module.path == visit.target.root_file,
        is_selected: visit.package.selected,
        text,
        appendix: String::new(),
        uncommented: Default::default(),
        items,
    };
    Ok((file, children))
}

fn approach(path: &Utf8Path, root: &Utf8Path) -> Vec<Utf8PathBuf> {
    let folders = path
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != root);
    folders
        .filter_map(|folder| real_path(folder).ok())
        .collect()
}

/// Adds those files of the members that are not selected which the guards in their macros need.
fn borrow_templates(inventory: &mut Inventory, others: Vec<SourceFile>) {
    let expansions = inventory
        .files
        .iter()
        .flat_map(|file| &file.items.expansions);
    let used: HashSet<String> = expansions
        .flat_map(|it| it.macros.iter().cloned())
        .collect();
    let is_used = |file: &SourceFile| {
        file.items
            .templates
            .iter()
            .any(|it| it.is_exported && used.contains(&it.macro_name))
    };
    let lenders: HashSet<String> = others
        .iter()
        .filter(|file| is_used(file))
        .map(|file| file.package.clone())
        .collect();
    for mut file in others {
        if (is_used(&file) || file.is_root && lenders.contains(&file.package))
            && inventory.files.iter().all(|it| it.path != file.path)
        {
            file.items = Items {
                templates: std::mem::take(&mut file.items.templates),
                ..Items::default()
            };
            inventory.files.push(file);
        }
    }
    inventory.files.sort_by(|a, b| a.name.cmp(&b.name));
}
