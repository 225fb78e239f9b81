//! Servers that a test has not started, and the sandbox where tests cannot be watched.
#![cfg(target_os = "linux")]

use crate::support::{Project, verdicts};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// A project whose test sends a key to a server of ours, with the lines that the server has got and its address.
fn with_server() -> (Project, Arc<Mutex<Vec<String>>>, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let lines = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&lines);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            log.lock()
                .unwrap()
                .extend(BufReader::new(&client).lines().next().and_then(Result::ok));
            let _ = client.write_all(b".");
        }
    });
    let project = Project::library(&format!(
        r#"pub fn prefix(id: u8) -> String {{ format!("test-{{id}}") }}
           pub fn sum(a: u8) -> u8 {{ a + 2 }}
           #[test] fn deletes() {{
               use std::io::{{Read, Write}};
               let mut server = std::net::TcpStream::connect("{address}").unwrap();
               server.write_all(format!("delete {{}}\n", prefix(1)).as_bytes()).unwrap();
               server.read_exact(&mut [0]).unwrap();
           }}
           #[test] fn own_server() {{
               let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
               std::net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
               assert_eq!(sum(1), 3);
           }}"#
    ));
    (project, lines, address)
}

#[test]
fn by_default_no_replacement_reaches_an_outside_server_and_no_gate_passes_it() {
    let (project, lines, address) = with_server();
    let run = project
        .discover("--lib --deny-new --format json")
        .exits(2)
        .says(&format!("allow-services = [\"{address}\"]"));
    assert_eq!(
        verdicts(&run.json(), "all"),
        "prefix=outside-service sum=checked"
    );
    assert!(
        lines
            .lock()
            .unwrap()
            .iter()
            .all(|line| line == "delete test-1")
    );
    project
        .discover("--lib --fail-under 100")
        .exits(2)
        .says("give no evidence");
    project.discover("accept").exits(0);
    project.discover("check").exits(0);
}

#[test]
fn once_allowed_the_server_is_reached_and_reset_runs_after_each_trial() {
    let (project, lines, address) = with_server();
    project.append("Cargo.toml", &format!("\n[package.metadata.discover]\nallow-services = [\"{address}\"]\nreset = \"echo >> ../resets\"\n"));
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "prefix=unchecked sum=checked"
    );
    assert!(lines.lock().unwrap().contains(&"delete ".to_owned()));
    assert!(project.read("../resets").lines().count() >= 3);
}

/// A process can have only one watcher, so a run inside a run has no footprints.
#[test]
fn without_footprints_files_are_still_safe_and_no_pass_is_reused() {
    let inner = Project::library(
        r#"pub fn name(n: u8) -> String { format!("log{n}") }
           #[test] fn t() { let _ = std::fs::write(format!("{}/precious{}", std::env::var("OUTSIDE").unwrap(), name(1).len()), "harmed"); }"#,
    );
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let outer = Project::library(&format!(
        r#"pub fn f(n: u8) -> u8 {{ n }}
           #[test] fn runs() {{
               for log in ["first", "second"] {{
                   let mut tool = std::process::Command::new({:?});
                   let said = tool.args(["discover", "--lib"]).env("OUTSIDE", {:?}).current_dir({:?}).output().unwrap().stderr;
                   std::fs::write({2:?}.to_owned() + "/../" + log, said).unwrap();
               }}
           }}"#,
        env!("CARGO_BIN_EXE_cargo-discover"),
        outside.path(),
        inner.root
    ));
    outer.discover("--lib --no-sandbox --include-trivial");
    inner
        .read("../first")
        .find("we cannot see what tests touch")
        .unwrap();
    assert!(
        inner
            .read("../second")
            .contains("every test, since we cannot see"),
        "{}",
        inner.read("../second")
    );
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
}
