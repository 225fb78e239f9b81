//! For `explain`: watches a program that a test starts. The test gets its output and its exit code.
//!
//! The program starts itself once more, and passes on what that inner one prints.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::protocol::*;
use super::watch::{INNER_VARIABLE, Orders, long_text, orders};

const MOST_KEPT: usize = 1 << 20;

/// The first thing in a program's `main`. It returns only where the program is to go on unwatched, or is the inner one.
pub fn program(slot: u32) {
    let Some(orders) = orders().filter(|orders| orders.task == WATCH && !orders.is_in_program)
    else {
        return;
    };
    let Ok(path) = std::env::current_exe() else {
        return;
    };
    let (mut command, mut words) = (Command::new(path), std::env::args_os());
    let _name = words.next();
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, _name.unwrap_or_default());
    let before = written(orders);
    let Ok(mut inner) = command
        .args(words)
        .env(INNER_VARIABLE, "1")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
    else {
        return;
    };
    let (out, err) = (inner.stdout.take(), inner.stderr.take());
    let errors = std::thread::spawn(|| pass_on(err, std::io::stderr()));
    let (out, err) = (
        pass_on(out, std::io::stdout()),
        errors.join().unwrap_or_default(),
    );
    let code = inner.wait().ok().and_then(|status| status.code());
    // Each byte of the output was written twice: by the inner program, and by us.
    let is_all = before
        .zip(written(orders))
        .is_some_and(|(then, now)| now - then == 2 * (out.len() + err.len()) as i64);
    let mut notes = String::new();
    long_text(format_args!("{:?}", String::from_utf8_lossy(&out)))
        .add_to(&mut notes, ">standard output");
    long_text(format_args!("{:?}", String::from_utf8_lossy(&err)))
        .add_to(&mut notes, ">standard error");
    long_text(format_args!("{}", code.unwrap_or(-1))).add_to(&mut notes, ">exit code");
    if !is_all {
        orders.write(slot, &format!("{OUTSIDE}0"), "");
    }
    orders.write(slot, &format!("{PROGRAM}{OUTERMOST}{COMPLETE}0"), &notes);
    std::process::exit(code.unwrap_or_else(|| std::process::abort()));
}

/// The code that follows may change a file, or talk to another program.
pub fn reaches_outside() {
    static IS_NOTED: AtomicBool = AtomicBool::new(false);
    if let Some(orders) =
        orders().filter(|orders| orders.is_in_program && !IS_NOTED.swap(true, Relaxed))
    {
        orders.write(0, &format!("{OUTSIDE}0"), "");
    }
}

/// Returns the start of what it has passed on.
fn pass_on(from: Option<impl Read>, mut to: impl Write) -> Vec<u8> {
    let (mut kept, mut piece, Some(mut from)) = (Vec::new(), [0; 8192], from) else {
        return Vec::new();
    };
    while let Ok(length @ 1..) = from.read(&mut piece) {
        kept.extend(piece[..length].iter().take(MOST_KEPT - kept.len()));
        if to
            .write_all(&piece[..length])
            .and_then(|()| to.flush())
            .is_err()
        {
            break;
        }
    }
    kept
}

/// The bytes that this process and its ended children have written, less our log. Only Linux tells.
fn written(orders: &Orders) -> Option<i64> {
    let counts = std::fs::read_to_string("/proc/self/io").ok()?;
    let bytes: i64 = counts
        .lines()
        .find_map(|line| line.strip_prefix("wchar: "))?
        .parse()
        .ok()?;
    Some(bytes - orders.log.metadata().ok()?.len() as i64)
}
