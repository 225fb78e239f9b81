use super::model::Verdict;
use super::*;
use crate::model::SkipReason;

const STORED: &str = include_str!("../../tests/stored/report-v1.json");

/// A run of `test-crates/coverage-sample`.
pub fn sample() -> Report {
    parse(STORED).unwrap()
}

fn named<'a>(report: &'a Report, name: &str) -> &'a model::Function {
    report.functions.iter().find(|function| function.name == name).unwrap()
}

fn in_terminal(report: &Report, by: &[terminal::Grouping]) -> String {
    let layout = terminal::Layout { by: by.to_vec(), ..Default::default() };
    anstream::adapter::strip_str(&render(report, Format::Terminal, &layout).unwrap()).to_string()
}

fn assert_lines(text: &str, lines: &[&str]) {
    for line in lines {
        assert!(text.lines().any(|each| each == *line), "no `{line}` in\n{text}");
    }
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
    let text = in_terminal(&sample(), &[terminal::Grouping::ReturnType]);
    assert_lines(
        &text,
        &[
            "unchecked  src/lib.rs:49   shipping             integration        checked by unit tests",
            "partly     src/text.rs:14  text::is_valid_code  unit               tests pass with true",
            "()         1/2   50.0%  1/2   50.0%  1/2   50.0%",
            "all           7/9   77.8%         1          2            1",
            "next: cargo discover explain Cart::record",
        ],
    );
}

#[test]
fn the_terminal_report_says_what_was_not_measured() {
    let mut report = Report { partial: true, ..sample() };
    for (name, lacking) in [("Cart::record", "Rare"), ("text::money", "Url"), ("text::banner", "Url")] {
        let function = report.functions.iter_mut().find(|function| function.name == name).unwrap();
        function.verdicts.values_mut().for_each(|verdict| *verdict = Verdict::Skipped);
        (function.skip_reason, function.skip_note) = (Some(SkipReason::NoValue), Some(lacking.to_owned()));
        function.file = "src/other.rs".to_owned();
    }
    report.summarise();
    assert_lines(
        &in_terminal(&report, &[terminal::Grouping::File]),
        &[
            "… and 1 more with nothing covered",
            "all           6/6  100.0%         1          0            1",
            "partial: the run was interrupted, and the functions that it did not finish are left out",
            "not measured: 3 functions (3 no-value)",
            "no value for: `Url` (2) and `Rare` (1); give one as `values.\"Url\" = \"EXPRESSION\"` under [workspace.metadata.discover]",
        ],
    );
}

#[test]
fn fractions_of_different_lengths_line_up() {
    let mut report = sample();
    report.functions.push(named(&report, "text::money").clone());
    report.summarise();
    assert_lines(
        &in_terminal(&report, &[]),
        &[
            "unit          5/9    55.6%        1          4            2",
            "all           8/10   80.0%        1          2            1",
        ],
    );
}

#[test]
fn a_deep_run_adds_its_survivors_and_scores() {
    let mut report = Report { deep: Some(Default::default()), ..sample() };
    let change = |status| {
        serde_json::json!({
            "family": "logic", "line": 50, "bytes": { "start": 0, "end": 0 }, "replacement": "", "description": "`a` to `b`",
            "statuses": { "all": status }, "reached_by": {}, "trials": {},
        })
    };
    let changes = ["survived", "killed", "killed", "killed", "error"].map(change);
    report.functions.iter_mut().find(|function| function.name == "shipping").unwrap().changes =
        serde_json::from_value(changes.into()).unwrap();
    report.summarise();
    assert_lines(
        &in_terminal(&report, &[]),
        &[
            "survived  src/lib.rs:50  shipping  `a` to `b`",
            "logic        3         1            0       1      5  75.0%",
        ],
    );
}

#[test]
fn a_matrix_adds_a_view_of_the_tests() {
    let mut report = sample();
    assert!(!in_terminal(&report, &[]).contains("tests that"));
    report.scope.matrix = true;
    assert_lines(
        &in_terminal(&report, &[]),
        &[
            "tests that notice nothing",
            "  text::tests::formatting_does_not_panic (src/text.rs:23)  unit",
            "  checkout (tests/checkout.rs:4)                Cart::count_above, text::money",
        ],
    );
}

#[test]
fn advice_names_the_test_that_is_best_placed() {
    let report = sample();
    let advice = |name| show::advice(&report, named(&report, name));
    assert_eq!(advice("Cart::record").unwrap(), "in tests::totals (src/lib.rs:62), assert on what `Cart::record` does");
    assert_eq!(
        advice("text::is_valid_code").unwrap(),
        "beside text::tests::accepts_a_code (src/text.rs:29), assert on a case where the answer is not true"
    );
    assert_eq!(advice("Cart::total"), None);
}

#[test]
fn explanations_come_with_their_patch_and_the_command_that_applies_it() {
    use crate::model::{Explanation, Patch, Why};
    let mut report = sample();
    let added = "    assert!(kept);\n".to_owned();
    let patch = Some(Patch { file: "src/lib.rs".to_owned(), line: 2, byte: 2, added, diff: String::new() });
    report.functions.iter_mut().find(|function| function.name == "Cart::record").unwrap().explanation =
        Some(Box::new(Explanation {
            cause: Why::NotAsserted,
            text: "It never looks.".to_owned(),
            patch,
            ..Default::default()
        }));
    let functions = explanation::explained(&report);
    let text = anstream::adapter::strip_str(&explanation::render_all(&functions, "mend")).to_string();
    assert_lines(
        &text,
        &["not-asserted  src/lib.rs:18  Cart::record", "  +    assert!(kept);", "next: mend | git apply"],
    );
    let diff = explanation::diff(&functions, |_| Some("{\n}\n".to_owned())).unwrap();
    assert!(diff.ends_with(" {\n+    assert!(kept);\n }\n"), "{diff}");
}

#[test]
fn a_list_that_is_cut_short_says_how_to_see_the_rest() {
    let more = |hidden| anstream::adapter::strip_str(&terminal::Layout::default().more(hidden, "more")).to_string();
    assert_eq!([more(0), more(3)], ["", "… and 3 more; `cargo discover report --all-findings` lists them\n"]);
}

#[test]
fn the_markdown_summary_has_a_row_for_each_type() {
    let text = render(&sample(), Format::Markdown, &terminal::Layout::default()).unwrap();
    assert_lines(&text, &["| `unit` | 5/8 | 62.5% | 1 | 3 | 2 |", "| `all` | 7/9 | 77.8% | 1 | 2 | 1 |"]);
}
