//! Which functions and tests a run took. The JSON report holds these as they are, so each field is a promise.

use serde::{Deserialize, Serialize};

use crate::source::Shard;

/// Stands among the function filters of `cargo discover check`, which reports only what fails a gate.
pub const CHECK: &str = "check";

/// What the run looked at.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Scope {
    pub packages: Vec<String>,
    /// Their source files, without test code.
    pub files: Vec<String>,
    /// The flags that chose among the functions, other than `--shard`.
    pub function_filters: Vec<String>,
    /// The flags that chose among the tests.
    pub test_filters: Vec<String>,
    /// Whether nextest left out tests that plain `cargo test` would start, as a profile's `default-filter` does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nextest_left_out_tests: bool,
    /// The files of the build that could not be parsed, and so were not measured. Each fails every gate.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unparsed_files: Vec<String>,
    /// The cargo flags that chose targets, features and profile.
    pub build_flags: Vec<String>,
    /// The words that a later command needs to build and run the same tests. Arguments for the tests come last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub run_flags: Vec<String>,
    pub shard: Option<Shard>,
    /// Whether every test that reaches a function was run against each replacement.
    pub matrix: bool,
    /// Whether `--deep` made its changes only on the lines that a diff has changed. One that no test runs then counts
    /// against the score.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changed_lines: bool,
    /// The workspace's folder within its repository, with a closing `/`; empty at the top.
    pub repository_prefix: String,
    /// The same for runs of the same sources with the same flags, such as the shards of one run.
    pub fingerprint: String,
}

impl Scope {
    /// Whether a diff, a shard or an earlier run chose the functions, so that there may rightly be none.
    pub fn is_a_share(&self) -> bool {
        let is_narrowing = |flag: &String| {
            flag.starts_with("--since ") || ["--in-diff", "--only-unchecked"].contains(&&**flag)
        };
        self.shard.is_some() || self.function_filters.iter().any(is_narrowing)
    }

    /// The flags that left out functions or tests.
    pub fn narrowing_flags(&self) -> Vec<String> {
        let shard = self
            .shard
            .map(|shard| format!("--shard {}/{}", shard.index, shard.count));
        self.function_filters
            .iter()
            .chain(&self.test_filters)
            .cloned()
            .chain(shard)
            .collect()
    }
}

/// When a run was made, and of what.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Stamp {
    /// In UTC, as RFC 3339 has it.
    pub date: String,
    /// Git's `HEAD`. The files may have differed from it.
    pub commit: Option<String>,
}
