//! Holds the verdicts on each sample project against its `//~` marks.

use serde_json::Value;

use crate::support::{Project, files};

pub fn check(name: &str) {
    check_in(&Project::sample(name), &[]);
}

fn check_in(project: &Project, env: &[(&str, &str)]) {
    let case: toml::Table = std::fs::read_to_string(project.root.join("case.toml"))
        .unwrap_or_default()
        .parse()
        .unwrap();
    let folder = project
        .root
        .join(case.get("dir").map_or(".", |dir| dir.as_str().unwrap()));
    let arguments = case
        .get("args")
        .into_iter()
        .flat_map(|args| args.as_array().unwrap())
        .map(|arg| arg.as_str().unwrap());
    let before = files(&project.root);
    let report = crate::support::Run::of(
        project
            .tool("--format json")
            .args(arguments)
            .envs(env.iter().copied())
            .current_dir(&folder),
    )
    .exits(0)
    .json();
    assert!(
        before == files(&project.root),
        "the run changed the project"
    );

    let mut marks = 0;
    for (path, content) in files(&folder)
        .iter()
        .filter(|(path, _)| path.extension().is_some_and(|end| end == "rs"))
    {
        for (line, text) in (1..).zip(String::from_utf8_lossy(content).lines()) {
            let is_here = |f: &&Value| {
                f["file"] == path.to_str().unwrap().replace('\\', "/") && f["line"] == line
            };
            let function = report["functions"].as_array().unwrap().iter().find(is_here);
            for mark in text
                .split_once("//~")
                .map_or("", |(_, marks)| marks)
                .split_whitespace()
            {
                let (test_type, allowed) = mark.split_once('=').unwrap();
                assert!(
                    satisfies(function, test_type, allowed),
                    "{}:{line} is not {mark}: {function:?}",
                    path.display()
                );
                marks += 1;
            }
        }
    }
    assert!(marks > 0);
}

fn satisfies(function: Option<&Value>, test_type: &str, allowed: &str) -> bool {
    // Code that was not compiled is left out.
    let Some(function) = function else {
        return allowed == "absent";
    };
    let verdict = function["verdicts"][test_type]
        .as_str()
        .unwrap_or("not-covered");
    let is_skipped =
        verdict == "skipped" || verdict == "not-covered" && !function["skip_reason"].is_null();
    allowed
        .split('|')
        .any(|each| each == verdict || each == "skipped" && is_skipped)
}

macro_rules! cases {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(&stringify!($name).replace('_', "-"));
        }
    )*};
}

cases! {
    basics cargo_config_rustflags cfg_platform_modules const_fn_compile_time crlf_bom_unicode custom_test_harness
    default_new_cycle deny_warnings doctests doctests_2024 editions four_types gitignored_build_input
    path_attribute_modules path_dep_outside_workspace proc_macro_crate processes runaway runaway_memory shared_state
    spawned_binary syntax tests_in_another_package tests_need_a_feature three_suites types
    caller_location generated_and_included instrumented_future own_panic_handler two_dylibs kinded_trials
}

#[cfg(unix)]
cases! { c_links_staticlib own_workspace_wrapper link_time_proof no_descriptors_left }

#[test]
#[ignore = "builds actix-web, which takes a minute"]
fn actix_handlers() {
    check("actix-handlers");
}

#[test]
#[ignore = "needs sccache"]
fn sccache_wrapper() {
    let project = Project::sample("sccache-wrapper");
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string();
    let cache = project.scratch.path().join("cache");
    let env = [
        ("SCCACHE_DIR", cache.to_str().unwrap()),
        ("SCCACHE_SERVER_PORT", &port),
        ("SCCACHE_IDLE_TIMEOUT", "60"),
    ];
    // The second time, the cache has an answer for everything.
    for _ in 0..2 {
        check_in(&project, &env);
        std::fs::remove_dir_all(project.root.join("target")).unwrap();
    }
    crate::support::Run::of(project.command("sccache").arg("--stop-server").envs(env)).exits(0);
}

#[test]
fn the_terminal_report_puts_the_gaps_first() {
    let expected = r#"unchecked  src/text.rs:9   text::banner         unit, integration  tests pass with "" and "A"
unchecked  src/lib.rs:18   Cart::record         unit, integration  tests pass with an empty body
partly     src/text.rs:14  text::is_valid_code  unit               only ever asserted to be true
Not listed: 2 that another type of test checks; `cargo discover report --all-findings` lists them
No test runs 1 function; `cargo discover report --not-covered` lists it

tests         discovery      partly  unchecked  not covered
unit          5/8   62.5%         1          3            2
integration   5/8   62.5%         0          3            2
all           7/9   77.8%         1          2            1

partly: a test fails with one replacement of the body, but none with the other; the ratio counts that as checked

next: cargo discover explain text::banner
"#;
    let project = Project::sample("coverage-sample");
    let run = project.discover("").exits(0);
    assert_eq!(run.out, expected);
    let announced = run.err.lines().filter(|line| line.contains("Unchecked"));
    assert_eq!(announced.count(), 2, "{}", run.err);
    project.discover("--color always -q").prints("\x1b[");
}

#[test]
fn the_sample_gives_its_ratios_twice_in_a_row() {
    let project = Project::sample("coverage-sample");
    for _ in 0..2 {
        let report = project.report("");
        assert_eq!(
            ["unit", "integration", "all"].map(|name| crate::support::ratio(&report, name)),
            ["5/8", "5/8", "7/9"]
        );
    }
}
