//! Runs the tests of the watching build, and reads what they wrote down.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use super::calls::Call;
use crate::exec::executor::Worker;
use crate::exec::process::Keep;
use crate::exec::{Conditions, Isolation, Launch, Limits, Run, RunSupport, Switch, Test, reading};
use crate::files;
use crate::runtime::protocol::WATCH_VARIABLE;

const MEMORY_LIMIT: u64 = 2 << 30;

pub struct Watcher<'a> {
    pub worker: &'a mut Worker,
    pub support: RunSupport,
    /// A folder that tests may write to.
    pub folder: &'a Utf8Path,
}

/// A task of the runtime's protocol, and the number that it is for.
pub type Task = (&'static str, u32);

pub struct Watched {
    pub run: Run,
    pub has_passed: bool,
    pub calls: Vec<Call>,
}

impl Watcher<'_> {
    /// `usual` is how long the test takes unchanged.
    pub fn run(
        &mut self,
        test: &Test,
        usual: Duration,
        switch: Switch,
        (task, number): Task,
    ) -> Result<Watched> {
        let log = self.folder.join(format!("calls-{:p}", self.worker));
        let with_orders = |launch: &Arc<Launch>| {
            let mut launch = Launch::clone(launch);
            launch.env.insert(
                WATCH_VARIABLE.to_owned(),
                Some(format!("{number} {task} {log}")),
            );
            Arc::new(launch)
        };
        let test = Test {
            launch: with_orders(&test.launch),
            launch_in_copy: test.launch_in_copy.as_ref().map(with_orders),
            ..test.clone()
        };
        let run = self.start(&test, usual, switch, Keep::Ends)?;
        let calls = Call::read_all(&String::from_utf8_lossy(
            &std::fs::read(&log).unwrap_or_default(),
        ));
        files::remove(&log)?;
        Ok(Watched {
            has_passed: reading::passed(test.pass_rule, &run),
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
