//! Replaces the whole body of each chosen function: one build, one unchanged run of each test, and the trials.

use crate::measure::earlier::Switches;
use crate::measure::screening::Terms;
use crate::results::analysis::Inputs;
use crate::source::SkipReason;
use crate::source::scan;
use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::earlier::Earlier;
use super::functions::add_functions;
use super::inputs::check_inputs;
use super::optimised::SecondBuild;
use super::records::{learn_distrust, roster, test_records};
use super::screening::screened_baselines;
use super::trial::{self, Goal, Roster, Search, Subject};
use crate::build::Builder;
use crate::build::cargo::Artifacts;
use crate::build::instrument::{Plan, description, leaves};
use crate::exec::executor::Worker;
use crate::results::analysis::Analysis;
use crate::results::gate::Gates;
use crate::results::verdicts::judge;
use crate::source::FunctionKey;
use crate::source::diff::Touched;
use crate::source::scan::Inventory;
use crate::words::counted;

pub struct Options<'a> {
    pub search: Search,
    pub allows_failing_tests: bool,
    /// What a diff has changed, with `--since` or `--in-diff`.
    pub touched: Option<&'a Touched>,
    pub gates: &'a Gates<'a>,
    /// The functions that get small changes on their changed lines. They are reported, so even `check` tries them in full.
    pub changed: &'a HashSet<FunctionKey>,
}

/// The trials, and all that they need.
struct Trials<'a> {
    builder: &'a Builder<'a>,
    plan: &'a Plan,
    roster: Roster<'a>,
    optimiser: SecondBuild<'a>,
    workers: &'a mut [Worker],
    /// For each subject, its function's position among the records.
    positions: Vec<usize>,
    subjects: Vec<Subject>,
}

/// Fills in the analysis, and returns the plan that was built.
pub fn measure(
    builder: &Builder,
    options: &Options,
    earlier: &Earlier,
    analysis: &mut Analysis,
) -> Result<Plan> {
    let inventory = &builder.project.inventory;
    let build = builder.build_in("build");
    builder.events.enter("instrument");
    let mut memory = builder.memory(&build, inventory.functions().count());
    let mut plan = Plan::of_guards(inventory, &builder.project.values, &mut memory);
    let mut built = builder.build(&build, &mut plan, memory)?;
    analysis.scope.unparsed_files = unparsed_files(inventory, &built.artifacts);
    analysis.scope.nextest_left_out_tests = built.suite.nextest_left_out_tests;
    analysis.inputs = Some(Inputs {
        files: builder.project.workspace.snapshot(),
    });
    let mut reuse = earlier.reuse(Switches::Bodies, builder, &plan, &built, analysis)?;
    let repairs = plan.repairs();
    let baselines = screened_baselines(
        builder,
        &build,
        &mut plan,
        &mut built,
        Terms {
            filters: &analysis.scope.test_filters,
            grouping: options.search.grouping(),
            allows_failing: options.allows_failing_tests,
        },
        reuse.unchanged_runs(),
    )?;
    if plan.repairs() != repairs {
        reuse = earlier.reuse(Switches::Bodies, builder, &plan, &built, analysis)?;
    }
    analysis.test_types = builder.gathering(&build).test_types(&built.suite.tests);
    analysis.tests = test_records(inventory, &built.suite.tests, &baselines);

    let (positions, mut subjects): (Vec<usize>, Vec<Subject>) = add_functions(
        builder,
        options.touched,
        &plan,
        &built,
        &baselines,
        analysis,
    )?
    .into_iter()
    .unzip();
    earlier.pass_on_distrust(analysis);
    let mut roster = roster(
        builder,
        &built.suite.tests,
        &baselines,
        options.search,
        &analysis.tests,
    );
    reuse.hand_out(&mut subjects, &mut roster);
    for (at, subject) in positions.iter().zip(&subjects) {
        analysis.functions[*at].former_noticer = reuse.former_noticer(subject.slot);
    }
    let mut trials = Trials {
        builder,
        plan: &plan,
        roster,
        optimiser: SecondBuild {
            builder,
            first: &build,
            plan: &plan,
            artifacts: &built.artifacts,
            tests: &built.suite.tests,
            baselines: &baselines,
        },
        workers: &mut built.workers,
        positions,
        subjects,
    };
    trials.run_all(options, analysis)?;
    check_inputs(builder.project, analysis, builder.events);
    if analysis.inputs.is_some() {
        reuse.keep(trials.subjects, &trials.roster)?;
    }
    Ok(plan)
}

/// Those that the compiler read. It does not say why it read a file, so one that only `include_str!` reads is listed too.
fn unparsed_files(inventory: &Inventory, artifacts: &Artifacts) -> Vec<String> {
    inventory
        .unparsed
        .iter()
        .filter(|file| !file.is_left_out && artifacts.read_unedited.contains(&file.path))
        .map(|file| file.name.clone())
        .collect()
}

impl Trials<'_> {
    fn run_all(
        &mut self,
        Options { gates, changed, .. }: &Options,
        analysis: &mut Analysis,
    ) -> Result<()> {
        let for_ratios = Goal::OneNotice(gates.gated_types());
        for (at, subject) in self.positions.iter().zip(&mut self.subjects) {
            if gates.is_check() && !changed.contains(&analysis.functions[*at].key) {
                let is_excused = gates.excuses(&analysis.functions[*at].key);
                subject.goal = if is_excused {
                    Goal::Nothing
                } else {
                    for_ratios.clone()
                };
                subject.label = None;
            }
        }
        let excused = self
            .subjects
            .iter()
            .filter(|subject| subject.goal == Goal::Nothing)
            .count();
        self.run(analysis, counted(self.subjects.len() - excused, "function"))?;
        if excused > 0 && !analysis.is_partial && gates.needs_the_accepted(&judge(analysis)) {
            for subject in self
                .subjects
                .iter_mut()
                .filter(|it| it.goal == Goal::Nothing)
            {
                subject.goal = for_ratios.clone();
            }
            self.run(
                analysis,
                counted(excused, "accepted function") + ", for the ratio",
            )?;
        }
        if !analysis.is_partial && gates.is_check() {
            self.finish(&gates.failing_functions(judge(analysis)), analysis)?;
        }
        Ok(())
    }

    /// `check` reports in full the functions that fail a gate.
    fn finish(&mut self, failing: &HashSet<FunctionKey>, analysis: &mut Analysis) -> Result<()> {
        if failing.is_empty() {
            return Ok(());
        }
        for (at, subject) in self.positions.iter().zip(&mut self.subjects) {
            if failing.contains(&analysis.functions[*at].key) {
                subject.goal = Goal::Verdicts;
            }
        }
        self.run(analysis, "in full what fails a gate".to_owned())
    }

    /// `what` names the subjects.
    fn run(&mut self, analysis: &mut Analysis, what: String) -> Result<()> {
        let events = self.builder.events;
        events.enter("trials");
        trial::run(
            &mut self.subjects,
            &mut self.roster,
            self.workers,
            &self.optimiser,
            what,
            events,
        )?;
        events.enter("report");
        learn_distrust(&mut analysis.tests, &self.roster);
        self.record_outcomes(analysis);
        Ok(())
    }

    fn record_outcomes(&self, analysis: &mut Analysis) {
        let inventory = &self.builder.project.inventory;
        let types = description::types(inventory, self.plan);
        let modules: HashMap<FunctionKey, &str> = inventory
            .functions()
            .map(|(file, it)| (it.key(&file.name), &*it.module))
            .collect();
        analysis.is_partial = false;
        for (at, subject) in self.positions.iter().zip(&self.subjects) {
            if subject.goal == Goal::Nothing {
                continue;
            }
            let record = &mut analysis.functions[*at];
            let tried = subject
                .outcomes
                .values()
                .chain(subject.begun.values())
                .map(Vec::len)
                .max()
                .unwrap_or(0);
            record.replacements.reserve_exact(tried);
            for value in subject
                .values
                .iter()
                .take(tried)
                .skip(record.replacements.len())
                .map_while(Option::as_ref)
            {
                record.replacements.push(description::decode(
                    value,
                    &record.file,
                    modules[&record.key],
                    &types,
                ));
            }
            record.evidence.outcomes = subject.outcomes.clone();
            record.evidence.begun = subject.begun.clone();
            let source = inventory.function(&record.file, &record.key);
            if let Some((_, function)) = source.filter(|_| !record.replacements.is_empty()) {
                // Each part has a value, so only one for the whole can be better than ours.
                record.value_type = leaves::unwrapped(function);
            }
            if source.is_some_and(|(file, function)| {
                record
                    .replacements
                    .iter()
                    .any(|it| scan::is_body(&it.value, file, function))
            }) {
                // No test could tell the two apart, and the body is a fixed value, as other trivial ones are.
                record.skip = Some(SkipReason::Trivial);
                record.replacements.clear();
                (record.evidence.outcomes, record.evidence.begun) = Default::default();
            }
            analysis.is_partial |= !analysis.is_settled(&analysis.functions[*at]);
        }
    }
}
