//! What is kept from run to run, and whose it is.

use crate::support::{Project, Run, files, function, ratio, verdicts};

const TILL: &str = "pub fn tax(cents: u32) -> u32 { cents / 5 }
pub fn tip(cents: u32) -> u32 { cents / 10 }
pub fn fee(cents: u32) -> u32 { cents / 20 }
#[test] fn adds_up() { assert_eq!(tax(100), 20); tip(100); fee(100); }
";

fn whole(project: &Project) -> serde_json::Value {
    project
        .discover("report --whole --format json")
        .exits(0)
        .json()
}

#[test]
fn a_narrowed_run_is_laid_over_the_whole_one() {
    let project = Project::library(TILL);
    project.discover("").exits(0);
    project.edit("src/lib.rs", " tip(100);", " assert_eq!(tip(100), 10);");
    let narrowed = project
        .discover("--only-unchecked --format json")
        .exits(0)
        .says("1 mended, 1 left")
        .json();
    assert_eq!(verdicts(&narrowed, "all"), "tip=checked fee=unchecked");
    assert_eq!(project.discover("report --format json").json(), narrowed);
    project.discover("show tax").exits(0);
    project
        .discover("report --whole --format terminal,json")
        .exits(0)
        .prints("2/3");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&project.read("target/discover/report.json"))
            .unwrap(),
        narrowed
    );

    project
        .discover("--function tax")
        .exits(0)
        .says("0 mended, 1 left");
    assert_eq!(
        verdicts(&project.report("--only-unchecked"), "all"),
        "fee=unchecked"
    );
    assert_eq!(
        verdicts(&whole(&project), "all"),
        "tax=checked tip=checked fee=unchecked"
    );
}

#[test]
fn the_whole_follows_the_source() {
    let project = Project::library(TILL);
    project.discover("").exits(0);
    let (tax, rest) = TILL.split_once('\n').unwrap();
    let rest = rest
        .replace("/ 10", "/ 9")
        .replace("pub fn fee(cents: u32) -> u32 { cents / 20 }", "mod rates;");
    project
        .write("src/lib.rs", format!("\n\n{rest}"))
        .write("src/rates.rs", tax);
    let report = whole(&project);
    assert_eq!(verdicts(&report, "all"), "tip=unchecked rates::tax=checked");
    let tip = function(&report, "tip");
    assert_eq!(
        (&tip["line"], &tip["out_of_date"]),
        (&3.into(), &true.into())
    );
    project
        .discover("report --whole")
        .prints("tip (out of date)");
    project
        .discover("show tip")
        .exits(0)
        .says("out of date")
        .prints("cents / 9");
    project.discover("show fee").exits(1);
    project.edit("src/lib.rs", "/ 9", "/ 10");
    assert!(function(&whole(&project), "tip")["out_of_date"].is_null());
}

#[test]
fn a_run_of_one_package_or_type_keeps_the_others() {
    let project = Project::sample("tests-in-another-package");
    let all = project.report("--workspace");
    let package = all["tests"][0]["package"].as_str().unwrap();
    project.discover(&format!("-p {package}")).exits(0);
    project.discover("--workspace --type integration").exits(0);
    assert_eq!(whole(&project)["summary"], all["summary"]);
}

#[test]
fn a_shared_target_folder_keeps_each_workspace_apart() {
    let (first, second) = (
        Project::library(TILL),
        Project::library(&TILL.replace("tip", "toll")),
    );
    let shared = first.scratch.path().join("shared");
    let run = |project: &Project, line: &str| {
        Run::of(project.tool(line).env("CARGO_TARGET_DIR", &shared))
    };
    run(&first, "").exits(0);
    for line in [
        "show tax",
        "report",
        "accept",
        "compare lcov.info",
        "--only-unchecked",
    ] {
        run(&second, line)
            .exits(1)
            .says("no saved run of this workspace");
    }
    run(&second, "").exits(0);
    run(&first, "accept").exits(0);
    assert!(first.read("discover-accepted.toml").contains("tip"));

    // An earlier release left only the report, which does not say whose it is.
    std::fs::remove_dir_all(shared.join("discover/runs")).unwrap();
    run(&first, "report").exits(1).says("no saved run");
    run(&second, "report").exits(0).prints("toll");
}

#[test]
fn an_analysis_that_cannot_be_read_is_set_aside_and_the_report_stays() {
    let project = Project::library(TILL);
    for (content, fault) in [
        ("{", "is damaged"),
        (r#"{"version": 99}"#, "from a later release"),
    ] {
        project.discover("").exits(0);
        let runs = project.root.join("target/discover/runs");
        let stored = runs.join(
            files(&runs)
                .into_keys()
                .find(|path| path.ends_with("analysis.json"))
                .unwrap(),
        );
        std::fs::write(&stored, content).unwrap();
        assert_eq!(
            ratio(
                &project
                    .discover("report --format json")
                    .exits(0)
                    .says(fault)
                    .json(),
                "all"
            ),
            "1/3"
        );
        assert_eq!(
            std::fs::read_to_string(stored.with_file_name("analysis.set-aside.json")).unwrap(),
            content
        );
    }
}

#[test]
fn a_doctest_runs_again_once_the_readme_that_holds_it_is_edited() {
    let project = Project::library(
        "#[cfg(doctest)] #[doc = include_str!(\"../README.md\")] pub struct Readme;
         pub fn sum(n: u8) -> u8 { n + 2 }",
    );
    project.write("README.md", "```\nassert_eq!(demo::sum(1), 3);\n```\n");
    assert_eq!(verdicts(&project.report("--doc"), "all"), "sum=checked");
    project.edit("README.md", "assert_eq!", "let _ = ");
    assert_eq!(verdicts(&project.report("--doc"), "all"), "sum=unchecked");
}

#[test]
fn a_test_in_a_file_that_is_two_modules_runs_again_in_both_once_it_is_edited() {
    let project =
        Project::library("pub fn a(n: u8) -> u8 { n + 2 }\npub fn b(n: u8) -> u8 { 2 + n }");
    for (module, function) in [("first", "a"), ("second", "b")] {
        project.write(
            format!("tests/it/{module}.rs"),
            format!("use demo::{function} as f;\n#[path = \"body.rs\"] mod body;"),
        );
    }
    project
        .write("tests/it/main.rs", "mod first; mod second;")
        .write(
            "tests/it/body.rs",
            "#[test] fn t() { assert_eq!(super::f(1), 3); }",
        );
    assert_eq!(
        verdicts(&project.report("--tests"), "all"),
        "a=checked b=checked"
    );
    project.edit("tests/it/body.rs", "assert_eq!", "let _ = ");
    assert_eq!(
        verdicts(&project.report("--tests"), "all"),
        "a=unchecked b=unchecked"
    );
}
