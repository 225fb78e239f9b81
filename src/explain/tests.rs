use super::calls::{Call, Difference};
use super::cause::Runs;
use super::damage::{Outputs, with_our_build};
use super::debug_text::{Literals, narrowed};
use super::traces::{Outlet, Traces};
use super::trail::{Followed, Trail};
use super::*;
use crate::exec::Slot;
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
fn of_several_calls_that_differ_the_one_with_the_shortest_input_but_zero_is_shown() {
    let calls = |result: &str| {
        let lines = ["100", "0", "7", "20"].map(|n| format!("1|sc0|0|main|<n=w{n}|>=w{result}\n"));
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

/// Where the difference ends, given a log of each kind. The subject is slot 1, and its caller slot 2.
fn trail(real: [&str; 2], replaced: &str, varies: bool) -> Option<Trail> {
    let run = |log: &str| {
        Call::read_all(&format!("1|sc0|0|main|>=w1|^=w2\n{log}\n").replace('|', "\x1f"))
    };
    let (real, replaced) = (real.map(run), [replaced; 2].map(run));
    Followed {
        real: &real,
        replaced: &replaced,
        varies,
        mentions: &|_, word| word == "read",
    }
    .trail()
}

#[test]
fn a_difference_is_followed_to_the_last_call_that_shows_it() {
    let steady = |real, replaced| trail([real; 2], replaced, false);
    let taken = |argument: &str, gives_the_same| {
        Some(Trail::Taken {
            by: Slot(3),
            argument: argument.to_owned(),
            gives_the_same,
        })
    };
    assert_eq!(
        steady("3|c0|0|t|<n=w1|>=wtrue", "3|c0|0|t|<n=w0|>=wtrue"),
        taken("n", true)
    );
    assert_eq!(
        steady(
            "3|c0|0|t|<a=wA { read: 1 }|>=w()",
            "3|c0|0|t|<a=wA { read: 0 }|>=w()"
        ),
        taken("a.read", false)
    );
    assert_eq!(
        steady("3|c0|0|t|<a=wA { other: 1 }", "3|c0|0|t|<a=wA { other: 0 }"),
        None
    );
    assert_eq!(
        steady("2|c0|0|t|>=w5", "2|c0|0|t|>=w5"),
        Some(Trail::LostIn(Slot(2)))
    );
    let detour = steady(
        "2|c0|0|t|>=w5\n3|c0|0|t|>=w1",
        "3|c0|0|t|>=w0\n2|c0|0|t|>=w5\n3|c0|0|t|>=w1",
    );
    assert_eq!(detour, Some(Trail::LostIn(Slot(2))));
    let many = ["2|c0|0|t|>=w5"; 6].join("\n");
    assert_eq!(trail([&many; 2], &many, false), None);
    assert_eq!(steady("3|c0|0|t|<n=w1|^=w2", "3|c0|0|t|<n=w0|^=w7"), None);
    assert_eq!(
        steady("4|c0|0|t", ""),
        Some(Trail::Decides {
            slot: Slot(4),
            runs_with_real: true
        })
    );
    assert_eq!(
        steady("", "4|c0|0|t"),
        Some(Trail::Decides {
            slot: Slot(4),
            runs_with_real: false
        })
    );

    let [one, two, fixed] =
        [1, 2, 0].map(|n| format!("3|c0|0|t|<n=w{n}\n2|c0|0|t|>=wOk(B {{ id: 7, time: {n} }})"));
    let given = Trail::Given {
        by: Slot(2),
        name: String::new(),
        path: ".time".to_owned(),
    };
    assert_eq!(
        [true, false].map(|varies| trail([&one, &two], &fixed, varies)),
        [Some(given), None]
    );
}

#[test]
fn a_call_is_found_by_its_arguments_when_threads_change_the_order() {
    let calls = |lines: [(u8, &str); 2]| {
        let lines = lines.map(|(n, result)| format!("1|sc0|0|main|<n=w{n}|>=w{result}\n"));
        Call::read_all(&lines.concat().replace('|', "\x1f"))
    };
    let (real, again) = (
        calls([(1, "true"), (2, "false")]),
        calls([(2, "false"), (1, "true")]),
    );
    let replaced = calls([(2, "false"), (1, "false")]);
    let seen = Runs {
        real: [&real, &again],
        replaced: &replaced,
        is_by_test: &|_| true,
        name: &|_| "f".to_owned(),
    }
    .judge();
    assert_eq!(
        (seen.own.unwrap().call.shown("f"), seen.varies),
        ("`f(1)`".to_owned(), false)
    );
}

#[test]
fn a_line_with_a_duration_is_no_evidence_in_a_test_that_reads_the_clock() {
    let lost = |text: &str| {
        let [real, replaced] =
            [text, ""].map(|it| Traces::from([(Outlet::ProgramErrors, it.to_owned())]));
        traces::compare(&real, &real, &replaced)
    };
    let cause = |text, reads_the_clock| {
        cause::Observation::default()
            .with_effect(lost(text), reads_the_clock)
            .cause
    };
    assert_eq!(
        [true, false].map(|it| cause("took under 5 ms", it)),
        [Cause::Unknown, Cause::NotAsserted]
    );
    assert_eq!(
        lost("took under 5 ms\n5 miles").unwrap().phrase(),
        "the program no longer prints `5 miles`"
    );
    assert_eq!(
        lost("<h1 id=\"x\"><a>Page not found</a></h1>")
            .unwrap()
            .phrase(),
        "the program no longer prints `Page not found`"
    );
}

/// The new tests for the first function of `source`, if it returns 3 for these arguments and the replacement 0.
fn new_tests(source: &str, arguments: &str) -> Vec<String> {
    new_tests_for_result(source, arguments, ["3", "0"])
}

fn new_tests_for_result(source: &str, arguments: &str, [real, replaced]: [&str; 2]) -> Vec<String> {
    let inventory = inventory(source);
    let (file, function) = inventory.functions().next().unwrap();
    let call =
        Call::read_all(&format!("1|sc0|0|main|{arguments}|>=w{real}\n").replace('|', "\x1f"))
            .remove(0);
    let own = Difference {
        real: call.outputs[0].clone(),
        call,
        replaced: replaced.to_owned(),
    };
    let tests = mend::new_tests(&inventory, file, function, &[&own])
        .into_iter()
        .map(|mend| {
            let added = mend.patch(|_| None).added;
            Vec::from_iter(added.split_once("fn ").unwrap().1.split_whitespace()).join(" ")
        });
    tests
        .filter(|it| !it.contains("format!"))
        .map(|it| it.trim_end_matches([' ', '}']).to_owned())
        .collect()
}

#[test]
fn a_new_test_sets_only_what_the_function_reads() {
    let source = "#[derive(Default)] struct Config { jobs: Option<u8>, name: String, inode: u64 }
        #[derive(Parser)] struct Cli { max_jobs: Option<u8>, fast: bool, quiet: bool }
        impl Config { fn jobs(&self, cli: &Cli) -> u8 { if cli.fast { 3 } else { cli.max_jobs.or(self.jobs).unwrap() } } }\n";
    let config = r#"<self=wConfig { jobs: Some(2), name: "a", inode: 10020136 }"#;
    let rest = r#"let cli = Cli::parse_from(["project", "--max-jobs=3", "--fast"]); assert_eq!(config.jobs(&cli), 3);"#;
    let test = |name, config| {
        format!("jobs_returns_3_with_{name}() {{ use clap::Parser; let config = {config}; {rest}")
    };
    assert_eq!(
        new_tests(
            source,
            &format!("{config}|<cli=wCli {{ max_jobs: Some(3), fast: true, quiet: true }}")
        ),
        [
            test("max_jobs", "Config::default()"),
            test("jobs", "Config { jobs: Some(2), ..Default::default() }"),
            test(
                "max_jobs",
                "Config { jobs: Some(2), name: String::from(\"\"), inode: 0 }"
            ),
        ]
    );
    let reads_inode = "struct Node { inode: u64 } fn id(node: Node) -> u64 { node.inode % 7 }\n";
    assert_eq!(
        ["1", "10020136"]
            .map(|n| new_tests(reads_inode, &format!("<node=wNode {{ inode: {n} }}")).len()),
        [1, 0]
    );
}

#[test]
fn a_setting_with_two_sources_gets_a_test_for_each_possible_winner() {
    let source = "#[derive(Default)] struct Config { theme: Option<String>, level: u8 }
        #[derive(Parser)] struct Cli { theme: Option<String> }
        impl Config { fn theme(&self, cli: &Cli) -> Option<String> { cli.theme.clone().or(self.theme.clone()) } }\n";
    let tests = new_tests_for_result(
        source,
        r#"<self=wConfig { theme: None, level: 1 }|<cli=wCli { theme: Some("a") }"#,
        [r#"Some("a")"#, "None"],
    );
    let expected = |winner: &str| {
        let is =
            |it: &str| format!(r#"assert_eq!(config.theme(&cli), Some(String::from("{it}")));"#);
        [
            "theme_depends_on_both_sources() { use clap::Parser;",
            r#"let config = Config::default(); let cli = Cli::parse_from(["project"]);"#,
            "assert!(config.theme(&cli).is_none());",
            r#"let config = Config { theme: Some(String::from("other-a")), ..Default::default() };"#,
            &is("other-a"),
            r#"let cli = Cli::parse_from(["project", "--theme=a"]);"#,
            &is(winner),
            "let config = Config::default();",
            &is("a"),
        ]
        .join(" ")
    };
    assert_eq!(tests[..2], ["a", "other-a"].map(expected));
}

#[test]
fn a_path_into_a_lock_or_a_cell_is_code_that_a_test_can_write() {
    let path = |holder: &str| {
        let [a, b] = ["1", "0"].map(|n| format!("Db {{ state: {} }}", holder.replace('N', n)));
        narrowed(&a, &b).0
    };
    assert_eq!(
        path("Mutex { data: S { open: N }, poisoned: false, .. }"),
        ".state.lock().unwrap().open"
    );
    assert_eq!(path("RefCell { value: N }"), ".state.borrow()");
    assert_eq!(path("Packet { data: N }"), ".state.data");
}

#[test]
fn a_new_test_does_not_repeat_an_import_of_its_module() {
    let has_import = |of_module: &str| {
        let source = format!("#[derive(Parser)] struct Cli {{ jobs: u8 }} fn jobs(cli: &Cli) -> u8 {{ cli.jobs.max(1) }}
            #[cfg(test)] mod tests {{ use super::*; {of_module}\n #[test] fn t() {{ use clap::Parser; }}\n }}\n");
        new_tests(&source, "<cli=wCli { jobs: 3 }")[0].contains("use clap::Parser;")
    };
    assert_eq!(["", "use clap::Parser;"].map(has_import), [true, false]);
}

#[test]
fn a_function_that_only_stores_its_argument_deserves_no_patch() {
    let deserves = |body: &str| {
        let inventory = inventory(&format!(
            "impl Cell {{ fn set(&self, n: u8) {{ {body} }} }}"
        ));
        let (file, function) = inventory.functions().next().unwrap();
        mend::deserves_one(file, function)
    };
    let bodies = [
        "*self.0.lock().unwrap() = n;",
        "*self.0.lock().unwrap() = n + 1;",
        "if n > 0 { *self.0.lock().unwrap() = n; }",
    ];
    assert_eq!(bodies.map(deserves), [false, true, true]);
}

#[test]
fn a_field_whose_debug_name_is_no_identifier_causes_no_panic() {
    let inventory = inventory("fn route() -> Route { find() }\n");
    let (file, function) = inventory.functions().next().unwrap();
    let call = Call::read_all(&"1|sc0|0|main|>=wRoute { →a: 3 }\n".replace('|', "\x1f")).remove(0);
    let own = Difference {
        real: call.outputs[0].clone(),
        call,
        replaced: "Route { →a: 0 }".to_owned(),
    };
    assert!(!mend::new_tests(&inventory, file, function, &[&own]).is_empty());
}
