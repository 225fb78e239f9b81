//! What we change in the environment that cargo gives a test.

use camino::Utf8Path;

use crate::exec::Launch;
use crate::exec::mirror::Copy;
use crate::source::workspace::Workspace;

/// Snapshot libraries must not rewrite files or forgive a mismatch, and property libraries must
/// not shrink a failure for minutes.
const SET: [(&str, &str); 3] = [
    ("INSTA_UPDATE", "no"),
    ("INSTA_FORCE_PASS", "0"),
    ("PROPTEST_MAX_SHRINK_ITERS", "0"),
];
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
    in_place: Vec<(String, String)>,
    in_copy: Vec<(String, String)>,
}

impl Environment {
    pub fn new(workspace: &Workspace, copy: &Copy) -> Environment {
        let defaults = |root: &Utf8Path| {
            // insta would start cargo in every process to find the root.
            let defaults = DEFAULTS
                .into_iter()
                .chain([("INSTA_WORKSPACE_ROOT", root.as_str())]);
            let unset = defaults.filter(|(name, _)| std::env::var_os(name).is_none());
            // A backtrace costs fifty times what a small test does. Cargo's `[env]` can still ask for it.
            unset
                .chain([("RUST_BACKTRACE", "0")])
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect::<Vec<_>>()
        };
        let root = copy.folders().swap_remove(0);
        let mut in_copy = defaults(&root);
        // A cargo that a test starts in the copy must not build into the user's folders.
        let target = root.join("target");
        if workspace.target_dir != workspace.root.join("target")
            || std::env::var_os("CARGO_TARGET_DIR").is_some()
        {
            in_copy.push(("CARGO_TARGET_DIR".to_owned(), target.to_string()));
        }
        if workspace.build_dir != workspace.target_dir {
            in_copy.push(("CARGO_BUILD_BUILD_DIR".to_owned(), target.to_string()));
        }
        Environment {
            in_place: defaults(&workspace.root),
            in_copy,
        }
    }

    pub fn apply(&self, launch: &mut Launch, is_in_copy: bool, temporary: &Utf8Path) {
        launch
            .env
            .extend(SET.map(|(name, value)| (name.to_owned(), Some(value.to_owned()))));
        launch
            .env
            .extend(REMOVED.map(|name| (name.to_owned(), None)));
        let names: &[&str] = if cfg!(windows) {
            &["TMP", "TEMP"]
        } else {
            &["TMPDIR"]
        };
        let temporary = names
            .iter()
            .map(|name| ((*name).to_owned(), temporary.to_string()));
        for (name, value) in if is_in_copy {
            &self.in_copy
        } else {
            &self.in_place
        }
        .iter()
        .cloned()
        .chain(temporary)
        {
            launch.env.entry(name).or_insert(Some(value));
        }
    }
}
