//! Keeps `-h` to the common path. `--help` has everything.

use clap::Command;

const COMMON_FLAGS: [&str; 12] = [
    "workspace",
    "package",
    "features",
    "file",
    "function",
    "html",
    "open",
    "format",
    "deep",
    "fail-under",
    "time-budget",
    "tests",
];
const NEXT_STEPS: &str = "Start with `cargo discover`, mend with `explain` and `confirm`, and gate CI with `accept` and `check`.\n\
    Most flags of `cargo test` work too. `--help` lists all, and the exit codes.";

pub fn shorten(command: Command) -> Command {
    let exit_codes = command.get_after_help().cloned().unwrap_or_default();
    command
        .after_help(NEXT_STEPS)
        .after_long_help(exit_codes)
        .mut_args(|argument| {
            let is_common = argument
                .get_long()
                .is_some_and(|flag| COMMON_FLAGS.contains(&flag));
            argument.hide_short_help(!is_common)
        })
}
