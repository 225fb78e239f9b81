//! The flags that we share with `cargo test`, and hand on to it as they are.

use camino::Utf8PathBuf;
use clap::Args;

/// Where the workspace and its build output are.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Manifest options")]
pub struct Location {
    /// Path to Cargo.toml
    #[arg(short, long, value_name = "PATH")]
    pub manifest_path: Option<Utf8PathBuf>,
    /// Directory for all generated artifacts
    #[arg(long, value_name = "DIR")]
    pub target_dir: Option<Utf8PathBuf>,
    /// Assert that Cargo.lock will remain unchanged
    #[arg(long)]
    pub locked: bool,
    /// Run without accessing the network
    #[arg(long)]
    pub offline: bool,
    /// The same as --locked and --offline
    #[arg(long)]
    pub frozen: bool,
    /// Override a value of cargo's configuration
    #[arg(long, value_name = "KEY=VALUE|PATH")]
    pub config: Vec<String>,
    /// Unstable (nightly-only) flags to cargo
    #[arg(short = 'Z', value_name = "FLAG")]
    pub unstable: Vec<String>,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Package selection")]
pub struct Packages {
    /// Package whose functions and tests to take
    #[arg(short, long, value_name = "SPEC")]
    pub package: Vec<String>,
    /// Take all packages in the workspace
    #[arg(long, alias = "all")]
    pub workspace: bool,
    /// Leave a package out of --workspace
    #[arg(long, value_name = "SPEC", requires = "workspace")]
    pub exclude: Vec<String>,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Target selection")]
pub struct Targets {
    /// Run the library's unit tests
    #[arg(long)]
    pub lib: bool,
    /// Run the unit tests of all binaries
    #[arg(long)]
    pub bins: bool,
    /// Run the unit tests of this binary
    #[arg(long, value_name = "NAME")]
    pub bin: Vec<String>,
    /// Run all targets that have `test = true`: no doctests
    #[arg(long)]
    pub tests: bool,
    /// Run this integration test target
    #[arg(long, value_name = "NAME")]
    pub test: Vec<String>,
    /// Run the tests in all examples
    #[arg(long)]
    pub examples: bool,
    /// Run the tests in this example
    #[arg(long, value_name = "NAME")]
    pub example: Vec<String>,
    /// Run all targets that have `bench = true`, as tests
    #[arg(long)]
    pub benches: bool,
    /// Run this bench target, as a test
    #[arg(long, value_name = "NAME")]
    pub bench: Vec<String>,
    /// Run all targets: no doctests
    #[arg(long)]
    pub all_targets: bool,
    /// Run only the doctests
    #[arg(long, conflicts_with_all = [
        "lib", "bins", "bin", "tests", "test", "examples", "example", "benches", "bench", "all_targets",
    ])]
    pub doc: bool,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Compilation options")]
pub struct Compilation {
    /// Features to activate, separated by spaces or commas
    #[arg(short = 'F', long, value_name = "FEATURES")]
    pub features: Vec<String>,
    /// Activate all available features
    #[arg(long)]
    pub all_features: bool,
    /// Do not activate the `default` feature
    #[arg(long)]
    pub no_default_features: bool,
    /// Build with the release profile
    #[arg(short, long, conflicts_with = "profile")]
    pub release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Build for this target triple
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// Ignore `rust-version` in the packages
    #[arg(long)]
    pub ignore_rust_version: bool,
}

#[derive(Debug, Clone, Default, Args)]
pub struct CargoFlags {
    #[command(flatten)]
    pub packages: Packages,
    #[command(flatten)]
    pub targets: Targets,
    #[command(flatten)]
    pub compilation: Compilation,
    #[command(flatten)]
    pub location: Location,
}

impl CargoFlags {
    /// Reads flags that we have stored.
    pub fn parse(words: &[String]) -> anyhow::Result<CargoFlags> {
        let command =
            CargoFlags::augment_args(clap::Command::new("cargo discover").no_binary_name(true));
        Ok(clap::FromArgMatches::from_arg_matches(
            &command.try_get_matches_from(words)?,
        )?)
    }

    /// `other` makes each choice that these flags leave open: the packages, targets, features, profile and platform.
    pub fn or(mut self, mut other: CargoFlags) -> CargoFlags {
        if self.packages.arguments().is_empty() {
            self.packages = other.packages;
        } else {
            // These name parts of packages that may no longer be chosen.
            let Targets {
                bin,
                test,
                example,
                bench,
                ..
            } = &mut other.targets;
            let names = [bin, test, example, bench, &mut other.compilation.features];
            names.into_iter().for_each(Vec::clear);
        }
        if self.targets.arguments().is_empty() {
            self.targets = other.targets;
        }
        let (own, other) = (&mut self.compilation, other.compilation);
        if own.features.is_empty() && !own.all_features && !own.no_default_features {
            own.features = other.features;
            own.all_features = other.all_features;
            own.no_default_features = other.no_default_features;
        }
        if !own.release && own.profile.is_none() {
            (own.release, own.profile) = (other.release, other.profile);
        }
        own.target = own.target.take().or(other.target);
        own.ignore_rust_version |= other.ignore_rust_version;
        self
    }

    /// Everything but `--target-dir`, which differs between the user's build and ours.
    pub fn arguments(&self) -> Vec<String> {
        [self.without_targets(), self.targets.arguments()].concat()
    }

    pub fn without_targets(&self) -> Vec<String> {
        [
            self.packages.arguments(),
            self.compilation.arguments(),
            self.location.arguments(),
        ]
        .concat()
    }
}

impl Location {
    pub fn arguments(&self) -> Vec<String> {
        let switches = switches([
            ("locked", self.locked),
            ("offline", self.offline),
            ("frozen", self.frozen),
        ]);
        let unstable = self.unstable.iter().map(|flag| format!("-Z{flag}"));
        switches
            .chain(each("manifest-path", &self.manifest_path))
            .chain(each("config", &self.config))
            .chain(unstable)
            .collect()
    }

    /// What a later command needs to find the same run: quoted for a shell, each flag after a space.
    pub fn locating_flags(&self) -> String {
        let paths = [
            ("manifest-path", &self.manifest_path),
            ("target-dir", &self.target_dir),
        ];
        let paths = paths
            .into_iter()
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?.as_str())));
        let flags = paths.chain(self.config.iter().map(|value| ("config", value.as_str())));
        flags
            .map(|(flag, value)| format!(" --{flag} {}", crate::words::for_shell(value)))
            .collect()
    }
}

impl Packages {
    pub fn arguments(&self) -> Vec<String> {
        let named = each("package", &self.package).chain(each("exclude", &self.exclude));
        switches([("workspace", self.workspace)])
            .chain(named)
            .collect()
    }
}

impl Targets {
    /// From labels such as `lib` and `test/cli`.
    pub fn of_labels<'a>(labels: impl Iterator<Item = &'a str>) -> Targets {
        let mut targets = Targets::default();
        for label in std::collections::BTreeSet::from_iter(labels) {
            match label.split_once('/') {
                Some(("bin", name)) => targets.bin.push(name.to_owned()),
                Some(("test", name)) => targets.test.push(name.to_owned()),
                Some(("example", name)) => targets.example.push(name.to_owned()),
                Some((_, name)) => targets.bench.push(name.to_owned()),
                None => targets.lib = true,
            }
        }
        targets
    }
    pub fn arguments(&self) -> Vec<String> {
        let kinds = switches([
            ("lib", self.lib),
            ("bins", self.bins),
            ("tests", self.tests),
            ("examples", self.examples),
            ("benches", self.benches),
            ("all-targets", self.all_targets),
            ("doc", self.doc),
        ]);
        let named = [
            ("bin", &self.bin),
            ("test", &self.test),
            ("example", &self.example),
            ("bench", &self.bench),
        ];
        kinds
            .chain(
                named
                    .into_iter()
                    .flat_map(|(flag, names)| each(flag, names)),
            )
            .collect()
    }
}

impl Compilation {
    pub fn profile_name(&self) -> &str {
        self.profile
            .as_deref()
            .unwrap_or(if self.release { "release" } else { "test" })
    }
    pub fn arguments(&self) -> Vec<String> {
        switches([
            ("all-features", self.all_features),
            ("no-default-features", self.no_default_features),
            ("release", self.release),
            ("ignore-rust-version", self.ignore_rust_version),
        ])
        .chain(each("features", &self.features))
        .chain(each("profile", &self.profile))
        .chain(each("target", &self.target))
        .collect()
    }
}

fn switches<const N: usize>(flags: [(&str, bool); N]) -> impl Iterator<Item = String> {
    flags
        .into_iter()
        .filter(|(_, on)| *on)
        .map(|(flag, _)| format!("--{flag}"))
}

fn each(
    flag: &str,
    values: impl IntoIterator<Item = impl std::fmt::Display>,
) -> impl Iterator<Item = String> {
    values
        .into_iter()
        .map(move |value| format!("--{flag}={value}"))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        flags: super::CargoFlags,
    }

    #[test]
    fn another_package_takes_no_named_feature_or_target_of_the_saved_one() {
        let flags = |line: &str| Line::parse_from(line.split(' ')).flags;
        let joined = flags("x -p b").or(flags("x -p a --lib --test cli -F fast -r"));
        assert_eq!(joined.arguments().join(" "), "--package=b --release --lib");
    }

    #[test]
    fn every_flag_but_the_target_folder_reaches_cargo() {
        let typed = "x -p a --workspace --exclude b --lib --test cli -F fast -r --locked --target-dir out --config a=1 -Z b";
        assert_eq!(
            Line::parse_from(typed.split(' '))
                .flags
                .arguments()
                .join(" "),
            "--workspace --package=a --exclude=b --release --features=fast --locked --config=a=1 -Zb --lib --test=cli"
        );
    }
}
