//! The repair loop: builds, steps down what the compiler rejects, and builds again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::session::Session;
use crate::compile::{Artifacts, Build, BuildResult};
use crate::executor::{self, Executor, Strays, Worker};
use crate::instrument::{Blame, CompileError, Memory, Plan};
use crate::model::Slot;
use crate::suite::Suite;
use crate::{files, process};

pub struct Built {
    pub compiled: HashSet<Slot>,
    pub suite: Suite,
    pub workers: Vec<Worker>,
    pub executor: Arc<Executor>,
}

impl Session<'_> {
    pub(super) fn build(&self, build: &Build, plan: &mut Plan, memory: Memory) -> Result<Built> {
        let built = self.build_and_gather(build, plan, memory);
        build.tidy();
        built
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.request.options.timeout.or(self.project.config.timeout)
    }

    pub(super) fn memory_limit(&self) -> Option<u64> {
        self.request.options.memory_limit.or(self.project.config.memory_limit)
    }

    pub(super) fn wants_sandbox(&self) -> bool {
        self.request.options.wants_sandbox && self.project.config.sandbox != Some(false)
    }

    fn build_and_gather(&self, build: &Build, plan: &mut Plan, mut memory: Memory) -> Result<Built> {
        let inventory = &self.project.inventory;
        memory.recall_repairs(plan, inventory);
        // The slots are in the build from here on, however it ends.
        files::keep(&build.folder.join("memory.json"), &memory)?;
        let writable = self.writable();
        loop {
            let artifacts = self.compile(build, plan)?;
            self.events.enter("list tests");
            let executor = Arc::new(self.open_executor(build, &artifacts, writable.clone(), memory.slot_count())?);
            let mut workers = executor.workers(self.worker_count())?;
            let suite = self.gathering(build).gather(&artifacts, &executor, &mut workers)?;
            // A doctest can be the only code that evaluates a `const fn` at compile time.
            if plan.repair(inventory, &[], &self.doctest_errors(&suite), Blame::OurText).is_empty() {
                memory.note_repairs(plan, inventory);
                files::keep(&build.folder.join("memory.json"), &memory)?;
                return Ok(Built { compiled: artifacts.compiled, suite, executor, workers });
            }
        }
    }

    fn compile(&self, build: &Build, plan: &mut Plan) -> Result<Artifacts> {
        let inventory = &self.project.inventory;
        let mut blame = Blame::OurText;
        loop {
            let renderings = plan.render(inventory);
            build.lay(inventory, &renderings)?;
            self.events.enter("build");
            let (errors, said) = match build.build(self.gathering(build).needs_all_binaries(), self.events)? {
                BuildResult::Built(artifacts) => {
                    // Those sites are in the build, and it is enough never to switch them on.
                    plan.repair(inventory, &renderings, &artifacts.fatal_lints, Blame::OurText);
                    return Ok(artifacts);
                }
                BuildResult::Rejected(errors, said) => (errors, said),
            };
            let was_configured: Vec<bool> = plan.sites.iter().map(|site| site.current().is_configured).collect();
            let mut repaired = plan.repair(inventory, &renderings, &errors, blame);
            if repaired.is_empty() && blame == Blame::OurText {
                build.check_unchanged(self.events)?;
                blame = Blame::Anywhere;
                // A build script has written into the source folder, and that may be all we lacked.
                if self.copy.restore()? {
                    continue;
                }
                repaired = plan.repair(inventory, &renderings, &errors, blame);
            }
            if repaired.is_empty() {
                bail!(
                    "`cargo test` builds this project, but our build of it fails\n\n{said}\n\n\
                     help: delete `target/discover` and try again; if that does not help, please report it"
                );
            }
            for (site, error) in repaired.iter().filter(|(site, _)| was_configured[**site]) {
                self.events.warn(format!(
                    "the configured value does not compile in {}: {}",
                    plan.sites[*site].key, error.message
                ));
            }
            let first =
                repaired.iter().next().map(|(site, error)| format!("{}: {}", plan.sites[*site].key, error.message));
            let more = if repaired.len() > 1 { format!(" (and {} more)", repaired.len() - 1) } else { String::new() };
            self.events.detail(format!("the compiler rejected {}{more}", first.unwrap_or_default()));
        }
    }

    fn doctest_errors(&self, suite: &Suite) -> Vec<CompileError> {
        let errors = suite.broken.iter().flat_map(|(name, output)| {
            let file = self.project.workspace.root.join(name.split(" - ").next().unwrap_or_default());
            let messages = output.lines().filter_map(|line| line.strip_prefix("error[E0015]: "));
            messages.map(move |message| CompileError {
                message: message.to_owned(),
                places: vec![(file.clone(), 0)],
                package: String::new(),
            })
        });
        errors.collect()
    }

    /// `None` without a sandbox.
    fn writable(&self) -> Option<Vec<Utf8PathBuf>> {
        let wanted = self.wants_sandbox();
        if wanted && !process::has_sandbox() {
            self.events.warn(
                "this system has no Landlock, so tests can write wherever you can; `--no-sandbox` hides this warning",
            );
            return None;
        }
        let configured = &self.project.config.writable;
        for path in configured.iter().filter(|path| wanted && !path.exists()) {
            self.events.warn(format!(
                "`{path}` in `writable` does not exist, so it cannot be opened to tests; name the folder that holds it"
            ));
        }
        wanted.then(|| configured.clone())
    }

    fn open_executor(
        &self,
        build: &Build,
        artifacts: &Artifacts,
        mut writable: Option<Vec<Utf8PathBuf>>,
        slots: usize,
    ) -> Result<Executor> {
        let out_dirs =
            artifacts.executables.iter().filter_map(|executable| executable.launch.env.get("OUT_DIR")?.as_ref());
        writable.iter_mut().for_each(|paths| paths.extend(out_dirs.clone().map(Utf8PathBuf::from)));
        let settings = executor::Settings {
            boards: self.store.path("boards"),
            slots,
            jobs: self.jobs(),
            writable,
            timeout: self.timeout(),
            memory_limit: self.memory_limit(),
        };
        let mut copy = self.copy.clone();
        copy.binaries = Some(build.output());
        let strays = Strays::named_in(self.project.inventory.files.iter().map(|file| file.text.as_str()));
        Executor::new(settings, copy, &self.project.workspace.root, strays)
    }
}
