//! Keeps the number of running tests to the number of cores, without counting those that hang.
//!
//! A test that waits for ever uses no processor, and its time limit is seconds away. So a slot is
//! only held for as long as the test should need, and then passes to a spare worker.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::parallel::unpoisoned;

pub struct JobSlots {
    count: usize,
    /// When each taken slot falls free by itself.
    deadlines: Mutex<Vec<Instant>>,
    freed: Condvar,
}

pub struct JobSlot<'a>(&'a JobSlots, Instant);

impl JobSlots {
    pub fn new(count: usize) -> JobSlots {
        JobSlots {
            count,
            deadlines: Mutex::default(),
            freed: Condvar::new(),
        }
    }

    pub fn take(&self, at_most: Duration) -> JobSlot<'_> {
        let mut deadlines = unpoisoned(self.deadlines.lock());
        loop {
            let now = Instant::now();
            deadlines.retain(|deadline| *deadline > now);
            match deadlines
                .iter()
                .min()
                .filter(|_| deadlines.len() >= self.count)
                .copied()
            {
                Some(soonest) => {
                    deadlines = unpoisoned(self.freed.wait_timeout(deadlines, soonest - now)).0
                }
                None => {
                    deadlines.push(now + at_most);
                    return JobSlot(self, now + at_most);
                }
            }
        }
    }
}

impl Drop for JobSlot<'_> {
    fn drop(&mut self) {
        let mut deadlines = unpoisoned(self.0.deadlines.lock());
        if let Some(at) = deadlines.iter().position(|deadline| *deadline == self.1) {
            deadlines.swap_remove(at);
            self.0.freed.notify_one();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_falls_free_when_it_is_left_or_overstayed() {
        let job_slots = JobSlots::new(1);
        drop(job_slots.take(Duration::from_secs(3600)));
        assert!(unpoisoned(job_slots.deadlines.lock()).is_empty());
        let overstayed = job_slots.take(Duration::from_millis(5));
        let next = job_slots.take(Duration::from_secs(3600));
        assert!(Instant::now() >= overstayed.1);
        assert_eq!(*unpoisoned(job_slots.deadlines.lock()), [next.1]);
    }
}
