//! Words that several formats share.

use crate::exec::TestStatus;
use crate::results::verdicts::{JudgedFunction, Verdicts};

/// What to call the tests that give no evidence.
pub const LEFT_OUT: [(TestStatus, &str); 5] = [
    (TestStatus::Flaky, "flaky tests, left out:"),
    (
        TestStatus::NeedsEarlierTest,
        "tests that pass only after another test, left out:",
    ),
    (
        TestStatus::Sandbox,
        "tests that write outside the sandbox, left out:",
    ),
    (
        TestStatus::Disturbed,
        "tests that fail only in our build, left out:",
    ),
    (TestStatus::Failing, "failing tests, left out:"),
];

/// A subcommand for one function, quoted for a shell.
pub fn command(verb: &str, verdicts: &Verdicts, function: &JudgedFunction) -> String {
    let is_unique = verdicts
        .functions
        .iter()
        .filter(|other| other.name == function.name)
        .count()
        == 1;
    let name = if is_unique && is_plain(&function.name) {
        function.name.clone()
    } else {
        function.place().to_string()
    };
    let quoted = if is_plain(&name) {
        name
    } else {
        shlex::try_quote(&name).unwrap_or_default().into_owned()
    };
    format!("cargo discover {verb} {quoted}")
}

/// Whether a shell takes the text as one word that is not a flag.
fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "_:/.-".contains(c))
        && !text.starts_with('-')
}
