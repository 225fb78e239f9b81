//! The saved run, for the subcommands that measure nothing.

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use super::args::Rerender;
use super::output;
use crate::model::{Events, stable_hash};
use crate::report::model::LineCoverage;
use crate::report::{self, Report};
use crate::store::{self, Store};
use crate::workspace::{Location, Packages, Workspace};

const LARGEST_REPORT: u64 = 1 << 30;
const LINE_COVERAGE_FILE: &str = "line-coverage.json";

pub struct LastRun {
    pub workspace: Workspace,
    pub store: Store,
    pub report: Report,
}

/// What `compare` found, and of which run.
#[derive(Serialize, Deserialize)]
struct Compared {
    run: u64,
    lines: LineCoverage,
}

impl LastRun {
    pub fn load(location: &Location) -> Result<LastRun> {
        let workspace = Workspace::load(location, &Packages::default())?;
        let store = Store::at(&workspace.target_dir);
        let mut report = read_last(&store)?;
        let compared = store::recall::<Compared>(&store.path(LINE_COVERAGE_FILE));
        report.line_coverage =
            compared.filter(|compared| compared.run == identity(&report)).map(|compared| compared.lines);
        Ok(LastRun { workspace, store, report })
    }

    /// For the HTML report of this run, or of a later one with the same verdicts.
    pub fn keep_line_coverage(&self, lines: LineCoverage) -> Result<()> {
        store::keep(&self.store.path(LINE_COVERAGE_FILE), &Compared { run: identity(&self.report), lines })
    }
}

fn identity(report: &Report) -> u64 {
    stable_hash(format!("{} {:?}", report.scope.fingerprint, report.summary))
}

pub fn read_last(store: &Store) -> Result<Report> {
    if !store.report().exists() {
        bail!("there is no saved run at `{}`\nhelp: run `cargo discover` first", store.report());
    }
    read(&store.report()).map_err(|error| anyhow::anyhow!("{error:#}\nhelp: run `cargo discover` again"))
}

pub fn read(path: &Utf8Path) -> Result<Report> {
    if fs_err::metadata(path)?.len() > LARGEST_REPORT {
        bail!("`{path}` is over 1 GiB, which is more than a report may be");
    }
    report::parse(&fs_err::read_to_string(path)?).with_context(|| format!("cannot open `{path}`"))
}

/// `cargo discover report`.
pub fn render_again(typed: &Rerender, events: Events) -> Result<()> {
    let (report, store) = match &typed.file {
        Some(file) => {
            // A downloaded report can be rendered anywhere.
            let target_dir =
                Workspace::load(&typed.location, &Packages::default()).map_or("target".into(), |it| it.target_dir);
            (read(file)?, Store::at(&target_dir))
        }
        None => LastRun::load(&typed.location).map(|last| (last.report, last.store))?,
    };
    output::deliver(&report, &typed.reporting, &typed.location, &store, events)
}
