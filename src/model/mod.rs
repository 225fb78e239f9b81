//! The plain data that the stages hand to one another. Nothing here does I/O.

mod event;
mod function;
mod outcome;
mod test;

pub use event::{Event, Events};
pub use function::{SkipReason, Slot};
pub use outcome::{Cause, Notice, Outcome, Place};
pub use test::{ALL, DOC, INTEGRATION, Judge, Launch, Permit, Test, TestId, UNIT};

/// A hash that is the same on every machine and in every release.
pub fn stable_hash(bytes: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes.as_ref())
}

/// "1 test", "2 tests".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The known word that is closest to a mistyped one.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |word: &&str| strsim::jaro_winkler(typed, word);
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
