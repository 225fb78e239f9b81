//! Installs a seccomp filter on one thread, and answers the calls that the filter stops.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, c_ulong,
    sock_filter,
};

/// The kernel's name for the instruction set whose system calls we can read. On any other, nothing is watched.
const NATIVE: u32 = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => 0xc000_003e,
    b"aarch64" => 0xc000_00b7,
    b"riscv64" => 0xc000_00f3,
    _ => 0,
};
/// The same for the 32-bit programs that this machine can run too.
const NARROW: u32 = match std::env::consts::ARCH.as_bytes() {
    b"x86_64" => 0x4000_0003,
    b"aarch64" => 0x4000_0028,
    _ => 0,
};
/// From here on, numbers belong to the x32 interface.
const FIRST_FOREIGN_NUMBER: u32 = 0x4000_0000;
/// Where `seccomp_data` has its fields.
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;
/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`, from Linux 6.6. The answer is then given on the caller's own processor.
const SYNCHRONOUS_WAKE_UP: c_ulong = 1;

/// A system call that the filter picks out.
pub struct Rule {
    pub number: c_long,
    pub when: When,
}

/// A condition on the argument at a position.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    AnyBit(u32, u32),
    Equal(u32, u32),
}

/// A call that is waiting for our answer.
pub struct Notice {
    pub thread: u32,
    /// `None` for a call of another instruction set.
    pub number: Option<c_long>,
    pub arguments: [u64; 6],
}

pub enum Answer {
    Proceed,
    Fail(libc::c_int),
    /// The call returns a copy of this descriptor.
    Give(RawFd),
}

pub struct Listener(OwnedFd);

/// Has the calls that these rules pick out wait for an answer, in this thread and in all that it starts.
pub fn listen(rules: &[Rule]) -> io::Result<Listener> {
    let program = program(rules, libc::SECCOMP_RET_USER_NOTIF);
    // With the second flag, from Linux 5.19, a signal does not interrupt a call that we are answering.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let descriptor = install(
        &program,
        flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
    )
    .or_else(|_| install(&program, flags))?;
    // SAFETY: the kernel has just opened the descriptor for us, and the request takes a plain integer.
    unsafe {
        libc::ioctl(
            descriptor,
            libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
            SYNCHRONOUS_WAKE_UP,
        );
        Ok(Listener(OwnedFd::from_raw_fd(descriptor)))
    }
}

/// Has the calls that these rules pick out fail, in this thread and in all that it starts. `narrow` are the rules for
/// 32-bit programs. A program for any other instruction set can make no call at all.
pub fn deny(native: &[Rule], narrow: &[Rule]) -> io::Result<()> {
    let refusal = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
    let for_narrow = checks(narrow, refusal);
    let length = u8::try_from(for_narrow.len()).map_err(io::Error::other)?;
    let choice = vec![load(ARCHITECTURE_AT), jump(BPF_JEQ, NARROW, 0, length)];
    install(&[choice, for_narrow, program(native, refusal)].concat(), 0).map(drop)
}

/// Takes the action for the calls that the rules pick out, and for every call of another instruction set.
fn program(rules: &[Rule], action: u32) -> Vec<sock_filter> {
    let mut steps = vec![
        load(ARCHITECTURE_AT),
        jump(BPF_JEQ, NATIVE, 1, 0),
        end(action),
        load(NUMBER_AT),
        jump(BPF_JGE, FIRST_FOREIGN_NUMBER, 0, 1),
        end(action),
    ];
    steps.extend(checks(rules, action));
    steps
}

/// Takes the action for the calls that the rules pick out, and allows the rest.
fn checks(rules: &[Rule], action: u32) -> Vec<sock_filter> {
    let mut steps = vec![load(NUMBER_AT)];
    for &Rule { number, when } in rules {
        let (position, test) = match when {
            When::Always => {
                steps.extend([jump(BPF_JEQ, number as u32, 0, 1), end(action)]);
                continue;
            }
            When::AnyBit(position, bits) => (position, jump(BPF_JSET, bits, 0, 1)),
            When::Equal(position, value) => (position, jump(BPF_JEQ, value, 0, 1)),
        };
        steps.extend([
            jump(BPF_JEQ, number as u32, 0, 4),
            load(ARGUMENTS_AT + 8 * position),
            test,
            end(action),
            end(libc::SECCOMP_RET_ALLOW),
        ]);
    }
    steps.push(end(libc::SECCOMP_RET_ALLOW));
    steps
}

fn load(at: u32) -> sock_filter {
    sock_filter {
        code: (BPF_LD | BPF_W | BPF_ABS) as u16,
        jt: 0,
        jf: 0,
        k: at,
    }
}

/// Skips `if_so` steps where the test holds, and `if_not` where it does not.
fn jump(test: u32, value: u32, if_so: u8, if_not: u8) -> sock_filter {
    sock_filter {
        code: (BPF_JMP | test | BPF_K) as u16,
        jt: if_so,
        jf: if_not,
        k: value,
    }
}

fn end(action: u32) -> sock_filter {
    sock_filter {
        code: (BPF_RET | BPF_K) as u16,
        jt: 0,
        jf: 0,
        k: action,
    }
}

fn install(steps: &[sock_filter], flags: c_ulong) -> io::Result<RawFd> {
    if NATIVE == 0 {
        return Err(io::ErrorKind::Unsupported.into());
    }
    rustix::thread::set_no_new_privs(true)?;
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_ptr().cast_mut(),
    };
    // SAFETY: the program points to as many steps as it says, and the kernel only reads them.
    match unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            flags,
            &raw const program,
        )
    } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result as RawFd),
    }
}

impl Listener {
    /// Answers calls for as long as the launcher lives.
    pub fn serve(self, mut answer: impl FnMut(&Notice) -> Answer) {
        loop {
            // SAFETY: the struct is plain integers, which the kernel wants zeroed, and is what this request fills in.
            let (result, call) = unsafe {
                let mut call: libc::seccomp_notif = std::mem::zeroed();
                (
                    libc::ioctl(
                        self.0.as_raw_fd(),
                        libc::SECCOMP_IOCTL_NOTIF_RECV,
                        &raw mut call,
                    ),
                    call,
                )
            };
            if result == 0 {
                let is_native =
                    call.data.arch == NATIVE && (call.data.nr as u32) < FIRST_FOREIGN_NUMBER;
                let notice = Notice {
                    thread: call.pid,
                    number: is_native.then_some(call.data.nr.into()),
                    arguments: call.data.args,
                };
                self.send(call.id, answer(&notice));
            } else if !matches!(
                io::Error::last_os_error().raw_os_error(),
                Some(libc::EINTR | libc::ENOENT)
            ) {
                // Once the listener is closed, every call that the filter picks out fails.
                return;
            }
        }
    }

    /// A caller that has been killed meanwhile needs no answer, so errors do not matter here.
    fn send(&self, id: u64, answer: Answer) {
        let mut response = libc::seccomp_notif_resp {
            id,
            val: 0,
            error: 0,
            flags: 0,
        };
        match answer {
            Answer::Fail(error) => response.error = -error,
            Answer::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Give(descriptor) => match self.give(id, descriptor) {
                Some(theirs) => response.val = theirs.into(),
                None => return self.send(id, Answer::Proceed),
            },
        }
        // SAFETY: the struct is what this request reads.
        unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw mut response,
            )
        };
    }

    fn give(&self, id: u64, descriptor: RawFd) -> Option<RawFd> {
        let request = libc::seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: descriptor as u32,
            newfd: 0,
            newfd_flags: libc::O_CLOEXEC as u32,
        };
        // SAFETY: the struct is what this request reads.
        let theirs = unsafe {
            libc::ioctl(
                self.0.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_ADDFD,
                &raw const request,
            )
        };
        (theirs >= 0).then_some(theirs)
    }
}
