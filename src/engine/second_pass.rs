//! `--deep`: one more pass, over small changes inside the functions that came out checked.

use std::collections::HashMap;

use anyhow::Result;

use super::session::{Session, noticers, reach_of};
use crate::analysis::{Analysis, ChangeRecord, Evidence, FunctionRecord};
use crate::deep::{self, Settings};
use crate::instrument::{self, Ability, Plan};
use crate::model::{FunctionKey, counted};
use crate::trial::{Search, Subject};
use crate::verdict;

impl Session<'_> {
    pub(super) fn second_pass(&self, analysis: &mut Analysis, first: &Plan, settings: &Settings) -> Result<()> {
        let inventory = &self.project.inventory;
        self.events.enter("instrument");
        let checked = analysis.functions.iter().filter(|it| verdict::for_all_tests(analysis, it).is_checked());
        let changes = deep::changes(inventory, &checked.map(|function| function.key.clone()).collect(), settings);
        if changes.is_empty() {
            return Ok(());
        }
        // A folder of its own, so that neither build undoes the other.
        let build = self.build_in("deep");
        let mut memory = self.memory(&build, changes.len());
        let mut plan = deep::plan(inventory, &changes, first, &mut memory);
        let mut built = self.build(&build, &mut plan, memory)?;
        let mut baselines = self.baselines(&build, &plan, &mut built)?;
        // The first pass has shown which tests fail by themselves.
        baselines.blame_our_build(&built.suite.tests, &analysis.sound_tests());

        // The two builds list the same tests, but nothing promises the same order.
        let mut pass = Analysis { tests: self.test_records(&built.suite.tests, &baselines), ..Analysis::default() };
        pass.learn_from(analysis);
        let resumed = self.resumed(analysis);
        let earlier =
            resumed.or(self.earlier.map(|runs| &runs.whole)).map(|it| (evidence_by_change(it), it.ids_in(&pass)));
        let (mut records, mut subjects) = (Vec::new(), Vec::new());
        for site in &plan.sites {
            let instrument::Subject::Change(at) = site.subject else { continue };
            let compiles = site.current().ability != Ability::Nothing;
            if compiles && !built.artifacts.compiled.contains(&site.slot) {
                continue;
            }
            let (file, function) = (&inventory.files[site.file], changes[at].function(inventory));
            let evidence = reach_of(site.slot, &baselines);
            let record = ChangeRecord { compiles, evidence, ..deep::describe(&changes[at], &file.text) };
            let (key, mut subject) = (
                function.key(&file.name),
                Subject { has_one_value: true, ..Subject::new(site.slot, &function.identifier) },
            );
            if let Some((known, new_id)) = &earlier
                && let Some(known) = known.get(&(key.clone(), record.bytes.start, record.replacement.clone()))
            {
                subject.noticed_before = noticers(known, new_id);
                if resumed.is_some() {
                    let mut known = (*known).clone();
                    known.renumber(new_id);
                    subject.outcomes = known.outcomes;
                }
            }
            subjects.extend(compiles.then_some(subject));
            records.push((key, record));
        }
        let history = self.history(&built.suite.tests, &baselines, &built.executor, &pass.tests);
        let what = counted(subjects.len(), "small change");
        self.trials(&mut subjects, Search::Exact, what, &history, &mut built.workers, &mut pass.tests)?;

        analysis.learn_from(&pass);
        for ((_, record), subject) in records.iter_mut().filter(|(_, record)| record.compiles).zip(subjects) {
            record.evidence.outcomes = subject.outcomes;
            analysis.is_partial |= !pass.has_all_outcomes(&record.evidence);
        }
        let new_id = pass.ids_in(analysis);
        let mut functions: HashMap<FunctionKey, &mut FunctionRecord> =
            analysis.functions.iter_mut().map(|it| (it.key.clone(), it)).collect();
        for (key, mut record) in records {
            record.evidence.renumber(&new_id);
            functions.entry(key).and_modify(|function| function.changes.push(record));
        }
        Ok(())
    }
}

/// By function, position and replacement.
fn evidence_by_change(analysis: &Analysis) -> HashMap<(FunctionKey, usize, String), &Evidence> {
    let changes = analysis.functions.iter().flat_map(|it| it.changes.iter().map(move |change| (&it.key, change)));
    changes
        .map(|(key, change)| ((key.clone(), change.bytes.start, change.replacement.clone()), &change.evidence))
        .collect()
}
