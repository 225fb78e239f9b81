//! The repair loop: builds, steps down what the compiler rejects, and builds again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::session::Session;
use crate::compile::{Artifacts, Build, BuildResult, Code};
use crate::executor::{self, Executor, Worker};
use crate::instrument::{Blame, CompileError, Memory, Plan, Repairs};
use crate::model::{Test, some_of, stable_hash};
use crate::suite::Suite;
use crate::{files, process, scan};

pub struct Built {
    pub artifacts: Artifacts,
    pub suite: Suite,
    pub workers: Vec<Worker>,
    pub executor: Arc<Executor>,
}

/// The files that changed while the build ran. The run must start again from a new scan.
#[derive(Debug)]
pub struct SourceChanged(pub String);

impl std::fmt::Display for SourceChanged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} keeps changing during the build\nhelp: run again when nothing writes to it", self.0)
    }
}

impl std::error::Error for SourceChanged {}

/// The state of the repair loop.
struct Repairing<'a> {
    build: &'a Build<'a>,
    plan: &'a mut Plan,
    blame: Blame,
    /// Whether the build has failed twice as the plan stands.
    has_retried: bool,
    /// Not once a repair rests on an error with no place, or has set aside a value that the user must hear of again.
    may_remember: bool,
}

impl Session<'_> {
    pub(super) fn build(&self, build: &Build, plan: &mut Plan, memory: Memory) -> Result<Built> {
        let built = build.prepare().and_then(|()| self.build_and_gather(build, plan, memory));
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
        let is_wanted = self.request.options.wants_sandbox && self.project.config.sandbox != Some(false);
        if is_wanted && !process::has_sandbox() && cfg!(target_os = "linux") {
            self.events.warn(
                "this system has no Landlock, so tests can write wherever you can; `--no-sandbox` hides this warning",
            );
        }
        is_wanted && process::has_sandbox()
    }

    fn build_and_gather(&self, build: &Build, plan: &mut Plan, mut memory: Memory) -> Result<Built> {
        let inventory = &self.project.inventory;
        if build.is_for_copy {
            // Macros can read files by the paths that we compile in.
            self.places.make_copy(&[])?;
        }
        let setting = self.repair_setting(plan);
        let remembered =
            memory.repairs.take().filter(|(made_for, repairs)| *made_for == setting && *repairs != plan.repairs());
        // The slots are in the build from here on, however it ends.
        files::keep(&build.folder.join("memory.json"), &memory)?;
        let mut built = match remembered {
            Some((_, repairs)) => self.reuse(build, plan, &repairs)?,
            None => None,
        };
        let mut state = Repairing { build, plan, blame: Blame::OurText, has_retried: false, may_remember: true };
        loop {
            let artifacts = match built.take() {
                Some(artifacts) => artifacts,
                None => self.compile(&mut state)?,
            };
            memory.repairs = state.may_remember.then(|| (setting, state.plan.repairs()));
            // Those sites are in the build, and it is enough never to switch them on.
            if !artifacts.fatal_lints.is_empty() {
                state.plan.repair(inventory, &state.plan.render(inventory), &artifacts.fatal_lints, Blame::OurText);
            }
            self.events.enter("list tests");
            let executor = Arc::new(self.open_executor(&artifacts, memory.slot_count())?);
            let mut workers = executor.workers(self.worker_count())?;
            let suite = self.gathering(build).gather(&artifacts, &executor, &mut workers)?;
            // A doctest can be the only code that evaluates a `const fn` at compile time.
            if state.plan.repair(inventory, &[], &self.doctest_errors(&suite), Blame::OurText).is_empty() {
                files::keep(&build.folder.join("memory.json"), &memory)?;
                return Ok(Built { artifacts, suite, executor, workers });
            }
        }
    }

    /// A hash of all that we know to decide what compiles.
    fn repair_setting(&self, plan: &Plan) -> u64 {
        let inventory = &self.project.inventory;
        let texts = inventory.files.iter().map(|file| stable_hash(&file.text));
        let renderings = plan.render(inventory).into_iter().map(|(_, rendering)| stable_hash(rendering.text));
        let hashes: Vec<u64> = texts.chain(renderings).collect();
        stable_hash(format!("{hashes:?} {:?} {:?}", self.request.flags.arguments(), self.request.tests))
    }

    /// The last run's build, if cargo finds nothing to do for it. Any change, even one that we cannot see, may have
    /// taken away the reason for a repair; the plan then starts from its first forms.
    fn reuse(&self, build: &Build, plan: &mut Plan, repairs: &Repairs) -> Result<Option<Artifacts>> {
        let (inventory, untouched) = (&self.project.inventory, plan.repairs());
        plan.set_repairs(repairs);
        self.events.enter("build");
        if let BuildResult::Built(artifacts) =
            build.instrumented(inventory, plan, &plan.render(inventory), self.events)?
            && artifacts.was_fresh
        {
            return Ok(Some(*artifacts));
        }
        plan.set_repairs(&untouched);
        Ok(None)
    }

    fn compile(&self, state: &mut Repairing) -> Result<Artifacts> {
        let inventory = &self.project.inventory;
        loop {
            let renderings = state.plan.render(inventory);
            self.events.enter("build");
            let result = state.build.instrumented(inventory, state.plan, &renderings, self.events)?;
            if self.may_scan_again
                && let Some(files) = some_of(scan::changed_files(inventory, self.project.workspace).into_iter())
            {
                return Err(SourceChanged(files).into());
            }
            let (errors, said) = match result {
                BuildResult::Built(artifacts) => return Ok(*artifacts),
                BuildResult::Outdated(path) => return Err(SourceChanged(self.project.workspace.relative(&path)).into()),
                BuildResult::Rejected(errors, said) => (errors, said),
            };
            if !state.plan.leave_out_std(&errors).is_empty() {
                continue;
            }
            let was_configured: Vec<bool> = state.plan.sites.iter().map(|site| site.current().is_configured).collect();
            let mut repaired = state.plan.repair(inventory, &renderings, &errors, Blame::OurText);
            if repaired.is_empty() {
                let has_no_place = errors.iter().all(|error| error.places.is_empty());
                let is_first = state.blame == Blame::OurText;
                if std::mem::replace(&mut state.blame, Blame::Anywhere) == Blame::OurText {
                    self.with_plain_build(|_, _| Ok(()))?;
                }
                // A linker can fail by chance, and a build script can have written a file that the overlay lacked.
                if (is_first || has_no_place) && !std::mem::replace(&mut state.has_retried, true) {
                    continue;
                }
                state.may_remember &= !has_no_place;
                repaired = state.plan.repair(inventory, &renderings, &errors, state.blame);
            }
            let Some((site, error)) = repaired.first_key_value() else {
                bail!(
                    "`cargo test` builds this project, but our build of it fails\n\n{said}\n\n\
                     help: delete `target/discover` and try again; if that does not help, please report it"
                );
            };
            let more = if repaired.len() > 1 { format!(" (and {} more)", repaired.len() - 1) } else { String::new() };
            self.events
                .detail(format!("the compiler rejected {}: {}{more}", state.plan.sites[*site].key, error.message));
            for (site, error) in repaired.iter().filter(|(site, _)| was_configured[**site]) {
                let key = &state.plan.sites[*site].key;
                self.events.warn(format!("the configured value does not compile in {key}: {}", error.message));
                state.may_remember = false;
            }
            state.has_retried = false;
        }
    }

    /// Builds the user's own code, to learn whether a failure is theirs.
    pub(super) fn with_plain_build<T>(&self, work: impl FnOnce(&Build, Artifacts) -> Result<T>) -> Result<T> {
        let build = Build { code: Code::Plain, ..self.build_in("plain") };
        let artifacts = build.prepare().and_then(|()| build.plain(&self.project.inventory, self.events));
        let result = artifacts.and_then(|artifacts| work(&build, artifacts));
        build.tidy();
        result
    }

    fn doctest_errors(&self, suite: &Suite) -> Vec<CompileError> {
        let errors = suite.broken.iter().flat_map(|(name, output)| {
            let file = self.project.workspace.root.join(name.split(" - ").next().unwrap_or_default());
            let messages = output.lines().filter_map(|line| line.strip_prefix("error[E0015]: "));
            messages.map(move |message| CompileError {
                message: message.to_owned(),
                places: vec![(file.clone(), 0)],
                ..CompileError::default()
            })
        });
        errors.collect()
    }

    /// Builds the same plan once more, for tests that write to a path which is compiled in.
    pub(super) fn build_for_copy(
        &self,
        first: &Build,
        plan: &Plan,
        executor: &Executor,
        tests: &mut [Test],
        worker: &mut Worker,
    ) -> Result<()> {
        let inventory = &self.project.inventory;
        self.events
            .status("Building", "again, with the paths of the copy, since a test may need to write to the workspace");
        let build = Build { is_for_copy: true, folder: format!("{}-for-copy", first.folder).into(), ..first.clone() };
        executor.make_copy(None)?;
        let mut gather = || match build.instrumented(inventory, plan, &plan.render(inventory), self.events)? {
            BuildResult::Built(artifacts) => {
                executor.make_copy(Some(&artifacts.stand_ins))?;
                self.gathering(&build).gather(&artifacts, executor, std::slice::from_mut(worker))
            }
            // The tests are then tried in the copy as they are.
            _ => Ok(Suite::default()),
        };
        let suite = build.prepare().and_then(|()| gather());
        build.tidy();
        let mut launches: HashMap<_, _> = suite?.tests.into_iter().map(|test| (test.key(), test.launch)).collect();
        tests.iter_mut().for_each(|test| test.launch_in_copy = launches.remove(&test.key()));
        Ok(())
    }

    fn open_executor(&self, artifacts: &Artifacts, slots: usize) -> Result<Executor> {
        let settings = self.executor_settings(slots, artifacts.stand_ins.clone());
        for path in settings.writable.iter().filter(|path| settings.wants_sandbox && !path.exists()) {
            self.events.warn(format!(
                "`{path}` in `writable` does not exist, so it cannot be opened to tests; name the folder that holds it"
            ));
        }
        Executor::new(settings, Arc::clone(self.places), self.project.workspace, self.events)
    }

    pub(super) fn executor_settings(
        &self,
        slots: usize,
        binaries: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    ) -> executor::Settings {
        executor::Settings {
            slots,
            jobs: self.jobs(),
            wants_sandbox: self.wants_sandbox(),
            writable: self.project.config.writable.clone(),
            binaries,
            timeout: self.timeout(),
            memory_limit: self.memory_limit(),
        }
    }
}
