//! macOS, and with less still the BSDs. There is no sandbox, and a daemon that leaves both its
//! parent and its process group is out of our reach.

use libc::pid_t;

use crate::exec::process::watchdog::Reading;

pub use crate::exec::process::unconfined::*;

pub const MAXRSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

/// Here a hang is known only by the clock.
pub fn reading(process: pid_t, _: bool) -> Reading {
    Reading {
        resident_bytes: resident_bytes(process),
        ..Reading::default()
    }
}

pub fn nameless_bytes(_: pid_t) -> u64 {
    0
}

pub fn adopt_orphans() {}

#[cfg(target_os = "macos")]
pub fn children(parent: pid_t) -> Vec<pid_t> {
    let mut ids: Vec<pid_t> = vec![0; 1024];
    // SAFETY: the buffer is as long as the size that we pass.
    unsafe {
        libc::proc_listchildpids(
            parent,
            ids.as_mut_ptr().cast(),
            size_of_val(&*ids) as libc::c_int,
        )
    };
    ids.retain(|id| *id > 0);
    ids
}

#[cfg(target_os = "macos")]
fn resident_bytes(process: pid_t) -> u64 {
    let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
    // SAFETY: the struct is plain integers, for which zero is valid, and is as long as `size`.
    unsafe {
        let mut task: libc::proc_taskinfo = std::mem::zeroed();
        libc::proc_pidinfo(
            process,
            libc::PROC_PIDTASKINFO,
            0,
            (&raw mut task).cast(),
            size,
        );
        task.pti_resident_size
    }
}

#[cfg(not(target_os = "macos"))]
pub fn children(_: pid_t) -> Vec<pid_t> {
    Vec::new()
}

#[cfg(not(target_os = "macos"))]
fn resident_bytes(_: pid_t) -> u64 {
    0
}
