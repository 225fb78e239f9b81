use super::*;
use crate::build::instrument::description::Helper;
use crate::results::verdicts::{Verdicts, judge, read_back};
use crate::source::ALL;

/// A run of `test-crates/coverage-sample`.
pub fn sample() -> Analysis {
    read_back(&crate::results::json::tests::sample())
}

/// The same, as two shards with small changes.
pub fn shards() -> [Verdicts; 2] {
    [
        include_str!("../../../tests/stored/first/shard-1.json"),
        include_str!("../../../tests/stored/first/shard-2.json"),
    ]
    .map(|text| crate::results::json::parse(text).unwrap())
}

pub fn verdict_names(analysis: &Analysis, names: &[&str]) -> String {
    let verdicts = judge(analysis);
    let verdict = |name: &&str| match verdicts
        .functions
        .iter()
        .find(|function| function.name == *name)
    {
        Some(function) => {
            function.verdict(ALL).name().to_owned() + if function.out_of_date { "?" } else { "" }
        }
        None => "absent".to_owned(),
    };
    names.iter().map(verdict).collect::<Vec<_>>().join(" ")
}

fn shard(index: usize) -> (String, Analysis) {
    (format!("{index}.json"), read_back(&shards()[index - 1]))
}

#[test]
fn all_shards_make_the_whole_and_anything_else_is_refused_by_name() {
    let whole = judge(&merge(vec![shard(2), shard(1)]).unwrap());
    assert_eq!(whole.summary, judge(&sample()).summary);
    assert!(
        whole
            .functions
            .is_sorted_by_key(|function| (&function.file, function.line))
            && whole.part().is_none()
    );
    let refusal = |shards| merge(shards).unwrap_err().to_string();
    assert!(refusal(vec![shard(1)]).starts_with("missing shard 2/2"));
    assert!(refusal(vec![shard(1), shard(1)]).contains("are both shard 1/2"));
    assert!(
        refusal(vec![shard(1), ("whole.json".to_owned(), sample())])
            .starts_with("`whole.json` is not")
    );
    let (mut other, mut interrupted) = (shard(2), shard(2));
    (other.1.scope.fingerprint, interrupted.1.is_partial) = (String::new(), true);
    assert!(
        refusal(vec![shard(1), other]).starts_with("`2.json` and `1.json` differ in their sources")
    );
    assert!(refusal(vec![shard(1), interrupted]).contains("interrupted"));
}

#[test]
fn a_test_found_flaky_in_one_shard_checks_nothing_in_the_others() {
    for finder in 0..2 {
        let mut shards = vec![shard(1), shard(2)];
        shards[finder]
            .1
            .tests
            .iter_mut()
            .find(|test| test.name == "tests::shipping_threshold")
            .unwrap()
            .status = TestStatus::Flaky;
        assert_eq!(
            verdict_names(&merge(shards).unwrap(), &["shipping"]),
            "skipped"
        );
    }
}

/// A later run of one function, in which these tests ran and passed.
fn later(name: &str, tests: &[&str]) -> Analysis {
    let (all, mut later) = (sample(), sample());
    later.functions.retain(|function| function.name == name);
    if !tests.is_empty() {
        later.scope.test_filters.push("-- some".to_owned());
        later.tests.retain(|test| tests.contains(&&*test.name));
    }
    let new_id = all.ids_in(&later);
    let evidence = &mut later.functions[0].evidence;
    evidence.renumber(&new_id);
    for outcome in evidence.outcomes.iter_mut().flat_map(|(_, each)| each) {
        let passed = evidence.reach.clone();
        *outcome = Outcome {
            passed,
            ..Outcome::default()
        };
    }
    later
}

#[test]
fn a_later_run_replaces_only_the_evidence_of_the_tests_that_it_ran() {
    let after = |later: Analysis| {
        let mut whole = sample();
        whole.update_with(&later);
        assert!(whole.is_whole() && whole.tests.len() == sample().tests.len());
        verdict_names(&whole, &["shipping", "Cart::total"])
    };
    assert_eq!(after(later("shipping", &[])), "unchecked checked");
    assert_eq!(after(later("shipping", &["checkout"])), "checked checked");
    assert_eq!(
        after(later("shipping", &["tests::shipping_threshold"])),
        "unchecked checked"
    );
}

#[test]
fn a_new_function_joins_the_whole_only_once_every_test_has_had_its_say() {
    let after = |later: Analysis| {
        let mut whole = sample();
        whole
            .functions
            .retain(|function| function.name != "shipping");
        whole.update_with(&later);
        verdict_names(&whole, &["shipping"])
    };
    assert_eq!(
        [
            after(later("shipping", &["checkout"])),
            after(later("shipping", &[]))
        ],
        ["absent", "unchecked"]
    );
}

#[test]
fn a_later_run_of_another_package_widens_the_scope() {
    let (mut whole, mut later) = (sample(), later("shipping", &[]));
    whole.scope.packages = vec!["cart".to_owned()];
    later.scope.packages = vec!["till".to_owned(), "cart".to_owned()];
    whole.update_with(&later);
    assert_eq!(whole.scope.packages, ["cart", "till"]);
}

#[test]
fn a_test_that_is_gone_is_dropped_once_nothing_rests_on_it() {
    let mut whole = sample();
    whole.tests.insert(
        0,
        TestRecord {
            name: "gone".to_owned(),
            ..TestRecord::default()
        },
    );
    whole
        .functions
        .iter_mut()
        .for_each(|function| function.evidence.renumber(&|test| Some(TestId(test.0 + 1))));
    whole.update_with(&Analysis {
        functions: Vec::new(),
        ..sample()
    });
    assert_eq!(whole, sample());
}

#[test]
fn distrust_lasts_until_the_test_is_edited() {
    let mut earlier = sample();
    earlier.tests[..2]
        .iter_mut()
        .for_each(|test| test.status = TestStatus::Flaky);
    let mut now = sample();
    now.tests[1].text = Some(7);
    now.learn_from(&earlier);
    assert_eq!(
        [now.tests[0].status, now.tests[1].status],
        [TestStatus::Flaky, TestStatus::Sound]
    );
}

#[test]
fn the_analysis_follows_deleted_moved_and_edited_functions() {
    let mut analysis = merge(vec![shard(1), shard(2)]).unwrap();
    let before = analysis.clone();
    let text = analysis.sources["src/lib.rs"]
        .replace("fn record(", "fn note(")
        .replace("iter().sum()", "iter().copied().sum()");
    let banner = "mod moved { pub fn banner(shop: &str) -> String { // Why.\n format!(\"== {} ==\", shop.to_uppercase()) } }";
    analysis.follow(
        &crate::source::scan::tests::inventory(&format!("\n\n{text}{banner}")),
        &[],
    );
    assert_eq!(
        verdict_names(
            &analysis,
            &[
                "Cart::record",
                "Cart::total",
                "shipping",
                "moved::banner",
                "text::money"
            ]
        ),
        "absent checked? checked unchecked absent"
    );
    let shipping = |analysis: &Analysis| {
        let function = analysis
            .functions
            .iter()
            .find(|function| function.name == "shipping")
            .unwrap();
        let (change, notice) = (
            &function.changes[0],
            &function.evidence.outcomes.get("unit").unwrap()[0].notices[0],
        );
        let test = analysis.tests[notice.test.index()].place.as_ref().unwrap();
        let lines = [
            function.line,
            change.line,
            notice.place.as_ref().unwrap().line,
            test.line,
        ];
        (
            lines,
            analysis.sources["src/lib.rs"][change.bytes.start..change.bytes.end].to_owned(),
        )
    };
    assert_eq!(
        shipping(&analysis),
        (
            shipping(&before).0.map(|line| line + 2),
            shipping(&before).1
        )
    );

    let mut unscanned = before.clone();
    unscanned.follow(&Default::default(), &["coverage-sample"]);
    assert_eq!(unscanned, before);
}

#[test]
fn a_byte_moves_with_its_line() {
    let mut analysis = sample();
    let text = analysis.sources["src/lib.rs"].clone();
    let at = text.find("impl Cart").unwrap() + 2;
    analysis.functions[0].replacements[0].helpers.push(Helper {
        file: "src/lib.rs".to_owned(),
        at,
        code: String::new(),
    });
    analysis.follow(
        &crate::source::scan::tests::inventory(&format!("// New.\n{text}")),
        &[],
    );
    assert_eq!(analysis.functions[0].replacements[0].helpers[0].at, at + 8);
}
