//! Ctrl-C and its like: ends what is running at once, and lets each stage find out.

use std::collections::BTreeMap;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Instant;

use anyhow::Result;

use crate::failure::Failure;
use crate::parallel::unpoisoned;

type Stop = Box<dyn FnOnce() + Send>;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static IS_OUT_OF_TIME: AtomicBool = AtomicBool::new(false);
static WATCHES: Mutex<BTreeMap<u64, Stop>> = Mutex::new(BTreeMap::new());

pub fn listen() -> Result<()> {
    let handler = || {
        INTERRUPTED.store(true, Ordering::SeqCst);
        stop_all();
    };
    match ctrlc::set_handler(handler) {
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        other => Ok(other?),
    }
}

/// Acts as an interrupt once `deadline` has passed. Call it after [`listen`].
pub fn stop_at(deadline: Instant) {
    std::thread::spawn(move || {
        std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        IS_OUT_OF_TIME.fetch_or(check().is_ok(), Ordering::SeqCst);
        INTERRUPTED.store(true, Ordering::SeqCst);
        stop_all();
    });
}

/// Whether the deadline, and not the user, has stopped the run.
pub fn is_out_of_time() -> bool {
    IS_OUT_OF_TIME.load(Ordering::SeqCst)
}

fn stop_all() {
    std::mem::take(&mut *unpoisoned(WATCHES.lock()))
        .into_values()
        .for_each(|stop| stop());
}

pub fn check() -> Result<()> {
    if INTERRUPTED.load(Ordering::SeqCst) {
        Err(Failure::Interrupted.into())
    } else {
        Ok(())
    }
}

/// A terminal signals our children too, and one can die before our handler has run.
pub fn check_after(status: ExitStatus) -> Result<()> {
    if super::system::was_interrupted(status) {
        INTERRUPTED.store(true, Ordering::SeqCst);
    }
    check()
}

/// While it lives, an interrupt calls its function.
pub struct Watch(u64);

pub fn watch(stop: impl FnOnce() + Send + 'static) -> Watch {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let id = NEXT.fetch_add(1, Ordering::Relaxed);
    unpoisoned(WATCHES.lock()).insert(id, Box::new(stop));
    if check().is_err() {
        stop_all();
    }
    Watch(id)
}

impl Drop for Watch {
    fn drop(&mut self) {
        unpoisoned(WATCHES.lock()).remove(&self.0);
    }
}
