//! The repair loop: builds, steps down what the compiler rejects, and builds again.

use crate::build::halving::take_out_culprits;
use crate::build::instrument::SiteKind;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::builder::{Builder, Built};
use super::cargo::{Artifacts, Build, BuildResult};
use super::instrument::{Blame, CompileError, Memory, Plan, Repairs};
use super::suite::Suite;
use crate::exec::executor::Worker;
use crate::files;
use crate::hash::{hash_of, stable_hash};
use crate::source::scan;
use crate::words::some_of;

/// The files that changed while the build ran. The run must start again from a new scan.
#[derive(Debug)]
pub struct SourceChanged(pub String);

impl std::fmt::Display for SourceChanged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} keeps changing during the build\nhelp: run again when nothing writes to it",
            self.0
        )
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
    /// Whether the repairs may be kept for the next run. False after an error without a place, and after a configured
    /// value was rejected, since the warning about that must repeat.
    may_remember: bool,
}

impl Builder<'_> {
    /// Builds the plan, stepping it down where it must, and lists the tests.
    pub fn build(&self, build: &Build, plan: &mut Plan, memory: Memory) -> Result<Built> {
        let built = build
            .prepare()
            .and_then(|()| self.build_and_gather(build, plan, memory));
        build.tidy();
        built
    }

    fn build_and_gather(
        &self,
        build: &Build,
        plan: &mut Plan,
        mut memory: Memory,
    ) -> Result<Built> {
        let inventory = &self.project.inventory;
        if build.is_for_copy {
            // Macros can read files by the paths that we compile in.
            self.places.make_copy(&[])?;
        }
        let setting = self.repair_setting(plan);
        let remembered = memory
            .repairs
            .take()
            .filter(|(made_for, repairs)| *made_for == setting && *repairs != plan.repairs());
        // Save the slots first, because even a build that fails leaves them compiled in.
        files::keep(&build.memory_file(), &memory)?;
        let mut built = match remembered {
            Some((_, repairs)) => self.reuse(build, plan, &repairs)?,
            None => None,
        };
        let mut state = Repairing {
            build,
            plan,
            blame: Blame::OurText,
            has_retried: false,
            may_remember: true,
        };
        loop {
            let artifacts = match built.take() {
                Some(artifacts) => artifacts,
                None => self.compile(&mut state)?,
            };
            memory.repairs = state.may_remember.then(|| (setting, state.plan.repairs()));
            // A site that trips a fatal lint needs no new build. It is enough never to switch it on.
            if !artifacts.fatal_lints.is_empty() {
                state.plan.repair(
                    inventory,
                    &state.plan.render(inventory),
                    &artifacts.fatal_lints,
                    Blame::OurText,
                );
            }
            self.events.enter("list tests");
            let executor = Arc::new(self.open_executor(&artifacts, memory.slot_count())?);
            let mut workers = Worker::several(&executor, self.running.workers)?;
            let suite = self.gathering(build).gather(&artifacts, &mut workers)?;
            // A doctest can be the only code that evaluates a `const fn` at compile time.
            if state
                .plan
                .repair(inventory, &[], &self.doctest_errors(&suite), Blame::OurText)
                .is_empty()
            {
                files::keep(&build.memory_file(), &memory)?;
                return Ok(Built {
                    artifacts,
                    suite,
                    executor,
                    workers,
                });
            }
        }
    }

    /// Hashes everything that is known to affect which forms compile.
    fn repair_setting(&self, plan: &Plan) -> u64 {
        let inventory = &self.project.inventory;
        let texts = inventory.files.iter().map(|file| stable_hash(&file.text));
        let renderings = plan
            .render(inventory)
            .into_iter()
            .map(|(_, rendering)| stable_hash(rendering.text));
        let hashes: Vec<u64> = texts.chain(renderings).collect();
        // Not the names of the tests: leaving out one that fails must not cost all the repairs again.
        let tests = (&self.tests.types, self.tests.uses_nextest);
        hash_of(&(hashes, self.flags.arguments(), tests))
    }

    /// The last run's build, if cargo finds nothing to do for it. Any change, even one that we cannot see, may have
    /// taken away the reason for a repair; the plan then starts from its first forms.
    fn reuse(
        &self,
        build: &Build,
        plan: &mut Plan,
        repairs: &Repairs,
    ) -> Result<Option<Artifacts>> {
        let inventory = &self.project.inventory;
        let untouched = plan.repairs();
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
            let result =
                state
                    .build
                    .instrumented(inventory, state.plan, &renderings, self.events)?;
            if self.may_scan_again
                && let Some(files) =
                    some_of(scan::changed_files(inventory, self.project.workspace).into_iter())
            {
                return Err(SourceChanged(files).into());
            }
            let (errors, said) = match result {
                BuildResult::Built(artifacts) => return Ok(*artifacts),
                BuildResult::Outdated(path) => {
                    return Err(SourceChanged(self.project.workspace.relative(&path)).into());
                }
                BuildResult::Rejected(errors, said) => (errors, said),
            };
            if !state.plan.leave_out_std(&errors).is_empty() {
                continue;
            }
            let was_configured: Vec<bool> = state
                .plan
                .sites
                .iter()
                .map(|site| site.current().is_configured)
                .collect();
            let mut repaired = state
                .plan
                .repair(inventory, &renderings, &errors, Blame::OurText);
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
                repaired = state
                    .plan
                    .repair(inventory, &renderings, &errors, state.blame);
            }
            if repaired.is_empty()
                && let Some(error) = errors.first()
            {
                self.events.status(
                    "Searching",
                    format!("for the code of ours that causes this: {}", error.message),
                );
                let suspects = state
                    .plan
                    .live_sites(|site| site.kind != SiteKind::Reexport);
                let mut builds =
                    |plan: &mut Plan| Ok(self.try_to_compile(state.build, plan)?.is_some());
                repaired.extend(
                    take_out_culprits(state.plan, &suspects, &mut builds)?
                        .into_iter()
                        .map(|site| (site, error)),
                );
                state.may_remember = false;
            }
            if repaired.is_empty() {
                bail!(
                    "`cargo test` builds this project, but our build of it fails\n\n{said}\n\n\
                     help: delete `target/discover` and try again; if that does not help, please report it"
                );
            }
            self.report_repairs(state, &repaired, &was_configured);
            state.has_retried = false;
        }
    }

    /// `None` if the build fails, for a reason that is not in our own text.
    fn try_to_compile(&self, build: &Build, plan: &mut Plan) -> Result<Option<Artifacts>> {
        let inventory = &self.project.inventory;
        loop {
            let renderings = plan.render(inventory);
            match build.instrumented(inventory, plan, &renderings, self.events)? {
                BuildResult::Built(artifacts) => return Ok(Some(*artifacts)),
                BuildResult::Rejected(errors, _)
                    if !plan
                        .repair(inventory, &renderings, &errors, Blame::OurText)
                        .is_empty() => {}
                _ => return Ok(None),
            }
        }
    }

    /// Takes those of the `suspects` out of the plan that keep the suite from being fine, and returns them.
    pub fn take_out_guards(
        &self,
        build: &Build,
        plan: &mut Plan,
        suspects: &[usize],
        workers: &mut [Worker],
        is_fine: &dyn Fn(&Suite, &mut [Worker]) -> Result<bool>,
    ) -> Result<Vec<usize>> {
        build.prepare()?;
        let culprits = take_out_culprits(plan, suspects, &mut |plan| match self
            .try_to_compile(build, plan)?
        {
            Some(artifacts) => {
                is_fine(&self.gathering(build).gather(&artifacts, workers)?, workers)
            }
            None => Ok(false),
        });
        build.tidy();
        culprits
    }

    /// Says what was stepped down, and warns of each configured value that the compiler rejected.
    fn report_repairs(
        &self,
        state: &mut Repairing,
        repaired: &BTreeMap<usize, &CompileError>,
        was_configured: &[bool],
    ) {
        let Some((site, error)) = repaired.first_key_value() else {
            return;
        };
        let more = if repaired.len() > 1 {
            format!(" (and {} more)", repaired.len() - 1)
        } else {
            String::new()
        };
        self.events.detail(format!(
            "the compiler rejected {}: {}{more}",
            state.plan.sites[*site].key, error.message
        ));
        for (site, error) in repaired.iter().filter(|(site, _)| was_configured[**site]) {
            let key = &state.plan.sites[*site].key;
            self.events.warn(format!(
                "the configured value does not compile in {key}: {}",
                error.message
            ));
            state.may_remember = false;
        }
    }

    fn doctest_errors(&self, suite: &Suite) -> Vec<CompileError> {
        let errors = suite.broken.iter().flat_map(|(name, output)| {
            let file = self
                .project
                .workspace
                .root
                .join(name.split(" - ").next().unwrap_or_default());
            let messages = output
                .lines()
                .filter_map(|line| line.strip_prefix("error[E0015]: "));
            messages.map(move |message| CompileError {
                message: message.to_owned(),
                places: vec![(file.clone(), 0)],
                ..CompileError::default()
            })
        });
        errors.collect()
    }
}
