//! `--deep`: one more build and its trials, for small changes inside the functions that came out checked.

use crate::source::ALL;
use crate::source::SkipReason;
use std::collections::HashMap;

use anyhow::Result;

use super::changes::{Change, changes, plan};
use super::describe::describe;
use super::settings::Settings;
use crate::build::Builder;
use crate::build::cargo::Artifacts;
use crate::build::instrument::{Ability, Plan, SiteKind};
use crate::measure::baseline::{Baselines, Grouping, run_unchanged};
use crate::measure::earlier::Earlier;
use crate::measure::optimised::SecondBuild;
use crate::measure::records::{learn_distrust, noticers, reach_of, roster, test_records};
use crate::measure::trial::{self, Search, Subject};
use crate::results::analysis::{Analysis, ChangeRecord, Evidence, FunctionRecord};
use crate::results::verdicts::judge_function;
use crate::source::FunctionKey;
use crate::source::scan::Inventory;
use crate::words::counted;

/// A change in any run: its function, its first byte, and its new text.
type Identity = (FunctionKey, usize, String);

/// `first` is the plan for the whole bodies.
pub fn measure(
    builder: &Builder,
    settings: &Settings,
    search: Search,
    first: &Plan,
    earlier: &Earlier,
    analysis: &mut Analysis,
) -> Result<()> {
    let inventory = &builder.project.inventory;
    builder.events.enter("instrument");
    let checked = analysis
        .functions
        .iter()
        .filter(|it| is_worth_changing(analysis, it));
    let changes = changes(
        inventory,
        &checked.map(|function| function.key.clone()).collect(),
        settings,
    );
    if changes.is_empty() {
        return Ok(());
    }
    // A folder of its own, so that neither build undoes the other.
    let build = builder.build_in("deep");
    let mut memory = builder.memory(&build, changes.len());
    let mut plan = plan(inventory, &changes, first, &mut memory);
    let mut built = builder.build(&build, &mut plan, memory)?;
    let grouping = if analysis.scope.matrix || search.is_exact {
        Grouping::Never
    } else {
        Grouping::WhereItPays
    };
    let mut baselines = run_unchanged(builder, &build, &plan, &mut built, grouping)?;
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
    let resumed = earlier.resumed(analysis);
    if let Some(known) = resumed.or(earlier.whole()) {
        inform(&mut subjects, &records, known, &pass, resumed.is_some());
    }

    let search = Search {
        asks_every_test: false,
        ..search
    };
    let mut roster = roster(builder, &built.suite.tests, &baselines, search, &pass.tests);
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
        .zip(subjects)
    {
        record.evidence.outcomes = subject.outcomes;
        analysis.is_partial |= !pass.has_all_outcomes(&record.evidence);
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
                ..Subject::new(site.slot, &function.identifier)
            });
        }
    }
    (records, subjects)
}

/// Tells each subject which tests noticed it last time. A resumed run also gets the outcomes so far.
fn inform(
    subjects: &mut [Subject],
    records: &[(FunctionKey, ChangeRecord)],
    known: &Analysis,
    pass: &Analysis,
    is_resumed: bool,
) {
    let new_id = known.ids_in(pass);
    let changes = known
        .functions
        .iter()
        .flat_map(|it| it.changes.iter().map(move |change| (&it.key, change)));
    let known: HashMap<Identity, &Evidence> = changes
        .map(|(key, change)| (identity(key, change), &change.evidence))
        .collect();
    for ((key, record), subject) in records
        .iter()
        .filter(|(_, record)| record.compiles)
        .zip(subjects)
    {
        let Some(evidence) = known.get(&identity(key, record)) else {
            continue;
        };
        subject.noticed_before = noticers(evidence, &new_id);
        if is_resumed {
            let mut evidence = Evidence::clone(evidence);
            evidence.renumber(&new_id);
            subject.outcomes = evidence.outcomes;
        }
    }
}

fn identity(function: &FunctionKey, change: &ChangeRecord) -> Identity {
    (
        function.clone(),
        change.bytes.start,
        change.replacement.clone(),
    )
}

/// Where no value could stand in for the body, small changes are the only evidence that can be had.
fn is_worth_changing(analysis: &Analysis, function: &FunctionRecord) -> bool {
    let judged = judge_function(analysis, function);
    judged.verdict(ALL).is_checked() || judged.skip_reason == Some(SkipReason::NoValue)
}
