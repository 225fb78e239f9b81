use TrialResult::{NoEvidence, Noticed, Passed};

use super::judge::verdict;
use super::*;
use crate::exec::TestStatus;
use crate::results::analysis::tests::{sample, shards, verdict_names};
use crate::source::SkipReason;

#[test]
fn a_verdict_claims_no_more_than_the_evidence() {
    let results: [&[_]; 6] = [
        &[Noticed],
        &[Noticed, Passed],
        &[Passed, Passed],
        &[Noticed, NoEvidence],
        &[Passed, NoEvidence],
        &[],
    ];
    assert_eq!(
        results.map(|each| verdict(each).name()),
        [
            "checked",
            "partly-checked",
            "unchecked",
            "partly-checked",
            "skipped",
            "skipped"
        ]
    );
}

#[test]
fn a_released_report_comes_back_whole_from_its_analysis() {
    for stored in shards()
        .into_iter()
        .chain([crate::results::json::tests::sample()])
    {
        assert_eq!(judge(&read_back(&stored)), stored);
    }
}

#[test]
fn a_distrusted_test_neither_checks_nor_passes() {
    let mut analysis = sample();
    assert_eq!(
        verdict_names(&analysis, &["Cart::record", "shipping"]),
        "unchecked checked"
    );
    for test in analysis
        .tests
        .iter_mut()
        .filter(|test| ["checkout", "tests::shipping_threshold"].contains(&&*test.name))
    {
        test.status = TestStatus::Flaky;
    }
    assert_eq!(
        verdict_names(&analysis, &["Cart::record", "shipping"]),
        "skipped skipped"
    );
    let doubtful = judge(&analysis);
    let record = doubtful
        .functions
        .iter()
        .find(|function| function.name == "Cart::record")
        .unwrap();
    assert_eq!(
        (
            record.verdict("unit"),
            record.skip_reason,
            record.skip_note.as_deref()
        ),
        (
            Verdict::Unchecked,
            Some(SkipReason::FlakyTests),
            Some("checkout (tests/checkout.rs:4)")
        )
    );
    assert_eq!(judge(&read_back(&doubtful)), doubtful);
}
