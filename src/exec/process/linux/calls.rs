//! The system calls that we watch, and what each one means.

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use Links::{ByFlags, Followed, Kept};
use Name::{At, Descriptor, Plain};
use libc::c_long;

use super::seccomp::{Notice, Rule, When};

const WRITING_FLAGS: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;
const PAGE: usize = 4096;
/// Newer calls, which have one number on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

/// What a call asks for. Paths are absolute, with their links not yet followed.
#[derive(Debug)]
pub enum Call {
    Read(PathBuf),
    /// An `open` of a folder.
    List(PathBuf),
    Run(PathBuf),
    /// An `open` that may write, with its flags.
    Open(PathBuf, i32),
    Make(PathBuf),
    Remove(PathBuf),
    /// Of a file's length, mode, owner, times or attributes.
    Change {
        path: PathBuf,
        follows_link: bool,
    },
    Rename(PathBuf, PathBuf),
    /// A hard link, from the old name to the new.
    Link(PathBuf, PathBuf),
    /// With the socket's descriptor.
    Bind(i32, Option<Address>),
    Listen(i32),
    Connect(i32, Option<Address>),
    StartTask,
    /// Something that would go round the watching, in words.
    Unwatchable(&'static str),
}

#[derive(Debug)]
pub enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    Abstract(String),
}

/// Where a call has a path: the positions of its arguments.
#[derive(Clone, Copy)]
enum Name {
    Plain(usize),
    /// A folder's descriptor, and in the next argument a path from there.
    At(usize),
    Descriptor(usize),
}

#[derive(Clone, Copy)]
enum Links {
    Followed,
    Kept,
    /// As the flags at this position say.
    ByFlags(usize),
}

/// The form of a call's arguments.
#[derive(Clone, Copy)]
enum Form {
    Read(Name),
    Run(Name),
    /// With the position of the flags.
    Open(Name, usize),
    /// `openat2`, whose flags are in memory.
    OpenByStruct,
    #[cfg(target_arch = "x86_64")]
    Create,
    Make(Name),
    Remove(Name),
    Truncate,
    Change(Name, Links),
    Rename(Name, Name),
    Link(Name, Name),
    Bind,
    Listen,
    Connect,
    SendTo,
    SendMessage,
    StartTask,
    Ring,
}

#[rustfmt::skip]
const CALLS: &[(c_long, Form)] = &[
    (libc::SYS_openat, Form::Open(At(0), 2)),
    (libc::SYS_openat2, Form::OpenByStruct),
    (libc::SYS_statx, Form::Read(At(0))),
    (libc::SYS_faccessat, Form::Read(At(0))),
    (libc::SYS_faccessat2, Form::Read(At(0))),
    (libc::SYS_readlinkat, Form::Read(At(0))),
    (libc::SYS_execve, Form::Run(Plain(0))),
    (libc::SYS_execveat, Form::Run(At(0))),
    (libc::SYS_mkdirat, Form::Make(At(0))),
    (libc::SYS_mknodat, Form::Make(At(0))),
    (libc::SYS_symlinkat, Form::Make(At(1))),
    (libc::SYS_unlinkat, Form::Remove(At(0))),
    (libc::SYS_renameat2, Form::Rename(At(0), At(2))),
    (libc::SYS_linkat, Form::Link(At(0), At(2))),
    (libc::SYS_truncate, Form::Truncate),
    (libc::SYS_fchmod, Form::Change(Descriptor(0), Followed)),
    (libc::SYS_fchmodat, Form::Change(At(0), Followed)),
    (FCHMODAT2, Form::Change(At(0), ByFlags(3))),
    (libc::SYS_fchown, Form::Change(Descriptor(0), Followed)),
    (libc::SYS_fchownat, Form::Change(At(0), ByFlags(4))),
    (libc::SYS_utimensat, Form::Change(At(0), ByFlags(3))),
    (libc::SYS_setxattr, Form::Change(Plain(0), Followed)),
    (libc::SYS_lsetxattr, Form::Change(Plain(0), Kept)),
    (libc::SYS_fsetxattr, Form::Change(Descriptor(0), Followed)),
    (SETXATTRAT, Form::Change(At(0), ByFlags(2))),
    (libc::SYS_removexattr, Form::Change(Plain(0), Followed)),
    (libc::SYS_lremovexattr, Form::Change(Plain(0), Kept)),
    (libc::SYS_fremovexattr, Form::Change(Descriptor(0), Followed)),
    (REMOVEXATTRAT, Form::Change(At(0), ByFlags(2))),
    (FILE_SETATTR, Form::Change(At(0), ByFlags(4))),
    (libc::SYS_bind, Form::Bind),
    (libc::SYS_listen, Form::Listen),
    (libc::SYS_connect, Form::Connect),
    (libc::SYS_sendto, Form::SendTo),
    (libc::SYS_sendmsg, Form::SendMessage),
    (libc::SYS_sendmmsg, Form::SendMessage),
    (libc::SYS_clone, Form::StartTask),
    (libc::SYS_clone3, Form::StartTask),
    (libc::SYS_io_uring_setup, Form::Ring),
    #[cfg(target_pointer_width = "64")] (libc::SYS_newfstatat, Form::Read(At(0))),
    #[cfg(target_arch = "aarch64")] (38, Form::Rename(At(0), At(2))),
];

/// The older calls, which later architectures do not have.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_CALLS: &[(c_long, Form)] = &[
    (libc::SYS_open, Form::Open(Plain(0), 1)),
    (libc::SYS_creat, Form::Create),
    (libc::SYS_stat, Form::Read(Plain(0))),
    (libc::SYS_lstat, Form::Read(Plain(0))),
    (libc::SYS_access, Form::Read(Plain(0))),
    (libc::SYS_readlink, Form::Read(Plain(0))),
    (libc::SYS_mkdir, Form::Make(Plain(0))),
    (libc::SYS_mknod, Form::Make(Plain(0))),
    (libc::SYS_symlink, Form::Make(Plain(1))),
    (libc::SYS_unlink, Form::Remove(Plain(0))),
    (libc::SYS_rmdir, Form::Remove(Plain(0))),
    (libc::SYS_rename, Form::Rename(Plain(0), Plain(1))),
    (libc::SYS_renameat, Form::Rename(At(0), At(2))),
    (libc::SYS_link, Form::Link(Plain(0), Plain(1))),
    (libc::SYS_chmod, Form::Change(Plain(0), Followed)),
    (libc::SYS_chown, Form::Change(Plain(0), Followed)),
    (libc::SYS_lchown, Form::Change(Plain(0), Kept)),
    (libc::SYS_utime, Form::Change(Plain(0), Followed)),
    (libc::SYS_utimes, Form::Change(Plain(0), Followed)),
    (libc::SYS_futimesat, Form::Change(At(0), Followed)),
    (libc::SYS_fork, Form::StartTask),
    (libc::SYS_vfork, Form::StartTask),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Form)] = &[];

fn all() -> impl Iterator<Item = (c_long, Form)> {
    CALLS.iter().chain(OLDER_CALLS).copied()
}

/// Trials need only the writes and the connections, which the filter can pick out by itself.
pub fn rules(watches_reads: bool) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (number, form) in all() {
        let when = match form {
            Form::Read(_) | Form::Run(_) | Form::StartTask if !watches_reads => continue,
            Form::Open(_, flags) if !watches_reads => {
                When::AnyBit(flags as u32, WRITING_FLAGS as u32)
            }
            // The length of the address, which a connected socket does not give.
            Form::SendTo => When::AnyBit(5, u32::MAX),
            _ => When::Always,
        };
        rules.push(Rule { number, when });
    }
    rules
}

/// Landlock does not guard modes, owners or times, and io_uring could make any call out of a filter's sight.
pub fn unguarded_by_landlock() -> impl Iterator<Item = c_long> {
    all()
        .filter(|(_, form)| matches!(form, Form::Change(..) | Form::Truncate | Form::Ring))
        .map(|(number, _)| number)
}

/// An error means that we cannot read the caller's memory or its folders.
pub fn read(notice: &Notice) -> io::Result<Call> {
    let Some((_, form)) = all().find(|(number, _)| Some(*number) == notice.number) else {
        return Ok(Call::Unwatchable("a program for another processor"));
    };
    let arguments = notice.arguments;
    let socket = arguments[0] as i32;
    Ok(match form {
        Form::Read(name) => Call::Read(notice.path(name)?),
        Form::Run(name) => Call::Run(notice.path(name)?),
        Form::Open(name, flags) => open(notice.path(name)?, arguments[flags] as i32),
        Form::OpenByStruct => open(notice.path(At(0))?, notice.word(arguments[2])? as i32),
        #[cfg(target_arch = "x86_64")]
        Form::Create => open(notice.path(Plain(0))?, libc::O_CREAT | libc::O_WRONLY),
        Form::Make(name) => Call::Make(notice.path(name)?),
        Form::Remove(name) => Call::Remove(notice.path(name)?),
        Form::Truncate => open(notice.path(Plain(0))?, libc::O_WRONLY),
        Form::Change(name, links) => {
            let follows_link = match links {
                Followed => true,
                Kept => false,
                ByFlags(at) => arguments[at] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0,
            };
            Call::Change {
                path: notice.path(name)?,
                follows_link,
            }
        }
        Form::Rename(from, to) => Call::Rename(notice.path(from)?, notice.path(to)?),
        Form::Link(from, to) => Call::Link(notice.path(from)?, notice.path(to)?),
        Form::Bind => Call::Bind(socket, notice.address(arguments[1], arguments[2])?),
        Form::Listen => Call::Listen(socket),
        Form::Connect => Call::Connect(socket, notice.address(arguments[1], arguments[2])?),
        Form::SendTo => Call::Connect(socket, notice.address(arguments[4], arguments[5])?),
        // A message starts with its address, and the length of that.
        Form::SendMessage => Call::Connect(
            socket,
            notice.address(notice.word(arguments[1])?, notice.word(arguments[1] + 8)?)?,
        ),
        Form::StartTask => Call::StartTask,
        Form::Ring => Call::Unwatchable("io_uring"),
    })
}

fn open(path: PathBuf, flags: i32) -> Call {
    if flags & (WRITING_FLAGS | libc::O_DIRECTORY | libc::O_PATH) == libc::O_DIRECTORY {
        Call::List(path)
    } else if flags & WRITING_FLAGS == 0 {
        Call::Read(path)
    } else {
        Call::Open(path, flags)
    }
}

impl Notice {
    /// The link in `/proc` to one of the caller's open files.
    pub fn descriptor(&self, number: i32) -> PathBuf {
        match number {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread).into(),
            _ => format!("/proc/{}/fd/{number}", self.thread).into(),
        }
    }

    fn path(&self, name: Name) -> io::Result<PathBuf> {
        let (folder, path) = match name {
            Plain(at) => (libc::AT_FDCWD, self.text(self.arguments[at])?),
            At(at) => (
                self.arguments[at] as i32,
                self.text(self.arguments[at + 1])?,
            ),
            Descriptor(at) => (self.arguments[at] as i32, PathBuf::new()),
        };
        self.absolute(folder, path)
    }

    fn absolute(&self, folder: i32, path: PathBuf) -> io::Result<PathBuf> {
        if path.is_absolute() {
            return Ok(path);
        }
        // An empty path names the descriptor's own file, but not the working folder. The kernel says "not found" then.
        if path.as_os_str().is_empty() && folder == libc::AT_FDCWD {
            return Err(io::Error::from_raw_os_error(libc::ENOENT));
        }
        let start = self.descriptor(folder).read_link()?;
        // A pipe or a socket has no path, so it keeps its name in `/proc`.
        Ok(if start.is_absolute() {
            start
        } else {
            self.descriptor(folder)
        }
        .join(path))
    }

    /// A string that ends in a NUL. A null pointer is an empty one.
    fn text(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = Vec::new();
        while address != 0 && bytes.len() < libc::PATH_MAX as usize {
            let at = address as usize + bytes.len();
            // The next page may not be mapped.
            let chunk = self.memory(at as u64, (PAGE - at % PAGE).min(256))?;
            let end = chunk.iter().position(|byte| *byte == 0);
            bytes.extend(&chunk[..end.unwrap_or(chunk.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(OsString::from_vec(bytes).into())
    }

    /// `None` for no address, or one of a family that has no servers.
    fn address(&self, at: u64, length: u64) -> io::Result<Option<Address>> {
        let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
        if at == 0 || length < 3 {
            return Ok(None);
        }
        let bytes = self.memory(at, length)?;
        let family = i32::from(u16::from_ne_bytes([bytes[0], bytes[1]]));
        Ok(match (family, &bytes[2..]) {
            (libc::AF_INET, [high, low, a, b, c, d, ..]) => Some(Address::Internet(
                (
                    Ipv4Addr::new(*a, *b, *c, *d),
                    u16::from_be_bytes([*high, *low]),
                )
                    .into(),
            )),
            (libc::AF_INET6, [high, low, _, _, _, _, rest @ ..]) => {
                rest.first_chunk::<16>().map(|host| {
                    Address::Internet(
                        (
                            Ipv6Addr::from(*host).to_canonical(),
                            u16::from_be_bytes([*high, *low]),
                        )
                            .into(),
                    )
                })
            }
            (libc::AF_UNIX, [0, name @ ..]) => Some(Address::Abstract(format!(
                "@{}",
                String::from_utf8_lossy(name).replace('\0', "@")
            ))),
            (libc::AF_UNIX, name) => {
                let name = name
                    .split(|byte| *byte == 0)
                    .next()
                    .unwrap_or_default()
                    .to_vec();
                Some(Address::Path(
                    self.absolute(libc::AT_FDCWD, OsString::from_vec(name).into())?,
                ))
            }
            _ => None,
        })
    }

    fn word(&self, at: u64) -> io::Result<u64> {
        Ok(self
            .memory(at, 8)?
            .first_chunk()
            .copied()
            .map_or(0, u64::from_ne_bytes))
    }

    fn memory(&self, at: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0_u8; length];
        let ours = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: length,
        };
        let theirs = libc::iovec {
            iov_base: std::ptr::without_provenance_mut(at as usize),
            iov_len: length,
        };
        // SAFETY: our buffer is as long as we say, and the other address is only used in the other process.
        match unsafe { libc::process_vm_readv(self.thread as libc::pid_t, &ours, 1, &theirs, 1, 0) }
        {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(bytes),
        }
    }
}

/// Whether the call can change nothing, as its number and its registers alone show.
pub fn only_reads(notice: &Notice) -> bool {
    all()
        .find(|(number, _)| Some(*number) == notice.number)
        .is_some_and(|(_, form)| match form {
            Form::Read(_) | Form::Run(_) => true,
            Form::Open(_, flags) => notice.arguments[flags] as i32 & WRITING_FLAGS == 0,
            _ => false,
        })
}
