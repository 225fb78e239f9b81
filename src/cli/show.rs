//! `cargo discover show`.

use anyhow::Result;
use camino::Utf8Path;

use super::args::Show;
use super::output::{print, print_styled};
use crate::engine::SavedRun;
use crate::files::real_path;
use crate::model::Events;
use crate::report::{patch, show};

pub fn run(typed: &Show, events: Events) -> Result<()> {
    let SavedRun { workspace, report, changed_files, .. } = SavedRun::whole(&typed.location, events)?;
    // A path that exists from here, as an editor or a shell gives it, may not be one from the root.
    let from_root = typed.function.split_once(".rs:").and_then(|(file, line)| {
        let file = workspace.relative(&real_path(Utf8Path::new(&format!("{file}.rs"))).ok()?);
        report.sources.contains_key(&file).then(|| format!("{file}:{line}"))
    });
    let function = show::find(&report, from_root.as_ref().unwrap_or(&typed.function))?;
    if function.out_of_date {
        events.warn(format!(
            "`{}` was edited after it was measured, so this is out of date\nhelp: run `cargo discover` again",
            function.name
        ));
    } else if changed_files.contains(&function.file) {
        events.warn(format!("{} has changed since the last run, though this function has not", function.file));
    }
    match typed.diff {
        Some(choice) => print(&patch(&report, function, choice.map(|choice| usize::from(choice) - 1))?),
        None => print_styled(&show::render(&report, function)),
    }
}
