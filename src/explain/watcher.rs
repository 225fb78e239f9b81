//! Runs the tests of the watching build, and reads what they wrote down.

use crate::exec::libtest::Transcript;
use crate::explain::privacy::Privacy;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use super::calls::Call;
use super::debug_text::unquoted;
use super::traces::{self, Outlet, Traces};
use crate::exec::executor::Worker;
use crate::exec::process::Keep;
use crate::exec::{Conditions, Isolation, Launch, Limits, Run, RunSupport, Switch, Test, reading};
use crate::files;
use crate::runtime::protocol::WATCH_VARIABLE;
use crate::runtime::protocol::{PARTIAL, WATCH};

const MEMORY_LIMIT: u64 = 2 << 30;

pub struct Watcher<'a> {
    pub worker: &'a mut Worker,
    pub support: RunSupport,
    /// A folder that tests may write to.
    pub folder: &'a Utf8Path,
    /// The folders that a written file's name may start from.
    pub roots: [&'a Utf8Path; 3],
    pub privacy: &'a Privacy,
}

/// A task of the runtime's protocol, and the number that it is for.
pub type Task = (&'static str, u32);

pub struct Watched {
    pub run: Run,
    pub has_passed: bool,
    pub calls: Vec<Call>,
    pub traces: Traces,
}

impl Watcher<'_> {
    /// The same test, with other values in its variables.
    pub fn disguised(&self, test: &Test) -> Test {
        with_launches(test, |launch| {
            for (name, value) in &self.privacy.others {
                launch
                    .env
                    .entry(name.clone())
                    .or_insert(Some(value.clone()));
            }
        })
    }

    fn traces(&self, run: &Run, calls: &[Call]) -> Traces {
        let files = run.footprint.texts.iter().map(|(path, text)| {
            (
                Outlet::File(traces::file_name(path, &self.roots)),
                self.privacy.hide(text),
            )
        });
        let mut traces: Traces = files.collect();
        for note in calls
            .iter()
            .filter(|call| call.is_program)
            .flat_map(|call| &call.outputs)
        {
            let outlet = match &*note.name {
                "standard output" => Outlet::ProgramOutput,
                "standard error" => Outlet::ProgramErrors,
                _ => continue,
            };
            *traces.entry(outlet).or_default() += &unquoted(&note.text).unwrap_or_default();
        }
        let own_lines: Vec<&str> = Transcript(&run.output).own_lines().collect();
        traces.insert(Outlet::Test, self.privacy.hide(&own_lines.join("\n")));
        traces
    }

    /// `usual` is how long the test takes unchanged.
    pub fn run(
        &mut self,
        test: &Test,
        usual: Duration,
        switch: Switch,
        (task, number): Task,
    ) -> Result<Watched> {
        let log = self.folder.join(format!("calls-{:p}", self.worker));
        let orders = Some(format!("{number} {task} {log}"));
        let test = with_launches(test, |launch| {
            drop(launch.env.insert(WATCH_VARIABLE.to_owned(), orders.clone()))
        });
        let run = self.start(
            &test,
            usual,
            switch,
            if task == WATCH {
                Keep::WithFiles
            } else {
                Keep::Ends
            },
        )?;
        let mut calls = Call::read_all(&String::from_utf8_lossy(
            &std::fs::read(&log).unwrap_or_default(),
        ));
        files::remove(&log)?;
        for note in calls
            .iter_mut()
            .flat_map(|call| call.inputs.iter_mut().chain(&mut call.outputs))
        {
            let hidden = self.privacy.hide(&note.text);
            if hidden != note.text {
                (note.text, note.kind) = (hidden, PARTIAL);
            }
        }
        Ok(Watched {
            has_passed: reading::passed(test.pass_rule, &run),
            traces: self.traces(&run, &calls),
            run,
            calls,
        })
    }

    pub fn start(
        &mut self,
        test: &Test,
        usual: Duration,
        switch: Switch,
        output: Keep,
    ) -> Result<Run> {
        let time = self
            .support
            .timeout
            .unwrap_or(10 * usual + Duration::from_secs(3));
        let limits = Limits {
            time,
            memory: self.support.memory_limit.or(Some(MEMORY_LIMIT)),
            ..Limits::default()
        };
        let conditions = Conditions {
            switch: Some(switch),
            limits,

            isolation: Isolation::Any,
        };
        self.worker.run_one(test, test.room, &conditions, output)
    }
}

fn with_launches(test: &Test, change: impl Fn(&mut Launch)) -> Test {
    let changed = |launch: &Arc<Launch>| {
        let mut launch = Launch::clone(launch);
        change(&mut launch);
        Arc::new(launch)
    };
    Test {
        launch: changed(&test.launch),
        launch_in_copy: test.launch_in_copy.as_ref().map(changed),
        ..test.clone()
    }
}
