//! `[package.metadata.discover]`.

use crate::support::{Project, verdicts};

const SOURCE: &str = "pub mod wire { pub fn send(n: u8) -> u8 { n + 1 } }
    pub fn now() -> std::thread::Thread { std::thread::yield_now(); std::thread::current() }
    pub fn limit(n: u32) -> u32 { n + 5 }
    pub struct S(u8); impl S { pub fn get(&self) -> u8 { self.0 } }
    #[test] fn t() { wire::send(1); now(); assert!(limit(9) > 10); assert_eq!(S(4).get(), 4); }";

#[test]
fn the_summary_shows_how_to_give_a_value_and_a_given_one_wins() {
    let project = Project::library(SOURCE);
    project
        .discover("")
        .prints("1 no-value")
        .prints("`values.\"std::thread::Thread\" = ");
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.values]\nThread = \"std::thread::current()\"\nu32 = [\"11\", \"12\"]",
    );
    assert_eq!(
        verdicts(&project.report(""), "all"),
        "wire::send=unchecked now=unchecked limit=unchecked S::get=trivial"
    );
    project.edit("Cargo.toml", "\"12\"", "\"twelve\"");
    let run = project
        .discover("--format json")
        .exits(0)
        .says("the configured value does not compile in src/lib.rs:limit");
    assert!(verdicts(&run.json(), "all").contains("limit=does-not-compile"));
}

#[test]
fn patterns_leave_code_out_and_one_that_matches_nothing_is_named() {
    let project = Project::library(SOURCE);
    project.append(
        "Cargo.toml",
        "[workspace.metadata.discover]\nexclude-functions = [\"^wire::\", \"now\"]\nexclude-files = \"gen/**\"",
    );
    let run = project
        .discover("--include-trivial --format json")
        .exits(0)
        .says("`gen/**` in `exclude-files` matches no function");
    assert_eq!(
        verdicts(&run.json(), "all"),
        "wire::send=excluded now=excluded limit=checked S::get=checked"
    );
}

#[test]
fn a_mistake_is_an_error_that_names_the_key() {
    let refusal = |table: &str| {
        Project::library("")
            .append(
                "Cargo.toml",
                &format!("[package.metadata.discover]\n{table}"),
            )
            .discover("list")
            .exits(1)
    };
    refusal("timout = 3")
        .says("unknown key `timout`")
        .says("did you mean `timeout`");
    refusal("timeout = \"soon\"").says("`timeout`: `soon` is not a time");
    refusal("exclude-functions = \"(\"").says("`(` in `exclude-functions` is not a valid pattern");
    refusal("values = { u8 = [] }").says("one expression or two");
    refusal("types = { all = { tests = \"x\" } }").says("not `all`");
}
