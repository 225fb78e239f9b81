//! How tests are to be run: what the user typed, and that joined with the configuration.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};

use super::services::Reset;
use crate::events::Events;
use crate::exec::{AllowedServices, RunSupport};
use crate::failure::Failure;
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
    /// What puts those services back. All the builds of a run share it.
    pub(super) reset: Option<Arc<Reset>>,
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
        let reset = config.reset.as_deref().filter(|_| !services.is_empty());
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
            reset: reset.map(|line| Arc::new(Reset::new(line, root))),
            services,
            support: RunSupport {
                timeout: typed.timeout.or(config.timeout),
                memory_limit: typed.memory_limit.or(config.memory_limit),
                ..RunSupport::default()
            },
        })
    }

    /// Does work that runs tests. However it ends, the services are left as `reset` makes them.
    pub fn with_final_reset<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        let Some(Err(failed)) = self.reset.as_deref().map(Reset::finish) else {
            return result;
        };
        Err(match result {
            Err(earlier) if !Failure::is_interrupt(&earlier) => {
                anyhow!("{earlier:#}\n\nafter that, {failed:#}")
            }
            _ => failed,
        })
    }
}
