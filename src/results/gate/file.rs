//! Reads the file of accepted findings.

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::accepted::{Accepted, FILE_NAME, Measured};
use super::following::Codes;
use crate::events::Events;
use crate::source::scan::{self, Inventory};
use crate::source::workspace::Workspace;

const LARGEST_ACCEPTED_FILE: u64 = 64 << 20;

/// Only warns about a file that cannot be read, since the marks in a report are not worth an error.
pub fn accepted_or_none(workspace: &Workspace, events: Events) -> Accepted {
    let accepted = read_accepted(workspace)
        .inspect_err(|error| events.warn(error.to_string()))
        .unwrap_or_default()
        .0;
    if accepted.entries.is_empty() {
        accepted
    } else {
        followed(accepted, &scan::scan(workspace), workspace)
    }
}

pub fn followed(mut accepted: Accepted, inventory: &Inventory, workspace: &Workspace) -> Accepted {
    if !accepted.entries.is_empty() {
        accepted.follow(&Codes::of(inventory), &|file| {
            workspace.root.join(file).exists()
        });
    }
    accepted
}

/// What the accepted findings are from, if their file says.
pub fn measured(workspace: &Workspace) -> Result<Option<Measured>> {
    Ok(read_accepted(workspace)?.0.measured)
}

/// The accepted findings and the text of their file. A missing file counts as an empty list.
pub fn read_accepted(workspace: &Workspace) -> Result<(Accepted, String)> {
    let path = workspace.root.join(FILE_NAME);
    if !path.exists() {
        return Ok(Default::default());
    }
    if fs_err::metadata(&path)?.len() > LARGEST_ACCEPTED_FILE {
        bail!("`{path}` is over 64 MiB, which is more than it may be");
    }
    read_and_parse(&path).map_err(|error| {
        anyhow::anyhow!(
            "cannot read {FILE_NAME}: {}\nhelp: mend it, or delete it and run `cargo discover accept`",
            format!("{error:#}").trim()
        )
    })
}

fn read_and_parse(path: &Utf8Path) -> Result<(Accepted, String)> {
    let text = fs_err::read_to_string(path)?;
    Ok((Accepted::parse(&text)?, text))
}
