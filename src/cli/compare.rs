//! `cargo discover compare`.

use std::io::Read;

use anyhow::{Context, Result, anyhow, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::output::{commands, print, print_styled};
use super::page;
use crate::events::Events;
use crate::files;
use crate::report::compare::{self, Checkout, Comparison, Matched, corrected, terminal};
use crate::results::saved::SavedRun;
use crate::source::config::check_type_names;
use crate::source::workspace::Location;
use crate::source::{ALL, TestType};
use crate::words::some_of;

const LARGEST_EXPORT: u64 = 1 << 30;

#[derive(Debug, clap::Args)]
pub struct Compare {
    /// A coverage export: lcov, llvm-cov's JSON or Cobertura
    file: Utf8PathBuf,
    /// The test type to hold against it
    #[arg(long = "type", value_name = "NAME", default_value = ALL)]
    test_type: String,
    /// Write an lcov file with the lines of unchecked functions at zero
    #[arg(long, value_name = "FILE")]
    lcov_out: Option<Utf8PathBuf>,
    /// The comparison's format
    #[arg(long, default_value = "terminal")]
    format: Format,
    /// Also write target/discover/report.html, with the line coverage
    #[arg(long)]
    html: bool,
    #[command(flatten)]
    location: Location,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "human", alias = "text")]
    Terminal,
    Json,
}

pub fn run(typed: &Compare, events: Events) -> Result<()> {
    let mut last = page::last_run(&typed.location, events)?;
    let verdicts = &last.verdicts;
    let root = &last.workspace.root;
    check_type_names(
        [&typed.test_type],
        &verdicts
            .test_types
            .iter()
            .map(TestType::as_str)
            .collect::<Vec<_>>(),
    )?;
    if verdicts.functions.is_empty() {
        bail!(
            "the last run has no functions to compare\nhelp: run `cargo discover` without filters"
        );
    }
    if typed
        .lcov_out
        .as_ref()
        .is_some_and(|out| same_file::is_same_file(out, &typed.file).unwrap_or(false))
    {
        bail!(
            "`--lcov-out` would overwrite the export `{}`\nhelp: give it another name",
            typed.file
        );
    }
    warn_about(&last, events);
    let matched = load(&typed.file, &last)?;
    let comparison = Comparison::of(verdicts, &matched, &typed.test_type);
    if let Some(path) = &typed.lcov_out {
        files::deliver(
            path,
            corrected::render(verdicts, &matched, &typed.test_type, root),
        )?;
        events.status("Wrote", path.as_str());
    }
    last.keep_line_coverage(comparison.line_coverage())?;
    match typed.format {
        Format::Terminal => {
            let commands = commands(&typed.location, Some(root));
            print_styled(&terminal::render(verdicts, &comparison, &commands))?
        }
        Format::Json => print(&(serde_json::to_string(&comparison)? + "\n"))?,
    }
    last.verdicts.line_coverage = Some(comparison.line_coverage());
    if typed.html {
        page::write(&last, events)
    } else {
        page::follow(&last, &typed.location, events)
    }
}

fn warn_about(last: &SavedRun, events: Events) {
    let verdicts = &last.verdicts;
    if let Some(part) = verdicts.part() {
        events.warn(format!(
            "the last run was only a part ({part}); covered lines that it left out count as checked"
        ));
    }
    if let Some(files) = some_of(
        last.changed_files
            .iter()
            .filter(|file| verdicts.sources.contains_key(*file))
            .cloned(),
    ) {
        events.warn(format!(
            "changed since the last run, and compared as it was: {files}"
        ));
    }
}

fn load(path: &Utf8Path, last: &SavedRun) -> Result<Matched> {
    let workspace = &last.workspace;
    let export = read_text(path).and_then(|text| compare::read(&text));
    let checkout = Checkout {
        root: workspace.root.as_str(),
        has_file: &|file| workspace.root.join(file).is_file(),
    };
    export
        .and_then(|export| compare::match_files(&export, &last.verdicts, &checkout))
        .with_context(|| format!("cannot use `{path}`"))
}

fn read_text(path: &Utf8Path) -> Result<String> {
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    let mut text = String::new();
    // A pipe has no size, so the reading is bounded too.
    if size > LARGEST_EXPORT
        || file
            .take(LARGEST_EXPORT + 1)
            .read_to_string(&mut text)
            .map_err(unreadable)? as u64
            > LARGEST_EXPORT
    {
        bail!(
            "it is over 1 GiB, which is more than an export may be\nhelp: export lcov, which is the smallest format"
        );
    }
    Ok(text)
}

fn unreadable(error: std::io::Error) -> anyhow::Error {
    anyhow!(
        "{error}\nhelp: give a UTF-8 file such as `cargo llvm-cov --lcov --output-path lcov.info` writes"
    )
}
