//! `--deep`.

use serde_json::{Value, json};

use crate::support::{Project, function, ratio, verdicts};

const CALCULATE: &str = "pub fn calculate(x: f64, y: f64) -> f64 { (x + y) * 0.0 }
    pub fn ignored(n: u8) -> u8 { n + 1 }
    #[test] fn t() { ignored(1); assert_eq!(calculate(2.0, 2.0), 0.0); }";

/// "description=status; …".
fn statuses(report: &Value, name: &str) -> String {
    let changes = function(report, name)["changes"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    let entry = |change: &Value| {
        format!(
            "{}={}",
            change["description"].as_str().unwrap(),
            change["statuses"]["all"].as_str().unwrap()
        )
    };
    changes
        .iter()
        .map(entry)
        .collect::<Vec<_>>()
        .join("; ")
        .replace('`', "")
}

#[test]
fn a_survivor_is_shown_in_every_report_and_no_verdict_changes() {
    let project = Project::library(CALCULATE);
    let plain = project.report("");
    let deep = project.report("--deep --operators arithmetic");
    assert_eq!(
        statuses(&deep, "calculate"),
        "x + y to x - y=survived; (x + y) * 0.0 to (x + y) / 0.0=killed"
    );
    let depth = json!({ "killed": 1, "survived": 1, "not_covered": 0, "errors": 0, "total": 2, "score": 0.5 });
    assert_eq!(
        [
            &deep["deep"]["unit"],
            &deep["deep_by_file"]["src/lib.rs"]["all"],
            &deep["deep_by_family"]["arithmetic"]["all"]
        ],
        [&depth; 3]
    );
    assert_eq!(
        (&deep["summary"], verdicts(&deep, "all")),
        (
            &plain["summary"],
            "calculate=partly-checked ignored=unchecked".to_owned()
        )
    );

    project
        .discover("report")
        .prints("survived  src/lib.rs:1  calculate  `x + y` to `x - y`");
    project
        .discover("show calculate")
        .prints("line 1  `x + y` to `x - y`");
    project.discover("report --html").exits(0);
    assert!(
        project
            .read("target/discover/report.html")
            .contains("x - y")
    );
    let stryker = project.discover("report --format stryker").json();
    let mutants = stryker["files"]["src/lib.rs"]["mutants"]
        .as_array()
        .unwrap();
    assert!(
        mutants
            .iter()
            .any(|mutant| mutant["replacement"] == "-" && mutant["status"] == "Survived")
    );
}

#[test]
fn it_has_its_own_gate_and_shards() {
    let project = Project::library(CALCULATE);
    project
        .discover("--operators arithmetic --deep-fail-under 50")
        .exits(0);
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.deep]\noperators = \"arithmetic\"\nfail-under = { unit = 60 }",
    );
    project.discover("").exits(0);
    for index in 1..=2 {
        project
            .discover(&format!(
                "--deep --shard {index}/2 --format json=../{index}.json"
            ))
            .exits(0);
    }
    project
        .discover("merge ../1.json ../2.json")
        .exits(2)
        .says("unit: the score 1/2 = 50.0% is under 60%; killing 1 more");
}

#[test]
fn what_does_not_compile_is_an_error_and_what_is_not_reached_is_not_run() {
    let project = Project::library(
        "use std::time::{Duration, Instant};
         pub fn gap(a: Instant, b: Instant, spare: bool) -> Duration { if spare { return Duration::ZERO * (2 + 2); } b - a }
         pub const fn twice(n: u8) -> u8 { n * 2 }
         pub fn part(n: u8) -> u8 { n.min(u8::MAX / 51) }
         pub fn owned(text: String) -> usize { let size; size = text.into_bytes().len(); size }
         #[test] fn t() {
             let now = Instant::now();
             assert_eq!(gap(now, now + Duration::from_secs(3), false).as_secs(), 3);
             assert_eq!((twice(4), owned(\"abc\".into()), part(9)), (8, 3, 5));
         }",
    );
    let report = project.report("--operators arithmetic,statements");
    let expected = "Duration::ZERO * (2 + 2) to Duration::ZERO / (2 + 2)=not-covered; 2 + 2 to 2 - 2=not-covered; b - a to b + a=error";
    assert_eq!(statuses(&report, "gap"), expected);
    assert_eq!(
        statuses(&report, "part"),
        "u8::MAX / 51 to u8::MAX * 51=error"
    );
    assert_eq!(statuses(&report, "twice"), "n * 2 to n / 2=killed");
    assert_eq!(
        statuses(&report, "owned"),
        "delete size = text.into_bytes().len();=error"
    );
}

#[test]
fn equal_coverage_and_discovery_can_differ_in_depth() {
    let report = Project::sample("three-suites").report("--deep");
    let suites = ["loose", "one-input", "varied"];
    assert_eq!(suites.map(|suite| ratio(&report, suite)), ["2/2"; 3]);
    assert_eq!(
        suites.map(|suite| report["deep"][suite]["not_covered"].as_u64()),
        [Some(0); 3]
    );
    let [loose, one_input, varied] =
        suites.map(|suite| report["deep"][suite]["score"].as_f64().unwrap());
    assert!(
        loose < one_input && one_input < varied && varied == 1.0,
        "{loose} {one_input} {varied}"
    );
}
