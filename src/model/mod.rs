//! The plain data that the stages hand to one another. Nothing here does I/O.

mod event;
mod explanation;
mod function;
mod keys;
mod outcome;
mod run;
mod rust_type;
mod scope;
mod test;

pub use event::*;
pub use explanation::*;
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

/// Long text by its start and its end.
pub fn elided(text: &str, longest: usize) -> String {
    let all: Vec<char> = text.chars().collect();
    if all.len() <= longest {
        return text.to_owned();
    }
    all[..longest * 3 / 4].iter().chain(&['…']).chain(&all[all.len() - longest / 4 + 1..]).collect()
}

/// The identifiers, keywords and numbers of some code.
pub fn words_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A diff that both `git apply` and `patch -p1` take.
pub fn unified_diff(file: &str, old: &str, new: &str) -> String {
    // `patch` ends a name at a space, unless a tab follows it.
    let [a, b] = ["a", "b"].map(|side| format!("{side}/{file}{}", if file.contains(' ') { "\t" } else { "" }));
    similar::TextDiff::from_lines(old, new).unified_diff().header(&a, &b).to_string()
}
