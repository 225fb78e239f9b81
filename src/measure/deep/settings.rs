//! Which changes to make.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::families::{self, CUSTOM, Family};
use crate::hash::hash_of;
use crate::source::config::DeepTable;
use crate::source::scan::PointKind;
use crate::words::nearest;

const OPERATORS: &str =
    "+ - * / % & | ^ << >> += -= *= /= %= &= |= ^= <<= >>= == != < <= > >= && ||";

#[derive(Debug)]
pub struct Settings {
    families: Vec<Family>,
    operator_swaps: BTreeMap<String, Vec<String>>,
    call_swaps: BTreeMap<String, Vec<String>>,
}

impl Settings {
    /// The families that were typed, or else those configured, or else all.
    pub fn new(typed: &[String], table: &DeepTable) -> Result<Settings> {
        let names = if typed.is_empty() {
            &table.operators[..]
        } else {
            typed
        };
        let known: Vec<&str> = families::ALL
            .iter()
            .map(|family| family.name)
            .chain([CUSTOM])
            .collect();
        if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
            let closest = nearest(unknown, known.iter().copied()).unwrap_or_default();
            bail!(
                "there is no family of changes called `{unknown}`\nhelp: did you mean `{closest}`? The families are {}",
                known.join(", ")
            );
        }
        let is_chosen = |name: &str| names.is_empty() || names.iter().any(|chosen| chosen == name);
        let checked = |key: &str,
                       swaps: &BTreeMap<String, crate::source::config::Texts>,
                       what: &str,
                       is_valid: fn(&str) -> bool| {
            if let Some(bad) = swaps
                .iter()
                .flat_map(|(from, to)| to.iter().chain([from]))
                .find(|word| !is_valid(word))
            {
                bail!("`{bad}` in `deep.{key}` is not {what}");
            }
            Ok(swaps
                .iter()
                .filter(|_| is_chosen(CUSTOM))
                .map(|(from, to)| (from.clone(), to.to_vec()))
                .collect())
        };
        let is_name =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        Ok(Settings {
            families: families::ALL
                .into_iter()
                .filter(|family| is_chosen(family.name))
                .collect(),
            operator_swaps: checked(
                "operator-swaps",
                &table.operator_swaps,
                "a binary operator",
                |word| OPERATORS.split(' ').any(|it| it == word),
            )?,
            call_swaps: checked(
                "call-swaps",
                &table.call_swaps,
                "the plain name of a function or method",
                is_name,
            )?,
        })
    }

    /// Each with its family's name, and none twice.
    pub(super) fn replacements(&self, kind: PointKind, text: &str) -> Vec<(&'static str, String)> {
        let built_in = self.families.iter().flat_map(|family| {
            family
                .replacements(kind, text)
                .into_iter()
                .map(|other| (family.name, other))
        });
        let mut all: Vec<(&'static str, String)> = built_in.collect();
        let custom = match kind {
            PointKind::Operator => self.operator_swaps.get(text),
            PointKind::Call => self.call_swaps.get(text),
            _ => None,
        };
        for other in custom.into_iter().flatten() {
            if other != text && all.iter().all(|(_, known)| known != other) {
                all.push((CUSTOM, other.clone()));
            }
        }
        all
    }

    /// For telling runs apart.
    pub fn hash(&self) -> u64 {
        let names: Vec<_> = self.families.iter().map(|family| family.name).collect();
        hash_of(&(names, &self.operator_swaps, &self.call_swaps))
    }
}
