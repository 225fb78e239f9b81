//! A run does no harm, leaves nothing behind, and can be stopped.
#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};

use crate::support::{Project, Run, ratio, verdicts, wait_until};

/// A folder that is neither the project's nor a temporary one.
fn outside() -> tempfile::TempDir {
    let own = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let is_temporary = own.starts_with("/tmp")
        || own.starts_with("/var/tmp")
        || own.starts_with(std::env::temp_dir());
    tempfile::tempdir_in(if is_temporary {
        std::env::home_dir().unwrap()
    } else {
        own.to_owned()
    })
    .unwrap()
}

/// `outside()` often lies in the real home folder, where tests may write to a stand-in. So this run gets another home.
fn with_own_home(project: &Project, flags: &str) -> Run {
    let mut tool = project.tool(&format!("--format json {flags}"));
    Run::of(tool.env("HOME", project.scratch.path()))
}

#[test]
fn a_replacement_cannot_delete_a_file_outside_and_gets_no_verdict_for_trying() {
    let outside = outside();
    let canary = outside.path().join("canary");
    fs::write(&canary, "alive").unwrap();
    let project = Project::library(&format!(
        "pub fn protect(doomed: &mut Vec<&str>) {{ doomed.retain(|path| !path.ends_with(\"canary\")) }}
         #[test] fn cleans() {{ let mut doomed = vec![{canary:?}]; protect(&mut doomed); doomed.iter().for_each(|path| std::fs::remove_file(path).unwrap()); }}"
    ));
    let verdict = |flags| verdicts(&with_own_home(&project, flags).exits(0).json(), "all");
    assert_eq!(verdict(""), "protect=sandbox");
    assert!(canary.exists());
    assert_eq!(verdict("--no-sandbox"), "protect=unchecked");
    assert!(!canary.exists());
}

#[test]
fn a_test_that_writes_elsewhere_is_offered_a_way() {
    let outside = outside();
    let project = Project::library(&format!(
        "pub fn f(n: u8) -> u8 {{ n + 1 }} #[test] fn logs() {{ std::fs::write({:?}, \"\").unwrap(); assert_eq!(f(1), 2); }}",
        outside.path().join("log")
    ));
    let run = with_own_home(&project, "")
        .exits(0)
        .says("/log, so it gives no evidence")
        .says(&format!(
            "`writable = [{:?}]`",
            outside.path().canonicalize().unwrap()
        ))
        .says("running it once outside, unchanged");
    assert_eq!(verdicts(&run.json(), "all"), "f=sandbox");
    with_own_home(&project, "--deny-new")
        .exits(2)
        .says("f is not shown to be checked");
    project.append(
        "Cargo.toml",
        &format!(
            "[package.metadata.discover]\nwritable = [{:?}]",
            outside.path()
        ),
    );
    let run = with_own_home(&project, "").exits(0);
    assert_eq!(verdicts(&run.json(), "all"), "f=checked");
}

#[test]
fn a_test_that_writes_to_the_home_folder_gives_evidence_and_leaves_nothing_there() {
    let home = outside();
    let project = Project::library(
        r#"pub fn f(n: u8) -> u8 { n + 1 }
           #[test] fn logs() { std::fs::write(std::env::var("HOME").unwrap() + "/log", "").unwrap(); assert_eq!(f(1), 2); }"#,
    );
    let run = Run::of(project.tool("--format json").env("HOME", home.path())).exits(0);
    assert_eq!(verdicts(&run.json(), "all"), "f=checked");
    assert!(!home.path().join("log").exists());
}

/// Its tests start a daemon. With `zz_slow` replaced, one waits for as long as `../hold` exists.
fn daemon_project() -> Project {
    let project = Project::library("");
    project.open_scratch().write(
        "src/lib.rs",
        format!(
            r#"pub fn checked(n: u8) -> u8 {{ n + 2 }}
               pub fn unchecked(n: u8) -> u8 {{ n + 3 }}
               pub fn zz_slow(done: &mut bool) {{ *done = !*done }}
               #[cfg(test)] fn daemon() {{ std::process::Command::new("sh").args(["-c", "setsid sleep 600 &"]).status().unwrap(); }}
               #[test] fn quick() {{ daemon(); std::thread::sleep(std::time::Duration::from_millis(100)); unchecked(1); assert_eq!(checked(1), 3); }}
               #[test] fn slow() {{
                   daemon();
                   let mut done = false;
                   zz_slow(&mut done);
                   // Outlasts the first, hasty run, after which the other functions go first.
                   std::thread::sleep(std::time::Duration::from_millis(if done {{ 0 }} else {{ 1_500 }}));
                   while !done && std::path::Path::new({hold:?}).exists() {{
                       std::fs::write({waiting:?}, "").unwrap();
                       std::thread::sleep(std::time::Duration::from_millis(20));
                   }}
               }}"#,
            hold = project.open("hold"),
            waiting = project.open("waiting"),
        ),
    );
    project
}

/// The processes whose working folder is in the project.
fn processes_in(project: &Project) -> usize {
    let folders = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.path().join("cwd").read_link().ok());
    folders
        .filter(|folder| folder.starts_with(&project.root))
        .count()
}

fn start_and_hold(project: &Project, line: &str) -> Child {
    let child = start_until_a_test_waits(project, line);
    assert!(processes_in(project) > 2);
    child
}

fn start_until_a_test_waits(project: &Project, line: &str) -> Child {
    let _ = fs::remove_file(project.root.join("../open/waiting"));
    let child = project
        .write("../open/hold", "")
        .tool(line)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| project.root.join("../open/waiting").exists());
    child
}

fn interrupt_and_release(project: &Project, child: Child) -> Run {
    let run = project.interrupt(child);
    fs::remove_file(project.root.join("../open/hold")).unwrap();
    run
}

#[test]
fn no_process_is_left_after_a_normal_end_a_timeout_or_our_own_death() {
    let project = daemon_project();
    project.discover("").exits(0);
    assert_eq!(processes_in(&project), 0);
    // On a slow machine the unchanged tests can meet the limit too, so it grows until they do not.
    project.write("../open/hold", "");
    let mut runs = [2, 8, 32, 128]
        .into_iter()
        .map(|limit| project.discover(&format!("--timeout {limit} --fresh")));
    assert!(runs.any(|run| {
        run.out
            .contains("noticed only by a crash or a limit: zz_slow")
    }));
    assert_eq!(processes_in(&project), 0);
    let mut child = start_and_hold(&project, "--timeout 600");
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until(|| processes_in(&project) == 0);
}

fn children(parent: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{parent}/task"))
        .unwrap()
        .flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .map(|id| id.parse().unwrap())
        .collect()
}

#[test]
fn no_process_is_left_when_a_launcher_is_killed() {
    let project = daemon_project();
    let tool = start_and_hold(&project, "-j1 --timeout 600 --function zz_slow");
    let launcher = children(tool.id())
        .into_iter()
        .find(|launcher| !children(*launcher).is_empty())
        .unwrap();
    Run::of(
        project
            .command("sh")
            .args(["-c", &format!("kill -KILL {launcher}")]),
    )
    .exits(0);
    Run::from(tool.wait_with_output().unwrap())
        .exits(1)
        .says("was killed");
    assert_eq!(processes_in(&project), 0);
}

#[test]
fn an_interrupted_verify_does_not_offer_to_resume() {
    let project = daemon_project();
    project.discover("--lib").exits(0);
    let verify = start_until_a_test_waits(&project, "verify zz_slow");
    let run = interrupt_and_release(&project, verify)
        .exits(130)
        .says("interrupted");
    assert!(!run.err.contains("--resume"), "{}", run.err);
}

#[test]
fn an_interrupted_run_reports_what_it_knows_and_can_be_resumed() {
    const LINE: &str = "-j1 --timeout 600 --format json";
    let project = daemon_project();
    let partial = interrupt_and_release(&project, start_and_hold(&project, LINE))
        .exits(130)
        .says("--resume")
        .json();
    assert_eq!(processes_in(&project), 0);
    assert_eq!(
        (&partial["partial"], verdicts(&partial, "all")),
        (
            &true.into(),
            "checked=checked unchecked=unchecked".to_owned()
        )
    );

    let resumed = project
        .discover(&format!("{LINE} --resume"))
        .exits(0)
        .says("Reusing 4 test results")
        .json();
    assert_eq!(
        resumed["functions"],
        project.discover(LINE).json()["functions"]
    );
    assert_eq!(resumed["partial"], false);

    interrupt_and_release(
        &project,
        start_and_hold(&project, &format!("{LINE} --fresh")),
    )
    .exits(130);
    project.edit("src/lib.rs", "assert_eq!(checked(1), 3)", "checked(1)");
    let afresh = project
        .discover(&format!("{LINE} --resume"))
        .exits(0)
        .json();
    assert_eq!(ratio(&afresh, "all"), "0/3");
}

#[test]
fn a_second_run_waits_for_the_first() {
    let project = daemon_project();
    let first = start_and_hold(&project, "--timeout 600");
    let log = project.root.join("../second.log");
    let mut second = project
        .tool("")
        .stdout(Stdio::null())
        .stderr(fs::File::create(&log).unwrap())
        .spawn()
        .unwrap();
    wait_until(|| {
        fs::read_to_string(&log)
            .unwrap()
            .contains("waiting for another run")
    });
    fs::remove_file(project.root.join("../open/hold")).unwrap();
    Run::from(first.wait_with_output().unwrap()).exits(0);
    assert!(second.wait().unwrap().success());
}

#[test]
fn a_damaged_folder_means_a_fresh_start_and_a_failed_run_keeps_the_last_report() {
    let project = Project::sample("coverage-sample");
    project.discover("").exits(0);
    let folder = project.root.join("target/discover");
    for path in crate::support::files(&folder).keys() {
        fs::write(folder.join(path), "garbage").unwrap();
    }
    for name in ["build", "boards", "tmp", "runtime"] {
        fs::remove_dir_all(folder.join(name)).unwrap();
        fs::write(folder.join(name), "garbage").unwrap();
    }
    assert_eq!(ratio(&project.report(""), "all"), "7/9");

    let report = project.read("target/discover/report.json");
    project
        .append("src/lib.rs", "nonsense")
        .discover("")
        .exits(3);
    assert_eq!(project.read("target/discover/report.json"), report);
}

#[test]
#[ignore = "only for a system whose sandbox does not hold, such as Wine"]
fn without_a_sandbox_no_replaced_code_runs() {
    if std::env::var_os("DISCOVER_UNDER_TEST").is_some() {
        let project = Project::library("pub fn f(n: u8) -> u8 { n + 1 } #[test] fn t() { f(1); }");
        let run = project
            .discover("--lib")
            .exits(1)
            .says("there is no sandbox here")
            .says("--no-sandbox");
        assert!(!run.err.contains("Trying"), "{}", run.err);
    }
}
