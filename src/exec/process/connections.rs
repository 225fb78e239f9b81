//! The launcher's side of guarding servers on Windows. It gives each run the rules, and reads what the runtime has logged.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::c_void;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, GetExtendedUdpTable, TCP_TABLE_OWNER_PID_LISTENER, UDP_TABLE_OWNER_PID,
};

use super::ServiceAccess;
use crate::exec::{AllowedServices, Footprint, Refusal, Service};
use crate::runtime::protocol::{ANY_SERVER, LOG_EXTENSION, RULES_EXTENSION};

/// One protocol's tables of open ports.
struct Tables {
    read: unsafe extern "system" fn(*mut c_void, *mut u32, i32, u32, i32, u32) -> u32,
    class: i32,
    /// For IPv4 and IPv6: the family's number, the words in a row of its table, and which of them is the local port.
    layouts: [(u32, usize, usize); 2],
}

const TCP: Tables = Tables {
    read: GetExtendedTcpTable,
    class: TCP_TABLE_OWNER_PID_LISTENER,
    layouts: [(2, 6, 2), (23, 14, 5)],
};

const UDP: Tables = Tables {
    read: GetExtendedUdpTable,
    class: UDP_TABLE_OWNER_PID,
    layouts: [(2, 3, 1), (23, 7, 5)],
};

pub struct Connections {
    allowed: AllowedServices,
    rules: Utf8PathBuf,
    log: Utf8PathBuf,
    /// The servers that this run may reach.
    open: RefCell<AllowedServices>,
}

impl Connections {
    pub fn new(allowed: &AllowedServices, board: &Utf8Path) -> Connections {
        Connections {
            allowed: allowed.clone(),
            rules: board.with_extension(RULES_EXTENSION),
            log: board.with_extension(LOG_EXTENSION),
            open: RefCell::default(),
        }
    }

    pub fn prepare(&self, access: ServiceAccess) -> io::Result<()> {
        fs_err::write(&self.log, "")?;
        let open = access.open(&self.allowed);
        let mut allowed: Vec<String> = open.listed.iter().map(Service::to_string).collect();
        if open.all {
            allowed = vec![ANY_SERVER.to_owned()];
        }
        self.open.replace(open);
        let lines = [TCP.open_ports()?, UDP.open_ports()?, allowed];
        fs_err::write(&self.rules, lines.map(|words| words.join(" ")).join("\n"))
    }

    pub fn footprint(&self) -> Footprint {
        let log = fs_err::read_to_string(&self.log).unwrap_or_default();
        let mut footprint = Footprint::default();
        for service in log.lines().flat_map(str::parse).map(Service::Address) {
            if self.open.borrow().allows(&service) {
                footprint.services.insert(service);
            } else {
                footprint.refusals.insert(Refusal::Connection(service));
            }
        }
        footprint
    }
}

impl Tables {
    /// A server that listens before a test starts is not that test's own.
    fn open_ports(&self) -> io::Result<Vec<String>> {
        let mut ports = Vec::new();
        for (family, row_length, port_at) in self.layouts {
            let table = self.of_family(family)?;
            let rows = table[1..].chunks_exact(row_length).take(table[0] as usize);
            ports.extend(rows.map(|row| u16::from_be(row[port_at] as u16).to_string()));
        }
        Ok(ports)
    }

    /// The number of rows, and then the rows.
    fn of_family(&self, family: u32) -> io::Result<Vec<u32>> {
        let mut bytes: u32 = 4096;
        loop {
            let mut table = vec![0_u32; bytes.div_ceil(4) as usize];
            let start = table.as_mut_ptr().cast();
            // SAFETY: the table has at least as many bytes as we say.
            match unsafe { (self.read)(start, &mut bytes, 0, family, self.class, 0) } {
                NO_ERROR => return Ok(table),
                ERROR_INSUFFICIENT_BUFFER => {}
                code => return Err(io::Error::from_raw_os_error(code as i32)),
            }
        }
    }
}
