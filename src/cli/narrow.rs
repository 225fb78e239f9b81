//! Turns `--since`, `--in-diff` and `--only-unchecked` into the functions to measure.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;

use super::args::Narrowing;
use super::last_run::read_last;
use crate::change::{self, Affected, diff, git};
use crate::model::Events;
use crate::pipeline::Project;
use crate::report::model::Verdict;
use crate::store::Store;

const LARGEST_DIFF: u64 = 256 << 20;

/// The keys of the functions to keep, or `None` for all.
pub fn keys(typed: &Narrowing, project: &Project, store: &Store, events: Events) -> Result<Option<HashSet<String>>> {
    if typed.only_unchecked {
        let findings = read_last(store)?
            .functions
            .into_iter()
            .filter(|f| f.verdicts.values().any(|verdict| *verdict == Verdict::Unchecked));
        return Ok(Some(findings.map(|function| function.id).collect()));
    }
    let Project { workspace, config, inventory } = project;
    let repository = workspace.repository().unwrap_or(&workspace.root);
    let (changes, top) = match (&typed.since, &typed.in_diff) {
        (Some(reference), _) => (git::changes_since(reference, &workspace.root)?, repository),
        (None, Some(file)) => {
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
        (None, None) => return Ok(None),
    };
    let affected = change::affected(&changes, top, workspace, config, inventory).map_err(|error| {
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

fn read_diff(file: &Utf8Path) -> Result<Vec<diff::FileChange>> {
    let source: Box<dyn Read> =
        if file == "-" { Box::new(std::io::stdin()) } else { Box::new(fs_err::File::open(file)?) };
    let mut bytes = Vec::new();
    if source.take(LARGEST_DIFF + 1).read_to_end(&mut bytes)? as u64 > LARGEST_DIFF {
        bail!("it is over 256 MiB; measure the whole workspace instead");
    }
    diff::parse(&String::from_utf8_lossy(&bytes))
}

impl Narrowing {
    /// As typed, but for `--shard`.
    pub fn flag(&self) -> Option<String> {
        let since = self.since.as_ref().map(|reference| format!("--since {reference}"));
        since
            .or(self.in_diff.as_ref().map(|_| "--in-diff".to_owned()))
            .or(self.only_unchecked.then(|| "--only-unchecked".to_owned()))
    }

    /// What to say when no function is left.
    pub fn nothing_left(&self) -> &'static str {
        if self.only_unchecked {
            "the last run's findings are gone, or it had none"
        } else {
            "the change affects no function"
        }
    }
}
