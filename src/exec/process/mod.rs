//! Starts, confines, limits and ends processes. All platform code is behind `system`.
//!
//! Tests are not our children but a launcher's: a small copy of this program, one for each worker
//! and sandbox. It owns whatever a test leaves running, and ends it all if we die.

mod board;
mod budget;
#[cfg(windows)]
mod connections;
#[cfg(windows)]
mod integrity;
pub mod interrupt;
mod launcher;
mod message;
mod output;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod stored;
mod supervisor;
#[cfg(unix)]
mod terminal;
#[cfg(not(target_os = "linux"))]
mod unwatched;
mod watchdog;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io::{BufRead, BufReader};
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};

use crate::exec::{Ending, Launch, Run, Switch, Usage, Value};
use crate::parallel;

pub use budget::{Amounts, Share};
pub use launcher::Launcher;
pub use message::*;
pub use supervisor::{ROLE as LAUNCHER_ROLE, serve};
pub use system::{free_resources, has_mount_inside};

impl Launch {
    pub fn to_command(&self) -> Command {
        let mut command = Command::new(self.command.first().map_or("", String::as_str));
        command
            .args(self.command.iter().skip(1))
            .current_dir(&self.folder);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// Runs a build tool to its end, without limits, and hands over its lines as they come.
pub fn run_tool(
    command: &mut Command,
    mut out: impl FnMut(&str) + Send,
    mut err: impl FnMut(&str),
) -> Result<ExitStatus> {
    let (stdout, stderr) = (std::io::pipe()?, std::io::pipe()?);
    let mut child = spawn_tool(command.stdout(stdout.1).stderr(stderr.1))?;
    // The command holds the pipes' other ends, and they must close for the lines to end.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let read = |pipe, line: &mut dyn FnMut(&str)| {
        BufReader::new(pipe)
            .split(b'\n')
            .map_while(Result::ok)
            .for_each(|bytes| line(String::from_utf8_lossy(&bytes).trim_end()));
    };
    parallel::both(|| read(stdout.0, &mut out), || read(stderr.0, &mut err));
    child.wait()
}

/// For clearing up, which is most needed after an interrupt.
pub fn run_despite_interrupt(command: &mut Command) -> Result<ExitStatus> {
    let status = command.stdin(Stdio::null()).status()?;
    system::spare_children();
    Ok(status)
}

/// A build tool that is running. An interrupt ends it, with all that it started.
pub struct Tool {
    child: std::process::Child,
    _watch: interrupt::Watch,
}

pub fn spawn_tool(command: &mut Command) -> Result<Tool> {
    let program = command.get_program().display().to_string();
    let child = command
        .stdin(Stdio::null())
        .spawn()
        .with_context(|| format!("cannot start `{program}`"))?;
    let id = child.id();
    Ok(Tool {
        child,
        _watch: interrupt::watch(move || system::kill_tree(id)),
    })
}

impl Tool {
    pub fn wait(&mut self) -> Result<ExitStatus> {
        let status = self.child.wait()?;
        system::spare_children();
        interrupt::check_after(status)?;
        Ok(status)
    }
}
