//! The guard in a macro's template: finds out which expansion it is in, and so which slot is its own.

use super::board::give_up;
use super::probe::{Flag, enter};
use super::protocol::{NO_SLOT, digest, expansion_identity};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// One expansion of a template, as the compiler describes it.
pub struct Expansion {
    /// The functions that the macro may write: for each, `identity,first line,last line,slot,owner;`.
    pub table: &'static str,
    pub line: u32,
    pub file: &'static str,
    pub module: &'static str,
    pub label: &'static str,
    /// Unset where the macro is expanded outside our build, as in a doctest.
    pub boards: Option<&'static str>,
}

/// An expansion's slot, once it has been looked up.
pub struct FoundSlot(AtomicU32);

impl FoundSlot {
    pub const fn none_yet() -> FoundSlot {
        FoundSlot(AtomicU32::new(NO_SLOT))
    }
}

impl Expansion {
    /// As [`enter`]. `path` is the compiler's name for an item inside the function.
    #[cold]
    pub fn enter(&self, found: &FoundSlot, is_quiet: &Flag, path: &str) -> bool {
        let boards = self.boards.unwrap_or_default();
        match self.slot(found, path) {
            NO_SLOT => self.enter_all(is_quiet, boards),
            slot => enter(slot, is_quiet, boards),
        }
    }

    /// `NO_SLOT` if it could be any of several functions.
    pub fn slot(&self, found: &FoundSlot, path: &str) -> u32 {
        if found.0.load(Relaxed) == NO_SLOT {
            let is_owner = |(_, owner): &(u32, &str)| {
                path.split(|c: char| !c.is_alphanumeric() && c != '_')
                    .any(|word| word == *owner)
            };
            if let Some((slot, _)) =
                only(self.candidates()).or_else(|| only(self.candidates().filter(is_owner)))
            {
                found.0.store(slot, Relaxed);
            }
        }
        found.0.load(Relaxed)
    }

    /// It could be any of the candidates. So each counts as reached, and none gets a verdict.
    fn enter_all(&self, is_quiet: &Flag, boards: &str) -> bool {
        is_quiet.set();
        if self
            .candidates()
            .any(|(slot, _)| enter(slot, is_quiet, boards))
        {
            give_up();
        }
        false
    }

    /// The slot and the owner of each function that it could be.
    fn candidates(&self) -> impl Iterator<Item = (u32, &'static str)> {
        let module = self
            .module
            .split_once("::")
            .map_or("", |(_, within)| within);
        let identity = expansion_identity(digest(0, self.label), self.file, module);
        let line = self.line;
        self.table.split(';').filter_map(move |entry| {
            let mut fields = entry.split(',');
            let mut number = || fields.next()?.parse::<u32>().ok();
            let is_match = number()? == identity && (number()?..=number()?).contains(&line);
            is_match.then_some((number()?, fields.next()?))
        })
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
