//! Which tool a shim stands in for, and what it is told of the build.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::runtime_library::RuntimeLibrary;
use crate::exec::mirror::Copy;
use crate::hash::{hash_of, stable_hash};
use crate::source::CrateName;
use crate::source::workspace::Wrappers;

/// The file beside the shims that holds their [`Settings`].
pub const SETTINGS_FILE: &str = "settings.json";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// `RUSTC_WRAPPER`.
    Wrapper,
    /// `RUSTC_WORKSPACE_WRAPPER`. It marks the members, and gives them other hashes than in the user's build.
    Rustc,
    /// `RUSTDOC`.
    Rustdoc,
    /// Cargo's runner.
    Runner,
    /// nextest's runner.
    Nextest,
    /// rustdoc's runner.
    Doctest,
}

impl Role {
    pub const ALL: [Role; 6] = [
        Role::Wrapper,
        Role::Rustc,
        Role::Rustdoc,
        Role::Runner,
        Role::Nextest,
        Role::Doctest,
    ];

    pub fn file_name(self) -> String {
        format!("discover-{self:?}{}", std::env::consts::EXE_SUFFIX).to_lowercase()
    }

    /// The tool that a program of this name stands in for.
    pub fn of(program: &std::path::Path) -> Option<Role> {
        Role::ALL
            .into_iter()
            .find(|role| std::path::Path::new(&role.file_name()).file_stem() == program.file_stem())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    pub overlay: Utf8PathBuf,
    pub proofs: Utf8PathBuf,
    pub members: Vec<Member>,
    pub without_std: BTreeSet<CrateName>,
    pub wrappers: Wrappers,
    pub copy: Copy,
    /// Whether the paths that are compiled in are to be those of the copy.
    pub is_for_copy: bool,
    pub target_tmp: Utf8PathBuf,
    /// Holds a file for each test executable, with its answer to `--list`.
    pub listings: Utf8PathBuf,
    pub runtime: RuntimeLibrary,
    pub keeps_debug_info: bool,
    pub is_built_again: bool,
    pub rustdoc: std::path::PathBuf,
    /// The user's own runner.
    pub runner: Vec<String>,
    /// Where [`Record`]s are appended.
    pub records: Utf8PathBuf,
    /// Where each member's path in cargo's folder is appended, without a prefix or an extension.
    pub libraries: Utf8PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub folder: Utf8PathBuf,
    /// The real path of each target's root file, but for the build script's.
    pub roots: Vec<Utf8PathBuf>,
}

impl Settings {
    /// Hashes every setting that changes what the compiler makes of the same files.
    pub fn hash(&self) -> u64 {
        let copy = self.is_for_copy.then_some(&self.copy);
        let Settings {
            runtime,
            keeps_debug_info,
            without_std,
            wrappers,
            ..
        } = self;
        let folders: Vec<_> = self.members.iter().map(|member| &member.folder).collect();
        let for_members = wrappers
            .for_members
            .as_ref()
            .map(|path| (path, std::fs::read(path).ok().map(stable_hash)));
        let parts = (
            env!("CARGO_PKG_VERSION"),
            runtime.version,
            copy,
            keeps_debug_info,
            without_std,
            for_members,
            folders,
        );
        hash_of(&parts)
    }

    /// Cargo may have found the shim on `PATH`.
    pub(super) fn beside(shim: &std::path::Path) -> Result<Settings> {
        let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join(shim))
            .find(|it| it.exists());
        let text = fs_err::read(
            on_path
                .as_deref()
                .unwrap_or(shim)
                .with_file_name(SETTINGS_FILE),
        );
        Ok(serde_json::from_slice(&text.context(
            "this link is only for `cargo discover` to start",
        )?)?)
    }
}

/// What cargo sets for a build script, and nextest for a setup script. We take both out of our cargo's environment.
pub const GUEST_VARIABLES: [&str; 2] = ["CARGO_CFG_TARGET_ARCH", "NEXTEST_ENV"];

/// Whether a script's own cargo has called us. Cargo tells it of our shims, but it must get the real tools.
pub fn is_guest() -> bool {
    GUEST_VARIABLES
        .iter()
        .any(|name| std::env::var_os(name).is_some())
}
