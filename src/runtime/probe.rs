//! The two calls of a guard: `enter` counts and decides, `replace` stands in for the body.

use std::cell::Cell;

use super::board::{board, find_board, give_up};
use super::builder::{Builder, Make, Maker};
use super::protocol::*;
use super::values::Values;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq)]
enum Building {
    No,
    Yes,
    /// Building the value called the very function that it replaces.
    Reentered,
}

thread_local! {
    static THIS_THREAD: Cell<Building> = const { Cell::new(Building::No) };

}

/// Without optimisation an atomic load is a call, so a site reads its flag as a plain byte.
#[repr(C)]
pub union Flag {
    pub plain: bool,
    atomic: std::mem::ManuallyDrop<AtomicBool>,
}

impl Flag {
    #[allow(unsafe_code)]
    pub(super) fn set(&self) {
        // SAFETY: an `AtomicBool` has the layout of a `bool`.
        unsafe { self.atomic.store(true, Relaxed) }
    }
}

/// Counts a hit on `slot`, and says whether it is switched on. `boards` is their folder. Sets the site's own flag once
/// there is nothing more to learn there, and is then not called again.
#[cold]
pub fn enter(slot: u32, is_quiet: &Flag, boards: &str) -> bool {
    let board = find_board(boards).unwrap_or_default();
    let active = board.get(ACTIVE).map_or(NO_SLOT, |slot| slot.load(Relaxed));
    if active == COUNT_ALL {
        if board
            .get(COUNTERS + slot as usize)
            .is_none_or(|counter| count(counter) >= MOST_COUNTED)
        {
            is_quiet.set();
        }
        return false;
    }
    let counts_work = board
        .get(COUNTS_WORK)
        .is_some_and(|word| word.load(Relaxed) == 1);
    if counts_work {
        count(&board[WORK]);
    }
    if slot != active {
        let bit = 1 << (slot % 32);
        let entered = board.get(COUNTERS + slot as usize / 32);
        if let Some(entered) = entered.filter(|bits| bits.load(Relaxed) & bit == 0) {
            entered.fetch_or(bit, Relaxed);
        }
        if !counts_work {
            is_quiet.set();
        }
        return false;
    }
    // A value is built from the real code.
    if THIS_THREAD.get() != Building::No {
        THIS_THREAD.set(Building::Reentered);
        return false;
    }
    if count(&board[HITS]) > board[MOST_HITS].load(Relaxed) {
        board[STATE].store(TOO_MANY_HITS, Relaxed);
        std::process::abort();
    }

    true
}

/// Threads can lose each other's counts, but never the first, and hot code pays for no locked add.
fn count(counter: &AtomicU32) -> u32 {
    let count = counter.load(Relaxed).saturating_add(1);
    counter.store(count, Relaxed);
    count
}

/// Whether the replaced function has run since the last call. A value that it had a hand in is
/// not a replacement.
pub fn take_reentry() -> bool {
    let reentered = THIS_THREAD.get() == Building::Reentered;
    if reentered {
        THIS_THREAD.set(Building::Yes);
    }
    reentered
}

/// The value that this trial asks for. If there is none, says so on the board and ends the process.
#[cold]
#[inline(never)]
pub fn replace<M: Make>(maker: M) -> M::Value {
    let mut builder = begin();
    let value = maker.make(&mut builder);
    finish(&builder, value.is_some());
    match value {
        Some(value) => value,
        None => give_up(),
    }
}

/// The replacement of a function that returns nothing.
pub fn empty_body() {
    replace(<() as Values>::value as Maker<()>);
}

pub fn begin() -> Builder {
    let Some(board) = board() else { give_up() };
    THIS_THREAD.set(Building::Yes);
    let is_first = move_on(&board[STATE], UNTOUCHED, BUILDING);
    let early_end = board[EARLY_END].load(Relaxed);
    if is_first && early_end != 0 && !std::thread::panicking() {
        end_at_panics(early_end == UNLESS_CAUGHT_ELSEWHERE);
    }
    if is_first && board[DENIAL].load(Relaxed) == ASKED && !std::thread::panicking() {
        note_denials(&board[DENIAL]);
    }
    Builder::new(
        board[CHOICE].load(Relaxed) == 1,
        is_first.then(|| &board[TEXT..COUNTERS]),
    )
}

/// Where the launcher cannot watch system calls, a thread's last error is the only sign that the sandbox made it fail. We
/// look at that when any thread panics, and when this one ends, since a test may also fail by returning the error.
fn note_denials(denial: &'static AtomicU32) {
    struct AtEnd(&'static AtomicU32);
    impl Drop for AtEnd {
        fn drop(&mut self) {
            if was_just_denied() {
                move_on(self.0, ASKED, MET_AT_END);
            }
        }
    }
    thread_local!(static AT_END: Cell<Option<AtEnd>> = const { Cell::new(None) });
    let _ = AT_END.try_with(|at_end| at_end.set(Some(AtEnd(denial))));
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if was_just_denied() {
            denial.store(MET, Relaxed);
        }
        usual(panic);
    }));
}

fn was_just_denied() -> bool {
    use std::io::ErrorKind;
    match std::io::Error::last_os_error().kind() {
        ErrorKind::PermissionDenied => true,
        // On Linux, such a test may have a network with nothing on it.
        ErrorKind::ConnectionRefused | ErrorKind::NetworkUnreachable => cfg!(target_os = "linux"),
        _ => false,
    }
}

/// A thread that panics again and again is a property test shrinking its failure.
fn end_at_panics(looks_at_the_stack: bool) {
    thread_local!(static PANICS: Cell<u64> = const { Cell::new(0) });
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let is_third = PANICS.replace(PANICS.get() + 1) == 2;
        if is_third && !(looks_at_the_stack && is_caught_elsewhere()) {
            // Past the harness's capture, which would be lost.
            let _ = std::io::Write::write_fmt(
                &mut std::io::stderr(),
                format_args!("\nthe property {panic}\n"),
            );
            std::process::exit(101);
        }
        usual(panic);
    }));
}

/// Whether this thread's nearest `catch_unwind` is not quickcheck's. Optimised code has no such frame, and so gives `false`.
fn is_caught_elsewhere() -> bool {
    let trace = std::backtrace::Backtrace::force_capture().to_string();
    let frames = trace
        .lines()
        .filter_map(|line| Some(line.split_once(": ")?.1));
    let mut outer = frames.skip_while(|name| !name.starts_with("std::panic::catch_unwind"));
    outer
        .nth(1)
        .is_some_and(|catcher| !catcher.starts_with("quickcheck::tester::safe"))
}

pub fn finish(builder: &Builder, built: bool) {
    let reentered = THIS_THREAD.replace(Building::No) == Building::Reentered;
    let Some(board) = board().filter(|_| built && !reentered && builder.gave_what_was_asked())
    else {
        give_up()
    };
    if let Some(length) = builder.described() {
        board[TEXT_LENGTH].store(length as u32, Relaxed);
        board[MAY_VARY].store(u32::from(builder.may_vary()), Relaxed);
    }
    if builder.is_made_up {
        board[IS_MADE_UP].store(1, Relaxed);
    }
    move_on(&board[STATE], BUILDING, REPLACED);
}

/// Looks first, since a hot function is replaced millions of times, and even an exchange that fails takes a lock.
fn move_on(state: &AtomicU32, from: u32, to: u32) -> bool {
    state.load(Relaxed) == from && state.compare_exchange(from, to, Relaxed, Relaxed).is_ok()
}
