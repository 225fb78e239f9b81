//! What is known of a ratio before every function has its verdict.

use serde::{Deserialize, Serialize};

use crate::words::percentage;

/// The ratio lies between checked / covered and (checked + undecided) / covered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RatioRange {
    pub checked: usize,
    pub undecided: usize,
    /// Checked, unchecked and undecided functions.
    pub covered: usize,
}

impl RatioRange {
    /// Counts one covered function. `is_checked` is `None` while it is undecided.
    pub fn add(&mut self, is_checked: Option<bool>) {
        self.covered += 1;
        self.checked += usize::from(is_checked == Some(true));
        self.undecided += usize::from(is_checked.is_none());
    }
}

impl std::fmt::Display for RatioRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&percentage(self.checked, self.covered))?;
        if self.undecided > 0 {
            write!(
                f,
                " to {}",
                percentage(self.checked + self.undecided, self.covered)
            )?;
        }
        Ok(())
    }
}
