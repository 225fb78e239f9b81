//! What a test may not do where we cannot watch it. A plain filter cannot tell one file or server from another, so it
//! refuses the whole kind of call.

use std::io;

use anyhow::{Context, Result};
use libc::c_long;
use rustix::ioctl::{self, Updater};
use rustix::thread::UnshareFlags;

use super::calls;
use super::seccomp::{self, Rule, When};
use crate::exec::process::Sandbox;

/// The calls of the 32-bit programs that this machine runs too. The `libc` crate has numbers only for our own target.
struct NarrowCalls {
    /// Those that change a file's length, mode, owner or times, where the two architectures differ.
    changes: &'static [c_long],
    socket: c_long,
    /// The older way to all socket calls, whose first argument says which.
    socketcall: Option<c_long>,
}

const NARROW: NarrowCalls = if cfg!(target_arch = "x86_64") {
    NarrowCalls {
        changes: &[30, 271, 298, 299, 306, 320],
        socket: 359,
        socketcall: Some(102),
    }
} else {
    NarrowCalls {
        changes: &[269, 325, 326, 333, 348],
        socket: 281,
        socketcall: None,
    }
};
/// The rest of the changes, with those of attributes, which have the same numbers on i686 and arm.
const NARROW_CHANGES: [c_long; 22] = [
    15,
    16,
    92,
    94,
    95,
    182,
    193,
    198,
    207,
    212,
    226,
    227,
    228,
    235,
    236,
    237,
    412,
    452,
    463,
    466,
    469,
    libc::SYS_io_uring_setup,
];
/// The first argument of `socketcall` that makes a socket.
const MAKE_SOCKET: u32 = 1;

/// Gives this process a network with nothing on it, so that a test can reach only its own servers.
pub fn enter_own_network() -> io::Result<()> {
    const SET_FLAGS: ioctl::Opcode = libc::SIOCSIFFLAGS as ioctl::Opcode;
    // SAFETY: the flag does not part the table of descriptors from another thread's.
    unsafe { rustix::thread::unshare_unsafe(UnshareFlags::NEWNET) }?;
    let socket = std::net::UdpSocket::bind("0.0.0.0:0")?;
    // SAFETY: the struct is plain integers, and is what this request reads.
    unsafe {
        let mut loopback: libc::ifreq = std::mem::zeroed();
        loopback.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        loopback.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        ioctl::ioctl(&socket, Updater::<SET_FLAGS, _>::new(&mut loopback))?;
    }
    Ok(())
}

/// Binds this thread, and whatever it starts, for good.
pub fn confine(sandbox: &Sandbox) -> Result<()> {
    let always = |number| Rule {
        number,
        when: When::Always,
    };
    let mut native = Vec::from_iter(calls::unguarded_by_landlock().map(always));
    let mut narrow = Vec::from_iter(
        NARROW
            .changes
            .iter()
            .copied()
            .chain(NARROW_CHANGES)
            .map(always),
    );
    if !sandbox.services.all {
        // A Unix socket is a file, so a network of our own does not hide it.
        let when = if sandbox.has_own_network {
            When::Equal(0, libc::AF_UNIX as u32)
        } else {
            When::Always
        };
        native.push(Rule {
            number: libc::SYS_socket,
            when,
        });
        narrow.push(Rule {
            number: NARROW.socket,
            when,
        });
        narrow.extend(NARROW.socketcall.map(|number| Rule {
            number,
            when: When::Equal(0, MAKE_SOCKET),
        }));
    }
    seccomp::deny(&native, &narrow).context("this system has no seccomp")
}
