//! The compiler, the wrappers and the runner that cargo would use here.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::CargoFlags;
use super::overrides::Overrides;

#[derive(Debug)]
pub struct Toolchain {
    pub rustc: PathBuf,
    pub rustdoc: PathBuf,
    pub wrappers: Wrappers,
    /// The output of `rustc -vV`.
    pub version: String,
    pub host: String,
    /// What `--target` or `build.target` asks for.
    pub target: Option<String>,
    /// The user's `target.<triple>.runner`, or nothing.
    pub runner: Vec<String>,
    /// The same as it is written, if it comes from `--config`.
    pub typed_runner: Option<toml::Value>,
    /// The values of the `[env]` table, which tests get and we do not.
    pub env_values: Vec<String>,
}

/// The user's programs that cargo starts the compiler through.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wrappers {
    pub for_all: Option<PathBuf>,
    pub for_members: Option<PathBuf>,
}

impl Toolchain {
    /// Whether the tests make their system calls in this machine's own instruction set, as they do through an emulator.
    pub fn runs_natively(&self) -> bool {
        !self.runner.is_empty()
            || self
                .target
                .as_ref()
                .is_none_or(|target| target.starts_with(std::env::consts::ARCH))
    }
    pub fn load(flags: &CargoFlags) -> Result<Toolchain> {
        let unreadable = "cannot read cargo's configuration";
        let folder = std::env::current_dir()?;
        let overrides = Overrides::read(&flags.location.config, &folder)?;
        let plain = cargo_config2::Config::load_with_cwd(&folder).context(unreadable)?;
        let rustc = tool(&overrides, "rustc", plain.build.rustc).unwrap_or_else(|| "rustc".into());
        let (version, host) = version_and_host(&rustc)?;
        // Given the host, the library need not start a process to ask for it.
        let options = cargo_config2::ResolveOptions::default().host_triple(host.clone());
        let config =
            cargo_config2::Config::load_with_options(&folder, options).context(unreadable)?;
        let typed_target = flags
            .compilation
            .target
            .as_deref()
            .or(overrides.text(&["build", "target"]));
        let target = config
            .build_target_for_cli(typed_target)?
            .into_iter()
            .next();
        let target = target.map(|name| {
            if name == "host-tuple" {
                host.clone()
            } else {
                name
            }
        });
        let triple = target.as_deref().unwrap_or(&host);
        if overrides.has_conditional_runner() {
            bail!(
                "a runner for `cfg(…)` cannot be read from `--config` or through `include`\nhelp: give it as `target.{triple}.runner`"
            );
        }
        let runner_key = ["target", triple, "runner"];
        let configured_runner = (config.runner(triple).context(unreadable)?.into_iter())
            .flat_map(|runner| std::iter::once(runner.path.into_os_string()).chain(runner.args))
            .map(|word| word.to_string_lossy().into_owned());
        Ok(Toolchain {
            runner: overrides
                .command(&runner_key)
                .unwrap_or_else(|| configured_runner.collect()),
            env_values: config
                .env
                .values()
                .map(|it| it.value.display().to_string())
                .collect(),
            typed_runner: overrides.get(&runner_key).map(|(value, _)| value.clone()),
            rustdoc: tool(&overrides, "rustdoc", config.build.rustdoc)
                .unwrap_or_else(|| "rustdoc".into()),
            wrappers: Wrappers {
                for_all: tool(&overrides, "rustc-wrapper", config.build.rustc_wrapper),
                for_members: tool(
                    &overrides,
                    "rustc-workspace-wrapper",
                    config.build.rustc_workspace_wrapper,
                ),
            },
            rustc,
            version,
            host,
            target,
        })
    }

    /// The triple that tests run on.
    pub fn triple(&self) -> &str {
        self.target.as_deref().unwrap_or(&self.host)
    }

    /// The variable that sets the runner for that triple.
    pub fn runner_variable(&self) -> String {
        format!(
            "CARGO_TARGET_{}_RUNNER",
            self.triple().to_uppercase().replace(['-', '.'], "_")
        )
    }
}

/// The program that `build.<key>` names. For these tools, a plain variable such as `RUSTC` wins even over `--config`.
fn tool(overrides: &Overrides, key: &str, configured: Option<PathBuf>) -> Option<PathBuf> {
    let has_variable = std::env::var_os(key.to_uppercase().replace('-', "_")).is_some();
    let chosen = if has_variable {
        configured
    } else {
        overrides.program(&["build", key]).or(configured)
    };
    chosen.filter(|path| !path.as_os_str().is_empty())
}

/// The output of `rustc -vV`, and the host triple in it.
fn version_and_host(rustc: &Path) -> Result<(String, String)> {
    let output = Command::new(rustc)
        .arg("-vV")
        .output()
        .context("cannot start rustc; is it on your PATH?")?;
    let version = String::from_utf8_lossy(&output.stdout).into_owned();
    let host = (version.lines().find_map(|line| line.strip_prefix("host: ")))
        .with_context(|| {
            format!(
                "`rustc -vV` failed: {}",
                String::from_utf8_lossy(&output.stderr)
            )
        })?
        .to_owned();
    Ok((version, host))
}
