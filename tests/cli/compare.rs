//! `cargo discover compare`, on real exports that were made under another path.

use serde_json::{Value, json};

use crate::support::{Project, Run};

const EXPORTS: [&str; 3] = [
    "exports/lcov.info",
    "exports/llvm-cov.json",
    "exports/cobertura.xml",
];

fn measured() -> Project {
    let project = Project::sample("coverage-sample");
    project.discover("").exits(0);
    project
}

fn compared(project: &Project, line: &str) -> Value {
    project
        .discover(&format!("compare --format json {line}"))
        .exits(0)
        .json()
}

fn names(entries: &Value) -> Vec<&str> {
    entries
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap())
        .collect()
}

fn line_records(lcov: &str) -> Vec<&str> {
    lcov.lines()
        .filter(|line| line.starts_with("DA:"))
        .collect()
}

#[test]
fn the_three_formats_give_the_figures_counted_from_the_source() {
    let project = measured();
    // lib.rs has 29 lines of code and 14 of tests; `clear` (3) never runs, and `record` (3) is unchecked.
    // text.rs has 9 of code and 7 of tests; `banner` (3) is unchecked.
    let files = json!({
        "src/lib.rs": {"lines": 43, "covered": 40, "checked": 37},
        "src/text.rs": {"lines": 16, "covered": 16, "checked": 13},
    });
    let original = project.read(EXPORTS[0]);
    let mut expected = line_records(&original);
    for position in [4, 5, 6, 43 + 3, 43 + 4, 43 + 5] {
        expected[position] = "";
    }
    for export in EXPORTS {
        let comparison = compared(&project, &format!("{export} --lcov-out out/checked.info"));
        assert_eq!(comparison["schema_version"], 1);
        assert_eq!(comparison["files"], files, "{export}");
        assert_eq!(
            comparison["total"],
            json!({"lines": 59, "covered": 56, "checked": 50})
        );
        assert_eq!(
            names(&comparison["unchecked"]),
            ["Cart::record", "text::banner"]
        );
        assert!(
            comparison["disagreements"]
                .as_object()
                .unwrap()
                .values()
                .all(|list| names(list).is_empty())
        );

        let corrected = project.read("out/checked.info");
        assert!(corrected.contains(&format!(
            "SF:{}\n",
            project.root.join("src/lib.rs").display()
        )));
        assert_eq!(line_records(&corrected).len(), expected.len());
        for (record, expected) in line_records(&corrected).into_iter().zip(&expected) {
            assert!(
                record == *expected || expected.is_empty() && record.ends_with(",0"),
                "{export}: {record}"
            );
        }

        let windows = project
            .read(export)
            .replace("/home/ci/coverage-sample", "D:/a")
            .replace('\n', "\r\n");
        let backslash = if export.ends_with("json") {
            r"src\\"
        } else {
            r"src\"
        };
        project.write(
            "windows",
            format!("\u{feff}{}", windows.replace("src/", backslash)),
        );
        assert_eq!(compared(&project, "windows"), comparison);
    }
    let kept = project.discover("report --format json").exits(0).json();
    assert_eq!(
        kept["line_coverage"],
        json!({"test_type": "all", "lines": 59, "covered": 56, "checked": 50})
    );

    let unit = compared(&project, "exports/lcov.info --type unit");
    assert_eq!(
        names(&unit["unchecked"]),
        ["Cart::record", "text::money", "text::banner"]
    );
    assert_eq!(
        names(&unit["disagreements"]["only_in_export"]),
        ["Cart::count_above"]
    );
    let shown = project.discover("compare exports/lcov.info").exits(0);
    shown
        .prints("56/59   94.9%")
        .prints("50/59   84.7%")
        .prints("57/60")
        .prints("next: cargo discover show Cart::");
}

#[test]
fn what_cannot_be_compared_is_refused_with_a_next_step() {
    let project = Project::sample("coverage-sample");
    let refused = |line: &str| {
        project
            .discover(&format!("compare {line}"))
            .exits(1)
            .says("help: ")
    };
    refused("exports/lcov.info").says("no saved run");
    project.discover("--file src/text.rs").exits(0);
    project
        .discover("compare exports/lcov.info")
        .exits(0)
        .says("only a part (--file ");

    project.discover("").exits(0);
    refused("exports/lcov.info --type unti").says("did you mean `unit`");
    refused("exports/codecov.json").says("lcov, llvm-cov's JSON or Cobertura");
    refused("absent.info").says("absent.info");
    refused("exports/lcov.info --lcov-out exports/lcov.info").says("would overwrite");
    project.write(
        "other.info",
        project.read(EXPORTS[0]).replace("/src/", "/source/"),
    );
    refused("other.info").says("of other sources: none of its files");
    std::fs::File::create(project.root.join("huge"))
        .unwrap()
        .set_len((1 << 30) + 1)
        .unwrap();
    refused("huge").says("over 1 GiB");
    for export in EXPORTS {
        project.write("cut", &project.read(export)[..2000]);
        refused("cut").says("cannot use `cut`: line ");
    }

    project.edit(
        "src/lib.rs",
        "    pub fn total",
        "    // One line more.\n    pub fn total",
    );
    project
        .discover("compare exports/lcov.info")
        .exits(0)
        .says("changed since the last run");
    project.discover("").exits(0);
    for export in EXPORTS {
        refused(export)
            .says("of other sources")
            .says("src/lib.rs:22");
    }
}

#[test]
#[ignore = "needs genhtml"]
fn genhtml_accepts_the_corrected_lcov() {
    let project = measured();
    for export in EXPORTS {
        project
            .discover(&format!("compare {export} --lcov-out checked.info"))
            .exits(0);
        let run = Run::of(project.command("genhtml").args([
            "checked.info",
            "--branch-coverage",
            "-o",
            "html",
        ]));
        assert_eq!(run.exits(0).prints("(50 of 59 lines)").err, "");
    }
}
