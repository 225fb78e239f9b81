//! What the machine has free for tests, within the limits of our control groups.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use procfs::{Current, Meminfo};
use rustix::process::{Resource, getrlimit};

use crate::exec::process::Amounts;

const TMPFS: u64 = 0x0102_1994;

/// Three quarters of the free memory, and half of the free room under `scratch` and of the free tasks.
pub fn free_resources(scratch: &Utf8Path) -> Amounts {
    let available = Meminfo::current().ok().and_then(|it| it.mem_available);
    let memory = available
        .into_iter()
        .chain(group_limits(
            "memory",
            &["memory.max", "memory.limit_in_bytes"],
        ))
        .min();
    let mut memory = memory.map_or(u64::MAX, |bytes| bytes / 4 * 3);
    let mut room = u64::MAX;
    if let Ok(disk) = rustix::fs::statfs(scratch.as_str()) {
        room = disk.f_bavail * disk.f_bsize.unsigned_abs() / 2;
        // Files on a tmpfs are memory too.
        if disk.f_type as u64 == TMPFS {
            room = room.min(memory / 3);
            memory -= room;
        }
    }
    let ceilings = [
        procfs::sys::kernel::pid_max()
            .ok()
            .map(|most| most.unsigned_abs().into()),
        procfs::sys::kernel::threads_max().ok().map(u64::from),
        getrlimit(Resource::Nproc).current,
    ];
    let tasks = ceilings
        .into_iter()
        .flatten()
        .chain(group_limits("pids", &["pids.max"]))
        .min();
    [memory, room, tasks.map_or(u64::MAX, |most| most / 2)]
}

/// The numbers in these files, for our control group and each one above it, in either version of control groups.
fn group_limits(controller: &str, names: &[&str]) -> Vec<u64> {
    let groups = procfs::process::Process::myself()
        .and_then(|us| us.cgroups())
        .map(|it| it.0)
        .unwrap_or_default();
    let mut limits = Vec::new();
    for group in groups {
        let root = match &group.controllers[..] {
            [] => PathBuf::from("/sys/fs/cgroup"),
            some if some.iter().any(|it| it == controller) => {
                Path::new("/sys/fs/cgroup").join(controller)
            }
            _ => continue,
        };
        for folder in Path::new(group.pathname.trim_start_matches('/')).ancestors() {
            let texts = names
                .iter()
                .filter_map(|name| std::fs::read_to_string(root.join(folder).join(name)).ok());
            limits.extend(texts.filter_map(|text| text.trim().parse::<u64>().ok()));
        }
    }
    limits
}
