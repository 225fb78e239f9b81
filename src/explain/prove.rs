//! Proves the mends: one build with all of them in, in which each must pass on the real code and fail with a replacement.

use std::collections::HashMap;

use anyhow::Result;

use super::watched_build::Found;
use super::watcher::Watcher;
use crate::build::Builder;
use crate::build::cargo::Build;
use crate::build::instrument::{Ability, Form, Plan, Site, SiteKind};
use crate::exec::{Ending, Slot, Switch, Test};
use crate::measure::Baselines;
use crate::parallel;
use crate::runtime::protocol::TRY;
use crate::words::counted;

/// Each way, since a value can be random.
const RUNS: usize = 3;

/// Gives each finding the first of its mends that holds. `tests` are those that were watched.
pub fn prove(
    builder: &Builder,
    found: &mut [Found],
    build: Build,
    mut plan: Plan,
    tests: &[Test],
    baselines: &Baselines,
) -> Result<()> {
    let (inventory, first_site) = (&builder.project.inventory, plan.sites.len());
    let mut numbers = Vec::new();
    for each in found.iter() {
        let start = (plan.sites.len() - first_site) as u32;
        for ((mend, ..), number) in each.mends.iter().zip(start..) {
            let (edit, file) = (
                mend.edit(number),
                inventory
                    .files
                    .partition_point(|file| file.name < mend.file.name),
            );
            let (key, extent) = (format!("mend {number}"), edit.at.clone());
            let forms = vec![Form::new(vec![edit], Ability::Switches), Form::nothing()];
            plan.sites.push(Site {
                key,
                slot: Slot::default(),
                file,
                kind: SiteKind::Watch,
                item: extent.clone(),
                extent,
                forms,
                form: 0,
            });
        }
        numbers.push((each, start));
    }
    if plan.sites.len() == first_site {
        return Ok(());
    }
    builder.events.status(
        "Proving",
        counted(
            found.iter().filter(|it| !it.mends.is_empty()).count(),
            "possible mend",
        ),
    );
    let build = Build {
        only_doctests: Some(Vec::new()),
        ..build
    };
    let memory = builder.memory(&build, plan.sites.len());
    let mut built = builder.build(&build, &mut plan, memory)?;
    builder.events.enter("explain");
    let by_name: HashMap<&str, &Test> = built
        .suite
        .tests
        .iter()
        .filter_map(|it| Some((it.name.rsplit("::").next()?, it)))
        .collect();
    let by_key: HashMap<_, &Test> = built
        .suite
        .tests
        .iter()
        .map(|test| (test.key(), test))
        .collect();
    let (support, folder) = (built.executor.support, &builder.places.boards);
    let mut watchers: Vec<Watcher> = built
        .workers
        .iter_mut()
        .take(builder.running.jobs)
        .map(|worker| Watcher {
            worker,
            support,
            folder,
        })
        .collect();
    let proved = parallel::map(
        &mut watchers,
        &numbers,
        |watcher, (each, start)| -> Result<_> {
            for ((mend, id, switch), number) in each.mends.iter().zip(*start..) {
                let watched = &tests[id.index()];
                let test = match mend.test_name(number) {
                    Some(name) => by_name.get(&*name).map(|test| Test::clone(test)),
                    None => by_key.get(&watched.key()).map(|test| Test {
                        room: watched.room,
                        ..Test::clone(test)
                    }),
                };
                let Some(test) =
                    test.filter(|_| plan.sites[first_site + number as usize].form == 0)
                else {
                    continue;
                };
                let mut holds = true;
                for (switch, must_pass) in [(Switch::default(), true), (switch.clone(), false)]
                    .into_iter()
                    .cycle()
                    .take(2 * RUNS)
                {
                    let it = watcher.run(
                        &test,
                        baselines.by_test[id.index()].duration,
                        switch,
                        (TRY, number),
                    )?;
                    let has_noticed = !it.has_passed
                        && !it.run.hits.is_empty()
                        && matches!(it.run.ending, Ending::Exited(101));
                    holds = if must_pass {
                        it.has_passed
                    } else {
                        has_noticed
                    };
                    if !holds {
                        break;
                    }
                }
                if holds {
                    return Ok(Some(mend.patch()));
                }
            }
            Ok(None)
        },
    );
    found
        .iter_mut()
        .zip(proved)
        .try_for_each(|(each, patch)| patch.map(|patch| each.explanation.patch = patch))
}
