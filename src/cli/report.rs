//! `cargo discover report`.

use anyhow::Result;

use super::args::Rerender;
use super::output;
use super::page;
use crate::events::Events;
use crate::report::commands::Reported;
use crate::results::saved::{SavedRun, read_report};
use crate::results::store::Store;
use crate::source::workspace::{Packages, Workspace};

pub fn run(typed: &Rerender, events: Events) -> Result<()> {
    let location = &typed.location;
    let mut reporting = typed.reporting.clone();
    if let Some(file) = &typed.file {
        // A downloaded report can be rendered anywhere.
        let target_dir = Workspace::load(location, &Packages::default())
            .map_or("target".into(), |it| it.target_dir);
        let store = Store::new(&target_dir, ".".into());
        reporting.layout.commands.reported = Reported::File(file.clone());
        return output::deliver(&read_report(file)?, &reporting, location, &store, events);
    }
    let run = if typed.whole {
        reporting.layout.commands.reported = Reported::Whole;
        SavedRun::whole(location, events)?
    } else {
        page::last_run(location, events)?
    };
    if typed.whole
        && let Some(part) = run.verdicts.part()
    {
        events.warn(format!(
            "there has been no whole run, only parts ({part})\nhelp: run `cargo discover` without filters"
        ));
    }
    output::deliver(&run.verdicts, &reporting, location, &run.store, events)
}
