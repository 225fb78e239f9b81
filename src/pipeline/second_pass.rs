//! `--deep`: one more pass, over small changes inside the functions that came out checked.

use std::collections::HashSet;

use anyhow::Result;

use super::{Pass, Run};
use crate::deep::{self, Settings};
use crate::failure::Failure;
use crate::instrument::{Plan, Site, Subject};
use crate::model::ALL;
use crate::report::Report;
use crate::trial::Search;

impl Run<'_> {
    pub(super) fn look_inside(&self, report: &mut Report, first: &Plan, settings: &Settings) -> Result<()> {
        let inventory = &self.project.inventory;
        self.events.enter("instrument");
        let checked = report.functions.iter().filter(|function| function.verdict(ALL).is_checked());
        let changes =
            deep::changes(inventory, &checked.map(|function| function.id.as_str()).collect::<HashSet<_>>(), settings);
        if !changes.is_empty() {
            // A folder of its own, so that neither build undoes the other.
            let forge = self.forge("deep");
            forge.prepare(inventory)?;
            let mut memory = self.recall(&forge, changes.len());
            let plan = deep::plan(inventory, &changes, first, &mut memory);
            let identifier = |site: &Site| match site.subject {
                Subject::Change(at) => Some(changes[at].function(inventory).identifier.clone()),
                _ => None,
            };
            let pass = Pass { identifier: &identifier, search: Search::First, noun: "small change", is_first: false };
            match self.pass(&forge, plan, memory, &pass) {
                Err(error) if Failure::is_interrupt(&error) => report.partial = true,
                measured => deep::attach(report, inventory, &changes, &measured?),
            }
        }
        report.summarise();
        Ok(())
    }
}
