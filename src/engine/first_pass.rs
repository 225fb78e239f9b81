//! The first pass: replaces the whole body of each chosen function.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::Narrowing;
use super::session::{Session, noticers, reach_of};
use crate::analysis::{Analysis, FunctionRecord, Inputs};
use crate::baseline::Baselines;
use crate::compile::Artifacts;
use crate::failure::Failure;
use crate::instrument::{self, Ability, Plan, Site, compile_time, description};
use crate::model::{FunctionKey, PassRule, SkipReason, Test, counted, stable_hash};
use crate::trial::{Search, Subject};
use crate::verdict;

impl Session<'_> {
    pub(super) fn first_pass(&self, analysis: &mut Analysis) -> Result<Plan> {
        let inventory = &self.project.inventory;
        let build = self.build_in("build");
        self.events.enter("instrument");
        let mut memory = self.memory(&build, inventory.functions().count());
        let mut plan = Plan::of_guards(inventory, &self.project.values, &mut memory);
        let mut built = self.build(&build, &mut plan, memory)?;
        let inputs = self.inputs(&analysis.scope.fingerprint, &built.suite.tests);
        let baselines = self.screened_baselines(&build, &plan, &mut built, &analysis.scope.test_filters)?;

        analysis.inputs = Some(inputs);
        analysis.test_types = self.gathering(&build).test_types(&built.suite.tests);
        analysis.tests = self.test_records(&built.suite.tests, &baselines);
        let (positions, mut subjects): (Vec<usize>, Vec<Subject>) =
            self.add_functions(analysis, &plan, &built.artifacts, &baselines).into_iter().unzip();
        self.require_a_switch(analysis)?;
        self.take_from_earlier_runs(analysis, &positions, &mut subjects);
        let history = self.history(&built.suite.tests, &baselines, &built.executor, &analysis.tests);
        let what = counted(subjects.len(), "function");
        self.trials(&mut subjects, self.search(), what, &history, &mut built.workers, &mut analysis.tests)?;
        self.record_outcomes(analysis, &plan, &positions, &subjects);

        // One replacement can hide another, so no gate fails on the word of a pool.
        let doubted = self.gates.failing_on_a_pool(verdict::report(analysis));
        if !doubted.is_empty() && !analysis.is_partial {
            for (at, subject) in positions.iter().zip(&mut subjects) {
                if doubted.contains(&*analysis.functions[*at].key) {
                    analysis.test_types.iter().for_each(|test_type| subject.reopen_pooled(test_type));
                }
            }
            let what = format!("{} alone, for the gate", counted(doubted.len(), "pooled function"));
            self.trials(&mut subjects, Search::Exact, what, &history, &mut built.workers, &mut analysis.tests)?;
            self.record_outcomes(analysis, &plan, &positions, &subjects);
        }
        self.add_sources(analysis);
        Ok(plan)
    }

    fn search(&self) -> Search {
        match &self.request.options {
            options if options.is_matrix => Search::All,
            // `merge` holds the gates, and could not try a pooled verdict again.
            options if options.is_exact || self.request.shard.is_some() => Search::Exact,
            _ => Search::Pooled,
        }
    }

    fn record_outcomes(&self, analysis: &mut Analysis, plan: &Plan, positions: &[usize], subjects: &[Subject]) {
        let inventory = &self.project.inventory;
        let types = description::types(inventory, plan);
        let modules: HashMap<FunctionKey, &str> =
            inventory.functions().map(|(file, it)| (it.key(&file.name), &*it.module)).collect();
        for (at, subject) in positions.iter().zip(subjects) {
            let record = &mut analysis.functions[*at];
            let new_values = subject.values.iter().skip(record.replacements.len()).map_while(Option::as_ref);
            record
                .replacements
                .extend(new_values.map(|value| description::decode(value, &record.file, modules[&record.key], &types)));
            (record.evidence.outcomes, record.evidence.begun) = (subject.outcomes.clone(), subject.begun.clone());
        }
        analysis.is_partial = !analysis.functions.iter().all(|function| analysis.is_settled(function));
    }

    /// Adds a record for each chosen function. Returns those to try, by their position among the records.
    fn add_functions(
        &self,
        analysis: &mut Analysis,
        plan: &Plan,
        artifacts: &Artifacts,
        baselines: &Baselines,
    ) -> Vec<(usize, Subject)> {
        let inventory = &self.project.inventory;
        let sites: HashMap<(usize, instrument::Subject), &Site> =
            plan.sites.iter().map(|site| ((site.file, site.subject), site)).collect();
        let never_run = compile_time::only_evaluated(inventory, plan);
        let mut subjects = Vec::new();
        for (index, file) in inventory.files.iter().enumerate() {
            for (at, function) in
                file.items.functions.iter().enumerate().filter(|(_, it)| self.project.filter.matches(file, it))
            {
                let mut record = FunctionRecord::of(file, function);
                if let Some(site) = sites.get(&(index, instrument::Subject::Function(at))) {
                    let mut ability = site.current().ability;
                    if ability != Ability::Nothing && !artifacts.compiled.contains(&site.slot) {
                        if !artifacts.read_unedited.contains(&file.path) {
                            analysis.not_compiled.insert(record.key);
                            continue;
                        }
                        self.events
                            .warn(format!("{} was compiled without our probes, so it is not measured", file.name));
                        ability = Ability::Nothing;
                    }
                    record.skip = record.skip.or(match ability {
                        Ability::Switches => None,
                        Ability::Counts(reason) => Some(reason),
                        Ability::StaysConst => Some(SkipReason::ConstFn),
                        Ability::Nothing => Some(SkipReason::DoesNotCompile),
                    });
                    record.has_probe =
                        matches!(ability, Ability::Switches | Ability::Counts(_)) || never_run.contains(&site.slot);
                    record.evidence = reach_of(site.slot, baselines);
                    if record.skip.is_none() && !record.evidence.reach.is_empty() {
                        let label = Some(format!("{} ({}:{})", function.name, file.name, function.line));
                        subjects.push((
                            analysis.functions.len(),
                            Subject { label, ..Subject::new(site.slot, &function.identifier) },
                        ));
                    }
                }
                analysis.functions.push(record);
            }
        }
        subjects
    }

    /// A run in which our build has lost every chosen function must not read as 0/0.
    fn require_a_switch(&self, analysis: &Analysis) -> Result<()> {
        let wanted = || analysis.functions.iter().filter(|it| it.skip.is_none_or(SkipReason::is_shortfall));
        if wanted().next().is_some() && wanted().all(|it| it.skip == Some(SkipReason::DoesNotCompile)) {
            bail!(
                "none of the {} could be instrumented, though `cargo test` builds them\n\
                 help: `--verbose` says what the compiler rejected; please report it",
                counted(wanted().count(), "chosen function")
            );
        }
        let is_a_share = self.request.shard.is_some() || self.request.narrowing.is_some();
        if wanted().next().is_none() && !analysis.not_compiled.is_empty() && !is_a_share {
            let text = "no chosen function is in this build\nhelp: pass the `--features`, `--target` or target flags that compile them";
            return Err(Failure::NothingMeasured(text.to_owned()).into());
        }
        Ok(())
    }

    fn add_sources(&self, analysis: &mut Analysis) {
        let replacements = analysis.functions.iter().flat_map(|function| &function.replacements);
        let helpers = replacements.flat_map(|replacement| &replacement.helpers).map(|helper| &helper.file);
        let needed: HashSet<&String> =
            analysis.functions.iter().map(|function| &function.file).chain(helpers).collect();
        let files = self.project.inventory.files.iter().filter(|file| needed.contains(&file.name));
        analysis.sources = files.map(|file| (file.name.clone(), file.text.clone())).collect();
    }

    /// Which tests noticed last time; and for a run that goes on from another, its outcomes and its distrust.
    fn take_from_earlier_runs(&self, analysis: &mut Analysis, positions: &[usize], subjects: &mut [Subject]) {
        let resumed = self.resumed(analysis);
        if let (true, None) = (self.request.options.resumes, resumed) {
            let was_interrupted = self.earlier.is_some_and(|runs| runs.last().is_partial);
            let why = if was_interrupted {
                "files or flags have changed since the interrupted run"
            } else {
                "there is no interrupted run to resume"
            };
            self.events.warn(format!("{why}, so this one starts afresh"));
        }
        let Some(earlier) = resumed.or(self.earlier.map(|runs| &runs.whole)) else { return };
        if resumed.is_some() || matches!(self.request.narrowing, Some(Narrowing::OnlyUnchecked)) {
            analysis.learn_from(earlier);
        }
        let new_id = earlier.ids_in(analysis);
        let known: HashMap<&FunctionKey, &FunctionRecord> = earlier.functions.iter().map(|it| (&it.key, it)).collect();
        for (at, subject) in positions.iter().zip(subjects.iter_mut()) {
            let record = &mut analysis.functions[*at];
            let Some(known) = known.get(&record.key) else { continue };
            subject.noticed_before = noticers(&known.evidence, &new_id);
            if resumed.is_some() {
                subject.outcomes.clone_from(&known.evidence.outcomes);
                subject.begun.clone_from(&known.evidence.begun);
                record.replacements.clone_from(&known.replacements);
                if self.search() != Search::Pooled {
                    analysis.test_types.iter().for_each(|test_type| subject.reopen_pooled(test_type));
                }
            }
        }
        if resumed.is_some() {
            let settled = subjects.iter().filter(|subject| !subject.outcomes.is_empty()).count();
            self.events.status("Resuming", format!("with {} already settled", counted(settled, "result")));
        }
    }

    /// The interrupted run, if the user asks to go on from it and nothing has changed. It has the same tests.
    pub(super) fn resumed(&self, analysis: &Analysis) -> Option<&Analysis> {
        let last = self.earlier?.last();
        let (then, now) = (last.inputs.as_ref()?, analysis.inputs.as_ref()?);
        // A new file at the top is most likely where the first run's output went.
        let is_same = then.setting == now.setting
            && then.files.iter().all(|(file, hash)| now.files.get(file) == Some(hash))
            && now.files.keys().all(|file| then.files.contains_key(file) || !file.contains('/'));
        (self.request.options.resumes && last.is_partial && is_same).then_some(last)
    }

    /// The executables' times stand for what lies outside the workspace, since cargo rebuilds them when that changes.
    fn inputs(&self, fingerprint: &str, tests: &[Test]) -> Inputs {
        let mut text = format!(
            "{fingerprint} {:x} {:?}",
            self.runtime.version,
            (self.timeout(), self.memory_limit(), self.wants_sandbox())
        );
        for test in tests {
            let built = if test.pass_rule == PassRule::Summary { test.launch.command.last() } else { None };
            let time = built.and_then(|path| std::fs::metadata(path).ok()?.modified().ok());
            text += &format!("{} {} {time:?}", test.key(), test.test_type);
        }
        Inputs { setting: stable_hash(text), files: self.project.workspace.snapshot() }
    }
}
