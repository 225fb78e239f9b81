//! Tells a test's own servers from outside ones, and keeps replaced code from those.

use std::collections::HashSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use procfs::net::TcpState;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::calls::Address;
use super::seccomp::{Answer, Notice};
use super::view::Entered;
use super::writes::{followed, without_links};
use crate::exec::process::ServiceAccess;
use crate::exec::{AllowedServices, Footprint, Refusal, Service};

const NAME_SERVER_PORT: u16 = 53;
/// The system's own sockets, for looking up names and for logging. They hold nothing that a test could spoil.
const SYSTEM_SOCKETS: [&str; 7] = [
    "/run/nscd",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/systemd/journal",
    "/run/avahi-daemon",
    "/var/lib/sss",
    "/dev/log",
];

/// What is behind an address.
enum Peer {
    Harmless,
    /// A TCP port of this machine that nothing listens on.
    Nobody,
    /// A Unix socket that nothing listens on. The kernel knows which error that gives.
    NoSocket,
    Outside(Service),
}

pub struct Network {
    allowed: AllowedServices,
    view: Option<Arc<Entered>>,
    /// The servers that this run may reach.
    open: AllowedServices,
    is_first_run: bool,
    /// The inodes of the sockets that this run has used.
    own_sockets: HashSet<u64>,
    /// The Unix sockets that it has bound.
    own_names: HashSet<String>,
    /// The addresses that have turned out to be its own, each with whether that was for TCP.
    own_addresses: HashSet<(SocketAddr, bool)>,
}

impl Network {
    pub fn new(allowed: AllowedServices, view: Option<Arc<Entered>>) -> Network {
        Network {
            allowed,
            view,
            open: AllowedServices::default(),
            is_first_run: false,
            own_sockets: HashSet::new(),
            own_names: HashSet::new(),
            own_addresses: HashSet::new(),
        }
    }

    pub fn begin(&mut self, access: ServiceAccess) {
        *self = Network {
            open: access.open(&self.allowed),
            is_first_run: access == ServiceAccess::FirstRun,
            ..Network::new(std::mem::take(&mut self.allowed), self.view.take())
        };
    }

    /// Returns the file that the call would make, for a Unix socket.
    pub fn bind(
        &mut self,
        notice: &Notice,
        socket: i32,
        address: Option<Address>,
        footprint: &mut Footprint,
    ) -> Option<PathBuf> {
        self.note_own(notice, socket);
        match address? {
            Address::Internet(address) if address.port() == 0 => {}
            Address::Internet(address) => {
                footprint.claims.insert(Service::Address(address).claim());
            }
            Address::Abstract(name) => {
                footprint.claims.insert(name.clone());
                self.own_names.insert(name);
            }
            Address::Path(path) => {
                let path = without_links(&path, notice.thread);
                // If the name is taken, the call fails, and the server behind it is somebody else's.
                if path.symlink_metadata().is_err() {
                    self.own_names.insert(path.to_string_lossy().into_owned());
                }
                return Some(path);
            }
        }
        None
    }

    /// Notes the server's address now, since looking it up in `/proc` takes longer than a small test does.
    pub fn listen(&mut self, notice: &Notice, socket: i32) {
        self.note_own(notice, socket);
        let Some(address) = local_address(notice, socket) else {
            return;
        };
        let host = if address.ip().is_unspecified() && address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            address.ip()
        };
        self.own_addresses
            .insert(((host, address.port()).into(), true));
    }

    pub fn connect(
        &mut self,
        notice: &Notice,
        socket: i32,
        address: Option<Address>,
        footprint: &mut Footprint,
    ) -> Answer {
        let peer = match address {
            None => Peer::Harmless,
            Some(Address::Internet(address)) => {
                self.note_own(notice, socket);
                self.internet_peer(address, is_tcp(notice, socket))
            }
            Some(Address::Path(path)) => self.unix_peer(&followed(&path, notice.thread)),
            Some(Address::Abstract(name)) => self.abstract_peer(name),
        };
        match peer {
            Peer::Nobody | Peer::NoSocket if self.is_first_run => {
                footprint.found_no_server = true;
                Answer::Proceed
            }
            Peer::Harmless | Peer::NoSocket => Answer::Proceed,
            // We give the kernel's answer ourselves, so that a server which has started just now is safe too.
            Peer::Nobody => Answer::Fail(libc::ECONNREFUSED),
            Peer::Outside(service) if self.open.allows(&service) => {
                if let (Some(view), Service::Socket(path)) = (&self.view, &service) {
                    view.show_socket(path.as_ref());
                }
                footprint.services.insert(service);
                Answer::Proceed
            }
            Peer::Outside(service) => {
                footprint.refusals.insert(Refusal::Connection(service));
                Answer::Fail(libc::ECONNREFUSED)
            }
        }
    }

    fn note_own(&mut self, notice: &Notice, socket: i32) {
        self.own_sockets.extend(
            notice
                .descriptor(socket)
                .metadata()
                .map(|found| found.ino()),
        );
    }

    fn internet_peer(&mut self, mut address: SocketAddr, is_tcp: bool) -> Peer {
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        if [0, NAME_SERVER_PORT].contains(&address.port())
            || self.own_addresses.contains(&(address, is_tcp))
        {
            return Peer::Harmless;
        }
        if !is_of_this_machine(address.ip()) {
            return Peer::Outside(Service::Address(address));
        }
        let Some(listeners) = listeners(address, is_tcp) else {
            return Peer::Outside(Service::Address(address));
        };
        if listeners.is_empty() {
            return if is_tcp { Peer::Nobody } else { Peer::Harmless };
        }
        if !listeners
            .iter()
            .all(|inode| self.own_sockets.contains(inode))
        {
            return Peer::Outside(Service::Address(address));
        }
        self.own_addresses.insert((address, is_tcp));
        Peer::Harmless
    }

    fn unix_peer(&self, path: &Path) -> Peer {
        let name = path.to_string_lossy().into_owned();
        if self.own_names.contains(&name)
            || SYSTEM_SOCKETS.iter().any(|known| path.starts_with(known))
        {
            return Peer::Harmless;
        }
        if !path.exists() {
            return Peer::NoSocket;
        }
        let real = self
            .view
            .as_ref()
            .and_then(|view| view.real_path(path))
            .unwrap_or_else(|| path.to_owned());
        // A datagram socket finds out whether a server is there, without that server noticing.
        match UnixDatagram::unbound()
            .and_then(|probe| probe.connect(real))
            .map_err(|error| error.kind())
        {
            Err(io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) => Peer::NoSocket,
            _ => Peer::Outside(Service::Socket(name)),
        }
    }

    fn abstract_peer(&self, name: String) -> Peer {
        if self.own_names.contains(&name) {
            return Peer::Harmless;
        }
        match procfs::net::unix() {
            Ok(sockets)
                if sockets
                    .iter()
                    .all(|it| it.path.as_deref() != Some(name.as_ref())) =>
            {
                Peer::NoSocket
            }
            _ => Peer::Outside(Service::Socket(name)),
        }
    }
}

fn is_tcp(notice: &Notice, socket: i32) -> bool {
    let mut name = [0; 32];
    rustix::fs::getxattr(notice.descriptor(socket), "system.sockprotoname", &mut name).is_err()
        || !name.starts_with(b"UDP")
}

/// `None` for a Unix socket, or where the kernel does not lend us the caller's descriptor.
fn local_address(notice: &Notice, socket: i32) -> Option<SocketAddr> {
    let status = procfs::process::Process::new(notice.thread as i32)
        .ok()?
        .status()
        .ok()?;
    let process = pidfd_open(Pid::from_raw(status.tgid)?, PidfdFlags::empty()).ok()?;
    let copy = pidfd_getfd(process, socket, PidfdGetfdFlags::empty()).ok()?;
    TcpListener::from(copy).local_addr().ok()
}

fn is_of_this_machine(host: IpAddr) -> bool {
    host.is_loopback() || !host.is_multicast() && UdpSocket::bind((host, 0)).is_ok()
}

/// The inodes of the sockets that could take a connection to this address. `None` if the kernel does not say.
fn listeners(address: SocketAddr, is_tcp: bool) -> Option<Vec<u64>> {
    let sockets: Vec<(SocketAddr, u64)> = if is_tcp {
        let all = procfs::net::tcp()
            .ok()?
            .into_iter()
            .chain(procfs::net::tcp6().unwrap_or_default());
        all.filter(|it| it.state == TcpState::Listen)
            .map(|it| (it.local_address, it.inode))
            .collect()
    } else {
        let all = procfs::net::udp()
            .ok()?
            .into_iter()
            .chain(procfs::net::udp6().unwrap_or_default());
        all.map(|it| (it.local_address, it.inode)).collect()
    };
    let mut inodes = Vec::new();
    for (bound, inode) in sockets {
        let takes_any = bound.ip().is_unspecified() && (bound.is_ipv6() || address.is_ipv4());
        if bound.port() == address.port()
            && (takes_any || bound.ip().to_canonical() == address.ip())
        {
            inodes.push(inode);
        }
    }
    Some(inodes)
}
