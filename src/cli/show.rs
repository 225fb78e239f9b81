//! `cargo discover show`.

use anyhow::Result;
use camino::Utf8Path;

use super::args::Show;
use super::last_run::LastRun;
use super::output::{print, print_styled};
use crate::model::Events;
use crate::report::{patch, show};
use crate::workspace::real_path;

pub fn run(typed: &Show, events: Events) -> Result<()> {
    let LastRun { workspace, report, .. } = LastRun::load(&typed.location)?;
    // A path that exists from here, as an editor or a shell gives it, may not be one from the root.
    let from_root = typed.function.split_once(".rs:").and_then(|(file, line)| {
        let file = workspace.relative(&real_path(Utf8Path::new(&format!("{file}.rs"))).ok()?);
        report.sources.contains_key(&file).then(|| format!("{file}:{line}"))
    });
    let function = show::find(&report, from_root.as_ref().unwrap_or(&typed.function))?;
    if std::fs::read_to_string(workspace.root.join(&function.file)).ok().as_ref() != report.sources.get(&function.file)
    {
        events.warn(format!("{} has changed since the last run, and this shows it as it was", function.file));
    }
    match typed.diff {
        Some(choice) => print(&patch(&report, function, choice.map(|choice| usize::from(choice) - 1))?),
        None => print_styled(&show::render(&report, function)),
    }
}
