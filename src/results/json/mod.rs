//! Writes verdicts as the published JSON report, and opens the reports of this release and of every earlier one.

mod read;
mod schema;
#[cfg(test)]
pub mod tests;
mod write;

use anyhow::{Context, Result, bail};

use super::verdicts::Verdicts;

pub const SCHEMA_VERSION: u32 = 1;

pub fn write(verdicts: &Verdicts) -> Result<String> {
    Ok(serde_json::to_string(&write::report(verdicts, SCHEMA_VERSION))? + "\n")
}

pub fn parse(text: &str) -> Result<Verdicts> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        schema_version: u32,
    }
    let text = text.trim_start_matches('\u{feff}');
    let Versioned { schema_version } =
        serde_json::from_str(text).context("it is not a JSON report of cargo-discover")?;
    if schema_version > SCHEMA_VERSION {
        bail!(
            "it has schema version {schema_version}, which needs a later release of cargo-discover"
        );
    }
    Ok(read::verdicts(
        serde_json::from_str(text).context("it is damaged")?,
    ))
}
