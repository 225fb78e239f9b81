//! Bad input gets its own exit code, and a message with the cause and the next step.

use crate::support::{Project, verdicts};

#[test]
fn usage_errors_exit_with_1() {
    Project::empty()
        .discover("")
        .exits(1)
        .says("could not find `Cargo.toml`")
        .says("--manifest-path");
    let project = Project::sample("coverage-sample");
    project.discover("--no-such-flag").exits(1);
    project
        .discover("-p coverage-simple")
        .exits(1)
        .says("did you mean `coverage-sample`");
    project.discover("--features nope").exits(1).says("nope");
    project
        .discover("--test nope")
        .exits(1)
        .says("no test target named `nope`");
    project
        .discover("--type untit")
        .exits(1)
        .says("did you mean `unit`");
    project
        .discover("--function '('")
        .exits(1)
        .says("unclosed group");
    project.discover("--help").exits(0).prints("Exit codes");
}

#[test]
fn a_project_that_does_not_build_shows_the_users_own_lines() {
    let run = Project::library("\npub fn f(n: u8) -> u8 { n + missing }\n")
        .discover("")
        .exits(3);
    let run = run
        .says("--> src/lib.rs:2:29")
        .says("pub fn f(n: u8) -> u8 { n + missing }");
    assert!(!run.err.contains("discover_rt"));
    Project::library("")
        .write("build.rs", "fn main() { panic!(\"no way\") }")
        .discover("")
        .exits(3)
        .says("no way");
}

#[test]
fn a_subcommand_after_a_flag_is_not_taken_for_the_name_of_a_test() {
    Project::library("#[test] fn check_it() {}")
        .discover("-q check")
        .exits(1)
        .says("must come before any flag");
}

#[test]
fn nothing_to_measure_exits_with_4() {
    Project::library("pub fn f(n: u8) -> u8 { n + 1 }")
        .discover("")
        .exits(4)
        .says("there are no tests");
    let project = Project::sample("coverage-sample");
    project
        .discover("-- nothing_so_named")
        .exits(4)
        .says("no test matches `-- nothing_so_named`");
    project
        .discover("--file nowhere.rs")
        .exits(4)
        .says("cargo discover list");
}

#[test]
fn failing_tests_are_named_and_can_be_left_out() {
    let project = Project::library(
        "/// ```\n/// no such code\n/// ```\npub fn f(n: u8) -> u8 { n + 1 }\npub fn g(n: u8) -> u8 { n + 2 }
         #[test] fn wrong() { assert_eq!(f(g(1)), 9); } #[test] fn loose() { f(1); }",
    );
    project
        .discover("--lib")
        .exits(3)
        .says("wrong (src/lib.rs:6)")
        .says("left: 4")
        .says("--allow-failing-tests");
    project
        .discover("--doc")
        .exits(3)
        .says("src/lib.rs - f (line 1)");
    assert_eq!(
        verdicts(&project.report("--allow-failing-tests"), "all"),
        "f=unchecked g=not-covered"
    );
}
