//! Servers that a test has not started, and the sandbox where tests cannot be watched.
#![cfg(target_os = "linux")]

use crate::support::{Project, Run, samples, verdicts, wait_until};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Stdio;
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

#[track_caller]
fn assert_only_real_code_reached(lines: &Mutex<Vec<String>>) {
    let lines = lines.lock().unwrap();
    assert!(
        lines.iter().all(|line| line == "delete test-1"),
        "{lines:?}"
    );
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
    assert_only_real_code_reached(&lines);
    project
        .discover("--lib --fail-under 100")
        .exits(2)
        .says("give no evidence");
    project
        .discover("check --lib --format gitlab")
        .exits(2)
        .prints("`prefix` is not shown to be checked: a test that runs it gives no evidence");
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

#[test]
fn a_server_that_only_replaced_code_turns_to_is_refused_until_it_is_allowed() {
    let (project, lines, address) = with_server();
    project.write(
        "src/lib.rs",
        format!(
            r#"pub fn is_cached(n: u8) -> bool {{ n < 5 }}
               #[test] fn t() {{
                   use std::io::{{Read, Write}};
                   if !is_cached(1) {{
                       let mut server = std::net::TcpStream::connect("{address}").unwrap();
                       server.write_all(b"delete\n").and_then(|()| server.read_exact(&mut [0])).unwrap();
                   }}
               }}"#
        ),
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "is_cached=outside-service"
    );
    assert!(lines.lock().unwrap().is_empty());
    let allowed = project.report(&format!("--lib --allow-services={address}"));
    assert_eq!(verdicts(&allowed, "all"), "is_cached=unchecked");
    assert!(!lines.lock().unwrap().is_empty());
}

#[test]
fn no_replacement_reaches_an_outside_server_by_udp() {
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let project = Project::library(&format!(
        r#"pub fn sent(id: u8) -> String {{ format!("test-{{id}}") }}
           pub fn connected(id: u8) -> String {{ format!("test-{{id}}") }}
           pub fn own(id: u8) -> String {{ format!("own-{{id}}") }}
           #[cfg(test)] fn socket() -> std::net::UdpSocket {{ std::net::UdpSocket::bind("127.0.0.1:0").unwrap() }}
           #[test] fn sends() {{ socket().send_to(format!("delete {{}}", sent(1)).as_bytes(), "{address}").unwrap(); }}
           #[test] fn connects() {{
               let socket = socket();
               socket.connect("{address}").unwrap();
               socket.send(format!("delete {{}}", connected(1)).as_bytes()).unwrap();
           }}
           #[test] fn own_server() {{
               let server = socket();
               assert_eq!(socket().send_to(own(1).as_bytes(), server.local_addr().unwrap()).unwrap(), 5);
           }}"#
    ));
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "sent=outside-service connected=outside-service own=checked"
    );
    server.set_nonblocking(true).unwrap();
    let mut packet = [0; 64];
    while let Ok(size) = server.recv(&mut packet) {
        assert_eq!(&packet[..size], b"delete test-1");
    }
}

#[test]
fn a_program_that_is_started_with_an_empty_environment_is_guarded_too() {
    let (project, lines, address) = with_server();
    project.write("src/lib.rs", "").write(
        "src/main.rs",
        format!(
            r#"use std::io::{{Read, Write}};
               fn prefix(id: u8) -> String {{ format!("test-{{id}}") }}
               fn main() {{
                   let mut server = std::net::TcpStream::connect("{address}").unwrap();
                   server.write_all(format!("delete {{}}\n", prefix(1)).as_bytes()).unwrap();
                   server.read_exact(&mut [0]).unwrap();
               }}"#
        ),
    );
    project.write(
        "tests/runs.rs",
        r#"#[test] fn t() { assert!(std::process::Command::new(env!("CARGO_BIN_EXE_demo")).env_clear().status().unwrap().success()); }"#,
    );
    assert_eq!(
        verdicts(&project.report("--tests"), "all"),
        "prefix=outside-service main=outside-service"
    );
    assert_only_real_code_reached(&lines);
}

#[test]
fn verify_lets_no_replacement_reach_an_outside_server() {
    let (project, lines, _) = with_server();
    project.edit(
        "src/lib.rs",
        "assert_eq!(sum(1), 3);",
        "assert_eq!(prefix(1), \"test-1\");",
    );
    project.discover("--lib").exits(0);
    let run = project.discover("verify prefix");
    assert!(
        run.out.contains("agrees") || run.err.contains("on Windows we cannot keep"),
        "{}",
        run.err
    );
    assert_only_real_code_reached(&lines);
}

/// What two runs on the project say. A process can have only one watcher, so they are made inside another run.
fn twice_inside_a_run(inner: &Project) -> [String; 2] {
    let outer = Project::library(&format!(
        r#"pub fn f(n: u8) -> u8 {{ n }}
           #[test] fn runs() {{
               for log in ["first", "second"] {{
                   let mut tool = std::process::Command::new({:?});
                   let said = tool.args(["discover", "--lib"]).current_dir({:?}).output().unwrap().stderr;
                   std::fs::write({1:?}.to_owned() + "/../" + log, said).unwrap();
               }}
           }}"#,
        env!("CARGO_BIN_EXE_cargo-discover"),
        inner.root
    ));
    outer.discover("--lib --no-sandbox --include-trivial");
    ["../first", "../second"].map(|log| inner.read(log))
}

fn twice_without_footprints(project: &Project) -> [String; 2] {
    let said = twice_inside_a_run(project);
    assert!(
        said[0].contains("we cannot see what tests touch"),
        "{}",
        said[0]
    );
    said
}

#[test]
fn with_neither_sandbox_nor_footprints_the_run_says_that_servers_are_unguarded() {
    let project = Project::library("pub fn f(n: u8) -> u8 { n + 2 } #[test] fn t() { f(1); }");
    project.append(
        "Cargo.toml",
        "\n[package.metadata.discover]\nsandbox = false\n",
    );
    let warning = "we cannot keep replaced code from your servers";
    let [first, _] = twice_inside_a_run(&project);
    assert!(first.contains(warning), "{first}");
    let watched = project.discover("--lib").exits(0);
    assert!(!watched.err.contains(warning), "{}", watched.err);
}

#[test]
fn without_footprints_files_are_still_safe_and_no_pass_is_reused() {
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let project = Project::library(&format!(
        r#"pub fn name(n: u8) -> String {{ format!("log{{n}}") }}
           #[test] fn t() {{ let _ = std::fs::write(format!("{}/precious{{}}", name(1).len()), "harmed"); }}"#,
        outside.path().display()
    ));
    let [_, second] = twice_without_footprints(&project);
    assert!(
        second.contains("every test, since we cannot see"),
        "{second}"
    );
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);
}

#[test]
fn without_footprints_a_refused_write_is_not_taken_for_a_check() {
    let outside = tempfile::tempdir_in("/dev/shm").unwrap();
    let folder = outside.path().display();
    let project = Project::library(&format!(
        r#"pub fn is_saved(n: u8) -> bool {{ n < 5 }}
           pub fn is_sent(n: u8) -> bool {{ n < 6 }}
           pub fn sum(n: u8) -> u8 {{ n + 2 }}
           #[cfg(test)] fn write() -> std::io::Result<()> {{ std::fs::File::open("{folder}")?.set_modified(std::time::UNIX_EPOCH) }}
           #[test] fn panics() {{ if !is_saved(1) {{ write().unwrap() }} }}
           #[test] fn returns() -> std::io::Result<()> {{ if !is_sent(1) {{ write()? }} Ok(()) }}
           #[test] fn fails() -> Result<(), u8> {{ if sum(1) == 3 {{ Ok(()) }} else {{ Err(1) }} }}"#
    ));
    twice_without_footprints(&project);
    let report = project.discover("report --format json").json();
    assert_eq!(
        verdicts(&report, "all"),
        "is_saved=sandbox is_sent=sandbox sum=checked"
    );
}

#[test]
fn without_footprints_no_kind_of_server_is_reached() {
    let outside = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = outside.path().join("socket");
    let unix = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::library(&format!(
        r#"pub fn key(n: u8) -> String {{ format!("key{{n}}") }}
           #[test] fn t() {{
               let _ = std::os::unix::net::UnixDatagram::unbound().and_then(|it| it.send_to(key(1).as_bytes(), {path:?}));
               let _ = std::net::UdpSocket::bind("127.0.0.1:0").and_then(|it| it.send_to(key(1).as_bytes(), "{}"));
               let _ = std::net::TcpStream::connect("{}");
               key(1);
           }}"#,
        udp.local_addr().unwrap(),
        tcp.local_addr().unwrap()
    ));
    let [first, _] = twice_without_footprints(&project);
    assert!(first.contains("Trying 1 function"), "{first}");
    unix.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    tcp.set_nonblocking(true).unwrap();
    assert!(
        unix.recv(&mut [0; 8]).is_err() && udp.recv(&mut [0; 8]).is_err() && tcp.accept().is_err()
    );
}

/// Interrupts a trial that has left the file `damage`.
fn interrupted_with(reset: &str) -> (Project, Run) {
    let (project, _, address) = with_server();
    project.open_scratch().append(
        "Cargo.toml",
        &format!("allow-services = [\"{address}\"]\nreset = \"{reset}\"\n"),
    );
    project.write(
        "src/lib.rs",
        format!(
            r#"pub fn save(saved: &mut bool) {{ *saved = !*saved }}
               #[test] fn t() {{
                   std::io::Write::write_all(&mut std::net::TcpStream::connect("{address}").unwrap(), b"\n").unwrap();
                   let mut saved = false;
                   save(&mut saved);
                   if !saved {{
                       for file in [{:?}, {:?}] {{ std::fs::write(file, "").unwrap() }}
                       std::thread::sleep(std::time::Duration::from_secs(600));
                   }}
               }}"#,
            project.open("damage"),
            project.open("began")
        ),
    );
    let child = project
        .tool("--lib --timeout 600")
        .stderr(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| project.open("began").exists() && project.open("damage").exists());
    let run = project.interrupt(child);
    (project, run)
}

#[test]
fn reset_runs_after_an_interrupt_in_a_trial() {
    let (project, run) = interrupted_with("sleep 0.2; rm -f ../open/damage");
    run.exits(130);
    assert!(!project.open("damage").exists());
}

#[test]
fn a_reset_that_fails_after_an_interrupt_is_an_error() {
    let (_project, run) = interrupted_with("test ! -e ../open/damage");
    run.exits(1).says("the `reset` line");
}

#[test]
fn a_reset_that_fails_after_the_last_trial_is_an_error() {
    let (project, _, address) = with_server();
    let counting = "echo >> ../resets";
    let settings = format!("allow-services = [\"{address}\"]\nreset = \"{counting}\"\n");
    project.open_scratch().append("Cargo.toml", &settings);
    project.discover("--lib -j1 --function prefix").exits(0);
    let last = project.read("../resets").lines().count();
    let failing = format!("echo >> ../again; test $(wc -l < ../again) -lt {last}");
    project.edit("Cargo.toml", counting, &failing);
    project
        .discover("--lib -j1 --function prefix --fresh")
        .exits(1)
        .says("the `reset` line");

    project.edit("Cargo.toml", &failing, counting);
    project.write("../resets", "").discover("verify").exits(0);
    let last = project.read("../resets").lines().count();
    let failing = format!("echo >> ../again; test $(wc -l < ../again) -lt {last}");
    project
        .write("../again", "")
        .edit("Cargo.toml", counting, &failing);
    project.discover("verify").exits(1).says("the `reset` line");
}

#[test]
fn a_test_that_found_no_server_runs_again_once_there_is_one() {
    // No other test binds this address, so its port stays free.
    let address = TcpListener::bind("127.0.83.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let project = Project::library(&format!(
        r#"pub fn sum(n: u8) -> u8 {{ n + 2 }}
           #[test] fn t() {{ if std::net::TcpStream::connect("{address}").is_ok() {{ assert_eq!(sum(1), 3) }} }}"#
    ));
    let line = "--lib --allow-services";
    assert_eq!(verdicts(&project.report(line), "all"), "sum=not-covered");
    let _server = TcpListener::bind(address).unwrap();
    assert_eq!(verdicts(&project.report(line), "all"), "sum=checked");
}

#[test]
fn a_test_that_found_no_unix_socket_runs_again_once_there_is_one() {
    let project = Project::library("");
    let socket = project.root.with_file_name("socket");
    project.write(
        "src/lib.rs",
        format!(
            r#"pub fn sum(n: u8) -> u8 {{ n + 2 }}
               #[test] fn t() {{ if std::os::unix::net::UnixStream::connect({socket:?}).is_ok() {{ assert_eq!(sum(1), 3) }} }}"#
        ),
    );
    let line = "--lib --allow-services";
    assert_eq!(verdicts(&project.report(line), "all"), "sum=not-covered");
    let _server = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    assert_eq!(verdicts(&project.report(line), "all"), "sum=checked");
}

#[test]
fn a_test_that_only_a_replacement_leads_to_a_server_finds_it_reset() {
    let (project, _, address) = with_server();
    let settings = format!("allow-services = [\"{address}\"]\nreset = \"rm -f ../open/used\"\n");
    project.open_scratch().append("Cargo.toml", &settings);
    let (used, stale) = (project.open("used"), project.open("stale"));
    project.write(
        "src/lib.rs",
        format!(
            r#"pub fn is_cached(n: u8) -> bool {{ n < 5 }}
               pub fn is_fresh(n: u8) -> bool {{ n < 7 }}
               #[test] fn t() {{
                   if is_cached(1) && is_fresh(1) {{ return }}
                   std::io::Write::write_all(&mut std::net::TcpStream::connect("{address}").unwrap(), b"\n").unwrap();
                   if std::fs::File::create_new({used:?}).is_err() {{ std::fs::write({stale:?}, "").unwrap() }}
               }}"#
        ),
    );
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "is_cached=unchecked is_fresh=unchecked"
    );
    assert!(!stale.exists());
}

#[test]
#[ignore = "needs the Windows program, under Wine"]
fn no_replacement_reaches_a_server_by_the_rarer_calls_of_winsock() {
    let (project, lines, address) = with_server();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (_, tcp_port) = address.split_once(':').unwrap();
    let source = std::fs::read_to_string(samples().join("winsock/src/lib.rs"))
        .unwrap()
        .replace("TCP_PORT", tcp_port)
        .replace("UDP_PORT", &udp.local_addr().unwrap().port().to_string());
    project.write("src/lib.rs", source);
    assert_eq!(
        verdicts(&project.report("--lib"), "all"),
        "by_name=outside-service extended=outside-service in_message=outside-service"
    );
    assert_only_real_code_reached(&lines);
}
