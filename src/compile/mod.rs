//! Renderings -> Artifacts, or the compiler's complaints: one `cargo test` that runs no test.

mod messages;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::process::Command;

use anyhow::{Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};

use crate::failure::Failure;
use crate::files::real_path;
use crate::instrument::{CompileError, Rendering};
use crate::mirror::{self, Copy, overlay};
use crate::model::{Events, Launch, Slot};
use crate::scan::Inventory;
use crate::shim::RuntimeLibrary;
use crate::shim::{self, Record, Role};
use crate::workspace::{CargoFlags, Kind, Toolchain, Workspace, cargo};
use crate::{files, process};
use messages::Messages;

/// A folder in which one instrumented build lives, from run to run.
pub struct Build<'a> {
    pub workspace: &'a Workspace,
    pub toolchain: &'a Toolchain,
    pub flags: &'a CargoFlags,
    pub copy: &'a Copy,
    pub runtime: &'a RuntimeLibrary,
    pub folder: Utf8PathBuf,
    pub jobs: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Artifacts {
    pub executables: Vec<Executable>,
    /// The rustdoc commands that would run the doctests.
    pub rustdocs: Vec<Launch>,
    /// Where the binaries are.
    pub binaries: Option<Utf8PathBuf>,
    pub compiled: HashSet<Slot>,
    /// What a plain build would have refused.
    pub fatal_lints: Vec<CompileError>,
}

/// A test executable, as cargo would start it.
#[derive(Debug)]
pub struct Executable {
    pub package_id: String,
    pub kind: Kind,
    pub target_name: String,
    pub launch: Launch,
}

pub enum BuildResult {
    Built(Artifacts),
    /// With all that cargo and the compiler said.
    Rejected(Vec<CompileError>, String),
}

impl Build<'_> {
    fn overlay(&self) -> Utf8PathBuf {
        self.folder.join("overlay")
    }

    /// Our own target folder.
    pub fn output(&self) -> Utf8PathBuf {
        self.folder.join("out")
    }

    pub fn records(&self) -> Utf8PathBuf {
        self.folder.join("records")
    }

    pub fn shim(&self, role: Role) -> Utf8PathBuf {
        self.folder.join("bin").join(role.file_name())
    }

    /// Sharing the user's build folder keeps the dependencies fresh. Our members cannot collide
    /// with theirs, since the wrapper's path is part of each hash; but some files have no hash.
    fn build_dir(&self) -> Utf8PathBuf {
        let is_msvc = self.toolchain.triple().contains("msvc");
        let mut targets = self.workspace.packages.iter().flat_map(|package| &package.targets);
        let has_unhashed_files = targets.any(|target| target.is_dynamic || is_msvc && target.kind == Kind::Bin);
        if has_unhashed_files { self.output() } else { self.workspace.build_dir.clone() }
    }

    pub fn prepare(&self, inventory: &Inventory) -> Result<()> {
        files::make_folder(&self.folder)?;
        files::renew_folder(&self.folder.join("bin"))?;
        let this_program = std::env::current_exe()?;
        for role in Role::ALL {
            match cfg!(unix) {
                true => process::symlink(&this_program, self.shim(role).as_std_path())?,
                false => files::link_or_copy(&this_program, &self.shim(role))?,
            }
        }
        let keeps_debug_info = inventory.files.iter().any(|file| file.text.contains("acktrace"));
        let stamp = format!("{} {:x} {keeps_debug_info}", env!("CARGO_PKG_VERSION"), self.runtime.version);
        files::write_if_changed(&self.folder.join("stamp"), &stamp)?;
        let settings = shim::Settings {
            overlay: self.overlay(),
            copy: self.copy.clone(),
            runtime: self.runtime.clone(),
            keeps_debug_info,
            rustdoc: self.toolchain.rustdoc.clone(),
            runner: self.toolchain.runner.clone(),
            records: self.records(),
        };
        files::keep(&self.folder.join("bin/settings.json"), &settings)
    }

    /// Writes the instrumented files.
    pub fn lay(&self, inventory: &Inventory, renderings: &[(usize, Rendering)]) -> Result<()> {
        let targets = self.workspace.packages.iter().flat_map(|package| &package.targets);
        let roots: Vec<Utf8PathBuf> = targets.filter_map(|target| real_path(target.root_file.parent()?).ok()).collect();
        let mut folders: BTreeSet<&Utf8Path> = roots.iter().map(Utf8PathBuf::as_path).collect();
        folders.insert(&self.workspace.root);
        folders.extend(self.workspace.packages.iter().map(|package| package.folder.as_path()));
        for file in &inventory.files {
            folders.extend(file.approach.iter().map(Utf8PathBuf::as_path).chain(file.path.parent()));
        }
        let files: Vec<_> = renderings
            .iter()
            .map(|(at, rendering)| (inventory.files[*at].path.as_path(), rendering.text.as_str()))
            .collect();
        overlay::lay(&self.overlay(), &folders, &files)
    }

    /// Takes away the links, so that a tool which walks `target` neither leaves it nor writes through one.
    pub fn tidy(&self) {
        mirror::unlink_all(self.overlay().as_std_path());
        let _ = files::remove(&self.folder.join("bin"));
    }

    /// What sends cargo's tools through our shims. `runner` receives the tests.
    pub fn environment(&self, runner: Role) -> Result<BTreeMap<String, String>> {
        let mut added: BTreeMap<String, String> = [
            ("CARGO_TARGET_DIR", self.output()),
            ("CARGO_BUILD_BUILD_DIR", self.build_dir()),
            ("RUSTC_WORKSPACE_WRAPPER", self.shim(Role::Rustc)),
            ("RUSTDOC", self.shim(Role::Rustdoc)),
            (shim::SETTINGS_VARIABLE, self.folder.join("bin/settings.json")),
            (&self.toolchain.runner_variable(), self.shim(runner)),
        ]
        .map(|(name, path)| (name.to_owned(), path.into_string()))
        .into();
        // Cargo splits a runner at white space. `PATH` is the second choice: some build scripts watch it.
        if self.folder.as_str().contains(char::is_whitespace) {
            added.insert(self.toolchain.runner_variable(), runner.file_name());
            added.insert("PATH".to_owned(), path_starting_with(&self.folder.join("bin"))?);
        }
        Ok(added)
    }

    /// `with_binaries` also builds the binaries that no test target needs.
    pub fn build(&self, with_binaries: bool, events: Events) -> Result<BuildResult> {
        let added = self.environment(Role::Runner)?;
        let mut messages = Messages::new(self.workspace, self.overlay());
        files::remove(&self.records())?;
        let has_profile = self.flags.compilation.release || self.flags.compilation.profile.is_some();
        let mut binaries = self.cargo("build");
        binaries.arg("--bins").args(self.flags.without_targets()).args((!has_profile).then_some("--profile=test"));
        let mut tests = self.cargo("test");
        tests.args(self.flags.arguments());
        for mut command in with_binaries.then_some(binaries).into_iter().chain([tests]) {
            if !messages.follow(command.envs(&added), events)? {
                return messages.into_rejection();
            }
        }
        let mut artifacts = Artifacts {
            compiled: messages.compiled,
            binaries: messages.binaries,
            fatal_lints: messages.fatal_lints,
            ..Artifacts::default()
        };
        for (launch, is_rustdoc) in Record::take_all(&self.records(), &added)? {
            let built =
                launch.command.first().and_then(|program| messages.tests.get(Utf8Path::new(program).file_name()?));
            if is_rustdoc {
                artifacts.rustdocs.push(launch);
            } else if let Some((package_id, kind, target_name)) = built.cloned() {
                let launch = self.settle(launch)?;
                artifacts.executables.push(Executable { package_id, kind, target_name, launch });
            }
        }
        Ok(BuildResult::Built(artifacts))
    }

    /// Builds the user's own code as `cargo test` does, to learn whether an error is theirs.
    pub fn check_unchanged(&self, events: Events) -> Result<()> {
        let mut command = self.cargo("test");
        let arguments =
            self.flags.arguments().into_iter().map(|flag| if flag == "--doc" { "--lib".to_owned() } else { flag });
        command.arg("--no-run").args(arguments).env("CARGO_TARGET_DIR", &self.workspace.target_dir);
        let mut messages = Messages::new(self.workspace, self.overlay());
        if messages.follow(&mut command, events)? {
            return Ok(());
        }
        Err(match messages.into_rejection()? {
            BuildResult::Rejected(_, said) => does_not_build(&said),
            BuildResult::Built(_) => anyhow!("cargo failed without an error"),
        })
    }

    /// Moves a recorded test into the copy, and beside our binaries: many tests find a binary from
    /// their own path, and in the shared build folder that is the user's, which has no probes.
    pub fn settle(&self, mut launch: Launch) -> Result<Launch> {
        if let Some(program) = launch.command.first_mut()
            && !Utf8Path::new(program).starts_with(&self.folder)
            && let Ok(within) = Utf8Path::new(program).strip_prefix(self.build_dir())
        {
            let beside = self.output().join(within);
            if !same_file::is_same_file(&*program, &beside).unwrap_or(false) {
                files::link_or_copy(&*program, &beside)?;
            }
            *program = beside.into_string();
        }
        launch.command.splice(..0, self.toolchain.runner.iter().cloned());
        Ok(self.copy.move_in(launch))
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut command = cargo();
        command.args([subcommand, "--message-format=json", "--color=never"]);
        command.args(self.jobs.map(|jobs| format!("--jobs={jobs}")));
        command
    }
}

pub fn path_starting_with(folder: &Utf8Path) -> Result<String> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folders = [folder.into()].into_iter().chain(std::env::split_paths(&inherited));
    Ok(std::env::join_paths(folders)?.to_string_lossy().into_owned())
}

fn does_not_build(said: &str) -> anyhow::Error {
    let text = format!("the project does not build\n\n{}\n\nhelp: get `cargo test` to pass first", said.trim());
    Failure::Broken(text).into()
}
