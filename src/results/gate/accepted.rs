//! The file of accepted findings: reads it, works out what it should hold, and rewrites its text.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};

use crate::results::verdicts::{JudgedFunction, Verdict, Verdicts};
use crate::source::{ALL, FunctionKey, SkipReason, TestType};

pub const FILE_NAME: &str = "discover-accepted.toml";
/// Versions 1 and 2 lack only `measured`, and the `code` of each entry.
const VERSION: i64 = 3;
const HEADER: &str = "# Findings that `cargo discover --deny-new` lets pass. `cargo discover accept` keeps this list\n\
                      # up to date, and keeps the reasons and comments that you add.\n";

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Accepted {
    pub entries: BTreeMap<FunctionKey, Entry>,
    pub is_of_earlier_version: bool,
    pub measured: Option<Measured>,
    /// For each entry that has followed its function, the key that the file has it under.
    pub moves: BTreeMap<FunctionKey, FunctionKey>,
    /// The entries whose functions are known to be in today's source.
    pub present: BTreeSet<FunctionKey>,
}

/// What the run took that the findings are from.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Measured {
    /// The members that it left out. A member that is added later is then not missed.
    pub without: BTreeSet<String>,
    /// The cargo flags that chose targets, features and profile.
    pub flags: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Entry {
    /// Test types, perhaps with `all`.
    pub unchecked: BTreeSet<TestType>,
    pub not_covered: bool,
    pub reason: String,
    /// A hash by which the function is found after a move or a new name.
    pub code: String,
}

/// The command that measures with these flags, for a message.
pub fn command_with(flags: &[String]) -> String {
    format!("cargo discover {}", flags.join(" "))
        .trim_end()
        .to_owned()
}

/// Whether no test is known to reach a function that one could check.
pub fn lacks_a_test(function: &JudgedFunction) -> bool {
    function.is_unobserved()
        || function.verdict(ALL) == Verdict::NotCovered
            && function
                .skip_reason
                .is_none_or(|reason| reason.is_shortfall() && reason != SkipReason::ConstFn)
}

impl Accepted {
    pub fn parse(text: &str) -> Result<Accepted> {
        let mut files: toml::Table = text.parse()?;
        let version = files
            .remove("version")
            .and_then(|version| version.as_integer());
        match version {
            Some(1..=VERSION) => {}
            Some(later) if later > VERSION => {
                bail!("it has version {later}, which needs a later release of cargo-discover")
            }
            _ => bail!("it must start with `version = {VERSION}`"),
        }
        let measured = files
            .remove("measured")
            .map(Measured::deserialize)
            .transpose()
            .context("in `measured`")?;
        let mut entries = BTreeMap::new();
        for (file, functions) in files {
            let functions = BTreeMap::<String, Entry>::deserialize(functions)
                .with_context(|| format!("under [{file:?}]"))?;
            entries.extend(
                functions
                    .into_iter()
                    .map(|(name, entry)| (format!("{file}:{name}").into(), entry)),
            );
        }
        Ok(Accepted {
            entries,
            is_of_earlier_version: version != Some(VERSION),
            measured,
            ..Accepted::default()
        })
    }

    /// Marks the report's findings that are accepted.
    pub fn mark(&self, verdicts: &mut Verdicts) {
        for function in &mut verdicts.functions {
            let entry = self.entries.get(&function.key).cloned().unwrap_or_default();
            function.accepted = verdicts
                .test_types
                .iter()
                .filter(|name| accepts(&entry, function, name))
                .cloned()
                .collect();
            function.accepted_reason =
                Some(entry.reason).filter(|it| !it.is_empty() && !function.accepted.is_empty());
        }
        verdicts.summarise();
    }

    /// With the run's findings added, and without what the run shows to be mended or gone.
    /// `exists` says whether a file is still there.
    pub fn updated(&self, verdicts: &Verdicts, exists: &dyn Fn(&str) -> bool) -> Accepted {
        let scope = &verdicts.scope;
        let files: BTreeSet<&str> = scope.files.iter().map(String::as_str).collect();
        let unseen: BTreeSet<&FunctionKey> = verdicts
            .not_compiled
            .iter()
            .chain(&verdicts.unfinished)
            .collect();
        let functions: HashMap<&FunctionKey, &JudgedFunction> = verdicts
            .functions
            .iter()
            .map(|function| (&function.key, function))
            .collect();
        let mut entries = self.entries.clone();
        // Only a whole run can show that a function is gone.
        if verdicts.part().is_none() {
            entries.retain(|id, _| {
                let file = split(id).0;
                functions.contains_key(id)
                    || unseen.contains(id)
                    || self.present.contains(id)
                    || !files.contains(file) && exists(file)
            });
        }
        for function in &verdicts.functions {
            let entry = entries.entry(function.key.clone()).or_default();
            update(entry, function, verdicts);
            if entry.unchecked.is_empty() && !entry.not_covered {
                entries.remove(&function.key);
            }
        }
        Accepted {
            entries,
            ..self.clone()
        }
    }

    /// The entries that the run shows to be of no more use.
    pub fn stale(&self, verdicts: &Verdicts, exists: &dyn Fn(&str) -> bool) -> Vec<&FunctionKey> {
        let updated = self.updated(verdicts, exists);
        self.entries
            .keys()
            .filter(|id| !updated.entries.contains_key(*id))
            .collect()
    }

    /// `earlier` is the file's text, or empty. Its comments stay with their entries.
    pub fn write_over(&self, earlier: &str) -> Result<String> {
        let fresh = format!("{HEADER}version = {VERSION}\n");
        let mut document: DocumentMut =
            if earlier.is_empty() { &fresh } else { earlier }.parse()?;
        if let Some(version) = document.get_mut("version").and_then(Item::as_value_mut) {
            let decor = version.decor().clone();
            *version = VERSION.into();
            *version.decor_mut() = decor;
        }
        if let Some(Measured { without, flags }) = &self.measured {
            let table = [
                ("without", Array::from_iter(without)),
                ("flags", Array::from_iter(flags)),
            ];
            document["measured"] = value(InlineTable::from_iter(table));
        }
        let comments: HashMap<&FunctionKey, _> = self
            .moves
            .iter()
            .filter_map(|(now, then)| Some((now, comments_of(&document, then)?)))
            .collect();
        document.retain(|file, functions| {
            let Some(functions) = functions.as_table_like_mut().filter(|_| file != "measured")
            else {
                return true;
            };
            let names: Vec<String> = functions.iter().map(|(name, _)| name.to_owned()).collect();
            for name in names {
                if !self.entries.contains_key(&*format!("{file}:{name}")) {
                    functions.remove(&name);
                }
            }
            !functions.is_empty()
        });
        for (id, entry) in &self.entries {
            let (file, name) = split(id);
            let functions = document.entry(file).or_insert(Item::Table(Table::new()));
            let written = functions
                .as_table_like_mut()
                .context("a file's entry is no table")?
                .entry(name);
            let written = written.or_insert(value(InlineTable::new()));
            write_entry(
                written
                    .as_table_like_mut()
                    .context("a function's entry is no table")?,
                entry,
            );
            if let Some(table) = written.as_inline_table_mut() {
                table.fmt();
            }
            if let Some(decor) = comments.get(id)
                && let Some(mut key) = functions
                    .as_table_like_mut()
                    .and_then(|it| it.key_mut(name))
            {
                *key.leaf_decor_mut() = decor.clone();
            }
        }
        document.sort_values_by(|a, _, b, _| {
            (a.get() != "version", a.get()).cmp(&(b.get() != "version", b.get()))
        });
        for ((_, functions), position) in document.iter_mut().zip(1..) {
            if let Some(functions) = functions.as_table_mut() {
                functions.set_position(Some(position));
                functions.sort_values();
            }
        }
        let text = document.to_string().replace("\r\n", "\n");
        Ok(if earlier.contains("\r\n") {
            text.replace('\n', "\r\n")
        } else {
            text
        })
    }
}

fn comments_of(document: &DocumentMut, key: &str) -> Option<toml_edit::Decor> {
    let (file, name) = split(key);
    Some(
        document
            .get(file)?
            .as_table_like()?
            .key(name)?
            .leaf_decor()
            .clone(),
    )
}

/// Whether the entry accepts the function's verdict for one test type.
fn accepts(entry: &Entry, function: &JudgedFunction, name: &TestType) -> bool {
    match function.verdict(name) {
        Verdict::Unchecked => entry.not_covered || entry.unchecked.contains(name),
        Verdict::Skipped if function.is_in_doubt(name) => {
            entry.not_covered || entry.unchecked.contains(name)
        }
        verdict if verdict == Verdict::NotCovered || function.is_unobserved() => {
            name == ALL && (entry.not_covered || entry.unchecked.contains(ALL))
        }
        _ => false,
    }
}

fn update(entry: &mut Entry, function: &JudgedFunction, verdicts: &Verdicts) {
    if function
        .skip_reason
        .is_some_and(|reason| !reason.is_shortfall())
    {
        *entry = Entry::default();
    }
    for (name, verdict) in &function.verdicts {
        match verdict {
            _ if *verdict == Verdict::Unchecked || function.is_in_doubt(name) => {
                entry.unchecked.insert(name.clone());
            }
            _ if verdict.is_checked()
                || *verdict == Verdict::NotCovered && ran_all_tests_of(verdicts, name) =>
            {
                entry.unchecked.remove(name);
            }
            _ => {}
        }
    }
    if function.verdict(ALL) != Verdict::Skipped || function.is_unobserved() {
        entry.not_covered = lacks_a_test(function);
    }
    if entry.not_covered && entry.unchecked.len() == 1 {
        entry.unchecked.remove(ALL);
    }
}

/// One test can show that a function is checked, but it takes all tests of a type to show that none runs it.
fn ran_all_tests_of(verdicts: &Verdicts, name: &str) -> bool {
    verdicts.scope.test_filters.is_empty()
        && verdicts.tests.iter().any(|test| test.test_type == name)
}

fn write_entry(table: &mut dyn toml_edit::TableLike, entry: &Entry) {
    let reason = table
        .remove("reason")
        .filter(|it| it.as_str() == Some(&entry.reason))
        .unwrap_or_else(|| value(&entry.reason));
    table.clear();
    if !entry.unchecked.is_empty() {
        table.insert(
            "unchecked",
            value(Array::from_iter(
                entry.unchecked.iter().map(TestType::as_str),
            )),
        );
    }
    if entry.not_covered {
        table.insert("not-covered", value(true));
    }
    table.insert("reason", reason);
    if !entry.code.is_empty() {
        table.insert("code", value(&entry.code));
    }
}

/// An id's file and name.
pub(super) fn split(id: &str) -> (&str, &str) {
    let at = id
        .find(".rs:")
        .map(|at| at + 3)
        .or(id.find(':'))
        .unwrap_or(id.len());
    (&id[..at], id.get(at + 1..).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::json::tests::sample;

    const STORED: &str = include_str!("../../../tests/stored/first/accepted.toml");

    #[test]
    fn a_file_of_version_1_opens_and_is_rewritten_with_only_its_version_changed() {
        let accepted = Accepted::parse(STORED).unwrap();
        assert_eq!(
            accepted.entries["src/lib.rs:Cart::record"].reason,
            "only for debugging"
        );
        assert_eq!(
            accepted
                .updated(&sample(), &|_| true)
                .write_over(STORED)
                .unwrap(),
            STORED.replace("version = 1", "version = 3")
        );
        let from_windows = format!("\u{feff}{}", STORED.replace('\n', "\r\n"));
        assert_eq!(Accepted::parse(&from_windows).unwrap(), accepted);
        assert_eq!(
            accepted.write_over(&from_windows).unwrap(),
            from_windows[3..].replace("version = 1", "version = 3")
        );
    }

    #[test]
    fn a_first_file_holds_each_finding() {
        let accepted = Accepted::default().updated(&sample(), &|_| true);
        let text = accepted.write_over("").unwrap();
        assert!(
            text.contains(r#"shipping = { unchecked = ["integration"], reason = "" }"#),
            "{text}"
        );
        assert_eq!(Accepted::parse(&text).unwrap(), accepted);
    }

    #[test]
    fn only_what_the_run_looked_at_can_be_stale() {
        let entry = Entry {
            not_covered: true,
            ..Entry::default()
        };
        let ids = [
            "deleted.rs:f",
            "other/package.rs:f",
            "src/lib.rs:Cart::total",
            "src/lib.rs:gone",
            "src/lib.rs:windows_only",
        ];
        let accepted = Accepted {
            entries: ids.map(|id| (id.into(), entry.clone())).into(),
            ..Accepted::default()
        };
        let mut verdicts = Verdicts {
            not_compiled: vec![ids[4].into()],
            ..sample()
        };
        let exists = |file: &str| file != "deleted.rs";
        assert_eq!(accepted.stale(&verdicts, &exists), [ids[0], ids[2], ids[3]]);
        verdicts
            .scope
            .function_filters
            .push("--function total".to_owned());
        assert_eq!(accepted.stale(&verdicts, &exists), [ids[2]]);
    }

    #[test]
    fn a_file_that_we_cannot_read_is_refused() {
        let refusal = |text| format!("{:#}", Accepted::parse(text).unwrap_err());
        assert!(refusal("version = 4").contains("a later release"));
        assert!(refusal("").contains("version = 3"));
        assert!(refusal("version = 1\n[\"a.rs\"]\nf = { reasn = \"\" }").contains("reasn"));
        assert!(refusal("version = 1\n<<<<<<< HEAD").contains("line 2"));
    }
}
