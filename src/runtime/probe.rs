//! The two calls of a guard: `enter` counts and decides, `replace` stands in for the body.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::board::{board, find_board};
use super::builder::{Builder, Maker};
use super::pick::Make;
use super::protocol::*;
use super::values::Values;

#[derive(Clone, Copy, PartialEq)]
enum Building {
    No,
    Yes,
    /// Building the value called the very function that it replaces.
    Reentered,
}

thread_local!(static THIS_THREAD: Cell<Building> = const { Cell::new(Building::No) });

/// Counts a hit on `slot`, and says whether it is the one switched on. `boards` is their folder.
pub fn enter(slot: u32, boards: &str) -> bool {
    let Some(board) = find_board(boards) else { return false };
    let active = board[ACTIVE].load(Relaxed);
    if active == COUNT_ALL {
        if let Some(counter) = board.get(COUNTERS + slot as usize) {
            count(counter);
        }
        return false;
    }
    if active != slot {
        return false;
    }
    if THIS_THREAD.get() != Building::No {
        THIS_THREAD.set(Building::Reentered);
        return false;
    }
    count(&board[HITS]);
    if board[HITS].load(Relaxed) > board[MOST_HITS].load(Relaxed) {
        std::process::abort();
    }
    true
}

/// Threads can lose each other's counts, but never the first, and hot code pays for no locked add.
fn count(counter: &AtomicU32) {
    counter.store(counter.load(Relaxed).saturating_add(1), Relaxed);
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
#[inline]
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
    let is_first = board[STATE].compare_exchange(UNTOUCHED, BUILDING, Relaxed, Relaxed).is_ok();
    Builder::new(board[CHOICE].load(Relaxed) == 1, is_first.then(|| &board[TEXT..COUNTERS]))
}

pub fn finish(builder: &Builder, built: bool) {
    let reentered = THIS_THREAD.replace(Building::No) == Building::Reentered;
    let Some(board) = board().filter(|_| built && !reentered && builder.gave_what_was_asked()) else { give_up() };
    if let Some(length) = builder.described() {
        board[TEXT_LENGTH].store(length as u32, Relaxed);
        board[MAY_VARY].store(u32::from(builder.may_vary()), Relaxed);
    }
    let _ = board[STATE].compare_exchange(BUILDING, REPLACED, Relaxed, Relaxed);
}

fn give_up() -> ! {
    if let Some(board) = board() {
        board[STATE].store(NO_VALUE, Relaxed);
    }
    std::process::exit(1)
}
