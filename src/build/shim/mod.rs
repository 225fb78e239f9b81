//! This program, standing in for the tools that cargo starts. The name of a link says which.
//!
//! Cargo works on the user's own workspace, so manifests, lock files and configuration need no
//! copies. Only the compiler is sent to the instrumented files, and tests are recorded, not run.
//!
//! [`run`] reads the `settings` beside the link and acts on its [`Role`]. `rustc` compiles a member with the
//! `runtime_library` and leaves a `proof`. `record` notes how a test would start, and `doctest` keeps each doctest.

pub mod argfile;
mod doctest;
pub mod doctest_log;
pub mod proof;
mod record;
mod runtime_library;
mod rustc;
mod settings;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use record::{command, locked, pass_on};
use settings::is_guest;

pub use doctest::{
    FOLDER_VARIABLE as DOCTEST_FOLDER_VARIABLE, INDEX_VARIABLE as DOCTEST_INDEX_VARIABLE,
};
pub use record::Record;
pub use runtime_library::RuntimeLibrary;
pub use rustc::FATAL_LINTS;
pub use settings::{GUEST_VARIABLES, Member, Role, SETTINGS_FILE, Settings};

/// `shim` is the name that this program was started by.
pub fn run(role: Role, shim: &std::path::Path, arguments: &[OsString]) -> Result<ExitCode> {
    if role == Role::Doctest {
        return doctest::capture(arguments);
    }
    let settings = Settings::beside(shim)?;
    match role {
        Role::Wrapper => rustc::wrap(&settings, arguments),
        // Only a build script that probes the compiler starts it without the outer wrapper.
        Role::Rustc => run_through(&settings.wrappers.for_members, arguments),
        Role::Rustdoc => match argfile::expand(arguments)? {
            arguments if !is_guest() && arguments.iter().any(|word| word == "--test") => record(
                &settings,
                Record {
                    is_rustdoc: true,
                    arguments,
                    ..Record::here(&[])?
                },
            ),
            _ => run_through([&settings.rustdoc], arguments),
        },
        _ if is_guest() => run_through(&settings.runner, arguments),
        Role::Nextest if has_flag(arguments, "--list") => answer_listing(&settings, arguments),
        _ => record(&settings, Record::here(arguments)?),
    }
}

fn has_flag(arguments: &[OsString], flag: &str) -> bool {
    arguments.iter().any(|argument| argument == flag)
}

/// Runs the command line that consists of `programs` and then `arguments`.
fn run_through(
    programs: impl IntoIterator<Item = impl Into<OsString>>,
    arguments: &[OsString],
) -> Result<ExitCode> {
    let mut words: Vec<OsString> = programs.into_iter().map(Into::into).collect();
    words.extend_from_slice(arguments);
    pass_on(&mut command(&words)?)
}

fn record(settings: &Settings, record: Record) -> Result<ExitCode> {
    record.append_to(&locked(&settings.records)?)?;
    Ok(ExitCode::SUCCESS)
}

/// Answers nextest from a file, because we have already listed the chosen tests in the sandbox.
fn answer_listing(settings: &Settings, arguments: &[OsString]) -> Result<ExitCode> {
    let names = arguments
        .iter()
        .filter_map(|word| std::path::Path::new(word).file_name()?.to_str());
    let listing = names
        .filter_map(|name| std::fs::read(settings.listings.join(name)).ok())
        .next_back();
    if let Some(listing) = listing
        && !has_flag(arguments, "--ignored")
    {
        std::io::stdout().write_all(&listing)?;
    }
    Ok(ExitCode::SUCCESS)
}
