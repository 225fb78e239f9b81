//! The ways of ending that have an exit code of their own. Any other error is exit code 1.

#[derive(Debug)]
pub enum Failure {
    Gate(String),
    /// The unchanged project does not build, or has failing tests.
    Broken(String),
    NothingMeasured(String),
    Interrupted,
    /// An interrupt of a command that keeps nothing to go on from.
    Abandoned,
}

impl Failure {
    pub fn exit_code(&self) -> u8 {
        match self {
            Failure::Gate(_) => 2,
            Failure::Broken(_) => 3,
            Failure::NothingMeasured(_) => 4,
            Failure::Interrupted | Failure::Abandoned => 130,
        }
    }

    pub fn is_interrupt(error: &anyhow::Error) -> bool {
        matches!(error.downcast_ref(), Some(Failure::Interrupted))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Failure::Gate(text) | Failure::Broken(text) | Failure::NothingMeasured(text) => {
                f.write_str(text)
            }
            Failure::Interrupted => {
                f.write_str("interrupted; run again with `--resume` to go on from here")
            }
            Failure::Abandoned => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for Failure {}
