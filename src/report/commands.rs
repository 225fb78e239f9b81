//! The commands that reports suggest. Each works as it is printed, in the folder where the report was asked for.

use camino::Utf8PathBuf;

use crate::results::verdicts::{JudgedFunction, Verdicts};
use crate::source::ALL;
use crate::words::{for_shell, is_one_word};

/// Which run a report is of.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Reported {
    #[default]
    Last,
    Whole,
    File(Utf8PathBuf),
}

/// How the user came to a report. What the run itself needs is in its verdicts.
#[derive(Debug, Clone, Default)]
pub struct Commands {
    /// The flags that find the workspace and its runs, each after a space.
    pub locating_flags: String,
    pub reported: Reported,
    /// The way to the workspace's root, unless that is the current folder. Patches are applied there.
    pub root: Option<Utf8PathBuf>,
}

impl Commands {
    pub fn report(&self, flag: &str) -> String {
        let run = match &self.reported {
            Reported::Last => String::new(),
            Reported::Whole => " --whole".to_owned(),
            Reported::File(path) => format!(" {}", for_shell(path.as_str())),
        };
        format!("cargo discover report{run} {flag}{}", self.locating_flags)
    }

    pub fn show(&self, verdicts: &Verdicts, function: &JudgedFunction) -> String {
        let name = for_shell(&name_of(verdicts, function));
        format!("cargo discover show {name}{}", self.locating_flags)
    }

    /// Really replaces the function's body.
    pub fn apply_replacement(&self, verdicts: &Verdicts, function: &JudgedFunction) -> String {
        self.applied(self.show(verdicts, function) + " --diff")
    }

    pub fn explain(&self, verdicts: &Verdicts, function: &JudgedFunction) -> String {
        let name = name_of(verdicts, function);
        self.running(&["explain", &name], &verdicts.scope.run_flags)
    }

    /// Applies the patch for one function, or else all patches.
    pub fn apply_patches(&self, verdicts: &Verdicts, function: Option<&JudgedFunction>) -> String {
        let is_of_survivor = |it: &JudgedFunction| {
            it.changes
                .iter()
                .any(|change| change.explanation.is_some() && change.line == it.line)
        };
        let name = function.map(|it| {
            if is_of_survivor(it) {
                it.place().to_string()
            } else {
                name_of(verdicts, it)
            }
        });
        let mut words = vec!["explain"];
        words.extend(name.as_deref());
        words.push("--diff");
        self.applied(self.running(&words, &verdicts.scope.run_flags))
    }

    /// Names the function by its key, which still holds after a new test has moved its line.
    pub fn confirm(
        &self,
        verdicts: &Verdicts,
        function: &JudgedFunction,
        test_type: &str,
    ) -> String {
        let mut flags = verdicts.scope.run_flags.clone();
        if test_type != ALL {
            flags.retain(|flag| !flag.starts_with("--type="));
            flags.insert(0, format!("--type={test_type}"));
        }
        self.running(&["confirm", &function.key], &flags)
    }

    pub fn confirm_changes(
        &self,
        verdicts: &Verdicts,
        function: &JudgedFunction,
        line: usize,
    ) -> String {
        // A new test can move the line, but not within its function.
        let place = format!("{}+{}", function.key, line.saturating_sub(function.line));
        self.running(&["confirm", &place, "--deep"], &verdicts.scope.run_flags)
    }

    /// The same run, with small changes.
    pub fn deep(&self, verdicts: &Verdicts, more: &[&str]) -> String {
        let mut words = [&["--deep"], more].concat();
        for filter in &verdicts.scope.function_filters {
            if let Some((flag @ ("--file" | "--function" | "--since"), value)) =
                filter.split_once(' ')
            {
                words.extend([flag, value]);
            }
        }
        self.running(&words, &verdicts.scope.run_flags)
    }

    /// The run's flags come last, since they may end with arguments for the tests.
    fn running(&self, words: &[&str], run_flags: &[String]) -> String {
        let words = spaced(words.iter().copied());
        let flags = spaced(run_flags.iter().map(String::as_str));
        format!("cargo discover{words}{}{flags}", self.locating_flags)
    }

    fn applied(&self, command: String) -> String {
        match &self.root {
            Some(root) => format!("{command} | git -C {} apply", for_shell(root.as_str())),
            None => format!("{command} | git apply"),
        }
    }
}

/// Its name, if that is sure to mean it alone, and else its place. A part of a run may lack a namesake.
fn name_of(verdicts: &Verdicts, function: &JudgedFunction) -> String {
    let namesakes = verdicts
        .functions
        .iter()
        .filter(|it| it.name == function.name);
    let is_alone = namesakes.count() == 1 && verdicts.scope.function_filters.is_empty();
    if is_alone && is_one_word(&function.name) {
        return function.name.clone();
    }
    // One macro call can write several functions on a line.
    let neighbours = verdicts
        .functions
        .iter()
        .filter(|it| it.place() == function.place());
    if neighbours.count() == 1 && function.written_by.is_none() {
        function.place().to_string()
    } else {
        function.key.to_string()
    }
}

fn spaced<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!(" {}", for_shell(word))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::json::tests::sample;

    #[test]
    fn a_command_repeats_what_the_run_needed_with_the_tests_arguments_last() {
        let mut verdicts = sample();
        verdicts.scope.run_flags = ["--type=unit", "--features=a b", "--", "--skip", "slow"]
            .map(String::from)
            .into();
        verdicts.scope.function_filters = vec!["--file src/*.rs".into(), "--in-diff".into()];
        let commands = Commands {
            locating_flags: " --target-dir out".into(),
            reported: Reported::File("a b.json".into()),
            root: Some("../my shop".into()),
        };
        let record = verdicts
            .functions
            .iter()
            .find(|it| it.name == "Cart::record");
        let rest = "'--features=a b' -- --skip slow";
        assert_eq!(
            [
                commands.apply_patches(&verdicts, record),
                commands.confirm(&verdicts, record.unwrap(), "doc"),
                commands.deep(&verdicts, &[]),
                commands.report("--not-covered"),
            ],
            [
                format!(
                    "cargo discover explain src/lib.rs:18 --diff --target-dir out --type=unit {rest} | git -C '../my shop' apply"
                ),
                format!(
                    "cargo discover confirm src/lib.rs:Cart::record --target-dir out --type=doc {rest}"
                ),
                format!(
                    "cargo discover --deep --file 'src/*.rs' --target-dir out --type=unit {rest}"
                ),
                "cargo discover report 'a b.json' --not-covered --target-dir out".to_owned(),
            ]
        );
    }
}
