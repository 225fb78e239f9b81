//! Calls the stages in order. The only place that knows them all.

mod build;
mod resume;
mod screening;
mod second_pass;
mod tests_to_run;

use std::time::Duration;

use anyhow::{Result, bail};

use crate::compile::Forge;
use crate::config::Config;
use crate::failure::Failure;
use crate::instrument::{Ability, Memory, Plan, Site, Subject};
use crate::mirror::{self, Copy};
use crate::model::{ALL, Events, INTEGRATION, Test, UNIT, counted, nearest, stable_hash};
use crate::report::Report;
use crate::report::model::{SCHEMA_VERSION, Scope};
use crate::runtime::Library;
use crate::scan::{self, Inventory};
use crate::select::{self, Filter};
use crate::store::{self, Store};
use crate::suite::TestArguments;
use crate::trial::{self, Court, Search};
use crate::verdict::{self, Measurement};
use crate::workspace::{CargoFlags, Toolchain, Workspace};
use crate::{coverage, deep, parallel};

const SPARE_WORKERS: usize = 6;

/// A workspace, read and scanned.
pub struct Project {
    pub workspace: Workspace,
    pub config: Config,
    pub inventory: Inventory,
}

/// Which tests to run.
#[derive(Debug, Default)]
pub struct TestChoice {
    pub arguments: TestArguments,
    /// Empty for all.
    pub types: Vec<String>,
    pub uses_nextest: bool,
    pub nextest_profile: Option<String>,
    pub filtersets: Vec<String>,
}

/// How to run them.
#[derive(Debug, Default)]
pub struct Conduct {
    pub jobs: Option<usize>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub wants_sandbox: bool,
    pub allows_failing_tests: bool,
    pub resumes: bool,
}

pub struct Request {
    pub flags: CargoFlags,
    pub filter: Filter,
    pub tests: TestChoice,
    pub conduct: Conduct,
    pub scope: Scope,
    pub deep: Option<deep::Settings>,
}

/// What every step of a run can see.
struct Run<'a> {
    project: &'a Project,
    request: &'a Request,
    toolchain: &'a Toolchain,
    store: &'a Store,
    copy: &'a Copy,
    runtime: &'a Library,
    events: Events<'a>,
}

/// How one pass differs from the other.
#[derive(Clone, Copy)]
struct Pass<'a> {
    /// For each site that is to be tried, a word to look for in the names of tests.
    identifier: &'a dyn Fn(&Site) -> Option<String>,
    search: Search,
    noun: &'static str,
    is_first: bool,
}

impl Project {
    pub fn scan(workspace: Workspace, config: Config, include_trivial: bool, events: Events) -> Project {
        let mut inventory = scan::scan(&workspace, events);
        let include_trivial = include_trivial || config.include_trivial == Some(true);
        let used = select::mark_skips(&mut inventory, &config.exclusions, include_trivial);
        select::warn_of_unused(
            &config.exclusions,
            &used,
            workspace.packages.iter().all(|package| package.selected),
            events,
        );
        Project { workspace, config, inventory }
    }
}

pub fn check_type_names<'a>(names: impl IntoIterator<Item = &'a String>, known: &[&str]) -> Result<()> {
    if let Some(unknown) = names.into_iter().find(|name| !known.contains(&name.as_str())) {
        let closest = nearest(unknown, known.iter().copied()).unwrap_or(ALL);
        bail!("there is no test type `{unknown}`\nhelp: did you mean `{closest}`? The types are {}", known.join(", "));
    }
    Ok(())
}

pub fn runtime(store: &Store, toolchain: &Toolchain) -> Library {
    Library::new(store.path("runtime"), store.path("boards"), &toolchain.version)
}

/// A report of nothing.
pub fn empty_report(request: &Request) -> Report {
    let mut report = Report {
        schema_version: SCHEMA_VERSION,
        tool_version: env!("CARGO_PKG_VERSION").to_owned(),
        scope: request.scope.clone(),
        test_types: [UNIT, INTEGRATION, ALL].map(String::from).into(),
        deep: request.deep.as_ref().map(|_| Default::default()),
        ..Report::default()
    };
    report.summarise();
    report
}

/// The caller holds the store's lock. An interrupt during the trials gives a partial report.
pub fn measure(
    project: &Project,
    request: &Request,
    toolchain: &Toolchain,
    store: &Store,
    events: Events,
) -> Result<Report> {
    let copy = Copy::new(&project.workspace, store);
    let run = Run { project, request, toolchain, store, copy: &copy, runtime: &runtime(store, toolchain), events };
    let report = run.both_passes();
    mirror::unlink_surroundings(&copy.base, &project.workspace.root);
    report
}

impl Run<'_> {
    fn forge(&self, name: &str) -> Forge<'_> {
        let (workspace, flags) = (&self.project.workspace, &self.request.flags);
        let (toolchain, copy, runtime) = (self.toolchain, self.copy, self.runtime);
        Forge {
            workspace,
            toolchain,
            flags,
            copy,
            runtime,
            folder: self.store.path(name),
            jobs: self.request.conduct.jobs,
        }
    }

    fn both_passes(&self) -> Result<Report> {
        let Project { inventory, config, .. } = self.project;
        self.events.enter("copy");
        let forge = self.forge("build");
        let prepare = || self.copy.prepare().and_then(|()| forge.prepare(inventory));
        // Whatever is damaged in our folder can be made again.
        prepare().or_else(|_| self.store.clear().and_then(|()| prepare()))?;

        self.events.enter("instrument");
        let mut memory = self.recall(&forge, inventory.functions().count());
        let plan = Plan::of_guards(inventory, &config.values, &mut memory);
        let subject = |site: &Site| {
            let file = &inventory.files[site.file];
            let Subject::Function(at) = site.subject else { return None };
            Some(&file.items.functions[at])
                .filter(|function| self.request.filter.matches(file, function))
                .map(|f| f.identifier.clone())
        };
        let search = if self.request.scope.matrix { Search::All } else { Search::Telling };
        let measured =
            self.pass(&forge, plan, memory, &Pass { identifier: &subject, search, noun: "function", is_first: true })?;

        let mut report = empty_report(self.request);
        report.test_types = self.type_names(&measured.tests);
        let mut report = verdict::conclude(report, inventory, &self.request.filter, &measured);
        if let Some(settings) = self.request.deep.as_ref().filter(|_| !report.partial) {
            self.look_inside(&mut report, &measured.plan, settings)?;
        }
        if !report.partial {
            resume::forget(&[forge, self.forge("deep")])?;
        }
        Ok(report)
    }

    fn recall(&self, forge: &Forge, sites: usize) -> Memory {
        let setting = format!(
            "{:x} {:?} {:?} {}",
            self.runtime.version,
            self.request.flags.arguments(),
            self.project.config.values,
            env!("CARGO_PKG_VERSION")
        );
        store::recall::<Memory>(&forge.folder.join("memory.json"))
            .unwrap_or_default()
            .fitted(stable_hash(setting), sites)
    }

    /// One build, one unchanged run of each test, and the trials.
    fn pass(&self, forge: &Forge, mut plan: Plan, memory: Memory, pass: &Pass) -> Result<Measurement> {
        let Pass { identifier, search, noun, is_first } = *pass;
        let built = self.build(forge, &mut plan, memory);
        forge.tidy();
        let build::Built { compiled, suite, lab, mut lanes } = built?;
        // The first pass has already said whether the suite is fit to use.
        let allows_failing = self.request.conduct.allows_failing_tests || !is_first;
        screening::before_running(&suite, &self.request.scope.test_filters, allows_failing, self.events)?;
        let tests = suite.tests;
        self.events.enter("coverage");
        let coverage = coverage::measure(&tests, &self.request.tests.arguments, (&lab, &mut lanes), self.events)?;
        screening::after_running(&tests, &coverage, allows_failing, self.events)?;
        if coverage.reach.is_empty() && !compiled.is_empty() && !self.toolchain.runner.is_empty() {
            return Err(screening::cut_off_by(&self.toolchain.runner));
        }

        self.events.enter("trials");
        let switched = plan
            .sites
            .iter()
            .filter(|site| site.current().ability == Ability::Switches && coverage.reach.contains_key(&site.slot));
        let subjects: Vec<trial::Subject> = switched
            .filter_map(|site| {
                Some(trial::Subject { identifier: identifier(site)?, key: site.key.clone(), slot: site.slot })
            })
            .collect();
        let journal = resume::Journal::new(self, forge, &tests);
        let earlier = journal.recall(is_first)?;
        let court = Court::new(&lab, &tests, &coverage, &self.project.inventory);
        self.events.start("Trying", counted(subjects.len(), noun), trial::count_jobs(&subjects, &court, &earlier));
        let outcomes = trial::run(&subjects, search, (&journal.hints(), earlier), (&court, &mut lanes), self.events)?;
        self.events.enter("report");
        lab.clear_litter()?;
        journal.keep(&outcomes)?;
        Ok(Measurement { plan, compiled, tests, coverage, outcomes })
    }

    /// Unit and integration have a row even without tests, unless other types were asked for.
    fn type_names(&self, tests: &[Test]) -> Vec<String> {
        let asked = &self.request.tests.types;
        let is_usual =
            |name: &str| asked.is_empty() && !self.request.flags.targets.doc && [UNIT, INTEGRATION].contains(&name);
        let is_shown = |name: &&str| *name == ALL || is_usual(name) || tests.iter().any(|test| test.test_type == *name);
        self.project.config.type_names().into_iter().filter(is_shown).map(String::from).collect()
    }

    /// Spare ones go on while others wait for a hang to time out, unless the user has set a number.
    fn workers(&self) -> usize {
        let is_set = self.request.conduct.jobs.or(self.request.tests.arguments.threads).is_some();
        self.jobs() + if is_set { 0 } else { SPARE_WORKERS }
    }

    fn jobs(&self) -> usize {
        self.request.conduct.jobs.or(self.request.tests.arguments.threads).unwrap_or_else(parallel::cores).max(1)
    }
}

pub fn nothing_measured(text: impl Into<String>) -> anyhow::Error {
    Failure::NothingMeasured(text.into()).into()
}
