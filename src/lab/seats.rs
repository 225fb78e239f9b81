//! Keeps the number of running tests to the number of cores, without counting those that hang.
//!
//! A test that waits for ever uses no processor, and its time limit is seconds away. So a seat is
//! only held for as long as the test should need, and then passes to a spare worker.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::parallel::held;

pub struct Seats {
    count: usize,
    /// When each taken seat falls free by itself.
    deadlines: Mutex<Vec<Instant>>,
    freed: Condvar,
}

pub struct Seat<'a>(&'a Seats, Instant);

impl Seats {
    pub fn new(count: usize) -> Seats {
        Seats { count, deadlines: Mutex::default(), freed: Condvar::new() }
    }

    pub fn take(&self, at_most: Duration) -> Seat<'_> {
        let mut deadlines = held(self.deadlines.lock());
        loop {
            let now = Instant::now();
            deadlines.retain(|deadline| *deadline > now);
            match deadlines.iter().min().filter(|_| deadlines.len() >= self.count).copied() {
                Some(soonest) => deadlines = held(self.freed.wait_timeout(deadlines, soonest - now)).0,
                None => {
                    deadlines.push(now + at_most);
                    return Seat(self, now + at_most);
                }
            }
        }
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut deadlines = held(self.0.deadlines.lock());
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
    fn a_seat_falls_free_when_it_is_left_or_overstayed() {
        let seats = Seats::new(1);
        drop(seats.take(Duration::from_secs(3600)));
        assert!(held(seats.deadlines.lock()).is_empty());
        let overstayed = seats.take(Duration::from_millis(5));
        let next = seats.take(Duration::from_secs(3600));
        assert!(Instant::now() >= overstayed.1);
        assert_eq!(*held(seats.deadlines.lock()), [next.1]);
    }
}
