//! `cargo discover accept`.

use anyhow::Result;

use super::args::Accept;
use super::{output, page};
use crate::events::Events;
use crate::results::gate::accept;

pub fn run(typed: &Accept, events: Events) -> Result<()> {
    let reason = typed.reason.as_deref().unwrap_or_default();
    output::print(&accept(&typed.location, reason, events)?)?;
    // `accept` has read the same run, and given its warnings.
    let last = page::last_run(&typed.location, Events(&|_| {}))?;
    page::follow(&last, &typed.location, events)
}
