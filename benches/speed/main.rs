//! Times the floor, us and two peers in one run, and prints the ratios. See `docs/speed.md`.
//!
//! `cargo bench` runs it all. `cargo bench -- WORD...` runs only the named parts (`peers`, `heavy`,
//! `ripgrep-peers`, `empty`, `scale`), and with a crate's name, only that crate.

mod edits;
mod projects;
mod timing;

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use projects::{CORPUS, Crate, GAMMA_RELEASE, HEAVY, MUTANTS_RELEASE};
use timing::{Timed, median, run};

const PARTS: [&str; 5] = ["peers", "heavy", "ripgrep-peers", "empty", "scale"];
/// On a small crate, the floor and our first run are medians of so many.
const ROUNDS: usize = 3;
/// Our first run is stopped after so many times the floor.
const OUR_CAP: f64 = 15.0;
/// On a heavy crate, a peer is stopped after so many times our own time.
const PEER_CAP: f64 = 3.0;
const US: &str = env!("CARGO_BIN_EXE_cargo-discover");
const GAMMA: [&str; 8] = [
    "cargo",
    "gamma",
    "run",
    "--mutators",
    "fn_value",
    "--memory",
    "off",
    "--no-relaunch",
];
const MUTANTS: [&str; 6] = ["cargo", "mutants", "-E", r" in (<|\w)", "-C", "--tests"];

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let (parts, names): (Vec<&String>, Vec<&String>) = words
        .iter()
        .partition(|word| PARTS.contains(&word.as_str()));
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| *wanted == part);
    let chosen = |crates: &'static [Crate]| -> Vec<&Crate> {
        crates
            .iter()
            .filter(|each| names.is_empty() || names.iter().any(|name| *name == each.name))
            .collect()
    };
    let home = std::env::temp_dir().join("cargo-discover-bench");
    if wants("peers") {
        projects::install(&[GAMMA_RELEASE, MUTANTS_RELEASE], &home)?;
        chosen(&CORPUS)
            .into_iter()
            .try_for_each(|each| against_peers(each, &home))?;
    }
    if wants("heavy") {
        projects::install(&[MUTANTS_RELEASE], &home)?;
        chosen(&HEAVY)
            .into_iter()
            .try_for_each(|each| first_and_later_runs(each, &home))?;
    }
    if wants("ripgrep-peers") {
        projects::install(&[GAMMA_RELEASE, MUTANTS_RELEASE], &home)?;
        against_capped_peers(&HEAVY[0], &home)?;
    }
    if wants("empty") {
        from_empty(&chosen(&CORPUS), &home)?;
    }
    if wants("scale") {
        at_scale(&home)?;
    }
    Ok(())
}

fn us(folder: &Path, words: &[&str]) -> Result<Timed> {
    run(
        folder,
        &[&[US], words, &["--workspace", "--tests", "--verbose"]].concat(),
    )?
    .succeeded()
}

fn report(folder: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&std::fs::read(
        folder.join("target/discover/report.json"),
    )?)?)
}

fn verdicts(folder: &Path) -> Result<Value> {
    Ok(report(folder)?["summary"]["all"]["covered"].clone())
}

/// Returns the seconds of the floor, and of our first run.
fn against_the_floor(subject: &Crate, folder: &Path, rounds: usize) -> Result<(f64, f64)> {
    run(folder, &["cargo", "test", "--no-run"])?.succeeded()?;
    let (mut floors, mut ours, mut peak) = (Vec::new(), Vec::new(), 0);
    let mut counts = None;
    for _ in 0..rounds {
        subject.forget_builds(folder)?;
        let floor = run(folder, &["cargo", "test", "--tests"])?
            .succeeded()?
            .seconds;
        subject.forget_builds(folder)?;
        let timed = us(folder, &[&format!("--time-budget={:.0}", floor * OUR_CAP)])?;
        counts = timed.trial_counts();
        peak = peak.max(timed.peak_megabytes);
        floors.push(floor);
        ours.push(timed.seconds);
    }
    let (floor, ours) = (median(floors), median(ours));
    println!(
        "\n{} {}\n  floor          {floor:7.2} s",
        subject.name, subject.version
    );
    println!(
        "  us             {ours:7.2} s  {:5.1} x the floor  {peak} MB  {} verdicts{}",
        ours / floor,
        verdicts(folder)?,
        if report(folder)?["partial"] == true {
            ", unfinished"
        } else {
            ""
        }
    );
    let (processes, over_evidence) = counts.context("the run did not count its trials")?;
    println!(
        "  trials         {processes:7} processes  {over_evidence:.1} x the test time of the evidence"
    );
    Ok((floor, ours))
}

fn show_peer(name: &str, peer: &Timed, ours: f64) {
    println!(
        "  {name:14} {:7.2} s  {:5.1} x us         {} MB  {}",
        peer.seconds,
        peer.seconds / ours,
        peer.peak_megabytes,
        peer.summary()
    );
}

fn show_ours(what: &str, ours: &Timed, floor: f64) {
    println!(
        "  {what:14} {:7.2} s  {:5.1} x the floor",
        ours.seconds,
        ours.seconds / floor
    );
}

fn against_peers(subject: &Crate, home: &Path) -> Result<()> {
    let folder = &subject.fetch(home)?;
    let (floor, first) = against_the_floor(subject, folder, ROUNDS)?;
    show_peer(
        "cargo-gamma",
        &timing::run_peer(folder, &GAMMA, home)?,
        first,
    );
    show_peer(
        "cargo-mutants",
        &timing::run_peer(folder, &MUTANTS, home)?,
        first,
    );
    edits::one_function(folder, &report(folder)?)?;
    let repeat = us(folder, &[])?;
    show_ours("after an edit", &repeat, floor);
    show_peer(
        "cargo-gamma",
        &timing::run_peer(folder, &GAMMA, home)?,
        repeat.seconds,
    );
    Ok(())
}

fn first_and_later_runs(subject: &Crate, home: &Path) -> Result<()> {
    let folder = &subject.fetch(home)?;
    let (floor, _) = against_the_floor(subject, folder, 1)?;
    if report(folder)?["partial"] == true {
        return Ok(());
    }
    edits::one_function(folder, &report(folder)?)?;
    show_ours("after an edit", &us(folder, &[])?, floor);
    run(folder, &[US, "accept"])?.succeeded()?;
    pull_request(folder, floor, home)?;
    subject.forget_builds(folder)?;
    show_ours("check, fresh", &check(folder, &[])?, floor);
    Ok(())
}

/// Ten changed lines, with `target/discover` kept from the run before.
fn pull_request(folder: &Path, floor: f64, home: &Path) -> Result<()> {
    let diff = home.join("change.diff");
    std::fs::write(&diff, edits::ten_lines(folder, &report(folder)?)?)?;
    let in_diff = format!("--in-diff={}", diff.display());
    let ours = check(folder, &[&in_diff, "--deep-fail-under=80"])?;
    show_ours("a pull request", &ours, floor);
    let peer = timing::run_peer(
        folder,
        &["cargo", "mutants", &in_diff, "-C", "--tests"],
        home,
    )?;
    show_peer("cargo-mutants", &peer, ours.seconds);
    Ok(())
}

/// A random test or a survivor can fail the gate, which takes no less time.
fn check(folder: &Path, flags: &[&str]) -> Result<Timed> {
    run(
        folder,
        &[&[US, "check", "--workspace", "--tests", "--quiet"], flags].concat(),
    )?
    .ended_with(&[0, 2])
}

/// A peer would take hours here, so each gets a multiple of our time, and says how far it came.
fn against_capped_peers(subject: &Crate, home: &Path) -> Result<()> {
    let folder = &subject.fetch(home)?;
    run(folder, &["cargo", "test", "--no-run"])?.succeeded()?;
    subject.forget_builds(folder)?;
    let ours = us(folder, &[])?.seconds;
    println!(
        "\n{} {}\n  us             {ours:7.2} s  {} verdicts",
        subject.name,
        subject.version,
        verdicts(folder)?
    );
    let cap = format!("{:.0}", ours * PEER_CAP);
    for (name, peer) in [("cargo-gamma", &GAMMA[..]), ("cargo-mutants", &MUTANTS[..])] {
        let capped = [&["timeout", "--signal=INT", "--kill-after=20", &cap], peer].concat();
        show_peer(name, &timing::run_peer(folder, &capped, home)?, ours);
    }
    Ok(())
}

fn from_empty(subjects: &[&Crate], home: &Path) -> Result<()> {
    let (mut tests, mut ours) = (0.0, 0.0);
    for subject in subjects {
        tests += run(&subject.fetch(home)?, &["cargo", "test", "--tests"])?
            .succeeded()?
            .seconds;
        ours += us(&subject.fetch(home)?, &[])?.seconds;
    }
    println!(
        "\nfrom an empty target folder\n  cargo test     {tests:7.2} s\n  us             {ours:7.2} s  {:5.2} x",
        ours / tests
    );
    Ok(())
}

fn at_scale(home: &Path) -> Result<()> {
    println!("\ngenerated workspaces");
    let mut smallest = None;
    for functions in [2_000, 20_000] {
        let folder = projects::generate(home, functions)?;
        let Timed {
            seconds,
            peak_megabytes,
            ..
        } = us(&folder, &[])?;
        let ratio = seconds / *smallest.get_or_insert(seconds);
        println!(
            "  {functions:5} functions {seconds:7.2} s  {ratio:5.1} x  {peak_megabytes} MB  {} verdicts",
            verdicts(&folder)?
        );
    }
    let mut fewest = None;
    for tests in [500, 5_000] {
        let seconds = us(&projects::generate_popular(home, tests)?, &[])?.seconds;
        println!(
            "  {tests:5} tests of one function {seconds:7.2} s  {:5.1} x",
            seconds / *fewest.get_or_insert(seconds)
        );
    }
    Ok(())
}
