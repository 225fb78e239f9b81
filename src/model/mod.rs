//! The plain data that the stages hand to one another. Nothing here does I/O.

mod event;
mod function;
mod keys;
mod outcome;
mod run;
mod rust_type;
mod scope;
mod test;

pub use event::*;
pub use function::*;
pub use keys::*;
pub use outcome::*;
pub use run::*;
pub use rust_type::*;
pub use scope::*;
pub use test::*;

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

/// "a, b and 3 more", unless there are none.
pub fn some_of(names: impl Iterator<Item = String>) -> Option<String> {
    const MOST_NAMES: usize = 10;
    let names: Vec<String> = names.collect();
    let more = names.len().checked_sub(MOST_NAMES).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    (!names.is_empty()).then(|| names[..names.len().min(MOST_NAMES)].join(", ") + &more.unwrap_or_default())
}
