//! The causes that `explain` gives, the battery and `--damage`.

use serde_json::Value;

use crate::support::{Project, Run, function, verdicts};

const SHOP: &str = r#"#[derive(Debug, Default)]
pub struct Till {
    pub sales: u32,
}

impl Till {
    pub fn ring(&mut self, count: u32) {
        self.sales += count * 3;
    }
}

fn surcharge(weight: u32) -> u32 {
    weight / 4 + 9
}

pub fn postage(weight: u32) -> u32 {
    (weight + surcharge(weight)).min(50)
}

pub fn squeeze(name: &mut String) {
    if name.contains("  ") {
        *name = name.replace("  ", " ");
    }
}

pub fn report(line: &str) {
    println!("{line}");
}

pub fn least(a: u8, b: u8) -> u8 {
    if a > b { b } else { a }
}

pub fn is_heavy(weight: u32) -> bool {
    weight > 70
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sells() {
        let mut till = Till::default();
        till.ring(2);
        let mut name = "a b".to_owned();
        squeeze(&mut name);
        report(&name);
        assert_eq!((postage(90), least(1, 2), least(4, 3)), (50, 1, 3));
        assert_eq!((is_heavy(1), is_heavy(99)), (false, true));
    }
}
"#;

fn change<'a>(report: &'a Value, name: &str, replacement: &str) -> &'a Value {
    function(report, name)["changes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["replacement"] == replacement)
        .unwrap()
}

#[test]
fn each_cause_is_told_apart_and_the_patches_mend_what_they_are_for() {
    let project = Project::library(SHOP);
    project
        .discover("explain ring")
        .exits(0)
        .prints("leaves `self.sales` as `6`, but as `0`")
        .prints("assert_eq!(till.sales, 6);");
    let report = project.report("--lib --explain");
    let causes = ["Till::ring", "surcharge", "squeeze", "report"]
        .map(|name| &function(&report, name)["explanation"]["cause"]);
    assert_eq!(
        causes,
        ["not-asserted", "effect-lost", "no-effect", "not-asserted"]
    );
    project
        .discover("show surcharge")
        .exits(0)
        .prints("what the test gets from `postage` is the same")
        .prints("src/lib.rs:49");
    project
        .discover("explain report --diff")
        .exits(1)
        .says("no patch could be proved");
    project
        .discover("explain least")
        .exits(0)
        .prints("is checked, so there is nothing to explain");

    let diff = project
        .discover("explain --diff")
        .exits(0)
        .says("records today's behaviour")
        .out;
    assert!(
        diff.lines()
            .all(|line| !line.starts_with('-') || line.starts_with("---")),
        "{diff}"
    );
    project.write("../mend.patch", diff);
    Run::of(project.command("git").args(["apply", "../mend.patch"])).exits(0);
    assert!(
        !project
            .discover("show surcharge")
            .exits(0)
            .out
            .contains("effect-lost")
    );
    let mended = verdicts(&project.report("--lib"), "all");
    assert_eq!(mended.matches("=unchecked").count(), 1, "{mended}");
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_test_gets_from_a_program_is_its_output_unless_it_does_more() {
    let project = Project::library(
        "pub fn greeting(n: usize) -> String { \"hi \".repeat(n) }
        pub fn width(n: usize) -> usize { n * 7 + 3 }
        pub fn saved(n: usize) -> String { (n + 4).to_string() }
        pub fn doomed(n: usize) -> String { format!(\"no-such-file-{n}\") }
        pub fn logged(n: usize) -> String { \"x\".repeat(n) }",
    );
    project.write("src/main.rs", r#"use std::{fs::File as Sink, io::Write};
        fn main() {
            let task = std::env::args().nth(1).unwrap();
            if task == "print" { eprintln!("{}", demo::greeting(2)); println!("{}", demo::width(2).min(0)); return; };
            let path = std::env::temp_dir().join("saved");
            if task == "log" {
                let mut file = Sink::options().create_new(true).write(true).open(path.with_extension(std::process::id().to_string()));
                return file.as_mut().unwrap().write_all(demo::logged(2).as_bytes()).unwrap();
            };
            if task == "save" { std::fs::write(path, demo::saved(1)).unwrap() } else { drop(std::fs::remove_file(demo::doomed(1))) }
        }"#);
    project.write("tests/run.rs", r#"fn run(task: &str) { assert!(std::process::Command::new(env!("CARGO_BIN_EXE_demo")).arg(task).output().unwrap().status.success()) }
        #[test] fn prints() { run("print") } #[test] fn saves() { run("save") }
        #[test] fn removes() { run("remove") } #[test] fn logs() { run("log") }"#);
    let report = project.report("--tests --explain");
    let causes = ["greeting", "width", "saved", "doomed", "logged"]
        .map(|name| &function(&report, name)["explanation"]["cause"]);
    assert_eq!(
        causes,
        [
            "not-asserted",
            "effect-lost",
            if cfg!(target_os = "linux") {
                "not-asserted"
            } else {
                "unknown"
            },
            "unknown",
            "unknown"
        ]
    );
    project
        .discover("show greeting")
        .prints("the program no longer prints `hi hi`");
}

#[test]
fn a_struct_without_debug_is_watched_by_its_fields_and_a_size_hint_is_lost_in_collect() {
    let project = Project::library("pub struct Reader { at: usize }
        impl Reader { pub fn skip_blanks(&mut self, text: impl AsRef<str>) { while text.as_ref()[self.at..].starts_with(' ') { self.at += 1 } } }
        pub fn feed(mut sink: impl Extend<u8>) { sink.extend([1]) }
        struct Sink<'a>(&'a mut Vec<u8>);
        impl Extend<u8> for Sink<'_> { fn extend<I: IntoIterator<Item = u8>>(&mut self, it: I) { self.0.extend(it) } }
        #[test] fn feeds() { feed(Sink(&mut Vec::new())) }
        impl Iterator for Reader {
            type Item = usize;
            fn next(&mut self) -> Option<usize> { self.at += 1; (self.at < 4).then_some(self.at) }
            fn size_hint(&self) -> (usize, Option<usize>) { (3 - self.at, Some(3 - self.at)) }
        }
        #[test] fn t() { let mut reader = Reader { at: 0 }; reader.skip_blanks(\"a\"); assert_eq!(Vec::from_iter(reader), [1, 2, 3]); }");
    let report = project.report("--lib --explain");
    let names = [
        "Reader::skip_blanks",
        "<Reader as Iterator>::size_hint",
        "feed",
    ];
    assert_eq!(
        names.map(|name| &function(&report, name)["explanation"]["cause"]),
        ["no-effect", "effect-lost", "unknown"]
    );
}

#[test]
fn survivors_get_an_input_and_the_users_command_shows_their_damage() {
    let project = Project::library(SHOP);
    project.write(
        "src/main.rs",
        r#"fn main() { println!("{:?}", std::time::Instant::now()); (69..72).for_each(|n| println!("{}", demo::is_heavy(n))); }"#,
    );
    let line = "--lib --operators comparisons --explain --format json --damage";
    let report = project
        .discover(&format!("{line} 'cargo run -q'"))
        .exits(0)
        .says("25% of the lines")
        .json();
    let (equivalent, real) = (
        change(&report, "least", ">="),
        change(&report, "is_heavy", ">="),
    );
    assert_eq!(
        [
            &equivalent["battery"]["result"],
            &equivalent["damage"]["effect"]
        ],
        ["no-difference", "none"]
    );
    assert_eq!(
        [&real["battery"]["result"], &real["damage"]["effect"]],
        ["distinguished", "differs"]
    );
    assert!(
        real["battery"]["text"]
            .as_str()
            .unwrap()
            .starts_with("`is_heavy(70)` gives `false`")
    );
    assert!(
        report["deep"]["all"]["score_without_no_difference"].as_f64()
            > report["deep"]["all"]["score"].as_f64()
    );
    project
        .discover("--lib --damage 'echo fine'")
        .exits(1)
        .says("runs none of our build's code");
}

#[test]
fn the_list_leads_with_what_matters_and_folds_what_examples_pass_through() {
    let project = Project::library(
        "pub struct Key(pub u8);
impl std::hash::Hash for Key { fn hash<H: std::hash::Hasher>(&self, state: &mut H) { state.write_u8(self.0) } }
fn inner(n: u8) -> u8 { n + 2 }
/// ```
/// demo::passed(1);
/// assert_eq!(demo::outer(1), 7);
/// ```
pub fn outer(n: u8) -> u8 { inner(n); n + 6 }
pub fn passed(n: u8) -> u8 { n + 3 }
pub fn open(n: u8) -> u8 { n + 4 }
pub fn is_small(n: u8) -> bool { n < 5 }
pub fn unused(n: u8) -> u8 { n + 5 }
#[cfg(test)] mod tests {
    macro_rules! case { ($name:ident, $body:expr) => { #[test] fn $name() { $body; } } }
    case!(hashes, std::collections::HashSet::<u8>::new().len() + super::open(1) as usize);
    #[test] fn t() {
        std::hash::Hash::hash(&super::Key(1), &mut std::hash::DefaultHasher::new());
        assert!(super::passed(1) == 4 && super::is_small(1));
    }
}",
    );
    let run = project
        .discover("")
        .exits(0)
        .prints("Not listed: 1 that another type of test checks;")
        .prints("No test runs 1 function");
    let names: Vec<&str> = run
        .out
        .lines()
        .take(4)
        .map(|line| {
            line.split("  ")
                .filter(|it| !it.is_empty())
                .nth(2)
                .unwrap()
                .trim()
        })
        .collect();
    assert_eq!(names, ["open", "inner", "is_small", "<Key as Hash>::hash"]);
    run.prints("only ever asserted to be true")
        .prints("(a hash)");
    project.discover("report --not-covered").prints("unused");
    project
        .discover("show outer")
        .prints("through an assertion at src/lib.rs:6");
    project
        .discover("show open")
        .prints("tests::hashes (src/lib.rs:15)");
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_no_longer_written_is_named_and_its_test_is_mended() {
    let project = Project::library("");
    project.write(
        "src/main.rs",
        "fn page(out: &str) { std::fs::write(format!(\"{out}/404.html\"), \"gone\").unwrap(); }
         fn warn(n: usize) { eprintln!(\"warning: {n} drafts\"); }
         fn main() { page(&std::env::args().nth(1).unwrap()); warn(2); println!(\"done\"); }",
    );
    project.write(
        "tests/site.rs",
        "#[test]\nfn builds() {\n    let out = std::env::temp_dir().join(\"site\");\n    std::fs::create_dir_all(&out).unwrap();
    let run = std::process::Command::new(env!(\"CARGO_BIN_EXE_demo\")).arg(&out).output().unwrap();
    assert_eq!(run.stdout, b\"done\\n\");\n    assert!(!out.join(\"x\").exists());\n    std::fs::remove_dir_all(&out).unwrap();\n}\n",
    );
    let run = project.discover("explain --tests").exits(0);
    let run = run
        .prints("`site/404.html` is no longer written")
        .prints("assert!(out.join(\"404.html\").exists());");
    run.prints("the program no longer prints `warning: 2 drafts`")
        .prints("from_utf8_lossy(&run.stderr).contains(");
}

#[test]
fn a_secret_is_shown_nowhere_even_if_it_is_encoded() {
    let project = Project::library(
        "pub fn header(scheme: &str) -> String { scheme.to_owned() + &std::env::var(\"SHOP_TOKEN\").unwrap().to_uppercase() }
         #[test]\nfn has_one() {\n    let _header = header(\"Bearer \");\n}\n",
    );
    let run = crate::support::Run::of(
        project
            .tool("--lib --explain")
            .env("SHOP_TOKEN", "made-up-5f1c9e"),
    )
    .exits(0);
    let stored = crate::support::files(&project.root.join("target/discover/runs"))
        .into_values()
        .flatten()
        .collect::<Vec<u8>>();
    let all = [
        run.out,
        project.read("target/discover/report.json"),
        String::from_utf8_lossy(&stored).into_owned(),
    ]
    .concat();
    assert!(all.contains("header") && !all.to_lowercase().contains("5f1c9e"));
}

#[test]
fn a_survivor_is_explained_by_its_line() {
    let project = Project::library(
        "pub fn area(side: u32) -> u32 {\n    side * 3\n}\n#[test]\nfn is_large() {\n    let area = area(2);\n    assert!(area > 1);\n}\n",
    );
    project.discover("--lib --deep").exits(0);
    let run = project.discover("explain src/lib.rs:2").exits(0);
    run.prints("gives `6`, but `4` with the change")
        .prints("assert_eq!(area, 6);")
        .prints("explain src/lib.rs:2 --diff");
}

#[test]
fn a_change_behind_a_shared_reference_is_named() {
    let project = Project::library(
        "#[derive(Default)] pub struct Door { open: std::sync::atomic::AtomicBool }
         impl Door { pub fn open(&self, n: u8) { self.open.store(n > 0, std::sync::atomic::Ordering::SeqCst); } }
         #[test]\nfn opens() {\n    Door::default().open(1);\n}\n",
    );
    project
        .discover("explain --lib")
        .exits(0)
        .prints("leaves `self.open` as `true`, but as `false`");
}

#[test]
fn a_plain_explain_keeps_to_what_no_test_checks() {
    let project = Project::library(
        "pub fn double(n: u8) -> u8 { n * 2 }\npub fn triple(n: u8) -> u8 { n * 3 }
         #[test] fn t() { assert_eq!(double(2), 4); triple(1); }",
    );
    project.write("tests/it.rs", "#[test] fn t() { demo::double(2); }");
    let run = project
        .discover("explain --tests")
        .exits(0)
        .prints("triple");
    assert!(!run.out.contains("double"), "{}", run.out);
    project
        .discover("explain double")
        .exits(0)
        .prints("not-asserted");
}

#[test]
fn a_cause_names_the_branch_that_no_test_takes() {
    let project = Project::library(
        "pub fn check(n: u8, _all: &std::fs::Metadata) -> Result<(), String> {\n    if n > 9 {\n        return Err(n.to_string());\n    }\n    #[cfg(any())]\n    if n == 0 { loop {} }\n    Ok(())\n}
         #[test]\nfn t() {\n    check(1, &std::fs::metadata(\".\").unwrap()).unwrap();\n}\n",
    );
    project
        .discover("explain --lib")
        .exits(0)
        .prints("it gives only `Ok(())`")
        .prints("No test takes the branch at line 2, where `n > 9` is true.")
        .prints("add a test in which `n > 9` is true");
}

#[test]
fn a_cause_says_where_the_difference_ends() {
    let project = Project::library(
        "fn is_plain(flags: &str) -> bool { flags.contains('c') }
         fn has_colour(plain: bool, is_terminal: bool) -> bool { is_terminal && !plain }
         pub fn line(flags: &str) -> String {
             let plain = is_plain(flags);
             format!(\"{}\", has_colour(plain, false))
         }
         #[test]\nfn t() {\n    assert_eq!(line(\"c\"), \"false\");\n}\n",
    );
    project
        .discover("explain is_plain --lib")
        .exits(0)
        .prints("`line` calls it at src/lib.rs:4: `let plain = is_plain(flags);`.")
        .prints("`has_colour` gets the changed value as `plain`, and returns the same either way.");
}

#[test]
fn a_secret_in_a_members_own_dotenv_file_is_not_shown() {
    let project = Project::empty();
    project
        .write("Cargo.toml", "[workspace]\nmembers = [\"api\"]\nresolver = \"2\"")
        .write("api/Cargo.toml", "[package]\nname = \"api\"\nedition = \"2021\"")
        .write("api/.env", "KEY=s3cr3t99 # for production\n")
        .write(
            "api/src/lib.rs",
            "pub fn key(path: &str) -> String { std::fs::read_to_string(path).unwrap()[4..12].to_owned() }
             #[test]\nfn t() {\n    let _key = key(\".env\");\n}\n",
        );
    let run = project.discover("explain --lib").exits(0).prints("\"…\"");
    assert!(!run.out.contains("s3cr3t"), "{}", run.out);
}

#[test]
fn a_secret_in_cargos_env_table_is_not_shown() {
    let project = Project::library(
        "pub fn key(name: &str) -> String { std::env::var(name).unwrap() }
         #[test]\nfn t() {\n    let _key = key(\"KEY\");\n}\n",
    );
    project.write(".cargo/config.toml", "env.KEY = \"s3cr3t99\"");
    let run = project.discover("explain --lib").exits(0).prints("\"…\"");
    assert!(!run.out.contains("s3cr3t"), "{}", run.out);
}

#[test]
fn a_secret_of_the_dotenv_file_is_not_shown_through_its_bytes() {
    let project = Project::library(
        "pub fn key(path: &str) -> Vec<u8> { std::fs::read(path).unwrap()[4..].to_vec() }
         #[test]\nfn t() {\n    let _key = key(\".env\");\n}\n",
    );
    project.write(".env", "KEY=s3cr3t-key");
    let run = project.discover("explain --lib").exits(0).prints("key");
    assert!(
        !run.out.contains("s3cr3t") && !run.out.contains("115, 51"),
        "{}",
        run.out
    );
}
