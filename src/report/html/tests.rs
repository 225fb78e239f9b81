//! What the page holds before its script runs. The tests in a browser cover the rest.

use serde_json::{Value, json};

use super::*;
use crate::exec::TestStatus;
use crate::results::json::tests::sample;
use crate::results::verdicts::{ChangeStatus, JudgedChange, JudgedFunction};
use crate::source::SkipReason;

/// The words that a reader sees, with a `|` where an element starts or ends.
fn seen(markup: Markup) -> String {
    let tags = regex::Regex::new("(<[^>]*>)+").unwrap();
    tags.replace_all(&markup.into_string(), "|")
        .replace("&quot;", "\"")
}

fn assert_holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

fn named<'a>(verdicts: &'a mut Verdicts, name: &str) -> &'a mut JudgedFunction {
    verdicts
        .functions
        .iter_mut()
        .find(|it| it.name == name)
        .unwrap()
}

fn index_of(verdicts: &Verdicts) -> Value {
    serde_json::from_str(&index::json(verdicts, &index::files(verdicts))).unwrap()
}

#[test]
fn the_first_screen_has_the_findings_the_types_and_the_other_functions() {
    let mut verdicts = sample();
    named(&mut verdicts, "Cart::record").is_new_gap = true;
    assert_holds(
        &seen(overview::render(&verdicts)),
        &[
            "|What to do first|unchecked| |Cart::record| |new| |src/lib.rs:18|Next: in tests::totals",
            "|partly checked| |text::is_valid_code|",
            "|3 findings|2 that another type of test checks|",
            "|unit|5/8|62.5%|",
            "|The other functions|1 not covered|: no test runs them|",
        ],
    );
    assert_holds(
        &chart::types(&verdicts).into_string(),
        &[r#"class="covered" style="width:88.9%""#],
    );
}

#[test]
fn a_skipped_function_comes_with_its_reason_and_its_next_step() {
    let mut verdicts = sample();
    let total = named(&mut verdicts, "Cart::total");
    total
        .verdicts
        .iter_mut()
        .for_each(|(_, it)| *it = Verdict::Skipped);
    (total.skip_reason, total.skip_note) =
        (Some(SkipReason::FlakyTests), Some("totals".to_owned()));
    verdicts.tests[0].status = TestStatus::Flaky;
    assert_holds(
        &seen(overview::render(&verdicts)),
        &[
            "|1 flaky-tests|: a test that reaches it is flaky|Next, for |Cart::total|: make totals reliable|",
        ],
    );
    assert_holds(
        &seen(suite::left_out(&verdicts)),
        &["|tests::finds_largest|"],
    );
    assert_holds(&seen(filters(&verdicts)), &["|skipped: flaky-tests|"]);
}

#[test]
fn a_card_stands_above_its_function_and_has_the_evidence_of_each_type() {
    let verdicts = sample();
    let file = source::render(&verdicts, &index::files(&verdicts)[0]);
    assert_holds(
        &seen(file),
        &[
            "|unit tests|with |0|noticed| by |tests::shipping_threshold|, through an assertion at |src/lib.rs:77|",
            "|the tests pass|reached by|checkout| |tests/checkout.rs:4|pub| |fn| shipping(",
        ],
    );
}

#[test]
fn a_reason_says_what_the_verdict_does_not() {
    let verdicts = sample();
    let reason_of = |name: &str, test_type| {
        let function = verdicts
            .functions
            .iter()
            .find(|it| it.name == name)
            .unwrap();
        seen(reason::reason(&verdicts, function, test_type))
    };
    assert_eq!(reason_of("shipping", ALL), "unchecked by integration tests");
    assert_eq!(
        reason_of("shipping", "integration"),
        "tests pass with |0| and |1|; checked by unit tests"
    );
    assert_eq!(reason_of("Cart::total", ALL), "");
}

#[test]
fn the_index_has_each_types_findings_and_where_each_test_failed() {
    let mut verdicts = sample();
    named(&mut verdicts, "Cart::add").name = "<Cart as Add>::add".to_owned();
    let index = index_of(&verdicts);
    assert_eq!(
        index["files"][1]["percentages"],
        json!(["33.3%", "50.0%", "66.7%"])
    );
    assert_eq!(index["functions"][0]["alias"], "Cart::add");
    assert_eq!(index["functions"][3]["views"][0]["verdict"], "not-covered");
    assert_eq!(
        index["lists"][1]["findings"][2],
        json!({ "id": "src/lib.rs:shipping", "type": 1 })
    );
    assert_eq!(
        index["lists"][2]["elsewhere"][1],
        json!({ "id": "src/text.rs:text::money", "type": 0 })
    );
    assert_eq!(index["tests"][0]["failures"], json!([["src/lib.rs", 71]]));
}

#[test]
fn the_score_on_changed_lines_is_the_one_that_the_gate_holds() {
    let mut verdicts = Verdicts {
        deep: Some(Default::default()),
        ..sample()
    };
    assert!(!changes::were_tried(&sample()));
    verdicts.scope.changed_lines = true;
    let statuses = [
        ChangeStatus::Killed,
        ChangeStatus::Survived,
        ChangeStatus::NotCovered,
    ];
    let changes = statuses.map(|status| JudgedChange {
        line: 50,
        description: "`a` to `b`".to_owned(),
        statuses: [(ALL.into(), status)].into_iter().collect(),
        ..JudgedChange::default()
    });
    named(&mut verdicts, "shipping").changes = changes.into();
    verdicts.summarise();
    assert_holds(&seen(overview::render(&verdicts)), &["|all|33.3%|1|1|1|0|"]);
    assert_holds(
        index_of(&verdicts)["functions"][6]["views"][2]["survivors"]
            .as_str()
            .unwrap(),
        &["src/lib.rs:50"],
    );
}

#[test]
fn the_page_has_its_tables_and_is_told_from_another_runs() {
    let mut verdicts = sample();
    let (page, id) = (render(&verdicts), run_id(&verdicts));
    assert_holds(&page, &[&id, r#"<table id="files">"#]);
    verdicts.functions.pop();
    assert_ne!(run_id(&verdicts), id);
}
