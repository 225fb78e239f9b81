//! Why a finding is one, and what it can do to real work. The JSON report holds these as they are.

use serde::{Deserialize, Serialize};

use crate::source::Place;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explanation {
    /// The name of its cause.
    #[cfg_attr(test, schemars(with = "crate::explain::Cause"))]
    pub cause: String,
    /// The type of the tests that were watched.
    pub test_type: String,
    /// The cause in plain words, with the values that show it. Code stands between backticks.
    pub text: String,
    /// What to do by hand.
    pub advice: String,
    /// The line of the test that makes the call.
    pub place: Option<Place>,
    pub patch: Option<Patch>,
}

/// Lines to add to a test. They compile, pass on the real code and fail with a replacement. They record today's
/// behaviour, which a person must judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Patch {
    pub file: String,
    /// The line that they come before, counted from 1, and its first byte.
    pub line: usize,
    pub byte: usize,
    pub added: String,
    /// The same as a unified diff, from the workspace root.
    pub diff: String,
}

/// What generated inputs make of a small change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Battery {
    pub result: BatteryResult,
    /// The input and both results, or why there are none.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum BatteryResult {
    Distinguished,
    /// On none of 300 inputs. The change is probably equivalent, but that is no proof.
    NoDifference,
    NotTried,
}

/// What the user's own command does with a replacement or a small change.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Damage {
    pub effect: Effect,
    /// The share of its output's lines that differ, from 0 to 1.
    pub share: f64,
    /// Whether the command runs that code at all.
    pub is_reached: bool,
}

/// From the gravest to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// It succeeds, with other output.
    Differs,
    Fails,
    None,
}

impl Damage {
    pub fn phrase(&self) -> String {
        match self.effect {
            Effect::Differs => format!(
                "{:.0}% of the command's output differs",
                (100.0 * self.share).ceil()
            ),
            Effect::Fails => "the command fails".to_owned(),
            Effect::None if self.is_reached => "the command's output stays".to_owned(),
            Effect::None => "the command does not run it".to_owned(),
        }
    }
}

/// The text of a file with its patches in. `None` if one does not fit it.
pub fn patched(text: &str, patches: &[&Patch]) -> Option<String> {
    let mut additions: Vec<(usize, String)> = patches
        .iter()
        .map(|it| (it.byte, it.added.clone()))
        .collect();
    additions.sort();
    additions.dedup();
    if !text.contains("mod tests") {
        join_modules(&mut additions);
    }

    let mut text = text.to_owned();
    for (byte, added) in additions.iter().rev() {
        text.is_char_boundary(*byte)
            .then(|| text.insert_str(*byte, added))?;
    }
    Some(text)
}

/// Makes one `mod tests` of the modules that the patches add at the file's end.
fn join_modules(additions: &mut Vec<(usize, String)>) {
    const IMPORT: &str = "use super::*;";
    let is_module =
        |added: &str| added.trim_start().starts_with("#[cfg(test)]") && added.contains(IMPORT);
    additions.dedup_by(|(_, later), (_, first)| {
        let tests = later
            .split_once(IMPORT)
            .and_then(|(_, rest)| rest.split_once('\n'));
        let joint = first
            .rfind('}')
            .zip(tests)
            .filter(|_| is_module(first) && is_module(later));
        joint
            .map(|(end, (_, tests))| first.replace_range(end.., tests))
            .is_some()
    });
    for (_, added) in additions.iter_mut().filter(|(_, added)| is_module(added)) {
        if let Some((start, end)) = added.find("mod ").zip(added.find(" {")) {
            added.replace_range(start..end, "mod tests");
        }
    }
}

#[cfg(test)]
#[test]
fn new_tests_of_one_file_share_a_module() {
    let module = |name: &str, tests: &str| {
        format!("\n#[cfg(test)]\nmod {name} {{\n    use super::*;\n{tests}}}\n")
    };
    let patch = |byte, added: String| Patch {
        file: String::new(),
        line: 1,
        byte,
        added,
        diff: String::new(),
    };
    let (b, a, line) = (
        patch(2, module("b_tests", "\n    fn b() {}\n")),
        patch(2, module("a_tests", "\n    fn a() {}\n")),
        patch(0, "x\n".into()),
    );
    assert_eq!(
        patched("f\n", &[&b, &a, &line, &a]),
        Some(format!(
            "x\nf\n{}",
            module("tests", "\n    fn a() {}\n\n    fn b() {}\n")
        ))
    );
    assert_eq!(patched("", &[&a]), None);
}
