//! The Stryker report, held against the published schema and the real viewer.

use serde_json::{Value, json};

use crate::html::{AWKWARD_NAME, awkward, browser_tests, damage, in_browser};
use crate::support::Project;

fn stryker(project: &Project, saved: &str) -> Value {
    project
        .discover(&format!("report {saved} --format stryker"))
        .exits(0)
        .json()
}

fn statuses(document: &Value, file: &str) -> Vec<String> {
    let mutants = document["files"][file]["mutants"].as_array().unwrap();
    mutants
        .iter()
        .map(|mutant| mutant["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_replacement_and_change_is_a_mutant_with_its_tests() {
    let (project, mut report) = awkward();
    let document = stryker(&project, "saved.json");
    assert_eq!(
        statuses(&document, "src/lib.rs"),
        ["Killed", "Killed", "Survived", "Survived", "Survived"]
    );
    let mut more = statuses(&document, "src/more.rs");
    more.sort();
    assert_eq!(more, ["Ignored", "Killed", "NoCoverage", "Survived"]);
    assert_eq!(
        document["files"]["src/more.rs"]["mutants"][3]["statusReason"],
        "trivial"
    );

    let mutants = &document["files"]["src/lib.rs"]["mutants"];
    let killer = &document["testFiles"]["src/lib.rs"]["tests"][0];
    assert_eq!(killer["name"], AWKWARD_NAME);
    assert_eq!(mutants[0]["killedBy"], json!([killer["id"]]));
    assert_eq!(mutants[0]["coveredBy"].as_array().unwrap().len(), 5);
    assert_eq!(
        mutants[2]["location"],
        json!({ "start": { "line": 3, "column": 14 }, "end": { "line": 3, "column": 19 } })
    );

    let double = &mut report["functions"][0];
    double["replacements"][0]["trials"]["unit"]["noticed_by"][0]["how"] = "hit-limit".into();
    double["replacements"][1]["trials"] =
        json!({ "unit": { "result": "no-evidence", "noticed_by": [] } });
    double["changes"][0]["statuses"]["all"] = "error".into();
    project.write("other.json", report.to_string());
    let other = statuses(&stryker(&project, "other.json"), "src/lib.rs");
    assert_eq!(other[..3], ["Timeout", "RuntimeError", "CompileError"]);

    damage(&project, report);
    assert_eq!(
        stryker(&project, "damaged.json")["files"]["src/lib.rs"]["mutants"][0]["coveredBy"],
        json!([])
    );
}

#[test]
#[ignore = "needs Chromium and Node.js: run .ci/install-browser"]
fn it_fits_the_published_schema_and_opens_in_the_viewer() {
    let (project, report) = awkward();
    damage(&project, report);
    let path =
        "node_modules/mutation-testing-report-schema/dist/src/mutation-testing-report-schema.json";
    let schema =
        serde_json::from_slice(&std::fs::read(browser_tests().join(path)).unwrap()).unwrap();
    let document = stryker(&project, "saved.json");
    jsonschema::validate(&schema, &document).unwrap();
    jsonschema::validate(&schema, &stryker(&project, "damaged.json")).unwrap();

    project.write("stryker.json", document.to_string());
    in_browser(&project, "stryker.js", &["stryker.json"]);
}
