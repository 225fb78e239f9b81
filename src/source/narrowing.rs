//! The flags that narrow a run to a change, and what the diff of that change has touched.

use std::io::Read;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::diff::unified::{self, FileChange};
use super::diff::{self, Affected, Touched, git};
use super::{FunctionKey, Project};
use crate::events::Events;
use crate::source::workspace::Workspace;

const LARGEST_DIFF: u64 = 256 << 20;

#[derive(Debug, Clone)]
pub enum Narrowing {
    OnlyUnchecked,
    Function(FunctionKey),
    Since(String),
    InDiff(Utf8PathBuf),
}

/// The change that `--since` or `--in-diff` names.
pub struct Diff {
    changes: Vec<FileChange>,
    /// The folder that its paths start from.
    top: Utf8PathBuf,
    pub lines: diff::ChangedLines,
}

/// `None` for any other narrowing, and for a diff that could be of anything. With `needs_lines`, such a diff is an error.
pub fn read(
    narrowing: &Narrowing,
    workspace: &Workspace,
    needs_lines: bool,
    events: Events,
) -> Result<Option<Diff>> {
    let repository = workspace.repository().unwrap_or(&workspace.root);
    let (changes, top) = match narrowing {
        Narrowing::OnlyUnchecked | Narrowing::Function(_) => return Ok(None),
        Narrowing::Since(reference) => {
            (git::changes_since(reference, &workspace.root)?, repository)
        }
        Narrowing::InDiff(file) => {
            let changes =
                read_diff(file).with_context(|| format!("cannot read the diff `{file}`"))?;
            let Some(placed) = place(changes, [repository, &workspace.root], &workspace.root)
            else {
                let problem =
                    format!("the diff `{file}` names no file that we can place in this workspace");
                let help = "help: make it with `git diff`, from the files as they are now";
                if needs_lines {
                    bail!("{problem}, so `--deep` cannot find the changed lines\n{help}");
                }
                events.warn(format!("{problem}, so every function is measured\n{help}"));
                return Ok(None);
            };
            placed
        }
    };
    let lines = diff::ChangedLines::read(&changes, top, workspace).map_err(with_help)?;
    Ok(Some(Diff {
        changes,
        top: top.to_owned(),
        lines,
    }))
}

fn with_help(error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!(
        "{error:#}\nhelp: the diff must lead to the files as they are now; make it again"
    )
}

/// What the diff has changed, or `None` if that could be anything.
pub fn touched(
    Diff { changes, top, .. }: &Diff,
    project: &Project,
    events: Events,
) -> Result<Option<Touched>> {
    let Project {
        workspace,
        config,
        inventory,
        ..
    } = project;
    let affected = diff::affected(changes, top, workspace, config, inventory).map_err(with_help)?;
    Ok(match affected {
        Affected::Some(touched) => Some(touched),
        Affected::Everything(file) => {
            events.status(
                "Measuring",
                format!("every function, since the change to {file} could affect any"),
            );
            None
        }
    })
}

/// Finds which of `tops`, the repository or the workspace, the paths start from, and whether they have a prefix: by how much of them exists.
fn place<'a>(
    changes: Vec<FileChange>,
    tops: [&'a Utf8Path; 2],
    root: &Utf8Path,
) -> Option<(Vec<FileChange>, &'a Utf8Path)> {
    let spellings = [
        changes.iter().map(FileChange::without_prefix).collect(),
        changes,
    ];
    let readings = spellings
        .iter()
        .flat_map(|changes| tops.into_iter().rev().map(move |top| (changes, top)));
    let best = readings
        .max_by_key(|(changes, top)| fit(changes, top, root))
        .filter(|(changes, top)| fit(changes, top, root) > 0);
    // A change to another part of the repository.
    let outside = || {
        let is_outside = |changes: &&Vec<FileChange>| {
            changes.iter().any(|it| it.new_path.is_some()) && fit(changes, tops[0], tops[0]) > 0
        };
        Some((spellings.iter().find(is_outside)?, tops[0]))
    };
    best.or_else(outside)
        .map(|(changes, top)| (changes.clone(), top))
}

/// Scores how well the paths fit when read from `top`. It is 0 if a new file is missing, or if no path is under `root`.
fn fit(changes: &[FileChange], top: &Utf8Path, root: &Utf8Path) -> usize {
    let paths = changes.iter().filter_map(FileChange::path);
    let are_there = changes
        .iter()
        .flat_map(|change| &change.new_path)
        .all(|path| top.join(path).symlink_metadata().is_ok());
    let is_ours = paths
        .clone()
        .any(|path| top.join(path).starts_with(root) && existing_parts(path, top) > 0);
    if are_there && is_ours {
        paths.map(|path| existing_parts(path, top)).sum()
    } else {
        0
    }
}

fn existing_parts(path: &str, top: &Utf8Path) -> usize {
    Utf8Path::new(path)
        .ancestors()
        .filter(|it| *it != "" && top.join(it).exists())
        .count()
}

fn read_diff(file: &Utf8Path) -> Result<Vec<FileChange>> {
    let source: Box<dyn Read> = if file == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(fs_err::File::open(file)?)
    };
    let mut bytes = Vec::new();
    if source.take(LARGEST_DIFF + 1).read_to_end(&mut bytes)? as u64 > LARGEST_DIFF {
        bail!("it is over 256 MiB; measure the whole workspace instead");
    }
    unified::parse(&String::from_utf8_lossy(&bytes))
}

impl Narrowing {
    /// As typed.
    pub fn flag(&self) -> String {
        match self {
            Narrowing::OnlyUnchecked => "--only-unchecked".to_owned(),
            Narrowing::Function(id) => format!("only {id}"),
            Narrowing::Since(reference) => format!("--since {reference}"),
            Narrowing::InDiff(_) => "--in-diff".to_owned(),
        }
    }

    /// What to say when no function is left.
    pub fn nothing_left(&self) -> &'static str {
        match self {
            Narrowing::OnlyUnchecked => "the last run's findings are gone, or it had none",
            Narrowing::Function(_) => "the function is left out",
            _ => "the change affects no function",
        }
    }
}
