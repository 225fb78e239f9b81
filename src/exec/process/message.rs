//! What we and a launcher say to each other, one line of JSON at a time.

use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::budget::Share;
use crate::exec::{AllowedServices, Launch, Limits, Run, Switch};

/// The first line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub boards: Utf8PathBuf,
    pub slots: usize,
    /// The worker's own temporary folder.
    pub temporary: Utf8PathBuf,
    pub sandbox: Sandbox,
    pub share: Share,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sandbox {
    /// Whether `areas` bind the tests.
    pub is_confined: bool,
    /// Whether the kernel is to tell us of their system calls.
    pub is_watched: bool,
    /// Real paths. The longest that holds a path decides, and what none holds is closed.
    pub areas: Vec<(Utf8PathBuf, Access)>,
    pub view: Option<View>,
    /// Whether its tests get a network with nothing on it, in which they can reach only their own servers.
    pub has_own_network: bool,
    pub services: AllowedServices,
}

/// What a test may write in a folder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Anything. The folder is ours, and no other test is using it.
    Own,
    /// Anything, into the view.
    Viewed,
    /// Anything, for real, since the user has said so.
    Opened,
    /// New entries, which it may then change and remove. We remove what is left of them.
    NewEntries,
    Closed,
}

impl Sandbox {
    /// The folders where a test may write anything, even where it is not watched.
    #[cfg_attr(all(target_os = "linux", not(test)), allow(dead_code))]
    pub fn open_folders(&self) -> impl Iterator<Item = &Utf8Path> {
        self.areas
            .iter()
            .filter(|(_, access)| matches!(access, Access::Own | Access::Opened))
            .map(|(folder, _)| &**folder)
    }

    /// The area that decides for a real path.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub fn area(&self, path: &Path) -> (&Utf8Path, Access) {
        let holding = self
            .areas
            .iter()
            .filter(|(folder, _)| path.starts_with(folder));
        let longest = holding.max_by_key(|(folder, _)| folder.as_str().len());
        longest.map_or(("/".into(), Access::Closed), |(folder, access)| {
            (folder, *access)
        })
    }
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
    /// Whether to remove the entries that it has made in shared folders. If not, the next test finds them.
    pub clears_up: bool,
    /// Whether it is this test's turn to use the outside services.
    pub has_services: bool,
}

/// Which outside services a run may reach.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ServiceAccess {
    /// A first run is of the real code, and may reach all that it does under `cargo test`.
    FirstRun,
    AllowedServices,
    NoServices,
}

impl Order {
    pub fn access(&self) -> ServiceAccess {
        match (&self.switch, self.has_services) {
            (None, _) => ServiceAccess::FirstRun,
            (Some(_), true) => ServiceAccess::AllowedServices,
            (Some(_), false) => ServiceAccess::NoServices,
        }
    }
}

impl ServiceAccess {
    /// The servers that are open, given those that the user has allowed.
    #[cfg(not(target_os = "macos"))]
    pub fn open(self, allowed: &AllowedServices) -> AllowedServices {
        match self {
            ServiceAccess::AllowedServices => allowed.clone(),
            ServiceAccess::FirstRun | ServiceAccess::NoServices => AllowedServices {
                all: self == ServiceAccess::FirstRun,
                ..AllowedServices::default()
            },
        }
    }
}

/// How much of a test's output to keep.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    Ends,
    /// For a list of tests, which is no use without its middle.
    All,
    /// All of it, and what the test leaves in the files that it writes.
    WithFiles,
}

/// What a launcher says of an order.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The test uses no processor just now, so another may start. Said at most once.
    Asleep,
    Ended(Box<Run>),
}
