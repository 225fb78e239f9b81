//! Keeps a test from outside servers on Windows, where the launcher cannot watch its system calls.
//!
//! The program imports Winsock's functions that take a server's address. We point those imports at our own functions, which
//! follow the launcher's rules.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsString, c_char, c_void};
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::protocol::{ANY_SERVER, LOG_EXTENSION, RULES_EXTENSION};

const NAME_SERVER_PORT: u16 = 53;
const IPV4: u8 = 2;
const IPV6: u8 = 23;
const ACCESS_DENIED: u32 = 10013;
const SOCKET_LEVEL: i32 = 0xffff;
const SOCKET_TYPE_OPTION: i32 = 0x1008;
const DATAGRAM: i32 = 2;
const PAGE_READWRITE: u32 = 4;
const PIN_MODULE_AT_ADDRESS: u32 = 5;

type Module = *mut u8;
type Extra = *const c_void;
type GetOption = unsafe extern "system" fn(usize, i32, i32, *mut i32, *mut i32) -> i32;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn GetCurrentProcess() -> *mut c_void;
    safe fn SetLastError(code: u32);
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

/// Winsock's `getsockopt`. Linking to it would load Winsock into programs that have no use for it.
static GET_OPTION: AtomicUsize = AtomicUsize::new(0);

/// A path in UTF-16, followed by NULs.
pub type WidePath = [u16; 1024];

static BOARD: OnceLock<WidePath> = OnceLock::new();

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
        for Hook { name, kept, ours } in hooks() {
            let real = GetProcAddress(winsock, name.as_ptr());
            kept.store(real, Relaxed);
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

/// One of Winsock's functions, and ours that stands in for it.
struct Hook {
    name: &'static CStr,
    /// Where our function looks for the real one.
    kept: &'static AtomicUsize,
    ours: usize,
}

/// A [`Hook`] for a function, given the types of its parameters before and after the address and its length.
macro_rules! hook {
    ($name:literal, ($($before:ident: $Before:ty),*), ($($after:ident: $After:ty),*)) => {{
        type Function = unsafe extern "system" fn(usize, $($Before,)* *const u8, i32, $($After),*) -> i32;
        static REAL: AtomicUsize = AtomicUsize::new(0);
        unsafe extern "system" fn ours(socket: usize, $($before: $Before,)* address: *const u8, length: i32, $($after: $After),*) -> i32 {
            // SAFETY: the caller's promises are those of the real function, which was stored before any import led here.
            unsafe {
                let real = std::mem::transmute::<usize, Function>(REAL.load(Relaxed));
                if_allowed(socket, address, length, || real(socket, $($before,)* address, length, $($after),*))
            }
        }
        Hook { name: $name, kept: &REAL, ours: ours as Function as usize }
    }};
}

fn hooks() -> [Hook; 4] {
    [
        hook!(c"connect", (), ()),
        hook!(c"WSAConnect", (), (sent: Extra, received: Extra, quality: Extra, group: Extra)),
        hook!(c"sendto", (data: Extra, size: i32, flags: i32), ()),
        hook!(c"WSASendTo", (buffers: Extra, count: u32, sent: Extra, flags: u32), (overlapped: Extra, done: Extra)),
    ]
}

/// # Safety
/// `address` is null, or has `length` bytes.
unsafe fn if_allowed(
    socket: usize,
    address: *const u8,
    length: i32,
    call: impl FnOnce() -> i32,
) -> i32 {
    let bytes = match usize::try_from(length) {
        // SAFETY: the caller's promise.
        Ok(length) if !address.is_null() => unsafe { std::slice::from_raw_parts(address, length) },
        _ => &[],
    };
    if parse(bytes).is_some_and(|address| is_refused(address, is_udp(socket))) {
        SetLastError(ACCESS_DENIED);
        return -1;
    }
    call()
}

fn is_udp(socket: usize) -> bool {
    let (mut kind, mut length) = (0, size_of::<i32>() as i32);
    // SAFETY: the function was stored before any import led here, and `kind` has `length` bytes.
    unsafe {
        let get_option = std::mem::transmute::<usize, GetOption>(GET_OPTION.load(Relaxed));
        get_option(
            socket,
            SOCKET_LEVEL,
            SOCKET_TYPE_OPTION,
            &mut kind,
            &mut length,
        );
    }
    kind == DATAGRAM
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
fn parse(bytes: &[u8]) -> Option<SocketAddr> {
    let ip = match *bytes.first()? {
        IPV4 => IpAddr::from(<[u8; 4]>::try_from(bytes.get(4..8)?).ok()?),
        IPV6 => IpAddr::from(<[u8; 16]>::try_from(bytes.get(8..24)?).ok()?),
        _ => return None,
    };
    Some((ip.to_canonical(), u16::from_be_bytes([bytes[2], bytes[3]])).into())
}

/// Also logs the address, if it is an outside server's.
fn is_refused(address: SocketAddr, is_udp: bool) -> bool {
    let units = BOARD.get().into_iter().flatten().take_while(|it| **it != 0);
    let board = PathBuf::from(OsString::from_wide(&Vec::from_iter(units.copied())));
    let Ok(rules) = std::fs::read_to_string(board.with_extension(RULES_EXTENSION)) else {
        return true;
    };
    let [tcp_ports, udp_ports, allowed] = rules.split('\n').collect::<Vec<_>>()[..] else {
        return true;
    };
    let listening = if is_udp { udp_ports } else { tcp_ports };
    let names = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
    if address.port() == NAME_SERVER_PORT
        || is_local && !names(listening, &address.port().to_string())
    {
        return false;
    }
    if let Ok(mut log) = std::fs::File::options()
        .append(true)
        .open(board.with_extension(LOG_EXTENSION))
    {
        let _ = log.write_all(format!("{address}\n").as_bytes());
    }
    allowed != ANY_SERVER && !names(allowed, &address.to_string())
}
