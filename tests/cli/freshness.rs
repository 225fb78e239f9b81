//! A run on a used target folder gives the report of a run on a clean one.

use serde_json::{Value, json};

use crate::support::{Project, Run, verdicts};

/// Each edit switches a file between two texts.
const EDITS: [(&str, &str, &str); 13] = [
    ("Cargo.toml", "# no exclusion", "metadata.discover.exclude-files = \"audit.rs\""),
    ("Cargo.toml", "# no pattern", "metadata.discover.exclude-functions = \"cents\""),
    ("ledger/Cargo.toml", "default = [\"table\"]", "default = []"),
    ("ledger/src/lib.rs", "euros * RATE", "RATE * euros + euros - euros"),
    ("ledger/src/lib.rs", "RATE: u32 = 100", "RATE: u32 = 0"),
    ("ledger/src/lib.rs", "pub fn cents", "// discover: skip\npub  fn cents"),
    ("ledger/src/lib.rs", "$crate::square($n)", "$n + 0"),
    ("ledger/src/buffer.rs", "sized!(4)", "16"),
    ("ledger/src/audit.rs", "pub fn record", "pub fn spare(n: u8) -> u8 { n + 1 }\npub  fn record"),
    ("app/src/lib.rs", "ledger::cents(euros) + 5", "{ ledger::cents(euros); euros * ledger::RATE + 5 }"),
    ("app/tests/it.rs", "assert_eq!(log, [1]);", "let _ = log;"),
    ("app/tests/it.rs", "// no call", "assert_eq!(ledger::square(3), 9);"),
    ("app/tests/mode", "strict", "gentle"),
];

const FLAGS: [&str; 9] = [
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
    project.write("ledger/Cargo.toml", package("ledger") + "[features]\ndefault = [\"table\"]\ntable = []\n");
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
    project.write("ledger/src/audit.rs", "pub fn record(log: &mut Vec<u32>, amount: u32) { log.push(amount / 2); }");
    project.write("app/src/lib.rs", "pub fn charge(euros: u32) -> u32 { ledger::cents(euros) + 5 }");
    project.write("app/tests/mode", "strict").write(
        "app/tests/it.rs",
        "#[test] fn charges() {
            let charge = app::charge(2);
            assert!(std::fs::read_to_string(\"tests/mode\").unwrap() != \"strict\" || charge == 2 * ledger::RATE + 5);
        }
        #[test] fn records() { let mut log = vec![]; ledger::audit::record(&mut log, 2); assert_eq!(log, [1]); }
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
                fields.retain(|key, _| key != "seconds" && key != "noticed_by");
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

/// `FRESHNESS_STEPS` asks for a longer walk.
#[test]
fn after_any_edits_and_runs_the_report_is_that_of_a_clean_target_folder() {
    let steps = std::env::var("FRESHNESS_STEPS").map_or(10, |steps| steps.parse().unwrap());
    let (project, mut random, mut story) = (workspace(), fastrand::Rng::with_seed(13), Vec::new());
    for _ in 0..steps {
        for _ in 0..random.usize(..4) {
            let (file, one, other) = random.choice(EDITS).unwrap();
            let (from, to) = if project.read(file).contains(one) { (one, other) } else { (other, one) };
            project.edit(file, from, to);
            story.push(format!("{file}: {to}"));
        }
        if random.u8(..6) == 0 {
            let text = project.read("app/src/lib.rs");
            project.append("app/src/lib.rs", "fn broken() { nonsense }").discover("--tests").exits(3);
            project.write("app/src/lib.rs", text);
            story.push("a failed build".to_owned());
        }
        let line = format!("--tests --format json {}", random.choice(FLAGS).unwrap());
        story.push(line.clone());
        let used = outcome(project.discover(&line));
        let clean = outcome(project.discover(&format!("{line} --target-dir ../clean")));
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
    let run = || project.discover("--lib -p ledger -v --format json").exits(0);
    run().says("the compiler rejected");
    assert!(!run().err.contains("Compiling"));
    project.edit("ledger/Cargo.toml", EDITS[2].1, EDITS[2].2);
    assert!(verdicts(&run().json(), "all").contains("square=const-fn cube=checked"));
}

#[test]
fn a_file_saved_during_the_build_is_scanned_again_and_one_saved_later_is_named() {
    let project = Project::library("pub fn f(n: u8) -> u8 { n + 1 } #[test] fn t() { f(1); }");
    project.write("saved", "pub fn f(n: u8) -> u8 { n + 1 } #[test] fn t() { assert_eq!(f(1), 2); }");
    project.write("build.rs", r#"fn main() { let _ = std::fs::rename("saved", "src/lib.rs"); }"#);
    let run = project.discover("--lib --format json").exits(0).says("again, since src/lib.rs changed");
    assert_eq!(verdicts(&run.json(), "all"), "f=checked");

    let notes = project.root.join("notes");
    project
        .write("notes", "")
        .append("src/lib.rs", &format!("#[test] fn saves() {{ std::fs::write({notes:?}, \"new\").unwrap() }}"));
    project.discover("--lib --no-sandbox").exits(0).says("notes changed during the run");
}
