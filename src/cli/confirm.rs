//! `cargo discover confirm`: measures one function again, and fails while it is still a finding.

use anyhow::{Result, ensure};

use super::args::Confirm;
use super::output::print;
use super::progress::Progress;
use super::repeat;
use super::show::find;
use crate::events::Events;
use crate::failure::Failure;
use crate::results::saved::SavedRun;
use crate::results::{lookup, mended};
use crate::source::narrowing::Narrowing;

pub fn run(typed: &Confirm, progress: &Progress, events: Events) -> Result<()> {
    let saved = SavedRun::whole(&typed.repeated.cargo.location, Events(&|_| {})).ok();
    let (name, offset) = lookup::without_offset(&typed.function);
    let asked = find(name, saved.as_ref(), &typed.repeated.cargo, events)?;
    ensure!(
        offset.is_none() || !asked.out_of_date,
        "`{}` was edited after it was measured, so its lines may have moved\nhelp: give the line as FILE:LINE",
        asked.name
    );
    let mut request = repeat::request(&typed.repeated, saved.as_ref(), events)?;
    request.narrowing = Some(Narrowing::Function(asked.key.clone()));
    request.deep = typed.deep.then(Vec::new);
    let verdicts = repeat::measure(request, &typed.repeated, progress, events)?;
    let mut answer = mended::body(&verdicts, &asked);
    if typed.deep && answer.is_ok() {
        let line = match offset {
            Some(offset) => Some(asked.line + usize::from(offset)),
            None => lookup::place(name).map(|(_, line)| line),
        };
        answer = mended::changes(&verdicts, &asked, line);
    }
    match answer {
        Ok(text) => print(&format!("ok: {text}\n")),
        Err(text) => Err(Failure::Gate(text).into()),
    }
}
