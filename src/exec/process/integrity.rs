//! The sandbox on Windows. A process of low integrity can change only what is labelled low, and lowering needs no rights.
#![allow(unsafe_code)]

use super::Sandbox;
use anyhow::{Result, ensure};
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Command;
use std::ptr::null_mut;
use windows_sys::Win32::Security::{
    CreateWellKnownSid, SECURITY_MAX_SID_SIZE, SID_AND_ATTRIBUTES, SetTokenInformation,
    TOKEN_ADJUST_DEFAULT, TOKEN_MANDATORY_LABEL, TokenIntegrityLevel, WinLowLabelSid,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

const SE_GROUP_INTEGRITY: u32 = 0x20;

/// Binds this process, and whatever it starts, for good.
pub fn confine(sandbox: &Sandbox) -> Result<()> {
    for folder in sandbox.open_folders().filter(|folder| folder.exists()) {
        let labelled = Command::new("icacls")
            .arg(folder)
            .args(["/setintegritylevel", "(OI)(CI)L", "/L", "/Q"])
            .output()?;
        ensure!(
            labelled.status.success(),
            "`icacls` cannot open `{folder}` to tests"
        );
    }
    Ok(lower_own_integrity()?)
}

fn lower_own_integrity() -> io::Result<()> {
    let succeeded = |result: i32| {
        if result == 0 {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    };
    let mut sid = [0_u32; SECURITY_MAX_SID_SIZE as usize / 4];
    let mut length = SECURITY_MAX_SID_SIZE;
    let mut token = null_mut();
    // SAFETY: `sid` is as long as `length` says and outlives the label, and nothing else owns the new handle.
    unsafe {
        succeeded(CreateWellKnownSid(
            WinLowLabelSid,
            null_mut(),
            sid.as_mut_ptr().cast(),
            &mut length,
        ))?;
        succeeded(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_ADJUST_DEFAULT,
            &mut token,
        ))?;
        let token = OwnedHandle::from_raw_handle(token);
        let label = TOKEN_MANDATORY_LABEL {
            Label: SID_AND_ATTRIBUTES {
                Sid: sid.as_mut_ptr().cast(),
                Attributes: SE_GROUP_INTEGRITY,
            },
        };
        let size = size_of_val(&label) as u32 + length;
        succeeded(SetTokenInformation(
            token.as_raw_handle(),
            TokenIntegrityLevel,
            (&raw const label).cast(),
            size,
        ))
    }
}
