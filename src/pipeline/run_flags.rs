//! The flags that a later command needs to build and run the same tests as a request.

use super::request::Request;
use crate::exec::executor::RunChoice;
use crate::source::workspace::{CargoFlags, Location};

const MIB: f64 = 1024.0 * 1024.0;

pub fn run_flags(request: &Request) -> Vec<String> {
    // These are stored and shared, so they leave out paths of this machine, and `--config`, which may hold a token.
    let cargo = CargoFlags {
        location: Location {
            manifest_path: None,
            config: Vec::new(),
            ..request.flags.location.clone()
        },
        ..request.flags.clone()
    };
    let tests = &request.tests;
    let mut flags = cargo.arguments();
    flags.extend(tests.types.iter().map(|it| format!("--type={it}")));
    flags.extend(
        tests
            .filtersets
            .iter()
            .map(|it| format!("--filterset={it}")),
    );
    flags.extend(
        tests
            .nextest_profile
            .iter()
            .map(|it| format!("--nextest-profile={it}")),
    );
    for (flag, is_on) in [
        ("--nextest", tests.uses_nextest),
        ("--include-trivial", request.functions.includes_trivial),
        (
            "--allow-failing-tests",
            request.options.allows_failing_tests,
        ),
    ] {
        if is_on {
            flags.push(flag.to_owned());
        }
    }
    flags.extend(limits(&request.running));
    if !tests.arguments.raw.is_empty() {
        flags.push("--".to_owned());
        flags.extend_from_slice(&tests.arguments.raw);
    }
    flags
}

fn limits(running: &RunChoice) -> Vec<String> {
    let mut flags = Vec::new();
    if let Some(timeout) = running.timeout {
        flags.push(format!("--timeout={}", timeout.as_secs_f64()));
    }
    if let Some(bytes) = running.memory_limit {
        flags.push(format!("--memory-limit={}M", bytes as f64 / MIB));
    }
    match &running.services {
        Some(services) if services.all => flags.push("--allow-services".to_owned()),
        Some(services) => flags.push(format!("--allow-services={}", services.names.join(","))),
        None => {}
    }
    if !running.wants_sandbox {
        flags.push("--no-sandbox".to_owned());
    }
    flags
}
