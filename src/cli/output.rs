//! Sends reports to standard output and to files.

use std::io::{ErrorKind, Write};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};
use clap::{Args, ValueEnum};

use crate::events::Events;
use crate::files;
use crate::report::commands::{Commands, Reported};
use crate::report::diagnostics::{self, MessageFormat};
use crate::report::layout::Layout;
use crate::report::{self, Format};
use crate::results::store::Store;
use crate::results::verdicts::Verdicts;
use crate::source::workspace::{Location, Package, Packages, Workspace};

/// `FORMAT`, or `FORMAT=FILE`.
#[derive(Debug, Clone)]
pub struct Output {
    format: Format,
    pub file: Option<Utf8PathBuf>,
}

impl Output {
    fn names() -> String {
        let names = Format::value_variants()
            .iter()
            .filter_map(ValueEnum::to_possible_value);
        names
            .map(|name| name.get_name().to_owned())
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn help() -> String {
        format!(
            "The report's format: {}. Repeat it for several: the first without a file goes to standard output, \
             and any other, like html, to target/discover",
            Output::names()
        )
    }
}

impl FromStr for Output {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Output> {
        let (name, file) = text
            .split_once('=')
            .map_or((text, None), |(name, file)| (name, Some(file.into())));
        let format = <Format as ValueEnum>::from_str(name, true)
            .map_err(|_| anyhow!("the formats are {}", Output::names()))?;
        Ok(Output { format, file })
    }
}

pub fn deliver(
    verdicts: &Verdicts,
    reporting: &Reporting,
    location: &Location,
    store: &Store,
    events: Events,
) -> Result<()> {
    let messages = reporting
        .message_format
        .filter(|format| *format != MessageFormat::Human);
    let has_links = supports_hyperlinks::on(supports_hyperlinks::Stream::Stdout);
    let has_causes = verdicts.functions.iter().any(|it| it.explanation.is_some());
    let workspace = (messages.is_some() || has_links || has_causes)
        .then(|| Workspace::load(location, &Packages::default()).ok())
        .flatten();
    let links_from = match &workspace {
        Some(workspace) if has_links => Some(workspace.root.clone()),
        _ => None,
    };
    let layout = Layout {
        commands: Commands {
            reported: reporting.layout.commands.reported.clone(),
            ..commands(location, workspace.as_ref().map(|it| it.root.as_path()))
        },
        links_from,
        ..reporting.layout.clone()
    };
    let page = store.path(Format::Html.file_name());
    let wants_page = (reporting.html || reporting.open).then_some(Output {
        format: Format::Html,
        file: None,
    });
    let mut printed = None;
    for Output { format, file } in reporting.format.iter().chain(&wants_page) {
        if file.is_none() && printed.is_none() && messages.is_none() && *format != Format::Html {
            printed = Some(*format);
            continue;
        }
        write_file(verdicts, *format, file.as_ref(), &layout, store, events)?;
    }
    add_job_summary(verdicts, reporting, &layout)?;
    if reporting.open
        && let Err(error) = open::that_detached(&page)
    {
        events.warn(format!(
            "cannot start a browser ({error}); open `{page}` yourself"
        ));
    }
    if let Some(format) = messages {
        return print(&diagnostics::render(
            verdicts,
            format,
            &workspace
                .iter()
                .flat_map(|it| &it.packages)
                .filter_map(origin)
                .collect(),
        ));
    }
    match printed.unwrap_or(Format::Terminal) {
        // The gate's own message lists what fails.
        Format::Terminal if verdicts.is_of_check() && layout.is_of_run => {
            let is_listed = verdicts.has_low_score() && verdicts.scope.changed_lines;
            print_styled(&if is_listed {
                String::new()
            } else {
                report::survivors::lines(verdicts, &layout)
            })
        }
        Format::Terminal => print_styled(&report::render(verdicts, Format::Terminal, &layout)?),
        other => print(&report::render(verdicts, other, &layout)?),
    }
}

/// For suggestions that work from the current folder. Only those that apply a patch need the workspace's `root`.
pub fn commands(location: &Location, root: Option<&Utf8Path>) -> Commands {
    let way = root.and_then(|root| {
        let here = files::real_path(Utf8Path::new(".")).ok()?;
        pathdiff::diff_utf8_paths(files::real_path(root).ok()?, here)
    });
    Commands {
        locating_flags: location.locating_flags(),
        reported: Reported::Last,
        root: way.filter(|way| way != ""),
    }
}

/// Writes one report to `file`, or else to its usual place in the store.
fn write_file(
    verdicts: &Verdicts,
    format: Format,
    file: Option<&Utf8PathBuf>,
    layout: &Layout,
    store: &Store,
    events: Events,
) -> Result<()> {
    let mut path = file
        .cloned()
        .unwrap_or_else(|| store.path(format.file_name()));
    // `report.json` belongs to the last run, and later commands read it as that.
    if path == store.report() {
        match layout.commands.reported {
            Reported::Last => {}
            Reported::Whole => path.set_file_name("whole.json"),
            Reported::File(_) => path.set_file_name("opened.json"),
        }
    }
    let text = report::render(verdicts, format, layout)?;
    files::deliver(
        &path,
        if format == Format::Terminal {
            anstream::adapter::strip_str(&text).to_string()
        } else {
            text
        },
    )?;
    events.status("Wrote", path);
    Ok(())
}

/// In GitHub Actions, `--format github` also adds the Markdown report to the job's summary.
fn add_job_summary(verdicts: &Verdicts, reporting: &Reporting, layout: &Layout) -> Result<()> {
    if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty())
        && reporting
            .format
            .iter()
            .any(|output| output.format == Format::Github)
    {
        let mut summary = fs_err::File::options()
            .create(true)
            .append(true)
            .open(path)?;
        writeln!(
            summary,
            "{}",
            report::render(verdicts, Format::Markdown, layout)?
        )?;
    }
    Ok(())
}

/// A package's name, and how cargo's messages name it and its first target.
fn origin(package: &Package) -> Option<(String, serde_json::Value)> {
    let own = package.targets.iter().min_by_key(|target| target.kind)?;
    let target = serde_json::json!({
        "kind": [own.kind.name()], "crate_types": own.crate_types, "name": own.name, "src_path": own.root_file,
        "edition": own.edition.to_string(),
    });
    let manifest = package.folder.join("Cargo.toml");
    Some((
        package.name.clone(),
        serde_json::json!({ "package_id": package.id, "manifest_path": manifest, "target": target }),
    ))
}

/// Drops the colours where they are not wanted.
pub fn print_styled(text: &str) -> Result<()> {
    send(anstream::stdout().lock(), text)
}

pub fn print(text: &str) -> Result<()> {
    send(std::io::stdout().lock(), text)
}

fn send(mut stream: impl Write, text: &str) -> Result<()> {
    match stream
        .write_all(text.as_bytes())
        .and_then(|()| stream.flush())
    {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Reports")]
pub struct Reporting {
    #[arg(long, value_name = "FORMAT[=FILE]", value_delimiter = ',', help = Output::help())]
    pub format: Vec<Output>,
    /// Print the findings as cargo prints warnings, for an editor
    #[arg(long, value_name = "FMT")]
    pub message_format: Option<MessageFormat>,
    /// Also write target/discover/report.html
    #[arg(long)]
    pub html: bool,
    /// Write that page, and open it in a browser
    #[arg(long)]
    pub open: bool,
    #[command(flatten)]
    pub layout: Layout,
}
