//! Keeps the number of tests at work to the number of cores. One that falls asleep gives up its slot to a spare worker.

use std::sync::{Condvar, Mutex};

use crate::parallel::{locked, unpoisoned};

pub struct JobSlots {
    free: Mutex<usize>,
    freed: Condvar,
}

pub struct JobSlot<'a>(&'a JobSlots);

impl JobSlots {
    pub fn new(count: usize) -> JobSlots {
        JobSlots {
            free: Mutex::new(count),
            freed: Condvar::new(),
        }
    }

    pub fn has_a_free_one(&self) -> bool {
        *locked(&self.free) > 0
    }

    pub fn take(&self) -> JobSlot<'_> {
        *unpoisoned(self.freed.wait_while(locked(&self.free), |free| *free == 0)) -= 1;
        JobSlot(self)
    }
}

impl Drop for JobSlot<'_> {
    fn drop(&mut self) {
        *locked(&self.0.free) += 1;
        self.0.freed.notify_one();
    }
}
