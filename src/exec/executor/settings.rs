//! How tests are to be run: what the user typed, and that joined with the configuration.

use std::time::Duration;

use camino::Utf8PathBuf;

use crate::events::Events;
use crate::exec::process;
use crate::files::real_path;
use crate::parallel;
use crate::source::config::Config;

/// Workers that go on while others wait for a hang to time out.
const SPARE_WORKERS: usize = 6;

/// What was typed. Whatever is not set here can come from the configuration.
#[derive(Debug, Default)]
pub struct RunChoice {
    pub jobs: Option<usize>,
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub wants_sandbox: bool,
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
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
}

impl Settings {
    /// `threads` is what `--test-threads` says.
    pub fn new(
        typed: &RunChoice,
        threads: Option<usize>,
        config: &Config,
        events: Events,
    ) -> Settings {
        let is_wanted = typed.wants_sandbox && config.sandbox != Some(false);
        let wants_sandbox = is_wanted && process::has_sandbox();
        if is_wanted && !wants_sandbox && cfg!(target_os = "linux") {
            events.warn(
                "this system has no Landlock, so tests can write wherever you can; `--no-sandbox` hides this warning",
            );
        }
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
        Settings {
            jobs,
            workers: if chosen.is_some() {
                jobs
            } else {
                jobs + SPARE_WORKERS
            },
            wants_sandbox,
            writable,
            timeout: typed.timeout.or(config.timeout),
            memory_limit: typed.memory_limit.or(config.memory_limit),
        }
    }
}
