//! The command line, as it is typed.

use std::num::NonZero;
use std::time::Duration;

use camino::Utf8PathBuf;
use clap::{Args, ColorChoice, Parser, Subcommand};
use regex::Regex;

use super::output::Reporting;
use crate::exec::executor::RunChoice;
use crate::report::diagnostics::MessageFormat;
use crate::source::Shard;
use crate::source::config::{
    ServiceList, Thresholds, parse_bytes, parse_seconds, parse_thresholds,
};
use crate::source::workspace::{CargoFlags, Location, Packages};

const EXIT_CODES: &str = "\
Exit codes: 0 measured, and any gates hold; 1 a usage, configuration or tool error; 2 a gate failed; \
3 the project does not build or its tests fail; 4 nothing was measured; 130 interrupted.";

/// Finds the functions that your tests run but do not check.
///
/// Replaces the body of each covered function with a fixed value, runs the tests that reach it, and
/// reports the share that a test notices, for each type of test.
#[derive(Debug, Parser)]
#[command(name = "cargo-discover", bin_name = "cargo discover", version, after_help = EXIT_CODES, max_term_width = 110)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Line {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub measure: Measure,
    #[command(flatten)]
    pub display: Display,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Say why a function is unchecked, and look for a patch that mends its test
    Explain(Box<Explain>),
    /// Measure one function again, and fail unless a test now checks it
    Confirm(Box<Confirm>),
    /// For CI: fail on a finding that was not accepted, or a ratio that is too low
    Check(Box<Check>),
    /// List the functions, and why any is skipped, without building
    List(List),
    /// Show the evidence for one function, from the runs so far
    Show(Show),
    /// Render the last run again
    Report(Rerender),
    /// Hold the last run against a coverage export
    Compare(super::compare::Compare),
    /// Write today's findings to discover-accepted.toml, so that `check` passes them
    Accept(Accept),
    /// Hold verdicts against plain `cargo test`, by really replacing each body in a copy
    Verify(Verify),
    /// Join the JSON reports of all shards into the last run
    Merge(Merge),
    /// Print a script that completes `cargo-discover` in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Display options")]
pub struct Display {
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        env = "CARGO_TERM_COLOR",
        default_value = "auto",
        hide_env_values = true
    )]
    pub color: ColorChoice,
    /// Print no progress
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Also say what the compiler rejected
    #[arg(short, long, global = true, conflicts_with = "quiet")]
    pub verbose: bool,
}

#[derive(Debug, Args)]
pub struct Measure {
    #[command(flatten)]
    pub narrowing: Narrowing,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub depth: Depth,
    #[command(flatten)]
    pub gating: Gating,
}

/// What every command that runs tests takes.
#[derive(Debug, Args)]
pub struct Common {
    /// Only tests whose name contains this
    #[arg(value_name = "TESTNAME", help_heading = "Arguments")]
    pub test_name: Option<String>,
    /// Test name filters, and --exact, --skip, --ignored or --include-ignored
    #[arg(last = true, value_name = "TEST_ARGS", help_heading = "Arguments")]
    pub test_arguments: Vec<String>,
    #[command(flatten)]
    pub functions: Functions,
    #[command(flatten)]
    pub tests: Tests,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub cargo: CargoFlags,
}

#[derive(Debug, Args)]
pub struct Explain {
    /// The end of a function's name, such as `Cart::add`, or any line of it [default: those that no test checks]
    #[arg(value_name = "FUNCTION|FILE:LINE")]
    pub function: Option<String>,
    /// Print only the patch, for `git apply` or `patch -p1`
    #[arg(long)]
    pub diff: bool,
    #[command(flatten)]
    pub repeated: Repeated,
}

#[derive(Debug, Args)]
pub struct Confirm {
    /// The end of a function's name, such as `Cart::add`, or any line of it; `Cart::add+2` is two lines below its name
    #[arg(value_name = "FUNCTION|FILE:LINE")]
    pub function: String,
    /// Also fail if a small change survives in it, or on the line that is given
    #[arg(long)]
    pub deep: bool,
    #[command(flatten)]
    pub repeated: Repeated,
}

/// The choices of a plain run that a command for one function may have to repeat.
#[derive(Debug, Args)]
pub struct Repeated {
    /// Measure getters, setters and plain constructors too
    #[arg(long)]
    pub include_trivial: bool,
    /// Test name filters, and --exact, --skip, --ignored or --include-ignored
    #[arg(last = true, value_name = "TEST_ARGS")]
    pub test_arguments: Vec<String>,
    #[command(flatten)]
    pub tests: Tests,
    #[command(flatten)]
    pub running: Running,
    #[command(flatten)]
    pub cargo: CargoFlags,
}

#[derive(Debug, Args)]
pub struct Verify {
    /// The end of a function's name, such as `Cart::add`, or any line of it [default: a sample]
    #[arg(value_name = "FUNCTION|FILE:LINE")]
    pub function: Option<String>,
    /// How many functions to take, checked and unchecked in turn
    #[arg(
        long,
        value_name = "N",
        default_value = "10",
        conflicts_with = "function"
    )]
    pub sample: NonZero<usize>,
    #[command(flatten)]
    pub safety: Safety,
    #[command(flatten)]
    pub location: Location,
}

#[derive(Debug, Args)]
pub struct Check {
    /// Exit with 2 if a ratio is lower: `80` for all tests, or `unit=90,integration=60` [default: as configured]
    #[arg(long, value_name = "[TYPE=]PERCENT", value_parser = parse_thresholds)]
    pub fail_under: Vec<Thresholds>,
    /// Also fail on these test types' own new findings
    #[arg(long, value_name = "TYPE", num_args = 0.., require_equals = true, value_delimiter = ',')]
    pub deny_new: Vec<String>,
    /// The change is all since the merge base with REF; the whole project is still held
    #[arg(long, value_name = "REF", conflicts_with = "in_diff")]
    pub since: Option<String>,
    /// The change is this unified diff; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    pub in_diff: Option<Utf8PathBuf>,
    /// Also make small changes, on the changed lines
    #[arg(long)]
    pub deep: bool,
    /// Exit with 2 if the score of those is lower; implies --deep
    #[arg(long, value_name = "[TYPE=]PERCENT", value_parser = parse_thresholds)]
    pub deep_fail_under: Vec<Thresholds>,
    /// Pass a new function that no test reaches
    #[arg(long)]
    pub allow_uncovered: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Going further")]
pub struct Depth {
    /// Say why each finding is one, and look for a patch that mends its test
    #[arg(long)]
    pub explain: bool,
    /// Run this command, such as `cargo run -- data.csv`, under each finding, and compare what it prints
    #[arg(long, value_name = "COMMAND")]
    pub damage: Option<String>,
    /// Also measure what needs a build for each replacement, such as a `const fn` that the compiler evaluates
    #[arg(long)]
    pub rebuild: bool,
    /// Run every test that reaches a function, and add a view of the tests themselves
    #[arg(long)]
    pub matrix: bool,
    /// Also make small changes inside the functions that come out checked
    #[arg(long)]
    pub deep: bool,
    /// The families of those changes: arithmetic, comparisons, logic, conditions, literals, unary, statements, calls, custom; implies --deep
    #[arg(long, value_name = "FAMILY", value_delimiter = ',')]
    pub operators: Vec<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Function selection")]
pub struct Functions {
    /// Only functions in files that match, from the workspace root
    #[arg(long, value_name = "GLOB")]
    pub file: Vec<String>,
    /// Only functions whose name, with its module path, matches
    #[arg(long, value_name = "REGEX")]
    pub function: Vec<Regex>,
    /// Measure getters, setters and plain constructors too
    #[arg(long)]
    pub include_trivial: bool,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Test selection")]
pub struct Tests {
    /// Only tests of this type: unit, integration, doc, or one of your own
    #[arg(long = "type", value_name = "NAME", value_delimiter = ',')]
    pub types: Vec<String>,
    /// Use nextest's list of tests, default filter, environment and test groups
    #[arg(long)]
    pub nextest: bool,
    /// The nextest profile to use; implies --nextest
    #[arg(long, value_name = "NAME")]
    pub nextest_profile: Option<String>,
    /// Only tests in this nextest filterset; implies --nextest
    #[arg(short = 'E', long, value_name = "FILTERSET")]
    pub filterset: Vec<String>,
    /// Leave out tests that fail on unchanged code, instead of stopping
    #[arg(long)]
    pub allow_failing_tests: bool,
    /// As in `cargo test`; every test runs anyway
    #[arg(long)]
    pub no_fail_fast: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Running")]
pub struct Running {
    /// How many compilers or tests to run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZero<u16>>,
    /// Run every test in a process of its own, and never on an optimised build
    #[arg(long)]
    pub exact: bool,
    /// Stop after this long, and report what is known; --resume goes on from there
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub time_budget: Option<Duration>,
    /// Reuse no result of an earlier run
    #[arg(long)]
    pub fresh: bool,
    /// The time limit for one run of a test [default: from its unchanged run]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
    /// The memory limit for one run of a test, as 512M or 2G [default: from its unchanged run]
    #[arg(long, value_name = "SIZE", value_parser = parse_bytes)]
    pub memory_limit: Option<u64>,
    #[command(flatten)]
    pub safety: Safety,
    /// Go on from an interrupted run, with all its results that still hold
    #[arg(long)]
    pub resume: bool,
    /// Say where the run's time went
    #[arg(long)]
    pub stage_times: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Function selection")]
pub struct Narrowing {
    /// Only the functions that the runs so far found unchecked, by any type of test
    #[arg(long, conflicts_with_all = ["since", "in_diff"])]
    pub only_unchecked: bool,
    /// Only functions whose code or tests have changed since the merge base with REF
    #[arg(long, value_name = "REF", conflicts_with = "in_diff")]
    pub since: Option<String>,
    /// The same, for the changes in a unified diff; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    pub in_diff: Option<Utf8PathBuf>,
    /// Only the Kth of N parts of the functions, with K from 1; `merge` joins the reports
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Gates")]
pub struct Gating {
    /// Exit with 2 if a ratio is lower: `80` for all tests, or `unit=90,integration=60`
    #[arg(long, value_name = "[TYPE=]PERCENT", value_parser = parse_thresholds)]
    pub fail_under: Vec<Thresholds>,
    /// Exit with 2 if a function that was not accepted is unchecked or not covered; name types to hold their own findings too
    #[arg(long, value_name = "TYPE", num_args = 0.., require_equals = true, value_delimiter = ',')]
    pub deny_new: Option<Vec<String>>,
    /// Let --deny-new pass a function that no test reaches
    #[arg(long, requires = "deny_new")]
    pub allow_uncovered: bool,
    /// Exit with 2 if the score of small changes is lower; implies --deep
    #[arg(long, value_name = "[TYPE=]PERCENT", value_parser = parse_thresholds)]
    pub deep_fail_under: Vec<Thresholds>,
}

#[derive(Debug, Args)]
pub struct Accept {
    /// The reason to note for each new entry
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    #[command(flatten)]
    pub location: Location,
}

#[derive(Debug, Args)]
pub struct Merge {
    /// The JSON report of each shard
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<Utf8PathBuf>,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub gating: Gating,
    #[command(flatten)]
    pub location: Location,
}

#[derive(Debug, Args)]
pub struct Show {
    /// The end of a function's name, such as `Cart::add`, or any line of it, such as `src/lib.rs:12`
    #[arg(value_name = "FUNCTION|FILE:LINE")]
    pub function: String,
    /// Print a patch that makes a replacement, for `git apply`: by default, one that the tests pass with
    #[arg(long, value_name = "1|2", require_equals = true, value_parser = clap::value_parser!(u8).range(1..=2))]
    pub diff: Option<Option<u8>>,
    #[command(flatten)]
    pub location: Location,
}

#[derive(Debug, Args)]
pub struct Rerender {
    /// A saved JSON report [default: the last run's]
    #[arg(value_name = "REPORT")]
    pub file: Option<Utf8PathBuf>,
    /// The last whole run, updated with each later narrowed run, at the lines of today's source
    #[arg(long, conflicts_with = "file")]
    pub whole: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub location: Location,
}

#[derive(Debug, Args)]
pub struct List {
    /// terminal or json
    #[arg(long, value_name = "FORMAT", default_value = "terminal", value_parser = ["terminal", "json"], hide_possible_values = true)]
    pub format: String,
    #[command(flatten)]
    pub functions: Functions,
    #[command(flatten)]
    pub packages: Packages,
    #[command(flatten)]
    pub location: Location,
}

/// What replaced code may do.
#[derive(Debug, Args)]
pub struct Safety {
    /// Let replaced code reach servers that its test did not start: all, or only these
    #[arg(long, value_name = "HOST:PORT", num_args = 0.., require_equals = true, value_delimiter = ',')]
    pub allow_services: Option<Vec<String>>,
    /// Let tests write anywhere, even with replaced code
    #[arg(long)]
    pub no_sandbox: bool,
}

impl Safety {
    pub fn choice(&self) -> RunChoice {
        let services = self.allow_services.clone().map(|names| ServiceList {
            all: names.is_empty(),
            names,
        });
        RunChoice {
            wants_sandbox: !self.no_sandbox,
            services,
            ..RunChoice::default()
        }
    }
}

impl Line {
    /// Whether standard output is a stream of cargo's messages, which must end as cargo ends it.
    pub fn prints_messages(&self) -> bool {
        let reporting = match &self.command {
            None => &self.measure.common.reporting,
            Some(Command::Check(typed)) => &typed.common.reporting,
            Some(Command::Report(typed)) => &typed.reporting,
            Some(Command::Merge(typed)) => &typed.reporting,
            Some(_) => return false,
        };
        matches!(
            reporting.message_format,
            Some(MessageFormat::Json | MessageFormat::JsonDiagnosticRenderedAnsi)
        )
    }

    /// `cargo discover -q check` would only run the tests that have `check` in their names, and so pass with no gate.
    pub fn refuse_late_subcommand(&self) -> anyhow::Result<()> {
        match &self.measure.common.test_name {
            Some(word) if Command::has_subcommand(word) => anyhow::bail!(
                "the subcommand `{word}` must come before any flag\n\
                 help: write `cargo discover {word}` first; or to run the tests that have this word in their names, write `-- {word}`"
            ),
            _ => Ok(()),
        }
    }
}
