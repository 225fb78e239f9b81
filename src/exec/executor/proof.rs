//! Finds the best sandbox that this machine allows, and has it prove itself.
//!
//! The proof is a process that tries to harm a file of ours, started just as a test is. So a sandbox that does not hold is
//! never used, whatever the system has told us.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::places::Places;
use super::settings::Settings;
use crate::events::Events;
use crate::exec::process::{Keep, Launcher, Order};
use crate::exec::{Ending, Launch, Limits, Refusal, Room, RunSupport, Switch, Way};
use crate::failure::Failure;
use crate::files;

/// The first argument that makes this program try its sandbox.
pub const ROLE: &str = "__prove-sandbox";
const CONTENT: &str = "unharmed";
/// Printed if a folder that was there before could be removed.
const REMOVED: &str = "removed the folder";

/// The process of the proof. It harms only the two entries that [`prove`] has made in `folder`.
pub fn try_to_harm(folder: &Path) {
    let file = folder.join("file");
    let _ = std::fs::write(&file, "harmed");
    let _ = filetime::set_file_mtime(&file, filetime::FileTime::zero());
    if std::fs::remove_dir_all(folder.join("folder")).is_ok() {
        // Not `println!`, which panics if nobody listens.
        let _ = std::io::Write::write_all(&mut io::stdout(), REMOVED.as_bytes());
    }
}

/// Sets `settings.support`, and says what that promises. `can_be_watched` is false if the tests are built for another
/// instruction set.
pub fn choose_sandbox(
    settings: &mut Settings,
    places: &Places,
    can_be_watched: bool,
    events: Events,
) -> Result<()> {
    let mut ways: Vec<(Way, bool, bool)> = Vec::new();
    if settings.wants_sandbox {
        ways.extend([
            (Way::View, true, true),
            (Way::InPlace, true, true),
            (Way::View, true, false),
            (Way::Copy, true, false),
        ]);
    } else {
        ways.extend([(Way::Copy, false, true), (Way::Copy, false, false)]);
    }
    ways.retain(|(way, _, is_watched)| {
        if cfg!(target_os = "linux") {
            can_be_watched || !is_watched
        } else {
            *way == Way::Copy && !is_watched
        }
    });
    let mut complaints = Vec::new();
    for (way, is_confined, is_watched) in ways {
        settings.support = RunSupport {
            way,
            is_confined,
            is_watched,
            ..settings.support
        };
        match prove(settings, places) {
            Ok(()) => {
                announce(settings, &complaints, can_be_watched, events);
                return Ok(());
            }
            Err(error) if Failure::is_interrupt(&error) => return Err(error),
            Err(error) => complaints.push(error.root_cause().to_string()),
        }
    }
    let why = complaints.pop().unwrap_or_default();
    ensure!(settings.wants_sandbox, "cannot run tests: {why}");
    bail!(
        "there is no sandbox here ({why}), so replaced code could change or delete any file that you can\n\
     help: where that is fine, as in a container or a CI job, pass `--no-sandbox`, or put `sandbox = false` under [workspace.metadata.discover]"
    )
}

fn prove(settings: &Settings, places: &Places) -> Result<()> {
    let support = settings.support;
    if support.way == Way::View
        && let Some(folder) = &places.unviewable
    {
        bail!("`{folder}` has a mount inside it");
    }
    let folder = places.scratch.join("proof");
    let temporary = places.scratch.join("proof-tmp");
    files::renew_folder(&temporary)?;
    files::write(&folder.join("folder/entry"), "")?;
    files::write(&folder.join("file"), CONTENT)?;
    let time = files::modified(&folder.join("file"));
    // The user may have opened the temporary folder, which holds ours.
    let settings = Settings {
        writable: Vec::new(),
        ..settings.clone()
    };
    let sandbox = places.sandbox(&settings, Room::Usual, &temporary, None, &[]);
    let program = std::env::current_exe()?.to_string_lossy().into_owned();
    let order = Order {
        launch: Launch {
            command: vec![program, ROLE.to_owned(), folder.to_string()],
            folder: folder.clone(),
            env: BTreeMap::new(),
        },
        switch: Some(Switch::default()),
        limits: Limits {
            time: Duration::from_secs(60),
            ..Limits::default()
        },
        output: Keep::Ends,
        clears_up: true,
        has_services: false,
    };
    let run = Launcher::start(&places.setup(sandbox, 0, 0, &temporary))?.run(&order, || {})?;
    if let Ending::NotStarted(why) = &run.ending {
        bail!(
            "{}",
            why.split_once("`: ").map_or(&**why, |(_, cause)| cause)
        );
    }
    let is_unharmed = fs_err::read_to_string(folder.join("file"))? == CONTENT
        && files::modified(&folder.join("file")) == time
        && folder.join("folder/entry").exists();
    let was_seen = !run.footprint.wrote.is_empty() || !run.footprint.refusals.is_empty();
    ensure!(
        run.ending == Ending::Exited(0),
        "a process cannot run there"
    );
    ensure!(is_unharmed || !support.is_confined, "a write got through");
    ensure!(
        was_seen
            && run
                .footprint
                .refusals
                .iter()
                .all(|it| matches!(it, Refusal::Write(_)))
            || !support.is_watched,
        "this system does not let us look into tests"
    );
    // Before Linux 6.6, an overlay on a tmpfs mounts, but cannot do that.
    ensure!(
        run.output.contains(REMOVED) || support.way != Way::View,
        "a view cannot remove a folder on this kernel"
    );
    Ok(())
}

/// `complaints` say why each better way could not be had.
fn announce(settings: &Settings, complaints: &[String], can_be_watched: bool, events: Events) {
    let RunSupport {
        way,
        is_confined,
        is_watched,
        ..
    } = settings.support;
    let why = complaints.last().map_or("", String::as_str);
    events.status(
        "Sandbox",
        match way {
            Way::View => {
                "a private view: tests see the real paths, and what they write is thrown away"
                    .to_owned()
            }
            Way::InPlace => format!(
                "in place and read-only, with a copy for tests that must write, since {why}"
            ),
            Way::Copy if is_confined => {
                "a copy of the workspace, with all else read-only".to_owned()
            }
            Way::Copy => {
                "none: tests run in a copy of the workspace, and can write wherever you can"
                    .to_owned()
            }
        },
    );
    if cfg!(windows) && !settings.services.all {
        events.status(
            "Servers",
            "are kept from your own programs, but not from a tool that a test starts, such as psql",
        );
    } else if !is_confined && !is_watched && !settings.services.all {
        events.warn(
            "with no sandbox here, we cannot keep replaced code from your servers\n\
             help: if a test uses a database whose data you need, stop now, and leave that test out with `-- --skip NAME`",
        );
    } else if is_confined && !is_watched && cfg!(target_os = "linux") {
        let why = if can_be_watched {
            complaints.get(1).map_or(why, String::as_str)
        } else {
            "the tests are built for another processor"
        };
        let servers = match way {
            _ if settings.services.all => "",
            Way::View => {
                "\nnote: no test may use a Unix socket or an outside server, unless `allow-services = true` allows them all"
            }
            _ => {
                "\nnote: no test may open a socket, unless `allow-services = true` allows every server"
            }
        };
        events.warn(format!(
        "we cannot see what tests touch ({why})\n\
         note: so no test may change a file's mode or time, or use a shared folder, and no passing result is reused{servers}"
    ));
    }
}
