//! Runs plain `cargo test` on the copy of the workspace, with some files edited, inside the sandbox.

use crate::exec::FailureKind;
use crate::exec::Footprint;
use crate::exec::ONE_THREAD;
use crate::exec::Refusal;
use crate::exec::Run;
use crate::source::SkipReason;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;

use super::transcript::Results;
use crate::events::Events;
use crate::exec::executor::{self, Executor, Places, Worker};
use crate::exec::process::Keep;
use crate::exec::{Ending, Isolation, Launch, PLAIN_TARGET, Room, Switch, Test, TestStatus};
use crate::files::{self, real_path};
use crate::results::Scope;
use crate::results::analysis::TestRecord;
use crate::source::scan::Inventory;
use crate::source::workspace::{self, Workspace};

const FIRST_BUILD: Duration = Duration::from_secs(3_600);
const MEMORY_LIMIT: u64 = 6 << 30;

pub struct PlainCargo<'a> {
    inventory: &'a Inventory,
    worker: Worker,
    executor: Arc<Executor>,
    command: Test,
    /// The files that cargo last saw with other text than today's.
    stale: BTreeSet<String>,
    limit: Duration,
    /// Two runs of the unchanged code.
    pub(super) unchanged: [Results; 2],
    /// What the sandbox refused the unchanged code.
    footprint: Footprint,
}

/// On Windows it is our runtime that refuses connections, and a plain build does not have it.
pub fn require_safe_servers(tests: &[TestRecord], settings: &executor::Settings) -> Result<()> {
    let is_closed = |service| !settings.services.allows(service);
    // A test that was read back from a report has a status, but no footprint.
    let reaching = tests.iter().find(|it| {
        it.status == TestStatus::OutsideService || it.footprint.services.iter().any(is_closed)
    });
    if let Some(test) = reaching.filter(|_| cfg!(windows) && !settings.services.all) {
        bail!(
            "{} uses an outside server, and on Windows we cannot keep plain `cargo test` from it\n\
             help: if the data on every such server may be lost, pass `--allow-services`",
            test.label()
        );
    }
    Ok(())
}

impl<'a> PlainCargo<'a> {
    /// `store` is `target/discover`.
    pub fn open(
        workspace: &Workspace,
        inventory: &'a Inventory,
        store: &Utf8Path,
        places: &Arc<Places>,
        settings: &executor::Settings,
        scope: &Scope,
    ) -> Result<Self> {
        let folder = store.join(PLAIN_TARGET);
        files::make_folder(&folder)?;
        files::make_private(&folder)?;
        let mut settings = settings.clone();
        settings.writable.push(real_path(&folder)?);
        let executor = Arc::new(Executor::new(
            settings,
            0,
            Vec::new(),
            Arc::clone(places),
            workspace,
        )?);
        executor.make_copy(None)?;
        let cargo = workspace::cargo()
            .get_program()
            .to_string_lossy()
            .into_owned();
        let words = [
            &cargo,
            "test",
            "--no-fail-fast",
            "--offline",
            "--color=never",
        ]
        .map(String::from);
        let packages = workspace.choosing(&scope.packages).arguments();
        let env = [
            ("CARGO_TARGET_DIR", folder.as_str()),
            ("CARGO_BUILD_BUILD_DIR", folder.as_str()),
            ("CARGO_TERM_QUIET", "false"),
            ("CARGO_TERM_VERBOSE", "false"),
        ];
        let launch = Launch {
            command: words
                .into_iter()
                .chain(packages)
                .chain(scope.build_flags.clone())
                .collect(),
            folder: workspace.root.clone(),
            env: env
                .map(|(name, value)| (name.to_owned(), Some(value.to_owned())))
                .into(),
        };
        Ok(PlainCargo {
            inventory,
            worker: Worker::several(&executor, 1)?
                .pop()
                .context("there is no worker")?,
            command: Test {
                launch: Arc::new(launch),
                room: Room::Copy,
                uses_services: !executor.settings.services.is_empty(),
                ..Test::default()
            },
            stale: inventory
                .files
                .iter()
                .map(|file| file.name.clone())
                .collect(),
            limit: FIRST_BUILD,
            unchanged: Default::default(),
            footprint: Footprint::default(),
            executor,
        })
    }

    /// Whether all the tests that `selection` chooses pass with these texts, both one after another and at once.
    pub fn passes(
        &mut self,
        texts: &BTreeMap<String, String>,
        selection: &[String],
    ) -> Result<bool> {
        for threads in [None, Some(ONE_THREAD.to_owned())] {
            self.command.arguments = ["--".to_owned()]
                .into_iter()
                .chain(threads)
                .chain(selection.iter().cloned())
                .collect();
            if self
                .run(texts)?
                .is_none_or(|(_, run)| run.ending != Ending::Exited(0))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Builds and runs the unchanged code, to compare later runs with.
    pub fn with_unchanged_runs(self, scope: &Scope, events: Events) -> Result<Self> {
        if !scope.test_filters.is_empty() {
            bail!(
                "plain `cargo test` would start tests that `{}` left out\nhelp: run without it",
                scope.test_filters.join(" ")
            );
        }
        if scope.nextest_left_out_tests {
            bail!(
                "plain `cargo test` would start tests that nextest's profile left out\nhelp: use a profile that has no `default-filter`"
            );
        }
        let inventory = self.inventory;
        let mut plain = self;
        events.status("Running", "plain `cargo test` on a copy, unchanged");
        let (unchanged, first) = plain
            .run(&BTreeMap::new())?
            .context("cannot copy the source")?;
        if !unchanged.has_compiled || !matches!(first.ending, Ending::Exited(_)) {
            let end: Vec<&str> = first.output.lines().rev().take(20).collect();
            bail!(
                "plain `cargo test` does not work in the sandbox\n\n{}\n\nhelp: `--no-sandbox` runs without it",
                Vec::from_iter(end.into_iter().rev()).join("\n")
            );
        }
        // Once more, for the time of a build of the workspace alone, and since a test may be flaky.
        plain.stale = inventory
            .files
            .iter()
            .map(|file| file.name.clone())
            .collect();
        let (
            again,
            Run {
                duration: time,
                footprint,
                ..
            },
        ) = plain
            .run(&BTreeMap::new())?
            .context("cannot copy the source")?;
        plain.footprint = footprint;
        plain.limit = plain
            .executor
            .support
            .timeout
            .map_or(3 * time + Duration::from_secs(10), |timeout| timeout + time);
        plain.unchanged = [unchanged, again];
        Ok(plain)
    }

    /// `texts` has the new text of each file that changes.
    pub(super) fn with(&mut self, texts: &BTreeMap<String, String>) -> Result<Results> {
        Ok(self
            .run(texts)?
            .map(|(results, _)| results)
            .unwrap_or_default())
    }

    /// `None` if a file cannot be edited in the copy.
    fn run(&mut self, texts: &BTreeMap<String, String>) -> Result<Option<(Results, Run)>> {
        // Cargo goes by the times of files, so one that is as it was must look new too.
        for name in std::mem::replace(&mut self.stale, texts.keys().cloned().collect())
            .iter()
            .chain(texts.keys())
        {
            let file = self
                .inventory
                .file(name)
                .with_context(|| format!("{name} was not scanned"))?;
            // A large folder that git ignores is only linked, so its files are the user's own.
            let copy = self
                .executor
                .places
                .copy
                .counterpart(file.path.as_str())
                .filter(|it| files::real_path(it).is_ok_and(|real| real == *it));
            match (copy, texts.get(name)) {
                (Some(copy), text) => fs_err::write(copy, text.unwrap_or(&file.text))?,
                (None, Some(_)) => return Ok(None),
                (None, None) => {}
            }
        }
        let mut conditions = self.executor.support.unchanged(Isolation::Any);
        // With a switch, even one that is off, no outside service is reached without leave.
        conditions.switch = Some(Switch::default());
        conditions.limits.time = self.limit;
        conditions.limits.memory.get_or_insert(MEMORY_LIMIT);
        conditions.limits.spares_build_tools = true;
        conditions.limits.ends_at_deadlock = !self.command.uses_services;
        let run = self
            .worker
            .run_one(&self.command, Room::Copy, &conditions, Keep::All)?;
        let mut results = Results::read(
            &run.output,
            matches!(run.ending, Ending::Limit(_) | Ending::Deadlock),
        );
        results.has_hung = matches!(
            run.ending,
            Ending::Limit(FailureKind::Timeout) | Ending::Deadlock
        );
        // As in a trial, only the user's own clock says that a slow test has failed.
        let is_only_slow = run.ending == Ending::Limit(FailureKind::Timeout)
            && self.executor.support.timeout.is_none();
        results.doubt = run
            .footprint
            .new_refusal(&self.footprint)
            .map(Refusal::skip_reason)
            .or(is_only_slow.then_some(SkipReason::TooSlow));
        Ok(Some((results, run)))
    }
}
