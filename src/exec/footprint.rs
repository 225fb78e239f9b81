//! What one run of a test touched, as the kernel tells it, and what we refused it.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::source::SkipReason;

/// It covers the test and all that it started. Its own temporary folder is left out, and so are `/proc`, `/sys` and `/dev`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Footprint {
    /// The paths that it opened or asked about, whether or not they exist. Known only for a first unchanged run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub read: BTreeSet<Utf8PathBuf>,
    /// The folders whose entries it read. Known only for a first unchanged run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub listed: BTreeSet<Utf8PathBuf>,
    /// The programs that it started, or tried to. Known only for a first unchanged run.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub ran: BTreeSet<Utf8PathBuf>,
    /// What it made, changed or removed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub wrote: BTreeSet<Utf8PathBuf>,
    /// The text that it left in each file, before any was removed. Known only where it is asked for, and never stored.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub texts: BTreeMap<Utf8PathBuf, String>,
    /// The names of what it used and other tests could see: real folders, and the addresses that it chose to bind.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub claims: BTreeSet<String>,
    /// The servers that it reached, and had not started itself.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub services: BTreeSet<Service>,
    /// Whether it tried a TCP port or a Unix socket where nobody listened. Next time, a server may be there. Known only for a first unchanged run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub found_no_server: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub refusals: BTreeSet<Refusal>,
}

/// A server outside the test.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Service {
    Address(SocketAddr),
    /// A Unix socket's real path, or `@` and its abstract name.
    Socket(String),
}

/// Something that would have worked under `cargo test`, and did not here.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Refusal {
    Write(Utf8PathBuf),
    Connection(Service),
    /// After a trial, the unchanged test no longer passes with this service.
    SpoiledService(Service),
    /// A way of working that we could not watch, in words.
    Unwatchable(String),
}

/// The outside services that replaced code may reach.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AllowedServices {
    pub all: bool,
    pub listed: BTreeSet<Service>,
}

impl Service {
    /// Its name among the claims of a test that binds it.
    pub fn claim(&self) -> String {
        match self {
            Service::Address(address) => format!("port {}", address.port()),
            Service::Socket(name) => name.clone(),
        }
    }
}

impl AllowedServices {
    pub fn allows(&self, service: &Service) -> bool {
        self.all || self.listed.contains(service)
    }

    pub fn is_empty(&self) -> bool {
        !self.all && self.listed.is_empty()
    }
}

impl Footprint {
    /// A test that runs cargo reads thousands of paths, and only reuse needs those.
    pub fn without_reads(self: &Arc<Self>) -> Arc<Footprint> {
        if self.read.is_empty() && self.listed.is_empty() {
            return Arc::clone(self);
        }
        Arc::new(Footprint {
            read: BTreeSet::new(),
            listed: BTreeSet::new(),
            ..Footprint::clone(self)
        })
    }

    /// The first refusal that the unchanged run did not meet too. Files in one folder count as the same, since their
    /// names are often random.
    pub fn new_refusal(&self, unchanged: &Footprint) -> Option<&Refusal> {
        self.refusals
            .iter()
            .find(|now| !unchanged.refusals.iter().any(|then| then.is_like(now)))
    }

    pub fn refused_writes(&self) -> impl Iterator<Item = &Utf8Path> {
        self.refusals.iter().filter_map(|refusal| match refusal {
            Refusal::Write(path) => Some(path.as_path()),
            _ => None,
        })
    }
}

impl Refusal {
    fn is_like(&self, other: &Refusal) -> bool {
        match (self, other) {
            (Refusal::Write(a), Refusal::Write(b)) => {
                a == b || a.parent() == b.parent() && !a.exists() && !b.exists()
            }
            _ => self == other,
        }
    }

    pub fn skip_reason(&self) -> SkipReason {
        match self {
            Refusal::Write(_) | Refusal::Unwatchable(_) => SkipReason::Sandbox,
            Refusal::Connection(_) | Refusal::SpoiledService(_) => SkipReason::OutsideService,
        }
    }
}

/// Completes "the test …".
impl Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Refusal::Write(path) => write!(f, "writes to {path}"),
            Refusal::Connection(service) => write!(f, "reaches {service}"),
            Refusal::SpoiledService(service) => write!(f, "leaves {service} in need of a `reset`"),
            Refusal::Unwatchable(what) => write!(f, "uses {what}"),
        }
    }
}

impl Display for Service {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Service::Address(address) => address.fmt(f),
            Service::Socket(name) => name.fmt(f),
        }
    }
}

#[cfg(test)]
#[test]
fn a_refusal_completes_a_sentence_about_the_test() {
    let refusal = Refusal::Connection(Service::Socket("/run/db".to_owned()));
    assert_eq!(refusal.to_string(), "reaches /run/db");
}

#[cfg(test)]
#[test]
fn what_a_test_did_is_kept_without_what_it_read() {
    let paths = BTreeSet::from(["a".into()]);
    let did = Footprint {
        wrote: paths.clone(),
        ran: paths.clone(),
        ..Footprint::default()
    };
    let whole = Footprint {
        read: paths.clone(),
        listed: paths,
        ..did.clone()
    };
    assert_eq!(*Arc::new(whole).without_reads(), did);
}
