//! The gates that were typed.

use crate::source::config::Thresholds;

#[derive(Debug, Default)]
pub struct GateOptions {
    pub fail_under: Vec<Thresholds>,
    pub deep_fail_under: Vec<Thresholds>,
    /// With the test types whose own findings count too.
    pub deny_new: Option<Vec<String>>,
    pub allows_uncovered: bool,
    /// For `check`: no more is tried than the gates need.
    pub is_check: bool,
    /// With `--rebuild`, whose functions do not count as unfinished while they wait for it.
    pub needs_rebuilds: bool,
    /// For a command that is no gate, so that the configured ones do not apply.
    pub is_off: bool,
}
