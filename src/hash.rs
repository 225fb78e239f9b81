//! The one way to ask "has this changed?": hashes that are the same on every machine.

use std::hash::{BuildHasher, RandomState};

use serde::Serialize;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// Hashes bytes. The result is the same in every release, so it may go into ids and stored files.
pub fn stable_hash(bytes: impl AsRef<[u8]>) -> u64 {
    xxh3_64(bytes.as_ref())
}

/// Hashes a value by its JSON form. Maps and sets in it must be ordered ones.
pub fn hash_of(value: &impl Serialize) -> u64 {
    let mut hasher = Xxh3::new();
    if serde_json::to_writer(&mut hasher, value).is_err() {
        // A value without a JSON form cannot be compared, so it always counts as changed.
        return RandomState::new().hash_one(());
    }
    hasher.digest()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_differ_where_their_joined_texts_would_not() {
        assert_eq!(hash_of(&("ab", "c")), hash_of(&["ab", "c"]));
        assert_ne!(hash_of(&("ab", "c")), hash_of(&("a", "bc")));
    }

    #[test]
    fn a_value_without_a_json_form_never_looks_unchanged() {
        let map = std::collections::BTreeMap::from([((1, 2), 3)]);
        assert_ne!(hash_of(&map), hash_of(&map));
    }
}
