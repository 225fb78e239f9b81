//! The tool's side of the runtime: holds its source, and compiles it with the user's compiler.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::model::stable_hash;
use crate::runtime::flags::FLAGS;

const SOURCES: [(&str, &str); 8] = [
    ("mod.rs", include_str!("../runtime/mod.rs")),
    ("board.rs", include_str!("../runtime/board.rs")),
    ("builder.rs", include_str!("../runtime/builder.rs")),
    ("opaque.rs", include_str!("../runtime/opaque.rs")),
    ("pick.rs", include_str!("../runtime/pick.rs")),
    ("probe.rs", include_str!("../runtime/probe.rs")),
    ("protocol.rs", include_str!("../runtime/protocol.rs")),
    ("values.rs", include_str!("../runtime/values.rs")),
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
    /// Of all that goes into it.
    pub version: u64,
}

impl RuntimeLibrary {
    pub fn new(folder: Utf8PathBuf, boards: Utf8PathBuf, compiler_version: &str) -> RuntimeLibrary {
        let sources: String = SOURCES.iter().map(|(_, text)| *text).collect();
        RuntimeLibrary {
            version: stable_hash(format!("{sources}{boards}{compiler_version}{:x}", stable_hash(PREBUILT))),
            folder,
            boards,
            fits_prebuilt: compiler_version == PREBUILT_BY,
        }
    }

    /// The compiled runtime for `target`, or for the host. Any number of processes may ask at once.
    pub fn build(&self, rustc: &Path, target: Option<&str>) -> Result<Utf8PathBuf> {
        let suffix = format!("-{:016x}", self.version ^ stable_hash(target.unwrap_or_default()));
        let library = self.folder.join(format!("libdiscover_rt{suffix}.rlib"));
        fs_err::create_dir_all(&self.folder)?;
        let lock = std::fs::File::create(self.folder.join("lock"))?;
        lock.lock()?;
        let seal = || std::fs::read(&library).ok().map(stable_hash);
        let seal_file = library.with_extension("seal");
        if seal().is_none_or(|seal| Some(seal) != files::recall(&seal_file)) {
            self.compile(rustc, target, &library)?;
            files::keep(&seal_file, &seal())?;
        }
        Ok(library)
    }

    fn compile(&self, rustc: &Path, target: Option<&str>, library: &Utf8Path) -> Result<()> {
        if self.fits_prebuilt && target.is_none() {
            return files::write(library, PREBUILT);
        }
        SOURCES.iter().try_for_each(|(name, text)| files::write_if_changed(&self.folder.join(name), text))?;
        let unfinished = self.folder.join("unfinished.rlib");
        let output = Command::new(rustc)
            .args(FLAGS)
            .args(target.map(|target| format!("--target={target}")))
            .args([&self.folder.join("mod.rs"), Utf8Path::new("-o"), &unfinished])
            .output()
            .context("cannot start rustc")?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            bail!("cannot compile the probes; they need Rust 1.82 or later, and a target that has `std`\n{errors}");
        }
        Ok(fs_err::rename(unfinished, library)?)
    }
}
