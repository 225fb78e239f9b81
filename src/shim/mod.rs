//! This program, standing in for the tools that cargo starts. The name of a link says which.
//!
//! Cargo works on the user's own workspace, so manifests, lock files and configuration need no
//! copies. Only the compiler is sent to the instrumented files, and tests are recorded, not run.

pub mod argfile;
mod doctest;
pub mod doctest_log;
pub mod proof;
mod runtime_library;
mod rustc;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub use doctest::{FOLDER_VARIABLE as DOCTEST_FOLDER_VARIABLE, INDEX_VARIABLE as DOCTEST_INDEX_VARIABLE};
pub use runtime_library::RuntimeLibrary;
pub use rustc::FATAL_LINTS;

use crate::mirror::Copy;
use crate::model::{CrateName, Launch, stable_hash};
use crate::workspace::Wrappers;

/// The file beside the shims that holds their [`Settings`].
pub const SETTINGS_FILE: &str = "settings.json";
/// How the names of the variables that are only for shims begin.
const OWN_VARIABLES: &str = "CARGO_DISCOVER_SHIM";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// `RUSTC_WRAPPER`.
    Wrapper,
    /// `RUSTC_WORKSPACE_WRAPPER`. It marks the members, and gives them other hashes than in the user's build.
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
    pub const ALL: [Role; 6] = [Role::Wrapper, Role::Rustc, Role::Rustdoc, Role::Runner, Role::Nextest, Role::Doctest];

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
    pub proofs: Utf8PathBuf,
    pub members: Vec<Member>,
    pub without_std: BTreeSet<CrateName>,
    pub wrappers: Wrappers,
    pub copy: Copy,
    /// Whether the paths that are compiled in are to be those of the copy.
    pub is_for_copy: bool,
    pub target_tmp: Utf8PathBuf,
    /// Holds a file for each test executable, with its answer to `--list`.
    pub listings: Utf8PathBuf,
    pub runtime: RuntimeLibrary,
    pub keeps_debug_info: bool,
    pub rustdoc: std::path::PathBuf,
    /// The user's own runner.
    pub runner: Vec<String>,
    /// Where [`Record`]s are appended.
    pub records: Utf8PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub folder: Utf8PathBuf,
    /// The real path of each target's root file, but for the build script's.
    pub roots: Vec<Utf8PathBuf>,
}

impl Settings {
    /// Of all that changes what the compiler makes of the same files.
    pub fn hash(&self) -> u64 {
        let copy = self.is_for_copy.then_some(&self.copy);
        let Settings { runtime, keeps_debug_info, without_std, wrappers, .. } = self;
        let folders: Vec<_> = self.members.iter().map(|member| &member.folder).collect();
        let for_members = wrappers.for_members.as_ref().map(|path| (path, std::fs::read(path).ok().map(stable_hash)));
        let parts =
            (env!("CARGO_PKG_VERSION"), runtime.version, copy, keeps_debug_info, without_std, for_members, folders);
        stable_hash(format!("{parts:?}"))
    }

    /// Cargo may have found the shim on `PATH`.
    fn beside(shim: &std::path::Path) -> Result<Settings> {
        let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join(shim))
            .find(|it| it.exists());
        let text = fs_err::read(on_path.as_deref().unwrap_or(shim).with_file_name(SETTINGS_FILE));
        Ok(serde_json::from_slice(&text.context("this link is only for `cargo discover` to start")?)?)
    }
}

/// What cargo sets for a build script, and nextest for a setup script. We take both out of our cargo's environment.
pub const GUEST_VARIABLES: [&str; 2] = ["CARGO_CFG_TARGET_ARCH", "NEXTEST_ENV"];

/// Whether a script's own cargo has called us. Cargo tells it of our shims, but it must get the real tools.
fn is_guest() -> bool {
    GUEST_VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
}

/// A process that a tool wanted to start.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub is_rustdoc: bool,
    pub arguments: Vec<String>,
    pub folder: Utf8PathBuf,
    pub env: BTreeMap<String, String>,
}

/// `shim` is the name that this program was started by.
pub fn run(role: Role, shim: &std::path::Path, arguments: &[OsString]) -> Result<ExitCode> {
    if role == Role::Doctest {
        return doctest::capture(arguments);
    }
    let settings = Settings::beside(shim)?;
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let through = |programs: Vec<OsString>| pass_on(&mut command(&[&programs, arguments].concat())?);
    let runner = || settings.runner.iter().map(OsString::from).collect();
    let record = |record: Record| record.append_to(&locked(&settings.records)?).map(|()| ExitCode::SUCCESS);
    match role {
        Role::Wrapper => rustc::wrap(&settings, arguments),
        // Only a build script that probes the compiler starts it without the outer wrapper.
        Role::Rustc => through(settings.wrappers.for_members.iter().map(OsString::from).collect()),
        Role::Rustdoc => match argfile::expand(arguments)? {
            arguments if !is_guest() && arguments.iter().any(|word| word == "--test") => {
                record(Record { is_rustdoc: true, arguments, ..Record::here(&[])? })
            }
            _ => through(vec![settings.rustdoc.clone().into()]),
        },
        _ if is_guest() => through(runner()),
        // We have listed the chosen tests already, in the sandbox.
        Role::Nextest if has("--list") => {
            let names = arguments.iter().filter_map(|word| std::path::Path::new(word).file_name()?.to_str());
            let listing = names.filter_map(|name| std::fs::read(settings.listings.join(name)).ok()).next_back();
            std::io::stdout().write_all(&listing.filter(|_| !has("--ignored")).unwrap_or_default())?;
            Ok(ExitCode::SUCCESS)
        }
        _ => record(Record::here(arguments)?),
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
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from))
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
                own.get(name) != Some(value) && added.get(name) != Some(value) && !name.starts_with(OWN_VARIABLES)
            };
            let env = record.env.into_iter().filter(is_news).map(|(name, value)| (name, Some(value))).collect();
            Ok((Launch { command: record.arguments, folder: record.folder, env }, record.is_rustdoc))
        };
        text.lines().map(launch).collect()
    }
}
