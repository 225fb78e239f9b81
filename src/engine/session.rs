//! What the two passes of a run have in common: one build, one unchanged run of each test, and the trials.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;

use super::build::Built;
use super::gates::Gates;
use super::project::Project;
use super::{Request, screening};
use crate::analysis::{Analysis, Evidence, TestRecord};
use crate::baseline::{self, Baselines, Grouping};
use crate::compile::{Build, Code};
use crate::diff::Touched;
use crate::executor::{Executor, Places, Worker};
use crate::failure::Failure;
use crate::instrument::{Memory, Plan};
use crate::model::{Events, Slot, Test, TestId, TestStatus, some_of};
use crate::shim::RuntimeLibrary;
use crate::store::{Runs, Store};
use crate::suite::Gathering;
use crate::trial::{self, Search, Subject, TestHistory};
use crate::workspace::Toolchain;
use crate::{deep, files, parallel, scan};

const SPARE_WORKERS: usize = 6;

/// What every step of a run can see.
pub struct Session<'a> {
    pub project: &'a Project<'a>,
    pub request: &'a Request,
    pub toolchain: &'a Toolchain,
    pub store: &'a Store,
    pub places: &'a Arc<Places>,
    pub runtime: &'a RuntimeLibrary,
    /// Whether a source file that changes during the build may start the run again.
    pub may_scan_again: bool,
    pub gates: &'a Gates<'a>,
    pub earlier: Option<&'a Runs>,
    /// With `--since` or `--in-diff`.
    pub touched: Option<&'a Touched>,
    pub events: Events<'a>,
}

impl Session<'_> {
    /// Fills in the analysis. An interrupt leaves it partial.
    pub fn run(&self, analysis: &mut Analysis, deep: Option<&deep::Settings>) -> Result<()> {
        let result = self.first_pass(analysis).and_then(|(plan, memo)| {
            self.check_snapshot(analysis);
            if analysis.inputs.is_some() {
                self.keep(&memo)?;
            }
            // The next step builds a report, which is as large as all that the trials held.
            drop(memo);
            self.add_sources(analysis);
            if self.request.options.rebuilds && !analysis.is_partial {
                self.rebuild(analysis)?;
            }
            if let Some(settings) = deep.filter(|_| !analysis.is_partial) {
                self.second_pass(analysis, &plan, settings)?;
            }
            if !analysis.is_partial && (self.request.options.explains || self.request.options.damage.is_some()) {
                self.explain(analysis, &plan, deep)?;
            }
            if deep.is_some() || self.request.options.explains {
                self.check_snapshot(analysis);
            }
            Ok(())
        });
        match result {
            Err(error) if Failure::is_interrupt(&error) => analysis.is_partial = true,
            other => other?,
        }
        Ok(())
    }

    /// What was scanned, what was compiled and what the tests read must have been the same text.
    fn check_snapshot(&self, analysis: &mut Analysis) {
        let Some(inputs) = &analysis.inputs else { return };
        let Project { workspace, inventory, .. } = self.project;
        let now = workspace.snapshot();
        let mut changed: BTreeSet<String> = scan::changed_files(inventory, workspace).into_iter().collect();
        changed.extend(
            inputs.files.iter().filter(|(file, hash)| now.get(*file) != Some(hash)).map(|(file, _)| file.clone()),
        );
        if let Some(files) = some_of(changed.into_iter()) {
            self.events.warn(format!(
                "{files} changed during the run; the verdicts are for the code as it was built, but a test may have \
                 read the new text\nhelp: run again"
            ));
            analysis.inputs = None;
        }
    }

    pub fn build_in(&self, folder: &str) -> Build<'_> {
        Build {
            workspace: self.project.workspace,
            toolchain: self.toolchain,
            flags: &self.request.flags,
            places: self.places,
            is_for_copy: !self.wants_sandbox(),
            runtime: self.runtime,
            folder: self.store.path(folder),
            jobs: self.request.options.jobs,
            code: Code::Instrumented,
            only_doctests: None,
            with_binaries: self.request.tests.command_types(self.project.config, &self.request.flags).next().is_some(),
        }
    }

    pub fn gathering<'a>(&'a self, build: &'a Build) -> Gathering<'a> {
        let Project { config, inventory, .. } = self.project;
        Gathering { choice: &self.request.tests, config, inventory, build, events: self.events }
    }

    pub fn memory(&self, build: &Build, sites: usize) -> Memory {
        files::recall::<Memory>(&build.folder.join("memory.json")).unwrap_or_default().fitted(sites)
    }

    /// `built` is what `build` made of the plan.
    pub fn baselines(&self, build: &Build, plan: &Plan, built: &mut Built) -> Result<Baselines> {
        self.events.enter("baseline");
        let (Built { suite, executor, workers, artifacts }, inventory) = (built, &self.project.inventory);
        // Rustdoc does not say which variables a doctest reads.
        let knows_its_path =
            artifacts.knows_its_path || inventory.files.iter().any(|file| file.text.contains("CARGO_MANIFEST_DIR"));
        let mut prepare_copy = |tests: &mut [Test], worker: &mut Worker| match knows_its_path && !build.is_for_copy {
            true => self.build_for_copy(build, plan, executor, tests, worker),
            false => executor.make_copy(None),
        };
        let grouping = if self.request.options.is_matrix || build.only_doctests.is_some() {
            Grouping::Never
        } else {
            Grouping::WhereItPays
        };
        let baselines = baseline::measure(
            &mut suite.tests,
            executor,
            workers,
            inventory,
            grouping,
            &mut prepare_copy,
            self.events,
        )?;
        if baselines.reach.is_empty() && !artifacts.compiled.is_empty() && !self.toolchain.runner.is_empty() {
            return Err(screening::cut_off_by(&self.toolchain.runner));
        }
        Ok(baselines)
    }

    /// The tests, as their unchanged runs show them.
    pub fn test_records(&self, tests: &[Test], baselines: &Baselines) -> Vec<TestRecord> {
        let mut lines = HashMap::new();
        let mut text = |test: &Test| {
            let place = test.place.as_ref().filter(|_| test.lines > 0)?;
            let file = self.project.inventory.file(&place.file)?;
            let lines: &Vec<&str> = lines.entry(&file.name).or_insert_with(|| file.text.lines().collect());
            Some(scan::fingerprint(&lines.get(place.line.checked_sub(1)?..)?.get(..test.lines)?.join("\n")))
        };
        let record = |(test, baseline): (&Test, &baseline::Baseline)| TestRecord {
            name: test.name.clone(),
            package: test.package.clone(),
            target: test.target.clone(),
            test_type: test.test_type.clone(),
            place: test.place.clone(),
            lines: test.lines,
            text: text(test),
            source: None,
            seconds: baseline.duration.as_micros() as f64 / 1e6,
            breadth: baseline.breadth,
            status: baseline.status.plain(),
            has_collided: baseline.collided,
        };
        tests.iter().zip(&baselines.by_test).map(record).collect()
    }

    /// `records` say which tests to distrust from the start.
    pub fn history<'a>(
        &'a self,
        tests: &'a [Test],
        baselines: &'a Baselines,
        executor: &Executor,
        records: &[TestRecord],
    ) -> TestHistory<'a> {
        let history = TestHistory::new(tests, baselines, executor.facilities, &self.project.inventory);
        for (id, record) in TestId::over(records) {
            if record.status == TestStatus::Flaky {
                history.mark_flaky(id);
            }
            if record.has_collided {
                history.mark_collided(id);
            }
        }
        history
    }

    /// `what` names the subjects. `records` learn which tests to distrust.
    pub fn trials(
        &self,
        subjects: &mut [Subject],
        search: Search,
        what: String,
        history: &TestHistory,
        workers: &mut [Worker],
        records: &mut [TestRecord],
    ) -> Result<()> {
        self.events.enter("trials");
        trial::run(subjects, search, history, workers, self.jobs(), what, self.events)?;
        self.events.enter("report");
        for (id, record) in TestId::over(records) {
            (record.status, record.has_collided) = (history.status(id), history.has_collided(id));
        }
        Ok(())
    }

    /// Spare ones go on while others wait for a hang to time out, unless the user has set a number.
    pub fn worker_count(&self) -> usize {
        let is_set = self.request.options.jobs.or(self.request.tests.arguments.threads).is_some();
        self.jobs() + if is_set { 0 } else { SPARE_WORKERS }
    }

    pub fn jobs(&self) -> usize {
        self.request.options.jobs.or(self.request.tests.arguments.threads).unwrap_or_else(parallel::cores).max(1)
    }
}

/// The tests that reach a slot, with no outcome yet.
pub fn reach_of(slot: Slot, baselines: &Baselines) -> Evidence {
    let reach = baselines.reach.get(&slot).into_iter().flatten().map(|(test, _)| *test).collect();
    Evidence { reach, ..Evidence::default() }
}

/// The tests that noticed, by their ids in another analysis.
pub fn noticers(evidence: &Evidence, new_id: impl Fn(TestId) -> Option<TestId>) -> Vec<TestId> {
    evidence.outcomes.values().flatten().filter_map(|outcome| new_id(outcome.notices.first()?.test)).collect()
}
