//! Keeps each doctest's executable instead of running it.
//!
//! Nothing tells a runner which doctest it has. But the harness prints the name when the runner
//! exits, so each runner waits until the one before it has been named: the records and the log's
//! lines are then in the same order, while rustdoc still compiles on every core.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::doctest_log::Log;
use super::record::{locked, pass_on};
use super::{Record, Role};
use crate::files;

/// Names the folder that holds the log, the records and the executables.
pub const FOLDER_VARIABLE: &str = "CARGO_DISCOVER_SHIM_DOCTESTS";
/// Names our copy of the merged executable that is acting as the harness.
const MERGED_VARIABLE: &str = "CARGO_DISCOVER_SHIM_MERGED";
/// Makes a merged executable run one doctest. An internal of rustdoc.
pub const INDEX_VARIABLE: &str = "RUSTDOC_DOCTEST_RUN_NB_TEST";
/// Makes a merged executable start this program for each doctest. An internal of rustdoc.
const CHILD_VARIABLE: &str = "RUSTDOC_DOCTEST_BIN_PATH";

/// If the log does not move in this time, the counts will differ and the caller falls back.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn capture(arguments: &[OsString]) -> Result<ExitCode> {
    let folder = Utf8PathBuf::from(std::env::var(FOLDER_VARIABLE)?);
    let executable = match std::env::var(MERGED_VARIABLE) {
        Ok(merged) => Utf8PathBuf::from(merged),
        Err(_) => {
            let original = arguments.last().context("rustdoc named no executable")?;
            let home = tempfile::Builder::new()
                .prefix("")
                .tempdir_in(&folder)?
                .keep();
            let kept = Utf8PathBuf::try_from(home)?
                .join(format!("rust_out{}", std::env::consts::EXE_SUFFIX));
            files::link_or_copy(original, &kept)?;
            if !Log::read(&log_text(&folder)).is_running {
                let this_shim = std::env::args_os()
                    .next()
                    .unwrap_or_else(|| Role::Doctest.file_name().into());
                return pass_on(
                    Command::new(&kept)
                        .env(CHILD_VARIABLE, this_shim)
                        .env(MERGED_VARIABLE, &kept),
                );
            }
            kept
        }
    };
    let records = locked(&folder.join("records"))?;
    let earlier = BufReader::new(&records).lines().count();
    let started = Instant::now();
    while Log::read(&log_text(&folder)).ran.len() < earlier && !folder.join("lost").exists() {
        if started.elapsed() > PATIENCE {
            files::write(&folder.join("lost"), "")?;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    let mut record = Record::here(&[executable.into()])?;
    record.env.remove(CHILD_VARIABLE);
    record.append_to(&records)?;
    Ok(ExitCode::SUCCESS)
}

/// What the harness has printed so far.
fn log_text(folder: &Utf8Path) -> String {
    std::fs::read_to_string(folder.join("log")).unwrap_or_default()
}
