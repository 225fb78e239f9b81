//! What we and a launcher say to each other, one line of JSON at a time.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::exec::{Launch, Limits, Switch};

/// The first line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub boards: Utf8PathBuf,
    pub slots: usize,
    pub sandbox: Option<Sandbox>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sandbox {
    /// Where its writes are real.
    pub writable: Vec<Utf8PathBuf>,
    pub view: Option<View>,
    /// Whether a test may listen on a TCP port of its own choice.
    pub allows_fixed_ports: bool,
}

/// Folders that look as they are, but whose changes only this launcher's tests see.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct View {
    /// Real paths, none inside another.
    pub folders: Vec<Utf8PathBuf>,
    /// Symbolic links to show in them, each with its destination.
    pub links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// An empty folder to mount the changes on.
    pub mount_point: Utf8PathBuf,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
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
