use super::calls::Call;
use super::cause::Runs;
use super::damage::{Outputs, with_our_build};
use super::debug_text::{Literals, narrowed};
use super::*;
use crate::source::effects::{self, Effects, Judge};
use crate::source::scan::parse_type;
use crate::source::scan::tests::inventory;

/// A log in which the subject gives `own`, and then the test's call gives `held`. Each is a kind and a text.
fn log(effects: u8, own: &str, held: &str) -> Vec<Call> {
    Call::read_all(
        &format!("1|sc{effects}|0|main|<n=w5|>={own}\n2|oc{effects}|9|main|>={held}\n")
            .replace('|', "\x1f"),
    )
}

fn cause(real: &[Call], again: &[Call], replaced: &[Call]) -> Cause {
    Runs {
        real: [real, again],
        replaced,
        is_by_test: &|_| true,
        name: &|_| "f".to_owned(),
    }
    .judge()
    .cause
}

#[test]
fn a_cause_is_claimed_only_where_the_values_show_it() {
    let steady = |real: Vec<Call>, replaced: Vec<Call>| cause(&real, &real, &replaced);
    assert_eq!(
        steady(log(0, "w1", "w2"), log(0, "w1", "w2")),
        Cause::NoEffect
    );
    assert_eq!(
        steady(log(0, "w1", "w2"), log(0, "w0", "w2")),
        Cause::EffectLost
    );
    assert_eq!(
        steady(log(0, "u", "p2"), log(0, "u", "p3")),
        Cause::NotAsserted
    );
    for (real, replaced) in [
        (log(2, "w1", "w2"), log(0, "w1", "w2")),
        (log(1, "w1", "w2"), log(1, "w1", "w2")),
        (log(0, "p1", "w2"), log(0, "p1", "w2")),
        (log(0, "w1", "u"), log(0, "w0", "u")),
        (log(0, "w1", "w{1, 2}"), log(0, "w0", "w{2, 1}")),
        (Vec::new(), Vec::new()),
    ] {
        assert_eq!(steady(real, replaced), Cause::Unknown);
    }
    let timed = |time, count| log(0, "u", &format!("wA {{ time: {time}, count: {count} }}"));
    assert_eq!(
        [0, 5].map(|count| cause(&timed(1, 5), &timed(2, 5), &timed(3, count))),
        [Cause::NotAsserted, Cause::Unknown]
    );
    assert_eq!(
        cause(
            &log(0, "w1", "w2"),
            &log(0, "w1", "w7"),
            &log(0, "w0", "w3")
        ),
        Cause::Unknown
    );
}

#[test]
fn output_statics_and_unread_code_are_effects() {
    let inventory = inventory(
        "static SEEN: AtomicU8 = AtomicU8::new(0);
         fn a(n: u8) -> String { let error = a(n.min(3)); if (n != 1) { format!(\"print {error}\") } else { error } }
         fn b() { eprintln!(); } fn c() -> u8 { SEEN.load(R) } fn d() { rand::random(); } fn e(f: F) { f() }",
    );
    let effects: Vec<Effects> = inventory
        .functions()
        .map(|(file, it)| Judge::new(&inventory).of(file, it))
        .collect();
    assert_eq!(
        effects,
        [
            Effects::None,
            Effects::Writes,
            Effects::Writes,
            Effects::Unseen,
            Effects::Unseen
        ]
    );
}

#[test]
fn debug_text_becomes_code_again() {
    let inventory = inventory(
        "struct Cart { names: Vec<String>, kind: Kind } enum Kind { Small, Sized(Option<u8>) }",
    );
    let code = |text, of_type| {
        Literals {
            inventory: &inventory,
            owner: None,
        }
        .code(text, parse_type(of_type).as_ref())
    };
    assert_eq!(
        code(
            r#"Cart { names: ["a, \"b]"], kind: Sized(Some(3)) }"#,
            "&Cart"
        )
        .unwrap(),
        r#"&Cart { names: vec![String::from("a, \"b]")], kind: Kind::Sized(Some(3)) }"#
    );
    assert_eq!(
        [code("[1, -2]", "&[i8]"), code("1.5s", "Duration")],
        [Some("&[1, -2]".to_owned()), None]
    );
    assert_eq!(
        narrowed("A { b: B { c: 1, d: [2] } }", "A { b: B { c: 1, d: [] } }"),
        (".b.d".to_owned(), "[2]", "[]")
    );
}

#[test]
fn lines_that_vary_by_themselves_are_no_damage() {
    let outputs = Outputs(vec!["at 1\na\nb\n".to_owned(), "at 2\na\nb\n".to_owned()]);
    assert_eq!(
        ["at 3\na\nb\n", "at 3\na\nc\n", ""].map(|it| outputs.share_changed(it)),
        [0.0, 0.5, 1.0]
    );
    assert!(outputs.share_changed("at 3\na\nb\nc\n") > 0.0 && outputs.varying() > 0.3);
}

#[cfg(unix)]
#[test]
fn cargo_run_means_our_build() {
    let programs = ["/o/one", "/o/examples/two"].map(Into::into);
    let line = |line| with_our_build(line, &programs).ok();
    assert_eq!(
        line("cargo run -q -p app -- -x 'a b' | sort").unwrap(),
        "/o/one -x 'a b' | sort"
    );
    assert_eq!(
        [
            line("cargo run --example two data"),
            line("cargo run --bin=three")
        ],
        [Some("/o/examples/two data".to_owned()), None]
    );
}

#[test]
fn what_outlasts_the_process_is_marked_at_its_own_statement() {
    let text = "fn a(n: u8) { let b = || { c(\";\"); 1 }; if n > 1 { d(); fs::write(P, b); } }
        fn e() { use std::process::Command; fs::read(P); }";
    let inventory = inventory(text);
    let starts = inventory
        .functions()
        .map(|(file, it)| effects::first_outside(file, it));
    assert_eq!(Vec::from_iter(starts), [text.find(" if n"), None]);
}

#[test]
fn a_result_that_varies_by_itself_is_named_as_such() {
    let judged = |again: &str| {
        let (real, again) = (log(0, "w1", "w2"), log(0, again, "w2"));
        Runs {
            real: [&real, &again],
            replaced: &real,
            is_by_test: &|_| true,
            name: &|_| "f".to_owned(),
        }
        .judge()
    };
    assert!(judged("w7").varies && !judged("w1").varies);
    assert_eq!(
        judged("w7").blind_spot.unwrap(),
        "the result of `f` varies from run to run"
    );
}

#[test]
fn a_function_asks_the_machine_also_through_its_callees() {
    let inventory = inventory(
        "fn a() -> u8 { times() } fn times() -> u8 { libc::clock() } fn pure() -> u8 { pure() + 1 }",
    );
    let asks = inventory
        .functions()
        .map(|(file, it)| effects::asks_the_machine(&inventory, file, it));
    assert_eq!(Vec::from_iter(asks), [true, true, false]);
}

#[test]
fn of_several_calls_that_differ_the_one_with_the_shortest_input_is_shown() {
    let calls = |result: &str| {
        let lines = ["100", "7", "20"].map(|n| format!("1|sc0|0|main|<n=w{n}|>=w{result}\n"));
        Call::read_all(&lines.concat().replace('|', "\x1f"))
    };
    let (real, replaced) = (calls("1"), calls("0"));
    let judged = |replaced| {
        Runs {
            real: [&real, &real],
            replaced,
            is_by_test: &|_| true,
            name: &|_| "f".to_owned(),
        }
        .judge()
    };
    assert_eq!(judged(&replaced).own.unwrap().call.shown("f"), "`f(7)`");
    assert_eq!(
        [&replaced, &real].map(|it| judged(it).same_result),
        [None, Some("1".to_owned())]
    );
}
