//! Keeps each group of tests within its limit on parallelism.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex};

use crate::exec::Permit;
use crate::parallel::unpoisoned;

#[derive(Default)]
pub struct Permits {
    in_use: Mutex<HashMap<String, usize>>,
    returned: Condvar,
}

pub struct Taken<'a>(&'a Permits, &'a [Permit]);

impl Permits {
    /// Waits until all can be had at once, so that two tests never wait for each other.
    pub fn take<'a>(&'a self, wanted: &'a [Permit]) -> Option<Taken<'a>> {
        wanted.first()?;
        let is_short = |in_use: &mut HashMap<String, usize>| {
            wanted.iter().any(|permit| {
                in_use.get(&permit.group).unwrap_or(&0) + permit.needed > permit.capacity
            })
        };
        let mut in_use = unpoisoned(
            self.returned
                .wait_while(unpoisoned(self.in_use.lock()), is_short),
        );
        wanted
            .iter()
            .for_each(|permit| *in_use.entry(permit.group.clone()).or_default() += permit.needed);
        Some(Taken(self, wanted))
    }
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        let mut in_use = unpoisoned(self.0.in_use.lock());
        self.1
            .iter()
            .for_each(|permit| *in_use.entry(permit.group.clone()).or_default() -= permit.needed);
        self.0.returned.notify_all();
    }
}
