//! `cargo discover accept`.

use anyhow::Result;

use super::accepted::FILE_NAME;
use super::file::read_accepted;
use crate::events::Events;
use crate::files;
use crate::results::saved::SavedRun;
use crate::source::workspace::Location;
use crate::words::counted;

/// Returns a line that says what the file holds now.
pub fn accept(location: &Location, reason: &str, events: Events) -> Result<String> {
    let SavedRun {
        workspace,
        verdicts,
        ..
    } = SavedRun::last(location, events)?;
    let (earlier, text) = read_accepted(&workspace)?;
    let exists = |file: &str| workspace.root.join(file).exists();
    let mut accepted = earlier.updated(&verdicts, &exists);
    let new = accepted
        .entries
        .iter_mut()
        .filter(|(id, _)| !earlier.entries.contains_key(*id));
    let mut added = 0;
    for (_, entry) in new {
        entry.reason = reason.to_owned();
        added += 1;
    }
    files::deliver(&workspace.root.join(FILE_NAME), accepted.write_over(&text)?)?;
    if let Some(part) = verdicts.part() {
        events.warn(format!(
            "the last run was only a part ({part}), so the entries that it did not look at stay as they are"
        ));
    }
    if added > 0 && !verdicts.scope.test_filters.is_empty() {
        events.warn("some tests did not run, so what only they check is now accepted too; a whole run and another `accept` drop it again");
    }
    let stale = earlier.stale(&verdicts, &exists);
    for id in &stale {
        events.status("Dropped", format!("the stale entry {id}"));
    }
    Ok(format!(
        "{FILE_NAME} holds {}: {added} added, {} dropped\n",
        counted(accepted.entries.len(), "function"),
        stale.len()
    ))
}
