//! `--deep`: one more build and its trials, for small changes inside the functions that came out checked.

use crate::measure::check_inputs;
use crate::measure::earlier::Switches;
use crate::source::ALL;
use crate::source::SkipReason;
use crate::source::diff::ChangedLines;
use std::collections::HashMap;
use std::collections::HashSet;

use anyhow::Result;

use super::changes::{Change, changes, plan};
use super::describe::describe;
use super::settings::Settings;
use crate::build::Builder;
use crate::build::cargo::Artifacts;
use crate::build::instrument::{Ability, Plan, SiteKind};
use crate::measure::baseline::{Baselines, run_unchanged};
use crate::measure::earlier::Earlier;
use crate::measure::optimised::SecondBuild;
use crate::measure::records::{learn_distrust, reach_of, roster, test_records};
use crate::measure::trial::{self, Search, Subject};
use crate::results::analysis::{Analysis, ChangeRecord, FunctionRecord};
use crate::results::verdicts::judge_function;
use crate::source::FunctionKey;
use crate::source::scan::Inventory;
use crate::source::shared_state::SharedState;
use crate::words::counted;

/// The lines that a diff has changed, and the functions to make small changes in there.
pub struct Changed<'a> {
    pub lines: &'a ChangedLines,
    pub functions: &'a HashSet<FunctionKey>,
}

/// `first` is the plan for the whole bodies. With `changed`, the changes go only there.
pub fn measure(
    builder: &Builder,
    settings: &Settings,
    search: Search,
    first: &Plan,
    changed: Option<&Changed>,
    earlier: &Earlier,
    analysis: &mut Analysis,
) -> Result<()> {
    let inventory = &builder.project.inventory;
    builder.events.enter("instrument");
    let chosen = analysis.functions.iter().filter(|it| match changed {
        Some(changed) => changed.functions.contains(&it.key),
        None => is_worth_changing(analysis, it),
    });
    let mut changes = changes(
        inventory,
        &chosen.map(|function| function.key.clone()).collect(),
        settings,
    );
    if let Some(changed) = changed {
        changes.retain(|change| {
            !change.is_minor()
                && changed
                    .lines
                    .holds(&inventory.files[change.file], change.point.target.start)
        });
    }
    if changes.is_empty() {
        return Ok(());
    }
    // A folder of its own, so that neither build undoes the other.
    let build = builder.build_in("deep");
    let mut memory = builder.memory(&build, changes.len());
    let mut plan = plan(inventory, &changes, first, &mut memory);
    let mut built = builder.build(&build, &mut plan, memory)?;
    let mut reuse = earlier.reuse(Switches::SmallChanges, builder, &plan, &built, analysis)?;
    let mut known = reuse.unchanged_runs();
    // The first build has shown which tests enter these functions. No other can come to a change.
    let keys: HashSet<FunctionKey> = changes
        .iter()
        .map(|it| it.function(inventory).key(&inventory.files[it.file].name))
        .collect();
    let changed_functions = analysis
        .functions
        .iter()
        .filter(|it| keys.contains(&it.key));
    if changed_functions.clone().all(|it| it.has_probe) {
        let reaching: HashSet<_> = changed_functions
            .flat_map(|it| &it.evidence.reach)
            .map(|test| analysis.tests[test.index()].key())
            .collect();
        let others = built
            .suite
            .tests
            .iter()
            .enumerate()
            .filter(|(_, test)| !reaching.contains(&test.key()));
        for (at, _) in others {
            known.entry(at).or_default();
        }
    }
    let mut baselines =
        run_unchanged(builder, &build, &plan, &mut built, search.grouping(), known)?;
    // The first build has shown which tests fail by themselves.
    baselines.blame_our_build(&built.suite.tests, &analysis.sound_tests());

    // The two builds list the same tests, but nothing promises the same order.
    let mut pass = Analysis {
        tests: test_records(inventory, &built.suite.tests, &baselines),
        ..Analysis::default()
    };
    pass.learn_from(analysis);
    let (mut records, mut subjects) =
        list(inventory, &changes, &plan, &built.artifacts, &baselines);

    let search = Search {
        asks_every_test: false,
        ..search
    };
    let mut roster = roster(builder, &built.suite.tests, &baselines, search, &pass.tests);
    reuse.hand_out(&mut subjects, &mut roster);
    let optimiser = SecondBuild {
        builder,
        first: &build,
        plan: &plan,
        artifacts: &built.artifacts,
        tests: &built.suite.tests,
        baselines: &baselines,
    };
    let what = counted(subjects.len(), "small change");
    builder.events.enter("trials");
    trial::run(
        &mut subjects,
        &mut roster,
        &mut built.workers,
        &optimiser,
        what,
        builder.events,
    )?;
    builder.events.enter("report");
    learn_distrust(&mut pass.tests, &roster);
    analysis.learn_from(&pass);
    for ((_, record), subject) in records
        .iter_mut()
        .filter(|(_, record)| record.compiles)
        .zip(&subjects)
    {
        record.evidence.outcomes = subject.outcomes.clone();
        analysis.is_partial |= !pass.has_all_outcomes(&record.evidence);
    }
    check_inputs(builder.project, analysis, builder.events);
    if analysis.inputs.is_some() {
        reuse.keep(subjects, &roster)?;
    }
    let new_id = pass.ids_in(analysis);
    let mut functions: HashMap<FunctionKey, &mut FunctionRecord> = analysis
        .functions
        .iter_mut()
        .map(|it| (it.key.clone(), it))
        .collect();
    for (key, mut record) in records {
        record.evidence.renumber(&new_id);
        functions
            .entry(key)
            .and_modify(|function| function.changes.push(record));
    }
    Ok(())
}

/// A record of each change that is in the build or was rejected, and a subject for each of those that compile.
fn list(
    inventory: &Inventory,
    changes: &[Change],
    plan: &Plan,
    artifacts: &Artifacts,
    baselines: &Baselines,
) -> (Vec<(FunctionKey, ChangeRecord)>, Vec<Subject>) {
    let shared_state = SharedState::of(inventory);
    let mut records = Vec::new();
    let mut subjects = Vec::new();
    for site in &plan.sites {
        let SiteKind::Change(at) = site.kind else {
            continue;
        };
        let compiles = site.current().ability != Ability::Nothing;
        if compiles && !artifacts.compiled.contains(&site.slot) {
            continue;
        }
        let file = &inventory.files[site.file];
        let function = changes[at].function(inventory);
        let evidence = reach_of(site.slot, baselines);
        records.push((
            function.key(&file.name),
            ChangeRecord {
                compiles,
                evidence,
                ..describe(&changes[at], &file.text)
            },
        ));
        if compiles {
            subjects.push(Subject {
                has_one_value: true,
                changes_shared_state: shared_state.may_be_changed_by(file, function),
                ..Subject::new(site.slot, &function.identifier)
            });
        }
    }
    (records, subjects)
}

/// Where no value could stand in for the body, small changes are the only evidence that can be had.
fn is_worth_changing(analysis: &Analysis, function: &FunctionRecord) -> bool {
    let judged = judge_function(analysis, function);
    judged.verdict(ALL).is_checked() || judged.skip_reason == Some(SkipReason::NoValue)
}
