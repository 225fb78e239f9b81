//! Suite -> Coverage: runs each test unchanged, to learn what it reaches and whether it can be a witness.

mod company;
pub mod reading;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use crate::lab::{Company, Confinement, Lab, Lane};
use crate::model::{Events, Judge, Slot, Test, TestId, counted};
use crate::parallel;
use crate::process::{Ending, Run};
use crate::suite::TestArguments;

/// How often a test that failed is run alone before we say what is wrong with it.
const RUNS_ALONE: usize = 4;

#[derive(Debug)]
pub struct Coverage {
    /// One for each test.
    pub baselines: Vec<Baseline>,
    /// The tests that reach each slot, and how often.
    pub reach: HashMap<Slot, Vec<(TestId, u32)>>,
}

#[derive(Debug, Clone)]
pub struct Baseline {
    pub standing: Standing,
    /// The test's own, unless it ends the process itself.
    pub judge: Judge,
    pub duration: Duration,
    pub peak_memory: u64,
    /// How many slots it reaches.
    pub breadth: usize,
    pub shows_refusal: bool,
    pub passes: u32,
    /// Known only if some test left a trace.
    pub habit: Option<Habit>,
    /// It failed beside other tests, and passes alone.
    pub collided: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    Sound,
    Flaky,
    /// It needs what an earlier test leaves behind.
    NeedsCompany,
    /// It writes where the sandbox does not let it. With its output.
    NeedsWrites(String),
    /// With its output.
    Failing(String),
}

/// What a test has in common with others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    Private,
    /// A port, or a file outside the copy.
    Shares,
    /// It writes to the copy.
    Litters,
}

type Hits = Vec<(Slot, u32)>;

pub fn measure(
    tests: &[Test],
    arguments: &TestArguments,
    (lab, lanes): (&Lab, &mut [Lane]),
    events: Events,
) -> Result<Coverage> {
    events.start("Running", format!("{} unchanged", counted(tests.len(), "test")), tests.len());
    lab.clear_litter()?;
    let first = parallel::map(lanes, tests, |lane, test| {
        let (run, _) = lab.run(lane, test, lab.unchanged(Company::Any, Confinement::Usual))?;
        events.advance();
        Ok(Baseline::of(test, run))
    });
    let mut measured: Vec<(Baseline, Hits)> = first.into_iter().collect::<Result<_>>()?;

    // A test may have passed only on another's litter, and we must know whose litter it is.
    if lab.clear_litter()? {
        let passing: Vec<usize> = (0..tests.len())
            .filter(|at| measured[*at].0.standing == Standing::Sound && !measured[*at].1.is_empty())
            .collect();
        let privacy = parallel::map(lanes, &passing, |lane, at| is_private(lab, lane, &tests[*at], &measured[*at].0));
        for (at, is_private) in passing.into_iter().zip(privacy) {
            let (baseline, _) = &mut measured[at];
            baseline.habit = Some(if is_private? { Habit::Private } else { Habit::Shares });
        }
    }
    let Some(lane) = lanes.first_mut() else { anyhow::bail!("there is no worker") };
    for (test, (baseline, hits)) in tests.iter().zip(&mut measured) {
        if baseline.standing != Standing::Sound || baseline.habit == Some(Habit::Shares) {
            examine_alone(lab, lane, test, baseline, hits)?;
        }
    }
    let (mut baselines, hits): (Vec<Baseline>, Vec<Hits>) = measured.into_iter().unzip();
    company::excuse(tests, &mut baselines, arguments, lab, lane)?;

    let mut reach: HashMap<Slot, Vec<(TestId, u32)>> = HashMap::new();
    for ((baseline, hits), id) in baselines.iter().zip(hits).zip(0..) {
        if !matches!(baseline.standing, Standing::Failing(_) | Standing::NeedsCompany) {
            hits.into_iter().for_each(|(slot, count)| reach.entry(slot).or_default().push((TestId(id), count)));
        }
    }
    Ok(Coverage { baselines, reach })
}

/// Whether the test passes with no right to anything that another could use.
pub fn is_private(lab: &Lab, lane: &mut Lane, test: &Test, baseline: &Baseline) -> Result<bool> {
    let mut conditions = lab.unchanged(Company::Any, Confinement::Strict);
    // A client can wait for ever for a server that was refused its port.
    conditions.limits.time = 3 * baseline.duration + Duration::from_secs(1);
    Ok(lab.can_be_strict() && {
        let (run, _) = lab.run(lane, test, conditions)?;
        // A test that expects a panic, or only logs an error, can pass on the refusal itself.
        reading::passed(baseline.judge, &run) && !reading::shows_refusal(&run.output)
    })
}

fn examine_alone(lab: &Lab, lane: &mut Lane, test: &Test, baseline: &mut Baseline, hits: &mut Hits) -> Result<()> {
    let failed_before = baseline.standing != Standing::Sound;
    let mut results: Vec<(Baseline, Hits)> = Vec::new();
    let mut litters = false;
    let passes =
        |results: &[(Baseline, Hits)]| results.iter().filter(|(each, _)| each.standing == Standing::Sound).count();
    while results.len() < RUNS_ALONE {
        let (run, left_trace) = lab.run(lane, test, lab.unchanged(Company::Alone, Confinement::Usual))?;
        let met_limit = matches!(run.ending, Ending::Limit(_));
        litters |= left_trace;
        results.push(Baseline::of(test, run));
        let is_mixed = (1..results.len()).contains(&passes(&results));
        if met_limit || is_mixed || !failed_before && passes(&results) > 0 {
            break;
        }
    }
    let (runs, passes) = (results.len(), passes(&results));
    let telling = results.into_iter().max_by_key(|(each, _)| each.standing == Standing::Sound);
    (*baseline, *hits) = telling.unwrap_or_else(|| (baseline.clone(), hits.clone()));
    if passes == runs {
        let habit = Some(if litters { Habit::Litters } else { Habit::Shares });
        *baseline = Baseline { habit, collided: failed_before, passes: passes as u32, ..baseline.clone() };
    } else if passes > 0 {
        baseline.standing = Standing::Flaky;
    } else if let (Standing::Failing(output), true) = (baseline.standing.clone(), lab.has_sandbox()) {
        let (free, free_hits) =
            Baseline::of(test, lab.run(lane, test, lab.unchanged(Company::Alone, Confinement::None))?.0);
        if free.standing == Standing::Sound {
            (baseline.standing, *hits) = (Standing::NeedsWrites(output), free_hits);
        }
    }
    Ok(())
}

impl Baseline {
    fn of(test: &Test, run: Run) -> (Baseline, Hits) {
        // Under cargo, a test that calls `exit(0)` passes.
        let ends_itself =
            test.judge == Judge::Summary && run.ending == Ending::Exited(0) && !run.output.contains("test result: ");
        let judge = if ends_itself { Judge::Succeeds } else { test.judge };
        let passed = reading::passed(judge, &run);
        let shows_refusal = reading::shows_refusal(&run.output);
        let standing = match &run.ending {
            _ if passed => Standing::Sound,
            Ending::Limit(cause) => Standing::Failing(format!(
                "{}\nended by {}; see `--timeout` and `--memory-limit`",
                run.output,
                cause.phrase()
            )),
            _ => Standing::Failing(run.output),
        };
        let (duration, peak_memory, breadth) = (run.duration, run.usage.peak_memory, run.hits.len());
        (
            Baseline {
                standing,
                judge,
                duration,
                peak_memory,
                breadth,
                shows_refusal,
                passes: passed.into(),
                habit: None,
                collided: false,
            },
            run.hits,
        )
    }
}
