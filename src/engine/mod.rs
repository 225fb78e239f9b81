//! The one way in: calls the stages in order, and is the only place that knows them all.

mod accepted_file;
mod build;
mod damaging;
mod earlier;
mod explaining;
mod first_pass;
mod gates;
mod narrowing;
mod plain_cargo;
mod project;
mod proving;
mod rebuilding;
mod request;
mod saved;
mod scene;
mod screening;
mod second_pass;
mod session;
pub mod verifying;
mod watcher;

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

pub use gates::{GateOptions, accept};
pub use narrowing::Narrowing;
pub use project::list;
pub use request::{FunctionChoice, Request, RunOptions};
pub use saved::{SavedRun, read_report};

use crate::analysis::{self, Analysis};
use crate::config::Config;
use crate::diff::git;
use crate::executor::{Places, Strays};
use crate::failure::Failure;
use crate::model::{ALL, CHECK, Events, INTEGRATION, Stamp, TestType, UNIT, counted};
use crate::process::interrupt;
use crate::report::{self, Report};
use crate::shim::RuntimeLibrary;
use crate::store::Store;
use crate::workspace::{Location, Packages, Toolchain, Workspace};
use crate::{deep, parallel, verdict};
use build::SourceChanged;
use gates::Gates;
use project::Project;
use session::Session;

/// A build script can write source files, and so can an editor. After the last scan, a change only gets a warning.
const MOST_SCANS: usize = 3;

pub struct Measured {
    pub report: Report,
    pub store: Store,
    /// After a narrowed run: what it changed about the whole.
    pub overall: Option<Overall>,
    /// A gate that fails, or an interrupt. It is told after the report.
    pub ending: Result<()>,
    /// For `check`: a line that says what held.
    pub held: Option<String>,
}

/// Counts of the functions that some type of test leaves unchecked.
pub struct Overall {
    pub mended: usize,
    pub new: usize,
    pub left: usize,
}

/// `cargo discover` itself.
pub fn measure(request: &Request, events: Events) -> Result<Measured> {
    request.tests.require_tools()?;
    let flags = &request.flags;
    let (toolchain, workspace) =
        parallel::both(|| Toolchain::load(flags), || Workspace::load(&flags.location, &flags.packages));
    let (workspace, toolchain) = (workspace?, toolchain?);
    let config = Config::read(&workspace, events)?;
    config.check_type_names(&request.tests.types)?;
    let gates = Gates::new(&request.gates, &config, &workspace, events)?;
    let deep =
        deep::Settings::new(request.deep.as_deref().unwrap_or_default(), &config.deep.clone().unwrap_or_default())?;
    let deep = request.deep.is_some().then_some(&deep);

    let store = Store::new(&workspace.target_dir, &workspace.root);
    let _lock = store.lock(events)?;
    let runtime = RuntimeLibrary::new(&store, &workspace, &toolchain);
    let setup = Setup {
        request,
        workspace: &workspace,
        config: &config,
        toolchain: &toolchain,
        store: &store,
        runtime: &runtime,
        deep,
        gates: &gates,
        events,
    };
    let mut scans_left = MOST_SCANS;
    let (analysis, known) = loop {
        scans_left -= 1;
        match setup.analyse(scans_left) {
            Err(error) if scans_left > 0 && error.is::<SourceChanged>() => {
                let SourceChanged(files) = error.downcast()?;
                events.status("Scanning", format!("again, since {files} changed during the build"));
            }
            other => break other?,
        }
    };
    conclude(analysis, known, &gates, &workspace, store, events)
}

/// What stays the same if the source has to be scanned again.
#[derive(Clone, Copy)]
struct Setup<'a> {
    request: &'a Request,
    workspace: &'a Workspace,
    config: &'a Config,
    toolchain: &'a Toolchain,
    store: &'a Store,
    runtime: &'a RuntimeLibrary,
    deep: Option<&'a deep::Settings>,
    gates: &'a Gates<'a>,
    events: Events<'a>,
}

impl Setup<'_> {
    /// This run's analysis, and what was known before it.
    fn analyse(self, scans_left: usize) -> Result<(Analysis, Option<Analysis>)> {
        let Setup { request, workspace, config, toolchain, store, runtime, deep, gates, events } = self;
        // The build would compile the runtime too, but only after the scan. It also reports any error.
        let compile_runtime = || drop(runtime.build(&toolchain.rustc, toolchain.target.as_deref()));
        events.enter("scan");
        let (_, project) =
            parallel::both(compile_runtime, || Project::scan(workspace, config, &request.functions, events));
        let mut project = project?;
        let mut earlier = saved::recall(workspace, store, events).unwrap_or_else(|_| store.load(events));
        earlier.iter_mut().for_each(|runs| saved::follow(&mut runs.whole, &project.inventory, workspace));
        let known = earlier.as_ref().map(|runs| &runs.whole);

        let mut analysis = Analysis {
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            stamp: Some(Stamp {
                date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
                commit: git::head(workspace),
            }),
            scope: request.scope(&project, deep),
            test_types: [UNIT, INTEGRATION, ALL].map(TestType::from).into(),
            is_deep: deep.is_some(),
            ..Analysis::default()
        };
        let mut touched = None;
        match &request.narrowing {
            Some(Narrowing::OnlyUnchecked) => {
                let known =
                    known.context("there is no saved run of this workspace\nhelp: run `cargo discover` first")?;
                project.filter.keys = Some(verdict::findings(known));
            }
            Some(Narrowing::Function(id)) => project.filter.keys = Some([id.as_str().into()].into()),
            Some(change) => touched = narrowing::touched(change, &project, events)?,
            None => {}
        }
        let has_work = match &touched {
            Some(touched) => !touched.is_empty(),
            None => {
                project.inventory.functions().any(|(file, it)| it.skip.is_none() && project.filter.matches(file, it))
            }
        };
        match &request.narrowing {
            Some(narrowing) if !has_work && (project.filter.keys.is_some() || touched.is_some()) => {
                events.status("Finished", format!("nothing to measure: {}", narrowing.nothing_left()));
            }
            _ => {
                // Only now, since even an empty shard lists the tests, for `merge` to compare.
                project.filter.shard = request.shard;
                // Until here an interrupt simply ends the process, and there is nothing to clear up.
                interrupt::listen()?;
                request.options.deadline.into_iter().for_each(interrupt::stop_at);
                let (earlier, may_scan_again) = (earlier.as_ref(), scans_left > 0);
                let places = || {
                    Places::new(
                        workspace,
                        store,
                        Strays::named_in(project.inventory.files.iter().map(|file| file.text.as_str())),
                    )
                };
                // Whatever is damaged in our folder can be made again.
                let places = &Arc::new(places().or_else(|_| store.clear().and_then(|()| places()))?);
                Session {
                    project: &project,
                    request,
                    toolchain,
                    store,
                    places,
                    runtime,
                    may_scan_again,
                    gates,
                    earlier,
                    touched: touched.as_ref(),
                    events,
                }
                .run(&mut analysis, deep)?;
            }
        }
        Ok((analysis, earlier.map(|runs| runs.whole)))
    }
}

/// `cargo discover merge`.
pub fn merge(files: &[Utf8PathBuf], location: &Location, gates: &GateOptions, events: Events) -> Result<Measured> {
    let workspace = Workspace::load(location, &Packages::default())?;
    let gates = Gates::new(gates, &Config::read(&workspace, events)?, &workspace, events)?;
    let shard = |file: &Utf8PathBuf| Ok((file.to_string(), verdict::read_back(&read_report(file)?)));
    let analysis = analysis::merge(files.iter().map(shard).collect::<Result<_>>()?).context("cannot merge")?;
    let store = Store::new(&workspace.target_dir, &workspace.root);
    let _lock = store.lock(events)?;
    conclude(analysis, None, &gates, &workspace, store, events)
}

/// Holds the run against the gates, and adds it to what was `known`. The caller holds the store's lock.
fn conclude(
    mut analysis: Analysis,
    known: Option<Analysis>,
    gates: &Gates,
    workspace: &Workspace,
    store: Store,
    events: Events,
) -> Result<Measured> {
    let mut report = verdict::report(&analysis);
    let is_out_of_time = report.partial && interrupt::is_out_of_time();
    if is_out_of_time {
        let left =
            if report.unfinished.is_empty() { "work".to_owned() } else { counted(report.unfinished.len(), "function") };
        events.warn(format!(
            "the time budget is spent, with {left} left\nhelp: run again with `--resume` to go on from here"
        ));
    }
    let ending = if report.partial && !is_out_of_time {
        Err(Failure::Interrupted.into())
    } else {
        gates.apply(&mut report, events)
    };
    // If an interrupt came before anything was known, the last run stays.
    if report.partial && report.tests.is_empty() {
        return Ok(Measured { report, store, overall: None, ending, held: None });
    }
    if gates.is_all_that_matters() {
        // The others were only tried as far as the gates needed, so they have no verdicts to show.
        let (held, failing) = (ending.is_ok().then(|| gates.what_held(&report)), gates.failing_functions(report));
        analysis.functions.retain(|function| failing.contains(&*function.key));
        analysis.scope.function_filters.push(CHECK.to_owned());
        report = verdict::report(&analysis);
        gates.mark(&mut report);
        if report.functions.is_empty() {
            return Ok(Measured { report, store, overall: None, ending, held });
        }
    }
    analysis.new_gaps = report.functions.iter().filter(|it| it.is_new_gap).map(|it| it.id.as_str().into()).collect();
    let before = known.as_ref().filter(|known| known.is_whole()).map(verdict::findings);
    let runs = saved::added(known, analysis, workspace);
    store.save(&runs, &report::json(&report)?)?;
    saved::add_line_coverage(&mut report, &store);
    let overall = runs.narrowed.as_ref().and(before).map(|before| {
        let after = verdict::findings(&runs.whole);
        Overall { mended: before.difference(&after).count(), new: after.difference(&before).count(), left: after.len() }
    });
    Ok(Measured { report, store, overall, ending, held: None })
}
