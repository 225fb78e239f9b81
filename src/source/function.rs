//! What the stages share about a function.

use serde::{Deserialize, Serialize};

/// Why a function has no verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// An empty body, a constant, a plain getter or setter, or a constructor that only stores.
    Trivial,
    /// `Debug::fmt`.
    DebugOutput,
    /// It returns `!`.
    NeverReturns,
    /// A comment, an attribute or the configuration leaves it out.
    Excluded,
    /// No value of its return type can be built.
    NoValue,
    /// The compiler evaluates it, so it cannot hold a switch.
    ConstFn,
    /// The compiler rejected its replacement.
    DoesNotCompile,
    /// A flaky test reaches it, and no other notices.
    FlakyTests,
    /// The sandbox refused a write, so the tests give no evidence.
    Sandbox,
    /// A test that reaches it also reaches a server which it did not start, and `allow-services` does not name that.
    OutsideService,
    /// A test that reaches it becomes much slower with the replacement, and might still pass.
    TooSlow,
    /// A test that reaches it could not be heard: it does not run alone, or did not come to the function again.
    UnheardTests,
}

impl SkipReason {
    pub fn name(self) -> &'static str {
        match self {
            SkipReason::Trivial => "trivial",
            SkipReason::DebugOutput => "debug-output",
            SkipReason::NeverReturns => "never-returns",
            SkipReason::Excluded => "excluded",
            SkipReason::NoValue => "no-value",
            SkipReason::ConstFn => "const-fn",
            SkipReason::DoesNotCompile => "does-not-compile",
            SkipReason::FlakyTests => "flaky-tests",
            SkipReason::Sandbox => "sandbox",
            SkipReason::OutsideService => "outside-service",
            SkipReason::TooSlow => "too-slow",
            SkipReason::UnheardTests => "unheard-tests",
        }
    }

    pub fn phrase(self) -> &'static str {
        match self {
            SkipReason::Trivial => "too plain to need a test",
            SkipReason::DebugOutput => "only output for debugging",
            SkipReason::NeverReturns => "it never returns",
            SkipReason::Excluded => "you left it out",
            SkipReason::NoValue => "we can build no value for its type",
            SkipReason::ConstFn => "the compiler evaluates it",
            SkipReason::DoesNotCompile => "its replacement does not compile",
            SkipReason::FlakyTests => "a test that reaches it is flaky",
            SkipReason::Sandbox => "the sandbox stops a test that reaches it",
            SkipReason::OutsideService => "a test that reaches it uses an outside service",
            SkipReason::TooSlow => "a test becomes too slow to wait for",
            SkipReason::UnheardTests => "a test that reaches it gives no evidence",
        }
    }

    /// Whether it is about the tests that reach the function, and not about the function.
    pub fn is_lack_of_evidence(self) -> bool {
        matches!(
            self,
            SkipReason::FlakyTests
                | SkipReason::Sandbox
                | SkipReason::OutsideService
                | SkipReason::TooSlow
                | SkipReason::UnheardTests
        )
    }

    /// Whether we would have measured the function if we could.
    pub fn is_shortfall(self) -> bool {
        use SkipReason::{DebugOutput, Excluded, NeverReturns, Trivial};
        !matches!(self, Trivial | DebugOutput | NeverReturns | Excluded)
    }
}

/// A range of a file in `sources`, in UTF-8 bytes, without its end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Bytes {
    pub start: usize,
    pub end: usize,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ReturnKind {
    /// `()`.
    Unit,
    /// A number, `bool` or `char`.
    Primitive,
    #[default]
    Other,
}

/// A kind of function that seldom deserves a test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Minor {
    Hash,
    SizeHint,
    /// It reserves or gives back room.
    Capacity,
    Logging,
    /// A `Drop` that frees memory.
    Freeing,
}

impl Minor {
    pub fn phrase(self) -> &'static str {
        match self {
            Minor::Hash => "a hash",
            Minor::SizeHint => "a size hint",
            Minor::Capacity => "a capacity hint",
            Minor::Logging => "logging",
            Minor::Freeing => "frees memory",
        }
    }
}

/// A line of a source file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Place {
    /// Relative to the workspace root, with `/`, if the file is in the workspace.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[cfg(test)]
#[test]
fn only_a_reason_about_the_tests_is_a_lack_of_evidence() {
    assert!(
        SkipReason::TooSlow.is_lack_of_evidence() && !SkipReason::NoValue.is_lack_of_evidence()
    );
}
