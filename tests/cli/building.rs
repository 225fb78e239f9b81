//! The build: what it reuses, what it leaves alone, and the shapes of project that it takes.

use crate::support::{Project, Run, ratio, verdicts};

const DOUBLE: &str =
    "pub fn double(n: u32) -> u32 { n * 2 }\n#[test] fn doubles() { assert_eq!(double(4), 8); }\n";

fn with_outside_dependency(source: &str, dependency: &str) -> Project {
    let project = Project::library(source);
    project.write(
        "../helper/Cargo.toml",
        "[package]\nname = \"helper\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    project
        .write("../helper/src/lib.rs", "pub fn seven() -> u32 { 7 }")
        .append("Cargo.toml", dependency);
    project
}

#[test]
fn the_users_build_is_reused_and_left_fresh() {
    let project =
        with_outside_dependency(DOUBLE, "[dependencies]\nhelper = { path = \"../helper\" }");
    project.cargo("test --no-run").exits(0);
    let first = project.discover("").exits(0).says("Compiling demo");
    assert!(!first.err.contains("Compiling helper"), "{}", first.err);
    assert!(!project.cargo("test").exits(0).err.contains("Compiling"));
    assert!(!project.discover("").exits(0).err.contains("Compiling"));
}

#[test]
fn a_dynamic_library_does_not_overwrite_the_users() {
    let project = Project::library(DOUBLE);
    project
        .append("Cargo.toml", "[lib]\ncrate-type = [\"cdylib\", \"rlib\"]")
        .write("tests/it.rs", "#[test] fn t() { demo::double(1); }");
    project.cargo("test --no-run").exits(0);
    let library = || std::fs::read(project.root.join("target/debug/deps/libdemo.rlib")).unwrap();
    let before = library();
    assert_eq!(
        verdicts(&project.report(""), "integration"),
        "double=unchecked"
    );
    assert!(before == library());
}

#[test]
fn a_repeat_run_sees_edits_to_code_tests_and_fixtures() {
    let project = Project::library(
        "pub fn double(n: u32) -> u32 { n * 2 }
         #[test] fn t() { let n = double(4); if std::fs::read_to_string(\"mode\").unwrap() == \"strict\" { assert_eq!(n, 8); } }",
    );
    assert_eq!(
        verdicts(&project.write("mode", "strict").report(""), "all"),
        "double=checked"
    );
    assert_eq!(
        verdicts(&project.write("mode", "loose").report(""), "all"),
        "double=unchecked"
    );
    project.edit(
        "src/lib.rs",
        "pub fn",
        "pub fn half(n: u32) -> u32 { n / 2 } #[test] fn u() { assert_eq!(half(double(3)), 3); }\npub fn",
    );
    assert_eq!(
        verdicts(&project.report(""), "all"),
        "half=checked double=checked"
    );
}

#[cfg(unix)]
#[test]
fn paths_that_leave_the_workspace_links_and_git_all_resolve() {
    let project = with_outside_dependency(
        r#"mod linked;
           pub fn size() -> usize { include_str!("../../notes.txt").len() + helper::seven() as usize }
           #[test] fn t() {
               assert_eq!((size(), linked::triple(2)), (12, 6));
               assert_eq!(std::fs::read_to_string("../notes.txt").unwrap(), "notes");
               assert_eq!(std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/.git/HEAD")).unwrap(), "ref");
               assert!(std::path::Path::new("empty").is_dir());
               assert!(!std::fs::read_to_string(file!()).unwrap().contains(concat!("discover", "_rt")));
           }"#,
        "[dependencies]\nhelper = \"0.1\"\n[patch.crates-io]\nhelper = { path = \"../helper\" }",
    );
    project
        .write("../notes.txt", "notes")
        .write(".git/HEAD", "ref")
        .write("../linked.rs", "pub fn triple(n: u8) -> u8 { n * 3 }");
    project.write(".cargo/config.toml", "build.target-dir = \"../elsewhere\"");
    std::fs::create_dir(project.root.join("empty")).unwrap();
    std::os::unix::fs::symlink("../../linked.rs", project.root.join("src/linked.rs")).unwrap();
    let report = Run::of(
        project
            .tool("--offline --format json")
            .current_dir(project.root.join("src")),
    )
    .exits(0)
    .json();
    assert_eq!(
        verdicts(&report, "all"),
        "size=checked linked::triple=checked"
    );
    assert_eq!(report["functions"][1]["file"], "src/linked.rs");
    assert!(
        project
            .root
            .join("../elsewhere/discover/report.json")
            .exists()
    );
    assert_eq!(
        project.read("../linked.rs"),
        "pub fn triple(n: u8) -> u8 { n * 3 }"
    );
}

#[test]
fn a_member_outside_the_root_and_another_release_of_a_package_work() {
    let project = Project::library(DOUBLE);
    project.edit(
        "Cargo.toml",
        "[workspace]",
        "[workspace]\nmembers = [\"../far\"]",
    );
    project.append(
        "Cargo.toml",
        "[dev-dependencies]\nold = { package = \"demo\", path = \"../old\" }",
    );
    project
        .write(
            "../old/Cargo.toml",
            "[package]\nname = \"demo\"\nversion = \"0.0.1\"",
        )
        .write("../old/src/lib.rs", "");
    project.write(
        "../far/Cargo.toml",
        "[package]\nname = \"far\"\nedition = \"2021\"\nworkspace = \"../my project\"\n[lib]\npath = \"root.rs\"",
    );
    project.write("../far/root.rs", DOUBLE.replace("double", "twice"));
    assert_eq!(
        verdicts(&project.report("--workspace"), "all"),
        "twice=checked double=checked"
    );
    assert_eq!(verdicts(&project.report("-p far"), "all"), "twice=checked");
    assert_eq!(
        verdicts(&project.report("--workspace --exclude far"), "all"),
        "double=checked"
    );
}

#[test]
fn a_test_that_finds_a_binary_from_its_own_path_finds_ours() {
    let project = Project::library(
        "#[macro_export] macro_rules! cfg_if { (if #[$c:meta] { $($i:item)* }) => { $(#[$c] $i)* } }\ncfg_if! { if #[cfg(all())] { pub mod shared; } }",
    );
    project.write(
        "src/shared.rs",
        "pub fn word() -> String { \"ab\".repeat(2) }",
    );
    project
        .write(
            "src/main.rs",
            "mod shared; fn main() { print!(\"{}\", shared::word()) }",
        )
        .write(
            "tests/cli.rs",
            r#"#[test] fn t() {
            let binary = std::env::current_exe().unwrap().parent().unwrap().with_file_name("demo");
            assert_eq!(std::process::Command::new(binary).output().unwrap().stdout, b"abab");
        }"#,
        );
    project.cargo("test --no-run").exits(0);
    assert_eq!(
        verdicts(&project.report(""), "integration"),
        "main=checked shared::word=checked"
    );
}

#[test]
fn a_module_that_a_build_script_writes_into_src_is_found() {
    let project = Project::library(&format!("mod made;\n{DOUBLE}"));
    project.write(
        "build.rs",
        r#"fn main() { std::fs::write("src/made.rs", "").unwrap(); println!("cargo:rerun-if-changed=build.rs"); }"#,
    );
    assert_eq!(verdicts(&project.report(""), "all"), "double=checked");
}

#[test]
fn a_fault_in_cargos_own_set_up_is_not_blamed_on_the_manifest() {
    Project::library(DOUBLE)
        .discover("--config build.target-dir=3")
        .exits(1)
        .says("`cargo test` fails in the same way");
}

#[test]
fn a_file_that_cannot_be_parsed_is_named_and_passed_over() {
    let project = Project::library(&format!("#[cfg(any())] mod odd;\n{DOUBLE}"));
    let run = project
        .write("src/odd.rs", "fn {")
        .discover("--format json")
        .exits(0)
        .says("cannot parse src/odd.rs: line 1");
    assert_eq!(ratio(&run.json(), "unit"), "1/1");
    project.discover("--fail-under 100").exits(0);
}

#[test]
fn cargos_flags_choose_the_tests_and_ours_the_functions() {
    let project = Project::sample("coverage-sample");
    let ratios =
        |line| ["unit", "integration"].map(|test_type| ratio(&project.report(line), test_type));
    assert_eq!(ratios("--lib"), ["5/8", "0/0"]);
    assert_eq!(ratios("--test checkout -- heaviest"), ["0/0", "1/1"]);
    assert_eq!(
        verdicts(
            &project.report("--file text.rs --function 'money|banner'"),
            "all"
        ),
        "text::money=checked text::banner=unchecked"
    );
    let host = project
        .cargo("-vV")
        .out
        .lines()
        .find_map(|line| Some(line.strip_prefix("host: ")?.to_owned()))
        .unwrap();
    assert_eq!(
        ratio(
            &project.report(&format!(
                "--release --target {host} --target-dir ../out --locked"
            )),
            "all"
        ),
        "7/9"
    );
    assert!(project.root.join("../out/discover/report.json").exists());
}

#[test]
fn list_builds_nothing() {
    let project = Project::sample("basics");
    project
        .discover("list --function 'Drawer::cash$'")
        .exits(0)
        .prints("Drawer::cash  skipped: trivial");
    assert_eq!(
        project.discover("list --format json").json()["functions"][0]["name"],
        "total"
    );
    assert!(!project.root.join("target").exists());
}
