//! Compares what a test and its programs print and write, with the real body and with the replacement.

use super::privacy::HIDDEN;
use crate::words::elided;
use camino::Utf8Path;
use regex::Regex;
use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

const LONGEST_LINE: usize = 80;

/// What one run has left, by where it went.
pub type Traces = BTreeMap<Outlet, String>;

/// The most telling first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlet {
    /// By the part of its path that is the same in each run.
    File(String),
    ProgramOutput,
    ProgramErrors,
    /// What the code prints inside the test's own process.
    Test,
}

/// One thing that the replacement changes, and that is the same in each unchanged run.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub outlet: Outlet,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The whole file.
    Gone,
    Appears,
    LosesLine(String),
    GainsLine(String),
}

/// A file's path from the folder that the test has made for it, or else from the nearest of `roots`.
pub fn file_name(path: &Utf8Path, roots: &[&Utf8Path]) -> String {
    let within = roots
        .iter()
        .filter_map(|root| path.strip_prefix(root).ok())
        .min_by_key(|rest| rest.as_str().len());
    let parts: Vec<&str> = within.unwrap_or(path).iter().collect();
    // Worker's folders are numbered, and temporary ones end in random letters.
    let is_random = |part: &&str| {
        part.starts_with(".tmp")
            || part.len() >= 6 && part.contains(char::is_uppercase) && !part.contains('.')
            || part.ends_with(|c: char| c.is_ascii_digit())
    };
    let start = parts[..parts.len().saturating_sub(1)]
        .iter()
        .rposition(is_random)
        .map_or(0, |at| at + 1);
    parts[start.max(if within.is_none() {
        parts.len().saturating_sub(2)
    } else {
        0
    })..]
        .join("/")
}

pub fn compare(real: &Traces, again: &Traces, replaced: &Traces) -> Option<Effect> {
    let is_file = |outlet: &&Outlet| matches!(outlet, Outlet::File(_));
    let effect = |outlet: &Outlet, change| Effect {
        outlet: outlet.clone(),
        change,
    };
    let gone = real
        .keys()
        .filter(is_file)
        .find(|it| again.contains_key(it) && !replaced.contains_key(it));
    let changed = || {
        let each = real.iter().filter_map(|(outlet, text)| {
            Some(effect(
                outlet,
                changed_line(text, again.get(outlet)?, replaced.get(outlet)?)?,
            ))
        });
        each.min_by_key(Effect::names_a_duration)
    };
    let new = || {
        replaced
            .keys()
            .filter(is_file)
            .find(|it| !real.contains_key(it) && real.keys().eq(again.keys()))
    };
    gone.map(|it| effect(it, Change::Gone))
        .or_else(changed)
        .or_else(|| new().map(|it| effect(it, Change::Appears)))
}

fn changed_line(real: &str, again: &str, replaced: &str) -> Option<Change> {
    let [ours, steady, theirs] =
        [real, again, replaced].map(|text| text.lines().map(str::trim).collect::<HashSet<_>>());
    let is_text =
        |line: &&str| line.contains(char::is_alphanumeric) && !line.contains(['\0', '\u{fffd}']);
    let lines = |text| str::lines(text).map(str::trim).filter(is_text);
    let lost = lines(real)
        .filter(|line| steady.contains(line) && !theirs.contains(line))
        .min_by_key(|line| names_a_duration(line));
    let gained = || lines(replaced).find(|line| ours == steady && !ours.contains(line));
    lost.map(|line| Change::LosesLine(differing_part(line, &theirs)))
        .or_else(|| gained().map(|line| Change::GainsLine(differing_part(line, &ours))))
}

/// The words of a line of markup say more than its tags do, and change less often.
fn text_between_tags(line: &str) -> Option<&str> {
    const SHORTEST: usize = 10;
    let texts = line
        .strip_prefix('<')?
        .split('<')
        .filter_map(|it| Some(it.split_once('>')?.1.trim()));
    texts
        .filter(|it| (SHORTEST..=LONGEST_LINE).contains(&it.len()))
        .max_by_key(|it| it.len())
}

fn names_a_duration(line: &str) -> bool {
    static DURATION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\d ?([nµum]?s|secs?|seconds?)\b").ok());
    DURATION
        .as_ref()
        .is_some_and(|pattern| pattern.is_match(line))
}

/// Of a line of markup, its text. Of another long line, a piece from where it parts from the most similar of the others.
fn differing_part(line: &str, others: &HashSet<&str>) -> String {
    if let Some(text) =
        text_between_tags(line).filter(|it| !others.iter().any(|other| other.contains(it)))
    {
        return text.to_owned();
    }
    let shared = others
        .iter()
        .map(|other| {
            line.chars()
                .zip(other.chars())
                .take_while(|(a, b)| a == b)
                .count()
        })
        .max()
        .unwrap_or(0);
    let skipped = if line.chars().count() > LONGEST_LINE {
        shared.saturating_sub(LONGEST_LINE / 4)
    } else {
        0
    };
    let piece: String = line.chars().skip(skipped).take(LONGEST_LINE).collect();
    // A sentence that is cut off reads badly, so the piece ends with the last whole one that differs.
    let end = piece
        .rfind(". ")
        .filter(|end| !line.ends_with(&piece) && skipped + end > shared);
    end.map_or(piece.clone(), |end| piece[..=end].to_owned())
}

impl Effect {
    /// Follows "With the replacement,".
    pub fn phrase(&self) -> String {
        let shown = |line: &str| elided(line, LONGEST_LINE);
        let speaker = if self.outlet == Outlet::Test {
            "the code"
        } else {
            "the program"
        };
        match (&self.outlet, &self.change) {
            (Outlet::File(name), Change::Gone) => format!("`{name}` is no longer written"),
            (Outlet::File(name), Change::Appears) => format!("`{name}` is written too"),
            (Outlet::File(name), Change::LosesLine(line)) => {
                format!("`{name}` no longer holds `{}`", shown(line))
            }
            (Outlet::File(name), Change::GainsLine(line)) => {
                format!("`{name}` also holds `{}`", shown(line))
            }
            (_, Change::LosesLine(line)) => format!("{speaker} no longer prints `{}`", shown(line)),
            (_, Change::GainsLine(line)) => format!("{speaker} also prints `{}`", shown(line)),
            (_, Change::Gone | Change::Appears) => format!("{speaker} prints something else"),
        }
    }

    /// `test` is its name, in backticks.
    pub fn advice(&self, test: &str) -> String {
        match &self.outlet {
            Outlet::File(name) => format!("in {test}, assert on `{name}`"),
            Outlet::ProgramOutput => format!("in {test}, assert on the program's standard output"),
            Outlet::ProgramErrors => format!("in {test}, assert on the program's standard error"),
            Outlet::Test => "run the program in a test and assert on what it prints, or have the function write to an argument".to_owned(),
        }
    }

    /// Such a line may come and go with the machine's speed.
    pub fn names_a_duration(&self) -> bool {
        matches!(&self.change, Change::LosesLine(line) | Change::GainsLine(line) if names_a_duration(line))
    }

    /// Whether it is a line of columns, which any change of layout would break.
    pub fn is_aligned(&self) -> bool {
        matches!(&self.change, Change::LosesLine(line) if line.contains("   "))
    }

    /// Whether an assertion can spell it out.
    pub fn is_whole(&self) -> bool {
        !self.phrase().contains(HIDDEN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phrase(runs: [&[(&str, &str)]; 3]) -> Option<String> {
        let outlet = |name: &str| {
            if name.is_empty() {
                Outlet::ProgramErrors
            } else {
                Outlet::File(name.to_owned())
            }
        };
        let [real, again, replaced] = runs.map(|run| {
            run.iter()
                .map(|(name, text)| (outlet(name), text.to_string()))
                .collect()
        });
        compare(&real, &again, &replaced).map(|effect| effect.phrase())
    }

    #[test]
    fn only_what_is_steady_is_a_difference() {
        let site: &[_] = &[("404.html", "gone")];
        assert_eq!(
            phrase([site, site, &[]]).unwrap(),
            "`404.html` is no longer written"
        );
        let printed = [
            &[("", "took 3 ms\nwarning: slow")][..],
            &[("", "took 4 ms\nwarning: slow")],
            &[("", "took 5 ms")],
        ];
        assert_eq!(
            phrase(printed).unwrap(),
            "the program no longer prints `warning: slow`"
        );
        assert_eq!(
            phrase([
                &[("", "took 3 ms")],
                &[("", "took 4 ms")],
                &[("", "took 5 ms")]
            ]),
            None
        );
    }

    #[test]
    fn a_file_is_named_without_its_temporary_folder() {
        assert_eq!(
            file_name("/t/3/.tmpAb12Cd/book/404.html".into(), &["/t".into()]),
            "book/404.html"
        );
        assert_eq!(
            file_name(
                "/w/target/tmp/site/a.txt".into(),
                &["/w".into(), "/w/target/tmp".into()]
            ),
            "site/a.txt"
        );
    }
}
