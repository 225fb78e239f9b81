//! `--rebuild`: really replaces the bodies that no switch can reach.

use anyhow::Result;

use super::plain_cargo::PlainCargo;
use super::transcript::TestResult;
use super::{edits, judge};
use crate::build::Builder;
use crate::exec::TestId;
use crate::results::analysis::{Analysis, Evidence, FunctionRecord, TestRecord};
use crate::source::{Project, SkipReason};
use crate::words::counted;

pub fn measure(builder: &Builder, analysis: &mut Analysis) -> Result<()> {
    let count = analysis
        .functions
        .iter()
        .filter(|it| it.needs_rebuild)
        .count();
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
    events.enter("rebuild");
    let mut cargo = PlainCargo::start(
        project.workspace,
        &project.inventory,
        folder,
        places,
        running,
        &analysis.scope,
        *events,
    )?;
    let tests = judge::steady_tests(&cargo, &analysis.tests);
    events.start(
        "Rebuilding",
        format!("for {}", counted(count, "function")),
        count,
    );
    for record in analysis.functions.iter_mut().filter(|it| it.needs_rebuild) {
        measure_one(&mut cargo, project, &tests, record)?;
        events.advance();
    }
    events.enter("report");
    Ok(())
}

fn measure_one(
    cargo: &mut PlainCargo,
    project: &Project,
    tests: &[(TestId, &TestRecord)],
    record: &mut FunctionRecord,
) -> Result<()> {
    let inventory = &project.inventory;
    let Some((file, function)) = inventory.function(&record.file, &record.key) else {
        return Ok(());
    };
    let tripped = cargo
        .with(&edits::edited(inventory, file, function, &edits::tripwire()).unwrap_or_default())?;
    // A panic at compile time shows that the compiler runs the function, and that can matter to any test.
    let mut reaching = tests.to_vec();
    reaching.retain(|(_, test)| !tripped.has_compiled || tripped.of(test) != TestResult::Passed);
    if reaching.is_empty() {
        record.needs_rebuild = false;
        if record.skip == Some(SkipReason::ConstFn) && !tests.is_empty() {
            record.has_probe = true;
            record.evidence = Evidence::default();
        }
        return Ok(());
    }
    let mut evidence = Evidence {
        reach: reaching.iter().map(|(id, _)| *id).collect(),
        ..Evidence::default()
    };
    let mut compiled = Vec::new();
    for replacement in edits::replacements(function, &project.values) {
        let texts = edits::edited(inventory, file, function, &replacement).unwrap_or_default();
        let Some(by_type) = judge::outcomes(cargo, &texts, &reaching)? else {
            continue;
        };
        for (test_type, outcome) in by_type {
            evidence
                .outcomes
                .entry(test_type)
                .or_default()
                .push(outcome);
        }
        compiled.push(replacement);
    }
    record.needs_rebuild = false;
    record.has_probe = !compiled.is_empty();
    if compiled.is_empty() {
        record.skip = Some(SkipReason::DoesNotCompile);
    } else {
        record.skip = None;
        record.replacements = compiled;
        record.evidence = evidence;
    }
    Ok(())
}
