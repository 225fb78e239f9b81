//! Keeps a test from outside servers on Windows, where the launcher cannot watch its system calls.
//!
//! The program imports Winsock's functions that take a server's address. We point those imports at our own functions, which
//! follow the launcher's rules.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_void};
use std::sync::atomic::Ordering::Relaxed;

use super::server_rules::{BOARD, WidePath};
use super::winsock::{GET_OPTION, hooks};

const PAGE_READWRITE: u32 = 4;
const PIN_MODULE_AT_ADDRESS: u32 = 5;

type Module = *mut u8;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentProcess() -> *mut c_void;
    fn GetModuleHandleExA(flags: u32, name: *const c_char, module: *mut Module) -> i32;
    fn GetProcAddress(module: Module, name: *const c_char) -> usize;
    fn K32EnumProcessModules(
        process: *mut c_void,
        modules: *mut Module,
        room: u32,
        needed: *mut u32,
    ) -> i32;
    fn VirtualProtect(at: *mut usize, bytes: usize, how: u32, before: *mut u32) -> i32;
}

/// Follows the rules that lie beside this board from now on. Allocates nothing, since the user's allocator may hold a probe.
pub fn guard(board: &WidePath) {
    if BOARD.set(*board).is_err() {
        return;
    }
    let (mut winsock, mut own) = (std::ptr::null_mut(), std::ptr::null_mut());
    let mut modules: [Module; 1024] = [std::ptr::null_mut(); 1024];
    // SAFETY: each name ends in a NUL, each buffer is as long as we say, and each module is one that the loader has listed.
    unsafe {
        if GetModuleHandleExA(0, c"ws2_32.dll".as_ptr(), &mut winsock) == 0 {
            return;
        }
        // We may be in a library, and other modules are about to point into it.
        GetModuleHandleExA(PIN_MODULE_AT_ADDRESS, GET_OPTION.as_ptr().cast(), &mut own);
        let room = size_of_val(&modules) as u32;
        K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &mut 0);
        GET_OPTION.store(GetProcAddress(winsock, c"getsockopt".as_ptr()), Relaxed);
        for (name, hook) in hooks() {
            let real = GetProcAddress(winsock, name.as_ptr());
            let ours = hook.before(real);
            for module in modules.iter().take_while(|it| !it.is_null()) {
                redirect(*module, real, ours);
            }
        }
    }
}

/// Walks the import table, as Microsoft's "PE Format" describes it.
///
/// # Safety
/// `module` is the start of a loaded image.
unsafe fn redirect(module: Module, real: usize, replacement: usize) {
    const HEADER_POINTER: usize = 0x3c;
    const IMPORTS_POINTER: usize = if size_of::<usize>() == 8 { 144 } else { 128 };
    const DESCRIPTOR_SIZE: usize = 20;
    const ADDRESSES_POINTER: usize = 16;
    // SAFETY: the loader has followed the same offsets. Both lists end with a zero.
    unsafe {
        let offset = |at: usize| module.add(at).cast::<u32>().read_unaligned() as usize;
        let imports = offset(offset(HEADER_POINTER) + IMPORTS_POINTER);
        if imports == 0 {
            return;
        }
        let lists = (imports..)
            .step_by(DESCRIPTOR_SIZE)
            .map(|at| offset(at + ADDRESSES_POINTER));
        for list in lists.take_while(|at| *at != 0) {
            let slots = (0..).map(|index| module.add(list).cast::<usize>().add(index));
            for slot in slots.take_while(|slot| slot.read_unaligned() != 0) {
                let mut before = 0;
                if slot.read_unaligned() == real
                    && VirtualProtect(slot, size_of::<usize>(), PAGE_READWRITE, &mut before) != 0
                {
                    slot.write_unaligned(replacement);
                    VirtualProtect(slot, size_of::<usize>(), before, &mut before);
                }
            }
        }
    }
}
