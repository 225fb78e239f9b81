//! `cargo discover` itself: checks what was typed, runs the pipeline and delivers the report.

use anyhow::{Context, Result};

use super::args::{Functions, Measure};
use super::gates::Gates;
use super::progress::Progress;
use super::{narrow, output};
use crate::config::{Config, FileGlob};
use crate::failure::Failure;
use crate::model::{Events, stable_hash};
use crate::pipeline::{self, Conduct, Project, Request, TestChoice, nothing_measured};
use crate::process::interrupt;
use crate::report::model::Scope;
use crate::report::{self, Format, Report};
use crate::scan::{Function, Inventory};
use crate::select::Filter;
use crate::store::{self, Store};
use crate::suite::{TestArguments, nextest};
use crate::workspace::{Toolchain, Workspace};
use crate::{deep, parallel};

pub fn run(typed: &Measure, progress: &Progress, events: Events) -> Result<()> {
    let (filter, tests) = (filter_of(&typed.functions)?, choice_of(typed)?);
    let cargo = &typed.cargo;
    let (toolchain, workspace) = parallel::both(
        || Toolchain::load(cargo.compilation.target.as_deref()),
        || Workspace::load(&cargo.location, &cargo.packages),
    );
    let (workspace, toolchain) = (workspace?, toolchain?);
    let config = Config::read(&workspace, events)?;
    pipeline::check_type_names(&tests.types, &config.type_names())?;
    let gates = Gates::new(&typed.gating, &config, &workspace)?;

    let deep = deep::Settings::new(&typed.running.operators, &config.deep.clone().unwrap_or_default())?;
    let deep = Some(deep).filter(|_| {
        typed.running.deep || !typed.running.operators.is_empty() || !typed.gating.deep_fail_under.is_empty()
    });

    let store = Store::at(&workspace.target_dir);
    let _lock = store.lock(events)?;
    let runtime = pipeline::runtime(&store, &toolchain);
    // The build would compile the runtime too, but only after the scan. It also reports any error.
    let compile_runtime = || drop(runtime.build(&toolchain.rustc, toolchain.target.as_deref()));
    let (_, report) = parallel::both(compile_runtime, || {
        events.enter("scan");
        let project = Project::scan(workspace, config, typed.functions.include_trivial, events);
        require_a_match(&project.inventory, &filter, &typed.functions)?;
        let filter = Filter { keys: narrow::keys(&typed.narrowing, &project, &store, events)?, ..filter };
        let (conduct, scope) = (conduct_of(typed, &project.config), scope_of(typed, &tests, deep.as_ref(), &project));
        let request = Request { flags: cargo.clone(), filter, tests, conduct, scope, deep };
        measure(typed, &project, request, (&toolchain, &store), events)
    });
    progress.clear();
    let mut report = report?;
    let verdict = if report.partial { Err(Failure::Interrupted.into()) } else { gates.apply(&mut report, events) };
    // If an interrupt came before anything was known, the last run's report stays.
    if !(report.partial && report.tests.is_empty()) {
        store::write(&store.report(), report::render(&report, Format::Json, &typed.reporting.layout)?)?;
    }
    output::deliver(&report, &typed.reporting, &cargo.location, &store, events)?;
    if typed.running.stage_times {
        progress.show_stage_times();
    }
    verdict
}

fn measure(
    typed: &Measure,
    project: &Project,
    mut request: Request,
    (toolchain, store): (&Toolchain, &Store),
    events: Events,
) -> Result<Report> {
    let is_wanted =
        |(file, function): (_, &Function)| function.skip.is_none() && request.filter.matches(file, function);
    if request.filter.keys.is_some() && !project.inventory.functions().any(is_wanted) {
        events.status("Finished", format!("nothing to measure: {}", typed.narrowing.nothing_left()));
        return Ok(pipeline::empty_report(&request));
    }
    // Only now, since even an empty shard lists the tests, for `merge` to compare.
    request.filter.shard = typed.narrowing.shard;
    // Until here an interrupt simply ends the process, and there is nothing to clear up.
    interrupt::listen()?;
    match pipeline::measure(project, &request, toolchain, store, events) {
        Err(error) if Failure::is_interrupt(&error) => Ok(Report { partial: true, ..pipeline::empty_report(&request) }),
        other => other,
    }
}

pub fn filter_of(typed: &Functions) -> Result<Filter> {
    let glob = |text: &String| FileGlob::new(text, "").with_context(|| format!("`--file {text}` is not a valid glob"));
    Ok(Filter {
        files: typed.file.iter().map(glob).collect::<Result<_>>()?,
        names: typed.function.clone(),
        ..Filter::default()
    })
}

pub fn require_a_match(inventory: &Inventory, filter: &Filter, typed: &Functions) -> Result<()> {
    let flags = function_flags(typed);
    if flags.is_empty() || inventory.functions().any(|(file, function)| filter.matches_patterns(file, function)) {
        return Ok(());
    }
    Err(nothing_measured(format!(
        "no function matches `{}`\nhelp: `cargo discover list` shows the files and names",
        flags.join(" ")
    )))
}

fn function_flags(typed: &Functions) -> Vec<String> {
    let files = typed.file.iter().map(|glob| format!("--file {glob}"));
    files.chain(typed.function.iter().map(|name| format!("--function {name}"))).collect()
}

fn choice_of(typed: &Measure) -> Result<TestChoice> {
    let tests = &typed.tests;
    let uses_nextest = tests.nextest || tests.nextest_profile.is_some() || !tests.filterset.is_empty();
    if uses_nextest {
        nextest::require("`--nextest`, like `--nextest-profile` and `-E`,")?;
    }
    Ok(TestChoice {
        arguments: TestArguments::parse(&typed.test_arguments)?,
        types: tests.types.clone(),
        uses_nextest,
        nextest_profile: tests.nextest_profile.clone(),
        filtersets: tests.filterset.clone(),
    })
}

fn conduct_of(typed: &Measure, config: &Config) -> Conduct {
    let running = &typed.running;
    Conduct {
        jobs: running.jobs.map(|jobs| jobs.get().into()),
        timeout: running.timeout.or(config.timeout),
        memory_limit: running.memory_limit.or(config.memory_limit),
        wants_sandbox: !running.no_sandbox && config.sandbox != Some(false),
        allows_failing_tests: typed.tests.allow_failing_tests,
        resumes: running.resume,
    }
}

fn scope_of(typed: &Measure, tests: &TestChoice, deep: Option<&deep::Settings>, project: &Project) -> Scope {
    // A flag that names one target picks among the tests, where `--lib` or `--tests` sets what the suite is.
    let (named_targets, target_kinds): (Vec<String>, Vec<String>) =
        typed.cargo.targets.arguments().into_iter().partition(|flag| flag.contains('='));
    let test_filters = (tests.types.iter().map(|name| format!("--type {name}")))
        .chain(tests.filtersets.iter().map(|set| format!("-E {set}")))
        .chain(named_targets)
        .chain(tests.arguments.narrows().then(|| format!("-- {}", tests.arguments.selection().join(" "))));
    let repository = project.workspace.repository().and_then(|top| project.workspace.root.strip_prefix(top).ok());
    let mut scope = Scope {
        packages: project.workspace.selected().map(|package| package.name.clone()).collect(),
        function_filters: function_flags(&typed.functions).into_iter().chain(typed.narrowing.flag()).collect(),
        files: project.inventory.files.iter().filter(|file| !file.is_test).map(|file| file.name.clone()).collect(),
        shard: typed.narrowing.shard,
        test_filters: test_filters.collect(),
        build_flags: [target_kinds, typed.cargo.compilation.arguments()].concat(),
        matrix: typed.running.matrix,
        repository_prefix: repository.iter().flat_map(|path| path.iter()).map(|part| format!("{part}/")).collect(),
        ..Scope::default()
    };
    let sources = project.inventory.files.iter().map(|file| {
        let skips: Vec<_> = file.items.functions.iter().map(|function| function.skip).collect();
        format!("{} {:x} {skips:?}", file.name, stable_hash(&file.text))
    });
    let choices = (
        &scope.packages,
        &scope.function_filters,
        &scope.test_filters,
        &scope.build_flags,
        scope.matrix,
        deep.map(deep::Settings::summary),
    );
    let settings = format!(
        "{choices:?} {:?} {:?} {:?}",
        tests.arguments.selection(),
        (tests.uses_nextest, &tests.nextest_profile),
        project.config.values
    );
    scope.fingerprint = format!("{:016x}", stable_hash(sources.chain([settings]).collect::<String>()));
    scope
}
