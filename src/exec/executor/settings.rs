//! How tests are to be run: what the user typed, and that joined with the configuration.

use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use crate::events::Events;
use crate::exec::{AllowedServices, RunSupport};
use crate::files::real_path;
use crate::parallel;
use crate::source::config::{Config, ServiceList};

/// Workers that go on while the tests of others are asleep.
const SPARE_WORKERS: usize = 6;

/// What was typed. Whatever is not set here can come from the configuration.
#[derive(Debug, Default)]
pub struct RunChoice {
    pub jobs: Option<usize>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub wants_sandbox: bool,
    pub services: Option<ServiceList>,
}

#[derive(Debug, Clone)]
pub struct Settings {
    /// How many tests may be at work at once.
    pub jobs: usize,
    /// How many may have been started at once, counting those that sleep or hang.
    pub workers: usize,
    pub wants_sandbox: bool,
    /// The folders that the user has opened to tests.
    pub writable: Vec<Utf8PathBuf>,
    pub services: AllowedServices,
    /// The shell line that puts those services back.
    pub reset: Option<String>,
    pub support: RunSupport,
}

impl Settings {
    /// `threads` is what `--test-threads` says. The sandbox is still to be chosen.
    pub fn new(
        typed: &RunChoice,
        threads: Option<usize>,
        config: &Config,
        root: &Utf8Path,
        events: Events,
    ) -> Result<Settings> {
        let wants_sandbox = typed.wants_sandbox && config.sandbox != Some(false);
        let services = match typed.services.as_ref().or(config.services.as_ref()) {
            Some(written) => super::services::resolve(written, root)?,
            None => AllowedServices::default(),
        };
        let mut writable = Vec::new();
        for path in &config.writable {
            match real_path(path) {
                Ok(real) => writable.push(real),
                Err(_) if wants_sandbox => events.warn(format!(
                    "`{path}` in `writable` does not exist, so it cannot be opened to tests; name the folder that holds it"
                )),
                Err(_) => {}
            }
        }
        let chosen = typed.jobs.or(threads);
        let jobs = chosen.unwrap_or_else(parallel::cores).max(1);
        Ok(Settings {
            jobs,
            workers: if chosen.is_some() {
                jobs
            } else {
                jobs + SPARE_WORKERS
            },
            wants_sandbox,
            writable,
            reset: if services.is_empty() {
                None
            } else {
                config.reset.clone()
            },
            services,
            support: RunSupport {
                timeout: typed.timeout.or(config.timeout),
                memory_limit: typed.memory_limit.or(config.memory_limit),
                ..RunSupport::default()
            },
        })
    }
}
