//! How this machine confines tests, and where each one runs.

use serde::Serialize;

/// How tests are kept from the user's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub enum Way {
    /// They see the real paths, and what they write there is thrown away.
    View,
    /// They see the real paths, and may not change them.
    InPlace,
    /// They run in a copy of the workspace.
    #[default]
    Copy,
}

/// Where one test runs. That follows from what its unchanged run tried to write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Room {
    /// As the [`Way`] has it, beside other tests.
    #[default]
    Usual,
    /// Alone in the copy, which is put back after each run.
    Copy,
    /// The same, with a copy of the parts of the home folder that tests write to.
    CopyWithHome,
    /// As under `cargo test`. Only for one unchanged run of a test that may fail because of the sandbox.
    Outside,
}

impl Room {
    pub fn is_copy(self) -> bool {
        matches!(self, Room::Copy | Room::CopyWithHome)
    }
}
