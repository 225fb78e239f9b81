//! The configuration as it is written.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::Value;

use super::units::{self, Thresholds, parse_thresholds};
use crate::words::nearest;

#[derive(Debug, Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table"
)]
pub struct Table {
    pub exclude_files: Texts,
    pub exclude_functions: Texts,
    pub values: BTreeMap<String, Texts>,
    pub types: BTreeMap<String, TypeTable>,
    pub writable: Texts,
    pub include_trivial: Option<bool>,
    pub timeout: Option<Value>,
    pub memory_limit: Option<Value>,
    pub sandbox: Option<bool>,
    /// The workspace reads it, since it decides whose tables are read at all.
    #[serde(rename = "workspace")]
    _workspace: Option<bool>,
    pub allow_services: Option<Services>,
    pub reset: Option<String>,
    pub fail_under: Option<Value>,
    pub deep: Option<DeepTable>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct TypeTable {
    pub packages: Texts,
    pub targets: Texts,
    pub tests: Texts,
    pub filterset: Option<String>,
    pub commands: Vec<Command>,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a line for the shell, or a list of words"
)]
pub enum Command {
    Line(String),
    Words(Vec<String>),
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    expecting = "a table"
)]
pub struct DeepTable {
    pub operators: Texts,
    pub operator_swaps: BTreeMap<String, Texts>,
    pub call_swaps: BTreeMap<String, Texts>,
    pub fail_under: Option<Value>,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "expected `true`, or a list such as [\"localhost:5432\"]"
)]
pub enum Services {
    All(bool),
    Named(Texts),
}

/// A list of strings, or one string for a list of one.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Default for Texts {
    fn default() -> Self {
        Texts::Many(Vec::new())
    }
}

impl std::ops::Deref for Texts {
    type Target = [String];

    fn deref(&self) -> &[String] {
        match self {
            Texts::One(text) => std::slice::from_ref(text),
            Texts::Many(texts) => texts,
        }
    }
}

/// The thresholds of a member that runs beside others. They are for its own functions.
#[derive(Debug)]
pub struct MemberGates {
    pub package: String,
    pub fail_under: Option<Thresholds>,
    pub deep_fail_under: Option<Thresholds>,
}

/// TOML has no null, but cargo gives one for `nan` and `inf`, and that would read as a key that is not set.
fn key_of_null(value: &Value) -> Option<String> {
    value
        .as_object()?
        .iter()
        .find_map(|(key, value)| match value {
            Value::Null => Some(key.clone()),
            _ => Some(format!("{key}.{}", key_of_null(value)?)),
        })
}

impl Table {
    pub fn read(written: &Value) -> Result<Table> {
        if let Some(key) = key_of_null(written) {
            anyhow::bail!("`{key}` is not a finite number");
        }
        serde_path_to_error::deserialize(written).map_err(|error| {
            let (key, complaint) = (error.path().to_string(), error.inner().to_string());
            let mut quoted = complaint.split('`').skip(1).step_by(2);
            match quoted
                .next()
                .filter(|_| complaint.starts_with("unknown field"))
            {
                Some(typed) => {
                    anyhow!(
                        "unknown key `{key}`\nhelp: did you mean `{}`?",
                        nearest(typed, quoted).unwrap_or(typed)
                    )
                }
                None => anyhow!("`{key}`: {complaint}"),
            }
        })
    }

    /// Removes `fail-under`, and reads it and `deep.fail-under` as one member's own.
    pub fn take_gates(&mut self, package: &str) -> Result<MemberGates> {
        let deep = self.deep.as_ref().map(DeepTable::thresholds);
        Ok(MemberGates {
            package: package.to_owned(),
            fail_under: units::read("fail-under", self.fail_under.take(), parse_thresholds)?,
            deep_fail_under: deep.transpose()?.flatten(),
        })
    }

    /// Removes the keys that cannot differ between the packages of one run, and names them.
    pub fn take_run_wide_keys(&mut self) -> Vec<&'static str> {
        let keys = [
            ("include-trivial", self.include_trivial.take().is_some()),
            ("timeout", self.timeout.take().is_some()),
            ("memory-limit", self.memory_limit.take().is_some()),
            ("sandbox", self.sandbox.take().is_some()),
            ("allow-services", self.allow_services.take().is_some()),
            ("reset", self.reset.take().is_some()),
            (
                "deep",
                self.deep.take().is_some_and(|it| it.chooses_changes()),
            ),
        ];
        keys.into_iter()
            .filter(|(_, was_set)| *was_set)
            .map(|(key, _)| key)
            .collect()
    }
}

impl DeepTable {
    /// The threshold and the choice of changes are separate settings. `other` gives the one that this table lacks.
    pub fn or(self, other: DeepTable) -> DeepTable {
        DeepTable {
            fail_under: self.fail_under.clone().or(other.fail_under.clone()),
            ..if self.chooses_changes() { self } else { other }
        }
    }

    fn chooses_changes(&self) -> bool {
        !(self.operators.is_empty() && self.operator_swaps.is_empty() && self.call_swaps.is_empty())
    }

    pub fn thresholds(&self) -> Result<Option<Thresholds>> {
        units::read("deep.fail-under", self.fail_under.clone(), parse_thresholds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_unknown_key_names_the_nearest_known_one() {
        let complaint = |written| Table::read(&written).unwrap_err().to_string();
        assert_eq!(
            complaint(json!({"exclude_file": []})),
            "unknown key `exclude_file`\nhelp: did you mean `exclude-files`?"
        );
        assert_eq!(
            complaint(json!({"types": {"system": {"target": "e2e"}}})),
            "unknown key `types.system.target`\nhelp: did you mean `targets`?"
        );
        assert_eq!(
            complaint(json!({"writable": 3})),
            "`writable`: expected a string, or a list of strings"
        );
    }

    #[test]
    fn one_string_is_a_list_of_one() {
        let mut table = Table::read(&json!({"exclude-files": "a.rs", "timeout": 3})).unwrap();
        assert_eq!(*table.exclude_files, ["a.rs"]);
        assert_eq!(table.take_run_wide_keys(), ["timeout"]);
    }
}
