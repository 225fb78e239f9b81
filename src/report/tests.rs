use super::*;
use crate::results::advice::advice;
use crate::results::findings::explained;
use crate::results::json::tests::sample;
use crate::results::verdicts::ChangeStatus::{Error, Killed, Survived};
use crate::results::verdicts::{JudgedChange, JudgedFunction, Verdict};
use crate::source::{ALL, SkipReason};

fn named<'a>(verdicts: &'a Verdicts, name: &str) -> &'a JudgedFunction {
    verdicts
        .functions
        .iter()
        .find(|function| function.name == name)
        .unwrap()
}

fn in_terminal(verdicts: &Verdicts, by: &[layout::Grouping]) -> String {
    let layout = layout::Layout {
        by: by.to_vec(),
        ..Default::default()
    };
    anstream::adapter::strip_str(&render(verdicts, Format::Terminal, &layout).unwrap()).to_string()
}

fn assert_lines(text: &str, lines: &[&str]) {
    for line in lines {
        assert!(
            text.lines().any(|each| each == *line),
            "no `{line}` in\n{text}"
        );
    }
}

#[test]
fn the_terminal_report_names_each_finding_and_the_next_step() {
    let text = in_terminal(&sample(), &[layout::Grouping::ReturnType]);
    assert_lines(
        &text,
        &[
            "unchecked  src/lib.rs:18   Cart::record         unit, integration  tests pass with an empty body",
            "Not listed: 2 that another type of test checks; `cargo discover report --all-findings` lists them",
            "partly     src/text.rs:14  text::is_valid_code  unit               tests pass with true",
            "()         1/2   50.0%  1/2   50.0%  1/2   50.0%",
            "all           7/9   77.8%         1          2            1",
            "No test runs 1 function; `cargo discover report --not-covered` lists it",
            "next: cargo discover explain Cart::record",
        ],
    );
}

#[test]
fn the_terminal_report_says_what_was_not_measured() {
    let mut verdicts = Verdicts {
        is_partial: true,
        ..sample()
    };
    for (name, lacking) in [
        ("Cart::record", "Rare"),
        ("text::money", "Url"),
        ("text::banner", "Url"),
    ] {
        let function = verdicts
            .functions
            .iter_mut()
            .find(|function| function.name == name)
            .unwrap();
        function
            .verdicts
            .iter_mut()
            .for_each(|(_, verdict)| *verdict = Verdict::Skipped);
        (function.skip_reason, function.skip_note) =
            (Some(SkipReason::NoValue), Some(lacking.to_owned()));
        function.file = "src/other.rs".to_owned();
    }
    verdicts.summarise();
    assert_lines(
        &in_terminal(&verdicts, &[layout::Grouping::File]),
        &[
            "… and 1 more with nothing covered",
            "all           6/6  100.0%         1          0            1",
            "partial: the run was interrupted, and the functions that it did not finish are left out of the counts",
            "not measured: 3 functions (3 no-value)",
            "no value for: `Url` (2) and `Rare` (1); give one as `values.\"Url\" = \"EXPRESSION\"` under [workspace.metadata.discover]",
        ],
    );
}

#[test]
fn fractions_of_different_lengths_line_up() {
    let mut verdicts = sample();
    verdicts
        .functions
        .push(named(&verdicts, "text::money").clone());
    verdicts.summarise();
    assert_lines(
        &in_terminal(&verdicts, &[]),
        &[
            "unit          5/9    55.6%        1          4            2",
            "all           8/10   80.0%        1          2            1",
        ],
    );
}

#[test]
fn a_deep_run_adds_its_survivors_and_scores() {
    let mut verdicts = Verdicts {
        deep: Some(Default::default()),
        ..sample()
    };
    let changes = [Survived, Killed, Killed, Killed, Error].map(|status| JudgedChange {
        family: "logic".to_owned(),
        line: 50,
        description: "`a` to `b`".to_owned(),
        statuses: [("all".into(), status)].into_iter().collect(),
        ..JudgedChange::default()
    });
    verdicts
        .functions
        .iter_mut()
        .find(|function| function.name == "shipping")
        .unwrap()
        .changes = changes.into();
    verdicts.summarise();
    assert_lines(
        &in_terminal(&verdicts, &[]),
        &[
            "survived  src/lib.rs:50  shipping  `a` to `b`",
            "logic        3         1            0       1      5  75.0%",
        ],
    );
}

#[test]
fn a_matrix_adds_a_view_of_the_tests() {
    let mut verdicts = sample();
    assert!(!in_terminal(&verdicts, &[]).contains("tests that"));
    verdicts.scope.matrix = true;
    assert_lines(
        &in_terminal(&verdicts, &[]),
        &[
            "tests that notice nothing",
            "unit             5     0.01     21        5       436.5           23.8",
            "  text::tests::formatting_does_not_panic (src/text.rs:23)  unit",
            "  checkout (tests/checkout.rs:4)                Cart::count_above, text::money",
        ],
    );
}

#[test]
fn advice_names_the_test_that_is_best_placed() {
    let verdicts = sample();
    let advice = |name| advice(&verdicts, named(&verdicts, name));
    assert_eq!(
        advice("Cart::record").unwrap(),
        "in tests::totals (src/lib.rs:62), assert on what `Cart::record` does"
    );
    assert_eq!(
        advice("text::is_valid_code").unwrap(),
        "beside text::tests::accepts_a_code (src/text.rs:29), assert on a case where the answer is not true"
    );
    assert_eq!(advice("Cart::total"), None);
}

#[test]
fn explanations_come_with_their_patch_and_the_command_that_applies_it() {
    use crate::results::{Explanation, Patch};
    let mut verdicts = sample();
    let added = "    assert!(kept);\n".to_owned();
    let patch = Some(Patch {
        file: "src/lib.rs".to_owned(),
        line: 2,
        byte: 2,
        added,
        diff: String::new(),
    });
    verdicts
        .functions
        .iter_mut()
        .find(|function| function.name == "Cart::record")
        .unwrap()
        .explanation = Some(Box::new(Explanation {
        cause: "not-asserted".to_owned(),
        text: "It never looks.".to_owned(),
        patch,
        ..Default::default()
    }));
    let functions = explained(&verdicts);
    let text =
        anstream::adapter::strip_str(&explanation::render_all(&functions, "mend | git apply"))
            .to_string();
    assert_lines(
        &text,
        &[
            "not-asserted  src/lib.rs:18  Cart::record",
            "  +    assert!(kept);",
            "next: mend | git apply",
        ],
    );
    let diff = explanation::diff(&functions, |_| Some("{\n}\n".to_owned())).unwrap();
    assert!(diff.ends_with(" {\n+    assert!(kept);\n }\n"), "{diff}");
}

#[test]
fn a_list_that_is_cut_short_says_how_to_see_the_rest() {
    let more = |hidden| {
        anstream::adapter::strip_str(&layout::Layout::default().more(hidden, "more")).to_string()
    };
    assert_eq!(
        [more(0), more(3)],
        [
            "",
            "… and 3 more; `cargo discover report --all-findings` lists them\n"
        ]
    );
}

#[test]
fn the_markdown_summary_has_a_row_for_each_type() {
    let text = render(&sample(), Format::Markdown, &layout::Layout::default()).unwrap();
    assert_lines(
        &text,
        &[
            "| `unit` | 5/8 | 62.5% | 1 | 3 | 2 |",
            "| `all` | 7/9 | 77.8% | 1 | 2 | 1 |",
        ],
    );
}

fn edit(verdicts: &mut Verdicts, name: &str, change: impl FnOnce(&mut JudgedFunction)) {
    let function = verdicts.functions.iter_mut().find(|it| it.name == name);
    change(function.unwrap());
    verdicts.summarise();
}

fn as_findings(verdicts: &Verdicts) -> serde_json::Value {
    let text = render(verdicts, Format::Findings, &Default::default()).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[test]
fn every_format_lists_the_same_findings_in_the_same_order() {
    let mut verdicts = sample();
    edit(&mut verdicts, "Cart::clear", |it| it.is_new_gap = true);
    edit(&mut verdicts, "text::banner", |it| it.end_line += 5);
    edit(&mut verdicts, "shipping", |it| {
        it.accepted = vec!["integration".into()]
    });
    let expected = [
        "Cart::clear",
        "text::banner",
        "Cart::record",
        "text::is_valid_code",
    ];
    let list = as_findings(&verdicts);
    let entries = list["findings"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(entries.iter().map(|it| &it["name"])),
        expected
    );
    assert!(entries[0]["new"] == true && entries[0]["test"].is_null());

    let markdown = render(&verdicts, Format::Markdown, &Default::default()).unwrap();
    for text in [in_terminal(&verdicts, &[]), markdown] {
        let rows = text.lines().filter(|line| line.contains(".rs:"));
        let names = rows.map(|row| expected.into_iter().find(|name| row.contains(name)));
        assert_eq!(Vec::from_iter(names), expected.map(Some), "{text}");
        assert!(
            text.contains("Not listed: 1 that another type of test checks and 1 accepted"),
            "{text}"
        );
    }
}

#[test]
fn only_a_predicate_is_listed_for_being_partly_checked() {
    let mut verdicts = sample();
    edit(&mut verdicts, "text::is_valid_code", |it| {
        it.returns = "u32".to_owned();
        for (tried, value) in it.replacements.iter_mut().zip(["0", "1"]) {
            tried.value = value.to_owned();
        }
    });
    let text = in_terminal(&verdicts, &[]);
    assert!(
        !text.contains("is_valid_code") && text.contains("Not listed: 1 partly checked and 2 that"),
        "{text}"
    );
    assert!(
        text.contains("\npartly: a test fails with one replacement"),
        "{text}"
    );
    verdicts
        .functions
        .retain(|it| it.name != "text::is_valid_code");
    verdicts.summarise();
    assert!(!in_terminal(&verdicts, &[]).contains("partly:"));
}

#[test]
fn a_type_without_tests_gets_no_row() {
    let mut verdicts = sample();
    verdicts.test_types.insert(0, "system".into());
    verdicts.summarise();
    let layout = layout::Layout {
        by: vec![layout::Grouping::File],
        ..Default::default()
    };
    for format in [Format::Terminal, Format::Markdown] {
        let text = render(&verdicts, format, &layout).unwrap();
        assert!(
            text.contains("integration") && !text.contains("system"),
            "{text}"
        );
    }
}

#[test]
fn where_findings_run_out_the_next_step_is_a_deep_run() {
    let mut verdicts = sample();
    verdicts
        .functions
        .retain(|it| it.verdict(ALL) == Verdict::Checked);
    verdicts.summarise();
    assert_lines(
        &in_terminal(&verdicts, &[]),
        &["next: cargo discover --deep"],
    );
    assert_eq!(
        as_findings(&verdicts)["next"],
        "cargo discover --deep --format findings"
    );
    verdicts.deep = Some(Default::default());
    assert!(!in_terminal(&verdicts, &[]).contains("next:"));
}

#[test]
fn the_first_line_says_when_over_a_tenth_of_the_covered_functions_have_no_verdict() {
    let mut verdicts = sample();
    let mut add_skipped = |reason| {
        verdicts.functions.push(JudgedFunction {
            verdicts: [(ALL.into(), Verdict::Skipped)].into_iter().collect(),
            skip_reason: Some(reason),
            ..named(&verdicts, "Cart::total").clone()
        });
        verdicts.summarise();
        in_terminal(&verdicts, &[])
    };
    // One of ten is not over a tenth, and a function that the user left out is not missing.
    assert!(add_skipped(SkipReason::NoValue).starts_with("unchecked"));
    assert!(add_skipped(SkipReason::Excluded).starts_with("unchecked"));
    let warning = "2 of the 11 functions that tests run have no verdict.";
    assert!(add_skipped(SkipReason::TooSlow).starts_with(&format!("incomplete: {warning}\n")));
    assert_eq!(as_findings(&verdicts)["warnings"][0], warning);
    for format in [Format::Markdown, Format::Html] {
        assert!(
            render(&verdicts, format, &Default::default())
                .unwrap()
                .contains(warning)
        );
    }
}

#[test]
fn a_partial_run_gives_a_range_in_place_of_its_ratio() {
    let mut verdicts = Verdicts {
        is_partial: true,
        ..sample()
    };
    let range = crate::ratio::RatioRange {
        checked: 7,
        undecided: 1,
        covered: 10,
    };
    verdicts.ranges.insert(ALL.into(), range);
    for format in [Format::Terminal, Format::Markdown, Format::Html] {
        let text = render(&verdicts, format, &Default::default()).unwrap();
        assert!(
            text.contains("70.0% to 80.0%") && !text.contains("77.8%"),
            "{format:?}"
        );
    }
}
