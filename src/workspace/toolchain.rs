//! The compiler and the runner that cargo would use here.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

#[derive(Debug)]
pub struct Toolchain {
    pub rustc: PathBuf,
    pub rustdoc: PathBuf,
    /// The output of `rustc -vV`.
    pub version: String,
    pub host: String,
    /// What `--target` or `build.target` asks for.
    pub target: Option<String>,
    /// The user's `target.<triple>.runner`, or nothing.
    pub runner: Vec<String>,
}

impl Toolchain {
    pub fn load(target: Option<&str>) -> Result<Toolchain> {
        let unreadable = "cannot read cargo's configuration";
        let folder = std::env::current_dir()?;
        let plain = cargo_config2::Config::load_with_cwd(&folder).context(unreadable)?;
        let rustc = plain.build.rustc.clone().unwrap_or_else(|| "rustc".into());
        let output = Command::new(&rustc).arg("-vV").output().context("cannot start rustc; is it on your PATH?")?;
        let version = String::from_utf8_lossy(&output.stdout).into_owned();
        let host = (version.lines().find_map(|line| line.strip_prefix("host: ")))
            .with_context(|| format!("`rustc -vV` failed: {}", String::from_utf8_lossy(&output.stderr)))?
            .to_owned();

        // Told the host, the library starts no process to ask for it.
        let options = cargo_config2::ResolveOptions::default().host_triple(host.clone());
        let config = cargo_config2::Config::load_with_options(&folder, options).context(unreadable)?;
        let target = config.build_target_for_cli(target)?.into_iter().next();
        let runner = config.runner(target.as_deref().unwrap_or(&host)).context(unreadable)?;
        let runner = (runner.into_iter())
            .flat_map(|runner| std::iter::once(runner.path.into_os_string()).chain(runner.args))
            .map(|word| word.to_string_lossy().into_owned())
            .collect();
        let rustdoc = config.build.rustdoc.unwrap_or_else(|| "rustdoc".into());
        Ok(Toolchain { rustc, rustdoc, version, host, target, runner })
    }

    /// The triple that tests run on.
    pub fn triple(&self) -> &str {
        self.target.as_deref().unwrap_or(&self.host)
    }

    /// The variable that sets the runner for that triple.
    pub fn runner_variable(&self) -> String {
        format!("CARGO_TARGET_{}_RUNNER", self.triple().to_uppercase().replace(['-', '.'], "_"))
    }
}
