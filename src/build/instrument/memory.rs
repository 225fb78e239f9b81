//! What one run's plan passes on to the next: the slots, and the result of the repair loop.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::exec::Slot;
use crate::source::CrateName;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    slots: HashMap<String, Slot>,
    /// With a hash of the sources and flags that they were made for.
    pub repairs: Option<(u64, Repairs)>,
}

/// How far a plan has stepped down.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Repairs {
    /// By site, for those that are past their first form.
    pub(super) forms: BTreeMap<String, usize>,
    pub(super) without_std: BTreeSet<CrateName>,
}

impl Memory {
    /// Forgets the slots once most are out of use.
    pub fn fitted(mut self, sites: usize) -> Memory {
        if self.slots.len() > 4 * sites + 10_000
            || self
                .slots
                .values()
                .any(|slot| slot.0 as usize >= self.slots.len())
        {
            self.slots.clear();
        }
        self
    }

    pub fn slot(&mut self, key: &str) -> Slot {
        let next = Slot(self.slots.len() as u32);
        *self.slots.entry(key.to_owned()).or_insert(next)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }
}
