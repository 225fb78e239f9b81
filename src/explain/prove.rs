//! Proves the mends: one build with all of them in, in which each must pass on the real code and fail with a replacement.

use crate::explain::privacy::Privacy;
use crate::source::scan::SourceFile;
use std::collections::HashMap;
use std::io::{Seek, Write};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::found::Found;
use super::mend::Mend;
use super::watched_build::watchers;
use super::watcher::Watcher;
use crate::build::Builder;
use crate::build::cargo::Build;
use crate::build::instrument::{Ability, Form, Plan, Site, SiteKind};
use crate::exec::{Ending, Slot, Switch, Test};
use crate::measure::Baselines;
use crate::parallel;
use crate::runtime::protocol::TRY;
use crate::source::TestKey;
use crate::source::scan::Inventory;
use crate::words::counted;

/// How often a mend must pass on the real code and fail with the replacement. Once is too few, as a value can be random.
const RUNS: usize = 3;
/// A test that notices only one of two replacements is not worth a long set-up.
const LONGEST_FOR_ONE: usize = 200;

/// Gives each finding the first of its mends that notices every replacement, or else the first that notices the type's
/// default. One that only notices the other value would pin the default, and leave the gap. `tests` are those that were watched.
pub fn prove(
    builder: &Builder,
    found: &mut [Found],
    build: Build,
    mut plan: Plan,
    tests: &[Test],
    baselines: &Baselines,
    privacy: &Privacy,
) -> Result<()> {
    let inventory = &builder.project.inventory;
    let first_site = plan.sites.len();
    let numbers = add_mends(&mut plan, inventory, found);
    if plan.sites.len() == first_site {
        return Ok(());
    }
    let mendable = found.iter().filter(|it| !it.mends.is_empty()).count();
    builder.events.status(
        "Proving",
        format!("patches for {}", counted(mendable, "finding")),
    );
    let build = Build {
        only_doctests: Some(Vec::new()),
        ..build
    };
    let memory = builder.memory(&build, plan.sites.len());
    let mut built = builder.build(&build, &mut plan, memory)?;
    builder.events.enter("explain");
    let rebuilt = Rebuilt::of(&built.suite.tests);
    let mut watchers = watchers(builder, &mut built.workers, privacy);
    let proved = parallel::map(
        &mut watchers,
        &numbers,
        |watcher, (each, start)| -> Result<_> {
            let mut best = None;
            for ((mend, id), number) in each.mends.iter().zip(*start..) {
                let is_built = plan.sites[first_site + number as usize].form == 0;
                let Some(test) = rebuilt
                    .test_of(mend, number, &tests[id.index()])
                    .filter(|_| is_built)
                else {
                    continue;
                };
                let usual = baselines.by_test[id.index()].duration;
                let mut noticed = 0;
                while noticed < each.switches.len()
                    && holds(watcher, &test, usual, &each.switches[noticed], number)?
                {
                    noticed += 1;
                }
                if noticed == each.switches.len() {
                    best = Some(mend);
                    break;
                }
                best = best.or((noticed > 0 && mend.length() <= LONGEST_FOR_ONE).then_some(mend));
            }
            Ok(best.map(|mend| mend.patch(|text| formatted(text, mend.file))))
        },
    );
    for (each, patch) in found.iter_mut().zip(proved) {
        each.explanation.patch = patch?;
    }
    Ok(())
}

/// `None` where there is no rustfmt.
fn formatted(text: &str, file: &SourceFile) -> Option<String> {
    let mut input = tempfile::tempfile().ok()?;
    input
        .write_all(text.as_bytes())
        .and_then(|()| input.rewind())
        .ok()?;
    let mut rustfmt = Command::new("rustfmt");
    let output = rustfmt
        .arg(format!("--edition={}", file.edition))
        .current_dir(file.path.parent()?)
        .stdin(input)
        .output()
        .ok()?;
    String::from_utf8(output.stdout)
        .ok()
        .filter(|_| output.status.success())
}

/// The tests of the build that has the mends in.
struct Rebuilt<'a> {
    by_name: HashMap<&'a str, &'a Test>,
    by_key: HashMap<TestKey, &'a Test>,
}

impl<'a> Rebuilt<'a> {
    fn of(tests: &'a [Test]) -> Self {
        Rebuilt {
            by_name: tests
                .iter()
                .filter_map(|it| Some((it.name.rsplit("::").next()?, it)))
                .collect(),
            by_key: tests.iter().map(|test| (test.key(), test)).collect(),
        }
    }

    /// The test that runs a mend: a new one of its own, or else the one that was watched.
    fn test_of(&self, mend: &Mend, number: u32, watched: &Test) -> Option<Test> {
        match mend.test_name(number) {
            Some(name) => self.by_name.get(&*name).map(|test| Test::clone(test)),
            None => self.by_key.get(&watched.key()).map(|test| Test {
                room: watched.room,
                ..Test::clone(test)
            }),
        }
    }
}

/// Adds a site for each mend, and returns each finding with the number of its first mend.
fn add_mends<'a, 'b>(
    plan: &mut Plan,
    inventory: &Inventory,
    found: &'a [Found<'b>],
) -> Vec<(&'a Found<'b>, u32)> {
    let first_site = plan.sites.len();
    let mut numbers = Vec::new();
    for each in found {
        let start = (plan.sites.len() - first_site) as u32;
        for ((mend, ..), number) in each.mends.iter().zip(start..) {
            plan.sites.push(site(inventory, mend, number));
        }
        numbers.push((each, start));
    }
    numbers
}

fn site(inventory: &Inventory, mend: &Mend, number: u32) -> Site {
    let edit = mend.edit(number);
    let file = inventory
        .files
        .partition_point(|file| file.name < mend.file.name);
    let key = format!("mend {number}");
    let extent = edit.at.clone();
    let forms = vec![Form::new(vec![edit], Ability::Switches), Form::nothing()];
    Site {
        key,
        slot: Slot::default(),
        file,
        kind: SiteKind::Watch,
        item: extent.clone(),
        extent,
        forms,
        form: 0,
    }
}

/// Whether the test, with mend `number` in it, passes on the real code and panics with the switch on, every time.
fn holds(
    watcher: &mut Watcher,
    test: &Test,
    usual: Duration,
    switch: &Switch,
    number: u32,
) -> Result<bool> {
    for _ in 0..RUNS {
        let real = watcher.run(test, usual, Switch::default(), (TRY, number))?;
        if !real.has_passed {
            return Ok(false);
        }
        let replaced = watcher.run(test, usual, switch.clone(), (TRY, number))?;
        let has_noticed = !replaced.has_passed
            && !replaced.run.hits.is_empty()
            && matches!(replaced.run.ending, Ending::Exited(101));
        if !has_noticed {
            return Ok(false);
        }
    }
    Ok(true)
}
