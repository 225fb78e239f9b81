//! What stands in for the sandbox on a system that has none.

use anyhow::Result;

use crate::exec::process::Sandbox;

pub fn can_deny_ports() -> bool {
    false
}

pub fn has_sandbox() -> bool {
    false
}

/// There is no private view here.
pub enum Entered {}

impl Entered {
    pub fn has_changed(&self) -> bool {
        match *self {}
    }

    pub fn bytes(&self) -> u64 {
        match *self {}
    }
}

pub fn confine(_: &Sandbox) -> Result<Option<Entered>> {
    anyhow::bail!("this system has no sandbox")
}
