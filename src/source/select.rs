//! Chooses the functions to measure, and marks each one that is skipped with the reason.

use std::collections::HashSet;

use regex::Regex;

use crate::events::Events;
use crate::hash::stable_hash;
use crate::source::config::{Exclusion, FileGlob, Pattern};
use crate::source::scan::{Function, Inventory, SourceFile, Triviality};
use crate::source::workspace::Workspace;
use crate::source::{FunctionKey, SkipReason};

pub fn mark_skips(
    inventory: &mut Inventory,
    exclusions: &[Exclusion],
    include_trivial: bool,
) -> Vec<bool> {
    let defaults: HashSet<String> = (inventory.functions())
        .filter(|(_, function)| function.trait_name.as_deref() == Some("Default"))
        .filter_map(|(file, function)| constructor_text(file, function))
        .collect();
    let mut used = vec![false; exclusions.len()];
    for file in &mut inventory.unparsed {
        for (exclusion, used) in exclusions.iter().zip(&mut used) {
            if matches!(&exclusion.pattern, Pattern::Files(glob) if glob.matches(&file.name)) {
                (*used, file.is_left_out) = (true, true);
            }
        }
    }
    for file in &mut inventory.files {
        let mut functions = std::mem::take(&mut file.items.functions);
        for function in &mut functions {
            for (exclusion, used) in exclusions.iter().zip(&mut used) {
                if excludes(exclusion, file, function) {
                    *used = true;
                    function.skip = Some(SkipReason::Excluded);
                    function
                        .skip_note
                        .get_or_insert_with(|| exclusion.written.clone());
                }
            }
            let repeats_default = function.trait_name.as_deref() != Some("Default")
                && constructor_text(file, function).is_some_and(|text| defaults.contains(&text));
            let is_trivial = repeats_default
                || function
                    .triviality
                    .is_some_and(|kind| kind == Triviality::Fixed || !include_trivial);
            if is_trivial && function.skip.is_none() {
                function.skip = Some(SkipReason::Trivial);
            }
        }
        file.items.functions = functions;
    }
    used
}

/// A workspace's pattern may well be meant for a package that this run does not take.
pub fn warn_of_unused(
    exclusions: &[Exclusion],
    used: &[bool],
    workspace: &Workspace,
    events: Events,
) {
    let is_whole_workspace = workspace.packages.iter().all(|package| package.selected);
    if exclusions
        .iter()
        .zip(used)
        .any(|(exclusion, used)| exclusion.is_borrowed && *used)
    {
        events.status(
            "Excluding",
            format!("what `{}` excludes", super::config::mutants::FILE),
        );
    }
    for (exclusion, _) in exclusions
        .iter()
        .zip(used)
        .filter(|(it, used)| !**used && !it.is_borrowed)
    {
        let scope = if is_whole_workspace || exclusion.package.is_some() {
            ""
        } else {
            " of the selected packages"
        };
        events.warn(format!("{} matches no function{scope}", exclusion.written));
    }
}

fn excludes(exclusion: &Exclusion, file: &SourceFile, function: &Function) -> bool {
    exclusion
        .package
        .as_ref()
        .is_none_or(|package| *package == file.package)
        && match &exclusion.pattern {
            Pattern::Files(glob) => glob.matches(&file.name),
            Pattern::Functions(pattern) => pattern.is_match(&function.name),
            Pattern::Mutants(pattern) => {
                pattern.is_match(&super::config::mutants::mutant_name(&file.name, function))
            }
        }
}

/// The type and the body of a constructor without arguments. One that reads like the type's
/// `default` would be replaced by its own equal.
fn constructor_text(file: &SourceFile, function: &Function) -> Option<String> {
    let owner = function.owner.as_ref()?.name()?;
    let returns_owner = function
        .returns
        .name()
        .is_some_and(|name| name == "Self" || name == owner);
    let is_constructor =
        returns_owner && function.parameters.is_empty() && function.receiver.is_none();
    if !is_constructor {
        return None;
    }
    let body: String = file.code(&function.body).split_whitespace().collect();
    Some(format!(
        "{} {owner} {}",
        file.package,
        body.replace("Self", owner)
    ))
}

/// Which functions a run measures and reports. All are built, so that the build can be reused.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub files: Vec<FileGlob>,
    pub names: Vec<Regex>,
    /// The keys of the only functions to take.
    pub keys: Option<HashSet<FunctionKey>>,
    pub shard: Option<Shard>,
}

impl Filter {
    pub fn matches(&self, file: &SourceFile, function: &Function) -> bool {
        self.matches_patterns(file, function) && {
            let key = function.key(&file.name);
            self.keys.as_ref().is_none_or(|keys| keys.contains(&key))
                && self.shard.is_none_or(|shard| {
                    stable_hash(&*key) % u64::from(shard.count) + 1 == u64::from(shard.index)
                })
        }
    }

    /// By `--file` and `--function` alone.
    fn matches_patterns(&self, file: &SourceFile, function: &Function) -> bool {
        (self.files.is_empty() || self.files.iter().any(|glob| glob.matches(&file.name)))
            && (self.names.is_empty()
                || self.names.iter().any(|name| name.is_match(&function.name)))
    }
}

/// One of `count` parts, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Shard {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("write K/N, with K from 1 to N, as in 2/4")
    }
}
