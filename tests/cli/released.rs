//! What worked with an earlier release, and what it stored, still works. `tests/stored` has a folder for each release.

use serde_json::Value;

use crate::support::{Project, ratio};

const REPORT: &str = include_str!("../stored/first/report.json");

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_stored_report_shards_and_accepted_file_open_whole() {
    let project = Project::sample("coverage-sample");
    project
        .write("saved.json", REPORT)
        .write("target/discover/report.json", REPORT);
    for line in ["report saved.json", "report", "report --whole"] {
        assert_eq!(
            project
                .discover(&format!("{line} --format json"))
                .exits(0)
                .json(),
            json(REPORT),
            "{line}"
        );
    }
    project
        .discover("show shipping")
        .exits(0)
        .prints("noticed by tests::shipping_threshold");
    let accepted = include_str!("../stored/first/accepted.toml");
    project
        .write("discover-accepted.toml", accepted)
        .discover("accept")
        .exits(0);
    assert_eq!(
        as_version_2(&project.read("discover-accepted.toml")),
        accepted.replace("version = 1", "version = 2")
    );

    let shards = [
        include_str!("../stored/first/shard-1.json"),
        include_str!("../stored/first/shard-2.json"),
    ];
    project
        .write("1.json", shards[0])
        .write("2.json", shards[1]);
    project
        .discover("merge 1.json 2.json --deny-new")
        .exits(0)
        .prints("5 accepted");
    std::fs::remove_file(project.root.join("discover-accepted.toml")).unwrap();
    let merged = project
        .discover("merge 1.json 2.json --format json")
        .exits(0)
        .json();
    assert_eq!(merged["summary"], json(REPORT)["summary"]);
    for function in shards
        .map(json)
        .iter()
        .flat_map(|shard| shard["functions"].as_array().unwrap())
    {
        assert!(
            merged["functions"].as_array().unwrap().contains(function),
            "{function}"
        );
    }
}

/// A file of accepted findings, without what version 3 adds.
fn as_version_2(text: &str) -> String {
    assert!(
        text.contains("version = 3\nmeasured = ") && text.contains(", code = "),
        "{text}"
    );
    let lines = text.lines().filter(|line| !line.starts_with("measured = "));
    let kept = lines.map(|line| {
        line.split_once(", code = ")
            .map_or(format!("{line}\n"), |(start, _)| format!("{start} }}\n"))
    });
    kept.collect::<String>()
        .replace("version = 3", "version = 2")
}

/// The second release wrote `is_recent` for its own gate. Nothing reads it now.
fn without_is_recent(text: &str) -> Value {
    json(&text.replace("\"is_recent\":true,", ""))
}

#[test]
fn what_the_second_release_stored_opens_whole() {
    let report = include_str!("../stored/second/report.json");
    let accepted = include_str!("../stored/second/accepted.toml");
    assert!(report.contains("is_recent") && accepted.contains("version = 2"));
    let project = Project::sample("coverage-sample");
    project
        .write("saved.json", report)
        .write("target/discover/report.json", report)
        .write("discover-accepted.toml", accepted);
    for line in ["report saved.json", "report"] {
        let opened = project
            .discover(&format!("{line} --format json"))
            .exits(0)
            .json();
        assert_eq!(opened, without_is_recent(report), "{line}");
    }
    for (file, text) in json(report)["sources"].as_object().unwrap() {
        project.write(file, text.as_str().unwrap());
    }
    project
        .discover("accept")
        .exits(0)
        .prints("0 added, 0 dropped");
    assert_eq!(
        as_version_2(&project.read("discover-accepted.toml")),
        accepted
    );

    let shards = [
        include_str!("../stored/second/shard-1.json"),
        include_str!("../stored/second/shard-2.json"),
    ];
    project
        .write("1.json", shards[0])
        .write("2.json", shards[1]);
    let merged = project
        .discover("merge 1.json 2.json --deny-new --format json")
        .exits(0)
        .json();
    assert_eq!(merged["summary"], json(report)["summary"]);
    for shard in shards.map(without_is_recent) {
        for function in shard["functions"].as_array().unwrap() {
            assert!(
                merged["functions"].as_array().unwrap().contains(function),
                "{function}"
            );
        }
    }
}

/// Whether `now` has all that `then` has. Lists are sets, and the words for people may change.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().all(|(key, then)| {
            key == "description" && then.is_string()
                || now.get(key).is_some_and(|now| holds(now, then))
        }),
        (Value::Array(now), Value::Array(then)) => then
            .iter()
            .all(|then| now.iter().any(|now| holds(now, then))),
        _ => now == then,
    }
}

#[test]
fn the_schema_keeps_every_released_field_and_value() {
    let now = json(include_str!("../../docs/report.schema.json"));
    let then = json(include_str!("../stored/first/report.schema.json"));
    let mut second = json(include_str!("../stored/second/report.schema.json"));
    second["$defs"]["Replacement"]["properties"]
        .as_object_mut()
        .unwrap()
        .remove("is_recent")
        .unwrap();
    assert!(holds(&now, &then) && holds(&now, &second));
    assert!(!holds(
        &json(&now.to_string().replace("needs-company", "renamed")),
        &then
    ));
    let report = Project::sample("coverage-sample").report("--deep");
    jsonschema::validate(&then, &report).unwrap();
    jsonschema::validate(&second, &report).unwrap();
    assert_eq!(report["summary"], json(REPORT)["summary"]);
}

/// With `--help` last, a line only has to parse.
#[test]
fn every_released_flag_is_still_taken() {
    const PLACE: &str =
        "--manifest-path m --target-dir d --locked --offline --frozen --color never";
    const REPORTS: &str = "--format terminal,human,text,json,html,stryker,github,markdown,sarif,gitlab,junit,badge=f \
                           --html --open --by package,file,return-type,return,kind --all-findings";
    const GATES: &str = "--fail-under unit=9 --deny-new=unit --allow-uncovered --deep-fail-under 9";
    const FUNCTIONS: &str =
        "--file f --function f --include-trivial -p p --package p --workspace --exclude p";
    let lines = [
        format!("{PLACE} {REPORTS} {GATES} {FUNCTIONS} -q --only-unchecked --shard 1/2"),
        "--since r --type t --nextest --nextest-profile p -E f --filterset f --allow-failing-tests -j 1 -v".to_owned(),
        "--in-diff f --jobs 1 --matrix --deep --operators o --timeout 1 --memory-limit 1G --no-sandbox --resume"
            .to_owned(),
        "--stage-times --lib --bins --bin b --tests --test t --examples --example e --benches --bench b --all-targets"
            .to_owned(),
        "--doc --all -F f --features f --all-features --no-default-features -r --target t --quiet".to_owned(),
        "--profile p --verbose --deny-new".to_owned(),
        "--release".to_owned(),
        format!("list {PLACE} {FUNCTIONS} --format json"),
        format!("show f {PLACE} --diff=2"),
        format!("report f {PLACE} {REPORTS}"),
        format!("compare f {PLACE} --type t --lcov-out f --format json"),
        format!("accept {PLACE} --reason r"),
        format!("merge f {PLACE} {REPORTS} {GATES}"),
        "completions zsh".to_owned(),
        "--exact --time-budget 1 --fresh --explain --damage c --rebuild --no-fail-fast --not-covered".to_owned(),
        "name --message-format json --config k=v --ignore-rust-version".to_owned(),
        format!("check {PLACE} {REPORTS} {FUNCTIONS} --fail-under 9 --deny-new=unit --allow-uncovered --fresh"),
        format!("explain f {PLACE} --diff --type t --fresh --exact -j 1 --lib"),
        format!("verify {PLACE} --sample 3 --no-sandbox"),
        "verify f".to_owned(),
        "report --whole --message-format short --not-covered".to_owned(),
    ];
    let project = Project::empty();
    for line in lines {
        project.discover(&format!("{line} --help")).exits(0);
    }
    project.discover("--no-such-flag --help").exits(1);
}

#[test]
fn every_released_key_is_still_read() {
    let project = Project::sample("coverage-sample");
    project.append(
        "Cargo.toml",
        r#"[package.metadata.discover]
        exclude-files = "src/text.rs"
        exclude-functions = ["record$"]
        include-trivial = false
        timeout = "30s"
        memory-limit = "2G"
        sandbox = true
        writable = []
        fail-under = { unit = 1 }
        values = { u32 = ["7", "8"] }
        types.own = { packages = "*", targets = "checkout", tests = "heaviest", commands = [] }
        deep = { operators = "custom", operator-swaps = { ">" = "==" }, call-swaps = { max = "min" }, fail-under = 1 }"#,
    );
    let report = project.report("--deep");
    assert_eq!(
        [ratio(&report, "all"), ratio(&report, "own")],
        ["5/5", "1/1"]
    );
    assert_eq!(
        crate::support::function(&report, "shipping")["replacements"][0]["value"],
        "7"
    );
    assert!(report["deep_by_family"]["custom"].is_object());
}
