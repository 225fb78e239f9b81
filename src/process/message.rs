//! What we and a launcher say to each other, one line of JSON at a time.

use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::model::{Cause, Launch, Slot};

/// The first line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub boards: Utf8PathBuf,
    pub slots: usize,
    pub sandbox: Option<Sandbox>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sandbox {
    pub writable: Vec<Utf8PathBuf>,
    /// Whether a test may listen on a TCP port of its own choice.
    pub allows_fixed_ports: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub launch: Launch,
    /// Without one, the code is unchanged and every hit is counted.
    pub switch: Option<Switch>,
    pub limits: Limits,
    /// For a list of tests, which is no use without its middle.
    pub keeps_all_output: bool,
}

/// One replacement of one site.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Switch {
    pub slot: Slot,
    /// 0 or 1.
    pub choice: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    /// Resident bytes, of the test and all that it started.
    pub memory: Option<u64>,
    /// Ends a run that has both this many hits and this much time behind it.
    pub hits: Option<(u32, Duration)>,
    /// Whether the hits alone end it, at once.
    pub is_hasty: bool,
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
    pub value: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub peak_memory: u64,
    /// Of the test's own process. Zero where the system does not say.
    pub processor_time: Duration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Killed,
    Limit(Cause),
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
    },
}
