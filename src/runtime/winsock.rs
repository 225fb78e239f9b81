//! Our stand-ins for those functions of Winsock that can reach a server.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::server_rules::{is_refused, parse};

const ACCESS_DENIED: u32 = 10013;
const SOCKET_LEVEL: i32 = 0xffff;
const SOCKET_TYPE_OPTION: i32 = 0x1008;
const DATAGRAM: i32 = 2;
const GET_EXTENSION: u32 = 0xc800_0006;
/// The first fields of the GUIDs `WSAID_CONNECTEX` and `WSAID_WSASENDMSG`.
const CONNECT_EX_ID: u32 = 0x25a2_07b9;
const SEND_MESSAGE_ID: u32 = 0xa441_e712;
/// What a failed call returns. Some functions give a code, and others a `BOOL`.
const SOCKET_ERROR: i32 = -1;
const FALSE: i32 = 0;

type Extra = *const c_void;
type GetOption = unsafe extern "system" fn(usize, i32, i32, *mut i32, *mut i32) -> i32;

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn SetLastError(code: u32);
}

/// Winsock's `getsockopt`. Linking to it would load Winsock into programs that have no use for it.
pub static GET_OPTION: AtomicUsize = AtomicUsize::new(0);

/// The start of a `WSAMSG`.
#[repr(C)]
struct Message {
    address: *const u8,
    length: i32,
}

/// Our function that stands in for one of Winsock's.
pub struct Hook {
    /// Where our function looks for the real one.
    kept: &'static AtomicUsize,
    ours: usize,
}

impl Hook {
    /// Gives the address of our function, which from now on leads to `real`.
    pub fn before(&self, real: usize) -> usize {
        self.kept.store(real, Relaxed);
        self.ours
    }
}

/// A [`Hook`], given the parameters and the body of our function. The body knows the real one by the name between the bars.
macro_rules! hook {
    (($($name:ident: $Type:ty),*) |$real:ident| $body:expr) => {{
        type Function = unsafe extern "system" fn($($Type),*) -> i32;
        static REAL: AtomicUsize = AtomicUsize::new(0);
        unsafe extern "system" fn ours($($name: $Type),*) -> i32 {
            // SAFETY: the caller's promises are those of the real function, which was stored before anything led here.
            unsafe {
                let $real = std::mem::transmute::<usize, Function>(REAL.load(Relaxed));
                $body
            }
        }
        Hook { kept: &REAL, ours: ours as Function as usize }
    }};
}

/// For a function that takes an address: what it returns on failure, and its parameters before and after the address.
macro_rules! with_address {
    ($failure:expr, ($($before:ident: $Before:ty),*), ($($after:ident: $After:ty),*)) => {
        hook!((socket: usize, $($before: $Before,)* address: *const u8, length: i32 $(, $after: $After)*) |real| {
            if refuses(socket, address, length) { $failure } else { real(socket, $($before,)* address, length, $($after),*) }
        })
    };
}

/// For a function that finds the address itself, given the parameters that name the server. We learn the address only once
/// it has connected. It has sent no data by then, and its caller is told that it failed.
macro_rules! with_name {
    ($($name:ident),*) => {
        hook!((socket: usize, $($name: Extra,)* own_length: Extra, own: Extra, length: *mut i32, address: *mut u8, timeout: Extra, reserved: Extra) |real| {
            let mut spare = ([0; 128], 128);
            let is_wanted = !address.is_null() && !length.is_null();
            let (address, length) = if is_wanted { (address, length) } else { (spare.0.as_mut_ptr(), &raw mut spare.1) };
            let result = real(socket, $($name,)* own_length, own, length, address, timeout, reserved);
            if result != FALSE && refuses(socket, address, *length) { FALSE } else { result }
        })
    };
}

/// A macro, since each of its two hooks must keep a real function of its own.
macro_rules! send_message {
    () => {
        hook!((socket: usize, message: *const Message, flags: u32, sent: Extra, overlapped: Extra, done: Extra) |real| {
            let is_closed = message.as_ref().is_some_and(|it| refuses(socket, it.address, it.length));
            if is_closed { SOCKET_ERROR } else { real(socket, message, flags, sent, overlapped, done) }
        })
    };
}

/// By the names under which programs import them.
pub fn hooks() -> [(&'static CStr, Hook); 9] {
    [
        (c"connect", with_address!(SOCKET_ERROR, (), ())),
        (
            c"WSAConnect",
            with_address!(SOCKET_ERROR, (), (sent: Extra, received: Extra, quality: Extra, group: Extra)),
        ),
        (
            c"sendto",
            with_address!(SOCKET_ERROR, (data: Extra, size: i32, flags: i32), ()),
        ),
        (
            c"WSASendTo",
            with_address!(SOCKET_ERROR, (buffers: Extra, count: u32, sent: Extra, flags: u32), (overlapped: Extra, done: Extra)),
        ),
        (c"WSAConnectByNameA", with_name!(host, port)),
        (c"WSAConnectByNameW", with_name!(host, port)),
        (c"WSAConnectByList", with_name!(addresses)),
        (c"WSASendMsg", send_message!()),
        (c"WSAIoctl", control()),
    ]
}

/// `ConnectEx` is not imported: a program asks `WSAIoctl` for it. It can get `WSASendMsg` in that way too.
fn control() -> Hook {
    hook!((socket: usize, code: u32, id: *const u32, id_size: u32, function: *mut usize, room: u32, size: Extra, overlapped: Extra, done: Extra) |real| {
        let result = real(socket, code, id, id_size, function, room, size, overlapped, done);
        if result == 0 && code == GET_EXTENSION {
            let hook = match id.read_unaligned() {
                CONNECT_EX_ID => connect_ex(),
                SEND_MESSAGE_ID => send_message!(),
                _ => return result,
            };
            function.write_unaligned(hook.before(function.read_unaligned()));
        }
        result
    })
}

fn connect_ex() -> Hook {
    with_address!(FALSE, (), (data: Extra, size: u32, sent: Extra, overlapped: Extra))
}

/// If it does, it also sets the error.
///
/// # Safety
/// `address` is null, or has `length` bytes.
unsafe fn refuses(socket: usize, address: *const u8, length: i32) -> bool {
    let bytes = match usize::try_from(length) {
        // SAFETY: the caller's promise.
        Ok(length) if !address.is_null() => unsafe { std::slice::from_raw_parts(address, length) },
        _ => &[],
    };
    let is_closed = parse(bytes).is_some_and(|address| is_refused(address, is_udp(socket)));
    if is_closed {
        SetLastError(ACCESS_DENIED);
    }
    is_closed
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
