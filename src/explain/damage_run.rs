//! `--damage`: runs the user's own command under each finding and survivor.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::watched_build::{Case, WatchedBuild};
use super::watcher::Watcher;
use crate::build::Built;
use crate::build::cargo::path_starting_with;
use crate::events::Events;
use crate::exec::process::Keep;
use crate::exec::{Ending, Launch, Switch, Test};
use crate::explain::damage::{Outputs, with_our_build};
use crate::measure::BaselineStatus;
use crate::parallel;
use crate::results::analysis::Analysis;
use crate::results::{Damage, Effect};
use crate::source::config::shell_words;
use crate::words::counted;

const UNCHANGED_RUNS: usize = 3;

/// The command as a test, so that it gets the room that it needs.
pub fn damage_command(line: &str, Built { artifacts, .. }: &Built) -> Result<Test> {
    let binaries = artifacts.binaries.as_deref();
    let is_program = |path: &camino::Utf8PathBuf| {
        path.extension().unwrap_or_default() == std::env::consts::EXE_EXTENSION
    };
    let programs: Vec<_> = artifacts
        .stand_ins
        .iter()
        .map(|(_, ours)| ours.clone())
        .filter(is_program)
        .collect();
    let env = binaries
        .map(path_starting_with)
        .transpose()?
        .map(|path| ("PATH".to_owned(), Some(path)));
    let folder = std::env::current_dir()?.try_into()?;
    let launch = Launch {
        command: shell_words(&with_our_build(line, &programs)?),
        folder,
        env: env.into_iter().collect(),
    };

    Ok(Test {
        name: line.to_owned(),
        target: "command".to_owned(),
        launch: Arc::new(launch),
        ..Test::default()
    })
}

/// The command is the last of the scene's tests.
pub fn measure_damage(
    analysis: &mut Analysis,
    cases: &[Case],
    watched: &WatchedBuild,
    watchers: &mut [Watcher],
    events: Events,
) -> Result<()> {
    events.enter("damage");
    let (command, baseline) = watched
        .tests
        .last()
        .zip(watched.baselines.by_test.last())
        .context("there is no command")?;
    match &baseline.status {
        BaselineStatus::Sound if baseline.breadth > 0 => {}
        BaselineStatus::Sound => bail!(
            "`{}` runs none of our build's code\nhelp: start the program with `cargo run`, or by its bare name",
            command.name
        ),
        BaselineStatus::Failing(output) => bail!(
            "`{}` fails on unchanged code\n\n{}\n\nhelp: give `--damage` a command that succeeds",
            command.name,
            output.trim()
        ),
        BaselineStatus::ReachesServices(_) => bail!(
            "`{}` reaches a server that it did not start\nhelp: pass `--allow-services`, if replaced code may reach it",
            command.name
        ),
        _ => bail!(
            "`{}` does not always succeed in the sandbox\nhelp: add the folders that it writes to to `writable`",
            command.name
        ),
    }
    let run = |watcher: &mut Watcher, switch: &Switch| {
        watcher.start(command, baseline.duration, switch.clone(), Keep::All)
    };
    let unchanged = |watchers: &mut [Watcher]| -> Result<Vec<String>> {
        parallel::map(watchers, &[(); UNCHANGED_RUNS], |watcher, ()| {
            Ok(run(watcher, &Switch::default())?.output)
        })
        .into_iter()
        .collect()
    };
    let mut outputs = Outputs(unchanged(watchers)?);
    let is_reached = |switch: &&Switch| {
        switch
            .slot
            .and_then(|slot| watched.baselines.reach.get(&slot))
            .is_some_and(|tests| {
                tests
                    .iter()
                    .any(|it| it.0.index() + 1 == watched.tests.len())
            })
    };
    events.start(
        "Running",
        format!(
            "`{}` under {}",
            command.name,
            counted(cases.len(), "change")
        ),
        cases.len(),
    );
    let runs = parallel::map(watchers, cases, |watcher, case| {
        case.switches
            .iter()
            .filter(is_reached)
            .map(|switch| run(watcher, switch))
            .collect::<Result<Vec<_>>>()
            .inspect(|_| events.advance())
    });
    // Again, since a line with the time in it can stay the same for a while.
    outputs.0.extend(unchanged(watchers)?);
    if outputs.varying() > 0.0 {
        let share = (100.0 * outputs.varying()).ceil();
        events.warn(format!(
            "{share}% of the lines that `{}` prints vary by themselves, so damage there cannot be seen",
            command.name
        ));
    }
    for (case, runs) in cases.iter().zip(runs).filter(|(case, _)| {
        case.switches
            .iter()
            .all(|it| it.slot.is_some_and(|slot| watched.switches.contains(&slot)))
    }) {
        let damages = runs?.into_iter().map(|run| {
            let share = outputs.share_changed(&run.output);
            let effect = if run.ending != Ending::Exited(0) {
                Effect::Fails
            } else if share > 0.0 {
                Effect::Differs
            } else {
                Effect::None
            };
            Damage {
                effect,
                share,
                is_reached: true,
            }
        });
        let gravest = damages
            .min_by_key(|damage| damage.effect)
            .unwrap_or(Damage {
                effect: Effect::None,
                share: 0.0,
                is_reached: false,
            });
        let record = &mut analysis.functions[case.function];
        *case
            .change
            .map_or(&mut record.damage, |at| &mut record.changes[at].damage) = Some(gravest);
    }
    Ok(())
}
