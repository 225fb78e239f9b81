//! Makes a record of each chosen function, from what the build and the unchanged runs have shown of it.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};

use super::baseline::Baselines;
use super::records::reach_of;
use super::trial::Subject;
use crate::build::cargo::Artifacts;
use crate::build::instrument::leaves::Leaves;
use crate::build::instrument::{Ability, Plan, Site, SiteKind, compile_time};
use crate::build::{Builder, Built};
use crate::events::Events;
use crate::exec::{Test, TestId, TestStatus};
use crate::failure::Failure;
use crate::results::analysis::{Analysis, FunctionRecord, TestRecord};
use crate::source::diff::{TestSource, Touched};
use crate::source::scan::{Function, Inventory, SourceFile};
use crate::source::shared_state::SharedState;
use crate::source::{DOC, FunctionKey, Project, SkipReason};
use crate::words::counted;

/// Returns the functions to try, each with its position among the records.
pub fn add_functions(
    builder: &Builder,
    touched: Option<&Touched>,
    plan: &Plan,
    built: &Built,
    baselines: &Baselines,
    analysis: &mut Analysis,
) -> Result<Vec<(usize, Subject)>> {
    let Project {
        inventory,
        workspace,
        filter,
        ..
    } = builder.project;
    let mut filter = filter.clone();
    if let Some(touched) = touched {
        filter.keys = sharing_a_test(touched, inventory, plan, &built.suite.tests, baselines);
    }
    let sites: HashMap<(usize, SiteKind), &Site> = plan
        .sites
        .iter()
        .map(|site| ((site.file, site.kind), site))
        .collect();
    let never_run = compile_time::only_evaluated(inventory, plan);
    let builds_itself = tests_start_cargo(inventory, &analysis.tests);
    let leaves = Leaves::new(inventory);
    let shared_state = SharedState::of(inventory);
    let mut subjects = Vec::new();
    analysis.unseen = inventory
        .files
        .iter()
        .flat_map(|file| file.items.unseen.clone())
        .chain(built.artifacts.expansions.unseen.clone())
        .collect();
    for (index, file) in inventory.files.iter().enumerate() {
        let runs_in_build = workspace.runs_in_build(&file.package);
        for (at, function) in file
            .items
            .functions
            .iter()
            .enumerate()
            .filter(|(_, it)| filter.matches(file, it))
        {
            let mut record = FunctionRecord {
                value_type: leaves.of(function),
                ..FunctionRecord::of(file, function)
            };
            if let Some(site) = sites.get(&(index, SiteKind::Function(at))) {
                let ability = match function.expansion {
                    Some(_) => as_expanded(site, function, plan, inventory, &built.artifacts),
                    None => as_compiled(site, file, inventory, &built.artifacts, builder.events),
                };
                let Some(ability) = ability else {
                    analysis.not_compiled.insert(record.key);
                    continue;
                };
                record.skip = record.skip.or(skip_reason(ability));
                record.has_probe = matches!(ability, Ability::Switches | Ability::Counts(_))
                    || never_run.contains(&site.slot);
                record.evidence = reach_of(site.slot, baselines);
                if record.skip.is_none() && !record.evidence.reach.is_empty() {
                    let changes_shared_state = shared_state.may_be_changed_by(file, function);
                    let is_in_doubt = changes_shared_state
                        && add_dependent_tests(&mut record.evidence.reach, &analysis.tests);
                    let label = (!is_in_doubt)
                        .then(|| format!("{} ({}:{})", function.name, file.name, function.line));
                    subjects.push((
                        analysis.functions.len(),
                        Subject {
                            label,
                            changes_shared_state,
                            ..Subject::new(site.slot, &function.identifier)
                        },
                    ));
                }
            }
            // It may run where no probe sees it: in the compiler, in a build script, or in a build that a test starts.
            let is_unreached = record.skip.is_none() && record.evidence.reach.is_empty();
            record.needs_rebuild = record.skip == Some(SkipReason::ConstFn)
                || is_unreached && (builds_itself || runs_in_build);
            analysis.functions.push(record);
        }
    }
    let is_a_share = filter.shard.is_some() || filter.keys.is_some() || touched.is_some();
    require_a_switch(analysis, is_a_share)?;
    Ok(subjects)
}

/// A test that passes only after another may need what the function has set up there, without ever calling it. Says
/// whether there is such a test.
fn add_dependent_tests(reach: &mut Vec<TestId>, tests: &[TestRecord]) -> bool {
    let is_beside = |test: &TestRecord| {
        let mut callers = reach.iter().map(|id| &tests[id.index()]);
        callers.any(|it| {
            (&it.package, &it.target, &it.test_type)
                == (&test.package, &test.target, &test.test_type)
        })
    };
    let dependent: Vec<TestId> = TestId::over(tests)
        .filter(|(_, test)| test.status == TestStatus::NeedsEarlierTest && is_beside(test))
        .map(|(id, _)| id)
        .collect();
    reach.extend(&dependent);
    reach.sort();
    reach.dedup();
    !dependent.is_empty()
}

/// What a function's site can do in this build. `None` if the build has left the function out.
fn as_compiled(
    site: &Site,
    file: &SourceFile,
    inventory: &Inventory,
    artifacts: &Artifacts,
    events: Events,
) -> Option<Ability> {
    let ability = site.current().ability;
    if ability == Ability::Nothing {
        Some(Ability::Nothing)
    } else if artifacts.compiled.contains(&site.slot) {
        Some(ability)
    } else if artifacts.read_unedited.contains(&file.path) && !inventory.includes_as_text(file) {
        events.warn(format!(
            "{} was compiled without the code that we add, so it is not measured",
            file.name
        ));
        Some(Ability::Nothing)
    } else {
        None
    }
}

/// The same for a function that a macro writes, whose guard is in its template.
fn as_expanded(
    site: &Site,
    function: &Function,
    plan: &Plan,
    inventory: &Inventory,
    artifacts: &Artifacts,
) -> Option<Ability> {
    if let Some(template) = artifacts.expansions.templates.get(&site.slot) {
        return plan
            .sites
            .iter()
            .rfind(|it| it.slot == *template)
            .map(|it| it.current().ability);
    }
    let expected = plan
        .template_site(inventory, function)
        .map_or(Ability::Nothing, |at| plan.sites[at].current().ability);
    (expected == Ability::Nothing).then_some(expected)
}

fn skip_reason(ability: Ability) -> Option<SkipReason> {
    match ability {
        Ability::Switches => None,
        Ability::Counts(reason) => Some(reason),
        Ability::StaysConst => Some(SkipReason::ConstFn),
        Ability::Nothing => Some(SkipReason::DoesNotCompile),
    }
}

pub fn tests_start_cargo(inventory: &Inventory, tests: &[TestRecord]) -> bool {
    let mut starters = inventory
        .files
        .iter()
        .filter(|file| file.is_test && file.starts_cargo());
    starters.any(|file| {
        tests
            .iter()
            .any(|test| test.package == file.package && test.target == file.target)
    })
}

/// The functions whose verdict a diff can have changed, or `None` for all.
fn sharing_a_test(
    touched: &Touched,
    inventory: &Inventory,
    plan: &Plan,
    tests: &[Test],
    baselines: &Baselines,
) -> Option<HashSet<FunctionKey>> {
    let mut reach = Vec::new();
    for site in plan
        .sites
        .iter()
        .filter(|site| matches!(site.kind, SiteKind::Function(_)))
    {
        let key = FunctionKey::from(site.key.as_str());
        if site.current().ability == Ability::Nothing && touched.edited.contains(&key) {
            return None;
        }
        reach.push((
            key,
            reach_of(site.slot, baselines)
                .reach
                .into_iter()
                .map(TestId::index)
                .collect(),
        ));
    }
    let sources = tests.iter().map(|test| TestSource {
        name: &test.name,
        is_doctest: test.target == DOC,
        place: test.place.as_ref(),
        lines: test.lines,
    });
    Some(touched.with_coverage(&reach, &sources.collect::<Vec<_>>(), inventory))
}

/// A run in which our build has lost every chosen function must not read as 0/0.
fn require_a_switch(analysis: &Analysis, is_a_share: bool) -> Result<()> {
    let wanted: Vec<_> = analysis
        .functions
        .iter()
        .filter(|it| it.skip.is_none_or(SkipReason::is_shortfall))
        .collect();
    if !wanted.is_empty()
        && wanted
            .iter()
            .all(|it| it.skip == Some(SkipReason::DoesNotCompile))
    {
        bail!(
            "none of the {} compiles with the code that we add, though `cargo test` builds them\n\
             help: `--verbose` says what the compiler rejected; please report it",
            counted(wanted.len(), "chosen function")
        );
    }
    if wanted.is_empty() && !analysis.not_compiled.is_empty() && !is_a_share {
        let text = "no chosen function is in this build\nhelp: pass the `--features`, `--target` or target flags that compile them";
        return Err(Failure::NothingMeasured(text.to_owned()).into());
    }
    Ok(())
}
