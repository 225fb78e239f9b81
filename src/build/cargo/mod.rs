//! Builds the user's code with one `cargo test` that runs no test.
//!
//! A [`Build`] lays out the edited files and the shims. `cargo_command` starts cargo so that its tools go through those
//! shims, and `messages` reads what cargo says. The result is either [`Artifacts`] or the compiler's errors.

mod aside;
mod cargo_command;
mod dependencies;
mod messages;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::CrateType;
use messages::Messages;

use crate::build::instrument::{CompileError, Plan, Rendering};
use crate::build::overlay;
use crate::build::shim::proof::{self, Hashes, Proof};
use crate::build::shim::{self, Member, Record, Role, RuntimeLibrary};
use crate::events::Events;
use crate::exec::executor::Places;
use crate::exec::{Launch, Slot, mirror};
use crate::failure::Failure;
use crate::files::{self, real_path};
use crate::hash::hash_of;
use crate::source::scan::{Inventory, SourceFile};
use crate::source::workspace::{CargoFlags, Kind, Package, Toolchain, Workspace};

pub use cargo_command::path_starting_with;
pub use dependencies::Dependencies;

/// A folder in which one build lives, from run to run.
#[derive(Clone)]
pub struct Build<'a> {
    pub workspace: &'a Workspace,
    pub toolchain: &'a Toolchain,
    pub flags: &'a CargoFlags,
    pub places: &'a Places,
    /// Whether the paths that are compiled in are to be those of the copy.
    pub is_for_copy: bool,
    pub runtime: &'a RuntimeLibrary,
    pub folder: Utf8PathBuf,
    pub jobs: Option<usize>,
    pub code: Code,
    /// Whether to build also the binaries that no test target needs.
    pub with_binaries: bool,
    /// Whether this run will build here again, after small edits.
    pub is_built_again: bool,
    /// The names of the doctests to build, if not all that were chosen.
    pub only_doctests: Option<Vec<String>>,
    pub optimising: Option<Optimising>,
}

/// What a build compiles at `opt-level = 1`. Debug assertions and overflow checks stay as the user's profile has them.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Optimising {
    Members,
    Everything,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Code {
    Instrumented,
    /// The user's own build, in their own target folder. It tells whether a failure is theirs or ours.
    Plain,
}

#[derive(Debug, Default)]
pub struct Artifacts {
    pub executables: Vec<Executable>,
    /// The rustdoc commands that would run the doctests.
    pub rustdocs: Vec<Launch>,
    /// Where the binaries are.
    pub binaries: Option<Utf8PathBuf>,
    /// Where the user's own build puts each binary and library that a test could look for, with ours.
    pub stand_ins: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub compiled: HashSet<Slot>,
    pub expansions: crate::build::instrument::Matched,
    /// The files that the compiler read only at their own place, and so without our edits.
    pub read_unedited: HashSet<Utf8PathBuf>,
    /// Whether any crate has a path in the workspace compiled in.
    pub knows_its_path: bool,
    /// Hashes of what the build rests on besides the scanned files: flags, other inputs, and path dependencies.
    pub basis: BTreeSet<u64>,

    /// Whether cargo found nothing to compile.
    pub was_fresh: bool,
    /// What a plain build would have refused.
    pub fatal_lints: Vec<CompileError>,
    /// Whether the user's profile optimises the members.
    pub is_optimised: bool,
    /// How long the members' crates took to compile, by name.
    pub compile_times: HashMap<String, Duration>,
    /// How many other crates there are.
    pub dependency_count: u32,
    pub dependencies: Dependencies,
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
    Built(Box<Artifacts>),
    /// With all that cargo and the compiler said.
    Rejected(Vec<CompileError>, String),
    /// This input changed while the build ran.
    Outdated(Utf8PathBuf),
}

impl Build<'_> {
    /// The same build with optimisation, in a folder of its own. Doctests gain too little from it.
    pub fn optimised(&self, optimising: Optimising) -> Self {
        let suffix = if optimising == Optimising::Members {
            "optimised"
        } else {
            "all-optimised"
        };
        Build {
            folder: format!("{}-{suffix}", self.folder).into(),
            optimising: Some(optimising),
            only_doctests: Some(Vec::new()),
            ..self.clone()
        }
    }

    fn overlay(&self) -> Utf8PathBuf {
        self.folder.join("overlay")
    }

    /// The target folder.
    pub fn output(&self) -> Utf8PathBuf {
        if self.code == Code::Plain {
            self.workspace.target_dir.clone()
        } else {
            self.folder.join("out")
        }
    }

    pub fn memory_file(&self) -> Utf8PathBuf {
        self.folder.join("memory.json")
    }

    pub fn records(&self) -> Utf8PathBuf {
        self.folder.join("records")
    }

    fn libraries(&self) -> Utf8PathBuf {
        self.folder.join("libraries")
    }

    pub fn listings(&self) -> Utf8PathBuf {
        self.folder.join("listings")
    }

    pub fn shim(&self, role: Role) -> Utf8PathBuf {
        self.folder.join("bin").join(role.file_name())
    }

    /// Sharing the user's build folder keeps the dependencies fresh. Our members cannot collide with theirs, since
    /// the wrapper's path is part of each hash. But some files have no hash, and tests look for others by name.
    fn build_dir(&self) -> Utf8PathBuf {
        let is_msvc = self.toolchain.triple().contains("msvc");

        let could_collide = self.workspace.targets().any(|target| {
            target.crate_types.iter().any(is_found_by_name) || is_msvc && target.kind == Kind::Bin
        });
        let shares_nothing = self.optimising == Some(Optimising::Everything);
        if (could_collide || shares_nothing) && self.code == Code::Instrumented {
            self.output()
        } else {
            self.workspace.build_dir.clone()
        }
    }

    /// Puts the shims in place.
    pub fn prepare(&self) -> Result<()> {
        files::make_folder(&self.folder)?;
        // The overlay holds copies of source files, which may be closed to other users.
        files::make_private(&self.folder)?;
        aside::bring_back(&self.libraries());
        files::renew_folder(&self.folder.join("bin"))?;
        let [first, others @ ..] = Role::ALL.map(|role| self.shim(role));
        // On Windows that is a copy: a hard link to a running program cannot be removed there.
        mirror::link(&std::env::current_exe()?, first.as_std_path())?;
        for shim in &others {
            if cfg!(unix) {
                mirror::link(first.as_ref(), shim.as_ref())?;
            } else {
                files::link_or_copy(&first, shim)?;
            }
        }
        Ok(())
    }

    fn write_settings(&self, inventory: &Inventory, plan: &Plan) -> Result<shim::Settings> {
        let settings = shim::Settings {
            overlay: self.overlay(),
            proofs: self.folder.join("proofs"),
            members: self.workspace.packages.iter().map(member).collect(),
            without_std: plan.without_std.clone(),
            wrappers: self.toolchain.wrappers.clone(),
            copy: self.places.copy.clone(),
            is_for_copy: self.is_for_copy,
            target_tmp: self.places.target_tmp.clone(),
            listings: self.listings(),
            runtime: self.runtime.clone(),
            keeps_debug_info: inventory.files.iter().any(SourceFile::uses_backtraces),
            is_built_again: self.is_built_again,
            rustdoc: self.toolchain.rustdoc.clone(),
            runner: self.toolchain.runner.clone(),
            records: self.records(),
            libraries: self.libraries(),
        };
        files::keep(
            &self.folder.join("bin").join(shim::SETTINGS_FILE),
            &settings,
        )?;
        Ok(settings)
    }

    /// Writes the instrumented files.
    fn lay(&self, inventory: &Inventory, renderings: &[(usize, Rendering)]) -> Result<()> {
        let roots: Vec<Utf8PathBuf> = self
            .workspace
            .targets()
            .filter_map(|target| real_path(target.root_file.parent()?).ok())
            .collect();
        let mut folders: BTreeSet<&Utf8Path> = roots.iter().map(Utf8PathBuf::as_path).collect();
        folders.insert(&self.workspace.root);
        folders.extend(
            self.workspace
                .packages
                .iter()
                .map(|package| package.folder.as_path()),
        );
        for file in &inventory.files {
            folders.extend(
                file.approach
                    .iter()
                    .map(Utf8PathBuf::as_path)
                    .chain(file.path.parent()),
            );
        }
        let files: Vec<_> = renderings
            .iter()
            .map(|(at, rendering)| (inventory.files[*at].path.as_path(), rendering.text.as_str()))
            .collect();
        overlay::lay(&self.overlay(), &self.places.copy.top, &folders, &files)
    }

    /// Takes away the links, so that a tool which walks `target` neither leaves it nor writes through one.
    pub fn tidy(&self) {
        mirror::unlink_all(self.overlay().as_std_path());
        let _ = files::remove(&self.folder.join("bin"));
        if self.build_dir() != self.output() {
            aside::put_aside(&self.libraries());
        }
    }

    /// Builds the plan, which has these renderings.
    pub fn instrumented(
        &self,
        inventory: &Inventory,
        plan: &Plan,
        renderings: &[(usize, Rendering)],
        events: Events,
    ) -> Result<BuildResult> {
        let settings = self.write_settings(inventory, plan)?;
        self.lay(inventory, renderings)?;
        proof::discard_stale(&settings.proofs, settings.hash())?;
        let messages = self.run_cargo(events)?;
        if !messages.has_succeeded {
            return messages
                .into_rejection()
                .map(|(errors, said)| BuildResult::Rejected(errors, said));
        }
        let mut artifacts = self.artifacts(&messages)?;
        // A doctest has `std`, so a crate that cannot be linked with that has none to run.
        artifacts.rustdocs.retain(|rustdoc| {
            let name = rustdoc
                .command
                .iter()
                .skip_while(|word| *word != "--crate-name")
                .nth(1);
            plan.without_std.iter().all(|it| Some(&it.name) != name)
        });
        let mut hashes = Hashes::default();
        let mut inputs = HashSet::new();
        let mut expansions = Vec::new();
        for (name, id) in messages.proofs() {
            let proof = id.and_then(|id| files::recall::<Proof>(&settings.proofs.join(id)));
            let Some(proof) = proof.filter(|proof| proof.settings == settings.hash()) else {
                bail!(
                    "the crate `{}` of {} was not compiled from our instrumented source, so it cannot be measured\n\
                     help: most likely a compiler wrapper, a cache or a stand-in for cargo has passed over our wrapper; \
                     run without it, or delete `{}` and try again",
                    name.name,
                    name.package,
                    self.folder
                );
            };
            if let Some(path) = proof.changed_input(&mut hashes) {
                return Ok(BuildResult::Outdated(
                    real_path(path).unwrap_or_else(|_| path.to_owned()),
                ));
            }
            artifacts.compiled.extend(proof.slots);
            expansions.extend(proof.expansions);
            *artifacts
                .compile_times
                .entry(name.name.clone())
                .or_default() += proof.time;
            artifacts.knows_its_path |= proof.knows_its_path;
            artifacts
                .basis
                .insert(hash_of(&(proof.settings, proof.flags)));
            inputs.extend(proof.inputs.into_keys());
        }
        self.note_inputs(&mut artifacts, inventory, &inputs, &mut hashes)?;
        artifacts.basis.extend(
            messages
                .local_products
                .iter()
                .filter_map(|path| hashes.of(path)),
        );
        artifacts.expansions = plan.match_expansions(inventory, &expansions);
        artifacts
            .compiled
            .extend(artifacts.expansions.templates.keys());
        Ok(BuildResult::Built(artifacts.into()))
    }

    /// Notes which of the compiler's inputs it read without our edits, and hashes those that the scan did not see.
    fn note_inputs(
        &self,
        artifacts: &mut Artifacts,
        inventory: &Inventory,
        inputs: &HashSet<Utf8PathBuf>,
        hashes: &mut Hashes,
    ) -> Result<()> {
        let read: HashSet<Utf8PathBuf> = inputs
            .iter()
            .filter_map(|path| real_path(path).ok())
            .collect();
        let overlay = real_path(&self.overlay())?;
        artifacts.read_unedited = read
            .iter()
            .filter(|path| !read.contains(&mirror::mirrored(&overlay, path)))
            .cloned()
            .collect();
        let scanned = inventory
            .files
            .iter()
            .flat_map(|it| [it.path.clone(), mirror::mirrored(&overlay, &it.path)]);
        let others = &read - &scanned.collect();
        artifacts
            .basis
            .extend(others.iter().map(|path| hash_of(&(path, hashes.of(path)))));
        Ok(())
    }

    /// Builds the user's own code as `cargo test` does. An error here is theirs.
    pub fn plain(&self, inventory: &Inventory, events: Events) -> Result<Artifacts> {
        self.write_settings(inventory, &Plan::default())?;
        let messages = self.run_cargo(events)?;
        if messages.has_succeeded {
            return self.artifacts(&messages);
        }
        let (_, said) = messages.into_rejection()?;
        let text = format!(
            "the project does not build\n\n{}\n\nhelp: get `cargo test` to pass first",
            said.trim()
        );
        Err(Failure::Broken(text).into())
    }

    fn run_cargo(&self, events: Events) -> Result<Messages<'_>> {
        let mut messages = Messages::new(self.workspace, self.overlay());
        files::remove(&self.records())?;
        if self.with_binaries {
            let has_profile =
                self.flags.compilation.release || self.flags.compilation.profile.is_some();
            let mut arguments = self.flags.without_targets();
            arguments.push("--bins".to_owned());
            if !has_profile {
                arguments.push("--profile=test".to_owned());
            }
            messages.follow(&mut self.cargo_with_json("build", &arguments)?, events)?;
        }
        if messages.has_succeeded {
            messages.follow(
                &mut self.cargo_with_json("test", &self.flags.arguments())?,
                events,
            )?;
        }
        Ok(messages)
    }

    fn artifacts(&self, messages: &Messages) -> Result<Artifacts> {
        let output = self.output();
        let target_dir = real_path(&self.workspace.target_dir)?;
        let mut stand_ins = Vec::new();
        for ours in &messages.products {
            if let Ok(within) = ours.strip_prefix(&output) {
                stand_ins.push((target_dir.join(within), ours.clone()));
            }
        }
        let mut artifacts = Artifacts {
            stand_ins,
            binaries: messages.binaries.clone(),
            fatal_lints: messages.fatal_lints.clone(),
            was_fresh: messages.was_fresh,
            is_optimised: messages.is_optimised,
            dependency_count: messages.dependency_count,
            dependencies: Dependencies::of(self.build_dir(), &messages.dependency_files),
            ..Artifacts::default()
        };
        for (launch, is_rustdoc) in
            Record::take_all(&self.records(), &self.environment(Role::Runner)?)?
        {
            let built = launch
                .command
                .first()
                .and_then(|program| messages.tests.get(Utf8Path::new(program).file_name()?));
            if is_rustdoc {
                artifacts.rustdocs.push(launch);
            } else if let Some((package_id, kind, target_name)) = built.cloned() {
                // Cargo adds `--quiet` if it is quiet itself.
                let launch = self.settle(Launch {
                    command: launch.command[..1].to_vec(),
                    ..launch
                })?;
                artifacts.executables.push(Executable {
                    package_id,
                    kind,
                    target_name,
                    launch,
                });
            }
        }
        Ok(artifacts)
    }

    /// Moves a recorded test beside our binaries: many tests find a binary from
    /// their own path, and in the shared build folder that is the user's, which has no probes.
    pub fn settle(&self, mut launch: Launch) -> Result<Launch> {
        if self.code == Code::Instrumented
            && let Some(program) = launch.command.first_mut()
            && !Utf8Path::new(program).starts_with(&self.folder)
            && let Ok(within) = Utf8Path::new(program).strip_prefix(self.build_dir())
        {
            let beside = self.output().join(within);
            if !same_file::is_same_file(&*program, &beside).unwrap_or(false) {
                files::link_or_copy(&*program, &beside)?;
            }
            *program = beside.into_string();
        }
        launch
            .command
            .splice(..0, self.toolchain.runner.iter().cloned());
        Ok(launch)
    }
}

/// Whether a library of this type is loaded by its file name, which therefore has no hash.
fn is_found_by_name(kind: &CrateType) -> bool {
    matches!(
        kind,
        CrateType::CDyLib | CrateType::DyLib | CrateType::StaticLib
    )
}

fn member(package: &Package) -> Member {
    let targets = package
        .targets
        .iter()
        .filter(|target| target.kind != Kind::BuildScript);
    let roots = targets
        .filter_map(|target| real_path(&target.root_file).ok())
        .collect();
    Member {
        name: package.name.clone(),
        folder: package.folder.clone(),
        roots,
    }
}
