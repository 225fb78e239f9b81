use super::*;

const STORED: &str = include_str!("../../../tests/stored/first/report.json");

/// A run of `test-crates/coverage-sample`.
pub fn sample() -> Verdicts {
    parse(STORED).unwrap()
}

fn value(text: &str) -> serde_json::Value {
    serde_json::from_str(text).unwrap()
}

fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(schema::Report).to_value())
}

#[test]
fn a_report_of_version_1_opens_whole() {
    assert_eq!(value(&write(&sample()).unwrap()), value(STORED));
    jsonschema::validate(&value(&schema()), &value(STORED)).unwrap();
}

#[test]
fn the_published_schema_is_that_of_the_types() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, schema()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == schema(),
        "run this test with UPDATE_SCHEMA=1"
    );
}
