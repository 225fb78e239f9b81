//! Keeps `report.html` in step with the commands that change what is known of a run.

use anyhow::Result;

use crate::events::Events;
use crate::files;
use crate::report::{Format, html};
use crate::results::gate::{accepted_or_none, restore_gates};
use crate::results::saved::{SavedRun, read_report};
use crate::source::workspace::Location;

/// The last run, with the results of its gates, which only `report.json` holds.
pub fn last_run(location: &Location, events: Events) -> Result<SavedRun> {
    let mut last = SavedRun::last(location, events)?;
    if let Ok(reported) = read_report(&last.store.report())
        && html::run_id(&reported) == html::run_id(&last.verdicts)
    {
        // Loading the run has already warned of a file that cannot be read.
        let accepted = accepted_or_none(&last.workspace, Events(&|_| {}));
        restore_gates(&mut last.verdicts, reported.gates, &accepted);
    }
    Ok(last)
}

/// Writes the page again if it shows this run. A page of another run, such as `report --whole` writes, is left alone.
pub fn follow(last: &SavedRun, location: &Location, events: Events) -> Result<()> {
    let path = last.store.path(Format::Html.file_name());
    let Ok(page) = std::fs::read_to_string(&path) else {
        return Ok(());
    };
    if page.contains(&html::run_id(&last.verdicts)) {
        return write(last, events);
    }
    let flags = location.locating_flags();
    events.status(
        "Leaving",
        format!("{path}, which shows another run; `cargo discover report --html{flags}` renews it"),
    );
    Ok(())
}

pub fn write(last: &SavedRun, events: Events) -> Result<()> {
    let path = last.store.path(Format::Html.file_name());
    files::deliver(&path, html::render(&last.verdicts))?;
    events.status("Wrote", path);
    Ok(())
}
