//! Doctests, the user's own types, commands, runners, nextest and the matrix.

use crate::support::{Project, Run, ratio, verdicts};

#[test]
fn four_types_of_test_have_four_ratios_and_can_be_run_apart() {
    let project = Project::sample("four-types");
    let report = project.report("");
    assert_eq!(
        ["unit", "integration", "doc", "system"].map(|name| ratio(&report, name)),
        ["4/4", "3/4", "1/3", "2/5"]
    );
    let types = |line| project.report(line)["test_types"].to_string();
    assert_eq!(types("--doc"), r#"["doc","all"]"#);
    assert_eq!(types("--type system"), r#"["system","all"]"#);
    assert_eq!(types("--tests"), r#"["unit","integration","all"]"#);
}

#[test]
fn a_type_is_chosen_by_target_and_name_and_ignored_tests_come_on_request() {
    let project = Project::sample("basics");
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.types.system]\ntargets = \"tests/check*.rs\"\ntests = \"^smoke$\"",
    );
    let report = project.report("--function '^(is_barcode|round_to_five)' -- --include-ignored");
    assert_eq!(
        verdicts(&report, "system"),
        "is_barcode=unchecked round_to_five=not-covered"
    );
    assert_eq!(
        verdicts(&report, "integration"),
        "is_barcode=not-covered round_to_five=not-covered"
    );
    assert_eq!(
        verdicts(&report, "unit"),
        "is_barcode=checked round_to_five=checked"
    );
}

#[cfg(unix)]
#[test]
fn a_server_that_a_command_starts_and_kills_is_covered() {
    let project = Project::library(
        "pub fn reply(n: u8) -> u8 { n + 40 } pub fn log(n: u8) { eprintln!(\"{n}\") }",
    );
    project.write(
        "src/main.rs",
        "fn main() { demo::log(1); println!(\"{}\", demo::reply(2)); loop { std::thread::park() } }",
    );
    project.write("e2e.sh", "mkfifo \"$TMPDIR/out\"\n\"$CARGO_DISCOVER_BIN_DIR/demo\" >\"$TMPDIR/out\" &\nread answer <\"$TMPDIR/out\"\nkill -9 $!\n[ \"$answer\" = 42 ]");
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.types.system]\ncommands = [[\"sh\", \"e2e.sh\"]]",
    );
    assert_eq!(
        verdicts(&project.report(""), "system"),
        "reply=checked log=unchecked main=checked"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn tests_go_through_the_users_runner_and_one_that_cuts_us_off_is_named() {
    let project = Project::library(
        "/// ```\n/// demo::f(std::env::var(\"THROUGH\").unwrap().len());\n/// ```
         pub fn f(n: usize) -> usize { n + 1 } #[test] fn t() { assert_eq!(f(std::env::var(\"THROUGH\").unwrap().len()), 4); }",
    );
    project.write(
        ".cargo/config.toml",
        "[target.'cfg(unix)']\nrunner = [\"./run.sh\", \"yes\"]",
    );
    project.script("run.sh", "export THROUGH=$1; shift; exec \"$@\"");
    let report = project.report("");
    assert_eq!(
        [verdicts(&report, "unit"), verdicts(&report, "doc")],
        ["f=checked", "f=unchecked"]
    );
    // As on another machine, the folder of the boards is not the one that we read.
    project.script(
        "run.sh",
        "shift; THROUGH=yes CARGO_DISCOVER_BOARD=/dev/null exec \"$@\"",
    );
    project
        .discover("")
        .exits(4)
        .says("left no record of what they ran")
        .says("run.sh");
}

#[cfg(unix)]
#[test]
fn what_stops_rustdoc_is_shown_as_the_compiler_words_it() {
    let project = Project::library(
        "#![cfg_attr(doc, doc = include_str!(\"gone.md\"))]
         pub fn f(n: u8) -> u8 { n + 1 } #[test] fn t() { assert_eq!(f(1), 2); }",
    );
    project
        .discover("")
        .exits(3)
        .says("the doctests of demo ----\nerror: couldn't read `src/gone.md`");
    assert_eq!(
        verdicts(&project.report("--allow-failing-tests"), "all"),
        "f=checked"
    );
}

#[cfg(unix)]
#[test]
fn a_rustdoc_whose_internals_differ_gets_a_warning_and_the_same_verdicts() {
    let project = Project::sample("doctests-2024");
    let expected = verdicts(&project.report("--doc"), "doc");
    // Renames the variable inside each merged executable before our runner sees it.
    project.script("../tool",
        "tool=$1; for exe; do :; done; perl -pi -e 's/DOCTEST_BIN_PATH/DOCTEST_NEW_NAME/g' \"$exe\"; shift; exec \"$tool\" \"$@\"",
    );
    let rewrite = r#"for word; do shift; case $word in */discover-doctest) set -- "$@" "$TOOL" --test-runtool-arg "$word";; *) set -- "$@" "$word";; esac; done"#;
    project.script("../rustdoc", &format!("{rewrite}\nexec rustdoc \"$@\""));
    let mut command = project.tool("--doc --format json");
    let run = Run::of(
        command
            .env("RUSTDOC", project.root.join("../rustdoc"))
            .env("TOOL", project.root.join("../tool")),
    );
    assert_eq!(
        verdicts(&run.exits(0).says("building them one by one").json(), "doc"),
        expected
    );
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_gives_the_same_verdicts_and_its_filtersets_choose_tests() {
    let project = Project::sample("coverage-sample");
    assert_eq!(
        project.report("--nextest")["functions"],
        project.report("")["functions"]
    );
    assert_eq!(ratio(&project.report("-E 'test(heaviest)'"), "all"), "1/1");
    project
        .discover("-E 'test('")
        .exits(1)
        .says("nextest failed");
    project.append(
        "Cargo.toml",
        "[package.metadata.discover.types.parcels]\nfilterset = \"kind(test) & test(parcel)\"",
    );
    let report = project.report("");
    assert_eq!(
        [ratio(&report, "parcels"), ratio(&report, "integration")],
        ["1/1", "4/7"]
    );
}

#[test]
#[ignore = "needs cargo-nextest"]
fn a_nextest_profile_sets_the_filter_the_environment_and_the_groups() {
    let project = Project::library("");
    let mut source = format!(
        r#"#[cfg(test)] fn visit() {{
            assert_eq!(std::env::var("NEXTEST_PROFILE").unwrap(), "ci");
            let log = |mark| if let Ok(mut file) = std::fs::File::options().create(true).append(true).open({:?}) {{ std::io::Write::write_all(&mut file, mark).unwrap() }};
            log(b"("); std::thread::sleep(std::time::Duration::from_millis(30)); log(b")");
        }} #[test] fn never() {{ panic!() }}"#,
        project.open("log")
    );
    source.extend((0..4).map(|n| {
        format!("pub fn f{n}(n: u8) -> u8 {{ n + 9 }} #[test] fn db{n}() {{ f{n}(1); visit() }}\n")
    }));
    project.open_scratch().write("src/lib.rs", source).write(
        ".config/nextest.toml",
        "test-groups.db.max-threads = 1\n[profile.ci]\ndefault-filter = 'not test(never)'\njunit.path = 'junit.xml'
         overrides = [{ filter = 'test(db)', test-group = 'db' }]",
    );
    assert_eq!(
        ratio(&project.report("-j8 --nextest-profile ci"), "all"),
        "0/4"
    );
    let log = project.read("../open/log");
    assert!(log.len() >= 24 && !log.contains("(("), "{log}");
    assert!(!project.root.join("target/nextest").exists());
    project
        .discover("verify f0")
        .exits(1)
        .says("would start tests that nextest's profile left out");
}

#[test]
fn without_nextest_its_flags_say_how_to_get_it() {
    let project = Project::sample("coverage-sample");
    let mut command = project.tool("--nextest");
    command
        .env("CARGO", env!("CARGO"))
        .env("PATH", "")
        .env("CARGO_HOME", project.scratch.path());
    Run::of(&mut command)
        .exits(1)
        .says("cargo install --locked cargo-nextest");
}

#[test]
fn the_matrix_names_a_test_without_an_assertion_and_changes_no_verdict() {
    let project = Project::sample("coverage-sample");
    project.append(
        "tests/checkout.rs",
        "#[test] fn planted() { shipping(1); Cart::default().total(); }",
    );
    let run = project
        .discover("--matrix --format json=matrix.json")
        .exits(0)
        .prints("per 100 lines");
    let (idle, sole) = run
        .out
        .split_once("notice nothing")
        .unwrap()
        .1
        .split_once("alone check")
        .unwrap();
    assert!(
        idle.contains("planted (tests/checkout.rs:20)") && !idle.contains("totals"),
        "{idle}"
    );
    assert!(
        sole.lines()
            .any(|line| line.contains("shipping_threshold") && line.ends_with("  shipping")),
        "{sole}"
    );
    let (matrix, plain) = (
        serde_json::from_str(&project.read("matrix.json")).unwrap(),
        project.report(""),
    );
    for test_type in ["unit", "integration", "all"] {
        assert_eq!(verdicts(&matrix, test_type), verdicts(&plain, test_type));
    }
}

#[test]
fn each_member_can_add_its_own_tests_to_one_type() {
    let project = Project::empty();
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\"\n",
    );
    for name in ["a", "b"] {
        project.write(
            format!("{name}/Cargo.toml"),
            format!(
                "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\
                 [package.metadata.discover.types.system]\ntests = \"^of_{name}\"\n"
            ),
        );
        project.write(
            format!("{name}/src/lib.rs"),
            format!("pub fn f(n: u8) -> u8 {{ n + 2 }}\n#[test] fn of_{name}() {{ assert_eq!(f(1), 3) }}"),
        );
    }
    let report = project.report("--lib --type system");
    assert_eq!(ratio(&report, "system"), "2/2");
    assert_eq!(report["test_types"].to_string(), r#"["system","all"]"#);
}
