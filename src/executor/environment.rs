//! What we change in the environment that cargo gives a test.

use camino::Utf8Path;

use crate::mirror::{Copy, mirrored};
use crate::model::Launch;

/// Snapshot libraries must not rewrite files or forgive a mismatch, and property libraries must
/// not shrink a failure for minutes.
const SET: [(&str, &str); 3] = [("INSTA_UPDATE", "no"), ("INSTA_FORCE_PASS", "0"), ("PROPTEST_MAX_SHRINK_ITERS", "0")];
const REMOVED: [&str; 7] = [
    "INSTA_FORCE_UPDATE",
    "INSTA_FORCE_UPDATE_SNAPSHOTS",
    "INSTA_SNAPSHOT_REFERENCES_FILE",
    "UPDATE_EXPECT",
    "SNAPSHOTS",
    "TRYCMD",
    "TRYBUILD",
];
/// A fixed seed makes verdicts repeat. proptest's saved cases stay on, since they are tests too.
const DEFAULTS: [(&str, &str); 1] = [("PROPTEST_RNG_SEED", "1")];

pub struct Environment {
    defaults: Vec<(String, String)>,
}

impl Environment {
    pub fn new(root: &Utf8Path, copy: &Copy) -> Environment {
        let root = mirrored(&copy.base, root);
        let is_unset = |(name, _): &(String, String)| std::env::var_os(name).is_none();
        // insta would start cargo in every process to find the root.
        let defaults = DEFAULTS.into_iter().chain([("INSTA_WORKSPACE_ROOT", root.as_str())]);
        let mut defaults: Vec<_> =
            defaults.map(|(name, value)| (name.to_owned(), value.to_owned())).filter(is_unset).collect();
        // A backtrace costs fifty times what a small test does. Cargo's `[env]` can still ask for it.
        defaults.push(("RUST_BACKTRACE".to_owned(), "0".to_owned()));
        // A cargo that a test starts must not build into the user's folder.
        if std::env::var_os("CARGO_TARGET_DIR").is_some() {
            defaults.push(("CARGO_TARGET_DIR".to_owned(), root.join("target").into_string()));
        }
        Environment { defaults }
    }

    pub fn apply(&self, launch: &mut Launch, temporary: &Utf8Path) {
        launch.env.extend(SET.map(|(name, value)| (name.to_owned(), Some(value.to_owned()))));
        launch.env.extend(REMOVED.map(|name| (name.to_owned(), None)));
        let names: &[&str] = if cfg!(windows) { &["TMP", "TEMP"] } else { &["TMPDIR"] };
        let temporary = names.iter().map(|name| ((*name).to_owned(), temporary.to_string()));
        for (name, value) in self.defaults.iter().cloned().chain(temporary) {
            launch.env.entry(name).or_insert(Some(value));
        }
    }
}
