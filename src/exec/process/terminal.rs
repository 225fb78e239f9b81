//! Gives a launcher's tests a terminal of their own, if the user's `cargo test` would have one.
//!
//! It is not the user's, since replaced code could leave that without its echo.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, Termios, Winsize};

/// The settings of the user's terminal.
pub struct Original(Termios, Winsize);

pub struct Terminal {
    device: OwnedFd,
    original: Original,
}

impl Original {
    /// Must be read before the launcher leaves the terminal's session.
    pub fn read() -> Option<Original> {
        let device = File::open("/dev/tty").ok()?;
        Some(Original(
            termios::tcgetattr(&device).ok()?,
            termios::tcgetwinsize(&device).ok()?,
        ))
    }
}

impl Terminal {
    /// Only for the leader of a new session.
    pub fn open(original: Original) -> io::Result<Terminal> {
        let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&controller, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&controller)?;
        pty::unlockpt(&controller)?;
        let device = rustix::fs::open(
            pty::ptsname(&controller, Vec::new())?,
            OFlags::RDWR | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        rustix::process::ioctl_tiocsctty(&device)?;
        // A test that writes to it must not block.
        std::thread::Builder::new()
            .spawn(move || io::copy(&mut File::from(controller), &mut io::sink()))?;
        Ok(Terminal { device, original })
    }

    /// Undoes what the last test has set.
    pub fn reset(&self) {
        let _ = termios::tcsetattr(&self.device, OptionalActions::Now, &self.original.0);
        let _ = termios::tcsetwinsize(&self.device, self.original.1);
    }

    /// Puts a process group in the foreground.
    pub fn hand_to(&self, group: rustix::process::Pid) {
        let _ = termios::tcsetpgrp(&self.device, group);
    }
}
