//! How this machine confines tests, and where each one runs.

/// How this machine keeps tests from the user's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Way {
    /// Namespaces and Landlock.
    View,
    /// Landlock alone.
    InPlace,
    /// No sandbox.
    #[default]
    Copy,
}

/// Where one test runs, and what it may write to besides a temporary folder of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Room {
    /// The real paths, with whatever it writes thrown away.
    View,
    /// In place, read-only.
    #[default]
    ReadOnly,
    /// In the copy, beside other tests. Only without a sandbox, and only for a test that leaves nothing there.
    SharedCopy,
    /// In place, with our own `OUT_DIR` and `CARGO_TARGET_TMPDIR`.
    BuildFolders,
    /// The same, but in the copy.
    Copy,
    /// As `BuildFolders`, with the temporary folders that other programs use too.
    SharedTemp,
    CopyAndSharedTemp,
}

impl Room {
    pub fn is_copy(self) -> bool {
        matches!(
            self,
            Room::SharedCopy | Room::Copy | Room::CopyAndSharedTemp
        )
    }

    pub fn has_shared_temp(self) -> bool {
        matches!(self, Room::SharedTemp | Room::CopyAndSharedTemp)
    }

    /// Whether tests write to the same files there, so that they must take turns, and we must clear up after each.
    pub fn needs_turns(self) -> bool {
        self >= Room::BuildFolders
    }
}

impl Way {
    /// Where a test runs unless it proves to need more.
    pub fn first_room(self) -> Room {
        match self {
            Way::View => Room::View,
            Way::InPlace => Room::ReadOnly,
            Way::Copy => Room::SharedCopy,
        }
    }

    pub fn has_sandbox(self) -> bool {
        self != Way::Copy
    }
}
