//! A run on a used target folder gives the report of a run on a clean one.

use serde_json::{Value, json};

use crate::gates::{commit, git};
use crate::support::{Project, Run, verdicts};

/// Each edit switches a file between two texts.
const EDITS: [(&str, &str, &str); 16] = [
    (
        "ledger/src/lib.rs",
        "#[test] fn powers",
        "// Words.\n\n#[test]  fn powers",
    ),
    ("app/src/lib.rs", "fallback(n) }", "fallback(n); 7 }"),
    ("app/src/lib.rs", "n - n + 7", "n - n + 8"),
    (
        "Cargo.toml",
        "# no exclusion",
        "metadata.discover.exclude-files = \"audit.rs\"",
    ),
    (
        "Cargo.toml",
        "# no pattern",
        "metadata.discover.exclude-functions = \"cents\"",
    ),
    ("ledger/Cargo.toml", "default = [\"table\"]", "default = []"),
    (
        "ledger/src/lib.rs",
        "euros * RATE",
        "RATE * euros + euros - euros",
    ),
    ("ledger/src/lib.rs", "RATE: u32 = 100", "RATE: u32 = 0"),
    (
        "ledger/src/lib.rs",
        "pub fn cents",
        "// discover: skip\npub  fn cents",
    ),
    ("ledger/src/lib.rs", "$crate::square($n)", "$n + 0"),
    ("ledger/src/buffer.rs", "sized!(4)", "16"),
    (
        "ledger/src/audit.rs",
        "pub fn record",
        "pub fn spare(n: u8) -> u8 { n + 1 }\npub  fn record",
    ),
    (
        "app/src/lib.rs",
        "ledger::cents(euros) + 5",
        "{ ledger::cents(euros); euros * ledger::RATE + 5 }",
    ),
    ("app/tests/it.rs", "assert_eq!(log, [1]);", "let _ = log;"),
    (
        "app/tests/it.rs",
        "// no call",
        "assert_eq!(ledger::square(3), 9);",
    ),
    ("app/tests/mode", "strict", "gentle"),
];

const FLAGS: [&str; 12] = [
    "check",
    "check --fail-under integration=80",
    "--since HEAD --deny-new",
    "",
    "",
    "-p app",
    "-p ledger",
    "--no-default-features",
    "--function 'charge|square'",
    "--deep --operators arithmetic",
    "--deep --operators arithmetic --file audit.rs",
    "--deny-new --allow-uncovered",
];

fn workspace() -> Project {
    let project = Project::empty();
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"app\", \"ledger\"]\nresolver = \"2\"\n# no exclusion\n# no pattern\n",
    );
    project.write(
        "ledger/Cargo.toml",
        package("ledger") + "[features]\ndefault = [\"table\"]\ntable = []\n",
    );
    project.write(
        "app/Cargo.toml",
        package("app")
            + "[dependencies]\nledger = { path = \"../ledger\", default-features = false }\n[lib]\ntest = false",
    );
    project.write(
        "ledger/src/lib.rs",
        "macro_rules! sized { ($n:expr) => { $crate::square($n) } }
pub mod audit;
pub mod buffer;
pub const RATE: u32 = 100;
pub fn cents(euros: u32) -> u32 { euros * RATE }
pub const fn square(n: u32) -> u32 { n * n }
pub const fn cube(n: u32) -> u32 { n * n * n }
#[cfg(feature = \"table\")] pub mod table { use crate::cube as entry; pub static CUBES: [u32; 1] = [entry(2)]; }
#[test] fn powers() { square(2); assert_eq!(cube(2), 8); }",
    );
    project.write("ledger/src/buffer.rs", "pub const SIZE: u32 = sized!(4);");
    project.write(
        "ledger/src/audit.rs",
        "pub fn record(log: &mut Vec<u32>, amount: u32) { log.push(amount / 2); }",
    );
    project.write(
        "app/src/lib.rs",
        "pub fn charge(euros: u32) -> u32 { ledger::cents(euros) + 5 }
        pub fn is_known(n: u32) -> bool { n < 9 }
        pub fn fallback(n: u32) -> u32 { n - n + 7 }
        pub fn rate(n: u32) -> u32 { if is_known(n) { return 7; } fallback(n) }",
    );
    project.write("app/tests/mode", "strict").write(
        "app/tests/it.rs",
        "#[test] fn charges() {
            let charge = app::charge(2);
            assert!(std::fs::read_to_string(\"tests/mode\").unwrap() != \"strict\" || charge == 2 * ledger::RATE + 5);
        }
        #[test] fn records() { let mut log = vec![]; ledger::audit::record(&mut log, 2); assert_eq!(log, [1]); }
        #[test] fn rates() { assert_eq!(app::rate(1), 7); }
        #[test] fn squares() {
            // no call
        }",
    );
    project
}

/// The exit code and the report, without what depends on the clock: times, and which test was asked first.
fn outcome(run: Run) -> (Option<i32>, Value) {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|key, _| !["seconds", "noticed_by", "stamp"].contains(&key.as_str()));
                fields.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    let mut report = serde_json::from_str(&run.out).unwrap_or(json!(null));
    strip(&mut report);
    (run.code, report)
}

fn new_gaps(report: &Value) -> Value {
    report["functions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| it["is_new_gap"] == true)
        .cloned()
        .collect()
}

/// `FRESHNESS_STEPS` asks for a longer walk.
#[test]
fn after_any_edits_and_runs_the_report_is_that_of_a_clean_target_folder() {
    let steps = std::env::var("FRESHNESS_STEPS").map_or(10, |steps| steps.parse().unwrap());
    let (project, mut random, mut story) = (workspace(), fastrand::Rng::with_seed(13), Vec::new());
    git(&project, "init");
    for _ in 0..steps {
        // A gate on a change presumes that the gate held before it.
        let flags = random.choice(FLAGS).unwrap();
        if flags.starts_with("--since") || random.u8(..4) == 0 {
            project
                .write(".gitignore", "target")
                .discover("--tests")
                .exits(0);
            project.discover("accept").exits(0);
            commit(&project);
            story.push("accepted and committed".to_owned());
        }
        for _ in 0..random.usize(..4) {
            let (file, one, other) = random.choice(EDITS).unwrap();
            let (from, to) = if project.read(file).contains(one) {
                (one, other)
            } else {
                (other, one)
            };
            project.edit(file, from, to);
            story.push(format!("{file}: {to}"));
        }
        if random.u8(..6) == 0 {
            let text = project.read("app/src/lib.rs");
            project
                .append("app/src/lib.rs", "fn broken() { nonsense }")
                .discover("--tests")
                .exits(3);
            project.write("app/src/lib.rs", text);
            story.push("a failed build".to_owned());
        }
        let line = format!("{flags} --tests --format json");
        story.push(line.clone());
        let mut used = outcome(project.discover(&line));
        let whole = line
            .replace("check", "--deny-new")
            .replace("--since HEAD", "");
        let mut clean = outcome(project.discover(&format!("{whole} --target-dir ../clean")));
        if whole != line {
            (used.1, clean.1) = (new_gaps(&used.1), new_gaps(&clean.1));
        }
        assert!(
            used == clean && matches!(used.0, Some(0 | 2 | 4)),
            "after {story:#?}\n used: {used:?}\nclean: {clean:?}"
        );
        std::fs::remove_dir_all(project.root.join("../clean")).unwrap();
    }
}

#[test]
fn a_file_that_was_left_out_is_measured_once_it_is_not() {
    let project = workspace();
    let record = |line| verdicts(&project.report(line), "all").contains("audit::record=checked");
    assert!(!record("--tests -p app"));
    assert!(record("--tests"));
}

#[test]
fn a_repair_saves_a_round_until_anything_changes() {
    let project = workspace();
    let run = || {
        project
            .discover("--lib -p ledger -v --format json")
            .exits(0)
    };
    run().says("the compiler rejected");
    assert!(!run().err.contains("Compiling"));
    project.edit(EDITS[5].0, EDITS[5].1, EDITS[5].2);
    assert!(verdicts(&run().json(), "all").contains("square=const-fn cube=checked"));
}

#[test]
fn a_file_saved_during_the_build_is_scanned_again_and_one_saved_later_is_named() {
    let project = Project::library("pub fn f(n: u8) -> u8 { n + 1 } #[test] fn t() { f(1); }");
    project.write(
        "saved",
        "pub fn f(n: u8) -> u8 { n + 1 } #[test] fn t() { assert_eq!(f(1), 2); }",
    );
    project.write(
        "build.rs",
        r#"fn main() { let _ = std::fs::rename("saved", "src/lib.rs"); }"#,
    );
    let run = project
        .discover("--lib --format json")
        .exits(0)
        .says("again, since src/lib.rs changed");
    assert_eq!(verdicts(&run.json(), "all"), "f=checked");

    let notes = project.root.join("notes");
    project.write("notes", "").append(
        "src/lib.rs",
        &format!("#[test] fn saves() {{ std::fs::write({notes:?}, \"new\").unwrap() }}"),
    );
    project
        .discover("--lib --no-sandbox")
        .exits(0)
        .says("notes changed during the run");
}

#[test]
fn an_outcome_is_reused_until_one_of_its_inputs_changes() {
    let project = workspace();
    let run = |flags: &str| {
        project
            .discover(&format!("--tests --format json {flags}"))
            .exits(0)
    };
    project.write(".gitignore", "secret").write("secret", "1");
    assert!(!run("").err.contains("Reusing"));
    project.edit(EDITS[0].0, EDITS[0].1, EDITS[0].2);
    assert!(verdicts(&run("").says("Reusing").json(), "all").contains("is_known=unchecked"));
    assert!(!run("--fresh").err.contains("Reusing"));

    // Only the replacement steers the test into this function.
    project.edit(EDITS[2].0, EDITS[2].1, EDITS[2].2);
    assert!(verdicts(&run("").says("Reusing").json(), "all").contains("is_known=partly-checked"));
    project.write("secret", "22");
    assert!(!run("").says("Reusing").err.contains("Running"));
    project.write("app/tests/mode", "lax");
    assert!(verdicts(&run("").says("Running 1 test ").json(), "all").contains("charge=unchecked"));
}

#[cfg(target_os = "linux")]
#[test]
fn results_follow_outside_files_programs_and_variables() {
    let project = Project::library(
        r#"pub fn a(n: u8) -> u8 { n + 2 } pub fn b(n: u8) -> u8 { n + 3 } pub fn c(n: u8) -> u8 { n + 4 }
           #[test] fn by_file() { let n = a(1); assert!(std::fs::read_to_string("../outside").unwrap() == "lax" || n == 3); }
           #[test] fn by_program() {
               let is_lax = std::process::Command::new("../probe").status().unwrap().success();
               assert!(b(1) == 4 || is_lax);
           }
           #[test] fn by_variable() { let n = c(1); assert!(n == 5 || std::env::var("SHOP_MODE").unwrap() == "lax"); }"#,
    );
    let mut random = fastrand::Rng::with_seed(5);
    let mut is_lax = [false; 3];
    for step in 0..7 {
        is_lax[random.usize(..3)] ^= true;
        let mode = is_lax.map(|it| if it { "lax" } else { "strict" });
        project
            .write("../outside", mode[0])
            .script("../probe", &format!("#!/bin/sh\n[ {} = lax ]\n", mode[1]));
        let run = Run::of(
            project
                .tool("--lib --format json")
                .env("SHOP_MODE", mode[2])
                .env("JOB_NUMBER", step.to_string()),
        );
        let [a, b, c] = is_lax.map(|it| if it { "unchecked" } else { "checked" });
        assert_eq!(
            verdicts(&run.exits(0).json(), "all"),
            format!("a={a} b={b} c={c}"),
            "step {step}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_variable_that_nothing_names_keeps_the_reuse_and_one_that_is_named_is_given_as_the_cause() {
    let project = Project::library(
        r#"pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { f(1); let _ = std::env::var("SHOP_MODE"); }"#,
    );
    let with = |name| Run::of(project.tool("--lib").env(name, "1")).exits(0);
    with("JOB_ONE");
    with("JOB_TWO").says("Reusing 2 test results");
    with("SHOP_MODE").says("every test, since `SHOP_MODE` changed");
}

#[test]
fn exact_reuses_nothing_that_a_short_cut_may_have_found() {
    let project = Project::library("pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { f(1); }");
    project.discover("--lib").exits(0);
    let exact = project.discover("--lib --exact").exits(0);
    assert!(!exact.err.contains("Reusing 2"), "{}", exact.err);
    project.discover("--lib --exact").exits(0).says("Reusing 2");
}
