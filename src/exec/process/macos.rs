//! macOS, and with less still the BSDs. Only macOS has a sandbox. A daemon that leaves both its
//! parent and its process group is out of our reach.

use libc::pid_t;

use crate::exec::process::watchdog::Reading;

pub use crate::exec::process::unwatched::*;

pub const MAXRSS_UNIT: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

/// Binds this process, and whatever it starts, for good.
#[cfg(target_os = "macos")]
pub fn confine(sandbox: &crate::exec::process::Sandbox) -> anyhow::Result<()> {
    use std::ffi::{CStr, CString, c_char, c_int};
    unsafe extern "C" {
        fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
    }
    let netstat = std::process::Command::new("/usr/sbin/netstat")
        .args(["-an", "-p", "tcp"])
        .output()?;
    anyhow::ensure!(netstat.status.success(), "`netstat` failed");
    let profile = CString::new(crate::exec::process::seatbelt::profile(
        sandbox,
        &String::from_utf8_lossy(&netstat.stdout),
    ))?;
    let mut error = std::ptr::null_mut();
    // SAFETY: the profile ends in a NUL, and so does the error, if the call sets one.
    unsafe {
        if sandbox_init(profile.as_ptr(), 0, &mut error) != 0 {
            let why = if error.is_null() {
                c""
            } else {
                CStr::from_ptr(error)
            };
            anyhow::bail!("the system refuses our profile: {}", why.to_string_lossy());
        }
    }
    Ok(())
}

#[cfg(not(target_os = "macos"))]
pub fn confine(_: &crate::exec::process::Sandbox) -> anyhow::Result<()> {
    anyhow::bail!("we know of no sandbox for this system")
}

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
    // The resident size leaves out the pages that the system has compressed, and the footprint counts them.
    // SAFETY: the struct is plain integers, for which zero is valid, and is the one that this flavour fills.
    unsafe {
        let mut usage: libc::rusage_info_v2 = std::mem::zeroed();
        libc::proc_pid_rusage(process, libc::RUSAGE_INFO_V2, (&raw mut usage).cast());
        usage.ri_phys_footprint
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
