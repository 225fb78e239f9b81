//! Finds and maps this process's board. Without one, the probes do nothing.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize, Ordering};

use super::protocol::{NO_VALUE, STATE};

pub type Board = &'static [AtomicU32];

static SOUGHT: AtomicBool = AtomicBool::new(false);
static START: AtomicPtr<AtomicU32> = AtomicPtr::new(std::ptr::null_mut());
static WORDS: AtomicUsize = AtomicUsize::new(0);

/// Takes no lock, since a probe can run inside an allocator or a signal handler. Threads that race
/// here map the same file twice, which is harmless.
#[inline]
pub fn find_board(folder: &str) -> Option<Board> {
    if !SOUGHT.load(Ordering::Acquire) {
        attach(folder);
    }
    board()
}

/// The board, once it has been found.
#[inline]
pub fn board() -> Option<Board> {
    let start = START.load(Ordering::Acquire);
    // SAFETY: `attach` stores the start of a mapping that is never unmapped, after its length.
    (!start.is_null())
        .then(|| unsafe { std::slice::from_raw_parts(start, WORDS.load(Ordering::Relaxed)) })
}

#[cold]
fn attach(folder: &str) {
    if board().is_none() {
        keep(system::map(folder));
    }
    #[cfg(target_os = "linux")]
    system::end_with_launcher(folder);
    SOUGHT.store(true, Ordering::Release);
}

fn keep(mapping: Option<(*mut std::ffi::c_void, usize)>) {
    if let Some((start, bytes)) = mapping {
        WORDS.store(bytes / 4, Ordering::Relaxed);
        START.store(start.cast(), Ordering::Release);
    }
}

/// Maps the board before `main`. By the first probe, a test may have used up its descriptors or dropped its rights.
#[cfg(all(discover_runtime, any(target_os = "linux", target_os = "macos")))]
#[used]
// SAFETY: both sections hold functions of this type, for the loader to call.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static AT_START: extern "C" fn() = {
    extern "C" fn map_early() {
        keep(system::named().and_then(system::map_descriptor));
    }
    map_early
};

#[cfg(unix)]
mod system {
    use std::ffi::{c_char, c_int, c_void};
    use std::fs::File;
    use std::io::{Read, Write};
    use std::os::fd::FromRawFd;

    use super::super::protocol::BOARD_VARIABLE;

    const READ_ONLY: c_int = 0;
    const READ_WRITE: c_int = 2;
    const PROT_READ_WRITE: c_int = 3;
    const MAP_SHARED: c_int = 1;

    unsafe extern "C" {
        safe fn getsid(process: c_int) -> c_int;
        safe fn getppid() -> c_int;
        fn getenv(name: *const c_char) -> *const c_char;
        fn open(path: *const c_char, flags: c_int, ...) -> c_int;
        fn mmap(
            at: *mut c_void,
            n: usize,
            how: c_int,
            flags: c_int,
            fd: c_int,
            from: isize,
        ) -> *mut c_void;
    }

    pub fn map(folder: &str) -> Option<(*mut c_void, usize)> {
        let sessions = || {
            [0, getppid()]
                .into_iter()
                .find_map(|process| of_launcher(folder, getsid(process)))
        };
        // A parent that ends meanwhile breaks the chain of ancestors, so that gets a second try.
        let fd = named()
            .or_else(sessions)
            .or_else(|| of_ancestor(folder))
            .or_else(|| of_ancestor(folder))?;
        map_descriptor(fd)
    }

    pub fn map_descriptor(fd: c_int) -> Option<(*mut c_void, usize)> {
        // SAFETY: the descriptor was just opened, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(fd) };
        let bytes = file.metadata().ok()?.len() as usize;
        // SAFETY: a new mapping at an address of the kernel's choice aliases nothing.
        let start = unsafe {
            mmap(
                std::ptr::null_mut(),
                bytes,
                PROT_READ_WRITE,
                MAP_SHARED,
                fd,
                0,
            )
        };
        (start as isize != -1).then_some((start, bytes))
    }

    pub fn named() -> Option<c_int> {
        let mut name = [0u8; BOARD_VARIABLE.len() + 1];
        name[..BOARD_VARIABLE.len()].copy_from_slice(BOARD_VARIABLE.as_bytes());
        // SAFETY: `name` ends in a NUL, and so does what `getenv` returns unless it is null.
        let fd = unsafe {
            let path = getenv(name.as_ptr().cast());
            if path.is_null() {
                -1
            } else {
                open(path, READ_WRITE)
            }
        };
        (fd >= 0).then_some(fd)
    }

    /// A child started with an empty environment is still in its launcher's session, or else its descendant. Each
    /// board is named after its launcher.
    fn of_launcher(folder: &str, process: c_int) -> Option<c_int> {
        open_path(format_args!("{folder}/{process}"), READ_WRITE)
    }

    fn of_ancestor(folder: &str) -> Option<c_int> {
        std::iter::successors(Some(getppid()), |process| parent_of(*process))
            .find_map(|it| of_launcher(folder, it))
    }

    fn parent_of(process: c_int) -> Option<c_int> {
        // SAFETY: the descriptor was just opened, and nothing else owns it.
        let mut file = unsafe {
            File::from_raw_fd(open_path(format_args!("/proc/{process}/stat"), READ_ONLY)?)
        };
        let mut line = [0u8; 128];
        let length = file.read(&mut line).ok()?;
        // "ID (NAME) STATE PARENT …", where the name can hold anything.
        let after_name = line[..length].rsplit(|byte| *byte == b')').next()?;
        std::str::from_utf8(after_name)
            .ok()?
            .split(' ')
            .nth(2)?
            .parse()
            .ok()
    }

    fn open_path(text: std::fmt::Arguments, flags: c_int) -> Option<c_int> {
        let mut path = [0u8; 1024];
        write!(&mut path[..], "{text}\0").ok()?;
        // SAFETY: `path` holds a NUL.
        let fd = unsafe { open(path.as_ptr().cast(), flags) };
        (fd >= 0).then_some(fd)
    }

    /// In case the launcher and the tool are killed together. A test's own children are left as they are.
    #[cfg(target_os = "linux")]
    pub fn end_with_launcher(folder: &str) {
        if let Some(fd) = of_launcher(folder, getppid()) {
            // SAFETY: the descriptor was just opened, and nothing else owns it.
            drop(unsafe { File::from_raw_fd(fd) });
            const SET_PARENT_DEATH_SIGNAL: c_int = 1;
            const KILL: std::ffi::c_ulong = 9;
            unsafe extern "C" {
                fn prctl(option: c_int, ...) -> c_int;
            }
            // SAFETY: this option takes a plain integer, and only changes this thread's own settings.
            unsafe { prctl(SET_PARENT_DEATH_SIGNAL, KILL) };
        }
    }
}

#[cfg(windows)]
mod system {
    use std::cell::Cell;
    use std::ffi::c_void;
    use std::fs::File;
    use std::os::windows::io::{AsRawHandle, FromRawHandle};
    use std::ptr::null;

    use super::super::connections::guard;
    use super::super::protocol::BOARD_VARIABLE;
    use super::super::server_rules::WidePath;

    const PAGE_READWRITE: u32 = 4;
    const FILE_MAP_WRITE: u32 = 2;
    const READ_WRITE: u32 = 0xC000_0000;
    const SHARE_ALL: u32 = 7;
    const OPEN_EXISTING: u32 = 3;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetEnvironmentVariableW(name: *const u16, value: *mut u16, room: u32) -> u32;
        fn CreateFileW(
            path: *const u16,
            access: u32,
            share: u32,
            security: *const c_void,
            how: u32,
            flags: u32,
            template: *const c_void,
        ) -> *mut c_void;
        fn CreateFileMappingW(
            file: *mut c_void,
            security: *const c_void,
            how: u32,
            high: u32,
            low: u32,
            name: *const u16,
        ) -> *mut c_void;
        fn MapViewOfFile(
            mapping: *mut c_void,
            access: u32,
            high: u32,
            low: u32,
            n: usize,
        ) -> *mut c_void;
    }

    const SNAPSHOT_OF_PROCESSES: u32 = 2;

    /// `PROCESSENTRY32W`.
    #[repr(C)]
    struct Process {
        size: u32,
        usage: u32,
        id: u32,
        heap: usize,
        module: u32,
        threads: u32,
        parent: u32,
        rest: [u32; 132],
    }

    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn CreateToolhelp32Snapshot(what: u32, process: u32) -> *mut c_void;
        fn Process32FirstW(snapshot: *mut c_void, entry: *mut Process) -> i32;
        fn Process32NextW(snapshot: *mut c_void, entry: *mut Process) -> i32;
        fn CloseHandle(handle: *mut c_void) -> i32;
    }

    /// Guards connections before `main`, since a test may connect before its first probe.
    #[cfg(discover_runtime)]
    #[used]
    // SAFETY: the section holds functions of this type, for the C runtime to call.
    #[unsafe(link_section = ".CRT$XCU")]
    static AT_START: extern "C" fn() = {
        extern "C" fn guard_early() {
            if let Some(path) = named_path() {
                guard(&path);
            }
        }
        guard_early
    };

    /// Without `std`, which would allocate: a test may count allocations.
    fn named_path() -> Option<WidePath> {
        let (mut name, mut path) = ([0u16; BOARD_VARIABLE.len() + 1], [0u16; 1024]);
        name.iter_mut()
            .zip(BOARD_VARIABLE.bytes())
            .for_each(|(unit, byte)| *unit = byte.into());
        // SAFETY: `name` ends in a NUL, and `path` is as long as we say.
        let length =
            unsafe { GetEnvironmentVariableW(name.as_ptr(), path.as_mut_ptr(), path.len() as u32) };
        (1..path.len()).contains(&(length as usize)).then_some(path)
    }

    /// No replacement can run without the board, so none runs with connections unguarded.
    fn open(path: WidePath) -> Option<File> {
        // SAFETY: `path` ends in a NUL, and nothing else owns the new handle.
        let file = unsafe {
            let handle = CreateFileW(
                path.as_ptr(),
                READ_WRITE,
                SHARE_ALL,
                null(),
                OPEN_EXISTING,
                0,
                null(),
            );
            (handle as isize != -1).then(|| File::from_raw_handle(handle))
        };
        file.inspect(|_| guard(&path))
    }

    /// A child started with an empty environment is still its launcher's descendant, and each board is named after its
    /// launcher.
    fn of_ancestor(folder: &str) -> Option<File> {
        let (snapshot, mut parents) = (
            CreateToolhelp32Snapshot(SNAPSHOT_OF_PROCESSES, 0),
            std::collections::HashMap::new(),
        );
        // SAFETY: the entry is plain integers, and says its own size. A handle that is not valid only makes each call fail.
        unsafe {
            let mut entry = Process {
                size: size_of::<Process>() as u32,
                ..std::mem::zeroed()
            };
            let mut has_entry = Process32FirstW(snapshot, &mut entry);
            while has_entry != 0 {
                parents.insert(entry.id, entry.parent);
                has_entry = Process32NextW(snapshot, &mut entry);
            }
            CloseHandle(snapshot);
        }
        let mut ancestors =
            std::iter::successors(Some(std::process::id()), |process| parents.remove(process));
        ancestors.find_map(|process| {
            let mut path: WidePath = [0; 1024];
            let text = format!("{folder}\\{process}");
            path[..1023]
                .iter_mut()
                .zip(text.encode_utf16())
                .for_each(|(unit, letter)| *unit = letter);
            open(path)
        })
    }

    thread_local!(static MAPPING: Cell<bool> = const { Cell::new(false) });

    pub fn map(folder: &str) -> Option<(*mut c_void, usize)> {
        // The search among ancestors allocates, and the allocator may hold a probe.
        if MAPPING.replace(true) {
            return None;
        }
        let file = named_path()
            .and_then(open)
            .or_else(|| of_ancestor(folder))?;
        let bytes = file.metadata().ok()?.len() as usize;
        // SAFETY: the handle is open, and a failed mapping only makes the view fail too.
        let start = unsafe {
            let mapping =
                CreateFileMappingW(file.as_raw_handle(), null(), PAGE_READWRITE, 0, 0, null());
            MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0)
        };
        (!start.is_null()).then_some((start, bytes))
    }
}

#[cfg(not(any(unix, windows)))]
mod system {
    pub fn map(_: &str) -> Option<(*mut std::ffi::c_void, usize)> {
        None
    }
}

/// Keeps `value` for ever. Small ones go to a static arena, so that a replacement for `&T` does
/// not allocate where the body did not.
#[inline]
pub fn leak<'a, T>(value: T) -> &'a mut T {
    match reserve(size_of::<T>(), align_of::<T>()) {
        // SAFETY: the space is aligned and large enough for a `T`, and is handed out only once.
        Some(space) => unsafe {
            space.cast::<T>().write(value);
            &mut *space.cast::<T>()
        },
        None => Box::leak(Box::new(value)),
    }
}

fn reserve(size: usize, align: usize) -> Option<*mut u8> {
    const CAPACITY: usize = 1 << 20;
    static mut ARENA: [u8; CAPACITY] = [0; CAPACITY];
    static USED: AtomicUsize = AtomicUsize::new(0);
    let take = |used: usize| {
        used.checked_add(size + align)
            .filter(|end| *end <= CAPACITY)
    };
    let used = USED
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
        .ok()?;
    let space = (&raw mut ARENA).cast::<u8>().wrapping_add(used);
    Some(space.wrapping_add(space.align_offset(align)))
}

pub(super) fn give_up() -> ! {
    if let Some(board) = board() {
        board[STATE].store(NO_VALUE, Ordering::Relaxed);
    }
    std::process::exit(1)
}
