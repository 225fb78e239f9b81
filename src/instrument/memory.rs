//! What one run's plan passes on to the next: the slots, and the outcome of the repair loop.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::Plan;
use crate::model::{Slot, stable_hash};
use crate::scan::Inventory;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    /// Of all that decides what compiles, other than the sources.
    setting: u64,
    slots: HashMap<String, Slot>,
    repairs: BTreeMap<String, Repair>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Repair {
    form: usize,
    /// It holds while these files have these hashes.
    causes: BTreeMap<String, u64>,
}

impl Memory {
    /// Forgets the repairs of another setting, and the slots once most are out of use.
    pub fn fitted(mut self, setting: u64, sites: usize) -> Memory {
        if self.setting != setting {
            self.repairs.clear();
        }
        if self.slots.len() > 4 * sites + 10_000 || self.slots.values().any(|slot| slot.0 as usize >= self.slots.len())
        {
            self.slots.clear();
        }
        Memory { setting, ..self }
    }

    pub fn slot(&mut self, key: &str) -> Slot {
        let next = Slot(self.slots.len() as u32);
        *self.slots.entry(key.to_owned()).or_insert(next)
    }

    pub fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// Starts each site at the form that it ended with last time.
    pub fn recall_repairs(&self, plan: &mut Plan, inventory: &Inventory) {
        if self.repairs.is_empty() {
            return;
        }
        let files: HashMap<&String, (usize, u64)> =
            inventory.files.iter().enumerate().map(|(at, file)| (&file.name, (at, stable_hash(&file.text)))).collect();
        for site in &mut plan.sites {
            let Some(repair) = self.repairs.get(&site.key) else { continue };
            let unchanged = |(name, hash)| files.get(name).filter(|(_, now)| now == hash).map(|(at, _)| *at);
            if let Some(causes) = repair.causes.iter().map(unchanged).collect::<Option<Vec<usize>>>() {
                site.form = repair.form.clamp(site.form, site.forms.len() - 1);
                site.rejected_in = causes;
            }
        }
    }

    pub fn note_repairs(&mut self, plan: &Plan, inventory: &Inventory) {
        // A configured value that failed is tried again, so that the user is told each time.
        let repaired = plan.sites.iter().filter(|site| !site.rejected_in.is_empty() && !site.forms[0].is_configured);
        let mut hashes = HashMap::new();
        self.repairs = repaired
            .map(|site| {
                let causes = site.rejected_in.iter().chain([&site.file]).map(|at| {
                    let file = &inventory.files[*at];
                    (file.name.clone(), *hashes.entry(*at).or_insert_with(|| stable_hash(&file.text)))
                });
                (site.key.clone(), Repair { form: site.form, causes: causes.collect() })
            })
            .collect();
    }
}
