//! Where tests run, and which are started at all. `.ci/run` runs these with and without namespaces.
#![cfg(target_os = "linux")]

use std::fs;

use crate::support::{Project, Run, files, ratio, verdicts};

const SHOP: &str = "pub fn total(price: u32, count: u32) -> u32 { price * count }\n";

#[test]
fn tests_that_know_their_path_find_it() {
    for name in [
        "compile-time-root",
        "excluded-fixture-crate",
        "walks-sibling-folder",
        "socket-in-workspace",
    ] {
        crate::cases::check(name);
    }
}

#[test]
fn tests_that_use_the_target_folder_get_our_binaries_and_harm_nothing() {
    crate::cases::check("hardcoded-target-path");
    crate::cases::check("test-runs-cargo");
}

/// `EXPECTED_SANDBOX` keeps a CI step from passing in the other way than it means to try.
#[test]
fn the_run_says_which_way_it_uses() {
    let project = Project::library(&format!("{SHOP} #[test] fn t() {{ total(1, 1); }}"));
    let words = std::env::var("EXPECTED_SANDBOX").unwrap_or_default();
    assert_eq!(
        project
            .discover("--lib")
            .exits(0)
            .err
            .matches(&format!("Sandbox {words}"))
            .count(),
        1
    );
    project.discover("--lib --no-sandbox").says("Sandbox none");
}

#[test]
fn no_trial_finds_what_another_wrote_and_the_workspace_stays_as_it_is() {
    let project = Project::library("");
    let places = [
        "concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/ignored/names\")",
        "\"names\"",
        "concat!(env!(\"OUT_DIR\"), \"/names\")",
    ];
    let source = places.iter().enumerate().map(|(at, path)| {
        format!(
            r#"pub fn render{at}(names: &[&str]) -> String {{ names.join(" ") }}
               pub fn sort{at}(names: &mut [&str]) {{ names.sort_unstable() }}
               #[test] fn t{at}() {{
                   let text = std::fs::read_to_string({path}).unwrap();
                   let saved: Vec<&str> = text.split(' ').collect();
                   let mut names = saved.clone();
                   sort{at}(&mut names);
                   assert!(names.is_sorted());
                   std::fs::write({path}, render{at}(&saved)).unwrap();
               }}"#
        )
    });
    project
        .write("src/lib.rs", source.collect::<String>())
        .write(".gitignore", "ignored")
        .write("names", "c a b")
        .write("ignored/names", "c a b");
    project.write(
        "build.rs",
        r#"fn main() { std::fs::copy("names", std::env::var("OUT_DIR").unwrap() + "/names").unwrap(); }"#,
    );
    project.cargo("generate-lockfile").exits(0);
    let before = files(&project.root);
    for line in ["--lib", "--lib", "--lib --no-sandbox"] {
        let expected: Vec<String> = (0..3)
            .map(|at| format!("render{at}=unchecked sort{at}=checked"))
            .collect();
        assert_eq!(
            verdicts(&project.report(line), "all"),
            expected.join(" "),
            "{line}"
        );
    }
    assert!(before == files(&project.root));
}

#[test]
fn what_git_ignores_is_not_copied_and_no_copy_is_left() {
    let project = Project::library(&format!(
        r#"{SHOP} #[test] fn t() {{
            std::fs::write("receipt", "").unwrap();
            let is_original = std::fs::canonicalize("data/7").unwrap().starts_with(std::env::var("ROOT").unwrap());
            assert!(is_original && total(3, 4) == 12);
        }}"#
    ));
    (0..1_100).for_each(|n| _ = project.write(format!("data/{n}"), ""));
    project
        .write(".gitignore", "/data\n/target")
        .write("../temp/.keep", "");
    Run::of(project.command("git").arg("init")).exits(0);
    let env = [
        ("ROOT", project.root.clone()),
        ("TMPDIR", project.root.with_file_name("temp")),
    ];
    Run::of(project.tool("--lib").envs(env))
        .exits(0)
        .prints("1/1");
    assert_eq!(
        project
            .root
            .with_file_name("temp")
            .read_dir()
            .unwrap()
            .count(),
        1
    );
    Run::of(project.command("git").args(["clean", "-fdx"])).exits(0);
    assert!(!project.root.join("target").exists());
}

#[test]
fn a_test_may_use_the_shared_temporary_folder_and_leaves_it_as_it_was() {
    let project = Project::library("");
    let temp = project.root.with_file_name("temp");
    project.write("../temp/precious", "").write(
        "src/lib.rs",
        format!(
            r#"pub fn name(job: u32) -> String {{ format!("job-{{job}}") }}
               pub fn clock() -> u128 {{ std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() }}
               #[cfg(test)] fn at(name: String) -> std::path::PathBuf {{ std::path::Path::new({temp:?}).join(name) }}
               #[test] fn tidy() {{ std::fs::create_dir_all(at(name(7))).unwrap(); std::fs::remove_dir_all(at(name(7))).unwrap(); }}
               #[test] fn untidy() {{ assert!(std::fs::File::create_new(at(format!("{{}}.job", clock()))).is_ok()); }}"#
        ),
    );
    let run = |line| Run::of(project.tool(line).env("TMPDIR", &temp)).exits(0);
    let first = run("--lib --format json --function clock");
    assert_eq!(verdicts(&first.json(), "all"), "clock=unchecked");
    run("--lib");
    assert_eq!(files(&temp).len(), 1);
}

#[test]
fn a_target_without_a_harness_is_skipped_by_its_name() {
    let project = Project::library(&format!("{SHOP} #[test] fn t() {{ total(3, 4); }}"));
    let mark = project.open("ran");
    project
        .open_scratch()
        .append("Cargo.toml", "[[test]]\nname = \"wipe\"\nharness = false");
    project.write(
        "tests/wipe.rs",
        format!("fn main() {{ std::fs::write({mark:?}, \"\").unwrap() }}"),
    );
    project.discover("--tests -- --skip wipe").exits(0);
    assert!(!mark.exists());
    project.discover("--tests").exits(0);
    assert!(mark.exists());
}

#[test]
fn a_test_that_was_left_out_is_never_started() {
    let project = Project::library("");
    let mark = format!("std::fs::write({:?}, \"\").unwrap()", project.open("ran"));
    project.open_scratch().append(
        "Cargo.toml",
        "types.quick.tests = \"^quick_\"\n[[test]]\nname = \"reset\"\nharness = false",
    );
    project
        .write("tests/reset.rs", format!("fn main() {{ {mark} }}"))
        .write(
            "src/lib.rs",
            format!(
            "{SHOP} #[cfg(test)] static READY: std::sync::OnceLock<()> = std::sync::OnceLock::new();
             #[test] fn quick_a() {{ READY.get_or_init(|| ()); assert_eq!(total(3, 4), 12); }}
             #[test] fn quick_b() {{ READY.get().unwrap(); }}
             #[test] fn quick_c() {{ panic!() }}
             #[test] fn destroys() {{ {mark} }}"
        ),
        );
    assert_eq!(
        verdicts(&project.report("--type quick --allow-failing-tests"), "all"),
        "total=checked"
    );
    assert!(!project.open("ran").exists());
    project.discover("--type integration").exits(0);
    assert!(project.open("ran").exists());
}

#[test]
fn a_detached_child_with_no_environment_is_followed() {
    let project = Project::library("pub fn greeting() -> String { \"hel\".to_owned() + \"lo\" }");
    project.write("src/main.rs", "fn main() { print!(\"{}\", demo::greeting()) }").write(
        "tests/service.rs",
        r#"#[test] fn greets() {
            let mut service = std::process::Command::new("/usr/bin/setsid");
            service.args(["--wait", "/bin/sh", "-c", "\"$0\"; echo", env!("CARGO_BIN_EXE_demo")]).env_clear();
            assert_eq!(service.output().unwrap().stdout, b"hello\n");
        }"#,
    );
    assert_eq!(
        verdicts(&project.report("--tests"), "all"),
        "greeting=checked main=checked"
    );
}

/// Four tests that log when they begin and end.
fn logging_project() -> Project {
    let project = Project::library("");
    let mut source = format!(
        r#"#[cfg(test)] fn visit() {{
            let log = |mark| if let Ok(mut file) = std::fs::File::options().create(true).append(true).open({:?}) {{ std::io::Write::write_all(&mut file, mark).unwrap() }};
            log(b"("); std::thread::sleep(std::time::Duration::from_millis(30)); log(b")");
        }}"#,
        project.open("log")
    );
    source.extend((0..4).map(|n| {
        format!("pub fn f{n}(n: u8) -> u8 {{ n + 9 }} #[test] fn t{n}() {{ f{n}(1); visit() }}\n")
    }));
    project.open_scratch().write("src/lib.rs", source);
    project
}

fn assert_took_turns(project: &Project, run: Run) {
    assert_eq!(ratio(&run.exits(0).json(), "all"), "0/4");
    let log = fs::read_to_string(project.open("log")).unwrap();
    assert!(log.len() >= 16 && !log.contains("(("), "{log}");
}

#[test]
fn rust_test_threads_holds() {
    let project = logging_project();
    project.write(".cargo/config.toml", "env.RUST_TEST_THREADS = \"1\"");
    assert_took_turns(&project, project.discover("--lib -j8 --format json"));
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest_test_threads_holds() {
    let project = logging_project();
    assert_took_turns(
        &project,
        Run::of(
            project
                .tool("--lib -j8 --nextest --format json")
                .env("NEXTEST_TEST_THREADS", "1"),
        ),
    );
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextests_setup_and_wrapper_scripts_apply_even_when_cargo_is_quiet() {
    let project = Project::library(&format!(
        r#"{SHOP} #[test] fn t() {{
            std::fs::write("receipt", "").unwrap();
            let [price, count] = ["PRICE", "COUNT"].map(|name| std::env::var(name).unwrap().parse().unwrap());
            assert_eq!(total(price, count), 12);
        }}"#
    ));
    project.write(
        "src/bin/seed.rs",
        r#"fn main() { std::fs::write(std::env::var("NEXTEST_ENV").unwrap(), "PRICE=3\n").unwrap() }"#,
    );
    project.write(
        ".config/nextest.toml",
        "experimental = ['setup-scripts', 'wrapper-scripts']
         scripts.setup.seed.command = 'cargo run --bin seed'
         scripts.wrapper.count.command = 'env COUNT=4'
         profile.default.scripts = [{ filter = 'all()', setup = 'seed', run-wrapper = 'count' }]",
    );
    let run = Run::of(
        project
            .tool("--lib --nextest --function total --format json")
            .env("CARGO_TERM_QUIET", "true"),
    );
    assert_eq!(verdicts(&run.exits(0).json(), "all"), "total=checked");
    assert!(!project.root.join("receipt").exists());
}

#[test]
fn a_file_is_on_the_device_of_its_folder() {
    let project = Project::library(
        "use std::os::unix::fs::MetadataExt;
         pub fn is_elsewhere(path: &str) -> bool { std::fs::metadata(path).unwrap().dev() != std::fs::metadata(\"src\").unwrap().dev() }
         pub fn stays_on_device(flags: &str) -> bool { flags.contains('x') }
         #[test] fn t() { assert!(!(stays_on_device(\"\") && is_elsewhere(\"src/lib.rs\"))); }",
    );
    let report = project.report("--lib");
    assert_eq!(
        crate::support::function(&report, "stays_on_device")["verdicts"]["all"],
        "unchecked"
    );
}
