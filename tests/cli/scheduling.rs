//! What makes a run short: a time budget, limits, and tests that share a process.

use crate::support::{Project, verdicts};

#[test]
fn a_time_budget_passes_no_gate_and_resume_goes_on_from_it() {
    // With its replacement, the second test waits for a file that only appears for the second run.
    let project = Project::library("");
    let go = project.open_scratch().open("go");
    project.write(
        "src/lib.rs",
        format!(
            "pub fn quick(n: u8) -> u8 {{ n + 2 }} pub fn slow(n: u8) -> u8 {{ n + 2 }}
            #[test] fn a() {{ assert_eq!(quick(1), 3); }}
            #[test] fn b() {{
                while slow(1) != 3 && !std::path::Path::new({go:?}).exists() {{
                    std::thread::sleep(std::time::Duration::from_millis(50));
                }}
            }}"
        ),
    );
    project.discover("--lib --function quick").exits(0);
    let line = "--lib -j2 --timeout 300 --format json";
    // The budget grows until the quick function is done within it, however slow the machine is.
    let mut runs = [3, 12, 48, 192].into_iter().map(|budget| {
        project
            .discover(&format!("{line} --time-budget {budget} --fail-under 90"))
            .exits(2)
    });
    let run = runs.find(|run| {
        run.err
            .contains("the time budget is spent, with 1 function left")
    });
    let report = run.unwrap().says("90% is not proven").json();
    assert_eq!(
        (&*verdicts(&report, "all"), &report["partial"]),
        ("quick=checked", &true.into())
    );

    std::fs::write(go, "").unwrap();
    let report = project
        .discover(&format!("{line} --resume"))
        .exits(0)
        .says("Reusing 2 test results")
        .json();
    assert_eq!(verdicts(&report, "all"), "quick=checked slow=unchecked");
}

/// The slow test fails without `fallback`, but only as long as `wants_fallback` is the real one.
const HIDING: &str = "pub fn wants_fallback(n: u8) -> bool { n > 0 }
    pub fn fallback(n: u8) -> u8 { n + 2 }
    #[test] fn quick() { wants_fallback(1); fallback(1); }
    #[test] fn slow() {
        std::thread::sleep(std::time::Duration::from_millis(450));
        let (wanted, value) = (wants_fallback(1), fallback(1));
        assert!(!wanted || value == 3 || value == 1);
    }";

#[test]
fn one_replacement_never_hides_another_and_a_slow_test_is_asked_too() {
    let report = Project::library(HIDING).report("--lib");
    assert_eq!(
        verdicts(&report, "all"),
        "wants_fallback=unchecked fallback=partly-checked"
    );
}

#[test]
fn a_test_that_sleeps_on_gives_no_evidence_until_the_user_sets_a_timeout() {
    let project = Project::library(
        "pub fn pause(n: u64) -> Option<u64> { n.checked_sub(1) }
        #[test] fn waits() { std::thread::sleep(std::time::Duration::from_secs(pause(1).unwrap_or(600))); }",
    );
    assert_eq!(verdicts(&project.report("--lib"), "all"), "pause=too-slow");
    project.discover("show pause").exits(0).prints("timeout");
    assert_eq!(
        verdicts(&project.report("--lib --timeout 2"), "all"),
        "pause=partly-checked"
    );
}

#[test]
fn tests_that_share_a_slow_set_up_pay_for_it_together() {
    let project = Project::library("");
    let log = project.open_scratch().open("set-ups");
    let mut source = format!(
        "pub fn scale(n: u32) -> u32 {{ n * 3 }} pub fn idle(n: u32) -> u32 {{ n + 1 }}
        #[cfg(test)] static BASE: std::sync::LazyLock<u32> = std::sync::LazyLock::new(|| {{
            let mut log = std::fs::File::options().create(true).append(true).open({log:?});
            let _ = log.as_mut().map(|log| std::io::Write::write_all(log, b\".\"));
            std::thread::sleep(std::time::Duration::from_millis(300));
            2
        }});"
    );
    source.extend(
        (0..60).map(|n| format!("#[test] fn t{n}() {{ idle(1); assert_eq!(scale(*BASE), 6); }}\n")),
    );
    assert_eq!(
        verdicts(&project.write("src/lib.rs", source).report("--lib"), "all"),
        "scale=checked idle=unchecked"
    );
    assert!(std::fs::read(log).unwrap().len() < 40);
}

#[test]
fn slow_tests_move_to_an_optimised_build_and_keep_their_verdicts() {
    // Unoptimised, the forty trials that pass would take many times as long as a build.
    let names = || (0..20).map(|at| format!("f{at}"));
    let functions: String = names()
        .map(|name| format!("pub fn {name}(n: u8) -> u8 {{ n + 2 }}\n"))
        .collect();
    let calls: String = names().map(|name| format!("{name}(1);")).collect();
    let project = Project::library(&format!(
        "{functions} pub fn sum(n: u8) -> u8 {{ n + 3 }}
         #[test] fn slow() {{
             std::hint::black_box((0..40_000_000_u64).map(|n| n ^ 5).filter(|n| n & 1 == 0).count());
             {calls}
             assert_eq!(sum(1), 4);
         }}"
    ));
    let run = project.discover("--lib --format json").exits(0);
    let run = run.says("Optimising");
    let unchecked: String = names().map(|name| format!("{name}=unchecked ")).collect();
    assert_eq!(verdicts(&run.json(), "all"), unchecked + "sum=checked");
}

#[test]
fn a_property_is_cut_short_only_at_a_panic_that_quickcheck_catches() {
    let project = Project::library("");
    // A stand-in for quickcheck, which notes when a failed test has run on; and a dependency that forgives a panic.
    project.write(
        "../quickcheck/Cargo.toml",
        "[workspace]\n[package]\nname = \"quickcheck\"\nversion = \"1.0.0\"\nedition = \"2021\"\n",
    );
    project.write(
        "../quickcheck/src/lib.rs",
        format!(
            r#"pub mod tester {{
                   fn safe(property: fn()) -> bool {{ std::panic::catch_unwind(property).is_ok() }}
                   pub struct QuickCheck;
                   impl QuickCheck {{
                       pub fn quicktest(property: fn()) -> bool {{ (0..9).all(|_| safe(property)) }}
                       pub fn quickcheck(property: fn()) {{
                           if Self::quicktest(property) {{ return }}
                           (0..9).for_each(|_| drop(safe(property)));
                           std::fs::write({:?}, "").unwrap();
                           panic!("failed");
                       }}
                   }}
               }}
               pub fn or_zero(job: fn() -> u8) -> u8 {{ std::panic::catch_unwind(job).unwrap_or(0) }}"#,
            project.open("shrunk")
        ),
    );
    project
        .append(
            "Cargo.toml",
            "[dependencies]\nquickcheck.path = \"../quickcheck\"",
        )
        .open_scratch();
    project.write(
        "src/lib.rs",
        "use quickcheck::tester::QuickCheck;
         pub fn half(n: u8) -> u8 { n / 2 }
         #[test] fn only_asks() { for _ in 0..9 { QuickCheck::quicktest(|| assert_eq!(half(8), 4)); } }
         pub fn width(n: usize) -> usize { n + 4 }
         pub fn sum(n: u8) -> u8 { n + 2 }
         #[test] fn tolerant() { QuickCheck::quickcheck(|| assert!(quickcheck::or_zero(|| vec![7; width(1)][3]) < 9)) }
         #[test] fn strict() { QuickCheck::quickcheck(|| assert_eq!(sum(1), 3)) }",
    );
    // The first, hasty run of `tolerant` is cut short, and its later runs pass.
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "half=unchecked width=flaky-tests sum=checked"
    );
    assert!(!project.open("shrunk").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_test_that_polls_until_a_deadline_is_not_endless() {
    let project = Project::library(
        "use std::time::{Duration, Instant};
         pub fn is_idle(jobs: u8) -> bool { jobs < 1 }
         #[test] fn t() {
             let end = Instant::now() + Duration::from_secs(2);
             while !is_idle(0) && Instant::now() < end { std::thread::sleep(Duration::from_micros(500)) }
         }",
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "is_idle=unchecked"
    );
}
