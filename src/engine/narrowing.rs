//! Turns `--since`, `--in-diff` and `--only-unchecked` into the functions to measure.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::project::Project;
use crate::analysis::Analysis;
use crate::diff::{self, Affected, git, unified};
use crate::model::{Events, FunctionKey};
use crate::verdict;

const LARGEST_DIFF: u64 = 256 << 20;

#[derive(Debug, Clone)]
pub enum Narrowing {
    OnlyUnchecked,
    Since(String),
    InDiff(Utf8PathBuf),
}

/// The keys of the functions to keep, or `None` for all. `known` is what the earlier runs found.
pub fn keys(
    narrowing: &Narrowing,
    project: &Project,
    known: Option<&Analysis>,
    events: Events,
) -> Result<Option<HashSet<FunctionKey>>> {
    let Project { workspace, config, inventory, .. } = project;
    let repository = workspace.repository().unwrap_or(&workspace.root);
    let (changes, top) = match narrowing {
        Narrowing::OnlyUnchecked => {
            let known = known.context("there is no saved run of this workspace\nhelp: run `cargo discover` first")?;
            return Ok(Some(verdict::findings(known)));
        }
        Narrowing::Since(reference) => (git::changes_since(reference, &workspace.root)?, repository),
        Narrowing::InDiff(file) => {
            let changes = read_diff(file).with_context(|| format!("cannot read the diff `{file}`"))?;
            // `git diff` starts its paths at the top of the repository, unless it is given `--relative`.
            let fits = |top: &Utf8Path| {
                changes
                    .iter()
                    .filter_map(|change| change.path())
                    .filter(|path| top.join(path).parent().is_some_and(Utf8Path::exists))
                    .count()
                    + changes.iter().filter_map(|change| change.path()).filter(|path| top.join(path).exists()).count()
            };
            let top = if fits(&workspace.root) > fits(repository) { &workspace.root } else { repository };
            (changes, top)
        }
    };
    let affected = diff::affected(&changes, top, workspace, config, inventory).map_err(|error| {
        anyhow::anyhow!("{error:#}\nhelp: the diff must lead to the files as they are now; make it again")
    })?;
    Ok(match affected {
        Affected::Functions(keys) => Some(keys),
        Affected::Everything(file) => {
            events.status("Measuring", format!("every function, since the change to {file} could affect any"));
            None
        }
    })
}

fn read_diff(file: &Utf8Path) -> Result<Vec<unified::FileChange>> {
    let source: Box<dyn Read> =
        if file == "-" { Box::new(std::io::stdin()) } else { Box::new(fs_err::File::open(file)?) };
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
            Narrowing::Since(reference) => format!("--since {reference}"),
            Narrowing::InDiff(_) => "--in-diff".to_owned(),
        }
    }

    /// What to say when no function is left.
    pub fn nothing_left(&self) -> &'static str {
        match self {
            Narrowing::OnlyUnchecked => "the last run's findings are gone, or it had none",
            _ => "the change affects no function",
        }
    }
}
