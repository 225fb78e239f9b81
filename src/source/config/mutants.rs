//! Takes the exclusions of cargo-mutants, so that a project need not write them twice.

use super::exclusion::{Exclusion, FileGlob, Pattern};
use crate::source::scan::Function;
use anyhow::{Context, Result};
use camino::Utf8Path;
use regex::Regex;
use serde::Deserialize;

pub const FILE: &str = ".cargo/mutants.toml";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    exclude_globs: Vec<String>,
    exclude_re: Vec<String>,
}

/// `root` is the workspace's.
pub fn exclusions(root: &Utf8Path) -> Result<Vec<Exclusion>> {
    if !root.join(FILE).is_file() {
        return Ok(Vec::new());
    }
    let settings: Settings = toml::from_str(&fs_err::read_to_string(root.join(FILE))?)
        .with_context(|| format!("cannot read `{FILE}`"))?;
    let globs = settings
        .exclude_globs
        .iter()
        .map(|text| (text, FileGlob::new(text, "").map(Pattern::Files)));
    let names = settings.exclude_re.iter().map(|text| {
        (
            text,
            Regex::new(text).map(Pattern::Mutants).map_err(Into::into),
        )
    });
    let mut exclusions = Vec::new();
    for (text, pattern) in globs.chain(names) {
        let written = format!("`{text}` in `{FILE}`");
        let pattern = pattern.with_context(|| format!("{written} is not a valid pattern"))?;
        exclusions.push(Exclusion {
            package: None,
            written,
            pattern,
            is_borrowed: true,
        });
    }
    Ok(exclusions)
}

/// How the name begins that cargo-mutants gives to a replacement of this function's body. `exclude_re` is for those names.
pub fn mutant_name(file: &str, function: &Function) -> String {
    let identifier = &function.identifier;
    let name = match (&function.trait_name, &function.owner) {
        (Some(name), Some(owner)) => format!("<impl {name} for {}>::{identifier}", owner.code),
        (None, Some(owner)) => format!("{}::{identifier}", owner.code),
        _ => identifier.clone(),
    };
    let returns = if function.returns.is_unit() {
        String::new()
    } else {
        format!(" -> {}", function.returns.code)
    };
    format!("{file}:{}: replace {name}{returns} with ", function.line)
}
