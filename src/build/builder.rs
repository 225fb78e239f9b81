//! Holds the settings that all builds of one run share, and starts each kind of build.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;

use super::cargo::{Artifacts, Build, BuildResult, Code};
use super::instrument::{Memory, Plan};
use super::shim::RuntimeLibrary;
use super::suite::{Gathering, Suite, TestChoice};
use crate::events::Events;
use crate::exec::executor::{self, Executor, Places, Worker};
use crate::exec::{Launch, Test, Way};
use crate::files;
use crate::source::workspace::{CargoFlags, Toolchain};
use crate::source::{Project, TestKey};

pub struct Builder<'a> {
    pub project: &'a Project<'a>,
    pub toolchain: &'a Toolchain,
    pub flags: &'a CargoFlags,
    pub tests: &'a TestChoice,
    pub running: &'a executor::Settings,
    pub places: &'a Arc<Places>,
    pub runtime: &'a RuntimeLibrary,
    /// `target/discover`. Each build has a folder of its own in it.
    pub folder: &'a Utf8Path,
    /// How many compilers may run at once, if the user has said.
    pub compilers: Option<usize>,
    /// Whether a source file that changes during a build may start the run again.
    pub may_scan_again: bool,
    pub events: Events<'a>,
}

/// A finished build, with its tests and the workers that run them.
pub struct Built {
    pub artifacts: Artifacts,
    pub suite: Suite,
    pub workers: Vec<Worker>,
    pub executor: Arc<Executor>,
}

impl Builder<'_> {
    pub fn build_in(&self, folder: &str) -> Build<'_> {
        Build {
            workspace: self.project.workspace,
            toolchain: self.toolchain,
            flags: self.flags,
            places: self.places,
            is_for_copy: self.running.support.way == Way::Copy,
            runtime: self.runtime,
            folder: self.folder.join(folder),
            jobs: self.compilers,
            code: Code::Instrumented,
            is_built_again: false,
            only_doctests: None,
            optimising: None,
            with_binaries: self
                .tests
                .command_types(self.project.config, self.flags)
                .next()
                .is_some(),
        }
    }

    pub fn gathering<'a>(&'a self, build: &'a Build) -> Gathering<'a> {
        let Project {
            config, inventory, ..
        } = self.project;
        Gathering {
            choice: self.tests,
            config,
            inventory,
            build,
            events: self.events,
        }
    }

    /// What the last build in this folder has left for the next plan, which has this many sites.
    pub fn memory(&self, build: &Build, sites: usize) -> Memory {
        files::recall::<Memory>(&build.memory_file())
            .unwrap_or_default()
            .fitted(sites)
    }

    /// `slots` is how many switches the build has.
    pub(super) fn open_executor(&self, artifacts: &Artifacts, slots: usize) -> Result<Executor> {
        let places = Arc::clone(self.places);
        let binaries = artifacts.stand_ins.clone();
        Executor::new(
            self.running.clone(),
            slots,
            binaries,
            places,
            self.project.workspace,
        )
    }

    /// Builds the user's own code, to learn whether a failure is theirs.
    pub fn with_plain_build<T>(
        &self,
        work: impl FnOnce(&Build, Artifacts) -> Result<T>,
    ) -> Result<T> {
        let build = Build {
            code: Code::Plain,
            ..self.build_in("plain")
        };
        let artifacts = build
            .prepare()
            .and_then(|()| build.plain(&self.project.inventory, self.events));
        let result = artifacts.and_then(|artifacts| work(&build, artifacts));
        build.tidy();
        result
    }

    /// Builds the same plan once more, for tests that write to a path which is compiled in.
    pub fn build_for_copy(
        &self,
        first: &Build,
        plan: &Plan,
        executor: &Executor,
        tests: &mut [Test],
        worker: &mut Worker,
    ) -> Result<()> {
        self.events.status(
            "Building",
            "again, with the paths of the copy, since a test may need to write to the workspace",
        );
        let build = Build {
            is_for_copy: true,
            folder: format!("{}-for-copy", first.folder).into(),
            ..first.clone()
        };
        executor.make_copy(None)?;
        let mut launches =
            self.launches_of(&build, plan, Some(executor), std::slice::from_mut(worker))?;
        for test in tests {
            test.launch_in_copy = launches.remove(&test.key());
        }
        Ok(())
    }

    /// How another build of the same plan starts each test. Empty if that build fails, and the tests then run as they are.
    /// `copier` is given the binaries of a build for the copy.
    pub fn launches_of(
        &self,
        build: &Build,
        plan: &Plan,
        copier: Option<&Executor>,
        workers: &mut [Worker],
    ) -> Result<HashMap<TestKey, Arc<Launch>>> {
        let suite = build
            .prepare()
            .and_then(|()| self.suite_of(build, plan, copier, workers));
        build.tidy();
        Ok(suite?
            .tests
            .into_iter()
            .map(|test| (test.key(), test.launch))
            .collect())
    }

    fn suite_of(
        &self,
        build: &Build,
        plan: &Plan,
        copier: Option<&Executor>,
        workers: &mut [Worker],
    ) -> Result<Suite> {
        let inventory = &self.project.inventory;
        let BuildResult::Built(artifacts) =
            build.instrumented(inventory, plan, &plan.render(inventory), self.events)?
        else {
            return Ok(Suite::default());
        };
        if let Some(executor) = copier {
            executor.make_copy(Some(&artifacts.stand_ins))?;
        }
        self.gathering(build).gather(&artifacts, workers)
    }
}
