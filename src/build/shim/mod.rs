//! This program, standing in for the tools that cargo starts. The name of a link says which.
//!
//! Cargo works on the user's own workspace, so manifests, lock files and configuration need no
//! copies. Only the compiler is sent to the instrumented files, and tests are recorded, not run.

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
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    let through =
        |programs: Vec<OsString>| pass_on(&mut command(&[&programs, arguments].concat())?);
    let runner = || settings.runner.iter().map(OsString::from).collect();
    let record = |record: Record| {
        record
            .append_to(&locked(&settings.records)?)
            .map(|()| ExitCode::SUCCESS)
    };
    match role {
        Role::Wrapper => rustc::wrap(&settings, arguments),
        // Only a build script that probes the compiler starts it without the outer wrapper.
        Role::Rustc => through(
            settings
                .wrappers
                .for_members
                .iter()
                .map(OsString::from)
                .collect(),
        ),
        Role::Rustdoc => match argfile::expand(arguments)? {
            arguments if !is_guest() && arguments.iter().any(|word| word == "--test") => {
                record(Record {
                    is_rustdoc: true,
                    arguments,
                    ..Record::here(&[])?
                })
            }
            _ => through(vec![settings.rustdoc.clone().into()]),
        },
        _ if is_guest() => through(runner()),
        // We have listed the chosen tests already, in the sandbox.
        Role::Nextest if has("--list") => {
            let names = arguments
                .iter()
                .filter_map(|word| std::path::Path::new(word).file_name()?.to_str());
            let listing = names
                .filter_map(|name| std::fs::read(settings.listings.join(name)).ok())
                .next_back();
            std::io::stdout()
                .write_all(&listing.filter(|_| !has("--ignored")).unwrap_or_default())?;
            Ok(ExitCode::SUCCESS)
        }
        _ => record(Record::here(arguments)?),
    }
}
