//! `--rebuild`: really replaces the bodies that no switch can reach.

use anyhow::Result;

use super::plain_cargo::PlainCargo;
use super::transcript::TestResult;
use super::{edits, judge};
use crate::build::Builder;
use crate::exec::{TestId, TestStatus};
use crate::measure::functions::tests_start_cargo;
use crate::results::analysis::{Analysis, Evidence, FunctionRecord, TestRecord};
use crate::results::verdicts::{Verdict, judge_function};
use crate::source::{ALL, Project, SkipReason};
use crate::words::counted;

pub fn measure(builder: &Builder, analysis: &mut Analysis) -> Result<()> {
    let chosen: Vec<usize> = (0..analysis.functions.len())
        .filter(|at| {
            analysis.functions[*at].needs_rebuild
                || is_doubtful_gap(builder.project, analysis, &analysis.functions[*at])
        })
        .collect();
    let count = chosen.len();
    if count == 0 {
        return Ok(());
    }
    let Builder {
        project,
        running,
        places,
        folder,
        events,
        ..
    } = builder;
    super::plain_cargo::require_safe_servers(&analysis.tests, running)?;
    events.enter("rebuild");
    let mut cargo = PlainCargo::open(
        project.workspace,
        &project.inventory,
        folder,
        places,
        running,
        &analysis.scope,
    )?
    .with_unchanged_runs(&analysis.scope, *events)?;
    let tests = judge::steady_tests(&cargo, &analysis.tests);
    // We cannot tell what these reach, so each may be the one that would notice.
    let is_silent = |(id, test): &(TestId, &TestRecord)| {
        test.status != TestStatus::Failing && tests.iter().all(|it| it.0 != *id)
    };
    let silent: Vec<_> = TestId::over(&analysis.tests).filter(is_silent).collect();
    events.start(
        "Rebuilding",
        format!("for {}", counted(count, "function")),
        count,
    );
    for at in chosen {
        let known = &mut analysis.functions[at];
        let mut record = known.clone();
        measure_one(&mut cargo, project, &tests, &silent, &mut record)?;
        // A verdict that the switch has given is better than none.
        if known.needs_rebuild || record.skip.is_none() {
            *known = record;
        }
        events.advance();
    }
    events.enter("report");
    Ok(())
}

/// Whether the function is unchecked where we see it run, but may also run where we do not.
fn is_doubtful_gap(project: &Project, analysis: &Analysis, record: &FunctionRecord) -> bool {
    judge_function(analysis, record).verdict(ALL) == Verdict::Unchecked
        && (project.workspace.runs_in_build(&record.package)
            || tests_start_cargo(&project.inventory, &analysis.tests))
}

fn measure_one(
    cargo: &mut PlainCargo,
    project: &Project,
    tests: &[(TestId, &TestRecord)],
    silent: &[(TestId, &TestRecord)],
    record: &mut FunctionRecord,
) -> Result<()> {
    let inventory = &project.inventory;
    let Some((file, function)) = inventory.function(&record.file, &record.key) else {
        return Ok(());
    };
    let Some(tripwire) = edits::edited(inventory, file, function, &edits::tripwire()) else {
        return Ok(());
    };
    let tripped = cargo.with(&tripwire)?;
    // A panic at compile time shows that the compiler runs the function, and that can matter to any test.
    let mut reaching = tests.to_vec();
    reaching.retain(|(_, test)| !tripped.has_compiled || tripped.of(test) != TestResult::Passed);
    if reaching.is_empty() {
        record.needs_rebuild = false;
        if record.skip == Some(SkipReason::ConstFn) && !tests.is_empty() && silent.is_empty() {
            record.has_probe = true;
            record.evidence = Evidence::default();
        }
        return Ok(());
    }
    let mut evidence = Evidence {
        reach: reaching.iter().chain(silent).map(|(id, _)| *id).collect(),
        ..Evidence::default()
    };
    evidence.reach.sort();
    let mut tried = Vec::new();
    let mut has_compiled = false;
    for replacement in edits::replacements(function, &project.values) {
        let texts = edits::edited(inventory, file, function, &replacement).unwrap_or_default();
        let outcomes = judge::outcomes(cargo, &texts, &reaching)?;
        has_compiled |= outcomes.is_some();
        // With a value that fails the build, no test has passed.
        let unheard = silent
            .iter()
            .chain(reaching.iter().filter(|_| outcomes.is_none()));
        let reason = if outcomes.is_some() {
            SkipReason::UnheardTests
        } else {
            SkipReason::DoesNotCompile
        };
        let mut by_type = outcomes.clone().unwrap_or_default();
        for (id, test) in unheard {
            by_type
                .entry(test.test_type.clone())
                .or_default()
                .unheard
                .push((*id, reason));
        }
        for (test_type, outcome) in by_type {
            evidence
                .outcomes
                .entry(test_type)
                .or_default()
                .push(outcome);
        }
        tried.push(replacement);
    }
    record.needs_rebuild = false;
    record.has_probe = has_compiled;
    if !has_compiled {
        record.skip = Some(SkipReason::DoesNotCompile);
    } else {
        record.skip = None;
        record.replacements = tried;
        record.evidence = evidence;
    }
    Ok(())
}
