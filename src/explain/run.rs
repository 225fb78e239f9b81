//! `--explain` and `--damage`: one more build, which watches values, for the few functions that are findings.

use crate::explain::privacy::{Privacy, dotenv_values};
use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::branches;
use super::damage_run::{damage_command, measure_damage};
use super::found::{self, Found};
use super::prove::prove;
use super::sites;
use super::watched_build::{Case, MOST_TESTS, WatchedBuild, watchers};
use super::watcher::Watcher;
use crate::build::instrument::{self, Plan};
use crate::build::{Builder, Built};
use crate::exec::Switch;
use crate::hash::stable_hash;
use crate::measure::deep::{self, Settings};
use crate::measure::{Grouping, run_unchanged};
use crate::parallel;
use crate::results::advice::best_placed;
use crate::results::analysis::{Analysis, TestRecord};
use crate::results::findings::{findings, worth_explaining};
use crate::results::gate::Gates;
use crate::results::verdicts::{ChangeStatus, TrialResult, Verdicts, judge};
use crate::source::scan::Inventory;
use crate::source::{ALL, DOC, FunctionKey, TestKey};
use crate::words::counted;

pub struct Wanted<'a> {
    /// Whether to look for causes and patches.
    pub explains: bool,
    /// The command of `--damage`.
    pub damage: Option<&'a str>,
    /// Whether the user has named one function, whose finding then counts even if it is accepted or slight.
    pub is_one_function: bool,
    /// Whether to leave out the functions that another type of test checks.
    pub prefers_open: bool,
    pub deep: Option<&'a Settings>,
    /// The line of the one function whose survivor is to be explained.
    pub survivor_line: Option<usize>,
}

/// `first` is the plan for the whole bodies, and `gates` know which findings are accepted.
pub fn explain(
    builder: &Builder,
    options: &Wanted,
    first: &Plan,
    gates: &Gates,
    analysis: &mut Analysis,
) -> Result<()> {
    let inventory = &builder.project.inventory;
    let mut verdicts = judge(analysis);
    gates.mark(&mut verdicts);
    builder.events.enter("instrument");
    let mut build = builder.build_in("explain");
    build.is_built_again = options.explains;
    build.with_binaries |= options.damage.is_some();
    let mut memory = builder.memory(&build, first.sites.len());
    let mut plan = Plan::of_guards(inventory, &builder.project.values, &mut memory);
    plan.set_repairs(&first.repairs());
    let mut cases = cases(&verdicts, options, &mut memory);
    if let Some(settings) = options.deep {
        cases.extend(survivors(
            inventory,
            &verdicts,
            settings,
            &mut plan,
            &mut memory,
        ));
    }
    if let Some(line) = options.survivor_line {
        cases.retain(|case| {
            case.change
                .is_some_and(|at| analysis.functions[case.function].changes[at].line == line)
        });
        cases
            .iter_mut()
            .take(1)
            .for_each(|case| case.is_watched = true);
    }
    if cases.is_empty() {
        return Ok(());
    }
    let mut needed: HashSet<&TestKey> = HashSet::new();
    let mut counted_branches = Vec::new();
    if options.explains {
        let keys = cases.iter().map(|case| case.key.clone()).collect();
        sites::add_watching(&mut plan, inventory, &keys, &mut memory);
        let watched = cases
            .iter()
            .filter(|case| case.is_watched)
            .map(|case| case.key.clone());
        counted_branches = branches::count(&mut plan, inventory, &watched.collect(), &mut memory);
        needed.extend(cases.iter().flat_map(|case| {
            case.tests
                .iter()
                .take(if case.is_watched { MOST_TESTS } else { 1 })
        }));
    }
    build.only_doctests = Some(doctests_among(analysis, &needed));
    let mut built = builder.build(&build, &mut plan, memory)?;
    built
        .suite
        .tests
        .retain(|test| needed.contains(&test.key()));
    if let Some(line) = options.damage {
        let command = damage_command(line, &built)?;
        built.suite.tests.push(command);
    }
    let baselines = run_unchanged(
        builder,
        &build,
        &plan,
        &mut built,
        Grouping::Never,
        Default::default(),
    )?;

    // No test could take a branch that a `cfg` leaves out.
    counted_branches.retain(|it| built.artifacts.compiled.contains(&it.slot));
    let watched = WatchedBuild::new(
        inventory,
        &plan,
        &built.suite.tests,
        &baselines,
        counted_branches,
    );
    let privacy = privacy(builder)?;
    let mut watchers = watchers(builder, &mut built.workers, &privacy);
    if options.damage.is_some() {
        measure_damage(analysis, &cases, &watched, &mut watchers, builder.events)?;
    }
    if !options.explains {
        return Ok(());
    }
    let mut found = watch_all(builder, &watched, &mut watchers, &cases, analysis)?;
    found::share_mends(&mut found);
    drop(watchers);
    drop(watched);
    let Built {
        suite,
        workers,
        executor,
        artifacts,
    } = built;
    drop((workers, executor));
    prove(
        builder,
        &mut found,
        build,
        plan,
        &suite.tests,
        &baselines,
        &privacy,
    )?;
    super::plain_proof::drop_breaking(
        builder,
        analysis,
        &artifacts.dependencies,
        found
            .iter_mut()
            .map(|it| &mut it.explanation.patch)
            .collect(),
    )?;
    record_explanations(analysis, inventory, &cases, found);
    Ok(())
}

fn privacy(builder: &Builder) -> Result<Privacy> {
    let workspace = builder.project.workspace;
    let variables = std::env::vars_os()
        .map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    // A test starts in its package's folder, and loaders search upwards from there.
    let folders: BTreeSet<_> = workspace
        .selected()
        .flat_map(|package| package.folder.ancestors())
        .chain([&*workspace.root])
        .collect();
    let from_dotenv = folders
        .iter()
        .flat_map(|folder| std::fs::read(folder.join(".env")))
        .flat_map(|bytes| dotenv_values(&String::from_utf8_lossy(&bytes)));
    let from_cargo = builder.toolchain.env_values.iter().cloned();
    Privacy::new(
        variables.collect(),
        from_dotenv.chain(from_cargo).collect(),
        &[
            &workspace.root,
            &workspace.target_dir,
            &builder.places.scratch,
        ],
    )
}

fn doctests_among(analysis: &Analysis, needed: &HashSet<&TestKey>) -> Vec<String> {
    analysis
        .tests
        .iter()
        .filter(|test| test.target == DOC && needed.contains(&test.key()))
        .map(|test| test.name.clone())
        .collect()
}

/// Records what generated inputs make of each survivor, and returns what was found for each finding, in order.
fn watch_all<'a>(
    builder: &Builder,
    watched: &WatchedBuild<'a, '_>,
    watchers: &mut [Watcher],
    cases: &[Case],
    analysis: &mut Analysis,
) -> Result<Vec<Found<'a>>> {
    builder.events.enter("explain");
    let findings: Vec<&Case> = cases.iter().filter(|case| case.is_watched).collect();
    let survivors: Vec<&Case> = cases.iter().filter(|case| case.change.is_some()).collect();
    builder.events.start(
        "Watching",
        counted(findings.len(), "finding"),
        findings.len() + survivors.len(),
    );
    let batteries = parallel::map(watchers, &survivors, |watcher, case| {
        watched
            .battery_of(case, watcher)
            .inspect(|_| builder.events.advance())
    });
    for (case, battery) in survivors.iter().zip(batteries) {
        analysis.functions[case.function].changes[case.change.unwrap_or_default()].battery =
            Some(battery?);
    }
    let found = parallel::map(watchers, &findings, |watcher, case| {
        found::watch(watched, case, watcher).inspect(|_| builder.events.advance())
    });
    found.into_iter().collect()
}

/// Keeps each explanation with the hashes of the files that it rests on, so that an edit to one drops it.
fn record_explanations(
    analysis: &mut Analysis,
    inventory: &Inventory,
    cases: &[Case],
    found: Vec<Found>,
) {
    let findings = cases.iter().filter(|case| case.is_watched);
    for (case, found) in findings.zip(found) {
        let mut files = found.files;
        let record = &mut analysis.functions[case.function];
        files.push(record.file.clone());
        record.explained_from = files
            .into_iter()
            .filter_map(|name| Some((name.clone(), stable_hash(&inventory.file(&name)?.text))))
            .collect();
        *case.change.map_or(&mut record.explanation, |at| {
            &mut record.changes[at].explanation
        }) = Some(Box::new(found.explanation));
    }
}

fn cases(verdicts: &Verdicts, options: &Wanted, memory: &mut instrument::Memory) -> Vec<Case> {
    let mut types: HashMap<&str, &str> = HashMap::new();
    let chosen = if options.is_one_function {
        findings(verdicts)
    } else {
        worth_explaining(verdicts, options.prefers_open)
    };
    for finding in chosen {
        types
            .entry(&finding.function.key)
            .or_insert(finding.test_type());
    }
    let mut cases = Vec::new();
    for (at, function) in verdicts.functions.iter().enumerate() {
        let Some(&test_type) = types.get(&*function.key) else {
            continue;
        };
        let passing = (0..)
            .zip(&function.replacements)
            .filter(|(_, it)| it.result(test_type) == Some(TrialResult::Passed));
        let slot = Some(memory.slot(&function.key));
        cases.push(Case {
            function: at,
            change: None,
            is_watched: true,
            key: function.key.clone(),
            switches: passing.map(|(choice, _)| Switch { slot, choice }).collect(),
            test_type: test_type.to_owned(),
            tests: best_placed(verdicts, function, test_type)
                .into_iter()
                .map(TestRecord::key)
                .take(MOST_TESTS + 1)
                .collect(),
        });
    }
    cases
}

/// A case for each small change that survived. Adds a switch for each to the plan.
fn survivors(
    inventory: &Inventory,
    verdicts: &Verdicts,
    settings: &Settings,
    plan: &mut Plan,
    memory: &mut instrument::Memory,
) -> Vec<Case> {
    let mut known = HashMap::new();
    for (at, function) in verdicts.functions.iter().enumerate() {
        for (position, change) in function
            .changes
            .iter()
            .enumerate()
            .filter(|(_, it)| it.status(ALL) == ChangeStatus::Survived)
        {
            known.insert(
                (
                    FunctionKey::from(&*function.key),
                    change.bytes.start,
                    change.replacement.clone(),
                ),
                (at, position),
            );
        }
    }
    let mut changes = deep::changes(
        inventory,
        &known.keys().map(|(key, ..)| key.clone()).collect(),
        settings,
    );
    changes.retain(|change| known.contains_key(&identity(inventory, change)));
    let sites = deep::switches(inventory, &changes, memory);
    let mut cases = Vec::new();
    for (change, site) in changes.iter().zip(&sites) {
        let identity = identity(inventory, change);
        let (function, position) = known[&identity];
        let judged = &verdicts.functions[function];
        let reaching: HashSet<_> = judged.changes[position]
            .reached_by
            .values()
            .flatten()
            .filter_map(|test| Some(verdicts.test(*test)?.key()))
            .collect();
        let tests = best_placed(verdicts, judged, ALL)
            .into_iter()
            .map(TestRecord::key)
            .filter(|key| reaching.contains(key))
            .take(MOST_TESTS + 1)
            .collect();
        let switches = vec![Switch {
            slot: Some(site.slot),
            choice: 0,
        }];
        cases.push(Case {
            function,
            change: Some(position),
            is_watched: false,
            key: identity.0,
            switches,
            test_type: ALL.to_owned(),
            tests,
        });
    }
    plan.sites.extend(sites);
    cases
}

/// What identifies a small change across builds: its function, its first byte and its new text.
fn identity(inventory: &Inventory, change: &deep::Change) -> (FunctionKey, usize, String) {
    let file = &inventory.files[change.file];
    let record = deep::describe(change, &file.text);
    (
        change.function(inventory).key(&file.name),
        record.bytes.start,
        record.replacement,
    )
}
