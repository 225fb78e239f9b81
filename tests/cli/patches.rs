//! Which patches `explain` offers, and how they are written.

use crate::support::Project;

#[test]
fn a_patch_that_fails_beside_the_other_tests_is_not_offered() {
    let project = Project::library(
        "use std::sync::atomic::{AtomicU64, Ordering::SeqCst};\nstatic CALLS: AtomicU64 = AtomicU64::new(0);
         pub fn calls() -> u64 { CALLS.load(SeqCst) + 40 }
         #[test] fn a_first() { CALLS.fetch_add(7, SeqCst); }\n#[test]\nfn reads() {\n    let _seen = calls();\n}\n",
    );
    project
        .discover("explain calls --lib --diff")
        .exits(1)
        .says("under plain `cargo test`")
        .says("no patch could be proved");
}

#[test]
fn a_patch_repeats_no_call_that_changes_state_and_pins_no_long_float() {
    let project = Project::library(
        "pub fn next(n: &mut std::slice::Iter<u8>) -> u8 { n.clone().count() as u8 + 4 }
         pub fn third(n: f64) -> f64 { n / 3.0 }
         #[test]\nfn t() {\n    let mut all = [1].iter();\n    next(&mut all);\n    let _third = third(1.0);\n}\n",
    );
    let run = project
        .discover("explain --lib")
        .exits(0)
        .prints("not-asserted");
    assert!(
        !run.out.contains("assert_eq!(next(&mut all)") && !run.out.contains("_third, 0.33"),
        "{}",
        run.out
    );
}

#[cfg(target_os = "linux")]
#[test]
fn an_effect_gets_a_test_of_its_own_if_the_watched_one_has_no_name_for_it() {
    let project = Project::library(
        "pub fn page(out: &std::path::Path) { std::fs::write(out.join(\"404.html\"), \"gone\").unwrap(); }
         #[test]\nfn page_works() {\n    page(&std::env::temp_dir());\n}
         #[test]\nfn site() {\n    let out = std::env::temp_dir();\n    std::fs::remove_file(out.join(\"x\")).ok();\n    page(&out);\n    let other = out.join(\"x\");\n    assert!(!other.exists());\n}\n",
    );
    project
        .discover("explain --lib")
        .exits(0)
        .prints("`page_works` never looks")
        .prints("fn writes_404_html() {")
        .prints("temp_dir();\n  +             page(&out);")
        .prints("assert!(out.join(\"404.html\").exists());");
}

#[test]
fn new_tests_of_one_file_share_a_module_and_read_through_a_getter() {
    let project = Project::library(
        "#[derive(Default)]\npub struct Log { last: std::sync::Mutex<String> }
         impl Log {
             fn note(&self, text: &str) { *self.last.lock().unwrap() = text.to_owned(); }
             pub fn read(&self) -> String { self.last.lock().unwrap().clone() }
         }
         fn width(n: u8) -> u8 { n * 3 + 4 }
         pub fn work() { Log::default().note(\"go\"); width(2); }\n",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::work(); }");
    let diff = project.discover("explain --tests --diff").exits(0).out;
    assert!(
        diff.contains("assert_eq!(log.read(), \"go\");")
            && diff.contains("assert_eq!(width(2), 10);"),
        "{diff}"
    );
    assert_eq!(diff.matches("mod tests").count(), 1, "{diff}");
}

#[test]
fn a_patch_for_a_predicate_asserts_both_answers_and_none_pins_only_a_default() {
    let project = Project::library(
        "#[derive(Debug, Default)]\npub struct Options { quiet: bool, level: u8, name: Option<std::net::IpAddr> }
         fn is_silent(options: &Options) -> bool { options.quiet || options.level > 9 }
         fn title(options: &Options) -> String { options.name.map(|it| it.to_string()).unwrap_or_default() }
         pub fn work() { is_silent(&Options::default()); title(&Options::default()); }\n",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::work(); }");
    let diff = project.discover("explain --tests --diff").exits(0).out;
    assert!(
        diff.contains("assert!(is_silent(") && diff.contains("assert!(!is_silent("),
        "{diff}"
    );
    assert!(!diff.contains("fn title_"), "{diff}");
}

#[test]
fn a_long_test_is_offered_only_if_it_notices_both_replacements() {
    let project = Project::library(
        "#[derive(Debug)]\npub struct Entry { first_name: String, last_name: String, street: String }
         fn is_before(a: &Entry, b: &Entry) -> bool { (&a.last_name, &a.first_name, &a.street) < (&b.last_name, &b.first_name, &b.street) }
         fn is_long(name: &str) -> bool { name.len() > 2 }
         fn entry(name: &str) -> Entry { Entry { first_name: name.into(), last_name: name.into(), street: name.into() } }
         pub fn work() { is_before(&entry(\"Abercrombie\"), &entry(\"Buchanan\")); is_long(\"abc\"); }\n",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::work(); }");
    let diff = project.discover("explain --tests --diff").exits(0).out;
    assert!(
        diff.contains("assert!(is_long(\"abc\"));") && !diff.contains("assert!(is_before("),
        "{diff}"
    );
}

#[test]
fn a_patch_for_a_predicate_tries_each_flag_that_it_reads() {
    let project = Project::library(
        "#[derive(Debug, Default)]\npub struct Saved { quiet: Option<bool>, level: u8 }
         #[derive(Debug, Default)]\npub struct Given { hush: bool, level: u8 }
         fn is_silent(saved: &Saved, given: &Given) -> bool { saved.quiet == Some(true) || given.hush }
         pub fn work() { is_silent(&Saved::default(), &Given::default()); }\n",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::work(); }");
    project
        .discover("explain --tests --diff")
        .exits(0)
        .prints("assert!(!is_silent(")
        .prints("quiet: Some(true)")
        .prints("hush: true");
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_test_of_an_effect_keeps_out_of_a_module_that_needs_a_feature() {
    let project = Project::library(
        "pub fn page(out: &std::path::Path) { std::fs::write(out.join(\"404.html\"), \"gone\").unwrap(); }
         #[test]\nfn page_works() {\n    page(&std::env::temp_dir());\n}
         #[cfg(feature = \"search\")]\nmod search;\nmod site;\n",
    );
    let test = |name: &str| {
        format!(
            "#[test]\nfn t() {{\n    let {name} = std::env::temp_dir();\n    crate::page(&{name});\n    assert!({name}.is_dir());\n}}\n"
        )
    };
    project.write("src/search.rs", test("out"));
    project.write("src/site.rs", test("folder"));
    project.write(
        "Cargo.toml",
        project.read("Cargo.toml") + "\n[features]\nsearch = []\n",
    );
    project
        .discover("explain --lib --features search")
        .exits(0)
        .prints("patch: src/site.rs");
}

#[cfg(target_os = "linux")]
#[test]
fn one_test_with_the_suites_own_helper_mends_both_findings_about_a_file() {
    let project = Project::library(
        "use std::path::Path;
         fn body(kind: &str) -> String { format!(\"{kind} not found\") }
         fn page(out: &Path) { std::fs::write(out.join(\"404.html\"), body(\"Page\")).unwrap(); }
         pub fn build(out: &Path) { page(out); std::fs::write(out.join(\"index.html\"), \"Home\").unwrap(); }\n",
    );
    project.write(
        "tests/site.rs",
        "fn assert_contains(path: &std::path::Path, text: &str) { assert!(std::fs::read_to_string(path).unwrap().contains(text)); }
         #[test]\nfn builds() {\n    let out = std::env::temp_dir();\n    demo::build(&out);\n    assert_contains(&out.join(\"index.html\"), \"Home\");\n}\n",
    );
    let diff = project.discover("explain --tests --diff").exits(0).out;
    let added = Vec::from_iter(diff.lines().filter(|line| line.starts_with("+ ")));
    assert_eq!(
        added,
        ["+    assert_contains(&out.join(\"404.html\"), \"Page not found\");"]
    );
}

#[test]
fn a_new_test_prefers_an_input_that_is_not_zero() {
    let project = Project::library(
        "fn seconds(count: u32) -> String { format!(\"{count} s\") }
         pub fn show(count: u32) { eprintln!(\"{}\", seconds(count)); }\n",
    );
    project.write(
        "tests/it.rs",
        "#[test] fn seconds_of_nothing() { demo::show(0); }\n#[test] fn some() { demo::show(7); }",
    );
    project
        .discover("explain seconds --tests --diff")
        .exits(0)
        .prints("assert_eq!(seconds(7), \"7 s\");");
}

#[test]
fn a_new_test_has_a_case_for_each_variant_that_was_seen() {
    let project = Project::library(
        "#[derive(Debug)]\nenum Step { Warmup(u8), Timed(u8) }
         fn label(step: Step) -> String { match step { Step::Warmup(n) => format!(\"warmup-{n}\"), Step::Timed(n) => format!(\"run-{n}\") } }
         pub fn work() { label(Step::Warmup(1)); label(Step::Warmup(2)); label(Step::Timed(3)); }\n",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::work(); }");
    project
        .discover("explain label --tests --diff")
        .exits(0)
        .prints("fn label_depends_on_step() {")
        .prints("assert_eq!(label(Step::Timed(3)), \"run-3\");")
        .prints("assert_eq!(label(Step::Warmup(1)), \"warmup-1\");");
}

#[test]
fn a_new_test_of_a_setting_tries_both_sources_and_which_of_them_wins() {
    let project = Project::library(
        "#[derive(Debug, Default)]\npub struct Saved { jobs: Option<u8>, level: u8 }
         #[derive(Debug, Default)]\npub struct Given { jobs: Option<u8>, level: u8 }
         fn jobs(saved: &Saved, given: &Given) -> Option<u8> { given.jobs.or(saved.jobs) }
         pub fn work() { jobs(&Saved { jobs: Some(7), level: 0 }, &Given::default()); }\n",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::work(); }");
    let run = project.discover("explain --tests --diff").exits(0);
    let results = [".is_none());", ", Some(2));", ", Some(7));"];
    assert_eq!(
        results.map(|it| run.out.matches(it).count()),
        [1, 2, 1],
        "{}",
        run.out
    );
}
