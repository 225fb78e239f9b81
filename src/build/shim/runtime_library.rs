//! The tool's side of the runtime: holds its source, and compiles it with the user's compiler.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::CrateType;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::hash::{hash_of, stable_hash};
use crate::runtime::flags::FLAGS;
use crate::source::workspace::{Toolchain, Workspace};

const SOURCES: [(&str, &str); 17] = [
    ("expansion.rs", include_str!("../../runtime/expansion.rs")),
    ("program.rs", include_str!("../../runtime/program.rs")),
    ("at_hand.rs", include_str!("../../runtime/at_hand.rs")),
    ("battery.rs", include_str!("../../runtime/battery.rs")),
    ("watch.rs", include_str!("../../runtime/watch.rs")),
    ("mod.rs", include_str!("../../runtime/mod.rs")),
    ("board.rs", include_str!("../../runtime/board.rs")),
    ("builder.rs", include_str!("../../runtime/builder.rs")),
    (
        "connections.rs",
        include_str!("../../runtime/connections.rs"),
    ),
    (
        "server_rules.rs",
        include_str!("../../runtime/server_rules.rs"),
    ),
    ("winsock.rs", include_str!("../../runtime/winsock.rs")),
    ("makers.rs", include_str!("../../runtime/makers.rs")),
    ("opaque.rs", include_str!("../../runtime/opaque.rs")),
    ("pick.rs", include_str!("../../runtime/pick.rs")),
    ("probe.rs", include_str!("../../runtime/probe.rs")),
    ("protocol.rs", include_str!("../../runtime/protocol.rs")),
    ("values.rs", include_str!("../../runtime/values.rs")),
];

/// The build script's work, which saves a first run a third of a second.
const PREBUILT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.rlib"));
const PREBUILT_BY: &str = include_str!(concat!(env!("OUT_DIR"), "/compiler.txt"));

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RuntimeLibrary {
    folder: Utf8PathBuf,
    pub boards: Utf8PathBuf,
    /// Whether the user's compiler is the one that built this program.
    fits_prebuilt: bool,
    /// Two Rust `dylib`s cannot each hold the same crate, so with those it must be one itself.
    pub is_dynamic: bool,
    /// A hash of everything that goes into the library.
    pub version: u64,
}

impl RuntimeLibrary {
    /// `folder` is `target/discover`.
    pub fn new(folder: &Utf8Path, workspace: &Workspace, toolchain: &Toolchain) -> RuntimeLibrary {
        let is_dynamic = workspace
            .targets()
            .filter(|target| target.crate_types.contains(&CrateType::DyLib))
            .count()
            > 1;
        let boards = folder.join("boards");
        let compiler = &toolchain.version;
        RuntimeLibrary {
            version: hash_of(&(
                SOURCES,
                &boards,
                compiler,
                is_dynamic,
                stable_hash(PREBUILT),
            )),
            folder: folder.join("runtime"),
            boards,
            fits_prebuilt: compiler == PREBUILT_BY,
            is_dynamic,
        }
    }

    /// Where the runtime for `target`, or for the host, is or will be.
    pub fn folder(&self, target: Option<&str>) -> Utf8PathBuf {
        self.folder.join(format!(
            "{:016x}",
            self.version ^ stable_hash(target.unwrap_or_default())
        ))
    }

    /// What lets the compiler find it as the dependency of a dependency.
    pub fn search_flag(&self, target: Option<&str>) -> String {
        format!("-Ldependency={}", self.folder(target))
    }

    /// Its files, compiled if need be. Any number of processes may ask at once.
    pub fn build(&self, rustc: &Path, target: Option<&str>) -> Result<Vec<Utf8PathBuf>> {
        let folder = self.folder(target);
        files::make_folder(&self.folder)?;
        files::make_folder(&folder)?;
        let lock = std::fs::File::create(self.folder.join("lock"))?;
        lock.lock()?;
        if files::recall(&folder.join("seal")) != Some(seal(&folder)) {
            self.compile(rustc, target, &folder)?;
            files::keep(&folder.join("seal"), &seal(&folder))?;
        }
        Ok(libraries(&folder).into_iter().collect())
    }

    fn compile(&self, rustc: &Path, target: Option<&str>, folder: &Utf8Path) -> Result<()> {
        if self.fits_prebuilt && target.is_none() && !self.is_dynamic {
            return files::write(&folder.join("libdiscover_rt.rlib"), PREBUILT);
        }
        for (name, text) in SOURCES {
            files::write_if_changed(&self.folder.join(name), text)?;
        }
        let output = Command::new(rustc)
            .args(FLAGS)
            .args(if self.is_dynamic {
                &["--crate-type=dylib", "-Cprefer-dynamic"][..]
            } else {
                &[]
            })
            .args(target.map(|target| format!("--target={target}")))
            .args([
                &self.folder.join("mod.rs"),
                Utf8Path::new("--out-dir"),
                folder,
            ])
            .output()
            .context("cannot start rustc")?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            bail!(
                "cannot compile the code that we add to your tests; it needs Rust 1.82 or later, and a target that has `std`\n{errors}"
            );
        }
        Ok(())
    }
}

fn libraries(folder: &Utf8Path) -> BTreeSet<Utf8PathBuf> {
    let paths = folder
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.into_path());
    paths
        .filter(|path| matches!(path.extension(), Some("rlib" | "so" | "dylib" | "dll")))
        .collect::<BTreeSet<_>>()
}

/// A hash of each library in the folder, which shows whether one has gone or changed since it was compiled.
fn seal(folder: &Utf8Path) -> Vec<Option<u64>> {
    libraries(folder)
        .iter()
        .map(|path| std::fs::read(path).ok().map(stable_hash))
        .collect()
}
