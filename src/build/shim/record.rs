//! What a shim does with a process that a tool wants to start: it records it, or passes it on.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::exec::Launch;

/// How the names of the variables that are only for shims begin.
const OWN_VARIABLES: &str = "CARGO_DISCOVER_SHIM";

/// A process that a tool wanted to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub is_rustdoc: bool,
    pub arguments: Vec<String>,
    pub folder: Utf8PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Record {
    pub(super) fn here(arguments: &[OsString]) -> Result<Record> {
        Ok(Record {
            is_rustdoc: false,
            arguments: arguments.iter().map(|word| lossy(word)).collect(),
            folder: std::env::current_dir()?.try_into()?,
            env: own_env(),
        })
    }

    pub(super) fn append_to(&self, mut file: &File) -> Result<()> {
        Ok(file.write_all((serde_json::to_string(self)? + "\n").as_bytes())?)
    }

    /// Takes the records out of a file, and turns each into a launch without what we had added to
    /// the environment. A cargo that a test starts must not find our shims.
    pub fn take_all(
        path: &Utf8Path,
        added: &BTreeMap<String, String>,
    ) -> Result<Vec<(Launch, bool)>> {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        crate::files::remove(path)?;
        let own = own_env();
        let mut launches = Vec::new();
        for line in text.lines() {
            let record: Record = serde_json::from_str(line)?;
            let env = record
                .env
                .into_iter()
                .filter(|(name, value)| {
                    own.get(name) != Some(value)
                        && added.get(name) != Some(value)
                        && !name.starts_with(OWN_VARIABLES)
                })
                .map(|(name, value)| (name, Some(value)))
                .collect();
            let launch = Launch {
                command: record.arguments,
                folder: record.folder,
                env,
            };
            launches.push((launch, record.is_rustdoc));
        }
        Ok(launches)
    }
}

fn own_env() -> BTreeMap<String, String> {
    std::env::vars_os()
        .map(|(name, value)| (lossy(&name), lossy(&value)))
        .collect()
}

pub fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program to start")?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

pub fn pass_on(command: &mut Command) -> Result<ExitCode> {
    let status = command
        .status()
        .with_context(|| format!("cannot start `{}`", command.get_program().display()))?;
    Ok(status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .map_or(ExitCode::FAILURE, ExitCode::from))
}

pub fn locked(path: &Utf8Path) -> Result<File> {
    let file = fs_err::File::options()
        .create(true)
        .read(true)
        .append(true)
        .open(path)?
        .into_parts()
        .0;
    file.lock()?;
    Ok(file)
}

fn lossy(word: &OsStr) -> String {
    word.to_string_lossy().into_owned()
}
