//! `cargo discover` itself: checks what was typed, runs the pipeline and delivers the report.

use anyhow::{Context, Result};

use super::args::{Functions, Measure};
use super::output;
use super::progress::Progress;
use crate::config::{Config, FileGlob};
use crate::failure::Failure;
use crate::model::{Events, stable_hash};
use crate::parallel;
use crate::pipeline::{self, Conduct, Project, Request, TestChoice, nothing_measured};
use crate::process::interrupt;
use crate::report::model::{self, Scope, Verdict};
use crate::report::{self, Format, Report};
use crate::scan::Inventory;
use crate::select::Filter;
use crate::store::{self, Store};
use crate::suite::{TestArguments, nextest};
use crate::workspace::{Toolchain, Workspace};

pub fn run(typed: &Measure, progress: &Progress, events: Events) -> Result<()> {
    let (mut filter, tests) = (filter_of(&typed.functions)?, choice_of(typed)?);
    let cargo = &typed.cargo;
    let (toolchain, workspace) = parallel::both(
        || Toolchain::load(cargo.compilation.target.as_deref()),
        || Workspace::load(&cargo.location, &cargo.packages),
    );
    let (workspace, toolchain) = (workspace?, toolchain?);
    let config = Config::read(&workspace, events)?;
    pipeline::check_type_names(&tests.types, &config.type_names())?;

    let store = Store::at(&workspace.target_dir);
    let _lock = store.lock(events)?;
    if typed.only_unchecked {
        let last = super::last_run::read_last(&store)?;
        let is_finding =
            |function: &&model::Function| function.verdicts.values().any(|verdict| *verdict == Verdict::Unchecked);
        filter.keys = Some(last.functions.iter().filter(is_finding).map(|function| function.id.clone()).collect());
        if !last.functions.iter().any(|function| is_finding(&function)) {
            events.status("Finished", "the last run found nothing unchecked, so there is nothing to measure again");
            return output::deliver(&last, &typed.reporting, &store, events);
        }
    }
    // Until here an interrupt simply ends the process, and there is nothing to clear up.
    interrupt::listen()?;
    let runtime = pipeline::runtime(&store, &toolchain);
    // The build would compile the runtime too, but only after the scan. It also reports any error.
    let compile_runtime = || drop(runtime.build(&toolchain.rustc, toolchain.target.as_deref()));
    let (_, report) = parallel::both(compile_runtime, || -> Result<Report> {
        let project = Project::scan(workspace, config, typed.functions.include_trivial, events);
        require_a_match(&project.inventory, &filter, &typed.functions)?;
        let (conduct, scope) = (conduct_of(typed, &project.config), scope_of(typed, &tests, &project));
        let request = Request { flags: cargo.clone(), filter, tests, conduct, scope };
        let report = match pipeline::measure(&project, &request, &toolchain, &store, events) {
            // Nothing is known yet, so the last run's report stays.
            Err(error) if Failure::is_interrupt(&error) => {
                return Ok(Report { partial: true, ..pipeline::empty_report(&request) });
            }
            other => other?,
        };
        store::write(&store.report(), report::render(&report, Format::Json, &typed.reporting.layout)?)?;
        Ok(report)
    });
    progress.clear();
    let report = report?;
    output::deliver(&report, &typed.reporting, &store, events)?;
    if report.partial { Err(Failure::Interrupted.into()) } else { Ok(()) }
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

fn scope_of(typed: &Measure, tests: &TestChoice, project: &Project) -> Scope {
    // A flag that names one target picks among the tests, where `--lib` or `--tests` sets what the suite is.
    let (named_targets, target_kinds): (Vec<String>, Vec<String>) =
        typed.cargo.targets.arguments().into_iter().partition(|flag| flag.contains('='));
    let test_filters = (tests.types.iter().map(|name| format!("--type {name}")))
        .chain(tests.filtersets.iter().map(|set| format!("-E {set}")))
        .chain(named_targets)
        .chain(tests.arguments.narrows().then(|| format!("-- {}", tests.arguments.selection().join(" "))));
    let root = &project.workspace.root;
    let repository =
        root.ancestors().find(|folder| folder.join(".git").exists()).and_then(|top| root.strip_prefix(top).ok());
    let mut scope = Scope {
        packages: project.workspace.selected().map(|package| package.name.clone()).collect(),
        function_filters: [
            function_flags(&typed.functions),
            Vec::from_iter(typed.only_unchecked.then(|| "--only-unchecked".to_owned())),
        ]
        .concat(),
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
    let choices = (&scope.packages, &scope.function_filters, &scope.test_filters, &scope.build_flags, scope.matrix);
    let settings = format!(
        "{choices:?} {:?} {:?} {:?}",
        tests.arguments.selection(),
        (tests.uses_nextest, &tests.nextest_profile),
        project.config.values
    );
    scope.fingerprint = format!("{:016x}", stable_hash(sources.chain([settings]).collect::<String>()));
    scope
}
