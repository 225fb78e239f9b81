//! Asks cargo what the workspace holds, and works out which packages the flags select.
//!
//! A [`Workspace`] is loaded for the `flags` that we share with `cargo test`. `toolchain` finds the compiler and the
//! runner that cargo would use, with the `overrides` from `--config`. `snapshot` tells whether a file has changed.

mod flags;
mod overrides;
mod snapshot;
mod toolchain;

use std::process::Command;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{CrateType, DependencyKind, Metadata, TargetKind};

use crate::files::real_path;
use crate::words::nearest;

pub use flags::{CargoFlags, Location, Packages, Targets};
pub use snapshot::unignored;
pub use toolchain::{Toolchain, Wrappers};

#[derive(Debug)]
pub struct Workspace {
    /// With symbolic links resolved.
    pub root: Utf8PathBuf,
    pub target_dir: Utf8PathBuf,
    /// Where the user's built dependencies are.
    pub build_dir: Utf8PathBuf,
    pub packages: Vec<Package>,
    /// `[workspace.metadata.discover]`.
    pub config: serde_json::Value,
}

#[derive(Debug)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub folder: Utf8PathBuf,
    pub selected: bool,
    /// Whether its code can run during the build: in a procedural macro, or in a build script.
    pub runs_in_build: bool,
    pub targets: Vec<Target>,
    /// Their package names.
    pub dependencies: Vec<String>,
    /// `[package.metadata.discover]`.
    pub config: serde_json::Value,
}

#[derive(Debug)]
pub struct Target {
    pub name: String,
    pub kind: Kind,
    pub root_file: Utf8PathBuf,
    pub edition: u16,
    pub crate_types: Vec<CrateType>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Lib,
    Bin,
    Test,
    Example,
    Bench,
    BuildScript,
}

impl Kind {
    pub fn of(target: &cargo_metadata::Target) -> Kind {
        match target.kind.first() {
            Some(TargetKind::Bin) => Kind::Bin,
            Some(TargetKind::Test) => Kind::Test,
            Some(TargetKind::Example) => Kind::Example,
            Some(TargetKind::Bench) => Kind::Bench,
            Some(TargetKind::CustomBuild) => Kind::BuildScript,
            _ => Kind::Lib,
        }
    }

    /// The name of its table in `Cargo.toml`.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Lib => "lib",
            Kind::Bin => "bin",
            Kind::Test => "test",
            Kind::Example => "example",
            Kind::Bench => "bench",
            Kind::BuildScript => "build",
        }
    }

    /// Whether its functions are the product, not tests of it.
    pub fn is_product(self) -> bool {
        matches!(self, Kind::Lib | Kind::Bin)
    }
}

impl Package {
    /// Whether libtest runs the target's tests. Cargo's metadata does not say, so this reads the manifest.
    pub fn has_harness(&self, target: &Target) -> bool {
        let text = std::fs::read_to_string(self.folder.join("Cargo.toml")).unwrap_or_default();
        let manifest = text.parse::<toml::Table>().unwrap_or_default();
        let table = manifest
            .get(target.kind.name())
            .and_then(|entry| match target.kind {
                Kind::Lib => Some(entry),
                _ => entry.as_array()?.iter().find(|table| {
                    table.get("name").and_then(toml::Value::as_str) == Some(&target.name)
                }),
            });
        table
            .and_then(|table| table.get("harness")?.as_bool())
            .unwrap_or(true)
    }
}

impl Target {
    /// `lib`, `bin/tool`, `test/cli`.
    pub fn label(&self) -> String {
        match self.kind {
            Kind::Lib => "lib".to_owned(),
            kind => format!("{}/{}", kind.name(), self.name),
        }
    }
}

/// The cargo that started us, or else the one on `PATH`.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

impl Workspace {
    pub fn load(location: &Location, selection: &Packages) -> Result<Workspace> {
        let metadata = read_metadata(location)?;
        let selected = select(&metadata, selection)?;
        let in_build = run_in_build(&metadata);
        let packages = (metadata.packages.iter().zip(selected))
            .map(|(package, selected)| {
                Ok(Package {
                    id: package.id.repr.clone(),
                    name: package.name.to_string(),
                    folder: real_path(
                        package
                            .manifest_path
                            .parent()
                            .unwrap_or(&package.manifest_path),
                    )?,
                    selected,
                    runs_in_build: in_build.contains(&package.name.as_str()),
                    dependencies: package
                        .dependencies
                        .iter()
                        .map(|it| it.name.clone())
                        .collect(),
                    targets: package.targets.iter().map(target).collect(),
                    config: package.metadata["discover"].clone(),
                })
            })
            .collect::<Result<_>>()?;
        Ok(Workspace {
            root: real_path(&metadata.workspace_root)?,
            build_dir: metadata
                .build_directory
                .unwrap_or_else(|| metadata.target_directory.clone()),
            target_dir: metadata.target_directory,
            packages,
            config: metadata.workspace_metadata["discover"].clone(),
        })
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.packages.iter().flat_map(|package| &package.targets)
    }

    pub fn runs_in_build(&self, package: &str) -> bool {
        let mut packages = self.packages.iter();
        packages.any(|it| it.name == package && it.runs_in_build)
    }

    pub fn selected(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| package.selected)
    }

    /// The flags that choose these members. `--package` would be ambiguous where a dependency has a member's name.
    pub fn choosing(&self, names: &[String]) -> Packages {
        let others = self
            .packages
            .iter()
            .map(|package| &package.name)
            .filter(|name| !names.contains(name));
        Packages {
            package: Vec::new(),
            workspace: true,
            exclude: others.cloned().collect(),
        }
    }

    /// Whether the configuration makes `--workspace` the default.
    pub fn takes_all_members(&self) -> bool {
        let of_root = self
            .packages
            .iter()
            .filter(|it| it.folder == self.root)
            .map(|it| &it.config);
        of_root
            .chain([&self.config])
            .any(|table| table["workspace"] == true)
    }

    /// The top of the git repository that holds it.
    pub fn repository(&self) -> Option<&Utf8Path> {
        self.root
            .ancestors()
            .find(|folder| folder.join(".git").exists())
    }

    /// A path as reports give it: from the root, with `/`.
    pub fn relative(&self, path: &Utf8Path) -> String {
        slashed(&pathdiff::diff_utf8_paths(path, &self.root).unwrap_or_else(|| path.to_owned()))
    }
}

pub fn slashed(path: &Utf8Path) -> String {
    path.as_str().replace(std::path::MAIN_SEPARATOR, "/")
}

fn read_metadata(location: &Location) -> Result<Metadata> {
    let mut command = cargo();
    command
        .args([
            "metadata",
            "--no-deps",
            "--format-version=1",
            "--color=never",
        ])
        .args(location.arguments());
    if let Some(folder) = &location.target_dir {
        command.env("CARGO_TARGET_DIR", std::path::absolute(folder)?);
    }
    let output = command
        .output()
        .context("cannot start cargo; is it on your PATH?")?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let complaint = complaint.trim().trim_start_matches("error: ");
        let advice = if complaint.contains("could not find `Cargo.toml`")
            || complaint.contains("does not exist")
        {
            "run this inside a Rust project, or name its Cargo.toml with `--manifest-path`"
        } else {
            "`cargo test` fails in the same way, so mend that first"
        };
        bail!("{complaint}\nhelp: {advice}");
    }
    serde_json::from_slice(&output.stdout).context("cannot read the output of `cargo metadata`")
}

fn target(target: &cargo_metadata::Target) -> Target {
    Target {
        name: target.name.clone(),
        kind: Kind::of(target),
        root_file: target.src_path.clone(),
        edition: target.edition.as_str().parse().unwrap_or(2024),
        crate_types: target.crate_types.clone(),
    }
}

/// The names of the procedural macros and the build dependencies, and of all that those depend on.
fn run_in_build(metadata: &Metadata) -> Vec<&str> {
    let packages = &metadata.packages;
    let macros = packages
        .iter()
        .filter(|it| it.targets.iter().any(|target| target.is_proc_macro()))
        .map(|it| it.name.as_str());
    let of_scripts = packages
        .iter()
        .flat_map(|it| &it.dependencies)
        .filter(|it| it.kind == DependencyKind::Build);
    let mut open: Vec<&str> = macros
        .chain(of_scripts.map(|it| it.name.as_str()))
        .collect();
    let mut found = Vec::new();
    while let Some(name) = open.pop() {
        if !found.contains(&name) {
            found.push(name);
            let needed = packages
                .iter()
                .filter(|it| it.name == name)
                .flat_map(|it| &it.dependencies);
            open.extend(
                needed
                    .filter(|it| it.kind == DependencyKind::Normal)
                    .map(|it| it.name.as_str()),
            );
        }
    }
    found
}

/// For each package, whether `cargo test` would take it.
fn select(metadata: &Metadata, selection: &Packages) -> Result<Vec<bool>> {
    let named = selection
        .package
        .iter()
        .map(|spec| matching(metadata, spec))
        .collect::<Result<Vec<_>>>()?;
    let excluded = selection
        .exclude
        .iter()
        .map(|spec| matching(metadata, spec))
        .collect::<Result<Vec<_>>>()?;
    if let Some((spec, _)) = selection
        .package
        .iter()
        .zip(&named)
        .find(|(_, found)| !found.contains(&true))
    {
        let closest =
            nearest(spec, metadata.packages.iter().map(|p| p.name.as_str())).unwrap_or_default();
        bail!("no package of this workspace matches `{spec}`\nhelp: did you mean `{closest}`?");
    }
    let mut selected = Vec::new();
    for (index, package) in metadata.packages.iter().enumerate() {
        selected.push(if selection.workspace {
            !excluded.iter().any(|found| found[index])
        } else if named.is_empty() {
            metadata.workspace_default_members.contains(&package.id)
        } else {
            named.iter().any(|found| found[index])
        });
    }
    Ok(selected)
}

/// For each package, whether `spec` matches its name, or is a URL that starts its id.
fn matching(metadata: &Metadata, spec: &str) -> Result<Vec<bool>> {
    let name = spec.split(['@', ':']).next().unwrap_or(spec);
    let glob =
        globset::Glob::new(name).with_context(|| format!("`{spec}` is not a package pattern"))?;
    let glob = glob.compile_matcher();
    let url = spec.trim_start_matches("path+");
    let matches = metadata.packages.iter().map(|package| {
        let id = package.id.repr.trim_start_matches("path+");
        glob.is_match(package.name.as_str()) || id.starts_with(url) && spec.contains("://")
    });
    Ok(matches.collect())
}
