//! `cargo discover` itself: from the workspace to an analysis.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::conclude::{Measured, conclude};
use super::request::Request;
use crate::build::shim::RuntimeLibrary;
use crate::build::{Builder, SourceChanged};
use crate::events::Events;
use crate::exec::executor::{self, Places};
use crate::exec::process::interrupt;
use crate::failure::Failure;
use crate::measure::{Earlier, bodies, check_inputs, deep, rebuild};
use crate::results::analysis::Analysis;
use crate::results::gate::Gates;
use crate::results::sources::add_sources;
use crate::results::store::{Runs, Store};
use crate::results::verdicts::unchecked_functions;
use crate::results::{Stamp, saved};
use crate::source::config::Config;
use crate::source::diff::{Touched, git};
use crate::source::narrowing::{self, Diff, Narrowing};
use crate::source::workspace::{CargoFlags, Toolchain, Workspace};
use crate::source::{ALL, INTEGRATION, Project, TestType, UNIT};
use crate::{explain, parallel};

/// A build script can write source files, and so can an editor. After the last scan, a change only gets a warning.
const MOST_SCANS: usize = 3;

/// What stays the same if the source has to be scanned again.
struct Pipeline<'a> {
    request: &'a Request,
    workspace: &'a Workspace,
    config: &'a Config,
    toolchain: &'a Toolchain,
    store: &'a Store,
    runtime: &'a RuntimeLibrary,
    deep: Option<&'a deep::Settings>,
    diff: Option<&'a Diff>,
    events: Events<'a>,
}

pub fn measure(mut request: Request, events: Events) -> Result<Measured> {
    request.tests.require_tools()?;
    let (mut toolchain, mut workspace) = load(&request.flags)?;
    let flags = super::defaults::flags(&request.flags, request.gates.is_check, &workspace)?;
    if flags.arguments() != request.flags.arguments() {
        (toolchain, workspace) = load(&flags)?;
    }
    super::defaults::say_what_is_left_out(&request.flags, &workspace, events);
    request.flags = flags;
    let request = &request;
    let config = Config::read(&workspace, events)?;
    config.check_type_names(&request.tests.types)?;
    let diff = request
        .narrowing
        .as_ref()
        .map(|it| narrowing::read(it, &workspace, request.deep.is_some(), events))
        .transpose()?
        .flatten();
    // Read even without `--deep`, so that a mistake in the configuration shows at once.
    let deep = deep::Settings::new(
        request.deep.as_deref().unwrap_or_default(),
        &config.deep.clone().unwrap_or_default(),
    )?;
    let store = Store::new(&workspace.target_dir, &workspace.root);
    let _lock = store.lock(events)?;
    let pipeline = Pipeline {
        request,
        workspace: &workspace,
        config: &config,
        toolchain: &toolchain,
        store: &store,
        runtime: &RuntimeLibrary::new(store.folder(), &workspace, &toolchain),
        deep: request.deep.is_some().then_some(&deep),
        diff: diff.as_ref(),
        events,
    };
    let mut scans_left = MOST_SCANS;
    let (analysis, known, gates) = loop {
        scans_left -= 1;
        match pipeline.analyse(scans_left > 0) {
            Err(error) if scans_left > 0 && error.is::<SourceChanged>() => {
                let SourceChanged(files) = error.downcast()?;
                events.status(
                    "Scanning",
                    format!("again, since {files} changed during the build"),
                );
            }
            other => break other?,
        }
    };
    conclude(analysis, known, &gates, &workspace, store.clone(), events)
}

fn load(flags: &CargoFlags) -> Result<(Toolchain, Workspace)> {
    let (toolchain, workspace) = parallel::both(
        || Toolchain::load(flags),
        || Workspace::load(&flags.location, &flags.packages),
    );
    // Its error has the better advice.
    let workspace = workspace?;
    Ok((toolchain?, workspace))
}

impl<'a> Pipeline<'a> {
    /// This run's analysis, what was known before it, and the gates for the source as it was scanned.
    fn analyse(&self, may_scan_again: bool) -> Result<(Analysis, Option<Analysis>, Gates<'a>)> {
        let Pipeline {
            request,
            workspace,
            toolchain,
            store,
            events,
            ..
        } = *self;
        events.enter("scan");
        let (_, project) = parallel::both(
            // The build would compile the runtime too, but only after the scan. It also reports any error.
            || {
                self.runtime
                    .build(&toolchain.rustc, toolchain.target.as_deref())
            },
            || Project::scan(workspace, self.config, &request.functions, events),
        );
        let mut project = project?;
        let gates = Gates::new(
            &request.gates,
            self.config,
            workspace,
            &project.inventory,
            events,
        )?;
        if let Some(diff) = self.diff.filter(|_| gates.is_check()) {
            gates.list_exemptions(&diff.lines, events);
        }
        let mut runs =
            saved::recall(workspace, store, events).unwrap_or_else(|_| store.load(events));
        if let Some(runs) = &mut runs {
            saved::follow(&mut runs.whole, &project.inventory, workspace);
        }
        let mut analysis = Analysis {
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            stamp: Some(Stamp {
                date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
                commit: git::head(workspace),
            }),
            scope: request.scope(&project, self.deep),
            test_types: [UNIT, INTEGRATION, ALL].map(TestType::from).into(),
            is_deep: self.deep.is_some(),
            ..Analysis::default()
        };
        analysis.scope.run_flags = super::run_flags::run_flags(request);
        analysis.scope.changed_lines = self.deep.is_some() && self.diff.is_some();
        let touched = self.narrow(&mut project, runs.as_ref())?;
        match request.narrowing() {
            Some(narrowing) if leaves_nothing(&project, touched.as_ref()) => {
                events.status(
                    "Finished",
                    format!("nothing to measure: {}", narrowing.nothing_left()),
                );
            }
            _ => {
                // Only now, since even an empty shard lists the tests, for `merge` to compare.
                project.filter.shard = request.shard;
                match self.set_up_and_run(
                    &project,
                    &gates,
                    touched.as_ref(),
                    runs.as_ref(),
                    may_scan_again,
                    &mut analysis,
                ) {
                    Err(error) if Failure::is_interrupt(&error) => analysis.is_partial = true,
                    other => other?,
                }
            }
        }
        Ok((analysis, runs.map(|runs| runs.whole), gates))
    }

    /// Narrows the project's filter; or for a diff, returns what it has changed.
    fn narrow(&self, project: &mut Project, runs: Option<&Runs>) -> Result<Option<Touched>> {
        match self.request.narrowing() {
            Some(Narrowing::OnlyUnchecked) => {
                let runs = runs.context(
                    "there is no saved run of this workspace\nhelp: run `cargo discover` first",
                )?;
                project.filter.keys = Some(unchecked_functions(&runs.whole));
            }
            Some(Narrowing::Function(key)) => project.filter.keys = Some([key.clone()].into()),
            Some(_) => {
                return self.diff.map_or(Ok(None), |diff| {
                    narrowing::touched(diff, project, self.events)
                });
            }
            None => {}
        }
        Ok(None)
    }

    fn set_up_and_run(
        &self,
        project: &Project,
        gates: &Gates,
        touched: Option<&Touched>,
        runs: Option<&Runs>,
        may_scan_again: bool,
        analysis: &mut Analysis,
    ) -> Result<()> {
        let Pipeline {
            request,
            store,
            events,
            ..
        } = *self;
        let options = &request.options;
        // Until here an interrupt simply ends the process, and there is nothing to clear up.
        interrupt::listen()?;
        if let Some(deadline) = options.deadline {
            interrupt::stop_at(deadline);
        }
        let places = &Arc::new(self.places()?);
        let threads = request.tests.arguments.threads;
        let mut running = executor::Settings::new(
            &request.running,
            threads,
            self.config,
            &self.workspace.root,
            events,
        )?;
        executor::choose_sandbox(&mut running, places, self.toolchain.runs_natively(), events)?;
        let builder = &Builder {
            project,
            toolchain: self.toolchain,
            flags: &request.flags,
            tests: &request.tests,
            running: &running,
            places,
            runtime: self.runtime,
            folder: store.folder(),
            compilers: request.running.jobs,
            may_scan_again,
            events,
        };
        let earlier = &Earlier {
            runs,
            store,
            resumes: options.resumes,
            is_fresh: options.is_fresh,
            is_exact: options.is_exact,
            keeps_distrust: matches!(request.narrowing, Some(Narrowing::OnlyUnchecked)),
        };
        running.with_final_reset(|| self.run_stages(builder, earlier, gates, touched, analysis))
    }

    fn run_stages(
        &self,
        builder: &Builder,
        earlier: &Earlier,
        gates: &Gates,
        touched: Option<&Touched>,
        analysis: &mut Analysis,
    ) -> Result<()> {
        let (request, events, project) = (self.request, self.events, builder.project);
        let options = &request.options;
        let lines = self
            .diff
            .map(|diff| &diff.lines)
            .filter(|_| self.deep.is_some());
        let mut changed = lines
            .map(|lines| lines.functions(&project.inventory))
            .unwrap_or_default();
        let plan = bodies::measure(
            builder,
            &bodies::Options {
                search: request.search(),
                allows_failing_tests: options.allows_failing_tests,
                touched,
                gates,
                changed: &changed,
            },
            earlier,
            analysis,
        )?;
        add_sources(analysis, &project.inventory);
        if options.rebuilds && !analysis.is_partial {
            rebuild::measure(builder, analysis)?;
        }
        if let Some(settings) = self.deep
            && !analysis.is_partial
        {
            gates.spare_the_accepted(&mut changed, analysis, events);
            let changed = lines.map(|lines| deep::Changed {
                lines,
                functions: &changed,
            });
            deep::measure(
                builder,
                settings,
                request.search(),
                &plan,
                changed.as_ref(),
                earlier,
                analysis,
            )?;
        }
        if (options.explains || options.damage.is_some()) && !analysis.is_partial {
            let wanted = explain::Wanted {
                explains: options.explains,
                damage: options.damage.as_deref(),
                is_one_function: matches!(request.narrowing, Some(Narrowing::Function(_))),
                prefers_open: options.explains_only_open,
                deep: self.deep,
                survivor_line: options.survivor_line,
            };
            explain::explain(builder, &wanted, &plan, gates, analysis)?;
        }
        if options.explains {
            check_inputs(project, analysis, events);
        }
        Ok(())
    }

    fn places(&self) -> Result<Places> {
        let make = || Places::new(self.workspace, self.store.folder());
        // Whatever is damaged in our folder can be made again.
        make().or_else(|_| self.store.clear().and_then(|()| make()))
    }
}

/// Whether a narrowed run has no function left.
fn leaves_nothing(
    Project {
        inventory, filter, ..
    }: &Project,
    touched: Option<&Touched>,
) -> bool {
    match touched {
        Some(touched) => touched.is_empty(),
        None => {
            filter.keys.is_some()
                && !inventory
                    .functions()
                    .any(|(file, it)| it.skip.is_none() && filter.matches(file, it))
        }
    }
}
