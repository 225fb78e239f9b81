//! `--format findings`, `confirm`, and the commands that reports suggest.

use serde_json::{Value, json};

use crate::support::{Project, Run};

const SHOP: &str = "pub fn triple(n: u32) -> u32 { n * 3 }
pub fn is_small(n: u32) -> bool {
    n < 10
}
#[test]
fn smoke() {
    triple(2);
    assert!(is_small(1));
}
";

fn findings(project: &Project, line: &str) -> Vec<Value> {
    let run = project.discover(&format!("--format findings {line}"));
    run.exits(0).json()["findings"].as_array().unwrap().clone()
}

fn confirm(project: &Project, finding: &Value) -> Run {
    let command = finding["confirm"].as_str().unwrap();
    project.discover(command.strip_prefix("cargo discover ").unwrap())
}

#[test]
fn only_a_test_that_notices_confirms_a_finding() {
    let project = Project::library(SHOP);
    let found = findings(&project, "--lib");
    let [triple, is_small] = &found[..] else {
        panic!("{found:?}")
    };
    let expected = json!({
        "name": "triple", "file": "src/lib.rs", "line": 1, "verdict": "unchecked",
        "problem": "unchecked by unit tests: tests pass with 0 and 1",
        "step": "in smoke (src/lib.rs:6), assert on what `triple` returns",
        "test": { "name": "smoke", "file": "src/lib.rs", "line": 6 },
        "confirm": "cargo discover confirm src/lib.rs:triple --lib",
    });
    assert_eq!(*triple, expected);
    project.discover("accept").exits(0);
    confirm(&project, triple)
        .exits(2)
        .says("`triple` is still unchecked");
    confirm(&project, is_small)
        .exits(2)
        .says("is still partly checked: tests pass with true");

    project.edit("src/lib.rs", "    triple(2);\n", "");
    confirm(&project, triple).exits(2).says("no test runs it");
    project.write(
        "src/lib.rs",
        format!("// discover: skip - too hard\n{SHOP}"),
    );
    confirm(&project, triple).exits(2).says("was not measured");

    // The new test moves every line.
    let test = "#[test]\nfn works() { assert!(triple(4) == 12 && !is_small(50)); }";
    project.write("src/lib.rs", format!("{test}\n{SHOP}"));
    confirm(&project, triple)
        .exits(0)
        .prints("ok: `triple` is checked");
    confirm(&project, is_small).exits(0);
}

#[test]
fn a_surviving_line_is_a_finding_until_a_test_kills_its_changes() {
    let project = Project::library(SHOP);
    project.append(
        "src/lib.rs",
        "#[test] fn large() { assert!(!is_small(50)); }",
    );
    let found = findings(&project, "--lib --deep");
    let survivor = found.last().unwrap();
    assert!(
        survivor["verdict"] == "survived" && survivor["line"] == 3,
        "{survivor}"
    );
    confirm(&project, survivor).exits(2).says("line 3: ");
    project.edit("src/lib.rs", "pub fn triple", "\n\npub fn triple");
    confirm(&project, survivor).exits(2).says("line 5: ");
    project.edit("src/lib.rs", "\n\npub fn triple", "pub fn triple");
    project.append(
        "src/lib.rs",
        "#[test] fn edge() { assert!(is_small(9) && !is_small(10)); }",
    );
    confirm(&project, survivor).exits(0).prints("none survives");
    project
        .discover("confirm src/lib.rs:2 --deep --lib")
        .exits(2)
        .says("if the line has moved");
    project.edit("src/lib.rs", "    n < 10", "    let n = n / 2;\n    n < 5");
    confirm(&project, survivor).exits(1).says("was edited");
}

#[test]
fn a_finding_of_one_type_is_confirmed_by_that_type_alone() {
    let project = Project::library(
        "pub fn triple(n: u32) -> u32 { n * 3 }\n#[test] fn t() { assert_eq!(triple(2), 6); }",
    );
    project.write("tests/outside.rs", "#[test] fn runs() { demo::triple(2); }");
    assert_eq!(findings(&project, "--tests"), Vec::<Value>::new());
    let found = findings(&project, "--tests --all-findings");
    assert_eq!(found[0]["test"]["file"], "tests/outside.rs");
    confirm(&project, &found[0]).exits(2);
    project.edit(
        "tests/outside.rs",
        "demo::triple(2)",
        "assert_eq!(demo::triple(2), 6)",
    );
    confirm(&project, &found[0]).exits(0);
}

#[cfg(unix)]
#[test]
fn suggested_commands_repeat_the_flags_that_the_run_needed_and_work_from_another_folder() {
    let project = Project::library(SHOP);
    project.append(
        "src/lib.rs",
        "#[test] fn broken() { panic!() }\n#[test] fn left_out() { assert_eq!(triple(1), 3); }",
    );
    let in_a_shell = |line: &str| {
        let line = line.replace("cargo discover", "\"$0\"");
        let mut command = project.command("bash");
        command.args(["-o", "pipefail", "-c", &line, crate::support::BINARY]);
        Run::of(command.current_dir(project.scratch.path()))
            .exits(0)
            .out
    };
    let next = |text: &str| text.rsplit_once("next: ").unwrap().1.trim().to_owned();
    let place = "--manifest-path 'my project/Cargo.toml'";
    let first = in_a_shell(&format!(
        "cargo discover {place} --lib --allow-failing-tests -- --skip left_out"
    ));
    // A later report knows the flags too.
    assert_eq!(
        next(&in_a_shell(&format!("cargo discover report {place}"))),
        next(&first)
    );
    let explained = in_a_shell(&next(&first));
    in_a_shell(&next(&explained));
    assert!(
        project
            .read("src/lib.rs")
            .contains("assert_eq!(triple(2), 6);")
    );
}

#[test]
fn explain_and_confirm_start_no_test_that_the_last_run_left_out() {
    let project = Project::library(SHOP);
    project.open_scratch().append(
        "src/lib.rs",
        &format!(
            "#[test] fn harmful() {{ triple(1); std::fs::write({:?}, \"\").unwrap(); }}",
            project.open("started")
        ),
    );
    let follow_up = || {
        project.discover("--lib -- --skip harmful").exits(0);
        let filter = "the tests of the last run (-- --skip=harmful)";
        project.discover("explain").exits(0).says(filter);
        project
            .discover("confirm triple -- --test-threads=1")
            .exits(2)
            .says(filter);
        assert!(!project.open("started").exists());
    };
    project.discover("--lib smoke").exits(0);
    follow_up();
    project.discover("--lib").exits(0);
    std::fs::remove_file(project.open("started")).unwrap();
    project.edit("src/lib.rs", "n * 3", "3 * n");
    follow_up();
}

#[test]
fn confirm_takes_no_evidence_for_an_answer_or_a_change_as_a_gap() {
    let project = Project::library(
        "pub fn is_small(n: u32) -> bool { n < 10 }
         pub fn limit(n: u32) -> u32 { n + 10 }
         #[test] fn quick() { assert!(is_small(1) && limit(1) > 1); }
         #[test] fn slow() {
             if is_small(50) || limit(1) == 10 { std::thread::sleep(std::time::Duration::from_secs(600)) }
         }",
    );
    project
        .discover("confirm is_small --lib")
        .exits(2)
        .says("is only partly checked: no evidence");
    project.edit("src/lib.rs", "is_small(50) || ", "");
    project
        .discover("confirm limit --deep --lib")
        .exits(2)
        .says("(a test gives no evidence)");
}

#[test]
fn opening_an_older_report_leaves_the_last_run_alone() {
    let project = Project::library(SHOP);
    project.discover("--lib --format json=old.json").exits(0);
    project.edit("src/lib.rs", "triple(2);", "assert_eq!(triple(2), 6);");
    project.discover("--lib").exits(0);
    let last = project.read("target/discover/report.json");
    project
        .discover("report old.json --format terminal,json")
        .exits(0)
        .says("opened.json");
    assert_eq!(project.read("target/discover/report.json"), last);
}

#[test]
fn an_editor_is_told_that_a_finding_is_out_of_date() {
    let project = Project::library(SHOP);
    project.discover("--lib").exits(0);
    project
        .edit("src/lib.rs", "n * 3", "3 * n")
        .discover("report --whole --message-format short")
        .prints("tests pass with 0 and 1 (out of date)");
}

#[test]
fn an_alias_of_bool_needs_both_answers_too() {
    let project = Project::library(&format!(
        "type Flag = bool; {}",
        SHOP.replace("bool", "Flag")
    ));
    project
        .discover("confirm is_small --lib")
        .exits(2)
        .says("tests pass with true");
}

#[test]
fn a_typed_cargo_flag_keeps_the_saved_flags_of_other_kinds() {
    let project = Project::library(SHOP);
    project
        .append("Cargo.toml", "[features]\nextra = []")
        .write(
            "tests/it.rs",
            "#[test] fn exact() { assert_eq!(demo::triple(2), 6); }",
        );
    project.discover("--lib").exits(0);
    project.discover("confirm triple --features extra").exits(2);
    project.discover("confirm triple --test it").exits(0);
}
