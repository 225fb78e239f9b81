//! Which servers a test may reach on Windows, by the rules that the launcher has put beside the board.

use std::ffi::OsString;
use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;

use super::protocol::{ANY_SERVER, LOG_EXTENSION, RULES_EXTENSION};

const NAME_SERVER_PORT: u16 = 53;
const IPV4: u8 = 2;
const IPV6: u8 = 23;

/// A path in UTF-16, followed by NULs.
pub type WidePath = [u16; 1024];

pub static BOARD: OnceLock<WidePath> = OnceLock::new();

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
pub fn parse(bytes: &[u8]) -> Option<SocketAddr> {
    let ip = match *bytes.first()? {
        IPV4 => IpAddr::from(<[u8; 4]>::try_from(bytes.get(4..8)?).ok()?),
        IPV6 => IpAddr::from(<[u8; 16]>::try_from(bytes.get(8..24)?).ok()?),
        _ => return None,
    };
    Some((ip.to_canonical(), u16::from_be_bytes([bytes[2], bytes[3]])).into())
}

/// Also logs the address, if it is an outside server's.
pub fn is_refused(address: SocketAddr, is_udp: bool) -> bool {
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
