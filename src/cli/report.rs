//! `cargo discover report`.

use anyhow::Result;

use super::args::Rerender;
use super::output::{self, Reporting};
use super::page;
use crate::events::Events;
use crate::report::layout::Layout;
use crate::results::saved::{SavedRun, read_report};
use crate::results::store::Store;
use crate::source::workspace::{Packages, Workspace};

pub fn run(typed: &Rerender, events: Events) -> Result<()> {
    let Rerender {
        reporting,
        location,
        ..
    } = typed;
    if let Some(file) = &typed.file {
        // A downloaded report can be rendered anywhere.
        let target_dir = Workspace::load(location, &Packages::default())
            .map_or("target".into(), |it| it.target_dir);
        let store = Store::new(&target_dir, ".".into());
        return output::deliver(&read_report(file)?, reporting, location, &store, events);
    }
    if !typed.whole {
        let SavedRun {
            verdicts, store, ..
        } = page::last_run(location, events)?;
        return output::deliver(&verdicts, reporting, location, &store, events);
    }
    let SavedRun {
        verdicts, store, ..
    } = SavedRun::whole(location, events)?;
    if let Some(part) = verdicts.part() {
        events.warn(format!(
            "there has been no whole run, only parts ({part})\nhelp: run `cargo discover` without filters"
        ));
    }
    let layout = Layout {
        report_flags: " --whole",
        ..reporting.layout.clone()
    };
    output::deliver(
        &verdicts,
        &Reporting {
            layout,
            ..reporting.clone()
        },
        location,
        &store,
        events,
    )
}
