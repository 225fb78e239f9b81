//! The text of the sandbox's profile on macOS. Of two rules that match, the later counts.

use super::Sandbox;
use crate::exec::Service;

/// Name look-ups and logging go through these.
const SYSTEM_SOCKETS: [&str; 2] = ["/private/var/run/mDNSResponder", "/private/var/run/syslog"];

/// `netstat` is what `netstat -an -p tcp` prints before any test has started. A server that listens then is no test's own.
pub fn profile(sandbox: &Sandbox, netstat: &str) -> String {
    let open: String = sandbox
        .open_folders()
        .map(|folder| format!(" (subpath {})", quoted(folder.as_str())))
        .collect();
    let mut profile = format!(
        "(version 1)\n(allow default)\n(deny file-write*)\n(allow file-write* (subpath \"/dev\"){open})\n"
    );
    if sandbox.services.all {
        return profile;
    }
    let system: String = SYSTEM_SOCKETS
        .iter()
        .map(|path| format!(" (literal {})", quoted(path)))
        .collect();
    profile += &format!(
        "(deny network-outbound)\n(allow network-outbound (remote ip \"localhost:*\"){system}{open})\n"
    );
    for port in listening_ports(netstat) {
        profile += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
    }
    for service in &sandbox.services.listed {
        let filter = match service {
            Service::Address(address) if address.ip().is_loopback() => {
                format!("(remote ip \"localhost:{}\")", address.port())
            }
            // A profile can name no other host.
            Service::Address(address) => format!("(remote ip \"*:{}\")", address.port()),
            Service::Socket(path) => format!("(literal {})", quoted(path)),
        };
        profile += &format!("(allow network-outbound {filter})\n");
    }
    profile
}

fn listening_ports(netstat: &str) -> impl Iterator<Item = u16> {
    let listening = netstat
        .lines()
        .filter(|line| line.trim_end().ends_with("LISTEN"));
    listening.filter_map(|line| {
        line.split_whitespace()
            .nth(3)?
            .rsplit('.')
            .next()?
            .parse()
            .ok()
    })
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::process::Access;

    #[test]
    fn only_open_folders_and_servers_that_start_later_are_allowed() {
        let areas = vec![
            ("/t/a \"b\"".into(), Access::Own),
            ("/work".into(), Access::Closed),
            ("/tmp".into(), Access::NewEntries),
        ];
        let sandbox = Sandbox {
            is_confined: true,
            is_watched: false,
            areas,
            view: None,
            has_own_network: false,
            services: Default::default(),
        };
        let netstat = "tcp4  0  0  127.0.0.1.5432  *.*  LISTEN\ntcp4  0  0  10.0.0.2.50000  10.0.0.9.443  ESTABLISHED\n";
        let profile = profile(&sandbox, netstat);
        assert!(
            profile
                .contains("(allow file-write* (subpath \"/dev\") (subpath \"/t/a \\\"b\\\"\"))\n"),
            "{profile}"
        );
        assert!(
            profile.ends_with("(deny network-outbound (remote ip \"localhost:5432\"))\n"),
            "{profile}"
        );
    }
}
