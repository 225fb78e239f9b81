//! A failure counts only when the replacement caused it.

use serde_json::Value;

use crate::support::{Project, function, verdicts};

fn tests_with_status(report: &Value, status: &str) -> Vec<String> {
    let tests = report["tests"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|test| test["status"] == status);
    tests
        .map(|test| test["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn tests_that_fail_one_time_in_five_check_almost_nothing() {
    // Each test's failures follow a hash of how often it has run, so with one worker the run repeats exactly.
    let mut source = String::from(
        r#"#[cfg(test)] fn gamble(test: u64) {
            let path = format!("{}/{test}", std::env::var("COUNTS").unwrap());
            let runs: u64 = std::fs::read_to_string(&path).map_or(0, |text| text.parse().unwrap());
            std::fs::write(&path, (runs + 1).to_string()).unwrap();
            let mixed = (0..3).fold(test << 32 | runs, |n, _| (n ^ n >> 29).wrapping_add(1).wrapping_mul(0x9e3779b97f4a7c15));
            assert!((mixed >> 32) % 5 != 0);
        }"#,
    );
    source.extend((0..100).map(|n| {
        format!(
            "pub fn f{n}(n: u32) -> u32 {{ n + 9 }} #[test] fn t{n}() {{ f{n}(1); gamble({n}); }}\n"
        )
    }));
    let project = Project::library(&source);
    let mut command = project
        .open_scratch()
        .tool("-j1 --allow-failing-tests --format json");
    let report = crate::support::Run::of(command.env("COUNTS", project.open("")))
        .exits(0)
        .json();
    assert!(
        report["summary"]["all"]["checked"].as_u64().unwrap() <= 1,
        "{}",
        verdicts(&report, "all")
    );
    let flaky = tests_with_status(&report, "flaky");
    assert!(flaky.len() > 20, "{flaky:?}");
    for test in flaky {
        assert_eq!(
            function(&report, &test.replace('t', "f"))["skip_reason"],
            "flaky-tests"
        );
    }
}

#[test]
fn tests_that_share_a_port_do_not_check_for_each_other() {
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let mut source = format!(
        "pub fn answer(n: u8) -> u8 {{ n + 2 }}
         #[cfg(test)] fn serve(work: fn(u8) -> u8) {{
             static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
             let _turn = TURN.lock();
             work(1);
             let _port = std::net::TcpListener::bind(\"127.0.0.1:{port}\").unwrap();
             std::thread::sleep(std::time::Duration::from_millis(20));
             assert_eq!(answer(1), 3);
         }}"
    );
    source.extend((0..4).map(|n| {
        format!("pub fn f{n}(n: u8) -> u8 {{ n + 9 }} #[test] fn t{n}() {{ serve(f{n}) }}\n")
    }));
    let report = Project::library(&source).report("-j8");
    assert_eq!(
        verdicts(&report, "all"),
        "answer=checked f0=unchecked f1=unchecked f2=unchecked f3=unchecked"
    );
}

#[test]
fn litter_neither_hides_a_failure_nor_causes_one() {
    let project = Project::library("");
    let fixed = format!(
        "/tmp/discover-test-{}",
        project
            .scratch
            .path()
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
    );
    project.write(
        "src/lib.rs",
        format!(
            r#"pub fn save(text: &str) {{ std::fs::write("out.txt", text).unwrap() }}
               pub fn unlock() {{ std::fs::remove_file("{fixed}").unwrap() }}
               pub fn idle(n: u8) -> u8 {{ n + 1 }}
               #[test] fn saves() {{ save("x"); assert_eq!(std::fs::read_to_string("out.txt").unwrap(), "x"); }}
               #[test] fn locks() {{ idle(1); std::fs::File::create_new("{fixed}").unwrap(); unlock(); }}"#
        ),
    );
    assert_eq!(
        verdicts(&project.report("-j4"), "all"),
        "save=checked unlock=unchecked idle=unchecked"
    );
    assert!(!project.root.join("out.txt").exists() && !std::path::Path::new(&fixed).exists());
}

#[test]
fn what_a_test_that_needs_an_earlier_one_reaches_is_not_called_unchecked() {
    let project = Project::library(
        "pub fn f(n: u8) -> u8 { n + 1 } pub fn g(n: u8) -> u8 { n + 2 }
         #[cfg(test)] static READY: std::sync::OnceLock<()> = std::sync::OnceLock::new();
         #[test] fn a_sets_up() { READY.set(()).unwrap(); std::fs::write(\"made\", \"\").unwrap(); f(g(1)); }
         #[test] fn b_needs_memory() { READY.get().unwrap(); assert_eq!(f(1), 2); }
         #[test] fn c_needs_a_file() { std::fs::read(\"made\").unwrap(); assert_eq!(f(1), 2); }",
    );
    let run = project
        .discover("-j1 --format json")
        .exits(0)
        .says("b_needs_memory (src/lib.rs:4) passes only after another test");
    assert_eq!(
        tests_with_status(&run.json(), "needs-company"),
        ["b_needs_memory", "c_needs_a_file"]
    );
    assert_eq!(verdicts(&run.json(), "all"), "f=unheard-tests g=unchecked");
}

#[test]
fn the_report_says_how_each_replacement_was_noticed() {
    let names = [
        "assertion",
        "panic",
        "error",
        "crash",
        "hit_limit",
        "timeout",
        "memory_limit",
    ];
    let mut source: String = names
        .iter()
        .map(|name| format!("pub fn {name}(done: &mut bool) {{ *done = !*done }}\n"))
        .collect();
    source += r#"#[cfg(test)] fn did(f: fn(&mut bool)) -> bool { let mut done = false; f(&mut done); done }
        #[test] fn a() { assert!(did(assertion), "own words") }
        #[test] fn b() { did(panic).then_some(()).unwrap() }
        #[test] fn c() -> Result<(), ()> { did(error).then_some(()).ok_or(()) }
        #[test] fn d() { if !did(crash) { std::process::abort() } }
        #[test] fn e() { while !did(hit_limit) {} }
        #[test] fn f() { if !did(timeout) { loop { std::thread::park() } } }
        #[test] fn g() { if !did(memory_limit) { loop { std::hint::black_box(vec![1u8; 1 << 20]).leak(); } } }
        pub fn chunk(n: usize) -> usize { n * 1024 }
        #[test] fn h() { let mut left = 20_000; while left > 0 { left -= chunk(64).clamp(1, left); } }"#;
    let report = Project::library(&source).report("--memory-limit 64M");
    for name in names {
        let found = function(&report, name);
        let evidence = &found["replacements"][0]["trials"]["unit"]["noticed_by"][0];
        assert_eq!(evidence["how"], name.replace('_', "-"));
        assert_eq!(
            found["crash_only"].as_array().unwrap().is_empty(),
            ["assertion", "panic", "error"].contains(&name)
        );
    }
    assert_eq!(
        function(&report, "assertion")["replacements"][0]["trials"]["unit"]["noticed_by"][0]["place"]
            ["line"],
        9
    );
    assert_eq!(function(&report, "chunk")["verdicts"]["all"], "unchecked");
}

#[test]
fn with_a_timeout_many_calls_alone_check_nothing() {
    let project = Project::library(
        "pub fn remember(cache: &mut [u64; 64], n: usize, value: u64) { if n < 64 { cache[n] = value; } }
         #[cfg(test)] fn fib(cache: &mut [u64; 64], n: usize) -> u64 {
             if n < 2 || cache[n] != 0 { return cache[n].max(n as u64); }
             let value = fib(cache, n - 1) + fib(cache, n - 2);
             remember(cache, n, value);
             value
         }
         #[test] fn t() { assert!(fib(&mut [0; 64], 34) > 0); }",
    );
    assert_eq!(
        verdicts(&project.report("--lib --timeout 100"), "all"),
        "remember=unchecked"
    );
}

#[test]
fn a_failure_that_only_reads_like_a_refusal_counts() {
    let project = Project::library(
        r#"pub fn refusal(user: &str) -> String { format!("{user}: Permission denied") }
           #[test] fn strict() { assert_eq!(refusal("guest"), "guest: Permission denied"); }
           #[test] fn loose() { refusal(""); }"#,
    );
    assert_eq!(
        verdicts(&project.report("--lib --deny-new"), "all"),
        "refusal=checked"
    );
}

#[test]
fn snapshot_and_property_libraries_are_told_to_behave() {
    let project = Project::library(
        r#"pub fn f(n: u8) -> u8 { n + 1 }
           #[test] fn t() { f(1); let var = |name| std::env::var(name).unwrap_or("-".into());
               assert_eq!(["UPDATE_EXPECT", "INSTA_UPDATE", "PROPTEST_MAX_SHRINK_ITERS", "RUSTC_WORKSPACE_WRAPPER"].map(var), ["-", "no", "0", "-"]); }"#,
    );
    crate::support::Run::of(
        project
            .tool("")
            .env("UPDATE_EXPECT", "1")
            .env("INSTA_UPDATE", "always"),
    )
    .exits(0);
}

const REGISTRY: &str = "use std::sync::Mutex;
    static NAMES: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    #[cfg(test)] static TURN: Mutex<()> = Mutex::new(());
    pub fn clear() { NAMES.lock().unwrap().clear() }
    pub fn shrink() { NAMES.lock().unwrap().shrink_to_fit() }
    pub fn register(name: u8) -> usize { let mut names = NAMES.lock().unwrap(); names.push(name); names.len() }\n";

fn registry_test(name: &str, body: &str) -> String {
    format!("#[test] fn {name}() {{ let _turn = TURN.lock(); {body} }}\n")
}

#[test]
fn a_reset_that_a_test_misses_only_after_another_is_checked() {
    let after_clearing = "clear(); shrink(); assert_eq!(register(1), 1);";
    let tidying = "assert_eq!(register(1), 1); shrink(); clear();";
    let suites = [
        registry_test(
            "a",
            "register(1); std::thread::sleep(std::time::Duration::from_millis(30));",
        ) + &registry_test("b", after_clearing),
        registry_test("a", tidying)
            + &registry_test(
                "b",
                "assert_eq!(register(1), 1); NAMES.lock().unwrap().clear();",
            ),
        (0..8)
            .map(|n| registry_test(&format!("t{n}"), after_clearing))
            .collect(),
    ];
    for suite in suites {
        let project = Project::library(&(REGISTRY.to_owned() + &suite));
        for _ in 0..2 {
            let report = project.report("--lib");
            assert_eq!(
                verdicts(&report, "all").split(" register").next(),
                Some("clear=checked shrink=unchecked"),
                "{suite}"
            );
            assert!(tests_with_status(&report, "flaky").is_empty());
        }
    }
}

#[test]
fn a_failure_in_a_shared_process_counts_even_if_the_text_shows_no_shared_state() {
    let after_clearing = "clear(); assert_eq!(register(1), 1);";
    let source = REGISTRY.replace(
        "clear() { NAMES.lock().unwrap().clear() }",
        "clear() -> Option<u8> { NAMES.lock().unwrap().pop() }",
    );
    for count in [2, 4, 12] {
        let tests = (0..count).map(|n| registry_test(&format!("t{n}"), after_clearing));
        let project = Project::library(&(source.clone() + &String::from_iter(tests)));
        let report = project.report("--lib --function clear");
        assert_eq!(verdicts(&report, "all"), "clear=checked", "{count}");
    }
}

#[test]
fn a_set_up_that_a_later_test_needs_is_not_called_unchecked() {
    let project = Project::library(
        "static LIMIT: std::sync::OnceLock<u8> = std::sync::OnceLock::new();
         pub fn init(limit: u8) { LIMIT.get_or_init(|| limit); }
         #[test] fn a_starts() { init(7) }
         #[test] fn b_reads() { assert_eq!(LIMIT.get(), Some(&7)) }",
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "init=unheard-tests"
    );
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.types]\nlate.tests = \"b_reads\"",
    );
    project.discover("--lib").exits(0);
}

#[test]
fn a_test_that_fails_by_chance_after_another_checks_nothing() {
    let functions = (0..4).map(|n| format!("pub fn f{n}() {{ N.fetch_add({n} + 1, SeqCst); }}\n"));
    let project = Project::library("");
    // By luck, `b` follows the replacements for long enough to convince us of some. Then it fails on the real code too.
    project.open_scratch().write(
        "src/lib.rs",
        format!(
            "use std::sync::atomic::{{AtomicU8, Ordering::SeqCst}};
             static N: AtomicU8 = AtomicU8::new(0);
             {}
             #[test] fn a() {{ f0(); f1(); f2(); f3(); std::fs::write({path:?}.to_owned() + \"-shared\", \"\").unwrap() }}
             #[test] fn b() {{
                 std::fs::write({path:?}.to_owned() + \"-shared\", \"\").unwrap();
                 if N.load(SeqCst) == 0 {{ return }}
                 let runs = std::fs::read_to_string({path:?}).unwrap_or_default() + \".\";
                 std::fs::write({path:?}, &runs).unwrap();
                 assert!(runs.len() < 47 && N.load(SeqCst) == 10);
             }}",
            String::from_iter(functions),
            path = project.open("runs")
        ),
    );
    let report = project.report("--lib -j1");
    assert!(project.read("../open/runs").len() >= 47);
    assert_eq!(
        verdicts(&report, "all"),
        "f0=unchecked f1=unchecked f2=unchecked f3=unchecked"
    );
}

#[test]
fn a_hang_after_another_test_is_no_pass() {
    let project = Project::library(
        "use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
         static HELD: AtomicBool = AtomicBool::new(false);
         pub fn unlock() { HELD.store(false, SeqCst) }
         #[test] fn a() { while HELD.swap(true, SeqCst) {} unlock() }
         #[test] fn b() { while HELD.swap(true, SeqCst) {} unlock() }",
    );
    assert_eq!(verdicts(&project.report("--lib"), "all"), "unlock=too-slow");
}

#[test]
fn a_small_change_to_a_reset_is_tried_after_other_tests_too() {
    let tests = ["a", "b"].map(|name| registry_test(name, "clear(); assert_eq!(register(1), 1);"));
    let source = REGISTRY.replace("unwrap().clear() }", "unwrap().clear(); }");
    Project::library(&(source + &tests.concat()))
        .discover("confirm clear --deep --lib")
        .exits(0)
        .prints("none survives");
}
