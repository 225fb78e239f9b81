//! This program, standing in for the tools that cargo starts. The name of a link says which.
//!
//! Cargo works on the user's own workspace, so manifests, lock files and configuration need no
//! copies. Only the compiler is sent to the instrumented files, and tests are recorded, not run.

mod doctest;
pub mod doctest_log;
mod runtime_library;
mod rustc;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use doctest::{FOLDER_VARIABLE as DOCTEST_FOLDER_VARIABLE, INDEX_VARIABLE as DOCTEST_INDEX_VARIABLE};
pub use runtime_library::RuntimeLibrary;
pub use rustc::{COMPILED_NOTE, FATAL_LINTS};

use crate::mirror::Copy;
use crate::model::Launch;

/// Names the file that holds the [`Settings`]. All our other variables start the same way.
pub const SETTINGS_VARIABLE: &str = "CARGO_DISCOVER_SHIM";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// `RUSTC_WORKSPACE_WRAPPER`.
    Rustc,
    /// `RUSTDOC`.
    Rustdoc,
    /// Cargo's runner.
    Runner,
    /// nextest's runner.
    Nextest,
    /// rustdoc's runner.
    Doctest,
}

impl Role {
    pub const ALL: [Role; 5] = [Role::Rustc, Role::Rustdoc, Role::Runner, Role::Nextest, Role::Doctest];

    pub fn file_name(self) -> String {
        format!("discover-{self:?}{}", std::env::consts::EXE_SUFFIX).to_lowercase()
    }

    /// The tool that a program of this name stands in for.
    pub fn of(program: &std::path::Path) -> Option<Role> {
        Role::ALL.into_iter().find(|role| std::path::Path::new(&role.file_name()).file_stem() == program.file_stem())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    pub overlay: Utf8PathBuf,
    pub copy: Copy,
    pub runtime: RuntimeLibrary,
    pub keeps_debug_info: bool,
    pub rustdoc: std::path::PathBuf,
    /// The user's own runner.
    pub runner: Vec<String>,
    /// Where [`Record`]s are appended.
    pub records: Utf8PathBuf,
}

/// A process that a tool wanted to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub is_rustdoc: bool,
    pub arguments: Vec<String>,
    pub folder: Utf8PathBuf,
    pub env: BTreeMap<String, String>,
}

pub fn run(role: Role, arguments: &[OsString]) -> Result<ExitCode> {
    if role == Role::Doctest {
        return doctest::capture(arguments);
    }
    let path = std::env::var_os(SETTINGS_VARIABLE).context("this link is only for `cargo discover` to start")?;
    let settings: Settings = serde_json::from_slice(&fs_err::read(path)?)?;
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    match role {
        Role::Rustc => rustc::compile(&settings, arguments),
        Role::Rustdoc if !has("--test") => pass_on(Command::new(&settings.rustdoc).args(arguments)),
        Role::Nextest if has("--list") => {
            let words: Vec<OsString> =
                settings.runner.iter().map(OsString::from).chain(arguments.iter().cloned()).collect();
            pass_on(&mut command(&words)?)
        }
        _ => {
            let record = Record { is_rustdoc: role == Role::Rustdoc, ..Record::here(arguments)? };
            record.append_to(&locked(&settings.records)?)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn command(words: &[OsString]) -> Result<Command> {
    let (program, arguments) = words.split_first().context("no program to start")?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

fn pass_on(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("cannot start `{}`", command.get_program().display()))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn locked(path: &Utf8Path) -> Result<File> {
    let file = fs_err::File::options().create(true).read(true).append(true).open(path)?.into_parts().0;
    file.lock()?;
    Ok(file)
}

fn own_env() -> BTreeMap<String, String> {
    let text = |word: OsString| word.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

impl Record {
    fn here(arguments: &[OsString]) -> Result<Record> {
        Ok(Record {
            is_rustdoc: false,
            arguments: arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect(),
            folder: std::env::current_dir()?.try_into()?,
            env: own_env(),
        })
    }

    fn append_to(&self, mut file: &File) -> Result<()> {
        Ok(file.write_all((serde_json::to_string(self)? + "\n").as_bytes())?)
    }

    /// Takes the records out of a file, and turns each into a launch without what we had added to
    /// the environment. A cargo that a test starts must not find our shims.
    pub fn take_all(path: &Utf8Path, added: &BTreeMap<String, String>) -> Result<Vec<(Launch, bool)>> {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        crate::files::remove(path)?;
        let own = own_env();
        let launch = |line: &str| -> Result<(Launch, bool)> {
            let record: Record = serde_json::from_str(line)?;
            let is_news = |(name, value): &(String, String)| {
                own.get(name) != Some(value) && added.get(name) != Some(value) && !name.starts_with(SETTINGS_VARIABLE)
            };
            let env = record.env.into_iter().filter(is_news).map(|(name, value)| (name, Some(value))).collect();
            Ok((Launch { command: record.arguments, folder: record.folder, env }, record.is_rustdoc))
        };
        text.lines().map(launch).collect()
    }
}
