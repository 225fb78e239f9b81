//! Keeps secrets, and the values of this machine, out of causes and patches.
//!
//! There are two guards. A test runs again with other values in its variables, so that all which follows from one is seen
//! to vary. And whatever is left is searched for the values themselves.

use aho_corasick::AhoCorasick;
use anyhow::Result;
use camino::Utf8Path;
use std::collections::{BTreeMap, BTreeSet};

/// Stands for a part of a value that is not shown. A value with one gets no patch.
pub const HIDDEN: &str = "…";
/// A shorter value is no secret, and would be found in any text.
const SHORTEST: usize = 6;
/// No process starts or builds with other values in these. One that ends in `_` stands for all that start so.
const NEEDED: [&str; 9] = [
    "PATH",
    "CARGO",
    "CARGO_HOME",
    "RUSTUP_",
    "RUST_",
    "LD_",
    "DYLD_",
    "SYSTEMROOT",
    "TMPDIR",
];

pub struct Privacy {
    /// The longest first.
    values: Vec<String>,
    /// Finds all of them in one pass, since a watched run can give megabytes of text.
    finder: AhoCorasick,
    /// The variables, with other values.
    pub others: BTreeMap<String, String>,
}

impl Privacy {
    /// `configured` are the values that tests get from files, such as `.env`, and `folders` are those that tests see paths in.
    pub fn new(
        variables: BTreeMap<String, String>,
        configured: Vec<String>,
        folders: &[&Utf8Path],
    ) -> Result<Privacy> {
        let is_needed = |name: &str| {
            NEEDED.iter().any(|it| {
                name.eq_ignore_ascii_case(it) || it.ends_with('_') && name.starts_with(it)
            })
        };
        let own = variables.iter().filter(|(name, _)| !is_needed(name));
        let others: BTreeMap<_, _> = own
            .map(|(name, value)| (name.clone(), scrambled(value)))
            .collect();
        // A plain word, such as `stable`, is more often the program's own than the machine's.
        let is_telling = |value: &String| {
            value.len() >= SHORTEST && !value.bytes().all(|byte| byte.is_ascii_lowercase())
        };
        let values = variables
            .into_values()
            .chain(others.values().cloned())
            .filter(is_telling);
        let mut values: Vec<String> = values
            .chain(configured.into_iter().filter(|it| it.len() >= SHORTEST))
            .chain(folders.iter().map(|it| it.to_string()))
            .collect();
        // `Debug` text has escapes, and gives bytes as numbers, which we show as text again.
        let as_bytes = |value: &String| format!("{:?}", value.as_bytes()).replace(['[', ']'], "");
        let other_forms: Vec<String> = values
            .iter()
            .flat_map(|it| [as_bytes(it), it.escape_debug().to_string()])
            .collect();
        values.extend(other_forms);
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Ok(Privacy {
            finder: AhoCorasick::new(&values)?,
            values,
            others,
        })
    }

    pub fn hide(&self, text: &str) -> String {
        let matches = self.finder.find_overlapping_iter(text);
        let found: BTreeSet<usize> = matches.map(|it| it.pattern().as_usize()).collect();
        found.into_iter().fold(text.to_owned(), |text, at| {
            text.replace(&self.values[at], HIDDEN)
        })
    }
}

/// Each value as Rust's dotenv crates read it, and also as it is written, since other loaders know no comments or escapes.
pub fn dotenv_values(text: &str) -> Vec<String> {
    let text = text.trim_start_matches('\u{feff}');
    let parsed = dotenvy::from_read_iter(text.as_bytes())
        .flatten()
        .map(|(_, value)| value);
    let written = text.lines().filter_map(|line| line.split_once('='));
    parsed
        .chain(written.map(|(_, value)| value.trim().trim_matches(['"', '\'']).to_owned()))
        .collect()
}

/// Each letter and digit becomes the next, so that the value keeps its form.
fn scrambled(value: &str) -> String {
    let next = |c: char| match c {
        'z' => 'a',
        'Z' => 'A',
        '9' => '1',
        _ if c.is_ascii_alphanumeric() => char::from(c as u8 + 1),
        _ => c,
    };
    value.chars().map(next).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_the_dotenv_file_and_folders_are_hidden() {
        let variables = [
            ("TOKEN", "tok-12z9"),
            ("PATH", "/usr/bin"),
            ("MODE", "stable"),
        ]
        .map(|(a, b)| (a.to_owned(), b.to_owned()));
        let privacy = Privacy::new(
            variables.into(),
            dotenv_values("KEY=\"hunter\"\n"),
            &["/my/shop".into()],
        )
        .unwrap();
        assert_eq!(
            privacy.hide("tok-12z9 upl-23a1 hunter /my/shop/a stable"),
            "… … … …/a stable"
        );
        assert_eq!(Vec::from_iter(privacy.others.keys()), ["MODE", "TOKEN"]);
    }

    #[test]
    fn a_dotenv_value_is_hidden_however_it_is_written() {
        let text = "\u{feff}A=hunter22 # prod\r\nexport B='quoted one' # note\nC=two words\nD=\"first line\nsecond line\"\n";
        let privacy = Privacy::new(BTreeMap::new(), dotenv_values(text), &[]).unwrap();
        assert_eq!(
            privacy.hide("hunter22, quoted one, two words, first line\nsecond line, prod"),
            "…, …, …, …, prod"
        );
    }
}
