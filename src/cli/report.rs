//! `cargo discover report`.

use anyhow::Result;

use super::args::{Reporting, Rerender};
use super::output;
use crate::engine::{self, SavedRun};
use crate::model::Events;
use crate::report::terminal::Layout;
use crate::store::Store;
use crate::workspace::{Packages, Workspace};

pub fn run(typed: &Rerender, events: Events) -> Result<()> {
    let Rerender { reporting, location, .. } = typed;
    if let Some(file) = &typed.file {
        // A downloaded report can be rendered anywhere.
        let target_dir = Workspace::load(location, &Packages::default()).map_or("target".into(), |it| it.target_dir);
        let store = Store::new(&target_dir, ".".into());
        return output::deliver(&engine::read_report(file)?, reporting, location, &store, events);
    }
    if !typed.whole {
        let SavedRun { report, store, .. } = SavedRun::last(location, events)?;
        return output::deliver(&report, reporting, location, &store, events);
    }
    let SavedRun { report, store, .. } = SavedRun::whole(location, events)?;
    if let Some(part) = report.part() {
        events.warn(format!(
            "there has been no whole run, only parts ({part})\nhelp: run `cargo discover` without filters"
        ));
    }
    let layout = Layout { report_flags: " --whole", ..reporting.layout.clone() };
    output::deliver(&report, &Reporting { layout, ..reporting.clone() }, location, &store, events)
}
