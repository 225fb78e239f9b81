//! The outside services that the user has allowed, and the command that puts them back.

use std::collections::{BTreeMap, BTreeSet};
use std::net::ToSocketAddrs;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::{Result, anyhow, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::exec::{AllowedServices, Launch, Service, process};
use crate::files::real_path;
use crate::source::config::{ServiceList, shell_words};

/// A socket's path counts from `root`.
pub fn resolve(written: &ServiceList, root: &Utf8Path) -> Result<AllowedServices> {
    let mut allowed = AllowedServices {
        all: written.all,
        listed: BTreeSet::new(),
    };
    for name in &written.names {
        if name.starts_with('@') {
            allowed.listed.insert(Service::Socket(name.clone()));
        } else if name.contains('/') && !name.contains("://")
            || !name.contains(':') && root.join(name).exists()
        {
            let path = root.join(name);
            allowed.listed.insert(Service::Socket(
                real_path(&path).unwrap_or(path).into_string(),
            ));
        } else {
            let addresses = name.to_socket_addrs().map_err(|error| {
                anyhow!("cannot use `{name}` in `allow-services`: {error}\nhelp: write HOST:PORT, as in `localhost:5432`, or the path of a socket")
            })?;
            allowed.listed.extend(addresses.map(Service::Address));
        }
    }
    Ok(allowed)
}

/// The user's `reset` line. It runs outside the sandbox, since it is not replaced code.
#[derive(Debug)]
pub struct Reset {
    line: String,
    folder: Utf8PathBuf,
    /// Whether a test has reached a service since it last ran.
    is_due: AtomicBool,
}

impl Reset {
    pub fn new(line: &str, folder: &Utf8Path) -> Reset {
        Reset {
            line: line.to_owned(),
            folder: folder.to_owned(),
            is_due: AtomicBool::new(false),
        }
    }

    pub fn make_due(&self) {
        self.is_due.store(true, SeqCst);
    }

    /// No test that reaches a service may be running. If an interrupt ends the line, it stays due.
    pub fn run_if_due(&self) -> Result<()> {
        self.run_if_due_with(|command| process::spawn_tool(command)?.wait())
    }

    /// For the end of a run, which may have been interrupted.
    pub fn finish(&self) -> Result<()> {
        self.run_if_due_with(process::run_despite_interrupt)
    }

    fn run_if_due_with(&self, run: impl FnOnce(&mut Command) -> Result<ExitStatus>) -> Result<()> {
        if !self.is_due.swap(false, SeqCst) {
            return Ok(());
        }
        let launch = Launch {
            command: shell_words(&self.line),
            folder: self.folder.clone(),
            env: BTreeMap::new(),
        };
        // A file and not a pipe, since the line may start a server that keeps its output open.
        let log = tempfile::NamedTempFile::new()?;
        let mut command = launch.to_command();
        command
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?);
        let status = run(&mut command).inspect_err(|_| self.make_due())?;
        ensure!(
            status.success(),
            "the `reset` line `{}` failed ({status})\n\n{}\n\nhelp: it must succeed whatever state the services are in",
            self.line,
            String::from_utf8_lossy(&fs_err::read(log.path())?).trim()
        );
        Ok(())
    }
}
