//! Runs a command, and notes its time and the peak memory of its own process.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

pub struct Timed {
    pub seconds: f64,
    /// Without its children. 0 where there is no `/proc`.
    pub peak_megabytes: u64,
    exit_code: Option<i32>,
    output: String,
}

impl Timed {
    pub fn succeeded(self) -> Result<Timed> {
        self.ended_with(&[0])
    }

    pub fn ended_with(self, codes: &[i32]) -> Result<Timed> {
        if !self.exit_code.is_some_and(|code| codes.contains(&code)) {
            bail!("a command failed:\n{}", self.output);
        }
        Ok(self)
    }

    /// From our `--verbose` output: the processes started for trials, and their time over the least that would do.
    pub fn trial_counts(&self) -> Option<(usize, f64)> {
        let line = self
            .output
            .lines()
            .find(|line| line.contains("s of evidence"))?;
        let numbers: Vec<f64> = line
            .rsplit_once("trials: ")?
            .1
            .split(' ')
            .filter_map(|word| word.parse().ok())
            .collect();
        let [processes, spent, evidence] = numbers[..] else {
            return None;
        };
        Some((processes as usize, spent / evidence))
    }

    /// A peer's own count of its mutants.
    pub fn summary(&self) -> &str {
        let is_count = |line: &&str| line.contains(" tested in ") || line.contains("Summary");
        self.output
            .lines()
            .rfind(is_count)
            .unwrap_or("stopped before its end")
            .trim()
    }
}

pub fn run(folder: &Path, words: &[&str]) -> Result<Timed> {
    time(Command::new(words[0]).args(&words[1..]), folder)
}

/// Under a cap on memory, since a peer's runaway mutant can take all of it.
pub fn run_peer(folder: &Path, words: &[&str], home: &Path) -> Result<Timed> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(
        [home.join("bin")]
            .into_iter()
            .chain(std::env::split_paths(&inherited)),
    )?;
    time(
        Command::new("sh")
            .args(["-c", "ulimit -d 2000000; exec \"$@\"", "sh"])
            .args(words)
            .env("PATH", path),
        folder,
    )
}

fn time(command: &mut Command, folder: &Path) -> Result<Timed> {
    let mut log = tempfile::tempfile()?;
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    // A backtrace would slow every failing test of a peer, and a shared target folder would mix the builds.
    command
        .env("RUST_BACKTRACE", "0")
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("CARGO_BUILD_BUILD_DIR");
    let started = Instant::now();
    let mut child = command.spawn()?;
    let (status_file, (running, ended)) = (
        format!("/proc/{}/status", child.id()),
        mpsc::channel::<()>(),
    );
    let watcher = std::thread::spawn(move || {
        let mut peak = 0;
        while ended.recv_timeout(Duration::from_millis(20)) == Err(mpsc::RecvTimeoutError::Timeout)
        {
            let status = std::fs::read_to_string(&status_file).unwrap_or_default();
            let kilobytes = status
                .split_once("VmHWM:")
                .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
            peak = kilobytes.unwrap_or(peak);
        }
        peak
    });
    let exit_code = child.wait()?.code();
    let seconds = started.elapsed().as_secs_f64();
    drop(running);
    let mut output = Vec::new();
    log.rewind().and_then(|()| log.read_to_end(&mut output))?;
    let peak_megabytes = watcher.join().unwrap_or(0) / 1000;
    Ok(Timed {
        seconds,
        peak_megabytes,
        exit_code,
        output: String::from_utf8_lossy(&output).into_owned(),
    })
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
