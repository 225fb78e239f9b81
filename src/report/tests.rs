use super::*;

const STORED: &str = include_str!("../../tests/stored/report-v1.json");

/// A run of `test-crates/coverage-sample`.
pub fn sample() -> Report {
    parse(STORED).unwrap()
}

#[test]
fn a_report_of_version_1_opens_whole() {
    let stored: serde_json::Value = serde_json::from_str(STORED).unwrap();
    assert_eq!(serde_json::to_value(sample()).unwrap(), stored);
    jsonschema::validate(&serde_json::from_str(&schema()).unwrap(), &stored).unwrap();
}

fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Report).to_value())
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, schema()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == schema(), "run this test with UPDATE_SCHEMA=1");
}

#[test]
fn the_terminal_report_names_each_finding_and_the_next_step() {
    let layout = terminal::Layout { by: vec![terminal::Grouping::ReturnType], all_findings: false };
    let text = anstream::adapter::strip_str(&render(&sample(), Format::Terminal, &layout).unwrap()).to_string();
    for line in [
        "unchecked  src/lib.rs:49   shipping             integration        checked by unit tests",
        "partly     src/text.rs:14  text::is_valid_code  unit               tests pass with true",
        "()         1/2   50.0%  1/2   50.0%  1/2   50.0%",
        "all           7/9   77.8%         1          2            1",
        "next: cargo discover show Cart::record",
    ] {
        assert!(text.lines().any(|each| each == line), "no `{line}` in\n{text}");
    }
}
