//! The first pass: replaces the whole body of each chosen function.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::session::{Session, reach_of};
use crate::analysis::{Analysis, FunctionRecord};
use crate::baseline::Baselines;
use crate::compile::Artifacts;
use crate::diff::Touched;
use crate::executor::Worker;
use crate::failure::Failure;
use crate::instrument::{self, Ability, Leaves, Plan, Site, compile_time, description};
use crate::model::{DOC, FunctionKey, SkipReason, Test, TestKey, counted};
use crate::report::{self, show};
use crate::reuse::Memo;
use crate::select::Filter;
use crate::trial::{Goal, Search, Subject, TestHistory};
use crate::verdict;

const MOST_TEST_LINES: usize = 60;

/// The trials of the first pass, and all that they need.
struct Trials<'a> {
    plan: &'a Plan,
    history: &'a TestHistory<'a>,
    workers: &'a mut [Worker],
    /// For each subject, its function's position among the records.
    positions: Vec<usize>,
    subjects: Vec<Subject>,
}

impl Session<'_> {
    pub(super) fn first_pass(&self, analysis: &mut Analysis) -> Result<(Plan, Memo)> {
        let inventory = &self.project.inventory;
        let build = self.build_in("build");
        self.events.enter("instrument");
        let mut memory = self.memory(&build, inventory.functions().count());
        let mut plan = Plan::of_guards(inventory, &self.project.values, &mut memory);
        let mut built = self.build(&build, &mut plan, memory)?;
        let inputs = self.inputs(&analysis.scope.fingerprint, &built.suite.tests);
        let baselines = self.screened_baselines(&build, &plan, &mut built, &analysis.scope.test_filters)?;

        let mut memo = self.memo(&inputs, &plan, &built, &baselines);
        analysis.inputs = Some(inputs);
        analysis.test_types = self.gathering(&build).test_types(&built.suite.tests);
        analysis.tests = self.test_records(&built.suite.tests, &baselines);
        let keys = self.touched.map(|touched| self.sharing_a_test(touched, &plan, &built.suite.tests, &baselines));
        let filter =
            Filter { keys: keys.unwrap_or_else(|| self.project.filter.keys.clone()), ..self.project.filter.clone() };
        let (positions, mut subjects): (Vec<usize>, Vec<Subject>) =
            self.add_functions(analysis, &filter, &plan, &built.artifacts, &baselines).into_iter().unzip();
        self.require_a_switch(analysis)?;
        self.take_from_earlier_runs(analysis, &positions, &mut subjects);

        let history = self.history(&built.suite.tests, &baselines, &built.executor, &analysis.tests);
        if let count @ 1.. = memo.hand_out(&mut subjects, &history) {
            self.events.status(
                "Reusing",
                format!("{} whose inputs are the same; `--fresh` reuses none", counted(count, "test result")),
            );
        }
        let mut trials = Trials { plan: &plan, history: &history, workers: &mut built.workers, positions, subjects };
        self.try_functions(analysis, &mut trials)?;
        memo.learn(&trials.subjects, &history);
        Ok((plan, memo))
    }

    fn try_functions(&self, analysis: &mut Analysis, trials: &mut Trials) -> Result<()> {
        let is_check = self.request.gates.is_all_that_matters;
        for (at, subject) in trials.positions.iter().zip(&mut trials.subjects) {
            if self.search() != Search::Pooled {
                analysis.test_types.iter().for_each(|test_type| subject.reopen_pooled(test_type));
            }
            if is_check {
                (subject.goal, subject.label) = (self.gates.goal(&analysis.functions[*at].key), None);
            }
        }
        let count = trials.subjects.iter().filter(|subject| subject.goal != Goal::Nothing).count();
        self.run_trials(analysis, trials, self.search(), counted(count, "function"))?;

        if count < trials.subjects.len()
            && !analysis.is_partial
            && self.gates.needs_the_accepted(&verdict::report(analysis))
        {
            let what = counted(trials.subjects.len() - count, "accepted function") + ", for the ratio";
            trials
                .subjects
                .iter_mut()
                .filter(|it| it.goal == Goal::Nothing)
                .for_each(|it| it.goal = self.gates.ratio_goal());
            self.run_trials(analysis, trials, self.search(), what)?;
        }

        if analysis.is_partial || !self.gates.judge_functions() {
            return Ok(());
        }
        // One replacement can hide another, so no gate fails on the word of a pool. And `check` reports these in full.
        let failing = self.gates.failing_functions(verdict::report(analysis));
        if !failing.is_empty() {
            for (at, subject) in trials.positions.iter().zip(&mut trials.subjects) {
                if failing.contains(&*analysis.functions[*at].key) {
                    if std::mem::take(&mut subject.goal) != Goal::Verdicts {
                        subject.reopen();
                    }
                    analysis.test_types.iter().for_each(|test_type| subject.reopen_pooled(test_type));
                }
            }
            self.run_trials(analysis, trials, Search::Exact, "alone what fails a gate".to_owned())?;
        }
        Ok(())
    }

    fn run_trials(&self, analysis: &mut Analysis, trials: &mut Trials, search: Search, what: String) -> Result<()> {
        self.trials(&mut trials.subjects, search, what, trials.history, trials.workers, &mut analysis.tests)?;
        self.record_outcomes(analysis, trials);
        Ok(())
    }

    /// The functions that a diff can have changed the verdict of, or `None` for all.
    fn sharing_a_test(
        &self,
        touched: &Touched,
        plan: &Plan,
        tests: &[Test],
        baselines: &Baselines,
    ) -> Option<HashSet<FunctionKey>> {
        let mut reach = Vec::new();
        for site in plan.sites.iter().filter(|site| matches!(site.subject, instrument::Subject::Function(_))) {
            let key = FunctionKey::from(site.key.as_str());
            if site.current().ability == Ability::Nothing && touched.edited.contains(&key) {
                return None;
            }
            reach.push((key, reach_of(site.slot, baselines).reach));
        }
        Some(touched.with_coverage(&reach, tests, &self.project.inventory))
    }

    fn search(&self) -> Search {
        match &self.request.options {
            options if options.is_matrix => Search::All,
            // `merge` holds the gates, and could not try a pooled verdict again.
            options if options.is_exact || self.request.shard.is_some() => Search::Exact,
            _ => Search::Pooled,
        }
    }

    fn record_outcomes(&self, analysis: &mut Analysis, Trials { plan, positions, subjects, .. }: &Trials) {
        let inventory = &self.project.inventory;
        let types = description::types(inventory, plan);
        let modules: HashMap<FunctionKey, &str> =
            inventory.functions().map(|(file, it)| (it.key(&file.name), &*it.module)).collect();
        for (at, subject) in positions.iter().zip(subjects).filter(|(_, subject)| subject.goal != Goal::Nothing) {
            let record = &mut analysis.functions[*at];
            let tried = subject.outcomes.values().chain(subject.begun.values()).map(Vec::len).max().unwrap_or(0);
            let new_values =
                subject.values.iter().take(tried).skip(record.replacements.len()).map_while(Option::as_ref);
            record
                .replacements
                .extend(new_values.map(|value| description::decode(value, &record.file, modules[&record.key], &types)));
            (record.evidence.outcomes, record.evidence.begun) = (subject.outcomes.clone(), subject.begun.clone());
        }
        let is_done = |(at, subject): (&usize, &Subject)| {
            subject.goal == Goal::Nothing || analysis.is_settled(&analysis.functions[*at])
        };
        analysis.is_partial = !positions.iter().zip(subjects).all(is_done);
    }

    /// Adds a record for each chosen function. Returns those to try, by their position among the records.
    fn add_functions(
        &self,
        analysis: &mut Analysis,
        filter: &Filter,
        plan: &Plan,
        artifacts: &Artifacts,
        baselines: &Baselines,
    ) -> Vec<(usize, Subject)> {
        let inventory = &self.project.inventory;
        let sites: HashMap<(usize, instrument::Subject), &Site> =
            plan.sites.iter().map(|site| ((site.file, site.subject), site)).collect();
        let never_run = compile_time::only_evaluated(inventory, plan);
        let builds_itself = self.tests_start_cargo(&analysis.tests);
        let (leaves, mut subjects) = (Leaves::new(inventory), Vec::new());
        analysis.unseen = inventory.files.iter().flat_map(|file| file.items.unseen.clone()).collect();
        for (index, file) in inventory.files.iter().enumerate() {
            for (at, function) in file.items.functions.iter().enumerate().filter(|(_, it)| filter.matches(file, it)) {
                let mut record =
                    FunctionRecord { value_type: leaves.of(function), ..FunctionRecord::of(file, function) };
                if let Some(site) = sites.get(&(index, instrument::Subject::Function(at))) {
                    let expansion =
                        function.expansion.and_then(|at| sites.get(&(index, instrument::Subject::Expansion(at))));
                    let is_lost = expansion.is_some_and(|it| it.current().ability == Ability::Nothing);
                    let mut ability = if is_lost { Ability::Nothing } else { site.current().ability };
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
                record.needs_rebuild = self.needs_rebuild(&record, builds_itself);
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

    pub(super) fn add_sources(&self, analysis: &mut Analysis) {
        let replacements = analysis.functions.iter().flat_map(|function| &function.replacements);
        let helpers = replacements.flat_map(|replacement| &replacement.helpers).map(|helper| &helper.file);
        let needed: HashSet<&String> =
            analysis.functions.iter().map(|function| &function.file).chain(helpers).collect();
        let files = self.project.inventory.files.iter().filter(|file| needed.contains(&file.name));
        analysis.sources = files.map(|file| (file.name.clone(), file.text.clone())).collect();

        let report = verdict::report(analysis);
        let findings = report::findings::findings(&report);
        let named = findings
            .iter()
            .flat_map(|it| it.test_types.iter().map(|name| show::best_placed(&report, it.function, name)));
        let named: HashSet<TestKey> =
            named.flat_map(|tests| tests.into_iter().take(show::NAMED_TESTS)).map(|test| test.key()).collect();
        for test in analysis.tests.iter_mut().filter(|test| test.lines > 0 && named.contains(&test.key())) {
            let lines = test
                .place
                .as_ref()
                .and_then(|at| Some(self.project.inventory.file(&at.file)?.text.lines().skip(at.line - 1)));
            let length = (test.lines + usize::from(test.target == DOC)).min(MOST_TEST_LINES);
            test.source = lines.map(|lines| lines.take(length).collect::<Vec<_>>().join("\n"));
        }
    }
}
