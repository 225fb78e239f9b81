//! What we and a launcher say to each other, one line of JSON at a time.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::model::{Launch, Limits, Switch};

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
    pub output: Keep,
}

/// How much of a test's output to keep.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    Ends,
    /// For a list of tests, which is no use without its middle.
    All,
}
