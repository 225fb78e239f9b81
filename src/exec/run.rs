//! One run of one test: how it is asked for, and what it did.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Test;
use super::footprint::Footprint;
use super::rooms::Way;

/// Runs one test at a time. The executor's workers start processes; our own tests use a script.
pub trait Runner: Send {
    fn run(&mut self, test: &Test, conditions: &Conditions) -> Result<Run>;

    /// Whether a test that started now would have a processor to itself.
    fn has_free_processor(&self) -> bool;
}

/// What the runners of this run can do, and the limits that the user has set.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct RunSupport {
    pub way: Way,
    /// Whether the system keeps tests from writing where they may not.
    pub is_confined: bool,
    /// Whether runs leave a footprint.
    pub is_watched: bool,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
}

/// The folder under `target/discover` that plain cargo builds into.
pub const PLAIN_TARGET: &str = "plain-target";

/// How long an unchanged test may take when the user sets no limit. Only a hang should meet it.
const LONGEST_UNCHANGED_RUN: Duration = Duration::from_secs(600);

impl RunSupport {
    /// For a run of the unchanged code, of which we know nothing yet.
    pub fn unchanged(&self, isolation: Isolation) -> Conditions {
        let time = self.timeout.unwrap_or(LONGEST_UNCHANGED_RUN);
        let limits = Limits {
            time,
            memory: self.memory_limit,
            ..Limits::default()
        };
        Conditions {
            switch: None,
            limits,

            isolation,
        }
    }
}

/// What else may run meanwhile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Isolation {
    Any,
    /// No other test that takes turns.
    InTurn,
    /// Nothing.
    Alone,
}

#[derive(Debug, Clone)]
pub struct Conditions {
    /// `None` for a first unchanged run, which counts every hit, has its reads watched, and may reach any service.
    pub switch: Option<Switch>,
    pub limits: Limits,

    pub isolation: Isolation,
}

/// The site to replace. With none, the code is unchanged, and no hit is counted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub slot: Option<Slot>,
    /// Which of the two values: 0 or 1.
    pub choice: u8,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    /// Of the test and all that it started, as are the next two.
    pub processor_time: Option<Duration>,
    /// Whether to end it once nothing is left that could wake any of its threads.
    pub ends_at_deadlock: bool,
    /// Resident bytes.
    pub memory: Option<u64>,
    /// Whether `memory` binds only the programs that cargo has built, and not cargo or the compiler.
    pub spares_build_tools: bool,
    /// The bytes that its files may take up.
    pub stored: Option<u64>,
    /// Threads and processes at one time.
    pub tasks: Option<u64>,
    /// Of the switch. The test ends itself at once when it is past them.
    pub hits: Option<u32>,
    pub runaway: Option<Runaway>,
    pub early_end: Option<EarlyEnd>,
}

/// Ends a quickcheck test as failed once a thread has panicked a few times, since it is only shrinking its input.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum EarlyEnd {
    Always,
    /// Looks at the stack first, in case a dependency catches the panic. That takes tens of milliseconds.
    UnlessCaughtElsewhere,
}

/// Ends a run that has gone on for some time, and is past either count.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Runaway {
    pub after: Duration,
    /// The same for a run that mostly sleeps. It may be polling until a deadline, and waiting for it costs no processor.
    pub after_sleeping: Duration,
    /// Of the switch.
    pub hits: Option<u32>,
    /// The hits of all slots.
    pub work: Option<u32>,
}

/// What a test did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub ending: Ending,
    pub duration: Duration,
    pub usage: Usage,
    /// Standard output and error together, without the middle if it is long.
    pub output: String,
    /// The slots that were reached, and how often.
    pub hits: Vec<(Slot, u32)>,
    /// With a switch on: the other slots that were reached.
    pub entered: Vec<Slot>,
    pub value: Value,
    pub footprint: Footprint,
    /// Whether it left files behind, which we have cleared away.
    pub has_littered: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub peak_memory: u64,
    /// Of the test, and the children that it waited for. Zero where the system does not say.
    pub processor_time: Duration,
    /// The most bytes that its files took up.
    pub peak_stored: u64,
    /// How many threads and processes it started, for a first unchanged run that was watched.
    pub tasks: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Killed,
    Limit(FailureKind),
    /// It was ended since nothing was left that could wake it.
    Deadlock,
    /// It was ended since all the running tests together were over the machine's budget, of this kind.
    OverBudget(FailureKind),
    NotStarted(String),
}

/// What stood in for the body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    NotAskedFor,
    /// There is none, or building it failed.
    Missing,
    Built {
        description: String,
        may_vary: bool,
        /// Whether it was put together from private fields, and so may be one that the program could never make.
        is_made_up: bool,
    },
}

/// The number of a switch and its counter. It stays the same from run to run, so that an edit to
/// one file does not change the instrumented text of the others.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Slot(pub u32);

/// How a test failed, from the most telling way to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Cause"))]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// An assertion failed, or an expected panic did not come.
    Assertion,
    /// Some other panic, such as an `unwrap`.
    Panic,
    /// The test returned an error, or a command exited with one.
    Error,
    /// The process died, or exited in the middle of the test.
    Crash,
    /// The function was called far more often than in the unchanged run.
    HitLimit,
    /// The test hung: it was deadlocked, or went on without end, or for longer than `timeout`.
    Timeout,
    /// The memory limit ended the test.
    MemoryLimit,
    /// It wrote far more to files than in the unchanged run.
    WriteLimit,
    /// It started far more threads or processes than in the unchanged run.
    TaskLimit,
}

impl FailureKind {
    pub fn is_limit(self) -> bool {
        self >= FailureKind::HitLimit
    }

    /// Whether the test failed without any of its code having looked at a result.
    pub fn is_crash_or_limit(self) -> bool {
        self == FailureKind::Crash || self.is_limit()
    }

    pub fn phrase(self) -> &'static str {
        match self {
            FailureKind::Assertion => "an assertion",
            FailureKind::Panic => "a panic",
            FailureKind::Error => "a returned error",
            FailureKind::Crash => "a crash",
            FailureKind::HitLimit => "the hit limit",
            FailureKind::Timeout => "the time limit",
            FailureKind::MemoryLimit => "the memory limit",
            FailureKind::WriteLimit => "the limit on written bytes",
            FailureKind::TaskLimit => "the limit on threads and processes",
        }
    }
}
